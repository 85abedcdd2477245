"""The steps from facilities' records to yearly counts, in order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.routine.months import Grid
from spatial_dtr.inputs.publishers.routine.outliers import outlier_table, usual_values
from spatial_dtr.inputs.publishers.routine.overlaps import (
    days_as_months,
    without_copies,
    without_overlaps,
)
from spatial_dtr.inputs.publishers.routine.pairs import with_cases_known
from spatial_dtr.inputs.publishers.routine.reporting import Reporting, zone_reporting
from spatial_dtr.inputs.publishers.routine.seasons import by_year, month_weights, peak_shares
from spatial_dtr.inputs.publishers.routine.stated import stated_rates
from spatial_dtr.inputs.publishers.routine.tables import (
    COUNTS,
    REPORT,
    added_up,
    anywhere,
    firsts,
    place,
    sites_of,
    zone_years,
)
from spatial_dtr.inputs.publishers.routine.totals import without_part_totals, without_unit_totals

_LEAST_RATE, _LEAST_WITH_EVERY_MONTH = 0.5, 0.25
_LOW_RATE = 0.8


@dataclass(frozen=True)
class RoutineCounts:
    """Facilities' counts, summarised.

    Attributes:
        yearly: By `zone` position and `year`: the sums of the counts that were given, with
            `reporting_rate` and `months_reported`.
        seasonal: By zone position, the share of cases in the peak four months, or NaN.
        outliers: The `zone` name, `unit`, `measure`, `period`, `value` and `usual` value of each.
    """

    yearly: pd.DataFrame
    seasonal: pd.Series
    outliers: pd.DataFrame


def summarise_routine(
    records: pd.DataFrame, names: np.ndarray, log: Log, outliers: str = "flag"
) -> RoutineCounts:
    """Add up counts by zone and year, each once, and say how much of the year they hold.

    Args:
        records: A row for each count, with `measure`, `zone` (a position in `names`), `unit` (""
            for the zone itself), `part`, `year`, `start`, `end`, `value`, `file`, `line` and
            `zeros_omitted`. Measures other than counts are DHIS2's figures on reporting.
        names: The zones' names.
        log: Takes every repair and assumption.
        outliers: "flag" keeps outliers in the sums, and "replace" puts in their usual values.
    """
    if outliers not in ("flag", "replace"):
        raise InputError(f"outliers is {outliers!r}. Use flag or replace.")
    site = sites_of(records)
    records = records.assign(site=site)
    is_count = records["measure"].isin(COUNTS)
    if not is_count.any():
        where = f"{place(records.iloc[0])}: there" if len(records) else "There"
        raise InputError(f"{where} are no counts of cases. Export the confirmed cases too.")
    counts = _each_once(records[is_count], names, log)
    usual = usual_values(counts)
    found = outlier_table(counts, usual, names)
    if len(found):
        log.add(f"outliers_{outliers}", "", f"{len(found):,}")
    cleaned = counts.assign(value=np.where(np.isnan(usual), counts["value"], usual))

    grid = Grid(records["zone"].to_numpy()[firsts(site)], len(names), np.unique(records["year"]))
    reporting = _reporting(cleaned, stated_rates(records[~is_count]), grid, log)
    yearly = _sums(cleaned if outliers == "replace" else counts, names, log)
    yearly = _with_rates(yearly, reporting, grid, names, log)
    has_cases = "cases" in yearly
    seasonal = pd.Series(peak_shares(reporting) if has_cases else np.nan, range(len(names)))
    return RoutineCounts(yearly, seasonal.rename("seasonal").rename_axis("zone"), found)


def _each_once(counts: pd.DataFrame, names: np.ndarray, log: Log) -> pd.DataFrame:
    """A row for each report and measure, with nothing counted twice."""
    counts = without_overlaps(days_as_months(counts), names, log)
    counts = without_part_totals(without_copies(counts, names, log), log)
    counts = without_unit_totals(added_up(counts, [*REPORT, "measure"]), names, log)
    return with_cases_known(counts, names, log)


def _reporting(counts: pd.DataFrame, rates: pd.DataFrame, grid: Grid, log: Log) -> Reporting:
    main = next(rows for name in COUNTS if len(rows := counts[counts["measure"] == name]))
    totals = counts.loc[counts["is_total"], "site"].unique()
    if len(rates):
        log.add("stated_rates", "")
    by_site = anywhere(rates["zone"].to_numpy(), rates["site"].isin(main["site"]))
    is_total = (rates["unit"] == "") | rates["site"].isin(totals) | ~by_site
    return zone_reporting(main, rates.assign(is_total=is_total), grid)


def _sums(counts: pd.DataFrame, names: np.ndarray, log: Log) -> pd.DataFrame:
    sums = counts.groupby(["zone", "year", "measure"], observed=True)["value"].sum().round(6)
    yearly = sums.unstack()
    yearly = yearly.set_axis(list(yearly.columns), axis=1).sort_index()
    yearly = yearly[[name for name in COUNTS if name in yearly]]
    if "presumed" in yearly and counts["zeros_omitted"].all():
        exported = yearly["presumed"].notna().groupby("year").transform("any")
        yearly["presumed"] = yearly["presumed"].mask(exported & yearly["presumed"].isna(), 0)
    for name in ("tests", "suspected"):
        if name in yearly and "cases" in yearly:
            too_few = yearly[name] < yearly["cases"]
            log.each("too_few", "", zone_years(yearly[too_few].reset_index(), names), name)
            yearly[name] = yearly[name].mask(too_few)
    return yearly


def _with_rates(
    yearly: pd.DataFrame, reporting: Reporting, grid: Grid, names: np.ndarray, log: Log
) -> pd.DataFrame:
    """Add each year's reporting rate, and empty the years that are too thin to scale."""
    weights = month_weights(reporting)[:, None]
    any_report = by_year(reporting.share > 0)
    rates = np.minimum(
        *((weights * each).sum(axis=2) for each in (by_year(reporting.rate), any_report))
    )
    cells = yearly.index.to_frame(index=False)
    at = cells["zone"], np.searchsorted(grid.years, cells["year"])
    rate, months = rates[at].round(6), any_report.sum(axis=2)[at]
    thin = rate < np.where(months < 12, _LEAST_RATE, _LEAST_WITH_EVERY_MONTH)
    log.each("thin_years", "", zone_years(cells[thin], names))
    low = cells[~thin & (rate < _LOW_RATE)]
    log.each("low_reporting", "", zone_years(low, names), f"{_LOW_RATE:.0%}")
    if (rate < 1).any():
        log.add("reporting_rates", "")
    yearly = yearly.assign(reporting_rate=rate)
    yearly.loc[thin] = np.nan
    return yearly.assign(months_reported=months)
