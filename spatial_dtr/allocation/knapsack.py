"""Choose one column in each block, within linear limits, and prove how good the choice is.

Columns join a linear program until its prices show that no other would help. Those prices bound
what any choice can reach, and leave only a core of close calls for the mixed-integer solver.
"""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from spatial_dtr.allocation.exact import solve_whole
from spatial_dtr.core.lazy import cached_property

CORES = 300, 3_000  # how many columns the mixed-integer solver may swap in, at each try
GOOD_ENOUGH, EXACT = 1e-3, 1e-6  # gaps, as shares of the value
PENALTY = 1e4  # for a row that gives way by 1, in units of all that there is to gain
CLOSE_CALLS = 200  # the columns in the first linear program, beyond one for each block
FIRST_PRICES = np.linspace(0.02, 0.98, 13)  # quantiles of value for money
TINY = 1e-7
THRIFT = 1e-6  # breaks ties, so that nothing is bought that does no good
# These parts of HiGHS double its time on such problems, and gain almost nothing.
_LEAN = {
    "mip_allow_restart": False,
    "mip_pscost_minreliable": 0,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
}


class Choice(NamedTuple):
    weights: np.ndarray  # [columns] they sum to 1 in each block
    bound: float  # on the value of any choice


class _Relaxed(NamedTuple):
    choice: Choice
    regret: np.ndarray  # [columns] how far each falls short of its block's best, at the prices


