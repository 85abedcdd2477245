"""A table of any layout as records: one value of one measure, for one area and period."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.labels import headers, is_total, kind_of
from spatial_dtr.inputs.lookup import refuse, row_name, short_source, source
from spatial_dtr.inputs.name_columns import ColumnMatch
from spatial_dtr.inputs.publishers.atlas import is_atlas_table
from spatial_dtr.inputs.publishers.options import ReadingOptions
from spatial_dtr.inputs.publishers.periods import NO_YEAR, read_spans
from spatial_dtr.inputs.publishers.places.countries import own_rows
from spatial_dtr.inputs.publishers.places.zone_matcher import (
    LEFT_OUT,
    UNKNOWN,
    Matches,
    ZoneMatcher,
)
from spatial_dtr.inputs.publishers.tabular.breakdowns import Breakdown, find_breakdown
from spatial_dtr.inputs.publishers.tabular.cells import (
    SPAN,
    filled_cells,
    row_keys,
    with_summands,
)
from spatial_dtr.inputs.publishers.tabular.context import (
    is_of_young,
    refuse_doubtful_unit,
    refuse_other_things,
    span_in_name,
    without_kept,
)
from spatial_dtr.inputs.publishers.tabular.file_units import Columns, FileUnits
from spatial_dtr.inputs.publishers.tabular.sheets import MeasureTable
from spatial_dtr.inputs.publishers.tabular.values import read_values
from spatial_dtr.inputs.undecided import UndecidedError
from spatial_dtr.inputs.units import split_unit

# What a record has unless its source says otherwise. It also has a `measure`, the number of its
# area as `zone`, the fields of a `Span`, a `value` and a `file`.
DEFAULTS = {
    "reporter": "",  # the facility or smaller place, and
    "part": "",  # the group of people, that the value is for
    "survey": "",  # its name, and
    "is_survey": False,  # whether the table is laid out as a survey's
    "line": 0,
    "modelled": False,
    "under_five": False,
    "of_some": False,  # whether the table leaves out some of the people
    "by_facility": False,
    "zeros_omitted": False,  # as in DHIS2's exports
}


def joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Several sources' records as one table, in which text is categorical."""
    full = [part.assign(**{k: v for k, v in DEFAULTS.items() if k not in part}) for part in parts]
    columns = ["measure", "zone", *SPAN, "value", "file", *DEFAULTS]
    records = pd.concat([part[columns] for part in full], ignore_index=True)
    return records.astype(
        dict.fromkeys(("measure", "file", "reporter", "part", "survey"), "category")
    )


