"""Zone shapes made small enough for a page, without opening gaps between them."""

from typing import Any

import numpy as np
import shapely
from geopandas import GeoSeries

from spatial_dtr.inputs.meridian import in_one_piece

GRID_CELLS = 20_000  # across the longer side of the map
MOST_POINTS = 250_000
FINEST_DETAIL, COARSEST_DETAIL = 1 / 6000, 1 / 1500  # as shares of that side


def outlines(shapes: GeoSeries, pixels: int | None = None) -> dict[str, Any]:
    """Each zone's rings on a grid of longitude and latitude, with `corner` and `cell` in degrees.

    A ring is [x, y, dx, dy, ...] in cells from the corner. An empty shape has no rings.
    A picture, which nobody zooms into, keeps only the detail that shows at `pixels` across.
    """
    polygons = _on_the_globe(shapes)
    west, south, east, north = shapely.total_bounds(polygons).tolist()
    side = max(east - west, north - south)
    tolerance = side / pixels if pixels else _tolerance(polygons, side)
    rings, owners = _rings(_simplified(polygons, tolerance))
    cell = side / (2 * pixels if pixels else GRID_CELLS)
    while True:
        steps = [_steps((ring - [west, south]) / cell) for ring in rings]
        if sum(map(len, steps)) <= MOST_POINTS or cell > side * COARSEST_DETAIL:
            break
        cell *= 2
    zones: list[list[list[int]]] = [[] for _ in polygons]
    for owner, ring in zip(owners, steps, strict=True):
        # An islet smaller than a cell is dropped, unless its zone has nothing else to show.
        if len(ring) > 3 or not zones[owner]:
            zones[owner].append(ring.ravel().tolist())
    return {"corner": [west, south], "cell": cell, "zones": zones}


def simplified_shapes(shapes: GeoSeries) -> np.ndarray:
    """The shapes in degrees, with the detail of `outlines`, and to about a metre."""
    polygons = _on_the_globe(shapes)
    corner, far = np.split(shapely.total_bounds(polygons), 2)
    simplified = _simplified(polygons, _tolerance(polygons, max(far - corner)))
    return shapely.transform(simplified, lambda points: points.round(5))


def _on_the_globe(shapes: GeoSeries) -> np.ndarray:
    """In degrees and in one piece. Unknown units become a degree at the equator: no distortion."""
    if shapes.crs is None:
        corner, far = np.split(shapes.total_bounds, 2)
        return shapely.transform(shapes.to_numpy(), lambda xy: (xy - corner) / max(far - corner))
    return in_one_piece(shapes.to_crs("EPSG:4326")).to_numpy()


def _tolerance(polygons: np.ndarray, side: float) -> float:
    """Fine enough for the small zones to keep their shapes."""
    small_zone = np.sqrt(np.quantile(shapely.area(polygons[~shapely.is_empty(polygons)]), 0.05))
    return float(np.clip(small_zone / 10, side * FINEST_DETAIL, side * COARSEST_DETAIL))


def _simplified(polygons: np.ndarray, tolerance: float) -> np.ndarray:
    """Only a border that two zones share exactly is simplified, and alike for both.

    Coasts, and borders that overlap or leave slivers, are thinned by the grid alone.
    """
    drawn, simplified = ~shapely.is_empty(polygons), polygons.copy()
    simplified[drawn] = shapely.coverage_simplify(
        polygons[drawn], tolerance, simplify_boundary=False
    )
    return simplified


def _rings(polygons: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Every ring's points, with holes running the other way, and the zone of each ring."""
    parts, zone_of_part = shapely.get_parts(shapely.orient_polygons(polygons), return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    ends = np.cumsum(shapely.get_num_coordinates(rings))
    return np.split(shapely.get_coordinates(rings), ends[:-1]), zone_of_part[part_of_ring]


def _steps(ring: np.ndarray) -> np.ndarray:
    """The first grid point, then each move to another."""
    points = np.rint(ring).astype(int)
    moves = np.diff(points, axis=0)
    return np.vstack([points[:1], moves[moves.any(axis=1)]])
