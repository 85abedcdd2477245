"""Reports that give only some of the counts."""

import numpy as np
import pandas as pd

from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.routine.tables import (
    PERIOD,
    REPORT,
    anywhere,
    groups,
    zone_years,
)


def with_cases_known(counts: pd.DataFrame, names: np.ndarray, log: Log) -> pd.DataFrame:
    """Give a report without cases 0 cases where that is what it means, and else leave it out."""
    is_cases, is_tests = ((counts["measure"] == name).to_numpy() for name in ("cases", "tests"))
    if is_cases.all() or not is_cases.any():
        return counts
    report, year = groups(counts, REPORT), groups(counts, ["zone", "year"])
    has_cases = anywhere(report, is_cases)
    # Cases by facility and tests by zone, say, are never in one report, and lack nothing.
    paired = anywhere(year, has_cases & ~is_cases) | ~anywhere(year, is_cases)
    lacking = paired & ~has_cases
    omitted = lacking & counts["zeros_omitted"].to_numpy() & _were_exported(counts, is_cases)
    is_zero = lacking & anywhere(report, omitted | (is_tests & (counts["value"] == 0)))
    unknown = lacking & ~is_zero & anywhere(year, is_cases)
    log.each("omitted_zeros", "", zone_years(counts[omitted], names))
    log.each("no_cases", "", zone_years(counts[lacking & ~is_zero], names))
    if is_tests.any():
        untested = is_cases & (counts["value"] > 0) & ~anywhere(report, is_tests)
        log.each("no_tests", "", zone_years(counts[untested & paired], names))
    zeros = counts[is_zero].drop_duplicates(REPORT).assign(value=0.0)
    zeros.loc[:, "measure"] = "cases"
    return pd.concat([counts[~unknown], zeros], ignore_index=True)


def _were_exported(counts: pd.DataFrame, is_cases: np.ndarray) -> np.ndarray:
    """[rows] whether cases would be there: in the row's own file, or for its zone and period."""
    file, zone, period = (
        anywhere(groups(counts, keys), is_cases) for keys in (["file"], ["zone"], PERIOD)
    )
    return file | (zone & period)
