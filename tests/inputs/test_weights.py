"""Neighbours as libpysal's objects, and as GAL and GWT files."""

from contextlib import closing

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from libpysal import io
from libpysal.graph import Graph
from libpysal.weights import Queen
from numpy.testing import assert_allclose

from spatial_dtr import InputError, read_neighbours
from spatial_dtr.inputs.neighbours import graph_from_table
from spatial_dtr.spatial.panel import build_panel

IDS = pd.Index(["0042", "7", "NA", "b", "c", "d"])
# In a row from west to east, and not in the order of their ids. The last is an island.
ROW = ["c", "0042", "NA", "7", "d", "b"]
LEFT = np.array([0, 1, 2, 3, 4, 9])
ZONES = geopandas.GeoDataFrame({"id": ROW}, geometry=shapely.box(LEFT, 0, LEFT + 1, 1), crs=3857)
PAIRS = [[0, 2], [0, 4], [1, 2], [1, 5]]
HISTORY = pd.DataFrame(
    [(zone, year, 0.3, 0.5) for zone in ROW for year in (2020, 2021, 2022)],
    columns=["zone_id", "year", "prevalence", "coverage"],
)


def queen():
    return Graph.build_contiguity(ZONES.set_index("id"), rook=False)


def old_style(**options):
    return Queen.from_dataframe(ZONES.set_index("id"), silence_warnings=True, **options)


def weighted(pairs):
    links = pairs | {(b, a): weight for (a, b), weight in pairs.items()}
    return Graph.from_arrays(*np.array(list(links), object).T, list(links.values()))


@pytest.mark.parametrize("transform", ["O", "R"])
@pytest.mark.parametrize("form", ["Graph", "W", "a.gal", "a.gwt", "old.GAL", "old.gwt"])
def test_every_form_gives_the_panel_that_the_shapes_give(form, transform, tmp_path):
    graph, w, path = queen().transform(transform), old_style(use_index=True), tmp_path / form
    w.transform = transform
    if form.startswith("old"):
        with closing(io.open(str(path.with_name(form.lower())), "w")) as file:
            file.write(w)
        path.with_name(form.lower()).rename(path)
    elif "." in form:
        getattr(graph, f"to_{path.suffix[1:]}")(path)
    neighbours = {"Graph": graph, "W": w}.get(form, path)
    expected = build_panel(HISTORY, zones=ZONES)
    for zones in (ZONES, None):
        panel = build_panel(HISTORY, zones=zones, neighbours=neighbours)
        assert panel.graph.pairs.tolist() == PAIRS
        assert panel.fingerprint() == expected.fingerprint()
        assert not any("left out" in note or "one way" in note for note in panel.notes)
        assert any("(islands) get no spillover: 'b'" in note for note in panel.notes)


def test_a_panel_gives_its_libpysal_graph():
    graph = build_panel(HISTORY, zones=ZONES).neighbours
    assert graph.unique_ids.tolist() == IDS.tolist()
    assert (graph.isolates.tolist(), graph.neighbors["0042"]) == (["b"], ("NA", "c"))
    assert graph.lag(np.arange(6.0)).tolist() == [6, 7, 1, 0, 0, 1]
    table = pd.DataFrame({"zone_a": ["7", "7"], "zone_b": ["b", "c"], "weight": [1, 3]})
    assert build_panel(HISTORY, neighbours=table).neighbours["7"].to_dict() == {"b": 0.5, "c": 1.5}
    assert len(build_panel(HISTORY, neighbours=table[:0]).neighbours.isolates) == 6


@pytest.mark.parametrize("saved", [False, True])
def test_row_standardised_weights_give_back_their_symmetric_weights(saved, tmp_path):
    pairs = {("0042", "7"): 1, ("0042", "NA"): 4, ("7", "NA"): 2, ("NA", "b"): 5, ("c", "d"): 9}
    neighbours = weighted(pairs).transform("R")
    if saved:
        neighbours.to_gwt(neighbours := tmp_path / "a.gwt")
    graph, notes = graph_from_table(neighbours, IDS)
    assert_allclose(graph.weights, [1 / 3, 4 / 3, 2 / 3, 5 / 3, 1], rtol=1e-6)
    assert any("row-standardised" in note for note in notes)
    assert any("distances" in note for note in notes) == saved


