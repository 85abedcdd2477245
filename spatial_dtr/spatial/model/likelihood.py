"""The density of the true logits, as a NumPyro factor."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from numpyro import factor

from spatial_dtr.core.compute import Array
from spatial_dtr.spatial.model.dynamics import (
    Dynamics,
    State,
    carried_disturbance,
    expected_base,
    next_shift,
    noise_scale,
    shift_target,
    weighted_sum,
)
from spatial_dtr.spatial.model.history import History
from spatial_dtr.spatial.model.noise import log_determinant, precision_times
from spatial_dtr.spatial.model.priors import InitialField


class Latest(NamedTuple):
    """What one draw implies for the last observed year. Arrays are [zones].

    Without `trend_weight` a forecast is not damped, and without `endemic` every zone has malaria.
    """

    state: State
    zone_effect: Array  # conditional mean
    zone_effect_scale: Array  # conditional spread, relative to a year's shock; a scalar
    case_level: Array | None = None  # from `observations.of_cases`, where there are cases
    trend_weight: Array | None = None  # how far the zone's own course is to be trusted
    endemic: Array | None = None  # 0 for a zone that never had malaria, and else 1


def process(
    dynamics: Dynamics, start: InitialField, history: History, logit: Array
) -> tuple[Latest, Array]:
    """Add the density of the true `logit` [years, zones].

    Year shocks and zone effects are integrated out. Returns what the last year passes on, and
    each shock over its scale, [years - 1, zones].
    """
    shift = shifts(dynamics, history)
    base = logit - shift
    first_level = base[0] if history.first_level is None else history.first_level
    inputs = first_level, history.covariates[:, 1:], history.coverage[1:]
    disturbance = base[1:] - expected_base(dynamics, history.graph, base[:-1], *inputs)
    surprise, year_weight = without_momentum(dynamics, disturbance)
    zone_scale = noise_scale(dynamics, first_level)
    shocks = surprise * year_weight * (1 / zone_scale)
    years, zones = shocks.shape

    inflation = 1 + dynamics.zone_noise**2 * jnp.sum(year_weight**2)
    zone_variance = dynamics.zone_noise**2 / inflation
    pooled = year_weight[:, 0] @ shocks
    first = (logit[0] - first_mean(start, history)) / start.noise

    # One sparse product serves every quadratic form: the years, pooled, countrywide, first.
    countrywide = (0 if dynamics.year_noise is None else dynamics.year_noise) / zone_scale
    rows = jnp.vstack([shocks, pooled, countrywide, first])
    correlations = jnp.array([dynamics.spatial_correlation, start.correlation])
    by_row = jnp.where(jnp.arange(years + 3) < years + 2, correlations[0], correlations[1])[:, None]
    products = precision_times(history.graph, by_row, rows)
    forms = jnp.sum(rows * products, axis=1)
    forms, first_form = forms[:-2], forms[-1]
    yearly, initial = log_determinant(history.log_determinant, correlations)
    if dynamics.year_noise is not None:
        # The field's weighted mean is independent of the rest. A shock that is the same in every
        # zone takes its place, and is read off from that mean.
        weights = history.graph.diagonal - dynamics.spatial_correlation * history.graph.degree
        common, pull = rows[-2], products[-2]
        size = (rows @ weights)[:-2] / (common @ weights)
        forms += size**2 * (1 + common @ pull) - 2 * size * (rows @ pull)[:-2]
        yearly += jnp.log(weights.sum() / (common @ weights) ** 2)

    quadratic = forms[:-1].sum() - zone_variance * forms[-1] + first_form
    normaliser = (
        years * (0.5 * yearly - jnp.log(zone_scale).sum())
        + zones * (jnp.log(year_weight).sum() - jnp.log(start.noise) - 0.5 * jnp.log(inflation))
        + 0.5 * initial
    )
    factor("process", normaliser - 0.5 * quadratic)

    last, earlier = disturbance[-1], disturbance[-2]
    state = State(base[-1], shift[-1], last, earlier, history.coverage[-1], first_level)
    return Latest(state, zone_variance * pooled * zone_scale, jnp.sqrt(zone_variance)), shocks


def first_mean(start: InitialField, history: History) -> Array:
    """The mean of the first year's logits: one for all zones, or [zones]."""
    if start.covariates is None:
        return start.level
    return start.level + weighted_sum(start.covariates, history.covariates.mean(axis=1))


def temporal_precision(dynamics: Dynamics, disturbance: Array, of_country: bool = False) -> Array:
    """[years, years] of one series at unit noise, whose `disturbance` is linear in its years."""
    if not of_country:
        dynamics = dynamics._replace(country_momentum=0.0, earlier_country_momentum=0.0)
    # Each column is a country of one zone.
    surprise, weight = jax.vmap(without_momentum, (None, 1), (1, None))(
        dynamics, disturbance[..., None]
    )
    shocks = surprise[..., 0] * weight
    pooled = dynamics.zone_noise * (weight.T @ shocks)
    inflation = 1 + jnp.sum((dynamics.zone_noise * weight) ** 2)
    return shocks.T @ shocks - pooled.T * pooled / inflation


def without_momentum(dynamics: Dynamics, disturbance: Array) -> tuple[Array, Array]:
    """The new shocks in `disturbance` [years, zones], and one over their relative sd [years, 1]."""
    year = jnp.arange(len(disturbance))[:, None]
    first_lag = dynamics.momentum / (1 - dynamics.earlier_momentum)  # for a stationary start
    padded = jnp.pad(disturbance, ((2, 0), (0, 0)))
    last, earlier = padded[1:-1], padded[:-2]
    carried = jnp.where(year == 1, first_lag * last, carried_disturbance(dynamics, last, earlier))
    weight = (1 - (year < 1) * first_lag**2) * (1 - (year < 2) * dynamics.earlier_momentum**2)
    return disturbance - carried, jnp.sqrt(weight)


def shifts(dynamics: Dynamics, history: History) -> Array:
    """[years, zones] the shift, starting settled at the first year's coverage."""
    if dynamics.shift_covariates is None:
        return jnp.zeros_like(history.coverage)
    earlier = jnp.concatenate([history.coverage[:1], history.coverage[:-1]])
    targets = shift_target(dynamics, history.covariates, history.coverage, earlier)
    # The recursion is linear: run it once on unit targets, and apply it to every zone at once.
    units = jnp.eye(len(targets))

    def advance(shift: jax.Array, target: jax.Array) -> tuple[jax.Array, jax.Array]:
        shift = jnp.asarray(next_shift(dynamics, shift, target))
        return shift, shift

    _, response = jax.lax.scan(advance, units[0], units)
    return response @ targets
