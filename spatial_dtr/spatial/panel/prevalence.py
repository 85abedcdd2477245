"""Each row's prevalence, its logit and the known error of that logit."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.columns import booleans, numbers
from spatial_dtr.spatial.panel.ages import CONVERSION_ERROR, shift_to_modelled_ages, under_five
from spatial_dtr.spatial.panel.rows import PanelRows

CLIP = 0.001
LEAST_PREVALENCE = 5e-6  # stands in for 0, which has no logit
_INTERVAL_WIDTH = 2 * ndtri(0.975)  # of a 95% interval, in standard errors
_ROUNDING = 1e-9


class Observations(NamedTuple):
    """Arrays of one shape, such as [rows]; NaN where there is no observation.

    `reported` is the prevalence before any conversion of ages. The `published_` pair is clipped at
    `CLIP`, with no design effect or conversion. `modelled` is 1 for a value from a model's map.
    """

    prevalence: np.ndarray
    logit: np.ndarray
    variance: np.ndarray
    reported: np.ndarray
    published_logit: np.ndarray
    published_variance: np.ndarray
    modelled: np.ndarray

    def at(self, index: Any) -> "Observations":
        return Observations(*(field[index] for field in self))

    def put(self, index: Any, value: "Observations") -> None:
        for field, number in zip(self, value, strict=True):
            field[index] = number

    def repeats(self, other: "Observations") -> bool:
        """Whether two single observations report the very same number."""
        return bool(abs(self.reported - other.reported) < _ROUNDING)


def clipped_logit(prevalence: np.ndarray, least: float = CLIP) -> np.ndarray:
    return logit(np.clip(prevalence, least, 1 - CLIP))


def single_value(prevalence: np.ndarray, variance: np.ndarray, modelled: Any = 0) -> Observations:
    """Observations of a prevalence that comes without counts."""
    floored, clipped = clipped_logit(prevalence, LEAST_PREVALENCE), clipped_logit(prevalence)
    flag = np.zeros_like(prevalence) + modelled
    return Observations(prevalence, floored, variance, prevalence, clipped, variance, flag)


def read_prevalence(
    rows: PanelRows,
    notes: list[str],
    design_effect: float = 1,
    ages: str | None = None,
    required: bool = True,
) -> Observations:
    """Use a row's survey counts if it has them, or else its interval, or else its bare value.

    `design_effect` and `ages` are for the rows that give none.
    """
    reported = _reported(rows, notes, required)
    result = single_value(reported, np.zeros(len(reported)))
    counted = np.zeros(len(reported), bool)
    if rows.has("prevalence_low") or rows.has("prevalence_high"):
        bounded = _from_intervals(rows, reported, notes)
        result = _overlay(result, bounded, ~np.isnan(bounded.variance))
    if rows.has("tested"):
        surveyed, counted = _from_counts(rows, result.prevalence, notes)
        effect = _design_effects(rows, counted, design_effect, notes)
        result = _overlay(result, surveyed._replace(variance=surveyed.variance * effect), counted)
    if (clipped := ~counted & (result.prevalence > 1 - CLIP)).any():
        notes.append(
            phrase(
                "{source}: prevalence was held at {high} for the model in {count:,} of {total:,} "
                "rows.",
                high=1 - CLIP,
                **rows.tally(clipped),
            )
        )
    if spelling := next(filter(rows.offers, ("modelled", "modeled")), None):
        flag = booleans(rows.table, rows.column(spelling), ticks=("x",))
        result = result._replace(modelled=np.nan_to_num(flag))
    return _at_modelled_ages(rows, result, ages, notes)


def _reported(rows: PanelRows, notes: list[str], required: bool) -> np.ndarray:
    if rows.has("prevalence"):
        return rows.proportions("prevalence", notes)
    if any(map(rows.has, ("tested", "positive", "prevalence_low"))):
        rows.column("prevalence_low" if rows.has("prevalence_low") else "tested")
    elif required:
        rows.column("prevalence")
    return np.full(len(rows.table), np.nan)


def _design_effects(
    rows: PanelRows, counted: np.ndarray, default: float, notes: list[str]
) -> np.ndarray:
    """[rows] how many times the variance of a simple random sample each row's is."""
    effect = np.full(len(counted), np.nan)
    if rows.offers("design_effect"):
        effect = numbers(rows.table, rows.column("design_effect"))
        rows.refuse("design_effect", effect <= 0, ", but must be above 0. It is often near 2.")
    if default != 1 and (assumed := counted & np.isnan(effect)).any():
        notes.append(
            phrase(
                "{source}: a design effect of {effect:g} was assumed for the numbers tested "
                "({count:,} of {total:,} rows).",
                effect=default,
                **rows.tally(assumed),
            )
        )
    return np.where(np.isnan(effect), default, effect)


