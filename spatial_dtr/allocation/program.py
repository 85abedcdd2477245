"""The one statement of what a plan may buy, over all its years. Every solver reads it."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from spatial_dtr.allocation.constraints import (
    BOUNDS,
    TOLERANCE,
    Limit,
    LimitRows,
    bound_on_coverage,
    cap_under,
    compile_rows,
    paid_for,
)
from spatial_dtr.allocation.neighbours import Neighbours
from spatial_dtr.allocation.others import Others
from spatial_dtr.allocation.supply import Supply
from spatial_dtr.core.compute import Array
from spatial_dtr.core.lazy import cached_property


class Order(NamedTuple):
    """A purchase [campaigns, zones, types] that meets every limit, in whole bales."""

    purchase: np.ndarray
    gap: float | None = None  # of the mixed-integer solver, as a share of its objective
    others: np.ndarray | None = None  # the delivery of any interventions other than nets

    @classmethod
    def from_data(cls, data: Sequence[Any]) -> Self:
        purchase, gap, *more = data
        others = None if not more or more[0] is None else np.array(more[0], float)
        return cls(np.array(purchase, float), gap, others)


class YearlyProgram(NamedTuple):
    """Independent years: floor <= coverage <= cap, and its mean over people is `budget`."""

    people: Array  # [zones] with mean 1
    floor: Array  # [years, zones]
    cap: Array  # [years, zones]
    budget: Array  # [years, 1]
    graph: Neighbours


@dataclass(frozen=True, eq=False)
class AllocationProgram:
    """The options for each zone, and the limits on them."""

    supply: Supply
    limits: list[Limit]
    people: np.ndarray  # [zones] with mean 1
    cap: np.ndarray  # [years, zones] the lowest of the caps and locks, and 0 where excluded
    graph: Neighbours
    whole_zones: bool = False
    settled: np.ndarray | None = None  # the purchase of the first campaigns, where they are past
    others: Others | None = None
    delivery: np.ndarray | None = None  # of the others, where that is decided

    @cached_property
    def rows(self) -> list[LimitRows]:
        limits, fixed = self.limits, (self.supply, self.people, self.cap)
        if self.others and self.delivery is not None:
            limits = [*limits, *self.others.instead_of_nets(self.delivery, self.supply)]
        return [
            compile_rows(limit, *fixed, self.other_costs(limit), self.delivery) for limit in limits
        ]

    def other_costs(self, limit: Limit) -> np.ndarray | None:
        """[planned years, zones, interventions] of the deliveries that count against a limit."""
        if self.others is None or limit.quantity != "money":
            return None
        names, costs = self.others.names, self.others.costs
        return costs * np.dstack([paid_for(limit, name, costs.shape[:2]) for name in names])

    def delivering(self, delivery: np.ndarray | None) -> Self:
        """With the others decided, so that the rows are those that they leave for nets."""
        return replace(self, delivery=delivery) if self.others else self

    @cached_property
    def full(self) -> np.ndarray:
        """[campaigns, zones, 1] a whole campaign, or what caps leave after whole earlier ones."""
        supply, full = self.supply, np.zeros(self.supply.shape)
        for n, (year, following) in enumerate(pairwise([*supply.campaigns, len(supply.kept)])):
            now, rise = (each[year:following] for each in supply.rise(full, n))
            room = np.maximum(self.cap[year:following] - now, 0)
            is_capped = (rise > 1e-12) & ((self.cap[year:following] < 1) | (not supply.replaced))
            most = np.divide(room, rise, out=np.ones(rise.shape), where=is_capped).min(axis=0)
            full[n, :, 0] = np.minimum(most, supply.room[n]) * (self.cap[year] > 0)
            full = supply.rounded_down(full)
        return full[..., :1]

    @property
    def halfway(self) -> np.ndarray:
        """Half of every campaign, in the type of most effect for its price.

        The slope there is close to the mean slope over a whole campaign.
        """
        merit = self.supply.effects / self.supply.prices
        return self.full / 2 * (np.arange(merit.shape[1]) == merit.argmax(axis=1)[:, None])

    @property
    def floor(self) -> np.ndarray:
        """[years, zones] the highest of the floors and locks."""
        return bound_on_coverage(self.limits, self.cap.shape, "low")

    @property
    def is_discrete(self) -> bool:
        return self.whole_zones or len(self.supply.types) > 1

    @cached_property
    def yearly(self) -> YearlyProgram | None:
        """The same program, if each year has only bounds and one budget, and else None."""
        budgets = [limit for limit in self.limits if limit.quantity not in BOUNDS]
        if self.is_discrete or not budgets or not all(each.spent_in_full for each in budgets):
            return None
        cap = bound_on_coverage(self.limits, self.cap.shape, "high")
        budget = (cap * self.people).mean(axis=1, keepdims=True)
        for each in budgets:
            budget[each.years] = np.minimum(budget[each.years], np.asarray(each.high))
        return YearlyProgram(self.people, self.floor, cap, budget, self.graph)

    def in_year(
        self, year: int, before: np.ndarray | None = None, people: np.ndarray | None = None
    ) -> Self:
        """One year of a program without lasting nets, with any later coverage and `people`."""
        limits = [
            replace(each, years=np.zeros(1, int), before=_at(before, each))
            for each in self.limits
            if year in each.years
        ]
        supply = Supply.of_coverage(1, len(self.people), self.supply.potency)
        people, cap = self.people if people is None else people, self.cap[year][None]
        return replace(self, supply=supply, limits=limits, people=people, cap=cap, settled=None)

    # A program that kept itself would stay in memory until Python next looked for cycles.

    @property
    def enforced(self) -> Self:
        """Without the lazy limits."""
        return self._enforced if any(limit.is_lazy for limit in self.limits) else self

    @property
    def strict(self) -> Self:
        """With no limit lazy."""
        return self if self.enforced is self else self._strict

    @cached_property
    def _enforced(self) -> Self:
        limits = [limit for limit in self.limits if not limit.is_lazy]
        return replace(self, limits=limits, cap=cap_under(limits, self.supply))

    @cached_property
    def _strict(self) -> Self:
        return self.enforcing(set(self.limits))

    def enforcing(self, limits: Collection[Limit]) -> Self:
        """With these `limits` no longer lazy."""
        now = [replace(each, is_lazy=False) if each in limits else each for each in self.limits]
        return replace(self, limits=now)

    def at(self, purchase: np.ndarray) -> Self:
        """With rows that are exact for `purchase`."""
        return self if self.supply.is_linear else replace(self, supply=self.supply.at(purchase))

    def violations(self, purchase: np.ndarray) -> dict[str, float]:
        """Each limit whose rows `purchase` breaks, and by how much, in the limit's own units."""
        worst = [(rows, rows.excess(purchase).max(initial=0)) for rows in self.rows]
        return {rows.limit.label: by * rows.unit for rows, by in worst if not by <= TOLERANCE}

    def to_data(self) -> dict[str, Any]:
        """All but the graph, which a policy saves for itself."""
        return {key: value for key, value in asdict(self).items() if key not in _UNSAVED}

    @classmethod
    def from_data(cls, data: dict[str, Any], graph: Neighbours) -> Self:
        supply = Supply(**_arrays(data["supply"]) | {"types": data["supply"]["types"]})
        supply = replace(supply, effects=np.broadcast_to(supply.effects, supply.prices.shape))
        limits, others = [Limit(**_arrays(limit)) for limit in data["limits"]], data.get("others")
        if others:
            rules = [Limit(**_arrays(rule)) for rule in others["rules"]]
            others = replace(
                Others(**_arrays(others | {"rules": []})), names=others["names"], rules=rules
            )
        people, cap = np.array(data["people"], float), np.array(data["cap"], float)
        return cls(supply, limits, people, cap, graph, data["whole_zones"], others=others)


_UNSAVED = "graph", "settled", "delivery"


def _at(before: np.ndarray | None, limit: Limit) -> np.ndarray | None:
    return limit.before if before is None or limit.before is None else before[limit.zones]


def _arrays(data: dict[str, Any]) -> dict[str, Any]:
    def read(value: Any) -> Any:
        if isinstance(value, dict):
            return _arrays(value)
        return np.array(value, None if value else int) if isinstance(value, list) else value

    return {key: read(value) for key, value in data.items()}
