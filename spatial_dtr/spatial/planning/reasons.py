"""Why each zone gets what it gets, and how sure that is."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from spatial_dtr.allocation.constraints import NETS
from spatial_dtr.allocation.program import AllocationProgram
from spatial_dtr.allocation.solving import best_order, solver_for, trial_purchase
from spatial_dtr.core.evaluation import INTERVAL
from spatial_dtr.core.formula import label
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.planning.estimates import known_logit, last_measured
from spatial_dtr.spatial.planning.mix_policy import MixPolicy
from spatial_dtr.spatial.planning.objective import ExpectedBurden
from spatial_dtr.spatial.planning.policies import ScorePolicy
from spatial_dtr.spatial.planning.score import Score

CONTRIBUTION_PREFIX = "from_"
LEAST_NOISE, TIE_SHARE = 0.01, 0.2  # in the log of a priority, and as a share of the tie margin
TIE_SWING = 0.125  # of a whole campaign: ten points of coverage, at the usual use
TIE_CELLS, MOST_TIE_PATTERNS = 400, 4


def weight_table(score: Score, repeats: list[np.ndarray]) -> pd.DataFrame:
    """By feature: its `weight`, and that as a share of unit length, with a 90% interval.

    Scaling all weights leaves the ranking alone, so only `relative` compares across draws.
    """
    index = pd.Index([label(feature) for feature in score.features], name="feature")
    own, *others = (each / (np.linalg.norm(each) or 1.0) for each in (score.weights, *repeats))
    table = pd.DataFrame({"weight": score.weights, "relative": own}, index)
    if others:
        table["low"], table["high"] = np.quantile(others, INTERVAL, axis=0)
    return table


def scores_of(policy: ScorePolicy) -> dict[str, Score]:
    """By intervention."""
    return policy.scores if isinstance(policy, MixPolicy) else {NETS: policy.score}


def scores_by_zone(policy: ScorePolicy, panel: Panel) -> dict[str, np.ndarray]:
    """`score_<intervention>` [zones] for a mix."""
    features = policy.score.feature_values(policy.context.seen(panel, 1).first_year())
    scores = scores_of(policy) if policy.program.others else {}
    return {f"score_{name}": np.asarray(each.weights) @ features for name, each in scores.items()}


def chance_funded(program: AllocationProgram, purchases: np.ndarray) -> np.ndarray:
    """[zones] the share of first campaigns, `purchases` [draws, zones], that fund each zone.

    A zone is funded if it is lifted over half as far from its floor towards a whole campaign as
    the country is on average. One whose limits leave no choice is funded if it gets anything.
    """
    supply, first = program.supply, program.supply.campaigns[0]
    now, rise = (each[first] for each in supply.rise(np.zeros(supply.shape), 0))
    least = np.maximum(program.floor[first] - now, 0) / np.maximum(rise, 1e-9)
    room = program.full[0, :, 0] - least
    is_free = room > 2 * supply.bale[0, :, 0] + 1e-6
    lifted, people = (purchases - least) * is_free, program.people
    average = lifted @ people / max((room * is_free) @ people, 1e-30)
    funded = np.where(is_free, lifted > average[:, None] * room / 2 + 1e-4, purchases > 1e-4)
    return (funded | (supply.promised[0] > 0.5)).mean(axis=0)


def ties(policy: ScorePolicy, panel: Panel) -> np.ndarray:
    """[zones] whether their funding turns on differences as small as those between seeds.

    The priorities are moved up and down by about their error, in patterns that no seed changes.
    """
    if policy.program.others:  # each zone's chance of its package says how close its call is
        return np.zeros(len(panel.ids), bool)
    program, priorities = policy.program.strict, policy.priorities(panel)
    noise = max(LEAST_NOISE, TIE_SHARE * float(policy.score.tie_margin))
    solver, count = solver_for(program), len(program.people)
    signs = np.random.default_rng(0).choice([-1, 1], (max(TIE_CELLS // count, 1), count))[
        :MOST_TIE_PATTERNS
    ]

    def shares_under(moved: np.ndarray) -> np.ndarray:
        if program.whole_zones:
            return best_order(program, None, policy.utility_weights * moved)[0].purchase.sum(axis=2)
        return trial_purchase(solver, policy.terms(moved)).sum(axis=2)

    shares = [shares_under(priorities * np.exp(noise * each)) for each in (*signs, *-signs)]
    swing = np.ptp(shares, axis=0) / np.maximum(program.full[..., 0], 0.01)
    return (swing[: 1 if policy.reacts else None] > TIE_SWING).any(axis=0)


def benefits(objective: ExpectedBurden, purchase: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The benefit of covering one more person in the first year, and the part that stays at home.

    Both are [zones], in infected person-years averted, with the type of net that the zone gets.
    The `objective` weighs each zone by its people.
    """
    supply = objective.supply
    total, at_home = (
        supply.kept @ replace(objective, spillover=each).assess(purchase)[1]
        for each in (True, False)
    )
    effect = supply.effects[np.arange(len(supply.use)), purchase[0].argmax(axis=1)]
    per_person = effect * supply.old.size / np.atleast_2d(objective.weights)[0]
    return total * per_person, at_home * per_person


def by_zone(
    panel: Panel,
    policy: ScorePolicy,
    interval: dict[str, np.ndarray],
    figures: dict[str, np.ndarray],
    benefit: np.ndarray,
    at_home: np.ndarray,
) -> pd.DataFrame:
    """One row for each zone. `Plan.quick_reasons` lists the columns.

    Any `interval` of the latest prevalence, and the further `figures`, are [zones] by column.
    """
    score, seen = policy.score, policy.context.seen(panel, 1).first_year()
    contributions = np.asarray(score.weights)[:, None] * score.feature_values(seen)
    spillover = np.divide(benefit - at_home, benefit, np.zeros_like(benefit), where=benefit != 0)
    if panel.population is not None:  # there is no benefit per person where nobody lives
        benefit, spillover = np.where(panel.population > 0, [benefit, spillover], np.nan)
    people = policy.context.planned_population
    reported = last_measured(panel)
    columns = {
        "name": panel.names,
        "population": None if people is None else people.round(),
        "prevalence_now": expit(known_logit(panel)[:, -1]),
        **interval,
        "last_reported": pd.array([year or None for year in reported], "Int64"),
        "coverage_now": panel.coverage[:, -1],
        **figures,
        "benefit": benefit,
        "spillover_share": spillover,
        "score": contributions.sum(axis=0),
    }
    for feature, values in zip(score.features, contributions, strict=True):
        columns[CONTRIBUTION_PREFIX + label(feature)] = values
    known = {name: values for name, values in columns.items() if values is not None}
    return pd.DataFrame(known, panel.ids.rename("zone_id"))
