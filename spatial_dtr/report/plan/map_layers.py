"""The figures of a plan that its maps can show, each with its colour scale."""

import numpy as np

from spatial_dtr.report.maps import layers
from spatial_dtr.report.maps.figures import Figure, figure
from spatial_dtr.report.plan.mix import has_packages
from spatial_dtr.report.plan.names import Names
from spatial_dtr.spatial.planning.estimates import latest_prevalence
from spatial_dtr.spatial.planning.plan import Plan

RATE_UNITS = {"cases": "perThousand", "deaths": "perHundredThousand"}


def plan_layers(plan: Plan, names: Names, labels: dict[str, str]) -> dict[str, Figure]:
    """Those that need only the plan's table. The maps open on the first."""
    shown = {}
    if has_packages(plan):
        packages = np.array([names.packages(year) for year in by_year(plan, "package")], object)
        scale = layers.categories(packages, names.package(""), labels["other_packages"])
        shown["package"] = figure(labels["package"], packages, "text", scale=scale)
    for key, (values, unit, scale) in (_of_plan(plan) | _of_prevalence(plan)).items():
        shown[key] = figure(labels[key], values, unit, scale=scale)
    return shown


def by_year(plan: Plan, column: str) -> np.ndarray:
    """[years, zones]"""
    return plan.table[column].to_numpy().reshape(-1, len(plan.panel.ids))


def a_person(plan: Plan, outcome: str) -> np.ndarray:
    """[years, zones]"""
    return by_year(plan, outcome) / by_year(plan, "population").clip(1)


def _of_plan(plan: Plan) -> dict[str, tuple]:
    """Each layer's values, unit and scale."""
    coverage = by_year(plan, "coverage")
    top = layers.round_top(plan.limits.cap * (not plan.funding.counts_nets), coverage.round(4))
    found = {"coverage": (coverage, "tenthsPercent", layers.ramp(0, top, layers.BLUES))}
    for outcome, unit in RATE_UNITS.items():
        if outcome in plan.table:
            rates = a_person(plan, outcome)
            found[outcome] = rates, unit, layers.ramp(0, layers.round_top(rates), layers.REDS)
    return found


def _of_prevalence(plan: Plan) -> dict[str, tuple]:
    now, projected = latest_prevalence(plan.panel), by_year(plan, "prevalence")
    width = by_year(plan, "prevalence_high") - by_year(plan, "prevalence_low")
    levels = layers.ramp(0, layers.round_top(now, projected), layers.BROWNS)
    most = layers.round_top(np.abs(projected - now))
    return {
        "now": (now, "prevalence", levels),
        "projected": (projected, "prevalence", levels),
        "change": (projected - now, "points", layers.ramp(-most, most, layers.TEAL_TO_BROWN)),
        "uncertainty": (width, "points", layers.ramp(0, layers.round_top(width), layers.PURPLES)),
    }
