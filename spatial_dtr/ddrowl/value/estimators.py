"""An estimate of a rule's value, and the estimators of the paper's Appendix C."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

NORMAL_95 = 1.959964


class Value(NamedTuple):
    """An estimate, its standard error and its 95% interval."""

    estimate: float
    se: float
    low: float
    high: float

    @classmethod
    def of(cls, estimate: float, variance: float) -> "Value":
        estimate, se = float(estimate), float(np.sqrt(variance))
        return cls(estimate, se, estimate - NORMAL_95 * se, estimate + NORMAL_95 * se)

    def negated(self) -> "Value":
        return Value(0 - self.estimate, self.se, 0 - self.high, 0 - self.low)  # never -0.0

    def within(self, least: float, most: float) -> "Value":
        """Return it with the estimate and the interval's ends held between those limits."""
        estimate, low, high = np.clip([self.estimate, self.low, self.high], least, most).tolist()
        return Value(estimate, self.se, low, high)


def agreement_weights(
    received: np.ndarray, advised: np.ndarray, propensity: np.ndarray
) -> np.ndarray:
    """Return the paper's W: 1 / `propensity` where the arm received was advised, and else 0."""
    return (received == advised) / propensity


def weighted_value(outcome: np.ndarray, weights: np.ndarray) -> float:
    """Return the mean of `outcome` [people] under `weights` [people]."""
    return float((outcome * weights).sum() / weights.sum())


def cross_validated_value(folds: Sequence[tuple[np.ndarray, np.ndarray]], count: int) -> Value:
    """Pool the outcomes and weights of every fold of every repeat, at `count` folds a repeat."""
    squares = sum(
        np.sum((weights * (outcome - weighted_value(outcome, weights)) / weights.sum()) ** 2)
        for outcome, weights in folds
        if weights.any()
    )
    estimate = weighted_value(*map(np.concatenate, zip(*folds, strict=True)))
    return Value.of(estimate, squares / (count * (len(folds) - 1)))


def repeated_test_value(repeats: Sequence[tuple[np.ndarray, np.ndarray]]) -> Value:
    """Return the mean of two or more repeats' values. Its `se` is their standard deviation."""
    values = [weighted_value(*repeat) for repeat in repeats]
    return Value.of(np.mean(values).item(), np.var(values, ddof=1).item())
