"""Round a purchase to whole bales, within every limit."""

import numpy as np

from spatial_dtr.allocation.horizon import Horizon, stacked
from spatial_dtr.errors import ConvergenceError

DUST = 1e-6  # of coverage: what an interior-point method leaves where it means nothing


def in_bales(horizon: Horizon, purchase: np.ndarray) -> np.ndarray:
    """Round down, which the safe rows allow. Then round up where there is room, nearest first."""
    supply = horizon.supply
    rounded = supply.rounded_down(np.where(purchase > DUST / 100, purchase, 0))
    if supply.per_bale:
        matrix, bound = stacked(horizon.rows, purchase.size)
        columns, room = matrix.tocsc(), bound - matrix @ rounded.ravel()
        bale, short = (
            np.broadcast_to(supply.bale, supply.shape).ravel(),
            (purchase - rounded).ravel(),
        )
        order = np.argsort(-short / bale, kind="stable")
        for column in order[short[order] > DUST]:
            entries = slice(*columns.indptr[column : column + 2])
            rows, use = columns.indices[entries], columns.data[entries] * bale[column]
            if np.all((use <= room[rows]) | (use <= 0)):
                room[rows] -= use
                rounded.flat[column] += bale[column]
    if broken := horizon.violations(rounded):
        raise ConvergenceError(f"The allocation solver broke these limits: {broken}.")
    return rounded
