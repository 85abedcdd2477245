"""The areas that rows describe: each zone, and any group of zones that has one name."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

GroupKind = Literal["parent", "split"]


@dataclass
class Areas:
    """Numbers each area. A zone's number is its position, and groups of zones come after.

    Attributes:
        names: Each area's name.
        members: The positions of each area's zones.
        kinds: "zone", "parent", or "split" for a former zone that is now several.
    """

    names: list[str]
    members: list[tuple[int, ...]]
    kinds: list[str]
    _groups: dict[tuple[str, tuple[int, ...]], int] = field(default_factory=dict)

    @classmethod
    def of(cls, zones: pd.DataFrame) -> "Areas":
        count = len(zones)
        return cls(list(zones["name"]), [(zone,) for zone in range(count)], ["zone"] * count)

    def group(self, name: str, zones: list[int], kind: GroupKind) -> int:
        """The number of the area that the `zones` make up."""
        key = kind, tuple(sorted(zones))
        if key not in self._groups:
            self._groups[key] = len(self.names)
            self.names.append(name)
            self.members.append(key[1])
            self.kinds.append(kind)
        return self._groups[key]

    def kind_of(self, areas: pd.Series) -> np.ndarray:
        return np.array(self.kinds, object)[areas.to_numpy()]

    def passed_down(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each row once for every `zone` of its area, which is kept as `area`."""
        counts = np.array([len(each) for each in self.members])
        area = rows["zone"].to_numpy()
        repeats = np.repeat(np.arange(len(rows)), counts[area])
        within = np.arange(len(repeats)) - (np.cumsum(counts[area]) - counts[area])[repeats]
        zones = np.concatenate(self.members)[(np.cumsum(counts) - counts)[area[repeats]] + within]
        return rows.iloc[repeats].assign(area=area[repeats], zone=zones).reset_index(drop=True)
