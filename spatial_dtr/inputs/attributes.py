"""The zones' columns as plain values: no nested objects, no garbled accents, no row of totals."""

import re

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.lookup import row_name, short_source, source
from spatial_dtr.inputs.names import loose_key, loose_words, repaired

_NESTED = (dict, list, tuple, set, np.ndarray, bytes)
_TOTAL = re.compile(r"((grand|sub|sous) ?)?totale?( general| geral| national)?")
_SUBTOTAL = re.compile(r"((sub|sous) ?)?total .+|.+ (sub ?)?total")


def plain_attributes(zones: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The zones under headers that are text, without columns of objects or lists, accents mended.

    A `parent` that is an object with a name becomes that name.
    """
    zones = zones.rename(columns=lambda name: repaired(str(name)))
    if zones.columns.has_duplicates:
        repeated = some(zones.columns[zones.columns.duplicated()].unique())
        raise InputError(f"{source(zones)} has several columns named {repeated}. Rename them.")
    nested, mended = [], dict[str, str]()
    for name in _text_columns(zones):
        cells = zones[name].map(_name_of) if loose_key(name) == "parent" else zones[name]
        if any(isinstance(cell, _NESTED) for cell in cells):
            nested.append(name)
            continue
        given = (cell for cell in cells.unique() if isinstance(cell, str))
        changes = {cell: text for cell in given if (text := repaired(cell)) != cell}
        zones[name] = cells.replace(changes) if changes else cells
        mended |= changes
    notes += _notes(short_source(zones), nested, list(mended.values()))
    return zones.drop(columns=nested)


def without_totals(zones: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A table of zones, less its rows of totals."""
    cells = pd.DataFrame({name: texts(zones, name) for name in zones.columns})
    words = cells.map(loose_words)
    has_gap = ((cells == "") & ((cells != "").mean() > 0.5)).any(axis=1)
    is_total = words.map(_TOTAL.fullmatch).notna()
    is_total &= is_total.mean() <= 0.5  # not a column that says "Total" throughout
    rows = (is_total.any(axis=1) | words.map(_SUBTOTAL.fullmatch).any(axis=1) & has_gap).to_numpy()
    if rows.any():
        notes.append(
            phrase(
                "{source}: rows of totals were left out: {rows}.",
                source=short_source(zones),
                rows=some([row_name(zones, row) for row in np.flatnonzero(rows).tolist()]),
            )
        )
    return zones[~rows]


def _text_columns(zones: pd.DataFrame) -> list[str]:
    kinds = zones.dtypes.items()
    return [str(name) for name, kind in kinds if kind.kind == "O" and kind.name != "geometry"]


def _name_of(cell: object) -> object:
    return cell.get("name", cell.get("displayName", cell)) if isinstance(cell, dict) else cell


def _notes(name: str, nested: list[str], mended: list[str]) -> list[str]:
    ignored = phrase(
        "{source}: columns that hold objects or lists were ignored: {columns}.",
        source=name,
        columns=some(nested),
    )
    garbled = phrase(
        "{source}: garbled accents were repaired in {names}.", source=name, names=some(mended)
    )
    return [ignored] * bool(nested) + [garbled] * bool(mended)
