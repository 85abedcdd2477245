"""The terms for surveys and cases, and the coordinates for sparse data, against dense algebra."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpyro import handlers
from numpyro.infer.util import log_density
from scipy import linalg, stats
from scipy.sparse import csgraph
from scipy.special import expit, logit

from spatial_dtr.core.compute import compiled, double_precision
from spatial_dtr.examples import designs
from spatial_dtr.spatial.model import noise, observations, priors
from spatial_dtr.spatial.model.history import AREA_ERROR, history_of
from spatial_dtr.spatial.model.incidence import POWER, incidence_at, logit_for
from spatial_dtr.spatial.model.parameters import parameter_names, sample_parameters
from spatial_dtr.spatial.model.sampling import adaptation, integrators, pattern_basis, patterns
from spatial_dtr.spatial.model.sampling.posterior import Position
from spatial_dtr.spatial.panel import build_panel

SIDE, YEARS = 4, 4
ZONES = SIDE**2
REPORTING = observations.Reporting(0.2, 0.4, 0.15, 0.07, 1.2)


@pytest.fixture(scope="module")
def tables():
    """Two provinces of unequal zones, each surveyed twice, and cases with gaps."""
    rng = np.random.default_rng(0)
    table = designs.published_design(0, SIDE, YEARS).table.drop(columns="prevalence")
    table["cases"] = rng.integers(0, 900, len(table)).astype(float)
    table.loc[[2, 19, 40], "cases"] = np.nan
    zones = pd.DataFrame({"id": table["zone_id"].unique(), "province": np.repeat(["N", "S"], 8)})
    zones["population"] = rng.integers(1000, 9000, ZONES)
    surveys = pd.DataFrame(
        {"area": list("NSNS"), "year": [2022, 2022, 2025, 2025], "positive": [80, 30, 60, 45]}
    )
    return table, zones, surveys.assign(tested=200, design_effect=[2, 0.1, 2, 2])


@pytest.fixture(scope="module")
def history(tables):
    table, zones, surveys = tables
    panel = build_panel(
        table, zones=zones, neighbours=designs.grid_neighbours(SIDE), surveys=surveys
    )
    return history_of(panel, sparse=True)


@double_precision
def test_a_survey_observes_the_mean_prevalence_of_its_people(tables, history):
    (_, zones, surveys), truth = tables, np.random.default_rng(1).normal(-1, 1, (YEARS, ZONES))
    means = [
        np.average(
            expit(truth[year - 2022]), weights=zones["population"] * (zones["province"] == area)
        )
        for area, year in zip(surveys["area"], surveys["year"], strict=True)
    ]
    yes, no = surveys["positive"] + 0.5, 200 - surveys["positive"] + 0.5
    known = (surveys["design_effect"] * (1 / yes + 1 / no)).to_numpy()
    assert (known < AREA_ERROR**2).tolist() == [False, True, False, False]
    in_south = (surveys["area"] == "S").to_numpy()
    covariance = np.diag(np.maximum(known, AREA_ERROR**2) + 0.1**2)
    covariance += AREA_ERROR**2 * np.outer(in_south, in_south)
    expected = stats.multivariate_normal(logit(means), covariance).logpdf(np.log(yes / no))
    ours = observations.of_areas(0.1, history.areas, truth)
    assert float(ours) - 2 * np.log(2 * np.pi) == pytest.approx(expected)


@double_precision
def test_cases_have_the_density_and_the_levels_of_a_dense_normal(history):
    cases, error = history.cases, np.random.default_rng(2).normal(0, 0.5, (YEARS, ZONES))
    truth = history.logit + error - error.mean(axis=1, keepdims=True)
    usual, typical = truth.mean(axis=0), incidence_at(expit(history.logit.mean()))
    mean = np.log(0.6 * typical) + 1.2 * np.log(incidence_at(expit(usual)) / typical)
    mean = mean + POWER * expit(-history.logit.mean(axis=0)) * (truth - usual)

    ago = np.arange(YEARS)[::-1]
    lasting = observations.LEVEL_SPREAD**2 + observations.DRIFT_SPREAD**2 * np.outer(ago, ago)
    lasting = np.kron(lasting + 0.07**2 * np.minimum.outer(ago, ago), np.ones((ZONES, ZONES)))
    lasting += 0.4**2 * np.kron(np.ones((YEARS, YEARS)), np.eye(ZONES))
    covariance = lasting + 0.15**2 * np.kron(np.eye(YEARS), np.ones((ZONES, ZONES)))
    covariance += np.diag(0.2**2 + cases.error_variance.ravel())
    seen = cases.observed.ravel() > 0
    misfit, covariance = (cases.log_rate - mean).ravel()[seen], covariance[np.ix_(seen, seen)]

    density, level = compiled(observations.of_cases)(REPORTING, cases, history.logit, truth)
    assert seen.sum() == YEARS * ZONES - 3
    assert float(density) - seen.sum() / 2 * np.log(2 * np.pi) == pytest.approx(
        stats.multivariate_normal(cov=covariance).logpdf(misfit)
    )
    latest = (mean[-1] + mean.mean(axis=0)) / 2
    latest += lasting[-ZONES:, seen] @ np.linalg.solve(covariance, misfit)
    np.testing.assert_allclose(level + POWER * np.log(expit(truth[-1])), latest, atol=1e-9)


@pytest.mark.parametrize("count", [6, ZONES])
def test_detail_is_unseen_by_surveys_and_independent_of_the_patterns(history, monkeypatch, count):
    monkeypatch.setattr(pattern_basis, "PATTERNS", count)
    basis, maps = pattern_basis.basis_for(history), np.random.default_rng(3).normal(size=(3, ZONES))
    sizes, detail = basis.split(maps)
    assert len(basis.patterns) == count
    np.testing.assert_allclose(sizes @ basis.patterns + basis.detail_map(detail), maps, atol=1e-9)
    # The guess is the same throughout a province, so the weights are the shares of its people.
    np.testing.assert_allclose(basis.detail_map(detail) @ history.areas.shares.T, 0, atol=1e-9)
    correlation = noise.MAX_CORRELATION * expit(history.typical.learned["correlation_logit"][0])
    precision = np.diag(history.graph.diagonal) - correlation * history.graph.adjacency().toarray()
    np.testing.assert_allclose(
        basis.detail_map(detail) @ precision @ basis.patterns.T, 0, atol=1e-9
    )


@double_precision
def test_pattern_coordinates_have_the_stated_jacobian(history, monkeypatch):
    monkeypatch.setattr(pattern_basis, "PATTERNS", 6)
    rng = np.random.default_rng(4)
    centre, correction, latent = rng.normal(0, 0.3, (3, YEARS, ZONES))
    coordinates = patterns.PatternCoordinates(pattern_basis.basis_for(history), centre, correction)

    @compiled
    def stated_and_matrix(key):
        parameters = handlers.seed(sample_parameters, key)(priors.extended_for_sparse_data, history)
        arguments = parameters, history, coordinates
        stated = log_density(patterns.true_error, (*arguments, latent), {}, {})[0]
        return stated, jax.jacfwd(lambda z: patterns.true_error(*arguments, z)[0])(latent)

    found = [stated_and_matrix(jax.random.key(seed)) for seed in range(3)]
    gaps = [float(a) - np.linalg.slogdet(np.reshape(b, (YEARS * ZONES, -1)))[1] for a, b in found]
    assert np.ptp(gaps) < 1e-8 and np.ptp([float(stated) for stated, _ in found]) > 1


def test_the_curve_follows_the_published_model(shared_data):
    table = pd.read_csv(shared_data / "evidence" / "griffin_prevalence_to_incidence.csv")
    rows = table[(table["treated_share"] == 0.4) & table["pfpr_2_10"].between(0.01, 0.6)]
    assert len(rows) > 5
    np.testing.assert_allclose(incidence_at(rows["pfpr_2_10"]), rows["cases_py_all"], rtol=0.05)


def test_cases_read_backwards_give_low_prevalence_as_it_is_and_never_a_very_high_one():
    mean, sd = logit_for(incidence_at(np.array([1e-4, 0.01, 0.3])) * [1, 1, 10])
    np.testing.assert_allclose(expit(mean[:2]), [1e-4, 0.01], rtol=0.05)
    np.testing.assert_allclose(sd[:2], 0.6, rtol=0.06)
    assert 0.3 < expit(mean[2]) < 0.6


def test_a_large_map_leaves_no_smoother_detail_than_a_small_one():
    """Smooth detail has more spread than the coordinates allow for, so it would mix slowly."""

    def roughness_of_smoothest_detail(side):
        table = designs.published_design(0, side, 2).table
        panel = build_panel(table, neighbours=designs.grid_neighbours(side))
        basis = pattern_basis.basis_for(history_of(panel, sparse=True))
        detail = linalg.null_space(basis.frame) * basis.scale[:, None]
        laplacian = csgraph.laplacian(panel.graph.adjacency)
        return np.linalg.eigvalsh(detail.T @ (laplacian @ detail))[0]

    # With as many patterns for twice the zones, it would be half.
    assert roughness_of_smoothest_detail(36) > 0.75 * roughness_of_smoothest_detail(25)


@pytest.mark.study
@pytest.mark.filterwarnings("error")
@double_precision
def test_32_bit_gradients_follow_the_same_path_with_surveys_and_cases(history, monkeypatch):
    prior, rng = priors.extended_for_sparse_data, np.random.default_rng(0)
    args, centre = adaptation.find_centre(prior, history, len(parameter_names(prior, history)), rng)
    start = integrators.init(prior, args, Position(centre, rng.standard_normal((YEARS, ZONES))))
    scale = adaptation.conditional_scale(prior, args, [start.position])
    ends = []
    for cells in (np.inf, 0):
        monkeypatch.setattr(integrators, "FLOAT32_CELLS", cells)
        kernel = integrators.build_kernel(prior, args, scale, start)
        end = integrators.transition(kernel, start, 0.2, 8, np.random.default_rng(1))[0]
        ends.append(end.position.latent)
    assert np.std(ends[0] - start.position.latent) > 1
    assert 0 < np.abs(ends[0] - ends[1]).max() < 1e-3
