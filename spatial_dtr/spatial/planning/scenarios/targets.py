"""The least budget at which a plan reaches a target."""

from typing import Any

import numpy as np
from scipy.optimize import brentq

from spatial_dtr.core.errors import InfeasibleError
from spatial_dtr.spatial.planning.future_sets import FutureSets
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.problem import Problem
from spatial_dtr.spatial.planning.scenarios.variants import Target
from spatial_dtr.spatial.planning.solution import Solution

PRECISION = 0.002  # of the budget
OUT_OF_REACH = 1.0  # stands for the prevalence under a budget that cannot meet the limits


def least_budget(problem: Problem, target: Target, futures: FutureSets) -> dict[str, Any]:
    """The budget's `scale`, or None if none is enough, and the `lowest` prevalence seen."""
    seen: dict[float, float] = {}
    years = problem.places.year_numbers([target.year] if target.year else None)

    def excess(scale: float) -> float:
        if scale not in seen:
            seen[scale] = _prevalence(at_scale(problem, scale), years, futures)
        return seen[scale] - target.prevalence

    low, high, ample = 0.0, problem.study.budget.scale or 1.0, ample_scale(problem)
    if excess(high) > 0 and (high >= ample or excess(ample) > 0):
        return {"scale": None, "lowest": min(seen.values())}
    while excess(high) > 0:
        low, high = high, min(2 * high, ample)
    if excess(low) > 0:
        brentq(excess, low, high, xtol=PRECISION * high / 10, rtol=PRECISION)
    return {"scale": min(s for s in seen if excess(s) <= 0), "lowest": min(seen.values())}


def at_scale(problem: Problem, scale: float) -> Problem:
    return problem.changed(budget=problem.study.budget.model_copy(update={"scale": scale}))


def ample_scale(problem: Problem) -> float:
    """At which every budget above 0 would pay for the dearest nets for all, in every year."""
    budget, supply = problem.study.budget, problem.program.supply
    nets = np.sum(supply.nets_for_all * (1 + supply.routine), axis=0)
    most = {"money": nets @ supply.prices.max(axis=1), "nets": nets.sum()}
    if problem.program.others:
        most["money"] += problem.program.others.costs.sum()
    most["money"] += sum(x.in_all(supply.planned) for x in problem.study.reserves)
    scales = [
        most[key.partition("_")[0]] / each
        for key, amount in budget.amounts.items()
        for each in (amount.values() if isinstance(amount, dict) else [amount])
        if each
    ]
    return float(max([*scales, 1 / (at_scale(problem, 1.0).limits.budget or 1)]))


def _prevalence(problem: Problem, years: np.ndarray, futures: FutureSets) -> float:
    try:
        problem.require_feasible()
    except InfeasibleError:
        return OUT_OF_REACH
    table = Plan(Solution(problem, futures)).table
    by_zone = table["prevalence"].to_numpy().reshape(problem.study.horizon, -1)[years].mean(axis=0)
    return float(np.average(by_zone, weights=problem.program.people))
