"""The zones that a survey's area names."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.lookup import find_column, require_column, short_source
from spatial_dtr.inputs.names import Names, fold
from spatial_dtr.spatial.panel.rows import PanelRows

_WHOLE_COUNTRY = "national", "total"
_IDS = Names(["zone", "zone_id", "id"], "column")
_SEPARATORS = "+|;,"


def provinces_of(
    rows: PanelRows, zones: pd.DataFrame | None, column: str, notes: list[str]
) -> np.ndarray | None:
    """[zones] each zone's province, from the zones or else the panel; "" if it has none.

    None if neither table names provinces.
    """
    if zones is not None and find_column(zones, column):
        return texts(zones, column)
    if rows.offers(column):
        return _latest_provinces(rows, column, notes)
    return None if zones is None or column == "province" else texts(zones, column)


def _latest_provinces(rows: PanelRows, column: str, notes: list[str]) -> np.ndarray:
    cells = pd.Series(texts(rows.table, rows.column(column)), rows.zone, object)
    cells = cells.iloc[np.argsort(rows.year, kind="stable")]
    by_zone = cells.mask(cells == "").groupby(level=0)
    if (moved := by_zone.nunique().to_numpy() > 1).any():
        notes.append(
            phrase(
                "{source}: {column} changes over the years for {zones}. The latest was used.",
                source=short_source(rows.table),
                column=column,
                zones=some(rows.ids[moved]),
            )
        )
    return by_zone.last().fillna("").to_numpy(object)


class _Level:
    """The areas that some columns of the zones name."""

    def __init__(self, columns: dict[str, np.ndarray]) -> None:
        self._areas: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for column, values in columns.items():
            for zone in np.flatnonzero(values != ""):
                self._areas[values[zone]][column].append(int(zone))
        self.names = Names(self._areas, "area")

    def zones(self, name: str) -> frozenset[int] | None:
        meanings = {
            frozenset(zones): f"the {column} {found!r} (zones: {len(zones)})"
            for found in self.names.matches(name)
            for column, zones in self._areas[found].items()
        }
        if len(meanings) > 1:
            raise InputError(
                f"the area {name!r} could be {' or '.join(meanings.values())}. Write it exactly, "
                "or add a column area_type that says 'zone' or names a column of the zones."
            )
        return next(iter(meanings), None)


class Areas:
    """Finds areas among the zones' ids, provinces and other `columns`, and then their names."""

    def __init__(
        self,
        ids: pd.Index,
        zones: pd.DataFrame | None,
        provinces: np.ndarray | None,
        province_column: str,
        columns: Sequence[str] = (),
    ) -> None:
        self._ids, self._zones = ids.to_numpy(object), zones
        self._provinces = {} if provinces is None else {province_column: provinces}
        named = {"zone": self._ids} | {name: self._column(name) for name in columns}
        self._levels = [_Level(named | self._provinces)]
        if zones is not None and "name" in zones.columns:
            self._levels.append(_Level({"zone": texts(zones, "name")}))

    def zones(self, cell: str, area_type: str = "") -> frozenset[int]:
        """The zones of one area, or of a list of them. `area_type` is the only column to search."""
        levels = self._levels_of(area_type) if area_type else self._levels
        if whole := _first_match(cell, levels):
            return whole
        if fold(cell) in _WHOLE_COUNTRY:
            return frozenset(range(len(self._ids)))
        return frozenset().union(*(self._require(part, levels) for part in _listed(cell, levels)))

    @property
    def known(self) -> list[str]:
        """The zones' ids and their provinces."""
        return [*self._ids, *(name for each in self._provinces.values() for name in each)]

    def _levels_of(self, area_type: str) -> list[_Level]:
        if _IDS.matches(area_type):
            return [_Level({"zone": self._ids}), *self._levels[1:]]
        if fold(area_type) in _WHOLE_COUNTRY:
            return self._levels
        return [_Level({area_type: self._column(area_type)})]

    def _column(self, name: str) -> np.ndarray:
        if name in self._provinces:
            return self._provinces[name]
        if self._zones is None:
            raise InputError(f"Areas are named by the zones' column {name!r}. Give the zones.")
        return texts(self._zones, require_column(self._zones, name))

    def _require(self, name: str, levels: list[_Level]) -> frozenset[int]:
        if zones := _first_match(name, levels):
            return zones
        nearest = [found for level in levels if (found := level.names.nearest(name))]
        guess = f" Did you mean {some(nearest[:1])}?" if nearest else ""
        problem = f"it is neither a zone nor a province.{guess} Correct it"
        if not self._provinces:
            problem = (
                f"it is not a zone, and the zones have no provinces.{guess} Give the zones or the "
                "panel a column province, or name yours in province_column. Otherwise correct it"
            )
        raise InputError(
            f"unknown area {name!r}: {problem}, list its zones with commas between them, or name "
            "in area_columns the zones' column that has it. Write 'national' for all the zones."
        )


def _listed(cell: str, levels: list[_Level]) -> list[str]:
    """The names in a list. Where one separator gives exact names, they may hold the others."""
    for marks in (*_SEPARATORS, _SEPARATORS):
        parts = [part.strip() for part in re.split(f"[{marks}]", cell) if part.strip()]
        if parts and all(
            any(part in each.names.matches(part) for each in levels) for part in parts
        ):
            break
    return parts or [cell]


def _first_match(name: str, levels: list[_Level]) -> frozenset[int] | None:
    return next(filter(None, (level.zones(name) for level in levels)), None)
