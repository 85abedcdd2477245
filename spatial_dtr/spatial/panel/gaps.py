"""Values as they were given, so that their gaps can be filled again from the past alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spatial_dtr.spatial.panel.rows import interpolate


@dataclass(frozen=True, eq=False)
class Unfilled:
    """One column up to the end of the history.

    Attributes:
        given: [zones, earlier years + years] NaN in the gaps.
        standing: [zones] from the zones table, for a zone with no value; NaN if there is none.
    """

    given: np.ndarray
    standing: np.ndarray

    def filled(self, years: int) -> np.ndarray:
        """[zones, years] the last `years`, interpolated; NaN for a zone with no value at all."""
        grid = interpolate(self.given)[:, -years:]
        return np.where(np.isnan(grid), self.standing[:, None], grid)

    def refilled(self, values: np.ndarray) -> np.ndarray:
        """`values` [zones, years] with the cells that were not given filled from here alone."""
        years = values.shape[1]
        gaps = np.isnan(self.given[:, -years:])
        return np.where(gaps, like_the_others(self.filled(years), 0), values)

    def without_last(self, years: int) -> Self:
        return replace(self, given=self.given[:, : self.given.shape[1] - years])

    def of_zones(self, kept: np.ndarray) -> Self:
        return replace(self, given=self.given[kept], standing=self.standing[kept])


def like_the_others(grid: np.ndarray, default: float) -> np.ndarray:
    """Give the empty zones of `grid` [zones, years] the others' mean, or else `default`."""
    empty = np.isnan(grid).all(axis=1)
    return np.where(empty[:, None], default if empty.all() else grid[~empty].mean(axis=0), grid)
