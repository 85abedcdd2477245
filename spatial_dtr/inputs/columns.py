"""A table's columns as arrays [rows], alike for text from `read_table` and for typed frames.

Each function finds its column by `require_column`, and refuses a bad value with a message that
names the file, the row and the remedy. Missing numbers are NaN.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.lookup import refuse, require_column, short_source, source
from spatial_dtr.inputs.numerals import MISSING, RECALCULATE, UNCALCULATED, parse_column
from spatial_dtr.inputs.shares import share_unit
from spatial_dtr.inputs.units import NUMBER, PERCENT, PROPORTION, Unit, split_unit

FIRST_YEAR, LAST_YEAR = 1900, 2200
# No result describes fewer patients than this, so that none can be picked out.
SMALLEST_GROUP = 10
UNKNOWN = "(missing)"
# A use rate is a ratio of two estimates, and nets are shared, so it can pass 1 by this much.
USE_RATE_EXCESS = 0.25
# So can a share of a register that is out of date, of facilities or of children.
REGISTER_EXCESS = 0.25

_YEAR = re.compile(r"(\d)[, ]?(\d{3})(?:[.,]0*)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.]\d\d?[-/.]\d\d?(?:[ T].*)?")
_YEAR_LAST = re.compile(r"(?:\w{1,9}[-/., ]+){2}(\d{4})(?: \d\d?:.*)?")
_TWO_YEARS = re.compile(r"(\d{4}) ?[-/\N{EN DASH}] ?(\d\d|\d{4})")
_NUMERAL = r"(?!\d+\.\d\d?\.\d+$)[-+]?[\d.,% ]+|[-+]?inf"  # 31.1.2020 is a date
_ROUNDING = 1 + 1e-9
TRUE = "true", "t", "yes", "y", "oui", "vrai", "1", "1.0"
FALSE = "false", "f", "no", "n", "non", "faux", "0", "0.0"


def numbers(table: pd.DataFrame, name: str) -> np.ndarray:
    """Finite numbers. `45%` is 0.45."""
    column = require_column(table, name)
    values, percent = parse_column(table, column, whole=False)
    if percent.any():
        bare = ~percent & (np.abs(values) > 0)
        refuse(table, column, bare, ", but other rows have a % sign. Write them all alike.")
    return np.where(percent, values / 100, values)


def counts(table: pd.DataFrame, name: str, unit: Unit | None = None) -> np.ndarray:
    """Numbers of people: zero or more, and not always whole, since many are estimates.

    They are in `unit`, or else in the header's, as in "population (thousands)".
    """
    column = require_column(table, name)
    unit = unit or split_unit(str(column))[1] or NUMBER
    if unit.kind != "count":
        raise InputError(
            f"{source(table)}: {column} is declared as {unit.name}, so it is not a count. Give "
            "the numbers themselves, or remove the column."
        )
    values, percent = parse_column(table, column, whole=unit == NUMBER)
    problem = ", but must be a count of zero or more. Leave it empty if it is not known."
    refuse(table, column, percent | (values < 0), problem)
    return values * unit.factor


def proportions(
    table: pd.DataFrame,
    name: str,
    notes: list[str],
    groups: Sequence[np.ndarray] = (),
    excess: float = 0,
    batches: np.ndarray | None = None,
    unit: Unit | None = None,
    measure: str = "",
) -> np.ndarray:
    """Values from 0 to 1, written as proportions or as percentages; the latter adds a note.

    A declared unit is believed: a cell's own % sign, or else `unit`, or else the header's.
    Without one, the values must make it plain, as `share_unit` explains for `groups` and
    `batches`. Values up to 1 + `excess` are held at 1, with a note. A refusal offers the flag
    `--unit` for `measure`, if that is given.
    """
    column = require_column(table, name)
    values, percent = parse_column(table, column, whole=False)
    unit = unit or split_unit(str(column))[1]
    if unit and unit.kind != "share":
        raise InputError(
            f"{source(table)}: {column} is declared as {unit.name}, so it is not a share of people."
        )
    problem = ", outside 0 to 1 (or 0% to 100%). Correct it, or leave it empty if it is not known."
    most = (1 + excess) / np.where(percent, PERCENT.factor, (unit or PERCENT).factor)
    refuse(table, column, (values < 0) | (values > most * _ROUNDING), problem)
    bare = np.where(percent, np.nan, values)
    if unit is None:
        unit = share_unit(table, column, bare, groups, excess, batches, measure)
    if (bare > 0).any():
        _note_unit(table, column, unit, bool(percent.any()), notes)
    shares = values / np.where(percent, 100, 1 / unit.factor)
    return _held_at_whole(table, column, shares, notes)


def _note_unit(table: pd.DataFrame, column: str, unit: Unit, signs: bool, notes: list[str]) -> None:
    where = {"source": short_source(table), "column": column}
    if unit == PERCENT:
        notes.append(phrase("{source}: {column} was read as percentages.", **where))
    elif unit == PROPORTION and signs:
        notes.append(
            phrase("{source}: {column} was read as proportions where it has no % sign.", **where)
        )


def _held_at_whole(
    table: pd.DataFrame, column: str, shares: np.ndarray, notes: list[str]
) -> np.ndarray:
    over = shares > _ROUNDING
    if over.any():
        notes.append(
            phrase(
                "{source}: {column} was held at 100% where it is higher ({count:,} of {total:,} "
                "rows).",
                source=short_source(table),
                column=column,
                count=over.sum(),
                total=over.size,
            )
        )
    return np.minimum(shares, 1)


def booleans(table: pd.DataFrame, name: str, ticks: Sequence[str] = ()) -> np.ndarray:
    """1 for true or any of the `ticks`, and 0 for false, as English or French spells them."""
    meanings = dict.fromkeys(MISSING, np.nan) | dict.fromkeys(FALSE, 0.0)
    meanings |= dict.fromkeys((*TRUE, *ticks), 1.0)
    values = np.array([meanings.get(text.casefold(), -1.0) for text in texts(table, name)])
    problem = ", which is neither true nor false. Write true or false, yes or no, or 1 or 0."
    refuse(table, require_column(table, name), values < 0, problem)
    return values


def is_yes_or_no(table: pd.DataFrame, name: str) -> bool:
    """Whether `booleans` can read the whole column."""
    return {text.casefold() for text in texts(table, name)} <= {*MISSING, *TRUE, *FALSE}


def years(table: pd.DataFrame, name: str) -> np.ndarray:
    """Calendar years as integers, from 2020, 2020.0 or a date. None may be missing."""
    column = require_column(table, name)
    codes, distinct = pd.factorize(table[column], use_na_sentinel=False)
    values = np.array([_year(text_of(cell)) for cell in distinct], int)[codes]
    problem = (
        f", not a year from {FIRST_YEAR} to {LAST_YEAR}. Write it with four digits, "
        "and remove rows of totals or notes."
    )
    refuse(table, column, (values < FIRST_YEAR) | (values > LAST_YEAR), problem)
    return values


def first_years(table: pd.DataFrame, name: str, notes: list[str]) -> np.ndarray:
    """As `years`, but fieldwork that ran into the next year, as in 2021-22, counts in its first."""
    column, cells = require_column(table, name), texts(table, name)
    first = np.array([_first_of_two(text) for text in cells], object)
    if (first != cells).any():
        notes.append(
            phrase(
                "{source}: a period such as {period} counts as its first year.",
                source=short_source(table),
                period=cells[first != cells][0],
            )
        )
    return years(table.assign(**{column: first}), column)


def _first_of_two(text: str) -> str:
    match = _TWO_YEARS.fullmatch(text)
    return match[1] if match and str(int(match[1]) + 1).endswith(match[2]) else text


def _year(text: str) -> int:
    match = _YEAR.fullmatch(text) or _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text)
    return int("".join(match.groups())) if match else 0


def texts(table: pd.DataFrame, name: str) -> np.ndarray:
    """Trimmed text, "" where empty. `NA` is text like any other."""
    column = require_column(table, name)
    codes, distinct = pd.factorize(table[column], use_na_sentinel=False)
    values = np.array([text_of(cell) for cell in distinct], object)[codes]
    refuse(table, column, values == UNCALCULATED, f". {RECALCULATE}")
    return values


def labels(table: pd.DataFrame, name: str, learned: Sequence[str] | None = None) -> pd.Series:
    """Categories, in lower case, NaN where missing.

    "-" is a category, and no gap, in a column that also has "+". Where a policy has `learned` the
    column's categories, it is one if it is among those.
    """
    values = pd.Series(texts(table, name), dtype=object).str.casefold()
    has_minus = values.eq("+").any() if learned is None else "-" in learned
    kept = {"none", "-"} if has_minus else {"none"}  # "none" is a level, as of smoking
    return values.mask(values.isin(MISSING - kept))


def numbers_or_labels(table: pd.DataFrame, name: str) -> pd.Series:
    """Numbers if the column holds numbers, and else `labels`. A mistyped number is refused."""
    try:
        return pd.Series(numbers(table, name))
    except InputError:
        values = labels(table, name)
        if values.dropna().str.fullmatch(_NUMERAL).mean() > 0.9:
            raise  # a mistyped number, not a category
        return values


def ids(table: pd.DataFrame, name: str) -> np.ndarray:
    """As `texts`, but none may be empty."""
    values = texts(table, name)
    problem = ". Give every row its id, and remove rows of totals or notes."
    refuse(table, require_column(table, name), values == "", problem)
    return values


def text_of(cell: object) -> str:
    """One cell as text. The number 42.0 is "42", and an accent has one spelling."""
    if not isinstance(cell, str) and pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", str(cell)).strip()
