"""How logit prevalence moves from one year to the next: the one copy of the transition.

Arrays are [batch, zones]. The batch is years in the likelihood and rollouts in a simulation, where
each coefficient may be [batch, 1] too. Covariates carry one more axis in front.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spatial_dtr.allocation.neighbours import Neighbours
from spatial_dtr.core.compute import Array, namespace

Coefficient = Array | float

# Zones further than this from the mean logit get no further change in their noise scale.
MAX_LEVEL_GAP = 3.0


class Dynamics(NamedTuple):
    """The coefficients. With those that have defaults left alone, this is the published model."""

    intercept: Coefficient  # b0
    covariates: Array  # b
    own: Coefficient  # a1
    neighbours: Coefficient  # a2
    net: Coefficient  # c0
    net_covariates: Array  # c
    net_own: Coefficient  # b1
    net_neighbours: Coefficient  # b2
    noise: Coefficient  # ss
    spatial_correlation: Coefficient  # rho
    observation_noise: Coefficient  # se
    net_ceiling: Coefficient = np.inf  # the most that full coverage may add in a year
    shift: Coefficient = 0.0  # the settled shift in level under full coverage
    shift_covariates: Array | None = None
    shift_carry: Coefficient = 0.0  # share of last year's shift that remains
    shift_delay: Coefficient = 0.0  # weight of last year's coverage
    memory: Coefficient = 0.0  # the pull of a zone's first level, which it tends back towards
    anchoring: Coefficient = 0.0  # 1 if only neighbours' changes from their first levels spill over
    momentum: Coefficient = 0.0
    earlier_momentum: Coefficient = 0.0
    country_momentum: Coefficient = 0.0  # what the mean over zones has on top of `momentum`
    earlier_country_momentum: Coefficient = 0.0
    year_noise: Coefficient | None = None  # sd of the shock that hits every zone
    noise_by_level: Coefficient = 0.0  # change in log noise per logit of a zone's first level
    zone_noise: Coefficient = 0.0  # sd of lasting zone differences, relative to a year's shock


class State(NamedTuple):
    """All that a year passes on to the next."""

    base: Array  # logit prevalence without the shift
    shift: Array  # the part of the nets' effect that lapses when they are withdrawn
    disturbance: Array
    earlier_disturbance: Array
    coverage: Array
    first_level: Array  # the level that the zone started from; it never changes

    @property
    def logit(self) -> Array:
        return self.base + self.shift


def step(
    dynamics: Dynamics,
    graph: Neighbours,
    state: State,
    covariates: Array,
    coverage: Array,
    shock: Array,
) -> State:
    """The state a year on, under `coverage` and `shock` [batch, zones], with its `covariates`."""
    disturbance = (
        carried_disturbance(dynamics, state.disturbance, state.earlier_disturbance) + shock
    )
    base = (
        expected_base(dynamics, graph, state.base, state.first_level, covariates, coverage)
        + disturbance
    )
    target = shift_target(dynamics, covariates, coverage, state.coverage)
    shift = next_shift(dynamics, state.shift, target)
    return State(base, shift, disturbance, state.disturbance, coverage, state.first_level)


def expected_base(
    dynamics: Dynamics,
    graph: Neighbours,
    base: Array,
    first_level: Array,
    covariates: Array,
    coverage: Array,
) -> Array:
    """The published equation without its noise, if `memory` and `anchoring` are 0."""
    anchor = dynamics.anchoring * first_level
    nearby = graph.mean(base - anchor) + anchor
    without_nets = (
        dynamics.intercept
        + weighted_sum(dynamics.covariates, covariates)
        + dynamics.memory * first_level
        + dynamics.own * base
        + dynamics.neighbours * nearby
    )
    net_effect = (
        dynamics.net
        + weighted_sum(dynamics.net_covariates, covariates)
        + dynamics.net_own * base
        + dynamics.net_neighbours * nearby
    )
    bounded = namespace(net_effect).minimum(net_effect, dynamics.net_ceiling)
    return without_nets + coverage * bounded


def shift_target(dynamics: Dynamics, covariates: Array, coverage: Array, earlier: Array) -> Array:
    """Where the shift would settle if this year's and last year's coverage held. Never above 0."""
    full = dynamics.shift
    if dynamics.shift_covariates is not None:
        full = full + weighted_sum(dynamics.shift_covariates, covariates)
    held = coverage + dynamics.shift_delay * (earlier - coverage)
    return namespace(full).minimum(full, 0.0) * held


def next_shift(dynamics: Dynamics, shift: Array, target: Array) -> Array:
    """This year's shift, moved from last year's `shift` towards `target`."""
    return target + dynamics.shift_carry * (shift - target)


def share_built_up(carry: Coefficient, delay: Coefficient, years: int) -> Coefficient:
    """Of the settled shift, after so many years of the same coverage."""
    return 1 - carry ** (years - 1) * (carry + delay * (1 - carry))


def piled_up(persistence: Coefficient, years: int) -> Coefficient:
    """What is left of a change of 1 in each of so many years."""
    return sum(persistence**k for k in range(years))


def carried_disturbance(dynamics: Dynamics, last: Array, earlier: Array) -> Array:
    """Momentum. It carries only what nets did not cause, so it cannot turn their effect round."""
    return (
        dynamics.momentum * last
        + dynamics.earlier_momentum * earlier
        + dynamics.country_momentum * last.mean(axis=-1, keepdims=True)
        + dynamics.earlier_country_momentum * earlier.mean(axis=-1, keepdims=True)
    )


def noise_scale(dynamics: Dynamics, first_level: Array) -> Array:
    """[zones] the multiplier of the spatial noise, from each zone's centred first logit."""
    exponent = dynamics.noise_by_level * first_level.clip(-MAX_LEVEL_GAP, MAX_LEVEL_GAP)
    return dynamics.noise * namespace(exponent).exp(exponent)


def weighted_sum(weights: Array | Sequence[Array], terms: Array | Sequence[Array]) -> Coefficient:
    """Sum `weights[k] * terms[k]` over the first axis, which may be empty."""
    return sum((weight * term for weight, term in zip(weights, terms, strict=True)), 0.0)
