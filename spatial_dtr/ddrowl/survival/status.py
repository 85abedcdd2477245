"""Read the status column, which says whose time ended in the event and whose was censored."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.ddrowl.data.cleaning import Cleaning, as_numbers
from spatial_dtr.ddrowl.data.treatments import Status
from spatial_dtr.ddrowl.options import RuleOptions
from spatial_dtr.ddrowl.survival.names import suggests_no_event
from spatial_dtr.inputs.columns import FALSE, SMALLEST_GROUP, TRUE, text_of
from spatial_dtr.inputs.lookup import refuse, require_column, source
from spatial_dtr.inputs.names import Names, loose_key
from spatial_dtr.inputs.numerals import MISSING

MAX_STATES = 8
NO_EVENT = ("censored", "censor", "censure", "alive", "living", "vivant", "noevent", "eventfree")
CLEARLY_SOONER = 0.7  # the chance that a time of one group is below a time of the other


def read_states(
    table: pd.DataFrame, column: str, cleaning: Cleaning, notes: list[str]
) -> pd.Series:
    """Return a column's labels [people], NaN where unknown. "1.0" and "1" are one label."""
    values = cleaning.read(table, column, notes, False)
    levels = pd.Series(values).dropna().unique()
    spelled = {
        level: text_of(number) if level[0].isdigit() and number == number else level
        for level, number in zip(levels, as_numbers(np.array(levels, object)).tolist(), strict=True)
    }
    return pd.Series(values).map(spelled)


def status_column(table: pd.DataFrame, given: str | None, options: RuleOptions) -> str | None:
    """Return the header that the user gave as the status, or None for "none" or for nothing."""
    if not (given is None or isinstance(given, str)):
        raise InputError('status must be the name of a column, or "none".')
    if given is not None and not is_none(given):
        return require_column(table, given)
    if options.horizon is not None:
        raise InputError("--horizon is for a censored time. Name its status with --status.")
    return None


def is_none(given: Any) -> bool:
    return isinstance(given, str) and given.casefold() == "none"


def read_status(
    table: pd.DataFrame,
    columns: tuple[str, str],
    cleaning: Cleaning,
    event: Any,
    notes: list[str],
    learned: Status | None = None,
) -> Status:
    """Return whose time ended in the event, and note how the column was read.

    `columns` are the headers of the time and of the status. `event` is the user's label for the
    event, or several. New people's is read as the `learned` one was.
    """
    name, status = columns
    if name == status:
        raise InputError(f"{name} is both the time and its status. Give each its own column.")
    time = cleaning.read(table, name, [], True)
    refuse(table, name, time < 0, ", but a time cannot be negative. Correct it, or leave it empty.")
    states = read_states(table, status, cleaning, notes)
    levels = sorted(states.dropna().unique())
    if not 0 < len(levels) <= MAX_STATES:
        raise InputError(
            f"{source(table)}: {status} has {len(levels):,} different values, so it is no status. "
            "Give --status the column that says who had the event."
        )
    if learned:
        events = learned.labels
    elif event is not None:
        events = _named(levels, event, f"{source(table)}: {status}")
    elif not (events := _plain(levels, status, states.to_numpy(object), time)):
        raise InputError(
            f"{source(table)}: {status} holds {some(levels, MAX_STATES)}, and it is not plain "
            "which means that the event happened. Say which with --event. Any other value then "
            "means that the time is censored."
        )
    notes += _reading(status, events, [level for level in levels if level not in events])
    return Status(status, events, np.where(states.isna(), np.nan, states.isin(events)))


def _reading(status: str, events: list[str], others: list[str]) -> list[str]:
    if not others:
        return [f"Everyone's {status} means that the event happened, so no time is censored."]
    note = f"{status} was read as the event where it is {some(events)}, and as censored where it "
    note += f"is {some(others, MAX_STATES)}."
    if len(others) > 1:
        note += (
            " If one of those rules the event out, as death does a relapse, the results are for a "
            "world without it. To count it as an event too, list it in --event."
        )
    return [note]


def _named(levels: list[str], event: Any, what: str) -> list[str]:
    """Return the levels that `event` names: one label, a list, or labels with commas between."""
    names = Names(levels, "status")
    wanted = [text_of(each).casefold() for each in np.atleast_1d(np.array(event, object))]
    if len(wanted) == 1 and not names.matches(wanted[0]):
        wanted = [part.strip() for part in wanted[0].split(",")]
    found = [names.matches(each) for each in wanted]
    if not found or any(len(each) != 1 for each in found):
        raise InputError(
            f"{what} holds {some(levels, MAX_STATES)}, but --event is {some(wanted)}. Give the "
            "value that means that the event happened."
        )
    return sorted({each[0] for each in found})


def _plain(levels: list[str], status: str, states: np.ndarray, time: np.ndarray) -> list[str]:
    """Return the one level that is plainly the event, or nothing.

    That is the opposite of a label such as "censored". Or it is 1 or yes, unless the column's
    name or the times leave a doubt.
    """
    rest = [level for level in levels if loose_key(level) not in NO_EVENT]
    if len(levels) == 2 and len(rest) == 1:
        return rest
    rest = [level for level in levels if level not in FALSE]
    if len(rest) != 1 or rest[0] not in TRUE:
        return []
    known = ~pd.isna(states) & ~np.isnan(time)
    yes, time = states[known] == rest[0], time[known]
    if yes.all() or not yes.any():
        return [] if suggests_no_event(status) else rest
    sooner = share_sooner(time, yes)
    is_doubtful = sooner < (CLEARLY_SOONER if suggests_no_event(status) else 1 - CLEARLY_SOONER)
    return [] if is_doubtful or ends_together(time, yes) else rest


def share_sooner(time: np.ndarray, group: np.ndarray) -> float:
    """Return the chance that someone in `group` [people] has a shorter time than someone not."""
    return float(mannwhitneyu(time[~group], time[group]).statistic / group.sum() / np.sum(~group))


def ends_together(time: np.ndarray, group: np.ndarray) -> bool:
    """Whether many share the longest time, nearly all in `group`, as when a study ends."""
    last = time == time.max()
    return bool(last.sum() >= SMALLEST_GROUP and group[last].mean() > 1 - np.mean(~group) / 5)


def without_status(
    table: pd.DataFrame,
    names: list[str],
    status: Status | None,
    are_named: bool,
    notes: list[str],
) -> list[str]:
    """Return the covariates `names`, less any that restate the status.

    If the user chose them (`are_named`), such a covariate is refused instead.
    """
    if status is None:
        return names
    known = ~np.isnan(status.ended)
    columns = ((name, table[require_column(table, name)][known]) for name in names)
    copies = [name for name, cells in columns if _restates(cells, status.ended[known])]
    if copies and are_named:
        raise InputError(
            f"{source(table)}: {some(copies)} tells who had the event, so it was not known before "
            "treatment. Take it out of --covariates."
        )
    if copies:
        notes.append(f"{some(copies)} tells who had the event, so it is no covariate.")
    return [name for name in names if name not in copies]


def _restates(cells: pd.Series, ended: np.ndarray) -> bool:
    """Whether a few labels, or else being empty, tell the events exactly."""
    if min(ended.sum(), np.sum(ended == 0)) < SMALLEST_GROUP:
        return False
    groups, levels = pd.factorize(cells, use_na_sentinel=False)
    if len(levels) > MAX_STATES:
        groups = np.array([text_of(each).casefold() in MISSING for each in levels], int)[groups]
    counts = np.bincount(groups, ended)
    return bool(np.all((counts == 0) | (counts == np.bincount(groups))))
