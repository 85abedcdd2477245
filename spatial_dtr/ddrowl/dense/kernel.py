"""A kernel regression that learns its metric from its own gradients.

The kernel acts on a few directions, as a sum of a quadratic and of random waves at three scales.
Each round fits it, turns the directions to where its gradient is greatest, and moves them by a
Gauss-Newton step. People's places along a direction are blurred by how uncertain the direction is,
so that one which only fits noise fades and is dropped.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spatial_dtr.ddrowl.dense.evidence import grouped_ridge, log_evidence
from spatial_dtr.ddrowl.dense.quadratic import Quadratic
from spatial_dtr.ddrowl.dense.surface import Surface
from spatial_dtr.ddrowl.dense.whitening import Whitened

MAX_DIRECTIONS, ROUNDS = 8, 10
FREQUENCIES, WAVES = np.array([0.5, 1, 2]), np.array([12, 18, 12])  # at each scale
# The prior variances at the start: of each scale's waves, the directions' lines, their products.
VARIANCES = np.array([*([0.6, 0.1, 0.02] / WAVES), 0.1, 0.1])
BLUR = 0.5  # the share of a direction's posterior variance that blurs it. All would drop too many
CONTRAST = 0.35  # a direction's scale in the kernel is this power of its mean squared gradient
FADED = 0.9  # a direction that is this much blur is dropped
SETTLED = 0.02  # a step that moves the predictions by less than this share of the noise is the last


class Metric(NamedTuple):
    directions: np.ndarray  # [directions, components], the most important first
    information: np.ndarray  # [directions] the sum of squared gradients, over the noise's variance
    blur: np.ndarray  # [directions] a variance. With a direction's squared length it makes 1

    @property
    def scales(self) -> np.ndarray:
        scales = self.information**CONTRAST
        return (scales / np.linalg.norm(scales)).astype(np.float32)


def fit_kernel(
    data: Whitened, y: np.ndarray, start: Quadratic, rng: np.random.Generator
) -> tuple[Surface, Metric]:
    """Fit a centred `y` [people] of variance 1, starting from the quadratic's gradients."""
    metric, plain = _first_metric(data, start), data.centred(data.plain)
    variances = np.append(start.plain.variances, VARIANCES)
    frequencies = FREQUENCIES.repeat(WAVES)[:, None] * rng.normal(
        size=(WAVES.sum(), MAX_DIRECTIONS)
    )
    is_settled = False
    for number in range(1, ROUNDS + 1):
        features = _Features(data, metric, frequencies, rng)
        used = variances[data.groups] > 1e-4
        rows = np.vstack([plain[used], data.centred(features.rows)])
        groups = np.append(data.groups[used], len(start.plain.variances) + features.groups)
        coefficients, variances, noise = grouped_ridge(rows, y, groups, variances)
        own = coefficients[used.sum() :]
        if is_settled or number == ROUNDS:
            break
        gradients = features.gradients(own) * data.root
        metric, moved = _improved(data, metric, gradients, y - coefficients @ rows, noise)
        is_settled = moved < SETTLED**2
    on_plain = np.zeros(len(plain))
    on_plain[used] = coefficients[: used.sum()]
    return features.surface(data, on_plain, own), metric


class _Features:
    """The kernel's features `rows` [features, people], at blurred places along the directions."""

    def __init__(
        self, data: Whitened, metric: Metric, frequencies: np.ndarray, rng: np.random.Generator
    ) -> None:
        count = len(metric.blur)
        self.metric, self.frequencies = metric, frequencies[:, :count].astype(np.float32)
        blur = np.sqrt(metric.blur, dtype=np.float32)[:, None]
        noise = blur * rng.standard_normal((count, data.z.shape[1]), np.float32)
        self.u = metric.scales[:, None] * (metric.directions.astype(np.float32) @ data.z + noise)
        self.pairs = first, second = np.triu_indices(count)
        angles = self.frequencies @ self.u
        self.cosines, self.sines = np.cos(angles), np.sin(angles)
        self.rows = np.vstack([self.cosines, self.sines, self.u, self.u[first] * self.u[second]])
        scales = np.arange(len(WAVES)).repeat(WAVES)
        self.groups = np.r_[scales, scales, [len(WAVES)] * count, [len(WAVES) + 1] * len(first)]

    def gradients(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the fit's slope along each direction [directions, people]."""
        cosines, sines, slopes, curvature = self._parts(coefficients)
        turned = self.frequencies.T
        waves = (turned * sines) @ self.cosines - (turned * cosines) @ self.sines
        return self.metric.scales[:, None] * (waves + slopes[:, None] + 2 * curvature @ self.u)

    def surface(self, data: Whitened, plain: np.ndarray, coefficients: np.ndarray) -> Surface:
        """Return the fit, averaged over the blur."""
        cosines, sines, slopes, curvature = self._parts(coefficients)
        directions, _, blur = self.metric
        scales = self.metric.scales
        damping = np.exp(-0.5 * self.frequencies**2 @ (blur * scales**2))
        waves = self.frequencies, np.arctan2(sines, cosines), damping * np.hypot(sines, cosines)
        surface = data.surface(plain, scales[:, None] * directions, curvature, *waves)
        return replace(surface, slopes=surface.slopes + slopes @ surface.directions)

    def _parts(self, coefficients: np.ndarray) -> tuple[np.ndarray, ...]:
        waves, count = self.frequencies.shape
        *parts, products = np.split(coefficients, np.cumsum([waves, waves, count]))
        upper = np.zeros((count, count), np.float32)
        upper[self.pairs] = products
        return *parts, (upper + upper.T) / 2


def _first_metric(data: Whitened, start: Quadratic) -> Metric:
    slopes = data.slopes(start.plain.coefficients)
    outer = 4 * start.curvature @ start.curvature + np.outer(slopes, slopes)
    sizes, axes = _leading(outer.astype(float))
    information = sizes * data.z.shape[1] / start.plain.noise
    blur = BLUR * (1 / (information[:, None] + 1 / start.prior.shape)).sum(axis=1)
    return Metric(np.sqrt(1 - blur)[:, None] * axes, information, blur)


def _improved(
    data: Whitened, metric: Metric, gradients: np.ndarray, residual: np.ndarray, noise: float
) -> tuple[Metric, float]:
    """Return the next metric, and the mean squared move of the fit over the noise's variance."""
    information, turn = _leading((gradients @ gradients.T).astype(float) / noise)
    before, errors = turn @ metric.directions, 1 / information[:, None]
    estimates = before + errors * (turn @ ((gradients * (residual * data.root)) @ data.z.T)) / noise
    evidence = log_evidence(estimates, errors, data.priors[:, None]).sum(axis=1)
    prior = data.priors[evidence.argmax()]
    shrinkage = prior / (prior + errors)
    directions, blur = shrinkage * estimates, BLUR * (shrinkage * errors).sum(axis=1)
    sizes, axes = np.linalg.eigh(directions @ directions.T + np.diag(blur))
    normaliser = axes / np.sqrt(sizes) @ axes.T
    directions, blur = normaliser @ directions, blur * normaliser.diagonal() ** 2
    moved = information @ ((directions - before) ** 2).sum(axis=1) / len(residual)
    kept = (blur < FADED) | (np.arange(len(blur)) == 0)
    return Metric(directions[kept], information[kept], blur[kept]), moved


def _leading(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the greatest eigenvalues, and their vectors as rows."""
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:MAX_DIRECTIONS].clip(1e-6), vectors.T[::-1][:MAX_DIRECTIONS]
