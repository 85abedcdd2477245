"""Coordinates for the true logits in which they are nearly N(0, 1), whatever the parameters.

Each zone's series is split into modes that diagonalise both its own process precision and its
observation precision. A mode's conditional mean and sd then follow the two noise scales in closed
form, so there is no funnel, whether observation error is tiny, large, or a gap in the data. One
filter, shared by the zones, follows persistence and momentum as well. Any fixed `Modes` and
`Centring` give the same posterior: they affect mixing only.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from numpyro import factor

from spatial_dtr.core.compute import Array
from spatial_dtr.spatial.model.dynamics import Dynamics, noise_scale, weighted_sum
from spatial_dtr.spatial.model.history import History
from spatial_dtr.spatial.model.likelihood import temporal_precision
from spatial_dtr.spatial.model.priors import InitialField


class Modes(NamedTuple):
    """Arrays are [modes, zones], or [modes, 1] if zones agree. There are as many modes as years."""

    basis: Array  # [modes, years, zones]
    process: Array  # a mode's process precision, times the zone's noise variance
    observation: Array  # its observation precision, times the observation variance
    error_variance: Array  # the known part of that variance
    temporal: Array  # the `Precisions.temporal` that the modes were made for
    year_error_variance: Array  # [years] a typical known variance


class Centring(NamedTuple):
    """The mean that the process gives each zone's series, less the observed series."""

    by_mode: Array  # [modes, zones]
    process_part: Array  # [years, zones] its share by the process's precision: the conditional mean
    observation_part: Array  # [years, zones] the rest, by the observations' precision


class Precisions(NamedTuple):
    temporal: Array  # [years, years] a zone's process precision, at unit noise and one neighbour
    zone_scale: Array  # [zones]
    observation_noise: Array


class ZoneCoordinates(NamedTuple):
    modes: Modes
    centring: Centring


def precisions(dynamics: Dynamics, start: InitialField, history: History) -> Precisions:
    """Each zone's own precision under `dynamics`, leaving out its neighbours and the country."""
    units = jnp.eye(len(history.logit))
    own = dynamics.own + dynamics.net_own * history.typical.coverage
    temporal = temporal_precision(dynamics, units[1:] - own * units[:-1])
    temporal += units[:, :1] * units[0] * (dynamics.noise / start.noise) ** 2
    assert history.first_level is not None
    zone_scale = noise_scale(dynamics, history.first_level)
    return Precisions(temporal, zone_scale, jnp.asarray(dynamics.observation_noise))


def true_error(
    current: Precisions, history: History, modes: Modes, centring: Centring, latent: Array
) -> Array:
    """[years, zones] true less observed logits, from `latent` of that shape. Adds the Jacobian."""
    process, observation = _by_mode(current, modes)
    spread = jax.lax.rsqrt(process + observation)
    error = _combine(modes.basis, spread * (process * spread * centring.by_mode + latent))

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
    return (
        centring.process_part
        + pull @ centring.observation_part
        + (then @ inverse).T @ (error - centring.process_part)
    )


def identity_modes(history: History) -> Modes:
    """One mode for each year, in the shapes that `modes_for` gives."""
    ones, alike = np.ones_like(history.logit), np.ones_like(_observed_and_variance(history)[0].T)
    units = np.eye(len(ones))
    return Modes(units[..., None] * alike, ones, alike, 0 * alike, units, np.zeros(len(ones)))


def modes_for(reference: Precisions, history: History) -> Modes:
    """Solve each zone's small generalised eigenproblem at the `reference` parameters."""
    temporal, zone_scale, observation_noise = map(np.asarray, reference)
    diagonal = np.asarray(history.graph.diagonal)
    observed, known = _observed_and_variance(history)
    process = (diagonal / zone_scale**2)[: len(observed), None, None] * temporal
    observation = observed / (observation_noise**2 + known)
    total = process + observation[..., None] * np.eye(len(temporal))
    whitener = np.linalg.inv(np.linalg.cholesky(total))
    _, rotation = np.linalg.eigh(whitener @ process @ whitener.mT)
    basis = rotation.mT @ whitener  # [zones, modes, years]
    weight = basis**2 * observation[:, None]
    known_by_mode = _weighted_mean(known[:, None], weight, axis=2)
    return Modes(
        np.ascontiguousarray(basis.transpose(1, 2, 0)),
        np.sum(basis @ temporal * basis, axis=2).T * diagonal,
        (weight.sum(axis=2) * (observation_noise**2 + known_by_mode)).T,
        known_by_mode.T,
        temporal,
        _weighted_mean(known, observation, axis=0),
    )


def centring_for(reference: Precisions, modes: Modes, latent_mode: np.ndarray) -> Centring:
    """The centring that takes the uncentred mode, `latent_mode` [modes, zones], to 0."""
    process, observation = _by_mode(jax.device_get(reference), jax.device_get(modes))
    total = process + observation
    by_mode = latent_mode * np.sqrt(total) / process
    parts = (
        np.einsum("myz,mz->yz", modes.basis, share / total * by_mode)
        for share in (process, observation)
    )
    return Centring(by_mode, *parts)


def _by_mode(current: Precisions, modes: Modes) -> tuple[Array, Array]:
    """[modes, zones] each mode's precision from the process, and from the observations."""
    observation = modes.observation / (current.observation_noise**2 + modes.error_variance)
    return modes.process * (1 / current.zone_scale**2), observation


def _observed_and_variance(history: History) -> np.ndarray:
    """[2, zones, years]. Zones that are all observed alike have the same modes, so one will do."""
    both = np.array(np.broadcast_arrays(history.observed.T, history.error_variance.T))
    return both[:, :1] if (both == both[:, :1]).all() else both


def _weighted_mean(values: np.ndarray, weights: np.ndarray, axis: int) -> np.ndarray:
    return (weights * values).sum(axis) / np.maximum(weights.sum(axis), 1e-300)


# Written out term by term both ways: a reduction over a short axis compiles to slower code.
_combine = jax.custom_vjp(weighted_sum)
_once = jax.lax.optimization_barrier  # or the sum is worked out again for each of its uses
_combine.defvjp(
    lambda basis, amounts: (weighted_sum(basis, amounts), basis),
    lambda basis, cotangent: (None, _once(weighted_sum(basis.swapaxes(0, 1), cotangent))),
)
