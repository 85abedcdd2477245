"""Cross-fitted models of who got which arm, and of the outcome under each arm."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.base import clone

from spatial_dtr.core.errors import InputError
from spatial_dtr.ddrowl.dense.regression import DenseFit, DenseRegression
from spatial_dtr.ddrowl.nuisance.scores import (
    EncodedSample,
    arm_scores,
    effects_on,
    folds,
    overlap_weights,
    screen_effects,
)
from spatial_dtr.ddrowl.screening.regression import BasisExpansion, Screen

Model = Callable[[np.ndarray], np.ndarray]  # from x [columns, people] to [people, arms]

NEWTON_STEPS = 4
SETTLED = 0.2  # a step that moves the logits by less than this, as an sd, is the last
CONFOUNDED = 0.1  # propensities whose logs have a smaller sd than this are nearly a trial's


class FoldModels(NamedTuple):
    """The two models that were fitted without one fold."""

    propensity: Model
    outcome: Model
    prognostic: np.ndarray  # [columns] how surely each covariate acts on the outcome
    confounding: np.ndarray  # [columns] how far each moves the propensities


@dataclass(frozen=True, eq=False)
class NuisanceModels:
    """The folds' models, with each person's `propensity` and `expected` outcome.

    Both are [people, arms], and come from the models that did not see the person.
    """

    models: list[FoldModels]
    propensity: np.ndarray
    expected: np.ndarray

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the propensities and expected outcomes [people, arms] of new people."""
        propensity = np.mean([model.propensity(x) for model in self.models], axis=0)
        return propensity, np.mean([model.outcome(x) for model in self.models], axis=0)

    @property
    def prognostic(self) -> np.ndarray:
        return np.mean([model.prognostic for model in self.models], axis=0)

    @property
    def confounding(self) -> np.ndarray:
        return np.mean([model.confounding for model in self.models], axis=0)


def cross_fit(
    sample: EncodedSample,
    count: int,
    propensity_model: Any,
    outcome_model: Any,
    rng: np.random.Generator,
) -> NuisanceModels:
    """Fit both models `count` times, each time without one fold.

    Each model is a scikit-learn estimator, or None for the screen.
    """
    fold, models = folds(sample.arm, count, rng), []
    propensity, expected = np.empty((2, len(fold), sample.arm.max() + 1))
    for number in range(count):
        held = fold == number
        model = _fit(sample.take(np.flatnonzero(~held)), propensity_model, outcome_model, rng)
        x = sample.x.compress(held, axis=1)
        propensity[held], expected[held] = model.propensity(x), model.outcome(x)
        models.append(model)
    return NuisanceModels(models, propensity, expected)


def truncated(propensity: np.ndarray, arm: np.ndarray) -> np.ndarray:
    """Return `propensity` [people, arms] bounded away from 0. More people lower the bound."""
    people = len(arm)
    floor = np.minimum(5 / np.sqrt(people) / np.log(people), np.bincount(arm) / people / 5)
    return np.maximum(propensity, floor)


def _fit(
    sample: EncodedSample, propensity_model: Any, outcome_model: Any, rng: np.random.Generator
) -> FoldModels:
    screen, arms = Screen(sample.x), sample.arm.max() + 1
    logits = [_logistic(screen, sample.arm == arm, rng) for arm in range(int(arms == 2), arms)]
    propensity: Model = partial(_propensities, logits)
    confounding = np.max([each.influence(sample.x) for each in logits], axis=0)
    if outcome_model is None:
        # It leans on no propensity that was given, so that it stays right if that one is wrong.
        base, effects = _backfit(screen, sample, propensity(sample.x), rng)
        shared: list[BasisExpansion | DenseFit] = [
            base,
            *_dense_remainder(screen, sample, base, effects, rng),
        ]
        outcome: Model = partial(_expected, shared, effects, _bounds(sample.outcome))
        prognostic = base.relevance
    else:
        members = [sample.take(np.flatnonzero(sample.arm == arm)) for arm in range(arms)]
        fits = [_seeded(outcome_model, rng).fit(each.x.T, each.outcome) for each in members]
        outcome, prognostic = partial(_by_arm, fits), np.zeros(len(sample.x))
    if propensity_model is not None:
        if not hasattr(propensity_model, "predict_proba"):
            raise InputError("propensity_model has no predict_proba. Give a classifier that has.")
        propensity = partial(_classify, _seeded(propensity_model, rng).fit(sample.x.T, sample.arm))
    return FoldModels(propensity, outcome, prognostic, confounding)


