"""Totals among the facilities of a zone, or among the parts of a count.

A total keeps only what it holds beyond its members, so that nothing is counted twice or lost.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.routine.blocks import Block, beyond_members, blocks_of
from spatial_dtr.inputs.publishers.routine.sums import Match, Total, find_totals
from spatial_dtr.inputs.publishers.routine.tables import (
    place,
    site_name,
)


def without_part_totals(counts: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Take its members out of any part, such as "all ages", that is the sum of other parts."""
    values = counts["value"].to_numpy(copy=True)
    for block in blocks_of(counts, "measure", "part", "site"):
        matrix = block.matrix()
        found = find_totals(matrix)
        # Groups in fixed proportions, or a lone period, are no evidence against the labels.
        shown = [np.linalg.matrix_rank(np.nan_to_num(matrix[t.members])) > 1 for t in found]
        totals = list(compress(found, shown))
        alike = [t.rows[0] for t, is_shown in zip(found, shown, strict=True) if not is_shown]
        log.each("equal_parts", "", counts["part"].iloc[[block.position_of(row) for row in alike]])
        rows = counts.iloc[[block.position_of(row) for total in totals for row in total.rows]]
        if doubtful := [total for total in totals if total.match < Match.LIKELY]:
            row = counts.iloc[block.position_of(doubtful[0].rows[0])]
            raise InputError(
                f"{place(row)}: the {row['measure']} of {row['part']!r} are about the sum of the "
                "other groups, so they may be their total. Give only the total, or only the groups "
                "added up; --keep COLUMN=VALUE picks rows."
            )
        values[block.positions] = beyond_members(block, totals)
        log.each("part_totals", "", rows["part"])
    return counts.assign(value=values)


def without_unit_totals(counts: pd.DataFrame, names: np.ndarray, log: Log) -> pd.DataFrame:
    """Mark the zones' totals in `is_total`, and take their members' counts out of them."""
    blocks = list(blocks_of(counts, "zone", "site", "measure"))
    is_own = (counts["unit"] == "").to_numpy()
    found = [_in_zone(counts, block, is_own, names) for block in blocks]
    values, is_total = counts["value"].to_numpy(copy=True), np.zeros(len(counts), bool)
    for block, totals in zip(blocks, _settled(counts, blocks, found, names, log), strict=True):
        if totals:
            values[block.positions] = beyond_members(block, totals)
            is_total[block.positions] = np.isin(block.row, np.hstack([t.rows for t in totals]))
    sites = counts[is_total].drop_duplicates("site")
    added = np.intersect1d(
        *(counts["zone"][rows].unique() for rows in (is_own & ~is_total, ~is_own))
    )
    log.each("own_rows", "", names[added])
    log.each("unit_totals", "", (site_name(row, names) for _, row in sites.iterrows()))
    return counts.assign(value=values, is_total=is_total)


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
    for twins in (total for total in totals if total.is_twin and own in total.members):
        totals = [_exchanged(total, own, twins.rows[0]) for total in totals]
    if any(own in total.rows for total in totals):
        return [t._replace(match=Match.SURE) if own in t.rows else t for t in totals]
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


def _exchanged(total: Total, one: int, other: int) -> Total:
    """`total`, with two rows of equal counts in each other's place."""
    swap = np.vectorize(lambda row: {one: other, other: one}.get(row, row))
    return Total(swap(total.rows), swap(total.members), total.match)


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
    passed_over = []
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
            passed_over.append(site_name(row, names))
        yield kept
    log.each("like_totals", "", passed_over)
