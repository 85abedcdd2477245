"""Finding a table's columns, and saying where in it something is wrong."""

from collections.abc import Callable
from functools import lru_cache
from os import PathLike
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.paths import split_sheet
from spatial_dtr.core.phrases import Phrase
from spatial_dtr.inputs.labels import is_total
from spatial_dtr.inputs.names import Names
from spatial_dtr.inputs.units import split_unit, unit_kind

_FOOT_ROWS, _MOST_CATEGORIES = 5, 20

Refusal = Callable[[str], InputError]


def source(table: pd.DataFrame) -> str:
    """The table's name in messages."""
    return str(table.attrs.get("source", "the table"))


def files_of(*inputs: object) -> tuple[Path, ...]:
    """The files among `inputs`, and those that its tables were read from, for a writer to spare."""
    named = [
        each.attrs.get("source") if isinstance(each, pd.DataFrame) else each for each in inputs
    ]
    paths = [split_sheet(each)[0].absolute() for each in named if isinstance(each, str | PathLike)]
    return tuple(path for path in dict.fromkeys(paths) if path.exists())


def short_source(table: pd.DataFrame) -> str:
    """The table's name in notes: no folders, since reports that carry notes are passed on."""
    label = table.attrs.get("source")
    return label if isinstance(label, Phrase) else PurePath(source(table)).name


def labelled(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """A shallow copy that messages call `name`, unless it came from a file.

    Named levels of the index, other than the reader's line numbers, become columns.
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{name} must be a DataFrame, not {type(table).__name__}.")
    levels = [level for level in table.index.names if level not in (None, "line", *table.columns)]
    copy = table.reset_index(levels) if levels else table.copy(deep=False)
    copy.attrs = {"source": name, **table.attrs}
    return copy


def row_name(table: pd.DataFrame, position: int) -> str:
    """A row as its owner would look for it: by line in a file, zone id or index label."""
    label = table.index[position]
    if table.index.name == "id":
        return f"{table.attrs.get('unit', 'zone')} {label!r}"
    return f"{'line' if table.index.name == 'line' else 'row'} {label}"


def where(table: pd.DataFrame, position: int) -> str:
    """The file and the row, to start a message."""
    return f"{source(table)}, {row_name(table, position)}"


def refuse(
    table: pd.DataFrame, column: str, bad: np.ndarray, problem: str, error: Refusal = InputError
) -> None:
    """Raise for the first row where `bad` [rows] holds. `problem` follows the cell's value."""
    positions = np.flatnonzero(bad)
    if not positions.size:
        return
    value = table[column].iloc[positions[0]]
    shown = "empty" if pd.isna(value) or value == "" else repr(str(value)[:60])
    count = f" {positions.size:,} rows are like this." if positions.size > 1 else ""
    raise error(f"{where(table, positions[0])}: {column} is {shown}{problem}{count}")


def require_rows(table: pd.DataFrame) -> None:
    """Refuse a table of zones and years that has no rows."""
    if table.empty:
        raise InputError(f"{source(table)} has no rows. Give one for each zone and year.")


def refuse_total(table: pd.DataFrame) -> None:
    """Refuse a table of people with a row near its end that starts with a word such as Total."""
    for position in range(max(len(table) - _FOOT_ROWS, 0), len(table)):
        cells = table.iloc[position].reset_index(drop=True).dropna()
        cells = cells[cells != ""]
        if cells.empty or not isinstance(text := cells.iloc[0], str) or not is_total(text):
            continue
        column = table.iloc[:, cells.index[0]]
        # In a column of categories, a word such as "both" is a value like any other.
        if (column == text).sum() == 1 and column.nunique() > min(len(table) / 2, _MOST_CATEGORIES):
            raise InputError(
                f"{where(table, position)}: {text!r} starts a row that sums up the others, and is "
                "no person. Remove the row."
            )


def find_column(table: pd.DataFrame, name: str) -> str | None:
    """The header that `name` matches, as `Names` does, or None. Two matches are refused.

    Failing that, a measure's header may add a unit that suits it, as "prevalence_pct" does.
    """
    headers = tuple(table.columns.tolist())
    matches = _matching(headers, _as_names(headers), str(name))
    if not matches and (kind := unit_kind(str(name))):
        matches = _matching(headers, _without_units(headers, kind), str(name))
    if len(matches) > 1:
        raise InputError(
            f"{source(table)} has {len(matches)} columns for {name!r}: {some(matches)}. "
            "Remove or rename all but one."
        )
    return matches[0] if matches else None


def require_column(table: pd.DataFrame, name: str) -> str:
    """As `find_column`, but a missing column is refused."""
    found = find_column(table, name)
    if found is not None:
        return found
    nearest = _as_names(tuple(table.columns)).nearest(str(name), cutoff=0.82)
    guess = f" Is it {nearest!r}?" if nearest else ""
    raise InputError(
        f"{source(table)} has no column {name!r}. Its columns are {some(table.columns, 12)}."
        f"{guess} Add or rename the column, or say which one to use."
    )


def _matching(headers: tuple[str, ...], names: Names, name: str) -> list[str]:
    return [headers[n] for found in names.matches(name) for n in names.positions(found)]


@lru_cache(maxsize=16)
def _without_units(headers: tuple[object, ...], kind: str) -> Names:
    split = [split_unit(str(header)) for header in headers]
    return Names((label if unit and unit.kind == kind else "" for label, unit in split), "column")


@lru_cache(maxsize=16)
def _as_names(headers: tuple[object, ...]) -> Names:
    return Names(map(str, headers), "column")
