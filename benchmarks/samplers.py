"""Effective draws a second of the spatial sampler, with one part at a time exchanged.

python benchmarks/samplers.py PANEL... [--seeds 0 1 2 3] [--only VARIANT...]

A PANEL is a number of synthetic zones, a folder that holds zones.gpkg and panel.csv, or `grid-N`
for the published design and model on N by N zones. `FOLDER@2007,2013,2018` has surveys in those
years alone. Each fit runs in a new process with no compiled programs kept, and is timed from
outside.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.stats import gmean

import spatial_dtr
from spatial_dtr.core.compute import compiled
from spatial_dtr.core.mixing import Mixing
from spatial_dtr.examples import designs
from spatial_dtr.spatial.model.fitting import fit_model
from spatial_dtr.spatial.model.sampling import adaptation, integrators, sampler
from spatial_dtr.spatial.model.sampling.posterior import Position, logdensity
from spatial_dtr.spatial.panel import build_panel

MAX_DRAWS = 4000
TESTED = 400  # in each zone, by a survey


def own_integrator():
    """The same three stages as a hand-written loop, with one update of the momentum in each."""
    (outer, drift, inner), (_, middle, _), _ = integrators.STAGES

    def integrate(prior, args, scale, start, length):
        step_size, stages = length[0], length[1].astype(int)

        def kicked(momentum, gradient, share):
            return jax.tree.map(lambda p, g: p + step_size * share * g, momentum, gradient)

        def stage(number, carried):
            (parameters, latent), momentum = carried[0].position, carried[1]
            span = step_size * jnp.array([drift, middle, drift])[number % 3]
            position = Position(
                parameters + span * (scale @ (scale.T @ momentum.parameters)),
                latent + span * momentum.latent,
            )
            (value, found), gradient = jax.value_and_grad(logdensity, 2, has_aux=True)(
                prior, args, position
            )
            share = jnp.array([inner, inner, 2 * outer])[number % 3]
            momentum = kicked(momentum, gradient, jnp.where(number + 1 < stages, share, outer))
            return integrators.HMCState(position, value, gradient, found), momentum

        shapes = logdensity.eval_shape(prior, args, start.position)
        value, found = jax.tree.map(jnp.zeros_like, shapes)
        state = integrators.HMCState(start.position, value, start.logdensity_grad, found)
        momentum = kicked(start.momentum, start.logdensity_grad, outer)
        return jax.lax.fori_loop(0, stages, stage, (state, momentum))

    integrators._integrate = compiled(integrate, static_argnums=0)


class StepSizes(NamedTuple):
    log_step_size: float
    earlier: tuple[float, ...] = ()


def own_step_size():
    """A Robbins-Monro rule, which ends at the mean of its later half."""

    def update(tuning, rate):
        gain = 2 / (len(tuning.earlier) + 3) ** 0.6
        moved = tuning.log_step_size + gain * (rate - sampler.TARGET_ACCEPTANCE)
        return StepSizes(moved, (*tuning.earlier, tuning.log_step_size))

    def final(tuning):
        tried = [*tuning.earlier, tuning.log_step_size]
        return np.exp(np.mean(tried[len(tried) // 2 :]))

    sampler._start_tuning = lambda step_size: StepSizes(np.log(10 * step_size))
    sampler._tune, sampler._tuned = update, final


def whole_mass_matrix():
    """BlackJAX's estimate as it stands, with trajectories of a fixed length."""

    def estimated(initial, draws):
        covariance = adaptation.covariance(np.linalg.solve(initial, draws.T).T)
        return initial @ np.linalg.cholesky(covariance), 1.5

    adaptation.adapted_scale, sampler.FIRST_STRETCH = estimated, 1.5


def no_curvature():
    """BlackJAX's estimate starts from a multiple of the identity, and has a longer warm-up."""

    def identity(prior, args, positions):
        return np.eye(len(positions[0].parameters)) / np.sqrt(positions[0].latent.size)

    whole_mass_matrix()
    adaptation.conditional_scale, sampler.WINDOWS = identity, (25, 25, 50, 100)


VARIANTS = {
    "shipped": lambda: None,
    "own-integrator": own_integrator,
    "own-step-size": own_step_size,
    "whole-mass-matrix": whole_mass_matrix,
    "no-curvature": no_curvature,
}


def surveyed(table, years, seed):
    """Counts drawn from the prevalence of `years`, and coverage from the first to the last."""
    table = table.astype({"year": int, "prevalence": float})
    table = table[table["year"].between(min(years), max(years))]
    positive = np.random.default_rng(seed).binomial(TESTED, table.pop("prevalence"))
    counts = pd.DataFrame({"tested": TESTED, "positive": positive}, table.index)
    return table.join(counts[table["year"].isin(years)])


def panel_and_model(name, seed):
    if name.startswith("grid-"):
        side = int(name.removeprefix("grid-"))
        table = designs.published_design(seed, side=side, years=9).table
        return build_panel(table, neighbours=designs.grid_neighbours(side)), "paper"
    if name.isdigit():
        zones, table = spatial_dtr.demo_data(int(name), seed=seed)
    else:
        folder, _, years = name.partition("@")
        zones = spatial_dtr.read_zones(Path(folder, "zones.gpkg"))
        table = spatial_dtr.read_table(Path(folder, "panel.csv"))
        if years:
            table = surveyed(table, [int(year) for year in years.split(",")], seed)
    return build_panel(table, zones=zones), "extended"


def fit(variant, panel, seed):
    VARIANTS[variant]()
    Mixing.require_usable = lambda *_: None  # a run that has not mixed is scored like any other
    return fit_model(*panel_and_model(panel, seed), seed=seed, max_draws=MAX_DRAWS).mixing


def timed_fit(variant, panel, seed):
    command = [sys.executable, __file__, panel, "--seeds", str(seed), "--fit", variant]
    cold = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    started = time.perf_counter()
    mixing = json.loads(subprocess.check_output(command, env=cold))
    row = {"panel": Path(panel).name, "variant": variant, "seed": seed} | mixing
    row["seconds"] = time.perf_counter() - started
    print(json.dumps(row), file=sys.stderr)
    return row


def summarise(rows):
    """Geometric means over the seeds. `error` is the standard error of the ratio's logarithm."""
    runs = pd.DataFrame(rows).set_index(["panel", "seed", "variant"])
    runs["rate"] = runs["min_ess"] / runs["seconds"]
    rates = runs["rate"].unstack()
    runs["ratio"] = rates.div(rates["shipped"], axis=0).stack()
    groups = runs.groupby(["panel", "variant"], sort=False)
    return (
        groups[["seconds", "min_ess", "rate", "ratio"]]
        .agg(gmean)
        .assign(error=groups["ratio"].agg(lambda ratios: np.log(ratios).sem()))
        .assign(max_rhat=groups["max_rhat"].max(), divergences=groups["divergences"].sum())
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panels", nargs="+")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(4))
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--fit", choices=VARIANTS, help="run one fit, in this process")
    arguments = parser.parse_args()
    if arguments.fit:
        print(json.dumps(asdict(fit(arguments.fit, arguments.panels[0], arguments.seeds[0]))))
        return
    rows = [
        timed_fit(variant, panel, seed)
        for panel in arguments.panels
        for seed in arguments.seeds
        for variant in dict.fromkeys(["shipped", *arguments.only])
    ]
    print(summarise(rows).round(2).to_string())


if __name__ == "__main__":
    main()