def _at_modelled_ages(
    rows: PanelRows, found: Observations, ages: str | None, notes: list[str]
) -> Observations:
    young = under_five(rows, ~np.isnan(found.logit), ages)
    if not young.any():
        return found
    notes.append(
        phrase(
            "{source}: prevalence in children under five was converted to ages 2 to 10 by "
            "Griffin's model ({count:,} of {total:,} rows), with a standard error of {error:g} "
            "on the logit scale.",
            error=CONVERSION_ERROR,
            **rows.tally(young),
        )
    )
    shift, is_known = shift_to_modelled_ages(found.logit), found.variance > 0
    converted = found._replace(
        prevalence=expit(logit(found.prevalence) + shift),
        logit=found.logit + shift * (is_known | (found.prevalence > 0)),
        variance=found.variance + CONVERSION_ERROR**2 * is_known,
    )
    return _overlay(found, converted, young)


def _overlay(below: Observations, above: Observations, mask: np.ndarray) -> Observations:
    return Observations(*np.where(mask, np.array(above), np.array(below)))


def _from_intervals(rows: PanelRows, reported: np.ndarray, notes: list[str]) -> Observations:
    low, high = (rows.proportions(name, notes) for name in ("prevalence_low", "prevalence_high"))
    both = ", but the interval's other end is given. Give both ends or neither."
    rows.refuse("prevalence_low", np.isnan(low) & ~np.isnan(high), both)
    rows.refuse("prevalence_high", np.isnan(high) & ~np.isnan(low), both)
    rows.refuse("prevalence_low", low > high, ", above the interval's upper end. Swap the two.")
    outside = (reported < low - _ROUNDING) | (reported > high + _ROUNDING)
    rows.refuse("prevalence", outside, ", outside its own interval. Check values and units.")
    ends = np.array([low, high])
    variance = (np.ptp(clipped_logit(ends), axis=0) / _INTERVAL_WIDTH) ** 2
    published = np.where(np.isnan(reported), expit(clipped_logit(ends).mean(axis=0)), reported)
    # An end of 0 has no logit, and would drag the middle down to the floor.
    ends[0] = np.where(low == 0, np.minimum(CLIP, high / 10), low)
    middle = expit(clipped_logit(ends, LEAST_PREVALENCE).mean(axis=0))
    found = single_value(np.where(np.isnan(reported), middle, reported), variance)
    return found._replace(published_logit=clipped_logit(published))


def _from_counts(
    rows: PanelRows, reported: np.ndarray, notes: list[str]
) -> tuple[Observations, np.ndarray]:
    """The empirical logit, and which rows [rows] have a number tested."""
    tested = rows.counts("tested")
    positive = _positives(rows, tested, reported, notes)
    sample = np.where(tested > 0, tested, np.nan)
    yes, no = positive + 0.5, sample - positive + 0.5
    if (differing := np.abs(positive / sample - reported) > 0.01).any():
        notes.append(
            phrase(
                "{source}: the counts were used where prevalence differs from positive / tested "
                "({count:,} of {total:,} rows).",
                **rows.tally(differing),
            )
        )
    if (nobody := rows.tally(tested == 0))["count"]:
        notes.append(
            phrase("{source}: rows with nobody tested are unobserved ({count:,}).", **nobody)
        )
    found, empirical = single_value(positive / sample, 1 / yes + 1 / no), np.log(yes / no)
    return found._replace(logit=empirical, published_logit=empirical), ~np.isnan(tested)


def _positives(
    rows: PanelRows, tested: np.ndarray, reported: np.ndarray, notes: list[str]
) -> np.ndarray:
    positive = np.full(len(tested), np.nan)
    if rows.has("positive") or not rows.has("prevalence"):
        positive = rows.counts("positive")
    rows.refuse("positive", positive > tested, ", more than the number tested. Correct the counts.")
    alone = np.isnan(tested) & ~np.isnan(positive)
    rows.refuse("tested", alone, ", but the row has a number positive. Give both or neither.")
    implied = np.isnan(positive) & (tested > 0) & ~np.isnan(reported)
    if implied.any():
        notes.append(
            phrase(
                "{source}: a missing number positive was taken as prevalence times the number "
                "tested ({count:,} of {total:,} rows).",
                **rows.tally(implied),
            )
        )
    return np.where(implied, reported * tested, positive)
