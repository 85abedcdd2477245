"""The sheets of plan.xlsx."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from spatial_dtr.core.evaluation import Gain
from spatial_dtr.core.phrases import Language
from spatial_dtr.report.languages import translator
from spatial_dtr.report.pages import plain_text, wording
from spatial_dtr.report.plan.mix_sheets import impact_table, mix_tables
from spatial_dtr.report.plan.names import Names
from spatial_dtr.report.plan.pages import plan_context
from spatial_dtr.report.plan.settings import in_words, settings
from spatial_dtr.report.workbooks import worded_sheets, write_workbook
from spatial_dtr.spatial.planning.burden import OUTCOMES
from spatial_dtr.spatial.planning.funding import Funding
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.reasons import CONTRIBUTION_PREFIX
from spatial_dtr.spatial.planning.study.interventions import NETS

_SHARES = (
    "coverage",
    "coverage_now",
    "spillover_share",
    "campaign_share",
    "lowest_between",
)
_PREVALENCES = [f"prevalence{when}{end}" for when in ("", "_now") for end in ("", "_low", "_high")]
_SMALL = "se", "gain_mean", "gain_se", "gain_low", "gain_high", "benefit"
_COUNTS = [
    name + end
    for name in (*OUTCOMES, "left", "averted")
    for end in ("", "_low", "_high", "_under_five", "_averted", "_mean", "_se")
]
COUNT = "[>=100]#,##0;[<=-100]-#,##0;0.0"
FORMATS = {
    **dict.fromkeys(_COUNTS, COUNT),
    **dict.fromkeys(("quantity", "promised", "zones_changed", "money_moved"), "#,##0"),
    **dict.fromkeys(("effect", "effect_low", "effect_high", "relative_effect"), "0%"),
    **dict.fromkeys(("cost_per_averted", "cost_per_unit", "cost_per_person"), "#,##0.00"),
    "lost": "0.0%",
    "price_year": "0",
    **dict.fromkeys(_SHARES, "0.0%"),
    **dict.fromkeys(_PREVALENCES, "[<0.001]0.0000%;[<0.01]0.00%;0.0%"),
    **dict.fromkeys(("chance_funded", "averted_chance", "gain_chance"), "0%"),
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
    context = plan_context(plan, summary, language)
    words, names = wording("plan/workbook.jinja", **context), context["names"]
    left_out = [names.words.said(each["reason"]) for each in summary["left_out"]]
    tables = {
        "plan": _schedule(plan, words, names),
        **({"impact": impact_table(summary, words)} if summary["burden"] else {}),
        **(mix_tables(plan, summary, words, names) if summary["mix"] else {}),
        **_study_tables(plan.funding, summary["study"], words),
        "left_out": plan.left_out.assign(reason=left_out),
        "reasons": _reasons(plan, names),
        "comparison": _comparison(plan, words, context["outcome"]),
        "weights": _weights(plan, words, names),
        "settings": settings_table(plan, language),
        "notes": notes_table(words, summary["assumptions"], plan.notes, language),
    }
    if not context["has_nets"]:
        del tables["order"], tables["left_out"]
    formats = FORMATS | dict.fromkeys(map(str, summary["years"]), FORMATS["cost"])
    formats |= dict.fromkeys(_SMALL, small_format(plan))
    formats |= {name: "0%" for name in plan.choices if name.startswith("chance_")}
    write_workbook(worded_sheets(tables, words, formats), path)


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


def _schedule(plan: Plan, words: Any, names: Names) -> pd.DataFrame:
    first = [key for key in ("zone_id", "name", "year", "status", "package") if key in plan.table]
    table = plan.table[[*first, *plan.table.columns.drop(first)]]
    return _with_packages_named(table.assign(status=table["status"].map(words.statuses)), names)


def _with_packages_named(table: pd.DataFrame, names: Names) -> pd.DataFrame:
    return table.assign(package=names.packages(table["package"])) if "package" in table else table


def _reasons(plan: Plan, names: Names) -> pd.DataFrame:
    """A mix has a score and a chance for each intervention, in place of the one."""
    table, unused = plan.reasons.reset_index(), []
    if plan.problem.program.others:
        unused = ["score", "chance_funded", "tie"]
        unused += [CONTRIBUTION_PREFIX + name for name in plan.weights.index]
    if NETS not in plan.study.interventions:
        unused += ["net_effect", "benefit", "spillover_share"]
    table["reason"] = [names.words.said(each) for each in table["reason"]]
    first = ["zone_id", "name", "reason"]
    table = table[[*first, *table.columns.drop(first)]]
    return _with_packages_named(table.drop(columns=unused, errors="ignore"), names)


def _comparison(plan: Plan, words: Any, outcome: str | None) -> pd.DataFrame:
    """The plan's gain is in the objective's `outcome`, and in percentage points of prevalence."""
    rows, gains, costs = [], plan.gains, plan.costs
    for name, result in plan.evaluations.items():
        label, meaning = words.policies[name]
        row = {"policy": label} | ({"cost": costs.get(name)} if costs else {})
        row |= {key: total.value for key, total in plan.outcomes[name].items()}
        if outcome:
            row |= _gain(plan.averted(outcome, name) if name in gains else None, "averted", 1)
        row |= {"coverage": result.cost, "prevalence": result.value, "se": 100 * result.se}
        rows.append(row | _gain(gains.get(name), "gain", 100) | {"meaning": meaning})
    return pd.DataFrame(rows)


def _gain(gain: Gain | None, prefix: str, scale: int) -> dict[str, float | None]:
    scales = {"mean": scale, "se": scale, "low": scale, "high": scale, "chance": 1}
    return {
        f"{prefix}_{part}": None if gain is None else times * getattr(gain, part)
        for part, times in scales.items()
    }


def _weights(plan: Plan, words: Any, names: Names) -> pd.DataFrame:
    table = plan.scores.add_prefix("score_") if plan.problem.program.others else plan.weights
    meanings = [plain_text(words.feature_meaning(name)) for name in table.index]
    return table.assign(meaning=meanings).rename(index=names.words.term).reset_index()
