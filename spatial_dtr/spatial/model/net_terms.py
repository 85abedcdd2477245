"""Put into a fit's draws what the likelihood cannot know of nets, without moving today's logits."""

from dataclasses import replace

import jax
import numpy as np
from numpyro import handlers

from spatial_dtr.core.compute import compiled, double_precision
from spatial_dtr.spatial.model import priors
from spatial_dtr.spatial.model.dynamics import Dynamics, State, expected_base
from spatial_dtr.spatial.model.history import History
from spatial_dtr.spatial.model.likelihood import Latest, shifts
from spatial_dtr.spatial.model.parameters import TRACING
from spatial_dtr.spatial.panel import Panel

# The sd of a district's net use about its province's mean c is this times sqrt(c (1 - c)).
# It was 0.11 to 0.15 within Nigeria's states in 2010 to 2018.
COVERAGE_SPREAD = 0.28
_COPIED = "net_covariates", "shift", "shift_covariates", "shift_carry", "shift_delay"


def has_modelled(panel: Panel) -> bool:
    in_surveys = panel.surveys is not None and panel.surveys.modelled.any()
    return bool(in_surveys or (panel.modelled is not None and panel.modelled.any()))


def without_modelled(panel: Panel) -> Panel | None:
    """What was measured, and not taken from a model's map; None if that is nothing."""
    logit = panel.logit if panel.modelled is None else np.where(panel.modelled, np.nan, panel.logit)
    surveys = panel.surveys and panel.surveys.where(~panel.surveys.modelled)
    measured = replace(panel, logit=logit, surveys=surveys, modelled=None)
    return measured if measured.is_indirect or not np.isnan(logit).all() else None


@double_precision
def prior_draws(history: History, count: int, seed: int) -> Dynamics:
    """Leaves are [count, ...]."""

    def draw(key: jax.Array) -> Dynamics:
        with TRACING:
            model = handlers.seed(priors.extended_for_sparse_data, key)
            return model(history.typical, len(history.covariates))[0]

    return jax.device_get(compiled(jax.vmap(draw))(jax.random.split(jax.random.key(seed), count)))


@double_precision
def with_effect_of(
    donor: Dynamics, dynamics: Dynamics, latest: Latest, history: History
) -> tuple[Dynamics, Latest]:
    """The draws with the `donor`'s effect of nets, and the same course under today's coverage."""
    level = history.typical.logit - donor.shift * history.typical.coverage
    changed = dynamics._replace(
        **{name: getattr(donor, name) for name in _COPIED},
        net=np.minimum(donor.net + (donor.net_own + donor.net_neighbours) * level, 0),
        net_own=0 * donor.net_own,
        net_neighbours=0 * donor.net_neighbours,
    )
    state, rise = jax.device_get(_reanchored(dynamics, changed, latest.state, history))
    state = jax.tree.map(np.float32, state)
    return changed._replace(intercept=changed.intercept - rise), latest._replace(state=state)


@compiled
def _reanchored(
    old: Dynamics, new: Dynamics, state: State, history: History
) -> tuple[State, jax.Array]:
    """The state under `new`, and [draws] how much more than under `old` its mean would rise."""

    def rise(dynamics: Dynamics, state: State) -> jax.Array:
        inputs = history.covariates[:, -1:], history.coverage[-priors.CYCLE_YEARS :]
        base = state.base[None]
        later = expected_base(dynamics, history.graph, base, state.first_level, *inputs)
        return (later - base).mean()

    def of_draw(draw: tuple[Dynamics, Dynamics, State]) -> tuple[State, jax.Array]:
        old, new, before = draw
        shift = shifts(new, history)[-1]
        after = before._replace(base=before.logit - shift, shift=shift)
        return after, rise(new, after) - rise(old, before)

    return jax.lax.map(of_draw, (old, new, state))


def with_uncertain_coverage(
    dynamics: Dynamics, latest: Latest, panel: Panel, rng: np.random.Generator
) -> Latest:
    """Where net use is known only by area, each draw gives each zone a use of its own.

    A zone that had more nets than was thought gains less from a plan, and the reverse.
    """
    if panel.coverage_area is None:
        return latest
    state, area = latest.state, panel.coverage_area + 1
    known = panel.coverage[:, -1]
    gap = rng.standard_normal(state.base.shape) * COVERAGE_SPREAD * np.sqrt(known * (1 - known))
    people = np.ones(len(area)) if panel.population is None else panel.population + 1e-9
    totals = np.array([np.bincount(area, each * people) for each in gap])
    gap = (gap - totals[:, area] / np.bincount(area, people)[area]) * (area > 0)
    # An area's gaps shrink together until every use is a share, which keeps its mean.
    room = np.where(gap > 0, 1 - known, known) / np.maximum(np.abs(gap), 1e-30)
    kept = np.ones((area.max() + 1, len(gap)))
    np.minimum.at(kept, area, room.T)
    gap *= kept[area].T
    moved = np.float32(np.asarray(dynamics.shift)[:, None] * gap)
    coverage = np.asarray(state.coverage + gap, np.float32)
    state = state._replace(base=state.base - moved, shift=state.shift + moved, coverage=coverage)
    return latest._replace(state=state)
