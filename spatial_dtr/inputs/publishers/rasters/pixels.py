"""Reading one band of a GeoTIFF over the zones."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from geopandas import GeoDataFrame
from pyproj import CRS
from rasterio.errors import RasterioError
from rasterio.windows import Window

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.rasters.grids import Block, PixelGrid, Raster
from spatial_dtr.inputs.shapes import DEGREES

MAX_PIXELS = 100_000_000
_LOWEST, _HIGHEST = -9999, 1e20  # these and anything beyond them are codes for no data
_GLANCE = 512


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The open file. Any failure to read it is refused."""
    try:
        with warnings.catch_warnings(action="ignore"), rasterio.open(path, driver="GTiff") as file:
            yield file
    except RasterioError as error:
        raise InputError(f"{path} cannot be read as a GeoTIFF. Download it again.") from error


def is_empty(file: Any, band: int) -> bool:
    """Whether the band is a mask, or has no data in an even sample of its pixels."""
    if file.colorinterp[band - 1].name == "alpha" and file.count == 2:
        return True
    shape = min(file.height, _GLANCE), min(file.width, _GLANCE)
    return not np.any(file.read(band, out_shape=shape, masked=True).compressed() > _LOWEST)


def read_raster(path: Path, band: int, zones: GeoDataFrame, log: Log) -> Raster:
    """The band within the zones' bounding box, with its scale and offset applied."""
    with opened(path) as file:
        crs = _coordinate_system(file, path, log)
        blocks = _blocks(file, zones.geometry.to_crs(crs).to_numpy(), CRS(crs).is_geographic)
        _require_size(sum(window.width * window.height for window in blocks.values()), path)
        parts = [file.read(band, window=x, out_dtype="float32").ravel() for x in blocks.values()]
        masks = [file.read_masks(band, window=x).ravel() for x in blocks.values()]
        scale, offset = file.scales[band - 1], file.offsets[band - 1]
    values = np.concatenate(parts)
    values[np.concatenate(masks) == 0] = np.nan
    if (coded := (values <= _LOWEST) | (values >= _HIGHEST)).any():
        log.each("pixel_codes", "", [path.name])
        values[coded] = np.nan
    return Raster(PixelGrid(crs, tuple(blocks)), values * np.float32(scale) + np.float32(offset))


def _coordinate_system(file: Any, path: Path, log: Log) -> str:
    t, (west, south, east, north) = file.transform, file.bounds
    in_degrees = west >= -181 and east <= 361 and max(abs(south), abs(north)) <= 91
    if t.b or t.d or t.a <= 0 or t.e >= 0 or not (file.crs or in_degrees):
        raise InputError(
            f"{path} is not placed on the map with north up. Export it again with its "
            "coordinate system."
        )
    log.each("raster_degrees", "", [path.name] * (not file.crs))
    return file.crs.to_wkt() if file.crs else DEGREES


def _blocks(file: Any, shapes: np.ndarray, degrees: bool) -> dict[Block, Window]:
    """The file's windows over the `shapes`, by where they lie in the shapes' own longitudes."""
    t, found = file.transform, {}
    width = min(file.width, round(360 / t.a)) if degrees else file.width
    for west, south, east, north in _boxes(shapes, degrees):
        top, bottom = np.clip([(north - t.f) // t.e, (south - t.f) // t.e + 1], 0, file.height)
        for edge in (t.c - 360, t.c, t.c + 360) if degrees else (t.c,):
            left, right = np.clip([(west - edge) // t.a, (east - edge) // t.a + 1], 0, width)
            if right > left and bottom > top:
                rows, columns = int(bottom - top), int(right - left)
                block = Block(edge + t.a * left, t.f + t.e * top, t.a, -t.e, rows, columns)
                found[block] = Window(int(left), int(top), columns, rows)
    return found


def _boxes(shapes: np.ndarray, degrees: bool) -> list[np.ndarray]:
    """The shapes' bounding box, or one for each side of the 180th meridian."""
    parts = shapely.get_parts(shapes[~shapely.is_empty(shapes)])
    west, _, east, _ = shapely.bounds(parts).T
    if degrees and np.all((west > 10) | (east < -10)):
        return [shapely.total_bounds(parts[side]) for side in (west > 0, west < 0) if side.any()]
    return [shapely.total_bounds(parts)]


def _require_size(pixels: int, path: Path) -> None:
    if not pixels:
        raise InputError(f"{path} does not reach the zones. Check that it is this country's.")
    if pixels > MAX_PIXELS:
        raise InputError(
            f"{path} has {pixels:,} pixels over the zones, above the limit of {MAX_PIXELS:,}. "
            "Use a coarser version, such as 1 km."
        )
