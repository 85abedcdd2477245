"""Spatially correlated noise with precision M - rho G: its density and its draws, both sparse."""

import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial import Chebyshev
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from spatial_dtr.allocation.neighbours import Neighbours
from spatial_dtr.core.compute import Array, parallel_map
from spatial_dtr.core.lazy import Kept
from spatial_dtr.inputs.graph import Graph
from spatial_dtr.spatial.model.dynamics import Dynamics, noise_scale

MAX_CORRELATION = 0.999

# log|M - rho G| is smooth in log(1 - rho). The domain overhangs the allowed range at both ends.
_DOMAIN = (np.log1p(-MAX_CORRELATION) - 0.01, 0.01)
_DEGREE = 23
# Draws round log(1 - rho) to this step, so that posterior draws share a few factorisations.
CORRELATION_STEP, KEPT_FACTORS = 0.02, 64


def log_determinant_series(graph: Graph) -> np.ndarray:
    """Chebyshev coefficients for `log_determinant`, from one sparse factorisation a node."""
    field = Field(graph)

    def exact(nodes: np.ndarray) -> np.ndarray:
        pivots = parallel_map(lambda rho: field.factorise(rho).U.diagonal(), -np.expm1(nodes))
        return np.log(pivots).sum(axis=1)

    return Chebyshev.interpolate(exact, _DEGREE, _DOMAIN).coef


def log_determinant(series: Array, correlation: Array) -> jax.Array:
    """log|M - rho G| for each rho in `correlation`, from `log_determinant_series`."""
    low, high = _DOMAIN
    angle = jnp.arccos((2 * jnp.log1p(-correlation) - low - high) / (high - low))
    return jnp.cos(angle[..., None] * jnp.arange(len(series))) @ series


def precision_times(graph: Neighbours, correlation: Array, values: Array) -> Array:
    """(M - rho G) times each row of `values` [rows, zones]."""
    return graph.diagonal * values - correlation * graph.total(values)


class Field:
    """Exact draws from N(0, (M - rho G)^-1)."""

    def __init__(self, graph: Graph) -> None:
        self.degree, self._factors = graph.degree, Kept(KEPT_FACTORS)
        self.diagonal = np.asarray(Neighbours.of(graph.adjacency).diagonal)
        # M - rho G has the same layout for every rho, so only its values are worked out anew.
        self.layout = sparse.diags_array(self.diagonal, format="csc") - graph.adjacency.tocsc()
        self.incidence = sparse.csr_array(
            (
                np.outer(np.sqrt(graph.weights), [1, -1]).ravel(),
                (graph.pairs.ravel(), np.repeat(np.arange(len(graph.pairs)), 2)),
            ),
            shape=(graph.size, len(graph.pairs)),
        )

    def factorise(self, correlation: float) -> SuperLU:
        """The sparse LU factors of M - rho G."""
        precision = self.layout.copy()
        precision.data[precision.data < 0] *= correlation
        narrow = {"relax": 1, "panel_size": 2}  # as a map's factors are
        return splu(precision, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}, **narrow)

    def draw(self, correlation: float, count: int, rng: np.random.Generator) -> np.ndarray:
        """[zones, count] draws: noise whose covariance is the precision, solved through it."""
        zones, edges = self.incidence.shape
        by_zone = np.sqrt(self.diagonal - correlation * self.degree)[:, None]
        noise = by_zone * rng.standard_normal((zones, count))
        noise += np.sqrt(correlation) * (self.incidence @ rng.standard_normal((edges, count)))
        return self._factors.get(correlation, lambda: self.factorise(correlation)).solve(noise)


def draw_shocks(
    dynamics: Dynamics,
    field: Field,
    first_level: np.ndarray,
    shape: tuple[int, ...],
    rng: np.random.Generator,
) -> np.ndarray:
    """[*shape, zones] independent years of shocks.

    With `year_noise`, a countrywide shock replaces the field's mean.
    """
    steps = round(np.log1p(-float(dynamics.spatial_correlation)) / CORRELATION_STEP)
    correlation = -float(np.expm1(steps * CORRELATION_STEP))
    shocks = field.draw(correlation, int(np.prod(shape)), rng)
    common: Array = np.zeros((*shape, 1))
    if dynamics.year_noise is not None:
        shocks -= np.average(shocks, axis=0, weights=field.diagonal - correlation * field.degree)
        common = dynamics.year_noise * rng.standard_normal(common.shape)
    return np.asarray(shocks.T.reshape(*shape, -1) * noise_scale(dynamics, first_level) + common)
