"""Reading the surveys table: one row for each area and year."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs import columns as convert
from spatial_dtr.inputs.lookup import find_column, row_name, short_source, source, where
from spatial_dtr.inputs.matching import respelling_notes
from spatial_dtr.inputs.names import whole_number
from spatial_dtr.spatial.panel.areas import Areas
from spatial_dtr.spatial.panel.prevalence import Observations, read_prevalence
from spatial_dtr.spatial.panel.rows import MAX_YEAR_GAP, PanelRows

DEFAULT_DESIGN_EFFECT = 2.0
_NESTING_MARKS = ".\N{HORIZONTAL ELLIPSIS} "


@dataclass(frozen=True, eq=False)
class AreaValue:
    """One prevalence, of the people of `zones` together. The fields of `value` are numbers."""

    name: str
    zones: frozenset[int]
    year: int
    value: Observations


@dataclass(frozen=True, eq=False)
class SurveyRows:
    """The surveys table. `rows.ids` are its areas; the other fields are [rows]."""

    rows: PanelRows
    zones: list[frozenset[int]]
    observed: Observations
    coverage: np.ndarray
    source: np.ndarray

    @property
    def measured(self) -> np.ndarray:
        return ~np.isnan(self.observed.logit)

    def value(self, row: int) -> AreaValue:
        name, year = self.rows.ids[self.rows.zone[row]], int(self.rows.year[row])
        return AreaValue(name, self.zones[row], year, self.observed.at(row))

    def batches(self) -> list[list[int]]:
        """The measured rows of each year and source, which may have tested the same children."""
        rows = np.flatnonzero(self.measured)
        keys = [self.rows.year[rows], self.source[rows], self.observed.modelled[rows]]
        return [list(batch) for _, batch in pd.Series(rows).groupby(keys)]


def read_surveys(
    table: pd.DataFrame,
    names: Mapping[str, str],
    areas: Areas,
    with_units: Callable[[PanelRows], PanelRows],
    design_effect: float | None,
    ages: str | None,
    notes: list[str],
) -> SurveyRows:
    """Find each row's zones, and read its prevalence at ages 2 to 10 and its coverage."""
    _require_surveys(table)
    notes.extend(table.attrs.get("notes", ()))
    rows = with_units(_place(table, names, notes))
    zones = _zones(rows, areas)
    notes += respelling_notes(table, filter(whole_number, rows.ids), areas.known)
    effect = DEFAULT_DESIGN_EFFECT if design_effect is None else design_effect
    only_nets = rows.offers("coverage") and len(table.columns) == 3
    observed = read_prevalence(rows, notes, effect, ages, required=not only_nets)
    coverage = np.full(len(table), np.nan)
    if rows.offers("coverage"):
        coverage = rows.proportions("coverage", notes)
    surveys = SurveyRows(rows, zones, observed, coverage, _optional_texts(rows, "source"))
    _refuse_duplicates(surveys)
    _refuse_two_coverages(surveys)
    _note_assumptions(surveys, ages, notes)
    return surveys


def bare_panel(
    table: pd.DataFrame | None, zones: pd.DataFrame | None, names: Mapping[str, str]
) -> pd.DataFrame:
    """A panel of ids and one year, for a study in which the surveys `table` gives everything."""
    if table is None or zones is None or not find_column(table, names.get("coverage", "coverage")):
        raise InputError(
            "There is no panel. Give one, or else zones, and surveys with a column coverage."
        )
    _require_surveys(table)
    year = convert.first_years(table, names.get("year", "year"), []).max()
    panel = pd.DataFrame({"zone_id": zones.index, "year": year})
    panel.attrs["source"] = table.attrs["source"]
    return panel


def _require_surveys(table: pd.DataFrame) -> None:
    if table.empty:
        raise InputError(f"{source(table)} has no rows. Give one for each area and year.")


def check_survey_years(surveys: SurveyRows, panel_years: np.ndarray) -> None:
    """Refuse a year far from the panel's, as a typing error."""
    year = surveys.rows.year
    far = (year < panel_years.min() - MAX_YEAR_GAP) | (year > panel_years.max() + MAX_YEAR_GAP)
    problem = f", more than {MAX_YEAR_GAP} years from the panel's years. Correct it or remove it."
    surveys.rows.refuse("year", far, problem)


def _place(table: pd.DataFrame, names: Mapping[str, str], notes: list[str]) -> PanelRows:
    cells = convert.ids(table, names.get("area", "area"))
    area, labels = pd.factorize(np.array([cell.lstrip(_NESTING_MARKS) for cell in cells], object))
    year = convert.first_years(table, names.get("year", "year"), notes)
    rows = PanelRows(table, names, pd.Index(labels), area, year)
    surveys = pd.MultiIndex.from_arrays([year, _optional_texts(rows, "source")])
    return replace(rows, batches=surveys.factorize()[0])


def _optional_texts(rows: PanelRows, name: str) -> np.ndarray:
    if rows.offers(name):
        return convert.texts(rows.table, rows.column(name))
    return np.full(len(rows.table), "", object)


def _zones(rows: PanelRows, areas: Areas) -> list[frozenset[int]]:
    cells = list(zip(rows.ids[rows.zone], _optional_texts(rows, "area_type"), strict=True))
    found: dict[tuple[str, str], frozenset[int]] = {}
    for row, cell in enumerate(cells):
        if cell not in found:
            try:
                found[cell] = areas.zones(*cell)
            except InputError as error:
                raise InputError(f"{where(rows.table, row)}: {error}") from None
    return [found[cell] for cell in cells]


def _refuse_duplicates(surveys: SurveyRows) -> None:
    """Two names for the same zones may repeat one value, as a province of one zone does."""
    table = surveys.rows.table
    for batch in surveys.batches():
        first: dict[frozenset[int], int] = {}
        for row in batch:
            earlier = first.setdefault(surveys.zones[row], row)
            this, that = surveys.value(row), surveys.value(earlier)
            if earlier != row and (this.name == that.name or not this.value.repeats(that.value)):
                raise InputError(
                    f"{where(table, row)}: duplicate row for {this.name!r} in {this.year}, whose "
                    f"zones {row_name(table, earlier)} already gives. Keep one or, if they are "
                    "different surveys, name each in a column source."
                )


def _refuse_two_coverages(surveys: SurveyRows) -> None:
    cells = [pd.factorize(pd.Series(surveys.zones))[0], surveys.rows.year]
    first = pd.Series(surveys.coverage).groupby(cells).transform("first").to_numpy()
    problem = ", but an earlier row gives another for the same zones and year. Keep one."
    surveys.rows.refuse("coverage", np.abs(surveys.coverage - first) > 0, problem)


def _note_assumptions(surveys: SurveyRows, ages: str | None, notes: list[str]) -> None:
    rows, name = surveys.rows, short_source(surveys.rows.table)
    if ages is None and not rows.offers("ages") and surveys.measured.any():
        notes.append(
            phrase(
                "{source}: no ages are given, so the values were taken as those of ages 2 to 10. "
                "For children under five, add a column ages or set survey_ages.",
                source=name,
            )
        )
    if (empty := ~surveys.measured & np.isnan(surveys.coverage)).any():
        notes.append(
            phrase(
                "{source}: rows with no value were left out, for {areas}.",
                source=name,
                areas=some(rows.ids[np.unique(rows.zone[empty])]),
            )
        )
