"""The outer search, for the weights and the smoothing of a priority score."""

from dataclasses import replace
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import approx_fprime

from spatial_dtr.allocation.program import AllocationProgram
from spatial_dtr.allocation.solving import solver_for, trial_purchase
from spatial_dtr.core import search
from spatial_dtr.core.compute import Array, compiled, double_precision, single_precision
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.core.search import Effort
from spatial_dtr.core.traces import compiled_and_kept
from spatial_dtr.spatial.model.futures import Futures
from spatial_dtr.spatial.planning.benefit_regression import Regression, regress_score_on_benefit
from spatial_dtr.spatial.planning.effect_draws import EffectDraws
from spatial_dtr.spatial.planning.objective import Yardstick, scaled
from spatial_dtr.spatial.planning.policies import ScorePolicy
from spatial_dtr.spatial.planning.problem import Problem
from spatial_dtr.spatial.planning.rollouts import Conditions, follow_score
from spatial_dtr.spatial.planning.score import Score, Seen

# Smoothing is searched as asinh(s / SMOOTHING_UNIT): like a logarithm, but through 0.
SMOOTHING_UNIT = 1e-3
# With the linear utility only the ranking matters. The quadratic one needs a wide range to rank.
WEIGHT_BOUNDS = {"linear": 1.0, "quadratic": 4.0}
FIRST_SMOOTHING, QUADRATIC_SPREAD = 0.02, 2.0
# Many scores are nearly equally good, and which of them a search finds would turn on the seed. So
# leaving the start costs this share of the start's gain, for each unit of `_distance`.
STEADINESS = 0.05
TIE_ERRORS, WIDEST_TIE_MARGIN = 5.0, 0.3  # zones within so many Monte Carlo errors share nets
WORST = 100.0  # above any prevalence, and any cases a person
NUDGE = 0.2  # of the rewards, for the gradient through CVXPY
# How many values the gradient search may take. Each one from CVXPY costs far more.
BATCHED_EVALUATIONS, EXACT_EVALUATIONS = 30, 2


