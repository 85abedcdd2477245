"""A table of any layout as records: one value of one measure, for one zone and period."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs import columns as convert
from spatial_dtr.inputs.lookup import require_column, row_name, short_source, source, where
from spatial_dtr.inputs.name_columns import ColumnMatch
from spatial_dtr.inputs.numerals import MISSING
from spatial_dtr.inputs.publishers.atlas import is_atlas_table
from spatial_dtr.inputs.publishers.countries import own_rows
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.layouts import MeasureLayout, ValueBlock, find_layout
from spatial_dtr.inputs.publishers.periods import NO_YEAR, Period, read_periods, split_period
from spatial_dtr.inputs.publishers.values import read_values
from spatial_dtr.inputs.publishers.vocabulary import COUNTS, RATES, TOTAL, header, words
from spatial_dtr.inputs.publishers.zone_matcher import ZoneMatcher

PERIOD = list(Period._fields)


def table_records(
    table: pd.DataFrame, role: str, columns: Mapping[str, str], matcher: ZoneMatcher
) -> pd.DataFrame:
    """The table's values of the measure `role` and its companions, one row for each.

    The columns are `measure`; `zone`, a position; the period's `year`, `first` month and `months`;
    `part`, which tells apart counts to be summed; `value`; `inherited`, true for a parent's value;
    `place`, the file and line; and `modelled`, true for the Malaria Atlas Project's values.
    """
    log, layout = matcher.log, find_layout(table, role, columns)
    places = _place_columns(table, layout, columns)
    table = own_rows(table, places, matcher)
    link = matcher.link(table, places)
    rows = matcher.match(table, link, layout.places)
    cells = _cells(table, layout, rows, role, log)
    cells = _matched(cells, table, link, rows, matcher)
    if link.zone_names.of_parents:
        cells = _passed_down(cells, table, role, log)
    _describe(table, layout, link, set(cells["measure"]), log)
    values = [read_values(table, layout, each, log) for _, each in cells.groupby("measure")]
    records = cells.assign(
        value=pd.concat(values) if values else np.nan,
        modelled=is_atlas_table(table),
        inherited=link.zone_names.of_parents,
        place=[where(table, row) for row in cells["row"]],
        zone=rows["zones"].to_numpy()[cells["row"]],
    )
    kept = ["measure", "zone", *PERIOD, "part", "value", "inherited", "place", "modelled"]
    return records[kept].dropna(subset="value").explode("zone").astype({"zone": int})


def _place_columns(
    table: pd.DataFrame, layout: MeasureLayout, columns: Mapping[str, str]
) -> list[str]:
    try:
        return [require_column(table, columns["zone_id"])]
    except (KeyError, InputError):  # the name may be meant for another table
        return layout.places


def _cells(
    table: pd.DataFrame, layout: MeasureLayout, rows: pd.DataFrame, role: str, log: Log
) -> pd.DataFrame:
    """The wanted cells that are not empty, each with its `row` (a position), text and period."""
    wanted = ~rows["left_out"].to_numpy() & ~_over_all_periods(table, layout, log)
    parts = [
        _block(table, layout, block, wanted).assign(measure=measure, label=label)
        for measure, labels in layout.measures.items()
        for label, blocks in labels.items()
        for block in blocks
    ]
    cells = pd.concat(parts, ignore_index=True)
    if cells.empty:
        raise InputError(
            f"{source(table)} has no values of {role} for these zones. Check the file."
        )
    if layout.year or layout.period:
        used, position = np.unique(cells["row"], return_inverse=True)
        cells[PERIOD] = read_periods(table.iloc[used], layout.year, layout.period)[position]
    undated = (cells["year"] == NO_YEAR) & (cells["measure"] != "population")
    if undated.any() and role in RATES:
        cells.loc[undated, "year"] = _year_in_name(table, log)
    category = header(table, "category", {})
    parts_of = convert.texts(table, category)[cells["row"]] if category else ""
    return cells.assign(part=(cells["label"] + parts_of).where(cells["measure"].isin(COUNTS), ""))


def _over_all_periods(table: pd.DataFrame, layout: MeasureLayout, log: Log) -> np.ndarray:
    """[rows] where Total stands in place of the period."""
    if not (column := layout.period or layout.year):
        return np.zeros(len(table), bool)
    periods = pd.Series(convert.texts(table, column))
    totals = [text for text in periods.unique() if TOTAL.fullmatch(words(text))]
    log.each("totals", short_source(table), totals)
    return periods.isin(totals).to_numpy()


def _block(
    table: pd.DataFrame, layout: MeasureLayout, block: ValueBlock, wanted: np.ndarray
) -> pd.DataFrame:
    text = pd.Series(convert.texts(table, block.column), dtype=object)
    wanted = wanted & ~text.str.casefold().isin(MISSING).to_numpy()
    if layout.metric:
        wanted &= convert.texts(table, layout.metric) == block.metric
    cells = {"row": np.flatnonzero(wanted), "text": table[block.column].to_numpy()[wanted]}
    return pd.DataFrame(cells).assign(**(block.period or Period(NO_YEAR))._asdict())


def _year_in_name(table: pd.DataFrame, log: Log) -> int:
    period, rest = split_period(Path(source(table)).stem)
    if period is None or period.months != 12 or split_period(rest)[0]:
        raise InputError(
            f"{source(table)} has no years. Add a column named year, or name yours with "
            "--column year=NAME."
        )
    log.add("year_in_name", short_source(table), period.year)
    return period.year


def _matched(
    cells: pd.DataFrame,
    table: pd.DataFrame,
    link: ColumnMatch,
    rows: pd.DataFrame,
    matcher: ZoneMatcher,
) -> pd.DataFrame:
    """The cells of known zones. An unknown name is queried if a zone lacks its period's value."""
    cells = cells.assign(zone=rows["zones"].to_numpy()[cells["row"]])
    unknown = cells["zone"].map(len) == 0
    everyone, free, queried = (
        set(np.flatnonzero(link.zone_names.labels != "").tolist()),
        set(),
        set(),
    )
    for _, group in cells.groupby(["measure", *PERIOD]) if unknown.any() else ():
        strays = group["row"][unknown[group.index]]
        if len(strays) and (lacking := everyone.difference(*group["zone"])):
            free |= lacking
            queried |= set(strays)
    matcher.query_unmatched(table, link, rows.iloc[sorted(queried)], free)
    outside = rows.iloc[sorted(set(cells["row"][unknown]) - queried)]
    names = [name or row_name(table, row) for row, name in outside["name"].items()]
    matcher.log.each("outside", short_source(table), names)
    return cells[~unknown]


def _passed_down(cells: pd.DataFrame, table: pd.DataFrame, role: str, log: Log) -> pd.DataFrame:
    """The parents' cells that hold for their zones too: rates, but not counts."""
    counted = cells["measure"].isin([*COUNTS, "prevalence_low", "prevalence_high"])
    if len(cells) and role not in set(cells["measure"][~counted]):
        raise InputError(
            f"{source(table)} has counts for the zones' parents, which cannot be shared out among "
            "zones. Give counts by zone, or use the parents as the zones."
        )
    log.each("parent_counts", short_source(table), cells["label"][counted])
    return cells[~counted]


def _describe(
    table: pd.DataFrame, layout: MeasureLayout, link: ColumnMatch, used: set[str], log: Log
) -> None:
    file = short_source(table)
    read = [f"{name} = {' + '.join(layout.measures[name])}" for name in sorted(used)]
    log.each("measures", file, read)
    log.each("linked", file, [link.zone_names.column], link.column)
    log.each("unused", file, (label for label in layout.unused if label != link.column))
