"""Fit a response by a quadratic in all the covariates, and by a kernel on learned directions."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spatial_dtr.ddrowl.dense.kernel import fit_kernel
from spatial_dtr.ddrowl.dense.quadratic import fit_quadratic, product_prior
from spatial_dtr.ddrowl.dense.surface import Surface
from spatial_dtr.ddrowl.dense.whitening import Whitened
from spatial_dtr.ddrowl.screening.regression import Screen

CONVINCING = 3.0  # a log Bayes factor


class DenseFit(NamedTuple):
    quadratic: Surface
    kernel: Surface
    directions: np.ndarray  # [directions, columns] each as long as the kernel is steep along it

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return a fixed blend [people] of the two, for where none is cross-validated."""
        return (self.quadratic(x) + 2 * self.kernel(x)) / 3


class DenseRegression:
    """Fits any number of responses, on the covariates and with the weights of a `screen`."""

    def __init__(self, screen: Screen) -> None:
        self.data = Whitened(screen)
        self.x = screen.x[:, self.data.rows]

    def finds_curvature(self, y: np.ndarray) -> bool:
        """Whether the products of covariates, taken together, explain some of `y` [people]."""
        return product_prior(self.data, self._standardised(y)[0]).evidence > CONVINCING

    def fit(self, y: np.ndarray, rng: np.random.Generator) -> DenseFit:
        """Regress `y` [people] on the covariates, in both ways."""
        data, (response, unit) = self.data, self._standardised(y)
        if not len(data.z):  # among these people no covariate varies, as a rare one may not
            flat = data.surface(np.zeros(len(data.plain)), np.empty((1, 0)), np.zeros((1, 1)))
            level = self._rescaled(flat, y[data.rows], unit)
            return DenseFit(level, level, level.directions)
        start = fit_quadratic(data, response)
        quadratic = data.surface(start.plain.coefficients, np.eye(len(data.z)), start.curvature)
        kernel, metric = fit_kernel(data, response, start, rng)
        steepness = unit * np.sqrt(metric.information / len(response))
        return DenseFit(
            self._rescaled(quadratic, y[data.rows], unit),
            self._rescaled(kernel, y[data.rows], unit),
            steepness[:, None] * metric.directions @ data.basis,
        )

    def _standardised(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        centred = self.data.centred(y[self.data.rows])
        unit = float(np.sqrt(np.mean(centred**2))) or 1.0
        return (centred / unit).astype(np.float32), unit

    def _rescaled(self, surface: Surface, y: np.ndarray, unit: float) -> Surface:
        """Return a fit to the standardised response as one to `y`."""
        linear = "slopes", "squares", "curvature", "heights"
        surface = replace(surface, **{name: unit * getattr(surface, name) for name in linear})
        level = np.average(y - surface(self.x), weights=self.data.weights)
        return replace(surface, intercept=float(level))
