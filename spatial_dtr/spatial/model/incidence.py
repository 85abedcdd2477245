"""How clinical cases go with prevalence at ages 2 to 10."""

import numpy as np
from scipy.special import expit, log_expit, logit, softmax

from spatial_dtr.core.compute import Array, namespace

# Between places, cases a person-year are SLOPE p / (1 + SATURATION p). That follows the model of
# Griffin et al. (2014) at equilibrium, with 40% treated, to within 5% from 1% to 60%.
SLOPE, SATURATION = 3.1, 2.5
# Within one place, cases move as prevalence to this power, as they do in MINT.
POWER = 1.4
# That was seen up to this prevalence. Above it, the power would leave nets with almost no effect.
HIGHEST_SEEN = 0.7
RATE_ERROR = 0.6  # of a place's log rate about the curve, when it is read backwards
HIGH = 0.35  # few countries have had a higher prevalence since 2015


def incidence_at(prevalence: Array) -> Array:
    """The cases a person-year of a place that stays at `prevalence`."""
    return SLOPE * prevalence / (1 + SATURATION * prevalence)


def relative_cases(logits: Array) -> Array:
    """What one place's cases are in proportion to: prevalence to the `POWER`.

    Above `HIGHEST_SEEN`, a change in the logit moves them by as much as it does there.
    """
    xp, top = namespace(logits), float(logit(HIGHEST_SEEN))
    log_prevalence = -xp.log1p(xp.exp(-xp.clip(logits, -30, top)))
    return xp.exp(POWER * (log_prevalence + (1 - HIGHEST_SEEN) * xp.maximum(logits - top, 0)))


def logit_for(incidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and sd of the logit prevalence of places that have that `incidence` [places].

    The curve is so flat at the top that it cannot rule out any high level. A prior does: it is
    even in the logit, and fades above `HIGH`.
    """
    grid = np.linspace(-18, 2, 201)
    misfit = np.log(incidence[:, None] / incidence_at(expit(grid))) / RATE_ERROR
    weights = softmax(log_expit(3 * (logit(HIGH) - grid)) - misfit**2 / 2, axis=1)
    mean = weights @ grid
    return mean, np.sqrt(weights @ grid**2 - mean**2)
