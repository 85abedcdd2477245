"""How a patient moves from one visit to the next: the one copy, for fits and simulations alike.

log(gap - 0.1) ~ N(compliance terms, s1^2)
outcome        ~ N(progression terms, s2^2), kept within bounds
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np

from spatial_dtr.core.compute import Array
from spatial_dtr.core.formula import Product
from spatial_dtr.recall.terms import CHANGING, Polynomial, evaluate, polynomial

LEAST_GAP, LONGEST_GAP = 0.1, 60.0


class VariableScales(NamedTuple):
    """Each variable's (centre, sd) in the regressions, and the outcome's (least, greatest)."""

    variables: Mapping[str, tuple[float, float]]
    bounds: tuple[float, float]

    def standardised(self, values: Mapping[str, Array]) -> dict[str, Array]:
        """Return `values` centred and scaled. `advised` enters as its logarithm."""
        result = {}
        for name, value in values.items():
            centre, sd = self.variables.get(name, (0.0, 1.0))
            result[name] = ((_log(value) if name == "advised" else value) - centre) / sd
        return result


class PatientEquation(NamedTuple):
    """One equation, with each patient's own coefficients."""

    mean: Polynomial
    sd: Array


class PatientHazards(NamedTuple):
    """Each patient's log rate a month of each kind of ending, and what being dead counts as."""

    log_rates: Mapping[str, Polynomial]
    death_value: Array


class Patients(NamedTuple):
    """Patients at their first visit. Arrays are [patients]."""

    covariates: Mapping[str, Array]
    outcome: Array
    compliance: PatientEquation | None  # None if they return exactly when advised
    progression: PatientEquation
    hazards: PatientHazards | None  # None if no course ends
    scales: VariableScales


@dataclass(frozen=True, eq=False)
class GroupEquation:
    """A regression with `coefficients` [groups, terms] and `sds` [groups]."""

    terms: Sequence[Product]
    coefficients: np.ndarray
    sds: np.ndarray

    def for_patients(self, groups: np.ndarray, standard: Mapping[str, Array]) -> PatientEquation:
        """Give each patient the equation of their group, with their covariates multiplied in."""
        mean = polynomial(self.terms, self.coefficients[groups].T, standard)
        return PatientEquation(mean, self.sds[groups])


@dataclass(frozen=True, eq=False)
class VisitProcess:
    """The equations of the gap (`compliance`) and of the outcome (`progression`), by group."""

    compliance: GroupEquation | None
    progression: GroupEquation
    scales: VariableScales

    def patients(
        self, groups: np.ndarray, covariates: Mapping[str, Array], outcome: Array
    ) -> Patients:
        """Return patients with these groups, covariates and first outcomes, each [patients]."""
        standard = self.scales.standardised(covariates)
        changing = {name: pair for name, pair in self.scales.variables.items() if name in CHANGING}
        return Patients(
            covariates,
            outcome,
            None if self.compliance is None else self.compliance.for_patients(groups, standard),
            self.progression.for_patients(groups, standard),
            None,
            self.scales._replace(variables=changing),
        )


class Visit(NamedTuple):
    """What is known at a visit. `advised` and `gap` are those that led to it."""

    month: Array
    outcome: Array
    advised: Array
    gap: Array

    @classmethod
    def first(cls, outcome: Array) -> Self:
        """Return the visit at month 0, which no advice or gap led to."""
        return cls(0 * outcome, outcome, 0 * outcome, 0 * outcome)

    def variables(self) -> dict[str, Array]:
        """Return the changing variables that a risk score can use, each [patients]."""
        xp = self.gap.__array_namespace__()
        return {"previous": self.outcome, "deviation": xp.log(xp.abs(self.gap - self.advised) + 1)}


def next_visit(patients: Patients, visit: Visit, advised: Array, noise: Array) -> Visit:
    """Draw the visit after `visit`, given the months `advised` [patients] at it.

    `noise` is [2, patients] standard normal: for the gap, and then for the outcome.
    """
    known, gap = {"previous": visit.outcome, "advised": advised}, advised
    if patients.compliance is not None:
        response = _draw(patients.compliance, patients.scales.standardised(known), noise[0])
        gap = LEAST_GAP + jnp.exp(jnp.minimum(response, float(np.log(LONGEST_GAP - LEAST_GAP))))
    latent = _draw(
        patients.progression, patients.scales.standardised(known | {"gap": gap}), noise[1]
    )
    return Visit(visit.month + gap, jnp.clip(latent, *patients.scales.bounds), advised, gap)


class Fate(NamedTuple):
    """How a patient stands at a visit, averaged over whether the course has ended. Each [patients].

    The `level` is max(outcome, 0) while the course goes on. Then it is the value of death, or for a
    patient who has left, the last outcome. `settled` is the part of it from ended courses.
    """

    level: Array
    settled: Array
    death: Array  # the chance of each ending so far
    leaving: Array

    @classmethod
    def first(cls, outcome: Array) -> Self:
        return cls(outcome.clip(0), *3 * [0 * outcome])

    @property
    def staying(self) -> Array:
        return 1 - self.death - self.leaving


def next_fate(patients: Patients, fate: Fate, before: Visit, visit: Visit) -> Fate:
    """Return the fate at `visit`, from that at the visit `before`."""
    if patients.hazards is None:
        return fate._replace(level=visit.outcome.clip(0))
    known = patients.scales.standardised({"previous": before.outcome, "advised": visit.advised})
    rates = {
        kind: jnp.exp(jnp.clip(evaluate(log_rate, known), -30, 5))
        for kind, log_rate in patients.hazards.log_rates.items()
    }
    total = sum(rates.values())
    months_at_risk = -fate.staying * jnp.expm1(-total * visit.gap) / total
    death, leaving = (months_at_risk * rates.get(kind, 0.0) for kind in ("death", "leaving"))
    settled = fate.settled + death * patients.hazards.death_value + leaving * before.outcome.clip(0)
    level = settled + (fate.staying - death - leaving) * visit.outcome.clip(0)
    return Fate(level, settled, fate.death + death, fate.leaving + leaving)


def gap_response(gap: np.ndarray) -> np.ndarray:
    """Return gaps on the scale on which the compliance equation predicts them."""
    return np.log(np.clip(gap, 2 * LEAST_GAP, LONGEST_GAP) - LEAST_GAP)


def _draw(regression: PatientEquation, variables: Mapping[str, Array], noise: Array) -> Array:
    return evaluate(regression.mean, variables) + regression.sd * noise


def _log(values: Array) -> Array:
    return values.__array_namespace__().log(values)
