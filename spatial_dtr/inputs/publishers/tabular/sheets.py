"""Which of a file's tables hold a measure, and where in each it is."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.labels import headers
from spatial_dtr.inputs.lookup import find_column, short_source
from spatial_dtr.inputs.name_columns import ColumnMatch, best_match
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.options import STRUCTURE, ReadingOptions
from spatial_dtr.inputs.publishers.periods import span_in
from spatial_dtr.inputs.publishers.places.zone_matcher import NoZonesError, ZoneMatcher
from spatial_dtr.inputs.publishers.surveys.dhs import survey_rows
from spatial_dtr.inputs.publishers.surveys.dhs_layout import with_surveys
from spatial_dtr.inputs.publishers.tabular.layouts import Layout, distinct_texts, find_layout
from spatial_dtr.inputs.publishers.tabular.measures import (
    Labels,
    MeasureAbsentError,
    choose_measures,
    numeric_labels,
)
from spatial_dtr.inputs.publishers.tabular.rows import (
    kept_rows,
    with_levels,
    with_months_down,
    with_zones_down,
)

_SURVEYED = "prevalence", "coverage"
# The columns of `survey_rows` that go with a prevalence.
_BESIDE_PREVALENCE = {"prevalence_low": "low", "prevalence_high": "high", "tested": "sample size"}


@dataclass(frozen=True, eq=False)
class MeasureTable:
    """A table that was given for `role`, and where it keeps each of its `measures`.

    Attributes:
        places: The columns that may name the zones.
        other_columns: All that hold no wanted value, period, metric or unit.
        is_survey: Whether it was laid out as a survey's, and now has the columns of `survey_rows`.
        names_surveys: Whether its column `survey` names each row's, in that or any other layout.
        log: The findings so far, which count only if the table is used.
    """

    table: pd.DataFrame
    role: str
    layout: Layout
    measures: dict[str, Labels]
    places: list[str]
    other_columns: list[str]
    is_survey: bool
    names_surveys: bool
    rows_in_file: int
    log: Log

    @property
    def main_measures(self) -> list[str]:
        """The measures without a population that only comes along."""
        return [name for name in self.measures if name != "population" or name == self.role]

    def has_units(self, measure: str) -> bool:
        """Whether the column of units is about `measure`, and not about another in its rows."""
        blocks = [block for each in self.measures[measure].values() for block in each]
        if self.is_survey:
            return blocks[0].column != _BESIDE_PREVALENCE["tested"]
        return blocks[0].metric is not None or measure == self.role

    @property
    def unused(self) -> list[str]:
        """The labels with numbers that gave no values."""
        used = {label for labels in self.measures.values() for label in labels}
        blocks = numeric_labels(self.table, self.layout.blocks)
        return [label for label in blocks if label not in used]


def measure_tables(
    sheets: list[pd.DataFrame], role: str, options: ReadingOptions, matcher: ZoneMatcher
) -> list[MeasureTable]:
    """The sheet that has `role` and fits the zones best, and its like for other years or zones."""
    found = []
    errors: list[InputError] = []
    for sheet in sheets:
        try:
            given = _measure_table(sheet, role, options, replace(matcher, log=Log()))
            found.append((given, matcher.link(given.table, given.places)))
        except (MeasureAbsentError, NoZonesError) as error:
            errors.append(error)
    if not found:
        raise _most_telling(errors)
    if len(found) > 1:
        found.sort(key=lambda each: _misfit(*each))
    chosen = [found[0]]
    for each in found[1:]:
        if all(_complements(*each, *other) for other in chosen):
            chosen.append(each)
    for given, _ in chosen:
        matcher.log.quote(given.table.attrs.get("notes", ()))
        matcher.log.findings += given.log.findings
    used = [short_source(given.table) for given, _ in chosen]
    rivals = [short_source(given.table) for given, _ in found]
    for kind, names in (("other_sheets", rivals), ("sheets_without", map(short_source, sheets))):
        matcher.log.each(kind, "", (name for name in names if name not in used), role)
        used += rivals
    matcher.log.quote(sheets[0].attrs.get("unread_sheets", ()))
    return [part for given, _ in chosen for part in _by_level(given, matcher)]


def _by_level(given: MeasureTable, matcher: ZoneMatcher) -> list[MeasureTable]:
    """The table, or its surveys by parent apart from those by zone, since names may be both."""
    if not given.is_survey:
        return [given]
    table, of_parents = given.table, np.zeros(len(given.table), bool)
    for rows in table.groupby(["year", "survey"]).indices.values():
        aliases = matcher.aliases.first_targets
        link = best_match(table.iloc[rows], given.places, matcher.known, aliases)
        of_parents[rows] = link is not None and link.zone_names.of_parents
    wanted = {
        block.metric for x in given.measures.values() for each in x.values() for block in each
    }
    levels = (table[of_parents], table[~of_parents])
    parts = [replace(given, table=part) for part in levels if part["indicator"].isin(wanted).any()]
    return parts if len(parts) == 2 and _names_zones(parts[1], matcher) else [given]


def _names_zones(given: MeasureTable, matcher: ZoneMatcher) -> bool:
    return any(map(matcher.is_place, distinct_texts(given.table, "area")))


def _measure_table(
    sheet: pd.DataFrame, role: str, options: ReadingOptions, matcher: ZoneMatcher
) -> MeasureTable:
    table = kept_rows(sheet, options.keep, matcher.log)
    survey = survey_rows(table, matcher.is_place, matcher.log)
    dated = None if survey is not None or role not in _SURVEYED else with_surveys(table)
    # A survey's rows have our own headers by now, and so have the years that name surveys.
    renamed = STRUCTURE if survey is not None else ("year",) * (dated is not None)
    columns = {k: v for k, v in options.columns.items() if k not in renamed}
    if survey is None:
        table = with_levels(table if dated is None else dated)
        table = with_zones_down(with_months_down(table, columns, matcher.log), matcher)
    else:
        table = survey
    layout = find_layout(table, columns)
    if survey is not None:  # a sample size or an interval is no measure without its indicator
        layout = replace(layout, blocks={x: b for x, b in layout.blocks.items() if b[0].metric})
    measures = choose_measures(table, layout, role, columns)
    if survey is not None and "prevalence" in measures:
        measures = _survey_companions(measures["prevalence"]) | measures
    values = {b.column for labels in measures.values() for each in labels.values() for b in each}
    taken = {layout.year, *layout.periods, layout.metric, *values, *headers(table, "bookkeeping")}
    others = [
        name for name in table.columns if name not in taken and not _has_decimals(table, name)
    ]
    if survey is not None:
        others = ["area"]
    named = find_column(table, columns["zone_id"]) if "zone_id" in columns else None
    places = [named] if named else others
    if layout.units and _holds_places(table, layout.units, matcher):
        layout = replace(layout, units=None)
    others = [x for x in others if x != layout.units and not (renamed and x == "survey")]
    return MeasureTable(
        table,
        role,
        layout,
        measures,
        places,
        others,
        survey is not None,
        bool(renamed),
        len(sheet),
        matcher.log,
    )


def _survey_companions(prevalence: Labels) -> dict[str, Labels]:
    """The interval and the sample size in the rows of the chosen indicator."""
    (blocks,) = prevalence.values()
    return {
        measure: {column: [block._replace(column=column) for block in blocks]}
        for measure, column in _BESIDE_PREVALENCE.items()
    }


def _has_decimals(table: pd.DataFrame, column: str) -> bool:
    texts = distinct_texts(table.head(50), column)
    return any(re.fullmatch(r"-?\d*[.,]\d{3,}", text) for text in texts)


def _holds_places(table: pd.DataFrame, column: str, matcher: ZoneMatcher) -> bool:
    """A column named Unit may hold administrative units."""
    return any(map(matcher.is_place, distinct_texts(table.head(1000), column)))


def _misfit(given: MeasureTable, link: ColumnMatch) -> tuple[bool, float, bool]:
    """Zones come before parents, more before fewer, and their own rows before finer ones."""
    table, layout = given.table, given.layout
    key = [link.column, *filter(None, [layout.year, *layout.periods, layout.metric])]
    return link.zone_names.of_parents, -link.score, bool(table.duplicated(key).any())


def _complements(
    given: MeasureTable, link: ColumnMatch, other: MeasureTable, other_link: ColumnMatch
) -> bool:
    """Whether two sheets are laid out alike, and are for different years or different zones."""
    if list(given.table.columns) != list(other.table.columns):
        return False
    spans = {span_in(each.table.attrs.get("sheet") or "")[0] for each in (given, other)}
    if len(spans - {None}) == 2:
        return True
    columns = filter(None, [link.column, given.layout.year, *given.layout.periods])
    return link.column == other_link.column and any(
        set(distinct_texts(given.table, name)).isdisjoint(distinct_texts(other.table, name))
        for name in columns
    )


def _most_telling(errors: list[InputError]) -> InputError:
    """Of the sheets' errors, that of one with the measure, or else with most to choose from."""
    return max(errors, key=lambda e: len(e.choices) if isinstance(e, MeasureAbsentError) else 10**9)
