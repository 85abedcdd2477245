"""One layer as a value for each zone: a mean, or a sum of people."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import shapely
from geopandas import GeoDataFrame
from scipy import sparse

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.rasters.grids import (
    PixelGrid,
    Raster,
    by_area,
    by_people,
    overlaps,
)
from spatial_dtr.inputs.publishers.rasters.layers import Layer
from spatial_dtr.inputs.publishers.rasters.pixels import read_raster
from spatial_dtr.inputs.publishers.rasters.scales import Extremes
from spatial_dtr.inputs.units import Unit

_WELL_COVERED = 0.9


@dataclass
class ZonalStatistics:
    """Summarises layers over `zones`. `units` has the unit of each layer of people."""

    zones: GeoDataFrame
    units: Mapping[Layer, Unit]
    log: Log
    _shares: dict[PixelGrid, sparse.csr_array] = field(default_factory=dict)
    _weights: dict[tuple[PixelGrid, Layer], sparse.csr_array] = field(default_factory=dict)

    def total(self, layer: Layer) -> np.ndarray:
        """[zones] the people in each, NaN where the layer does not reach it."""
        raster = self._people(layer)
        self._checked(raster, layer, "population")
        shares = self._shares_of(raster.grid)
        return np.where(shares.sum(axis=1) > 0, shares @ np.nan_to_num(raster.values), np.nan)

    def mean(self, layer: Layer, role: str, people: Layer | None) -> tuple[np.ndarray, Extremes]:
        """[zones] the mean, weighted by `people` or else by area, and the pixels' extremes."""
        raster = read_raster(layer.path, layer.band, self.zones, self.log)
        extremes = Extremes.of(self._checked(raster, layer, role))
        plain = _weighted(by_area(self._shares_of(raster.grid), raster.grid), raster.values)
        if people is None:
            return plain, extremes
        weighted = _weighted(self._people_in(raster.grid, people), raster.values)
        self.log.each("nobody", "", self.zones["name"][np.isnan(weighted) & ~np.isnan(plain)], role)
        return np.where(np.isnan(weighted), plain, weighted), extremes

    def _shares_of(self, grid: PixelGrid) -> sparse.csr_array:
        if grid not in self._shares:
            self._shares[grid] = overlaps(grid, self.zones)
        return self._shares[grid]

    def _checked(self, raster: Raster, layer: Layer, role: str) -> np.ndarray:
        """The pixels in the zones. Zones that they cover poorly are noted."""
        shares, names = self._shares_of(raster.grid), self.zones["name"]
        inside = raster.values[shares.indices]
        if np.isnan(inside).all():
            raise InputError(
                f"{layer} has no data over the zones. Check that it is this country's."
            )
        if role == "population" and np.nanmin(inside) < 0:
            raise InputError(
                f"{layer} has pixels below 0, which cannot be population. Check the file, and "
                "that it declares its value for no data."
            )
        block, shapes = raster.grid.blocks[0], self.zones.geometry.to_crs(raster.grid.crs)
        pixels = shapely.area(shapes.to_numpy()) / (block.width * block.height)
        known = shares @ np.isfinite(raster.values).astype(np.float32)
        self.log.each("small_zones", "", names[(pixels > 0) & (pixels < 1)], role)
        self.log.each("few_pixels", "", names[(known > 0) & (known < _WELL_COVERED * pixels)], role)
        return inside

    def _people(self, layer: Layer) -> Raster:
        """The number of people in each pixel."""
        raster, unit = read_raster(layer.path, layer.band, self.zones, self.log), self.units[layer]
        raster.values[:] *= unit.factor
        if unit.kind == "density":
            peopled = np.flatnonzero(raster.values > 0)
            raster.values[peopled] *= raster.grid.square_kilometres(peopled)
        return raster

    def _people_in(self, grid: PixelGrid, layer: Layer) -> sparse.csr_array:
        if (grid, layer) not in self._weights:
            people = self._people(layer)
            shares = self._shares_of(grid), self._shares_of(people.grid)
            self._weights = {(grid, layer): by_people(shares[0], grid, people, shares[1])}
        return self._weights[grid, layer]


def _weighted(weights: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    total = weights @ np.isfinite(values).astype(np.float32)
    return (weights @ np.nan_to_num(values)) / np.where(total > 0, total, np.nan)
