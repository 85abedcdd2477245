"""Scenarios side by side. They share one fit and one set of draws, so differences are paired."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.evaluation import INTERVAL, Evaluation
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.scenarios.next_purchases import NextPurchases, next_purchases
from spatial_dtr.spatial.planning.scenarios.variants import BASE, TARGET, Variant
from spatial_dtr.spatial.planning.study.schema import BURDENS

_ENDS = {"": "mean", "_low": "low", "_high": "high"}


@dataclass(frozen=True, eq=False, repr=False)
class Scenarios:
    """A base plan and its variants, side by side.

    docs/results.md describes the columns of `table`, `zones` and `next_purchases`.

    Attributes:
        plans: Each scenario's `Plan`, with "base" first. An infeasible point of a sweep has none.
        problems: The reason, for each scenario that has no plan.
        target: The target, the least `scale` of the budget that reaches it, and the `lowest` seen.
    """

    variants: list[Variant]
    plans: dict[str, Plan]
    problems: dict[str, str]
    target: dict[str, Any] | None
    notes: tuple[str, ...]
    seconds: float

    @property
    def base(self) -> Plan:
        return self.plans[BASE]

    @cached_property
    def table(self) -> pd.DataFrame:
        rows = [
            {"scenario": each.name}
            | (self._row(self.plans[each.name]) if each.name in self.plans else {})
            | {"sweep": each.sweep, "value": each.value, "problem": self.problem(each.name)}
            for each in self.variants
        ]
        return pd.DataFrame(rows)

    @cached_property
    def zones(self) -> pd.DataFrame:
        """Who gains or loses: each zone's means over the years, and their change from the base."""
        means = {name: _by_zone(plan) for name, plan in self.plans.items()}
        tables = {
            name: each.join((each - means[BASE]).add_suffix("_change"))
            for name, each in means.items()
        }
        return pd.concat(tables, names=["scenario"]).reset_index()

    @property
    def curve(self) -> pd.DataFrame:
        """The rows of `table` that differ in their budget alone, the cheapest first."""
        table = self.table
        on_curve = (table["sweep"] == "budget") | (table["scenario"] == BASE)
        on_curve |= (table["scenario"] == TARGET) & (self.target is not None)
        return table[on_curve].dropna(subset="cost").sort_values("cost", kind="stable")

    @cached_property
    def further(self) -> NextPurchases:
        """What any further sum would buy. It plans a few larger budgets when first read."""
        return next_purchases(self.base, [self.plans[name] for name in self.curve["scenario"]])

    @property
    def next_purchases(self) -> pd.DataFrame:
        return self.further.table

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        base, rows = self.base.summary(), self.table.set_index("scenario")
        shared = "synthetic model seed zones years net_effect diagnostics residuals data_and_priors"
        return {key: base[key] for key in [*shared.split(), "weighted_by_population"]} | {
            "cost_unit": base["study"]["orders"]["currency"] if base["study"]["orders"] else None,
            "scenarios": rows.astype(object).where(rows.notna(), None).to_dict("index"),
            "target": self.target,
            "notes": self.notes,
            "seconds": self.seconds,
        }

    def problem(self, name: str) -> str | None:
        """Why a scenario has no plan, or which limits its plan breaks."""
        if name not in self.plans:
            return self.problems[name]
        limits = self.plans[name].funding.limits
        broken = limits["limit"][~limits["met"].astype(bool)].unique()
        return phrase("It breaks {limits:; }.", limits=list(broken)) if len(broken) else None

    def _row(self, plan: Plan) -> dict[str, Any]:
        own, base, funding = _outcome(plan), _outcome(self.base), plan.funding
        worse = base.gain_over(own)
        low, high = np.quantile(own.outcomes, INTERVAL)
        row = {
            "cost": plan.cost,
            "prevalence": own.value,
            "prevalence_low": low,
            "prevalence_high": high,
            "coverage": own.cost,
            "cost_change": plan.cost - self.base.cost,
            "difference": worse.mean,
            "difference_se": worse.se,
            "difference_low": worse.low,
            "difference_high": worse.high,
            "chance_better": own.gain_over(base).chance,
            "solver_gap": funding.order.gap,
        }
        if plan.problem.population is not None:
            lives = plan.problem.population.sum()
            gain = own.gain_over(plan.evaluations["none"])
            row |= {"infected": own.value * lives, "infected_change": worse.mean * lives}
            row |= {
                "averted": gain.mean * lives,
                "averted_low": gain.low * lives,
                "averted_high": gain.high * lives,
            }
        row |= self._burden(plan)
        if funding.counts_nets:
            row |= {name: funding.orders[name].sum() for name in ("nets", "funding_gap")}
            for ours, theirs in {"": "", "_low": "_high", "_high": "_low"}.items():
                averted = row[f"averted{theirs}"]
                row[f"cost_per_averted{ours}"] = row["cost"] / averted if averted > 0 else None
            row["marginal_cost_per_averted"] = self._marginal_cost(plan, row["infected_change"])
        return row

    def _marginal_cost(self, plan: Plan, worse_by: float) -> float | None:
        """Of each unit that is gained or lost against the base, where money is traded for it."""
        extra = plan.cost - self.base.cost
        is_trade = extra * worse_by < 0 and abs(extra) > 0.005 * plan.cost
        return -extra / worse_by if is_trade and _world(plan) == _world(self.base) else None

    def _burden(self, plan: Plan) -> dict[str, Any]:
        row: dict[str, Any] = {}
        for outcome, own in plan.outcomes[plan.published].items():
            row[outcome] = own.value
            if outcome in BURDENS:
                worse = self.base.outcomes[self.base.published][outcome].gain_over(own)
                averted = plan.averted(outcome).mean
                row |= {f"{outcome}_change{end}": getattr(worse, key) for end, key in _ENDS.items()}
                row[f"{outcome}_averted"] = averted
                if plan.funding.counts_nets:
                    key = f"cost_per_{outcome[:-1]}"
                    row[key] = plan.cost / averted if averted > 0 else None
                    row[f"marginal_{key}"] = self._marginal_cost(plan, worse.mean)
        return row


def _outcome(plan: Plan) -> Evaluation:
    return plan.evaluations[plan.published]


def _world(plan: Plan) -> tuple[Any, ...]:
    """What a programme does not choose."""
    study = plan.study
    return study.net_effect, study.climate, study.nets.price_scale


def _by_zone(plan: Plan) -> pd.DataFrame:
    totals = {"coverage": "mean", "prevalence": "mean", "cost": "sum", "nets": "sum"}
    totals |= {"cases": "sum", "deaths": "sum"}
    present = {name: how for name, how in totals.items() if name in plan.table}
    return plan.table.groupby(["zone_id", "name"], sort=False).agg(present)
