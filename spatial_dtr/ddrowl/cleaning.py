"""A table's columns as numbers or labels, with the user's codes for unknown made missing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.choices import require_names
from spatial_dtr.errors import InputError
from spatial_dtr.inputs.columns import labels, numbers, numbers_or_labels, text_of, texts
from spatial_dtr.inputs.lookup import find_column, refuse, require_column, source
from spatial_dtr.inputs.numerals import with_marks

MAX_PEOPLE, MAX_COLUMNS, MAX_CELLS = 2_000_000, 5000, 120_000_000
EVERY_COLUMN = "*"

_PERSON = "(patient|pat|pt|subject|subj|usubj|person|participant|record|case|sample|unique|p|s|u)"
_ID_NAME = re.compile(rf"{_PERSON}?(id|identifier)(num|no|number)?|seqn|mrn")
_ID_LIKE = re.compile(rf".*(id|code|key)|(row|index|{_PERSON})(no|num|number|names?)?|unnamed0")


def as_table(data: Any, name: str = "the table") -> pd.DataFrame:
    """A DataFrame with text headers. An array's columns are x0, x1 and so on."""
    if not isinstance(data, pd.DataFrame):
        if np.ndim(data) != 2:
            raise InputError(f"{name} must be a DataFrame, or an array of people by covariates.")
        data = pd.DataFrame(np.asarray(data), copy=False).add_prefix("x")
    people, columns = data.shape
    table = data.rename(columns=str)
    table.attrs = {"source": name, **data.attrs}
    if not people:
        raise InputError(f"{source(table)} has no rows.")
    if people > MAX_PEOPLE or columns > MAX_COLUMNS or people * columns > MAX_CELLS:
        raise InputError(
            f"{source(table)} has {people:,} rows and {columns:,} columns. The limits are "
            f"{MAX_PEOPLE:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Keep fewer."
        )
    return with_marks(table)


def find_ids(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Those of `names` that only tell people apart, those with an id's own name first."""
    keys = {name: re.sub(r"[\W_]+", "", name.casefold()) for name in names}
    named = [name for name in names if _ID_NAME.fullmatch(keys[name])]
    others = [name for name in names if name not in named]
    return named + [name for name in others if _counts_people(table, name, keys[name])]


def _counts_people(table: pd.DataFrame, name: str, key: str) -> bool:
    column = table[require_column(table, name)]
    first = [text_of(cell) for cell in column.iloc[:20]]
    if not all(map(str.isdecimal, first)) or column.iloc[:500].duplicated().any():
        return False
    values = pd.to_numeric(column, errors="coerce")
    is_serial = values.max() - values.min() < 2 * len(values)
    return values.is_unique and (is_serial or bool(_ID_LIKE.fullmatch(key)))


def scan_paths(table: pd.DataFrame, name: str) -> list[Path]:
    """A relative path starts from the table's file, if it has one."""
    values = texts(table, name)
    refuse(table, require_column(table, name), values == "", ". Give everyone a scan.")
    folder = Path(source(table)).parent
    return [(folder / value.replace("\\", "/")).absolute() for value in values]


@dataclass(frozen=True)
class Cleaning:
    """By column: the `codes` that mean unknown, and the `ranges` outside which a value is so."""

    codes: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, table: pd.DataFrame, codes: Any, ranges: Any) -> "Cleaning":
        """From the user's options, under the table's own headers. A list of codes is for all."""
        require_names("missing_codes", codes)
        codes, ranges = codes or {}, ranges or {}
        codes = codes if isinstance(codes, Mapping) else {EVERY_COLUMN: codes}
        for name, (low, high) in ranges.items():
            if not low < high:
                raise InputError(f"The range of {name} is {low} to {high}. Put the lower first.")
        codes = {
            name if name == EVERY_COLUMN else require_column(table, name): list(map(text_of, each))
            for name, each in codes.items()
        }
        limits = np.finfo(float).min, np.finfo(float).max
        ranges = {
            require_column(table, name): np.clip(each, *limits).tolist()
            for name, each in ranges.items()
        }
        return cls(codes, ranges)

    def read(
        self, table: pd.DataFrame, name: str, notes: list[str], is_number: bool | None = None
    ) -> np.ndarray:
        """[people] floats, or labels as objects. NaN is missing."""
        codes = [*self.codes.get(EVERY_COLUMN, ()), *self.codes.get(name, ())]
        column, coded = require_column(table, name), np.zeros(len(table), bool)
        if codes:
            coded = labels(table, column).isin([code.casefold() for code in codes]).to_numpy()
            table = table[[column]].astype(object).mask(coded[:, None])
        if is_number is None:
            is_category = isinstance(table[column].dtype, pd.CategoricalDtype)
            read = labels if is_category else numbers_or_labels
            values = read(table, column).to_numpy()
        else:
            values = numbers(table, column) if is_number else labels(table, column).to_numpy()
        if values.dtype == float:
            low, high = self.ranges.get(name, (-np.inf, np.inf))
            numeric = (
                pd.to_numeric(pd.Series(codes, dtype=object), errors="coerce") if codes else []
            )
            coded = coded | np.isin(values, numeric) | (values < low) | (values > high)
            values = np.where(coded, np.nan, values)
        elif name in self.ranges:
            raise InputError(f"{source(table)}: {name} has a range, but does not hold numbers.")
        if coded.any():
            notes.append(f"{name}: {coded.sum():,} values are coded or out of range, so unknown.")
        return values


def optional_ids(table: pd.DataFrame, name: str | None) -> dict[str, np.ndarray]:
    column = find_column(table, name) if name else None
    return {column: texts(table, column)} if column else {}
