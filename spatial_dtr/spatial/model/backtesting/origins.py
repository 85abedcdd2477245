"""The years from which a back-test forecasts."""

from typing import NamedTuple

import numpy as np

from spatial_dtr.core.errors import InputError
from spatial_dtr.spatial.model.backtesting.outcomes import CASES, PREVALENCE, outcomes
from spatial_dtr.spatial.panel import Panel

MOST_ORIGINS = 6


class _History(NamedTuple):
    """What an origin needs behind it: so many `years`, of which so many are `measured`."""

    years: int
    measured: int
    in_words: str


_REPORTS = _History(6, 3, "6 years to fit, 3 of them with prevalence")
_COUNTS = _History(3, 3, "3 years of cases to fit")
_SURVEYS = _History(1, 1, "one year of surveys to fit")


def choose_origins(panel: Panel, horizon: int) -> dict[int, list[str]]:
    """The last origins with enough history and `horizon` years ahead, and what each can score."""
    measured = {
        str(measure): years.unique()
        for measure, years in outcomes(panel).groupby("measure", sort=False)["year"]
    }
    if origins := _origins(panel, measured, horizon):
        return dict(list(origins.items())[-MOST_ORIGINS:])
    needs = " or ".join(dict.fromkeys(_needed(panel, measure).in_words for measure in measured))
    found = " and ".join(
        f"{'surveys' if measure not in (PREVALENCE, CASES) else measure} in {len(years)}"
        for measure, years in measured.items()
    )
    shorter = [years for years in range(1, horizon) if _origins(panel, measured, years)]
    remedy = f"Give --horizon {shorter[-1]}, or add years." if shorter else "Add years."
    raise InputError(
        f"A back-test needs {needs}, and {horizon} more to forecast, with an outcome among them. "
        f"The panel runs from {panel.years[0]} to {panel.years[-1]}, with {found} of those years. "
        f"{remedy}"
    )


def _origins(panel: Panel, measured: dict[str, np.ndarray], horizon: int) -> dict[int, list[str]]:
    def can_score(measure: str, origin: int) -> bool:
        needed, years = _needed(panel, measure), measured[measure]
        return bool(
            origin - panel.years[0] + 1 >= needed.years
            and np.sum(years <= origin) >= needed.measured
            and np.any((origin < years) & (years <= origin + horizon))
        )

    scored = {
        origin: [measure for measure in measured if can_score(measure, origin)]
        for origin in panel.years[:-horizon].tolist()
    }
    return {origin: measures for origin, measures in scored.items() if measures}


def _needed(panel: Panel, measure: str) -> _History:
    if measure == CASES:
        return _COUNTS
    return _SURVEYS if panel.is_estimated else _REPORTS
