"""Follow a priority score through a batch of futures, deciding each year from its reports."""

import jax
import jax.numpy as jnp

from spatial_dtr.allocation import batched
from spatial_dtr.allocation.program import YearlyProgram
from spatial_dtr.core.compute import Array
from spatial_dtr.spatial.model.dynamics import step
from spatial_dtr.spatial.model.futures import Futures, Rollouts
from spatial_dtr.spatial.planning.score import Score, Seen


def follow_score(
    score: Score,
    futures: Futures,
    program: YearlyProgram,
    weights: Array,
    potency: Array,
    start: Seen,
    since: Array,
    is_told: Array,
) -> Rollouts:
    """Solve each year's program in each future, with gradients.

    Args:
        weights: [zones] by which priorities are multiplied.
        potency: The effect of the nets, against those of the past.
        start: The latest reports [1, zones], and the columns [years, 1, zones] of the years ahead.
        since: [years] how many years have passed since the report before each year's.
        is_told: Whether new reports come. If not, the score goes on seeing those of `start`.
    """

    def allocate(
        score: Score, seen: Seen, limits: tuple, last: batched.Allocations | None
    ) -> batched.Allocations:
        year = program._replace(floor=limits[0], cap=limits[1], budget=limits[2])
        terms = score.terms(weights, score.priority(seen))
        return batched.solve(year, terms, last or batched.cold_start(year, 1))

    def year(carried: tuple, inputs: tuple) -> tuple[tuple, Rollouts]:
        state, reported, earlier, solution = carried
        covariates, shock, error, columns, limits, span = inputs
        seen = start._replace(logit=reported, earlier_logit=earlier, columns=columns)
        solution = allocate(score, seen, limits, solution)
        protection = potency * solution.coverage
        state = step(futures.dynamics, futures.graph, state, covariates, protection, shock)
        outcome = Rollouts(state.logit, solution.coverage, solution.converged)
        # A gap in the reports is interpolated, as `decide` would.
        latest = state.logit + error
        earlier = jnp.where(is_told, latest + (reported - latest) / span, earlier)
        return (state, jnp.where(is_told, latest, reported), earlier, solution), outcome

    # Every future has the same first year, so one solution of it starts them all.
    shape, limits = futures.state.base.shape, (program.floor, program.cap, program.budget)
    coverage, price, converged = allocate(
        jax.lax.stop_gradient(score), start.first_year(), tuple(each[0] for each in limits), None
    )
    shared = batched.Allocations(coverage.repeat(shape[0], 0), price.repeat(shape[0], 0), converged)
    reports = (jnp.broadcast_to(logit, shape) for logit in (start.logit, start.earlier_logit))
    inputs = futures.covariates, futures.shocks, futures.errors, start.columns, limits, since
    return jax.lax.scan(year, (futures.state, *reports, shared), inputs)[1]
