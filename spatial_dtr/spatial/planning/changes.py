"""Apply changes to a study's keys, as flags, scenarios and `Planner.plan` all do."""

from collections.abc import Mapping, Sequence
from typing import Any

from spatial_dtr.spatial.planning.study.schema import RULES
from spatial_dtr.spatial.planning.study.sections import AMOUNTS


def overridden(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables merge, and constraints add up unless the list is empty. A budget replaces a budget."""
    base, budget = dict(base), changes.get("budget")
    if changes.get("coverage") is not None or (
        isinstance(budget, Mapping) and budget.keys() & AMOUNTS
    ):
        base.pop("coverage", None)
        if isinstance(old := base.get("budget"), Mapping) and old.keys() & AMOUNTS:
            base["budget"] = {key: old[key] for key in ("currency", "funder") if key in old}
            base["campaigns"] = base.get("campaigns") or {}  # so that nets are still counted
    calendar = changes.get("campaigns")
    if isinstance(calendar, Mapping) and calendar.keys() & {"every", "years"}:
        base["campaigns"] = {"previous": (base.get("campaigns") or {}).get("previous")}
    added = {
        key: [*as_list(base.get(key)), *as_list(changes[key])] for key in RULES if changes.get(key)
    }
    return merged(base, changes) | added


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """With tables merged at any depth. Constraints and budgets by year are replaced whole."""
    result = dict(base)
    for key, change in changes.items():
        are_tables = isinstance(change, Mapping) and isinstance(result.get(key), Mapping)
        is_whole = key.endswith("per_year") or key in RULES
        result[key] = merged(result[key], change) if are_tables and not is_whole else change
    return result


def as_list(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value] * (value is not None)
