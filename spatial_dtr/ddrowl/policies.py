"""Treatment rules, on the shared policy interface."""

from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.policy import Policy
from spatial_dtr.ddrowl.data.arms import position
from spatial_dtr.ddrowl.data.cleaning import as_table
from spatial_dtr.ddrowl.data.encoding import Encoder
from spatial_dtr.ddrowl.data.ids import optional_ids
from spatial_dtr.ddrowl.data.people import People, TableLayout
from spatial_dtr.ddrowl.data.preparation import Preparation
from spatial_dtr.ddrowl.imaging.reduction import Reduction
from spatial_dtr.ddrowl.networks.decision import (
    DecisionFunction,
    DecisionRule,
    TreatmentCap,
    advantage,
)
from spatial_dtr.ddrowl.places import Places
from spatial_dtr.inputs.columns import text_of

UNJUDGED = (
    "This policy holds no verdict on whether personalising shows a gain. Check the report that "
    "came with it, if there is one, before you use it."
)


class Verdict(NamedTuple):
    """How a rule did on unseen people, against its closest rival that needs no covariates.

    `low` to `high` is the 95% interval of its `gain`. `fixed_arm` is the best arm for everyone.
    """

    shows_gain: bool
    gain: float
    low: float
    high: float
    fixed_arm: Any

    def __str__(self) -> str:
        gain = f"{self.gain:.3g} (95% interval {self.low:.3g} to {self.high:.3g})"
        if self.shows_gain:
            return f"Personalising showed a gain when this rule was learned, of {gain}."
        return (
            f"Personalising showed no gain when this rule was learned: its gain was {gain}. The "
            "data gave no firm reason to use it instead of giving everyone "
            f"{some([self.fixed_arm])}, which is what policy_fixed.json in the same folder does."
        )


class TreatmentPolicy(Policy):
    """Gives each person an arm. `control` is the arm that is no treatment, if that is known."""

    control: Any

    @property
    @abstractmethod
    def id_name(self) -> str | None: ...

    @abstractmethod
    def _advise(self, table: pd.DataFrame, control: Any) -> tuple[pd.Series, np.ndarray]:
        """Return the advice, with its notes, and each person's gain over any `control` [people]."""

    @abstractmethod
    def _arm(self, label: Any) -> Any:
        """Return an arm's own label, from one that was typed."""

    def decide(self, table: pd.DataFrame, **cap: Any) -> pd.Series:
        """Return each person's arm, on the table's index. `attrs["notes"]` has the verdict.

        The keywords are those of `Places`. With them, no more of these people are treated than
        there are places for, and those who gain most come first.
        """
        table, places = as_table(table), Places(**cap)
        if (count := places.among(len(table))) is None:
            return self._advise(table, None)[0]
        control = self.control if places.control is None else self._arm(places.control)
        if control is None:
            raise InputError("Say with --control which arm is no treatment.")
        return places.filled(count, *self._advise(table, control), control)

    def decisions(self, table: pd.DataFrame, **cap: Any) -> pd.DataFrame:
        return self.with_ids(self.decide(table, **cap), table)

    def with_ids(self, actions: pd.Series, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table of `actions` beside each person's id, or their row if they have none."""
        ids = optional_ids(table, self.id_name) or {str(table.index.name or "row"): table.index}
        frame = pd.DataFrame({**ids, "recommended": actions.array})
        frame.attrs = actions.attrs
        return frame


def advice(names: list[Any], arms: np.ndarray, table: pd.DataFrame) -> pd.Series:
    """Return the labels of `arms` [people] on the table's index."""
    return pd.Series(pd.Index(names).take(arms), table.index, name="recommended")


@dataclass(frozen=True, eq=False)
class RulePolicy(TreatmentPolicy):
    """A learned rule. Each person's advice depends on their own row alone."""

    kind = "rule-learned"

    layout: TableLayout
    encoder: Encoder
    choose: DecisionRule
    arm_labels: list[Any]
    control: Any = None
    verdict: Verdict | None = None  # None if the rule was never judged, or was saved by 0.3.0

    @property
    def id_name(self) -> str | None:
        return self.layout.id_column

    def read(self, table: pd.DataFrame, notes: list[str]) -> People:
        """Read people from `table`, with their labels spelled as they were in training."""
        people = self.layout.read(table, self.encoder.preparation.levels, notes)
        return People(self.encoder.preparation.respelled(people.columns), people.scans)

    def _arm(self, label: Any) -> Any:
        return self.arm_labels[position(self.arm_labels, label)]

    def _advise(self, table: pd.DataFrame, control: Any) -> tuple[pd.Series, np.ndarray]:
        notes = [str(self.verdict or UNJUDGED)]
        people = self.read(table, notes)
        x, cap = self.encoder(people), self.choose.cap
        arms, gain = self.choose(x), np.zeros(len(table))
        if control is not None:
            gain = advantage(self.choose.function(x), self.arm_labels.index(control))[1]
        elif cap and (treated := np.mean(arms != cap.control)) > cap.share + 1e-9:
            notes.append(
                f"{treated:.1%} of these people are advised treatment. The threshold was set "
                f"for at most {cap.share:.1%} of the people that it was learned from. To hold a "
                "cap among these, give --max-treated or --max-people."
            )
        actions = advice(self.arm_labels, arms, table)
        actions.attrs = {
            "notes": (*notes, *self.encoder.preparation.notes(self.encoder.columns(people)))
        }
        return actions, gain

    def to_data(self) -> dict[str, Any]:
        reduction = self.encoder.reduction
        return {
            "arms": self.arm_labels,
            "layout": asdict(self.layout),
            "preparation": vars(self.encoder.preparation),
            "reduction": reduction and reduction.to_data(),
            "function": self.choose.function.to_data(),
            "cap": self.choose.cap,
            "control": self.control,
            "verdict": self.verdict and self.verdict._asdict(),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        reduction = data["reduction"] and Reduction.from_data(data["reduction"])
        return cls(
            TableLayout.from_data(data["layout"]),
            Encoder(Preparation.from_data(data["preparation"]), reduction),
            DecisionRule(
                DecisionFunction.from_data(data["function"]),
                data["cap"] and TreatmentCap(*data["cap"]),
            ),
            data["arms"],
            data["control"],
            data["verdict"] and Verdict(**data["verdict"]),
        )


@dataclass(frozen=True)
class ArmPolicy(TreatmentPolicy):
    """Everyone gets the same arm."""

    kind = "rule-fixed"

    arm: Any
    id_column: str | None = None
    control: Any = None

    @property
    def id_name(self) -> str | None:
        return self.id_column

    def _arm(self, label: Any) -> Any:
        known = (each for each in (self.arm, self.control) if text_of(each) == text_of(label))
        return next(known, label)

    def _advise(self, table: pd.DataFrame, control: Any) -> tuple[pd.Series, np.ndarray]:
        return advice([self.arm], np.zeros(len(table), int), table), np.zeros(len(table))

    def to_data(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(**data)
