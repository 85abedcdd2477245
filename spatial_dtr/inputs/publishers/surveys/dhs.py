"""Survey exports (STATcompiler, the DHS Program's API, HDX) as one plain, long table."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.columns import FALSE
from spatial_dtr.inputs.labels import keys_of, known
from spatial_dtr.inputs.lookup import refuse, row_name, short_source, source
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.numerals import MISSING
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.surveys.dhs_layout import Layout, export_layout
from spatial_dtr.inputs.publishers.surveys.dhs_regions import (
    each_child_once,
    only_regions,
    present_names,
)

COLUMNS = ["area", "year", "survey", "indicator", "value", "units", "low", "high", "sample size"]

_NUMBER = r"\d+(?:[.,]\d+)?(?: ?%)?"
_WITH_INTERVAL = (
    rf"^(?P<value>\(?{_NUMBER}\)?)\s*[(\[](?:95 ?% ?)?[^\d-]*"
    rf"(?P<low>{_NUMBER})(?:[^\d.,]+|, )(?P<high>{_NUMBER})\s*[)\]]$"
)
_BRACKETED = rf"^\(({_NUMBER})\)$"
_BRACKETS_AS_MINUS = r"^-(?!99)(\d\d?[.,]\d)$"  # Excel takes (12.5) for -12.5
_THOUSANDS = r"[1-9]\d{0,2}[.,]\d{3}"  # a number of people is whole, so 1.200 is 1200
_SUPPRESSED = "*"


def survey_rows(
    table: pd.DataFrame, is_place: Callable[[str], bool], log: Log
) -> pd.DataFrame | None:
    """The regions' values in a survey export, or None if `table` is not laid out as one.

    The result has the text columns `COLUMNS`, then `within` (the row's group, if that is kept too),
    and `country` if the table has one. It keeps the table's index labels, which may repeat, and
    its attrs, to which `present_names` adds suggestions for aliases. `is_place` says whether a name
    is one of the user's zones or provinces. Whatever is left out is recorded in `log`.
    """
    is_place = cache(is_place)
    layout = export_layout(table, is_place)
    if layout is None:
        return None
    file = short_source(table)
    log.each("survey_columns", file, layout.unused)
    rows = _without_footers(layout.long(table), table, layout, log)
    rows = only_regions(rows, is_place, file, log)
    rows = _with_sample_sizes(_preferred(rows, file, log), file, log)
    present = present_names(rows)
    rows = each_child_once(_read_values(rows, file, log), is_place, file, log)
    if rows.empty:
        raise InputError(
            f"{source(table)} has no survey values for regions. In STATcompiler, add the "
            "characteristic Region before you export; from the API, ask for breakdown=subnational."
        )
    _refuse_rows(table, rows[rows["area"] == ""], layout.area, ". Name the region in every row.")
    log.each("survey_spans", file, rows["survey"][rows["survey"].str.match(r"\d{4}-")])
    result = rows[
        [*COLUMNS, "within", *(["country"] if "country" in layout.beside else [])]
    ].astype(str)
    result.index = table.index[rows["position"].to_numpy()]
    result.attrs = {**table.attrs, "present_names": present}
    return result


def _without_footers(
    rows: pd.DataFrame, table: pd.DataFrame, layout: Layout, log: Log
) -> pd.DataFrame:
    """A footer has no year, and lacks a region or a value. Any other row needs its year."""
    undated = rows[rows["year"] == ""]
    valued = undated["value"].str.match(r"[(\d-]") & (undated["area"] != "")
    problem = ", which is no survey's year. Write it as 2021 or 2021-22, in every row."
    _refuse_rows(table, undated[valued], layout.years[0], problem)
    footers = [row_name(table, position) for position in undated["position"].unique()]
    log.each("survey_footers", short_source(table), footers)
    return rows.drop(undated.index)


def _refuse_rows(table: pd.DataFrame, rows: pd.DataFrame, column: str, problem: str) -> None:
    refuse(table, column, np.isin(np.arange(len(table)), rows["position"]), problem)


def _preferred(rows: pd.DataFrame, file: str, log: Log) -> pd.DataFrame:
    """The preferred variants of each indicator. If several remain, each is named in its label."""
    named = rows["indicator"] + (" [" + rows["by_variable"] + "]").where(
        rows["by_variable"] != "", ""
    )
    other = rows["preferred"].str.casefold().isin(FALSE)
    log.each("survey_variants", file, named[other])
    rows = rows[~other]
    several = rows.groupby("indicator")["by_variable"].transform("nunique") > 1
    return rows.assign(indicator=rows["indicator"].mask(several, named[~other]))


def _with_sample_sizes(rows: pd.DataFrame, file: str, log: Log) -> pd.DataFrame:
    """Give the DHS Program's shares their unit and their unweighted number of people."""
    keys = rows["indicator"].map(loose_key)
    share, counts = keys.map(_shares("labels")), keys.map(_shares("unweighted"))
    weighted = keys.isin(list(_shares("weighted")))
    cells = [rows[name] for name in ("country", "survey", "year", "area")]
    counted = zip(*cells, counts, rows["value"], strict=True)
    sizes = {tuple(cell): value for *cell, value in counted if pd.notna(cell[-1])}
    found = pd.Series([sizes.get(cell, "") for cell in zip(*cells, share, strict=True)], rows.index)
    size = rows["sample size"].mask(rows["sample size"] == "", found.replace(_SUPPRESSED, ""))
    size = size.mask(size.str.fullmatch(_THOUSANDS), size.str.replace(r"\D", "", regex=True))
    if not (size[share.notna()] != "").any():
        log.each("survey_weighted", file, rows["indicator"][weighted])
    units = rows["units"].mask((rows["units"] == "") & share.notna(), "percent")
    return rows.assign(**{"sample size": size, "units": units})[counts.isna() & ~weighted]


@cache
def _shares(entry: str) -> dict[str, int]:
    """For each label under `entry` in labels.toml, the number of the share that it belongs to."""
    return {
        key: number
        for number, share in enumerate(known()["dhs"]["shares"])
        for key in keys_of(share.get(entry, ()))
    }


def _read_values(rows: pd.DataFrame, file: str, log: Log) -> pd.DataFrame:
    """Take intervals and brackets off the values. A suppressed or missing value becomes ""."""
    rows = rows.copy()
    parts = rows["value"].str.extract(_WITH_INTERVAL).dropna()
    rows.loc[parts.index, list(parts.columns)] = parts
    value = rows["value"].str.replace(_BRACKETED, r"\1", regex=True)
    unsigned = value.str.replace(_BRACKETS_AS_MINUS, r"\1", regex=True)
    value = value.mask(rows["units"] == "percent", unsigned)
    names = rows["area"].str.lstrip(". ") + " " + rows["year"]
    log.each("survey_small", file, names[value != rows["value"]])
    log.each("survey_suppressed", file, names[value == _SUPPRESSED])
    return rows.assign(value=value.mask(value.str.casefold().isin({_SUPPRESSED, *MISSING}), ""))
