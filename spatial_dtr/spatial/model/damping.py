"""Make a forecast settle: what the model would carry on from the past is damped.

The mean course that each zone would take if its recent coverage were kept is shortened. That is
done by the same added shocks in every future, so it leaves alone the futures' own shocks, and the
effects of coverage and covariates.
"""

import numpy as np
from scipy.special import expit

from spatial_dtr.allocation.neighbours import Neighbours
from spatial_dtr.core.compute import Array
from spatial_dtr.spatial.model.dynamics import Dynamics, State, step
from spatial_dtr.spatial.model.history import RARE
from spatial_dtr.spatial.model.likelihood import Latest

DAMPING = 0.85  # each year's change counts this much of the last one's
GREATEST_CHANGE = 1.2  # in the logit, which the changes near but never add up to
BREAK = 3.0  # a last shock of this many times the usual size halves the zone's changes


def damped(latest: Latest, shocks: np.ndarray | None) -> Latest:
    """Draws whose forecasts will be damped. `shocks` is None where the data hardly show them."""
    state = without_carried_trend(latest.state) if shocks is None else latest.state
    weight = np.float32(1 if shocks is None else trend_weight(shocks))
    return latest._replace(state=state, trend_weight=np.broadcast_to(weight, state.base.shape))


def trend_weight(shocks: np.ndarray) -> np.ndarray:
    """[zones] near 1, but near 0 where the last of `shocks` [years, zones] broke the course."""
    surprise = shocks[-1] / max(np.sqrt(np.mean(shocks**2)), 1e-30)
    return 1 / (1 + (surprise / BREAK) ** 4)


def without_carried_trend(state: State) -> State:
    """Draws whose momentum points nowhere on average, and is as uncertain as before.

    Momentum was learned from smooth maps. One noisy survey or count does not start a trend.
    """
    last, earlier = state.disturbance, state.earlier_disturbance
    return state._replace(
        disturbance=last - last.mean(axis=0), earlier_disturbance=earlier - earlier.mean(axis=0)
    )


def damping_shocks(
    dynamics: Dynamics,
    graph: Neighbours,
    state: State,
    weight: Array,
    inputs: tuple[Array, Array, Array],
) -> np.ndarray:
    """[years, zones] to add to the shocks of every future.

    Args:
        dynamics, state: A batch of draws.
        weight: [zones] from `trend_weight`.
        inputs: The usual covariates, the coverage to keep [1, zones], and the zones' lasting
            effects [years, batch, zones].
    """
    covariates, coverage, effects = inputs
    coverage = np.broadcast_to(coverage, state.base.shape)
    free, changes = state, []
    for effect in effects:
        later = step(dynamics, graph, free, covariates, coverage, effect)
        changes.append((later.base - free.base).mean(axis=0))
        free = later
    ahead = np.arange(len(changes), dtype=np.float32)[:, None]
    course = np.cumsum(np.array(changes) * weight * DAMPING**ahead, axis=0)
    course = GREATEST_CHANGE * np.tanh(course / GREATEST_CHANGE)
    # Malaria that is nearly gone is not drawn back up towards the rest of the country.
    now = expit(state.logit.mean(axis=0))
    course *= np.where(course > 0, now / (now + RARE), 1)

    held, extras = state, []
    for effect, target in zip(effects, state.base.mean(axis=0) + course, strict=True):
        later = step(dynamics, graph, held, covariates, coverage, effect)
        extras.append(extra := target - later.base.mean(axis=0))
        held = later._replace(base=later.base + extra, disturbance=later.disturbance + extra)
    return np.array(extras)
