"""The share of people with access to a net who use it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.columns import USE_RATE_EXCESS, proportions
from spatial_dtr.inputs.lookup import find_column, short_source
from spatial_dtr.inputs.numerals import is_blank
from spatial_dtr.spatial.panel.columns import PanelTables
from spatial_dtr.spatial.panel.rows import PanelRows

# The median of 41 household surveys in sub-Saharan Africa, 82.1%, rounded down: Koenker and Kilian,
# PLoS ONE 2014, doi:10.1371/journal.pone.0097496.
DEFAULT_USE_RATE = 0.8
_HEADERS = ("use_rate", "itn_use_rate")
_RECENT_YEARS = 3


def read_use_rate(
    tables: PanelTables, population: np.ndarray | None, notes: list[str]
) -> np.ndarray | None:
    """[zones] from the panel, or else the zones, or else the mean of other zones; or None."""
    rows, zones = tables.rows, tables.zones
    rate = np.full(len(rows.ids), np.nan)
    if column := use_rate_column(rows.table, rows):
        rate = _recent_mean(rows, column, notes)
    if zones is not None and np.isnan(rate).any() and (column := use_rate_column(zones, rows)):
        rate = np.where(
            np.isnan(rate), proportions(zones, column, notes, (), USE_RATE_EXCESS), rate
        )
        notes.append(
            phrase(
                "{source}: {column} gives the use rate of nets wherever the panel has none.",
                source=short_source(zones),
                column=column,
            )
        )
    absent = np.isnan(rate)
    if absent.all():
        return None
    if (rate == 0).any():
        raise InputError(
            f"The use rate in {tables.label} is 0 for {some(rows.ids[rate == 0])}, so no net "
            "would be used there. Correct it, or leave it empty if it is not known."
        )
    if absent.any():
        people = (
            None if population is None or not population[~absent].any() else population[~absent]
        )
        rate[absent] = mean = np.average(rate[~absent], weights=people)
        notes.append(
            phrase(
                "There is no use rate for {zones}, so the mean of the other zones, {rate:.0%}, "
                "was used.",
                zones=some(rows.ids[absent]),
                rate=mean,
            )
        )
    return rate


def use_rate_column(table: pd.DataFrame, rows: PanelRows) -> str | None:
    """The table's column of use rates, unless it is empty or the user gave it another meaning."""
    others = {find_column(table, name) for ours, name in rows.names.items() if ours != "use_rate"}
    for name in [rows.names["use_rate"]] if "use_rate" in rows.names else _HEADERS:
        column = find_column(table, name)
        if column and column not in others and not is_blank(table[column]):
            return column
    return None


def _recent_mean(rows: PanelRows, column: str, notes: list[str]) -> np.ndarray:
    """[zones] the mean of each zone's last years with a value; NaN if it has none."""
    named = replace(rows, names={"use_rate": column})
    values = named.proportions("use_rate", notes, USE_RATE_EXCESS)
    known = pd.Series(values, [rows.zone, rows.year]).dropna().sort_index()
    means = known.groupby(level=0).tail(_RECENT_YEARS).groupby(level=0).mean()
    notes.append(
        phrase(
            "{source}: a zone's use rate of nets is the mean of its last {count} values of "
            "{column}.",
            source=short_source(rows.table),
            count=_RECENT_YEARS,
            column=column,
        )
    )
    return means.reindex(range(len(rows.ids))).to_numpy(copy=True)
