"""Forecast the cases that clinics will count."""

import numpy as np
from scipy.special import log_expit

from spatial_dtr.spatial.model.fit import Fit
from spatial_dtr.spatial.model.incidence import POWER
from spatial_dtr.spatial.model.observations import DRIFT_SPREAD
from spatial_dtr.spatial.panel import Panel


def forecast_rate(
    panel: Panel, fit: Fit, logit: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Adjusted cases a person, before Poisson noise, if the true logits are `logit`.

    Both are [years, batch, zones], and the batch runs through the fit's draws in order. The drift
    in reporting widens the forecast, but is not carried on in its past direction.
    """
    assert panel.cases is not None
    assert fit.reporting is not None and fit.latest.case_level is not None
    years, batch, _ = logit.shape
    draws, counted = np.arange(batch) % fit.draws, ~np.isnan(panel.cases.confirmed)
    overdispersion, zone, year, drift, _ = (each[draws, None] for each in fit.reporting)
    lead = np.arange(1, years + 1)[:, None, None]
    # The levels are means of a few noisy years, so their own error adds to the noise.
    of_country = year**2 * (1 + 1 / counted.any(axis=0).sum()) + drift**2 * lead
    of_country += (DRIFT_SPREAD * lead) ** 2
    of_zone = overdispersion**2 + 1 / (zone**-2 + counted.sum(axis=1) / overdispersion**2)
    noise = np.sqrt(of_country) * rng.standard_normal((years, batch, 1))
    noise = noise + np.sqrt(of_zone) * rng.standard_normal(logit.shape)
    return np.exp(fit.latest.case_level[draws] + POWER * log_expit(logit) + noise)
