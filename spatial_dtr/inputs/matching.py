"""Matching a table's cells to the zones, or to a value that the user named."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs import columns
from spatial_dtr.inputs.lookup import refuse, require_column, short_source, source, where
from spatial_dtr.inputs.name_columns import (
    ColumnMatch,
    NameColumn,
    best_match,
    column_matches,
    name_columns,
)
from spatial_dtr.inputs.names import Names, commonest_spellings, fold, loose_key, whole_number
from spatial_dtr.inputs.spellings import spellings
from spatial_dtr.inputs.tables import unguarded

_UNKNOWN, _SEVERAL, _ELSEWHERE = -1, -2, -3


def locate(
    table: pd.DataFrame, name: str, zones: pd.DataFrame, known_from: str, notes: list[str]
) -> np.ndarray:
    """The position [rows] among the `zones` of each cell in the table's column `name`.

    The zones are indexed by id. Cells are those ids or, if more of them match it, the values of
    another of the zones' columns. A cell that fits no zone, or several, is refused. `known_from`
    says in that message where the zones came from.
    """
    name = require_column(table, name)
    codes, cells = pd.factorize(columns.ids(table, name))
    ids = Names(zones.index, "zone", fold)
    found = [ids.matches(cell) or ids.matches(unguarded(cell)) for cell in cells]
    if all(len(each) == 1 for each in found):
        notes += respelling_notes(table, cells, zones.index)
        return zones.index.get_indexer([each[0] for each in found])[codes]
    own = [each for each in name_columns(zones) if not each.of_parents]
    links = column_matches(table, [name], own)
    if links and _count(table, links[0]) > sum(map(bool, found)):
        return _by_names(table, links, zones, known_from, notes)
    row = int(np.argmax(np.array([len(each) != 1 for each in found])[codes]))
    zone, several = cells[codes[row]], found[codes[row]]
    unknown = [cell for cell, each in zip(cells, found, strict=True) if not each]
    problem = (
        f"the zone {zone!r} could be any of {some(several)}. Write it exactly."
        if several
        else _unknown(unknown, zones.index, known_from)
    )
    raise InputError(f"{where(table, row)}: {problem}")


def naming_column(table: pd.DataFrame, among: Sequence[str], zones: pd.DataFrame) -> str | None:
    """Which of the table's columns, `among` these, holds most of the `zones`' ids or names.

    Short numbers under an unusual header count only if no other column could be the ids.
    """
    own = [each for each in name_columns(zones.reset_index(names="id")) if not each.of_parents]
    if link := best_match(table, among, own):
        return link.column
    ids = Names(zones.index, "zone", fold)
    numbered = [name for name in among if all(map(ids.matches, columns.texts(table, name)))]
    return numbered[0] if len(numbered) == 1 else None


def labels_used(table: pd.DataFrame, name: str, zones: pd.DataFrame) -> dict[str, list[str]]:
    """The zones' columns that `locate` needs for tables like this one; none if it has their ids."""
    ids = Names(zones.index, "zone", fold)
    if all(map(ids.matches, set(columns.texts(table, name)))):
        return {}
    known = name_columns(zones)
    own = best_match(table, [name], [each for each in known if not each.of_parents])
    links = filter(None, [own, _parents(table, name, known)])
    return {link.zone_names.column: link.zone_names.labels.tolist() for link in links}


def _count(table: pd.DataFrame, link: ColumnMatch) -> int:
    keys = spellings(columns.texts(table, link.column))
    return sum(bool(link.zone_names.find(each)) for each in keys.values())


def _by_names(
    table: pd.DataFrame,
    links: list[ColumnMatch],
    zones: pd.DataFrame,
    known_from: str,
    notes: list[str],
) -> np.ndarray:
    """Positions [rows] by the best of `links`. Its equals must agree, unless a header decides."""
    column = links[0].column
    best = [link.zone_names for link in links if link.score == links[0].score]
    best = [each for each in best if loose_key(each.column) == loose_key(column)] or best
    outer = _parents(table, column, name_columns(zones))
    positions, *others = (_positions(table, column, each, outer) for each in best)
    for other, theirs in zip(best[1:], others, strict=True):
        problem = (
            f", which is one zone's {best[0].column} and another's {other.column} in {known_from}. "
            "Choose the zones' column with --id."
        )
        refuse(table, column, (positions != theirs) & (positions >= 0) & (theirs >= 0), problem)
    problem = f", the name of more than one zone in {known_from}. Give ids in a column zone_id."
    refuse(table, column, positions == _SEVERAL, problem)
    problem = f", but {known_from} has that name only in another province. Correct the row."
    refuse(table, column, positions == _ELSEWHERE, problem)
    if (positions == _UNKNOWN).any():
        unknown = pd.unique(columns.texts(table, column)[positions == _UNKNOWN]).tolist()
        problem = _unknown(unknown, best[0].labels, known_from)
        raise InputError(f"{where(table, int(np.argmax(positions == _UNKNOWN)))}: {problem}")
    notes.append(
        phrase(
            "{source}: zones were matched by {key}, from the column {column}.",
            source=short_source(table),
            key=best[0].column,
            column=repr(column),
        )
    )
    return positions