@dataclass
class TableReader:
    """Turns tables into records, by the user's `options` and the zones of the `matcher`."""

    options: ReadingOptions
    matcher: ZoneMatcher
    _file_units: FileUnits = field(default_factory=FileUnits)

    def records(self, given: MeasureTable) -> pd.DataFrame:
        """The table's values of its role's measure and of the companions, one row for each."""
        log = self.matcher.log
        table = own_rows(given.table, given.places, self.matcher)
        table = table[~self._over_all_periods(table, given)]
        link = self.matcher.link(table, given.places)
        matches = self.matcher.match(table, link, given.other_columns, given.is_survey)
        zone = matches.places["zone"].to_numpy()[matches.place]
        if given.is_survey:
            zone = self.matcher.nested(table, zone)
        cells = filled_cells(table, given, zone != LEFT_OUT)
        if cells.empty:
            raise InputError(
                f"{source(table)} has no values of {given.role} for these zones. Check the file."
            )
        cells = self._dated(cells.assign(zone=zone[cells["row"]]), table, given)
        _refuse_nameless_parts(cells, table, given, matches)
        self._settle_unknown(cells, table, link, matches)
        cells = cells[cells["zone"] != UNKNOWN]
        if len(cells):
            cells = self._broken_down(cells, table, given, matches)
        log.each("linked", short_source(table), [link.zone_names.column], link.column)
        lines = table.index if table.index.dtype.kind == "i" else pd.RangeIndex(len(table))
        return (
            self._with_values(cells, table, given)
            .assign(
                file=pd.Categorical([source(table)]).repeat(len(cells)),
                line=lines.to_numpy()[cells["row"]],
                modelled=is_atlas_table(table),
                zeros_omitted=bool(headers(table, "dhis2")),
                is_survey=given.names_surveys,
                survey=texts(table, "survey")[cells["row"]] if given.names_surveys else "",
            )
            .dropna(subset="value")
        )

    def _over_all_periods(self, table: pd.DataFrame, given: MeasureTable) -> np.ndarray:
        """[rows] where Total stands in place of the period."""
        rows = np.zeros(len(table), bool)
        for column in filter(None, [given.layout.year, *given.layout.periods]):
            codes, distinct = pd.factorize(texts(table, column))
            totals = np.array([is_total(text) for text in distinct], bool)
            self.matcher.log.each("totals", short_source(table), distinct[totals])
            rows |= totals[codes]
        return rows

    def _dated(self, cells: pd.DataFrame, table: pd.DataFrame, given: MeasureTable) -> pd.DataFrame:
        """The cells with their periods: their rows', their headers', or else the file's."""
        layout, log = given.layout, self.matcher.log
        if layout.year or layout.periods:
            used, position = np.unique(cells["row"], return_inverse=True)
            spans = read_spans(table.iloc[used], layout.year, layout.periods, log)[position]
            return cells.assign(**dict(zip(SPAN, spans.T, strict=True)))
        undated = cells["year"] == NO_YEAR
        if undated.any() and kind_of(given.role):
            span = span_in_name(table)
            if span is None and (undated & (cells["measure"] != "population")).any():
                raise UndecidedError(
                    f"{source(table)} has no years. Add a column named year, or name yours with "
                    "--column year=NAME.",
                    "columns",
                    "year",
                    given.other_columns,
                    file=source(table),
                )
            if span is not None and (undated.all() or given.role != "population"):
                log.add("year_in_name", short_source(table), span.year)
                cells.loc[undated, SPAN] = list(span)
        return cells

    def _settle_unknown(
        self, cells: pd.DataFrame, table: pd.DataFrame, link: ColumnMatch, matches: Matches
    ) -> None:
        """Ask about an unknown name if a zone lacks its period's value, or else list it."""
        if not (cells["zone"] == UNKNOWN).any():
            return
        members = self.matcher.areas.members
        everyone = set(np.flatnonzero(link.zone_names.labels != "").tolist())
        places = cells.assign(place=matches.place[cells["row"]])
        places = places.drop_duplicates(["measure", *SPAN, "place"])
        free, queried = set(), set()
        for _, group in places.groupby(["measure", *SPAN], observed=True):
            unknown = group["zone"] == UNKNOWN
            known = (members[area] for area in group["zone"][~unknown])
            if unknown.any() and (lacking := everyone.difference(*known)):
                free |= lacking
                queried |= set(group["place"][unknown])
        self.matcher.query_unmatched(table, link, matches.places.iloc[sorted(queried)], free)
        outside = set(places["place"][places["zone"] == UNKNOWN]) - queried
        named = matches.places.iloc[sorted(outside)][["name", "row"]].to_numpy()
        names = [name or row_name(table, row) for name, row in named]
        self.matcher.log.each("outside", short_source(table), names)

    def _broken_down(
        self, cells: pd.DataFrame, table: pd.DataFrame, given: MeasureTable, matches: Matches
    ) -> pd.DataFrame:
        """The cells with their `reporter` and `part`, less those that a total stands for."""
        used, first, position = np.unique(cells["row"], return_index=True, return_inverse=True)
        rows = row_keys(cells.iloc[first], table.iloc[used], given, matches)
        columns = [name for name in given.other_columns if name not in matches.columns]
        log, options = self.matcher.log, self.options.of(source(table))
        open_columns = without_kept(table, columns, options)
        labels = " ".join(cells["label"].unique())
        refuse_other_things(table.iloc[used], open_columns, given.role, labels)
        found = find_breakdown(table.iloc[used], rows, columns, given.role, options, log)
        log.each(
            "combined", short_source(table), (x for x in found.columns if table[x].nunique() > 1)
        )
        cells = cells.assign(
            reporter=found.reporter[position],
            part=with_summands(found.part[position], cells, given),
            by_facility=found.by_facility,
            under_five=found.under_five,
            of_some=found.of_some,
        )
        return cells[(found.kept & ~self._left_out(found))[position]]

    def _left_out(self, found: Breakdown) -> np.ndarray:
        """[rows] of the facilities that an alias leaves out."""
        names = ((name, *name.split(" / ")) for name in found.reporter.categories)
        unwanted = [any(map(self.matcher.aliases.leaves_out, each)) for each in names]
        return np.array(unwanted, bool)[found.reporter.codes]

    def _with_values(
        self, cells: pd.DataFrame, table: pd.DataFrame, given: MeasureTable
    ) -> pd.DataFrame:
        """The cells with their `value`. What each measure was read from goes in the log."""
        log, flagged = self.matcher.log, self.options.of(source(table)).units
        values, young = np.full(len(cells), np.nan), np.zeros(len(cells), bool)
        labels, unit_names = cells.groupby(["measure", "label"], observed=True).indices, {}
        columns = _columns(cells, labels, table, given)
        settled = self._file_units.settle(table, columns, flagged)
        for (measure, label), at in labels.items():
            values[at], unit_names[measure, label] = read_values(
                *columns[measure, label], measure, flagged.get(measure), settled.get(measure), log
            )
            if not (measure in flagged or split_unit(label)[1] or given.layout.units):
                column, unit = columns[measure, label][0], unit_names[measure, label]
                refuse_doubtful_unit(table, column, measure, unit, values[at])
            young[at] = given.role == "prevalence" and is_of_young(table, label)
        lines = pd.Series(table.index[cells["row"]]).where(~np.isnan(values))
        for (measure, label), at in labels.items():
            log.read(
                file=short_source(table),
                measure=measure,
                label=label,
                unit=", ".join(unit_names[measure, label]),
                kept=lines.iloc[at].nunique(),
                left_out=given.rows_in_file - lines.nunique(),
            )
        return cells.assign(value=values, under_five=young | cells.get("under_five", False))


