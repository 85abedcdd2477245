"""Choose the solver from a program's structure, and hand it only the limits that it needs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import jax
import numpy as np

from spatial_dtr.allocation import batched
from spatial_dtr.allocation.conflicts import cheapest
from spatial_dtr.allocation.constraints import ON_COVERAGE, TOLERANCE, Limit
from spatial_dtr.allocation.exact import AT_A_BOUND, NO_PLAN, ExactSolver
from spatial_dtr.allocation.program import AllocationProgram, Order, YearlyProgram
from spatial_dtr.allocation.rounding import in_bales
from spatial_dtr.allocation.terms import Terms
from spatial_dtr.core.compute import compiled, double_precision, single_precision
from spatial_dtr.core.errors import ConvergenceError

# After so many rounds every lazy limit is enforced. After more, each round settles a campaign.
LAZY_ROUNDS, FREE_ROUNDS = 3, 6
# In coverage: a larger error of the tangent is worth another of the first rounds.
ERROR_IN_OBJECTIVE, ERROR_IN_LIMITS = 0.15, 1e-3


def solver_for(program: AllocationProgram) -> ExactSolver:
    """For the enforced limits, on a tangent at which they can hold."""
    program = program.enforced
    if program.supply.around is None:
        guess = program.halfway * (1 + program.whole_zones)
        if program.settled is not None:
            guess[: len(program.settled)] = program.settled
        program = program.at(guess)
    solver = ExactSolver(program)
    if program.supply.is_linear or solver.has_margin:
        return solver
    return ExactSolver(cheapest(program)[0])


def broken_limits(program: AllocationProgram, purchases: np.ndarray) -> set[Limit]:
    """Those whose rows any of `purchases` [cases, ...] breaks."""
    flat = purchases.reshape(len(purchases), -1).T
    return {
        rows.limit
        for rows in program.rows
        if (rows.matrix @ flat > rows.bound[:, None] + TOLERANCE).any()
    }


def within_limits(
    program: AllocationProgram, solve: Callable[[ExactSolver], Order]
) -> tuple[Order, AllocationProgram]:
    """Solve without the lazy limits, and again with any that the answer breaks.

    So a limit that never binds changes neither the method nor the answer. Where campaigns overlap,
    each round takes the tangent at the last answer.

    Returns:
        The last answer, and `program` with the limits that it needed no longer lazy.
    """
    try:
        order, limits = _by_rounds(program, solve)
    except ConvergenceError:
        if program.supply.is_linear:
            raise
        # The limits leave almost no choice. All but the last campaign follow the cheapest plan.
        tight = cheapest(program.strict)[0]
        earlier = tight.supply.rounded_down(np.asarray(tight.supply.around))
        tight = replace(tight.at(earlier), settled=earlier[:-1])
        order, limits = solve(ExactSolver(tight)), tight.limits
    return order, replace(program, limits=limits)


def _by_rounds(
    program: AllocationProgram, solve: Callable[[ExactSolver], Order]
) -> tuple[Order, list[Limit]]:
    past = 0 if program.settled is None else len(program.settled)
    for finished in range(1, FREE_ROUNDS + len(program.supply.campaigns) + 1):
        solver = solver_for(program)
        order, tangent = solve(solver), solver.program.supply
        program = program.at(order.purchase).delivering(order.others)
        broken = broken_limits(program, order.purchase[None])
        exact = tangent.coverage(order.purchase, effective=True)
        error = np.abs(tangent.on_tangent(order.purchase) - exact).max()
        is_limited = any(each.quantity in ON_COVERAGE for each in solver.program.limits)
        is_close = error < (ERROR_IN_LIMITS if is_limited else ERROR_IN_OBJECTIVE)
        if not broken and (is_close or finished > LAZY_ROUNDS):
            return order, program.limits
        is_nearly_there = error < ERROR_IN_OBJECTIVE and broken <= set(solver.program.limits)
        if finished >= LAZY_ROUNDS and is_nearly_there and (mended := _mended(program, order)):
            return mended, program.limits
        is_early = finished < LAZY_ROUNDS or not broken
        # A first answer that breaks the limits it was given was misled by the tangent.
        is_misled = finished == 1 and any(not limit.is_lazy for limit in broken)
        needed = set() if is_misled else broken
        program = program.enforcing(needed) if is_early else program.strict
        if finished >= FREE_ROUNDS:
            program = replace(program, settled=order.purchase[: past + finished - FREE_ROUNDS + 1])
    raise ConvergenceError(NO_PLAN)


def _mended(program: AllocationProgram, order: Order) -> Order | None:
    """Undo the tangent's error by the least change, if that can. Rounds alone can go in circles."""
    purchase, worth = order.purchase, np.broadcast_to(program.people, program.cap.shape)
    for _ in range(LAZY_ROUNDS):
        if not broken_limits(program := program.at(purchase), purchase[None]):
            return order._replace(purchase=purchase)
        solver = with_types_of(ExactSolver(program), purchase, worth)
        if program.whole_zones or not solver.has_margin:
            break
        purchase = in_bales(solver, solver.nearest(purchase), worth, order.purchase)
    return None


