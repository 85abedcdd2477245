"""Which of the zones' columns hold their ids, names and parents: one choice for every command."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.columns import ids, texts
from spatial_dtr.inputs.lookup import find_column, require_column, row_name, source
from spatial_dtr.inputs.name_columns import ColumnMatch, NameColumn, best_match, name_columns
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.undecided import UndecidedError

# Headers in order of preference. A captured digit is the administrative level: deepest first.
_IDS = (
    *("id|zoneid", r"adm(?:in)?(\d)pcode", "shapeid", r"g?id(\d)", r"adm(\d)code", r"code(\d)"),
    "pcode|uid|ref|code|gid",
)
_LEVEL_NAMES = (r"adm(?:in)?(\d)(?:en|fr|pt|es|name)?", r"name(\d)")
_NAMES = ("name|nom|zonename|shapename|displayname", *_LEVEL_NAMES)
_PARENTS = ("parentname", "parent", *_LEVEL_NAMES, "province|region|state|departe?ment")


class ZoneKeys(NamedTuple):
    """The zones' columns of ids, names and parents. Without `id`, ids are "parent / name"."""

    id: str | None
    name: str | None
    parent: str | None

    @property
    def chosen(self) -> list[str]:
        """As in "id = ADM2_PCODE", for each that the zones have."""
        columns = self._asdict() | {"id": self.id or f"{self.parent} / {self.name}"}
        return [f"{ours} = {theirs}" for ours, theirs in columns.items() if theirs]

    def notes(self, name: str) -> list[str]:
        """What was chosen in the file called `name`, unless its headers say so themselves."""
        pairs = zip(self, [("id", "zoneid"), ("name",), ("parent", "province")], strict=True)
        if self.id and all(loose_key(theirs) in usual for theirs, usual in pairs if theirs):
            return []
        return [phrase("{source} was read with {columns:, }.", source=name, columns=self.chosen)]

    def ids(self, zones: pd.DataFrame) -> np.ndarray:
        """Each zone's id [zones], as text. Empty and repeated ids are refused."""
        found = ids(zones, self.id) if self.id else _within(zones, str(self.parent), str(self.name))
        if (repeated := pd.unique(found[pd.Index(found).duplicated()])).size:
            first, second = np.flatnonzero(found == repeated[0])[:2]
            raise _id_question(
                zones,
                f"{source(zones)} has duplicate ids in {self.id or self.name!r}: {some(repeated)} "
                f"(the first in {row_name(zones, first)} and {row_name(zones, second)}). If these "
                "are parts of one zone, merge them. Otherwise give --id a column that is different "
                "for every zone, or add a column province.",
            )
        return found


def choose_keys(
    zones: pd.DataFrame,
    tables: Sequence[pd.DataFrame],
    id_column: str | None,
    columns: Mapping[str, str],
) -> ZoneKeys:
    """The columns that the user named, else those with usual headers, else those in the `tables`.

    `columns` may name `name` and `parent`.
    """
    code = require_column(zones, id_column) if id_column else _id_column(zones, tables)
    name, parent = (
        find_column(zones, columns[key]) if key in columns else None for key in ("name", "parent")
    )
    name = name or _name_column(zones, tables, code)
    if name and _is_a_zone(name, zones, tables):
        raise InputError(
            f"{source(zones)} has no header: {name!r} is a zone in the other tables. "
            "Add a header such as name in the first row."
        )
    parent = parent or _parent_column(zones, name)
    if code or (name and _distinct(zones, name) == len(zones)):
        return ZoneKeys(code or name, name, parent)
    if name and (above := _telling_apart(zones, name, parent, tables)):
        return ZoneKeys(None, name, above)
    if options := [*_conventional(zones, _IDS), *filter(None, [name])]:
        # Refused by `ZoneKeys.ids`, which lists the duplicates.
        return ZoneKeys(max(options, key=lambda each: _distinct(zones, each)), name, parent)
    headers = [name for name in zones.columns if zones[name].dtype.name != "geometry"]
    remedy = f"Choose one with --id from {some(headers, 30)}." if headers else "Add one."
    raise _id_question(
        zones,
        f"{source(zones)} has no usual column of ids or names, and none that matches the tables. "
        f"{remedy}",
    )


