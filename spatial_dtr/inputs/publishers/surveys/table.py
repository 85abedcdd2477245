"""The content of surveys.csv: one row for each area, year and survey."""

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.surveys.area_names import AreaNames

_ENDS = ["prevalence_low", "prevalence_high"]
_MEASURES = ["prevalence", *_ENDS, "tested", "positive"]
_VALUES = [*_MEASURES, "design_effect", "ages", "modelled"]
_KEY = ["area", "year", "survey", "modelled"]
_SAME = 1e-9
# An end that was rounded apart from its value may miss it by half a percentage point.
_ROUNDING = 0.005 + _SAME
_STANDARD_ERRORS = 1.96  # from a value to each end of its 95% interval


def survey_table(records: pd.DataFrame, zones: pd.DataFrame, log: Log) -> pd.DataFrame:
    """The surveys table that a plan reads beside `zones`, without columns that would be empty.

    Args:
        records: One row for each value: `measure`, `area` (a tuple of the zones' positions),
            `year`, `survey`, `value`, `under_five`, `modelled`, `file` and `line`.
        zones: `id`, `name` and, if known, `province` or `parent`.
        log: Receives what was repaired or left out.
    """
    names = AreaNames(zones)
    records = records.dropna(subset="value").reset_index(drop=True)
    if records.empty:
        return pd.DataFrame(columns=["area", "year"])
    records["area"] = [tuple(sorted(set(area))) for area in records["area"]]
    records["name"] = [names.of(area)[0] for area in records["area"]]
    rows = _side_by_side(_once_each(_with_survey_names(records), log))
    rows = _with_sound_intervals(_without_sums(_with_sound_counts(rows, log), log), log)
    rows["design_effect"] = _design_effects(rows)
    _note(log, "survey_design", rows[rows["design_effect"].notna()])
    table = rows.assign(
        area=rows["name"],
        area_type=[names.of(area)[1] for area in rows["area"]],
        source=rows["survey"],
        ages=np.where(
            rows["under_five"], "6-59 months", "2-10" if rows["under_five"].any() else ""
        ),
        modelled=rows["modelled"] if rows["modelled"].any() else "",
    )
    return _filled(table[["area", "area_type", "year", "source", *_VALUES]]).reset_index(drop=True)


def zone_rows(surveys: pd.DataFrame, zones: pd.DataFrame) -> pd.DataFrame:
    """The panel's columns for the `surveys` of one zone, indexed by its position and the year.

    Of several surveys of a zone and year, this is the largest. A plan that is given both tables
    counts it once, and the others too.
    """
    names = AreaNames(zones)
    position = {names.of((zone,)): zone for zone in range(len(zones))}
    kinds = surveys.get("area_type", [""] * len(surveys))
    rows = surveys.assign(zone=list(map(position.get, zip(surveys["area"], kinds, strict=True))))
    rows = rows.dropna(subset="zone").astype({"zone": int})
    if "tested" in rows:
        rows = rows.sort_values("tested", ascending=False, kind="stable")
    rows = rows.drop_duplicates(["zone", "year"]).set_index(["zone", "year"]).sort_index()
    if "positive" in rows:
        share = rows["positive"] / rows["tested"]
        rows["prevalence"] = share.fillna(rows.get("prevalence", np.nan))
    return _filled(rows[[name for name in _VALUES if name in rows]])


def _with_survey_names(records: pd.DataFrame) -> pd.DataFrame:
    """A file that names no survey, but repeats a named survey's prevalence, is of that survey."""
    values = records[records["measure"] == "prevalence"]
    named = values["survey"].str.contains(r"[^\W\d]")
    pairs = values[~named].merge(values[named], on=["area", "year"], suffixes=("", " named"))
    pairs["same"] = (pairs["value"] - pairs["value named"]).abs() < _SAME
    agree = pairs.groupby(["file", "year", "survey", "survey named"])["same"].all()
    names = {key[:3]: key[3] for key in agree.index[agree.to_numpy(bool)]}
    keys = records[["file", "year", "survey"]].itertuples(index=False, name=None)
    return records.assign(survey=[names.get(key, key[2]) for key in keys])


def _once_each(records: pd.DataFrame, log: Log) -> pd.DataFrame:
    """The records without repeats. Two different values of one measure are refused."""
    cells = [records[name] for name in (*_KEY, "measure")]
    first = records.index.to_series().groupby(cells, sort=False).transform("first")
    differs = np.abs(records["value"].to_numpy() - records["value"][first].to_numpy()) > _SAME
    if differs.any():
        row, other = records.iloc[differs.argmax()], records.iloc[first.iloc[differs.argmax()]]
        raise InputError(
            f"{_where(row)}: {row['measure']} is {row['value']:g} for {_label(row)}, but "
            f"{_where(other)} gives {other['value']:g}. Keep one or, if they are different "
            "surveys, name each in a column survey."
        )
    for measure, repeats in records[first != records.index].groupby("measure"):
        _note(log, "duplicates", repeats, measure)
    young = records.groupby(_KEY, sort=False)["under_five"].transform("any")
    return records.assign(under_five=young)[first == records.index]


