"""Which rows of a table to map, and the zone and the year of each."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs import columns
from spatial_dtr.inputs.lookup import find_column, row_name, source
from spatial_dtr.inputs.matching import naming_column, rows_where


def filtered(table: pd.DataFrame, where: Mapping[str, object]) -> pd.DataFrame:
    """The rows that have each value in its column."""
    if table.empty:
        raise InputError(f"{source(table)} has no rows to map.")
    for name, value in where.items():
        table = table[rows_where(table, name, value)]
    return table


def zone_column(
    table: pd.DataFrame, zones: pd.DataFrame, id_column: str | None, mapped: str
) -> str:
    """`zone_id`, or else the column that holds the most ids or names of zones."""
    if conventional := find_column(table, "zone_id"):
        return conventional
    usual = [find_column(table, name) for name in (id_column or "id", "id", "zone", "name")]
    measures = (mapped, find_column(table, "year"))
    candidates = [*filter(None, usual), *(name for name in table if name not in measures)]
    if found := naming_column(table, list(dict.fromkeys(candidates)), zones):
        return found
    raise InputError(
        f"{source(table)} has no column that holds the ids or the names in {source(zones)}, "
        f"such as {some(zones.get('name', zones.index), 3)}. Check the zones file and its "
        "layer, or name the table's column with --zone-column."
    )


def refuse_repeats(table: pd.DataFrame, cells: np.ndarray, zone: str, mapped: str) -> None:
    """Refuse two rows with the same zone and year, which `cells` [rows] numbers."""
    repeated = np.flatnonzero(pd.Index(cells).duplicated())
    if not repeated.size:
        return
    first, second = np.flatnonzero(cells == cells[repeated[0]])[:2]
    texts = {name: columns.texts(table, name) for name in table if name not in (zone, mapped)}
    causes = [name for name, text in texts.items() if text[first] != text[second]]
    remedy = "Keep one row for each zone and year."
    if causes:
        cause = min(causes, key=lambda name: _fitness(texts[name], cells))
        remedy = (
            f"They differ in {cause!r}, which has {some(pd.unique(texts[cause]))}. "
            f'Choose one, as in --where "{cause}={texts[cause][first]}", or remove the repeats.'
        )
    raise InputError(
        f"{source(table)} has more than one row for zone {columns.texts(table, zone)[first]!r} "
        f"({row_name(table, first)} and {row_name(table, second)}). {remedy}"
    )


def _fitness(labels: np.ndarray, cells: np.ndarray) -> tuple[int, int]:
    """The repeats that a filter on `labels` would leave, and its choices. Fewer is better."""
    return int(pd.MultiIndex.from_arrays([labels, cells]).duplicated().sum()), len(set(labels))
