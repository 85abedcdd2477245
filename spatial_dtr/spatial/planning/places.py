"""Find the zones, years and values by zone that a study names."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.allocation.constraints import Limit, Quantity
from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import phrase, reworded
from spatial_dtr.inputs import columns
from spatial_dtr.inputs.lookup import find_column, refuse, require_column
from spatial_dtr.inputs.names import Names, loose_key
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.planning.study.conditions import (
    LATEST_PREVALENCE,
    PREVALENCE,
    Where,
    alternatives,
    in_words,
)
from spatial_dtr.spatial.planning.study.place import Place
from spatial_dtr.spatial.planning.zone_columns import LatestPrevalence, ShadowingColumn, ZoneColumn


@dataclass(frozen=True)
class Places:
    panel: Panel
    horizon: int
    province_column: str
    start: int

    @property
    def years(self) -> np.ndarray:
        return self.start + np.arange(self.horizon)

    @cached_property
    def provinces(self) -> np.ndarray:
        """[zones]. Where the zones name no province, each is its own."""
        table = self.panel.attributes
        is_default = self.province_column == "province"
        if not is_default or (table is not None and find_column(table, "province")):
            return self._texts(self.province_column)
        return np.array(self.panel.names, object)

    def zones(self, place: Place) -> np.ndarray:
        """The numbers of its zones. There may be none only if it has a comparison or a boolean."""
        inside, is_test = np.ones(len(self.panel.ids), bool), False
        if place.zones:
            inside &= self._mask([self._zone(name) for name in place.zones])
        if place.province:
            inside &= self._mask(
                np.concatenate([*map(self.province_names.positions, place.province)])
            )
        if place.where and inside.any():
            tables = [
                [self._column(name).meeting(values, inside) for name, values in table.items()]
                for table in alternatives(place.where)
            ]
            inside &= np.any([np.all([met.zones for met in each], axis=0) for each in tables], 0)
            is_test = any(met.is_test for each in tables for met in each)
        if not (inside.any() or is_test):
            raise InputError(f"No zone is all of these: {describe(place)}.")
        return np.flatnonzero(inside)

    def limit(self, label: str, quantity: Quantity, place: Place, **bounds: Any) -> Limit:
        """On its zones and years. The label gains any years, and the zones if it has no name."""
        if not (place.is_everywhere or place.name):
            label = phrase("{limit} in {places}", limit=label, places=describe(place))
        if place.years:
            label = phrase("{limit} for {years:, }", limit=label, years=place.years)
        return Limit(label, quantity, self.zones(place), self.year_numbers(place.years), **bounds)

    def zones_called(self, name: str) -> list[int]:
        """The numbers of the zones that an id or a name may mean. An exact id means one."""
        ids, names = self.panel.ids, self._ids_then_names
        if name in ids:
            return [ids.get_loc(name)]
        return sorted({int(n) % len(ids) for x in names.matches(name) for n in names.positions(x)})

    @cached_property
    def province_names(self) -> Names:
        return Names(self.provinces, "province")

    def year_numbers(self, years: list[int] | None) -> np.ndarray:
        if outside := sorted(set(years or ()) - set(self.years.tolist())):
            raise InputError(
                reworded(
                    f"{outside[0]} is outside the plan, which runs from {self.years[0]} to "
                    f"{self.years[-1]}. Correct the year, or change `start` or `horizon`.",
                    phrase(
                        "A rule, a campaign or a budget is for {year}, but the plan would run from "
                        "{first} to {last}. Change that one, or the years planned.",
                        year=outside[0],
                        first=self.years[0],
                        last=self.years[-1],
                    ),
                )
            )
        return np.flatnonzero(np.isin(self.years, years or self.years))

    def by_zone(self, value: float | str, zones: np.ndarray, is_share: bool) -> np.ndarray:
        """For these `zones`: a number, or the zones' column of that name."""
        if not isinstance(value, str):
            return np.full(len(zones), float(value))
        table = self._attributes(value).iloc[zones]
        values = (
            columns.proportions(table, value, []) if is_share else columns.numbers(table, value)
        )
        problem = ", but must be 0 or more in every zone that it applies to."
        refuse(table, require_column(table, value), ~(values >= 0), problem)
        return values

    @cached_property
    def _ids_then_names(self) -> Names:
        return Names([*self.panel.ids, *self.panel.names], "zone")

    def _zone(self, name: str) -> int:
        found = self.zones_called(name)
        if not found:
            self._ids_then_names.require(name)
        if len(found) > 1:
            several = some(self.panel.ids[found])
            raise InputError(f"{name!r} names several zones: {several}. Use their ids.")
        return found[0]

    def _mask(self, zones: list[int] | np.ndarray) -> np.ndarray:
        inside = np.zeros(len(self.panel.ids), bool)
        inside[zones] = True
        return inside

    @cached_property
    def _columns(self) -> dict[str, ZoneColumn]:
        return {}

    def _column(self, name: str) -> ZoneColumn:
        if name not in self._columns:
            table = self.panel.attributes
            if not _means_prevalence(name):
                self._columns[name] = ZoneColumn(self._attributes(name), name)
            elif table is not None and find_column(table, name):
                self._columns[name] = ShadowingColumn(table, name)
            else:
                self._columns[name] = LatestPrevalence.of(self.panel, name)
        return self._columns[name]

    def _attributes(self, column: str) -> pd.DataFrame:
        if self.panel.attributes is None:
            raise InputError(f"The column {column!r} must come from the zones. Give the zones too.")
        return self.panel.attributes

    def _texts(self, column: str) -> np.ndarray:
        return columns.texts(self._attributes(column), column)


def reads_prevalence(rules: Iterable[Place]) -> bool:
    """Whether any of them has a condition on prevalence."""
    tables = (table for rule in rules if rule.where for table in alternatives(rule.where))
    return any(_means_prevalence(name) for table in tables for name in table)


def apart_from_prevalence(where: Where) -> Where:
    """A condition that holds wherever `where` could, whatever the prevalence."""
    tables: list = [
        {name: values for name, values in table.items() if not _means_prevalence(name)}
        for table in alternatives(where)
    ]
    return tables if all(tables) else {}


def _means_prevalence(name: str) -> bool:
    return loose_key(name) in map(loose_key, (PREVALENCE, LATEST_PREVALENCE))


def describe(place: Place) -> str:
    """Its zones, in words that can follow "in"."""
    named = some([*(place.province or ()), *(place.zones or ())], 3)
    if not place.where:
        return named
    return phrase(
        "{places} where {condition}",
        places=named or phrase("the zones"),
        condition=in_words(place.where),
    )


def named(noun: str, place: Place) -> str:
    return phrase("{limit} {name!r}", limit=noun, name=place.name) if place.name else noun
