"""Totals among the facilities of a zone, or among the parts of a count.

A total keeps only what it holds beyond its members, so that nothing is counted twice or lost.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.routine.sums import Match, Total, find_totals
from spatial_dtr.inputs.publishers.routine.tables import (
    anywhere,
    firsts,
    groups,
    place,
    site_name,
)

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
        """[rows, columns], NaN where there is no count. Many columns are thinned evenly."""
        step = self.column.max() // _MOST_COLUMNS + 1
        used = self.column % step == 0 if step == 1 else self.column * 7919 % 10007 % step == 0
        column = pd.factorize(self.column[used])[0]
        shape = self.row.max() + 1, column.max() + 1
        cell = np.ravel_multi_index((self.row[used], column), shape)
        sums, seen = (np.bincount(cell, w, shape[0] * shape[1]) for w in (self.values[used], None))
        return np.where(seen, sums, np.nan).reshape(shape)

    def position_of(self, row: int) -> int:
        return self.positions[(self.row == row).argmax()]


def without_part_totals(counts: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Take its members out of any part, such as "all ages", that is the sum of other parts."""
    values = counts["value"].to_numpy(copy=True)
    for block in _blocks(counts, "measure", "part", "site"):
        totals = [total for total in find_totals(block.matrix()) if not total.is_twin]
        rows = counts.iloc[[block.position_of(row) for total in totals for row in total.rows]]
        if doubtful := [total for total in totals if total.match < Match.LIKELY]:
            row = counts.iloc[block.position_of(doubtful[0].rows[0])]
            raise InputError(
                f"{place(row)}: the {row['measure']} of {row['part']!r} are about the sum of the "
                "other groups, so they may be their total. Give only the total, or only the groups "
                "added up; --keep COLUMN=VALUE picks rows."
            )
        values[block.positions] = _beyond_members(block, totals)
        log.each("part_totals", "", rows["part"])
    return counts.assign(value=values)


def without_unit_totals(counts: pd.DataFrame, names: np.ndarray, log: Log) -> pd.DataFrame:
    """Mark the zones' totals in `is_total`, and take their members' counts out of them."""
    blocks = list(_blocks(counts, "zone", "site", "measure"))
    is_own = (counts["unit"] == "").to_numpy()
    found = [_in_zone(counts, block, is_own, names) for block in blocks]
    values, is_total = counts["value"].to_numpy(copy=True), np.zeros(len(counts), bool)
    for block, totals in zip(blocks, _settled(counts, blocks, found, names, log), strict=True):
        if totals:
            values[block.positions] = _beyond_members(block, totals)
            is_total[block.positions] = np.isin(block.row, np.hstack([t.rows for t in totals]))
    sites = counts[is_total].drop_duplicates("site")
    log.each("unit_totals", "", (site_name(row, names) for _, row in sites.iterrows()))
    return counts.assign(value=values, is_total=is_total)


def _blocks(counts: pd.DataFrame, whole: str, member: str, beside: str) -> Iterator[Block]:
    """A block for each `whole` with several members. Its columns are `beside` and the period.

    Where members report periods of different lengths, they are compared by year.
    """
    block, row = groups(counts, [whole]), groups(counts, [whole, member])
    several = np.flatnonzero(np.bincount(block[firsts(row)]) > 1)
    if not several.size:
        return
    year = groups(counts, [whole, beside, "year"])
    months = ((counts["end"] - counts["start"]).to_numpy() / 30.4).round()
    mixed = anywhere(year, months != months[firsts(year)][year])
    column = groups(
        pd.DataFrame({"year": year, "start": counts["start"].mask(mixed, 0).array}),
        ["year", "start"],
    )
    order = np.argsort(block, kind="stable")
    edges, values = np.append(0, np.bincount(block).cumsum()), counts["value"].to_numpy()
    for each in several:
        at = order[edges[each] : edges[each + 1]]
        yield Block(at, pd.factorize(row[at])[0], pd.factorize(column[at])[0], values[at])


def _beyond_members(block: Block, totals: list[Total]) -> np.ndarray:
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


def _in_zone(
    counts: pd.DataFrame, block: Block, is_own: np.ndarray, names: np.ndarray
) -> list[Total]:
    """The totals in a zone, whose own row is one unless its values rule that out."""
    matrix = block.matrix()
    totals = find_totals(matrix)
    if not is_own[block.positions].any():
        return totals
    own = block.row[is_own[block.positions].argmax()]
    others = np.delete(np.arange(len(matrix)), own)
    if any(own in total.rows or (total.is_twin and own in total.members) for total in totals):
        return [_led_by(total, own) for total in totals]
    sums = np.nansum(np.delete(matrix, [own, *(r for t in totals for r in t.rows)], 0), axis=0)
    both = (sums > 0) & (matrix[own] > 0)
    ratio = np.median(matrix[own, both] / sums[both]) if both.any() else 1
    if ratio < 0.5:
        return totals
    low, high = (0.95, 1.05) if len(others) == 1 else (0.8, 1.25 if len(others) < 4 else np.inf)
    if low <= ratio <= high:
        return [Total(np.array([own]), others, Match.SURE), *totals]
    row, other = (counts.iloc[block.position_of(each)] for each in (own, others[0]))
    raise InputError(
        f"{place(row)}: {site_name(row, names)} has counts of its own beside those of "
        f"{other['unit']!r}, and they do not show whether one includes the other. If so, give the "
        "smaller units the alias (leave out). If not, rename the zone's own rows in this file, and "
        "give that name an alias to the zone."
    )


def _led_by(total: Total, own: int) -> Total:
    if total.is_twin and own in total.members:
        return Total(total.members, total.rows, Match.SURE)
    return total._replace(match=Match.SURE) if own in total.rows else total


def _settled(
    counts: pd.DataFrame, blocks: list[Block], found: list[list[Total]], names: np.ndarray, log: Log
) -> Iterator[list[Total]]:
    """An export has totals in most zones or in none, which settles those that are not sure."""
    telling = [totals for b, totals in zip(blocks, found, strict=True) if b.row.max() > 1]
    having = sum(any(not total.is_twin for total in totals) for totals in telling)
    are_usual = having > len(telling) / 2
    are_rare = having <= len(telling) / 4
    needed = (
        Match.POSSIBLE if are_usual and having > 1 else Match.LIKELY if are_usual else Match.SURE
    )
    twins = []
    for block, totals in zip(blocks, found, strict=True):
        kept = []
        for total in totals:
            if total.match >= needed or (are_usual and total.is_twin):
                kept.append(total)
                continue
            row = counts.iloc[block.position_of(total.rows[0])]
            if not total.is_twin and not are_rare:
                raise InputError(
                    f"{place(row)}: the counts of {site_name(row, names)} are about the sum of the "
                    "zone's other units, so they may be its total. If so, give that name the alias "
                    "(leave out). If not, give more periods, or add up the counts by zone."
                )
            twins.append(site_name(row, names))
        yield kept
    log.each("like_totals", "", twins)
