"""Naming a set of zones so that a plan reads the name as exactly those zones."""

from collections import defaultdict

import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.names import loose_key

_SEPARATORS = ", ", "; ", " | ", " + "  # a plan tries the last one first


class AreaNames:
    """The plainest names for sets of `zones`, which have `id`, `name` and perhaps provinces."""

    def __init__(self, zones: pd.DataFrame) -> None:
        self._ids = list(texts(zones, "id"))
        column = next((name for name in ("province", "parent") if name in zones), None)
        self._province = list(texts(zones, column)) if column else [""] * len(zones)
        self._members: dict[str, set[int]] = defaultdict(set)
        for zone, province in enumerate(self._province):
            self._members[province].add(zone)
        self._both = {
            name for zone, name in enumerate(self._ids) if self._members.get(name, {zone}) != {zone}
        }
        self._taken = set(map(loose_key, [*self._ids, *self._members, *texts(zones, "name")]))
        self._found: dict[tuple[int, ...], tuple[str, str]] = {}

    def of(self, area: tuple[int, ...]) -> tuple[str, str]:
        """The `area` and `area_type` of the surveys table for the zones at these positions."""
        if area not in self._found:
            names, kind = self._parts(area)
            self._found[area] = self._joined(names), kind if self._both.intersection(names) else ""
        return self._found[area]

    def _parts(self, area: tuple[int, ...]) -> tuple[list[str], str]:
        provinces = list(dict.fromkeys(self._province[zone] for zone in area))
        whole = sum(len(self._members[name]) for name in provinces) == len(area)
        if whole and len(area) > len(provinces) and all(provinces):
            return provinces, "province"
        return [self._ids[zone] for zone in area], "zone"

    def _joined(self, names: list[str]) -> str:
        """A list, by a separator that no name holds and that does not spell another name."""
        if len(names) == 1:
            return names[0]
        held = [n for n, mark in enumerate(_SEPARATORS) if mark.strip() in "".join(names)]
        start = max(held, default=0)
        for n in (*range(start, len(_SEPARATORS)), *range(start)):
            joined = _SEPARATORS[n].join(names)
            if n not in held and loose_key(joined) not in self._taken:
                return joined
        raise InputError(
            f"A survey's area is made of {some(names)}, which cannot be listed, because their "
            "names hold commas, semicolons, bars and plus signs. Choose plainer ids with --id."
        )
