"""Patients' visits as arrays, checked and sorted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.inputs import columns as read
from spatial_dtr.inputs.columns import SMALLEST_GROUP
from spatial_dtr.inputs.dates import days
from spatial_dtr.inputs.lookup import (
    find_column,
    labelled,
    refuse,
    require_column,
    row_name,
    source,
    where,
)
from spatial_dtr.recall.covariates import Covariate, encode, learn_coding
from spatial_dtr.recall.endings import Endings, ends_of
from spatial_dtr.recall.later_columns import Courses
from spatial_dtr.recall.process import Visit

DAYS_IN_A_MONTH = 365.25 / 12
TIMES = "month", "date", "day"
NAMES = "patient_id", *TIMES, "outcome", "recommended", "visit", "gap"
MAX_PATIENTS, MAX_ADVICE = 1_000_000, 120


@dataclass(frozen=True, eq=False)
class VisitTable:
    """Arrays are [visits], sorted by patient and time. Times are in months.

    Attributes:
        ids: The patients' ids as the table has them, sorted as text.
        patient: Each visit's position in `ids`.
        month: Since the patient's first visit.
        outcome, advised: NaN where not recorded. `advised` is the advice given at that visit.
        covariates: Each [patients], without gaps.
        ends: By patient: the `kind` of ending, or "", and the `month` until which they are known.
        worst_outcome: The highest on record, with a death's own if that continues the scale.
        later_columns: Why each of these covariates looks learned after the first visit.
        notes: Every repair and assumption. They name no patient.
    """

    ids: pd.Index
    patient: np.ndarray
    month: np.ndarray
    outcome: np.ndarray
    advised: np.ndarray
    covariates: dict[str, np.ndarray]
    coding: Sequence[Covariate]
    ends: pd.DataFrame
    worst_outcome: float
    later_columns: Mapping[str, str]
    notes: tuple[str, ...]

    @cached_property
    def last(self) -> np.ndarray:
        """The position of each patient's last visit [patients]."""
        return np.cumsum(np.bincount(self.patient)) - 1

    @cached_property
    def returns(self) -> pd.DataFrame:
        """A row for each return visit: `patient`, `previous`, `advised`, `gap` and `outcome`."""
        pairs = {
            "patient": self.patient[1:],
            "previous": self.outcome[:-1],
            "advised": self.advised[:-1],
            "gap": np.diff(self.month),
            "outcome": self.outcome[1:],
        }
        return pd.DataFrame(pairs)[np.diff(self.patient) == 0]

    @cached_property
    def has_advice(self) -> bool:
        """Whether enough differing advice was recorded to learn how patients follow it."""
        advised = self.returns.dropna(subset=["previous", "advised"])
        return advised["patient"].nunique() >= SMALLEST_GROUP and advised["advised"].nunique() > 1

    @cached_property
    def intervals(self) -> np.ndarray:
        """The interval set at each visit [visits]: the advice, or without advice the next gap."""
        if self.has_advice:
            return self.advised
        return np.where(
            np.diff(self.patient, append=-1) == 0, np.diff(self.month, append=0), np.nan
        )

    def known_at(self, positions: np.ndarray) -> tuple[dict[str, np.ndarray], Visit]:
        """Return the covariates, and all else that is known at the visits in `positions`.

        A missing outcome is the last one recorded. Without advice, there is no deviation from it.
        """
        patient, first = self.patient[positions], self.month[positions] == 0
        outcome = pd.Series(self.outcome).groupby(self.patient).ffill().to_numpy()[positions]
        gap = np.where(first, 0.0, self.month[positions] - self.month[positions - 1])
        advised = np.where(
            first | np.isnan(self.advised[positions - 1]), gap, self.advised[positions - 1]
        )
        covariates = {name: values[patient] for name, values in self.covariates.items()}
        return covariates, Visit(self.month[positions], outcome, advised, gap)

    def first_outcome(self) -> np.ndarray:
        """Return each patient's first recorded outcome [patients], or NaN if they have none."""
        return pd.Series(self.outcome).groupby(self.patient).first().to_numpy()


