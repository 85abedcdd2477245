"""A plan's budget in each of its kinds, so that a change of kind starts from the same size."""

import numpy as np

from spatial_dtr.spatial.planning.nets import use_after_campaign
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.study.schema import PRICES
from spatial_dtr.spatial.planning.timeline import CYCLE

COVERAGE = "coverage"
KINDS = "money", "money_per_year", "nets", "nets_per_year", COVERAGE


def path_of(kind: str) -> list[str]:
    return [kind] if kind == COVERAGE else ["budget", kind]


def equivalents(plan: Plan) -> dict[str, float]:
    """By kind, a round budget near what the plan uses. All but coverage need populations."""
    coverage = {COVERAGE: round(plan.limits.budget, 2)}
    if plan.problem.population is None:
        return coverage
    nets, money = _bought(plan) if plan.funding.counts_nets else _needed(plan)
    years = plan.study.horizon
    amounts = money, money / years, nets, nets / years
    return dict(zip(KINDS, map(_rounded_up, amounts), strict=False)) | coverage


def spent_by_year(plan: Plan) -> dict[str, float]:
    """A round budget for each year that pays for the plan, whose nets must be counted."""
    reserved = sum(each.a_year(plan.study.horizon) for each in plan.study.reserves)
    costs = plan.table.groupby("year")["cost"].sum()
    return {str(year): _rounded_up(cost + reserved) for year, cost in costs.items()}


def _bought(plan: Plan) -> tuple[float, float]:
    reserved = sum(each.in_all(plan.study.horizon) for each in plan.study.reserves)
    return plan.table["nets"].sum(), plan.table["cost"].sum() + reserved


def _needed(plan: Plan) -> tuple[float, float]:
    """The nets and the money for campaigns, at the usual interval, that reach its coverage."""
    about, use = plan.study.nets, use_after_campaign(plan.study, plan.panel)[0]
    served = np.minimum(plan.funding.coverage / use, 1) * plan.problem.population
    nets = served[::CYCLE].sum() * (1 + about.buffer) / about.people_per_net
    return nets, nets * (PRICES[about.type[0]] + float(about.delivery))


def _rounded_up(amount: float) -> float:
    """To three significant digits."""
    step = 10 ** max(len(f"{amount:.0f}") - 3, 0)
    return float(step * np.ceil(amount / step))
