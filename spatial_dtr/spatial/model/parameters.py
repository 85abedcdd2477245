"""All of a model's parameters, and the flat vector that the sampler moves."""

import threading
from typing import NamedTuple

import jax
import numpy as np
from numpyro import handlers

from spatial_dtr.core.compute import Array
from spatial_dtr.spatial.model.dynamics import Dynamics, weighted_sum
from spatial_dtr.spatial.model.evidence import OTHER_FALLS
from spatial_dtr.spatial.model.history import History
from spatial_dtr.spatial.model.observations import Reporting, sample_reporting
from spatial_dtr.spatial.model.priors import InitialField, Prior, log_normal

# NumPyro keeps one stack of effect handlers for all threads.
TRACING = threading.RLock()


class Parameters(NamedTuple):
    dynamics: Dynamics
    start: InitialField
    reporting: Reporting | None
    other_falls: dict[str, Array]  # in the logit, under full coverage with each other intervention

    def other_shifts(self, history: History) -> Array | float:
        """[years, zones] what other interventions added to the logits, against the last year."""
        coverage = [history.interventions[name] for name in self.other_falls]
        return -weighted_sum(list(self.other_falls.values()), coverage)


def sample_parameters(prior: Prior, history: History) -> Parameters:
    return Parameters(
        *prior(history.typical, len(history.covariates)),
        None if history.cases is None else sample_reporting(),
        {n: log_normal(f"{n}_fall", OTHER_FALLS[n], 0.7) for n in sorted(history.interventions)},
    )


def site_shapes(prior: Prior, history: History) -> dict[str, tuple[int, ...]]:
    """By name, in the order of the flat vector."""
    shapes = {}

    def note_shape(site: dict) -> Array:
        shapes[site["name"]] = site["fn"].shape()
        return jax.numpy.full(site["fn"].shape(), 0.5)

    with TRACING:
        noting = handlers.substitute(sample_parameters, substitute_fn=note_shape)
        jax.eval_shape(lambda history: noting(prior, history), history)
    return shapes


def parameter_names(prior: Prior, history: History) -> list[str]:
    """The site of each entry of the flat vector."""
    shapes = site_shapes(prior, history)
    return [name for name, shape in shapes.items() for _ in range(int(np.prod(shape)))]
