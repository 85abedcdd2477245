"""The few figures by which the page sums up a plan, and sets it beside others."""

from dataclasses import dataclass

import numpy as np

from spatial_dtr.core.evaluation import Gain
from spatial_dtr.report.plan import mix
from spatial_dtr.spatial.planning.plan import Plan

_SERVED = 0.005  # the least coverage that counts as any


@dataclass(frozen=True)
class Figures:
    """Totals over the years planned. They are small, so they can be kept after their plan has gone.

    Attributes:
        cost: None where nets are not counted.
        coverage, prevalence: Means over the people and the years.
        left: The cases and the deaths under the plan. It is empty without populations.
        averted: How many fewer those are than if nothing were done.
        bought: For each intervention, its `quantity`, `unit`, `cost` and number of `zones`.
        unserved: The number of zones that get nothing, and their people if known.
    """

    years: tuple[int, int]
    currency: str
    cost: float | None
    coverage: float
    prevalence: float
    left: dict[str, float]
    averted: dict[str, Gain]
    bought: dict[str, dict]
    unserved: tuple[int, float | None]

    @classmethod
    def of(cls, plan: Plan) -> "Figures":
        table, funding = plan.table, plan.funding
        outcomes = [name for name in ("cases", "deaths") if name in table]
        nothing = funding.coverage.max(axis=0) < _SERVED
        if funding.counts_nets:
            nothing = funding.whole_packages == ""
        people = plan.problem.context.planned_population
        return cls(
            (int(table["year"].min()), int(table["year"].max())),
            plan.study.budget.currency,
            float(table["cost"].sum()) if funding.counts_nets else None,
            float(np.average(funding.coverage.mean(axis=0), weights=plan.problem.program.people)),
            plan.totals["prevalence"].mean,
            {name: plan.totals[name].mean for name in outcomes},
            {name: plan.averted(name) for name in outcomes},
            mix.bought(plan).set_index("intervention").to_dict("index")
            if funding.counts_nets
            else {},
            (int(nothing.sum()), None if people is None else float(people[nothing].sum())),
        )
