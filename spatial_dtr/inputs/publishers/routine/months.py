"""Periods of any length, laid on the twelve months of the years that they count in."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from spatial_dtr.inputs.publishers.routine.tables import MONTH, PERIOD, firsts, groups


class Grid(NamedTuple):
    """The sites and years of the data. `zone` [sites] is each site's position among `zones`."""

    zone: np.ndarray
    zones: int
    years: np.ndarray

    def by_zone(self, values: np.ndarray) -> np.ndarray:
        """Sums [zones, ...] of `values` [sites, ...]."""
        sites = np.arange(len(self.zone))
        shape = self.zones, len(sites)
        return sparse.csr_array((np.ones(len(sites)), (self.zone, sites)), shape) @ values


class Monthly(NamedTuple):
    """Arrays [sites, months]: the count, the share of the month covered, and its period's days."""

    value: np.ndarray
    covered: np.ndarray
    days: np.ndarray


def by_month(counts: pd.DataFrame, grid: Grid) -> Monthly:
    """A week goes to the month of its middle, scaled so that months of 4 and 5 weeks compare.

    A longer period is spread evenly. Months beyond its own year wrap round within that year.
    """
    period = groups(counts, ["year", *PERIOD])
    year, start, end = counts[["year", *PERIOD]].iloc[firsts(period)].to_numpy(int).T
    days = end - start
    months = np.clip(np.round(days / MONTH), 1, 12).astype(int)
    middle = (start + np.minimum(days, 30) // 2).astype("datetime64[D]").astype("datetime64[M]")
    covered = np.where(days < 28, _share_of_month(start + days // 2, days), 1)
    scale = np.where(np.isin(days, (7, 14)), covered * MONTH / days, 1 / months)

    row = np.repeat(np.arange(len(days)), months)
    step = np.arange(len(row)) - np.repeat(months.cumsum() - months, months)
    column = 12 * np.searchsorted(grid.years, year)[row] + (middle.astype(int)[row] + step) % 12

    def spread(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        by_period = sparse.csr_array(
            (values, (counts["site"], period)), (len(grid.zone), len(days))
        )
        onto = sparse.csr_array((weights[row], (row, column)), (len(days), 12 * len(grid.years)))
        return (by_period @ onto).toarray()

    ones = np.ones(len(counts))
    cover = spread(ones, covered)
    return Monthly(
        spread(counts["value"].to_numpy(), scale),
        cover.round(9).clip(max=1),
        ratio(spread(ones, covered * days), cover),
    )


def _share_of_month(middle: np.ndarray, days: np.ndarray) -> np.ndarray:
    """One over the number of weeks or fortnights whose middles lie in the month."""
    month = middle.astype("datetime64[D]").astype("datetime64[M]")
    first, after = (edge.astype("datetime64[D]").astype(int) for edge in (month, month + 1))
    periods = (middle - first) // days + (after - 1 - middle) // days + 1
    return np.where(np.isin(days, (7, 14)), 1 / periods, days / (after - first))


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = 0) -> np.ndarray:
    """`top / bottom`, and `otherwise` where `bottom` is 0."""
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)
