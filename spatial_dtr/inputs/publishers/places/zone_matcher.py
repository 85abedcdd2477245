"""Which zones each row of a table describes. What is not certain is left to the user."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.labels import headers, is_total, words
from spatial_dtr.inputs.lookup import row_name, short_source, source, where
from spatial_dtr.inputs.name_columns import (
    ColumnMatch,
    NameColumn,
    best_match,
    name_columns,
)
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.places.aliases import MAX_SUGGESTIONS, Aliases, suggest
from spatial_dtr.inputs.publishers.places.areas import Areas
from spatial_dtr.inputs.spellings import spellings

Place = tuple[str, str]  # a row's name, and its parent's or ""
# In place of an area's number.
UNKNOWN, LEFT_OUT = -1, -2


class NoZonesError(InputError):
    """No column of a table names the zones."""


class Matches(NamedTuple):
    """A table's rows, matched.

    Attributes:
        places: Each different `name` and `parent`, its first `row`, and its area's number as
            `zone`, which may be `UNKNOWN` or `LEFT_OUT`.
        place: [rows] positions in `places`.
        columns: The table's columns of names, and of parents if it has one.
    """

    places: pd.DataFrame
    place: np.ndarray
    columns: list[str]


@dataclass(frozen=True, eq=False)
class ZoneMatcher:
    """Matches tables' rows to `zones`. It records unmatched names in `aliases`."""

    zones: pd.DataFrame
    aliases: Aliases
    log: Log

    @cached_property
    def known(self) -> list[NameColumn]:
        return name_columns(self.zones)

    @cached_property
    def areas(self) -> Areas:
        return Areas.of(self.zones)

    def is_place(self, name: str) -> bool:
        """Whether `name` is a zone's or a parent's, or has an alias."""
        keys = spellings([name]).get(name, ())
        named = (each.find(keys) for each in self.known if not each.is_serial)
        return loose_key(name) in self.aliases.targets or any(named)

    def link(self, table: pd.DataFrame, columns: Sequence[str]) -> ColumnMatch:
        """Which of the table's `columns` names the zones, or their parents."""
        columns = [name for name in columns if name not in headers(table, "country")]
        link = best_match(table, columns, self.known, self.aliases.first_targets)
        if link is not None:
            return link
        raise NoZonesError(
            f"No column of {source(table)} ({some(table.columns, 12)}) names the zones of "
            f"{source(self.zones)}, such as {some(self.zones['name'], 3)}. Check the country, "
            "--layer and --id. If the table is by province, give the provinces' boundaries with "
            "--parents; if it is by facility, add a column of each one's zone; if it spells "
            "every name differently, give --aliases."
        )

    def match(
        self, table: pd.DataFrame, link: ColumnMatch, columns: Sequence[str], parents_count: bool
    ) -> Matches:
        """Each row's area. Among zones' rows, a parent's is a subtotal, unless `parents_count`."""
        above = [zone_names for zone_names in self.known if zone_names.of_parents]
        others = [name for name in columns if name != link.column]
        outer = None if link.zone_names.of_parents else best_match(table, others, above)
        if outer and 2 * outer.score < table[outer.column].nunique():
            outer = None  # a few other names happen to be parents' too
        parents = texts(table, outer.column) if outer else np.full(len(table), "", object)
        rows = pd.DataFrame({"name": texts(table, link.column), "parent": parents}, dtype=object)
        place = rows.groupby(["name", "parent"], sort=False).ngroup().to_numpy()
        first = np.unique(place, return_index=True)[1]
        places = list(rows.iloc[first].itertuples(index=False, name=None))
        found = self._resolve(places, link, outer, short_source(table))
        unknown = [name for (name, _), area in found.items() if area == UNKNOWN]
        above_zones = {} if link.zone_names.of_parents else self._parents_among(unknown, places)
        totals = self._totals(table, unknown) | (set() if parents_count else set(above_zones))
        self.log.each("totals", short_source(table), sorted(totals))
        instead = above_zones | dict.fromkeys(totals, LEFT_OUT)
        areas = [
            instead.get(n, area) if area == UNKNOWN else area for (n, _), area in found.items()
        ]
        used = [each.column for each in (link, outer) if each]
        return Matches(rows.iloc[first].assign(row=first, zone=areas), place, used)

    def nested(self, survey: pd.DataFrame, areas: np.ndarray) -> np.ndarray:
        """The `areas` [rows] of a table from `survey_rows`, corrected by what lies `within` what.

        A group with a zone's name is the parent of that name, if that holds one of its parts.
        A part that has its group's own area is left out.
        """
        areas, names, groups = areas.copy(), texts(survey, "area"), texts(survey, "within")
        slots = survey.groupby(["year", "survey"]).ngroup().to_numpy()
        above = [each for each in self.known if each.of_parents]
        for group, slot in sorted({(x, n) for x, n in zip(groups, slots, strict=True) if x}):
            own, parts = ((each == group) & (slots == slot) for each in (names, groups))
            keys = spellings([group])[group]
            zones = next(filter(None, (self._parent_zones(group, keys, x) for x in above)), set())
            if zones.intersection(areas[parts]) and LEFT_OUT not in areas[own]:
                areas[own] = self.areas.group(group, list(zones), "parent")
            if (repeated := parts & np.isin(areas, areas[own]) & (areas >= 0)).any():
                labels = (survey["area"] + " " + survey["year"])[repeated]
                self.log.each("survey_nested", short_source(survey), labels)
                areas[repeated] = LEFT_OUT
        return areas

    def _resolve(
        self, places: list[Place], link: ColumnMatch, outer: ColumnMatch | None, file: str
    ) -> dict[Place, int]:
        """The number of each place's area."""
        keys, parent_keys = (spellings(labels) for labels in zip(*places, strict=True))
        homes = Counter(name for name, _ in {(loose_key(a), loose_key(b)) for a, b in places if b})
        zone_names, found, respelt = link.zone_names, {}, set()
        for name, parent in places:
            within: set[int] | None = None
            if outer and parent:
                within = self._parent_zones(parent, parent_keys[parent], outer.zone_names)
                if not within and homes[loose_key(name)] < 2:
                    within = None
            settled = self._aliased(f"{parent} / {name}", zone_names) if parent else []
            aliased = self._aliased(name, zone_names, within) if settled == [] else settled
            if aliased is None:
                found[name, parent] = LEFT_OUT
            elif aliased:
                found[name, parent] = self._area(name, aliased, zone_names)
            else:
                zones = _inside(zone_names.find(keys.get(name, ())), within)
                zones = zone_names.closest(name, zones) if zones else []
                found[name, parent] = self._area(name, [zones], zone_names)
                if found[name, parent] != UNKNOWN and name != zone_names.labels[zones[0]]:
                    respelt.add(f"{name} = {zone_names.labels[zones[0]]}")
        self.log.each("respelt", file, sorted(respelt))
        return found

    def _parent_zones(self, name: str, keys: tuple[str, ...], parents: NameColumn) -> set[int]:
        aliased = self._aliased(name, parents) or [parents.closest(name, parents.find(keys))]
        return set(chain(*aliased))

    def _area(self, name: str, targets: list[list[int]], zone_names: NameColumn) -> int:
        """The area of a name that stands for all the `targets`, each one zone or one parent's."""
        zones = sorted(set(chain(*targets)))
        if zones and zone_names.of_parents:
            return self.areas.group(name, zones, "parent")
        if any(len(each) != 1 for each in targets):
            return UNKNOWN
        return zones[0] if len(zones) == 1 else self.areas.group(name, zones, "split")

    def _aliased(
        self, name: str, zone_names: NameColumn, within: set[int] | None = None
    ) -> list[list[int]] | None:
        """The zones of each of the name's aliases: [] without any, and None for "leave out"."""
        if self.aliases.leaves_out(name):
            return None
        level = [each for each in self.known if each.of_parents == zone_names.of_parents]
        targets = []
        for target in self.aliases.targets.get(loose_key(name), ()):
            found = (x.closest(target, x.find([loose_key(target)])) for x in (zone_names, *level))
            zones = next(filter(None, found), [])
            targets.append(_inside(zones, within) if len(zones) > 1 else zones)
        if not targets or not any(targets):
            return []
        self.aliases.used.add(loose_key(name))
        return targets

    def _totals(self, table: pd.DataFrame, unmatched: list[str]) -> set[str]:
        """The names among `unmatched` that stand for a total or the whole country."""
        countries = {
            loose_key(label)
            for each in (table, self.zones)
            for column in (headers(each, "country") if unmatched else ())
            for label in pd.unique(texts(each, column))
        } - {""}
        return {name for name in unmatched if is_total(name) or loose_key(name) in countries}

    def _parents_among(self, unmatched: list[str], places: list[Place]) -> dict[str, int]:
        """The `unmatched` names that are a parent's and no zone's, with their areas."""
        own = [each for each in self.known if not each.of_parents]
        above = [each for each in self.known if each.of_parents and not each.is_serial]
        keys = spellings(name for name, _ in places) if unmatched else {}
        parents = {}
        for name in filter(None, unmatched):
            if not any(each.find(keys[name][:1]) for each in own):
                found = (self._parent_zones(name, keys[name], each) for each in above)
                if zones := next(filter(None, found), None):
                    parents[name] = self.areas.group(name, list(zones), "parent")
        return parents

    def query_unmatched(
        self, table: pd.DataFrame, link: ColumnMatch, places: pd.DataFrame, free: set[int]
    ) -> None:
        """Record unmatched `places`, with suggestions from the `free` zones, which lack values."""
        zone_names, names = link.zone_names, self.zones["name"]
        plainest = np.where(names.duplicated(keep=False), self.zones["id"], names)
        shown = zone_names.labels if zone_names.of_parents else plainest
        options = {
            each: shown[lacking[0]]
            for each, zones in zone_names.zones.items()
            if (lacking := [zone for zone in zones if zone in free])
            and (zone_names.of_parents or len(lacking) == 1)
        }
        targets = self._targets(shown, zone_names.of_parents) if len(places) else {}
        keys, repeats = spellings(places["name"]), Counter(places["name"])
        for count, (row, name, parent) in enumerate(places[["row", "name", "parent"]].to_numpy()):
            if not name:
                raise InputError(
                    f"{where(table, row)}: {link.column} is empty. "
                    "Name the zone in every row, and remove rows of totals or notes."
                )
            qualify = parent and (repeats[name] > 1 or zone_names.find(keys[name]))
            found = []
            if count < MAX_SUGGESTIONS and (present := table.attrs.get("present_names")) is None:
                found = [suggest(keys[name][-1], options)]
            elif count < MAX_SUGGESTIONS:
                found = _region_suggestions(present.get(name, [name]), options)
            label = f"{parent} / {name}" if qualify else name
            place = f"{short_source(table)}, {row_name(table, row)}"
            self.aliases.unmatched.setdefault(label, (list(filter(None, found)), place))
            self.aliases.places.setdefault(label, targets)

    def _targets(self, shown: np.ndarray, of_parents: bool) -> dict[str, str]:
        """The names that an alias may lead to. A zone's has its parent, and its name if an id."""
        if of_parents:
            return dict.fromkeys(sorted(filter(None, shown)), "")
        parents = self.zones.get("parent", [""] * len(shown))
        hints = {
            label: ", ".join(each for each in (name, parent) if each and each != label)
            for label, name, parent in zip(shown, self.zones["name"], parents, strict=True)
        }
        return dict(sorted((dict.fromkeys(filter(None, parents), "") | hints).items()))


def _region_suggestions(names: list[str], options: dict[str, str]) -> list[str]:
    """A zone for each of a survey's regions, or none: Ahafo is only a part of Brong-Ahafo."""
    found = [suggest(loose_key(name), options) for name in names]
    is_part = any(
        set(words(zone).split()) < set(words(name).split()) and zone not in names
        for zone, name in zip(found, names, strict=True)
    )
    return [] if is_part or not all(found) else list(dict.fromkeys(found))


def _inside(zones: list[int], within: set[int] | None) -> list[int]:
    return zones if within is None else [zone for zone in zones if zone in within]
