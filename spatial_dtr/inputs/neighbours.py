"""The graph of zones: from their shapes, or from a table, a file or libpysal's weights."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.storage import PathLike
from spatial_dtr.inputs import weights_files
from spatial_dtr.inputs.columns import numbers, texts
from spatial_dtr.inputs.graph import Graph, scaled
from spatial_dtr.inputs.lookup import (
    find_column,
    labelled,
    refuse,
    require_column,
    row_name,
    short_source,
    source,
    where,
)
from spatial_dtr.inputs.matching import locate
from spatial_dtr.inputs.names import fold, whole_number
from spatial_dtr.inputs.standardised import unstandardised
from spatial_dtr.inputs.tables import read_table
from spatial_dtr.inputs.zones import has_shapes

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from libpysal.graph import Graph as PysalGraph
    from libpysal.weights import W

NeighboursLike: TypeAlias = Union[pd.DataFrame, "PysalGraph", "W", PathLike]

SIDES = ("zone_a", "zone_b")


def read_neighbours(path: PathLike, sheet: str | None = None) -> pd.DataFrame:
    """Read a GAL file, a GWT file, or a table of pairs as `read_table` does.

    The result has `zone_a` and `zone_b`, as text, and may have `weight`. An island in a GAL file
    is paired with itself, with weight 0. `sheet` chooses a workbook's sheet.
    """
    path = Path(path)
    if path.suffix.lower() not in weights_files.SUFFIXES:
        return read_table(path, sheet)
    links = weights_files.read_links(path)
    table = pd.DataFrame(links, columns=weights_files.Link._fields).set_index("line")
    table.attrs = {"source": str(path), "directed": True}
    if table["weight"][table["weight"] > 0].nunique() > 1:
        note = phrase(
            "{source}: the third column was read as weights, so a larger value is a closer tie. "
            "If it holds distances, as GeoDa writes by default, use a GAL file instead.",
            source=path.name,
        )
        table.attrs["notes"] = (note,)
    return table


def neighbours_table(neighbours: NeighboursLike) -> pd.DataFrame:
    """Neighbours in any form as a table of links, with a name for messages.

    `attrs["directed"]` marks the forms that list each link from both of its ends.
    """
    if isinstance(neighbours, str | os.PathLike):
        return read_neighbours(neighbours)
    if not isinstance(neighbours, pd.DataFrame):
        return _from_libpysal(neighbours)
    if neighbours.attrs.get("directed"):
        return neighbours
    return labelled(neighbours, phrase("the neighbours table"))


def _from_libpysal(weights: PysalGraph | W) -> pd.DataFrame:
    from libpysal.graph import Graph as PysalGraph
    from libpysal.weights import W

    graph = PysalGraph.from_W(weights) if isinstance(weights, W) else weights
    if not isinstance(graph, PysalGraph):
        raise InputError(
            "neighbours must be a DataFrame, a libpysal Graph or W, or a file's path, "
            f"not {type(weights).__name__}."
        )
    table = graph.adjacency.rename_axis(list(SIDES)).reset_index()
    table.index = pd.Index(texts(table, "zone_a"), name="id")
    table.attrs = {"source": phrase("the neighbours graph"), "directed": True}
    return table


def graph_from_shapes(zones: GeoDataFrame) -> tuple[Graph, list[str]]:
    """The graph of tidy zones that touch, overlap or face each other across a sliver; and notes."""
    if not has_shapes(zones):
        note = phrase(
            "{source} has no shapes and no neighbours were given, so no zone has neighbours: "
            "there is no spillover between zones, and no map.",
            source=short_source(zones),
        )
        return Graph(len(zones), np.empty((0, 2), int), np.empty(0)), [note]
    from spatial_dtr.inputs.contiguity import contiguity

    graph, bridged = contiguity(zones.geometry)
    note = phrase(
        "{source}: pairs of zones with only a narrow gap between them were taken as "
        "neighbours ({count:,} of {total:,} pairs).",
        source=short_source(zones),
        count=bridged,
        total=len(graph.pairs),
    )
    return graph, [note] * bool(bridged) + _connection_notes(graph, zones.index)


def graph_from_table(
    neighbours: NeighboursLike,
    ids: pd.Index,
    known_from: str = "the zones",
    columns: Mapping[str, str] | None = None,
    zones: pd.DataFrame | None = None,
) -> tuple[Graph, list[str]]:
    """The graph over `ids` from the user's own neighbours, and notes on what was assumed.

    A pair may be listed in either direction or both. `known_from` says in messages where the
    ids came from, and `columns` maps `zone_a`, `zone_b` and `weight` to the user's names. With
    the tidy `zones`, it may name them by any of their columns.
    """
    table, names = neighbours_table(neighbours), columns or {}
    notes = list(table.attrs.get("notes", ()))
    sides = [names.get(side, side) for side in SIDES]
    _refuse_row_numbers(table, sides, ids, known_from)
    known = pd.DataFrame(index=ids) if zones is None else zones
    sides = [require_column(table, side) for side in sides]
    ends = np.column_stack([locate(table[[x]], x, known, known_from, notes) for x in sides])
    weights = _symmetric(table, ends, _weights(table, names.get("weight")), ids, notes)
    rows, _ = _first_rows(ends, len(ids))
    pairs, weights = np.sort(ends[rows], axis=1), weights[rows]
    notes += _left_out_notes(table, pairs, weights, ids)
    kept = (pairs[:, 0] != pairs[:, 1]) & (weights > 0)
    graph = Graph(len(ids), pairs[kept], scaled(weights[kept]))
    if table.attrs.get("directed"):
        notes += _one_way_notes(table, ends, graph)
    return graph, notes + _connection_notes(graph, ids)


def listed_zones(table: pd.DataFrame, columns: Mapping[str, str]) -> set[str]:
    """The folded ids that a table from `neighbours_table` mentions."""
    return {fold(zone) for side in SIDES for zone in set(texts(table, columns.get(side, side)))}


def _refuse_row_numbers(
    table: pd.DataFrame, sides: list[str], ids: pd.Index, known_from: str
) -> None:
    """Weights that were built without ids number the rows of a file, whose order is not known."""
    listed = {zone for side in sides for zone in set(texts(table, side))}
    if len(listed) != len(ids) or listed <= set(ids):
        return
    for first in (0, 1):
        numbered = set(map(str, range(first, first + len(ids))))
        # In a table of pairs, they may be ids that a spreadsheet stripped of their leading zeros.
        are_ids = numbered == set(map(whole_number, ids)) and not table.attrs.get("directed")
        if listed == numbered and not are_ids:
            raise InputError(
                f"{source(table)} numbers its zones from {first} to {first + len(ids) - 1}, but "
                f"the ids in {known_from} are {some(ids, 3)}. Build it with those ids and any "
                "leading zeros: choose the ID variable in GeoDa, or index the zones by id and, "
                "for a W, pass use_index=True."
            )


def _weights(table: pd.DataFrame, name: str | None) -> np.ndarray:
    column = require_column(table, name) if name else find_column(table, "weight")
    if column is None or np.isnan(weights := numbers(table, column)).all():
        return np.ones(len(table))
    refuse(table, column, ~(weights >= 0), ". Give every pair a weight of zero or more.")
    return weights


def _first_rows(ends: np.ndarray, zones: int) -> tuple[np.ndarray, np.ndarray]:
    """The row that first lists each pair, in either direction: [pairs] in order, and [rows]."""
    codes = np.sort(ends, axis=1) @ [zones, 1]
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first, first[inverse]


def _symmetric(
    table: pd.DataFrame, ends: np.ndarray, weights: np.ndarray, ids: pd.Index, notes: list[str]
) -> np.ndarray:
    """Weights [rows] that are the same wherever a pair is listed, as the model needs."""
    _, first = _first_rows(ends, len(ids))
    conflicts = np.flatnonzero(~np.isclose(weights, weights[first], rtol=1e-9, atol=0))
    if not conflicts.size:
        return weights
    if (recovered := unstandardised(ends, weights)) is None:
        row, earlier = conflicts[0], first[conflicts[0]]
        raise InputError(
            f"{where(table, row)}: the pair {some(ids[np.sort(ends[row])])} has weight "
            f"{weights[row]:g}, but {weights[earlier]:g} in {row_name(table, earlier)}. Give each "
            "pair one weight, the same in both directions: average the two, or use binary weights."
        )
    notes.append(
        phrase(
            "{source}: the weights are row-standardised, so the symmetric weights behind them "
            "were used.",
            source=short_source(table),
        )
    )
    return recovered


def _left_out_notes(
    table: pd.DataFrame, pairs: np.ndarray, weights: np.ndarray, ids: pd.Index
) -> list[str]:
    """A zone paired with itself at weight 0 needs no note: that is how islands are written."""
    itself, name, notes = pairs[:, 0] == pairs[:, 1], short_source(table), []
    if zones := some(ids[pairs[itself & (weights > 0), 0]]):
        notes.append(
            phrase(
                "{source}: pairs of a zone with itself were left out: {zones}.",
                source=name,
                zones=zones,
            )
        )
    if count := np.sum(~itself & (weights == 0)):
        notes.append(
            phrase(
                "{source}: pairs with weight 0 were left out ({count:,}).", source=name, count=count
            )
        )
    return notes


def _one_way_notes(table: pd.DataFrame, ends: np.ndarray, graph: Graph) -> list[str]:
    listed = ends @ [graph.size, 1]
    there, back = (np.isin(graph.pairs @ way, listed) for way in ([graph.size, 1], [1, graph.size]))
    note = phrase(
        "{source}: {count:,} of {total:,} pairs are listed one way only, as with nearest "
        "neighbours. They were taken as neighbours both ways.",
        source=short_source(table),
        count=np.sum(there != back),
        total=len(graph.pairs),
    )
    return [note] if (there != back).any() else []


def _connection_notes(graph: Graph, ids: pd.Index) -> list[str]:
    """Notes on islands and on groups of zones that no border joins."""
    islands = graph.degree == 0
    groups = connected_components(graph.adjacency, directed=False)[0] - islands.sum()
    notes = []
    if islands.any():
        notes.append(
            phrase(
                "Zones without neighbours (islands) get no spillover: {zones}.",
                zones=some(ids[islands]),
            )
        )
    if groups > 1:
        notes.append(
            phrase("Neighbouring zones form {count} separate groups (components).", count=groups)
        )
    return notes