def _id_question(zones: pd.DataFrame, message: str) -> UndecidedError:
    """Any column that differs for every zone can serve as the ids."""
    plain = [name for name in zones.columns if zones[name].dtype.name != "geometry"]
    unique = [name for name in plain if _distinct(zones, name) == len(zones)]
    return UndecidedError(message, "id_column", "", unique, file=source(zones))


def names_found(zones: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> float:
    """How many of the zones the `tables` name, by the column that they match best."""
    usual = _conventional(zones, _IDS)
    link = _best_link(tables, _own(zones.assign(id=zones[usual[0]]) if usual else zones))
    return link.score if link else 0


def _conventional(zones: pd.DataFrame, patterns: Sequence[str]) -> list[str]:
    found = []
    for rank, pattern in enumerate(patterns):
        for column in zones.columns:
            match = re.fullmatch(pattern, loose_key(column))
            if match and _distinct(zones, column):
                found.append((rank, -int(match[1]) if match.groups() else 0, column))
    return [column for *_, column in sorted(found, key=lambda each: each[:2])]


def _distinct(zones: pd.DataFrame, column: str) -> int:
    return len(set(texts(zones, column)) - {""})


def _own(zones: pd.DataFrame) -> list[NameColumn]:
    return [each for each in name_columns(zones) if not each.of_parents]


def _best_link(tables: Sequence[pd.DataFrame], known: list[NameColumn]) -> ColumnMatch | None:
    links = (best_match(table, list(table.columns), known) for table in tables if known)
    return max(filter(None, links), key=lambda link: link.score, default=None)


def _id_column(zones: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> str | None:
    """The first usual column that differs for every zone. The tables decide for id or zone_id."""
    unique = [name for name in _conventional(zones, _IDS) if _distinct(zones, name) == len(zones)]
    if len(equals := [name for name in unique if re.fullmatch(_IDS[0], loose_key(name))]) > 1:
        found = {name: names_found(zones[[name]], tables) for name in equals}
        return max(equals, key=found.__getitem__)
    return next(iter(unique), None)


def _name_column(
    zones: pd.DataFrame, tables: Sequence[pd.DataFrame], code: str | None
) -> str | None:
    """One with a usual header, else the one that the tables match, else the only one of words."""
    if usual := [x for x in _conventional(zones, _NAMES) if _distinct(zones, x) >= len(zones) / 2]:
        return usual[0]
    if named := find_column(zones, "name"):
        return named if _distinct(zones, named) else None
    own = _own(zones)
    if link := _best_link(tables, own):
        return None if link.zone_names.column == code else link.zone_names.column
    words = [each.column for each in own if all(map(_has_letters, each.labels))]
    return words[0] if len(words) == 1 and code is None else None


def _is_a_zone(header: str, zones: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> bool:
    """Whether a bare list of names has had its first taken for a header."""
    if header in _conventional(zones, _NAMES) or "geometry" in map(str, zones.dtypes):
        return False
    known = [NameColumn(header, texts(zones, header), of_parents=False)]
    for table in tables:
        link = best_match(table, list(table.columns), known)
        if link and loose_key(header) in map(loose_key, set(texts(table, link.column))):
            return loose_key(header) != loose_key(str(link.column))
    return False


def _has_letters(label: str) -> bool:
    return any(map(str.isalpha, label))


def _parent_column(zones: pd.DataFrame, name: str | None) -> str | None:
    most = _distinct(zones, name) if name else len(zones)
    return next((x for x in _conventional(zones, _PARENTS) if 1 < _distinct(zones, x) < most), None)


def _telling_apart(
    zones: pd.DataFrame, name: str, parent: str | None, tables: Sequence[pd.DataFrame]
) -> str | None:
    """A column of parents within which no name repeats."""
    others = [each for each in name_columns(zones) if each.of_parents]
    link = _best_link(tables, others)
    options = [parent, *_conventional(zones, _PARENTS), link and link.zone_names.column]
    for column in filter(None, options):
        is_filled = (texts(zones, column) != "").all() and (texts(zones, name) != "").all()
        if is_filled and len(set(_within(zones, column, name))) == len(zones):
            return column
    return None


def _within(zones: pd.DataFrame, parent: str, name: str) -> np.ndarray:
    return texts(zones, parent) + " / " + texts(zones, name)