@pytest.mark.parametrize("transform", ["O", "R"])
def test_nearest_neighbours_are_taken_both_ways(transform):
    points = geopandas.GeoSeries(shapely.points([0, 1, 3, 7, 15, 31], 0), index=IDS)
    graph, notes = graph_from_table(Graph.build_knn(points, k=2).transform(transform), IDS)
    mutual = [[0, 1], [0, 2], [1, 2]]
    assert graph.pairs.tolist() == [*mutual, [1, 3], [2, 3], [2, 4], [3, 4], [3, 5], [4, 5]]
    assert graph.weights.tolist() == [1] * 9
    assert "6 of 9 pairs are listed one way only" in notes[0]


def test_equal_shares_of_unequal_numbers_of_one_way_links_are_binary():
    shares = {"b": {"c": 0.5, "d": 0.5}, "c": {"b": 1.0}, "d": {"c": 1.0}}
    graph, _ = graph_from_table(Graph.from_weights_dict(shares), IDS)
    assert (graph.pairs.tolist(), graph.weights.tolist()) == ([[3, 4], [3, 5], [4, 5]], [1, 1, 1])


@pytest.mark.parametrize(
    "weights",
    [
        {"b": {"c": 1.0}, "c": {"b": 2.0}},
        {"b": {"c": 0.9, "d": 0.1}, "c": {"d": 0.9, "b": 0.1}, "d": {"b": 0.9, "c": 0.1}},
        {"b": {"c": 0.9, "d": 0.1}, "c": {"b": 1.0}, "d": {"c": 1.0}},
    ],
)
def test_weights_that_no_symmetric_ones_explain_are_refused(weights):
    with pytest.raises(InputError, match=r"graph, zone 'c': the pair 'b', 'c' .* in zone 'b'"):
        graph_from_table(Graph.from_weights_dict(weights), IDS)


def test_weights_without_ids_are_refused_and_whole_number_ids_are_not():
    numbered = old_style(use_index=False)
    with pytest.raises(InputError, match=r"numbers its zones from 0 to 5.*use_index=True"):
        graph_from_table(numbered, IDS)
    with pytest.raises(InputError, match="leading zeros"):
        graph_from_table(numbered, pd.Index([f"0{n}" for n in range(6)]))
    pairs = graph_from_table(numbered, pd.Index(list("012345")))[0].pairs
    assert pairs.tolist() == [[0, 1], [1, 2], [2, 3], [3, 4]]


def test_anything_else_is_refused():
    with pytest.raises(InputError, match=r"libpysal Graph or W.* not dict"):
        build_panel(HISTORY, neighbours={"b": ["c"]})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gal", "\ufeff0 3 my zones id\r\nb 0\r\n0042\t1\r\n7 \r\n\r\n7 1\r\n0042"),
        ("a.gwt", "0 3 zones id\n0042 7    1.5e2\n7\t0042 150\n\n"),
        ("a.csv", "zone_a;zone_b\n7;0042\n"),
    ],
)
def test_files_keep_their_ids_as_text(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert graph_from_table(read_neighbours(tmp_path / name), IDS)[0].pairs.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.gal", "", "line 1: expected the number of zones"),
        ("a.gal", "7 1\nb\nb 1\n7\n", "line 1: expected the number of zones"),
        ("a.gal", "2\nb 1\nc\nc 1\n", "line 5: expected the 1 .* of 'c', but found the end"),
        ("a.gal", "2\nb 2\nc\nc 1\nb\n", "line 3: expected the 2 .* of 'b', but found 'c'"),
        ("a.gal", "3\nb 1\nc\nc 1\nb\n", "lists 2 zones, but its first line says 3"),
        ("a.gal", "2\nb 0\n\nb 0\n", "line 4: expected a new zone, as line 2 has 'b'"),
        ("a.gal", "1\nHaut Uele 0\n", "line 2: .* ids that have no spaces"),
        ("a.gal", "2\n421 1\nb\nb 1\n421\n", "line 3: unknown zone '421'.*Did you mean '0042'"),
        ("a.gwt", "b c 1\nc b 1\n", "line 1: expected the number of zones"),
        ("a.gwt", "0 2 x y\n", "lists 0 zones"),
        ("a.gwt", "2\nb c 1\nc d 1\n", "lists 3 zones, but its first line says 2"),
        ("a.gwt", "2\nb c 1\nc b\n", "line 3: expected two ids and a weight"),
        *[("a.gwt", f"2\nb c {bad}\n", "line 2: expected two ids") for bad in ("-1", "inf", "x")],
        ("a.gwt", "2\nb c 1\nc b 3\n", "line 3: the pair 'b', 'c' has weight 3, but 1 in line 2"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name},? {message}"):
        graph_from_table(tmp_path / name, IDS)
