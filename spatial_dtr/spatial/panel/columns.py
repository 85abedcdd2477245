"""Population and covariates as arrays without gaps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.columns import numbers
from spatial_dtr.inputs.lookup import find_column, refuse, short_source, source
from spatial_dtr.inputs.names import Names
from spatial_dtr.inputs.numerals import NO_DATA_CODES, is_blank
from spatial_dtr.spatial.panel.gaps import Unfilled
from spatial_dtr.spatial.panel.populations import Populations
from spatial_dtr.spatial.panel.rows import PanelRows, interpolate

WEATHER = (
    *("temperature", "temperature_annual", "precipitation", "precipitation_annual"),
    *("rainfall", "rainfall_annual"),
)
_WEATHER = Names(WEATHER, "column")


@dataclass(frozen=True, eq=False)
class PanelTables:
    """Where values come from: the panel, then the tidy zones; `future` gives later years."""

    rows: PanelRows
    zones: pd.DataFrame | None = None
    future: PanelRows | None = None

    def zone_column(self, name: str) -> str | None:
        if self.zones is None:
            return None
        return find_column(self.zones, self.rows.names.get(name, name))

    def has(self, name: str) -> bool:
        return self.rows.has(name) or self.zone_column(name) is not None

    def has_values(self, name: str) -> bool:
        """Whether the column exists and is not empty throughout."""
        if self.rows.has(name) and not is_blank(self.rows.table[self.rows.column(name)]):
            return True
        column = self.zone_column(name)
        return self.zones is not None and column is not None and not is_blank(self.zones[column])

    def by_year(
        self, name: str, read: Callable[[PanelRows], np.ndarray], first: int, last_year: int
    ) -> np.ndarray:
        """[zones, years] from `first` to the last year with a value; NaN where there is none.

        `read` gives a table's values [rows]. `future` counts only after `last_year`, and wins.
        """
        found = [(self.rows, read(self.rows))] if self.rows.has(name) else []
        if self.future is not None and self.future.has(name):
            later = np.where(self.future.year > last_year, read(self.future), np.nan)
            found.append((self.future, later))
        return _overlaid(found, np.arange(first, _last_year(found, last_year) + 1), self.rows)

    @property
    def label(self) -> str:
        zones = "" if self.zones is None else f" or {source(self.zones)}"
        return source(self.rows.table) + zones


def fill_history(
    rows: PanelRows,
    values: Unfilled,
    later: np.ndarray,
    years: np.ndarray,
    name: str,
    notes: list[str],
) -> np.ndarray:
    """[zones, years]. A zone with no value so far takes its first `later` one, or else is NaN."""
    filled = values.filled(len(years))
    if later.size:
        filled = np.where(np.isnan(filled), interpolate(later)[:, :1], filled)
    standing = np.isnan(values.given).all(axis=1) & ~np.isnan(values.standing)
    gaps = np.isnan(values.given[:, -len(years) :]) & ~np.isnan(filled) & ~standing[:, None]
    if gaps.any():
        notes.append(
            phrase(
                "{source}: missing {column} was interpolated within the zone in {count:,} of "
                "{total:,} zone-years, for {zones}.",
                column=name,
                zones=some(rows.ids[gaps.any(axis=1)]),
                **rows.tally(gaps),
            )
        )
        _note_held(rows, ~np.isnan(values.given).all(axis=0), years, name, notes)
    return filled


def _note_held(
    rows: PanelRows, known: np.ndarray, years: np.ndarray, name: str, notes: list[str]
) -> None:
    """`known` [earlier years + years] marks the years in which any zone has a value."""
    inside = np.maximum.accumulate(known) & np.maximum.accumulate(known[::-1])[::-1]
    if (held := ~inside[-len(years) :]).any():
        notes.append(
            phrase(
                "{source}: {column} does not reach {years}, so the nearest year's was kept.",
                source=short_source(rows.table),
                column=name,
                years=some(years[held]),
            )
        )


def read_populations(tables: PanelTables, last_year: int, notes: list[str]) -> Populations | None:
    """The populations of all three tables, or None if none has any."""
    rows, zones, first = tables.rows, tables.zones, min(tables.rows.year.min(), last_year)
    given = tables.by_year("population", lambda rows: rows.counts("population"), first, last_year)
    undated = np.full(len(rows.ids), np.nan)
    if zones is not None and "population" in zones.columns:
        undated = zones["population"].to_numpy(float)
    populations = Populations(first + np.arange(given.shape[1]), given, undated, last_year)
    latest = populations.latest()
    absent = np.isnan(latest)
    if absent.all():
        notes.append(phrase("No population was given, so every zone counts equally."))
        return None
    if absent.any() or not latest.any():
        lacking = some(rows.ids[absent]) if absent.any() else "any zone: every value is 0"
        raise InputError(
            f"There is no population in {tables.label} for {lacking}. Give it for every zone, "
            "or remove the column so that zones count equally."
        )
    _note_populations(tables, populations, notes)
    return populations


def _note_populations(tables: PanelTables, populations: Populations, notes: list[str]) -> None:
    rows, year, from_zones = tables.rows, populations.last_year, populations.from_zones
    since = populations.base(year)[1]
    if since.min() < year:
        notes.append(
            phrase(
                "{source}: where population is missing for {year}, the latest known value was "
                "used, from as far back as {earliest}.",
                source=short_source(rows.table),
                year=year,
                earliest=since.min(),
            )
        )
    if from_zones.any() and not np.isnan(populations.given).all():
        notes.append(
            phrase(
                "Population comes from {source} for {zones}.",
                source=short_source(tables.zones),
                zones=some(rows.ids[from_zones]),
            )
        )
    if since.max() > year:
        notes.append(
            phrase(
                "There is no population up to {year} for {zones}, so a later one was brought "
                "back at the rate of growth.",
                year=year,
                zones=some(rows.ids[since > year]),
            )
        )
    elif populations.years[-1] > year:
        notes.append(
            phrase(
                "Populations after {year}, the last year with prevalence, are projections: none "
                "is used for a year before its own.",
                year=year,
            )
        )


def read_columns(
    tables: PanelTables, names: list[str], years: np.ndarray, notes: list[str]
) -> tuple[dict[str, np.ndarray], dict[str, Unfilled]]:
    """Each named column as [zones, years + future years], and the past that was given of it."""
    dated = [rows for rows in (tables.rows, tables.future) if rows is not None]
    given = {
        name: [(rows, _measured(rows.table, rows.column(name))) for rows in dated if rows.has(name)]
        for name in names
    }
    last = max((_last_year(found, years[-1]) for found in given.values()), default=years[-1])
    later = np.arange(years[-1] + 1, last + 1)
    columns, unfilled = {}, {}
    for name, found in given.items():
        future = _overlaid(found, later, tables.rows)
        unfilled[name] = _given_past(tables, name, dict(found).get(tables.rows), years, notes)
        past = fill_history(tables.rows, unfilled[name], future, years, name, notes)
        if (absent := np.isnan(past[:, 0])).any():
            raise InputError(
                f"There is no {name} in {tables.label} for {some(tables.rows.ids[absent])}. "
                f"Give each zone a value in at least one year, or do without {name}."
            )
        columns[name] = np.hstack([past, _future(future, name, past, notes)])
    return columns, unfilled


def _last_year(found: list[tuple[PanelRows, np.ndarray]], at_least: int) -> int:
    """The last year in which any of the tables has a value."""
    known = (rows.year[~np.isnan(values)].max(initial=at_least) for rows, values in found)
    return int(max(known, default=at_least))


def _overlaid(
    found: list[tuple[PanelRows, np.ndarray]], years: np.ndarray, panel: PanelRows
) -> np.ndarray:
    """[zones, years]; of two tables that give a cell, the later in `found` wins."""
    grid = np.full((len(panel.ids), len(years)), np.nan)
    for rows, values in found if years.size else ():
        above = rows.spread(values, years)
        grid = np.where(np.isnan(above), grid, above)
    return grid


def _measured(table: pd.DataFrame, column: str) -> np.ndarray:
    values = numbers(table, column)
    no_data = np.isin(values, NO_DATA_CODES)
    refuse(table, column, no_data, ", a code for no data. Leave the cell empty.")
    return values


def _given_past(
    tables: PanelTables, name: str, values: np.ndarray | None, years: np.ndarray, notes: list[str]
) -> Unfilled:
    rows = tables.rows
    values = np.full(len(rows.table), np.nan) if values is None else values
    given = rows.spread(values, rows.years_up_to(years))
    absent, standing = np.isnan(given).all(axis=1), np.full(len(rows.ids), np.nan)
    if absent.any() and (column := tables.zone_column(name)) is not None:
        standing = _measured(tables.zones, column)
        if not absent.all():
            notes.append(
                phrase(
                    "{column} comes from the zones for {zones}.",
                    column=name,
                    zones=some(rows.ids[absent]),
                )
            )
    return Unfilled(given, standing)


def _future(future: np.ndarray, name: str, past: np.ndarray, notes: list[str]) -> np.ndarray:
    """`future` [zones, later years] with its gaps filled."""
    if np.ptp(past, axis=1).any():
        rule = phrase("historical mean") if is_weather(name) else phrase("last historical value")
        notes.append(
            phrase(
                "Future {column} is the zone's {rule} wherever it was not supplied.",
                column=name,
                rule=rule,
            )
        )
    return np.where(np.isnan(future), assumed(name, past)[:, None], future)


def assumed(name: str, past: np.ndarray) -> np.ndarray:
    """[zones] a column's value in a year for which none is given, from `past` [zones, years].

    Weather returns to its mean. Anything else, such as spraying or poverty, stays where it is.
    """
    return past.mean(axis=1) if is_weather(name) else past[:, -1]


def is_weather(name: str) -> bool:
    return bool(_WEATHER.matches(name))
