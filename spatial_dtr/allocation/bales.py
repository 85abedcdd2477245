"""Round a purchase to whole bales, within every limit."""

import numpy as np

from spatial_dtr.allocation.horizon import Horizon, stacked
from spatial_dtr.errors import ConvergenceError

DUST = 1e-6  # of coverage: what an interior-point method leaves where it means nothing
TIGHT = 1e-6  # a row with less room than this binds


def in_bales(horizon: Horizon, purchase: np.ndarray) -> np.ndarray:
    """Round down, which the safe rows allow, and then up where there is room."""
    supply = horizon.supply
    rounded = supply.rounded_down(np.where(purchase > DUST / 100, purchase, 0))
    if horizon.violations(rounded):  # the limits left no margin
        rounded = horizon.nearest(purchase)
    if supply.per_bale and not horizon.whole_zones:
        rounded = _topped_up(horizon, purchase, rounded)
    if broken := horizon.violations(rounded):
        raise ConvergenceError(f"The allocation solver broke these limits: {broken}.")
    return rounded


def _topped_up(horizon: Horizon, purchase: np.ndarray, rounded: np.ndarray) -> np.ndarray:
    """Round up, nearest first. Then share what is left of the funds among the marginal zones."""
    matrix, bound = stacked(horizon.rows, purchase.size)
    columns, room = matrix.tocsc(), bound - matrix @ rounded.ravel()
    bale, bought = np.broadcast_to(horizon.supply.bale, purchase.shape).ravel(), rounded.flatten()

    def add_bale(column: int) -> bool:
        entries = slice(*columns.indptr[column : column + 2])
        rows, use = columns.indices[entries], columns.data[entries] * bale[column]
        if fits := bool(np.all((use <= room[rows] + 1e-14) | (use <= 0))):
            room[rows] -= use
            bought[column] += bale[column]
        return fits

    is_open = ((rounded > 0) | ~rounded.any(axis=2, keepdims=True)).ravel()  # one type in each
    short = is_open * (purchase - rounded).ravel()
    order = np.argsort(-short / bale, kind="stable")
    for column in order[short[order] > DUST]:
        add_bale(column)
    marginal = np.flatnonzero(is_open & _is_marginal(horizon, purchase)).tolist()
    while marginal:
        marginal = [column for column in marginal if add_bale(column)]
    return bought.reshape(purchase.shape)


def _is_marginal(horizon: Horizon, purchase: np.ndarray) -> np.ndarray:
    """Flat: what is bought, and is held back by a fund and by no limit of its zone."""
    by_fund, by_zone = np.zeros((2, purchase.size), bool)
    for rows in horizon.safe_rows:
        binding = rows.matrix[rows.excess(purchase) > -TIGHT]
        if rows.zones is None:
            by_fund |= binding.maximum(0).sum(axis=0) > 0
        else:  # a 1 marks the row's own campaign, and earlier ones have less
            by_zone[binding.indices[np.abs(binding.data) == 1]] = True
    if horizon.settled is not None:
        by_fund[: horizon.settled.size] = False
    return (purchase.ravel() > DUST) & by_fund & ~by_zone
