"""Deaths and leavings, as the user declares them: who has one, and when."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs import columns as read
from spatial_dtr.inputs.lookup import find_column, refuse, require_column, source

KINDS = "death", "leaving"


@dataclass(frozen=True)
class Endings:
    """`death` and `leaving` are written COLUMN=VALUE,VALUE. `time` names a column."""

    death: str | None = None
    leaving: str | None = None
    time: str | None = None

    def __post_init__(self) -> None:
        for kind, text in self.declared.items():
            if not (isinstance(text, str) and all(text.partition("="))):
                raise InputError(
                    f"--{kind} is {text!r}. Give a column and its value, as in status=2."
                )
        if self.time and not self.declared:
            raise InputError("--end-time dates a death or a leaving. Add --death or --leaving.")

    @property
    def declared(self) -> dict[str, str]:
        return {kind: text for kind in KINDS if (text := getattr(self, kind)) is not None}

    def columns(self, table: pd.DataFrame) -> dict[str, str]:
        """Return the header that marks each declared kind."""
        names = {kind: text.partition("=")[0].strip() for kind, text in self.declared.items()}
        for kind, name in names.items():
            if not find_column(table, name):
                raise InputError(
                    f"{source(table)} has no column {name!r}, which marks each {kind}. Add it. "
                    f"The columns are {some(table.columns, 12)}."
                )
        return {kind: require_column(table, name) for kind, name in names.items()}

    def marks(self, table: pd.DataFrame, patient: np.ndarray, strict: bool) -> np.ndarray:
        """Return each row's kind of ending [rows], or "". An empty cell repeats the one above.

        `table` is sorted by patient and time. If `strict`, each declared value must occur.
        """
        marks = np.full(len(table), "", object)
        for kind, column in self.columns(table).items():
            cells = _comparable(read.labels(table, column)).groupby(patient).ffill()
            written = [each.strip() for each in self.declared[kind].partition("=")[2].split(",")]
            wanted = _comparable(pd.Series(written, dtype=object).str.casefold())
            if strict and (absent := wanted[~wanted.isin(cells)].tolist()):
                raise InputError(
                    f"{source(table)}: {column} is never {some(absent)}. Give --{kind} one of its "
                    f"values: {some(cells.dropna().unique(), 8)}."
                )
            marked = cells.isin(wanted).to_numpy()
            problem = ", which both --death and --leaving name. Give each its own values."
            refuse(table, column, marked & (marks != ""), problem)
            marks[marked] = kind
        if self.death:
            dead = pd.Series(marks == "death").groupby(patient).cummax().to_numpy()
            problem = ", but an earlier row says that the patient died. Correct one of them."
            refuse(table, self.columns(table)["death"], dead & (marks != "death"), problem)
        return marks


def ends_of(
    marks: np.ndarray, patient: np.ndarray, month: np.ndarray, stated: np.ndarray
) -> pd.DataFrame:
    """Return each patient's `kind` of ending, or "", and the `month` until which they are known.

    The month is the one `stated` [rows], where that is not NaN. Otherwise it is that of the first
    of the marked rows that close the record. A mark on every row is a final status, and is dated
    at the last row.
    """
    rows = pd.DataFrame({"kind": marks, "month": month, "stated": stated})
    ends = rows.groupby(patient).last()
    is_open = pd.Series(marks != ends["kind"].to_numpy()[patient])
    closing = ~is_open[::-1].groupby(patient[::-1]).cummax().sort_index()
    dated = (ends["kind"] != "") & is_open.groupby(patient).any()
    marked_at = rows["month"].where(closing).groupby(patient).min().where(dated, ends["month"])
    return ends[["kind"]].assign(month=ends["stated"].fillna(marked_at))


def _comparable(labels: pd.Series) -> pd.Series:
    """Spell each number one way, so that 4.0 is 4."""
    spelled = pd.to_numeric(labels, errors="coerce").map(read.text_of)
    return labels.where(spelled == "", spelled)
