"""An open study's parts, as the page's script takes them. Each has a stamp, and is sent once."""

from collections.abc import Callable
from typing import Any

from spatial_dtr.core.errors import SpatialDtrError
from spatial_dtr.core.phrases import Language
from spatial_dtr.report.languages import translator
from spatial_dtr.report.pages import render
from spatial_dtr.report.plan.names import Names
from spatial_dtr.report.plan.zone_data import zone_data
from spatial_dtr.spatial.planning.gains_and_losses import gains_and_losses
from spatial_dtr.web.desk import Desk, Shown
from spatial_dtr.web.edits import described
from spatial_dtr.web.figures import Figures
from spatial_dtr.web.form import form_of
from spatial_dtr.web.workspace import digest


def study_view(desk: Desk, language: Language, known: set[str]) -> dict[str, Any]:
    """The study's state, with those of its `parts` whose stamps are not `known`."""
    is_busy, shown = bool(desk.waiting), desk.shown
    work, plan = shown.work, f"{desk.name}-{shown.revision}"
    scenarios = digest([plan, work.scenarios, list(shown.compared)])
    parts: dict[str, tuple[str, Callable[[], Any]]] = {
        "outlines": (desk.name, lambda: desk.outlines),
        "zones": (f"{plan}-{shown.explained}", lambda: _zones(shown, language)),
        "headlines": (plan, lambda: _headlines(shown, language)),
        "form": (plan, lambda: form_of(shown.plan, work.options, language)),
        "curve": (f"{plan}-{len(shown.curve.points)}", lambda: _curve(shown, language)),
        "scenarios": (scenarios, lambda: _scenarios(shown, language)),
    }
    stamps = {name: f"{name}-{stamp}" for name, (stamp, _) in parts.items()}
    return {
        "name": desk.name,
        "plan": plan,
        "title": work.title,
        "synthetic": shown.plan.study.synthetic,
        "busy": is_busy,
        "can": {
            "undo": bool(work.earlier),
            "redo": bool(work.later),
            "reset": work.options != work.opened,
        },
        "stamps": stamps,
        "parts": {name: make() for name, (_, make) in parts.items() if stamps[name] not in known},
    }


def _headlines(shown: Shown, language: Language) -> dict[str, str]:
    """The plan's totals, what the last change cost, and the notes on its data."""
    plan = shown.plan
    context: dict[str, Any] = {"change": None}
    if shown.before:
        context = {
            "change": gains_and_losses(shown.before[0], plan),
            "changed": described(shown.before[1], shown.work.options, language),
        }
    notes = [*plan.notes, *plan.problem.assumptions]
    return {
        "totals": render(
            "web/totals.html", language, figures=shown.figures, names=_names(language)
        ),
        "change": render("web/change.html", language, **context),
        "notes": render("web/notes.html", language, notes=notes),
    }


def _zones(shown: Shown, language: Language) -> dict[str, Any]:
    """The zone browser's data, with the `interventions` that a package can hold."""
    names, study = _names(language), shown.plan.study
    offered = [(name, names.short(name)) for name in study.interventions]
    return zone_data(shown.plan, language, shown.explained) | {"interventions": offered}


def _curve(shown: Shown, language: Language) -> str:
    """Cost or coverage against cases averted or prevalence, in order of the budget."""
    points = [each for _, each in sorted(shown.curve.points.items()) if each]
    is_pending = shown.curve.next_point(shown.work.options) is not None
    return render("web/curve.html", language, now=shown.figures, points=points, pending=is_pending)


def _scenarios(shown: Shown, language: Language) -> str:
    """The plan on the page beside each scenario, whose figures may be pending."""
    work = shown.work
    columns: list[dict[str, Any]] = []
    for name, options in [(None, work.options), *work.scenarios.items()]:
        found = shown.figures if options == work.options else shown.compared.get(digest(options))
        columns.append(
            {
                "name": name,
                "is_shown": options == work.options,
                "differences": described(work.opened, options, language),
                "figures": found if isinstance(found, Figures) else None,
                "refusal": found.args[0] if isinstance(found, SpatialDtrError) else None,
            }
        )
    bought = dict.fromkeys(name for x in columns if x["figures"] for name in x["figures"].bought)
    return render(
        "web/scenarios.html", language, columns=columns, bought=bought, names=_names(language)
    )


def _names(language: Language) -> Names:
    return Names(translator(language), ())