def _parents(table: pd.DataFrame, column: str, known: list[NameColumn]) -> ColumnMatch | None:
    """The table's column, other than `column`, that names the zones' parents."""
    above = [each for each in known if each.column in ("parent", "province") and each.of_parents]
    return best_match(table, [name for name in table if name != column], above) if above else None


def _positions(
    table: pd.DataFrame, column: str, zone_names: NameColumn, outer: ColumnMatch | None
) -> np.ndarray:
    """Each row's zone [rows], within its parent if the table names one, or why it has none."""
    names = [unguarded(cell) for cell in columns.texts(table, column)]
    parents = columns.texts(table, outer.column) if outer else [""] * len(names)
    keys, parent_keys = spellings(names), spellings(parents)
    found = {}
    for name, parent in set(zip(names, parents, strict=True)):
        named = zone_names.find(keys.get(name, ()))
        within = outer.zone_names.find(parent_keys[parent]) if outer and parent else []
        zones = sorted(set(named) & set(within)) if within else named
        meant = [zone for zone in zones if zone_names.labels[zone] == name] or zones
        cause = _SEVERAL if zones else _ELSEWHERE if named else _UNKNOWN
        found[name, parent] = meant[0] if len(meant) == 1 else cause
    return np.array([found[place] for place in zip(names, parents, strict=True)])


def respelling_notes(table: pd.DataFrame, cells: Iterable[str], ids: Iterable[str]) -> list[str]:
    """Notes on the table's `cells` that match one of the `ids` but are not written as it is."""
    known = Names(ids, "zone", fold)
    found = {cell: known.matches(cell) for cell in sorted(set(cells))}
    changed = {cell: each[0] for cell, each in found.items() if each and each != [cell]}
    name, notes = short_source(table), []
    if names := [cell for cell in changed if not whole_number(cell)]:
        notes.append(
            phrase(
                "{source}: {names} matched zones that differ only in letter case or spacing.",
                source=name,
                names=some(names),
            )
        )
    if numbers := [f"{cell} = {zone}" for cell, zone in changed.items() if whole_number(cell)]:
        notes.append(
            phrase(
                "{source}: ids were matched without their leading zeros or decimals: {names}.",
                source=name,
                names=some(numbers),
            )
        )
    return notes


def distinct_ids(table: pd.DataFrame, name: str) -> pd.Index:
    """The sorted ids of a table that has many rows a zone, each in its commonest spelling."""
    return pd.Index(sorted(commonest_spellings(columns.ids(table, name)).values()), name="id")


def rows_where(table: pd.DataFrame, name: str, value: object) -> np.ndarray:
    """Which rows [rows] have `value` in the column `name`. If none does, it is refused.

    Cells that differ only in letter case or spacing are one value, typed in two ways.
    """
    codes, distinct = pd.factorize(columns.texts(table, name))
    cells, wanted = [unguarded(cell) for cell in distinct], unguarded(columns.text_of(value))
    folded = [fold(cell) for cell in cells]
    found = Names(folded, name).matches(fold(wanted))
    kept = np.array([cell in found for cell in folded], bool)
    if len(found) > 1:
        raise InputError(
            f"{source(table)}: the {name} {wanted!r} could be any of {some(distinct[kept])}. "
            "Write it exactly."
        )
    if not found:
        raise InputError(
            f"{source(table)} has no row where {name} is {wanted!r}. Choose from {some(cells, 20)}."
        )
    return kept[codes]


def _unknown(unknown: list[str], known: Iterable[str], known_from: str) -> str:
    zone, *others = unknown
    twin = nearest_id(zone, known)
    hint = f"Its zones are {some(known, 3)}." if twin is None else f"Did you mean {twin!r}?"
    also = f" Also unknown: {some(others)}." if others else ""
    return (
        f"unknown zone {zone!r}: it is not in {known_from}. {hint}{also} "
        "Correct it, or remove the row if it is a total or lies outside the area."
    )


def nearest_id(zone: str, known: Iterable[str]) -> str | None:
    """The known id that `zone` may be a slip for, if there is one."""
    return Names(known, "zone", lambda each: loose_key(each).lstrip("0")).nearest(zone, cutoff=0.7)
