"""What the report of a study's scenarios shows."""

from typing import Any

import pandas as pd

from spatial_dtr.core.phrases import Language
from spatial_dtr.report.languages import Translator, translator
from spatial_dtr.report.pages import compact, render
from spatial_dtr.report.plan.mix import is_mix
from spatial_dtr.report.plan.pages import overview, plan_context
from spatial_dtr.report.scenarios.differences import differences
from spatial_dtr.report.scenarios.next_data import next_data
from spatial_dtr.report.scenarios.zone_data import scenario_zones
from spatial_dtr.spatial.planning.gains_and_losses import gains_and_losses
from spatial_dtr.spatial.planning.scenarios.comparison import Scenarios
from spatial_dtr.spatial.planning.scenarios.variants import BASE, TARGET


def scenarios_context(
    scenarios: Scenarios, comparison: dict[str, Any], language: Language
) -> dict[str, Any]:
    """For the page and the workbook. `summary` is the base's, and `comparison` that of them all."""
    return plan_context(scenarios.base, scenarios.base.summary(), language) | {
        "comparison": comparison,
        "has_other_money": bool(scenarios.base.study.tied_funders),
        "has_any_mix": any(map(is_mix, scenarios.plans.values())),
    }


def scenarios_page(
    scenarios: Scenarios, context: dict[str, Any], outlines: dict[str, Any] | None
) -> str:
    rows = _rows(scenarios, context["comparison"], translator(context["language"]))
    target = rows.get(TARGET) if scenarios.target else None
    on_curve = [rows[name] for name in scenarios.curve["scenario"]]
    swept, outcome = [row for row in rows.values() if row["sweep"]], context["outcome"]
    change = f"{outcome}_change" if outcome else "difference"
    return render(
        "scenarios/report.html",
        **context,
        **overview(scenarios.base),
        rows=list(rows.values()),
        base=rows[BASE],
        target=target,
        named=[row for row in list(rows.values())[1:] if not row["sweep"] and row is not target],
        curve=on_curve,
        change_key=change,
        curve_lines={key: _line(on_curve, "cost", rows[BASE], key) for key in (outcome, None)},
        sweeps={
            kind: [row for row in swept if row["sweep"] == kind]
            for kind in ("budget", "price", "net_effect", "climate")
        },
        sweep_lines={
            kind: _sweep_line(swept, kind, rows[BASE], outcome) for kind in ("price", "net_effect")
        },
        widest=scenarios.table[[f"{change}_low", f"{change}_high"]]
        .abs()
        .to_numpy(na_value=0)
        .max(),
        further=scenarios.further,
        next_data=next_data(scenarios, context["language"]),
        outlines=outlines,
        zone_data=scenario_zones(scenarios, context["language"]),
    )


def _rows(
    scenarios: Scenarios, comparison: dict[str, Any], words: Translator
) -> dict[str, dict[str, Any]]:
    rows = {}
    for name in (each.name for each in scenarios.variants):
        plan = scenarios.plans.get(name)
        rows[name] = comparison["scenarios"][name] | {
            "name": words.said(name),
            "problem": scenarios.problem(name),
            "is_own": plan is not None and plan.published == "own",
            "changes": differences(plan, scenarios.base, words) if plan else [],
            "gains": plan and gains_and_losses(scenarios.base, plan),
        }
    return rows


def _sweep_line(
    swept: list[dict[str, Any]], kind: str, base: dict[str, Any], outcome: str | None
) -> dict[str, Any]:
    points = [row for row in swept if row["sweep"] == kind and row["folder"]]
    return _line([*points, base | {"value": 1}], "value", base, outcome)


def _line(
    rows: list[dict[str, Any]], x: str, base: dict[str, Any], outcome: str | None
) -> dict[str, Any]:
    """The `outcome`, or else prevalence, in the interval of its difference from the base."""
    table = pd.DataFrame(rows).sort_values(x, kind="stable")
    y, change = (outcome, f"{outcome}_change") if outcome else ("prevalence", "difference")
    ends = {end: base[y] + table[f"{change}_{end}"] for end in ("low", "high")}
    columns = {"x": table[x], "y": table[y], **ends}
    return {key: compact(values) for key, values in columns.items()}
