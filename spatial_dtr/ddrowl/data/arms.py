"""The arms of a treatment: their labels, their known propensities, and whether they overlap."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.columns import labels, text_of
from spatial_dtr.inputs.lookup import source
from spatial_dtr.inputs.names import Names, fold

MAX_ARMS, SMALLEST_ARM = 12, 15
RARE = 0.1  # a propensity below this share of the arm's own frequency is extreme
MISMATCH = 4.0  # standard errors by which known chances may miss the arms' sizes

_CONTROL = re.compile(
    r"0(\.0)?|-1(\.0)?|c|n|no|non|none|false|ctrl|(control|placebo|untreated|usual|standard|sham).*"
)


def read_arms(table: pd.DataFrame, column: str) -> tuple[list[Any], np.ndarray]:
    """Return the arms' labels in order, and each person's arm [people], -1 where unknown.

    Labels that differ only in letter case are one arm, under its commonest spelling.
    """
    keys, spellings = labels(table, column), table[column].reset_index(drop=True)
    numeric = pd.to_numeric(keys.str.replace(",", "."), errors="coerce")
    if numeric.notna().equals(keys.notna()):
        keys = numeric
    arm, distinct = pd.factorize(keys, sort=True)
    if len(distinct) > MAX_ARMS:
        raise InputError(
            f"{source(table)}: {column} has {len(distinct):,} different values, over the limit of "
            f"{MAX_ARMS} arms. Name the column of arms, or group the doses."
        )
    arm_labels = [
        spellings[arm == n].value_counts().index.tolist()[0] for n in range(len(distinct))
    ]
    arm_labels = [name if isinstance(name, int | float) else text_of(name) for name in arm_labels]
    if table.index.name == "line":  # a file's cells are all text, whatever they mean
        arm_labels = _as_written(arm_labels)
    return arm_labels, arm


def _as_written(arm_labels: list[Any]) -> list[Any]:
    """Return the labels as numbers if they would print the same, so that "01" stays text."""
    for kind in (int, float):
        try:
            if all(str(kind(name)) == name for name in arm_labels):
                return list(map(kind, arm_labels))
        except ValueError:
            continue
    return arm_labels


def require_people(
    table: pd.DataFrame, column: str, arm_labels: list[Any], arm: np.ndarray
) -> None:
    """Refuse fewer than two arms, or an arm with too few people. `arm` is [people]."""
    counts = np.bincount(arm, minlength=len(arm_labels))
    if np.count_nonzero(counts) < 2:
        only = f"one arm only, {some([arm_labels[counts.argmax()]])}" if counts.any() else "no arm"
        raise InputError(
            f"{source(table)}: among people with an outcome, {column} has {only}. "
            "A rule needs two or more to choose from."
        )
    if counts.min() < SMALLEST_ARM:
        raise InputError(
            f"{source(table)}: {column} is {some([arm_labels[counts.argmin()]])} for only "
            f"{counts.min()} people with an outcome, and an arm needs {SMALLEST_ARM}. "
            "Correct the label, or remove those rows."
        )


def find_control(arm_labels: Sequence[Any], control: Any) -> int | None:
    """Return the position of the arm that is no treatment, or None if that is unclear.

    It is `control` if the user named one, and otherwise the only arm with a label such as
    "placebo".
    """
    if control is not None:
        return position(arm_labels, control)
    keys = [fold(text_of(name)) for name in arm_labels]
    found = [n for n, key in enumerate(keys) if _CONTROL.fullmatch(key)]
    is_lettered = "c" in keys and "b" in keys
    return found[0] if len(found) == 1 and not is_lettered else None


def position(arm_labels: Sequence[Any], label: Any) -> int:
    """Return the position of `label` among the arms, and refuse a label that is not there."""
    # The arm 1.0 may be written as 1 or as 1.0.
    positions = {spell(each): n for spell in (str, text_of) for n, each in enumerate(arm_labels)}
    if (found := Names(positions, "arm").find(text_of(label))) is None:
        known = some(arm_labels, MAX_ARMS)
        raise InputError(f"There is no arm {some([label])}. The arms are {known}.")
    return positions[found]


def known_propensity(
    given: Any, arm: np.ndarray, arm_labels: Sequence[Any], control: int | None, notes: list[str]
) -> np.ndarray:
    """Return the propensities [people, arms] that the user gave, with NaN for the rest.

    `given` is a number, or has the shape [arms], [people] or [people, arms]. One number for a
    person may be the chance of either arm, or of the arm received. The reading that fits the arms
    that people got is taken, and is noted.
    """
    values, arms = np.asarray(given, float), len(arm_labels)
    if not ((values > 0) & (values < 1)).all():
        raise InputError(
            "--propensity must lie between 0 and 1 for everyone. Where it is 0 or 1, the arms have "
            "no overlap: remove those people."
        )
    if values.shape in ((arms,), (len(arm), arms)):
        if not np.allclose(values.sum(axis=-1), 1, atol=0.011):
            raise InputError(
                f"--propensity does not add up to 1 over {some(arm_labels, MAX_ARMS)}."
            )
        return np.broadcast_to(values, (len(arm), arms))
    if values.shape not in ((), arm.shape):
        raise InputError(f"--propensity needs one value, or one for each of the {arms} arms.")
    if arms > 2 and not values.ndim:
        if abs(values * arms - 1) > 0.02:
            raise InputError(
                f"--propensity is {values}, but there are {arms} arms. Give a chance for each of "
                f"{some(arm_labels, MAX_ARMS)}, in that order, with commas between."
            )
        return np.full((len(arm), arms), 1 / arms)
    own = np.broadcast_to(values, arm.shape)[:, None]
    readings = {}
    if arms == 2:
        for n in (0, 1) if control == 1 else (1, 0):
            readings[some([arm_labels[n]])] = np.where(np.arange(2) == n, own, 1 - own)
    if values.ndim:
        received = arm[:, None] == np.arange(arms)
        readings["the arm received"] = np.where(received, own, 1 - own if arms == 2 else np.nan)
    misses = {name: _mismatch(propensity, arm) for name, propensity in readings.items()}
    first, best = next(iter(misses)), min(misses, key=misses.__getitem__)
    meaning = first if misses[first] ** 2 < misses[best] ** 2 + 6 else best
    if not np.all(values == 0.5):
        notes.append(f"The propensity was read as the chance of {meaning}.")
    if misses[meaning] > MISMATCH:
        notes.append("The arms' sizes do not fit the propensity that was given. Check it.")
    return readings[meaning]


def _mismatch(propensity: np.ndarray, arm: np.ndarray) -> float:
    """Return how far the arms' inverse weights are from a mean of 1, in standard errors."""
    weights = (arm[:, None] == np.arange(propensity.shape[1])) / np.nan_to_num(propensity, nan=1)
    return float(np.max(np.abs(weights.mean(axis=0) - 1) / weights.std(axis=0)) * len(arm) ** 0.5)


def poor_overlap(propensity: np.ndarray, arm: np.ndarray) -> np.ndarray:
    """Return the share of people [arms] who had hardly any chance of each arm."""
    return np.mean(propensity < RARE * np.bincount(arm) / len(arm), axis=0)


def require_overlap(
    propensity: np.ndarray, arm: np.ndarray, arm_labels: Sequence[Any], confounder: str
) -> None:
    """Refuse an arm whose people are so unlike the rest that nothing compares them."""
    for n, name in enumerate(arm_labels):
        inside, outside = propensity[arm == n, n], propensity[arm != n, n]
        alike = np.mean(outside > RARE * np.mean(arm == n))
        if alike < 0.15 and np.median(inside) > 0.85:
            raise InputError(
                f"The arms have no overlap: covariates, above all {confounder}, all but decide who "
                f"got {some([name])}, so nobody like them shows what another arm does. If that "
                "column records the treatment or followed it, leave it out of --covariates."
            )
