"""G-computation: follow simulated patients under a rule, all at once."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from spatial_dtr.compute import Array, compiled, double_precision, single_precision
from spatial_dtr.recall.process import LEAST_GAP, Patients, Visit, next_visit
from spatial_dtr.recall.rule import Rule, ramp
from spatial_dtr.recall.terms import evaluate

Reward = Literal["average", "change"]

# Every cohort has this many patients, so one compiled program serves all, and fits in the cache.
COHORT = 4096
MAX_VISITS = 400


class Cohort(NamedTuple):
    """Patients with all their future randomness, which rules that are run on them share."""

    patients: Patients
    noise: Array  # [visits, 2, patients]


class Goal(NamedTuple):
    horizon: Array | float  # months
    by_change: Array | float  # 1 for the reward "change", 0 for "average"
    softness: Array | float = 0.0  # months over which visits fade out at the horizon


class Results(NamedTuple):
    """Means over patients, of each one's reward, mean advised interval and mean actual gap."""

    value: Array
    advised: Array
    actual: Array


def cohort_of(parts: Sequence[Patients], visits: int, rng: np.random.Generator) -> Cohort:
    """Join `parts`, which hold half a cohort in all, and add each patient's mirror image."""
    each = [part._replace(scales=None) for part in parts]  # type: ignore[arg-type]
    patients = jax.tree.map(lambda *leaves: np.concatenate(2 * leaves), *each)
    noise = rng.standard_normal((visits, 2, len(patients.outcome) // 2), np.float32)
    return single_precision(
        Cohort(patients._replace(scales=parts[0].scales), np.concatenate([noise, -noise], axis=2))
    )


def follow(
    cohort: Cohort, advise: Callable[[Visit, Array], Array], extra: Array | None = None
) -> Visit:
    """The visits after the first, [visits, patients]. `advise` also gets that visit's `extra`."""

    def advance(visit: Visit, inputs: tuple[Array, Array]) -> tuple[Visit, Visit]:
        visit = next_visit(cohort.patients, visit, advise(visit, inputs[1]), inputs[0])
        return visit, visit

    return jax.lax.scan(advance, Visit.first(cohort.patients.outcome), (cohort.noise, extra))[1]


def follow_rule(cohort: Cohort, rule: Rule) -> Visit:
    score = rule.for_patients(cohort.patients.covariates)
    return follow(cohort, lambda visit, _: rule.advise(rule.risk(score, visit)))


def results(cohort: Cohort, rule: Rule, goal: Goal) -> Results:
    """Advice counts if it is given before the horizon, and a visit if it falls within it.

    The first return always counts, so that every patient has an average.
    """
    visits, start = follow_rule(cohort, rule), cohort.patients.outcome
    level = jnp.maximum(visits.outcome, 0)
    given_at, first = visits.month - visits.gap, jnp.arange(len(level))[:, None] == 0
    within = jnp.where(first, 1, 1 - ramp(visits.month - goal.horizon - 1e-3, goal.softness))
    given = jnp.where(first, 1, ramp(goal.horizon - 1e-3 - given_at, goal.softness))

    change = level_at(goal.horizon, start, visits) - start
    reward = goal.by_change * change + (1 - goal.by_change) * _mean_by_patient(level, within)
    means = reward, _mean_by_patient(visits.advised, given), _mean_by_patient(visits.gap, given)
    return Results(*(values.mean() for values in means))


def level_at(month: Array | float, start: Array, visits: Visit) -> Array:
    """[patients] the outcome, or 0 if that is more, interpolated to `month`."""
    xp = visits.outcome.__array_namespace__()
    levels = xp.maximum(xp.concatenate([start[None], visits.outcome]), 0)
    elapsed = xp.clip((month - visits.month) / visits.gap + 1, 0, 1)
    return levels[0] + xp.sum(elapsed * xp.diff(levels, axis=0), axis=0)


def _mean_by_patient(values: Array, weights: Array) -> Array:
    return jnp.sum(weights * values, axis=0) / jnp.sum(weights, axis=0)


_results, _follow_rule = compiled(results), compiled(follow_rule)


@double_precision
def run(cohorts: Sequence[Cohort], rule: Rule, goal: Goal) -> np.ndarray:
    """[cohorts, 3] the fields of `Results`."""
    rule, goal = jax.tree.map(np.float32, (rule, goal))
    return np.array([_results(cohort, rule, goal) for cohort in cohorts], float)


@double_precision
def paths(cohort: Cohort, rule: Rule) -> Visit:
    return jax.device_get(_follow_rule(cohort, jax.tree.map(np.float32, rule)))


def visits_needed(patients: Patients, shortest: float, horizon: float) -> int:
    """Enough visits to reach the horizon at the shortest advice, for all but 1 patient in 200."""
    if patients.compliance is None:
        typical = shortest
    else:
        known = {"previous": patients.outcome, "advised": np.full(len(patients.outcome), shortest)}
        mean = evaluate(patients.compliance.mean, patients.scales.standardised(known))
        typical = LEAST_GAP + np.exp(np.quantile(mean + patients.compliance.sd**2 / 2, 0.005))
    return int(min(np.ceil(1.05 * horizon / min(typical, shortest)) + 1, MAX_VISITS))
