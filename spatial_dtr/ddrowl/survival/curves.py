"""Survival curves, at so few times that they show no single person."""

import numpy as np
from scipy.optimize import isotonic_regression

from spatial_dtr.ddrowl.nuisance.scores import arm_scores
from spatial_dtr.ddrowl.survival.censoring import Completed
from spatial_dtr.ddrowl.survival.follow_up import FollowUp
from spatial_dtr.ddrowl.value.holdout import HeldOut
from spatial_dtr.ddrowl.value.intervals import Evidence, surprises_in
from spatial_dtr.inputs.columns import SMALLEST_GROUP

MAX_MARKS = 8


def curve_marks(follow_up: FollowUp, horizon: float) -> np.ndarray:
    """Return round times that end at the horizon, with ten or more events between any two."""
    events = np.sort(follow_up.time[follow_up.until(horizon).ended])
    power = 10 ** np.floor(np.log10(horizon / MAX_MARKS))
    step = next(each * power for each in (1, 2, 5, 10) if each * power * MAX_MARKS >= horizon)
    marks: list[float] = []
    passed = 0
    for mark in np.arange(step, horizon - step / 2, step).round(12):
        count = int(np.searchsorted(events, mark, side="right"))
        if min(count - passed, len(events) - count) >= SMALLEST_GROUP:
            marks, passed = [*marks, mark], count
    return np.array([*marks, horizon])


def survival_curve(
    completed: Completed, arm: np.ndarray, held_out: HeldOut, advised: np.ndarray
) -> dict[str, list[float]]:
    """Return the doubly robust share who pass each mark, were all given their `advised` arm.

    `advised` is [repeats, people]. The shares, and the ends of their 95% intervals, are made to
    fall with time and to lie from 0 to 1.
    """
    values, people = [], np.arange(len(arm))
    for passed, expected in zip(completed.passed.T, completed.expected.swapaxes(0, 1), strict=True):
        scores = [
            arm_scores(arm, passed, np.broadcast_to(own[:, None], expected.shape), expected)
            for own in held_out.propensity
        ]
        residual = np.broadcast_to(passed - expected[people, arm], advised.shape)
        evidence = Evidence(np.array(scores), arm, held_out.propensity, residual)
        values.append(evidence.value_of([(1, advised)], surprises_in(residual)))
    return {
        part: isotonic_regression([getattr(each, part) for each in values], increasing=False)
        .x.clip(0, 1)
        .tolist()
        for part in ("estimate", "low", "high")
    }
