"""Records as one value for each area and year: counts add up, and rates are weighted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.labels import kind_of
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.periods import describe
from spatial_dtr.inputs.publishers.places.areas import Areas

CELL = ["zone", "year"]
PERIOD = [*CELL, "start", "end"]
PIECE = ["reporter", "part"]
WHOLE_YEAR = 360  # days, at least
_MONTH = 365.25 / 12
_FLAGS = ("modelled", "under_five", "is_survey")
_CARRIED = dict.fromkeys(("file", "line", "measure", *_FLAGS), "first")


@dataclass(frozen=True)
class Combiner:
    """Combines one measure's records. If the user has `vouched` for the parts, none is a total."""

    areas: Areas
    log: Log
    vouched: bool = False

    def yearly(
        self, records: pd.DataFrame, weights: list[pd.DataFrame], by_survey: bool = False
    ) -> pd.DataFrame:
        """One row for each `zone` and `year`, and `survey` if asked, with the number of `pieces`.

        Rates within a zone or a year are weighted by the first of the `weights` that has them all.
        Those are the records of counts, such as the numbers tested or the populations.
        """
        survey = ["survey"] * by_survey
        if records.empty:
            return records.assign(pieces=0)
        period = [*PERIOD, *survey]
        # Only pieces within one file add up: two files may divide one zone differently.
        records = self.without_repeats(records, [*period, "file", *PIECE])
        for piece in PIECE:  # a value for the whole beats those of its pieces
            whole = [*period, "file", *(["reporter"] if piece == "part" else [])]
            records = _preferring(records, records[piece] == "", whole)
        if kind_of(records["measure"].iloc[0]) == "count":
            periods = self._summed(records, [*period, "file"])
        else:
            periods = self._averaged(_with_weights(records, weights), [*period, "file"])
        return self._over_periods(self.without_repeats(periods, period), [*CELL, *survey])

    def without_repeats(self, records: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """Keep one of records that agree, and refuse those that do not."""
        repeats = records.duplicated(keys)
        if not repeats.any():
            return records
        rivals = records[records.duplicated(keys, keep=False)]
        first = rivals.groupby(keys, observed=True)[["value", "file", "line"]].transform("first")
        differing = ~np.isclose(rivals["value"], first["value"], rtol=1e-9, atol=0)
        if differing.any():
            row, other = rivals[differing].iloc[0], first[differing].iloc[0]
            raise InputError(
                f"{place(row)}: {row['measure']} for {self._what(row)} is {row['value']:g}, but "
                f"{place(other)} gives {other['value']:g}. Correct or remove one of them. If both "
                "are parts of the zone, add a column `facility` or `locality` that names them."
            )
        for measure, rows in records[repeats].groupby("measure", observed=True):
            self.log.each("duplicates", "", self.cells(rows), measure)
        return records[~repeats]

    def cells(self, rows: pd.DataFrame) -> list[str]:
        """The rows' areas and years, for a finding."""
        pairs = rows[CELL].drop_duplicates().to_numpy()
        return [f"{self.areas.names[zone]} {year or ''}".strip() for zone, year in pairs]

    def _what(self, row: pd.Series) -> str:
        name = " / ".join(filter(None, [self.areas.names[row["zone"]], row.get("reporter")]))
        return repr(name) + (f" in {describe(row['start'], row['end'])}" if row["year"] else "")

    def _summed(self, records: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        records = self._without_hidden_totals(records, keys).assign(pieces=1)
        sums = {"value": "sum", "pieces": "sum"} | {
            k: v for k, v in _CARRIED.items() if k != "file"
        }
        return records.groupby(keys, observed=True, as_index=False).agg(sums)

    def _without_hidden_totals(self, records: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """A reporter with the others' sum is their total if it has the zone's name."""
        own = records.groupby([*keys, "reporter"], observed=True)["value"].transform("sum")
        within = records.groupby(keys, observed=True)
        several = within["reporter"].transform("nunique") > 2
        is_sum = several & (own > 0) & np.isclose(2 * own, within["value"].transform("sum"), 1e-3)
        if not is_sum.any():
            return records
        names = zip(records["zone"], records["reporter"], strict=True)
        namesake = [loose_key(self.areas.names[z]) in _keys_in(name) for z, name in names]
        totals = is_sum & np.array(namesake)
        self.log.each("totals", "", records["reporter"][totals])
        cell = within.ngroup()
        if not self.vouched and 2 * cell[is_sum & ~totals].nunique() > cell[several].nunique():
            row = records[is_sum & ~totals].iloc[0]
            raise InputError(
                f"{place(row)}: {row['measure']} for {self._what(row)} is the sum of the zone's "
                "other rows. If it is their total, give it the alias (leave out). If it is a place "
                "of its own, add --combine with the name of its column."
            )
        return _preferring(records, totals, keys)

    def _averaged(self, records: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        within = records.groupby(keys, observed=True)["value"]
        varies = within.transform("max") > within.transform("min")
        if (unweighted := varies & records["weight"].isna()).any():
            row = records[unweighted].iloc[0]
            raise InputError(
                f"{place(row)}: {row['measure']} for {self._what(row)} is that of a part of the "
                "zone, and the parts' sizes are not known. Give each its population, in a column "
                "or in --population, so that they can be weighted."
            )
        self.log.each("weighted", "", records["weighted_by"][varies], records["measure"].iloc[0])
        return _weighted_means(records.assign(pieces=1), keys)

    def _over_periods(self, periods: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """A year's own value, or else the most people, or the mean, of its shorter periods."""
        days, measure = periods["end"] - periods["start"], periods["measure"].iloc[0]
        # A twelfth of the year each, however many days a month has.
        periods = periods.assign(months=np.where(days < 28, days / _MONTH, np.round(days / _MONTH)))
        periods = _preferring(periods, days >= WHOLE_YEAR, keys)
        if not periods.duplicated(keys).any() and (periods["months"] >= 12).all():
            return periods
        if kind_of(measure) == "count":  # monthly tables repeat the year's population
            return periods.sort_values("value").drop_duplicates(keys, keep="last")
        years = _weighted_means(periods.assign(weight=periods["weight"] * periods["months"]), keys)
        months = periods.groupby(keys, observed=True)["months"].sum().to_numpy()
        self.log.add("yearly_mean", "", measure)
        short = years.assign(months=months.round())[months < 11.5]
        listed = zip(self.cells(short), short.drop_duplicates(CELL)["months"], strict=True)
        self.log.each("part_year", "", (f"{cell} ({n:.0f}/12)" for cell, n in listed), measure)
        return years


def place(record: pd.Series) -> str:
    """A record's file and line, to start a message."""
    return f"{record['file']}, line {record['line']}" if record["line"] else str(record["file"])


def _keys_in(reporter: str) -> set[str]:
    return {loose_key(name) for name in reporter.split(" / ")}


def _preferring(records: pd.DataFrame, better: pd.Series, keys: list[str]) -> pd.DataFrame:
    """The `better` records, and the others where none with the same `keys` is."""
    if better.all() or not better.any():
        return records
    beaten = better.groupby([records[key] for key in keys], observed=True).transform("any")
    return records[better | ~beaten]


def _with_weights(records: pd.DataFrame, weights: list[pd.DataFrame]) -> pd.DataFrame:
    """Each record with a `weight`: the count of the same piece that is nearest in time."""
    records = records.assign(weight=np.nan, weighted_by="").sort_values("start", kind="stable")
    for counts in weights:
        if counts.empty or not records.duplicated(CELL).any():
            continue
        left, right = (_pieces(each) for each in (records, counts.sort_values("start")))
        nearest = pd.merge_asof(
            left.drop(columns="value"), right, on="start", by=["zone", *PIECE], direction="nearest"
        )["value"].set_axis(records.index)
        whole = nearest.notna().groupby([records[key] for key in CELL]).transform("all")
        new = whole & records["weight"].isna()
        records.loc[new, "weight"] = nearest[new]
        records.loc[new, "weighted_by"] = counts["measure"].iloc[0]
    return records


def _pieces(records: pd.DataFrame) -> pd.DataFrame:
    keys = {name: records[name].astype(object).map(loose_key).astype(object) for name in PIECE}
    return records[["zone", "start", "value"]].astype({"zone": int, "start": int}).assign(**keys)


def _weighted_means(records: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The mean value for each of the `keys`. Without weights, it is by `months` or else plain."""
    total = records.groupby(keys, observed=True)["weight"].transform("sum")
    weight = records["weight"].where(total > 0, records.get("months", 1))
    share = weight / weight.groupby([records[key] for key in keys], observed=True).transform("sum")
    sums = dict.fromkeys(("value", "pieces", "weight"), "sum")
    sums |= {name: how for name, how in _CARRIED.items() if name not in keys}
    groups = records.assign(value=records["value"] * share).groupby(keys, observed=True)
    means = groups.agg(sums).reset_index()
    return means.assign(weight=means["weight"].where(means["weight"] > 0))
