"""What the zone browser shows of a plan, in the saved report and on the live page."""

from typing import Any

from spatial_dtr.core.phrases import Language
from spatial_dtr.report.maps.figures import Figure, figure
from spatial_dtr.report.pages import wording
from spatial_dtr.report.plan import mix
from spatial_dtr.report.plan.map_layers import by_year, plan_layers
from spatial_dtr.report.plan.names import Names
from spatial_dtr.report.plan.zone_charts import zone_charts
from spatial_dtr.report.plan.zone_reasons import reason_figure, reason_figures, terms_of
from spatial_dtr.spatial.planning.estimates import latest_interval
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.study.interventions import NETS

_MIX_COLUMNS = "package coverage projected cost cases_averted deaths_averted chance_package"
_NET_COLUMNS = "package coverage projected nets cost cases_averted chance_package chance score"
_FACTS = (
    "coverage projected cases yearly_nets yearly_cost nets cost cases_averted deaths_averted "
    "chance_package chance population now coverage_now benefit spillover_share"
)


def zone_data(plan: Plan, language: Language = "en", explained: bool = True) -> dict[str, Any]:
    """The data of `ZoneBrowser.show` in templates/zones.js, ready for JSON.

    Unless `explained`, it reads only what `Planner.plan` has worked out, and the other figures
    are pending.

    Returns:
        The keys of `zone_frame`, and:
        figures: By key, as `maps.figures.figure` makes them.
        layers, maps, tooltip: The keys of the figures that can be mapped, of the two that the
            maps open on, and of those in every tooltip.
        columns, sort: The keys of the table's figures, and of the one that it opens sorted by.
        statements, facts: The keys of the texts and of the numbers in a zone's panel.
        charts, terms: The panel's charts, and its table of what makes up the zone's priority.
    """
    text, names = zone_wording(plan, language), mix.names_of(plan, language)
    mapped = plan_layers(plan, names, text.labels)
    figures = mapped | _amounts(plan, names, text.labels) | _interval_ends(plan, mapped)
    figures |= reason_figures(plan, text.labels, explained)
    figures["reason"] = reason_figure(plan, names, explained)
    terms, term_figures = terms_of(plan, names, text, explained)

    def present(keys: str) -> list[str]:
        return [key for key in keys.split() if key in figures]

    outcome = {"cases": "cases", "deaths": "deaths", "dalys": "deaths"}.get(plan.problem.objective)
    is_mix = mix.is_mix(plan)
    hidden = [] if _has_nets(plan) else ["coverage"]
    columns = present(f"{_MIX_COLUMNS if is_mix else _NET_COLUMNS} now population")
    return zone_frame(plan, text) | {
        "figures": figures | term_figures,
        "layers": [*mapped, *present("chance_package chance")],
        "maps": [next(iter(mapped)), outcome or "projected"],
        "tooltip": present("package coverage now projected"),
        "columns": [key for key in columns if key not in hidden],
        "sort": "cases_averted" if is_mix else "score",
        "statements": present("reason package whole_package"),
        "facts": [key for key in present(_FACTS) if key not in hidden],
        "charts": zone_charts(plan, text.charts),
        "terms": terms,
    }


def zone_wording(plan: Plan, language: Language) -> Any:
    """The variables of templates/plan/zones.jinja."""
    years = plan.problem.places.years
    return wording(
        "plan/zones.jinja",
        language,
        years=years.tolist(),
        last_observed=int(plan.panel.years[-1]),
        first_campaign=int(years[plan.problem.program.supply.campaigns[0]]),
        is_estimated=plan.panel.is_estimated,
        currency=plan.study.budget.currency,
    )


def zone_frame(plan: Plan, text: Any, has_status: bool = True) -> dict[str, Any]:
    """The `ids`, `names`, any `provinces`, the `years` with their `statuses`, and shared `words`.

    `later_expected` says whether the years after the first are only expected, and not planned.
    """
    places, names = plan.problem.places, list(plan.panel.names)
    provinces, years = places.provinces.tolist(), places.years.tolist()
    kind = "plain" if plan.own or not has_status else "yearly" if plan.is_yearly else "planned"
    return {
        "ids": plan.panel.ids.tolist(),
        "names": names,
        "provinces": None if provinces == names else provinces,
        "years": years,
        "statuses": [text.statuses[kind][year > years[0]].format(year=year) for year in years],
        "later_expected": kind == "yearly",
        "words": dict(text.words),
    }


def layers_alone(data: dict[str, Any]) -> dict[str, Any]:
    """Of `zone_data`, what a map needs without the table and the panel."""
    return data | {"figures": {key: data["figures"][key] for key in data["layers"]}, "charts": []}


def _has_nets(plan: Plan) -> bool:
    return NETS in plan.study.interventions or bool(plan.table["nets"].any())


def _amounts(plan: Plan, names: Names, labels: dict[str, str]) -> dict[str, Figure]:
    """What each zone has now, and what it gets in each year and over them all."""
    found = {"coverage_now": (plan.panel.coverage[:, -1], "tenthsPercent")}
    if (people := plan.problem.context.planned_population) is not None:
        found["population"] = people.round(), "whole"
    is_long = plan.study.horizon > 1
    for column in ("nets", "cost") if _has_nets(plan) else ("cost",):
        if column in plan.table:
            found[column] = by_year(plan, column).sum(axis=0), "whole"
            found |= {f"yearly_{column}": (by_year(plan, column), "whole")} if is_long else {}
    figures = {key: figure(labels[key], *each) for key, each in found.items()}
    if mix.has_packages(plan) and (plan.funding.packages != plan.funding.whole_packages).any():
        whole = names.packages(plan.funding.whole_packages)
        figures["whole_package"] = figure(labels["whole_package"], whole, "text")
    return figures


def _interval_ends(plan: Plan, mapped: dict[str, Figure]) -> dict[str, Figure]:
    """The ends of the intervals of prevalence, which the `mapped` figures are told of."""
    ends = {"projected": [by_year(plan, f"prevalence_{end}") for end in ("low", "high")]}
    ends["now"] = list(latest_interval(plan.panel, plan.fit).values())
    figures: dict[str, Figure] = {}
    for key, values in ends.items():
        if values:
            keys = mapped[key]["interval"] = [f"{key}_low", f"{key}_high"]
            figures |= {x: figure("", y, "prevalence") for x, y in zip(keys, values, strict=True)}
    return figures