def read_visits(
    table: pd.DataFrame,
    columns: Mapping[str, str] | None = None,
    covariates: Sequence[str] | None = None,
    coding: Sequence[Covariate] | None = None,
    endings: Endings | None = None,
) -> VisitTable:
    """Check a table of visits.

    Args:
        columns: Our column names mapped to the user's, such as {"outcome": "bili"}.
        covariates: The baseline covariates' names, "all" or "none".
        coding: That of a saved policy, in place of `covariates`.
        endings: How the table marks deaths and leavings.
    """
    table = labelled(table, "the visits")
    if table.empty:
        raise InputError(f"{source(table)} has no rows. Give one row for each visit.")
    names, notes = (
        _find_columns(table, columns or {}, strict=coding is None),
        list(table.attrs.get("notes", ())),
    )
    patient, ids = pd.factorize(read.ids(table, names["patient_id"]), sort=True)
    if len(ids) > MAX_PATIENTS:
        raise InputError(
            f"{source(table)} has {len(ids):,} patients, over the limit of {MAX_PATIENTS:,}. Use "
            "a sample."
        )
    time_name = next(name for name in TIMES if name in names)
    month = _months(table, time_name, names[time_name])
    order = np.lexsort((month, patient))
    if (np.diff(order)[np.diff(patient[order]) == 0] < 0).any():
        notes.append("Some visits were out of order, and were sorted by time.")
    table, patient, month = table.iloc[order], patient[order], month[order]
    _check_sequence(table, names, patient, month)

    endings = endings or Endings()
    marks = endings.marks(table, patient, strict=coding is None)
    outcome, worst = _outcomes(table, names["outcome"], marks, endings)
    stated = np.full(len(table), np.nan)
    later: dict[str, str] = {}
    if coding is None:
        taken = [*names.values(), *endings.columns(table).values()]
        if endings.time:
            taken.append(require_column(table, endings.time))
            stated = _end_months(table, time_name, taken[-1], month)
        time = month if time_name == "month" else month * DAYS_IN_A_MONTH
        others = [header for header in table.columns if header not in taken]
        chosen, later = Courses(table, patient, time, outcome).choose(others, covariates)
        coding = learn_coding(table, patient, chosen, notes)
    start = month[np.searchsorted(patient, patient)]
    visits = VisitTable(
        ids=pd.Index(
            table[names["patient_id"]][np.diff(patient, prepend=-1) > 0], name="patient_id"
        ),
        patient=patient,
        month=month - start,
        outcome=outcome,
        advised=_advice(table, names.get("recommended")),
        covariates=encode(table, patient, coding, notes),
        coding=coding,
        ends=ends_of(marks, patient, month - start, stated - start),
        worst_outcome=worst,
        later_columns=later,
        notes=tuple(notes),
    )
    return _before_endings(visits)


def _outcomes(
    table: pd.DataFrame, column: str, marks: np.ndarray, endings: Endings
) -> tuple[np.ndarray, float]:
    """Return the outcomes [rows], without any codes for endings, and the worst outcome."""
    coded = np.isin(marks, [kind for kind, at in endings.columns(table).items() if at == column])
    outcome = np.full(len(table), np.nan)
    outcome[~coded] = read.numbers(table[~coded], column)
    least, worst = pd.Series(outcome).agg(["min", "max"])
    # 4 after grades 1 to 3 is a grade, but 99 is only a code.
    codes = pd.to_numeric(table[column][coded & (marks == "death")], errors="coerce")
    return outcome, float(max([worst, *codes[codes <= 2 * worst - least].unique()]))


def _end_months(table: pd.DataFrame, unit: str, column: str, month: np.ndarray) -> np.ndarray:
    """Return the stated end of each row's course [rows], or NaN. `unit` is one of `TIMES`."""
    given, ends = read.labels(table, column).notna().to_numpy(), np.full(len(table), np.nan)
    if given.any():
        ends[given] = _months(table[given], unit, column)
    problem = ", which is before this visit. Give the end in the same unit as the visits' times."
    refuse(table, column, ends < month - 1e-3, problem)
    return ends


