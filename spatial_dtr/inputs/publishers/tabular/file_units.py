"""The units that the shares of one file settle for each other, whichever flags it is given to."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from spatial_dtr.inputs.lookup import source
from spatial_dtr.inputs.numerals import NO_DATA_CODES, parse_column
from spatial_dtr.inputs.shares import table_units
from spatial_dtr.inputs.units import Unit

_SHARES = "prevalence", "prevalence_low", "prevalence_high", "coverage"
_COUNTS = "tested", "positive"

# By measure and label: the cells' text, and each one's `zone`, `start` and `units`.
Columns = Mapping[tuple[str, str], tuple[pd.DataFrame, pd.DataFrame]]


@dataclass
class FileUnits:
    """Remembers each file's shares, as text by measure, to judge them with those read later."""

    _seen: dict[str, dict[str, pd.Series]] = field(default_factory=dict)

    def settle(
        self, table: pd.DataFrame, columns: Columns, declared: Mapping[str, Unit]
    ) -> dict[str, Unit]:
        """What `table_units` makes of the file's shares so far, which now include `columns`."""
        if not any(measure in _SHARES for measure, _ in columns):
            return {}
        seen = self._seen.setdefault(source(table), {})
        for (measure, _), (column, cells) in columns.items():
            if measure in (*_SHARES, *_COUNTS) and not any(cells["units"].unique()):
                seen[measure] = _by_place(column, cells, whole=measure in _COUNTS)
        if not seen:
            return {}
        beside = pd.concat(seen, axis="columns")
        beside.columns = [each.name for each in seen.values()]
        beside.attrs, counted = table.attrs, None
        if beside.columns.has_duplicates:
            return {}
        if set(_COUNTS) <= set(seen):
            tested, positive = (parse_column(beside, seen[x].name, True)[0] for x in _COUNTS)
            counted = positive / np.where(tested > 0, tested, np.nan)
        shares = {measure: seen[measure].name for measure in _SHARES if measure in seen}
        return table_units(beside, shares, declared, counted)


def _by_place(column: pd.DataFrame, cells: pd.DataFrame, whole: bool) -> pd.Series:
    """The cells' text by zone, period and turn, so that one row's measures line up."""
    label, place = column.columns[0], [cells["zone"].to_numpy(), cells["start"].to_numpy()]
    index = pd.MultiIndex.from_arrays([*place, cells.groupby(place).cumcount()])
    known = ~np.isin(parse_column(column, label, whole)[0], NO_DATA_CODES)
    return column[label].set_axis(index)[known]
