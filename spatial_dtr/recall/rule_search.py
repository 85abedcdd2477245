"""Learn a rule's weights, with its thresholds solved for the cost limit at every step.

Advice jumps at a threshold, which gives no gradient. So the search softens the jumps, and the
thresholds of the rule that it returns are then solved again without softness.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import brentq

from spatial_dtr import search
from spatial_dtr.compute import Array, compiled, double_precision, parallel_map
from spatial_dtr.products import Product
from spatial_dtr.progress import Progress, silent
from spatial_dtr.recall import rollouts
from spatial_dtr.recall.rollouts import Cohort, Goal
from spatial_dtr.recall.rule import Rule
from spatial_dtr.recall.terms import design

EFFORT = search.Effort(
    design_points=48, improvement_steps=2, gradient_starts=4, gradient_evaluations=12
)
POLISHING_EVALUATIONS = 10
SOFTNESS = 0.6  # in standard deviations of the features
MAX_SPACING = 3.0  # between thresholds, likewise
SAMPLE = 2000


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RuleFamily:
    """Rules by their parameters: a direction over standardised features, then threshold spacings."""

    template: Rule
    spreads: Array  # [features] standard deviations

    def rule(
        self, parameters: Array, threshold: Array | float, softness: Array | float = 0.0
    ) -> Rule:
        xp, size = parameters.__array_namespace__(), len(self.spreads)
        direction = parameters[:size] / xp.sqrt(xp.sum(parameters[:size] ** 2) + 1e-12)
        thresholds = threshold + xp.cumulative_sum(parameters[size:], include_initial=True)
        return replace(
            self.template,
            weights=direction / self.spreads,
            thresholds=thresholds,
            softness=softness,
        )


@dataclass(frozen=True)
class RuleSearch:
    """`sample` [rows, features] holds features at typical visits, to guess thresholds from."""

    family: RuleFamily
    goal: Goal
    mean_interval: float
    sample: np.ndarray
    softness: float = SOFTNESS

    @classmethod
    def of(
        cls,
        features: tuple[Product, ...],
        intervals: Sequence[float],
        mean_interval: float,
        goal: Goal,
        variables: dict[str, np.ndarray],
    ) -> Self:
        """`variables` are the covariates, `previous` and `deviation` at some visits."""
        values = design(features, variables, len(variables["previous"]))
        template = Rule(
            np.zeros(len(features)),
            np.sort(intervals)[::-1].astype(float),
            np.zeros(len(intervals) - 1),
            0.0,
            features,
        )
        spreads = np.where(values.std(axis=0) > 1e-9, values.std(axis=0), 1.0)
        return cls(
            RuleFamily(template, spreads), goal, mean_interval, values[:: -(-len(values) // SAMPLE)]
        )

    def learn(
        self, cohorts: Sequence[Cohort], rng: np.random.Generator, progress: Progress = silent
    ) -> np.ndarray:
        """Search widely on the first cohort, then polish on all of them."""
        objective = self.objective(cohorts[:1])
        guess = np.append(
            [feature == ("previous",) for feature in self.family.template.features],
            objective.high[len(self.sample.T) :] / 4,
        )
        guess[0] += 1e-3
        progress(search.STAGE, 0, 1)
        rule = self.family.rule(guess, 0.0)
        parallel_map(
            lambda call: call(),
            [
                partial(self._slopes, cohorts[:1], guess, 0.0),
                partial(rollouts.run, cohorts[:1], rule, self.goal),
            ],
        )
        return self.refine(
            search.minimise(objective, EFFORT, rng, [guess], progress).parameters, cohorts
        )

    def refine(self, parameters: np.ndarray, cohorts: Sequence[Cohort]) -> np.ndarray:
        size = len(self.family.spreads)
        start = np.append(
            0.7 * parameters[:size] / np.abs(parameters[:size]).max(), parameters[size:]
        )
        return search.refine(self.objective(cohorts), start, POLISHING_EVALUATIONS).parameters

    def objective(self, cohorts: Sequence[Cohort]) -> search.Objective:
        def value(parameters: np.ndarray) -> float:
            return self._solve(parameters, cohorts, self.softness, 0.05)[1]

        def value_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            threshold = self._solve(parameters, cohorts, self.softness, 0.05)[0]
            (value, cost), by_parameters, by_threshold = self._slopes(
                cohorts, parameters, threshold
            )
            # The threshold moves with the parameters to hold the cost, at this price in value.
            price = by_threshold[0] / by_threshold[1] if by_threshold[1] > 1e-6 else 0.0
            return value - price * (cost - self.mean_interval), by_parameters[
                0
            ] - price * by_parameters[1]

        size, spacings = len(self.family.spreads), len(self.family.template.thresholds) - 1
        low, high = (
            np.repeat([-1.0, 0.0], [size, spacings]),
            np.repeat([1.0, MAX_SPACING], [size, spacings]),
        )
        return search.Objective(value, value_and_gradient, low, high)

    def rule(self, parameters: np.ndarray, cohorts: Sequence[Cohort]) -> Rule:
        """The sharp rule whose mean advised interval on `cohorts` is the limit, or just over it."""
        return self.family.rule(parameters, self._solve(parameters, cohorts, 0.0, 1e-3)[2])

    def _solve(
        self, parameters: np.ndarray, cohorts: Sequence[Cohort], softness: float, tolerance: float
    ) -> tuple[float, float, float]:
        """The threshold that meets the limit and the value there, then the nearest within the limit."""
        goal, seen = self._goal(softness), dict[float, tuple[float, float]]()

        @cache
        def excess(threshold: float) -> float:
            value, advised, _ = rollouts.run(
                cohorts, self.family.rule(parameters, threshold, softness), goal
            ).mean(axis=0)
            seen[threshold] = value, advised - self.mean_interval
            return seen[threshold][1]

        near = self._guess(parameters)
        step = -np.sign(excess(near) or -1) * (0.05 + 0.5 * abs(excess(near)))
        while excess(near) * excess(near + step) > 0 and abs(step) < 1e4:
            near, step = near + step, 3 * step
        if excess(near) * excess(near + step) >= 0:
            best = min(seen, key=lambda threshold: abs(seen[threshold][1]))
            return best, seen[best][0], best
        brentq(excess, near, near + step, xtol=tolerance)
        below, above = (
            max(t for t in seen if seen[t][1] < 0),
            min(t for t in seen if seen[t][1] >= 0),
        )
        share = seen[below][1] / (seen[below][1] - seen[above][1])
        return (
            below + share * (above - below),
            seen[below][0] + share * (seen[above][0] - seen[below][0]),
            above,
        )

    def _guess(self, parameters: np.ndarray) -> float:
        rule, intervals = (
            self.family.rule(parameters, 0.0),
            np.asarray(self.family.template.intervals),
        )
        long_share = (self.mean_interval - intervals[-1]) / (intervals[0] - intervals[-1])
        return float(np.quantile(self.sample @ rule.weights, long_share) - np.mean(rule.thresholds))

    def _goal(self, softness: float) -> Goal:
        return self.goal._replace(
            softness=(softness > 0) * float(self.family.template.intervals[-1])
        )

    @double_precision
    def _slopes(
        self, cohorts: Sequence[Cohort], parameters: np.ndarray, threshold: float
    ) -> list[np.ndarray]:
        """(value, cost), and their derivatives in the parameters and in the threshold."""
        inputs = jax.tree.map(
            np.float32,
            (parameters, threshold, self.softness, self.family, self._goal(self.softness)),
        )
        each = jax.device_get([_slopes(cohort, *inputs) for cohort in cohorts])
        return [
            np.nan_to_num(np.mean(part, axis=0, dtype=float), posinf=0, neginf=0)
            for part in zip(*each, strict=True)
        ]


@compiled
def _slopes(
    cohort: Cohort,
    parameters: Array,
    threshold: Array,
    softness: Array,
    family: RuleFamily,
    goal: Goal,
) -> tuple[Array, Array, Array]:
    def value_and_cost(parameters: Array, threshold: Array) -> Array:
        return jnp.stack(
            rollouts.results(cohort, family.rule(parameters, threshold, softness), goal)[:2]
        )

    both, pull_back = jax.vjp(value_and_cost, parameters, threshold)
    return both, *jax.vmap(pull_back)(jnp.eye(2, dtype=both.dtype))
