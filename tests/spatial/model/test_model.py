"""The model's density and transition, against dense linear algebra and the published formula."""

import itertools
import math
from dataclasses import replace
from types import SimpleNamespace

import jax
import numpy as np
import pandas as pd
import pytest
from numpyro import handlers
from numpyro.distributions import constraints
from numpyro.infer.util import log_density
from scipy import stats

from spatial_dtr.allocation.neighbours import Neighbours
from spatial_dtr.core.compute import compiled, double_precision
from spatial_dtr.examples import designs
from spatial_dtr.examples.malaria import DEMO_DYNAMICS
from spatial_dtr.spatial.model import likelihood, noise, observations, priors
from spatial_dtr.spatial.model.dynamics import State, noise_scale, shift_target, step
from spatial_dtr.spatial.model.history import history_of
from spatial_dtr.spatial.model.learned import VAGUE
from spatial_dtr.spatial.model.residuals import residual_checks
from spatial_dtr.spatial.model.sampling import latent
from spatial_dtr.spatial.panel import build_panel

ZONES, YEARS = 7, 5


@pytest.fixture(scope="module")
def panel():
    """Two components and an island, uneven weights, gaps, and survey counts for some cells."""
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product(
        [list("abcdefg"), range(2000, 2000 + YEARS)], names=["zone_id", "year"]
    )
    table = table.to_frame(index=False)
    for name in ("prevalence", "coverage", "temperature", "precipitation"):
        table[name] = rng.uniform(0.1, 0.8, len(table))
    table.loc[[3, 11, 20], "prevalence"] = np.nan
    table.loc[[4, 8], ["prevalence", "tested", "positive"]] = [np.nan, 60, 20]
    pairs = pd.DataFrame(
        {"zone_a": list("aabce"), "zone_b": list("bccdf"), "weight": [1, 2, 0.5, 1, 3]}
    )
    return build_panel(table, neighbours=pairs)


def dense_precision(graph, correlation):
    adjacency = graph.adjacency.toarray()
    degree = adjacency.sum(axis=1)
    return np.diag(np.where(degree > 0, degree, 1)) - correlation * adjacency


@pytest.mark.parametrize("correlation", [0.0, 0.3, 0.9, 0.99, 0.999])
@double_precision
def test_log_determinant_matches_dense(correlation):
    graph = build_panel(
        designs.published_design(0).table, neighbours=designs.grid_neighbours()
    ).graph
    ours = noise.log_determinant(noise.log_determinant_series(graph), np.array(correlation))
    assert float(ours) == pytest.approx(
        np.linalg.slogdet(dense_precision(graph, correlation))[1], abs=1e-4
    )


def test_noise_draws_have_the_stated_covariance(panel):
    draws = noise.Field(panel.graph).draw(0.9, 40_000, np.random.default_rng(0))
    whitened = np.linalg.cholesky(dense_precision(panel.graph, 0.9)).T @ draws
    np.testing.assert_allclose(np.cov(whitened), np.eye(ZONES), atol=5 * np.sqrt(2 / 40_000))


@double_precision
def test_transition_is_the_published_formula(panel):
    h, x, a, e = np.random.default_rng(1).normal(size=(4, 1, ZONES))
    adjacency = panel.graph.adjacency.toarray() + np.diag(panel.graph.degree == 0)
    nearby = h @ adjacency / adjacency.sum(axis=0)
    expected = (
        0.2 + 0.12 * x + a * (-0.7 - 0.1 * x) + (0.9 + 0.1 * a) * h + (0.1 - 0.1 * a) * nearby + e
    )
    state = State(h, *np.zeros((5, 1, ZONES)))
    after = compiled(step)(
        designs.PUBLISHED_DYNAMICS, Neighbours.of(panel.graph.adjacency), state, x[None], a, e
    )
    np.testing.assert_allclose(after.logit, expected, atol=1e-12)