def best_order(
    program: AllocationProgram, terms: Terms | None, worth: np.ndarray
) -> tuple[Order, AllocationProgram]:
    """The best that can be ordered, as `within_limits` gives it.

    `worth` [years, zones] of protection ranks whole zones, types of net and the last bales. Without
    `terms`, it is the whole objective.
    """

    def solve(solver: ExactSolver) -> Order:
        def ordered(purchase: np.ndarray, gap: float | None = None) -> Order:
            return Order(in_bales(solver, purchase, worth), gap, program.delivery)

        if terms is not None and not solver.program.whole_zones:
            purchase = solver.relaxed(terms)
            if not solver.program.is_discrete:
                return ordered(purchase)
            with suppress(ConvergenceError):  # the limits may need other types than its main ones
                purchase = with_types_of(solver, purchase, worth).relaxed(terms)
                return ordered(purchase)
        return ordered(*solver.whole(worth)[:2])

    return within_limits(program, solve)


def with_types_of(solver: ExactSolver, purchase: np.ndarray, worth: np.ndarray) -> ExactSolver:
    """A solver that keeps the types in `purchase`. Elsewhere it has the best for the price."""
    supply = solver.program.supply
    best_value = (supply.gain(worth) / supply.prices).argmax(axis=2)
    return replace(
        solver, types=np.where(purchase.max(axis=2) > 1e-9, purchase.argmax(axis=2), best_value)
    )


def nearest_order(program: AllocationProgram, coverage: np.ndarray) -> Order:
    """The order nearest to `coverage` [years, zones], where the enforced years are independent."""
    bounds, coverage = program.enforced.yearly, np.asarray(coverage, float)
    assert bounds is not None
    # Pulling harder on zones that are at a bound leaves them exactly there.
    outward = 1.0 * (coverage >= bounds.cap - AT_A_BOUND) - (coverage <= bounds.floor + AT_A_BOUND)
    terms = Terms.of_distance(program.people, coverage + 1e-3 * outward)
    return best_order(program, terms, np.asarray(terms.reward))[0]


def trial_purchase(solver: ExactSolver, terms: Terms) -> np.ndarray:
    """The best purchase in any fractions, to the precision that a search needs.

    Independent years go to the batched solver. Where that does not converge, CVXPY answers.
    """
    if (yearly := solver.program.yearly) is not None:
        found = batched_allocations(yearly, terms)
        if found.converged:
            return np.asarray(found.coverage, float)[..., None]
    return solver.relaxed(terms)


@double_precision
def batched_allocations(program: YearlyProgram, terms: Terms) -> batched.Allocations:
    """Every year's, as NumPy arrays. All terms take one shape, so that one program serves."""
    reward, curvature = np.broadcast_arrays(terms.reward, terms.curvature, program.cap)[:2]
    program, terms = jax.device_get(program), Terms(reward, curvature, float(terms.smoothing))
    return jax.device_get(_solve_years(*single_precision((program, terms))))


@compiled
def _solve_years(program: YearlyProgram, terms: Terms) -> batched.Allocations:
    return batched.solve(program, terms, batched.cold_start(program, len(terms.reward)))
