"""Find the columns that only tell people apart, and so must not be covariates."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from spatial_dtr.inputs.columns import SMALLEST_GROUP, text_of, texts
from spatial_dtr.inputs.lookup import find_column, refuse
from spatial_dtr.inputs.names import loose_key

_PERSON = "(patient|pat|subject|subj|usubj|person|participant|record|case|sample|unique)"
_NUMBER = "(num|no|nr|number)"
_ID_NAME = re.compile(rf"({_PERSON}|pt|p|s|u)?(id|identifier){_NUMBER}?|seqn|mrn|id{_PERSON}")
_PERSON_NAME = re.compile(rf"{_PERSON}({_NUMBER}|code|key|name)?|pt{_NUMBER}")
# The last word only, so that "fluid" and "uric_acid" are measurements.
_ID_WORD = re.compile(
    r"(?i:(^|[\W_])(id|code|key)|^(row|index)[\W_]?(no|num|number|names?)?|studyid|unnamed: 0)$"
    r"|[a-z](Id|ID|Code|Key)$"
)
_FRACTION = re.compile(r"[-+]?\d*[.,]0*[1-9]\d*")
_WHOLE = re.compile(r"\d+(\.0+)?")
_SAMPLE = 500


def find_ids(table: pd.DataFrame, names: Sequence[str], wanted: Sequence[str] = ()) -> list[str]:
    """Return the columns among `names` that are ids, with those named like an id first.

    A column in `wanted` is taken for an id only if it is named like one.
    """
    repeated = set(table.columns[table.columns.duplicated()])
    names = [name for name in names if name not in repeated]
    named = [name for name in names if _has_id_name(table, name)]
    others = [name for name in names if name not in named and name not in wanted]
    return named + [name for name in others if _counts_people(table[name], name)]


def _has_id_name(table: pd.DataFrame, name: str) -> bool:
    """Whether a column is named like an id. It may repeat, so that repeated people show."""
    key = loose_key(name)
    if not (_ID_NAME.fullmatch(key) or _PERSON_NAME.fullmatch(key)):
        return False
    values = set(texts(table, name))
    is_measured = np.mean([bool(_FRACTION.fullmatch(value)) for value in values]) > 0.5
    return not is_measured and (len(values) > SMALLEST_GROUP or key == "id")


def _counts_people(column: pd.Series, name: str) -> bool:
    """Whether a column holds unique whole numbers that run in sequence or are called a key."""
    first = [text_of(cell) for cell in column.iloc[:20]]
    if not all(map(_WHOLE.fullmatch, first)) or column.iloc[:_SAMPLE].duplicated().any():
        return False
    values = pd.to_numeric(column.astype(object), errors="coerce")
    is_serial = values.max() - values.min() < 2 * len(values)
    return values.is_unique and (is_serial or bool(_ID_WORD.search(name)))


def require_one_row_each(table: pd.DataFrame, column: str) -> None:
    """Refuse a table in which an id appears twice."""
    values = pd.Series(texts(table, column))
    problem = (
        " again. A rule needs one row for each person: keep the baseline row, or name the "
        "people's own column with --id."
    )
    refuse(table, column, (values.duplicated() & (values != "")).to_numpy(), problem)


def optional_ids(table: pd.DataFrame, name: str | None) -> dict[str, ExtensionArray]:
    """Return the ids [people] as they are, under their header, or nothing if there are none."""
    column = find_column(table, name) if name else None
    return {column: table[column].array} if column else {}
