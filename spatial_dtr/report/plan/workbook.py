"""The sheets of plan.xlsx."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from spatial_dtr.core.phrases import Language
from spatial_dtr.report.languages import translator
from spatial_dtr.report.pages import plain_text, wording
from spatial_dtr.report.plan.pages import plan_context
from spatial_dtr.report.plan.settings import in_words, settings
from spatial_dtr.report.workbooks import worded_sheets, write_workbook
from spatial_dtr.spatial.planning.funding import Funding
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.reasons import CONTRIBUTION_PREFIX

_SHARES = (
    "coverage",
    "coverage_now",
    "spillover_share",
    "campaign_share",
    "lowest_between",
)
_PREVALENCES = [f"prevalence{when}{end}" for when in ("", "_now") for end in ("", "_low", "_high")]
_SMALL = "se", "gain_mean", "gain_se", "gain_low", "gain_high", "benefit"
FORMATS = {
    **dict.fromkeys(_SHARES, "0.0%"),
    **dict.fromkeys(_PREVALENCES, "[<0.001]0.0000%;[<0.01]0.00%;0.0%"),
    **dict.fromkeys(("chance_funded", "gain_chance"), "0%"),
    "year": "0",
    **dict.fromkeys(
        ("population", "nets", "routine_nets", "promised_nets", "bales", "zones"), "#,##0"
    ),
    **dict.fromkeys(("cost", "need", "funding_gap", "allowed", "used"), "#,##0.00"),
    "last_reported": "0",
    "value": "General",
}


def write_plan_workbook(
    plan: Plan, summary: dict[str, Any], path: Path, language: Language = "en"
) -> None:
    words = wording("plan/workbook.jinja", **plan_context(plan, summary, language))
    features = {name: translator(language).term(name) for name in plan.weights.index}
    parts = {
        CONTRIBUTION_PREFIX + name: words.part_heading.format(feature=shown)
        for name, shown in features.items()
    }
    tables = {
        "plan": _schedule(plan, words),
        **_study_tables(plan.funding, summary["study"], words),
        "left_out": plan.left_out.assign(
            reason=[translator(language).said(each["reason"]) for each in summary["left_out"]]
        ),
        "reasons": plan.reasons.reset_index().rename(columns=parts),
        "comparison": _comparison(plan, words),
        "weights": _weights(plan, words).replace({"feature": features}),
        "settings": settings_table(plan, language),
        "notes": notes_table(words, summary["assumptions"], plan.notes, language),
    }
    costs_by_year = dict.fromkeys(map(str, summary["years"]), FORMATS["cost"])
    small = dict.fromkeys(_SMALL, small_format(plan))
    write_workbook(worded_sheets(tables, words, FORMATS | costs_by_year | small), path)


def small_format(plan: Plan) -> str:
    """For gains and their errors, which shrink with the country's prevalence."""
    return "0.000" if plan.evaluations[plan.published].value >= 0.01 else "0.000000"


def settings_table(plan: Plan, language: Language) -> pd.DataFrame:
    """Where the names are translated, a last column has the keys of a study file."""
    used = settings(plan)
    table = pd.DataFrame(in_words(used, translator(language)), columns=["setting", "value"])
    return table if language == "en" else table.assign(key=list(used))


def notes_table(
    words: Any, assumptions: Iterable[str], data_notes: Iterable[str], language: Language
) -> pd.DataFrame:
    rows = [(topic, plain_text(text)) for topic, text in words.notes]
    rows += [(words.assumed, translator(language).said(each)) for each in assumptions]
    rows += [(words.data_note, translator(language).said(note)) for note in data_notes]
    return pd.DataFrame([row for row in rows if row[1]], columns=["topic", "note"])


def _study_tables(funding: Funding, study: dict[str, Any], words: Any) -> dict[str, pd.DataFrame]:
    limits = pd.DataFrame([_limit(limit, words) for limit in study["limits"]])
    if not funding.counts_nets:
        return {"limits": limits}
    return {
        "order": funding.by_year_and_type,
        "provinces": funding.provinces,
        "funding": _funding_table(funding.gap.table, words),
        "limits": limits,
    }


def _funding_table(table: pd.DataFrame, words: Any) -> pd.DataFrame:
    """A row for the need, for each funder and for the gap, with a column of costs for each year."""
    years = table["year"].unique()
    costs, nets = (table[key].to_numpy().reshape(-1, len(years)) for key in ("cost", "nets"))
    firsts = table[:: len(years)].itertuples()
    topics = [plain_text(words.funding_item(row.item, row.funder)) for row in firsts]
    by_year = dict(zip(map(str, years), costs.T, strict=True))
    return pd.DataFrame(
        {"topic": topics, **by_year, "cost": costs.sum(axis=1), "nets": nets.sum(axis=1)}
    )


def _limit(limit: dict[str, Any], words: Any) -> dict[str, Any]:
    """Mean coverage is in percent."""
    scale = 100 if limit["quantity"] == "mean coverage" else 1
    return {
        "limit": words.limit_name(limit).unescape(),
        "status": plain_text(words.limit_status(limit)),
        **{key: limit[key] and scale * limit[key] for key in ("allowed", "used")},
        "zones": limit["zones"],
        "lowest_between": limit["lowest_between"],
    }


def _schedule(plan: Plan, words: Any) -> pd.DataFrame:
    first = ["zone_id", "name", "year", "status"]
    table = plan.table[[*first, *plan.table.columns.drop(first)]]
    return table.assign(status=table["status"].map(words.statuses))


def _comparison(plan: Plan, words: Any) -> pd.DataFrame:
    """Gains and errors are in percentage points."""
    rows, gains, costs = [], plan.gains, plan.costs
    for name, result in plan.evaluations.items():
        label, meaning = words.policies[name]
        row = {"policy": label, "coverage": result.cost, "prevalence": result.value}
        if costs:
            row["cost"] = costs.get(name)
        row["se"] = 100 * result.se
        gain = gains.get(name)
        for part, scale in {"mean": 100, "se": 100, "low": 100, "high": 100, "chance": 1}.items():
            row[f"gain_{part}"] = None if gain is None else scale * getattr(gain, part)
        rows.append(row | {"meaning": meaning})
    return pd.DataFrame(rows)


def _weights(plan: Plan, words: Any) -> pd.DataFrame:
    meanings = [plain_text(words.feature_meaning(name)) for name in plan.weights.index]
    return plan.weights.assign(meaning=meanings).reset_index()
