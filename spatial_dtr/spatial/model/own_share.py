"""How much of a fit is the country's own data, and how much is still the prior."""

import numpy as np
from scipy import stats

from spatial_dtr.spatial.model.priors import EVIDENCE_DEGREES_OF_FREEDOM, Typical

_DYNAMICS = "persistence_logit", "first_lag", "second_lag", "log_noise", "log_year_noise"
LEAST_SHARE = 0.2  # twice the error of a share that is estimated from 200 effective draws


def of_prevalence(logit: np.ndarray, logit_sd: np.ndarray) -> float:
    """Of the spread among all zones' possible logits [zones], the share that the data settled."""
    return float(logit.var() / (logit.var() + np.mean(logit_sd**2) + 1e-30))


def of_trend(sites: dict[str, np.ndarray]) -> float:
    return _removed(stats.t(3).cdf(sites["drift"]))


def of_dynamics(sites: dict[str, np.ndarray]) -> float:
    return float(np.mean([_removed(stats.norm.cdf(sites[name])) for name in _DYNAMICS]))


def of_net_effect(sites: dict[str, np.ndarray], typical: Typical) -> float:
    prior = stats.t(EVIDENCE_DEGREES_OF_FREEDOM, typical.effect_centre, typical.effect_scale)
    fall = np.exp(sites["fall_in_logit"])
    return _removed(prior.cdf(fall) - prior.cdf(-fall))


def _removed(quantiles: np.ndarray) -> float:
    """The share of the prior's variance that is gone, from the draws' `quantiles` in the prior.

    They are put on a normal scale first, since heavy tails would make a variance unsteady.
    """
    share = 1 - float(stats.norm.ppf(quantiles.clip(1e-12, 1 - 1e-12)).var())
    return share if share >= LEAST_SHARE else 0.0
