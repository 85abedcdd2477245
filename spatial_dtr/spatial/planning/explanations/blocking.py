"""Which limit stops a zone from getting more nets, or fewer."""

import numpy as np

from spatial_dtr.allocation.constraints import FUNDS, TOLERANCE, Limit
from spatial_dtr.allocation.program import AllocationProgram
from spatial_dtr.spatial.planning.mix_tables import NOTHING


def against_more(program: AllocationProgram, purchase: np.ndarray) -> np.ndarray:
    """[campaigns, zones] the limit, if any, that stops the least purchase that would count."""
    least = np.maximum(program.supply.bale, program.full if program.whole_zones else NOTHING)
    return _first_broken(program, purchase, least)


def against_less(program: AllocationProgram, purchase: np.ndarray) -> np.ndarray:
    """[campaigns, zones] the limit, if any, that stops the least cut that would count."""
    bought = purchase.sum(axis=2, keepdims=True)
    least = 1.0 if program.whole_zones else np.maximum(3 * program.supply.bale, NOTHING)
    return _first_broken(program, purchase, -np.minimum(least, bought))


def _first_broken(program: AllocationProgram, purchase: np.ndarray, step: np.ndarray) -> np.ndarray:
    """By a `step` [campaigns, zones, 1] in the type that is bought, or else the cheapest allowed.

    An exclusion comes before a zone's other limits, those before envelopes, and the budget last.
    """
    steps, found = np.broadcast_to(step, purchase.shape).ravel(), np.full(purchase.size, None)
    is_barred = np.zeros(purchase.size, bool)

    def precedence(limit: Limit) -> tuple[bool, ...]:
        kind = limit.quantity
        return kind == "campaign", kind == "lock", kind not in FUNDS, not limit.budget

    for rows in sorted(program.rows, key=lambda rows: precedence(rows.limit)):
        entries, slack = rows.matrix.tocoo(), np.maximum(-rows.excess(purchase), 0)
        moved = steps[entries.col]
        blocked = entries.col[entries.data * moved > slack[entries.row] + TOLERANCE * abs(moved)]
        found[blocked] = rows.limit
        is_barred[blocked] |= rows.limit.quantity == "campaign"
    prices = np.where(is_barred.reshape(purchase.shape), np.inf, program.supply.prices)
    kind = np.where(purchase > 0, -1, prices).argmin(axis=2)[..., None]
    return np.take_along_axis(found.reshape(purchase.shape), kind, 2)[..., 0]
