"""Bring the data of a saved treatment rule up to the present format."""

from typing import Any

from spatial_dtr.ddrowl.data.arms import find_control


def from_format_1(data: dict[str, Any]) -> dict[str, Any]:
    """A learned rule of that format names no control and holds no verdict."""
    if "layout" not in data:
        return data
    if scans := data["layout"]["scans"]:  # it learned from them as they were stored
        scans["as_stored"] = True
    control = data["cap"][0] if data["cap"] else find_control(data["arms"], None)
    return data | {"control": None if control is None else data["arms"][control], "verdict": None}
