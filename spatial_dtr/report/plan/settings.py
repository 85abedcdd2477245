"""Every setting that a plan used, under its name in a study file, with defaults filled in."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from spatial_dtr.core.phrases import phrase
from spatial_dtr.report.languages import Translator
from spatial_dtr.spatial.planning.plan import Plan

# The settings whose text is the product's own. Any other is the user's.
_WORDED = {
    "model",
    "synthetic",
    "utility",
    "search",
    "features",
    "covariates",
    "objective",
    "whole_zones",
    "between_campaigns",
    "unit",
}


def settings(plan: Plan) -> dict[str, Any]:
    """Each value is a number or text. A setting that does not apply is left out."""
    study, problem, supply = plan.study, plan.problem, plan.problem.program.supply
    used: dict[str, Any] = study.model_dump() | {
        "model": plan.fit.model,
        "covariates": plan.panel.covariates,
        "net_prior": asdict(plan.fit.evidence),
        "priors": study.priors and study.priors.source,
        "features": list(plan.weights.index),
        "coverage": study.coverage
        if study.coverage is not None or study.budget.amounts
        else float(np.average(problem.timeline.latest, weights=problem.program.people)),
        "max_coverage": problem.limits.cap,
        "objective": problem.objective,
        "start": problem.places.start,
    }
    if problem.objective != "equity":
        used["equity"] = None
    if study.counts_nets:
        used["campaigns"]["years"] = problem.places.years[supply.campaigns].tolist()
        used["nets"]["use_rate"] = round(
            float(np.average(supply.use, weights=problem.program.people)), 4
        )
        used["net_types"] = {name: study.net_type(name).model_dump() for name in supply.types}
    else:
        used |= {"nets": None, "campaigns": None, "budget": {"scale": study.budget.scale}}
    return dict(_flat(used, ""))


def in_words(used: dict[str, Any], words: Translator) -> list[tuple[str, Any]]:
    """Each setting's name and value as a reader of that language sees them."""
    return [(_name(key, words), value_in_words(key, value, words)) for key, value in used.items()]


def _name(key: str, words: Translator) -> str:
    parts = [words.term(part) for part in key.split(".")]
    return words.said(phrase("{keys:.}", keys=parts))


def value_in_words(key: str, value: Any, words: Translator) -> Any:
    if not isinstance(value, str):
        return value
    if key == "smoothing":
        ends = [words.filler.numerals(end) for end in value.split(", ")]
        return words.said(phrase("{ends:, }", ends=ends))
    is_worded = key.rpartition(".")[2] in _WORDED
    return ", ".join(map(words.term, value.split(", "))) if is_worded else value


def _flat(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    is_list = isinstance(value, list | tuple)
    if is_list and any(isinstance(each, dict) for each in value):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flat(inner, f"{key}.{name}" if key else name)
    elif is_list:
        if value:
            yield key, ", ".join(map(str, value))
    elif isinstance(value, bool):
        yield key, str(value).lower()
    elif value is not None:
        yield key, value
