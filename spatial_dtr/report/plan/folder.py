"""The folder that `plan` writes."""

import shutil
from typing import Any

from spatial_dtr.core.choices import require_choice
from spatial_dtr.core.phrases import Language
from spatial_dtr.core.storage import PathLike, result_folder
from spatial_dtr.report.csv_files import marked, write_csv
from spatial_dtr.report.languages import translator
from spatial_dtr.report.maps.geopackage import write_geopackage
from spatial_dtr.report.maps.outlines import outlines
from spatial_dtr.report.plan.layer import plan_layer
from spatial_dtr.report.plan.pages import plan_pages
from spatial_dtr.report.plan.workbook import write_plan_workbook
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.scenarios.variants import BASE


def write_plan(plan: Plan, folder: PathLike, *, language: Language = "en") -> None:
    """Write a plan's tables, policies, fit and pages into `folder`, whole or not at all."""
    require_choice("language", language, Language)
    write_plan_folder(plan, folder, outlines_of(plan), language)


def outlines_of(plan: Plan) -> dict[str, Any] | None:

    return None if plan.panel.zones is None else outlines(plan.panel.zones.geometry)


def write_plan_folder(
    plan: Plan,
    folder: PathLike,
    outlines: dict[str, Any] | None,
    language: Language,
    scenario: str | None = None,
) -> None:
    """A `scenario` is named in its files, and has no fit of its own."""

    summary = plan.summary() | ({} if scenario is None else {"scenario": scenario})
    with result_folder(folder, "plan", summary, plan.panel.inputs) as staged:
        write_csv(marked(plan.table, plan.study.synthetic), staged / "plan.csv")
        reasons = plan.reasons.assign(reason=plan.explanations.map(translator(language).said))
        write_csv(marked(reasons, plan.study.synthetic), staged / "reasons.csv")
        write_csv(marked(plan.left_out, plan.study.synthetic), staged / "left_out.csv")
        if plan.panel.is_estimated and scenario in (None, BASE):
            write_csv(marked(plan.history, plan.study.synthetic), staged / "history.csv")
        if plan.funding.counts_nets:
            write_csv(marked(plan.funding.gap.table, plan.study.synthetic), staged / "funding.csv")
            write_csv(marked(plan.funding.mix, plan.study.synthetic), staged / "mix.csv")
        if plan.sensitivity is not None:
            write_csv(marked(plan.sensitivity, plan.study.synthetic), staged / "sensitivity.csv")
        for name, policy in plan.policies.items():
            policy.save(staged / f"policy_{name}.json")
        shutil.copyfile(staged / f"policy_{plan.published}.json", staged / "policy.json")
        if scenario is None:
            plan.fit.save(staged / "fit.nc")
        write_plan_workbook(plan, summary, staged / "plan.xlsx", language)
        if plan.panel.zones is not None:
            layer = marked(plan_layer(plan, plan.panel.zones.geometry), plan.study.synthetic)
            write_geopackage(layer, staged / "plan.gpkg")
        for name, page in plan_pages(plan, summary, outlines, language).items():
            (staged / name).write_text(page, encoding="utf-8")
