"""Telling percentages from proportions by their values, where no unit is declared."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from spatial_dtr.inputs.lookup import refuse
from spatial_dtr.inputs.units import PERCENT, PROPORTION, Unit

# Up to here, a value may be a proportion that overshoots, as administrative coverage does.
PLAINLY_PERCENT = 2
_LOW_PERCENT = 5


def share_unit(
    table: pd.DataFrame,
    column: str,
    values: np.ndarray,
    groups: Sequence[np.ndarray] = (),
    excess: float = 0,
    batches: np.ndarray | None = None,
    measure: str = "",
) -> Unit:
    """Percent or proportion, for the `values` [rows] of `column`, or a refusal if that is open.

    Values up to 1 + `excess` are proportions. They are percentages if most are higher, and some
    are above 2. Among percentages, 0.4 may be 0.4% or a stray proportion. It is 0.4% only if its
    `groups` (labels [rows]: its zone, then its year) have other low percentages, or if its batch
    has: `batches` [rows] labels the rows that were published together.
    """
    large, small = values > 1 + excess, (values > 0) & (values <= 1)
    if not large.any():
        return PROPORTION
    remedy, plain = unit_remedy(column, measure), (values > PLAINLY_PERCENT).any()
    if plain and batches is not None and _batches_in_percent(values, batches):
        return PERCENT
    mixed = f"so the column may mix percentages and proportions. Write all alike. {remedy}"
    if large.sum() <= small.sum():
        refuse(table, column, large, f", above 1 where most values are not, {mixed}")
    if not plain:
        problem = ", and no value is far above 1, so percentages cannot be told from proportions"
        refuse(table, column, large, f"{problem} that overshoot. Correct those above 1. {remedy}")
    stray = small & ~_among_low_percentages(values, groups)
    refuse(table, column, stray, f" where most values are above 1, {mixed}")
    return PERCENT


def unit_remedy(column: str, measure: str) -> str:
    """How to declare that a column holds percentages, by its header or the flag for `measure`."""
    flag = f"add --unit {measure}=percent, or " if measure else ""
    return f"Only if all are percentages, so that 1 means 1%, {flag}name the column '{column} (%)'."


def _batches_in_percent(values: np.ndarray, batches: np.ndarray) -> bool:
    """Whether each batch's values up to 1 are outnumbered by larger ones, or lead up to them."""
    kinds = {"small": (values > 0) & (values <= 1), "large": values > 1}
    kinds["low"] = kinds["large"] & (values <= _LOW_PERCENT)
    small, large, low = pd.DataFrame(kinds).groupby(batches).sum().to_numpy().T
    return bool(np.all((small == 0) | (large > small) | ((low > 0) & (large > 1))))


def _among_low_percentages(values: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    """[rows] where every group has a low percentage, or else the zone has no high one."""
    if not groups:
        return np.zeros(len(values), bool)

    def beside(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return pd.Series(labels).isin(labels[rows]).to_numpy()

    low, zone = (values > 1) & (values <= _LOW_PERCENT), groups[0]
    low_zone = beside(low, zone) & ~beside(values > 2 * _LOW_PERCENT, zone)
    beside_low = np.all([beside(low, labels) for labels in groups], axis=0)
    return beside_low | np.all([low_zone, *(beside(values > 1, each) for each in groups)], axis=0)
