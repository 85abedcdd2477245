"""The cases, severe cases, deaths and DALYs of a rollout."""

from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from spatial_dtr.core.compute import parallel_map
from spatial_dtr.core.evaluation import Evaluation, interval_of
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.spatial.model.incidence import relative_cases
from spatial_dtr.spatial.planning.ages import IS_CHILD
from spatial_dtr.spatial.planning.burden import OUTCOMES, Baseline
from spatial_dtr.spatial.planning.effect_draws import EffectDraws

FOR_INTERVALS = 1000  # futures, which are plenty for a zone's quantiles


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Attributes:
    levels: [batch, zones] as `Baseline` gives them.
    population: [years, zones]
    logit: [years, batch, zones]
    """

    baseline: Baseline
    draws: EffectDraws
    levels: np.ndarray
    population: np.ndarray
    logit: np.ndarray
    delivery: np.ndarray | None

    def total(self, outcome: str, cost: float) -> Evaluation:
        """Over the zones and the years."""
        by_term = (self._untreated @ self._weights(outcome).swapaxes(1, 2)).sum(0, dtype=float)
        return Evaluation(np.sum(by_term * self._factors(outcome), axis=1), cost)

    def mean(self, outcome: str, ages: np.ndarray | float = 1.0) -> np.ndarray:
        """[years, zones] among the bands of `ages`."""
        by_term = self._factors(outcome).T @ self._untreated / len(self.levels)
        return np.sum(by_term * self._weights(outcome, ages), axis=1, dtype=float)

    def columns(self) -> dict[str, np.ndarray]:
        """Each outcome's mean and interval by year and zone, and the means under five."""
        found: dict[str, np.ndarray] = {}
        intervals = parallel_map(self._interval, OUTCOMES)
        for outcome, (low, high) in zip(OUTCOMES, intervals, strict=True):
            found |= {outcome: self.mean(outcome), f"{outcome}_low": low, f"{outcome}_high": high}
        found |= {f"{name}_under_five": self.mean(name, IS_CHILD) for name in ("cases", "deaths")}
        return {name: values.ravel() for name, values in found.items()}

    def _interval(self, outcome: str) -> np.ndarray:
        """[2, years, zones]"""
        cells = self._factors(outcome)[:FOR_INTERVALS] @ self._weights(outcome)
        cells *= self._untreated[:, :FOR_INTERVALS]
        return interval_of(cells.swapaxes(1, 2))

    @cached_property
    def _untreated(self) -> np.ndarray:
        """[years, batch, zones] cases a person, without drugs or vaccine."""
        return self.levels * np.asarray(relative_cases(self.logit))

    # The product over interventions of (1 - effect x reach) is multiplied out into terms. Each is
    # a factor that differs between futures, times a weight that does not.

    @cached_property
    def _terms(self) -> np.ndarray:
        """[terms, interventions on cases] which are in each."""
        count = self.baseline.measures.on_cases.sum()
        return np.array(list(product((False, True), repeat=count)), bool).reshape(2**count, count)

    @cached_property
    def _reaches(self) -> np.ndarray:
        """[years, terms, zones, bands]"""
        reaches = self.baseline.measures.reaches(self.delivery, len(self.population))
        people = self.population[..., None] * np.ones(len(IS_CHILD))
        terms = [prod((reaches[n] for n in np.flatnonzero(x)), start=people) for x in self._terms]
        return np.stack(terms, axis=1)

    def _weights(self, outcome: str, ages: np.ndarray | float = 1.0) -> np.ndarray:
        """[years, terms, zones]"""
        per_case = self.baseline.per_case[outcome] * ages
        return np.einsum("ytzb,zb->ytz", self._reaches, per_case).astype(np.float32)

    def _factors(self, outcome: str) -> np.ndarray:
        """[batch, terms]"""
        draws = self.draws
        effects = draws.effects[:, None, self.baseline.measures.on_cases]
        level = draws.cases * (1 if outcome == "cases" else draws.fatality)
        return (np.where(self._terms, -effects, 1).prod(axis=2) * level[:, None]).astype(np.float32)
