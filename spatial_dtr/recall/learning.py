"""From visits to a recall policy."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.compute import parallel_map, with_serial_blas
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.evaluation import INTERVAL, Evaluation
from spatial_dtr.core.formula import label
from spatial_dtr.core.jobs import run_jobs
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.inputs.lookup import files_of
from spatial_dtr.recall import descriptions, rollouts, terms
from spatial_dtr.recall.cohorts import CohortSampler
from spatial_dtr.recall.endings import KINDS
from spatial_dtr.recall.mixture import Mixture, fit_mixture
from spatial_dtr.recall.options import RecallOptions
from spatial_dtr.recall.policies import FixedPolicy, RiskPolicy
from spatial_dtr.recall.process import LONGEST_GAP
from spatial_dtr.recall.result import Recall
from spatial_dtr.recall.rollouts import Cohort
from spatial_dtr.recall.rule import RecallRule, fixed_rule
from spatial_dtr.recall.rule_search import Optimum, RuleSearch
from spatial_dtr.recall.support import supported
from spatial_dtr.recall.visit_effect import visit_effect
from spatial_dtr.recall.visits import VisitTable, read_visits

COHORTS, HELD_OUT_DRAWS, FRONTIER_POINTS = 16, 100, 6
# Cohorts for each posterior draw. A repeated search divides its count by the number of parameters.
EVALUATION_COHORTS, REPEAT_COHORTS = 3, 40


@with_serial_blas
def learn_recall(visits: pd.DataFrame, *, progress: Progress = silent, **options: Any) -> Recall:
    """Fit the mixture, and learn a risk score that says who should come back sooner.

    Args:
        visits: `patient_id`, `month` (or `day`, or `date`), `outcome` on which lower is better,
            `recommended` where it was recorded, and baseline covariates.
        progress: Called with a stage, the steps done and their total.
        options: The fields of `RecallOptions`, such as `mean_interval=6`.

    Raises:
        InputError: The data or options cannot be used.
        ConvergenceError: The chains did not mix.
    """
    started, chosen = time.perf_counter(), RecallOptions(**options)
    data = read_visits(visits, chosen.columns, chosen.covariates, endings=chosen.endings)
    searcher = rule_search(data, chosen)
    fit = fit_mixture(
        data,
        chosen.model,
        compliance=chosen.compliance,
        progression=chosen.progression,
        death_value=chosen.death_value,
        seed=chosen.seed,
        max_iterations=chosen.max_iterations,
        progress=progress,
    )
    rng = np.random.default_rng([chosen.seed, 0])
    sampler = CohortSampler.of(fit, min(chosen.intervals), chosen.horizon)
    # The rule is learned on some posterior draws and judged on others, with new noise.
    held_out, learning = np.split(rng.permutation(len(fit.draws)), [HELD_OUT_DRAWS])
    training = sampler.over_draws(COHORTS, learning, rng)
    optimum = searcher.learn(training, rng, progress)
    parameters = optimum.parameters
    rule = _unit_length(searcher.rule(parameters, training))
    rules = {"score": rule, "fixed": fixed_rule(rule, chosen.mean_interval)}
    results, repeats = _evaluate(
        searcher, optimum, rules, sampler, held_out, chosen.weight_draws, rng, progress
    )

    progress("Describing the result", 0, 1)
    effect, held = visit_effect(data, fit.death_value), supported(data, chosen.intervals)
    credit = _credit(results, effect.chance if len(held) == len(chosen.intervals) else 0.0)
    fixed_value = results["fixed"][:, 0].mean()
    frontier = _frontier(
        searcher, parameters, training[:4], sampler.over_draws(COHORTS, held_out, rng)
    )
    groups, trajectories = descriptions.groups(sampler, rules, chosen.goal, credit, rng)
    checks, histogram = descriptions.predictive_checks(sampler, rng)
    usual = float(np.nanmean(data.outcome))
    policy = RiskPolicy(chosen.columns, data.coding, rule, usual, endings=chosen.endings)
    fixed = FixedPolicy(chosen.columns, (), chosen.mean_interval, endings=chosen.endings)
    advice = policy.advise(data)
    progress("Describing the result", 1, 1)
    recall = Recall(
        recommendations=advice,
        policies={"score": policy, "fixed": fixed},
        evaluations={
            name: Evaluation(each[:, 0], float(each[:, 1].mean())) for name, each in results.items()
        },
        actual_intervals={name: float(each[:, 2].mean()) for name, each in results.items()},
        visits_a_year={name: float(each[:, 3].mean()) for name, each in results.items()},
        ended={
            name: dict(zip(KINDS, each[:, 4:].mean(axis=0).tolist(), strict=False))
            for name, each in results.items()
        },
        weights=_weight_table(searcher, [parameters, *repeats]),
        frontier=credit * frontier + (1 - credit) * fixed_value,
        groups=groups,
        trajectories=trajectories,
        gaps=descriptions.gaps_by_advice(data),
        checks=checks,
        histogram=histogram,
        fit=fit,
        options=chosen,
        inputs=files_of(visits),
        notes=(
            *data.notes,
            *fit.specification.notes,
            *_note_endings(fit),
            *advice.attrs.get("notes", ()),
        ),
        visit_effect=effect,
        extrapolated=tuple(each for each in chosen.intervals if each not in held),
        supported_months=supported(data, range(1, int(LONGEST_GAP) + 1)),
        seconds=time.perf_counter() - started,
    )
    warned = replace(policy, warnings=recall.warnings)
    return replace(recall, policies=recall.policies | {"score": warned})


def rule_search(visits: VisitTable, options: RecallOptions) -> RuleSearch:
    """Set up the search over the chosen features, standardised on the recorded visits."""
    changing = ["previous", "deviation"] if visits.has_advice else ["previous"]
    default = [name for name in terms.RISK if name in ("covariates", *changing)]
    features = terms.expand(options.features, default, changing, visits.coding)
    if not features or np.isnan(visits.outcome).all():
        raise InputError("A risk score needs at least one feature, and some recorded outcomes.")
    covariates, visit = visits.known_at(np.flatnonzero(~np.isnan(visits.outcome)))
    variables = covariates | {
        name: np.asarray(values) for name, values in visit.variables().items()
    }
    return RuleSearch.of(
        features, options.intervals, options.mean_interval, options.goal, variables
    )


def _evaluate(
    searcher: RuleSearch,
    optimum: Optimum,
    rules: dict[str, RecallRule],
    sampler: CohortSampler,
    draws: np.ndarray,
    repeats: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
    """Run `rules` under each of `draws`, and repeat the search under the first `repeats`.

    Return each rule's `rollouts.results` [draws, results], and what each search found.
    """

    def for_one_draw(
        job: tuple[int, np.random.Generator],
    ) -> tuple[list[np.ndarray], np.ndarray | None]:
        number, stream = job
        count = max(
            EVALUATION_COHORTS,
            (number < repeats) * REPEAT_COHORTS // max(len(optimum.parameters), 4),
        )
        simulated = sampler.for_draw(count, draws[number], stream)
        results = [
            rollouts.run(simulated, rule, searcher.goal).mean(axis=0) for rule in rules.values()
        ]
        best = searcher.polish(optimum, simulated) if number < repeats else None
        return results, best

    jobs = list(enumerate(rng.spawn(len(draws))))
    done = run_jobs(for_one_draw, jobs, "Repeating it over the posterior", progress)
    results, bests = zip(*done, strict=True)
    return dict(zip(rules, np.swapaxes(results, 0, 1), strict=True)), list(bests[:repeats])


def _credit(results: dict[str, np.ndarray], chance: float) -> float:
    """Let the score keep its outcomes in the share `chance` of the draws, and return that share.

    In the others visits do nothing, so its outcomes become those of the fixed interval.
    """
    score, fixed = results["score"], results["fixed"]
    kept, outcomes = int(len(score) * chance + 0.5), [0, *range(4, score.shape[1])]
    score[kept:, outcomes] = fixed[kept:, outcomes]
    return kept / len(score)


def _frontier(
    searcher: RuleSearch, parameters: np.ndarray, training: list[Cohort], fresh: list[Cohort]
) -> pd.DataFrame:
    """Return the score's and the fixed interval's values at several limits on the cost.

    For intervals of 3 and 9 months, the limits run from 4 to 9.
    """

    def at(limit: float) -> list[float]:
        limited = replace(searcher, mean_interval=limit)
        rule = limited.rule(limited.refine(parameters, training[:1]), training)
        return [
            rollouts.run(fresh, each, searcher.goal)[:, 0].mean()
            for each in (rule, fixed_rule(rule, limit))
        ]

    longest, *_, shortest = searcher.template.intervals
    limits = np.linspace(shortest, longest, FRONTIER_POINTS + 1)[1:]
    return pd.DataFrame(
        parallel_map(at, limits), pd.Index(limits, name="mean_interval"), ["score", "fixed"]
    )


def _unit_length(rule: RecallRule) -> RecallRule:
    length = np.linalg.norm(rule.weights)
    return replace(rule, weights=rule.weights / length, thresholds=rule.thresholds / length)


def _weight_table(searcher: RuleSearch, parameters: list[np.ndarray]) -> pd.DataFrame:
    """Return `Recall.weights`. The first of `parameters` is the policy's; the rest are draws."""
    weights = np.array([searcher.rule_at(each).weights for each in parameters])
    table = pd.DataFrame(index=pd.Index(map(label, searcher.template.features), name="feature"))
    for name, values in {"weight": weights, "relative": weights * searcher.spreads}.items():
        table[name], *draws = values / np.linalg.norm(values, axis=1, keepdims=True)
        if draws:
            table[f"{name}_low"], table[f"{name}_high"] = np.quantile(
                draws, INTERVAL, axis=0, method="weibull"
            )
    return table


def _note_endings(fit: Mixture) -> list[str]:
    notes = {
        "death": f"The dead count as having an outcome of {fit.death_value:.4g} (--death-value).",
        "leaving": "Those who leave count as keeping their last outcome.",
    }
    return [notes[kind] for kind in fit.hazards.coefficients]
