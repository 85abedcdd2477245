"""A learned treatment rule, and the evidence on it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.policy import Policy
from spatial_dtr.ddrowl.data.treatments import TreatmentData
from spatial_dtr.ddrowl.policies import ArmPolicy, RulePolicy, Verdict
from spatial_dtr.ddrowl.survival.outcome import Survival
from spatial_dtr.ddrowl.value import estimators
from spatial_dtr.ddrowl.value.estimators import Value
from spatial_dtr.ddrowl.value.explanations import SurrogateTree
from spatial_dtr.ddrowl.value.holdout import HeldOut
from spatial_dtr.ddrowl.value.intervals import Evidence, Term, surprises_in

SHARES = np.linspace(0, 1, 11)


@dataclass(frozen=True, eq=False)
class Rule:
    """A learned treatment rule, with its value on people whom it had not seen.

    Values are mean outcomes, as recorded, or for a censored time its restricted means. A gain is
    positive where the rule is better. `policy` decides for new people, and `recommendations` is
    its advice for those in the table.
    """

    learned: RulePolicy  # the policy, before it was judged
    recommendations: pd.DataFrame
    data: TreatmentData
    held_out: HeldOut
    tree: SurrogateTree
    covariates: list[str]  # those that were shuffled
    max_treated: float | None
    description: dict[str, Any]  # of the fit, for the summary
    notes: tuple[str, ...]
    synthetic: bool
    inputs: tuple[Path, ...] = ()  # the files that were read
    survival: Survival | None = None  # if the outcome is a censored time

    @cached_property
    def value(self) -> Value:
        """The mean outcome if everyone followed the rule."""
        return self._value(self.held_out.advised)

    @cached_property
    def arms(self) -> dict[Any, Value]:
        """The value of giving everyone each arm."""
        return {name: self._value(n) for n, name in enumerate(self.data.arm_labels)}

    @cached_property
    def plain_means(self) -> dict[Any, Value]:
        """The mean outcome of the people who received each arm, with no adjustment."""
        data = self.data
        outcome = data.sign * (self.survival.unadjusted if self.survival else data.outcome)
        means = np.bincount(data.arm, outcome) / np.bincount(data.arm)
        surprises = surprises_in(outcome - means[data.arm])
        return {
            name: self._recorded(
                Evidence.of_mean(outcome[data.arm == n], means[n]).value_of([(1, 0)], surprises)
            )
            for n, name in enumerate(data.arm_labels)
        }

    @cached_property
    def gains(self) -> dict[Any, Value]:
        """The paired gain over giving everyone each arm."""
        return {name: self._gain_over((1, n)) for n, name in enumerate(self.data.arm_labels)}

    @cached_property
    def gains_within_cap(self) -> dict[Any, Value]:
        """The gain over each policy that needs no covariates.

        Under a cap, such a policy gives its arm by lot to as many as the cap allows.
        """
        if (share := self.max_treated) is None:
            return self.gains
        return {
            name: self._gain_over((share, n), (1 - share, self.data.control or 0))
            for n, name in enumerate(self.data.arm_labels)
        }

    @property
    def shows_gain(self) -> bool:
        """Whether the 95% interval of each of `gains_within_cap` is above 0."""
        return all(gain.low > 0 for gain in self.gains_within_cap.values())

    @property
    def policies(self) -> dict[str, Policy]:
        """The `rule`, and the best `fixed` arm that everyone could be given."""
        fixed = ArmPolicy(self.verdict.fixed_arm, self.policy.id_name, self.policy.control)
        return {"rule": self.policy, "fixed": fixed}

    @cached_property
    def policy(self) -> RulePolicy:
        """Decides for new people, and repeats the verdict whenever it does."""
        return replace(self.learned, verdict=self.verdict)

    @cached_property
    def verdict(self) -> Verdict:
        gain = min(self.gains_within_cap.values(), key=lambda each: each.low)
        best = min(self.gains, key=lambda name: self.gains[name].estimate)
        if self.max_treated is not None and self.max_treated < 1:
            best = self.data.arm_labels[self.data.control or 0]
        return Verdict(self.shows_gain, gain.estimate, gain.low, gain.high, best)

    @property
    def importance(self) -> pd.DataFrame:
        """By covariate: the share of advice `changed` by shuffling it, and the value lost."""
        rows = [
            (name, np.mean(advice != self.held_out.advised), *self._gain_over((1, advice)))
            for name, advice in zip(
                self.covariates, np.moveaxis(self.held_out.shuffled, -1, 0), strict=True
            )
        ]
        table = pd.DataFrame(rows, columns=["covariate", "changed", *Value._fields])
        return table[table["changed"] > 0].sort_values(
            "changed", ascending=False, ignore_index=True
        )

    @property
    def curve(self) -> pd.DataFrame:
        """The value of treating each `share` of people, starting with those who gain most."""
        held_out, control = self.held_out, self.data.control or 0
        rows = [
            (share, *self._value(np.where(held_out.rank < share, held_out.best_treatment, control)))
            for share in SHARES.round(2)
        ]
        return pd.DataFrame(rows, columns=["share", *Value._fields])

    @property
    def weighted_values(self) -> dict[str, Value]:
        """The values by the estimators of the paper's Appendix C, which use no outcome model."""
        held_out, outcome = self.held_out, self.data.outcome
        weights = estimators.agreement_weights(self.data.arm, held_out.advised, held_out.propensity)
        count = int(held_out.fold.max()) + 1
        folds = [
            (outcome[fold == n], each[fold == n])
            for fold, each in zip(held_out.fold, weights, strict=True)
            for n in range(count)
        ]
        values = {"cross_validated": estimators.cross_validated_value(folds, count)}
        if len(weights) > 1:
            values["test"] = estimators.repeated_test_value([(outcome, each) for each in weights])
        return {name: each.within(*self._range) for name, each in values.items()}

    def summary(self) -> dict[str, Any]:
        """Return the content of summary.json."""
        data, advised = self.data, self.recommendations["recommended"]
        names = list(map(str, data.arm_labels))
        return {
            **self.description,
            "synthetic": self.synthetic,
            "minimise": data.minimise,
            "binary": bool(np.isin(data.outcome, (0, 1)).all()),
            "survival": self.survival and self.survival.summary(self.held_out),
            "people": len(advised),
            "people_used": len(data.arm),
            "control": None if data.control is None else names[data.control],
            "max_treated": self.max_treated,
            "value": self.value._asdict(),
            "shows_gain": self.shows_gain,
            "arms": {
                str(name): {
                    **self.arms[name]._asdict(),
                    "plain": self.plain_means[name]._asdict(),
                    "gain": self.gains[name]._asdict(),
                    "gain_within_cap": self.gains_within_cap[name]._asdict(),
                    "received": int(np.sum(data.arm == n)),
                    "advised": int(np.sum(advised == name)),
                }
                for n, name in enumerate(data.arm_labels)
            },
            "weighted_value": {name: each._asdict() for name, each in self.weighted_values.items()},
            "curve": self.curve.to_dict("records"),
            "importance": self.importance.to_dict("records"),
            "tree": {
                "leaves": [leaf | {"arm": names[leaf["arm"]]} for leaf in self.tree.leaves()],
                "agreement": float(np.mean(self.held_out.by_tree == self.held_out.advised)),
                "loss": self._gain_over((1, self.held_out.by_tree))._asdict(),
            },
            "folds": int(self.held_out.fold.max()) + 1,
            "repeats": len(self.held_out.fold),
            "notes": list(self.notes),
        }

    @cached_property
    def _evidence(self) -> Evidence:
        data, held_out = self.data, self.held_out
        residual = data.sign * data.outcome - held_out.expected
        return Evidence(held_out.scores, data.arm, held_out.propensity, residual)

    @cached_property
    def _surprises(self) -> tuple[float, float]:
        return surprises_in(self._evidence.residual)

    @cached_property
    def _range(self) -> tuple[float, float]:
        if self.survival:
            return 0.0, self.survival.horizon
        return float(self.data.outcome.min()), float(self.data.outcome.max())

    def _value(self, advice: int | np.ndarray) -> Value:
        return self._recorded(self._evidence.value_of([(1, advice)], self._surprises))

    def _recorded(self, value: Value) -> Value:
        """Turn a value on which higher is better into one of the outcome as it was recorded."""
        return (value.negated() if self.data.minimise else value).within(*self._range)

    def _gain_over(self, *others: Term) -> Value:
        """The rule's gain over a mixture of `others`."""
        terms = [(1, self.held_out.advised), *((-share, advice) for share, advice in others)]
        width = self._range[1] - self._range[0]
        return self._evidence.value_of(terms, self._surprises).within(-width, width)
