"""Building a `Panel` from the user's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs import neighbours as links
from spatial_dtr.inputs.graph import Graph
from spatial_dtr.inputs.lookup import (
    files_of,
    find_column,
    labelled,
    require_rows,
    short_source,
    source,
)
from spatial_dtr.inputs.matching import distinct_ids, labels_used
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.zones import check_zone_count, has_shapes, tidy_zones, with_province
from spatial_dtr.spatial.panel import checks
from spatial_dtr.spatial.panel.areas import Areas, provinces_of
from spatial_dtr.spatial.panel.cases import read_case_rows, refuse_mixed_counts, refuse_positivity
from spatial_dtr.spatial.panel.columns import PanelTables
from spatial_dtr.spatial.panel.coverage import note_shared_coverage, read_interventions
from spatial_dtr.spatial.panel.history import Sources, assemble, usable_cases
from spatial_dtr.spatial.panel.panel import Panel
from spatial_dtr.spatial.panel.prevalence import read_prevalence
from spatial_dtr.spatial.panel.rows import place_rows, zone_column
from spatial_dtr.spatial.panel.surveys import (
    SurveyRows,
    bare_panel,
    check_survey_years,
    read_surveys,
)
from spatial_dtr.spatial.panel.units import (
    declared_units,
    require_columns,
    survey_units,
    tables_with_units,
    unless_headed,
    with_units,
)
from spatial_dtr.spatial.panel.use_rate import read_use_rate

DEFAULT_COVARIATES = ("temperature", "precipitation")


def build_panel(
    table: pd.DataFrame | None,
    *,
    zones: pd.DataFrame | None = None,
    neighbours: links.NeighboursLike | None = None,
    surveys: pd.DataFrame | None = None,
    id_column: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    covariates: Sequence[str] | None = None,
    features: Sequence[str] = (),
    future: pd.DataFrame | None = None,
    province_column: str = "province",
    area_columns: Sequence[str] = (),
    design_effect: float | None = None,
    survey_ages: str | None = None,
    minimum_years: int = 1,
    with_use_rate: bool = True,
) -> Panel:
    """Check a table of zones by years and turn it into a `Panel`.

    Args:
        table: `zone_id`, `year`, `coverage` and, unless there are `surveys`, a measure of malaria:
            `prevalence`, `tested` with `positive`, or `cases`. It may be None if there are
            `zones`, and `surveys` with coverage.
        zones: A GeoDataFrame as read, or a plain table, whose zones have only `neighbours`.
        neighbours: A table of pairs, a libpysal `Graph` or `W`, or a file. Replaces contiguity.
        surveys: `area`, `year`, and `prevalence` or `tested` with `positive`.
        id_column: The zones' column of ids. By default it is found, as `prepare` finds it.
        columns: Our column names mapped to the user's, such as {"prevalence": "pfpr"}.
        units: Our column names mapped to their units, such as {"prevalence": "percent"}.
        covariates: Columns of the panel or the zones that enter the model. By default,
            temperature and precipitation where present.
        features: Further numeric columns to load.
        future: `zone_id`, `year` and covariates, `population` or `coverage`, for years after the
            history.
        province_column: The column of provinces, in the zones or else in the panel.
        area_columns: Further columns of the zones whose values a survey's `area` may be.
        design_effect: For the rows of `surveys` that have a number tested and none; by default 2.
        survey_ages: "2-10" or "under-five", for the rows of `surveys` that give no `ages`.
        minimum_years: The fewest years with any measure of malaria that will do.
        with_use_rate: False leaves the use rate unread, for work that plans no campaign.
    """
    inputs = files_of(table, zones, neighbours, future, surveys)
    names, declared, given_zones = dict(columns or {}), declared_units(units or {}), zones
    surveys = None if surveys is None else labelled(surveys, phrase("the surveys table"))
    checks.require_geography(zones, neighbours)
    neighbours = None if neighbours is None else links.neighbours_table(neighbours)
    table = None if table is None else labelled(table, phrase("the panel"))
    zones, notes = _tidy(zones, id_column, names, table, surveys)
    table = bare_panel(surveys, zones, names) if table is None else table
    require_rows(table)
    wanted = [*(covariates or ()), *features]
    checks.check_mapping(names, wanted, table, zones, neighbours, surveys)
    tables = _gather(table, zones, future, _for_panel(names, table, surveys), id_column, notes)
    graph, graph_notes = _connect(tables, neighbours)
    if covariates is None:
        covariates = _default_covariates(tables, notes)
    checks.check_covariates(covariates, names)
    tables = tables_with_units(tables, declared, given_zones, covariates)
    notes += graph_notes
    provinces, surveyed = provinces_of(tables.rows, zones, province_column, notes), None
    if surveys is not None:
        areas = Areas(tables.rows.ids, zones, provinces, province_column, area_columns)
        mapped = _found_in(surveys, names)
        in_units = partial(survey_units, panel=tables.rows, declared=declared)
        surveyed = read_surveys(surveys, mapped, areas, in_units, design_effect, survey_ages, notes)
        check_survey_years(surveyed, tables.rows.year)
    require_columns(declared, tables, surveyed.rows if surveyed else None)
    sources = _sources(tables, graph, surveyed, provinces, covariates, notes)
    panel = _history(sources, covariates, features, minimum_years, notes)
    use_rate = read_use_rate(tables, panel.population, notes) if with_use_rate else None
    panel = replace(panel, inputs=inputs, use_rate=use_rate, notes=tuple(dict.fromkeys(notes)))
    panel = replace(
        panel, has_survey_table=surveys is not None, zone_column=tables.rows.column("zone_id")
    )
    if zones is None:
        return panel
    panel = replace(panel, zone_labels=labels_used(table, panel.zone_column, zones))
    shown = tuple(zones.get("name", zones.index))
    return replace(panel, zones=zones if has_shapes(zones) else None, names=shown, attributes=zones)


def rebuild_panel(
    table: pd.DataFrame,
    ids: Sequence[str] | pd.Index,
    graph: Graph,
    *,
    id_column: str | None = None,
    zone_labels: Mapping[str, Sequence[str]] | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    optional: Sequence[str] = (),
    minimum_years: int = 1,
    allow_unmeasured: bool = False,
) -> Panel:
    """A `Panel` from a new table for the `ids` and `graph` of a saved policy, in their order.

    Of the `optional` columns, those that the table has are loaded, constant or not, and none is
    a covariate. A name in `columns` that the table lacks gives way to our own name for it.
    `zone_labels` are the zones' columns by which the table may name them, besides their ids.
    `units` hold for the columns whose headers give none.
    Values that zones share stay with each of them. With `allow_unmeasured`, prevalence may be
    absent: the history then takes in the years with cases, or if nothing is measured, coverage.
    """
    table, known_from = labelled(table, phrase("the panel")), "the policy's zones"
    require_rows(table)
    notes: list[str] = []
    names = _found_in(table, columns or {})
    zones = pd.DataFrame(dict(zone_labels or {}), pd.Index(ids, name="id"))
    rows = place_rows(table, names, id_column, zones, known_from, notes)
    checks.require_every_zone(rows, known_from)
    rows = with_units(rows, unless_headed(rows, declared_units(units or {})), None, optional)
    tables = PanelTables(rows)
    present = [name for name in optional if tables.has_values(name)]
    observed = read_prevalence(rows, notes, required=not allow_unmeasured)
    cases = read_case_rows(rows, (), notes) if allow_unmeasured else None
    sources = Sources(tables, graph, observed, cases, saved=True)
    measured = sources.measured_years()
    if allow_unmeasured and not measured.size:
        measured = np.unique(rows.year[~np.isnan(rows.proportions("coverage", notes))])
    years = checks.history_years(rows, measured, minimum_years, notes)
    panel = assemble(sources, years, present, notes)
    if not allow_unmeasured:
        checks.note_unobserved(rows, np.isnan(panel.logit), years, notes)
    panel = replace(panel, notes=tuple(dict.fromkeys(notes)))
    if not panel.later_coverage.size:
        return panel
    # A saved policy decides the year after the history, whatever coverage that year has.
    unused = phrase(
        "{source}: coverage after {year}, the last year with prevalence, was not used.",
        source=short_source(table),
        year=panel.years[-1],
    )
    return replace(panel, notes=(*panel.notes, unused))


def _tidy(
    zones: pd.DataFrame | None,
    id_column: str | None,
    names: Mapping[str, str],
    table: pd.DataFrame | None,
    surveys: pd.DataFrame | None,
) -> tuple[pd.DataFrame | None, list[str]]:
    """The tidy zones, and notes. A parent stands for the province, unless the panel has one."""
    if zones is None:
        return None, []
    tables = [each for each in (table, surveys) if each is not None]
    zones, notes = tidy_zones(zones, id_column, names, tables)
    is_own = loose_key(zones.attrs["keys"].parent or "parent") == "parent"
    in_panel = table is not None and find_column(table, "province")
    return with_province(zones) if is_own or not in_panel else zones, notes


def _gather(
    table: pd.DataFrame,
    zones: pd.DataFrame | None,
    future: pd.DataFrame | None,
    names: Mapping[str, str],
    id_column: str | None,
    notes: list[str],
) -> PanelTables:
    """Place the tables' rows among the tidy zones, or else among the panel's own ids."""
    known_from = source(table if zones is None else zones)
    known = zones
    if known is None:
        known = pd.DataFrame(index=distinct_ids(table, zone_column(table, names, id_column)))
    check_zone_count(len(known), known_from)
    rows = place_rows(table, names, id_column, known, known_from, notes)
    checks.require_every_zone(rows, known_from)
    if future is None:
        return PanelTables(rows, zones)
    future = labelled(future, phrase("the table of future values"))
    later = place_rows(future, _found_in(future, names), id_column, known, known_from, notes)
    return PanelTables(rows, zones, later)


def _connect(tables: PanelTables, neighbours: pd.DataFrame | None) -> tuple[Graph, list[str]]:
    rows, zones = tables.rows, tables.zones
    if neighbours is None:
        return links.graph_from_shapes(zones)
    if zones is None:
        checks.refuse_stray_spellings(rows, links.listed_zones(neighbours, rows.names))
    known_from = source(rows.table if zones is None else zones)
    return links.graph_from_table(neighbours, rows.ids, known_from, rows.names, zones)


def _default_covariates(tables: PanelTables, notes: list[str]) -> list[str]:
    present = [name for name in DEFAULT_COVARIATES if tables.has(name)]
    empty = [name for name in present if not tables.has_values(name)]
    notes.extend(
        phrase("{column} is empty, so it was left out of the model.", column=name) for name in empty
    )
    return [name for name in present if name not in empty]


def _found_in(table: pd.DataFrame, names: Mapping[str, str]) -> dict[str, str]:
    return {ours: theirs for ours, theirs in names.items() if find_column(table, theirs)}


def _for_panel(
    names: Mapping[str, str], table: pd.DataFrame, surveys: pd.DataFrame | None
) -> dict[str, str]:
    """The column mapping, less the names that only the surveys have."""
    theirs = set() if surveys is None else {*_found_in(surveys, names)} - {*_found_in(table, names)}
    return {ours: name for ours, name in names.items() if ours not in theirs}


def _sources(
    tables: PanelTables,
    graph: Graph,
    surveys: SurveyRows | None,
    provinces: np.ndarray | None,
    covariates: Sequence[str],
    notes: list[str],
) -> Sources:
    refuse_mixed_counts(tables.rows, covariates)
    cases = read_case_rows(tables.rows, covariates, notes)
    observed = read_prevalence(tables.rows, notes, required=surveys is None and cases is None)
    if cases is not None:
        refuse_positivity(tables.rows, cases, observed.reported)
    sources = Sources(tables, graph, observed, surveys=surveys, provinces=provinces)
    return replace(sources, cases=usable_cases(sources, cases, notes))


def _history(
    sources: Sources,
    covariates: Sequence[str],
    features: Sequence[str],
    minimum_years: int,
    notes: list[str],
) -> Panel:
    rows = sources.tables.rows
    years = checks.history_years(rows, sources.measured_years(), minimum_years, notes)
    panel = assemble(sources, years, [*covariates, *features], notes)
    if panel.is_indirect:
        _note_unmeasured(panel, notes)
    else:
        checks.note_unobserved(rows, np.isnan(panel.logit), years, notes)
    note_shared_coverage(panel.coverage_area, notes)
    panel = replace(panel, interventions=read_interventions(rows, years, covariates, notes))
    return _with_covariates(panel, covariates, features, notes)


def _note_unmeasured(panel: Panel, notes: list[str]) -> None:
    measured = ~np.isnan(panel.logit).all(axis=1)
    if panel.surveys is not None:
        measured[panel.surveys.shares.indices] = True
    if panel.cases is not None:
        measured |= ~np.isnan(panel.cases.confirmed).all(axis=1)
    if not measured.all():
        notes.append(
            phrase(
                "No survey, prevalence or count of cases covers {zones}.",
                zones=some(panel.ids[~measured]),
            )
        )


def _with_covariates(
    panel: Panel, covariates: Sequence[str], features: Sequence[str], notes: list[str]
) -> Panel:
    """Name the covariates, less any that never varies and so tells the model nothing."""
    varying = replace(panel, covariates=tuple(dict.fromkeys(covariates))).varying_covariates()
    notes.extend(
        phrase("{column} is constant, so it was left out of the model.", column=name)
        for name in covariates
        if name not in varying
    )
    columns = {name: panel.columns[name] for name in (*varying, *features)}
    return replace(panel, covariates=varying, columns=columns)
