"""A file's cells before its header is known, and the limits on their number."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError

MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 12_000_000, 50_000, 200_000_000

Cells = tuple[str, ...]
Merge = tuple[int, int, int]  # a line, and the first and last columns that are merged in it


class Texts(dict[str, int]):
    """Numbers each distinct text in turn, from 0 for the empty one, so that it is kept once."""

    def __init__(self) -> None:
        super().__init__({"": 0})

    def __missing__(self, text: str) -> int:
        self[text] = code = len(self)
        return code

    def codes(self, values: Any, text_of: Callable[[Any], str]) -> np.ndarray:
        """The code of each of `values` [n]. `text_of` sees each distinct value once."""
        places, distinct = pd.factorize(values)
        return np.array([*(self[text_of(each)] for each in distinct), 0], np.int32)[places]


@dataclass(frozen=True)
class Grid:
    """`codes` [rows, columns] are positions in `texts`, and `lines` [rows] are lines of the file.

    `widths` [rows] counts the cells that each row was written with, in a text file.
    """

    codes: np.ndarray
    texts: list[str]
    lines: np.ndarray
    widths: np.ndarray | None = None
    merges: tuple[Merge, ...] = ()

    def cells(self, rows: Iterable[int], columns: np.ndarray | slice = np.s_[:]) -> list[Cells]:
        """The text of some rows, in some columns."""
        return [tuple(self.texts[code] for code in self.codes[row, columns]) for row in rows]


def require_size(source: str, rows: int, columns: int) -> None:
    """Refuse a table that is over a limit, before it takes any memory."""
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"{source} is over the limit of {limit:,} {unit}: it has {rows:,} rows, of up to "
                f"{columns:,} cells. Keep only the rows and columns that are needed."
            )


def number_text(value: Any) -> str:
    """The shortest text of a number, with no decimals if it is whole."""
    return str(int(value)) if float(value).is_integer() else str(value)


def moment_text(value: Any) -> str:
    """A date and time as 2024-01-31 10:30:00, or the date alone at midnight."""
    return value.isoformat(sep=" ").removesuffix(" 00:00:00")
