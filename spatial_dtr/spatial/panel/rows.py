"""Placing the rows of a long table on a grid of zones by years."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs import columns as convert
from spatial_dtr.inputs import lookup
from spatial_dtr.inputs.lookup import find_column, require_column, short_source, source, where
from spatial_dtr.inputs.matching import locate, naming_column
from spatial_dtr.inputs.numerals import is_blank
from spatial_dtr.inputs.units import Unit
from spatial_dtr.inputs.zones import MAX_CELLS

MAX_YEAR_GAP = 20
_MEASURES = "year", "prevalence", "coverage", "population", "tested", "positive", "cases", "tests"


@dataclass(frozen=True, eq=False)
class PanelRows:
    """A table with one row for each zone and year.

    `zone` [rows] holds positions in `ids`, and `year` [rows] calendar years. `names` maps our
    column names to the user's. `batches` [rows] labels rows that must have the same units.
    `units` has the columns' units that are known, by our names. `flag` is what `--unit` puts
    before those names, or None if that flag does not reach this table.
    """

    table: pd.DataFrame
    names: Mapping[str, str]
    ids: pd.Index
    zone: np.ndarray
    year: np.ndarray
    batches: np.ndarray | None = None
    units: Mapping[str, Unit] = field(default_factory=dict)
    flag: str | None = None

    def has(self, name: str) -> bool:
        return find_column(self.table, self.names.get(name, name)) is not None

    def offers(self, name: str, covariates: Sequence[str] = ()) -> bool:
        """Whether an optional column has values, and the user gave it no other meaning."""
        column = find_column(self.table, self.names.get(name, name))
        if column is None or is_blank(self.table[column]):
            return False
        others = [theirs for ours, theirs in self.names.items() if ours != name]
        others += [self.names.get(covariate, covariate) for covariate in covariates]
        return all(find_column(self.table, other) != column for other in others)

    def column(self, name: str) -> str:
        return require_column(self.table, self.names.get(name, name))

    def proportions(self, name: str, notes: list[str], excess: float = 0) -> np.ndarray:
        column, groups = self.column(name), (self.zone, self.year)
        measure = "prevalence" if name.startswith("prevalence") else name
        flag, unit = "" if self.flag is None else self.flag + measure, self.units.get(name)
        return convert.proportions(
            self.table, column, notes, groups, excess, self.batches, unit, flag
        )

    def counts(self, name: str) -> np.ndarray:
        return convert.counts(self.table, self.column(name), self.units.get(name))

    def refuse(self, name: str, bad: np.ndarray, problem: str) -> None:
        if bad.any():
            lookup.refuse(self.table, self.column(name), bad, problem)

    def tally(self, among: np.ndarray) -> dict[str, object]:
        """For a note: the table's name, and the `count` of true cells in `among`, of a `total`."""
        return {"source": short_source(self.table), "count": among.sum(), "total": among.size}

    def years_up_to(self, years: np.ndarray) -> np.ndarray:
        """The consecutive `years`, after any earlier ones that the table has."""
        return np.arange(min(self.year.min(), years[0]), years[-1] + 1)

    def spread(self, values: np.ndarray, years: np.ndarray) -> np.ndarray:
        """`values` [rows] as [zones, years] for consecutive `years`; NaN where there is no row."""
        grid = np.full((len(self.ids), len(years)), np.nan)
        inside = (self.year >= years[0]) & (self.year <= years[-1])
        grid[self.zone[inside], self.year[inside] - years[0]] = values[inside]
        return grid


def zone_column(
    table: pd.DataFrame,
    names: Mapping[str, str],
    id_column: str | None,
    zones: pd.DataFrame | None = None,
) -> str:
    """`zone_id`, or the column called `id_column`, or else the one that names most `zones`."""
    name = names.get("zone_id", "zone_id")
    found = find_column(table, name) or (id_column and find_column(table, id_column))
    if not found and zones is not None:
        measures = [find_column(table, names.get(each, each)) for each in _MEASURES]
        found = naming_column(table, [each for each in table if each not in measures], zones)
    return found or find_column(table, "id") or require_column(table, name)


def place_rows(
    table: pd.DataFrame,
    names: Mapping[str, str],
    id_column: str | None,
    zones: pd.DataFrame,
    known_from: str,
    notes: list[str],
) -> PanelRows:
    """Find each row's year, and its zone among `zones`, which are indexed by id.

    Two rows for one cell are refused.
    """
    notes.extend(table.attrs.get("notes", ()))
    year = convert.years(table, names.get("year", "year"))
    names = {**names, "zone_id": zone_column(table, names, id_column, zones)}
    zone = locate(table, names["zone_id"], zones, known_from, notes)
    rows = PanelRows(table, names, zones.index, zone, year)
    _refuse_duplicates(rows)
    _check_span(rows)
    return rows


def _refuse_duplicates(rows: PanelRows) -> None:
    cells = pd.Index(rows.year * len(rows.ids) + rows.zone)
    repeats = np.flatnonzero(cells.duplicated())
    if repeats.size:
        row = repeats[0]
        earlier = lookup.row_name(rows.table, int(np.argmax(cells == cells[row])))
        count = f" {repeats.size:,} rows are duplicates." if repeats.size > 1 else ""
        raise InputError(
            f"{where(rows.table, row)}: duplicate row for zone {rows.ids[rows.zone[row]]!r} in "
            f"{rows.year[row]}, which {earlier} already gives. Keep one row for each zone and "
            f"year, and give different zones different ids.{count}"
        )


def _check_span(rows: PanelRows) -> None:
    """Refuse a year far from all the others, as a typing error, and too large a grid."""
    years = np.unique(rows.year)
    if not years.size:
        return
    era = np.cumsum(np.diff(years, prepend=years[0]) > MAX_YEAR_GAP)
    row_era = era[np.searchsorted(years, rows.year)]
    problem = f", more than {MAX_YEAR_GAP} years from the other years. Correct it or remove it."
    rows.refuse("year", row_era != np.bincount(row_era, minlength=1).argmax(), problem)
    if len(rows.ids) * (years[-1] - years[0] + 1) > MAX_CELLS:
        raise InputError(
            f"{source(rows.table)} covers {len(rows.ids):,} zones from {years[0]} to "
            f"{years[-1]}, over the limit of {MAX_CELLS:,} zone-years. Keep fewer years."
        )


def interpolate(grid: np.ndarray) -> np.ndarray:
    """Fill NaN in [zones, years] along straight lines within each zone, and level at the ends."""
    filled, steps = grid.copy(), np.arange(grid.shape[1])
    known = ~np.isnan(grid)
    for zone in np.flatnonzero(known.any(axis=1) & ~known.all(axis=1)):
        filled[zone] = np.interp(steps, steps[known[zone]], grid[zone, known[zone]])
    return filled
