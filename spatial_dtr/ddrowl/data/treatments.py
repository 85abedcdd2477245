"""The arm that each person received and the outcome that followed, checked for learning."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.ddrowl.data import arms
from spatial_dtr.ddrowl.data.cleaning import Cleaning
from spatial_dtr.ddrowl.data.people import People
from spatial_dtr.ddrowl.options import RuleOptions
from spatial_dtr.inputs.columns import SMALLEST_GROUP, text_of
from spatial_dtr.inputs.lookup import source
from spatial_dtr.inputs.names import Names

FEWEST_PEOPLE = 50
_EVENTS = ("yes", "y", "true", "oui", "vrai")


class Status(NamedTuple):
    """The `column` that makes the outcome a censored time, and its `labels` for the event."""

    column: str
    labels: list[str]
    ended: np.ndarray  # [people] 1 for the event, 0 for censoring, NaN if unknown

    def take(self, rows: np.ndarray) -> "Status":
        return self._replace(ended=self.ended[rows])


@dataclass(frozen=True, eq=False)
class TreatmentData:
    """The people with a known arm and outcome.

    `arm` [people] holds positions in `arm_labels`, as `control` does. `outcome` [people] is as
    recorded, and times `sign` it is higher where it is better.
    """

    people: People
    arm: np.ndarray
    outcome: np.ndarray
    known_propensity: np.ndarray | None  # [people, arms] in a trial
    arm_labels: list[Any]
    control: int | None
    minimise: bool
    status: Status | None = None  # while the outcome is still a censored time

    @property
    def sign(self) -> int:
        return -1 if self.minimise else 1

    def take(self, rows: np.ndarray) -> "TreatmentData":
        known = self.known_propensity
        return replace(
            self,
            people=self.people.take(rows),
            arm=self.arm[rows],
            outcome=self.outcome[rows],
            known_propensity=None if known is None else known[rows],
            status=self.status and self.status.take(rows),
        )


def read_treatments(
    table: pd.DataFrame,
    columns: tuple[str, str],
    propensity: Any,
    cleaning: Cleaning,
    options: RuleOptions,
    notes: list[str],
    learned: list[Any] | None = None,
    status: Status | None = None,
) -> tuple[TreatmentData, np.ndarray]:
    """Read arms and outcomes. Return the data, and the rows [people] that have both.

    `columns` are the headers of the arm and of the outcome. The caller fills in `people`. To
    evaluate a rule, pass the arms that it `learned`: the people may then be few, and must be in
    those arms. With a `status`, an outcome is known only where that is.
    """
    treatment, outcome_name = columns
    arm_labels, arm = _arms(table, treatment, cleaning, notes)
    outcome = _outcome(table, outcome_name, cleaning, None if status else options.event, notes)
    if status:
        outcome = np.where(np.isnan(status.ended), np.nan, outcome)
    rows = np.flatnonzero((arm >= 0) & ~np.isnan(outcome))
    if learned:
        arm, arm_labels = (
            np.array([arms.position(learned, name) for name in arm_labels])[arm],
            learned,
        )
    else:
        arms.require_people(table, treatment, arm_labels, arm[rows])
        _require_outcomes(table, outcome_name, outcome[rows])
    if len(rows) < len(table):
        lacking = f"{outcome_name}, no {status.column}" if status else outcome_name
        notes.append(
            f"{len(table) - len(rows):,} people have no {lacking} or no {treatment}. They get "
            "advice, but the rule and its value come from the others."
        )
    control, known = arms.find_control(arm_labels, options.control), None
    if control is None and options.max_treated is not None:
        raise InputError(f"Say with --control which of {some(arm_labels, 12)} is no treatment.")
    if propensity is not None:
        by_person = np.shape(propensity)[:1] == (len(table),)
        given = np.asarray(propensity)[rows] if by_person else propensity
        known = arms.known_propensity(given, arm[rows], arm_labels, control, notes)
    data = TreatmentData(
        People({}), arm[rows], outcome[rows], known, arm_labels, control, options.minimise
    )
    return replace(data, status=status and status.take(rows)), rows


def _arms(
    table: pd.DataFrame, name: str, cleaning: Cleaning, notes: list[str]
) -> tuple[list[Any], np.ndarray]:
    """As `read_arms`, less the codes for unknown, unless fewer than two arms would be left."""
    if cleaning.codes_of(name):
        coded: list[str] = []
        values = Cleaning(cleaning.codes).read(table, name, coded, False)
        if coded and pd.Series(values).nunique() > 1:
            table = table[[name]].astype(object).mask(pd.isna(values)[:, None])
            notes += coded
    return arms.read_arms(table, name)


def _require_outcomes(table: pd.DataFrame, name: str, outcome: np.ndarray) -> None:
    if len(outcome) < FEWEST_PEOPLE:
        raise InputError(
            f"{source(table)} has {len(outcome)} people with an arm and an outcome, and a rule "
            f"needs at least {FEWEST_PEOPLE}."
        )
    if np.ptp(outcome) == 0:
        raise InputError(
            f"{source(table)}: {name} is constant, so no arm can do better than another. "
            "Name another outcome."
        )
    if (events := len(outcome) - np.unique(outcome, return_counts=True)[1].max()) < SMALLEST_GROUP:
        raise InputError(
            f"{source(table)}: {name} is the same for all but {events} people, and a rule needs at "
            f"least {SMALLEST_GROUP} who differ. Name a commoner outcome."
        )


def _outcome(
    table: pd.DataFrame, name: str, cleaning: Cleaning, event: Any, notes: list[str]
) -> np.ndarray:
    """Return the outcome [people] as numbers. Of labels, the `event` is 1 and the rest are 0."""
    values = cleaning.read(table, name, notes, None if event is None else False)
    if values.dtype == float:
        return values
    levels = sorted(pd.Series(values).dropna().unique())
    if event is None and len(levels) > SMALLEST_GROUP:
        return cleaning.read(table, name, notes, True)  # refuses the first that is no number
    if event is None:
        events = [each for each in levels if each in _EVENTS]
    else:
        events = Names(levels, "outcome").matches(text_of(event).casefold())
    if len(levels) > 1 and (len(events) != 1 or (event is None and len(levels) > 2)):
        raise InputError(
            f"{source(table)}: {name} holds {some(levels)}. Give numbers, or say with --event "
            "which of these counts as 1."
        )
    notes += [f"{name} counts as 1 where it is {each!r}, and as 0 elsewhere." for each in events]
    return np.where(pd.isna(values), np.nan, np.isin(values.astype(str), events))
