"""Putting every measure of malaria, and what goes with it, on one grid of zones by years."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.graph import Graph
from spatial_dtr.inputs.lookup import short_source
from spatial_dtr.spatial.panel import checks, measures
from spatial_dtr.spatial.panel.cases import CaseRows, as_cases, require_populations
from spatial_dtr.spatial.panel.columns import PanelTables, read_columns, read_populations
from spatial_dtr.spatial.panel.copies import copied_groups
from spatial_dtr.spatial.panel.coverage import read_coverage, read_later_coverage
from spatial_dtr.spatial.panel.nesting import finest_parts
from spatial_dtr.spatial.panel.observations import Surveys
from spatial_dtr.spatial.panel.panel import Given, Panel
from spatial_dtr.spatial.panel.populations import Populations
from spatial_dtr.spatial.panel.prevalence import Observations
from spatial_dtr.spatial.panel.surveys import SurveyRows


@dataclass(frozen=True, eq=False)
class Sources:
    """The tables, and the measures of malaria read from their rows.

    `saved` is true for the table of a saved policy, whose values are never taken for copies.
    """

    tables: PanelTables
    graph: Graph
    prevalence: Observations
    cases: CaseRows | None = None
    surveys: SurveyRows | None = None
    provinces: np.ndarray | None = None
    saved: bool = False

    def measured_years(self) -> np.ndarray:
        """The years with any measure of malaria."""
        year = self.tables.rows.year
        found = [year[~np.isnan(self.prevalence.logit)]]
        if self.cases is not None:
            found.append(year[~np.isnan(self.cases.confirmed)])
        if self.surveys is not None:
            found.append(self.surveys.rows.year[self.surveys.measured])
        return np.unique(np.concatenate(found))


def usable_cases(sources: Sources, found: CaseRows | None, notes: list[str]) -> CaseRows | None:
    """`found`, unless there are no populations. Then it is refused if nothing else is measured."""
    tables = sources.tables
    if found is None or np.isnan(found.confirmed).all():
        return None
    if tables.has_values("population"):
        return found
    if not sources.measured_years().size:
        require_populations(tables.rows)
    notes.append(
        phrase(
            "{source}: cases were not used, because there are no populations.",
            source=short_source(tables.rows.table),
        )
    )
    return None


def assemble(sources: Sources, years: np.ndarray, names: Sequence[str], notes: list[str]) -> Panel:
    """The panel of `years`, with the numeric columns `names`, none of them yet a covariate."""
    tables, rows, last_year = sources.tables, sources.tables.rows, int(years[-1])
    checks.check_columns(tables, names, years, notes)
    coverage, given_coverage, later = read_coverage(
        rows, sources.surveys, years, sources.graph, sources.provinces, notes
    )
    # A saved policy has its own population, so a table without one needs no note.
    wanted = rows.has("population") or not sources.saved
    populations = read_populations(tables, last_year, notes if wanted else [])
    grid, surveys = _prevalence(sources, years, populations, notes)
    cases = None
    if sources.cases is not None and populations is not None:
        cases = as_cases(tables, sources.cases, years, populations, notes)
    columns, given_columns = read_columns(tables, list(dict.fromkeys(names)), years, notes)
    modelled = (grid.modelled == 1) & ~np.isnan(grid.logit)
    return Panel(
        ids=rows.ids,
        years=years,
        prevalence=grid.prevalence,
        logit=grid.logit,
        error_variance=np.nan_to_num(grid.variance),
        published_logit=grid.published_logit,
        published_variance=np.nan_to_num(grid.published_variance),
        coverage=coverage,
        later_coverage=read_later_coverage(tables, later, last_year, notes),
        population=None if populations is None else populations.latest(),
        populations=populations,
        columns=columns,
        covariates=(),
        graph=sources.graph,
        surveys=surveys,
        cases=cases,
        modelled=modelled if modelled.any() else None,
        coverage_area=given_coverage.areas(),
        given=Given(given_coverage, given_columns, last_year),
    )


def _prevalence(
    sources: Sources, years: np.ndarray, populations: Populations | None, notes: list[str]
) -> tuple[Observations, Surveys | None]:
    """Each zone's own values [zones, years], and those of areas."""
    rows, provinces = sources.tables.rows, sources.provinces
    grid = Observations(*(rows.spread(values, years) for values in sources.prevalence))
    if sources.saved:
        return grid, None
    checks.refuse_facility_tests(rows, [[zone] for zone in rows.zone], populations)
    surveyed = []
    if sources.surveys is not None:
        checks.refuse_facility_tests(sources.surveys.rows, sources.surveys.zones, populations)
        finest = finest_parts(sources.surveys, populations, notes)
        surveyed = measures.place_zones(grid, years, finest, notes)
    groups = copied_groups(grid.reported, sources.graph, provinces, grid.published_variance)
    copies = measures.lift_copies(grid, groups, years, rows.ids, provinces)
    measures.note_copies(copies, notes)
    of_areas = measures.once_each(copies, surveyed, notes)
    return grid, measures.as_surveys(of_areas, len(rows.ids), populations, notes)
