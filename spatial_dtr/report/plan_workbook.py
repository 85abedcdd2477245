"""The sheets of plan.xlsx."""

from pathlib import Path
from typing import Any

import pandas as pd

from spatial_dtr.report.pages import wording
from spatial_dtr.report.plan_pages import plan_context
from spatial_dtr.report.workbooks import Sheet, write_workbook
from spatial_dtr.spatial.reasons import CONTRIBUTION_PREFIX
from spatial_dtr.spatial.result import Plan

_SHARES = ("coverage", "coverage_now", "prevalence_now", "spillover_share")
_PREVALENCES = ("prevalence", "prevalence_low", "prevalence_high")
FORMATS = {
    **dict.fromkeys(_SHARES + _PREVALENCES, "0.0%"),
    **dict.fromkeys(("chance_funded", "gain_chance"), "0%"),
    "year": "0",
    "population": "#,##0",
}


def write_plan_workbook(plan: Plan, summary: dict[str, Any], path: Path) -> None:
    words = wording("plan_workbook.jinja", **plan_context(plan, summary))
    tables = {
        "plan": _schedule(plan, words),
        "reasons": plan.reasons.reset_index(),
        "comparison": _comparison(plan, words),
        "weights": _weights(plan, words),
        "notes": _notes(plan, words),
    }
    parts = {
        CONTRIBUTION_PREFIX + name: words.part_heading.format(name) for name in plan.weights.index
    }
    sheets = [
        Sheet(
            name=words.sheets[key]["name"],
            title=words.title,
            caption=words.sheets[key]["caption"],
            table=table,
            headings=words.headings | parts | words.sheets[key].get("headings", {}),
            formats=FORMATS,
        )
        for key, table in tables.items()
    ]
    write_workbook(sheets, path)


def _schedule(plan: Plan, words: Any) -> pd.DataFrame:
    first = ["zone_id", "name", "year", "status"]
    table = plan.table[[*first, *plan.table.columns.drop(first)]]
    return table.assign(status=table["status"].map(words.statuses))


def _comparison(plan: Plan, words: Any) -> pd.DataFrame:
    """Gains and errors are in percentage points."""
    rows, gains = [], plan.gains
    for name, result in plan.evaluations.items():
        label, meaning = words.policies[name]
        row = {"policy": label, "coverage": result.cost, "prevalence": result.value}
        row["se"] = 100 * result.se
        gain = gains.get(name)
        for part, scale in {"mean": 100, "se": 100, "low": 100, "high": 100, "chance": 1}.items():
            row[f"gain_{part}"] = None if gain is None else scale * getattr(gain, part)
        rows.append(row | {"meaning": meaning})
    return pd.DataFrame(rows)


def _weights(plan: Plan, words: Any) -> pd.DataFrame:
    meanings = [words.feature_meaning(name).striptags() for name in plan.weights.index]
    return plan.weights.assign(meaning=meanings).reset_index()


def _notes(plan: Plan, words: Any) -> pd.DataFrame:
    rows = [(topic, text.striptags()) for topic, text in words.notes]
    rows += [(words.data_note, note) for note in plan.panel.notes]
    return pd.DataFrame([row for row in rows if row[1]], columns=["topic", "note"])
