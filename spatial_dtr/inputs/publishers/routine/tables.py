"""What the steps share: the keys of a table of counts, and its rows' names in messages.

A `site` is a number for one unit of one zone, since facilities in two zones may share a name.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers.findings import spans
from spatial_dtr.inputs.publishers.periods import describe

COUNTS = ("cases", "tests", "suspected", "presumed")
MONTH = 30.44  # days
PERIOD = ["start", "end"]
REPORT = ["site", *PERIOD]


def groups(table: pd.DataFrame, keys: Sequence[str]) -> np.ndarray:
    """[rows] a number from 0 for each combination of `keys`, in order of first appearance.

    The keys are categories or whole numbers. This is several times faster than `groupby`.
    """
    combined, size = np.zeros(len(table), np.int64), 1
    for key in keys:
        column = table[key]
        codes = column.cat.codes if column.dtype == "category" else column
        codes = codes.to_numpy(np.int64)
        codes = codes - codes.min(initial=0)
        width = int(codes.max(initial=0)) + 1
        if size * width > 2**62:
            combined, size = pd.factorize(combined)[0], len(table)
        combined, size = combined * width + codes, size * width
    return pd.factorize(combined)[0]


def sites_of(records: pd.DataFrame) -> np.ndarray:
    """[rows] the site. Loose spellings of a name are one, unless both report in one period."""
    spelt = groups(records, ["zone", "unit"])
    units = records.iloc[firsts(spelt)]
    keys = pd.factorize(np.array([loose_key(unit) for unit in units["unit"]], object))[0]
    loose = groups(units.assign(key=keys), ["zone", "key"])[spelt]
    if loose.max(initial=0) == spelt.max(initial=0):
        return spelt
    report = groups(records.assign(site=loose), REPORT)
    apart = anywhere(loose, spelt != spelt[firsts(report)][report])
    return pd.factorize(np.where(apart, -1 - spelt, loose))[0]


def firsts(group: np.ndarray) -> np.ndarray:
    """[groups] the position of each group's first row."""
    found = np.zeros(group.max(initial=-1) + 1, int)
    found[group[::-1]] = np.arange(len(group))[::-1]
    return found


def anywhere(group: np.ndarray, holds: np.ndarray | pd.Series) -> np.ndarray:
    """[rows] whether `holds` is true of any row in the same group."""
    return (np.bincount(group, np.asarray(holds, float)) > 0)[group]


def added_up(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """The first row of each combination of `keys`, with the sum of their values."""
    group = groups(table, keys)
    return table.iloc[firsts(group)].assign(value=np.bincount(group, table["value"]))


def place(row: pd.Series) -> str:
    return f"{row['file']}, line {row['line']}"


def site_name(row: pd.Series, names: np.ndarray) -> str:
    zone = names[row["zone"]]
    return f"{row['unit']} ({zone})" if row["unit"] else str(zone)


def period_name(row: pd.Series) -> str:
    return describe(row["start"], row["end"])


def zone_years(rows: pd.DataFrame, names: np.ndarray) -> list[str]:
    """An item such as "Arvo 2019-2021" for each zone among `rows`."""
    years = rows[["zone", "year"]].drop_duplicates().groupby("zone")["year"].agg(list)
    return [f"{names[zone]} {spans(each)}" for zone, each in years.items()]


def months_long(table: pd.DataFrame) -> np.ndarray:
    """[rows] the length of each period in whole months, which is 0 for a week."""
    return ((table["end"] - table["start"]).to_numpy() / MONTH).round()


def common_periods(table: pd.DataFrame, keys: Sequence[str]) -> np.ndarray:
    """As `groups`, by `keys` and period, or by year where the periods differ in length."""
    year, months = groups(table, [*keys, "year"]), months_long(table)
    mixed = anywhere(year, months != months[firsts(year)][year])
    return pd.factorize(year * 10**6 + np.where(mixed, 0, table["start"]))[0]
