"""The zones' columns as plain values: no nested objects, garbled accents or rows of totals."""

import re

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.labels import is_header, is_total
from spatial_dtr.inputs.lookup import short_source, source
from spatial_dtr.inputs.names import commonest_spellings, fold, loose_key, loose_words, repaired
from spatial_dtr.inputs.spellings import KINDS

_NESTED = (dict, list, tuple, set, np.ndarray, bytes)
_FOOTNOTE = re.compile(r"(?i)(sources?|notes?|fonte|n\.?b\.?) ?:|[*#] ")
_HEADER = re.compile(rf"(?:{KINDS})s?(?: name)?|names?|noms?")
_TITLE_ROWS = 5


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


def zone_rows(zones: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A table of zones, less its totals, its footnotes and a title above a single column."""
    cells = pd.DataFrame({name: texts(zones, name) for name in zones.columns})
    headers = np.flatnonzero(cells.iloc[:_TITLE_ROWS, 0].map(loose_words).map(_HEADER.fullmatch))
    is_title = np.arange(len(cells)) <= (headers[0] if headers.size and cells.shape[1] == 1 else -1)
    is_note = cells.iloc[:, 0].map(_FOOTNOTE.match).notna() & (cells.iloc[:, 1:] == "").all(axis=1)
    rows = is_title | (is_note | _is_total(cells)).to_numpy()
    if rows.any():
        notes.append(
            phrase(
                "{source}: titles, totals and footnotes were left out: {rows}.",
                source=short_source(zones),
                rows=some(" ".join(filter(None, row)) for row in cells[rows].to_numpy()),
            )
        )
    kept = zones[~rows]
    return kept.set_axis([cells.iloc[headers[0], 0]], axis=1) if is_title.any() else kept


def _is_total(cells: pd.DataFrame) -> pd.Series:
    """[rows] those that say "Total", or a word such as "National" and leave a cell empty."""
    is_sum = cells.map(lambda cell: is_total(cell) and "total" in cell.casefold())
    is_whole = cells.map(lambda cell: is_header(cell, "total"))
    has_gap = ((cells == "") & ((cells != "").mean() > 0.5)).any(axis=1) | (cells.shape[1] == 1)
    # A column of ages or sexes may say "Total" throughout.
    is_sum, is_whole = (each.loc[:, each.mean() <= 0.5].any(axis=1) for each in (is_sum, is_whole))
    return is_sum | (is_whole & has_gap)


def one_spelling_each(zones: pd.DataFrame, column: str, notes: list[str]) -> pd.DataFrame:
    """The zones with one spelling for each parent in `column`, whatever its case and spacing."""
    cells = texts(zones, column)
    usual = commonest_spellings(cells)
    if not (changed := sorted(set(cells) - set(usual.values()))):
        return zones
    notes.append(
        phrase(
            "{source}: {names} matched provinces that differ only in letter case or spacing.",
            source=short_source(zones),
            names=some(changed),
        )
    )
    return zones.assign(**{column: [usual[fold(cell)] for cell in cells]})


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
