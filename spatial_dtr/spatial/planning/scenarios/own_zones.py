"""The zone and the province of each row of a ministry's plan, found by the cells' values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.lookup import refuse, short_source, source
from spatial_dtr.inputs.matching import respelling_notes
from spatial_dtr.inputs.name_columns import NameColumn
from spatial_dtr.inputs.names import Names, loose_key, whole_number
from spatial_dtr.inputs.spellings import spellings
from spatial_dtr.spatial.planning.places import Places
from spatial_dtr.spatial.planning.scenarios.own_headers import Headers, key_for

_ID_LABELS = "id", "zone", "code"


@dataclass(frozen=True, eq=False)
class RowZones:
    """For each row, the zones that its cell in `column` may mean, and its province or ""."""

    column: str
    candidates: list[list[int]]
    province_column: str | None
    provinces: np.ndarray

    @classmethod
    def of(cls, headers: Headers, places: Places) -> Self:
        column = _zone_column(headers, places)
        above = _province_column(headers, places, column)
        cells = headers.cells[above] if above else np.full(len(headers.table), "", object)
        provinces = np.array([province_called(cell, places) for cell in cells], object)
        return cls(column, _candidates(headers.cells[column], places), above, provinces)

    def located(
        self, headers: Headers, places: Places, used: np.ndarray, notes: list[str]
    ) -> np.ndarray:
        """[rows] the zone of each row that is `used`, and -1 for any other."""
        table, cells, panel = headers.table, headers.cells[self.column], places.panel
        unknown = used & np.array([not each for each in self.candidates])
        if unknown.any():
            nearest = Names([*panel.ids, *panel.names], "zone").nearest(cells[unknown][0])
            hint = f" Did you mean {nearest!r}?" if nearest else ""
            also = f" Also unknown: {some(cells[unknown][1:])}." * (int(unknown.sum()) > 1)
            problem = f", which is not one of the study's zones.{hint}{also} Correct the name."
            refuse(table, self.column, unknown, problem)
        notes += respelling_notes(table, filter(whole_number, cells[used]), panel.ids)
        zones, provinces, inherited = np.full(len(table), -1), self._carried_down(headers), []
        for row in np.flatnonzero(used).tolist():
            found = self.candidates[row]
            if province := provinces[row] if len(found) > 1 else self.provinces[row]:
                found = [zone for zone in found if places.provinces[zone] == province]
                inherited += [] if self.provinces[row] else [cells[row]]
            if len(found) != 1:
                problem = self._unclear(places, row, province, found)
                refuse(table, self.column, np.arange(len(table)) == row, problem)
            zones[row] = found[0]
        if inherited:
            notes.append(
                phrase(
                    "{source}: the province of {names} was taken from the rows above.",
                    source=short_source(table),
                    names=some(dict.fromkeys(inherited)),
                )
            )
        return zones

    def _carried_down(self, headers: Headers) -> np.ndarray:
        """A merged cell is saved in its first row alone."""
        if self.province_column is None:
            return self.provinces
        written = headers.cells[self.province_column] != ""
        return pd.Series(self.provinces).where(written).ffill().fillna("").to_numpy()

    def _unclear(self, places: Places, row: int, province: str, found: list[int]) -> str:
        if not found:
            known = some(dict.fromkeys(places.provinces[self.candidates[row]]))
            return f", which is in {known}, and not in {province!r}. Correct one or the other."
        remedy = "Write its id" + ("" if province else ", or give each row's province in a column")
        return f", which could be any of {some(places.panel.ids[found])}. {remedy}."


def province_called(name: str, places: Places) -> str:
    """The one province that `name` means, or ""."""
    found = places.province_names.matches(name) if name else []
    return found[0] if len(found) == 1 else ""


def _candidates(cells: np.ndarray, places: Places) -> list[list[int]]:
    """The zones that each cell may mean, as written or else without codes and kinds of unit."""
    names = NameColumn("name", np.array(places.panel.names, object), of_parents=False)
    found = {
        cell: places.zones_called(cell) or names.find(keys)
        for cell, keys in spellings(cells).items()
    }
    return [found.get(cell, []) for cell in cells]


def _zone_column(headers: Headers, places: Places) -> str:
    """The column that names the most zones. Equals must agree."""
    if own := headers.given("zone") or headers.labelled(["zone_id"]):
        return own[0]
    found, counts, numbered = {}, {}, []
    for name, cells in headers.cells.items():
        found[name] = _candidates(cells, places)
        matched = {cell for cell, zones in zip(cells, found[name], strict=True) if zones}
        # Row numbers, ticks and counts of nets can all pass for ids that are numbers.
        if matched and all(map(whole_number, matched)) and loose_key(str(name)) not in _ID_LABELS:
            numbered.append(name)
        elif matched:
            counts[name] = len({zone for zones in found[name] for zone in zones})
    if not counts and numbered:
        raise headers.unclear("zone", numbered)
    if not counts:
        raise InputError(
            f"No column of {source(headers.table)} has the ids or the names of the study's zones, "
            f"such as {some(places.panel.names[:3])}. Add one."
        )
    best = [name for name in counts if counts[name] == max(counts.values())]
    rows = zip(*(found[name] for name in best), strict=True)
    if any(all(row) and not set.intersection(*map(set, row)) for row in rows):
        raise headers.unclear("zone", best)
    return min(best, key=lambda name: sum(map(len, found[name])))  # ids, before names with twins


def _province_column(headers: Headers, places: Places, zone_column: str) -> str | None:
    """Of the columns that mostly name provinces, the one that does so in the most rows."""
    if tuple(places.provinces) == places.panel.names:  # each zone is its own province
        if given := headers.given("province"):
            raise InputError(
                f"The zones have no provinces. Remove {key_for('province', given[0])}."
            )
        return None
    if "province" in headers.named:
        return next(iter(headers.given("province")), None)
    counts, most = {}, 3 * len(set(places.provinces)) + 10  # with room for rows of subtotals
    for name, cells in headers.cells.items():
        if name != zone_column and len(distinct := set(cells) - {""}) <= most:
            known = {cell for cell in distinct if province_called(cell, places)}
            count = sum(cell in known for cell in cells)
            is_named = not all(map(whole_number, known)) or loose_key(str(name)) == "province"
            if is_named and 2 * count >= np.sum(cells != "") > 0:
                counts[name] = count
    return max(counts, key=counts.__getitem__, default=None)
