"""A ridge regression on every covariate and every product of two."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from spatial_dtr.ddrowl.dense.evidence import RidgeFit, grouped_ridge, log_evidence
from spatial_dtr.ddrowl.dense.whitening import RADIUS, Whitened

SIZES = 0.002 * 2.0 ** np.arange(10)  # the shares of variance that the products may explain
STEPS = 5  # of conjugate gradients. Products of whitened components are nearly orthogonal


class ProductPrior(NamedTuple):
    """The likeliest prior on the products: its `evidence` against none, `size` and `shape`."""

    evidence: float
    size: float
    shape: np.ndarray  # [components]


class Quadratic(NamedTuple):
    plain: RidgeFit
    curvature: np.ndarray  # [components, components]
    prior: ProductPrior


def product_prior(data: Whitened, y: np.ndarray) -> ProductPrior:
    """Choose the prior from the covariance of each product with `y` [people], which is centred."""
    z, pairs = data.z, np.triu_indices(len(data.z))
    weighted, squared = z * (y * data.root / len(y)), z**2
    estimates = (weighted @ z.T)[pairs]
    errors = (weighted**2 @ squared.T)[pairs] + np.float32(1e-3 / len(y))
    shapes = (data.priors[:, pairs[0]] * data.priors[:, pairs[1]]).astype(np.float32)
    evidence = log_evidence(estimates, errors, 2 * SIZES.astype(np.float32)[:, None, None] * shapes)
    size, power = np.unravel_index(evidence.argmax(), evidence.shape)
    return ProductPrior(float(evidence.max()), SIZES[size], data.priors[power])


def fit_quadratic(data: Whitened, y: np.ndarray) -> Quadratic:
    """Fit the plain features and the products in turn, to a centred `y` [people] of variance 1."""
    rows = data.centred(data.plain)
    plain = grouped_ridge(rows, y, data.groups, np.full(RADIUS + 1, 0.05), rounds=3)
    residual = y - plain.coefficients @ rows
    prior = product_prior(data, residual)
    penalties = 2 * plain.noise / prior.size / np.outer(prior.shape, prior.shape)
    curvature = _ridge_on_products(data, residual, penalties.clip(max=1e12).astype(np.float32))
    plain = grouped_ridge(rows, y - _values(data, curvature), data.groups, plain.variances)
    return Quadratic(plain, curvature, prior)


def _values(data: Whitened, curvature: np.ndarray) -> np.ndarray:
    return data.centred(np.einsum("ij,ij->j", curvature @ data.z, data.z))


def _ridge_on_products(data: Whitened, y: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Return the curvature [components, components], without ever forming the products."""

    def covariances(values: np.ndarray) -> np.ndarray:
        return (data.z * (values * data.root)) @ data.z.T

    scales = 1 / np.sqrt(2 * len(y) + penalties)

    def product(vector: np.ndarray) -> np.ndarray:
        curvature = scales * vector.reshape(scales.shape)
        return scales * (covariances(_values(data, curvature)) + penalties * curvature)

    system = LinearOperator((scales.size, scales.size), product, dtype=np.float32)
    solution, _ = cg(system, (scales * covariances(y)).ravel(), rtol=0.03, maxiter=STEPS)
    return scales * solution.reshape(scales.shape)
