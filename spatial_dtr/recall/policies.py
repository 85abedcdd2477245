"""The recall policies: a risk score with thresholds, and a fixed interval."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from spatial_dtr.core.policy import Policy
from spatial_dtr.recall.covariates import Covariate
from spatial_dtr.recall.endings import Endings
from spatial_dtr.recall.rule import RecallRule
from spatial_dtr.recall.visits import VisitTable, read_visits


@dataclass(frozen=True, eq=False)
class RecallPolicy(Policy):
    """A recall policy holds no patient's data: only how to read a table, and its rule.

    Its `warnings` from when it was learned are repeated with every decision.
    """

    column_names: Mapping[str, str]
    coding: Sequence[Covariate]
    endings: Endings = field(default=Endings(), kw_only=True)
    warnings: Sequence[str] = field(default=(), kw_only=True)

    def decide(self, table: pd.DataFrame) -> pd.Series:
        """Return the months from each patient's last visit to the next, by `patient_id`.

        Patients who have died or left get NaN.
        """
        visits = read_visits(table, self.column_names, coding=self.coding, endings=self.endings)
        advice = self.advise(visits)
        actions = advice["recommended"]
        actions.attrs["notes"] = (*self.warnings, *visits.notes, *advice.attrs.get("notes", ()))
        return actions

    def advise(self, visits: VisitTable) -> pd.DataFrame:
        """Return the months `recommended`, and any `risk` behind them, by `patient_id`.

        Where endings are declared, `ended` says why a patient has neither.
        """
        advice, kinds = self._advise_everyone(visits), visits.ends["kind"].to_numpy()
        if self.endings.declared:
            advice.loc[kinds != ""] = np.nan
            advice["ended"] = kinds
        return advice

    @abstractmethod
    def _advise_everyone(self, visits: VisitTable) -> pd.DataFrame: ...

    def to_data(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, eq=False)
class RiskPolicy(RecallPolicy):
    """Advises by a risk score. A patient with no outcome on record is given `usual_outcome`."""

    kind: ClassVar[str] = "recall-score"
    rule: RecallRule
    usual_outcome: float

    def _advise_everyone(self, visits: VisitTable) -> pd.DataFrame:
        covariates, visit = visits.known_at(visits.last)
        unknown = np.isnan(visit.outcome)
        visit = visit._replace(outcome=np.where(unknown, self.usual_outcome, visit.outcome))
        risk = self.rule.risk(self.rule.for_patients(covariates), visit)
        advice = pd.DataFrame({"recommended": self.rule.advise(risk), "risk": risk}, visits.ids)
        if unknown.any():
            advice.attrs["notes"] = [
                f"{unknown.sum():,} patients have no outcome, and are scored at the mean."
            ]
        return advice

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        saved = data["rule"]
        weights, intervals, thresholds = (
            np.array(saved[name], float) for name in ("weights", "intervals", "thresholds")
        )
        rule = RecallRule(weights, intervals, thresholds, tuple(map(tuple, saved["features"])))
        coding = [Covariate(**covariate) for covariate in data["coding"]]
        return cls(data["column_names"], coding, rule, data["usual_outcome"], **_optional(data))


@dataclass(frozen=True, eq=False)
class FixedPolicy(RecallPolicy):
    """Advises everyone the same interval."""

    kind: ClassVar[str] = "recall-fixed"
    months: float

    def _advise_everyone(self, visits: VisitTable) -> pd.DataFrame:
        return pd.DataFrame({"recommended": float(self.months)}, visits.ids)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(data["column_names"], (), data["months"], **_optional(data))


def _optional(data: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that a saved policy may lack."""
    return {"endings": Endings(**data.get("endings", {})), "warnings": data.get("warnings", ())}
