"""How much of a fit is the country's own data, and how much is still the prior."""

import numpy as np
from scipy import stats

from spatial_dtr.spatial.model.priors import EVIDENCE_DEGREES_OF_FREEDOM, Typical

_DYNAMICS = "persistence_logit", "first_lag", "second_lag", "log_noise", "log_year_noise"
_QUARTILES = 0.25, 0.75  # heavy tails would make a variance unsteady


def of_prevalence(logit: np.ndarray, logit_sd: np.ndarray) -> float:
    """Of the spread among all zones' possible logits [zones], the share that the data settled."""
    return float(logit.var() / (logit.var() + np.mean(logit_sd**2) + 1e-30))


def of_trend(sites: dict[str, np.ndarray]) -> float:
    return _removed(sites["drift"], stats.t(3).ppf(_QUARTILES))


def of_dynamics(sites: dict[str, np.ndarray]) -> float:
    return float(np.mean([_removed(sites[name], stats.norm.ppf(_QUARTILES)) for name in _DYNAMICS]))


def of_net_effect(sites: dict[str, np.ndarray], typical: Typical) -> float:
    prior = stats.t(EVIDENCE_DEGREES_OF_FREEDOM, typical.effect_centre, typical.effect_scale)
    return _removed(np.exp(sites["fall_in_logit"]), prior.ppf(_QUARTILES))


def _removed(draws: np.ndarray, prior_quartiles: np.ndarray) -> float:
    """The share of the prior's variance that is gone, judged by the quartiles."""
    ratio = np.ptp(np.quantile(draws, _QUARTILES)) / np.ptp(prior_quartiles)
    return float(max(1 - ratio**2, 0))
