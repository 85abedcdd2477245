"""Scores: each person's estimated outcome under every arm, from the one arm that they received."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from spatial_dtr.ddrowl.options import Method
from spatial_dtr.ddrowl.screening.regression import BasisExpansion, Screen


class EncodedSample(NamedTuple):
    x: np.ndarray  # [columns, people] standardised
    arm: np.ndarray  # [people] the number of the arm that was received
    outcome: np.ndarray  # [people] higher is better

    def take(self, people: np.ndarray) -> "EncodedSample":
        return EncodedSample(self.x.take(people, axis=1), self.arm[people], self.outcome[people])


def arm_scores(
    arm: np.ndarray,
    outcome: np.ndarray,
    propensity: np.ndarray,
    expected: np.ndarray,
    method: Method = "ddrowl",
) -> np.ndarray:
    """Return scores [people, arms] whose differences are unbiased for the arms' effects.

    `propensity` and the `expected` outcome are [people, arms]. The methods differ only in what they
    take from the outcome before they weight it.
    """
    if method == "rwl":
        expected = np.broadcast_to((propensity * expected).sum(axis=1)[:, None], expected.shape)
    elif method == "owl":
        expected = np.full(expected.shape, outcome.min())
    received = np.arange(len(arm)), arm
    scores = expected.copy()
    scores[received] += (outcome - expected[received]) / propensity[received]
    return scores


def overlap_weights(propensity: np.ndarray) -> np.ndarray:
    """Return weights [people] with a mean of 1, in proportion to the scores' precision.

    They depend on covariates alone, so they keep the best rule and tame extreme propensities.
    """
    weights = 1 / (1 / propensity).sum(axis=1)
    return weights / weights.mean()


def contrasts(scores: np.ndarray) -> np.ndarray:
    """Return each arm's advantage [arms, people] over the mean of `scores` [people, arms].

    Of two arms only the second is returned, since the first is its negative.
    """
    centred = scores.T - scores.mean(axis=1)
    return centred[int(len(centred) == 2) :]


def screen_effects(
    screen: Screen, scores: np.ndarray, rng: np.random.Generator, favoured: np.ndarray
) -> list[BasisExpansion]:
    """Fit each of the `contrasts` of `scores` [people, arms]."""
    return [screen.fit(row, rng, favoured) for row in contrasts(scores)]


def effects_on(effects: Sequence[Callable[[np.ndarray], np.ndarray]], x: np.ndarray) -> np.ndarray:
    """Return the effects [people, arms] at `x` [columns, people], from fits to the `contrasts`."""
    values = np.column_stack([effect(x) for effect in effects])
    return values * [-1, 1] if len(effects) == 1 else values


def folds(arm: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return a random fold for each person [people], with every arm spread evenly."""
    fold = np.empty(len(arm), int)
    fold[np.lexsort((rng.random(len(arm)), arm))] = np.arange(len(arm)) % count
    return fold
