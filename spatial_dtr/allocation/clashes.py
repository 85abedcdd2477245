"""Say which limits cannot hold together, and by how much they miss."""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

from spatial_dtr.allocation.constraints import FUNDS, TOLERANCE, Rows
from spatial_dtr.allocation.horizon import Horizon, solve_whole
from spatial_dtr.errors import InfeasibleError, some


def require_feasible(horizon: Horizon, names: Sequence[str], currency: str) -> None:
    """Refuse with a set of limits that clash, none of which could be left out."""
    clash = list(horizon.safe_rows)
    if _is_feasible(horizon, clash):
        return
    # A clash that no money could mend comes first, so funds are the first to be left out.
    for rows in sorted(clash, key=lambda rows: rows.limit.quantity not in FUNDS):
        others = [other for other in clash if other is not rows]
        if not _is_feasible(horizon, others):
            clash = others
    eased = max(clash, key=lambda rows: (rows.limit.quantity in FUNDS, rows.limit.low is None))
    labels = [rows.limit.label for rows in clash]
    listed = f"{'; '.join(labels[:-1])}; and {labels[-1]}" if labels[1:] else labels[0]
    start = "These cannot all hold" if labels[1:] else "This cannot hold"
    raise InfeasibleError(
        f"{start}{_grain(horizon)}: {listed}. {_shortfall(horizon, clash, eased, names, currency)}"
    )


def least_excess(horizon: Horizon, kept: Sequence[Rows], eased: Rows) -> np.ndarray:
    """[rows] by how much `eased` must give way, in its own units, for `kept` to hold."""
    purchase, limits = horizon.variables(kept, horizon.whole_zones)
    excess = cp.Variable(len(eased.bound), nonneg=True)
    limits.append(eased.matrix @ purchase - excess <= eased.bound)
    solve_whole(cp.Problem(cp.Minimize(cp.sum(excess)), limits))
    return np.asarray(excess.value) * eased.unit


def _is_feasible(horizon: Horizon, rows: Sequence[Rows]) -> bool:
    purchase, limits = horizon.variables(rows, horizon.whole_zones)
    problem = cp.Problem(cp.Minimize(0 * cp.sum(purchase)), limits)
    solve_whole(problem, primal_feasibility_tolerance=1e-10)
    return purchase.value is not None


def _grain(horizon: Horizon) -> str:
    if horizon.whole_zones:
        return " with whole zones"
    return " in whole bales" if horizon.supply.per_bale else ""


def _shortfall(
    horizon: Horizon, clash: list[Rows], eased: Rows, names: Sequence[str], currency: str
) -> str:
    excess = least_excess(horizon, [rows for rows in clash if rows is not eased], eased)
    most, limit = excess.max(), eased.limit
    amounts = {"money": f"{np.ceil(most):,.0f} {currency}", "nets": f"{np.ceil(most):,.0f} nets"}
    amount = amounts.get(limit.quantity, f"{100 * most:.2g} points of coverage")
    if eased.zones is not None:
        zones = np.unique(eased.zones[excess > min(TOLERANCE, most / 2)])
        amount = f"up to {amount}, in {some(names[zone] for zone in zones)}"
    cause = " Routine nets count against it." if horizon.supply.routine.any() else ""
    cause = cause if eased.zones is None else ""
    return f"The shortfall on {limit.label} is {amount}.{cause} Ease any one of them."
