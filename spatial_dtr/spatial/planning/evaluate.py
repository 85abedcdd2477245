"""Judge a policy on futures that it was not learned on."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import jax
import numpy as np
import pandas as pd
from scipy.special import expit

from spatial_dtr.allocation.program import Order
from spatial_dtr.core.evaluation import Evaluation, interval_of
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.spatial.model.futures import Futures, Rollouts, simulate_schedule
from spatial_dtr.spatial.planning.burden import OUTCOMES
from spatial_dtr.spatial.planning.effect_draws import EffectDraws, with_advantages
from spatial_dtr.spatial.planning.future_sets import FutureSets
from spatial_dtr.spatial.planning.outcomes import Outcomes
from spatial_dtr.spatial.planning.policies import SpatialPolicy
from spatial_dtr.spatial.planning.problem import Problem
from spatial_dtr.spatial.planning.valuation import spraying

T = TypeVar("T")


class Judgement(NamedTuple):
    """The last two are empty where there are no populations."""

    evaluation: Evaluation  # of prevalence over people and years; its cost is mean coverage
    trajectory: pd.DataFrame  # by year: `prevalence_columns` of the mean over people
    totals: dict[str, Evaluation]  # by outcome, over the zones and the years
    by_zone: dict[str, np.ndarray]  # [years, zones] mean cases and deaths


@dataclass(frozen=True, eq=False)
class Judge:
    """Every policy meets the same futures, and the same draws of the interventions' effects."""

    problem: Problem
    sets: FutureSets

    def rollouts(self, policy: SpatialPolicy, order: Order | None) -> Rollouts:
        """Of a policy that buys `order`. Without one, others than nets stay as they are today."""
        futures = self.problem.at_start(self.sets.fresh_futures)
        further = 0.0 if order is None else self._further_protection(order, futures)
        if not np.any(further):
            return policy.simulate(self.problem.panel, futures)
        fixed = policy.as_fixed()
        rollouts = simulate_schedule(
            futures, fixed.protection.astype(np.float32)[:, None] + further
        )
        return rollouts._replace(coverage=fixed.coverage[:, None])

    def outcomes(self, rollouts: Rollouts, order: Order | None) -> Outcomes | None:
        problem, delivery = self.problem, None if order is None else order.others
        if problem.baseline is None or problem.population is None:
            return None
        fixed = problem.baseline, self._draws, self._levels, problem.population
        return Outcomes(*fixed, np.asarray(rollouts.logit), delivery)

    def judgement(
        self, rollouts: Rollouts, outcomes: Outcomes | None, people: np.ndarray | None = None
    ) -> Judgement:
        """`people` [zones] weigh the means of prevalence and coverage. By default, everyone."""
        people = self.problem.program.people if people is None else people
        prevalence = expit(rollouts.logit) @ people / len(people)
        coverage = float(np.mean(rollouts.coverage @ people) / len(people))
        years = pd.Index(self.problem.places.years, name="year")
        return Judgement(
            Evaluation(prevalence.mean(axis=0), coverage),
            pd.DataFrame(prevalence_columns(prevalence), years),
            {name: outcomes.total(name, coverage) for name in OUTCOMES} if outcomes else {},
            {name: outcomes.mean(name) for name in ("cases", "deaths")} if outcomes else {},
        )

    def of(self, policy: SpatialPolicy, order: Order | None) -> Judgement:
        rollouts = self.rollouts(policy, order)
        return self.judgement(rollouts, self.outcomes(rollouts, order))

    def of_nothing(self, policy: SpatialPolicy, order: Order | None) -> Judgement:
        """Of a policy that buys nothing. Its nets differ between plans only by others' promises."""
        fixed = policy.as_fixed()
        nets = fixed.coverage.tobytes(), fixed.protection.tobytes()
        return self._kept(nets, lambda: self.of(policy, order))

    @cached_property
    def _draws(self) -> EffectDraws:
        count = self.sets.fresh_futures.shocks.shape[1]
        return self._kept("draws", lambda: self.problem.effect_draws(count, self.sets))

    @cached_property
    def _levels(self) -> np.ndarray:
        baseline, state = self.problem.baseline, jax.device_get(self.sets.fresh_futures.state)
        assert baseline is not None
        return self._kept("levels", lambda: baseline.levels(state.logit, self._draws.zones))

    def _kept(self, name: Hashable, make: Callable[[], T]) -> T:
        """For later plans with the same setting, futures and types of net."""
        supply = self.problem.program.supply
        key = name, self.sets, supply.per_bale, *supply.types
        return self.problem.setting.kept.get(key, make)

    def _further_protection(self, order: Order, futures: Futures) -> np.ndarray | float:
        """[years, batch, zones] from spraying, and from each future's own effects of the nets."""
        problem, supply = self.problem, self.problem.program.supply
        if problem.baseline is None or not supply.per_bale:
            return 0.0
        further = spraying(problem.measures, order.others, self._draws.effects, futures)
        protection, types = supply.protection(order.purchase), np.arange(len(supply.types))
        for kind in types[problem.edges.any(axis=0) & order.purchase.any(axis=(0, 1))]:
            without = with_advantages(supply, problem.edges, types != kind).protection(
                order.purchase
            )
            edge = (protection - without).astype(np.float32)[: supply.planned, None]
            further = further + edge * (self._draws.advantages[:, [kind]] - 1)
        return further


def prevalence_columns(prevalence: np.ndarray) -> dict[str, np.ndarray]:
    """The mean and the interval over the futures of `prevalence` [years, futures, ...], flat."""
    low, high = interval_of(np.moveaxis(prevalence, 1, -1))
    columns = {"": prevalence.mean(axis=1), "_low": low, "_high": high}
    return {f"prevalence{end}": values.ravel() for end, values in columns.items()}
