"""Say which limits cannot hold together, and by how much they miss."""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

from spatial_dtr.allocation.constraints import FUNDS, TOLERANCE, Rows
from spatial_dtr.allocation.horizon import Horizon, solve_whole
from spatial_dtr.errors import ConvergenceError, InfeasibleError, some


def require_feasible(horizon: Horizon, names: Sequence[str], currency: str) -> None:
    """Refuse with a set of limits that clash, none of which could be left out."""
    clash = list(horizon.rows)
    if horizon.has_margin or _is_feasible(horizon, clash):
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
    for in_bales in (False, True):
        *rows, last = [*kept, eased] if in_bales else horizon.with_margin([*kept, eased])
        purchase, limits = horizon.variables(rows, horizon.whole_zones, in_bales)
        excess = cp.Variable(len(last.bound), nonneg=True)
        limits.append(last.matrix @ purchase - excess <= last.bound)
        if solve_whole(cp.Problem(cp.Minimize(cp.sum(excess)), limits)) is not None:
            return np.asarray(excess.value) * eased.unit
    raise ConvergenceError(f"The allocation solver found no plan. Ease {eased.limit.label}.")


def _is_feasible(horizon: Horizon, rows: Sequence[Rows]) -> bool:
    """Counting whole bales is slow, so it is left for where the margin alone is in the way."""
    if horizon.is_feasible(horizon.with_margin(rows)):
        return True
    return not horizon.whole_zones and horizon.is_feasible(rows, in_bales=True)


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
    amount = amounts.get(limit.quantity, f"{float(f'{100 * most:.2g}'):g} points of coverage")
    if eased.zones is not None:
        zones = np.unique(eased.zones[excess > min(TOLERANCE, most / 2)])
        amount = f"up to {amount}, in {some(names[zone] for zone in zones)}"
    is_used_up = limit.low is None and horizon.supply.routine.any()
    cause = " Routine nets count against it." if is_used_up else ""
    if not horizon.whole_zones and horizon.supply.per_bale and horizon.is_feasible(clash):
        cause = " Smaller bales (nets.per_bale) could mend it."
    remedy = "Ease any one of them." if clash[1:] else "Ease it."
    return f"The shortfall on {limit.label} is {amount}.{cause} {remedy}"
