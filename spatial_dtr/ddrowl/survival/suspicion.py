"""Refuse a plain outcome that looks like a censored time, until the user says which it is."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.stats import skew

from spatial_dtr.core.errors import InputError
from spatial_dtr.ddrowl.data.cleaning import Cleaning, as_numbers
from spatial_dtr.ddrowl.survival import names
from spatial_dtr.ddrowl.survival.status import (
    CLEARLY_SOONER,
    MAX_STATES,
    NO_EVENT,
    ends_together,
    read_states,
    share_sooner,
)
from spatial_dtr.inputs.columns import SMALLEST_GROUP
from spatial_dtr.inputs.lookup import source
from spatial_dtr.inputs.names import loose_key

NEAR_ZERO = 0.35  # of the median. Some times to an event are this short, but few measurements
FEW_VALUES = 12  # an outcome with no more is a scale or a count, unless it is named like a time
EVEN = 0.5  # times at which a study closes are less skewed than this. Costs and counts are more
CLEAR = 4.0  # standard errors
SAMPLE = 5000


def refuse_unread_status(
    table: pd.DataFrame,
    rows: np.ndarray,
    outcome: tuple[str, np.ndarray],
    candidates: Sequence[str],
    covariates: Sequence[str],
    remedy: str,
) -> None:
    """Refuse an outcome if one of the `candidates` looks like its status.

    `outcome` is its header and its values in `rows`. `remedy` may hold {status}.
    """
    (name, time), step = outcome, len(rows) // SAMPLE + 1
    if not _may_be_time(name, time, set(candidates) - set(covariates)):
        return
    table, time, headers = table.iloc[rows[::step]], time[::step], list(table.columns)
    is_timed, evidence = names.suggests_time(name), {}
    for column in (each for each in candidates if headers.count(each) == 1):
        # The estimator's outcome is in no column, so any column may be beside it.
        is_beside = name not in headers or abs(headers.index(name) - headers.index(column)) == 1
        hints = is_timed + (is_beside and column not in covariates)
        states = _states(table, column)
        labels = [loose_key(level) for level in states.dropna().unique()]
        if 2 <= len(labels) <= 4:
            is_named = names.suggests_status(column, name) or bool(set(labels) & set(NO_EVENT))
            behaves = _behaves(states, time, 0 if names.suggests_baseline(column) else hints)
            evidence[column] = 2 * (is_named and (is_timed or is_beside)) + behaves
    if any(evidence.values()):
        status = max(evidence, key=evidence.__getitem__)
        raise InputError(
            f"{source(table)}: {name} looks like a time to an event, and {status} like the column "
            "that says whose time is censored. Read as a plain number, such a time can favour the "
            f"wrong arm. {remedy.format(status=status)}"
        )


def _may_be_time(name: str, values: np.ndarray, unused: set[str]) -> bool:
    """Whether an outcome is named like a time, or else spread like one and has no rival.

    Where an `unused` column is named like a time, any status is taken to be that column's.
    """
    if values.min() < 0 or (distinct := len(np.unique(values))) < 3:
        return False
    is_spread = distinct > FEW_VALUES and np.quantile(values, 0.05) < NEAR_ZERO * np.median(values)
    return names.suggests_time(name) or (is_spread and not any(map(names.suggests_time, unused)))


def _states(table: pd.DataFrame, column: str) -> pd.Series:
    """Return a column's labels, or nothing if it has too many or cannot be read."""
    with suppress(InputError, TypeError):
        if table[column].nunique() <= 2 * MAX_STATES:
            return read_states(table, column, Cleaning(), [])
    return pd.Series([], dtype=object)


def _behaves(states: pd.Series, time: np.ndarray, hints: int) -> bool:
    """Whether the times of one of two labels, or of one of a few codes, look censored.

    The `hints` are that the outcome is named like a time, and that the column is beside it and is
    no covariate. Each lowers what the values must show.
    """
    known, levels = states.notna().to_numpy(), states.dropna().unique()
    is_coded = len(levels) == 2 or not np.isnan(as_numbers(np.array(levels, object))).any()
    groups = ((states[known] == level).to_numpy() for level in levels)
    return is_coded and any(_look_censored(time[known], group, hints) for group in groups)


def _look_censored(time: np.ndarray, group: np.ndarray, hints: int) -> bool:
    """Whether the times in `group` run to a study's end, while the others stop at any time."""
    sizes = np.array([group.sum(), np.sum(~group)])
    if sizes.min() < SMALLEST_GROUP:
        return False
    sooner = share_sooner(time, ~group)
    if sooner - 0.5 < CLEAR * np.sqrt(np.sum(1 / sizes) / 12):
        return False
    if hints > 1 or (ends_together(time, group) and np.mean(time[group] == time.max()) > 0.3):
        return True
    is_even = np.ptp(time[group]) > 0 and skew(time[group]) < EVEN
    # Events come at any time up to the end, whereas a baseline flag shifts its whole group.
    overlaps = np.quantile(time[~group], 0.98) > np.median(time[group])
    return bool(hints and sooner > CLEARLY_SOONER and is_even and overlaps)