@double_precision
def test_process_density_matches_a_dense_normal(panel):
    """Simulate with known disturbances, whose joint covariance is written out in full."""
    dynamics = DEMO_DYNAMICS._replace(
        earlier_momentum=-0.3,
        country_momentum=0.25,
        earlier_country_momentum=0.1,
        noise_by_level=0.2,
        zone_noise=0.5,
        memory=0.05,
        net_own=0.05,
        anchoring=1.0,
    )
    history, rng = history_of(panel), np.random.default_rng(2)
    start = priors.InitialField(-0.3, 0.8, 0.5)
    first, disturbances = rng.normal(size=ZONES), rng.normal(0, 0.2, (YEARS - 1, ZONES))

    full = np.minimum(dynamics.shift + dynamics.shift_covariates @ history.covariates[:, 0], 0)
    shift, zero = (full * history.coverage[0])[None], np.zeros((1, ZONES))
    states = [
        State(first - shift, shift, zero, zero, history.coverage[:1], history.first_level[None])
    ]
    none = {name: 0.0 for name in dynamics._fields if name.endswith("momentum")}
    without_momentum, advance = dynamics._replace(**none), compiled(step)
    for year, disturbance in enumerate(disturbances, 1):
        inputs = history.covariates[:, year, None], history.coverage[year, None], disturbance
        states.append(advance(without_momentum, history.graph, states[-1], *inputs))
    logit = np.vstack([state.logit for state in states])

    one, two = dynamics.momentum, dynamics.earlier_momentum
    lag = one / (1 - two)
    differences = np.eye(YEARS - 1) - one * np.eye(YEARS - 1, k=-1) - two * np.eye(YEARS - 1, k=-2)
    differences[1, 0] = -lag
    variances = np.array([1 / (1 - lag**2) / (1 - two**2), 1 / (1 - two**2), 1, 1])
    lags = np.diag([0, 0.25, 0.25], k=-1) + np.diag([0.1, 0.1], k=-2)
    country = np.kron(lags, np.full((ZONES, ZONES), 1 / ZONES))
    summed = np.linalg.inv(np.kron(differences, np.eye(ZONES)) - country)
    in_time = np.diag(variances) + dynamics.zone_noise**2
    scale = dynamics.noise * np.exp(0.2 * history.first_level)
    precision = dense_precision(panel.graph, 0.9)
    field = np.linalg.inv(precision) - 1 / precision.sum()
    in_space = np.outer(scale, scale) * field + dynamics.year_noise**2
    drawn = noise.draw_shocks(
        dynamics, noise.Field(panel.graph), history.first_level, (40_000,), rng
    )
    whitened = np.linalg.solve(np.linalg.cholesky(in_space), drawn.T)
    np.testing.assert_allclose(np.cov(whitened), np.eye(ZONES), atol=5 * np.sqrt(2 / 40_000))
    expected = stats.multivariate_normal(cov=summed @ np.kron(in_time, in_space) @ summed.T).logpdf(
        disturbances.ravel()
    )
    first_covariance = 0.8**2 * np.linalg.inv(dense_precision(panel.graph, 0.5))
    expected += stats.multivariate_normal(np.full(ZONES, -0.3), first_covariance).logpdf(first)

    ours = compiled(
        lambda: log_density(likelihood.process, (dynamics, start, history, logit), {}, {})[0]
    )()
    assert float(ours) - logit.size / 2 * np.log(2 * np.pi) == pytest.approx(expected, abs=1e-4)


@double_precision
def test_change_of_variables_has_the_stated_jacobian(panel):
    history, rng = history_of(panel), np.random.default_rng(3)
    start, precisions = priors.InitialField(0.0, 1.0, 0.5), compiled(latent.precisions)
    reference = precisions(DEMO_DYNAMICS, start, history)
    modes = latent.modes_for(reference, history)
    centring = latent.centring_for(reference, modes, rng.normal(size=(YEARS, ZONES)))

    @compiled
    def stated_and_matrix(current, at):
        arguments = current, history, modes, centring
        stated = log_density(latent.true_error, (*arguments, at), {}, {})[0]
        return stated, jax.jacrev(lambda z: latent.true_error(*arguments, z))(at)

    gaps = []
    for changes in ({}, {"noise": 0.5, "momentum": -0.4}, {"observation_noise": 0.4, "own": 0.2}):
        current = precisions(DEMO_DYNAMICS._replace(**changes), start, history)
        stated, matrix = stated_and_matrix(current, rng.normal(size=(YEARS, ZONES)))
        gaps.append(float(stated) - np.linalg.slogdet(np.reshape(matrix, (YEARS * ZONES, -1)))[1])
    assert np.ptp(gaps) < 1e-8


@pytest.mark.parametrize("prior", [priors.extended, priors.extended_for_sparse_data])
@double_precision
def test_extended_model_cannot_harm_or_explode(panel, prior):
    """Under wild parameters, wild states and 30 years, more nets never raise any zone."""
    draws, years, rng = 300, 30, np.random.default_rng(4)
    typical = priors.Typical(-0.5, 0.4, 0.4, 0.6, VAGUE)
    graph = Neighbours.of(panel.graph.adjacency)

    def run(values, base, covariates, coverage, shocks):
        places = itertools.count(step=2)

        def value_for(site):
            shape = site["fn"].shape()
            value = values[next(places) :][: math.prod(shape)].reshape(shape)
            return abs(value) if site["fn"].support is constraints.positive else value

        dynamics = handlers.substitute(prior, substitute_fn=value_for)(typical, 2)[0]
        state = State(base, *np.zeros((5, 1, ZONES)))

        def advance(state, inputs):
            state = step(dynamics, graph, state, *inputs)
            return state, state.logit

        return jax.lax.scan(advance, state, (covariates, coverage, shocks))[1]

    run, sites = compiled(jax.vmap(run)), rng.standard_t(3, (draws, 80))
    base, covariates = (
        rng.normal(0, 6, (draws, 1, ZONES)),
        rng.normal(0, 4, (draws, years, 2, 1, ZONES)),
    )
    fewer, shocks = rng.uniform(size=(2, draws, years, 1, ZONES))
    more = fewer + (1 - fewer) * (rng.uniform(size=fewer.shape) < 0.05)
    covered = run(sites, base, covariates, more, shocks)
    change = covered - run(sites, base, covariates, fewer, shocks)
    assert change.max() <= 1e-9 and change.min() < -0.1

    nudge = rng.uniform(-1, 1, base.shape)
    apart = run(sites, base + nudge, covariates, more, shocks) - covered
    assert np.abs(apart).max() <= 1


