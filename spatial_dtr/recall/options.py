"""The choices that a user can make, checked before any long work starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from spatial_dtr.core.choices import require_choice, require_names, require_range
from spatial_dtr.core.errors import InputError
from spatial_dtr.recall.endings import Endings
from spatial_dtr.recall.mixture import MAX_ITERATIONS, Model
from spatial_dtr.recall.rollouts import MAX_VISITS, Goal, Reward

MAX_INTERVALS = 8


@dataclass(frozen=True, kw_only=True)
class RecallOptions:
    """The keywords of `learn_recall`. Times are in months.

    Attributes:
        intervals: The intervals that may be advised.
        mean_interval: The cost limit: the mean, over patients, of each one's mean advised interval.
        reward: The patient's mean outcome over "time", its "average" over visits, or its "change".
        horizon: How far ahead the reward looks.
        model: The "mixture", or one "gaussian" group.
        columns: Our column names mapped to the user's, such as {"outcome": "bili"}.
        covariates: The baseline covariates' names, "all" or "none". Needed if there are other
            columns.
        death, leaving: The column and values that mark each, such as "status=2" or "status=1,3".
        end_time: The column that dates the end of each course. By default, the marked row does.
        death_value: The outcome that the dead count as having. By default, the worst on record.
        features: Of the risk score: covariates, `previous`, `deviation`, `a*b`, `a^2` or "default".
        compliance, progression: The regressions' terms, likewise, with `advised` and `gap`.
        weight_draws: For how many posterior draws to repeat the search; 0 skips that.
        max_iterations: Of each chain, before a fit is refused.
        seed: Fixes every random number.
        synthetic: Label the results as coming from synthetic data.
    """

    intervals: Sequence[float] = (3.0, 9.0)
    mean_interval: float = 6.0
    reward: Reward = "time"
    horizon: float = 60.0
    model: Model = "mixture"
    columns: Mapping[str, str] = field(default_factory=dict)
    covariates: Sequence[str] | None = None
    death: str | None = None
    leaving: str | None = None
    end_time: str | None = None
    death_value: float | None = None
    features: Sequence[str] = ("default",)
    compliance: Sequence[str] = ("default",)
    progression: Sequence[str] = ("default",)
    weight_draws: int = 40
    max_iterations: int = MAX_ITERATIONS
    seed: int = 0
    synthetic: bool = False

    def __post_init__(self) -> None:
        require_choice("reward", self.reward, Reward)
        require_choice("model", self.model, Model)
        for name in ("features", "compliance", "progression"):
            require_names(name, getattr(self, name))
        if isinstance(self.covariates, str) and self.covariates not in ("all", "none"):
            require_names("covariates", self.covariates)
        if self.death_value is not None:
            require_range("death-value", self.death_value, 0.0, 1e12)
        if "death" not in self.endings.declared and self.death_value is not None:
            raise InputError("--death-value needs --death, which says who died.")
        for interval in self.intervals:
            require_range("intervals", interval, 0.5, 60.0)
        if not 2 <= len(set(self.intervals)) == len(self.intervals) <= MAX_INTERVALS:
            raise InputError(
                f"--intervals needs 2 to {MAX_INTERVALS} different numbers of months, as in 3,9."
            )
        shortest, longest = min(self.intervals), max(self.intervals)
        if not shortest < self.mean_interval < longest:
            raise InputError(
                f"The cost limit (--mean-interval {self.mean_interval:g}) must lie between the "
                f"shortest and longest of --intervals, {shortest:g} and {longest:g}. Change either."
            )
        require_range("horizon", self.horizon, float(longest), shortest * MAX_VISITS / 2.0)
        require_range("weight-draws", self.weight_draws, 0, 100)
        require_range("max-iterations", self.max_iterations, 400, 10_000_000)
        require_range("seed", self.seed, 0, 2**63 - 1)

    @property
    def endings(self) -> Endings:
        return Endings(self.death, self.leaving, self.end_time)

    @property
    def goal(self) -> Goal:
        return Goal(float(self.horizon), self.reward)
