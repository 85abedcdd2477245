"""Every setting that a plan used, under its name in a study file, with defaults filled in."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from spatial_dtr.spatial.result import Plan
from spatial_dtr.spatial.studies.funding import Funding
from spatial_dtr.spatial.studies.programme import PRICES, Programme


def settings(plan: Plan) -> dict[str, Any]:
    """Each value is a number or text. A setting that does not apply is left out."""
    limits, evidence = plan.options.limits(plan.panel), plan.fit.evidence
    used = asdict(plan.options) | {
        "model": plan.fit.model,
        "covariates": plan.panel.covariates,
        "net_prior": evidence and asdict(evidence),
        "features": list(plan.weights.index),
        "coverage": limits.budget,
        "max_coverage": limits.cap,
    }
    if plan.funding:
        used |= _of_study(plan.funding)
    return dict(_flat(used, ""))


def changes(plan: dict[str, Any], base: dict[str, Any]) -> dict[str, Any]:
    """The settings that differ from the base's. None is one that was dropped."""
    differing = {key: plan.get(key) for key in plan | base if plan.get(key) != base.get(key)}
    return {key: value for key, value in differing.items() if key != "weight_draws"}


def _of_study(funding: Funding) -> dict[str, Any]:
    task, supply = funding.task, funding.task.horizon.supply
    used: dict[str, Any] = task.programme.model_dump() | {"objective": task.objective}
    if task.objective != "equity":
        used["equity"] = None
    if task.programme.budget.amounts:
        used["coverage"] = task.options.coverage
    if not funding.counts_nets:
        return used | {
            "nets": None,
            "campaigns": None,
            "budget": {"scale": used["budget"]["scale"]},
        }
    used["campaigns"]["years"] = task.places.years[supply.campaigns].tolist()
    used["net_types"] = {name: _net_type(task.programme, name) for name in supply.types}
    return used


def _net_type(programme: Programme, name: str) -> dict[str, Any]:
    given = {key.casefold(): each for key, each in programme.net_types.items()}.get(name.casefold())
    defaults = {"price": PRICES.get(name.casefold()), "effect": 1.0}
    return defaults | (given.model_dump(exclude_none=True) if given else {})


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
