"""Yearly GeoTIFFs as records: means over each zone, or sums for population."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from geopandas import GeoDataFrame
from scipy import sparse

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.lookup import source
from spatial_dtr.inputs.publishers.atlas import is_atlas_raster
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.grids import (
    PixelGrid,
    Raster,
    by_area,
    by_people,
    overlaps,
    read_raster,
)
from spatial_dtr.inputs.publishers.periods import NO_YEAR
from spatial_dtr.inputs.publishers.vocabulary import RATES, is_other

_WELL_COVERED = 0.9
_ROUNDING = 1e-4


def files_by_year(paths: Sequence[Path], role: str, log: Log) -> dict[int, Path]:
    """The files by the year in their names. A single covariate or population needs none."""
    wanted = [path for path in paths if not is_other(role, path.stem)]
    if paths and not wanted:
        raise InputError(
            f"{paths[0]} holds something other than {role}, by its name. Download the raster of "
            f"{role} itself, or rename the file if this is it."
        )
    log.each("other_rasters", "", (path.name for path in paths if path not in wanted), role)
    found = [_years_in(path.stem) for path in wanted]
    if len(wanted) == 1 and role not in RATES and (role != "population" or len(found[0]) != 1):
        return {NO_YEAR: wanted[0]}
    # A release year stands at the same place in every name.
    stamps = set.intersection(*(set(enumerate(each)) for each in found)) if found else set()
    years: dict[int, Path] = {}
    for path, each in zip(wanted, found, strict=True):
        own = (
            each if len(set(each)) == 1 else [y for n, y in enumerate(each) if (n, y) not in stamps]
        )
        if len(set(own)) != 1:
            raise InputError(f"{path} needs one year in its name. Rename it as in {role}_2020.tif.")
        if years.setdefault(own[0], path) != path:
            raise InputError(f"{years[own[0]]} and {path} are both {role} for {own[0]}. Keep one.")
    return dict(sorted(years.items()))


def _years_in(name: str) -> list[int]:
    """Years that stand alone or, failing that, touch letters. The stamp 202406 is neither."""
    alone = re.findall(r"(?<![^\W_])(?:19|20)\d\d(?![^\W_])", name)
    return list(map(int, alone or re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", name)))


@dataclass
class ZonalStatistics:
    """Summarises rasters over `zones`. Means are weighted by `people`, rasters by year, if any."""

    zones: GeoDataFrame
    people: dict[int, Path]
    log: Log
    _shares: dict[PixelGrid, sparse.csr_array] = field(default_factory=dict)
    _weights: dict[tuple[PixelGrid, Path], sparse.csr_array] = field(default_factory=dict)

    def records(self, role: str, files: dict[int, Path]) -> pd.DataFrame:
        """One record for each zone and year of `files`, with the columns of `table_records`."""
        if self.zones.crs is None:
            raise InputError(
                f"{source(self.zones)} has no coordinate system, so rasters cannot be laid over "
                "it. Save it with one; a shapefile needs its .prj file."
            )
        parts, peaks = [], {}
        for year, path in files.items():
            raster = read_raster(path, self.zones, self.log)
            peaks[path] = self._checked_peak(raster, role, path)
            values = self._sum(raster) if role == "population" else self._mean(raster, role, year)
            part = {"zone": range(len(values)), "year": year, "value": values, "place": str(path)}
            parts.append(pd.DataFrame(part).assign(modelled=is_atlas_raster(path)))
        kind = "summed" if role == "population" else "by_people" if self.people else "by_area"
        self.log.each(kind, "", (p.name + f" ({y})" * bool(y) for y, p in files.items()), role)
        records = pd.concat(parts).dropna()
        if role in RATES:
            records["value"] = (records["value"] / self._divisor(peaks, role)).clip(0, 1)
        return records.assign(measure=role, first=1, months=12, part="", inherited=False)

    def _shares_of(self, grid: PixelGrid) -> sparse.csr_array:
        if grid not in self._shares:
            self._shares[grid] = overlaps(grid, self.zones)
        return self._shares[grid]

    def _checked_peak(self, raster: Raster, role: str, path: Path) -> float:
        """The highest pixel in the zones, once all are known to be in range."""
        shares, names = self._shares_of(raster.grid), self.zones["name"]
        inside = raster.values[shares.indices]
        if np.isnan(inside).all():
            raise InputError(f"{path} has no data over the zones. Check that it is this country's.")
        low, high = np.nanmin(inside), np.nanmax(inside)
        if (low < 0 and role in (*RATES, "population")) or (high > 100 and role in RATES):
            raise InputError(
                f"{path} has pixels from {low:g} to {high:g}, which cannot be {role}. Check the "
                "file, and that it declares its value for no data."
            )
        t, shapes = raster.grid.transform, self.zones.geometry.to_crs(raster.grid.crs).to_numpy()
        pixels = shapely.area(shapes) / abs(t.a * t.e)
        known = shares @ np.isfinite(raster.values).astype(np.float32)
        self.log.each("small_zones", "", names[(pixels > 0) & (pixels < 1)], role)
        self.log.each("few_pixels", "", names[(known > 0) & (known < _WELL_COVERED * pixels)], role)
        return float(high)

    def _sum(self, raster: Raster) -> np.ndarray:
        shares = self._shares_of(raster.grid)
        return np.where(shares.sum(axis=1) > 0, shares @ np.nan_to_num(raster.values), np.nan)

    def _mean(self, raster: Raster, role: str, year: int) -> np.ndarray:
        plain = _weighted(by_area(self._shares_of(raster.grid), raster.grid), raster.values)
        if not self.people:
            return plain
        nearest = min(self.people, key=lambda other: abs(other - year) if year else -other)
        weighted = _weighted(self._people_in(raster.grid, self.people[nearest]), raster.values)
        self.log.each("nobody", "", self.zones["name"][np.isnan(weighted) & ~np.isnan(plain)], role)
        return np.where(np.isnan(weighted), plain, weighted)

    def _people_in(self, grid: PixelGrid, path: Path) -> sparse.csr_array:
        if (grid, path) not in self._weights:
            people = read_raster(path, self.zones, self.log)
            shares = self._shares_of(grid), self._shares_of(people.grid)
            self._weights = {(grid, path): by_people(shares[0], grid, people, shares[1])}
        return self._weights[grid, path]

    def _divisor(self, peaks: dict[Path, float], role: str) -> int:
        large = [path.name for path, peak in peaks.items() if peak > 1 + _ROUNDING]
        small = [path.name for path, peak in peaks.items() if 0 < peak <= 1 + _ROUNDING]
        if large and small:
            raise InputError(
                f"{some(large, 2)} goes above 1 but {some(small, 2)} does not, so {role} may mix "
                "percentages and proportions. Save every year as proportions."
            )
        self.log.each("percent_rasters", "", large, role)
        return 100 if large else 1


def _weighted(weights: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    total = weights @ np.isfinite(values).astype(np.float32)
    return (weights @ np.nan_to_num(values)) / np.where(total > 0, total, np.nan)
