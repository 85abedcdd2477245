"""Learn priors for the dynamics from many countries' panels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize import minimize_scalar

from spatial_dtr.core.compute import with_serial_blas
from spatial_dtr.core.progress import silent
from spatial_dtr.spatial.model import priors
from spatial_dtr.spatial.model.dynamics import Dynamics
from spatial_dtr.spatial.model.endemic import endemic_zones
from spatial_dtr.spatial.model.history import history_of, mean_level
from spatial_dtr.spatial.model.learned import VAGUE, LearnedPriors, level, priors_from
from spatial_dtr.spatial.model.options import MAX_DRAWS
from spatial_dtr.spatial.model.sampling import sampler
from spatial_dtr.spatial.panel import Panel

LEAST_SPREAD = 0.2  # between countries, as a share of the vague prior's sd
SLOPE_SPREAD = 0.2  # of the prior on each slope, likewise


class CountryEstimate(NamedTuple):
    """The posterior of each term of `VAGUE` in one country, in its vague prior's sds."""

    prevalence: float
    means: list[float]
    variances: list[float]

    @property
    def is_usable(self) -> bool:
        """False if the fit swapped persistence and momentum, which can mimic each other."""
        centre, scale = VAGUE["persistence_logit"]
        return centre + scale * self.means[list(VAGUE).index("persistence_logit")] > 0


@with_serial_blas
def estimate_terms(panel: Panel, seed: int = 0) -> CountryEstimate:
    panel = panel.of_zones(endemic_zones(panel))
    samples = sampler.sample(_anchored, history_of(panel), seed, MAX_DRAWS, silent)
    sites = np.array([samples.sites[name] for name in VAGUE])
    return CountryEstimate(mean_level(panel), sites.mean(1).tolist(), sites.var(1).tolist())


def _anchored(typical: priors.Typical, covariates: int) -> tuple[Dynamics, priors.InitialField]:
    """The extended model, with neighbours as sparse data have them."""
    dynamics, start = priors.extended(typical, covariates)
    return dynamics._replace(anchoring=1.0), start


def pool(countries: Sequence[CountryEstimate], source: str) -> LearnedPriors:
    """What another country's terms may be, by a meta-regression on the countries' prevalence."""
    prevalences, means, variances = map(np.array, zip(*countries, strict=True))
    design = np.array([(1, SLOPE_SPREAD * level(each)) for each in prevalences])
    terms = {}
    for number, (name, (centre, scale)) in enumerate(VAGUE.items()):
        (mean, slope), sd = _random_effects(design, means[:, number], variances[:, number])
        found = centre + scale * mean, scale * SLOPE_SPREAD * slope, scale * min(sd, 1)
        terms[name] = tuple(round(float(each), 3) for each in found)
    return priors_from({"source": source, "terms": terms})


def _random_effects(
    design: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, float]:
    """The coefficients, and a new country's sd, from posteriors under a standard normal prior."""
    information = np.maximum(1 / variances - 1, 0.05)  # with the prior's own taken out
    values = means * (1 + 1 / information)

    def covariance(spread: float) -> np.ndarray:
        return design @ design.T + np.diag(spread**2 + 1 / information)

    def misfit(spread: float) -> float:
        return -stats.multivariate_normal(cov=covariance(spread)).logpdf(values)

    spread = minimize_scalar(misfit, bounds=(LEAST_SPREAD, 2)).x
    gain = np.linalg.solve(covariance(spread), design).T
    return gain @ values, float(np.sqrt(spread**2 + 1 - gain[0] @ design[:, 0]))
