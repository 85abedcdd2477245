"""Checks that a result will replace nothing that it should not, made before the long work."""

from collections.abc import Iterable
from pathlib import Path

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.staging import require_movable, try_writing
from spatial_dtr.core.storage import SUMMARY, PathLike, first_within, require_room, results_in
from spatial_dtr.report.scenarios.folder_names import LONGEST

_PLAN_POLICIES = (
    *("score", "direct", "highest_first", "stratified", "current_mix"),
    *("even", "status_quo", "none"),
)
_ADVICE = "recommendations.csv", "policy.json", "policy_fixed.json"
# What each command writes beside its report and its summary. Tests compare this with the folders.
RESULT_FILES = {
    "prepare": ("zones.gpkg", "panel.csv", "surveys.csv", "outliers.csv"),
    "plan": (
        *("plan.csv", "reasons.csv", "plan.xlsx", "plan.gpkg", "map.html", "fit.nc", "policy.json"),
        *("left_out.csv", "funding.csv", "mix.csv", "sensitivity.csv", "history.csv"),
        *(f"policy_{name}.json" for name in _PLAN_POLICIES),
    ),
    "scenarios": ("scenarios.csv", "scenarios.xlsx", "zones.csv", "next.csv", "fit.nc", "base"),
    "backtest": ("backtest.csv",),
    "recall": _ADVICE,
    "rule": _ADVICE,
}


def check_folder(out: Path, command: str, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a folder in which `command` would replace a user's file, or one of its `inputs`.

    So is one that cannot be written to, or whose earlier results are open in another program.
    """
    require_room(out, command, ["report.html", *RESULT_FILES[command]], inputs)
    longest = max(SUMMARY, *RESULT_FILES[command], key=len)
    if command == "scenarios":
        longest = f"{'x' * LONGEST}/{max(RESULT_FILES['plan'], key=len)}"
    try_writing(out, longest)


def check_file(out: Path, inputs: Iterable[PathLike]) -> None:
    """Refuse to replace one of the `inputs`, a file of a result folder, or a file in use."""
    if first_within([*inputs, *results_in(out.parent)], [out]):
        raise InputError(
            f"--out is {out}, which is an input or an earlier result. Name a new file."
        )
    if out.is_file():
        require_movable([out])
