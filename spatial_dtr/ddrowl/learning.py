"""Learn a treatment rule from a table, and judge it."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any, Literal

import numpy as np
import pandas as pd

from spatial_dtr.core.choices import require_range
from spatial_dtr.core.errors import some
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.ddrowl.data import arms
from spatial_dtr.ddrowl.data.cleaning import Cleaning, as_table
from spatial_dtr.ddrowl.data.covariates import choose_covariates, is_all
from spatial_dtr.ddrowl.data.ids import require_one_row_each
from spatial_dtr.ddrowl.data.people import read_people, scan_files
from spatial_dtr.ddrowl.data.treatments import TreatmentData, read_treatments
from spatial_dtr.ddrowl.fitting import FittedRule, as_policy, fit_rule, fold_count
from spatial_dtr.ddrowl.networks.training import CANDIDATES
from spatial_dtr.ddrowl.nuisance.models import truncated
from spatial_dtr.ddrowl.options import RuleOptions
from spatial_dtr.ddrowl.policies import advice
from spatial_dtr.ddrowl.result import Rule
from spatial_dtr.ddrowl.survival.outcome import complete_times
from spatial_dtr.ddrowl.survival.status import read_status, status_column, without_status
from spatial_dtr.ddrowl.survival.suspicion import refuse_unread_status
from spatial_dtr.ddrowl.value.balance import balance, require_randomised
from spatial_dtr.ddrowl.value.explanations import SurrogateTree, leading_covariates
from spatial_dtr.ddrowl.value.holdout import hold_out
from spatial_dtr.inputs.columns import proportions
from spatial_dtr.inputs.lookup import files_of, refuse, refuse_total, require_column, source

MAX_REPEATS = 100
SUSPICIOUS = 0.97  # an outcome explained this well suggests a covariate that was measured with it
FEW_EVENTS = 5
ASK_STATUS = "If that is so, give --status {status}. If no time is censored, give --status none."


def learn_rule(
    table: pd.DataFrame,
    treatment: str,
    outcome: str,
    *,
    covariates: Sequence[str] | Literal["all"] | None = None,
    exclude: Sequence[str] = (),
    status: str | None = None,
    propensity: float | str | Sequence[float] | Sequence[str] | None = None,
    repeats: int = 1,
    seed: int = 0,
    synthetic: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Rule:
    """Learn who should get which arm, from one row for each person.

    `covariates` are the columns that were known before treatment, or "all" for every other column
    but ids and `exclude`. They must be given. `propensity` is a trial's known chance: a number
    or a column, or one for each arm. `status` names the column that makes the outcome a censored
    time, whose restricted mean is then the value; "none" says that it is a plain number.
    The value is cross-validated `repeats` times. `options` are the parameters of `DDROWL`.
    """
    started = time.perf_counter()
    chosen = RuleOptions(random_state=seed, **options)
    chosen.check_options()
    require_range("repeats", repeats, 1, MAX_REPEATS)
    table = as_table(table)
    refuse_total(table)
    notes = list(table.attrs.get("notes", ()))
    roles = require_column(table, treatment), require_column(table, outcome)
    known, propensity_columns = _given_propensity(table, propensity, notes)
    column = status_column(table, status, chosen)
    taken = [*roles, *propensity_columns, *filter(None, [column])]
    names = choose_covariates(table, covariates, exclude, taken, chosen)
    cleaning = Cleaning.of(table, chosen.missing_codes, chosen.ranges)
    ends = read_status(table, (roles[1], column), cleaning, chosen.event, notes) if column else None
    data, rows = read_treatments(table, roles, known, cleaning, chosen, notes, status=ends)
    if status is None:
        others = [name for name in table.columns if name not in taken]
        refuse_unread_status(table, rows, (roles[1], data.outcome), others, names, ASK_STATUS)
    names = without_status(table, names, ends, not is_all(covariates), notes)
    layout, people = read_people(
        table, names, not is_all(covariates), chosen, cleaning, notes, progress, taken
    )
    if layout.id_column:
        require_one_row_each(table, layout.id_column)
    data = replace(data, people=people.take(rows))

    rng, done = np.random.default_rng(seed), count()
    fits = 1 + repeats * fold_count(len(rows))

    def advance() -> None:
        progress("Learning and judging the rule", next(done), fits)

    advance()
    data, survival = complete_times(data, chosen, f"{source(table)}: {roles[1]}", rng)
    notes += survival.notes() if survival else []
    fitted = fit_rule(data, chosen, rng)
    advance()
    x, features = fitted.encoder(people), fitted.encoder.preparation.features
    require_randomised(data, features, x[:, rows])
    fitted = fitted.within_cap(x)  # with those who get advice but had no outcome
    shown = leading_covariates(fitted.encoder, fitted.choose, x)
    held_out = hold_out(data, chosen, repeats, shown, rng, advance)
    policy = as_policy(fitted, layout, data)
    notes += _fit_notes(fitted, data, list(layout.is_number), chosen)
    notes += fitted.encoder.preparation.notes(fitted.encoder.columns(people))
    description = {
        "treatment": roles[0],
        "outcome": roles[1],
        "covariates": list(policy.layout.is_number),
        "images": layout.images,
        "network": chosen.network,
        "method": chosen.method,
        "candidates": dict(
            zip((each.name for each in CANDIDATES), fitted.candidates.tolist(), strict=True)
        ),
        "overlap": _overlap(fitted, data),
        "balance": balance(data, features, x[:, rows], held_out.propensity.mean(axis=0)),
        "seed": seed,
        "seconds": time.perf_counter() - started,
    }
    rule = Rule(
        policy,
        policy.with_ids(advice(data.arm_labels, fitted.choose(x), table), table),
        data,
        held_out,
        SurrogateTree.fit(fitted.encoder, fitted.choose, data.people, len(rows)),
        shown,
        chosen.max_treated,
        description,
        tuple(notes),
        synthetic,
        files_of(table, *scan_files(table, layout.images, (layout.scans or {}).get("weights"))),
        survival,
    )
    return replace(rule, notes=(*rule.notes, *_cautions(rule)))


def _given_propensity(table: pd.DataFrame, given: Any, notes: list[str]) -> tuple[Any, list[str]]:
    """Return the propensity that the user gave as numbers, and any columns that held it."""
    names = np.atleast_1d(given).tolist()
    if not isinstance(names[0], str):
        return given, []
    columns = [require_column(table, name) for name in names]
    values = [proportions(table, column, notes) for column in columns]
    for column, each in zip(columns, values, strict=True):
        refuse(table, column, np.isnan(each), ". Give everyone's propensity.")
    return values[0] if isinstance(given, str) else np.column_stack(values), columns


def _overlap(fitted: FittedRule, data: TreatmentData) -> dict[str, Any]:
    """Summarise each arm's propensities, and how many people its weights are worth."""
    known, estimated = data.known_propensity, fitted.nuisance.propensity
    propensity = estimated if known is None else known
    used = truncated(estimated, data.arm) if known is None else known
    received = np.arange(len(data.arm)), data.arm
    weights = 1 / used[received]
    poor = arms.poor_overlap(propensity, data.arm)
    return {
        "known": known is not None,
        "bounded": float(np.mean(used[received] > propensity[received])),
        "arms": {
            str(name): {
                "low": float(np.nanquantile(propensity[:, n], 0.05)),
                "high": float(np.nanquantile(propensity[:, n], 0.95)),
                "poor": float(poor[n]),
                "effective_people": float(
                    weights[data.arm == n].sum() ** 2 / np.sum(weights[data.arm == n] ** 2)
                ),
            }
            for n, name in enumerate(data.arm_labels)
        },
    }


