"""Refuse a plain outcome that looks like a censored time, until the user says which it is."""

from collections.abc import Sequence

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
EVEN = 0.5  # times at which a study closes are less skewed than this. Costs and counts are more
CLEAR = 4.0  # standard errors
SAMPLE = 5000


def refuse_unread_status(
    table: pd.DataFrame,
    rows: np.ndarray,
    outcome: tuple[str, np.ndarray],
    candidates: Sequence[str],
    baseline: Sequence[str],
    remedy: str,
) -> None:
    """Refuse an outcome if one of the `candidates` looks like its status.

    `outcome` is its header and its values in `rows`. `baseline` are the
    covariates. `remedy` may hold {status}.
    """
    name, time = outcome
    if time.min() < 0 or len(np.unique(time)) < 4:
        return
    step = len(rows) // SAMPLE + 1
    table, time = table.iloc[rows[::step]], time[::step]
    is_timed = names.suggests_time(name)
    if not is_timed and np.quantile(time, 0.05) > NEAR_ZERO * np.median(time):
        return
    # Where another column is a time, a status is taken to be that column's.
    if not is_timed and any(map(names.suggests_time, set(candidates) - set(baseline))):
        return
    repeated = set(table.columns[table.columns.duplicated()])
    place = list(table.columns).index(name) if name in table.columns else -2
    beside = set(table.columns[max(place - 1, 0) : place + 2]) - set(baseline)
    evidence = {
        column: _evidence(table, column, name, time, column in beside)
        for column in candidates
        if column not in repeated and table[column].nunique() <= 2 * MAX_STATES
    }
    if any(evidence.values()):
        status = max(evidence, key=evidence.__getitem__)
        raise InputError(
            f"{source(table)}: {name} looks like a time to an event, and {status} like the column "
            "that says whose time is censored. Read as a plain number, such a time can favour the "
            f"wrong arm. {remedy.format(status=status)}"
        )


def _evidence(
    table: pd.DataFrame, column: str, name: str, time: np.ndarray, is_beside: bool
) -> int:
    """Return 2 if a column is named or labelled like the status, plus 1 if it behaves like it.

    A column `is_beside` the time if it stands next to it and is no covariate. That is a hint, as a
    time's name is, and each hint lowers what the values must show.
    """
    try:
        states = read_states(table, column, Cleaning(), [])
    except InputError:
        return 0
    known = states.notna().to_numpy()
    levels = states.dropna().unique()
    if not 2 <= len(levels) <= 4 or known.mean() < 0.5:
        return 0
    is_named = names.suggests_status(column, name) or any(
        loose_key(level) in NO_EVENT for level in levels
    )
    is_coded = len(levels) == 2 or not np.isnan(as_numbers(np.array(levels, object))).any()
    hints = 0 if names.suggests_baseline(column) else names.suggests_time(name) + is_beside
    groups = [(states[known] == level).to_numpy() for level in levels if is_coded]
    behaves = any(_look_censored(time[known], group, hints) for group in groups)
    return 2 * is_named + behaves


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
