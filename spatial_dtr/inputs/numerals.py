"""Numbers as people write them: decimal commas, thousands separators and percent signs."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from spatial_dtr.inputs.lookup import refuse

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nd", "n/d", "n.d."}
    | {"missing", "no data", ".", "..", "...", "-", "--", "\u2013", "\u2014", "?", "\\n"}
)
NO_DATA_CODES = (-9999, -99999, -32768)
# Scripts save formulas without results. Read as empty, they would pass for missing values.
UNCALCULATED = "a formula with no saved result"
RECALCULATE = (
    "Open the workbook, calculate it (Ctrl+Alt+F9 in Excel, Ctrl+Shift+F9 in LibreOffice), "
    "and save it."
)

_OTHER_MARK = {".": ",", ",": "."}
_PLAIN = str.maketrans({"\u2212": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'"})
_SPELLING = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+"
        rf"|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}})(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_TO_FLOAT = {mark: str.maketrans(mark, ".", f"{other} '") for mark, other in _OTHER_MARK.items()}


def is_blank(cells: pd.Series) -> bool:
    """Whether every cell is missing."""
    return all(pd.isna(cell) or str(cell).strip().casefold() in MISSING for cell in cells)


def parse_column(table: pd.DataFrame, column: str, whole: bool) -> tuple[np.ndarray, np.ndarray]:
    """The values [rows] as written, NaN where missing, and which of them carry a percent sign.

    `whole` says that the values count things, so that 1.234 may mean 1234.
    """
    cells = table[column]
    if pd.api.types.is_numeric_dtype(cells):
        values, percent = cells.to_numpy(float, na_value=np.nan), np.zeros(len(cells), bool)
    else:
        values, percent = _parse_text(table, column, whole)
    refuse(table, column, np.isinf(values), ", which is not finite. Correct it or leave it empty.")
    return values, percent


def _parse_text(table: pd.DataFrame, column: str, whole: bool) -> tuple[np.ndarray, np.ndarray]:
    codes, found = pd.factorize(table[column].astype(str), use_na_sentinel=False)
    distinct, table_marks = found.to_numpy(object, na_value=""), _table_marks(table)
    # Where nothing proves the decimal point, 1.234 things may be 1234.
    doubtful = "," in table_marks or (whole and not table_marks)
    if not (doubtful and "." in "".join(distinct)):
        with suppress(ValueError):
            plain = np.where(distinct == "", "nan", distinct).astype(float)
            return plain[codes], np.zeros(len(codes), bool)
    missing = np.array([text.strip().casefold() in MISSING for text in distinct], bool)[codes]
    percent = np.array(["%" in text for text in distinct], bool)[codes]
    point, comma = _both_readings(distinct)[:, codes]
    refuse(table, column, (distinct == UNCALCULATED)[codes], f". {RECALCULATE}")
    unreadable = np.isnan(point) & np.isnan(comma) & ~missing
    refuse(table, column, unreadable, ", which is not a number. Correct it or leave it empty.")
    return _choose_reading(table, column, point, comma, table_marks, whole), percent


def _both_readings(texts: np.ndarray) -> np.ndarray:
    """[2, texts] values with a decimal point and with a decimal comma; NaN where impossible."""
    plain = [text if text.isascii() else text.translate(_PLAIN) for text in texts]
    bare = [text.strip().removeprefix("'").removesuffix("%").rstrip() for text in plain]
    return np.array([[_read(text, mark) for text in bare] for mark in ".,"], float)


def _read(text: str, mark: str) -> float:
    return float(text.translate(_TO_FLOAT[mark])) if _SPELLING[mark].fullmatch(text) else np.nan


def _proven_marks(point: np.ndarray, comma: np.ndarray) -> set[str]:
    """The decimal marks that some value cannot be read without."""
    needs = {".": np.isnan(comma) & ~np.isnan(point), ",": np.isnan(point) & ~np.isnan(comma)}
    return {mark for mark, needed in needs.items() if needed.any()}


def with_marks(table: pd.DataFrame) -> pd.DataFrame:
    """A shallow copy that remembers its decimal mark, for reading many of its columns."""
    copy = table.copy(deep=False)
    copy.attrs["marks"] = _table_marks(table)
    return copy


def _table_marks(table: pd.DataFrame) -> set[str]:
    if "marks" in table.attrs:
        return table.attrs["marks"]
    sample = table.iloc[:: max(1, len(table) // 100)].select_dtypes(exclude="number")
    texts = [cell for cell in sample.to_numpy(object).ravel() if isinstance(cell, str)]
    return _proven_marks(*_both_readings(np.array(texts, object)))


def _choose_reading(
    table: pd.DataFrame,
    column: str,
    point: np.ndarray,
    comma: np.ndarray,
    table_marks: set[str],
    whole: bool,
) -> np.ndarray:
    """Settle values such as 1,234 by the rest of their column, or else by the other columns."""
    dotted, with_comma = np.abs(point) < np.abs(comma), np.abs(comma) < np.abs(point)
    marks = _proven_marks(point, comma)
    if not marks:
        # Points beside decimal commas may be pasted decimals, unless the column counts things.
        doubtful = "," in table_marks and dotted.any() and not whole
        usual = set() if with_comma.any() or (whole and dotted.any()) else {"."}
        marks = set() if doubtful else table_marks or usual
    if len(marks) != 1:
        problem = (
            ", where the separator may mark decimals or thousands. "
            "Write the column without thousands separators, with the file's one decimal mark."
        )
        refuse(table, column, dotted | with_comma, problem)
    first, second = (comma, point) if marks == {","} else (point, comma)
    return np.where(np.isnan(first), second, first)
