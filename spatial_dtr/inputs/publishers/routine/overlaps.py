"""Counts that cover the same days twice: in periods of two lengths, or in two files."""

from pathlib import PurePath

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.routine.tables import (
    MONTH,
    PERIOD,
    added_up,
    common_periods,
    firsts,
    groups,
    period_name,
    place,
    site_name,
    zone_years,
)

_SERIES = ["site", "measure", "part"]
_AGREE_WITHIN = 0.02
_MOST_DAYS = 380  # a year of 53 weeks, and a little
_TELLING_VALUES = 6  # so many different counts are not equal in two files by chance


def days_as_months(records: pd.DataFrame) -> pd.DataFrame:
    """Add up days by month, since a register lists no day without a case."""
    daily = (records["end"] - records["start"] == 1).to_numpy()
    if not daily.any():
        return records
    days = records[daily]
    month = days["start"].to_numpy().astype("datetime64[D]").astype("datetime64[M]")
    start, end = (edge.astype("datetime64[D]").astype(int) for edge in (month, month + 1))
    if days["start"].nunique() > 15 * len(np.unique(month)):  # dense enough to show its own ends
        start, end = start.clip(min=days["start"].min()), end.clip(max=days["end"].max())
    months = added_up(days.assign(start=start, end=end), [*_SERIES, "start"])
    return pd.concat([records[~daily], months], ignore_index=True)


def without_overlaps(counts: pd.DataFrame, names: np.ndarray, log: Log) -> pd.DataFrame:
    """Of a period and the shorter ones within it, keep the shorter if they fill it."""
    series = groups(counts, _SERIES)
    start, end = (series * 10**6 + counts[edge].to_numpy() for edge in PERIOD)
    order = np.lexsort((-end, start))
    counts, start, end = counts.iloc[order], start[order], end[order]
    is_outer = np.append(True, start[1:] >= np.maximum.accumulate(end)[:-1])
    if not is_outer.all():
        counts = counts[_kept_once(counts, start, end, is_outer, names)]
        log.add("mixed_periods", "")
    _refuse_long_years(counts, names)
    return counts


def _kept_once(
    counts: pd.DataFrame,
    start: np.ndarray,
    end: np.ndarray,
    is_outer: np.ndarray,
    names: np.ndarray,
) -> np.ndarray:
    nest = is_outer.cumsum() - 1
    outer = np.flatnonzero(is_outer)[nest]
    is_inner = np.append(start[1:] >= end[:-1], True)
    values = counts["value"].to_numpy()
    fills = np.bincount(nest, is_inner * (end - start))[nest] == (end - start)[outer]
    excess = np.bincount(nest, is_inner * values)[nest] - values[outer]
    differs = np.where(fills, np.abs(excess), excess) > _AGREE_WITHIN * values[outer]
    crosses = end > end[outer]
    if (clash := ~is_outer & (crosses if crosses.any() else differs)).any():
        row, other = counts.iloc[clash.argmax()], counts.iloc[outer[clash.argmax()]]
        raise InputError(
            f"{place(row)}: {row['measure']} of {site_name(row, names)} for {period_name(row)} "
            f"overlap those for {period_name(other)} ({place(other)}), and the periods do not add "
            "up to each other. Give weeks, months, quarters or years, but not a mix."
        )
    return np.where(fills, is_inner, is_outer)


def _refuse_long_years(counts: pd.DataFrame, names: np.ndarray) -> None:
    year = groups(counts, [*_SERIES, "year"])
    days = np.bincount(year, counts["end"] - counts["start"])[year]
    if (days > _MOST_DAYS).any():
        row = counts.iloc[days.argmax()]
        raise InputError(
            f"{place(row)}: the {row['measure']} of {site_name(row, names)} that count in "
            f"{row['year']} cover {days.max() / MONTH:.0f} months. Give counts by month, or by "
            "years of one kind."
        )


def without_copies(counts: pd.DataFrame, names: np.ndarray, log: Log) -> pd.DataFrame:
    """Count once what two files give under different names. Other files' counts add up."""
    if counts["file"].nunique() < 2:
        return counts
    cell = common_periods(counts.assign(own=counts["unit"] == ""), ["zone", "own", "measure"])
    in_file = groups(counts.assign(cell=cell), ["cell", "file"])
    sums = counts.iloc[firsts(in_file)].assign(
        value=np.bincount(in_file, counts["value"]), cell=cell[firsts(in_file)]
    )
    sums = sums.assign(first=firsts(sums["cell"].to_numpy())[sums["cell"]])
    first = sums.iloc[sums["first"]]
    sums = sums.assign(other=first["file"].array, theirs=first["value"].to_numpy())
    shared = (sums["file"].to_numpy() != sums["other"].to_numpy()) & (sums["value"] > 0)
    copied = np.zeros(len(sums), bool)
    pair = groups(sums, ["file", "other", "measure"])
    for each in np.unique(pair[shared]):
        rows = shared.to_numpy() & (pair == each)
        copied[rows] = _are_copies(sums[rows], names, log)
    return counts[~copied[in_file]]


def _are_copies(sums: pd.DataFrame, names: np.ndarray, log: Log) -> bool:
    equal = sums["value"] == sums["theirs"]
    files = " and ".join(PurePath(sums[name].iloc[0]).name for name in ("other", "file"))
    if equal.mean() < 0.5 or sums.loc[equal, "value"].nunique() < _TELLING_VALUES:
        log.each("files_added", "", [files])
        return False
    if not equal.all():
        row = sums[~equal].iloc[0]
        raise InputError(
            f"{place(row)}: this file mostly repeats {row['other']}, but {names[row['zone']]} has "
            f"{row['value']:g} {row['measure']} in a period of {row['year']} here and "
            f"{row['theirs']:g} there. Give each period in one file only."
        )
    log.each("duplicates", files, zone_years(sums, names), sums["measure"].iloc[0])
    return True
