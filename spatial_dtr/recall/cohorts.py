"""Cohorts of simulated patients, drawn from a fitted mixture."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spatial_dtr.recall.mixture import Mixture
from spatial_dtr.recall.rollouts import COHORT, Cohort, cohort_of, visits_needed

DRAWS_IN_A_COHORT = 16


@dataclass(frozen=True)
class Cohorts:
    fit: Mixture
    visits: int  # simulated for each patient

    @classmethod
    def of(cls, fit: Mixture, shortest: float, horizon: float) -> Self:
        everyone = fit.patients(fit.best_draw, np.flatnonzero(~np.isnan(fit.baseline)))
        return cls(fit, visits_needed(everyone, shortest, horizon))

    def mixed(self, count: int, draws: np.ndarray, rng: np.random.Generator) -> list[Cohort]:
        """Cohorts that average over the posterior `draws`."""
        positions = self.fit.pick(count * COHORT // 2, rng).reshape(count, DRAWS_IN_A_COHORT, -1)
        return [
            cohort_of(
                [self.fit.patients(rng.choice(draws), part) for part in parts], self.visits, rng
            )
            for parts in positions
        ]

    def for_draw(self, count: int, draw: int, rng: np.random.Generator) -> list[Cohort]:
        """The world of one posterior draw, with a Bayesian bootstrap of the patients' baselines."""
        patients = len(self.fit.baseline)
        positions = self.fit.pick(count * COHORT // 2, rng, rng.exponential(size=patients))
        return [self.of_patients(draw, part, rng) for part in np.split(positions, count)]

    def of_patients(self, draw: int, positions: np.ndarray, rng: np.random.Generator) -> Cohort:
        return cohort_of([self.fit.patients(draw, positions)], self.visits, rng)
