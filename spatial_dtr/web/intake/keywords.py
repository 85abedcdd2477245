"""The user's answers as the arguments of `prepare`, or as the keys of a study."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spatial_dtr.core.paths import split_sheet
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers.places.aliases import read_aliases
from spatial_dtr.web.intake.names import group_of
from spatial_dtr.web.intake.roles import COVARIATE
from spatial_dtr.web.intake.uploads import Answer, State


def prepare_keywords(
    state: State, measures: Mapping[str, list[Path]], alias_files: list[Path]
) -> dict[str, Any]:
    """All but those about the zones. An answer about one file changes no other."""
    groups = {path.name: group_of(path.name) for paths in measures.values() for path in paths}
    outliers = [each.values[0] for each in state.answers if each.option == "outliers"]
    return {
        **{role: measures.get(role) for role in ("prevalence", "cases", "population")},
        "nets": measures.get("coverage"),
        "covariates": {
            role.removeprefix(COVARIATE): paths
            for role, paths in measures.items()
            if role.startswith(COVARIATE)
        },
        "aliases": _aliases(state, alias_files),
        "outliers": next(iter(outliers), "flag"),
        "by_file": {
            name: _file_options([each for each in state.answers if each.group == group])
            for name, group in groups.items()
        },
    }


def _file_options(answers: list[Answer]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for each in answers:
        if each.option in ("columns", "units", "keep"):
            options.setdefault(each.option, {})[each.key] = " + ".join(each.values)
        elif each.option == "combine":
            options.setdefault("combine", []).append(each.key)
        elif each.option == "modelled":
            options["modelled"] = each.values == ["modelled"]
        elif each.option == "ages":
            options["ages"] = each.values[0]
    return options


def _aliases(state: State, files: list[Path]) -> dict[str, list[str]]:
    """Those of the dropped tables, and then those that were given on the page."""
    pairs = [
        (aliases.written[key], targets)
        for aliases in map(read_aliases, files)
        for key, targets in aliases.targets.items()
    ]
    pairs += [(each.key, each.values) for each in state.answers if each.option == "aliases"]
    return dict({loose_key(name): (name, targets) for name, targets in pairs}.values())


def tidy_keywords(state: State, keys: Mapping[str, Any]) -> dict[str, Any]:
    """What was answered about the zones, the panel and the surveys that the study's `keys` name."""

    def about(*roles: str) -> list[Answer]:
        groups = [group_of(split_sheet(keys[role])[0].name) for role in roles if role in keys]
        return [each for each in state.answers if each.group in groups]

    found: dict[str, Any] = {
        each.option: each.values[0]
        for each in about("zones")
        if each.option in ("layer", "id_column")
    }
    if units := {x.key: x.values[0] for x in about("panel", "surveys") if x.option == "units"}:
        found["units"] = keys.get("units", {}) | units
    return found
