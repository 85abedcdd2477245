"""Speed of the fit, one policy value, the search and a whole plan, beside plain alternatives.

python benchmarks/spatial_speed.py [value|fit]... [--seed 1]

The data are synthetic: 520 irregular zones and 9 years under the published coefficients.
Run it on an idle machine.
"""

import argparse
import os
import time
from contextlib import chdir
from functools import partial
from tempfile import TemporaryDirectory

import cvxpy as cp
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from commands import forget_draws, run_command
from numpyro.infer import MCMC, NUTS, init_to_value
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.special import expit

import spatial_dtr
from spatial_dtr.allocation.terms import RIDGE
from spatial_dtr.core.mixing import Mixing
from spatial_dtr.examples.designs import PUBLISHED_DYNAMICS
from spatial_dtr.examples.geography import synthetic_country
from spatial_dtr.spatial.model import noise
from spatial_dtr.spatial.model.fitting import fit_model
from spatial_dtr.spatial.model.futures import FutureSampler
from spatial_dtr.spatial.model.history import history_of
from spatial_dtr.spatial.panel import build_panel
from spatial_dtr.spatial.planning.future_sets import search_pairs
from spatial_dtr.spatial.planning.problem import Problem
from spatial_dtr.spatial.planning.score_search import ScoreSearch
from spatial_dtr.spatial.planning.study.schema import Study

ZONES, YEARS, HORIZON, ROLLOUTS, PUBLISHED_VALUES = 520, 9, 5, 200, 300
SOLVERS = cp.PIQP, cp.CLARABEL, cp.OSQP
NUTS_CHAINS, NUTS_WARM_UP, NUTS_DRAWS = 2, 300, 500


def make_country(seed, observation_noise=0.01):
    dynamics = PUBLISHED_DYNAMICS._replace(
        covariates=np.array([0.12, 0.05]),
        net_covariates=np.array([-0.1, 0.05]),
        observation_noise=observation_noise,
    )
    zones = synthetic_country(ZONES, seed)
    return spatial_dtr.simulate_panel(zones, years=YEARS, seed=seed, dynamics=dynamics), zones


def make_panel(seed, observation_noise=0.01):
    table, zones = make_country(seed, observation_noise)
    return build_panel(table, zones=zones)


def whole_plans(seed):
    """The seconds of the default command, cold and then warm. Both fit the model."""
    table, zones = make_country(seed)
    words = ["plan", "--zones", "zones.gpkg", "--panel", "panel.csv", "--out", "plan"]
    with TemporaryDirectory() as scratch, chdir(scratch):
        zones.to_file("zones.gpkg")
        table.to_csv("panel.csv", index=False)
        os.environ["SPATIAL_DTR_CACHE"] = f"{scratch}/cache"
        for mode in ("cold", "warm"):
            forget_draws()
            yield mode, run_command(*words, "--synthetic", quiet=True)["seconds"]


