"""A plan: its table, and the comparisons and reasons that are worked out when asked for."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from spatial_dtr.allocation.program import AllocationProgram, Order
from spatial_dtr.core.evaluation import Evaluation, Gain
from spatial_dtr.core.jobs import run_jobs
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.spatial.model.effects import Estimate, NetEffect
from spatial_dtr.spatial.model.fit import Fit
from spatial_dtr.spatial.model.futures import Rollouts
from spatial_dtr.spatial.model.residuals import residual_summary
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.planning import reasons
from spatial_dtr.spatial.planning.constraints import CoverageLimits
from spatial_dtr.spatial.planning.estimates import fitted_history, latest_interval
from spatial_dtr.spatial.planning.evaluate import Judgement, judge, prevalence_columns
from spatial_dtr.spatial.planning.funding import ORDER_COLUMNS, Funding
from spatial_dtr.spatial.planning.left_out import left_out
from spatial_dtr.spatial.planning.policies import FixedPlan, SpatialPolicy
from spatial_dtr.spatial.planning.problem import Problem
from spatial_dtr.spatial.planning.solution import POLICIES, Solution
from spatial_dtr.spatial.planning.sources import data_and_priors
from spatial_dtr.spatial.planning.study.schema import Study

# A gain matters from a hundredth of a point, or from this share of a prevalence under 5%.
LEAST_GAIN, LEAST_RELATIVE_GAIN = 1e-4, 0.002


@dataclass(eq=False, repr=False)
class Plan:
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
        """From reading the data, and from the fit."""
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
            return FixedPlan.buying(self.problem.context, self.own[0].supply, self.own[1].purchase)
        return self.solution.policy(self.published)

    @property
    def is_yearly(self) -> bool:
        """Whether only the first year is decided, since no limit that binds ties it to the next."""
        return not self.own and self.solution.is_yearly(self.published)

    @property
    def table(self) -> pd.DataFrame:
        """By year and zone: `zone_id`, `year`, `coverage`, `prevalence`, `prevalence_low`,
        `prevalence_high`, `status` and `name`. Where nets are counted, the order's columns too.
        """
        return self._outcome[0]

    @property
    def funding(self) -> Funding:
        """What the plan buys and costs, and how it stands against each limit."""
        return self._outcome[1]

    @cached_property
    def policies(self) -> dict[str, SpatialPolicy]:
        """By name: "score", "direct", "highest_first", "even", "status_quo", "none", any "own"."""
        others = {name: self.solution.policy(name) for name in POLICIES}
        return others | {self.published: self.policy}

    @cached_property
    def evaluations(self) -> dict[str, Evaluation]:
        """Each policy's mean prevalence over the horizon, on the same fresh futures."""
        return {name: each.evaluation for name, each in self._judgements.items()}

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
        gain = self.gains[name]
        least = min(LEAST_GAIN, LEAST_RELATIVE_GAIN * self.evaluations[name].value)
        return gain.mean >= max(least, 2 * gain.se) and gain.chance >= 2 / 3

    @property
    def costs(self) -> dict[str, float]:
        """Of each policy that buys nets. It is empty where nets are not counted."""
        supply = self.problem.program.supply
        orders = {name: self.solution.order(name) for name in POLICIES if supply.per_bale}
        costs = {name: supply.cost(each.purchase).sum() for name, each in orders.items() if each}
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
        both = [self._simulate(each) for each in (self.policy, other.policy(self.published))]
        gains = {}
        for name, who in {"overall": people, "worst_off": people * self.problem.worst_off}.items():
            fair, plain = (self._judge(each, who / who.mean()).evaluation for each in both)
            gains[name] = fair.gain_over(plain)
        return gains

    @cached_property
    def reasons(self) -> pd.DataFrame:
        """By `zone_id`, for the first year: `name`, `population` (where known), `prevalence_now`,
        the year it was `last_reported`, `coverage_now`, `coverage`, `chance_funded` (unless
        `weight_draws` is 0), `tie`, `net_effect`, `benefit` (infected person-years averted for each
        further person covered), its `spillover_share`, `score`, and its parts `from_<feature>`.

        Where `prevalence_now` is an estimate, it has a `prevalence_now_low` and a `_high`.
        """
        bought = np.array([first_campaign for _, first_campaign in self._repeats])
        chance = reasons.chance_funded(self.problem.program, bought) if bought.size else None
        figures = {"coverage": self.funding.coverage[0], "chance_funded": chance}
        figures["tie"] = reasons.ties(self.solution.score, self.panel)
        figures["net_effect"] = self.net_effect.by_zone
        objective = self.problem.expected_prevalence(self.solution.futures.training_futures)
        people = self.problem.counted * self.problem.program.people
        by_people = replace(objective, supply=self.funding.program.supply, weights=people)
        benefits = reasons.benefits(by_people, self.funding.purchase)
        interval = latest_interval(self.panel, self.fit)
        return reasons.by_zone(self.panel, self.solution.score, interval, figures, *benefits)

    @cached_property
    def left_out(self) -> pd.DataFrame:
        """Each campaign that a zone does not get: `zone_id`, `name`, `year`, `population`,
        `prevalence_now`, whether it is a `tie`, and the `reason`.
        """
        worth, score = {}, self.solution.score
        if not self.own:
            objective = self.problem.expected_prevalence(self.solution.futures.training_futures)
            halfway = (self.funding.purchase + self.problem.program.halfway) / 2
            worth["benefit"] = objective.worth(halfway)
        if self.published == "score":
            worth["score"] = score.utility_weights * score.priorities(self.panel)
        return left_out(self.funding, self.reasons, worth)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """By feature: `weight`, `relative`, and that one's `low` and `high`."""
        return reasons.weight_table(self.solution.score.score, [w for w, _ in self._repeats])

    @cached_property
    def smoothing(self) -> float:
        return float(self.solution.score.score.smoothing)

    @property
    def limits(self) -> CoverageLimits:
        """Where nets are counted, its `budget` is the mean coverage that the first year reaches."""
        limits, people = self.problem.limits, self.problem.program.people
        reached = float(np.average(self.funding.coverage[0], weights=people))
        return replace(limits, budget=reached) if self.funding.counts_nets else limits

    def work_out(self) -> None:
        """Do now all the searches and simulations that would be left until they are asked for."""
        _ = self.table, self.weights, self.evaluations, self.price_of_equity, self.left_out

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        effect, gains, losers = self.net_effect, self.gains, self.left_out.astype(object)
        prices = {name: asdict(each) for name, each in (self.price_of_equity or {}).items()}
        policies = {
            name: {"prevalence": result.value, "se": result.se, "coverage": result.cost}
            | ({"plan_gain": asdict(gains[name])} if name in gains else {})
            for name, result in self.evaluations.items()
        }
        return {
            "synthetic": self.study.synthetic,
            "model": self.fit.model,
            "policy": self.published,
            "seed": self.study.seed,
            "zones": len(self.panel.ids),
            "years": self.problem.places.years,
            "starts_in_the_past": self.problem.starts_in_the_past,
            "assumptions": self.problem.assumptions,
            "limits": asdict(self.limits),
            "weighted_by_population": self.panel.population is not None,
            "prevalence_is_estimated": self.panel.is_estimated,
            "policies": policies,
            "beats_highest_first": self.beats("highest_first"),
            "left_out": losers.where(losers.notna(), None).to_dict("records"),
            "ties": self.reasons.index[self.reasons["tie"]].tolist(),
            "price_of_readability": asdict(self.price_of_readability),
            "weights": self.weights["weight"].to_dict(),
            "relative_weights": self.weights.drop(columns="weight").to_dict("index"),
            "smoothing": self.smoothing,
            "link": self.study.link,
            "local_optimum": self.smoothing < 0 or self.published == "direct",
            "net_effect": {
                **asdict(effect.next_year),
                "share_harmful": effect.share_harmful,
                "three_year_reduction": {
                    "prior": None if effect.prior is None else asdict(Estimate.of(effect.prior)),
                    "posterior": asdict(Estimate.of(effect.posterior)),
                    "data_said_little": effect.data_said_little,
                },
            },
            "data_and_priors": data_and_priors(self.panel, self.fit),
            "diagnostics": asdict(self.fit.mixing),
            "residuals": residual_summary(self.panel, self.fit),
            "study": self.funding.summary(self.costs) | {"equity": prices or None},
            "notes": self.notes,
            "seconds": self.seconds,
        }

    @cached_property
    def _outcome(self) -> tuple[pd.DataFrame, Funding, Judgement]:
        """All that comes of simulating the published policy, whose rollouts are too big to keep."""
        problem, panel, rollouts = self.problem, self.panel, self._simulate(self.policy)
        program, order = self.own or (problem.program, self.solution.order(self.published))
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
        table = pd.DataFrame(columns)
        if funding.counts_nets:
            table = table.join(
                funding.orders[
                    ["province", "campaign_share", "net_type", *ORDER_COLUMNS, "promised_nets"]
                ]
            )
        return table, funding, self._judge(rollouts, problem.program.people)

    @cached_property
    def _judgements(self) -> dict[str, Judgement]:
        def of(name: str) -> Judgement:
            if name == self.published:
                return self._outcome[2]
            rollouts = self._simulate(self.solution.policy(name))
            return self._judge(rollouts, self.problem.program.people)

        names = list(dict.fromkeys([*POLICIES, self.published]))
        judged = run_jobs(of, names, "Comparing on fresh draws", self.solution.progress)
        return dict(zip(names, judged, strict=True))

    @cached_property
    def _repeats(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return self.solution.repeats(self.scheduler)

    def _simulate(self, policy: SpatialPolicy) -> Rollouts:
        futures = self.problem.at_start(self.solution.futures.fresh_futures)
        return policy.simulate(self.panel, futures)

    def _judge(self, rollouts: Rollouts, people: np.ndarray) -> Judgement:
        return judge(rollouts, people, self.problem.places.years)
