"""A learned recall policy, with the evidence for it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from spatial_dtr.core.evaluation import INTERVAL, Evaluation, Gain
from spatial_dtr.recall.mixture import Mixture
from spatial_dtr.recall.options import RecallOptions
from spatial_dtr.recall.policies import RecallPolicy, RiskPolicy
from spatial_dtr.recall.visit_effect import VisitEffect


@dataclass(frozen=True, eq=False, repr=False)
class Recall:
    """A learned risk score, with its advice and its gain over a fixed interval.

    Times are in months, lower values are better, and intervals hold 90%.

    Only `recommendations` and `fit` hold single patients.

    Attributes:
        recommendations: By `patient_id`: the months `recommended` until the next, and `risk`.
            Both are NaN for those who have died or left, as `ended` then says.
        policies, evaluations, actual_intervals, visits_a_year: Of the "score" and of the "fixed"
            interval. An evaluation has one outcome for each posterior draw, and its cost is the
            mean advised interval.
        ended: Likewise, the shares with a "death" or a "leaving" by the horizon, if declared.
        visit_effect: The evidence that visits change the outcome. The score is credited with its
            gain in that share of the draws, and with none in the rest.
        extrapolated: The intervals on offer that the records do not support. With any, the score
            is credited with no gain.
        supported_months: The intervals, in whole months, that the records support.
        weights: By feature: `weight` in the feature's own units, and `relative` for the feature
            over its sd. Each has unit length, and `_low` and `_high` unless `weight_draws` is 0.
        frontier: By `mean_interval`: the value of the best `score` at that limit, and of `fixed`.
        groups: By group: `patients`, `share`, `first_outcome`, `late_by` (actual less advised gap),
            `effect_of_a_month` on the next outcome, the score's `mean_interval` and `gain`, and
            `mean <covariate>`. Groups under 10 patients or 1% are left out.
        trajectories: `group`, `policy`, `month`, and the mean simulated `outcome`.
        gaps: By advised interval: `returns`, and the actual gap's `low` (10%), `lower_quartile`,
            `median`, `upper_quartile` and `high` (90%). Empty without recorded advice.
        checks: By statistic of the return visits: `observed` and `simulated`.
        histogram: `from`, `to`, and the `observed` and `simulated` shares of outcomes. The end bins
            take all beyond them.
    """

    recommendations: pd.DataFrame
    policies: dict[str, RecallPolicy]
    evaluations: dict[str, Evaluation]
    actual_intervals: dict[str, float]
    visits_a_year: dict[str, float]
    ended: dict[str, dict[str, float]]
    weights: pd.DataFrame
    frontier: pd.DataFrame
    groups: pd.DataFrame
    trajectories: pd.DataFrame
    gaps: pd.DataFrame
    checks: pd.DataFrame
    histogram: pd.DataFrame
    fit: Mixture
    options: RecallOptions
    notes: tuple[str, ...]
    visit_effect: VisitEffect
    extrapolated: tuple[float, ...]
    supported_months: tuple[float, ...]
    seconds: float
    inputs: tuple[Path, ...] = ()  # the files that were read

    @property
    def policy(self) -> RiskPolicy:
        return cast(RiskPolicy, self.policies["score"])

    @property
    def gain(self) -> Gain:
        """The posterior of the fall in value, from the fixed interval to the score."""
        return self.evaluations["score"].gain_over(self.evaluations["fixed"])

    @property
    def shows_gain(self) -> bool:
        return self.gain.low > 0 and self.shows_effect and not self.extrapolated

    @property
    def shows_effect(self) -> bool:
        """Whether the records show that visits change the outcome, without which none can gain."""
        return self.visit_effect.chance >= INTERVAL[1]

    @property
    def support(self) -> str:
        """A sentence on which intervals the records support."""
        months = np.array(self.supported_months, int)
        if not len(months):
            return "The records support no interval."
        runs = np.split(months, np.flatnonzero(np.diff(months) > 1) + 1)
        spans = [f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs]
        return f"The records support intervals of {' and '.join(spans)} months."

    @property
    def warnings(self) -> tuple[str, ...]:
        """What anyone who uses the score must know."""
        found = [
            f"{column} looks learned after the first visit: {why}. If it was, the score and its "
            "gain are false. Leave it out of --covariates, or give it to --death or --leaving."
            for column, why in self.fit.visits.later_columns.items()
        ]
        if self.extrapolated:
            months = " or ".join(f"{each:g}" for each in self.extrapolated)
            found.append(
                f"Hardly anyone had a routine interval near {months} months, so no gain can be "
                f"estimated. {self.support} Choose --intervals among those."
            )
        if not self.shows_gain:
            cause = "" if self.shows_effect else "The records do not show that visits help. "
            found.append(
                f"No gain is shown over {self.options.mean_interval:g} months for everyone. {cause}"
                "There is no firm reason to follow the score; policy_fixed.json advises that "
                "interval."
            )
        return tuple(found)

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        rule, options = self.policy.rule, self.options
        ends = self.fit.visits.ends["kind"]
        policies = {
            name: {
                "value": result.value,
                "se": result.se,
                "mean_interval": result.cost,
                "mean_actual_interval": self.actual_intervals[name],
                "visits_a_year": self.visits_a_year[name],
                **self.ended[name],
            }
            for name, result in self.evaluations.items()
        }
        return {
            "synthetic": options.synthetic,
            "model": options.model,
            "reward": options.reward,
            "horizon": options.horizon,
            "seed": options.seed,
            "patients": len(self.recommendations),
            "visits": len(self.fit.visits.month),
            "censored": self.fit.specification.censored,
            "action": "advised interval" if self.fit.visits.has_advice else "actual gap",
            "policies": policies,
            "gain": asdict(self.gain),
            "shows_gain": self.shows_gain,
            "visit_effect": asdict(self.visit_effect),
            "covariates": [each.column for each in self.policy.coding],
            "endings": {kind: int(np.sum(ends == kind)) for kind in options.endings.declared},
            "death_value": self.fit.death_value if options.death else None,
            "weights": self.weights["weight"].to_dict(),
            "weight_details": self.weights.to_dict("index"),
            "intervals": rule.intervals,
            "extrapolated": self.extrapolated,
            "supported_months": self.supported_months,
            "thresholds": rule.thresholds,
            "frontier": self.frontier.reset_index().to_dict("records"),
            "groups": len(self.groups),
            "checks": self.checks.to_dict("index"),
            "diagnostics": asdict(self.fit.mixing)
            | {"truncation": self.fit.truncation, "last_weight": self.fit.last_weight},
            "warnings": self.warnings,
            "notes": self.notes,
            "seconds": self.seconds,
        }