def timed(call, repeats=1):
    """The result, and the median of its times."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - started)
    return result, float(np.median(seconds))


def cvxpy_allocator(program, smoothing, solver):
    """One parametrised problem, compiled once and solved again for each set of priorities."""
    zones = len(program.people)
    coverage, reward = cp.Variable(zones), cp.Parameter(zones)
    hessian = sparse.diags_array(RIDGE * program.people) + 2 * smoothing * laplacian(
        program.graph.adjacency()
    )
    cost = cp.quad_form(coverage, hessian.tocsc(), assume_PSD=True) / 2 - reward @ coverage
    limits = [
        coverage >= program.floor[0],
        coverage <= program.cap[0],
        program.people @ coverage == program.budget[0, 0] * zones,
    ]
    problem = cp.Problem(cp.Minimize(cost), limits)

    def allocate(priority):
        reward.value = program.people * (priority + RIDGE)
        problem.solve(solver, warm_start=True)
        return coverage.value

    allocate(np.ones(zones))
    return allocate


def looped_value(policy, panel, futures, allocate, rollouts=ROLLOUTS):
    """The published model and score in NumPy, with one CVXPY solve for each rollout and year."""
    program, score, seen = policy.program, policy.score, policy.context.seen(panel, HORIZON)
    d, state, covariates, shocks, errors, _ = jax.device_get(futures)
    averaging = sparse.diags_array(1 / program.graph.diagonal) @ program.graph.adjacency()
    averaging += sparse.diags_array(1.0 * (program.graph.degree == 0))
    logit, reported, total = state.base, np.broadcast_to(seen.logit, state.base.shape), 0.0
    for year in range(HORIZON):
        variables = {name: values[year] for name, values in seen.columns.items()}
        variables |= {"prevalence": reported, "neighbour_prevalence": reported @ averaging.T}
        standard = {
            name: (variables[name] - centre) / sd
            for name, (centre, sd) in score.variable_scales.items()
        }
        priority = np.exp(
            sum(
                w * standard[name] for w, (name,) in zip(score.weights, score.features, strict=True)
            )
        )
        priority /= np.exp(np.log(priority).mean(axis=1, keepdims=True))
        coverage = np.zeros_like(logit)
        coverage[:rollouts] = [allocate(row) for row in priority[:rollouts]]
        x, nearby = covariates[year], logit @ averaging.T
        logit = (
            d.intercept
            + (d.covariates * x).sum(axis=0)
            + coverage * (d.net + (d.net_covariates * x).sum(axis=0))
            + (d.own + d.net_own * coverage) * logit
            + (d.neighbours + d.net_neighbours * coverage) * nearby
            + shocks[year]
        )
        reported = logit + errors[year]
        total += np.mean(program.people * expit(logit[:rollouts])) / HORIZON
    return total


def value_and_search(seed):
    panel, rng = make_panel(seed), np.random.default_rng(seed)
    fit, names = (
        fit_model(panel, "paper"),
        [*panel.covariates, "prevalence", "neighbour_prevalence"],
    )
    study = Study(coverage=0.5, max_coverage=0.8, features=names, objective="infected")
    problem = Problem.of(panel, study)
    future_sampler = FutureSampler(panel, fit.dynamics, fit.latest, HORIZON)

    def default_search():
        draws = rng.permutation(fit.draws)[: search_pairs(ZONES)]
        futures = future_sampler.draw(draws, rng, mirrored=True)
        return ScoreSearch(problem, problem.program, futures).best("gradient", rng)

    learned, search_seconds = timed(default_search)
    futures = future_sampler.draw(np.arange(ROLLOUTS), rng)
    searcher, loop_seconds, fast_seconds = ScoreSearch(problem, problem.program, futures), [], []
    print(f"One value: {ROLLOUTS} rollouts of {HORIZON} years, at random weights")
    for smoothing in (0.001, 0.01, 0.1, 1.0):
        parameters = np.append(rng.uniform(-1, 1, len(names)), np.arcsinh(smoothing / 1e-3))
        policy = searcher.policy(parameters)
        loops = {
            solver: partial(
                looped_value,
                policy,
                panel,
                futures,
                cvxpy_allocator(problem.program.yearly, smoothing, solver),
            )
            for solver in SOLVERS
        }
        fastest = min(SOLVERS, key=lambda solver: timed(partial(loops[solver], 10))[1])
        slow, slow_time = timed(loops[fastest])
        searcher.value(parameters)
        fast, fast_time = timed(partial(searcher.value, parameters), repeats=7)
        loop_seconds.append(slow_time)
        fast_seconds.append(fast_time)
        print(
            f"  s = {smoothing}: {fastest} {slow_time:.2f} s, batched {fast_time:.3f} s, "
            f"{slow_time / fast_time:.0f} times faster; values differ by {abs(fast - slow):.1e}"
        )
    print(f"  in all: {sum(loop_seconds) / sum(fast_seconds):.0f} times faster")

    published_seconds = PUBLISHED_VALUES * np.mean(loop_seconds)
    print(
        f"Search, with compilation: {search_seconds:.1f} s against {published_seconds:.0f} s for "
        f"{PUBLISHED_VALUES} looped values, {published_seconds / search_seconds:.0f} times faster"
    )
    for mode, seconds in whole_plans(seed):
        print(f"Whole command, {mode}: {seconds} s, {published_seconds / seconds:.0f} times faster")
    published = searcher.best("published", rng)
    fresh = future_sampler.draw(np.arange(ROLLOUTS, fit.draws), rng)
    even = searcher.template
    for name, policy in {
        "default search": learned,
        "published search": published,
        "even": even,
    }.items():
        value = np.mean(problem.program.people * expit(policy.simulate(panel, fresh).logit))
        print(f"  prevalence on fresh draws, {name}: {value:.5f}")


def plain_model(history, whitener, centre):
    """The paper model as it is usually written: h = Y - se z, with whitened coefficients."""
    ss, se = (numpyro.sample(name, dist.HalfNormal(1.0)) for name in ("ss", "se"))
    rho = numpyro.sample("rho", dist.Uniform(0, noise.MAX_CORRELATION))
    h = history.logit - se * numpyro.sample("z", dist.Normal().expand(history.logit.shape))
    white = numpyro.sample("white", dist.ImproperUniform(dist.constraints.real, (), (len(centre),)))
    beta = numpyro.deterministic("beta", centre + whitener @ white)
    e = h[1:] - sum(b * column for b, column in zip(beta, regressors(history, h), strict=True))
    quadratic = jnp.sum(e * noise.precision_times(history.graph, rho, e)) / ss**2
    log_det = len(e) * noise.log_determinant(history.log_determinant, rho) - 2 * e.size * jnp.log(
        ss
    )
    numpyro.factor(
        "process", 0.5 * (log_det - quadratic - jnp.sum(beta**2) / 9 - jnp.sum(h[0] ** 2) / 4)
    )


def regressors(history, h):
    columns = [jnp.ones_like(h[1:]), *history.covariates[:, 1:], h[:-1], history.graph.mean(h[:-1])]
    return columns + [history.coverage[1:] * column for column in columns]


def plain_nuts(panel, seed):
    history = jax.device_put(history_of(panel))
    design = np.stack([np.ravel(column) for column in regressors(history, history.logit)], axis=1)
    centre, squares = np.linalg.lstsq(design, np.ravel(history.logit[1:]))[:2]
    whitener = np.linalg.cholesky(np.linalg.inv(design.T @ design) * squares / len(design))
    start = {
        "white": np.zeros(len(centre)),
        "z": np.zeros(history.logit.shape),
        "ss": 0.2,
        "se": 0.05,
        "rho": 0.5,
    }
    kernel = NUTS(plain_model, init_strategy=init_to_value(values=start))
    run = MCMC(
        kernel,
        num_warmup=NUTS_WARM_UP,
        num_samples=NUTS_DRAWS,
        num_chains=NUTS_CHAINS,
        progress_bar=False,
    )
    run.run(jax.random.key(seed), history, whitener, centre)
    draws = jax.device_get(run.get_samples(group_by_chain=True))
    values = np.dstack([draws[name] for name in ("ss", "se", "rho", "beta")])
    return Mixing.of(values, ["ss", "se", "rho"] + ["beta"] * len(centre)), values[..., :3].mean(
        axis=(0, 1)
    )


def fits(seed):
    for observation_noise in (0.01, 0.2):
        panel = make_panel(seed, observation_noise)
        jax.clear_caches()
        fit, seconds = timed(partial(fit_model, panel, "paper"))
        ours = fit.dynamics.noise, fit.dynamics.observation_noise, fit.dynamics.spatial_correlation
        with jax.enable_x64():
            (mixing, means), plain_seconds = timed(partial(plain_nuts, panel, seed))
        print(f"Fit with ss, se, rho = 0.1, {observation_noise}, 0.9, compilation included")
        rows = (
            ("ours", fit.mixing, seconds, np.mean(ours, axis=1)),
            ("plain NUTS", mixing, plain_seconds, means),
        )
        for name, mixed, taken, estimates in rows:
            print(
                f"  {name}: {taken:.1f} s, {mixed.min_ess:.0f} effective draws of {mixed.slowest}, "
                f"R-hat {mixed.max_rhat:.2f}, estimates {estimates.round(3)}"
            )
        ratio = fit.mixing.min_ess / seconds / (mixing.min_ess / plain_seconds)
        print(f"  {ratio:.1f} times the effective draws a second")


if __name__ == "__main__":
    parts = {"value": value_and_search, "fit": fits}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    numpyro.set_host_device_count(NUTS_CHAINS)  # plain NUTS gets both cores too
    for part in arguments.parts:
        parts[part](arguments.seed)
