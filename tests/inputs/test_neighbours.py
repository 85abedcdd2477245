from itertools import combinations

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from libpysal.graph import Graph as Contiguity
from numpy.testing import assert_allclose

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.neighbours import graph_from_shapes, graph_from_table
from spatial_dtr.inputs.zones import read_zones, tidy_zones

IDS = pd.Index(["0042", "Bili", "c", "d", "e"])
CELLS = [(x, y) for x in range(4) for y in range(4)]
SQUARES = np.array([shapely.box(x, y, x + 1, y + 1) for x, y in CELLS])
QUEEN = {
    (i, j)
    for (i, a), (j, b) in combinations(enumerate(CELLS), 2)
    if np.abs(np.subtract(a, b)).max() == 1
}


def connect(shapes):
    ids = [f"{number:04}" for number in range(len(shapes))]
    zones, _ = tidy_zones(geopandas.GeoDataFrame({"id": ids}, geometry=list(shapes), crs=4326))
    graph, notes = graph_from_shapes(zones)
    return set(map(tuple, graph.pairs.tolist())), notes


def damaged(shapes, how, size):
    if how == "jittered":
        shifts = np.random.default_rng(0).uniform(-size, size, (len(shapes), 2))
        return [shapely.affinity.translate(*move) for move in zip(shapes, *shifts.T, strict=True)]
    return shapely.buffer(shapes, size if how == "overlapped" else -size, quad_segs=1)


@pytest.mark.parametrize("how", ["shrunk", "jittered", "overlapped"])
def test_a_damaged_grid_keeps_its_neighbours(how):
    pairs, _ = connect(damaged(SQUARES, how, 0.002))
    rook = {(i, j) for i, j in QUEEN if np.abs(np.subtract(CELLS[i], CELLS[j])).sum() == 1}
    assert rook <= pairs <= QUEEN


def test_a_clean_grid_has_queen_neighbours_and_no_notes():
    assert connect(SQUARES) == (QUEEN, [])


def test_a_thin_zone_is_not_taken_for_a_gap():
    edges = [0, 1, 1.001, 2]
    assert connect(shapely.box(edges[:-1], 0, edges[1:], 1))[0] == {(0, 1), (1, 2)}


def test_islands_components_and_empty_shapes_are_noted():
    left = np.array([0, 1, 5, 6, 9])
    pairs, notes = connect([*shapely.box(left, 0, left + 1, 1), None])
    assert pairs == {(0, 1), (2, 3)}
    assert "'0004', '0005'" in notes[0]
    assert "2 separate groups" in notes[1]


def test_a_single_zone_has_no_pairs():
    assert connect(SQUARES[:1])[0] == set()


@pytest.fixture(scope="module")
def health_zones(shared_data):
    zones, _ = tidy_zones(read_zones(shared_data / "drc_health_zones/zones.gpkg"))
    links = Contiguity.build_contiguity(zones.reset_index(), rook=False).adjacency
    return zones.geometry.to_numpy(), {(i, j) for i, j in links.index if i < j}


def test_real_health_zones_have_their_queen_neighbours(health_zones):
    shapes, queen = health_zones
    assert len(queen) == 1421
    assert connect(shapes) == (queen, [])


@pytest.mark.parametrize("how", ["shrunk", "jittered", "overlapped"])
def test_real_health_zones_survive_errors_of_fifty_metres(health_zones, how):
    shapes, queen = health_zones
    pairs, notes = connect(damaged(shapes, how, 0.0005))
    assert len(pairs ^ queen) <= 0.01 * len(queen)
    assert not any("islands" in note or "groups" in note for note in notes)


def pairs_table(*rows):
    return pd.DataFrame(rows, columns=["zone_a", "zone_b", "weight"][: len(rows[0])])


def test_a_table_may_list_either_direction_or_both():
    table = pairs_table(
        ("c", "0042", 3), ("0042", "c", 3), (" BILI", "0042", 1), ("d", "d", 1), ("d", "e", 0)
    )
    graph, notes = graph_from_table(table, IDS)
    assert graph.pairs.tolist() == [[0, 1], [0, 2]]
    assert_allclose(graph.weights, [0.5, 1.5])
    for note, words in zip(notes, ["letter case", "itself", "weight 0", "islands"], strict=True):
        assert words in note


def test_a_table_without_pairs_makes_every_zone_an_island():
    graph, _ = graph_from_table(pd.DataFrame(columns=["zone_a", "zone_b"]), IDS)
    assert graph.degree.tolist() == [0] * 5


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("c", "d", 1), ("d", "c", 2)], "row 1: the pair 'c', 'd' has weight 2, but 1 in row 0"),
        ([("c", "d", 1), ("d", "e", -1)], "row 1: weight is '-1'"),
        ([("c", "d", 1), ("d", "e", None)], "row 1: weight is empty"),
        ([("c", 421)], "unknown zone '421'.*Did you mean '0042'"),
        ([("c", "Billi")], "Did you mean 'Bili'"),
    ],
)
def test_a_faulty_table_is_refused(rows, message):
    with pytest.raises(InputError, match=message):
        graph_from_table(pairs_table(*rows), IDS)


def test_case_is_not_ignored_where_it_tells_zones_apart():
    ids = pd.Index(["AB", "ab", "c"])
    assert graph_from_table(pairs_table(("ab", "c")), ids)[0].pairs.tolist() == [[1, 2]]
    with pytest.raises(InputError, match="row 0: the zone 'Ab' could be any of 'AB', 'ab'"):
        graph_from_table(pairs_table(("Ab", "c")), ids)