def test_later_values_do_not_reach_an_earlier_history(panel):
    changed = replace(panel, logit=panel.logit + (panel.years == panel.years[-1]))
    before, after = (history_of(each.until(2003)) for each in (panel, changed))
    jax.tree.map(np.testing.assert_array_equal, before, after)


def test_the_first_level_is_the_first_years_and_covariates_are_standard(panel):
    history = history_of(panel)
    seen = ~np.isnan(panel.logit[:, 0])
    assert np.ptp((history.first_level - panel.logit[:, 0])[seen]) < 1e-12
    assert history.first_level.mean() == pytest.approx(0, abs=1e-12)
    np.testing.assert_allclose(history.covariates.mean(axis=(1, 2)), 0, atol=1e-12)
    np.testing.assert_allclose(history.covariates.std(axis=(1, 2)), 1)


@double_precision
def test_observations_are_normal_with_both_variances_and_gaps_add_nothing(panel):
    history = history_of(panel)
    error, seen = np.random.default_rng(5).normal(size=(YEARS, ZONES)), ~np.isnan(panel.logit.T)
    ours = observations.log_likelihood(0.3, None, history, error)[0]
    expected = stats.norm.logpdf(error, scale=np.sqrt(0.3**2 + panel.error_variance.T))[seen].sum()
    assert float(ours) - seen.sum() / 2 * np.log(2 * np.pi) == pytest.approx(expected)


@double_precision
def test_the_likelihood_recovers_the_shocks_and_the_state_of_a_simulation(panel):
    """A forecast starts from this state, so the two must agree on every lag."""
    dynamics = DEMO_DYNAMICS._replace(
        earlier_momentum=-0.3, country_momentum=0.25, earlier_country_momentum=0.1, zone_noise=0.5
    )
    history, rng = history_of(panel), np.random.default_rng(6)
    shocks, zero = rng.normal(0, 0.2, (YEARS - 1, 1, ZONES)), np.zeros((1, ZONES))
    covered = history.coverage[:1]
    shift = shift_target(dynamics, history.covariates[:, :1], covered, covered)
    states = [State(zero - 1, shift, zero, zero, covered, history.first_level[None])]
    for year, shock in enumerate(shocks, 1):
        inputs = history.covariates[:, year, None], history.coverage[year, None], shock
        states.append(compiled(step)(dynamics, history.graph, states[-1], *inputs))
    logit = np.vstack([state.logit for state in states])
    start = priors.InitialField(0.0, 1.0, 0.5)
    latest, scaled = compiled(likelihood.process)(dynamics, start, history, logit)

    np.testing.assert_allclose(latest.state, np.vstack(states[-1]), atol=1e-12)
    scale = noise_scale(dynamics, history.first_level)
    np.testing.assert_allclose((scaled * scale)[2:], shocks[2:, 0], atol=1e-12)
    # A zone effect of relative sd 0.5 adds to each year's shock, weighted as the year is.
    weight = np.asarray(likelihood.without_momentum(dynamics, shocks[:, 0])[1])[:, 0]
    gain = np.linalg.solve(np.eye(YEARS - 1) + 0.5**2 * np.outer(weight, weight), 0.5**2 * weight)
    np.testing.assert_allclose(latest.zone_effect, gain @ scaled * scale, atol=1e-12)
    assert latest.zone_effect_scale**2 == pytest.approx(0.5**2 * (1 - gain @ weight))


def test_residual_checks_find_the_pattern_that_the_model_leaves():
    table = designs.published_design(0, side=20).table
    panel, rng = (
        build_panel(table, neighbours=designs.grid_neighbours(20)),
        np.random.default_rng(7),
    )
    shocks = noise.Field(panel.graph).draw(0.9, 51, rng).T
    shocks = shocks[1:] + shocks[:-1] + 9 * rng.normal(size=(50, 1))  # with countrywide shocks
    right, wrong = (
        residual_checks(
            panel, SimpleNamespace(shocks=shocks, dynamics=SimpleNamespace(spatial_correlation=rho))
        )
        for rho in (0.9, 0.0)
    )
    # 20,000 residuals, correlated in space: a standard error of about 0.01.
    assert right.autocorrelation == pytest.approx([0.5, 0, 0], abs=0.05)
    covariance = np.linalg.inv(dense_precision(panel.graph, 0.9))
    moran = (panel.graph.adjacency @ covariance).trace() / covariance.trace()
    assert right.moran == pytest.approx(moran / panel.graph.degree.mean(), abs=0.05)
    assert abs(right.moran_unexplained) < 0.05 and wrong.moran_unexplained > 0.4
