"""Reading the dropped files in their roles, as far as the user's answers allow."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spatial_dtr.core.errors import InputError, SpatialDtrError
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.lookup import short_source
from spatial_dtr.inputs.publishers.findings import Finding, Reading
from spatial_dtr.inputs.publishers.places.aliases import UnmatchedNamesError
from spatial_dtr.inputs.publishers.preparation import prepare
from spatial_dtr.inputs.publishers.result import Prepared
from spatial_dtr.inputs.undecided import UndecidedError
from spatial_dtr.spatial.panel import DEFAULT_COVARIATES, Panel
from spatial_dtr.spatial.planning.planner import Planner
from spatial_dtr.spatial.planning.study_file import read_study
from spatial_dtr.web.intake import asking
from spatial_dtr.web.intake.keywords import prepare_keywords, tidy_keywords
from spatial_dtr.web.intake.names import require_whole
from spatial_dtr.web.intake.questions import Question
from spatial_dtr.web.intake.roles import TIDY, is_measure, roles_of
from spatial_dtr.web.intake.study_files import DroppedStudy
from spatial_dtr.web.intake.uploads import Store


@dataclass
class Outcome:
    """How far the files could be read.

    Attributes:
        roles: Of each group of files. One that has none stops the reading.
        question: What must be answered next, or `problem`, what must be mended in a file.
        needs: Which of "zones", "malaria", "coverage" and "population" a plan would lack.
        keys: Those of the study, with the paths of dropped files. `prepared` replaces its tables.
        panel: What a plan would be fitted to, once nothing is in the way.
    """

    roles: dict[str, list[str]] = field(default_factory=dict)
    question: Question | None = None
    problem: str = ""
    needs: list[str] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    keys: dict[str, Any] = field(default_factory=dict)
    prepared: Prepared | None = None
    panel: Panel | None = None


def read_files(store: Store) -> Outcome:
    """Never raises, since the user must still be able to remove the file that is at fault."""
    outcome = Outcome({group: store.state.roles.get(group, []) for group in store.state.groups})
    try:
        _read(store, outcome)
    except UnmatchedNamesError as error:
        outcome.question = asking.about_names(error)
    except (SpatialDtrError, OSError) as error:
        if isinstance(error, UndecidedError):
            outcome.question = _answerable(asking.about_file(error, store.state), outcome)
        if not outcome.question:
            outcome.problem = error.args[0] if isinstance(error, InputError) else str(error)
    except Exception as error:
        logging.getLogger(__name__).exception("The dropped files could not be read.")
        outcome.problem = repr(error)
    return outcome


def _answerable(question: Question | None, outcome: Outcome) -> Question | None:
    """The layer and the ids can be chosen only for the zones, and not for their parents."""
    return None if question and outcome.roles[question.group] == ["parents"] else question


def _read(store: Store, outcome: Outcome) -> None:
    outcome.roles, study = roles_of(store), DroppedStudy(store)
    for group, files in store.state.groups.items():
        require_whole(group, [each.dropped for each in files])
    if file := _only(_paths(store, outcome.roles)["study"]):
        study.read(file)
        outcome.roles = roles_of(store, study.groups)
    if not all(outcome.roles.values()):
        return
    paths, keys = _paths(store, outcome.roles), study.keys
    for role in ("zones", *TIDY):
        if file := _only([*filter(None, [keys.get(role)]), *paths[role]]):
            keys[role] = file
    outcome.keys = keys | tidy_keywords(store.state, keys)
    measures = {role: files for role, files in paths.items() if is_measure(role) and files}
    if "zones" not in keys and (measures or "neighbours" not in keys):
        outcome.needs = ["zones"]
    elif measures:
        _prepare(store, outcome, measures, paths)
    elif "panel" not in keys and "surveys" not in keys:
        outcome.needs = ["malaria", "coverage"]
    elif paths["aliases"] or paths["parents"]:
        raise InputError(
            phrase(
                "A tidy table is used as it is, so aliases and provinces' boundaries do not apply. "
                "Give it the roles of its measures instead, or leave those files unused."
            )
        )
    if not (outcome.needs or outcome.question):
        _check(outcome)


def _paths(store: Store, roles: dict[str, list[str]]) -> dict[str, list[Path]]:
    """The files of each role. A shapefile goes by its .shp."""
    paths = defaultdict[str, list[Path]](list)
    for group, files in store.state.groups.items():
        for role in roles[group]:
            paths[role] += map(store.path, files if files[0].kind == "raster" else files[:1])
    return paths


def _only(paths: list[Path]) -> Path | None:
    if len(paths) > 1:
        raise InputError(
            phrase(
                "{first} and {second} have a role that only one file can have. Remove one, or "
                "change its role.",
                first=paths[0].name,
                second=paths[1].name,
            )
        )
    return next(iter(paths), None)


def _prepare(
    store: Store, outcome: Outcome, measures: dict[str, list[Path]], paths: dict[str, list[Path]]
) -> None:
    keys = outcome.keys
    _refuse_tidy_beside(keys)
    given = {name: keys.pop(name, None) for name in ("zones", "layer", "id_column")}
    keywords = prepare_keywords(store.state, measures, paths["aliases"])
    prepared = prepare(**given, parents=_only(paths["parents"]), **keywords)
    if prepared.surveys is not None and "surveys" in keys:
        raise _both(keys["surveys"])
    if covariates := list(keywords["covariates"]):
        columns = {*prepared.panel.columns, *prepared.zones.columns}
        usual = [name for name in DEFAULT_COVARIATES if name in columns]
        keys.setdefault("covariates", list(dict.fromkeys([*usual, *covariates])))
    outcome.prepared, outcome.readings = prepared, list(prepared.readings)
    outcome.findings = [each for each in prepared.findings if each.kind != "covariates"]
    outcome.needs = [x for x in prepared.needs if x != "malaria" or "surveys" not in keys]
    outcome.question = next(asking.about_assumptions(prepared.findings, store.state), None)


def _refuse_tidy_beside(keys: dict[str, Any]) -> None:
    """What describes a tidy panel would be taken to describe the prepared one."""
    if "panel" in keys:
        raise _both(keys["panel"])
    if "columns" in keys or any(not name.startswith("survey_") for name in keys.get("units", ())):
        if "surveys" in keys:
            raise _both(keys["surveys"])
        raise InputError(
            phrase(
                "The study file's columns and units are those of a tidy panel, and none was "
                "dropped. Drop that, or leave those keys out."
            )
        )


def _both(tidy: Path) -> InputError:
    return InputError(
        phrase(
            "{name} is used as it is, so other tables of measures cannot be joined to it. Give it "
            "the roles of its own measures instead, or leave the others unused.",
            name=tidy.name,
        )
    )


def _check(outcome: Outcome) -> None:
    """Build the panel as a plan will, so that its refusals and notes come before the fit."""
    tables = {} if outcome.prepared is None else prepared_tables(outcome.prepared)
    arguments = read_study(None, **outcome.keys | tables)
    planner = Planner(**arguments)
    panel = planner.panel_for(planner.study)
    for role in (each for each in ("zones", *TIDY) if each in outcome.keys):
        table = arguments[role]
        outcome.readings.append(Reading(short_source(table), role, "", "", len(table), 0))
    if outcome.prepared is None or any(role in outcome.keys for role in TIDY):
        outcome.findings += [Finding("note", "", note) for note in panel.notes]
    outcome.panel = panel


def prepared_tables(prepared: Prepared) -> dict[str, Any]:
    """The tables that were prepared, by their keys in a study file."""
    tables = {"zones": prepared.zones, "panel": prepared.panel, "surveys": prepared.surveys}
    return {key: table for key, table in tables.items() if table is not None}
