"""The covariates in the form that the dense regressions share."""

import numpy as np

from spatial_dtr.ddrowl.dense.surface import Surface
from spatial_dtr.ddrowl.screening.regression import Screen

MAX_COMPONENTS, MAX_PEOPLE = 128, 20_000
POWERS = np.array([0, 1, 2, 3])  # a prior may favour each component by this power of its variance
LINES, SQUARES, RADIUS = range(3)  # the groups of plain features


class Whitened:
    """The leading principal components `z` [components, people], each of variance 1.

    `plain` [features, people] holds a line in each component, the square of each covariate unless
    there are too many, and the sum of the squares. `priors` [powers, components] each add up to 1.
    """

    def __init__(self, screen: Screen) -> None:
        people = screen.x.shape[1]
        self.rows = slice(None, None, -(-people // MAX_PEOPLE))
        self.centres, self.root = screen.centres, screen.root[self.rows]
        self.weights = self.root**2
        x = screen.x[:, self.rows] - self.centres[:, None]
        leading = screen.directions[:, -MAX_COMPONENTS:].T
        self.basis = (np.sqrt(people) * leading).astype(np.float32)  # [components, columns]
        self.z = self.basis @ x
        powers = screen.spectrum[-MAX_COMPONENTS:] ** POWERS[:, None]
        self.priors = powers / powers.sum(axis=1, keepdims=True)
        self.line_scales = np.sqrt(self.priors[1], dtype=np.float32)
        squares = x**2
        self.square_scales = 1 / np.sqrt(len(x) * (squares.var(axis=1) + 0.5))
        squares *= self.square_scales[:, None]
        own = squares if len(x) <= MAX_COMPONENTS else squares[:0]
        self.plain = np.vstack([self.line_scales[:, None] * self.z, own, squares.sum(axis=0)])
        self.groups = np.repeat([LINES, SQUARES, RADIUS], [len(self.z), len(own), 1])

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Return `values` [..., people] less their weighted mean, times the weights' roots."""
        return (values - (values @ self.weights / self.weights.sum())[..., None]) * self.root

    def slopes(self, plain: np.ndarray) -> np.ndarray:
        """Return the slopes [components], given coefficients [features] of the plain features."""
        return plain[self.groups == LINES] * self.line_scales

    def surface(
        self,
        plain: np.ndarray,
        directions: np.ndarray,
        curvature: np.ndarray,
        *waves: np.ndarray,
    ) -> Surface:
        """Return a fit in terms of the covariates. `directions` is [directions, components]."""
        own = plain[self.groups == SQUARES]
        squares = self.square_scales * (plain[-1] + (own if own.size else 0))
        parts = (
            *(self.slopes(plain) @ self.basis, squares, self.centres),
            *(directions @ self.basis, curvature),
            *(waves or (np.empty((0, len(directions))), np.empty(0), np.empty(0))),
        )
        return Surface(0.0, *(part.astype(np.float32) for part in parts))