def _refuse_nameless_parts(
    cells: pd.DataFrame, table: pd.DataFrame, given: MeasureTable, matches: Matches
) -> None:
    """Refuse rows with no zone that are no totals, since they name a ward, an age or the like."""
    nameless = (matches.places["name"] == "").to_numpy()[matches.place]
    nameless &= np.isin(np.arange(len(table)), cells["row"])
    if not nameless.any():
        return
    finer = {x for kind in ("facility", "locality", "group", "age") for x in headers(table, kind)}
    for column in (x for x in given.other_columns if x in finer and x not in matches.columns):
        named = [bool(text) and not is_total(text) for text in texts(table, column)]
        problem = f", though the row has a {column}. Repeat the zone's name in every row."
        refuse(table, matches.columns[0], nameless & named, problem)


def _columns(
    cells: pd.DataFrame, positions: dict, table: pd.DataFrame, given: MeasureTable
) -> Columns:
    """For each measure and label, the text and the cells at its `positions`, with their units."""
    units, columns = given.layout.units, {}
    row_units = texts(table, units) if units else np.full(len(table), "", object)
    for (measure, label), at in positions.items():
        own = cells.iloc[at]
        column = pd.DataFrame({label: own["text"].to_numpy()}, table.index[own["row"]])
        column.attrs = table.attrs
        stated = row_units[own["row"]] if given.has_units(measure) else ""
        columns[measure, label] = column, own.assign(units=stated, is_survey=given.is_survey)
    return columns
