"""Synthetic malaria panels with a known truth, simulated through the model's own transition."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy.special import expit

from spatial_dtr.allocation.neighbours import Neighbours
from spatial_dtr.core.compute import compiled, double_precision
from spatial_dtr.examples.geography import synthetic_country
from spatial_dtr.inputs.columns import numbers
from spatial_dtr.inputs.graph import Graph
from spatial_dtr.inputs.lookup import find_column
from spatial_dtr.inputs.neighbours import graph_from_shapes, graph_from_table
from spatial_dtr.inputs.zones import tidy_zones
from spatial_dtr.spatial.model.dynamics import Dynamics, State, step
from spatial_dtr.spatial.model.futures import FutureSampler
from spatial_dtr.spatial.model.likelihood import Latest
from spatial_dtr.spatial.model.noise import Field, draw_shocks
from spatial_dtr.spatial.panel import DEFAULT_COVARIATES, Panel

# Coverage [zones] from the year's number and last year's logit prevalence.
CoverageRule = Callable[[int, np.ndarray], np.ndarray]

LAST_YEAR = 2025

# Invented, but of the size that fits to real panels give. Covariates are temperature and rain.
DEMO_DYNAMICS = Dynamics(
    intercept=0.0,
    covariates=np.array([0.04, 0.03]),
    own=0.86,
    neighbours=0.08,
    net=-0.12,
    net_covariates=np.array([-0.025, 0.01]),
    net_own=0.0,
    net_neighbours=0.0,
    noise=0.12,
    spatial_correlation=0.9,
    observation_noise=0.02,
    net_ceiling=0.0,
    shift=-0.3,
    shift_covariates=np.array([-0.0625, 0.025]),
    shift_carry=0.3,
    shift_delay=0.2,
    momentum=0.4,
    year_noise=0.03,
)

_step = compiled(step)


@dataclass(frozen=True, eq=False)
class Simulation:
    """A synthetic panel, and the truth behind it."""

    table: pd.DataFrame
    dynamics: Dynamics
    state: State  # [zones], in the last year

    def futures(self, panel: Panel, horizon: int) -> FutureSampler:
        """Draws futures under the true model. It holds one draw, number 0."""
        latest = Latest(self.state, np.zeros(len(panel.ids)), np.zeros(()))
        dynamics, latest = jax.tree.map(
            lambda leaf: np.asarray(leaf, float)[None], (self.dynamics, latest)
        )
        return FutureSampler(panel, dynamics, latest, horizon)


# What the demo plans.
DEMO_STUDY: dict[str, Any] = {
    "horizon": 3,
    "budget": {"money": 240_000_000},
    "interventions": ["nets", "irs", "smc", "pmc", "vaccine"],
    "nets": {"type": ["standard", "pbo", "chlorfenapyr"]},
}


def demo_data(zones: int = 515, years: int = 9, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A synthetic country's zones and its panel."""
    country = synthetic_country(zones, seed)
    return country, simulate_panel(country, years=years, seed=seed)


def simulate_panel(
    zones: pd.DataFrame,
    neighbours: pd.DataFrame | None = None,
    *,
    id_column: str | None = None,
    years: int = 9,
    seed: int = 0,
    dynamics: Dynamics = DEMO_DYNAMICS,
) -> pd.DataFrame:
    """A synthetic panel on any zones, with their own climate where they have one."""
    tidy, _ = tidy_zones(zones, id_column)
    graph, _ = (
        graph_from_shapes(tidy) if neighbours is None else graph_from_table(neighbours, tidy.index)
    )
    rng, field = np.random.default_rng(seed), Field(graph)
    climate = {name: _climate(tidy, name, field, rng) for name in DEFAULT_COVARIATES}
    access = 0.08 * _standardised(field.draw(0.97, 1, rng)[:, 0])

    def campaigns(year: int, logit: np.ndarray) -> np.ndarray:
        national = 0.2 + 0.3 * year / max(years - 1, 1)
        return np.clip(national + access + rng.normal(0, 0.07, graph.size), 0.0, 0.8)

    suitability = np.array([0.65, 0.45]) @ [_standardised(values) for values in climate.values()]
    first = suitability - 0.2 + 0.5 * field.draw(0.9, 1, rng)[:, 0]
    return simulate(tidy.index, graph, climate, dynamics, first, campaigns, years, rng).table


@double_precision
def simulate(
    ids: pd.Index,
    graph: Graph,
    covariates: Mapping[str, np.ndarray],
    dynamics: Dynamics,
    first_logit: np.ndarray,
    coverage_rule: CoverageRule,
    years: int,
    rng: np.random.Generator,
) -> Simulation:
    """Run `dynamics` on from `first_logit`. The table is marked by a `source` column."""
    neighbours, zero = Neighbours.of(graph.adjacency), np.zeros((1, graph.size))
    standard = np.array([_standardised(values) for values in covariates.values()])[:, None]
    shocks = draw_shocks(dynamics, Field(graph), zero[0], (years - 1, 1), rng)
    coverage = coverage_rule(0, first_logit)[None]
    shift = dynamics.shift * coverage
    states = [State(first_logit - shift, shift, zero, zero, coverage, zero)]
    for year, shock in enumerate(shocks, 1):
        coverage = coverage_rule(year, np.asarray(states[-1].logit[0]))[None]
        states.append(
            jax.device_get(_step(dynamics, neighbours, states[-1], standard, coverage, shock))
        )
    logit = np.hstack([state.logit[0] for state in states])
    table = pd.DataFrame(
        {
            "zone_id": np.tile(ids, years),
            "year": np.repeat(np.arange(1 - years, 1) + LAST_YEAR, graph.size),
            "prevalence": expit(rng.normal(logit, dynamics.observation_noise)),
            "coverage": np.hstack([state.coverage[0] for state in states]),
            **{name: np.tile(values, years) for name, values in covariates.items()},
            "source": "synthetic",
        }
    )
    return Simulation(table, dynamics, State(*(part[0] for part in states[-1])))


def _climate(zones: pd.DataFrame, name: str, field: Field, rng: np.random.Generator) -> np.ndarray:
    if column := find_column(zones, name):
        values = np.asarray(numbers(zones, column))
        return np.where(np.isnan(values), np.nanmean(values), values)
    mean, sd = {"temperature": (25, 1.5), "precipitation": (1300, 200)}[name]
    return mean + sd * _standardised(field.draw(0.995, 1, rng)[:, 0])


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1.0)
