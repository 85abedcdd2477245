"""Which shapes are neighbours: libpysal's contiguity, with slivers between borders bridged."""

import numpy as np
import shapely
from geopandas import GeoSeries
from libpysal.graph import Graph as PysalGraph

from spatial_dtr.inputs.graph import Graph
from spatial_dtr.inputs.meridian import in_one_piece

SLIVER = 0.01  # the widest gap that is bridged, as a share of the median zone's width
TOWN_SLIVER = 0.04  # and, where borders mostly meet, of the smaller zone's width


def contiguity(shapes: GeoSeries) -> tuple[Graph, int]:
    """The graph of valid `shapes`, in their order, and the number of pairs that span a sliver."""
    shapes = in_one_piece(shapes)
    # The fuzzy builder, unlike the queen's, finds borders that overlap or share no vertex.
    touching = PysalGraph.build_fuzzy_contiguity(shapes.reset_index(drop=True))
    pairs = Graph.from_libpysal(touching).pairs
    bridged = _across_slivers(shapes.to_numpy(), pairs)
    pairs = np.unique(np.vstack([pairs, bridged]), axis=0)
    return Graph(len(shapes), pairs, np.ones(len(pairs))), len(bridged)


def _across_slivers(shapes: np.ndarray, touching: np.ndarray) -> np.ndarray:
    """Pairs [pairs, 2] that nearly touch, with no third zone in the gap."""
    widths = np.sqrt(shapely.area(shapes))
    reach = SLIVER * np.median(widths[widths > 0]) if widths.any() else 0.0
    tree = shapely.STRtree(shapes)
    near = tree.query(shapes, predicate="dwithin", distance=reach).T
    code = np.array([len(shapes), 1])
    near = near[(near[:, 0] < near[:, 1]) & ~np.isin(near @ code, touching @ code)]
    shapely.prepare(shapes[near[:, 0]])
    gaps = shapely.shortest_line(shapes[near[:, 0]], shapes[near[:, 1]])
    blocked = _occupied(gaps, near, tree)
    # The shortest crossing may lie at a corner that a third zone overlaps: try mid-border too.
    middles = _middle_crossings(shapes[near[blocked, 0]], shapes[near[blocked, 1]], reach)
    blocked[blocked] = _occupied(middles, near[blocked], tree) | shapely.is_missing(middles)
    # Between small zones whose other borders do meet, a gap of that size is real ground.
    wide = shapely.length(gaps) > TOWN_SLIVER * widths[near].min(axis=1)
    return near[~blocked & ~(wide & np.isin(near, touching).all(axis=1))]


def _occupied(crossings: np.ndarray, pairs: np.ndarray, tree: shapely.STRtree) -> np.ndarray:
    """Whether a third zone lies halfway along each pair's line across its gap."""
    margin = 1e-6 * np.nan_to_num(shapely.length(crossings))
    line, zone = tree.query(shapely.centroid(crossings), predicate="dwithin", distance=margin)
    return np.isin(np.arange(len(pairs)), line[(zone[:, None] != pairs[line]).all(axis=1)])


def _middle_crossings(first: np.ndarray, second: np.ndarray, reach: float) -> np.ndarray:
    """Lines to `second` from the middle of the stretch of `first` that is within its reach."""
    shore = shapely.intersection(shapely.boundary(first), shapely.buffer(second, reach))
    shore = shapely.line_merge(shore)
    return shapely.shortest_line(
        shapely.line_interpolate_point(shore, 0.5, normalized=True), second
    )
