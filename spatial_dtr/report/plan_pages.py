"""What a plan's report and map show."""

from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.mixing import AIM_ESS, AIM_RHAT
from spatial_dtr.report import maps
from spatial_dtr.report.outlines import outlines
from spatial_dtr.report.pages import compact, render
from spatial_dtr.spatial.effects import NetEffect
from spatial_dtr.spatial.features import BUILT_IN
from spatial_dtr.spatial.reasons import CONTRIBUTION_PREFIX
from spatial_dtr.spatial.result import Plan

AT_LIMIT = 0.005  # coverage this near a limit is shown as equal to it
_INTERVAL_COLUMNS = {"y": "prevalence", "low": "prevalence_low", "high": "prevalence_high"}


def plan_pages(plan: Plan, summary: dict[str, Any]) -> dict[str, str]:
    """The text of report.html and, where the zones have shapes, of map.html."""
    context, zones = plan_context(plan, summary), plan.panel.zones
    atlas = {
        "ids": list(plan.panel.ids),
        "names": list(plan.panel.names),
        "years": context["years"],
        "layers": _layers(plan),
        "outlines": None if zones is None else outlines(zones.geometry),
    }
    report = render(
        "plan.html",
        **context,
        atlas=atlas,
        details=_zone_details(plan),
        groups=_coverage_groups(plan),
        trajectories=_trajectories(plan),
        effect_curves=_effect_curves(plan.net_effect),
    )
    if zones is None:
        return {"report.html": report}
    return {"report.html": report, "map.html": maps.map_page("map.html", **context, atlas=atlas)}


def plan_context(plan: Plan, summary: dict[str, Any]) -> dict[str, Any]:
    """What the wording of both the pages and the workbook draws on."""
    population = plan.panel.population
    return {
        "plan": plan,
        "summary": summary,
        "years": [int(year) for year in summary["years"]],
        "last_observed": int(plan.panel.years[-1]),
        "people": None if population is None else float(population.sum()),
        "built_in": BUILT_IN,
        "aim": {"rhat": AIM_RHAT, "ess": AIM_ESS},
    }


def _by_year(plan: Plan, column: str) -> np.ndarray:
    """[years, zones]"""
    return plan.table[column].to_numpy().reshape(-1, len(plan.panel.ids))


def _layers(plan: Plan) -> dict[str, Any]:
    now, projected = plan.reasons["prevalence_now"].to_numpy(), _by_year(plan, "prevalence")
    width = _by_year(plan, "prevalence_high") - _by_year(plan, "prevalence_low")
    worst, most_change = maps.round_top(now, projected), maps.round_top(np.abs(projected - now))
    layers = {
        "coverage": maps.layer(
            _by_year(plan, "coverage"), 0, maps.round_top(plan.limits.cap), maps.BLUES
        ),
        "now": maps.layer(now, 0, worst, maps.BROWNS),
        "projected": maps.layer(projected, 0, worst, maps.BROWNS),
        "change": maps.layer(
            projected - now, -most_change, most_change, maps.TEAL_TO_BROWN, "points"
        ),
        "uncertainty": maps.layer(width, 0, maps.round_top(width), maps.PURPLES, "points"),
    }
    if "chance_funded" in plan.reasons:
        layers["chance"] = maps.layer(plan.reasons["chance_funded"].to_numpy(), 0, 1, maps.BLUES)
    return layers


def _zone_details(plan: Plan) -> dict[str, Any]:
    """Zones are on the first axis of each array, except in `reasons`, which is by column."""
    reasons = plan.reasons.select_dtypes("number")
    return {
        "years": plan.panel.years.tolist(),
        "prevalence": compact(plan.panel.prevalence),
        "coverage": compact(plan.panel.coverage, 3),
        "low": compact(_by_year(plan, "prevalence_low").T),
        "high": compact(_by_year(plan, "prevalence_high").T),
        "parts": compact(reasons[[CONTRIBUTION_PREFIX + name for name in plan.weights.index]], 2),
        "reasons": {
            name: compact(values)
            for name, values in reasons.items()
            if not str(name).startswith(CONTRIBUTION_PREFIX)
        },
    }


def _coverage_groups(plan: Plan) -> dict[str, dict[str, float]]:
    """The zones at the cap, between the limits and at the floor in the first year, if any."""
    coverage, population = plan.reasons["coverage"].to_numpy(), plan.panel.population
    people = np.ones(len(coverage)) if population is None else population
    at_floor = coverage < plan.limits.floor + AT_LIMIT
    at_cap = ~at_floor & (coverage > plan.limits.cap - AT_LIMIT)
    now = plan.reasons["prevalence_now"].to_numpy()
    worst_tenth = now > np.quantile(now, 0.9)
    groups = {"cap": at_cap, "between": ~at_cap & ~at_floor, "floor": at_floor}
    return {
        name: {
            "zones": int(inside.sum()),
            "among_worst": int(np.sum(inside & worst_tenth)),
            "share": people[inside].sum() / people.sum(),
            "coverage_now": plan.reasons["coverage_now"][inside].mean(),
        }
        for name, inside in groups.items()
        if inside.any()
    }


def _trajectories(plan: Plan) -> dict[str, Any]:
    """National prevalence under each policy, and as `reported` in years that cover every zone."""
    panel = plan.panel
    reported = np.average(panel.prevalence, axis=0, weights=panel.population)
    return {
        "reported": {"x": panel.years.tolist(), "y": compact(reported)},
        **{str(name): _path(rows) for name, rows in plan.trajectories.groupby("policy")},
    }


def _path(rows: pd.DataFrame) -> dict[str, Any]:
    values = {key: compact(rows[column]) for key, column in _INTERVAL_COLUMNS.items()}
    return {"x": rows["year"].tolist(), **values}


def _effect_curves(effect: NetEffect) -> dict[str, Any]:
    """The densities of the posterior and of any prior, each scaled to a height of 1."""
    named = {"prior": effect.prior, "posterior": effect.posterior}
    samples = {name: draws for name, draws in named.items() if draws is not None}
    ends = np.concatenate([np.quantile(draws, [0.005, 0.995]) for draws in samples.values()])
    grid = np.linspace(min(ends.min(), 0), max(ends.max(), 0) + 0.05, 160)
    return {
        name: {"x": compact(grid), "y": compact(_density(draws, grid), 3)}
        for name, draws in samples.items()
    }


def _density(draws: np.ndarray, grid: np.ndarray) -> np.ndarray:
    bandwidth = max(draws.std() * len(draws) ** -0.2, grid[1] - grid[0])
    density = np.exp(-0.5 * ((grid[:, None] - draws) / bandwidth) ** 2).sum(axis=1)
    return density / density.max()
