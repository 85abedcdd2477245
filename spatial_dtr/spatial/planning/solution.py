"""A problem's policies: the score, the direct plan and the baselines. Each is found when needed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self, cast

import numpy as np

from spatial_dtr.allocation.packages import Packages
from spatial_dtr.allocation.program import AllocationProgram, Order, YearlyProgram
from spatial_dtr.allocation.solving import best_order, broken_limits, solver_for, trial_purchase
from spatial_dtr.allocation.terms import Terms
from spatial_dtr.core import search
from spatial_dtr.core.jobs import run_jobs
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.spatial.planning.decision import Decision
from spatial_dtr.spatial.planning.direct import direct_order, direct_packages
from spatial_dtr.spatial.planning.effect_draws import EffectDraws
from spatial_dtr.spatial.planning.future_sets import FutureSets
from spatial_dtr.spatial.planning.mix_baselines import MixBaselines
from spatial_dtr.spatial.planning.mix_policy import MixPolicy
from spatial_dtr.spatial.planning.mix_scores import MixScores
from spatial_dtr.spatial.planning.objective import scaled
from spatial_dtr.spatial.planning.policies import FixedPlan, ScorePolicy, SpatialPolicy, StatusQuo
from spatial_dtr.spatial.planning.problem import Problem
from spatial_dtr.spatial.planning.score import Score
from spatial_dtr.spatial.planning.score_search import ScoreSearch

POLICIES = "score", "direct", "highest_first", "even", "status_quo", "none"
MIX_POLICIES = *POLICIES[:3], "stratified", "current_mix", *POLICIES[3:]
GENTLE = 0.3  # the weight of standardised prevalence, where a baseline chooses types of net
NARROW = 1e-3  # its tie margin then, which spares it a mixed-integer program
EFFECT_DRAWS = 400  # one for each repeat that a study can ask for
DIRECT_STAGE, REPEAT_STAGE = "Optimising each zone directly", "Repeating it over the posterior"


class Repeat(NamedTuple):
    """The search again, as if one draw of the model and of the effects were the truth."""

    weights: np.ndarray  # [features] of the first score
    first_campaign: np.ndarray  # [zones] the share that is served
    given: np.ndarray | None  # [zones, types and others] by the best packages, if there is a choice


@dataclass(frozen=True, eq=False)
class Solution:
    problem: Problem
    futures: FutureSets
    progress: Progress = silent

    @property
    def names(self) -> tuple[str, ...]:
        return MIX_POLICIES if self.problem.program.others else POLICIES

    def policy(self, name: str) -> SpatialPolicy:
        """One of `names`."""
        context, program = self.problem.context, self.problem.program
        if name == "status_quo":
            return StatusQuo(context, program.supply.potency)
        if isinstance(found := getattr(self, name), ScorePolicy):
            return found
        supply = replace(program.supply, routine=program.supply.routine * (name != "none"))
        fixed = FixedPlan.buying(context, replace(program, supply=supply), found)
        if program.enforced.yearly is None:
            return fixed
        return replace(fixed, repeats=name != "direct", program=None if name == "none" else program)

    def is_yearly(self, name: str) -> bool:
        """Whether no limit that binds ties the years of the "score", or of the "direct" plan."""
        return self.score.reacts if name == "score" else self._direct[1]

    def order(self, name: str) -> Order | None:
        """What that policy buys; None for the status quo, and for a score that reacts."""
        found = None if name == "status_quo" else getattr(self, name)
        return found.order if isinstance(found, ScorePolicy) else found

    @cached_property
    def score(self) -> ScorePolicy:
        def find(program: AllocationProgram) -> ScorePolicy:
            self.progress(search.STAGE, 0, 1)
            effort, rng = self.problem.study.search, self.futures.rng("weights")
            policy = self._search(program).best(effort, rng, self.progress)
            self.progress(search.STAGE, 1, 1)
            return policy

        if self.problem.program.others is None:
            return self._within_limits(self.problem.program, find)
        policy = MixScores(self.problem, self.packages, self.direct, self.decision.central).policy()
        return replace(policy, order=policy.order_among(self.packages, self.problem.panel))

    def _search(self, program: AllocationProgram) -> ScoreSearch:
        fewer = None if program.enforced.yearly is None else self.futures.search_futures
        return ScoreSearch(self.problem, program, self.futures.training_futures, fewer)

    @cached_property
    def packages(self) -> Packages:
        return Packages.of(self.problem.program.strict)

    @cached_property
    def decision(self) -> Decision:
        return Decision(self.problem, self.packages, self.futures.training_futures, self.direct)

    @property
    def has_choice(self) -> bool:
        """Whether there is more to choose than where one type of net goes."""
        return bool(self.problem.program.others) or len(self.problem.program.supply.types) > 1

    @property
    def direct(self) -> Order:
        return self._direct[0]

    @cached_property
    def _direct(self) -> tuple[Order, bool]:
        """The order, and whether its years are independent."""
        self.progress(DIRECT_STAGE, 0, 1)
        valuation, program = (
            self.problem.valuation(self.futures.training_futures),
            self.problem.program,
        )
        if program.supply.per_bale or program.whole_zones:
            order = direct_packages(self.packages, valuation)
        else:
            is_published = self.problem.study.policy == "direct"
            order, program = direct_order(
                program if is_published else self._tried, valuation.given(None)
            )
        self.progress(DIRECT_STAGE, 1, 1)
        return order, program.enforced.yearly is not None

    @cached_property
    def stratified(self) -> Order:
        return self._baselines.stratified()

    @cached_property
    def current_mix(self) -> Order:
        return self._baselines.current_mix()

    @cached_property
    def highest_first(self) -> ScorePolicy | Order:
        """Serves zones in order of prevalence. For nets alone, that is a score of one feature."""
        if self.problem.program.others:
            return self._baselines.highest_first()
        context, program = self.problem.context, self._tried
        supply, seen = program.supply, context.seen(self.problem.panel, 1).first_year()
        # Priorities that rise gently, as benefits do, weigh a better net against a further zone.
        weight, margin = (GENTLE, NARROW) if len(supply.types) > 1 else (1.0, 0.0)
        score = Score.standardised((("prevalence",),), seen)
        ranked = replace(score, weights=np.array([weight]), tie_margin=margin)
        # What a zone's campaign adds for its cost is evened out, so that only prevalence ranks it.
        emphasis = self.problem.counted + 0.01
        gain = (
            (supply.gain(emphasis * program.people) / supply.costs).max(axis=(0, 2))
            if supply.per_bale
            else np.ones(1)
        )
        emphasis = scaled(emphasis / np.maximum(gain, 0.01 * gain.mean() + 1e-30))
        return self._within_limits(
            program, lambda each: ScorePolicy(context, ranked, each, emphasis)
        )

    @cached_property
    def even(self) -> Order:
        """As level as the limits allow. With whole zones, the most coverage for the money."""
        program, supply = self._tried, self.problem.program.supply
        if program.others:  # it gives only those that it must
            program = program.delivering(self._baselines.least().others)
        # With each person's worth in proportion to their cost, the best plan is a level one.
        cost = program.people * supply.prices[:, 0] / supply.prices.mean()
        worth = (self.problem.counted + 1e-3) * cost
        return best_order(
            program, Terms(worth * 1.01 * max(supply.effects.max(), 1), worth, 0.0), worth
        )[0]

    @property
    def none(self) -> Order:
        program = self.problem.program
        nothing = None if program.others is None else 0 * program.others.costs
        return Order(np.zeros(program.supply.shape), None, nothing)

    @property
    def _baselines(self) -> MixBaselines:
        return MixBaselines(self.problem, self.packages)

    @cached_property
    def without_equity(self) -> "Solution":
        problem = self.problem.changed(
            objective="infected" if self.problem.baseline else "prevalence"
        )
        return Solution(replace(problem, program=self._tried), self.futures)

    @cached_property
    def _tried(self) -> AllocationProgram:
        """The program with the limits that the score needed enforced, to save others rounds."""
        program = self.problem.program
        if program.enforced is program or program.others:
            return program
        needed = zip(program.limits, self.score.program.limits, strict=True)
        return program.enforcing({ours for ours, tried in needed if not tried.is_lazy})

    def repeats(self, scheduler: str | None) -> list[Repeat]:
        """`_repeat` for each of the study's `weight_draws`."""
        problem, count = self.problem, self.problem.study.weight_draws
        decision, effects = None, list[EffectDraws | None]([None] * count)
        if self.has_choice and count:
            decision, drawn = self.decision, problem.effect_draws(EFFECT_DRAWS, self.futures)
            effects = [drawn.one(number) for number in range(count)]
        correction = self._correction() if count and not problem.program.others else np.zeros(1)
        repeat = partial(_repeat, problem, self.score.program, self.futures, decision, correction)
        return run_jobs(repeat, list(enumerate(effects)), REPEAT_STAGE, self.progress, scheduler)

    def _correction(self) -> np.ndarray:
        """What the gradient search adds to the regression that it starts from."""
        searcher, found = self._search(self.score.program), self.score
        if self.problem.study.search != "gradient":
            found = searcher.best("gradient", self.futures.rng("weights"))
        return searcher.correction(found.score)

    def _within_limits(
        self, program: AllocationProgram, find: Callable[[AllocationProgram], ScorePolicy]
    ) -> ScorePolicy:
        """The score that `find` gives, found again while it breaks limits that were lazy."""
        panel = self.problem.panel
        while True:
            policy = replace(find(program), program=program)
            if not policy.reacts:
                order, needed = policy.best_order(panel)
                policy = replace(policy, order=order)
            elif program.enforced is program:
                return policy
            else:
                rollouts = policy.simulate(panel, self.problem.at_start(self.futures.fresh_futures))
                bounds = cast(YearlyProgram, program.enforced.yearly)  # which 32 bits can pass
                coverage = np.clip(np.swapaxes(rollouts.coverage, 0, 1), bounds.floor, bounds.cap)
                needed = program.enforcing(broken_limits(program, coverage))
            if len(needed.enforced.limits) == len(program.enforced.limits):
                return policy
            program = needed

    def to_data(self) -> dict[str, Any]:
        """What the two searches found, for a checkpoint or from another machine."""
        return {"score": self.score.to_data(), "direct": self._direct}

    def restored(self, data: dict[str, Any]) -> Self:
        """This solution, with the results that `to_data` gave in place of its own searches."""
        (order, is_yearly), kind = (
            data["direct"],
            MixPolicy if self.problem.program.others else ScorePolicy,
        )
        vars(self).update(
            score=kind.from_data(data["score"]), _direct=(Order.from_data(order), is_yearly)
        )
        return self


def _repeat(
    problem: Problem,
    program: AllocationProgram,
    sets: FutureSets,
    decision: Decision | None,
    correction: np.ndarray,
    job: tuple[int, EffectDraws | None],
) -> Repeat:
    """Refit the weights on one draw. Return them and the funded zones."""
    futures, draws, given = sets.of_one_draw(job[0]), job[1], None
    if decision is not None:
        values = decision.values(problem.valuation(futures, draws))
        purchase, given = decision.best_under(values)
        if program.others:
            score = MixScores(problem, decision.packages, decision.direct, values).policy().score
            return Repeat(np.asarray(score.weights), purchase[0].sum(axis=1), given)
    policy = ScoreSearch(problem, program, futures, draws=draws).corrected(correction)
    terms = policy.terms(policy.priorities(problem.panel))
    purchase = trial_purchase(solver_for(program.strict), terms)
    return Repeat(np.asarray(policy.score.weights), purchase[0].sum(axis=1), given)
