"""A plan, with the reasons for it and how sure they are. Each is worked out when asked for."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.lazy import cached_property
from spatial_dtr.spatial.planning import reasons
from spatial_dtr.spatial.planning.alone import Alone
from spatial_dtr.spatial.planning.decision import given
from spatial_dtr.spatial.planning.estimates import latest_interval
from spatial_dtr.spatial.planning.explanations.campaigns import Campaigns
from spatial_dtr.spatial.planning.explanations.own import OwnPlan
from spatial_dtr.spatial.planning.explanations.packages import ZonePackages
from spatial_dtr.spatial.planning.explanations.score_terms import ScoreTerms
from spatial_dtr.spatial.planning.judged_plan import JudgedPlan
from spatial_dtr.spatial.planning.left_out import left_out
from spatial_dtr.spatial.planning.objective import ExpectedBurden
from spatial_dtr.spatial.planning.solution import Repeat
from spatial_dtr.spatial.planning.sources import sources_of_interventions
from spatial_dtr.spatial.planning.summary import records, summary_of


class Plan(JudgedPlan):
    """A finished plan, with its comparisons and its reasons.

    Start with `table`, `reasons` and `averted`. Each figure is worked out when it is first read.
    Prevalence and coverage are shares from 0 to 1, and intervals hold 90%.
    """

    @cached_property
    def explanations(self) -> pd.Series:
        """Why each zone gets what it gets, in words, by `zone_id`."""
        said = [self._explainer.of_zone(zone) for zone in range(len(self.panel.ids))]
        return pd.Series(said, self.panel.ids.rename("zone_id"), object, "reason")

    @cached_property
    def reasons(self) -> pd.DataFrame:
        """The rows of reasons.csv, by `zone_id`.

        This is `quick_reasons` with each zone's chance of funding and of its package, which take
        longer. The chances are absent if `weight_draws` is 0.
        """
        table, choices = self.quick_reasons.copy(), self.choices
        if self._repeats:
            bought = np.array([each.first_campaign for each in self._repeats])
            chance = reasons.chance_funded(self.problem.program, bought)
            table.insert(list(table).index("tie"), "chance_funded", chance)
        for name in reversed(choices.columns.difference(table.columns, sort=False)):
            table.insert(list(table).index("package") + 1, name, choices[name])
        return table

    @cached_property
    def quick_reasons(self) -> pd.DataFrame:
        """By `zone_id`, for the first year: `name`, `population` (where known), `prevalence_now`,
        the year it was `last_reported`, `coverage_now`, `coverage`, `tie`, `net_effect`, `benefit`
        (infected person-years averted for each further person covered), its `spillover_share`,
        `score`, its parts `from_<feature>`, and the `reason` from `explanations`.

        Where `prevalence_now` is an estimate, it has a `prevalence_now_low` and a `_high`. With
        populations there are `cases_averted` and `deaths_averted` over all years. With a choice
        of packages, there are the columns of `choices` other than the chances.
        """
        figures = {"coverage": self.funding.coverage[0], "tie": self._ties}
        figures["net_effect"] = self.net_effect.by_zone
        for outcome, without in self._judgements["none"].by_zone.items():
            figures[f"{outcome}_averted"] = (without - self._outcome[2].by_zone[outcome]).sum(
                axis=0
            )
        figures |= self._packages
        people = self.problem.counted * self.problem.program.people
        by_people = replace(
            self._objective, supply=self.funding.program.supply, weights=people, levels=None
        )
        benefits = reasons.benefits(by_people, self.funding.purchase)
        interval = latest_interval(self.panel, self.fit)
        table = reasons.by_zone(self.panel, self.solution.score, interval, figures, *benefits)
        return table.assign(reason=self.explanations)

    @cached_property
    def choices(self) -> pd.DataFrame:
        """By `zone_id`, where there is more to choose than one net: all that it gets in the plan as
        its `package`, and `score_<intervention>` in a mix.

        Unless `weight_draws` is 0, `chance_package` is the share of draws of the model and the
        effects whose best plan gives it that package, and `chance_<intervention>` is likewise.
        """
        found = dict(list(self._packages.items())[:1])
        if self.solution.has_choice and self._repeats and not self.own:
            drawn = np.array([each.given for each in self._repeats])
            ours = given(self.funding.purchase, self.funding.order.others)
            found["chance_package"] = (drawn == ours).all(axis=2).mean(axis=0)
            chances = zip(self.solution.decision.names, drawn.mean(axis=0).T, strict=True)
            found |= {f"chance_{name}": values for name, values in chances}
        return pd.DataFrame(found | self._packages, self.panel.ids.rename("zone_id"))

    @cached_property
    def sensitivity(self) -> pd.DataFrame | None:
        """The rows of sensitivity.csv: the assumptions that would change the packages most.

        None where there is no choice of packages, or `weight_draws` is 0.
        """
        is_wanted = self.solution.has_choice and self.study.weight_draws and not self.own
        if not is_wanted:
            return None
        fewer = self.solution.futures.search_futures  # enough, since every answer shares them
        return replace(self.solution.decision, futures=fewer).sensitivity

    @cached_property
    def next_million(self) -> dict[str, Any] | None:
        """What a further million would buy, and its cost for each case and death averted."""
        is_wanted = self.funding.counts_nets and not self.own
        return self.solution.decision.next_money() if is_wanted else None

    @property
    def scores(self) -> pd.DataFrame:
        """The weights of each intervention's score, with a row for each feature."""
        scores = reasons.scores_of(self.solution.score)
        return pd.DataFrame(
            {name: each.weights for name, each in scores.items()}, self.weights.index
        )

    @cached_property
    def left_out(self) -> pd.DataFrame:
        """Each campaign that a zone does not get: `zone_id`, `name`, `year`, `population`,
        `prevalence_now`, whether it is a `tie`, and the `reason`.
        """
        return left_out(self.funding, self.quick_reasons, self._explainer.of_campaign)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """The score's `weight` for each feature, and its `relative` weight from `low` to `high`."""
        return reasons.weight_table(
            self.solution.score.score, [each.weights for each in self._repeats]
        )

    @cached_property
    def smoothing(self) -> float:
        return float(self.solution.score.score.smoothing)

    def work_out(self) -> None:
        """Do now all the searches and simulations that would be left until they are asked for."""
        _ = self.table, self.weights, self.evaluations, self.price_of_equity, self.left_out
        _ = self.reasons, self.sensitivity, self.next_million

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return summary_of(self) | {
            "left_out": records(self.left_out),
            "ties": self.reasons.index[self.reasons["tie"]].tolist(),
            "weights": self.weights["weight"].to_dict(),
            "relative_weights": self.weights.drop(columns="weight").to_dict("index"),
            "smoothing": self.smoothing,
            "local_optimum": self.smoothing < 0 or self.published == "direct",
            "mix": self._mix_summary() if self.funding.counts_nets else None,
            "next_million": self.next_million,
        }

    def _mix_summary(self) -> dict[str, Any]:
        return {
            "interventions": sources_of_interventions(self.problem, self.funding.program.supply),
            "packages": pd.Series(self.funding.whole_packages).value_counts().to_dict(),
            "scores": self.scores.to_dict(),
            "direct_gap": self.solution.direct.gap,
            "sensitivity": None if self.sensitivity is None else records(self.sensitivity),
        }

    @cached_property
    def _explainer(self) -> OwnPlan | ZonePackages | Campaigns:
        problem, funding = self.problem, self.funding
        if self.own:
            return OwnPlan(funding)
        if problem.program.others:
            valuation = problem.valuation(self.solution.futures.training_futures)
            return ZonePackages(funding, Alone.of(valuation, funding.order))
        # The slope changes with coverage, so zones compare only at one point for all.
        worth = {"benefit": self._objective.worth(problem.program.halfway)}
        if self.published != "score":
            return Campaigns(funding, worth)
        policy = self.solution.score
        worth["score"] = policy.utility_weights * policy.priorities(self.panel)
        return Campaigns(funding, worth, ScoreTerms.of(policy, self.panel), self._ties)

    @cached_property
    def _ties(self) -> np.ndarray:
        return reasons.ties(self.solution.score, self.panel)

    @cached_property
    def _packages(self) -> dict[str, np.ndarray]:
        """Those of the `choices` that need no repeats."""
        if not self.solution.has_choice:
            return {}
        scores = reasons.scores_by_zone(self.solution.score, self.panel)
        return {"package": self.funding.whole_packages} | scores

    @cached_property
    def _repeats(self) -> list[Repeat]:
        return self.solution.repeats(self.scheduler)

    @property
    def _objective(self) -> ExpectedBurden:
        """For nets, beside what else the plan gives."""
        valuation = self.problem.valuation(self.solution.futures.training_futures)
        return valuation.given(self.funding.order.others)
