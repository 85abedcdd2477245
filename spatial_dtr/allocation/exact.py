"""Solve a program with CVXPY. Every published allocation comes from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solution import Solution
from scipy import sparse
from scipy.sparse.csgraph import laplacian

from spatial_dtr.allocation.constraints import LimitRows, stacked
from spatial_dtr.allocation.program import AllocationProgram, Order, YearlyProgram
from spatial_dtr.allocation.terms import Terms
from spatial_dtr.core.compute import parallel_map, stop_if_abandoned
from spatial_dtr.core.errors import ConvergenceError
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import phrase

GAP, MAX_NODES = 1e-4, 300  # a limit on nodes, unlike one on time, gives the same plan each time
PATIENCE = 20  # times as many nodes, where those found no plan at all
MAX_CONCAVE_STEPS = 500
AT_A_BOUND, FEASIBLE = 2e-6, 1e-10
NO_PLAN = phrase("The allocation solver found no plan. Ease the tightest limit.")
# Clarabel's settings, in the order tried. A year's coverage is not rounded, so it needs more.
_SETTINGS: tuple[dict, ...] = {"tol_gap_abs": 1e-9, "tol_gap_rel": 1e-9, "tol_feas": 1e-10}, {}
_FOR_A_YEAR = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-12, "tol_feas": 1e-10}


@dataclass(frozen=True, eq=False)
class ExactSolver:
    """Clarabel for purchases in any fractions, and HiGHS for yes-or-no choices."""

    program: AllocationProgram
    types: np.ndarray | None = None  # [campaigns, zones] the type of each, where that is settled

    def relaxed(self, terms: Terms) -> np.ndarray:
        """The best purchase in any fractions, for `terms` [years, zones] of effective coverage.

        With negative smoothing it is a local optimum.
        """
        program, supply = self.program, self.program.supply
        if program.yearly is not None and len(supply.kept) > 1:
            return self._year_by_year(terms)
        lift, given = supply.lift(effective=True), supply.given(effective=True).ravel()
        hessian, reward = sparse.diags_array(np.ravel(terms.curvature)), np.ravel(terms.reward)
        if not terms.smoothing:
            return self._convex(lift.T @ hessian @ lift, lift.T @ (hessian @ given - reward))
        years = sparse.eye_array(len(supply.kept))
        coupling = 2 * terms.smoothing * sparse.kron(years, laplacian(program.graph.adjacency()))
        if terms.smoothing > 0:
            hessian = hessian + coupling
            return self._convex(lift.T @ hessian @ lift, lift.T @ (hessian @ given - reward))
        # Convex-concave steps: replace the concave part by its tangent, from no purchase on.
        purchase = np.zeros(supply.shape)
        for _ in range(MAX_CONCAVE_STEPS):
            tangent = (coupling @ (given + lift @ purchase.ravel())).reshape(terms.reward.shape)
            last = purchase
            purchase = self.relaxed(Terms(terms.reward - tangent, terms.curvature, 0.0))
            if np.abs(purchase - last).max() < 5 * AT_A_BOUND:
                return purchase
        raise ConvergenceError(
            phrase("The allocation did not settle. Use a smoothing nearer to 0.")
        )

    def whole(self, worth: np.ndarray) -> Order:
        """The purchase of most `worth` [years, zones], with one type in a zone's campaign."""
        purchase, limits = self.variables(self.safe_rows, whole=True)
        gains = self.program.supply.gain(worth).ravel()
        gap = solve_whole(cp.Problem(cp.Maximize(gains @ purchase), limits))
        return Order(self._one_type(self._found(purchase)), gap)

    def nearest(self, wanted: np.ndarray) -> np.ndarray:
        """The purchase in any fractions that is nearest to `wanted`."""
        return self._convex(sparse.eye_array(wanted.size), -wanted.ravel())

    def nearest_in_bales(self, wanted: np.ndarray) -> np.ndarray:
        """A purchase close to `wanted` that can be ordered, and that meets every limit."""
        program, supply = self.program, self.program.supply
        purchase, limits = self.variables(program.rows, program.is_discrete, in_bales=True)
        above, below = (cp.Variable(wanted.size, nonneg=True) for _ in range(2))
        size = supply.nets_for_all[supply.campaigns, :, None] / max(supply.per_bale, 1)
        distance = np.broadcast_to(size, wanted.shape).ravel() @ (above + below)
        limits.append(purchase - wanted.ravel() == above - below)
        problem = cp.Problem(cp.Minimize(distance), limits)
        solve_whole(problem, mip_rel_gap=0.5, primal_feasibility_tolerance=FEASIBLE)
        return supply.rounded_down(self._one_type(self._found(purchase)) + supply.bale / 2)

    def least_excess(
        self, kept: Sequence[LimitRows], eased: Sequence[LimitRows], groups: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Let the rows of `eased` give way as little as possible, while those `kept` hold.

        Args:
            groups: [rows of `eased`] numbers from 0. Rows of one number give way by one amount.

        Returns:
            Each group's amount, in its limit's own units, and the purchase. None if there is none.
        """
        size, units = int(np.prod(self.program.supply.shape)), [each.unit for each in eased]
        scale = max(units)
        reach = np.repeat(scale / np.array(units), [len(each.bound) for each in eased])
        for in_bales in (False, True):
            firm, soft = (rows if in_bales else self.with_margin(rows) for rows in (kept, eased))
            purchase, limits = self.variables(firm, self.program.whole_zones, in_bales)
            excess, (matrix, bound) = (
                cp.Variable(groups.max() + 1, nonneg=True),
                stacked(soft, size),
            )
            limits.append(matrix @ purchase - cp.multiply(reach, excess[groups]) <= bound)
            if solve_whole(cp.Problem(cp.Minimize(cp.sum(excess)), limits)) is not None:
                return scale * np.asarray(excess.value), self._found(purchase)
        return None

    @cached_property
    def safe_rows(self) -> list[LimitRows]:
        """The program's rows, with a margin for rounding down if there is room for one."""
        rows = self.program.rows
        return self.with_margin(rows) if self.program.supply.per_bale and self.has_margin else rows

    def safe_rows_given(self, purchase: np.ndarray) -> list[LimitRows]:
        """`safe_rows`, with no solving where `purchase` shows that there is room for the margin."""
        rows = self.with_margin(self.program.rows)
        has_room = all((each.excess(purchase) <= FEASIBLE).all() for each in rows)
        return rows if has_room else self.safe_rows

    @cached_property
    def has_margin(self) -> bool:
        return self.is_feasible(self.with_margin(self.program.rows))

    def with_margin(self, rows: Sequence[LimitRows]) -> list[LimitRows]:
        """Whole zones, and campaigns that are past, need no rounding."""
        program = self.program
        if program.whole_zones:
            return list(rows)
        past = 0 if program.settled is None else len(program.settled)
        return [each.tightened(program.supply, past) for each in rows]

    def is_feasible(self, rows: Sequence[LimitRows], in_bales: bool = False) -> bool:
        if self.program.settled is None and all((each.bound >= 0).all() for each in rows):
            return True  # by buying nothing
        # A mix of types covers as its cheapest type does, so types alone need no yes-or-no choice.
        whole = self.program.is_discrete if in_bales else self.program.whole_zones
        purchase, limits = self.variables(rows, whole, in_bales)
        problem = cp.Problem(cp.Minimize(0 * cp.sum(purchase)), limits)
        return solve_whole(problem, not in_bales, primal_feasibility_tolerance=FEASIBLE) is not None

    def variables(
        self, rows: Sequence[LimitRows], whole: bool, in_bales: bool = False
    ) -> tuple[cp.Expression, list[cp.Constraint]]:
        """A flat purchase, and its constraints. If `whole`, with the yes-or-no choices."""
        program, supply = self.program, self.program.supply
        shape, size = supply.shape, int(np.prod(supply.shape))
        purchase: cp.Expression = cp.Variable(size, nonneg=True)
        limits: list[cp.Constraint] = []
        if in_bales and supply.per_bale:
            bales = cp.Variable(size, integer=True, bounds=[0, None])
            purchase = cp.multiply(np.broadcast_to(supply.bale, shape).ravel(), bales)
        if program.whole_zones or whole:
            chosen = cp.Variable(size, boolean=True) if whole else cp.Variable(size, nonneg=True)
            limits += [cp.sum(cp.reshape(chosen, (-1, shape[2]), "C"), axis=1) <= 1]
            if program.whole_zones:
                purchase = cp.multiply(np.broadcast_to(program.full, shape).ravel(), chosen)
            else:
                most = np.broadcast_to(
                    (program.cap[supply.campaigns] / supply.use)[..., None], shape
                )
                limits += [
                    purchase <= cp.multiply(np.minimum(most + supply.bale, 1).ravel(), chosen)
                ]
        if self.types is not None:
            limits += [purchase[(np.arange(shape[2]) != self.types[..., None]).ravel()] == 0]
        if program.settled is not None:
            limits += [purchase[: program.settled.size] == program.settled.ravel()]
        matrix, bound = stacked(rows, size)
        return purchase, [*limits, matrix @ purchase <= bound] if len(bound) else limits

    def _year_by_year(self, terms: Terms) -> np.ndarray:
        program = self.program
        past = [] if program.settled is None else [program.settled]
        later = parallel_map(
            lambda year: ExactSolver(program.in_year(year)).relaxed(terms.in_year(year)),
            range(sum(map(len, past)), len(program.cap)),
        )
        return np.concatenate([*past, *later])

    def _convex(self, hessian: sparse.sparray, slope: np.ndarray) -> np.ndarray:
        """Minimise x' hessian x / 2 + slope' x over the flat purchase x."""
        year = self.program.yearly
        if year is None:
            purchase, limits = self.variables(self.safe_rows, whole=False)
        else:
            purchase = cp.Variable(len(slope))
            limits = [purchase >= year.floor[0], purchase <= year.cap[0]]
            limits += [year.people @ purchase == year.budget.item() * len(slope)]
        curve = cp.quad_form(purchase, sparse.csc_array(hessian), assume_PSD=True)
        problem = cp.Problem(cp.Minimize(curve / 2 + slope @ purchase), limits)
        for options in _SETTINGS if year is None else (_FOR_A_YEAR, *_SETTINGS):
            solution = _answer(problem, cp.CLARABEL, **options)
            if solution.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
                problem.unpack(solution)
                break
        found = self._found(purchase)
        return found if year is None else _snapped(year, found[..., 0])[..., None]

    def _one_type(self, found: np.ndarray) -> np.ndarray:
        """Without what the solver's tolerance leaves around its yes-or-no choices."""
        found = found * (np.arange(found.shape[2]) == found.argmax(axis=2)[..., None])
        full = self.program.full
        return np.where(found > full / 2, full, 0) if self.program.whole_zones else found

    def _found(self, purchase: cp.Expression) -> np.ndarray:
        if purchase.value is None:
            raise ConvergenceError(NO_PLAN)
        found = np.maximum(purchase.value, 0).reshape(self.program.supply.shape)
        if self.types is not None:
            found *= np.arange(found.shape[2]) == self.types[..., None]
        if self.program.settled is not None:
            found[: len(self.program.settled)] = self.program.settled
        return found


def solve_whole(problem: cp.Problem, is_patient: bool = True, **options: Any) -> float | None:
    """Solve a linear or mixed-integer `problem`. Returns the gap, or None if nothing was found."""
    options = {"mip_rel_gap": GAP, "mip_feasibility_tolerance": 1e-9} | options
    for nodes in [MAX_NODES] + [PATIENCE * MAX_NODES] * is_patient:
        solution = _answer(problem, cp.HIGHS, mip_max_nodes=nodes, **options)
        if solution.status not in cp.settings.SOLUTION_PRESENT:
            return None
        statistics = solution.attr[cp.settings.EXTRA_STATS]
        # At its limit on nodes, HiGHS hands back values even if it has found no solution.
        if solution.status == cp.OPTIMAL or np.isfinite(statistics.objective_function_value):
            problem.unpack(solution)
            return float(statistics.mip_gap) if np.isfinite(statistics.mip_gap) else 1.0
    return None


def _answer(problem: cp.Problem, solver: str, **options: Any) -> Solution:
    """`problem.solve` would warn the user of a limit reached, and raise its own errors."""
    stop_if_abandoned()
    data, chain, inverse = problem.get_problem_data(solver, solver_opts=options)
    return chain.invert(chain.solve_via_data(problem, data, solver_opts=options), inverse)


def _snapped(year: YearlyProgram, coverage: np.ndarray) -> np.ndarray:
    """Put on its bound what an interior-point method leaves beside it, and keep the budget."""
    for bound in (year.floor, year.cap):
        coverage = np.where(np.abs(coverage - bound) < AT_A_BOUND, bound, coverage)
    unspent = year.budget.item() - np.mean(year.people * coverage)
    room = (year.cap if unspent > 0 else year.floor) - coverage
    inside = (coverage > year.floor) & (coverage < year.cap)
    for movable in (room * inside, room):
        if abs(available := np.mean(year.people * movable)) > abs(unspent) > 1e-12:
            return coverage + movable * unspent / available
    return coverage
