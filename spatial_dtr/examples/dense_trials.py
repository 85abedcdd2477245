"""Synthetic studies in which the effect of treatment draws on many covariates at once."""

from functools import cache

import numpy as np
from scipy.special import expit

from spatial_dtr.examples.trials import TrialDesign


@cache
def _normal(rows: int, columns: int) -> np.ndarray:
    """Return a fixed matrix of normal draws. NumPy never changes the stream of `RandomState`."""
    return np.random.RandomState(1000 * rows + columns).standard_normal((rows, columns))


def _turned(x: np.ndarray, count: int) -> np.ndarray:
    """Return `x` [columns, people] along `count` orthogonal directions that use every column."""
    return np.linalg.qr(_normal(len(x), len(x))).Q.T[:count] @ x


_LOADINGS = 0.6 * _normal(4, 100)


def _factors(x: np.ndarray) -> np.ndarray:
    """Return the best estimates [factors, people] of the factors behind the measurements."""
    return np.linalg.solve(_LOADINGS @ _LOADINGS.T + np.eye(len(_LOADINGS)), _LOADINGS) @ x


def _sparse_main(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.6 * x[0] - 0.4 * x[1] + 0.3 * x[2] ** 2


def _dense_main(x: np.ndarray) -> np.ndarray:
    u = _turned(x, 12)
    return 0.8 * u[10] + 0.4 * u[0] + 0.6 * np.abs(u[11])


def _factor_main(x: np.ndarray) -> np.ndarray:
    z = _factors(x)
    return z[0] + 0.5 * z[3] ** 2 - 0.5 * z[1]


def _rotated(x: np.ndarray) -> np.ndarray:
    u = _turned(x, 4)
    return 0.6 * u[0] * u[1] + 0.4 * u[2] * u[3]


def _latent(x: np.ndarray) -> np.ndarray:
    z = _factors(x)
    return 0.5 * z[0] * z[1] + 0.6 * np.sin(1.5 * z[2])


def _distance(x: np.ndarray) -> np.ndarray:
    return 2.0 * (2.75 - np.linalg.norm(x - 0.25 * _normal(len(x), 1), axis=0))


def _teacher(x: np.ndarray) -> np.ndarray:
    hidden = np.tanh(1.5 * _normal(6, len(x)) @ x / np.sqrt(len(x)) + _normal(6, 1))
    return np.tanh(_normal(4, 6) @ hidden).T @ np.array([0.6, -0.6, 0.6, -0.6])


def _quadratic(x: np.ndarray) -> np.ndarray:
    return 0.3 * (-0.8) ** np.arange(len(x)) @ (_turned(x, len(x)) ** 2 - 1)


DENSE_DESIGNS = {
    "rotated": TrialDesign(_sparse_main, _rotated, 30, correlation=0, people=1500),
    "factors": TrialDesign(
        _factor_main,
        _latent,
        100,
        lambda x: expit(0.8 * _factors(x)[0]),
        correlation=0,
        loadings=_LOADINGS,
        people=1000,
    ),
    "distance": TrialDesign(_sparse_main, _distance, 20, people=1500),
    "ridge": TrialDesign(
        _dense_main,
        lambda x: np.sin(2 * _turned(x, 1)[0] + 0.5),
        50,
        correlation=0,
        people=1200,
    ),
    "teacher": TrialDesign(
        _dense_main,
        _teacher,
        30,
        lambda x: expit(0.7 * _turned(x, 12)[10]),
        correlation=0.3,
        people=2000,
    ),
    "quadratic": TrialDesign(_dense_main, _quadratic, 20, correlation=0, people=2000),
    "ball": TrialDesign(
        _sparse_main,
        lambda x: 1.2 * (1.6 - np.linalg.norm(_turned(x, 3) - 0.3, axis=0)),
        25,
        lambda x: expit(0.6 * x[0] - 0.4 * x[1]),
        correlation=0,
        people=800,
    ),
}
