"""Bring the data of a saved treatment rule up to the present format."""

from typing import Any

from spatial_dtr.ddrowl.data.arms import find_control

_BY_MEMBER = ".weights.", ".biases.", "._variational_distribution.", ".raw_constant"


def from_format_1(data: dict[str, Any]) -> dict[str, Any]:
    """A learned rule of that format names no control and holds no verdict."""
    if "layout" not in data:
        return data
    if scans := data["layout"]["scans"]:  # it learned from them as they were stored
        scans["as_stored"] = True
    control = data["cap"][0] if data["cap"] else find_control(data["arms"], None)
    data["function"] = _with_views(data["function"])
    return data | {"control": None if control is None else data["arms"][control], "verdict": None}


def _with_views(function: dict[str, Any]) -> dict[str, Any]:
    """Every member read the screen, and those with no network had one that was switched off."""
    old = function.pop("parameters")
    plain = old.pop("uses_network").count([[0.0]])
    parameters = {"log_gain": old.pop("log_gain"), "uses_fit": old.pop("uses_screen")}
    for name, values in old.items():
        parameters[name] = values[plain:] if any(part in name for part in _BY_MEMBER) else values
    shares, network = function.pop("shares"), function.pop("network")
    return {
        "views": {"screen": function},
        "reads": ["screen"] * len(shares),
        "network": [*network, plain],
        "parameters": parameters,
        "shares": shares,
    }
