"""Which columns are covariates. Only the user knows which were measured before treatment."""

from collections.abc import Sequence

import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.ddrowl.data.cleaning import listed
from spatial_dtr.ddrowl.data.ids import find_ids
from spatial_dtr.ddrowl.options import RuleOptions
from spatial_dtr.inputs.lookup import require_column, source


def is_all(covariates: Sequence[str] | None) -> bool:
    return isinstance(covariates, str) and covariates == "all"


def choose_covariates(
    table: pd.DataFrame,
    named: Sequence[str] | None,
    exclude: Sequence[str],
    roles: list[str],
    options: RuleOptions,
) -> list[str]:
    """Return the headers that are `named`, or for "all" those with none of the `roles`."""
    barred = {*roles, *(require_column(table, name) for name in listed("exclude", exclude))}
    others = [name for name in dict.fromkeys(table.columns) if name not in barred]
    if named is None:
        _require_no_choice(table, others, options)
    given = [] if is_all(named) else listed("covariates", named)
    chosen = [require_column(table, name) for name in given]
    if twice := [name for name in roles if [*roles, *chosen].count(name) > 1]:
        raise InputError(
            f"{some(twice[:1])} is named twice among the treatment, the outcome, its status, "
            "the propensity and the covariates. Give each column one part."
        )
    return others if is_all(named) else [name for name in dict.fromkeys(chosen) if name in others]


def _require_no_choice(table: pd.DataFrame, others: list[str], options: RuleOptions) -> None:
    """Refuse to guess, unless the `others` hold nothing but ids and scans."""
    known = [require_column(table, name) for name in (options.id_column, options.images) if name]
    spare = {*known, *find_ids(table, others)}
    if offered := [name for name in others if name not in spare]:
        raise InputError(
            f"{source(table)} has other columns: {some(offered, 40)}. Name those that were known "
            "before treatment, with --covariates A,B, or give --covariates all if every one was. "
            "One column that was measured later can hide a true effect, or invent one."
        )
