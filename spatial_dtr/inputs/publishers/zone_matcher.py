"""Which zones each row of a table describes. What is not certain is left to the user."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.lookup import row_name, short_source, source, where
from spatial_dtr.inputs.name_columns import (
    ColumnMatch,
    NameColumn,
    best_match,
    name_columns,
    spellings,
)
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers.aliases import LEAVE_OUT, MAX_SUGGESTIONS, Aliases, suggest
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.vocabulary import TOTAL, headers, words

Place = tuple[str, str]  # a row's name, and its parent's or ""


@dataclass(frozen=True, eq=False)
class ZoneMatcher:
    """Matches tables' rows to `zones`. It records unmatched names in `aliases`."""

    zones: pd.DataFrame
    aliases: Aliases
    log: Log

    @cached_property
    def known(self) -> list[NameColumn]:
        return name_columns(self.zones)

    def link(self, table: pd.DataFrame, columns: Sequence[str]) -> ColumnMatch:
        """Which of the table's `columns` names the zones, or their parents."""
        columns = [name for name in columns if name not in headers(table, "country")]
        link = best_match(table, columns, self.known, self.aliases.targets)
        if link is not None:
            return link
        raise InputError(
            f"No column of {source(table)} ({some(table.columns, 12)}) names the zones of "
            f"{source(self.zones)}, such as {some(self.zones['name'], 3)}. Check the country, "
            "--layer and --id. If the table is by province, give the provinces' boundaries with "
            "--parents; if it spells every name differently, give --aliases."
        )

    def match(self, table: pd.DataFrame, link: ColumnMatch, columns: Sequence[str]) -> pd.DataFrame:
        """Each row's `name`, `parent` and `zones` (positions), and whether it is `left_out`."""
        above = [zone_names for zone_names in self.known if zone_names.of_parents]
        others = [name for name in columns if name != link.column]
        outer = None if link.zone_names.of_parents else best_match(table, others, above)
        names = texts(table, link.column)
        parents = texts(table, outer.column) if outer else np.full(len(table), "", object)
        places = list(zip(names, parents, strict=True))
        found = self._resolve(list(dict.fromkeys(places)), link, outer, short_source(table))
        totals = self._totals(table, [name for (name, _), zones in found.items() if zones == []])
        if not link.zone_names.of_parents:
            totals |= self._subtotals(found, above)
        self.log.each("totals", short_source(table), sorted(totals))
        left_out = [found[place] is None or place[0] in totals for place in places]
        zones = [found[place] or [] for place in places]
        return pd.DataFrame(
            {"name": names, "parent": parents, "zones": zones, "left_out": left_out}
        )

    def _resolve(
        self, places: list[Place], link: ColumnMatch, outer: ColumnMatch | None, file: str
    ) -> dict[Place, list[int] | None]:
        """Each place's zones: [] if it is unmatched, and None if the user left it out."""
        keys, parent_keys = (spellings(labels) for labels in zip(*places, strict=True))
        homes = Counter(name for name, _ in {(loose_key(a), loose_key(b)) for a, b in places if b})
        # Where both sides give the kind of unit, it counts: a province is not its namesake zone.
        usable = 1 if link.zone_names.is_decorated and not link.zone_names.of_parents else 2
        found: dict[Place, list[int] | None] = {}
        for name, parent in places:
            settled = self._aliased(f"{parent} / {name}", link.zone_names) if parent else []
            zones = self._aliased(name, link.zone_names) if settled == [] else settled
            aliased = zones != []
            if not aliased:
                zones = link.zone_names.find(keys.get(name, ())[:usable])
            if zones and outer and parent and not settled:
                within = self._aliased(parent, outer.zone_names) or outer.zone_names.closest(
                    parent, outer.zone_names.find(parent_keys[parent])
                )
                if within or homes[loose_key(name)] > 1:
                    zones = sorted(set(zones) & set(within))
            if zones and not aliased:
                zones = link.zone_names.closest(name, zones)
            ambiguous = zones and len(zones) > 1 and not link.zone_names.of_parents
            found[name, parent] = [] if ambiguous else zones
        pairs = {(a, link.zone_names.labels[zones[0]]) for (a, _), zones in found.items() if zones}
        respelt = [
            f"{a} = {b}" for a, b in pairs if a != b and loose_key(a) not in self.aliases.used
        ]
        self.log.each("respelt", file, sorted(respelt))
        return found

    def _aliased(self, name: str, zone_names: NameColumn) -> list[int] | None:
        """The zones that an alias gives `name`: [] without one, and None for "leave out"."""
        target = self.aliases.targets.get(loose_key(name))
        if target is None:
            return []
        level = [
            zone_names,
            *(each for each in self.known if each.of_parents == zone_names.of_parents),
        ]
        found = (each.closest(target, each.find([loose_key(target)])) for each in level)
        zones = next(filter(None, found), [])
        if not zones and loose_key(target) != loose_key(LEAVE_OUT):
            return []
        self.aliases.used.add(loose_key(name))
        return zones or None

    def _totals(self, table: pd.DataFrame, unmatched: list[str]) -> set[str]:
        """The names among `unmatched` that stand for a total or the whole country."""
        countries = {
            loose_key(label)
            for each in (table, self.zones)
            for column in headers(each, "country")
            for label in pd.unique(texts(each, column))
        } - {""}
        return {
            name
            for name in unmatched
            if TOTAL.fullmatch(words(name)) or loose_key(name) in countries
        }

    def _subtotals(self, found: dict[Place, list[int] | None], above: list[NameColumn]) -> set[str]:
        """The unmatched names that are a parent's, and so stand for its subtotal."""
        own = [zone_names for zone_names in self.known if not zone_names.of_parents]
        keys = spellings(name for name, _ in found)
        return {
            name
            for (name, _), zones in found.items()
            if name
            and zones == []
            and not any(zone_names.find(keys[name][:1]) for zone_names in own)
            if any(zone_names.find(keys[name]) and not zone_names.is_serial for zone_names in above)
        }

    def query_unmatched(
        self, table: pd.DataFrame, link: ColumnMatch, rows: pd.DataFrame, free: set[int]
    ) -> None:
        """Record unmatched `rows`, with suggestions from the `free` zones, which lack values."""
        zone_names, ids = link.zone_names, self.zones["id"].to_numpy()
        options = {
            each: zone_names.labels[lacking[0]]
            if zone_names.of_parents or len(zones) == 1
            else ids[lacking[0]]
            for each, zones in zone_names.zones.items()
            if (lacking := [zone for zone in zones if zone in free])
            and (zone_names.of_parents or len(lacking) == 1)
        }
        places = rows.drop_duplicates(["name", "parent"])
        keys, repeats = spellings(places["name"]), Counter(places["name"])
        for count, (row, name, parent) in enumerate(places[["name", "parent"]].itertuples()):
            if not name:
                raise InputError(
                    f"{where(table, row)}: {link.column} is empty. "
                    "Name the zone in every row, and remove rows of totals or notes."
                )
            qualify = parent and (repeats[name] > 1 or zone_names.find(keys[name]))
            self.aliases.unmatched.setdefault(
                f"{parent} / {name}" if qualify else name,
                (
                    suggest(keys[name][-1], options) if count < MAX_SUGGESTIONS else "",
                    f"{short_source(table)}, {row_name(table, row)}",
                ),
            )
