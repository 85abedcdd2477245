"""Which zones have malaria. Those that never had any are left out of a fit, and stay free of it."""

import jax
import numpy as np
from scipy.special import logit

from spatial_dtr.core.errors import InputError
from spatial_dtr.spatial.model.dynamics import Dynamics
from spatial_dtr.spatial.model.likelihood import Latest
from spatial_dtr.spatial.panel import Panel

FREE_BELOW = 1e-5
LEAST_ZEROS = 3
FREE_LOGIT = float(logit(1e-7))


def endemic_zones(panel: Panel) -> np.ndarray:
    """[zones] false where the data show that there never was any malaria.

    A zone's own prevalence of 0 shows that, and so do several years of surveys or counts that are
    0. A sample without a positive does not, and nor does one count, which may be a missing report.
    """
    is_positive = panel.logit > logit(FREE_BELOW)
    has_own, shown = ~np.isnan(panel.logit).all(axis=1), is_positive.any(axis=1)
    zeros, in_area = np.zeros(len(shown)), np.zeros(len(shown), bool)
    if (cases := panel.cases) is not None:
        zeros += (cases.confirmed == 0).sum(axis=1)
        shown |= (cases.confirmed > 0).any(axis=1)
    if (surveys := panel.surveys) is not None:
        includes = (surveys.shares[surveys.area] > 0).toarray()
        found = surveys.logit > logit(FREE_BELOW)
        zeros += includes[~found].sum(axis=0)
        in_area = includes[found].any(axis=0)
        # What a survey found must be in some zone, whatever a map says of them all.
        unexplained = found & ~(includes & (shown | ~has_own)).any(axis=1)
        shown |= includes[unexplained].any(axis=0)
    if not (shown | in_area).any():
        raise InputError("No zone has any malaria in any year, so there is nothing to model.")
    return shown | (~has_own & (in_area | (zeros < LEAST_ZEROS)))


def with_free_zones(dynamics: Dynamics, latest: Latest, endemic: np.ndarray) -> Latest:
    """`latest` of the `endemic` zones, widened to all. The others move as the country does."""

    def widened(values: np.ndarray) -> np.ndarray:
        if values.ndim == 1:
            return values
        return among_all(values, endemic, values.mean(axis=1, keepdims=True))

    if endemic.all():
        return latest
    wide = jax.tree.map(widened, latest)
    lowered = np.where(endemic, 0, FREE_LOGIT - wide.state.logit)
    # The first level is lowered too, so far that nothing draws the zone back up.
    reversion = np.asarray((1 - dynamics.own - dynamics.neighbours) / dynamics.memory)
    first_level = wide.state.first_level + lowered * np.float32(reversion[:, None])
    state = wide.state._replace(base=wide.state.base + lowered, first_level=first_level)
    flags = np.broadcast_to(np.float32(endemic), state.base.shape)
    return wide._replace(state=state, trend_weight=wide.trend_weight * flags, endemic=flags)


def among_all(values: np.ndarray, endemic: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    """`values` [..., endemic zones] as [..., zones]."""
    if endemic.all():
        return values
    result = np.full((*values.shape[:-1], len(endemic)), otherwise, values.dtype)
    result[..., endemic] = values
    return result
