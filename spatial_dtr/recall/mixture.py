"""The fitted mixture, as a source of simulated patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from spatial_dtr.core.errors import ConvergenceError
from spatial_dtr.core.formula import label
from spatial_dtr.core.mixing import Mixing
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.recall import chains
from spatial_dtr.recall.hazards import Hazards
from spatial_dtr.recall.process import GroupEquation, PatientHazards, Patients, VisitProcess
from spatial_dtr.recall.records import ModelSpecification, prepare
from spatial_dtr.recall.terms import polynomial
from spatial_dtr.recall.visits import VisitTable

Model = Literal["mixture", "gaussian"]

TRUNCATIONS = 16, 48
# The last group takes the weight of all that the truncation cuts off.
MAX_LAST_WEIGHT = 0.01
MAX_ITERATIONS = 60_000


@dataclass(frozen=True, eq=False)
class Mixture:
    """Posterior draws of the mixture, with the visits that it was fitted to."""

    visits: VisitTable
    specification: ModelSpecification
    draws: Sequence[chains.Draw]
    mixing: Mixing
    baseline: np.ndarray  # [patients] first outcomes; NaN for a patient with none
    hazards: Hazards
    death_value: float  # the outcome that the dead count as having

    @property
    def truncation(self) -> int:
        """The number of groups that the sampler had room for."""
        return len(self.draws[0].coefficients["progression"])

    @property
    def last_weight(self) -> float:
        """The mean weight of the last group. It is small unless the truncation binds."""
        return float(np.mean([draw.last_weight for draw in self.draws]))

    @property
    def best_draw(self) -> int:
        """The position of the draw with the highest likelihood."""
        return int(np.argmax([draw.log_likelihood for draw in self.draws]))

    def process(self, draw: int) -> VisitProcess:
        """Return one draw's equations, for responses in their own units."""

        def equation(name: str) -> GroupEquation:
            centre, sd = self.specification.responses[name]
            coefficients = sd * self.draws[draw].coefficients[name]
            coefficients[:, 0] += centre
            return GroupEquation(
                self.specification.terms[name],
                coefficients,
                sd * self.draws[draw].variances[name] ** 0.5,
            )

        compliance = equation("compliance") if self.visits.has_advice else None
        return VisitProcess(compliance, equation("progression"), self.specification.scales)

    def pick(
        self, count: int, rng: np.random.Generator, weights: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """Return the positions [count] of patients who have an outcome, by systematic sampling.

        Each is picked in proportion to `weights` [patients].
        """
        cumulative = np.cumsum(weights * ~np.isnan(self.baseline))
        evenly = (np.arange(count) + rng.uniform()) / count * cumulative[-1]
        return rng.permutation(np.searchsorted(cumulative, evenly, side="right"))

    def patients(self, draw: int, positions: np.ndarray) -> Patients:
        """Return the patients at `positions`, each with the equations of their group in `draw`."""
        covariates = {name: values[positions] for name, values in self.visits.covariates.items()}
        patients = self.process(draw).patients(
            self.draws[draw].groups[positions], covariates, self.baseline[positions]
        )
        if not self.hazards.coefficients:
            return patients
        standard, each = self.specification.scales.standardised(covariates), np.ones(len(positions))
        log_rates = {
            kind: polynomial(self.hazards.terms, np.outer(draws[draw], each), standard)
            for kind, draws in self.hazards.coefficients.items()
        }
        return patients._replace(hazards=PatientHazards(log_rates, self.death_value * each))


def fit_mixture(
    visits: VisitTable,
    model: Model = "mixture",
    *,
    compliance: Sequence[str] = ("default",),
    progression: Sequence[str] = ("default",),
    death_value: float | None = None,
    seed: int = 0,
    max_iterations: int = MAX_ITERATIONS,
    progress: Progress = silent,
) -> Mixture:
    """Sample the posterior. The Gaussian model is the same with one group.

    The dead count as having the outcome `death_value`, or by default the worst on record.

    Raises:
        ConvergenceError: The chains did not mix, or the largest truncation still binds.
    """
    specification, records = prepare(visits, compliance, progression)
    names = [
        f"{name}: {part}"
        for name in chains.SIMULATED
        if name in specification.terms
        for part in [*(label(term) or "intercept" for term in specification.terms[name]), "sd"]
    ]
    hazards = Hazards.fit(
        visits, specification.scales, chains.CHAINS * chains.DRAWS, np.random.default_rng(seed)
    )
    dead = visits.worst_outcome if death_value is None else death_value
    starts = dict.fromkeys(TRUNCATIONS if model == "mixture" else (1,))
    progress(chains.STAGE, 0, 3)
    if model == "mixture" and (
        start := chains.start_from_sample(records, np.random.default_rng([seed, 2]))
    ):
        starts = {chains.FEW_GROUPS: start} | starts
    for size, start in starts.items():
        rng = np.random.default_rng([seed, size])
        draws, mixing = chains.sample(records, size, names, rng, max_iterations, progress, start)
        fit = Mixture(visits, specification, draws, mixing, visits.first_outcome(), hazards, dead)
        if size == 1 or fit.last_weight <= MAX_LAST_WEIGHT:
            return fit
    raise ConvergenceError(
        f"The patients do not fit into {TRUNCATIONS[-1]} groups. Transform a skewed outcome or "
        "covariate, or use fewer covariates."
    )
