"""The NumPyro model, and its log density as a compiled function of flat arrays."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from numpyro import factor
from numpyro.infer.util import potential_energy

from spatial_dtr.core.compute import Array
from spatial_dtr.spatial.model import likelihood, observations
from spatial_dtr.spatial.model.history import History
from spatial_dtr.spatial.model.likelihood import Latest
from spatial_dtr.spatial.model.parameters import TRACING, Parameters, sample_parameters, site_shapes
from spatial_dtr.spatial.model.priors import Prior
from spatial_dtr.spatial.model.sampling import latent, patterns
from spatial_dtr.spatial.model.sampling.latent import Precisions, ZoneCoordinates
from spatial_dtr.spatial.model.sampling.patterns import PatternCoordinates, Pulls

CHAINS = 4


class Deterministics(NamedTuple):
    """What the model computes from a position."""

    parameters: Parameters
    latest: Latest
    error: Array  # [years, zones] true less observed or guessed logits
    shocks: Array  # [years - 1, zones] each over its scale
    reference: Precisions | Pulls  # what new coordinates are made from


class Position(NamedTuple):
    """What the sampler moves. A momentum and a gradient have the same layout."""

    parameters: Array  # [parameters] unconstrained, in the order of `parameter_names`
    latent: Array  # [years, zones] the true logits, in the sampler's coordinates


class ModelArgs(NamedTuple):
    """The data, and the coordinates of the true logits."""

    history: History
    coordinates: ZoneCoordinates | PatternCoordinates


def model(prior: Prior, args: ModelArgs, standardised: Array) -> Deterministics:
    """The NumPyro model. `standardised` is `Position.latent`, whose density the factors give."""
    history, coordinates = args
    parameters = sample_parameters(prior, history)
    dynamics, start, reporting, _ = parameters
    reference: Precisions | Pulls
    if isinstance(coordinates, ZoneCoordinates):
        reference = latent.precisions(dynamics, start, history)
        error = latent.true_error(reference, history, *coordinates, standardised)
    else:
        error, reference = patterns.true_error(parameters, history, coordinates, standardised)
    noise = dynamics.observation_noise
    density, case_level = observations.log_likelihood(noise, reporting, history, error)
    factor("observations", density)
    logit = history.logit + error - parameters.other_shifts(history)
    latest, shocks = likelihood.process(dynamics, start, history, logit)
    latest = latest._replace(case_level=case_level)
    return Deterministics(parameters, latest, error, shocks, reference)


@partial(jax.jit, static_argnums=0)
def logdensity(prior: Prior, args: ModelArgs, position: Position) -> tuple[Array, Deterministics]:
    """The log posterior density up to a constant, and what the model computed on the way."""
    values, start = {}, 0
    for name, shape in site_shapes(prior, args.history).items():
        size = int(np.prod(shape))
        values[name] = position.parameters[start : start + size].reshape(shape)
        start += size
    computed: list[Deterministics] = []
    with TRACING:
        energy = potential_energy(
            lambda: computed.append(model(prior, args, position.latent)), (), {}, values
        )
    return -energy, computed[0]
