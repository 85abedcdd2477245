"""Shapes across the 180th meridian, where longitude jumps from 180 to -180."""

import numpy as np
import shapely
from geopandas import GeoSeries
from shapely.affinity import translate


def unwrapped(shapes: GeoSeries) -> GeoSeries:
    """Rings that jump from 179 to -179 run on to 181 instead."""
    if not _in_degrees(shapes):
        return shapes
    polygons = shapes.to_numpy().copy()
    west, _, east, _ = shapely.bounds(polygons).T
    for zone in np.flatnonzero(east - west > 180):
        longitude = shapely.get_coordinates(polygons[zone])[:, 0]
        left, _, right, _ = shapely.bounds(shapely.get_parts(polygons[zone])).T
        if np.nanmax(right - left) > 180 > np.ptp(longitude % 360):
            polygons[zone] = shapely.transform(polygons[zone], _east_of_greenwich)
    return GeoSeries(polygons, shapes.index, shapes.crs)


def split_at_180(shapes: GeoSeries) -> GeoSeries:
    """Valid shapes within -180 to 180: what lies beyond one end is moved to the other."""
    if not _in_degrees(shapes):
        return shapes
    polygons = shapes.to_numpy().copy()
    west, _, east, _ = shapely.bounds(polygons).T
    for zone in np.flatnonzero((west < -180) | (east > 180)):
        turns = [translate(polygons[zone], shift) for shift in (-360, 0, 360)]
        parts = shapely.get_parts(shapely.intersection(turns, shapely.box(-180, -91, 180, 91)))
        polygons[zone] = shapely.union_all(parts[shapely.area(parts) > 0])
    return GeoSeries(polygons, shapes.index, shapes.crs)


def in_one_piece(shapes: GeoSeries) -> GeoSeries:
    """Valid shapes joined across the line, with longitudes past 180, where that is narrower."""
    if not _in_degrees(shapes) or not np.ptp(shapes.total_bounds[::2]) > 180:
        return shapes
    polygons = shapes.to_numpy().copy()
    parts, zones = shapely.get_parts(polygons, return_index=True)
    west, _, east, _ = shapely.bounds(parts).T
    shift = np.where(west < 0, 360, 0)
    if np.nanmax(east + shift) - np.nanmin(west + shift) >= np.nanmax(east) - np.nanmin(west):
        return shapes
    for part in np.flatnonzero(shift):
        parts[part] = translate(parts[part], 360)
    for zone in np.unique(zones[shift > 0]):
        polygons[zone] = shapely.union_all(parts[zones == zone])
    return GeoSeries(polygons, shapes.index, shapes.crs)


def _in_degrees(shapes: GeoSeries) -> bool:
    return shapes.crs is not None and shapes.crs.is_geographic


def _east_of_greenwich(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points[:, 0] % 360, points[:, 1]])
