"""The share of each zone's caseload whose reports arrived, month by month."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.inputs.publishers.routine.months import Grid, Monthly, by_month, ratio
from spatial_dtr.inputs.publishers.routine.tables import REPORT

_SILENT_MONTHS = 6  # before its first report or after its last, a facility was not open
_MANY_SITES = 3  # so many, with half of the caseload, do not open or close together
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
    caseload = _caseloads(sites, grid)
    arrived = _with_omitted_zeros(counts, sites, caseload, grid)
    expected = _expected(arrived, caseload, grid)
    if not rates["is_total"].all():
        stated = _monthly_rates(rates[~rates["is_total"]], grid)
        known = np.isfinite(stated) & ((arrived > 0) | (stated == 0) | _is_small(caseload))
        arrived, expected = np.where(known, stated, arrived), expected | np.isfinite(stated)
    due = grid.by_zone(expected * caseload[:, None])
    share = ratio(grid.by_zone(arrived * caseload[:, None]), due)
    count, beyond = grid.by_zone(sites.value), grid.by_zone(totals.value)
    # What a total holds beyond its facilities makes up for those that are missing.
    alone = (share == 0) & (grid.by_zone(totals.covered) > 0)
    share = np.where(alone, grid.by_zone(totals.covered), share * (1 + ratio(beyond, count)))
    size = np.where(alone, 1, ratio(due, due.max(axis=1, keepdims=True)))
    days = grid.by_zone(sites.days * sites.value + totals.days * totals.value)
    of_zones = _monthly_rates(rates[rates["is_total"]], grid)
    given = grid.by_zone(np.isfinite(of_zones))
    stated = ratio(grid.by_zone(np.nan_to_num(of_zones)), given, np.nan)
    return Reporting(count + beyond, share.clip(max=1), size, ratio(days, count + beyond), stated)


def _caseloads(sites: Monthly, grid: Grid) -> np.ndarray:
    """[sites] the usual monthly count, whichever seasons and years a site reported in."""
    counted, in_zone = sites.value.sum(axis=1), grid.by_zone(sites.value)
    caseload = ratio(counted, sites.covered.sum(axis=1))
    for _ in range(_ROUNDS):
        rise = ratio(in_zone, grid.by_zone(sites.covered * caseload[:, None]))
        caseload = ratio(counted, (sites.covered * rise[grid.zone]).sum(axis=1))
    return np.where(sites.covered.any(axis=1), caseload.clip(min=1e-6), 0)


def _is_small(caseload: np.ndarray) -> np.ndarray:
    return (caseload < _LIKELY_ZERO)[:, None]


def _with_omitted_zeros(
    counts: pd.DataFrame, sites: Monthly, caseload: np.ndarray, grid: Grid
) -> np.ndarray:
    """[sites, months] the share that arrived, counting a small site's absent periods as zeros."""
    omits = np.bincount(counts["site"], counts["zeros_omitted"], len(caseload)) > 0
    if not omits.any():
        return sites.covered
    # The lower of the two adjacent reports follows the season where every site is silent.
    reported = pd.DataFrame(
        np.where(sites.covered > 0, ratio(sites.value, sites.covered), np.nan).T
    )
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
    load, sites = (
        grid.by_zone(is_open * caseload[:, None]),
        grid.by_zone(is_open * (caseload > 0)[:, None]),
    )
    full, absent = (
        (load > 0) * load.max(axis=1, keepdims=True),
        (load > 0) * (sites.max(axis=1, keepdims=True) - sites),
    )
    in_zone = (load < full / 2) & (absent >= _MANY_SITES)
    in_country = (load.sum(0) < full.sum(0) / 2) & (absent.sum(0) >= 4 * _MANY_SITES)
    fullest = np.take_along_axis(is_open, load.argmax(axis=1)[grid.zone, None], axis=1)
    return is_open | ((in_zone | in_country)[grid.zone] & fullest)


def stated_rates(records: pd.DataFrame) -> pd.DataFrame:
    """DHIS2's reporting rates, as given or as the reports received over those expected."""
    received, expected, rates = (
        records[records["measure"] == name]
        for name in ("reports_received", "reports_expected", "reporting_rate")
    )
    if len(received):
        keys = [*REPORT, "year"]
        sums = [rows.groupby(keys)["value"].sum() for rows in (received, expected)]
        expected = expected.drop_duplicates(keys).sort_values(keys)
        arrived = sums[0].reindex(sums[1].index).to_numpy()
        arrived = np.where(np.isnan(arrived) & expected["zeros_omitted"], 0, arrived)
        worked_out = expected.assign(value=ratio(arrived, sums[1].to_numpy(), np.nan))
        rates = pd.concat([rates, worked_out.dropna(subset="value")])
    return rates.assign(value=rates["value"].clip(0, 1))


def _monthly_rates(rates: pd.DataFrame, grid: Grid) -> np.ndarray:
    """[sites, months] the mean of the rates that cover each month, or NaN."""
    sums, counts = (by_month(rates.assign(value=v), grid).value for v in (rates["value"], 1.0))
    return ratio(sums, counts, np.nan)
