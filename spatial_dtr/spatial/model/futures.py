"""Possible futures: posterior draws together with all the randomness of the years ahead."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from spatial_dtr.allocation.neighbours import Neighbours
from spatial_dtr.core.compute import (
    Array,
    compiled,
    double_precision,
    parallel_map,
    single_precision,
)
from spatial_dtr.spatial.model.damping import damping_shocks
from spatial_dtr.spatial.model.dynamics import Dynamics, State, piled_up, share_built_up, step
from spatial_dtr.spatial.model.endemic import among_all
from spatial_dtr.spatial.model.history import model_graph, standard_covariates
from spatial_dtr.spatial.model.likelihood import Latest
from spatial_dtr.spatial.model.noise import Field, draw_shocks
from spatial_dtr.spatial.model.priors import CYCLE_YEARS
from spatial_dtr.spatial.panel import Panel

DAMPING_DRAWS = 50  # whose mean course is damped


class Futures(NamedTuple):
    """A batch of futures. Policies that are run on the same one share its random numbers."""

    dynamics: Dynamics  # leaves are [batch, 1], or [covariates, batch, 1]
    state: State  # [batch, zones]
    covariates: Array  # [years, covariates, 1, zones]
    shocks: Array  # [years, batch, zones]
    errors: Array  # [years, batch, zones] the error in each year's reported logit
    graph: Neighbours


class Rollouts(NamedTuple):
    """What comes of a policy in a batch of futures."""

    logit: Array  # [years, batch, zones] true logit prevalence
    coverage: Array  # [years, batch, zones]; batch is 1 for a fixed schedule
    converged: Array | bool  # [years] whether any solver did


def follow_schedule(futures: Futures, schedule: Array) -> Rollouts:
    """Give coverage `schedule` [years, zones] or [years, batch, zones], whatever happens."""
    return Rollouts(_follow(futures, schedule)[1], schedule[:, None], True)


def _follow(futures: Futures, schedule: Array) -> tuple[State, Array]:
    """The last state, and the logits [years, batch, zones]."""

    def year(state: State, inputs: tuple[Array, Array, Array]) -> tuple[State, Array]:
        covariates, shock, coverage = inputs
        coverage = jnp.broadcast_to(coverage, shock.shape)
        state = step(futures.dynamics, futures.graph, state, covariates, coverage, shock)
        return state, state.logit

    return jax.lax.scan(year, futures.state, (futures.covariates, futures.shocks, schedule))


@double_precision
def advanced(futures: Futures, coverage: np.ndarray, years: int) -> Futures:
    """The `years` of `futures` that follow the first ones, which have `coverage` [years, zones]."""
    if not len(coverage) and years == len(futures.shocks):
        return futures
    return _advanced(futures, single_precision(coverage), years)


@partial(compiled, static_argnums=2)
def _advanced(futures: Futures, coverage: Array, years: int) -> Futures:
    def during(first: int, count: int) -> Futures:
        yearly = "covariates", "shocks", "errors"
        return futures._replace(
            **{key: getattr(futures, key)[first : first + count] for key in yearly}
        )

    return during(len(coverage), years)._replace(
        state=_follow(during(0, len(coverage)), coverage)[0]
    )


_follow_schedule = compiled(follow_schedule)


@double_precision
def simulate_schedule(futures: Futures, schedule: np.ndarray) -> Rollouts:
    """`follow_schedule`, compiled, with NumPy arrays."""
    return jax.device_get(_follow_schedule(futures, single_precision(schedule)))


def fall_under_nets(dynamics: Dynamics, state: State) -> np.ndarray:
    """[batch] in the logit of a typical zone, after a cycle of full coverage."""
    base, terms = np.mean(state.base, axis=1), jax.tree.map(np.ravel, dynamics)
    lasting = np.minimum(terms.net + (terms.net_own + terms.net_neighbours) * base, 0)
    shift = terms.shift * share_built_up(terms.shift_carry, terms.shift_delay, CYCLE_YEARS)
    return np.asarray(-shift - lasting * piled_up(terms.own + terms.neighbours, CYCLE_YEARS))


def future_covariates(panel: Panel, horizon: int) -> np.ndarray:
    return standard_covariates(panel, len(panel.years), horizon).swapaxes(0, 1)[:, :, None]


class FutureSampler:
    """Draws `Futures` for the years after a panel. `dynamics` and `latest` are [draws, ...]."""

    def __init__(self, panel: Panel, dynamics: Dynamics, latest: Latest, horizon: int) -> None:
        self.dynamics, self.latest, self.horizon = dynamics, latest, horizon
        self.endemic: np.ndarray = np.ones(len(panel.ids), bool)
        if latest.endemic is not None:
            self.endemic = np.asarray(latest.endemic[0] > 0)
        graph = panel.graph if latest.trend_weight is None else model_graph(panel)
        links = graph.adjacency * self.endemic * self.endemic[:, None]
        self.field = Field(graph.of_zones(self.endemic))
        self.graph = Neighbours.of(sparse.csr_array(links))
        self.covariates = future_covariates(panel, horizon)
        observations = np.maximum((~np.isnan(panel.logit)).sum(axis=1), 1)
        self.error_variance = panel.error_variance.sum(axis=1) / observations
        self.damping = np.zeros((horizon, 1, 1), np.float32)
        if latest.trend_weight is not None:
            self.damping = self._damping(panel, latest.trend_weight[0])

    def __len__(self) -> int:
        return len(self.latest.zone_effect)

    def draw(
        self,
        draws: Sequence[int] | np.ndarray,
        rng: np.random.Generator,
        repeats: int = 1,
        mirrored: bool = False,
    ) -> Futures:
        """`repeats` futures for each of `draws`. If `mirrored`, each again with opposite noise."""
        jobs = zip(draws, rng.spawn(len(draws)), strict=True)
        noise = np.concatenate(parallel_map(lambda job: self._noise(*job, repeats), jobs), axis=2)
        chosen = np.repeat(draws, repeats)
        if mirrored:
            noise, chosen = np.concatenate([noise, -noise], axis=2), np.tile(chosen, 2)
        return self._futures(chosen, noise)

    def calm(self, draws: np.ndarray) -> Futures:
        """One future for each of `draws`, with no new shocks or errors."""
        return self._futures(draws, np.zeros((2, self.horizon, 1, 1), np.float32))

    @double_precision
    def _damping(self, panel: Panel, weight: Array) -> np.ndarray:
        """[years, 1, zones] the shocks that damp the course under recent coverage."""
        calm = self.calm(np.linspace(0, len(self) - 1, DAMPING_DRAWS).astype(int))
        beyond = max((values.shape[1] for values in panel.columns.values()), default=0)
        usual = standard_covariates(panel, beyond, 1)
        inputs = single_precision((weight, (usual, panel.recent_use[None], calm.shocks)))
        arguments = jax.device_get((calm.dynamics, calm.graph, calm.state, *inputs))
        return damping_shocks(*arguments)[:, None]

    def _futures(self, chosen: np.ndarray, noise: np.ndarray) -> Futures:
        dynamics = jax.tree.map(lambda leaf: leaf[chosen].T[..., None], self.dynamics)
        state = jax.tree.map(lambda leaf: leaf[chosen], self.latest.state)
        shocks = noise[0] + self.latest.zone_effect[chosen].astype(np.float32) + self.damping
        return single_precision(
            Futures(dynamics, state, self.covariates, shocks, noise[1], self.graph)
        )

    def _noise(self, draw: int, rng: np.random.Generator, repeats: int) -> np.ndarray:
        """[2, years, repeats, zones]: shocks, then reporting errors."""
        dynamics = jax.tree.map(lambda leaf: leaf[draw], self.dynamics)
        level = np.asarray(self.latest.state.first_level[draw])[self.endemic]
        shocks = draw_shocks(dynamics, self.field, level, (self.horizon + 1, repeats), rng)
        shocks = among_all(shocks, self.endemic, shocks.mean(axis=-1, keepdims=True))
        shocks = shocks[1:] + self.latest.zone_effect_scale[draw] * shocks[0]
        error_sd = np.sqrt(dynamics.observation_noise**2 + self.error_variance)
        return np.array([shocks, error_sd * rng.standard_normal(shocks.shape)], np.float32)
