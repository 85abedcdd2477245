"""Which zones have malaria. Those that never had any are left out of a fit, and stay free of it."""

import jax
import numpy as np
from scipy.special import logit

from spatial_dtr.core.errors import InputError
from spatial_dtr.spatial.model.likelihood import Latest
from spatial_dtr.spatial.panel import Panel

FREE_BELOW = 1e-5
FREE_LOGIT = float(logit(1e-7))


def endemic_zones(panel: Panel) -> np.ndarray:
    """[zones] false where something was measured, and nothing measured shows any malaria.

    A zone's own prevalence decides, where it has any. A sample without a positive does not show
    that there is none. Nor do clinics without a case, if a survey of their area found malaria.
    """
    measured, found = (np.zeros(len(panel.ids), bool) for _ in range(2))
    if (cases := panel.cases) is not None:
        measured |= ~np.isnan(cases.confirmed).all(axis=1)
        found |= (cases.confirmed > 0).any(axis=1)
    has_cases = found.copy()
    if (surveys := panel.surveys) is not None:
        includes = (surveys.shares[surveys.area] > 0).toarray()
        measured |= includes.any(axis=0)
        found |= includes[surveys.logit > logit(FREE_BELOW)].any(axis=0)
    has_own = ~np.isnan(panel.logit).all(axis=1)
    shown = has_cases | (panel.logit > logit(FREE_BELOW)).any(axis=1)
    endemic = np.where(has_own, shown, found | ~measured)
    if not endemic.any():
        raise InputError("No zone has any malaria in any year, so there is nothing to model.")
    return endemic


def with_free_zones(latest: Latest, endemic: np.ndarray) -> Latest:
    """`latest` of the `endemic` zones, widened to all. The others move as the country does."""

    def widened(values: np.ndarray) -> np.ndarray:
        if values.ndim == 1:
            return values
        return among_all(values, endemic, values.mean(axis=1, keepdims=True))

    if endemic.all():
        return latest
    wide = jax.tree.map(widened, latest)
    lowered = np.where(endemic, 0, FREE_LOGIT - wide.state.logit)
    state = wide.state._replace(base=wide.state.base + lowered)
    flags = np.broadcast_to(np.float32(endemic), state.base.shape)
    return wide._replace(state=state, trend_weight=wide.trend_weight * flags, endemic=flags)


def among_all(values: np.ndarray, endemic: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    """`values` [..., endemic zones] as [..., zones]."""
    if endemic.all():
        return values
    result = np.full((*values.shape[:-1], len(endemic)), otherwise, values.dtype)
    result[..., endemic] = values
    return result
