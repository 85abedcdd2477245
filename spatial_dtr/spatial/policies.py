"""The spatial policies: a priority score, a fixed schedule, and the baselines."""

from abc import abstractmethod
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Literal, Self

import jax
import numpy as np
import pandas as pd

from spatial_dtr.allocation import exact
from spatial_dtr.compute import compiled, double_precision, single_precision
from spatial_dtr.errors import ConvergenceError, InputError
from spatial_dtr.policy import Policy
from spatial_dtr.products import Product
from spatial_dtr.spatial import rollouts
from spatial_dtr.spatial.features import Link, Score
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.rollouts import Rollouts
from spatial_dtr.spatial.setting import Setting
from spatial_dtr.spatial.worlds import Worlds

_follow_schedule = compiled(rollouts.follow_schedule)
_follow_score = compiled(rollouts.follow_score)
_priority = compiled(Score.priority)
_feature_values = compiled(Score.values)


@dataclass(frozen=True, eq=False)
class SpatialPolicy(Policy):
    setting: Setting

    def decide(self, table: pd.DataFrame) -> pd.Series:
        """Next year's coverage by `zone_id`, from the panel up to this year."""
        panel, setting = self.setting.read(table)
        coverage = replace(self, setting=setting).allocate(panel)
        actions = pd.Series(coverage, pd.Index(setting.ids, name="zone_id"), name="coverage")
        actions.attrs["notes"] = panel.notes
        return actions

    @abstractmethod
    def allocate(self, panel: Panel) -> np.ndarray:
        """Coverage [zones] for the year after `panel`."""

    @abstractmethod
    def simulate(self, panel: Panel, worlds: Worlds) -> Rollouts:
        """Follow the policy through the years after `panel`."""

    def to_data(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, eq=False)
class ScorePolicy(SpatialPolicy):
    """Each year, shares out the budget by a priority score."""

    kind: ClassVar[str] = "spatial-score"
    score: Score

    @classmethod
    @double_precision
    def unweighted(
        cls, setting: Setting, panel: Panel, features: tuple[Product, ...], link: Link
    ) -> Self:
        """All weights 0, with the features standardised on `panel`."""
        return cls(
            setting,
            Score.standardised(
                features, link, setting.program, setting.seen(panel, 1).first_year()
            ),
        )

    def weighted(self, weights: np.ndarray, smoothing: float) -> Self:
        return replace(self, score=replace(self.score, weights=weights, smoothing=smoothing))

    @double_precision
    def allocate(self, panel: Panel) -> np.ndarray:
        program = self.setting.program
        priority = np.asarray(
            _priority(self.score, program, self.setting.seen(panel, 1).first_year())
        )[0]
        return exact.solve(program, program.terms(priority, self.score.smoothing))

    @double_precision
    def contributions(self, panel: Panel) -> np.ndarray:
        """[features, zones] what each feature adds to the score for the year after `panel`."""
        values = _feature_values(
            self.score, self.setting.program, self.setting.seen(panel, 1).first_year()
        )
        return np.asarray(self.score.weights)[:, None] * np.vstack(values)

    @double_precision
    def simulate(self, panel: Panel, worlds: Worlds) -> Rollouts:
        inputs = self.setting.program, self.score, self.setting.seen(panel, len(worlds.shocks))
        result = jax.device_get(_follow_score(worlds, *single_precision(inputs)))
        if not np.all(result.converged):
            raise ConvergenceError(
                "A simulated allocation did not settle. Use a smoothing nearer to 0."
            )
        return result

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        saved = data["score"]
        score = Score(
            weights=np.array(saved["weights"], float),
            smoothing=float(saved["smoothing"]),
            variable_scales={
                name: np.array(pair, float) for name, pair in saved["variable_scales"].items()
            },
            feature_scales=np.array(saved["feature_scales"], float),
            features=tuple(map(tuple, saved["features"])),
            link=saved["link"],
        )
        return cls(Setting.from_data(data["setting"]), score)


@dataclass(frozen=True, eq=False)
class SchedulePolicy(SpatialPolicy):
    """Coverage [years, zones] fixed in advance, from the setting's first year."""

    kind: ClassVar[str] = "spatial-schedule"
    schedule: np.ndarray

    def allocate(self, panel: Panel) -> np.ndarray:
        program, planned = self.setting.program, self._after(panel, 1)[0]
        return exact.nearest(program, planned) if program.violations(planned) else planned.copy()

    def simulate(self, panel: Panel, worlds: Worlds) -> Rollouts:
        return simulate_schedule(worlds, self._after(panel, len(worlds.shocks)))

    def _after(self, panel: Panel, years: int) -> np.ndarray:
        first, year = self.setting.first_year, int(panel.years[-1]) + 1
        if not first <= year <= first + len(self.schedule) - years:
            raise InputError(
                f"This schedule covers {first} to {first + len(self.schedule) - 1}, and the table "
                f"asks for {year}. Make a new plan, or use the score policy."
            )
        return self.schedule[year - first :][:years]

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(Setting.from_data(data["setting"]), np.array(data["schedule"], float))


@dataclass(frozen=True, eq=False)
class BaselinePolicy(SpatialPolicy):
    """The budget spread evenly, last year's coverage kept whatever it costs, or no nets."""

    kind: ClassVar[str] = "spatial-baseline"
    rule: Literal["even", "status_quo", "none"]

    def allocate(self, panel: Panel) -> np.ndarray:
        levels: dict[str, float | np.ndarray] = {
            "even": self.setting.limits.budget,
            "status_quo": panel.coverage[:, -1],
            "none": 0.0,
        }
        return np.ones(len(panel.ids)) * levels[self.rule]

    def simulate(self, panel: Panel, worlds: Worlds) -> Rollouts:
        return simulate_schedule(worlds, np.tile(self.allocate(panel), (len(worlds.shocks), 1)))

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(Setting.from_data(data["setting"]), data["rule"])


def baselines(setting: Setting, panel: Panel) -> dict[str, SpatialPolicy]:
    """Highest first fills zones to the cap in order of prevalence: a score of one feature."""
    linear = replace(setting, limits=replace(setting.limits, utility="linear"))
    ranking = ScorePolicy.unweighted(linear, panel, (("prevalence",),), "exp")
    return {
        "highest_first": ranking.weighted(np.ones(1), 0.0),
        "even": BaselinePolicy(setting, "even"),
        "status_quo": BaselinePolicy(setting, "status_quo"),
        "none": BaselinePolicy(setting, "none"),
    }


@double_precision
def simulate_schedule(worlds: Worlds, schedule: np.ndarray) -> Rollouts:
    return jax.device_get(_follow_schedule(worlds, single_precision(schedule)))
