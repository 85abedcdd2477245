"""The main job: from a panel to a plan."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from spatial_dtr import search
from spatial_dtr.allocation import exact
from spatial_dtr.evaluation import INTERVAL, Evaluation
from spatial_dtr.progress import Progress, silent
from spatial_dtr.spatial import effects, features, reasons
from spatial_dtr.spatial.direct import best_schedule
from spatial_dtr.spatial.fit import Fit
from spatial_dtr.spatial.options import PlanOptions
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.policies import ScorePolicy, SpatialPolicy, baselines
from spatial_dtr.spatial.result import Plan
from spatial_dtr.spatial.rollouts import Rollouts
from spatial_dtr.spatial.score_search import MOST_PAIRS, ScoreSearch, search_pairs
from spatial_dtr.spatial.setting import Setting
from spatial_dtr.spatial.worlds import Futures, Worlds


def plan(
    panel: pd.DataFrame,
    zones: pd.DataFrame | None = None,
    neighbours: pd.DataFrame | None = None,
    *,
    future: pd.DataFrame | None = None,
    fit: Fit | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Plan:
    """Fit the model, learn a priority score, and share out the coming years' coverage.

    Args:
        panel: `zone_id`, `year`, `prevalence`, `coverage`, and optionally more.
        zones: A GeoDataFrame with `id`, and optionally `name`, `population` and more.
        neighbours: `zone_a`, `zone_b`, optionally `weight`. Replaces contiguity.
        future: `zone_id`, `year` and covariates for the years planned.
        fit: An earlier fit of the same data, to reuse.
        progress: Called with a stage, the steps done and their total.
        options: The fields of `PlanOptions`, such as `coverage=0.5`.

    Raises:
        InputError: The data or options cannot be used.
        ConvergenceError: The chains did not mix.
    """
    started, chosen = time.perf_counter(), PlanOptions(**options)
    data = chosen.read(panel, zones, neighbours, future, chosen.feature_columns)
    features.refuse_shadowed(chosen.features, [panel, zones])
    setting = Setting.of(data, chosen.limits(data), chosen.id_column, chosen.columns)
    template = ScorePolicy.unweighted(
        setting, data, features.parse(chosen.features, data.covariates), chosen.link
    )
    if fit is None:
        fit = chosen.fit(data, progress)
    fit.require_same(data, chosen.model, chosen.net_prior)

    futures = Futures(data, fit.dynamics, fit.latest, chosen.horizon)
    draws_rng, search_rng, repeat_rng, fresh_rng = np.random.default_rng([chosen.seed, 1]).spawn(4)
    # Policies are learned on some posterior draws and judged on the others, with new noise.
    learning, unseen = np.split(draws_rng.permutation(len(futures)), [MOST_PAIRS])
    searcher = ScoreSearch(template, data, chosen.smoothing_range)
    few = futures.draw(learning[: search_pairs(len(data.ids))], search_rng, mirrored=True)
    score = searcher.learn(few, search.EFFORTS[chosen.search], search_rng, progress)
    repeats = searcher.repeat_for_draws(
        score, futures, unseen[: chosen.weight_draws], repeat_rng, progress
    )

    progress("Optimising each zone directly", 0, 1)
    many = futures.draw(learning, search_rng, mirrored=True)
    direct = best_schedule(setting, many, [np.tile(score.allocate(data), (chosen.horizon, 1))])
    progress("Optimising each zone directly", 1, 1)

    policies = {"score": score, "direct": direct, **baselines(setting, data)}
    comparison = _compare(policies, chosen.policy, data, futures.draw(unseen, fresh_rng), progress)
    table = _plan_table(policies[chosen.policy], data, comparison.published)
    schedule = table["coverage"].to_numpy().reshape(chosen.horizon, -1)
    effect = effects.net_effect(data, fit)
    return Plan(
        table=table,
        reasons=reasons.by_zone(data, score, repeats, many, schedule, effect),
        weights=reasons.weight_table(score, repeats),
        trajectories=comparison.trajectories,
        evaluations=comparison.evaluations,
        net_effect=effect,
        policies=policies,
        panel=data,
        fit=fit,
        options=chosen,
        seconds=time.perf_counter() - started,
    )


@dataclass(frozen=True)
class _Comparison:
    evaluations: dict[str, Evaluation]
    trajectories: pd.DataFrame
    published: Rollouts


def _compare(
    policies: dict[str, SpatialPolicy],
    published: str,
    panel: Panel,
    worlds: Worlds,
    progress: Progress,
) -> _Comparison:
    evaluations, trajectories = {}, {}
    for done, (name, policy) in enumerate(policies.items()):
        progress("Comparing on fresh draws", done, len(policies))
        rollouts, program = policy.simulate(panel, worlds), policy.setting.program
        prevalence = np.asarray(program.mean(expit(rollouts.logit)))
        evaluations[name] = Evaluation(
            prevalence.mean(axis=0), float(program.mean(rollouts.coverage).mean())
        )
        years = pd.Index(panel.years[-1] + 1 + np.arange(len(prevalence)), name="year")
        trajectories[name] = pd.DataFrame(_prevalence_columns(prevalence), years)
        if name == published:
            kept = rollouts
    progress("Comparing on fresh draws", 1, 1)
    return _Comparison(evaluations, pd.concat(trajectories, names=["policy"]).reset_index(), kept)


def _plan_table(policy: SpatialPolicy, panel: Panel, rollouts: Rollouts) -> pd.DataFrame:
    """One row for each year and zone, in that order."""
    expected = np.asarray(rollouts.coverage).mean(axis=1, dtype=float)
    later = [exact.nearest(policy.setting.program, year) for year in expected[1:]]
    years = np.repeat(np.arange(len(expected)), len(panel.ids))
    return pd.DataFrame(
        {
            "zone_id": np.tile(panel.ids, len(expected)),
            "year": panel.years[-1] + 1 + years,
            "coverage": np.concatenate([policy.allocate(panel), *later]),
            **_prevalence_columns(expit(np.asarray(rollouts.logit, float))),
            "status": np.where(years == 0, "decision", "expected"),
            "name": np.tile(panel.names, len(expected)),
        }
    )


def _prevalence_columns(prevalence: np.ndarray) -> dict[str, np.ndarray]:
    """The mean and interval of [years, draws, ...], flattened."""
    low, high = np.quantile(prevalence, INTERVAL, axis=1)
    columns = {
        "prevalence": prevalence.mean(axis=1),
        "prevalence_low": low,
        "prevalence_high": high,
    }
    return {name: values.ravel() for name, values in columns.items()}
