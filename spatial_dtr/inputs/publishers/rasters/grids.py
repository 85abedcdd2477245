"""Where pixels lie, how large they are, and how much of each lies in each zone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource
from geopandas import GeoDataFrame
from pyproj import CRS, Transformer
from scipy import sparse

_GEOCENTRIC = "EPSG:4978"
_BATCH = 500_000


class Block(NamedTuple):
    """A rectangle of pixels, each `width` by `height`, from its north-west corner."""

    west: float
    north: float
    width: float
    height: float
    rows: int
    columns: int


class PixelGrid(NamedTuple):
    """Blocks of equal pixels, which are numbered block by block and then row by row.

    There is more than one block where the zones lie across the edge of a map of the world.
    """

    crs: str
    blocks: tuple[Block, ...]

    @property
    def starts(self) -> np.ndarray:
        """The number of each block's first pixel."""
        return np.cumsum([0, *(block.rows * block.columns for block in self.blocks[:-1])])

    def centres(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of the centres of `pixels`."""
        west, north, width, height, _, columns = np.array(self.blocks).T
        block = np.searchsorted(self.starts, pixels, "right") - 1
        row, column = np.divmod(pixels - self.starts[block], columns[block])
        return west[block] + width[0] * (column + 0.5), north[block] - height[0] * (row + 0.5)

    def locate(self, other: "PixelGrid", pixels: np.ndarray) -> np.ndarray:
        """Our pixel under the centre of each of `other`'s `pixels`; -1 where there is none."""
        move = Transformer.from_crs(other.crs, self.crs, always_xy=True)
        (x, y), found = move.transform(*other.centres(pixels)), np.full(len(pixels), -1)
        for start, block in zip(self.starts, self.blocks, strict=True):
            row = np.floor((block.north - y) / block.height)
            column = np.floor((x - block.west) / block.width)
            inside = (row >= 0) & (row < block.rows) & (column >= 0) & (column < block.columns)
            found[inside] = start + row[inside] * block.columns + column[inside]
        return found

    def square_kilometres(self, pixels: np.ndarray) -> np.ndarray:
        """The area on the ground of each of `pixels`, whatever the projection."""
        move = Transformer.from_crs(self.crs, _GEOCENTRIC, always_xy=True)
        half = self.blocks[0].width / 2, self.blocks[0].height / 2

        def chord(x: np.ndarray, y: np.ndarray, dx: float, dy: float) -> np.ndarray:
            ends = [move.transform(x + n * dx, y + n * dy, np.zeros_like(x)) for n in (1, -1)]
            return np.subtract(ends[0], ends[1]).T / 1000

        def areas(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            sides = chord(x, y, half[0], 0), chord(x, y, 0, half[1])
            return np.linalg.norm(np.cross(*sides), axis=1)

        batches = np.array_split(pixels, len(pixels) // _BATCH + 1)
        return np.concatenate([areas(*self.centres(batch)) for batch in batches])


@dataclass(frozen=True, eq=False)
class Raster:
    """`values` [pixels], NaN where there are no data."""

    grid: PixelGrid
    values: np.ndarray


def overlaps(grid: PixelGrid, zones: GeoDataFrame) -> sparse.csr_array:
    """[zones, pixels] the exact share of each pixel that lies in each zone."""
    drawn = np.flatnonzero(~zones.geometry.is_empty)
    shapes, parts = zones[["geometry"]].iloc[drawn].to_crs(grid.crs), []
    for west, north, width, height, rows, columns in grid.blocks:
        extent = west, north - height * rows, west + width * columns, north
        raster = NumPyRasterSource(np.zeros((rows, columns), np.int8), *extent, srs_wkt=grid.crs)
        found = exact_extract(raster, shapes, ["cell_id", "coverage"], output="pandas")
        zone = np.repeat(drawn, found["cell_id"].map(len))
        pixel, share = (np.concatenate(list(found[name])) for name in ("cell_id", "coverage"))
        parts.append(sparse.csr_array((share, (zone, pixel)), shape=(len(zones), rows * columns)))
    return sparse.hstack(parts, format="csr")


def by_area(shares: sparse.csr_array, grid: PixelGrid) -> sparse.csr_array:
    """`shares` [zones, pixels] times each pixel's area, which in degrees varies with latitude."""
    weights = shares.copy()
    if CRS(grid.crs).is_geographic:
        weights.data *= np.cos(np.radians(grid.centres(shares.indices)[1]))
    return weights


def by_people(
    shares: sparse.csr_array, grid: PixelGrid, people: Raster, people_shares: sparse.csr_array
) -> sparse.csr_array:
    """[zones, pixels of `grid`] in proportion to their people, found on the finer grid."""
    if people_shares.sum() >= shares.sum():
        cells = people_shares.tocoo()
        pixel, count = grid.locate(people.grid, cells.col), people.values[cells.col]
    else:
        cells = shares.tocoo()
        under = people.grid.locate(grid, cells.col)
        pixel, count = cells.col, np.where(under >= 0, people.values[under], 0)
    kept = (pixel >= 0) & (count > 0)
    entries = (cells.data * count)[kept], (cells.row[kept], pixel[kept])
    return sparse.csr_array(entries, shape=shares.shape)
