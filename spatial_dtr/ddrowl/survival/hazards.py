"""Cox regressions of the event and of censoring, whose terms the screen chooses."""

from typing import NamedTuple

import numpy as np

from spatial_dtr.ddrowl.screening.regression import BasisExpansion, Screen
from spatial_dtr.ddrowl.survival.follow_up import FollowUp, Hazard
from spatial_dtr.inputs.columns import SMALLEST_GROUP

SCORING_STEPS = 3
SETTLED = 0.15  # a step that moves the log hazards by less than this, as an sd, is the last
LARGEST = 4.0  # log hazard ratio against the average person


class CoxModel(NamedTuple):
    """The hazard in one arm: a baseline, times the exponential of a sum of regressions."""

    baseline: Hazard
    parts: list[BasisExpansion]

    def survival(self, x: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return the chances [people, times] of passing each time, at `x` [columns, people]."""
        risk = _risk(_total(self.parts, x))
        return np.exp(-np.outer(risk, self.baseline(times)).clip(max=30))


def fit_hazards(
    x: np.ndarray, arm: np.ndarray, follow_ups: list[FollowUp], rng: np.random.Generator
) -> list[list[CoxModel]]:
    """Return a model for each follow-up and each arm, at standardised `x` [columns, people].

    Arms share one regression. Each has its own baseline, and a regression of what is left.
    """
    screen = Screen(x)
    shared = [_regress(screen, each, arm, [], rng) for each in follow_ups]
    models: list[list[CoxModel]] = [[] for _ in follow_ups]
    for n in range(arm.max() + 1):
        members = arm == n
        screen = Screen(x.compress(members, axis=1))
        for follow_up, common, fitted in zip(follow_ups, shared, models, strict=True):
            own = follow_up.take(members)
            parts = common + _regress(screen, own, arm[members], common, rng)
            fitted.append(CoxModel(Hazard.of(own, _risk(_total(parts, screen.x))), parts))
    return models


def _regress(
    screen: Screen,
    follow_up: FollowUp,
    strata: np.ndarray,
    fixed: list[BasisExpansion],
    rng: np.random.Generator,
) -> list[BasisExpansion]:
    """Fit a regression on top of the `fixed` ones, by Fisher scoring. Too few events give none.

    Each step fits the martingale residuals, over their variance, which is about the person's
    chance of an event.
    """
    if follow_up.ended.sum() < SMALLEST_GROUP:
        return []
    offset = _total(fixed, screen.x)
    favoured = fixed[0].relevance if fixed else None
    score, rate = np.zeros(len(offset)), min(follow_up.ended.mean(), 0.95)
    for step in range(SCORING_STEPS):
        risk = _risk(offset + score)
        variance = -np.expm1(np.log1p(-rate) * risk / np.median(risk)).clip(max=-rate / 4)
        variance *= rate / variance.mean()
        screen = screen.weighted(variance) if step or fixed else screen
        fit = screen.fit(score + _residuals(follow_up, strata, risk) / variance, rng, favoured)
        before, score = score, fit(screen.x)
        if np.std(score - before) < SETTLED:
            break
    return [fit]


def _residuals(follow_up: FollowUp, strata: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """Return each person's events [people], less those expected in their time at risk."""
    residuals = follow_up.ended.astype(float)
    for stratum in np.unique(strata):
        members = strata == stratum
        _, place = np.unique(follow_up.time[members], return_inverse=True)
        exposed = np.bincount(place, risk[members])[::-1].cumsum()[::-1]
        baseline = np.cumsum(np.bincount(place, follow_up.ended[members]) / exposed)
        residuals[members] -= risk[members] * baseline[place]
    return residuals


def _total(parts: list[BasisExpansion], x: np.ndarray) -> np.ndarray:
    return sum((part(x) for part in parts), np.zeros(x.shape[1]))


def _risk(score: np.ndarray) -> np.ndarray:
    return np.exp(score.clip(-LARGEST, LARGEST))
