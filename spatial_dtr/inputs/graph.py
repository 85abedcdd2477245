"""The graph of zones as arrays, which the model and saved policies use without libpysal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

if TYPE_CHECKING:
    from libpysal.graph import Graph as PysalGraph


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph over zones numbered 0 to `size - 1`.

    `pairs` [edges, 2] lists each edge once, smaller number first, in sorted order.
    `weights` [edges] are positive, with mean 1.
    """

    size: int
    pairs: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_libpysal(cls, graph: PysalGraph) -> Graph:
        """The edges of a symmetric libpysal graph, with zones numbered in the order of its ids."""
        links = graph.adjacency
        ends = [graph.unique_ids.get_indexer(links.index.get_level_values(end)) for end in (0, 1)]
        rows = np.lexsort(ends[::-1])
        rows = rows[ends[0][rows] < ends[1][rows]]
        weights = links.to_numpy(float)[rows]
        return cls(graph.n, np.column_stack(ends)[rows], scaled(weights))

    def to_libpysal(self, ids: pd.Index) -> PysalGraph:
        """The same edges and weights as a libpysal graph, indexed by `ids` [size], with islands."""
        from libpysal.graph import Graph as PysalGraph

        return PysalGraph.from_sparse(self.adjacency, ids.to_numpy(object))

    def of_zones(self, kept: np.ndarray) -> Graph:
        """The edges among the zones where `kept` [size] is true, which are numbered afresh."""
        inside = kept[self.pairs].all(axis=1)
        pairs = (np.cumsum(kept) - 1)[self.pairs[inside]]
        return Graph(int(kept.sum()), pairs, scaled(self.weights[inside]))

    @property
    def adjacency(self) -> sparse.csr_array:
        """[size, size] the weights, in both directions."""
        upper = sparse.coo_array((self.weights, self.pairs.T), shape=(self.size, self.size))
        return (upper + upper.T).tocsr()

    @property
    def degree(self) -> np.ndarray:
        """Each zone's total edge weight: its number of neighbours when weights are equal."""
        return self.adjacency.sum(axis=1)


def scaled(weights: np.ndarray) -> np.ndarray:
    """`weights` [edges] with mean 1. Equal weights become exactly 1."""
    return weights / weights.mean() if len(np.unique(weights)) > 1 else np.ones(len(weights))
