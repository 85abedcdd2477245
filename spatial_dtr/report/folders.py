"""The result folder of each command."""

from __future__ import annotations

import shutil
from typing import TYPE_CHECKING, Any

import pandas as pd

from spatial_dtr.choices import require_choice
from spatial_dtr.phrases import Language
from spatial_dtr.progress import Progress, silent
from spatial_dtr.report.csv_files import write_csv
from spatial_dtr.report.folder_names import folder_names
from spatial_dtr.storage import PathLike, result_folder

if TYPE_CHECKING:
    from spatial_dtr.ddrowl.result import Rule
    from spatial_dtr.recall.result import Recall
    from spatial_dtr.spatial.backtesting import Backtest
    from spatial_dtr.spatial.result import Plan
    from spatial_dtr.spatial.studies.comparison import Scenarios

WRITING_STAGE = "Writing the results"


def write_plan(plan: Plan, folder: PathLike, *, language: Language = "en") -> None:
    """Write a plan's tables, policies, fit and pages into `folder`, whole or not at all."""
    require_choice("language", language, Language)
    _write_plan(plan, folder, _outlines(plan), language)


def write_scenarios(
    scenarios: Scenarios,
    folder: PathLike,
    progress: Progress = silent,
    *,
    language: Language = "en",
) -> None:
    """Write the comparison, and a folder for each plan, into `folder`, whole or not at all."""
    from spatial_dtr.report.scenarios_page import scenarios_context, scenarios_page
    from spatial_dtr.report.scenarios_workbook import write_scenarios_workbook

    require_choice("language", language, Language)
    summary, synthetic = scenarios.summary(), scenarios.base.options.synthetic
    folders, outlines = folder_names(scenarios.plans), _outlines(scenarios.base)
    for name, row in summary["scenarios"].items():
        row["folder"] = folders.get(name)
    table = scenarios.table.assign(folder=scenarios.table["scenario"].map(folders))
    tables = {"scenarios": table, "zones": scenarios.zones, "next": scenarios.next_purchases}
    with result_folder(folder, "scenarios", summary) as staged:
        for done, (name, plan) in enumerate(scenarios.plans.items()):
            progress(WRITING_STAGE, done, len(folders))
            _write_plan(plan, staged / folders[name], outlines, language, scenario=name)
        for name, each in tables.items():
            write_csv(_marked(each, synthetic), staged / f"{name}.csv")
        scenarios.base.fit.save(staged / "fit.nc")
        context = scenarios_context(scenarios, summary, language)
        write_scenarios_workbook(scenarios, tables, context, staged / "scenarios.xlsx")
        page = scenarios_page(scenarios, context, outlines)
        (staged / "report.html").write_text(page, encoding="utf-8")
    progress(WRITING_STAGE, len(folders), len(folders))


def _outlines(plan: Plan) -> dict[str, Any] | None:
    from spatial_dtr.report.outlines import outlines

    return None if plan.panel.zones is None else outlines(plan.panel.zones.geometry)


def _write_plan(
    plan: Plan,
    folder: PathLike,
    outlines: dict[str, Any] | None,
    language: Language,
    scenario: str | None = None,
) -> None:
    """A `scenario` is named in its files, and has no fit of its own."""
    # Imported here, so that a command that only writes a CSV file loads no model.
    from spatial_dtr.report.geopackage import plan_layer, write_geopackage
    from spatial_dtr.report.plan_pages import plan_pages
    from spatial_dtr.report.plan_workbook import write_plan_workbook

    summary = plan.summary() | ({} if scenario is None else {"scenario": scenario})
    with result_folder(folder, "plan", summary) as staged:
        write_csv(_marked(plan.table, plan.options.synthetic), staged / "plan.csv")
        write_csv(_marked(plan.reasons, plan.options.synthetic), staged / "reasons.csv")
        for name, policy in plan.policies.items():
            policy.save(staged / f"policy_{name}.json")
        shutil.copyfile(staged / f"policy_{plan.published}.json", staged / "policy.json")
        if scenario is None:
            plan.fit.save(staged / "fit.nc")
        write_plan_workbook(plan, summary, staged / "plan.xlsx", language)
        if plan.panel.zones is not None:
            layer = _marked(plan_layer(plan, plan.panel.zones.geometry), plan.options.synthetic)
            write_geopackage(layer, staged / "plan.gpkg")
        for name, page in plan_pages(plan, summary, outlines, language).items():
            (staged / name).write_text(page, encoding="utf-8")


def write_backtest(backtest: Backtest, folder: PathLike, *, language: Language = "en") -> None:
    """Write a back-test's forecasts and report into `folder`, whole or not at all."""
    from spatial_dtr.report.backtest_page import backtest_page

    require_choice("language", language, Language)
    summary = backtest.summary()
    with result_folder(folder, "backtest", summary) as staged:
        write_csv(_marked(backtest.table, backtest.options.synthetic), staged / "backtest.csv")
        page = backtest_page(backtest, summary, language)
        (staged / "report.html").write_text(page, encoding="utf-8")


def write_recall(recall: Recall, folder: PathLike) -> None:
    """Write a recall policy, its advice and its report into `folder`, whole or not at all."""
    from spatial_dtr.report.recall_page import recall_page

    summary, advice = recall.summary(), _marked(recall.recommendations, recall.options.synthetic)
    with result_folder(folder, "recall", summary) as staged:
        write_csv(advice, staged / "recommendations.csv")
        recall.policy.save(staged)
        recall.policies["fixed"].save(staged / "policy_fixed.json")
        (staged / "report.html").write_text(recall_page(recall, summary), encoding="utf-8")


def write_rule(rule: Rule, folder: PathLike) -> None:
    """Write a treatment rule, its advice and its report into `folder`, whole or not at all."""
    from spatial_dtr.report.rule_page import rule_page

    summary = rule.summary()
    with result_folder(folder, "rule", summary) as staged:
        write_csv(_marked(rule.recommendations, rule.synthetic), staged / "recommendations.csv")
        rule.policy.save(staged)
        rule.policies["fixed"].save(staged / "policy_fixed.json")
        (staged / "report.html").write_text(rule_page(summary), encoding="utf-8")


def _marked(table: pd.DataFrame, synthetic: bool) -> pd.DataFrame:
    return table.assign(source="synthetic") if synthetic else table
