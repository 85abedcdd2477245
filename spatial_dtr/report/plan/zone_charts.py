"""The charts in a zone's panel. templates/panel.js picks one zone's values from each series."""

from typing import Any

import numpy as np

from spatial_dtr.report.pages import compact
from spatial_dtr.spatial.planning.estimates import latest_prevalence
from spatial_dtr.spatial.planning.plan import Plan

INK, BLUE, RED, GREY = "#222222", "#0072b2", "#d55e00", "#777777"
LOW_PREVALENCE = 0.05  # beside coverage, anything lower would be a flat line
_DRAWN_DIGITS = 3
_ENDS = {"y": "prevalence", "low": "prevalence_low", "high": "prevalence_high"}


def chart(key: str, title: str, series: list[dict[str, Any]], shape: float = 0.5) -> dict[str, Any]:
    """Shares by year. A series' `y`, `low` and `high` are [years, zones], or keys of figures."""
    axes = {"x": {"unit": "year"}, "y": {"unit": "percent", "include": [0]}}
    return {"id": f"zone-{key}", "title": title, "series": series, "shape": shape, **axes}


def zone_charts(plan: Plan, words: dict[str, str]) -> list[dict[str, Any]]:
    """A zone's history and forecast of prevalence and coverage."""
    panel, years = plan.panel, plan.problem.places.years.tolist()
    past, ahead = {"x": panel.years.tolist()}, {"x": years, "dots": True}
    later = words["expected" if plan.is_yearly else "planned"]
    coverage = [
        past | {"label": words["so_far"], "colour": BLUE, "y": _drawn(panel.coverage.T)},
        ahead | {"label": later, "colour": BLUE, "dash": "4 3", "y": "coverage"},
    ]
    prevalence: list[dict[str, Any]] = []
    if panel.is_estimated:
        fitted = {key: plan.history[column].to_numpy() for key, column in _ENDS.items()}
        ends = {key: _drawn(each.reshape(-1, len(panel.ids))) for key, each in fitted.items()}
        prevalence += [past | ends | {"label": words["estimated"], "colour": GREY, "shaded": True}]
    if not np.isnan(panel.prevalence).all():
        reported = {"label": words["reported"], "y": _drawn(panel.prevalence.T)}
        prevalence += [past | reported | {"colour": INK, "dots": True}]
    keys = {"y": "projected", "low": "projected_low", "high": "projected_high"}
    prevalence += [ahead | keys | {"label": words["projected"], "colour": RED, "shaded": True}]
    if latest_prevalence(panel).max() >= LOW_PREVALENCE:
        return [chart("chart", words["history"], [*coverage, *prevalence])]
    return [
        chart("chart", words["history"], prevalence),
        chart("coverage", words["coverage"], coverage, 0.4),
    ]


def _drawn(values: np.ndarray) -> list[Any]:
    return compact(values, _DRAWN_DIGITS)
