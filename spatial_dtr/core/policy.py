"""The one interface that every policy shares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

from spatial_dtr.core.errors import InputError, needing_extras
from spatial_dtr.core.storage import FORMAT_VERSION, PathLike, read_json, result_file, write_json

if TYPE_CHECKING:
    import pandas as pd

POLICY_FILE = "policy.json"

# A saved file names a kind, never a class, so that loading it cannot run code of its choosing.
KINDS = {
    "spatial-score": "spatial_dtr.spatial.planning.policies:ScorePolicy",
    "spatial-mix": "spatial_dtr.spatial.planning.mix_policy:MixPolicy",
    "spatial-fixed": "spatial_dtr.spatial.planning.policies:FixedPlan",
    "spatial-status-quo": "spatial_dtr.spatial.planning.policies:StatusQuo",
    "recall-score": "spatial_dtr.recall.policies:RiskPolicy",
    "recall-fixed": "spatial_dtr.recall.policies:FixedPolicy",
    "rule-learned": "spatial_dtr.ddrowl.policies:RulePolicy",
    "rule-fixed": "spatial_dtr.ddrowl.policies:ArmPolicy",
}
# By problem and format version: what turns a policy's data into that of the next version.
MIGRATIONS = {
    ("spatial", 1): "spatial_dtr.spatial.planning.migrations:from_format_1",
    ("rule", 1): "spatial_dtr.ddrowl.migrations:from_format_1",
}


class Policy(ABC):
    """A way of deciding, which takes the history so far and gives the next action."""

    kind: ClassVar[str]

    @abstractmethod
    def decide(self, table: pd.DataFrame) -> pd.Series:
        """The next action for each zone or person, from a table like the one it learned from."""

    def decisions(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table that `apply` writes: each zone or person, beside the action from `decide`."""
        actions = self.decide(table)
        frame = actions.reset_index()
        frame.attrs = actions.attrs
        return frame

    @abstractmethod
    def to_data(self) -> dict[str, Any]:
        """All that `from_data` needs, as JSON values and NumPy arrays."""

    @classmethod
    @abstractmethod
    def from_data(cls, data: dict[str, Any]) -> Self: ...

    def save(self, path: PathLike) -> None:
        """Write to a .json file, or to policy.json in a folder."""
        with result_file(policy_file(path)) as staged:
            write_json(staged, {"kind": self.kind, **self.to_data()}, checksum=True)


def load_policy(path: PathLike) -> Policy:
    """Open the policy in a result folder, or in a .json file."""
    file = policy_file(path)
    if not file.is_file():
        raise InputError(f"There is no saved policy at {file}. Give a folder of results.")
    data = read_json(file)
    try:
        for version in range(data.pop("format_version"), FORMAT_VERSION):
            if migration := MIGRATIONS.get((str(data["kind"]).partition("-")[0], version)):
                data = resolve_name(migration)(data)
        with needing_extras():
            return resolve_name(KINDS[data.pop("kind")]).from_data(data)
    except (KeyError, TypeError, ValueError, IndexError, RuntimeError) as error:
        raise InputError(
            f"{file} is not a policy that this release can read: {error!r}."
        ) from error


def policy_file(path: PathLike) -> Path:
    path = Path(path)
    return path if path.suffix == ".json" and not path.is_dir() else path / POLICY_FILE
