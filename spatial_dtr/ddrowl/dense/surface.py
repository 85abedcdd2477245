"""A fitted function of all the covariates. It holds coefficients only, and nobody's row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Surface:
    """A line and a square in each covariate, and a quadratic and waves along a few directions."""

    intercept: float
    slopes: np.ndarray  # [columns]
    squares: np.ndarray  # [columns]
    centres: np.ndarray  # [columns]
    directions: np.ndarray  # [directions, columns]
    curvature: np.ndarray  # [directions, directions]
    frequencies: np.ndarray  # [waves, directions]
    phases: np.ndarray  # [waves]
    heights: np.ndarray  # [waves]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return the predictions [people] for standardised covariates [columns, people]."""
        x = x - self.centres[:, None]
        u = self.directions @ x
        waves = self.heights @ np.cos(self.frequencies @ u - self.phases[:, None])
        curved = self.squares @ x**2 + (self.curvature @ u * u).sum(axis=0)
        return (self.slopes @ x + curved + waves).astype(float) + self.intercept

    def influence(self, x: np.ndarray) -> np.ndarray:
        """Return the root mean square [columns] of the slope in each covariate."""
        x = x[:, :2000] - self.centres[:, None]
        u = self.directions @ x
        waves = self.heights[:, None] * np.sin(self.frequencies @ u - self.phases[:, None])
        along = 2 * self.curvature @ u - self.frequencies.T @ waves
        slopes = self.slopes[:, None] + 2 * self.squares[:, None] * x + self.directions.T @ along
        return np.sqrt(np.mean(slopes**2, axis=1))

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        arrays = {name: np.array(each, np.float32) for name, each in data.items()}
        arrays["frequencies"] = arrays["frequencies"].reshape(-1, len(arrays["directions"]))
        del arrays["intercept"]
        return cls(data["intercept"], **arrays)
