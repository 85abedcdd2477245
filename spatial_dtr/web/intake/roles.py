"""What each dropped file is for: the user's choice, or else what is known of its content."""

from collections.abc import Container
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.labels import meaning_of
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers.atlas import is_atlas_raster
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.sources import gather
from spatial_dtr.inputs.publishers.surveys.dhs import survey_rows
from spatial_dtr.inputs.publishers.tabular.layouts import find_layout
from spatial_dtr.inputs.units import split_unit
from spatial_dtr.web.intake.names import Kind
from spatial_dtr.web.intake.questions import Form
from spatial_dtr.web.intake.uploads import Store, Upload

COVARIATE = "covariate:"  # followed by its name
MEASURES = "prevalence", "cases", "coverage", "population"
TIDY = "panel", "surveys", "neighbours", "future"
NAMED, UNUSED = "named", "unused"  # by the study file; by anything
OFFERED: dict[Kind, tuple[str, ...]] = {
    "shapes": ("zones", "parents"),
    "raster": ("prevalence", "coverage", "population", COVARIATE),
    "table": (*MEASURES, COVARIATE, "zones", "aliases", *TIDY),
    "weights": ("neighbours",),
    "study": ("study",),
    "priors": (),
}
_HEADERS = (
    ("panel", {"zone_id", "year", "coverage"}),
    ("surveys", {"area", "year", "prevalence"}),
    ("surveys", {"area", "year", "tested", "positive"}),
    ("neighbours", {"zone_a", "zone_b"}),
    ("aliases", {"from", "to"}),
)


def is_measure(role: str) -> bool:
    return role in MEASURES or role.startswith(COVARIATE)


def chosen_roles(form: Form, row: int, file: Upload) -> list[str]:
    """The roles that the `form` gives the file in that `row`, of those that are offered for it."""
    offered, ticked = OFFERED[file.kind], form.get(f"role-{row}", ())
    if UNUSED in ticked:
        return [UNUSED]
    typed = ",".join(form.get(f"covariates-{row}", ())).split(",") if COVARIATE in offered else []
    names = dict.fromkeys(filter(None, map(str.strip, typed)))
    return [x for x in offered if x in ticked and x != COVARIATE] + [COVARIATE + x for x in names]


def roles_of(store: Store, named: Container[str] = ()) -> dict[str, list[str]]:
    """Each group's roles, or none where the user must say. The study file has `named` some."""
    groups, chosen = store.state.groups, store.state.roles
    roles = {
        group: [NAMED] if group in named else chosen[group]
        for group in groups
        if group in named or group in chosen
    }
    known = {
        group: _known(store.path(files[0]), files[0].kind, files[0].digest)
        for group, files in groups.items()
        if group not in roles
    }
    given = [*roles.values(), *known.values()]
    is_raw = any(is_measure(each[0]) for each in given if each)
    has_rival_zones = sum("zones" in each for each in given) > 1
    for group, found in known.items():
        if "panel" in found:  # beside other measures, it is one more table of measures
            roles[group] = list(found[1:] if is_raw else found[:1])
        else:
            roles[group] = [] if "zones" in found and has_rival_zones else list(found)
    return {group: roles[group] for group in groups}


@lru_cache(maxsize=2000)
def _known(path: Path, kind: Kind, digest: str) -> tuple[str, ...]:
    """The roles that the file's content settles. `digest` tells a replaced file from the last."""
    if kind == "raster":
        return ("prevalence",) if is_atlas_raster(path) else ()
    if kind != "table":
        return OFFERED[kind][:1] or (UNUSED,)
    try:
        sheets = gather("", path, Log()).tables
    except InputError:  # the refusal is shown once the file has a role
        return ()
    headers = set(map(loose_key, sheets[0].columns))
    tidy = next((role for role, own in _HEADERS if set(map(loose_key, own)) <= headers), "")
    if tidy not in ("", "panel"):
        return (tidy,)
    found = set().union(*map(_measures_in, sheets))
    measures = [each for each in MEASURES if each in found]
    # A population beside another measure is read with that.
    return (*filter(None, [tidy]), *([x for x in measures if x != "population"] or measures))


def _measures_in(table: pd.DataFrame) -> set[str]:
    """The measures of which the table has a whole known label."""
    with suppress(InputError):
        survey = survey_rows(table, lambda name: True, Log())
        labels = find_layout(table if survey is None else survey, {}).blocks
        return {each.measure for label in labels if (each := meaning_of(split_unit(label)[0]))}
    return set()
