"""The zones that a survey's area names."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.lookup import find_column, require_column
from spatial_dtr.inputs.names import Names, fold

_WHOLE_COUNTRY = "national", "total"
_IDS = Names(["zone", "zone_id", "id"], "column")
_SEPARATOR = re.compile(r"[,;|+]")


def provinces_of(zones: pd.DataFrame | None, column: str) -> np.ndarray | None:
    """[zones] each zone's province, "" if it has none; None if the zones name no provinces."""
    if zones is None or (column == "province" and not find_column(zones, column)):
        return None
    return texts(zones, column)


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
        province_column: str,
        columns: Sequence[str] = (),
    ) -> None:
        self._ids, self._zones = ids.to_numpy(object), zones
        named = {"zone": self._ids} | {name: self._column(name) for name in columns}
        if (provinces := provinces_of(zones, province_column)) is not None:
            named[province_column] = provinces
        self._levels = [_Level(named)]
        if zones is not None and "name" in zones.columns:
            self._levels.append(_Level({"zone": texts(zones, "name")}))

    def zones(self, cell: str, area_type: str = "") -> frozenset[int]:
        """The zones of one area, or of a list of them. `area_type` is the only column to search."""
        levels = self._levels_of(area_type) if area_type else self._levels
        if whole := _first_match(cell, levels):
            return whole
        if fold(cell) in _WHOLE_COUNTRY:
            return frozenset(range(len(self._ids)))
        parts = [part.strip() for part in _SEPARATOR.split(cell) if part.strip()] or [cell]
        return frozenset().union(*(_require(part, levels) for part in parts))

    def _levels_of(self, area_type: str) -> list[_Level]:
        if _IDS.matches(area_type):
            return [_Level({"zone": self._ids}), *self._levels[1:]]
        if fold(area_type) in _WHOLE_COUNTRY:
            return self._levels
        return [_Level({area_type: self._column(area_type)})]

    def _column(self, name: str) -> np.ndarray:
        if self._zones is None:
            raise InputError(f"Areas are named by the zones' column {name!r}. Give the zones.")
        return texts(self._zones, require_column(self._zones, name))


def _first_match(name: str, levels: list[_Level]) -> frozenset[int] | None:
    return next(filter(None, (level.zones(name) for level in levels)), None)


def _require(name: str, levels: list[_Level]) -> frozenset[int]:
    if zones := _first_match(name, levels):
        return zones
    nearest = [found for level in levels if (found := level.names.nearest(name))]
    guess = f" Did you mean {some(nearest[:1])}?" if nearest else ""
    raise InputError(
        f"unknown area {name!r}: it is neither a zone nor a province.{guess} Correct it, list its "
        "zones with commas between them, or name in area_columns the zones' column that has it. "
        "Write 'national' for all the zones."
    )