def _fit_notes(
    fitted: FittedRule, data: TreatmentData, offered: list[str], options: RuleOptions
) -> list[str]:
    """Return notes on covariates that were left out, or that all but determine the outcome."""
    notes, preparation = [], fitted.encoder.preparation
    if unused := [name for name in offered if name not in preparation.column_names]:
        is_filtered = options.max_outcome_correlation or options.max_pair_correlation
        cause = "too few values or no variation" + (", or by a filter" if is_filtered else "")
        notes.append(f"Left out for {cause}: {', '.join(unused)}.")
    outcome = data.sign * data.outcome
    errors = outcome - fitted.nuisance.expected[np.arange(len(outcome)), data.arm]
    if errors.var() < (1 - SUSPICIOUS) * outcome.var():
        used = np.flatnonzero(fitted.nuisance.prognostic > 0.9)
        if not used.size:  # the ridge, or the user's own model, explained it without a term
            used = np.abs(fitted.encoder(data.people) @ (outcome - outcome.mean())).argsort()[-1:]
        names = dict.fromkeys(preparation.features[n].column for n in used)
        notes.append(
            f"The covariates all but determine the outcome, through {some(names)}. If any was "
            "measured after treatment, these results mean nothing: leave it out."
        )
    return notes


def _cautions(rule: Rule) -> list[str]:
    """Return notes on arms with few events, and on a comparison that adjustment has moved far."""
    data, notes = rule.data, []
    values, counts = np.unique(data.outcome, return_counts=True)
    events = np.bincount(data.arm, data.outcome != values[counts.argmax()])
    for name, seen in zip(data.arm_labels, events, strict=True):
        if seen < FEW_EVENTS:
            notes.append(
                f"In arm {some([name])}, the outcome differs from {values[counts.argmax()]:g} for "
                f"{seen:.0f} people. That is too few events to judge the arm closely, so its "
                "intervals are wide, and its estimate alone is no reason to choose it."
            )
    plain, adjusted = list(rule.plain_means.values()), list(rule.arms.values())
    moves = [one.estimate - other.estimate for one, other in zip(plain, adjusted, strict=True)]
    ends = plain[np.argmin(moves)], plain[np.argmax(moves)]
    if np.ptp(moves) > 0.75 * np.linalg.norm([each.high - each.low for each in ends]):
        notes.append(
            "Adjusting for the covariates moves the arms' comparison far from their plain means. "
            f"The arms differ most in {some([rule.description['balance'][0]['covariate']])}. The "
            "adjustment is right only if every covariate was known before treatment."
        )
    return notes
