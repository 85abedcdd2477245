"""What a map of a table shows, whatever its format: each zone's colour and text in each year."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs import columns
from spatial_dtr.inputs.lookup import find_column, require_column, source
from spatial_dtr.inputs.matching import locate
from spatial_dtr.inputs.numerals import with_marks
from spatial_dtr.inputs.tables import unguarded
from spatial_dtr.report.table_map import scales, zone_rows


class MapFrame(NamedTuple):
    """One year, or the whole of a table without years. Lists are [zones], None for no data."""

    label: str
    fills: list[str | None]
    texts: list[str | None]

    @property
    def gaps(self) -> int:
        """The number of zones with no data."""
        return self.fills.count(None)


@dataclass(frozen=True)
class Choropleth:
    """All that a map shows: the tidy `zones`, a frame for each year, and their one scale."""

    zones: pd.DataFrame
    frames: list[MapFrame]
    scale: scales.Scale
    title: str
    subtitle: str
    synthetic: bool

    @property
    def undrawn(self) -> int:
        """The number of zones with no shape."""
        return int(self.zones.geometry.is_empty.sum())


def choropleth(
    table: pd.DataFrame,
    zones: pd.DataFrame,
    column: str,
    notes: list[str],
    *,
    id_column: str | None,
    zone_column: str | None,
    where: Mapping[str, object] | None,
    year: int | None,
    unit: str | None,
    title: str | None,
    synthetic: bool,
) -> Choropleth:
    """The map of the table's `column` on tidy `zones`. The options are those of `draw_map`."""
    where = where or {}
    table = zone_rows.filtered(with_marks(table.rename(columns=str)), where)
    column = require_column(table, column)
    if not scales.has_values(table, column):
        raise InputError(f"{source(table)}: {column} is empty in every row. Map another column.")
    key = require_column(
        table, zone_column or zone_rows.zone_column(table, zones, id_column, column)
    )
    positions = locate(table, key, zones, source(zones), notes)
    years = _years(table, column, year)
    zone_rows.refuse_repeats(table, years * len(zones) + positions, key, column)
    scale, *painted = scales.paint(table, column, unit, notes)
    frames, cells = [], np.array(painted, object)
    for each in np.unique(years) if year is None else [year]:
        rows, spread = years == each, np.full((2, len(zones)), None)
        spread[:, positions[rows]] = cells[:, rows]
        frames.append(MapFrame(_year_label(table[rows], each), *spread.tolist()))
    notes += _gap_notes(frames, zones)
    choices = [f"{name}: {value}" for name, value in where.items() if name.lower() != "year"]
    choices += [frames[0].label] if len(frames) == 1 else []
    heading = title or _heading(column)
    subtitle = ", ".join(filter(None, choices))
    return Choropleth(zones, frames, scale, heading, subtitle, synthetic or _is_synthetic(table))


def _years(table: pd.DataFrame, mapped: str, chosen: int | None) -> np.ndarray:
    """Each row's year [rows], which is 0 in a table without years."""
    name = next(filter(None, (find_column(table, x) for x in ("year", "année", "annee"))), None)
    if chosen is None and name in (None, mapped):
        return np.zeros(len(table), int)
    years = columns.years(table, name or "year")
    if chosen is not None and chosen not in years:
        raise InputError(
            f"{source(table)} has no row for {chosen}. Choose from {some(np.unique(years), 30)}."
        )
    return years


def _year_label(rows: pd.DataFrame, year: int) -> str:
    """The year as text, marked as the decision or as expected where the rows are a plan's."""
    status = set(columns.texts(rows, "status")) if find_column(rows, "status") else set()
    marked = status in ({"decision"}, {"expected"})
    return "" if not year else f"{year} ({status.pop()})" if marked else str(year)


def _heading(column: str) -> str:
    words = unguarded(column).replace("_", " ")
    return words[:1].upper() + words[1:]


def _is_synthetic(table: pd.DataFrame) -> bool:
    marked = find_column(table, "source")
    return marked is not None and bool(columns.labels(table, marked).eq("synthetic").any())


def _gap_notes(frames: list[MapFrame], zones: pd.DataFrame) -> list[str]:
    lacking = zones.index[pd.isna(np.array([frame.fills for frame in frames], object)).any(axis=0)]
    when = " in one year or more" if len(frames) > 1 else ""
    note = f"No data{when} for {len(lacking):,} of {len(zones):,} zones: {some(lacking)}."
    return [note] if len(lacking) else []
