"""Choose the baseline covariates, and notice columns that were filled in later."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.columns import labels, numbers_or_labels
from spatial_dtr.inputs.lookup import require_column, source
from spatial_dtr.recall.covariates import MAX_LEVELS

# Of a column's variance, the share that how each record ends must explain, and the F statistic.
TELLING_SHARE, TELLING_F = 0.15, 12
FOLLOW_UP_CORRELATION = 0.8
IS_FOLLOW_UP = "it follows the time of each patient's last visit"


@dataclass(frozen=True, eq=False)
class Courses:
    """The `table`, sorted by patient and time, with each row's `patient`, `time` and `outcome`.

    Times are as the table has them. Dates are in days.
    """

    table: pd.DataFrame
    patient: np.ndarray
    time: np.ndarray
    outcome: np.ndarray

    def choose(
        self, others: Sequence[str], covariates: Sequence[str] | None
    ) -> tuple[list[str], dict[str, str]]:
        """Return the `covariates` among the `others`, and why any of them looks learned later.

        `covariates` are names, "all" or "none". They must be given if there are other columns.
        """
        if covariates is None and others:
            later = "".join(
                f" {name} looks learned later: {why}." for name, why in self._later(others).items()
            )
            raise InputError(
                f"{source(self.table)} has other columns: {some(others, 40)}. Name those that were "
                "known at each patient's first visit, with --covariates A,B, or give --covariates "
                f"all or none. A column that was learned later would leak the future.{later}"
            )
        names = (
            {"all": others, "none": ()}[covariates] if isinstance(covariates, str) else covariates
        )
        chosen = list(dict.fromkeys(require_column(self.table, name) for name in names or ()))
        if taken := [header for header in chosen if header not in others]:
            raise InputError(f"{some(taken)} is already in the model, so it cannot be a covariate.")
        reasons = self._later(chosen)
        if leaks := [name for name, why in reasons.items() if why == IS_FOLLOW_UP]:
            raise InputError(
                f"{source(self.table)}: {some(leaks)} cannot be a baseline covariate, since "
                f"{IS_FOLLOW_UP}. Name the others with --covariates. If it dates a death or a "
                "leaving, give it to --end-time."
            )
        return chosen, reasons

    def _later(self, columns: Sequence[str]) -> dict[str, str]:
        return {column: why for column in columns if (why := self._reason(column))}

    def _reason(self, column: str) -> str | None:
        try:
            values = numbers_or_labels(self.table, column)
        except InputError:  # refused later, if it is used
            values = labels(self.table, column)
        by_patient, times = values.groupby(self.patient), pd.Series(self.time).groupby(self.patient)
        first = by_patient.first()
        if values[np.diff(self.patient, prepend=-1) > 0].count() < first.count() / 2:
            return "it is mostly empty at first visits"
        if (by_patient.nunique() > 1).mean() > 0.05 or first.nunique() < 2:
            return None  # measured at each visit, so its first value is a baseline
        if first.dtype == float:
            if _is_follow_up(first, times.last(), times.last() - times.first()):
                return IS_FOLLOW_UP
            first = first.rank() if first.nunique() > 5 else first
        elif first.nunique() > MAX_LEVELS:
            return None
        if self._tells_the_end(first, times.last() - times.first()):
            return "it tells how each patient's record ends, as a final status would"
        return None

    def _tells_the_end(self, first: pd.Series, followed: pd.Series) -> bool:
        """Whether follow-up and the last outcome explain `first` [patients], given earlier ones."""
        outcomes = pd.Series(self.outcome).groupby(self.patient)
        before_last = outcomes.shift().groupby(self.patient).last().fillna(outcomes.first())
        ranks = pd.concat([outcomes.first(), before_last, outcomes.last(), followed], axis=1).rank()
        known = ranks.notna().all(axis=1) & first.notna()
        terms = np.column_stack([np.ones(known.sum()), ranks[known]])
        is_measure = first.dtype == float and first.nunique() > 5
        values = (first.to_frame() if is_measure else pd.get_dummies(first))[known].to_numpy(float)
        without, full = (
            np.sum((values - each @ np.linalg.lstsq(each, values)[0]) ** 2, axis=0) + 1e-9
            for each in (terms[:, :3], terms)
        )
        share, f = 1 - full / without, (without / full - 1) * (len(terms) - 5) / 2
        return bool(np.any((share > TELLING_SHARE) & (f > TELLING_F)))


def _is_follow_up(values: pd.Series, last: pd.Series, followed: pd.Series) -> bool:
    """Whether `values` [patients] are the follow-up in some unit, or a time soon after its end."""
    if followed.nunique() < 2:
        return False
    together = values.corr(followed, "spearman")
    never_earlier = (values >= last - 1e-3).mean() > 0.95
    return together > (FOLLOW_UP_CORRELATION if never_earlier else 0.98)
