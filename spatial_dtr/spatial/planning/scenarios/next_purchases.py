"""What any further sum would buy.

A few larger budgets are planned in full. From each plan to the next, the zones that change are put
in order of worth for the money, and share the true difference between the two.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.core.compute import with_serial_blas
from spatial_dtr.core.errors import InfeasibleError
from spatial_dtr.spatial.planning.alone import Alone
from spatial_dtr.spatial.planning.gains_and_losses import gains_and_losses
from spatial_dtr.spatial.planning.judged_plan import JudgedPlan
from spatial_dtr.spatial.planning.scenarios.targets import ample_scale, at_scale
from spatial_dtr.spatial.planning.solution import Solution
from spatial_dtr.spatial.planning.valuation import Valuation

MULTIPLES = 1.25, 2, 4, 10  # of the budget
# With a choice, a zone climbs through several packages, which a long stride would pass over.
SMALL_MULTIPLES = 1.02, 1.05, 1.11
NEAR = 0.25  # of its rise: a swept budget so near to one of those serves in its place
UNSPENT = 0.1  # of a budget: with so much left over, a larger one buys no more
LEAST_RISE = 1e-3  # of a plan's cost: any less is only rounding
SPENT_PREFIX = "spent_on_"


class NextPurchases(NamedTuple):
    """Attributes:
    table: As docs/results.md describes next.csv.
    planned: The further sums that were planned in full.
    is_complete: Whether the last of them buys all that helps within the other limits.
    """

    table: pd.DataFrame
    planned: list[float]
    is_complete: bool


@with_serial_blas
def next_purchases(base: JudgedPlan, swept: Sequence[JudgedPlan] = ()) -> NextPurchases:
    """The `swept` plans differ from the `base` in their budget alone. It agrees with each."""
    ample, larger, is_complete = ample_scale(base.problem), list(swept), True
    try:
        for scale in _scales(base, swept, ample):
            problem = at_scale(base.problem, scale)
            problem.require_feasible()
            larger.append(JudgedPlan(Solution(problem, base.solution.futures)))
            if larger[-1].funding.counts_nets and not _is_spent(larger[-1]):
                break
    except InfeasibleError:  # a budget in coverage must be spent in full
        is_complete = False
    plans = _rising(base, larger)
    steps = [_steps(base, *pair) for pair in pairwise(plans)]
    table = pd.concat(steps or [_steps(base, base, base)], ignore_index=True)
    has_budget = any(np.any(each.high) for each in base.problem.program.limits if each.budget)
    return NextPurchases(
        _with_totals(table, base),
        [each.cost - base.cost for each in plans[1:]],
        is_complete and has_budget,
    )


def _scales(base: JudgedPlan, swept: Sequence[JudgedPlan], ample: float) -> Iterator[float]:
    budget = base.study.budget
    known = [
        each.study.budget.scale
        for each in swept
        if (each.study.budget.amounts, each.study.coverage) == (budget.amounts, base.study.coverage)
    ]
    for multiple in (*SMALL_MULTIPLES * base.solution.has_choice, *MULTIPLES):
        scale, near = multiple * budget.scale, NEAR * (multiple - 1) * budget.scale
        if 0 < scale < ample - near and all(abs(each - scale) > near for each in known):
            yield scale
    if ample > budget.scale:
        yield ample


def _is_spent(plan: JudgedPlan) -> bool:
    """Whether it uses so much of any budget that a larger one might buy more."""
    budgets = {each.label for each in plan.problem.program.limits if each.budget}
    limits = plan.funding.limits[plan.funding.limits["limit"].isin(budgets)]
    return bool((limits["used"] > (1 - UNSPENT) * limits["allowed"]).any())


def _rising(base: JudgedPlan, others: Iterable[JudgedPlan]) -> list[JudgedPlan]:
    """The base, and then each that costs more than the one before."""
    plans = [base]
    for plan in sorted(others, key=lambda each: each.cost):
        if plan.cost > (1 + LEAST_RISE) * plans[-1].cost:
            plans.append(plan)
    return plans


def _steps(base: JudgedPlan, lower: JudgedPlan, upper: JudgedPlan) -> pd.DataFrame:
    """A row for each zone that changes from `lower` to `upper`, the best for the money first.

    What is cut, and what that pays for, come last: they wait for the whole of the larger budget.
    """
    worth = {name: _alone(each, lower, upper) for name, each in _valuations(base).items()}
    merit = worth.pop("objective")
    table = _bought(lower, upper).join(_against_base(base, upper), on="zone_id")
    for name, values in worth.items():
        fall = lower.totals[name].mean - upper.totals[name].mean
        column = "prevalence_fall" if name == "prevalence" else f"{name}_averted"
        table[column] = _adding_up(values * table["is_changed"], fall)
    is_slight = table["zone_id"].isin(gains_and_losses(lower, upper).others["zone_id"])
    cost = table["cost"].to_numpy()
    order = np.lexsort((-merit / np.where(cost > 0, cost, np.inf), is_slight, cost <= 0))
    table = table.iloc[order].query("is_changed").drop(columns="is_changed")
    so_far = (lower.cost - base.cost + table["cost"].cumsum()).cummax()
    return table.assign(cumulative_cost=so_far.clip(upper=upper.cost - base.cost))


def _valuations(plan: JudgedPlan) -> dict[str, Valuation]:
    """The objective, and what is reported over the years planned."""
    problem, futures = plan.problem, plan.solution.futures.training_futures
    objective = problem.valuation(futures)
    is_planned = np.arange(len(problem.counted))[:, None] < plan.study.horizon
    people = (is_planned / is_planned.mean() * problem.program.people)[..., None]
    found = {"objective": objective, "prevalence": replace(objective, weights=people, levels=None)}
    return found | {x: problem.counting(futures, x) for x in ("cases", "deaths") if x in plan.table}


def _alone(valuation: Valuation, lower: JudgedPlan, upper: JudgedPlan) -> np.ndarray:
    """[zones] the gain, were each the only one to change."""
    alone = Alone.of(valuation, lower.funding.order)
    before, after = (
        alone.burden(x.funding.purchase, x.funding.order.others) for x in (lower, upper)
    )
    return before - after


def _adding_up(parts: pd.Series, total: float) -> pd.Series:
    """With what they lack of the `total` shared in proportion to their sizes."""
    return parts + (total - parts.sum()) * parts.abs() / (parts.abs().sum() or 1)


def _bought(lower: JudgedPlan, upper: JudgedPlan) -> pd.DataFrame:
    """By zone: whether it `is_changed`, the first `year` that is, and what more is bought."""
    old, new, places = lower.funding, upper.funding, upper.problem.places
    differs = (abs(new.served - old.served) > 1e-6) | (new.delivery != old.delivery).any(axis=2)
    differs |= new.packages != old.packages if new.counts_nets else False
    added, zones = new.coverage - old.coverage, np.arange(differs.shape[1])
    first = differs.argmax(axis=0), zones
    table = pd.DataFrame(
        {
            "zone_id": places.panel.ids,
            "name": np.array(places.panel.names, object),
            "province": places.provinces,
            "year": places.years[first[0]],
            "coverage_added": added[first],
            "is_changed": differs.any(axis=0),
        }
    )
    if not new.counts_nets:
        return table.assign(cost=added.mean(axis=0) * new.program.people / len(zones))
    more = (new.orders[["nets", "cost"]] - old.orders[["nets", "cost"]]).groupby(
        new.orders["zone_id"]
    )
    table["net_type"] = new.orders["net_type"].to_numpy().reshape(differs.shape)[first]
    table = table.join(more.sum(), on="zone_id")
    table["is_changed"] |= table["cost"] != 0
    spent = pd.concat([new.mix, old.mix.assign(cost=-old.mix["cost"])])
    for name in upper.solution.decision.names if upper.solution.has_choice else ():
        by_zone = spent[spent["intervention"] == name].groupby("zone_id")["cost"].sum()
        table[SPENT_PREFIX + name] = by_zone.reindex(table["zone_id"], fill_value=0.0).to_numpy()
    return table


def _against_base(base: JudgedPlan, plan: JudgedPlan) -> pd.DataFrame:
    """By `zone_id`, what each `gains` and `loses`, in words."""
    change = gains_and_losses(base, plan)
    zones = pd.concat([change.losers, change.gainers, change.others])
    return zones.set_index("zone_id")[["gains", "loses"]]


def _with_totals(table: pd.DataFrame, base: JudgedPlan) -> pd.DataFrame:
    table.insert(0, "rank", np.arange(len(table)) + 1)
    table.insert(list(table).index("cost") + 1, "cumulative_cost", table.pop("cumulative_cost"))
    people = base.problem.population
    table["averted"] = table["prevalence_fall"] * (np.nan if people is None else people.sum())
    for name in table.filter(["cases_averted", "deaths_averted"]):
        table[f"cumulative_{name}"] = table[name].cumsum()
    if base.funding.counts_nets:
        for unit, name in {"averted": "averted", "case": "cases_averted"}.items():
            is_bought = (table["cost"] > 0) & (table[name] > 0)
            table[f"cost_per_{unit}"] = (table["cost"] / table[name]).where(is_bought)
    return table
