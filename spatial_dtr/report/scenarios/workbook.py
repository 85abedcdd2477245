"""The sheets of scenarios.xlsx."""

from pathlib import Path
from typing import Any

import pandas as pd

from spatial_dtr.report.languages import Translator, translator
from spatial_dtr.report.pages import wording
from spatial_dtr.report.plan import workbook as plan_workbook
from spatial_dtr.report.workbooks import worded_sheets, write_workbook
from spatial_dtr.spatial.planning.scenarios.comparison import Scenarios
from spatial_dtr.spatial.planning.scenarios.next_purchases import SPENT_PREFIX
from spatial_dtr.spatial.planning.study.schema import BURDENS

_ENDS = "", "_low", "_high"
_COSTS = "cost", "cost_change", "cumulative_cost"
_UNIT_COSTS = "cost", "marginal_cost"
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
    **{f"{name}_change{end}": plan_workbook.COUNT for name in BURDENS for end in _ENDS},
    **{f"{kind}_per_{name[:-1]}": "#,##0.00" for name in BURDENS for kind in _UNIT_COSTS},
    **{f"cumulative_{name}_averted": plan_workbook.COUNT for name in BURDENS},
    "solver_gap": "0.000%",
    **dict.fromkeys(("coverage_change", "coverage_added"), "0.0%"),
    **dict.fromkeys((f"cost_per_averted{end}" for end in _ENDS), "#,##0.00"),
    "marginal_cost_per_averted": "#,##0.00",
    "chance_better": "0%",
}


def write_scenarios_workbook(
    scenarios: Scenarios, tables: dict[str, pd.DataFrame], context: dict[str, Any], path: Path
) -> None:
    base, language = scenarios.base, context["language"]
    words = wording("scenarios/workbook.jinja", **context)
    tables = _translated(tables, scenarios, translator(language)) | {
        "settings": plan_workbook.settings_table(base, language),
        "notes": plan_workbook.notes_table(
            words, base.problem.assumptions, context["comparison"]["notes"], language
        ),
    }
    formats = FORMATS | dict.fromkeys(_COSTS, "#,##0.00" if base.funding.counts_nets else "0.000%")
    formats |= dict.fromkeys(_POINTS, plan_workbook.small_format(base) + "%")
    formats |= {key: "#,##0" for key in tables["next"] if key.startswith(SPENT_PREFIX)}
    write_workbook(worded_sheets(tables, words, formats), path)


def _translated(
    tables: dict[str, pd.DataFrame], scenarios: Scenarios, words: Translator
) -> dict[str, pd.DataFrame]:
    names = {each.name: words.said(each.name) for each in scenarios.variants}
    compared = tables["scenarios"].assign(
        scenario=list(names.values()),
        sweep=[each.sweep and words.term(each.sweep) for each in scenarios.variants],
        problem=[words.said(scenarios.problem(name)) for name in names],
    )
    zones = tables["zones"].assign(scenario=tables["zones"]["scenario"].map(names))
    said = {key: [words.said(each) for each in tables["next"][key]] for key in ("gains", "loses")}
    return tables | {"scenarios": compared, "zones": zones, "next": tables["next"].assign(**said)}
