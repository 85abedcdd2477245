"""G-computation: follow simulated patients under a rule, all at once."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from spatial_dtr.core.compute import Array, compiled, double_precision, single_precision
from spatial_dtr.recall.process import LEAST_GAP, Fate, Patients, Visit, next_fate, next_visit
from spatial_dtr.recall.rule import RecallRule
from spatial_dtr.recall.terms import Polynomial, evaluate

Reward = Literal["time", "average", "change"]

# Every cohort has this many patients, so one compiled program serves all, and fits in the cache.
COHORT_SIZE = 4096
MAX_VISITS = 400
ROUNDING = 1e-3  # months


class Cohort(NamedTuple):
    """Patients with all their future randomness, so that every rule meets the same noise."""

    patients: Patients
    noise: Array  # [visits, 2, patients]


class Goal(NamedTuple):
    """What a rule should lower, and over how long."""

    horizon: float  # months
    reward: Reward


def cohort_of(parts: Sequence[Patients], visits: int, rng: np.random.Generator) -> Cohort:
    """Join `parts`, which hold half a cohort in all, and add a copy with the opposite noise."""
    joined = (
        jax.tree.map(lambda *leaves: np.concatenate(2 * leaves), *fields)
        for fields in zip(*(part[:-1] for part in parts), strict=True)
    )
    patients = Patients._make([*joined, parts[0].scales])
    noise = rng.standard_normal((visits, 2, len(patients.outcome) // 2), np.float32)
    return single_precision(Cohort(patients, np.concatenate([noise, -noise], axis=2)))


def follow(
    cohort: Cohort, advise: Callable[[Visit, Array], Array], extra: Array | None = None
) -> Visit:
    """Return the visits after the first, as arrays [visits, patients].

    `advise` takes a visit and that visit's row of `extra` [visits, ...], and returns months.
    """

    def advance(visit: Visit, inputs: tuple) -> tuple[Visit, Visit]:
        visit = next_visit(cohort.patients, visit, advise(visit, inputs[1]), inputs[0])
        return visit, visit

    return jax.lax.scan(advance, Visit.first(cohort.patients.outcome), (cohort.noise, extra))[1]


def follow_rule(cohort: Cohort, rule: RecallRule) -> tuple[Visit, Fate]:
    """Return the visits after the first, and the fate at each, as arrays [visits, patients]."""
    start = cohort.patients.outcome
    score = rule.for_patients(cohort.patients.covariates)

    def advance(before: tuple[Visit, Fate], noise: Array) -> tuple[tuple, tuple]:
        after = _step(cohort.patients, rule, score, *before, noise)
        return after, after

    return jax.lax.scan(advance, (Visit.first(start), Fate.first(start)), cohort.noise)[1]


def _step(
    patients: Patients, rule: RecallRule, score: Polynomial, before: Visit, fate: Fate, noise: Array
) -> tuple[Visit, Fate]:
    visit = next_visit(patients, before, rule.advise(rule.risk(score, before)), noise)
    return visit, next_fate(patients, fate, before, visit)


def results(cohort: Cohort, rule: RecallRule, goal: Goal) -> jax.Array:
    """Return the means of the reward, advised interval, actual gap and visits a year.

    Where courses can end, the shares who have died and who have left by the horizon follow. Advice
    counts if it is given before the horizon, by the chance that the patient is there to get it.
    """
    patients, start = cohort.patients, cohort.patients.outcome
    score, can_end = rule.for_patients(patients.covariates), patients.hazards is not None

    def advance(carried: tuple, noise: Array) -> tuple[tuple, None]:
        before, earlier, totals = carried
        visit, fate = _step(patients, rule, score, before, earlier, noise)
        given = (before.month < goal.horizon - ROUNDING) * (earlier.staying if can_end else 1.0)
        reward, weight = _reward(goal, before, visit, earlier.level, fate.level)
        added = _Totals(reward, weight, given * visit.advised, given * visit.gap, given)
        if can_end:
            part = elapsed_by(goal.horizon, visit)
            ended = part * (fate.death - earlier.death), part * (fate.leaving - earlier.leaving)
            added = added._replace(ended=ended)
        return (visit, fate, jax.tree.map(jnp.add, totals, added)), None

    zeros = _Totals._make([*5 * [0 * start], (0 * start,) * 2 * can_end])
    (*_, totals), _ = jax.lax.scan(
        advance, (Visit.first(start), Fate.first(start), zeros), cohort.noise
    )
    means = (
        totals.reward + jnp.maximum(-start, 0)
        if goal.reward == "change"
        else totals.reward / totals.weight,
        totals.advised / totals.advice,
        totals.gap / totals.advice,
        12 * totals.advice / totals.gap,
        *totals.ended,
    )
    return jnp.array([values.mean() for values in means])


class _Totals(NamedTuple):
    reward: Array
    weight: Array
    advised: Array
    gap: Array
    advice: Array
    ended: tuple[Array, ...] = ()


def _reward(goal: Goal, before: Visit, visit: Visit, old: Array, new: Array) -> tuple[Array, Array]:
    """Return what one gap adds to the reward and to its divisor, given the levels at its ends."""
    if goal.reward == "average":
        # The first return always counts, so that every patient has an average.
        within = (visit.month <= goal.horizon + ROUNDING) | (before.month == 0)
        return within * new, within
    part = elapsed_by(goal.horizon, visit)
    if goal.reward == "change":
        return part * (new - old), part
    months = part * visit.gap
    return months * (old + part * (new - old) / 2), months


def elapsed_by(month: float, visit: Visit) -> Array:
    """Return the share of the gap before `visit` that has passed by `month`."""
    return ((month - visit.month) / visit.gap + 1).clip(0, 1)


# The default compiler vectorises this loop far better, which repays its slower start.
_results, _follow_rule = jax.jit(results, static_argnums=2), compiled(follow_rule)


@double_precision
def run(cohorts: Sequence[Cohort], rule: RecallRule, goal: Goal) -> np.ndarray:
    """Return the `results` of each cohort [cohorts, 4 or 6]."""
    rule = jax.tree.map(np.float32, rule)
    return np.array([_results(cohort, rule, goal) for cohort in cohorts], float)


@double_precision
def mean_levels(cohort: Cohort, rule: RecallRule, months: np.ndarray) -> np.ndarray:
    """Return a cohort's mean level [months] under `rule`, as the rewards count it."""
    visits, fates = jax.device_get(_follow_rule(cohort, jax.tree.map(np.float32, rule)))
    start = np.asarray(cohort.patients.outcome).clip(0)
    rises = np.diff(fates.level, axis=0, prepend=start[None])
    return np.array(
        [np.mean(start + np.sum(elapsed_by(at, visits) * rises, axis=0)) for at in months], float
    )


def visits_needed(patients: Patients, shortest: float, horizon: float) -> int:
    """Count the visits that reach the horizon at the shortest advice, for 199 patients in 200."""
    if patients.compliance is None:
        typical = shortest
    else:
        known = {"previous": patients.outcome, "advised": np.full(len(patients.outcome), shortest)}
        mean = evaluate(patients.compliance.mean, patients.scales.standardised(known))
        typical = LEAST_GAP + np.exp(np.quantile(mean + patients.compliance.sd**2 / 2, 0.005))
    return int(min(np.ceil(1.05 * horizon / min(typical, shortest)) + 1, MAX_VISITS))