def _side_by_side(records: pd.DataFrame) -> pd.DataFrame:
    """One row for each survey of an area, with a column for each measure."""
    records = records.assign(row=records.groupby(_KEY, sort=False).ngroup())
    values = records.pivot(index="row", columns="measure", values="value")
    rows = records.drop_duplicates("row").set_index("row").drop(columns=["measure", "value"])
    rows = rows.join(values.reindex(columns=_MEASURES).astype(float).round(12))
    return rows.sort_values(["year", "survey", "area"])


def _with_sound_counts(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    """The rows that measure something. Impossible counts are refused."""
    _refuse(rows[rows["positive"] > rows["tested"]], "more positives than tests. Correct them.")
    alone = rows["positive"].notna() & rows["tested"].isna()
    _refuse(rows[alone], "a number positive but no number tested. Give both or neither.")
    empty = rows[["prevalence", "positive", *_ENDS]].isna().all(axis=1) | (rows["tested"] == 0)
    _note(log, "survey_empty", rows[empty])
    return rows[~empty]


def _with_sound_intervals(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Intervals that hold their value. One of no width, as is published for 0%, says nothing."""
    value, low, high = (rows[name] for name in ("prevalence", *_ENDS))
    _refuse(rows[low.isna() != high.isna()], "only one end of its interval. Give both or neither.")
    outside = (low > high) | (value < low - _ROUNDING) | (value > high + _ROUNDING)
    _refuse(rows[outside], "a prevalence outside its own interval. Check the values and units.")
    _note(log, "survey_widened", rows[(value < low) | (value > high)])
    flat = (low == high) & value.notna()
    _note(log, "survey_flat", rows[flat])
    return rows.assign(
        prevalence_low=low.mask(value < low, value).mask(flat),
        prevalence_high=high.mask(value > high, value).mask(flat),
    )


def _design_effects(rows: pd.DataFrame) -> pd.Series:
    """The variance that each interval implies, over that of a simple sample of the number tested.

    A plan weighs a row by its number tested, so this carries over what the interval knows of the
    survey's clusters. It is at least 1, since an interval from few positives is often too narrow.
    """
    value, low, high = (rows[name] for name in ("prevalence", *_ENDS))
    cut_off = (low == 0) | (high == 1)
    half_width = ((high - low) / 2).mask(cut_off, np.maximum(high - value, value - low))
    simple = (value * (1 - value) / rows["tested"]).where(lambda variance: variance > 0)
    return ((half_width / _STANDARD_ERRORS) ** 2 / simple).clip(lower=1).round(2)


def _without_sums(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    """The rows without the areas whose zones all have finer rows in the same survey."""
    sums = []
    for _, survey in rows.groupby(_KEY[1:]):
        largest: dict[int, int] = {}  # for each zone, the row of the largest area so far
        for row, area in sorted(survey["area"].items(), key=lambda each: len(each[1])):
            for part in {largest[zone] for zone in area if zone in largest}:
                if not set(survey["area"][part]) <= set(area):
                    _refuse_overlap(survey.loc[row], survey.loc[part])
            if all(zone in largest for zone in area):
                sums.append(row)
            largest |= dict.fromkeys(area, row)
    _note(log, "survey_nested", rows.loc[sums])
    return rows.drop(sums)


def _refuse_overlap(row: pd.Series, other: pd.Series) -> None:
    raise InputError(
        f"{_where(row)}: {_label(row)} has some but not all of the zones of {other['name']!r} "
        f"({_where(other)}), so children would count twice. Check the aliases, or keep one set of "
        "regions."
    )


def _filled(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table.notna() & table.ne("")).any()]


def _refuse(rows: pd.DataFrame, problem: str) -> None:
    if len(rows):
        raise InputError(f"{_where(rows.iloc[0])}: {_label(rows.iloc[0])} has {problem}")


def _note(log: Log, kind: str, rows: pd.DataFrame, subject: object = "") -> None:
    for file, each in rows.groupby("file"):
        log.each(kind, str(file), each["name"] + " " + each["year"].astype(str), subject)


def _where(row: pd.Series) -> str:
    return f"{row['file']}, line {row['line']}"


def _label(row: pd.Series) -> str:
    return f"{row['name']!r} in {row['survey'] or row['year']}"
