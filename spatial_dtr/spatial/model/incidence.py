"""How clinical cases go with prevalence at ages 2 to 10."""

import numpy as np

from spatial_dtr.core.compute import Array

# Between places, cases a person-year are SLOPE p / (1 + SATURATION p). That follows the model of
# Griffin et al. (2014) at equilibrium, with 40% treated, to within 5% from 1% to 60%.
SLOPE, SATURATION = 3.1, 2.5
# Within one place, cases move as prevalence to this power, as they do in MINT.
POWER = 1.4
HIGHEST_GUESS = 0.6  # beyond it the curve is too flat to read backwards


def incidence_at(prevalence: Array) -> Array:
    """The cases a person-year of a place that stays at `prevalence`."""
    return SLOPE * prevalence / (1 + SATURATION * prevalence)


def prevalence_for(incidence: np.ndarray) -> np.ndarray:
    """The inverse of `incidence_at`, up to `HIGHEST_GUESS`."""
    incidence = np.minimum(incidence, incidence_at(np.array(HIGHEST_GUESS)))
    return incidence / (SLOPE - SATURATION * incidence)
