"""Counts as small matrices in which to look for totals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.inputs.publishers.routine.sums import Total
from spatial_dtr.inputs.publishers.routine.tables import common_periods, firsts, groups

_MOST_COLUMNS = 600  # enough to tell a total by


class Block(NamedTuple):
    """The counts of one zone by unit, or of one measure by part.

    `positions` in the table of counts have a `row` and a `column` each.
    """

    positions: np.ndarray
    row: np.ndarray
    column: np.ndarray
    values: np.ndarray

    def matrix(self) -> np.ndarray:
        """[rows, columns], NaN where there is no count. Of many columns, a sample."""
        columns = self.column.max() + 1
        used = (np.random.default_rng(0).random(columns) < _MOST_COLUMNS / columns)[self.column]
        column = pd.factorize(self.column[used])[0]
        shape = self.row.max() + 1, column.max() + 1
        cell = np.ravel_multi_index((self.row[used], column), shape)
        sums, seen = (np.bincount(cell, w, shape[0] * shape[1]) for w in (self.values[used], None))
        return np.where(seen, sums, np.nan).reshape(shape)

    def position_of(self, row: int) -> int:
        return self.positions[(self.row == row).argmax()]


def blocks_of(counts: pd.DataFrame, whole: str, member: str, beside: str) -> Iterator[Block]:
    """A block for each `whole` with several members. Its columns are `beside` and the period."""
    block, row = groups(counts, [whole]), groups(counts, [whole, member])
    several = np.flatnonzero(np.bincount(block[firsts(row)]) > 1)
    if not several.size:
        return
    column = common_periods(counts, [whole, beside])
    order = np.argsort(block, kind="stable")
    edges, values = np.append(0, np.bincount(block).cumsum()), counts["value"].to_numpy()
    for each in several:
        at = order[edges[each] : edges[each + 1]]
        yield Block(at, pd.factorize(row[at])[0], pd.factorize(column[at])[0], values[at])


def beyond_members(block: Block, totals: list[Total]) -> np.ndarray:
    """The block's values, in which each total is scaled down to what its members lack."""
    values, columns = block.values.copy(), block.column.max() + 1
    within: dict[int, set[int]] = {}
    for total in reversed(totals):
        members = set(total.members).union(*(within.get(row, ()) for row in total.members))
        within |= dict.fromkeys(total.rows, members)
        own, theirs = np.isin(block.row, total.rows), np.isin(block.row, list(members))
        held, counted = (np.bincount(block.column, values * at, columns) for at in (own, theirs))
        column = block.column[own]
        values[own] *= (held - counted).clip(min=0)[column]
        values[own] /= np.where(held > 0, held, 1)[column]
    return values
