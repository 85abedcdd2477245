"""How a zone's cases are spread over the months."""

import numpy as np

from spatial_dtr.inputs.publishers.routine.months import ratio
from spatial_dtr.inputs.publishers.routine.reporting import Reporting

_PRIOR_CASES = 5  # a month with few cases leans on the other zones' season
_ROUNDS = 10
_HALF_YEAR, _ONE_MONTH = 190, 35  # days
_FEWEST_CASES = 100
_PEAK = np.array([np.roll(np.arange(12) < 4, first) for first in range(12)]).T  # [month, window]


def by_year(values: np.ndarray) -> np.ndarray:
    """[zones, months] as [zones, years, 12]."""
    return values.reshape(len(values), -1, 12)


def month_weights(reporting: Reporting) -> np.ndarray:
    """[zones, 12] the usual share of a year's cases in each month."""
    usable = (reporting.days < _HALF_YEAR) & (_seen(reporting) > 0)
    count, seen = by_year(reporting.value * usable), by_year(_seen(reporting) * usable)
    season = np.ones((len(count), 12))
    for _ in range(_ROUNDS):
        level = ratio(count.sum(axis=2), (seen * season[:, None]).sum(axis=2))
        counted, flat = count.sum(axis=1), (seen * level[..., None]).sum(axis=1)
        country = (counted.sum(axis=0) + _PRIOR_CASES) / (flat.sum(axis=0) + _PRIOR_CASES)
        season = (counted + _PRIOR_CASES * country) / (flat + _PRIOR_CASES)
    return season / season.sum(axis=1, keepdims=True)


def _seen(reporting: Reporting) -> np.ndarray:
    return reporting.rate * reporting.size * (reporting.share > 0)


def peak_shares(reporting: Reporting) -> np.ndarray:
    """[zones] the share of cases in the peak four months, or NaN without a whole year by month.

    The highest of twelve noisy shares is too high. A bootstrap finds by how much.
    """
    seen = _seen(reporting)
    fit = (seen >= reporting.size / 2) & (reporting.share > 0) & (reporting.days < _ONE_MONTH)
    count = by_year(reporting.value) * by_year(fit).all(axis=2, keepdims=True)
    scaled = ratio(count, by_year(seen))
    total = scaled.sum(axis=(1, 2))[:, None]
    shares = ratio(scaled.sum(axis=1), total)
    errors = ratio(np.sqrt(ratio(scaled, by_year(seen)).sum(axis=1)), total)
    draws = np.random.default_rng(0).normal(size=(32, 12))
    noise = errors[:, None] * np.vstack([draws, -draws])
    noise = (noise - shares[:, None] * noise.sum(axis=2, keepdims=True)) @ _PEAK
    windows = shares @ _PEAK
    picked = (windows[:, None] + noise).argmax(axis=2)[..., None]
    excess = np.take_along_axis(noise, picked, axis=2).mean(axis=(1, 2))
    peak = (windows.max(axis=1) - excess).clip(1 / 3, 1)
    return np.where(count.sum(axis=(1, 2)) >= _FEWEST_CASES, peak, np.nan)
