"""What a plan minimises: a weighted mean of prevalence, or of cases, over years and futures."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import jax
import numpy as np

from spatial_dtr.allocation.neighbours import Neighbours
from spatial_dtr.allocation.supply import Supply
from spatial_dtr.core.compute import Array, compiled, double_precision, single_precision
from spatial_dtr.spatial.model.futures import Futures, follow_schedule
from spatial_dtr.spatial.model.incidence import relative_cases


class Yardstick(NamedTuple):
    """With `levels` [batch, zones] it measures cases, and without them prevalence."""

    weights: Array  # [zones] or [years, zones]
    levels: Array | None = None

    def by_zone(self, logit: Array) -> Array:
        """[years, batch, zones] before the weights."""
        if self.levels is None:
            return jax.nn.sigmoid(logit)
        return self.levels * relative_cases(logit)

    def mean(self, logit: Array) -> Array:
        """Of `logit` [years, batch, zones]."""
        return (self.by_zone(logit) @ self.weights[..., None]).mean() / self.weights.shape[-1]


@dataclass(frozen=True)
class ExpectedBurden:
    """The objective, for purchases that are fixed in advance.

    Attributes:
        weights, levels: As in `Yardstick`.
        spraying: [years, batch, zones] the protection from what acts on transmission beside nets.
        spillover: Whether slopes count what one zone's coverage does for the others.
    """

    futures: Futures  # in mirrored pairs
    supply: Supply
    weights: np.ndarray
    levels: np.ndarray | None = None
    spraying: np.ndarray | float = 0.0
    spillover: bool = True

    def assess(self, purchase: np.ndarray) -> tuple[float, np.ndarray]:
        """The objective, and how far more effective coverage [years, zones] would lower it."""
        return self.assess_by_draw(purchase)[:2]

    @double_precision
    def assess_by_draw(self, purchase: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """As `assess`, and the first year's slope [pairs, zones] in each pair of futures."""
        found = _value_and_slopes(*self.inputs(purchase), np.array(self.spillover))
        value, slope, by_draw = jax.device_get(found)
        return float(value), -self.supply.potency * slope.astype(float), by_draw

    def inputs(self, purchase: np.ndarray) -> tuple[Futures, np.ndarray, Yardstick]:
        """With the protection [years, batch, zones] that `purchase` gives."""
        protection = self.supply.protection(purchase)[:, None] + self.spraying
        yardstick = Yardstick(np.broadcast_to(self.weights, self.supply.old.shape), self.levels)
        in_each = np.broadcast_to(np.float32(protection), self.futures.shocks.shape)
        return self.futures, in_each, single_precision(yardstick)

    def value(self, purchase: np.ndarray) -> float:
        return self.assess(purchase)[0]

    def worth(self, purchase: np.ndarray) -> np.ndarray:
        """The slope [years, zones] of `assess`, scaled to a mean size of 1."""
        return scaled(self.assess(purchase)[1])


def scaled(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values).mean() + 1e-30)


class _Spilling(NamedTuple):
    """A graph through which gradients pass from one zone to another only if it `spills`."""

    graph: Neighbours
    spills: Array

    def mean(self, values: Array) -> Array:
        nearby, passes = self.graph.mean(values), self.spills | (self.graph.degree == 0)
        return jax.numpy.where(passes, nearby, jax.lax.stop_gradient(nearby))


@compiled
def _value_and_slopes(
    futures: Futures, protection: Array, of: Yardstick, spills: Array
) -> tuple[Array, ...]:
    futures = futures._replace(graph=cast(Neighbours, _Spilling(futures.graph, spills)))

    def value_at(in_each_future: Array) -> Array:
        return of.mean(follow_schedule(futures, in_each_future).logit)

    value, slope = jax.value_and_grad(value_at)(protection)
    return value, slope.sum(axis=1), slope[0].reshape(2, -1, slope.shape[-1]).sum(axis=0)
