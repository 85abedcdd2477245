"""Round a purchase to whole bales, within every limit."""

from functools import partial

import numpy as np

from spatial_dtr.allocation.constraints import stacked
from spatial_dtr.allocation.exact import ExactSolver
from spatial_dtr.allocation.program import AllocationProgram
from spatial_dtr.core.errors import ConvergenceError

DUST = 1e-6  # of coverage: what an interior-point method leaves where it means nothing
TIGHT = 1e-6  # a row with less room than this binds
USED_UP = 0.01  # and so does a fund of which no more than this share is left


def in_bales(
    solver: ExactSolver, purchase: np.ndarray, worth: np.ndarray, first: np.ndarray | None = None
) -> np.ndarray:
    """Round down, which the safe rows allow, and then up where there is room.

    `worth` [years, zones] of more effective coverage says where to spend what rounding frees.
    If `purchase` was moved from a `first` one, the funds that that used up are spent again.
    """
    program, supply = solver.program, solver.program.supply
    rounded = supply.rounded_down(np.where(purchase > DUST / 100, purchase, 0))
    if program.violations(rounded):  # the limits left no margin
        rounded = solver.nearest_in_bales(purchase)
    if supply.per_bale and not program.whole_zones:
        rounded = _topped_up(solver, purchase, rounded, worth, purchase if first is None else first)
    if broken := program.violations(rounded):
        raise ConvergenceError(f"The allocation solver broke these limits: {broken}.")
    return rounded


def _topped_up(
    solver: ExactSolver,
    purchase: np.ndarray,
    rounded: np.ndarray,
    worth: np.ndarray,
    first: np.ndarray,
) -> np.ndarray:
    """Round up, nearest first. Funds that are left go to the margin, and then to the next best."""
    basket, wanted = _Basket(solver.program, rounded), purchase.ravel()
    short = wanted - rounded.ravel()
    nearest = np.argsort(-short / basket.bale, kind="stable")
    for column in nearest[short[nearest] > DUST]:
        basket.add_bale(column)
    price, at_most, at_least = _binding(solver, purchase, first)
    marginal = np.flatnonzero((wanted > DUST) & (price > 0) & ~at_most & ~at_least).tolist()
    while marginal:
        marginal = list(filter(basket.add_bale, marginal))
    gains = solver.program.supply.gain(worth).ravel()
    # What is left may not start a campaign in a worse type, just because a bale of that fits.
    merit = (gains / np.maximum(price, 1e-30)).reshape(purchase.shape)
    is_right = ((merit == merit.max(axis=2, keepdims=True)) | (purchase > DUST)).ravel()
    useful = np.flatnonzero((gains > 0) & ((price > 0) | at_most) & is_right)
    best_first = useful[np.argsort(price[useful] / gains[useful], kind="stable")]
    while basket.fill(best_first):  # under a limit on change, one makes room for another
        pass
    return basket.bought.reshape(purchase.shape)


class _Basket:
    """A flat purchase that grows within the limits, with one type in a zone's campaign."""

    def __init__(self, program: AllocationProgram, start: np.ndarray) -> None:
        matrix, bound = stacked(program.rows, start.size)
        self.bought, self.types = start.flatten(), start.shape[2]
        self.columns, self.room = matrix.tocsc(), bound - matrix @ self.bought
        self.bale = np.broadcast_to(program.supply.bale, start.shape).ravel()

    def add_bale(self, column: int) -> bool:
        """Whether it fitted."""
        first = column - column % self.types
        if not self.bought[column] and self.bought[first : first + self.types].any():
            return False
        entries = slice(*self.columns.indptr[column : column + 2])
        rows, use = self.columns.indices[entries], self.columns.data[entries] * self.bale[column]
        if fits := bool(self._has_room(rows, use).all()):
            self.room[rows] -= use
            self.bought[column] += self.bale[column]
        return fits

    def fill(self, columns: np.ndarray) -> int:
        """Add to each in turn as many bales as fit, and count them."""
        added, is_open = 0, self._fitting()
        for column in columns.tolist():
            if is_open[column] and (more := sum(iter(partial(self.add_bale, column), False))):
                added, is_open = added + more, self._fitting()
        return added

    def _fitting(self) -> np.ndarray:
        """[columns] whether the limits have room for one more bale of each."""
        column = np.repeat(np.arange(len(self.bale)), np.diff(self.columns.indptr))
        has_room = self._has_room(self.columns.indices, self.columns.data * self.bale[column])
        return np.bincount(column[~has_room], minlength=len(self.bale)) == 0

    def _has_room(self, rows: np.ndarray, use: np.ndarray) -> np.ndarray:
        return (use <= self.room[rows] + 1e-14) | (use <= 0)


def _binding(
    solver: ExactSolver, purchase: np.ndarray, first: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Three arrays, each like the flat `purchase`.

    They are each entry's price in the funds that `first` uses up, whether it is held down by a
    limit on its zone, and whether it is held up by one.
    """
    price, (at_most, at_least) = np.zeros(purchase.size), np.zeros((2, purchase.size), bool)
    year_of = np.repeat(solver.program.supply.campaigns, purchase[0].size)
    for rows in solver.safe_rows_given(purchase):
        is_tight = rows.excess(purchase) > -TIGHT
        if rows.years is None:
            is_tight = rows.excess(first) > -TIGHT - USED_UP * rows.bound.clip(0)
        binding = rows.matrix[is_tight].tocoo()
        if rows.years is None:
            price += binding.maximum(0).sum(axis=0)
        else:  # a row holds its own year's campaign, and not earlier ones
            is_own = year_of[binding.col] == rows.years[is_tight][binding.row]
            at_most[binding.col[is_own & (binding.data > 0)]] = True
            at_least[binding.col[is_own & (binding.data < 0)]] = True
    if (settled := solver.program.settled) is not None:
        price[: settled.size] = at_most[: settled.size] = 0
    return price, at_most, at_least
