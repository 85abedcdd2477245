"""The dense regressions, against closed forms and known functions."""

import json

import numpy as np
import pytest
from sklearn.linear_model import BayesianRidge

from spatial_dtr.ddrowl.dense.evidence import grouped_ridge
from spatial_dtr.ddrowl.dense.regression import DenseRegression
from spatial_dtr.ddrowl.dense.surface import Surface
from spatial_dtr.ddrowl.screening.regression import Screen


def normal(columns, people, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((columns, people), np.float32), rng


def test_with_one_group_the_ridge_is_that_of_scikit_learn():
    x, rng = normal(30, 200)
    x -= x.mean(axis=1, keepdims=True)
    y = 0.2 * rng.normal(size=30) @ x + rng.normal(size=200)
    y = (y - y.mean()) / y.std()
    ours = grouped_ridge(x, y, np.zeros(30, int), np.ones(1), rounds=20)
    theirs = BayesianRidge(fit_intercept=False, tol=1e-8).fit(x.T, y)
    np.testing.assert_allclose(ours.coefficients, theirs.coef_, atol=1e-4)
    assert ours.noise == pytest.approx(1 / theirs.alpha_, rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_kernel_finds_a_direction_that_uses_every_covariate(seed):
    x, rng = normal(30, 3000, seed)
    direction = rng.choice([-1, 1], 30) / np.sqrt(30)
    truth = 5 + 3 * np.sin(1.5 * direction @ x + 0.5)
    y = truth + 3 * rng.normal(size=3000)
    fit = DenseRegression(Screen(x[:, :1500])).fit(y[:1500], rng)
    assert abs(fit.directions[0] @ direction) > 0.95 * np.linalg.norm(fit.directions[0])
    assert np.mean((fit.kernel(x) - truth)[1500:] ** 2) < 0.25 * truth.var()


def test_the_quadratic_recovers_every_product_of_correlated_covariates():
    x, rng = normal(6, 4000)
    x = (x + 0.5 * x[::-1] + 0.3).astype(np.float32)
    truth = np.einsum("ij,in,jn->n", rng.normal(size=(6, 6)), x, x) + x[0]
    fit = DenseRegression(Screen(x, rng.uniform(0.5, 2, 4000))).fit(truth, rng)
    assert np.mean((fit.quadratic(x) - truth) ** 2) < 0.01 * truth.var()


def test_in_noise_no_curvature_is_found_and_little_is_fitted():
    found, sizes = [], []
    for seed in range(10):
        x, rng = normal(20, 600, seed)
        y, regression = rng.normal(size=600), DenseRegression(Screen(x))
        found.append(regression.finds_curvature(y))
        sizes.append(regression.fit(y, rng)(normal(20, 500, 99)[0]).var())
    assert not any(found)
    assert np.mean(sizes) < 20 / 600  # what least squares on the covariates would fit
    assert regression.finds_curvature(y + x[0] * x[1] + x[2] * x[3])


@pytest.mark.parametrize(("columns", "people"), [(1, 30), (3, 30), (40, 30), (200, 300)])
@pytest.mark.parametrize("response", ["constant", "exact", "one event"])
def test_degenerate_data_give_a_bounded_fit_that_is_saved_whole(columns, people, response):
    x, rng = normal(columns, people)
    x[1::2] = np.where(x[1::2] > 1.5, 3.7, -0.27)  # rare categories
    y = {"constant": 0 * x[0] + 2, "exact": x[0], "one event": np.arange(people) == 0}[response]
    fit = DenseRegression(Screen(x)).fit(y.astype(float), rng)
    for surface in (fit.quadratic, fit.kernel):
        assert np.mean((surface(x) - y) ** 2) <= y.var() + 1e-6
        data = json.loads(json.dumps(vars(surface), default=np.ndarray.tolist))
        np.testing.assert_allclose(Surface.from_data(data)(x), surface(x), atol=1e-5)


def test_influence_is_the_size_of_the_slopes_by_finite_differences():
    x, rng = normal(4, 400)
    surface = DenseRegression(Screen(x)).fit(np.sin(2 * x[0] + x[1]) + x[2] ** 2, rng).kernel
    slopes = [
        (surface(x + step) - surface(x - step)) / 0.02 for step in 0.01 * np.eye(4)[..., None]
    ]
    np.testing.assert_allclose(
        surface.influence(x), np.mean(np.square(slopes), 1) ** 0.5, atol=0.01
    )
