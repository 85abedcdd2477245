"""Bring the data of a saved treatment rule up to the present format."""

from typing import Any


def from_format_1(data: dict[str, Any]) -> dict[str, Any]:
    """Such a rule learned from scans as they were stored, so it must go on seeing them so."""
    if scans := data.get("layout", {}).get("scans"):
        scans["as_stored"] = True
    return data
