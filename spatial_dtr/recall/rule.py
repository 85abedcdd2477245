"""The risk score and its thresholds: one pure function, for simulations and for real patients."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp

from spatial_dtr.compute import Array
from spatial_dtr.products import Product
from spatial_dtr.recall.process import Visit
from spatial_dtr.recall.terms import Polynomial, evaluate, polynomial


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Rule:
    """Advise the longest interval, and the next shorter for each threshold that the risk exceeds.

    Attributes:
        weights: [features] in the features' own units.
        intervals: [intervals] months, longest first.
        thresholds: [intervals - 1] rising.
        softness: The width, in risk, over which advice blends. It is 0 except inside the search.
    """

    weights: Array
    intervals: Array
    thresholds: Array
    softness: Array | float
    features: tuple[Product, ...] = field(metadata={"static": True})

    def for_patients(self, covariates: Mapping[str, Array]) -> Polynomial:
        return polynomial(self.features, self.weights, covariates)

    def risk(self, score: Polynomial, visit: Visit) -> Array:
        """`score` comes from `for_patients`."""
        return 0 * visit.outcome + evaluate(score, visit.variables())

    def advise(self, risk: Array) -> Array:
        advised = self.intervals[0] + 0 * risk
        for step, threshold in zip(jnp.diff(self.intervals), self.thresholds, strict=True):
            advised += step * ramp(risk - threshold, self.softness)
        return advised


def ramp(excess: Array, width: Array | float) -> Array:
    """A smooth step from 0 to 1 across `width`. With no width, 1 where `excess` is above 0."""
    along = jnp.clip(excess / jnp.maximum(width, 1e-12) + 0.5, 0, 1)
    return jnp.where(width > 0, along * along * (3 - 2 * along), excess > 0)