@dataclass(frozen=True, eq=False)
class Knapsack:
    """Maximise values @ weights, with matrix @ weights <= bound.

    Attributes:
        block: [columns] sorted, and numbered from 0.
        group: [columns] a block's weight must all lie in one group, but may be split within it.
        costs: [columns] of two that are equal, the cheaper is taken.
    """

    matrix: sparse.csc_array
    bound: np.ndarray
    block: np.ndarray
    group: np.ndarray
    costs: np.ndarray

    def relaxed(self, values: np.ndarray) -> Choice | None:
        """The best choice in any fractions, or None if the limits cannot hold."""
        found = self._relaxed(values)
        return found and found.choice

    def whole(self, values: np.ndarray) -> Choice | None:
        """The best choice that was found, or None."""
        if (relaxed := self._relaxed(values)) is None:
            return None
        (weights, bound), regret = relaxed
        if np.count_nonzero(np.bincount(self.group, weights)) == len(self._starts):
            return relaxed.choice
        ranked, best = np.sort(regret), None
        gain = max(bound - values[self._starts].sum(), self._range(values) / len(self._starts))
        for size in (*CORES, len(values)):
            widest = ranked[: len(self._starts) + size][-1]
            is_core = (regret <= widest) | (weights > 0)
            if found := self._within(is_core, values / gain):
                best = found.weights if best is None else max(best, found.weights, key=values.dot)
                bound = min(bound, gain * found.bound) if is_core.all() else bound
            if is_core.all():
                break
            if found and best is not None:
                # A wider core helps only if this one was solved, and left out columns that could.
                is_solved = found.bound - values @ best / gain < GOOD_ENOUGH
                could_gain = bound - values @ best > max(widest, GOOD_ENOUGH * gain)
                if size >= CORES[-1] or not (is_solved and could_gain):
                    break
        return None if best is None else Choice(best, max(bound, values @ best))

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.block, prepend=-1))

    def _best(self, values: np.ndarray) -> np.ndarray:
        """[columns] the most in each one's block."""
        return np.maximum.reduceat(values, self._starts)[self.block]

    def _range(self, values: np.ndarray) -> float:
        return float((self._best(values) + self._best(-values))[self._starts].sum()) or 1.0

    def _is_dearer_twin(self, values: np.ndarray) -> np.ndarray:
        """[columns] whether another in its block has the same value and costs less."""
        order, is_twin = np.lexsort((self.costs, values, self.block)), np.zeros(len(values), bool)
        is_twin[order[1:]] = (np.diff(values[order]) == 0) & (np.diff(self.block[order]) == 0)
        return is_twin

    def _money_prices(self, values: np.ndarray) -> np.ndarray:
        """In order: 0, and each column's value for money over its block's first."""
        first = self._starts[self.block]
        more = self.costs - self.costs[first]
        return np.sort(np.append(0, (values - values[first])[more > 0] / more[more > 0]).clip(0))

    def _regret_at(self, values: np.ndarray, price: float) -> np.ndarray:
        """[columns] how far each falls short of its block's best, at that price of money."""
        net = values - price * self.costs
        return self._best(net) - net

    def _broad_columns(self, values: np.ndarray) -> np.ndarray:
        """[columns] whether each is a block's first, or its best at some price of money."""
        is_tried = self._starts[self.block] == np.arange(len(values))
        for price in (0, *np.quantile(self._money_prices(values), FIRST_PRICES)):
            is_tried |= self._regret_at(values, price) == 0
        return is_tried

    def _likely_columns(self, values: np.ndarray) -> np.ndarray:
        """[columns] the close calls at the lowest price of money at which the funds hold out.

        A block whose best column then breaks a row that is no fund has all its columns.
        """

        def broken_at(price: float) -> np.ndarray:
            best = np.flatnonzero(self._regret_at(values, price) == 0)
            first_best = best[np.diff(self.block[best], prepend=-1) > 0]
            return self.matrix @ np.bincount(first_best, minlength=len(values)) > self.bound

        prices = self._money_prices(values)
        at = bisect_left(prices[:-1], True, key=lambda x: not broken_at(x)[self._is_fund].any())
        regret = self._regret_at(values, prices[at])
        widest = np.sort(regret)[: len(self._starts) + CLOSE_CALLS][-1]
        is_broken = broken_at(prices[at]) & ~self._is_fund
        is_held = np.bincount(self.block, is_broken @ abs(self.matrix)) > 0
        return (regret <= widest) | is_held[self.block]

    @cached_property
    def _is_fund(self) -> np.ndarray:
        """[rows] whether each is a limit from above that has more columns than any one block."""
        entries, rows = self.matrix.tocoo(), len(self.bound)
        is_wide = np.bincount(entries.row, minlength=rows) > np.bincount(self.block).max()
        return is_wide & (np.bincount(entries.row, entries.data < 0, rows) == 0)

    def _relaxed(self, values: np.ndarray) -> _Relaxed | None:
        blocks, base = len(self._starts), values[self._starts]
        unit = self._range(values) / blocks
        values = (values - base[self.block]) / unit
        thrift = THRIFT * self._is_dearer_twin(values)
        is_tried = self._likely_columns(values)
        for rounds in count():
            weights, prices, excess = self._priced(is_tried, values - thrift)
            net = values - thrift - prices @ self.matrix
            best = self._best(net)
            is_new = (net == best) & (best > self._best(np.where(is_tried, net, -np.inf)) + TINY)
            if not is_new.any():
                break
            is_tried |= is_new if rounds else is_new | self._broad_columns(values)
        most = self._best(net + thrift)[self._starts].sum() + prices @ self.bound
        bound = base.sum() + unit * most
        return None if excess > TINY else _Relaxed(Choice(weights, bound), unit * (best - net))

    def _undecided(self, is_open: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights [columns] of the blocks with one open column, and the other open columns."""
        is_alone = is_open & (np.bincount(self.block, is_open) == 1)[self.block]
        return 1.0 * is_alone, np.flatnonzero(is_open & ~is_alone)

    def _priced(
        self, is_tried: np.ndarray, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Among those tried: the best weights, the rows' prices, and how far any row must give."""
        found, columns = self._undecided(is_tried)
        if not columns.size:  # the solver needs some
            found, columns = 0 * found, np.flatnonzero(is_tried)
        weights = cp.Variable(len(columns), nonneg=True)
        excess = cp.Variable(len(self.bound), nonneg=True)
        rows = self.matrix[:, columns] @ weights - excess <= self.bound - self.matrix @ found
        value = values[columns] @ weights - PENALTY * len(self._starts) * cp.sum(excess)
        limits = [rows, _summing(self.block[columns]) @ weights == 1]
        # The simplex method takes twice as long over so many blocks.
        solve_whole(cp.Problem(cp.Maximize(value), limits), highs_options={"solver": "ipm"})
        found[columns] = weights.value
        found[found < 1e-12] = 0
        return found, np.maximum(rows.dual_value, 0), float(np.max(np.asarray(excess.value)))

    def _within(self, is_core: np.ndarray, values: np.ndarray) -> Choice | None:
        """The best choice among the core, whose blocks of one column need no solver."""
        found, columns = self._undecided(is_core)
        if not columns.size:
            return Choice(found, float(values @ found))
        weights, groups = cp.Variable(len(columns), nonneg=True), _summing(self.group[columns])
        is_taken = cp.Variable(groups.shape[0], boolean=True)
        limits = [
            self.matrix[:, columns] @ weights <= self.bound - self.matrix @ found,
            _summing(self.block[columns]) @ weights == 1,
            groups @ weights == is_taken,
        ]
        gains = values[columns] - values[self._starts[self.block[columns]]]
        problem = cp.Problem(cp.Maximize(len(self._starts) * gains @ weights), limits)
        enough = len(self._starts) * (EXACT if is_core.all() else GOOD_ENOUGH / 2)
        if (gap := solve_whole(problem, True, mip_rel_gap=0, mip_abs_gap=enough, **_LEAN)) is None:
            return None
        kept = np.maximum(np.asarray(weights.value), 0) * (
            np.asarray(is_taken.value) @ groups > 0.5
        )
        found[columns] = kept / (groups @ kept @ groups).clip(1e-30)
        return Choice(found, float(values @ found + gap * abs(gains @ found[columns])))


def _summing(labels: np.ndarray) -> sparse.csr_array:
    """[distinct labels, labels] sums the entries that share one."""
    rows = np.unique(labels, return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))))
