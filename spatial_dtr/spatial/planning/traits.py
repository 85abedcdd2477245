"""What the zones' own columns say of their people and their mosquitoes, with defaults."""

from dataclasses import dataclass, field

import numpy as np

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase, reworded
from spatial_dtr.inputs import columns
from spatial_dtr.inputs.lookup import find_column, refuse
from spatial_dtr.spatial.panel import Panel

_AFRICA = phrase("the mean for Africa in Imperial College's site files")
DEFAULTS = {
    "resistance": (0.5, _AFRICA),
    "treated": (0.44, _AFRICA),
    "under_five": (0.16, phrase("as in PATH's costing tool for The Gambia")),
    "seasonal": (0.75, phrase("an assumption, for past SMC")),
}
MOST_UNDER_FIVE = 0.4


@dataclass(frozen=True, eq=False)
class Traits:
    """`notes` has a sentence for each default that has been used, and for each repair."""

    panel: Panel
    notes: dict[str, None] = field(default_factory=dict)

    def has(self, name: str) -> bool:
        table = self.panel.attributes
        return table is not None and bool(find_column(table, name))

    def share(self, name: str) -> np.ndarray:
        """[zones] the column of that name, and the default where it is empty or absent."""
        values, (default, source) = self._given(name), DEFAULTS[name]
        if (is_missing := np.isnan(values)).any():
            some_zones = some(np.array(self.panel.names)[is_missing], 5)
            note = phrase(
                "{column} is not given for {zones}, so it is taken to be {percent:.0f}% "
                "({source}).",
                column=name,
                zones=phrase("the zones") if is_missing.all() else some_zones,
                percent=100 * default,
                source=source,
            )
            self.notes[note] = None
        return np.where(is_missing, default, values)

    def require(self, name: str, needed_by: str) -> None:
        if (is_missing := np.isnan(self._given(name))).any():
            where = f" for {some(self.panel.ids[is_missing])}" * self.has(name)
            raise InputError(
                reworded(
                    f"{needed_by} needs the zones' column `{name}`, which is missing{where}. "
                    "Give the share of each zone's cases that fall in its peak four months.",
                    phrase(
                        "{name} needs the share of cases in each zone's peak four months. Add "
                        "the column {column!r} to the zones' file, for every zone.",
                        name=needed_by,
                        column=name,
                    ),
                )
            )

    def _given(self, name: str) -> np.ndarray:
        table, repairs = self.panel.attributes, list[str]()
        if table is None or (column := find_column(table, name)) is None:
            return np.full(len(self.panel.ids), np.nan)
        values = columns.proportions(table, column, repairs)
        if name == "under_five":
            problem = ". Give the share of the people who are under five, such as 0.17."
            refuse(table, column, (values > MOST_UNDER_FIVE) | (values == 0), problem)
        if name == "seasonal" and _is_flag_or_months(columns.numbers(table, column)):
            problem = ". Give the share of cases that fall in the peak four months, such as 0.7."
            refuse(table, column, ~np.isnan(values), problem)
        self.notes.update(dict.fromkeys(repairs))
        return values


def _is_flag_or_months(numbers: np.ndarray) -> bool:
    known = set(numbers[~np.isnan(numbers)].tolist())
    return known <= set(range(13)) and not (known <= {0} or known <= {1})