def _logistic(screen: Screen, received: np.ndarray, rng: np.random.Generator) -> BasisExpansion:
    """Fit a logistic regression by reweighted least squares, choosing terms anew at each step."""
    score = np.full(len(received), logit(received.mean()))
    for step in range(NEWTON_STEPS):
        chance = expit(score).clip(0.01, 0.99)
        variance = chance * (1 - chance)
        screen = screen.weighted(variance) if step else screen
        fit = screen.fit(score + (received - expit(score)) / variance, rng)
        before, score = score, fit(screen.x)
        if np.std(score - before) < SETTLED:
            break
    return fit


def _backfit(
    screen: Screen, sample: EncodedSample, propensity: np.ndarray, rng: np.random.Generator
) -> tuple[BasisExpansion, list[BasisExpansion]]:
    """Fit in turn the outcome that all arms share, and each arm's effect. Return both."""
    x, arm, outcome = sample
    propensity = truncated(propensity, arm)
    is_confounded = np.log(propensity).std(axis=0).max() > CONFOUNDED
    weighted = screen.weighted(overlap_weights(propensity)) if is_confounded else screen
    base, effect = screen.fit(outcome, rng), np.zeros(propensity.shape)
    for _ in range(2 if is_confounded else 1):
        scores = arm_scores(arm, outcome, propensity, base(x)[:, None] + effect)
        effects = screen_effects(weighted, scores, rng, base.relevance)
        effect = effects_on(effects, x)
        base = screen.fit(outcome - effect[np.arange(len(arm)), arm], rng)
    return base, effects


def _dense_remainder(
    screen: Screen,
    sample: EncodedSample,
    base: BasisExpansion,
    effects: list[BasisExpansion],
    rng: np.random.Generator,
) -> list[DenseFit]:
    """Return a fit to the outcome that the screen left, if many covariates together explain it."""
    x, arm, outcome = sample
    left = outcome - base(x) - effects_on(effects, x)[np.arange(len(arm)), arm]
    regression = DenseRegression(screen)
    return [regression.fit(left, rng)] if regression.finds_curvature(left) else []


def _bounds(outcome: np.ndarray) -> tuple[float, float]:
    """Return limits for expected outcomes. Only a binary outcome is held to its own range."""
    low, high = outcome.min(), outcome.max()
    margin = 0 if np.isin(outcome, (low, high)).all() else high - low
    return low - margin, high + margin


def _propensities(logits: list[BasisExpansion], x: np.ndarray) -> np.ndarray:
    chances = expit(effects_on(logits, x))
    return chances / chances.sum(axis=1, keepdims=True)


def _expected(
    shared: list[BasisExpansion | DenseFit],
    effects: list[BasisExpansion],
    bounds: tuple[float, float],
    x: np.ndarray,
) -> np.ndarray:
    base = np.sum([part(x) for part in shared], axis=0)
    return (base[:, None] + effects_on(effects, x)).clip(*bounds)


def _classify(model: Any, x: np.ndarray) -> np.ndarray:
    return model.predict_proba(x.T)


def _by_arm(models: list[Any], x: np.ndarray) -> np.ndarray:
    return np.column_stack(
        [
            _classify(model, x) @ model.classes_
            if hasattr(model, "classes_")
            else model.predict(x.T)
            for model in models
        ]
    )


def _seeded(model: Any, rng: np.random.Generator) -> Any:
    """Return a copy of an estimator, with its unset seeds drawn from `rng`."""
    unset = [
        name
        for name, value in model.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return clone(model).set_params(**dict.fromkeys(unset, int(rng.integers(2**31))))
