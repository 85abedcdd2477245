"""Repairing the zones' shapes and placing them on the globe."""

import numpy as np
import shapely
from geopandas import GeoDataFrame, GeoSeries
from pyproj.exceptions import ProjError

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.lookup import short_source, source
from spatial_dtr.inputs.meridian import split_at_180, unwrapped

DEGREES = "EPSG:4326"


def tidy_shapes(zones: GeoDataFrame, notes: list[str]) -> GeoDataFrame:
    """Valid, flat polygons in a column named `geometry`. A missing shape becomes an empty one.

    In degrees they lie from -180 to 180, and are split at that line. `attrs["repaired"]` has the
    ids of those that were invalid.
    """
    name = short_source(zones)
    shapes = zones.geometry.force_2d().fillna(shapely.Polygon())
    _require_areas(shapes, source(zones))
    shapes = unwrapped(_in_degrees(shapes, name, notes))
    invalid = tuple(shapes.index[~shapes.is_valid])
    shapes = split_at_180(_repaired(shapes, name, notes))
    if shapes.is_empty.any():
        empty = some(shapes.index[shapes.is_empty])
        notes.append(
            phrase(
                "{source}: zones with an empty shape are kept, but not mapped: {zones}.",
                source=name,
                zones=empty,
            )
        )
    attributes = zones.drop(columns=zones.active_geometry_name)
    tidy = GeoDataFrame(attributes.assign(geometry=shapes), geometry="geometry")
    tidy.attrs = {"repaired": invalid}
    return tidy


def _require_areas(shapes: GeoSeries, name: str) -> None:
    if shapes.is_empty.all():
        raise InputError(f"{name} has only empty shapes. Export the zones with their boundaries.")
    flat = ~shapes.is_empty & (shapely.get_dimensions(shapes.to_numpy()) < 2)
    if flat.any():
        raise InputError(
            f"{name} has points or lines in place of areas for {some(shapes.index[flat])}. "
            "Use a layer of polygons."
        )


def _in_degrees(shapes: GeoSeries, name: str, notes: list[str]) -> GeoSeries:
    if shapes.crs is None and _look_like_degrees(shapes):
        notes.append(
            phrase(
                "{source} has no coordinate system; longitude and latitude were assumed.",
                source=name,
            )
        )
        return shapes.set_crs(DEGREES)
    if shapes.crs is not None and (placed := _reprojected(shapes)) is not None:
        return placed
    notes.append(
        phrase(
            "{source} has no coordinate system that fits its coordinates, so the zones "
            "cannot be placed on a world map. Their neighbours are not affected.",
            source=name,
        )
    )
    return shapes.set_crs(None, allow_override=True)


def _reprojected(shapes: GeoSeries) -> GeoSeries | None:
    try:
        placed = shapes.to_crs(DEGREES)
    except ProjError:
        return None
    return placed if _look_like_degrees(placed) else None


def _look_like_degrees(shapes: GeoSeries) -> bool:
    west, south, east, north = shapes.total_bounds
    return bool(max(-west, east, east - west - 1) <= 360 and south >= -90.1 and north <= 90.1)


def _repaired(shapes: GeoSeries, name: str, notes: list[str]) -> GeoSeries:
    invalid = ~shapes.is_valid
    if invalid.any():
        notes.append(
            phrase(
                "{source}: invalid shapes were repaired for {zones}.",
                source=name,
                zones=some(shapes.index[invalid]),
            )
        )
    repaired = shapes.to_numpy().copy()
    repaired[invalid] = shapely.make_valid(
        repaired[invalid], method="structure", keep_collapsed=False
    )
    # A collection's stray points and lines have no area, so a zero buffer removes them.
    mixed = np.equal(shapely.get_type_id(repaired), shapely.GeometryType.GEOMETRYCOLLECTION)
    repaired[mixed] = shapely.buffer(repaired[mixed], 0)
    return GeoSeries(repaired, index=shapes.index, crs=shapes.crs)
