"""Say which limits cannot hold together, and what would mend that."""

from collections.abc import Sequence

import numpy as np

from spatial_dtr.allocation.constraints import FUNDS, TOLERANCE, LimitRows
from spatial_dtr.allocation.exact import ExactSolver
from spatial_dtr.allocation.program import AllocationProgram
from spatial_dtr.core.errors import ConvergenceError, InfeasibleError, some
from spatial_dtr.core.phrases import phrase

MAX_TANGENTS, MOST_NAMED = 8, 4


def require_feasible(program: AllocationProgram, names: Sequence[str], currency: str) -> None:
    """Refuse with the budget that would meet every limit, or with limits that no budget mends."""
    if program.yearly is not None and not program.violations(np.asarray(program.yearly.floor)):
        return
    if all((rows.bound >= 0).all() for rows in program.at(0 * program.halfway).rows):
        return  # buying nothing meets them all
    program, shortfalls = cheapest(program)
    solver = ExactSolver(program)
    if shortfalls is None:
        sentences = _conflict(solver, names, currency)
    elif _is_feasible(solver, program.rows):
        return
    else:
        sentences = _too_little(solver, shortfalls, currency)
    raise InfeasibleError(phrase("{sentences: }", sentences=sentences))


def cheapest(program: AllocationProgram) -> tuple[AllocationProgram, dict[str, float] | None]:
    """The program, exact at the purchase that passes its budgets by least, and each one's excess.

    The excess is None if the other limits cannot hold, whatever the budgets.
    """
    excess = None
    for _ in range(MAX_TANGENTS):
        solver, others = ExactSolver(program), _other_than_budgets(program)
        budgets = [rows for rows in program.rows if rows.limit.budget]
        owners = [str(rows.limit.budget) for rows in budgets for _ in rows.bound]
        if not owners:
            return program, {} if _is_feasible(solver, others) else None
        keys, groups = np.unique(owners, return_inverse=True)
        if (found := solver.least_excess(others, budgets, groups)) is None:
            # A tangent can understate what overlapping campaigns reach, but not at the most.
            most = 2 * program.halfway
            if program.supply.is_linear or np.array_equal(np.asarray(program.supply.around), most):
                return program, None
            program = program.at(most)
            continue
        excess, purchase = dict(zip(keys.tolist(), found[0].tolist(), strict=True)), found[1]
        program = program.at(purchase)
        if all(
            rows.excess(purchase).max(initial=0) <= TOLERANCE
            for rows in _other_than_budgets(program)
        ):
            break
    return program, excess


def amount_of(amount: float, quantity: str, currency: str) -> str:
    """Of money, of nets, of a campaign, or else of coverage."""
    if quantity == "money":
        return phrase("{amount:,.0f} {currency}", amount=amount, currency=currency)
    if quantity == "nets":
        return phrase("{amount:,.0f} nets", amount=amount)
    if quantity in ("share", "campaign"):
        return phrase("{percent:.3g}% of a campaign", percent=100 * amount)
    return phrase("{points:g} points of coverage", points=round(100 * amount, 2))


def _other_than_budgets(program: AllocationProgram) -> list[LimitRows]:
    return [rows for rows in program.rows if not rows.limit.budget]


def _rounded_up(amount: float, quantity: str) -> float:
    """With a little more, for the solver's tolerance."""
    step = 1 if quantity in ("money", "nets") else 1e-4
    return step * np.ceil(amount * (1 + 1e-7) / step)


