"""Follow a priority score through a batch of futures, deciding each year from its reports."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from spatial_dtr.allocation import batched
from spatial_dtr.allocation.program import YearlyProgram
from spatial_dtr.allocation.terms import Terms
from spatial_dtr.core.compute import Array, compiled, single_precision
from spatial_dtr.spatial.model.dynamics import State, step
from spatial_dtr.spatial.model.futures import Futures, Rollouts
from spatial_dtr.spatial.planning.score import Score, Seen


class Conditions(NamedTuple):
    """What is the same in every future."""

    program: YearlyProgram
    weights: Array  # [zones] by which priorities are multiplied
    potency: Array | float  # the effect of the nets, against those of the past
    start: Seen  # the latest reports [1, zones], and the columns [years, 1, zones] of those ahead
    since: Array  # [years] how many years have passed since the report before each year's
    is_told: Array | bool  # whether new reports come. If not, the score sees those of `start`


class Course(NamedTuple):
    """What a year hands on to the next. Arrays are [batch, zones]."""

    state: State
    reported: Array  # the latest logit known
    earlier: Array  # that of a year before it
    allocations: batched.Allocations  # from which the solver starts

    @classmethod
    def first(cls, futures: Futures, start: Seen, planned: batched.Allocations) -> Self:
        """Every future has the same first year, so the first row of `planned` starts them all."""
        batch = len(futures.state.base)
        rows = start.logit, start.earlier_logit, planned.coverage, planned.price
        reported, earlier, coverage, price = (np.repeat(each[:1], batch, axis=0) for each in rows)
        allocations = batched.Allocations(coverage, price, np.array(True))
        return cls(futures.state, *single_precision((reported, earlier, allocations)))


def follow_score(score: Score, futures: Futures, given: Conditions, first: Course) -> Rollouts:
    """Solve each year's program in each future, with gradients."""

    def year(course: Course, number: Array) -> tuple[Course, Rollouts]:
        return _advance(_terms(score, given, course, number), futures, given, course, number)

    return jax.lax.scan(year, first, jnp.arange(len(given.since)))[1]


def simulate_score(score: Score, futures: Futures, given: Conditions, first: Course) -> Rollouts:
    """As `follow_score`, with NumPy arrays. Every score shares the solver's compiled program."""
    course, years = first, []
    for number in np.arange(len(given.since)):
        terms = _compiled_terms(score, given, course, number)
        course, outcome = _compiled_advance(terms, futures, given, course, number)
        years.append(outcome)
    return Rollouts(*map(np.stack, zip(*years, strict=True)))


def _terms(score: Score, given: Conditions, course: Course, year: Array) -> Terms:
    columns = {name: values[year] for name, values in given.start.columns.items()}
    seen = given.start._replace(
        logit=course.reported, earlier_logit=course.earlier, columns=columns
    )
    return score.terms(given.weights, score.priority(seen))


def _advance(
    terms: Terms, futures: Futures, given: Conditions, course: Course, year: Array
) -> tuple[Course, Rollouts]:
    program = given.program
    limits = {name: getattr(program, name)[year] for name in ("floor", "cap", "budget")}
    found = batched.solve(program._replace(**limits), terms, course.allocations)
    inputs = futures.covariates[year], given.potency * found.coverage, futures.shocks[year]
    state = step(futures.dynamics, futures.graph, course.state, *inputs)
    # A gap in the reports is interpolated, as `decide` would.
    latest = state.logit + futures.errors[year]
    earlier = latest + (course.reported - latest) / given.since[year]
    reported = jnp.where(given.is_told, latest, course.reported)
    later = Course(state, reported, jnp.where(given.is_told, earlier, course.earlier), found)
    return later, Rollouts(state.logit, found.coverage, found.converged)


_compiled_terms, _compiled_advance = compiled(_terms), compiled(_advance)
