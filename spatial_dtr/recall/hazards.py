"""The monthly rates of death and of leaving, from what was known at the last visit.

Each is a Poisson regression on standardised terms, with priors N(0, 1) on all but the intercept.
Its posterior is taken as normal around the mode.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from spatial_dtr.core.formula import Product
from spatial_dtr.recall.process import LEAST_GAP, VariableScales
from spatial_dtr.recall.terms import design
from spatial_dtr.recall.visits import VisitTable


@dataclass(frozen=True, eq=False)
class Hazards:
    """The `terms` of the log rates, and by kind of ending their `coefficients` [draws, terms]."""

    terms: Sequence[Product]
    coefficients: dict[str, np.ndarray]

    @classmethod
    def fit(
        cls, visits: VisitTable, scales: VariableScales, draws: int, rng: np.random.Generator
    ) -> Self:
        """Fit each kind of ending that occurs in `visits`."""
        kinds = sorted(set(visits.ends["kind"]) - {""})
        if not kinds:
            return cls((), {})
        covariates, visit = visits.known_at(np.arange(len(visits.month)))
        changing = {"previous": visit.outcome} | (
            {"advised": visits.advised} if visits.has_advice else {}
        )
        variables = scales.standardised(covariates | changing)
        terms = [(), *((name,) for name in variables)]
        values = np.nan_to_num(design(terms, variables, len(visits.month)))  # a gap is the mean
        until, ending = np.roll(visits.month, -1), np.full(len(visits.month), "", object)
        until[visits.last], ending[visits.last] = visits.ends["month"], visits.ends["kind"]
        months = np.maximum(until - visits.month, LEAST_GAP * (ending != ""))
        posteriors = {kind: _posterior(values, months, ending == kind) for kind in kinds}
        return cls(
            terms,
            {kind: rng.multivariate_normal(*each, draws) for kind, each in posteriors.items()},
        )


def _posterior(
    values: np.ndarray, months: np.ndarray, ended: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mode [terms] and covariance, for spells [rows] of `months` that `ended` or not."""
    prior, start = np.ones(values.shape[1]), np.zeros(values.shape[1])
    prior[0], start[0] = 0, np.log(ended.sum() / months.sum())

    def loss(at: np.ndarray) -> tuple[float, np.ndarray]:
        expected = months * np.exp(values @ at)
        value = expected.sum() - ended @ values @ at + prior @ at**2 / 2
        return value, (expected - ended) @ values + prior * at

    def curvature(at: np.ndarray) -> np.ndarray:
        return values.T * (months * np.exp(values @ at)) @ values + np.diag(prior)

    mode = minimize(loss, start, jac=True, hess=curvature, method="trust-exact").x
    return mode, np.linalg.inv(curvature(mode))
