"""Learn priors for the dynamics from many countries' panels."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from spatial_dtr.core.compute import with_serial_blas
from spatial_dtr.core.progress import silent
from spatial_dtr.spatial.model import priors, sampler
from spatial_dtr.spatial.model.endemic import endemic_zones
from spatial_dtr.spatial.model.history import history_of
from spatial_dtr.spatial.model.learned import VAGUE, LearnedPriors
from spatial_dtr.spatial.model.options import MAX_DRAWS
from spatial_dtr.spatial.panel import Panel

# The priors serve other kinds of zones and data than they were learned on, so they are widened.
WIDENING = 1.5
LEAST_SPREAD = 0.2  # between countries, as a share of the vague prior's sd


@with_serial_blas
def estimate_terms(panel: Panel, seed: int = 0) -> np.ndarray:
    """[2, terms] the posterior mean and variance of each term of `VAGUE`, in its prior's sds."""
    history = history_of(panel.of_zones(endemic_zones(panel)), priors=LearnedPriors("", VAGUE))
    samples = sampler.sample(priors.extended, history, seed, MAX_DRAWS, silent)
    sites = [samples.sites[name] for name in VAGUE]
    return np.array([np.mean(sites, axis=1), np.var(sites, axis=1)])


def pool(estimates: Sequence[np.ndarray], source: str) -> LearnedPriors:
    """What a new country's terms may be, from `estimate_terms` of several others."""
    terms = {}
    for (name, (centre, scale)), by_country in zip(
        VAGUE.items(), np.transpose(estimates), strict=True
    ):
        mean, sd = _random_effects(*by_country)
        terms[name] = round(centre + scale * mean, 3), round(scale * min(WIDENING * sd, 1), 3)
    return LearnedPriors(source, terms)


def _random_effects(means: np.ndarray, variances: np.ndarray) -> tuple[float, float]:
    """The mean and sd of a new country, from posteriors [countries] under a standard normal."""
    information = np.maximum(1 / variances - 1, 0.05)  # with the prior's own taken out
    values = means / np.minimum(variances, 1) / information

    def pooled(spread: float) -> tuple[float, float, float]:
        weights = 1 / (spread**2 + 1 / information)
        precision = 1 + weights.sum()
        mean = weights @ values / precision
        misfit = weights @ (values - mean) ** 2 + mean**2 - np.log(weights).sum()
        return misfit + np.log(precision), mean, np.sqrt(spread**2 + 1 / precision)

    best = minimize_scalar(lambda spread: pooled(spread)[0], bounds=(LEAST_SPREAD, 2)).x
    return float(pooled(best)[1]), float(pooled(best)[2])
