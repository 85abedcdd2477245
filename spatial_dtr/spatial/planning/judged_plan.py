"""A plan's table and its comparisons with other policies, each worked out when asked for."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from spatial_dtr.allocation.program import AllocationProgram, Order
from spatial_dtr.core.compute import double_precision, with_serial_blas
from spatial_dtr.core.evaluation import Evaluation, Gain
from spatial_dtr.core.jobs import run_jobs
from spatial_dtr.core.lazy import Kept, cached_property
from spatial_dtr.spatial.model.effects import Estimate, NetEffect
from spatial_dtr.spatial.model.fit import Fit
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.planning.constraints import CoverageLimits
from spatial_dtr.spatial.planning.estimates import fitted_history
from spatial_dtr.spatial.planning.evaluate import Judge, Judgement, prevalence_columns
from spatial_dtr.spatial.planning.funding import ORDER_COLUMNS, Funding
from spatial_dtr.spatial.planning.policies import FixedPlan, SpatialPolicy
from spatial_dtr.spatial.planning.problem import Problem
from spatial_dtr.spatial.planning.solution import Solution
from spatial_dtr.spatial.planning.study.schema import BURDENS, Study

# A gain matters from a hundredth of a point, or from this share of a prevalence under 5%.
LEAST_GAIN, LEAST_RELATIVE_GAIN = 1e-4, 0.002


@dataclass(eq=False, repr=False)
class JudgedPlan:
    """Prevalence and coverage are shares from 0 to 1, and intervals hold 90%.

    Attributes:
        own: The user's own order and its program, to publish in place of the solution's.
        seconds: How long the call that returned it took.
    """

    solution: Solution
    scheduler: str | None = None
    own: tuple[AllocationProgram, Order] | None = None
    seconds: float = 0.0

    @property
    def problem(self) -> Problem:
        return self.solution.problem

    @property
    def study(self) -> Study:
        """Every option, with its default filled in."""
        return self.problem.study

    @property
    def panel(self) -> Panel:
        return self.problem.panel

    @property
    def fit(self) -> Fit:
        return self.solution.futures.fit

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed or repaired in reading the data and in fitting the model."""
        return (*self.panel.notes, *self.fit.notes)

    @cached_property
    def history(self) -> pd.DataFrame:
        """The fitted past, by year and zone: `zone_id`, `name`, `year`, `prevalence`,
        `prevalence_low`, `prevalence_high`, the zone's own `reported` prevalence, and `coverage`.
        """
        return fitted_history(self.panel, self.fit)

    @cached_property
    def net_effect(self) -> NetEffect:
        return self.solution.futures.net_effect

    @cached_property
    def published(self) -> str:
        """The name of the policy that `table` follows."""
        return "own" if self.own else self.study.policy

    @cached_property
    def policy(self) -> SpatialPolicy:
        if self.own:
            return FixedPlan.buying(self.problem.context, *self.own)
        return self.solution.policy(self.published)

    @property
    def is_yearly(self) -> bool:
        """Whether only the first year is decided, since no limit that binds ties it to the next."""
        return not self.own and self.solution.is_yearly(self.published)

    @property
    def table(self) -> pd.DataFrame:
        """By year and zone: `zone_id`, `year`, `coverage`, `prevalence`, `prevalence_low`,
        `prevalence_high`, `status` and `name`. With populations, each outcome and its interval
        too. Where nets are counted, the order's columns and the `package`.
        """
        return self._outcome[0]

    @property
    def funding(self) -> Funding:
        """What the plan buys and costs, and how it stands against each limit."""
        return self._outcome[1]

    @cached_property
    def policies(self) -> dict[str, SpatialPolicy]:
        """By name: "score", "direct", "highest_first", "even", "status_quo", "none", any "own".

        A mix also has "stratified" and "current_mix".
        """
        others = {name: self.solution.policy(name) for name in self.solution.names}
        return others | {self.published: self.policy}

    @cached_property
    def evaluations(self) -> dict[str, Evaluation]:
        """Each policy's mean prevalence over the horizon, on the same fresh futures."""
        return {name: each.evaluation for name, each in self._judgements.items()}

    @cached_property
    def outcomes(self) -> dict[str, dict[str, Evaluation]]:
        """Each policy's "cases", "severe_cases", "deaths" and "dalys" over the years planned.

        They are empty where there are no populations.
        """
        return {name: each.totals for name, each in self._judgements.items()}

    @property
    def totals(self) -> dict[str, Estimate]:
        """This plan's mean "prevalence" and, with populations, its total of each of `outcomes`."""
        own = self.judgement(self.published)
        found = {"prevalence": own.evaluation, **own.totals}
        return {name: Estimate.of(each.outcomes) for name, each in found.items()}

    def averted(self, outcome: str, against: str = "none", by: str | None = None) -> Gain:
        """How much of an `outcome`, such as "cases", this plan averts `against` another policy.

        The result has a `mean`, and an interval from `low` to `high`. `by` names a policy to judge
        in place of this plan.
        """
        ours, theirs = (self.judgement(x).totals[outcome] for x in (by or self.published, against))
        return ours.gain_over(theirs)

    def judgement(self, name: str) -> Judgement:
        """Simulate one of the `policies`, without searching for or simulating the others."""
        if name == self.published:
            return self._outcome[2]
        return self._judged.get(name, lambda: self._judgement_of(name))

    @property
    def trajectories(self) -> pd.DataFrame:
        """`policy`, `year`, and the mean over people of `prevalence`, with its interval."""
        by_policy = {name: each.trajectory for name, each in self._judgements.items()}
        return pd.concat(by_policy, names=["policy"]).reset_index()

    @property
    def gains(self) -> dict[str, Gain]:
        """The fall in prevalence under this plan, against each other policy."""
        others = dict(self.evaluations)
        own = others.pop(self.published)
        return {name: own.gain_over(other) for name, other in others.items()}

    def beats(self, name: str) -> bool:
        """Whether it is better than that policy by enough to matter, in two futures of three."""
        if (objective := self.problem.objective) in BURDENS:
            gain = self.averted(objective, name)
            least = LEAST_RELATIVE_GAIN * self.outcomes[name][objective].value
        else:
            gain = self.gains[name]
            least = min(LEAST_GAIN, LEAST_RELATIVE_GAIN * self.evaluations[name].value)
        return gain.mean >= max(least, 2 * gain.se) and gain.chance >= 2 / 3

    @property
    def cost(self) -> float:
        """The cost in money or, where nets are not counted, in mean coverage."""
        if self.funding.counts_nets:
            return float(self.table["cost"].sum())
        return self.judgement(self.published).evaluation.cost

    @property
    def costs(self) -> dict[str, float]:
        """The cost of each policy that buys nets. It is empty where nets are not counted."""
        problem, solution = self.problem, self.solution
        orders = {name: solution.order(name) for name in solution.names if self.funding.counts_nets}
        costs = {
            name: float(Funding(problem, problem.program, order).gap.bought[1].sum())
            for name, order in orders.items()
            if order
        }
        own = {"own": self.table["cost"].sum()} if self.own and costs else {}
        return costs | ({"none": 0.0} if costs else {}) | own

    @property
    def price_of_readability(self) -> Gain:
        """How much lower prevalence is under the direct plan than under the score."""
        return self.evaluations["direct"].gain_over(self.evaluations["score"])

    @cached_property
    def price_of_equity(self) -> dict[str, Gain] | None:
        """The gain over planning without equity, `overall` and among the `worst_off`."""
        if self.own or self.problem.objective != "equity":
            return None
        people, other = self.problem.program.people, self.solution.without_equity
        name, judge = self.published, self._judge
        both = [judge.rollouts(x.policy(name), x.order(name)) for x in (self.solution, other)]
        gains = {}
        for name, who in {"overall": people, "worst_off": people * self.problem.worst_off}.items():
            fair, plain = (
                judge.judgement(each, None, who / who.mean()).evaluation for each in both
            )
            gains[name] = fair.gain_over(plain)
        return gains

    @property
    def limits(self) -> CoverageLimits:
        """The budget, floor and cap in coverage.

        Where nets are counted, its `budget` is the mean coverage that the first year reaches.
        """
        limits, people = self.problem.limits, self.problem.program.people
        reached = float(np.average(self.funding.coverage[0], weights=people))
        return replace(limits, budget=reached) if self.funding.counts_nets else limits

    @cached_property
    def _outcome(self) -> tuple[pd.DataFrame, Funding, Judgement]:
        """All that comes of simulating the published policy, whose rollouts are too big to keep."""
        problem, panel, judge = self.problem, self.panel, self._judge
        program, order = self.own or (problem.program, self.solution.order(self.published))
        if self.own and program.supply.per_bale:
            judge = Judge(problem.buying(program), self.solution.futures)
        rollouts = judge.rollouts(self.policy, order)
        outcomes = judge.outcomes(rollouts, order)
        order = order or self.solution.score.expected_order(panel, rollouts)
        funding = Funding(problem, program, order)
        years = np.repeat(problem.places.years, len(panel.ids))
        later = "decision" if self.own else "expected" if self.is_yearly else "planned"
        columns = {
            "zone_id": np.resize(panel.ids, len(years)),
            "year": years,
            "coverage": funding.coverage.ravel(),
            **prevalence_columns(expit(np.asarray(rollouts.logit, float))),
            "status": np.where(years == years[0], "decision", later),
            "name": np.resize(panel.names, len(years)),
        }
        if problem.population is not None:
            columns["population"] = problem.population.ravel().astype(int)
        table = pd.DataFrame(columns | (outcomes.columns() if outcomes else {}))
        if funding.counts_nets:
            table = table.join(
                funding.orders[
                    ["province", "campaign_share", "net_type", *ORDER_COLUMNS, "promised_nets"]
                ]
            )
            table["package"] = funding.packages.ravel()
        return table, funding, judge.judgement(rollouts, outcomes)

    @cached_property
    def _judgements(self) -> dict[str, Judgement]:
        names = list(dict.fromkeys([*self.solution.names, self.published]))
        judged = run_jobs(self.judgement, names, "Comparing on fresh draws", self.solution.progress)
        return dict(zip(names, judged, strict=True))

    @cached_property
    def _judged(self) -> Kept:
        return Kept(len(self.solution.names))

    @with_serial_blas
    @double_precision
    def _judgement_of(self, name: str) -> Judgement:
        judge = self._judge.of_nothing if name == "none" else self._judge.of
        return judge(self.solution.policy(name), self.solution.order(name))

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self.problem, self.solution.futures)
