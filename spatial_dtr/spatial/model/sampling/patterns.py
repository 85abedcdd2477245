"""Coordinates for the true logits where zones have few reports of their own.

The map is split into a few broad patterns, which are all that surveys of areas can see, and the
fine detail that is left. The prior and the observations are both nearly diagonal in that split.
So each pattern's series has a small normal posterior of its own, given the parameters, and the
detail has one more. The sampler moves standard normal values, and these posteriors turn them
into logits. The approximations affect mixing only: the density is always the exact one.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from numpyro import factor

from spatial_dtr.core.compute import Array
from spatial_dtr.spatial.model import likelihood, observations
from spatial_dtr.spatial.model.dynamics import expected_base
from spatial_dtr.spatial.model.history import History
from spatial_dtr.spatial.model.parameters import Parameters
from spatial_dtr.spatial.model.sampling.pattern_basis import Basis


class PatternCoordinates(NamedTuple):
    """Arrays are [years, zones]."""

    basis: Basis
    centre: Array  # the error about which the observations are taken as linear
    correction: Array  # to the process's mean, so that `centre` is the mode where it was found


class Pulls(NamedTuple):
    """What a new `correction` is worked out from."""

    process: Array  # [patterns + 1, years, years] precisions; the last is the detail's
    mean: Array  # [years, zones] the process's own, as an error
    on_patterns: Array  # [patterns, years] the gradient of the observations' log density
    on_detail: Array  # [years, zones]


def true_error(
    parameters: Parameters, history: History, coordinates: PatternCoordinates, latent: Array
) -> tuple[Array, Pulls]:
    """[years, zones] true less guessed logits, from `latent` of that shape. Adds the Jacobian."""
    basis, centre, correction = coordinates
    process = _process_precisions(parameters, history, basis)
    total = process + _observation_precisions(parameters, history, basis, history.logit + centre)
    roots = jnp.linalg.cholesky(total, symmetrize_input=False)
    counts = jnp.append(jnp.ones(len(roots) - 1), latent.shape[1] - len(roots) + 1)
    factor("change_of_variables", -counts @ jnp.log(jnp.diagonal(roots, 0, 1, 2)).sum(axis=1))

    noise, reporting = parameters.dynamics.observation_noise, parameters.reporting
    by_zone = history._replace(areas=None)
    pull = jax.grad(lambda at: observations.log_likelihood(noise, reporting, by_zone, at)[0])(
        centre
    )
    mean = _process_mean(parameters, history) - history.logit
    pulls = Pulls(process, mean, basis.patterns @ pull.T, pull * basis.scale)
    sizes, detail = basis.split(mean + correction - centre)
    inverse = solve_triangular(roots[-1], jnp.eye(len(latent)), lower=True)
    detail = inverse.T @ (inverse @ (process[-1] @ detail + pulls.on_detail) + latent)
    error = centre + basis.detail_map(detail)
    from_prior, standard = jnp.einsum("pts,sp->pt", process[:-1], sizes), basis.frame @ latent.T

    def broad(on_patterns: Array, chosen: Array | float) -> Array:
        """[years, zones] a draw of the `chosen` patterns."""
        whitened = solve_triangular(roots[:-1], (from_prior + on_patterns)[..., None], lower=True)
        drawn = solve_triangular(roots[:-1], whitened + standard[..., None], lower=True, trans=1)
        return (drawn[..., 0] * chosen).T @ basis.patterns

    if history.areas is not None:
        # An area's mean prevalence depends on its detail too, so the surveyed patterns come last.
        so_far = history.logit + error + broad(pulls.on_patterns, 1 - basis.surveyed)
        pull = jax.grad(observations.of_areas, 2)(noise, history.areas, so_far)
        on_patterns = pulls.on_patterns + basis.surveyed * (basis.patterns @ pull.T)
        pulls = pulls._replace(on_patterns=on_patterns)
    return error + broad(pulls.on_patterns, 1.0), pulls


def correction_for(basis: Basis, centre: np.ndarray, pulls: Pulls) -> np.ndarray:
    """The correction under which the process's pull on `centre` cancels the observations'."""
    sizes = np.linalg.solve(pulls.process[:-1], pulls.on_patterns[..., None])[..., 0]
    detail = np.linalg.solve(pulls.process[-1], pulls.on_detail)
    return np.asarray(centre - pulls.mean - sizes.T @ basis.patterns - basis.detail_map(detail))


def _process_precisions(parameters: Parameters, history: History, basis: Basis) -> Array:
    dynamics, start, units = parameters.dynamics, parameters.start, jnp.eye(len(history.logit))
    kept = dynamics.own + dynamics.neighbours
    disturbance = units[1:] - kept * units[:-1] - (1 - kept) * units[0]
    in_space = (basis.diagonal - dynamics.spatial_correlation * basis.adjacent) / dynamics.noise**2
    later = in_space[1:, None, None] * likelihood.temporal_precision(dynamics, disturbance)
    assert dynamics.year_noise is not None
    country = likelihood.temporal_precision(dynamics, disturbance, True) / dynamics.year_noise**2
    first = (basis.diagonal - start.correlation * basis.adjacent) / start.noise**2
    return jnp.concatenate([country[None], later]) + first[:, None, None] * (
        units[:, :1] * units[0]
    )


def _process_mean(parameters: Parameters, history: History) -> Array:
    """[years, zones] the logits if there were no shocks."""
    dynamics, years = parameters.dynamics, jnp.arange(len(history.logit))
    zero, inputs = 0 * history.logit[:1], (history.covariates[:, 1:], history.coverage[1:])
    change = expected_base(dynamics, history.graph, zero, zero, *inputs)
    since = years[:, None] - years[1:]
    response = (since >= 0) * (dynamics.own + dynamics.neighbours) ** jnp.maximum(since, 0)
    shift = likelihood.shifts(dynamics, history)
    first = likelihood.first_mean(parameters.start, history) - shift[0]
    return first + response @ change + shift + parameters.other_shifts(history)


def _observation_precisions(
    parameters: Parameters, history: History, basis: Basis, logit: Array
) -> Array:
    """[patterns + 1, years, years]."""
    noise, years = parameters.dynamics.observation_noise, len(logit)
    by_year = basis.squares @ (history.observed / (noise**2 + history.error_variance)).T
    result = by_year[..., None] * jnp.eye(years)
    if history.areas is not None:
        by_area = observations.area_precisions(noise, history.areas, years)
        result += jnp.tensordot(basis.area_squares, by_area, 1)
    if history.cases is not None and parameters.reporting is not None:
        inputs = history.cases, history.logit, logit, basis.squares
        result += observations.case_precisions(parameters.reporting, *inputs)
    return result
