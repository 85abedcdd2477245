"""The reporting rates that an export states itself."""

import numpy as np
import pandas as pd

from spatial_dtr.inputs.publishers.routine.months import Grid, by_month, ratio
from spatial_dtr.inputs.publishers.routine.tables import REPORT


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


def site_rates(rates: pd.DataFrame, grid: Grid) -> np.ndarray:
    """[sites, months] the mean of the rates that cover each month, or NaN."""
    sums, counts = (by_month(rates.assign(value=v), grid).value for v in (rates["value"], 1.0))
    return ratio(sums, counts, np.nan)


def zone_rates(rates: pd.DataFrame, grid: Grid) -> np.ndarray:
    """[zones, months] the mean of the sites' rates, or NaN."""
    of_sites = site_rates(rates, grid)
    return ratio(grid.by_zone(np.nan_to_num(of_sites)), grid.by_zone(np.isfinite(of_sites)), np.nan)
