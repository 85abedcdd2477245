"""What a plan's report and map show."""

from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import some
from spatial_dtr.core.mixing import AIM_ESS, AIM_RHAT
from spatial_dtr.core.phrases import Language
from spatial_dtr.report.pages import compact, render
from spatial_dtr.report.plan import mix
from spatial_dtr.report.plan.zone_data import layers_alone, zone_data
from spatial_dtr.spatial.model.effects import NetEffect
from spatial_dtr.spatial.planning.estimates import known_prevalence, reports_yearly
from spatial_dtr.spatial.planning.mix_tables import NOTHING
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.study.interventions import NETS, OLDEST
from spatial_dtr.spatial.planning.study.schema import BURDENS

MOST_NAMED = 12  # zones in a sentence
AT_LIMIT = 0.005  # coverage this near a limit is shown as equal to it
_INTERVAL_COLUMNS = {"y": "prevalence", "low": "prevalence_low", "high": "prevalence_high"}


def plan_pages(
    plan: Plan,
    summary: dict[str, Any],
    outlines: dict[str, Any] | None = None,
    language: Language = "en",
) -> dict[str, str]:
    """The text of report.html and, given the zones' `outlines`, of map.html."""
    context = plan_context(plan, summary, language)
    data = zone_data(plan, language)
    report = render(
        "plan/report.html",
        **context,
        **overview(plan),
        outlines=outlines,
        zone_data=data,
        trajectories=_trajectories(plan),
    )
    if outlines is None:
        return {"report.html": report}
    from spatial_dtr.report.maps.folium_page import map_page

    page = map_page("plan/map.html", **context, outlines=outlines, zone_data=layers_alone(data))
    return {"report.html": report, "map.html": page}


def overview(plan: Plan) -> dict[str, Any]:
    """For the sections on the decision and on trust."""
    groups = _campaign_groups(plan) if plan.funding.counts_nets else _coverage_groups(plan)
    return {"groups": groups, "effect_curves": _effect_curves(plan.net_effect)}


def plan_context(plan: Plan, summary: dict[str, Any], language: Language) -> dict[str, Any]:
    """What the wording of both the pages and the workbook draws on."""
    population, reasons, objective = plan.problem.population, plan.reasons, plan.problem.objective
    return {
        "language": language,
        "plan": plan,
        "summary": summary,
        "years": [int(year) for year in summary["years"]],
        "last_observed": int(plan.panel.years[-1]),
        "reports_yearly": reports_yearly(plan.panel),
        "people": None if population is None else float(population.sum(axis=1).mean()),
        "tied": some(reasons["name"][reasons["tie"]], MOST_NAMED),
        "aim": {"rhat": AIM_RHAT, "ess": AIM_ESS},
        "oldest": OLDEST,
        "outcome": objective if objective in BURDENS else None,
        "is_mix": mix.is_mix(plan),
        "has_nets": NETS in plan.study.interventions or bool(plan.table["nets"].any()),
        "has_packages": mix.has_packages(plan),
        "names": mix.names_of(plan, language),
        "bought": mix.bought(plan).to_dict("records") if plan.funding.counts_nets else [],
        "certainty": mix.certainty(plan),
    }


def _coverage_groups(plan: Plan) -> dict[Any, dict[str, Any]]:
    """The zones at the cap, between the limits and at the floor in the first year, if any."""
    coverage = plan.reasons["coverage"].to_numpy()
    at_floor = coverage < plan.limits.floor + AT_LIMIT
    at_cap = ~at_floor & (coverage > plan.limits.cap - AT_LIMIT)
    return _described(plan, {"cap": at_cap, "between": ~at_cap & ~at_floor, "floor": at_floor})


def _campaign_groups(plan: Plan) -> dict[Any, dict[str, Any]]:
    """By year, the zones that a campaign serves. Any that none does is "left_out".

    Those that get no intervention at all get "nothing".
    """
    served = plan.funding.served >= NOTHING
    by_year: dict[Any, Any] = dict(zip(plan.problem.places.years.tolist(), served, strict=True))
    by_year["left_out"] = ~served.any(axis=0)
    by_year["nothing"] = plan.funding.whole_packages == ""
    return _described(plan, by_year)


def _described(plan: Plan, groups: dict[Any, np.ndarray]) -> dict[Any, dict[str, Any]]:
    now, population = (
        plan.reasons["prevalence_now"].to_numpy(),
        plan.problem.context.planned_population,
    )
    people = np.ones(len(now)) if population is None else population
    worst_tenth = now > np.quantile(now, 0.9)
    return {
        name: {
            "zones": int(inside.sum()),
            "people": people[inside].sum(),
            "names": some(plan.reasons["name"][inside].iloc[np.argsort(-now[inside])], MOST_NAMED),
            "among_worst": int(np.sum(inside & worst_tenth)),
            "share": people[inside].sum() / people.sum(),
            "coverage_now": plan.reasons["coverage_now"][inside].mean(),
        }
        for name, inside in groups.items()
        if inside.any()
    }


def _trajectories(plan: Plan) -> dict[str, Any]:
    """National prevalence under each policy, and as `reported` or estimated for every zone."""
    panel = plan.panel
    reported = np.average(known_prevalence(panel), axis=0, weights=panel.population)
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
