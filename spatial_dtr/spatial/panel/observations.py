"""What is known of malaria besides each zone's own prevalence: surveys, and routine cases."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from spatial_dtr.spatial.panel.gaps import Unfilled, like_the_others


@dataclass(frozen=True, eq=False)
class Surveys:
    """Values that each observe the mean prevalence of an area's people. All are at ages 2 to 10.

    Attributes:
        names: [areas]
        shares: [areas, zones] each zone's share of the area's people. Rows add up to 1, or to
            less after `of_zones`.
        area: [surveys] positions in `names`.
        year: [surveys] calendar years.
        prevalence, logit: [surveys]
        error_variance: [surveys] the known variance of `logit`; 0 where none is known.
        modelled: [surveys] true where the value is from a model's map.
    """

    names: tuple[str, ...]
    shares: sparse.csr_array
    area: np.ndarray
    year: np.ndarray
    prevalence: np.ndarray
    logit: np.ndarray
    error_variance: np.ndarray
    modelled: np.ndarray

    def until(self, year: int) -> Surveys | None:
        return self.where(self.year <= year)

    def of_zones(self, kept: np.ndarray) -> Surveys | None:
        """The zones left out have no malaria, so the shares of the others stay as they are."""
        shares = self.shares[:, np.flatnonzero(kept)]
        return replace(self, shares=shares).where((shares.sum(axis=1) > 0)[self.area])

    def where(self, kept: np.ndarray) -> Surveys | None:
        if not kept.any():
            return None
        areas, area = np.unique(self.area[kept], return_inverse=True)
        return Surveys(
            tuple(self.names[each] for each in areas),
            self.shares[areas],
            area,
            self.year[kept],
            self.prevalence[kept],
            self.logit[kept],
            self.error_variance[kept],
            self.modelled[kept],
        )


@dataclass(frozen=True, eq=False)
class Cases:
    """Routine counts. Arrays are [zones, years].

    Attributes:
        confirmed: The cases as reported; NaN where there is no count.
        people: The population of each year.
        recorded: The share of all cases that `confirmed` holds, as far as testing, reporting and
            care seeking are known; 1 where nothing is known of them.
        has_care_seeking: Whether `recorded` allows for people who never reach a clinic.
        adjustments: The shares whose product is `recorded`, as they were given.
    """

    confirmed: np.ndarray
    people: np.ndarray
    recorded: np.ndarray
    has_care_seeking: bool
    adjustments: dict[str, Unfilled] = field(default_factory=dict)

    def first_years(self, count: int) -> Cases | None:
        """The first `count` years, with adjustments filled from those years alone."""
        confirmed, dropped = self.confirmed[:, :count], self.confirmed.shape[1] - count
        if np.isnan(confirmed).all():
            return None
        adjustments = {name: each.without_last(dropped) for name, each in self.adjustments.items()}
        recorded = self.recorded[:, :count], self.has_care_seeking
        if adjustments:
            recorded = recorded_share(adjustments, confirmed.shape)
        return Cases(confirmed, self.people[:, :count], *recorded, adjustments)

    def of_zones(self, kept: np.ndarray) -> Cases | None:
        if np.isnan(self.confirmed[kept]).all():
            return None
        adjustments = {name: each.of_zones(kept) for name, each in self.adjustments.items()}
        arrays = self.confirmed[kept], self.people[kept], self.recorded[kept]
        return Cases(*arrays, self.has_care_seeking, adjustments)


def recorded_share(
    adjustments: dict[str, Unfilled], shape: tuple[int, ...]
) -> tuple[np.ndarray, bool]:
    """The product [zones, years] of the adjustments, and whether care seeking is among them.

    A gap is filled with a likely share. Filled with 1, it would look like a fall in malaria.
    """
    filled = {name: each.filled(shape[1]) for name, each in adjustments.items()}
    recorded = np.prod([like_the_others(share, 1) for share in filled.values()], axis=0)
    return recorded, not np.isnan(filled["care_seeking"]).all()
