"""Run a policy through a batch of possible futures."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from spatial_dtr.allocation import batched
from spatial_dtr.allocation.program import Program
from spatial_dtr.compute import Array
from spatial_dtr.spatial.dynamics import State, step
from spatial_dtr.spatial.features import Score, Seen
from spatial_dtr.spatial.worlds import Worlds


class Rollouts(NamedTuple):
    logit: Array  # [years, batch, zones] true logit prevalence
    coverage: Array  # [years, batch, zones]; batch is 1 for a fixed schedule
    converged: Array | bool  # [years] for a score


def follow_schedule(worlds: Worlds, schedule: Array) -> Rollouts:
    """Give coverage `schedule` [years, zones], whatever happens."""

    def year(state: State, inputs: tuple[Array, Array, Array]) -> tuple[State, Array]:
        covariates, shock, coverage = inputs
        coverage = jnp.broadcast_to(coverage, shock.shape)
        state = step(worlds.dynamics, worlds.graph, state, covariates, coverage, shock)
        return state, state.logit

    _, logit = jax.lax.scan(year, worlds.state, (worlds.covariates, worlds.shocks, schedule))
    return Rollouts(logit, schedule[:, None], True)


def follow_score(worlds: Worlds, program: Program, score: Score, start: Seen) -> Rollouts:
    """Allocate each year by `score`, seeing only what has been reported by then.

    The logits in `start` are [1, zones], and its columns are [years, 1, zones].
    """

    def year(carried: tuple, inputs: tuple) -> tuple[tuple, Rollouts]:
        state, reported, earlier, solution = carried
        covariates, shock, error, columns = inputs
        priority = score.priority(program, Seen(reported, earlier, columns))
        solution = batched.solve(program, program.terms(priority, score.smoothing), solution)
        state = step(worlds.dynamics, worlds.graph, state, covariates, solution.coverage, shock)
        outcome = Rollouts(state.logit, solution.coverage, solution.converged)
        return (state, state.logit + error, reported, solution), outcome

    shape = worlds.state.base.shape
    reports = (jnp.broadcast_to(logit, shape) for logit in (start.logit, start.earlier_logit))
    first = worlds.state, *reports, _warm_start(program, score, start, shape[0])
    _, years = jax.lax.scan(
        year, first, (worlds.covariates, worlds.shocks, worlds.errors, start.columns)
    )
    return years


def _warm_start(program: Program, score: Score, start: Seen, batch: int) -> batched.Solution:
    """Every future has the same first year, so solve it once."""
    score = jax.lax.stop_gradient(score)
    terms = program.terms(score.priority(program, start.first_year()), score.smoothing)
    coverage, price, converged = batched.solve(program, terms, batched.cold_start(program, 1))
    return batched.Solution(coverage.repeat(batch, axis=0), price.repeat(batch, axis=0), converged)


def mean_prevalence(program: Program, logit: Array) -> Array:
    """The objective: prevalence averaged over people, then over years and futures."""
    return program.mean(jax.nn.sigmoid(logit)).mean()
