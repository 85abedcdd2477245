"""Find the zones, years and values by zone that a study names."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import pandas as pd

from spatial_dtr.errors import InputError, some
from spatial_dtr.inputs import columns
from spatial_dtr.inputs.lookup import find_column, refuse, require_column
from spatial_dtr.inputs.matching import plain
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.studies.programme import Place


@dataclass(frozen=True)
class Places:
    panel: Panel
    horizon: int
    province_column: str | None

    @property
    def years(self) -> np.ndarray:
        return self.panel.years[-1] + 1 + np.arange(self.horizon)

    @cached_property
    def provinces(self) -> np.ndarray:
        """[zones]. Where the zones name no province, each is its own."""
        table = self.panel.attributes
        if self.province_column or (table is not None and find_column(table, "province")):
            return self._texts(self.province_column or "province")
        return np.array(self.panel.names, object)

    def zones(self, place: Place) -> np.ndarray:
        """The numbers of its zones."""
        inside = np.ones(len(self.panel.ids), bool)
        if place.zones:
            inside &= np.any([self._zone(name) for name in place.zones], axis=0)
        groups = [(name, self._texts(name), values) for name, values in place.where.items()]
        groups += [("province", self.provinces, place.province)] if place.province else []
        for noun, values, wanted in groups:
            inside &= np.any([_matching(noun, values, each) for each in wanted], axis=0)
        if not inside.any():
            raise InputError(f"No zone is all of these: {describe(place)}.")
        return np.flatnonzero(inside)

    def year_numbers(self, years: list[int] | None) -> np.ndarray:
        if outside := sorted(set(years or ()) - set(self.years.tolist())):
            raise InputError(
                f"{outside[0]} is outside the plan, which runs from {self.years[0]} to "
                f"{self.years[-1]}. Correct the year, or change the horizon."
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

    def _zone(self, name: str) -> np.ndarray:
        ids, names = self.panel.ids.to_numpy(), np.array(self.panel.names, object)
        if name in ids:
            return ids == name
        by_id, by_name = np.split(_matching("zone", np.concatenate([ids, names]), name), 2)
        found = by_id | by_name
        if found.sum() > 1:
            raise InputError(f"{name!r} names several zones: {some(ids[found])}. Use their ids.")
        return found

    def _attributes(self, column: str) -> pd.DataFrame:
        if self.panel.attributes is None:
            raise InputError(f"The column {column!r} must come from the zones. Give the zones too.")
        return self.panel.attributes

    def _texts(self, column: str) -> np.ndarray:
        return columns.texts(self._attributes(column), column)


def describe(place: Place) -> str:
    named = [*(place.province or ()), *(place.zones or ())]
    named += [f"{column} {value}" for column, values in place.where.items() for value in values]
    return some(named, 3)


def _matching(noun: str, values: np.ndarray, wanted: str) -> np.ndarray:
    keys = {value: plain(value) for value in set(values)}
    found = np.array([keys[value] == plain(wanted) for value in values])
    if not found.any():
        close = get_close_matches(wanted, sorted(keys), 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"There are {some(sorted(keys))}."
        raise InputError(f"There is no {noun} {wanted!r}. {hint}")
    return found
