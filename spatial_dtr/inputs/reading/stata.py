"""The cells of a Stata file: value labels as text, and dates as dates."""

import struct
import warnings
from collections import Counter
from datetime import datetime
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.reading.grid import Grid, Texts, moment_text, number_text, require_size


def stata_grid(data: bytes, source: str) -> tuple[list[str], Grid]:
    """The variables' names, and their values. A row's line is its observation number."""
    table = _read(data, source)
    require_size(source, *table.shape)
    texts, codes = Texts(), np.zeros(table.shape, np.int32)
    for place, (_, column) in enumerate(table.items()):
        codes[:, place] = texts.codes(column.to_numpy(), _text)
    return list(table.columns), Grid(codes, list(texts), np.arange(len(table)) + 1)


def _read(data: bytes, source: str) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore"):  # about old encodings, which it reads
            reader = pd.read_stata(BytesIO(data), iterator=True)
            with reader:
                for labels in reader.value_labels().values():
                    _tell_apart(labels)
                return _whole(reader.read(), data)
    except (ValueError, LookupError, OverflowError, MemoryError, struct.error) as error:
        cause = " ".join(str(error).split())[:80]
        raise InputError(
            f"{source} cannot be read as a Stata file ({cause}). Copy it again, or save it from "
            "Stata with `export delimited`."
        ) from error


def _whole(table: pd.DataFrame, data: bytes) -> pd.DataFrame:
    """The table, unless its file ends in the zeros that a broken download leaves."""
    if not data.endswith(b"\0"):
        return table
    is_zero = table.isin([0, ""])
    lost = is_zero.all(axis=1).to_numpy()
    # Before Stata 13, a file had no closing tag. Its ids and years are never all zero, though.
    if data.startswith(b"<stata_dta>") or (lost[-1:].any() and not is_zero[~lost].any().all()):
        raise ValueError("its end is missing")
    return table


def _tell_apart(labels: dict[int, str]) -> None:
    """Stata lets values share a label, and pandas does not. The spaces are trimmed later."""
    seen = Counter[str]()
    for value, label in labels.items():
        labels[value] = label + " " * seen[label]
        seen[label] += 1


def _text(value: Any) -> str:
    if isinstance(value, np.datetime64 | datetime):
        return moment_text(pd.Timestamp(value))
    return value.strip() if isinstance(value, str) else number_text(value)
