"""Intervals for values and gains that still cover when events are rare or an arm is small.

A normal interval sees only the outcomes that happened, so 20 people with no death would give a
risk of 0 with no doubt. Each end of these intervals allows for one more person in each arm, whose
outcome is a surprise in that direction. For a share of events that is close to the exact interval
of Clopper and Pearson, and with many people it is the normal one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spatial_dtr.ddrowl.value.estimators import NORMAL_95, Value

# A policy with its coefficient. The policy is one arm for all, or each one's [repeats, people].
Term = tuple[float, int | np.ndarray]

_SKEW = (NORMAL_95**2 - 1) / 3  # the Cornish-Fisher term of a sum of rare events


class Evidence(NamedTuple):
    """What some people's outcomes say of each arm. Higher is better."""

    scores: np.ndarray  # [repeats, people, arms]
    arm: np.ndarray  # [people] the one received
    propensity: np.ndarray  # [repeats, people] of that arm
    residual: np.ndarray  # [repeats, people] the outcome, less what was expected of it

    @classmethod
    def of_mean(cls, outcome: np.ndarray, expected: float) -> "Evidence":
        """For the plain mean of one arm's `outcome` [people], which is then arm 0."""
        row = outcome[None]
        return cls(row[..., None], np.zeros(len(outcome), int), np.ones(row.shape), row - expected)

    def value_of(self, terms: Sequence[Term], surprises: tuple[float, float]) -> Value:
        """Return the sum of some policies' values, each times its coefficient.

        `surprises` are those of `surprises_in`. Repeats do not shrink the standard error.
        """
        each: np.ndarray = np.zeros(self.propensity.shape)
        extra = np.zeros(2)
        for arm in range(self.scores.shape[-1]):
            share = np.zeros_like(each)
            for size, advice in terms:
                share += size * (advice == arm)
            each += share * self.scores[..., arm]
            extra += self._extra_doubt(share.clip(min=0), arm, surprises)
            extra += self._extra_doubt(-share.clip(max=0), arm, surprises[::-1])
        estimate, variance = each.mean(), each.var(axis=1, ddof=1).mean() / each.shape[1]
        below, above = np.sqrt(NORMAL_95**2 * variance + extra)
        return Value(*map(float, (estimate, variance**0.5, estimate - below, estimate + above)))

    def _extra_doubt(self, share: np.ndarray, arm: int, surprises: Sequence[float]) -> np.ndarray:
        """Return what one more person adds to the squared margins below and above [2].

        `share` [repeats, people] is how far each person counts as given `arm`.
        """
        received, people = self.arm == arm, share.shape[1]
        weights = share[:, received] / self.propensity[:, received]
        squares = (weights**2).sum(axis=1).mean()
        effective = weights.sum(axis=1).mean() ** 2 / squares if squares else 0
        variance = ((weights * self.residual[:, received]) ** 2).sum(axis=1).mean() / people**2
        shift = np.array(surprises) * share.mean() / (effective + 1)
        skew = _SKEW * (shift - shift[::-1]).clip(min=0)
        margin = NORMAL_95 * np.sqrt(variance + shift**2) + shift + skew
        return margin**2 - NORMAL_95**2 * variance


def surprises_in(residual: np.ndarray) -> tuple[float, float]:
    """Return how far a surprising outcome lies below what was expected, and how far above.

    Each is a mean weighted by size, so for a rare event it is about the event's own size.
    """
    parts = (-residual.clip(max=0), residual.clip(min=0))
    below, above = (float((part**2).sum() / part.sum()) if part.any() else 0.0 for part in parts)
    return below, above
