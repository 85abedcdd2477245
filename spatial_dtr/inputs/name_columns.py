"""The names by which tables may call the zones, and which column of a table uses them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.core.lazy import cached_property
from spatial_dtr.inputs.columns import text_of, texts
from spatial_dtr.inputs.labels import headers
from spatial_dtr.inputs.names import by_number, fold, loose_key, whole_number
from spatial_dtr.inputs.spellings import BareKey, spellings
from spatial_dtr.inputs.tables import unguarded

# Two files can both number their zones from 1 and mean different things by it.
_SHORT_CODE = 4
_ID_HEADERS = ("zoneid", "id", "zone")
# A column with more distinct values than this is scored by its exact matches alone.
_MOST_NAMES = 60_000
_FIRST = ("id", "name", "parent")
_NUMBER = re.compile(r"[-+\d][\d.,:/%\s-]*")
_FRACTION = re.compile(r"-?0[.,]\d+|.*%")


@dataclass(frozen=True, eq=False)
class NameColumn:
    """A zones' column, whose `labels` [zones] name them or, if `of_parents`, their parents."""

    column: str
    labels: np.ndarray
    of_parents: bool

    @cached_property
    def zones(self) -> dict[str, list[int]]:
        """The positions of the zones that each key stands for. A whole label beats a bare one."""
        whole: dict[str, list[int]] = defaultdict(list)
        bare: dict[str, list[int]] = defaultdict(list)
        for zone, label in enumerate(self.labels):
            for key in self._keys.get(label, ()):
                (bare if isinstance(key, BareKey) else whole)[str(key)].append(zone)
        return dict(whole) | {key: zones for key, zones in bare.items() if key not in whole}

    @cached_property
    def is_serial(self) -> bool:
        """Whether the labels are short numbers, which may be only row numbers."""
        return all(each.isdecimal() and len(each) <= _SHORT_CODE for each in self.zones)

    def find(self, keys: Iterable[str]) -> list[int]:
        """The positions of the zones under the first of `keys` that any zone has."""
        return next(filter(None, map(self._under, keys)), [])

    def closest(self, name: str, zones: list[int]) -> list[int]:
        """Of the `zones` that `name` fits loosely, those that it means; none if that is open."""
        labels = [fold(label) for label in self.labels[zones]]
        if len(set(labels)) > 1:
            zones = [zone for zone, label in zip(zones, labels, strict=True) if label == fold(name)]
        if self.of_parents or len(zones) < 2:
            return zones
        exact = [zone for zone in zones if self.labels[zone] == name]
        return exact or zones

    @cached_property
    def _keys(self) -> dict[str, tuple[str, ...]]:
        return spellings(self.labels)

    @cached_property
    def _by_number(self) -> dict[str, list[int]]:
        return by_number(self.zones)

    def _under(self, key: str) -> list[int]:
        if not isinstance(key, BareKey):
            return self.zones.get(key) or self._by_number.get(whole_number(key), [])
        zones = self.zones.get(key, [])
        own = {label: self._keys[label][-1] for label in set(self.labels[zones])}
        # Two labels of a table never become one zone, or one parent.
        if self.of_parents and key.has_twin and len(own) < 2:
            return []
        if not self.of_parents and (key.has_twin or key.is_outranked) and len(zones) < 2:
            return []
        others = {
            label
            for label, bare in own.items()
            if isinstance(bare, BareKey) and key.contradicts(bare, in_kind=not self.of_parents)
        }
        return [zone for zone in zones if self.labels[zone] not in others]


class ColumnMatch(NamedTuple):
    """A table's `column`, the zones' column that it matches, and how many names they share."""

    column: str
    zone_names: NameColumn
    score: float


def name_columns(zones: pd.DataFrame) -> list[NameColumn]:
    """Every column of text or whole numbers, with `id`, `name` and `parent` first."""
    first = [name for name in _FIRST if name in zones.columns]
    countries, found = headers(zones, "country"), []
    for name in dict.fromkeys([*first, *zones.columns]):
        if name in countries or not (name in first or _may_name(zones, name)):
            continue
        labels = texts(zones, name)
        given = labels[labels != ""]
        shared = str(name).startswith("parent") or len(set(given)) < 0.75 * len(given)
        if len(given) and (len(set(given)) > 1 or name in first):
            found.append(NameColumn(name, labels, shared and name not in ("id", "name")))
    return found


def _may_name(zones: pd.DataFrame, name: str) -> bool:
    """Shapes, dates, populations and fractions are not names."""
    column = zones[name]
    if column.dtype.kind in "Mmb" or column.dtype.name == "geometry":
        return False
    if loose_key(str(name)) == "population":
        return False
    if column.dtype.kind == "f":
        return bool((column.dropna() % 1 == 0).all())
    return not any(map(_FRACTION.fullmatch, set(texts(zones, name))))


def best_match(
    table: pd.DataFrame,
    columns: Sequence[str],
    known: Sequence[NameColumn],
    aliases: dict[str, str] | None = None,
) -> ColumnMatch | None:
    """Of the table's `columns` and the zones' `known` ones, the pair that shares most names.

    Of equals, the earlier wins. None if no pair shares a name.
    """
    return next(iter(column_matches(table, columns, known, aliases)), None)


def column_matches(
    table: pd.DataFrame,
    columns: Sequence[str],
    known: Sequence[NameColumn],
    aliases: dict[str, str] | None = None,
) -> list[ColumnMatch]:
    """Every pair of columns that shares a name, in the order of `best_match`."""
    aliases, links = aliases or {}, []
    labels = {label for zone_names in known for label in zone_names.labels}
    numbers = {_digits(label) for label in (*labels, *aliases) if _NUMBER.fullmatch(label)}
    for column in columns:
        keys = [
            (loose_key(aliases[each[0]]), *each) if each[0] in aliases else each
            for each in spellings(_possible_names(table[column], labels, numbers)).values()
        ]
        links += [
            ColumnMatch(column, zone_names, score)
            for zone_names in known
            if (score := _score(column, keys, zone_names))
        ]
    return sorted(links, key=lambda link: (-link.score, *_rank(link.zone_names, known)))


def _rank(zone_names: NameColumn, known: Sequence[NameColumn]) -> tuple[bool, bool, int]:
    """Of equals, zones come before parents, and names before ids such as COD-ituri."""
    is_coded = zone_names.column == "id" and len(zone_names.zones) > len(zone_names.labels)
    return zone_names.of_parents, is_coded, known.index(zone_names)


def _possible_names(column: pd.Series, labels: set[str], numbers: set[str]) -> list[str]:
    """The column's distinct cells, less those that can be none of the zones' `labels`."""
    cells = column.drop_duplicates()
    if len(cells) > _MOST_NAMES:
        cells = cells[cells.astype(str).isin(labels)] if cells.dtype.kind not in "fM" else cells[:0]
    return [
        cell if cell in labels else unguarded(cell)
        for cell in map(text_of, cells)
        if not _NUMBER.fullmatch(cell) or _digits(cell) in numbers
    ]


def _digits(number: str) -> str:
    return whole_number(number) or re.sub(r"\D", "", number).lstrip("0")


def _score(column: str, keys: list[tuple[str, ...]], zone_names: NameColumn) -> float:
    found, header = sum(bool(zone_names.find(each)) for each in keys), loose_key(str(column))
    if not zone_names.is_serial or (zone_names.column == "id" and header == "zoneid"):
        return found
    alike = header == loose_key(str(zone_names.column)) or (
        zone_names.column == "id" and header in _ID_HEADERS
    )
    return found / 2 if alike else 0
