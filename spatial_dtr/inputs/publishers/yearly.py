"""Records from all files as one value for each zone and year."""

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.publishers.findings import Log

CELL = ["zone", "year"]
_PERIOD = [*CELL, "first", "months"]


def yearly_values(records: pd.DataFrame, names: np.ndarray, log: Log) -> pd.DataFrame:
    """`value`, `inherited` and `modelled` by zone and year. A zone's value beats its parent's."""
    has_own = ~records.groupby(CELL)["inherited"].transform("all")
    records = records[~(records["inherited"] & has_own)]
    # Only parts within one file add up: two files may name one thing differently.
    files = records["place"].str.rpartition(", ")[0] if len(records) else records["place"]
    records = _without_repeats(records.assign(file=files), [*CELL, "file", "part"], names, log)
    sums = {"value": "sum"} | dict.fromkeys(("inherited", "place", "measure", "modelled"), "first")
    records = records.groupby([*CELL, "file"], as_index=False).agg(sums)
    records = _without_repeats(records, CELL, names, log)
    return records.set_index(CELL)[["value", "inherited", "modelled"]]


def _without_repeats(
    records: pd.DataFrame, keys: list[str], names: np.ndarray, log: Log
) -> pd.DataFrame:
    """Keep one of records that agree, and refuse those that do not."""
    first = records.groupby(keys)[["value", "place"]].transform("first")
    differing = ~np.isclose(records["value"], first["value"], rtol=1e-9, atol=0)
    if differing.any():
        row, other = records[differing].iloc[0], first[differing].iloc[0]
        year = f" in {row['year']}" if row["year"] else ""
        raise InputError(
            f"{row['place']}: {row['measure']} for {names[row['zone']]!r}{year} is "
            f"{row['value']:g}, but {other['place']} gives {other['value']:g}. Keep one value for "
            "each zone and period; --keep COLUMN=VALUE picks rows, such as one age group."
        )
    repeats = records.duplicated(keys)
    for measure, rows in records[repeats].groupby("measure"):
        log.each("duplicates", "", _cells(rows, names), measure)
    return records[~repeats]


def _cells(rows: pd.DataFrame, names: np.ndarray) -> list[str]:
    return [f"{names[zone]} {year or ''}".strip() for zone, year in rows[CELL].to_numpy()]


def yearly_counts(records: pd.DataFrame, names: np.ndarray, log: Log) -> pd.DataFrame:
    """`tested`, `positive` and `months_reported`, over the periods that have both counts."""
    records = _without_repeats(records, [*_PERIOD, "measure", "part"], names, log)
    periods = records.groupby([*_PERIOD, "measure"])["value"].sum().unstack().reset_index()
    for name, other in (("tested", "positive"), ("positive", "tested")):
        if name not in periods.columns:
            raise InputError(
                f"{records['place'].iloc[0]} has the number {other}, but no file has the number "
                f"{name}. Add it, or name it with --column {name}=NAME."
            )
    _refuse_overlaps(periods, records, names)
    periods.loc[periods["tested"] == 0, "positive"] = periods["positive"].fillna(0)
    alone = periods[["tested", "positive"]].isna().any(axis=1)
    log.each("one_count", "", _periods(periods[alone], names))
    periods = periods[~alone]
    log.each("excess", "", _periods(periods[periods["positive"] > periods["tested"]], names))
    years = periods.groupby(CELL, as_index=False)[["tested", "positive", "months"]].sum()
    impossible = years["positive"] > years["tested"]
    log.each("impossible", "", _cells(years[impossible], names))
    years = years[~impossible]
    short = years[years["months"] < 12]
    shares = zip(_cells(short, names), short["months"], strict=True)
    log.each("incomplete", "", (f"{cell} ({months}/12)" for cell, months in shares))
    log.add("counts", "")
    return years.set_index(CELL).rename(columns={"months": "months_reported"})


def _periods(rows: pd.DataFrame, names: np.ndarray) -> list[str]:
    return [f"{c}-{month:02}" for c, month in zip(_cells(rows, names), rows["first"], strict=True)]


def _refuse_overlaps(periods: pd.DataFrame, records: pd.DataFrame, names: np.ndarray) -> None:
    """Refuse any of the sorted `periods` that starts before the one before it ends."""
    ends = (periods["first"] + periods["months"]).groupby([periods[name] for name in CELL]).shift()
    if (clash := periods["first"] < ends).any():
        row = periods[clash][_PERIOD].head(1).merge(records).iloc[0]
        raise InputError(
            f"{row['place']}: the periods of {names[row['zone']]!r} in {row['year']} overlap, so "
            "tests would be counted twice. Export months, quarters or years, but not a mix."
        )
