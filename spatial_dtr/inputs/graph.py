"""Which zones are neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph over zones numbered 0 to `size - 1`.

    `pairs` [edges, 2] lists each edge once, smaller number first, in sorted order.
    `weights` [edges] are positive, with mean 1.
    """

    size: int
    pairs: np.ndarray
    weights: np.ndarray

    @property
    def adjacency(self) -> sparse.csr_array:
        upper = sparse.coo_array((self.weights, self.pairs.T), shape=(self.size, self.size))
        return (upper + upper.T).tocsr()

    @property
    def degree(self) -> np.ndarray:
        """Each zone's total edge weight: its number of neighbours when weights are equal."""
        return self.adjacency.sum(axis=1)
