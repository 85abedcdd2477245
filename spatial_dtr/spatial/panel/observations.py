"""What is known of malaria besides each zone's own prevalence: surveys, and routine cases."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Surveys:
    """Values that each observe the mean prevalence of an area's people. All are at ages 2 to 10.

    Attributes:
        names: [areas]
        shares: [areas, zones] each zone's share of the area's people. Rows add up to 1.
        area: [surveys] positions in `names`.
        year: [surveys] calendar years.
        prevalence, logit: [surveys]
        error_variance: [surveys] the known variance of `logit`; 0 where none is known.
        modelled: [surveys] true where the value is from a model's map.
    """

    names: tuple[str, ...]
    shares: sparse.csr_array
    area: np.ndarray
    year: np.ndarray
    prevalence: np.ndarray
    logit: np.ndarray
    error_variance: np.ndarray
    modelled: np.ndarray


@dataclass(frozen=True, eq=False)
class Cases:
    """Routine counts. Arrays are [zones, years].

    Attributes:
        confirmed: The cases as reported; NaN where there is no count.
        people: The population of each year.
        recorded: The share of all cases that `confirmed` holds, as far as testing, reporting and
            care seeking are known; 1 where nothing is known of them.
        has_care_seeking: Whether `recorded` allows for people who never reach a clinic.
    """

    confirmed: np.ndarray
    people: np.ndarray
    recorded: np.ndarray
    has_care_seeking: bool
