"""Sparse sums over neighbours, for batches of arrays."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCSR
from scipy import sparse

from spatial_dtr.core.compute import Array, namespace


class Neighbours(NamedTuple):
    """A symmetric weighted adjacency matrix G in compressed rows, and its row sums."""

    weights: Array
    columns: Array
    row_starts: Array
    degree: Array

    @classmethod
    def of(cls, adjacency: sparse.csr_array) -> Self:
        columns, row_starts = adjacency.indices.astype(np.int32), adjacency.indptr.astype(np.int32)
        return cls(
            adjacency.data.astype(float), columns, row_starts, adjacency.sum(axis=1).astype(float)
        )

    def adjacency(self) -> sparse.csr_array:
        shape = (len(self.degree), len(self.degree))
        return sparse.csr_array((self.weights, self.columns, self.row_starts), shape=shape)

    @property
    def diagonal(self) -> Array:
        """The diagonal M of the noise precision: the degree, or 1 on an island."""
        return self.degree + (self.degree == 0)

    def total(self, values: Array) -> Array:
        """The weighted sum over each zone's neighbours, for `values` [batch, zones]."""
        if namespace(values, self.weights) is np:
            return (self.adjacency() @ values.T).T
        return _symmetric_product(self, values.T).T

    def mean(self, values: Array) -> Array:
        """The mean over neighbours. An island stands in for its own neighbours."""
        return (self.total(values) + (self.degree == 0) * values) * (1 / self.diagonal)

    def laplacian(self, values: Array) -> Array:
        return self.degree * values - self.total(values)


def _product(graph: Neighbours, columns: Array) -> jax.Array:
    weights, indices, row_starts = map(jnp.asarray, graph[:3])
    zones, width = columns.shape
    matrix = BCSR((weights, indices, row_starts), shape=(zones, zones))
    # On a CPU, rows that fill whole 32-byte registers are up to four times as fast.
    spare = -width % (32 // columns.dtype.itemsize)
    return (matrix @ jnp.pad(columns, ((0, 0), (0, spare))))[:, :width]


# G is symmetric, so the gradient is the same fast product instead of a much slower scatter.
_symmetric_product = jax.custom_vjp(_product)
_symmetric_product.defvjp(
    lambda graph, columns: (_product(graph, columns), graph),
    lambda graph, cotangent: (None, _product(graph, cotangent)),
)
