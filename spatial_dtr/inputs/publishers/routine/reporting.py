"""The share of each zone's caseload whose reports arrived, month by month."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.inputs.publishers.routine.months import Grid, Monthly, by_month, ratio
from spatial_dtr.inputs.publishers.routine.stated import site_rates, zone_rates

_SILENT_MONTHS = 6  # before its first report or after its last, a facility was not open
_MANY_IN_ZONE, _MANY_IN_COUNTRY = 3, 12  # sites, which do not open or close together
_LIKELY_ZERO = 3  # below this usual count, a month that DHIS2 leaves out is a zero
_ROUNDS = 8


class Reporting(NamedTuple):
    """Arrays [zones, months].

    Attributes:
        value: What was reported.
        share: The share of the expected caseload that reported.
        size: The expected caseload, as a share of the zone's largest.
        days: The mean length of the periods reported.
        stated: DHIS2's own rate for the whole zone, or NaN.
    """

    value: np.ndarray
    share: np.ndarray
    size: np.ndarray
    days: np.ndarray
    stated: np.ndarray

    @property
    def rate(self) -> np.ndarray:
        return np.where(np.isnan(self.stated), self.share, self.stated)


def zone_reporting(counts: pd.DataFrame, rates: pd.DataFrame, grid: Grid) -> Reporting:
    """How fully one measure's `counts` were reported. `rates` come from `stated_rates`."""
    sites, totals = (by_month(counts[counts["is_total"] == each], grid) for each in (False, True))
    arrived, due = _arrived_and_due(counts, sites, rates[~rates["is_total"]], grid)
    count, beyond, covered = map(grid.by_zone, (sites.value, totals.value, totals.covered))
    # What a total holds beyond its facilities makes up for those that are missing.
    alone = (covered > 0) & ((arrived == 0) | ((count == 0) & (beyond > 0)))
    share = np.where(alone, covered, ratio(arrived, due) * (1 + ratio(beyond, count)))
    days = grid.by_zone(sites.days * sites.value + totals.days * totals.value)
    return Reporting(
        value=count + beyond,
        share=share.clip(max=1),
        size=np.where(alone, 1, ratio(due, due.max(axis=1, keepdims=True))),
        days=ratio(days, count + beyond),
        stated=zone_rates(rates[rates["is_total"]], grid),
    )


def _arrived_and_due(
    counts: pd.DataFrame, sites: Monthly, rates: pd.DataFrame, grid: Grid
) -> tuple[np.ndarray, np.ndarray]:
    """[zones, months] the usual caseload of the sites that reported, and of those expected to."""
    caseload = _caseloads(sites, grid)
    arrived = _with_omitted_zeros(counts, sites, caseload, grid)
    expected = _expected(arrived, caseload, grid)
    if len(rates):
        stated = site_rates(rates, grid)
        may_be_zero = (caseload < _LIKELY_ZERO)[:, None]
        known = np.isfinite(stated) & ((arrived > 0) | (stated == 0) | may_be_zero)
        arrived, expected = np.where(known, stated, arrived), expected | np.isfinite(stated)
        never_reported = (caseload == 0) & ~(stated > 0).any(axis=1)
        average = ratio(grid.by_zone(caseload), grid.by_zone(caseload > 0))
        caseload = np.where(never_reported, average[grid.zone], caseload)
    return grid.by_zone(arrived * caseload[:, None]), grid.by_zone(expected * caseload[:, None])


def _caseloads(sites: Monthly, grid: Grid) -> np.ndarray:
    """[sites] the usual monthly count, whichever seasons and years a site reported in."""
    counted, in_zone = sites.value.sum(axis=1), grid.by_zone(sites.value)
    caseload = ratio(counted, sites.covered.sum(axis=1))
    for _ in range(_ROUNDS):
        rise = ratio(in_zone, grid.by_zone(sites.covered * caseload[:, None]))
        caseload = ratio(counted, (sites.covered * rise[grid.zone]).sum(axis=1))
    return np.where(sites.covered.any(axis=1), caseload.clip(min=1e-6), 0)


def _with_omitted_zeros(
    counts: pd.DataFrame, sites: Monthly, caseload: np.ndarray, grid: Grid
) -> np.ndarray:
    """[sites, months] the share that arrived, counting a small site's absent periods as zeros."""
    omits = np.bincount(counts["site"], counts["zeros_omitted"], len(caseload)) > 0
    if not omits.any():
        return sites.covered
    # The lower of the two adjacent reports follows the season where every site is silent.
    reported = pd.DataFrame(ratio(sites.value, sites.covered, np.nan).T)
    adjacent = np.fmin(reported.ffill().to_numpy(), reported.bfill().to_numpy()).T
    per_period = np.minimum(sites.days.max(axis=1, keepdims=True) / 30, 1)
    is_zero = omits[:, None] & (np.fmin(adjacent, caseload[:, None]) * per_period < _LIKELY_ZERO)
    exported = sites.covered.max(axis=0)
    within = _from_first_to_last(exported[None] > 0)[0]
    return np.where(is_zero, np.where(exported > 0, exported, within), sites.covered)


def _from_first_to_last(seen: np.ndarray) -> np.ndarray:
    return (seen.cumsum(axis=1) > 0) & (seen[:, ::-1].cumsum(axis=1) > 0)[:, ::-1]


def _expected(arrived: np.ndarray, caseload: np.ndarray, grid: Grid) -> np.ndarray:
    """[sites, months] whether the site was open."""
    seen = arrived > 0
    is_open = _from_first_to_last(seen)
    zone_reports = (grid.by_zone(seen) > 0)[grid.zone]
    before = seen.cumsum(axis=1) == 0
    for silent in before, ~before & ~is_open:
        is_open |= silent & ((silent & zone_reports).sum(axis=1) < _SILENT_MONTHS)[:, None]
    return is_open | _not_yet_reporting(is_open, caseload, grid)


def _not_yet_reporting(is_open: np.ndarray, caseload: np.ndarray, grid: Grid) -> np.ndarray:
    """[sites, months] where most sites seem shut, it was the reporting that had not begun."""
    load = grid.by_zone(is_open * caseload[:, None])
    sites = grid.by_zone(is_open & (caseload > 0)[:, None])
    full = (load > 0) * load.max(axis=1, keepdims=True)
    absent = (load > 0) * (sites.max(axis=1, keepdims=True) - sites)
    in_zone = (load < full / 2) & (absent >= _MANY_IN_ZONE)
    in_country = (load.sum(0) < full.sum(0) / 2) & (absent.sum(0) >= _MANY_IN_COUNTRY)
    when_fullest = np.take_along_axis(is_open, load.argmax(axis=1)[grid.zone, None], axis=1)
    return (in_zone | in_country)[grid.zone] & when_fullest
