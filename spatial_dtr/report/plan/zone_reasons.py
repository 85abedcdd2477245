"""The figures of the zone browser that explain a plan. They take longer than the plan itself."""

from typing import Any

from spatial_dtr.report.maps import layers
from spatial_dtr.report.maps.figures import Figure, figure, pending
from spatial_dtr.report.plan.mix import is_mix
from spatial_dtr.report.plan.names import Names
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.reasons import CONTRIBUTION_PREFIX

_CHANCE = "wholePercent"


def reason_figures(plan: Plan, labels: dict[str, str], explained: bool) -> dict[str, Figure]:
    """What is averted, the chances and the score. They are pending unless `explained`."""
    has_draws, of_nets = bool(plan.study.weight_draws), not is_mix(plan)
    has_choice = plan.solution.has_choice and not plan.own
    # By key: the column of `Plan.reasons`, its unit, and whether this plan has it.
    wanted = {
        "cases_averted": ("cases_averted", "count", "cases" in plan.table),
        "deaths_averted": ("deaths_averted", "count", "deaths" in plan.table),
        "chance_package": ("chance_package", _CHANCE, has_draws and has_choice),
        "chance": ("chance_funded", _CHANCE, has_draws and of_nets),
        "benefit": ("benefit", "perThousand", of_nets),
        "spillover_share": ("spillover_share", "percent", of_nets),
        "score": ("score", "signed", of_nets),
    }
    chance = {"scale": layers.ramp(0, 1, layers.BLUES)}
    return {
        key: figure(labels[key], plan.reasons[column], unit, **(chance if unit == _CHANCE else {}))
        if explained
        else pending(labels[key], unit)
        for key, (column, unit, is_there) in wanted.items()
        if is_there and (not explained or column in plan.reasons)
    }


def reason_figure(plan: Plan, names: Names, explained: bool) -> Figure:
    """Why each zone gets what it gets, in a sentence."""
    if not explained:
        return pending("", "text")
    return figure("", [names.words.said(each) for each in plan.explanations], "text")


def terms_of(
    plan: Plan, names: Names, text: Any, explained: bool
) -> tuple[dict[str, Any] | None, dict[str, Figure]]:
    """The table of what makes up a zone's priority, and the figures that its rows name."""
    if not explained:
        return None, {}
    terms = _scores(plan, names, text) if plan.problem.program.others else _parts(plan, names, text)
    keys = [key for row in terms["rows"] for key in row["keys"]]
    units = {key: _CHANCE if key.startswith("chance_") else "signed" for key in keys}
    labels = {key: text.labels.get(key, "") for key in keys}
    return terms, {key: figure(labels[key], plan.reasons[key], units[key]) for key in keys}


def _parts(plan: Plan, names: Names, text: Any) -> dict[str, Any]:
    """What each feature adds to the one score."""
    rows = [
        {"label": names.words.term(name), "keys": [CONTRIBUTION_PREFIX + name], "bar": True}
        for name in plan.weights.index
    ]
    rows += [{"label": text.labels["score"], "keys": ["score"], "total": True}]
    return {"id": "zone-parts", "caption": text.terms["parts"], "headings": [], "rows": rows}


def _scores(plan: Plan, names: Names, text: Any) -> dict[str, Any]:
    """Each intervention's score and any chance of getting it. Nets of all types share a score."""
    has_chances, rows = "chance_package" in plan.reasons, []
    for name in plan.solution.decision.names:
        score = f"score_{name if name in plan.scores else 'nets'}"
        if score in plan.reasons:
            keys = [score, f"chance_{name}"] if has_chances else [score]
            rows.append({"label": names.short(name), "keys": keys})
    headings = [text.terms[key] for key in ("intervention", "score", "chance")[: 2 + has_chances]]
    return {"id": "zone-scores", "headings": headings, "rows": rows}
