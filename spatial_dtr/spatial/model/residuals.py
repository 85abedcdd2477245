"""Checks for pattern that a fitted model has left in time and space."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from spatial_dtr.spatial.model.fit import Fit
from spatial_dtr.spatial.panel import Panel


@dataclass(frozen=True)
class ResidualChecks:
    """Correlations that are near 0 when the model fits.

    Attributes:
        autocorrelation: Of a zone's residuals 1, 2 and 3 years apart, as far as the panel allows.
        moran: Moran's I of the residuals, before the model's spatial correlation is allowed for.
        moran_unexplained: Its counterpart after that, from each residual's surprise given its
            neighbours'.
    """

    autocorrelation: list[float]
    moran: float
    moran_unexplained: float


def residuals(fit: Fit) -> np.ndarray:
    """[years - 1, zones] the scaled shocks, less each year's mean."""
    return fit.shocks - fit.shocks.mean(axis=1, keepdims=True)


def residual_checks(panel: Panel, fit: Fit) -> ResidualChecks:
    """Correlations in time and space among the residuals of `fit`, which was fitted to `panel`."""
    left = residuals(fit)
    lags = range(1, min(4, len(left)))
    autocorrelation = [_correlation(left[lag:], left[:-lag]) for lag in lags]
    adjacency, degree = panel.graph.adjacency, panel.graph.degree
    nearby = left @ adjacency
    moran = np.sum(left * nearby) / max(degree.mean() * np.sum(left**2), 1e-300)
    # Under the model, a zone's surprise given its neighbours is independent of their values.
    surprise = left * degree - np.mean(fit.dynamics.spatial_correlation) * nearby
    scale = np.maximum(degree, 1e-300)
    unexplained = _correlation(surprise / np.sqrt(scale), nearby / np.sqrt(scale))
    return ResidualChecks(autocorrelation, float(moran), unexplained)


def residual_summary(panel: Panel, fit: Fit) -> dict[str, Any] | None:
    """The checks as in summary.json. A single year has no changes, and so no residuals."""
    return asdict(residual_checks(panel, fit)) if fit.shocks.size else None


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    size = np.sqrt(np.sum(first**2) * np.sum(second**2))
    return float(np.sum(first * second) / size) if size else 0.0