def _before_endings(visits: VisitTable) -> VisitTable:
    """Leave out the rows that record an ending, which are not visits, and say so."""
    ends = visits.ends.iloc[visits.patient]
    is_ending = (ends["kind"] != "").to_numpy() & (visits.month >= ends["month"].to_numpy() - 1e-3)
    kept = ~is_ending | (visits.month == 0)
    counts, notes = visits.ends["kind"].value_counts(), list(visits.notes)
    for kind, verb in {"death": "died", "leaving": "left"}.items():
        if kind in counts:
            notes.append(f"{counts[kind]:,} patients {verb}, and get no appointment.")
    if not kept.all():
        notes.append(f"{np.sum(~kept):,} rows date a death or a leaving, and are not visits.")
    arrays = {
        name: getattr(visits, name)[kept] for name in ("patient", "month", "outcome", "advised")
    }
    return replace(visits, **arrays, notes=tuple(notes))


def _find_columns(table: pd.DataFrame, theirs: Mapping[str, str], strict: bool) -> dict[str, str]:
    """Map our names to the table's headers. Unless `strict`, a mapped column may be absent."""
    if unknown := [name for name in theirs if name not in NAMES]:
        raise InputError(
            f"--column names {some(unknown)}. The columns to map are {some(NAMES, 9)}."
        )
    mapped = {
        ours: (require_column if strict else find_column)(table, name)
        for ours, name in theirs.items()
    }
    timed = any(mapped.get(name) for name in TIMES)
    found = {
        name: mapped.get(name) or find_column(table, name)
        for name in NAMES
        if name in mapped or not (timed and name in TIMES)
    }
    names = {ours: header for ours, header in found.items() if header}
    for needed in ("patient_id", "outcome"):
        names[needed] = names.get(needed) or require_column(table, needed)
    if not names.keys() & set(TIMES):
        raise InputError(
            f"{source(table)} has no column of times. Add `month` or `day` (since baseline), or "
            "`date`, or map one with --column."
        )
    # Beside a date, `month` or `day` could be part of the calendar: neither a time nor a covariate.
    if "date" in names:
        names = {
            ("beside " + ours if ours in ("month", "day") else ours): header
            for ours, header in names.items()
        }
    return names


def _months(table: pd.DataFrame, name: str, column: str) -> np.ndarray:
    if name == "date":
        return days(table, column) / DAYS_IN_A_MONTH
    values = read.numbers(table, column)
    refuse(table, column, np.isnan(values), ". Give every visit its time, or remove the row.")
    refuse(table, column, values < 0, ", a negative gap from baseline. Count from the first visit.")
    return values / DAYS_IN_A_MONTH if name == "day" else values


def _check_sequence(
    table: pd.DataFrame, names: Mapping[str, str], patient: np.ndarray, month: np.ndarray
) -> None:
    returning = np.diff(patient, prepend=-1) == 0
    for position in np.flatnonzero(returning & (np.diff(month, prepend=0) == 0))[:1]:
        raise InputError(
            f"{where(table, position)}: a duplicate visit, with the same patient and time as "
            f"{row_name(table, position - 1)}. Remove one, or merge them."
        )
    if "gap" in names:
        refuse(
            table,
            names["gap"],
            read.numbers(table, names["gap"]) < 0,
            ", a negative gap. Correct the times.",
        )
    if "visit" in names:
        number = pd.to_numeric(table[names["visit"]], errors="coerce").to_numpy(
            float, na_value=np.nan
        )
        problem = (
            ", but a higher visit number has an earlier time: a negative gap. Correct one of them."
        )
        refuse(table, names["visit"], returning & (np.diff(number, prepend=0) < 0), problem)


def _advice(table: pd.DataFrame, column: str | None) -> np.ndarray:
    if column is None:
        return np.full(len(table), np.nan)
    advised = read.numbers(table, column)
    problem = (
        f", a zero, negative or overlong gap. Give up to {MAX_ADVICE} months, or leave it empty."
    )
    refuse(table, column, (advised <= 0) | (advised > MAX_ADVICE), problem)
    return advised
