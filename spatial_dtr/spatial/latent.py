"""Coordinates for the true logits in which they are nearly N(0, 1), whatever the parameters.

Each zone's series is split into modes that diagonalise both its own process precision and its
observation precision. A mode's conditional mean and sd then follow the two noise scales in closed
form, so there is no funnel, whether observation error is tiny, large, or a gap in the data. One
filter, shared by the zones, follows persistence and momentum as well. Any fixed `Modes` and anchor
give the same posterior: they affect mixing only.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from numpyro import factor

from spatial_dtr.compute import Array
from spatial_dtr.spatial.dynamics import Dynamics, noise_scale, weighted_sum
from spatial_dtr.spatial.likelihood import History, Start, without_momentum


class Modes(NamedTuple):
    """Arrays are [modes, zones], and there are as many modes as years."""

    basis: Array  # [modes, years, zones]
    process: Array  # a mode's process precision, times the zone's noise variance
    observation: Array  # its observation precision, times the observation variance
    error_variance: Array  # the known part of that variance
    temporal: Array  # the `Precisions.temporal` that the modes were made for
    year_error_variance: Array  # [years] a typical known variance


class Anchor(NamedTuple):
    """Where the rest of the model pulls each zone's series, less what was observed."""

    by_mode: Array
    granted: Array  # [years, zones] the part of that pull which moves the series
    resisted: Array  # [years, zones] the part which the observations resist


class Precisions(NamedTuple):
    temporal: Array  # [years, years] a zone's process precision, at unit noise and one neighbour
    zone_scale: Array  # [zones]
    observation_noise: Array


def precisions(dynamics: Dynamics, start: Start, history: History) -> Precisions:
    units = jnp.eye(len(history.logit))
    own = dynamics.own + dynamics.net_own * history.typical.coverage
    alone = dynamics._replace(country_momentum=0.0, earlier_country_momentum=0.0)
    surprise, weight = without_momentum(alone, units[1:] - own * units[:-1])
    shocks = surprise * weight
    pooled = dynamics.zone_noise * (weight.T @ shocks)
    temporal = (
        shocks.T @ shocks
        - pooled.T * pooled / (1 + jnp.sum((dynamics.zone_noise * weight) ** 2))
        + units[:, :1] * units[0] * (dynamics.noise / start.noise) ** 2
    )
    zone_scale = noise_scale(dynamics, history.first_level)
    return Precisions(temporal, zone_scale, jnp.asarray(dynamics.observation_noise))


def true_error(
    current: Precisions, history: History, modes: Modes, anchor: Anchor, latent: Array
) -> Array:
    """The true logits less the observed ones. Adds the Jacobian of the change of variables."""
    process = modes.process * (1 / current.zone_scale**2)
    observation = modes.observation / (current.observation_noise**2 + modes.error_variance)
    spread = jax.lax.rsqrt(process + observation)
    error = _combine(modes.basis, spread * (process * spread * anchor.by_mode + latent))

    weight = jnp.exp(jnp.log(history.graph.diagonal / current.zone_scale**2).mean())
    seen = history.observed.mean(axis=1) / (
        current.observation_noise**2 + modes.year_error_variance
    )
    now, then = (
        jnp.linalg.cholesky(weight * temporal + jnp.diag(seen), symmetrize_input=False)
        for temporal in (current.temporal, modes.temporal)
    )
    inverse = solve_triangular(now, jnp.eye(len(now)), lower=True)
    stretch = jnp.log(jnp.diag(then) / jnp.diag(now)).sum()
    factor("change_of_variables", jnp.log(spread).sum() + latent.shape[1] * stretch)
    pull = inverse.T @ inverse @ (weight * (current.temporal - modes.temporal))
    return anchor.granted + pull @ anchor.resisted + (then @ inverse).T @ (error - anchor.granted)


def modes_for(reference: Precisions, history: History) -> Modes:
    """Solve each zone's small generalised eigenproblem at the `reference` parameters."""
    temporal, zone_scale, observation_noise = map(np.asarray, reference)
    process = (np.asarray(history.graph.diagonal) / zone_scale**2)[:, None, None] * temporal
    observed = np.asarray(history.observed).T
    known = np.asarray(history.error_variance).T
    observation = observed / (observation_noise**2 + known)
    total = process + observation[..., None] * np.eye(len(temporal))
    whitener = np.linalg.inv(np.linalg.cholesky(total))
    gain, rotation = np.linalg.eigh(whitener @ process @ whitener.mT)
    basis = rotation.mT @ whitener  # [zones, modes, years]
    weight = basis**2 * observation[:, None]
    known_by_mode = _weighted_mean(known[:, None], weight, axis=2)
    return Modes(
        np.ascontiguousarray(basis.transpose(1, 2, 0)),
        np.maximum(gain, 1e-12).T * zone_scale**2,
        (weight.sum(axis=2) * (observation_noise**2 + known_by_mode)).T,
        known_by_mode.T,
        temporal,
        _weighted_mean(known, observation, axis=0),
    )


def anchor_for(reference: Precisions, modes: Modes, latent_mode: np.ndarray) -> Anchor:
    """The anchor that moves `latent_mode`, found with no anchor at `reference`, to 0."""
    gain = np.asarray(modes.process) / np.asarray(reference.zone_scale) ** 2
    by_mode = latent_mode / gain
    parts = (np.einsum("myz,mz->yz", modes.basis, share * by_mode) for share in (gain, 1 - gain))
    return Anchor(by_mode, *parts)


def _weighted_mean(values: np.ndarray, weights: np.ndarray, axis: int) -> np.ndarray:
    return (weights * values).sum(axis) / np.maximum(weights.sum(axis), 1e-300)


# Written out term by term both ways: a reduction over a short axis compiles to slower code.
_combine = jax.custom_vjp(weighted_sum)
_combine.defvjp(
    lambda basis, amounts: (weighted_sum(basis, amounts), basis),
    lambda basis, cotangent: (None, weighted_sum(basis.swapaxes(0, 1), cotangent)),
)
