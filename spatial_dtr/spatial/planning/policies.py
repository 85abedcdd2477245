"""The kinds of spatial policy: a priority score, a plan fixed in advance, and the status quo."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from spatial_dtr.allocation.program import AllocationProgram, Order
from spatial_dtr.allocation.solving import batched_allocations, best_order, nearest_order
from spatial_dtr.allocation.terms import Terms
from spatial_dtr.core.compute import double_precision, single_precision
from spatial_dtr.core.errors import ConvergenceError
from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.policy import Policy
from spatial_dtr.spatial.model.futures import Futures, Rollouts, simulate_schedule
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.panel.rows import interpolate
from spatial_dtr.spatial.planning.context import PolicyContext
from spatial_dtr.spatial.planning.estimates import reports_yearly
from spatial_dtr.spatial.planning.rollouts import Conditions, Course, simulate_score
from spatial_dtr.spatial.planning.score import Score


@dataclass(frozen=True, eq=False)
class SpatialPolicy(Policy):
    context: PolicyContext

    def decide(self, table: pd.DataFrame) -> pd.Series:
        """Next year's coverage by `zone_id`, from the panel up to this year."""
        decided = self.decisions(table)
        actions = decided.set_index("zone_id")["coverage"]
        actions.attrs = decided.attrs
        return actions

    def decisions(self, table: pd.DataFrame) -> pd.DataFrame:
        """With any `net_type` of next year's campaign, and each other intervention's coverage."""
        panel, context = self.context.read(table)
        actions = pd.DataFrame({"zone_id": context.ids} | replace(self, context=context).mix(panel))
        is_new = not np.allclose(context.people, self.context.people, 1e-9, 0)
        notes = ["The plan keeps the populations that it was made with."] * (
            is_new and self.is_costed
        )
        actions.attrs["notes"] = (*panel.notes, *notes)
        return actions

    def mix(self, panel: Panel) -> dict[str, np.ndarray]:
        """The columns [zones] of `decisions`."""
        return {"coverage": self.allocate(panel)}

    def as_fixed(self) -> "FixedPlan":
        """For a policy whose order is known in advance."""
        raise NotImplementedError

    @property
    def is_costed(self) -> bool:
        """Whether what it buys was costed once and for all, whatever the later populations."""
        return False

    @abstractmethod
    def allocate(self, panel: Panel) -> np.ndarray:
        """Coverage [zones] for the year after `panel`."""

    @abstractmethod
    def simulate(self, panel: Panel, futures: Futures) -> Rollouts:
        """Follow the policy through the years planned, from the reports in `panel`."""

    def to_data(self) -> dict[str, Any]:
        program = getattr(self, "program", None)
        return asdict(self) | ({"program": program.to_data()} if program else {})


@dataclass(frozen=True, eq=False)
class ScorePolicy(SpatialPolicy):
    """Buys by a priority score of the latest reports, within the limits of `program`.

    Where the years are independent it decides one at a time, and the last year's limits go on
    holding after the plan. Otherwise it plans all the campaigns that are left.

    Attributes:
        emphasis: [years, zones] multiplies the priorities.
        per_person: Whether each zone's people multiply them too.
        order: What it planned at first, unless the years are independent.
    """

    kind: ClassVar[str] = "spatial-score"
    score: Score
    program: AllocationProgram
    emphasis: np.ndarray
    per_person: bool = True
    order: Order | None = None

    @property
    def reacts(self) -> bool:
        """Whether its simulations decide each year by itself, from the latest prevalence known."""
        return self.program.enforced.yearly is not None

    @property
    def is_costed(self) -> bool:
        return not self.reacts

    def weighted(self, weights: np.ndarray, smoothing: float) -> Self:
        return replace(self, score=replace(self.score, weights=weights, smoothing=smoothing))

    def allocate(self, panel: Panel) -> np.ndarray:
        supply = self.program.supply
        year = self.context.year_number(panel, supply.planned, repeats=self.reacts)
        if self.reacts:
            program = self.program.in_year(year, panel.coverage[:, -1], self.context.people)
            alone = replace(self, program=program, emphasis=self.emphasis[year][None])
            return alone.best_order(panel)[0].purchase[0, :, 0]
        return self.mix(panel)["coverage"]

    def mix(self, panel: Panel) -> dict[str, np.ndarray]:
        if self.order is None:
            return super().mix(panel)
        year = self.context.year_number(panel, self.program.supply.planned, repeats=False)
        return FixedPlan.buying(self.context, self.program, self.order_in(year, panel)).mix(panel)

    def order_in(self, year: int, panel: Panel) -> Order:
        """In a year of campaigns it plans all that are left, and takes earlier ones as held."""
        assert self.order is not None
        campaigns = self.program.supply.campaigns
        if year not in campaigns:
            return self.order
        held = self.order.purchase[campaigns < year]
        program = replace(self.program, settled=held) if held.size else self.program
        return replace(self, program=program).best_order(panel, year)[0]

    def as_fixed(self) -> "FixedPlan":
        assert self.order is not None
        return FixedPlan.buying(self.context, self.program, self.order)

    def best_order(self, panel: Panel, past: int = 0) -> tuple[Order, AllocationProgram]:
        """For all the program's years, of which `past` are over, from the reports in `panel`."""
        priorities = self.priorities(panel, past)
        score = self.score
        is_linear = score.utility == "linear" and not (score.smoothing or score.tie_margin)
        terms = None if is_linear and self.program.is_discrete else self.terms(priorities)
        return best_order(self.program, terms, self.utility_weights * priorities)

    def expected_order(self, panel: Panel, rollouts: Rollouts) -> Order:
        """For a score that reacts: its decision, and then its mean coverage in `rollouts`."""
        decided = replace(self.program, settled=self.allocate(panel)[None, :, None])
        return nearest_order(decided, np.asarray(rollouts.coverage).mean(axis=1, dtype=float))

    @property
    def utility_weights(self) -> np.ndarray:
        """[years, zones] of each zone's utility."""
        return self.emphasis * (self.program.people if self.per_person else 1)

    def terms(self, priorities: np.ndarray) -> Terms:
        return self.score.terms(self.utility_weights, priorities)

    def priorities(self, panel: Panel, past: int = 0) -> np.ndarray:
        """[years, zones], all from the latest reports. Years that are `past` repeat the next."""
        years, zones = self.emphasis.shape
        seen = self.context.seen(panel, years - past).years_as_batch()
        ahead = np.broadcast_to(self.score.priority(seen), (years - past, zones))
        return np.pad(ahead, ((past, 0), (0, 0)), "edge")

    def conditions(self, panel: Panel) -> Conditions:
        """For a score that reacts. They do not depend on its weights."""
        seen, program = self.context.seen(panel, len(self.emphasis)), self.program.enforced
        since = np.ones(len(self.emphasis))
        since[0] = self.context.year_after(panel) - panel.years[-1]
        assert program.yearly is not None
        fixed = program.yearly, self.utility_weights[0], program.supply.potency
        return single_precision(Conditions(*fixed, seen, since, reports_yearly(panel)))

    def first_course(self, panel: Panel, futures: Futures, given: Conditions) -> Course:
        planned = batched_allocations(given.program, self.terms(self.priorities(panel)))
        return Course.first(futures, self.context.seen(panel, 1), planned)

    @double_precision
    def simulate(self, panel: Panel, futures: Futures) -> Rollouts:
        if self.order is not None:
            return self.as_fixed().simulate(panel, futures)
        given = self.conditions(panel)
        first = self.first_course(panel, futures, given)
        rollouts = simulate_score(single_precision(self.score), futures, given, first)
        if not np.all(rollouts.converged):
            raise ConvergenceError(
                phrase("An allocation did not settle. Use a smoothing nearer to 0.")
            )
        return rollouts

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        context, order = PolicyContext.from_data(data["context"]), data["order"]
        return cls(
            context,
            Score.from_data(data["score"]),
            AllocationProgram.from_data(data["program"], context.neighbours),
            np.array(data["emphasis"], float),
            data["per_person"],
            order and Order.from_data(order),
        )