def _too_little(solver: ExactSolver, shortfalls: dict[str, float], currency: str) -> list[str]:
    program, worst = solver.program, max(shortfalls.values())
    budgets = {limit.budget: limit for limit in program.limits if limit.budget}
    short = {budgets[key]: by for key, by in shortfalls.items() if by >= 1e-6 * worst}
    nothing = np.zeros(program.supply.shape)
    costly = [
        rows.limit.label
        for rows in _other_than_budgets(program.at(nothing))
        if (rows.bound < 0).any()
    ]
    costly += [x.label for x in program.others.rules if x.low] if program.others else []
    first, *others = (limit.budget or "" for limit in short)
    sentences = [_cannot_hold([first, *costly, *others], program)]
    for limit, by in short.items():
        by = _rounded_up(by, limit.quantity)
        more, total = (
            amount_of(each, limit.quantity, currency)
            for each in (by, np.asarray(limit.high).item() - limit.from_others + by)
        )
        sentences.append(
            phrase("The shortfall on {limit} is {amount}.", limit=limit.budget, amount=more)
        )
        sentences.append(phrase("Raise it to {amount}.", amount=total))
    sentences.append(phrase("That meets all the limits together."))
    return sentences + [phrase("Routine nets count against it.")] * bool(
        program.supply.routine.any()
    )


def _conflict(solver: ExactSolver, names: Sequence[str], currency: str) -> list[str]:
    program = solver.program
    clash = _least_conflict(solver, [], _other_than_budgets(program))
    eased = max(clash, key=lambda rows: (rows.limit.quantity in FUNDS, rows.limit.low is not None))
    kept, limit = [rows for rows in clash if rows is not eased], eased.limit
    if (found := solver.least_excess(kept, [eased], np.arange(len(eased.bound)))) is None:
        raise ConvergenceError(
            phrase("The allocation solver found no plan. Ease {limit}.", limit=limit.label)
        )
    most = found[0].max()
    amount = amount_of(_rounded_up(most, limit.quantity), limit.quantity, currency)
    if eased.zones is not None:
        zones = np.unique(eased.zones[found[0] > min(TOLERANCE, most / 2)])
        amount = phrase(
            "up to {amount}, in {zones}", amount=amount, zones=some(names[zone] for zone in zones)
        )
    sentences = [
        _cannot_hold([rows.limit.label for rows in clash], program),
        phrase("The shortfall on {limit} is {amount}.", limit=limit.label, amount=amount),
    ]
    if not program.whole_zones and program.supply.per_bale and solver.is_feasible(clash):
        sentences.append(phrase("Smaller bales of nets could mend it."))
    return [*sentences, phrase("No budget would mend this. Ease a limit.")]


def _least_conflict(
    solver: ExactSolver, kept: list[LimitRows], suspects: list[LimitRows]
) -> list[LimitRows]:
    """Those `suspects` that conflict, given `kept`, and of which none could be left out.

    This is Junker's QuickXplain (2004), which halves the list so that long ones take few solves.
    """
    if len(suspects) <= 1:
        return suspects
    first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]

    def needed(among: list[LimitRows], given: list[LimitRows]) -> list[LimitRows]:
        return _least_conflict(solver, given, among) if _is_feasible(solver, given) else []

    from_second = needed(second, kept + first)
    return needed(first, kept + from_second) + from_second


def _is_feasible(solver: ExactSolver, rows: Sequence[LimitRows]) -> bool:
    """Counting whole bales is slow, so it is left for where the margin alone is in the way."""
    if solver.is_feasible(solver.with_margin(rows)):
        return True
    return not solver.program.whole_zones and solver.is_feasible(rows, in_bales=True)


def _cannot_hold(labels: list[str], program: AllocationProgram) -> str:
    grain = phrase(" in whole bales") if program.supply.per_bale else ""
    grain = phrase(" with whole zones") if program.whole_zones else grain
    return cannot_hold(labels, grain)


def cannot_hold(labels: list[str], grain: str = "") -> str:
    labels = list(dict.fromkeys(labels))
    if len(labels) > MOST_NAMED + 1:
        labels[MOST_NAMED:] = [phrase("{count:,} more", count=len(labels) - MOST_NAMED)]
    *others, last = labels
    if not others:
        return phrase("This cannot hold{grain}: {limit}.", grain=grain, limit=last)
    return phrase(
        "These cannot all hold{grain}: {others:; }; and {last}.",
        grain=grain,
        others=others,
        last=last,
    )
