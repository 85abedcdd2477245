"""The sheets of scenarios.xlsx."""

from pathlib import Path
from typing import Any

import pandas as pd

from spatial_dtr.report import plan_workbook
from spatial_dtr.report.pages import wording
from spatial_dtr.report.workbooks import worded_sheets, write_workbook
from spatial_dtr.spatial.result import Plan

_ENDS = "", "_low", "_high"
_COSTS = "cost", "cost_change", "cumulative_cost"
_COUNTS = "rank", "infected", "infected_change", "nets_change", *(f"averted{end}" for end in _ENDS)
_POINTS = (
    "prevalence_change",
    "prevalence_fall",
    "difference_se",
    *(f"difference{end}" for end in _ENDS),
)
FORMATS = {
    **plan_workbook.FORMATS,
    **dict.fromkeys(_COUNTS, "#,##0"),
    **dict.fromkeys((*_POINTS, "solver_gap"), "0.000%"),
    **dict.fromkeys(("coverage_change", "coverage_added"), "0.0%"),
    **dict.fromkeys((f"cost_per_averted{end}" for end in _ENDS), "#,##0.00"),
    "marginal_cost_per_averted": "#,##0.00",
    "chance_better": "0%",
}


def write_scenarios_workbook(
    tables: dict[str, pd.DataFrame], context: dict[str, Any], path: Path
) -> None:
    base: Plan = context["plan"]
    words = wording("scenarios_workbook.jinja", **context)
    tables = tables | {
        "settings": plan_workbook.settings_table(base),
        "notes": plan_workbook.notes_table(words, context["comparison"]["notes"]),
    }
    formats = FORMATS | dict.fromkeys(_COSTS, "#,##0.00" if base.study.counts_nets else "0.000%")
    write_workbook(worded_sheets(tables, words, formats), path)