class ScoreSearch:
    """Minimises the objective on `futures`, within the enforced limits of `program`.

    Its parameters are the score's weights, and then its transformed smoothing. A score that reacts
    each year is simulated on `fewer_futures`, if they are given.
    """

    def __init__(
        self,
        problem: Problem,
        program: AllocationProgram,
        futures: Futures,
        fewer_futures: Futures | None = None,
        draws: EffectDraws | None = None,
    ) -> None:
        self.problem, self._solver, self._fewer = (
            problem,
            solver_for(program),
            fewer_futures or futures,
        )
        self.program = self._solver.program
        self._expected = problem.valuation(futures, draws).given(None)
        self._seen = problem.context.seen(problem.panel, len(program.cap))
        self._features = problem.unweighted_score.feature_values(self._seen.first_year())
        self._smoothing_range = (0.0, 0.0) if program.whole_zones else problem.study.smoothing

    def best(
        self,
        effort: Literal["gradient", "published"] | Effort,
        rng: np.random.Generator,
        progress: Progress = silent,
    ) -> ScorePolicy:
        """By default, follow the gradient from `start`. An `Effort` searches the whole box."""
        study, reacts = self.problem.study, self.template.reacts
        bound = max(WEIGHT_BOUNDS[study.utility], 1.5 * np.abs(self.start[:-1]).max())
        box = (
            self.parameters(np.full(len(self._features), side * bound), smoothing)
            for side, smoothing in zip((-1, 1), self._smoothing_range, strict=True)
        )
        objective, found = search.Objective(self.value, self.value_and_gradient, *box), self.start
        if isinstance(effort, Effort) or effort == "published":
            whole = effort if isinstance(effort, Effort) else search.EFFORTS[effort]
            found = search.minimise(objective, whole, rng, [self.start], progress).parameters
        elif not self._counts_nets:
            evaluations = BATCHED_EVALUATIONS if reacts else EXACT_EVALUATIONS
            steady = objective._replace(value_and_gradient=self._steadied)
            found = search.refine(steady, self.start, evaluations).parameters
            if reacts and self._loses_to_prevalence(found):
                found = search.refine(objective, self._prevalence_alone, evaluations).parameters
        policy = self.policy(found)
        margin = study.tie_margin
        if margin is None and effort == "gradient" and study.utility == "linear":
            margin = self._tie_margin(policy)
            if self._counts_nets:  # ties lean to the higher prevalence, so fewer are split
                policy = self.policy(found + np.append(margin * self._is_prevalence, 0))
        return replace(policy, score=replace(policy.score, tie_margin=margin or 0.0))

    def correction(self, found: Score) -> np.ndarray:
        """How far following the gradient moved the parameters from `start`, if it `found` that."""
        if self._counts_nets:
            return 0 * self.start
        return self.parameters(np.asarray(found.weights), float(found.smoothing)) - self.start

    def corrected(self, correction: np.ndarray) -> ScorePolicy:
        """The start, moved as another search's was. Searches on other draws move much alike."""
        policy, margin = self.policy(self.start + correction), self.problem.study.tie_margin
        return replace(policy, score=replace(policy.score, tie_margin=margin or 0.0))

    @cached_property
    def regression(self) -> Regression:
        weights = self.template.utility_weights
        return regress_score_on_benefit(self._features, weights, self._solver, self._expected)

    @cached_property
    def start(self) -> np.ndarray:
        weights = self.regression.weights
        if (
            self.problem.study.utility == "quadratic"
        ):  # it grades coverage, unless scores are far apart
            weights = weights * max(1, QUADRATIC_SPREAD / (np.std(weights @ self._features) + 1e-9))
        return self.parameters(weights, FIRST_SMOOTHING * (not self._counts_nets))

    @property
    def _is_prevalence(self) -> np.ndarray:
        return np.array([each == ("prevalence",) for each in self.template.score.features])

    @property
    def _prevalence_alone(self) -> np.ndarray:
        spread = np.std(self.start[:-1] @ self._features)
        return self.parameters(spread * self._is_prevalence, FIRST_SMOOTHING)

    def _loses_to_prevalence(self, parameters: np.ndarray) -> bool:
        """The regression cannot see how a score reacts, so it can start near a poor minimum."""
        # These have the gradient only because that program is already compiled.
        own, plain = (self.value_and_gradient(x)[0] for x in (parameters, self._prevalence_alone))
        return plain < own

    @property
    def _counts_nets(self) -> bool:
        """Then benefits are in proportion to a campaign's share, and `start` needs no search."""
        return bool(self.program.supply.per_bale)

    def parameters(self, weights: np.ndarray, smoothing: float) -> np.ndarray:
        allowed = np.clip(smoothing, *self._smoothing_range)
        return np.append(weights, np.arcsinh(allowed / SMOOTHING_UNIT))

    def policy(self, parameters: np.ndarray) -> ScorePolicy:
        smoothing = np.clip(SMOOTHING_UNIT * np.sinh(parameters[-1]), *self._smoothing_range)
        return self.template.weighted(parameters[:-1], float(smoothing))

    @cached_property
    def template(self) -> ScorePolicy:
        """The policy with no weights yet. Where years compete, it favours those worth most."""
        problem = self.problem
        timing = np.ones(problem.counted.shape)
        if self.program.yearly is None:
            worth, lengths = (
                np.abs(self._expected.worth(self.program.halfway)),
                problem.counted.sum(axis=0),
            )
            for alike in lengths == np.unique(lengths)[:, None]:
                timing[:, alike] = (
                    worth[:, alike].sum(axis=1, keepdims=True) / problem.weights[alike].sum()
                )
        emphasis = scaled(timing).clip(0.01) * problem.emphasis
        score, per_person = problem.unweighted_score, problem.objective != "prevalence"
        return ScorePolicy(problem.context, score, self.program, emphasis, per_person)

    def purchase(self, policy: ScorePolicy) -> np.ndarray:
        """What `policy` would buy from the latest reports, in any fractions."""
        return trial_purchase(self._solver, policy.terms(policy.priorities(self.problem.panel)))

    @double_precision
    def value(self, parameters: np.ndarray) -> float:
        if not self.template.reacts:
            return self._expected.value(self.purchase(self.policy(parameters)))
        return float(_value(*self._rollout_inputs(parameters)))

    @double_precision
    def value_and_gradient(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        value: Array | float
        if self.template.reacts:
            value, gradient = _value_and_gradient(*self._rollout_inputs(parameters))
        else:
            value, gradient = self._through_exact_solver(parameters)
        return float(value), np.nan_to_num(np.asarray(gradient, float), posinf=0, neginf=0)

    def _steadied(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = self.value_and_gradient(parameters)
        price = STEADINESS * self._gain_of_start
        pull = approx_fprime(parameters, self._distance, 1e-6)
        return value + price * self._distance(parameters), gradient + price * pull

    def _distance(self, parameters: np.ndarray) -> float:
        """From the start: mostly in how zones are ranked, and a little in scale and smoothing."""
        now, first = (each[:-1] @ self._features + 1e-12 for each in (parameters, self.start))
        size, first_size = np.linalg.norm(now), np.linalg.norm(first)
        turn = np.sum((now / size - first / first_size) ** 2)
        return float(
            turn + 0.1 * (np.log(size / first_size) ** 2 + (parameters - self.start)[-1] ** 2)
        )

    @cached_property
    def _gain_of_start(self) -> float:
        """Over a score that favours no zone."""
        level = self.purchase(self.template.weighted(0 * self.start[:-1], FIRST_SMOOTHING))
        return abs(
            self._expected.value(level)
            - self._expected.value(self.purchase(self.policy(self.start)))
        )

    def _tie_margin(self, policy: ScorePolicy) -> float:
        """Such that a zone's whole campaign is spread over `TIE_ERRORS` errors of its priority."""
        supply, weights = self.program.supply, policy.utility_weights
        added = supply.on_tangent(2 * self.program.halfway) - supply.given(effective=True)
        span = np.sum(weights * added**2) / (np.sum(weights * added) + 1e-30)
        priorities = policy.priorities(self.problem.panel)[0]
        error = (
            self.regression.error * np.log(priorities[priorities > 0]).std()
            if priorities.any()
            else 0
        )
        return float(min(TIE_ERRORS * error / max(span, 0.05), WIDEST_TIE_MARGIN))

    def _through_exact_solver(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """Nudging the rewards along the objective's slope gives its gradient in them."""
        supply, policy = self.program.supply, self.policy(parameters)
        purchase = self.purchase(policy)
        value, slope = self._expected.assess(purchase)
        terms = policy.terms(policy.priorities(self.problem.panel))
        step = NUDGE * np.abs(terms.reward).mean() / (np.abs(slope).mean() + 1e-30)
        nudged = self._solver.relaxed(terms._replace(reward=terms.reward + step * slope))
        before, after = (supply.on_tangent(each) for each in (purchase, nudged))
        inputs = policy.score, policy.utility_weights, self._seen.years_as_batch(), before, after
        return value, np.asarray(_gradient_of_preference(parameters, *inputs)) / step

    def _rollout_inputs(self, parameters: np.ndarray) -> tuple:
        yardstick, score, futures, given = self._fixed_inputs
        first = self.policy(parameters).first_course(self.problem.panel, futures, given)
        return parameters.astype(np.float32), yardstick, score, futures, given, first

    @cached_property
    def _fixed_inputs(self) -> tuple[Yardstick, Score, Futures, Conditions]:
        expected = self.problem.valuation(self._fewer).given(None)
        narrow = single_precision(
            (Yardstick(expected.weights, expected.levels), self.template.score)
        )
        return *narrow, expected.futures, self.template.conditions(self.problem.panel)


def _at(parameters: Array, score: Score) -> Score:
    smoothing = SMOOTHING_UNIT * jnp.sinh(parameters[-1])
    return replace(score, weights=parameters[:-1], smoothing=smoothing)


def _simulated(parameters: Array, yardstick: Yardstick, score: Score, *inputs: Any) -> Array:
    """A value for which the solver did not converge counts as the worst."""
    rollouts = follow_score(_at(parameters, score), *inputs)
    converged = jnp.all(jax.lax.stop_gradient(rollouts.converged))
    return jnp.where(converged, yardstick.mean(rollouts.logit), WORST)


_value = compiled(_simulated)


@compiled_and_kept
def _value_and_gradient(*inputs: Any) -> tuple[Array, Array]:
    return jax.value_and_grad(_simulated)(*inputs)


@compiled
@jax.grad
def _gradient_of_preference(
    parameters: Array, score: Score, weights: Array, seen: Seen, before: Array, after: Array
) -> Array:
    """The gradient of the allocation's objective at coverage `before` less that at `after`."""
    score = _at(parameters, score)
    reward, curvature, smoothing = score.terms(weights, score.priority(seen))

    def cost(coverage: Array) -> Array:
        rough = smoothing * seen.graph.laplacian(coverage)
        return jnp.sum(coverage * (curvature * coverage / 2 - reward + rough))

    return cost(after) - cost(before)