@dataclass(frozen=True, eq=False)
class FixedPlan(SpatialPolicy):
    """`coverage` [years, zones] fixed in advance, and the `protection` that it gives.

    Attributes:
        repeats: Whether the last year goes on after the plan.
        program: Of independent years, to whose budget it keeps when populations change.
        columns: [years, zones] what else it decides: the type of net, and others' coverage.
    """

    kind: ClassVar[str] = "spatial-fixed"
    coverage: np.ndarray
    protection: np.ndarray
    repeats: bool = False
    program: AllocationProgram | None = None
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def is_costed(self) -> bool:
        return self.program is None and not self.repeats

    @classmethod
    def buying(cls, context: PolicyContext, program: AllocationProgram, order: Order) -> Self:
        supply, purchase, columns = program.supply, order.purchase, {}
        coverage, protection = supply.coverage(purchase).clip(max=1), supply.protection(purchase)
        if program.others or len(supply.types) > 1:
            columns["net_type"] = supply.type_names(purchase)
        if program.others and order.others is not None:
            reached = np.moveaxis(order.others * program.others.coverage, 2, 0)
            columns |= dict(zip(program.others.names, reached, strict=True))
        return cls(
            context, coverage[: supply.planned], protection[: supply.planned], columns=columns
        )

    def mix(self, panel: Panel) -> dict[str, np.ndarray]:
        year = self.context.year_number(panel, len(self.coverage), self.repeats)
        return super().mix(panel) | {name: each[year] for name, each in self.columns.items()}

    def as_fixed(self) -> "FixedPlan":
        return self

    def allocate(self, panel: Panel) -> np.ndarray:
        year = self.context.year_number(panel, len(self.coverage), self.repeats)
        if self.program is None or np.allclose(self.program.people, self.context.people, 1e-9, 0):
            return self.coverage[year].copy()
        program = self.program.in_year(year, panel.coverage[:, -1], self.context.people)
        return nearest_order(program, self.coverage[year][None]).purchase[0, :, 0]

    def simulate(self, panel: Panel, futures: Futures) -> Rollouts:
        rollouts = simulate_schedule(futures, self.protection)
        return rollouts._replace(coverage=self.coverage[:, None])

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        context, program = PolicyContext.from_data(data["context"]), data["program"]
        coverage, protection = (np.array(data[name], float) for name in ("coverage", "protection"))
        program = program and AllocationProgram.from_data(program, context.neighbours)
        columns = {name: np.array(each) for name, each in data.get("columns", {}).items()}
        return cls(context, coverage, protection, data["repeats"], program, columns)


@dataclass(frozen=True, eq=False)
class StatusQuo(SpatialPolicy):
    """Each zone keeps its latest coverage, of nets and of any others, whatever that costs."""

    kind: ClassVar[str] = "spatial-status-quo"
    potency: float

    def allocate(self, panel: Panel) -> np.ndarray:
        between = self.context.year_after(panel) - panel.years[-1] - 1
        return interpolate(np.hstack([panel.coverage, panel.later_coverage[:, :between]]))[:, -1]

    def simulate(self, panel: Panel, futures: Futures) -> Rollouts:
        kept = np.tile(self.allocate(panel), (len(futures.shocks), 1))
        return FixedPlan(self.context, kept, self.potency * kept).simulate(panel, futures)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(PolicyContext.from_data(data["context"]), data["potency"])
