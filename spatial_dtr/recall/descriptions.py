"""What the fit found and how well it matches the records, always over groups of patients."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from spatial_dtr.core.compute import Array, compiled, double_precision
from spatial_dtr.inputs.columns import SMALLEST_GROUP
from spatial_dtr.recall import rollouts
from spatial_dtr.recall.cohorts import CohortSampler
from spatial_dtr.recall.process import Visit, next_visit
from spatial_dtr.recall.rollouts import COHORT_SIZE, Cohort, Goal
from spatial_dtr.recall.rule import RecallRule
from spatial_dtr.recall.visits import VisitTable

LEAST_GROUP_SHARE = 0.01
CHECK_COHORTS, OUTCOME_BANDS, ADVICE_QUANTILES, HISTOGRAM_BINS = 10, 8, 200, 15


def groups(
    sampler: CohortSampler,
    rules: dict[str, RecallRule],
    goal: Goal,
    credit: float,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Describe the groups of the likeliest draw, largest first.

    Return the tables `groups` and `trajectories` of `Recall`. The score gets the share `credit` of
    its difference from the fixed interval.
    """
    fit, draw = sampler.fit, sampler.fit.best_draw
    labels, returns = fit.draws[draw].groups, fit.visits.returns
    sizes = pd.Series(labels[~np.isnan(fit.baseline)]).value_counts()
    months, rows, paths = np.linspace(0, float(goal.horizon), 21), {}, {}
    shown = sizes[sizes >= max(SMALLEST_GROUP, LEAST_GROUP_SHARE * len(labels))]
    if shown.empty:  # describe everyone together
        labels, shown = 0 * labels, pd.Series([sizes.sum()])
    for number, (label, size) in enumerate(shown.items(), 1):
        inside = labels == label
        cohort = sampler.of_patients(draw, fit.pick(COHORT_SIZE // 2, rng, inside), rng)
        theirs = returns[inside[returns["patient"]]].dropna(subset="advised")
        enough = theirs["patient"].nunique() >= SMALLEST_GROUP
        value, advised, *_ = rollouts.run([cohort], rules["score"], goal)[0]
        rows[number] = {
            "patients": size,
            "share": size / len(labels),
            "first_outcome": np.nanmean(fit.baseline[inside]),
            "late_by": (theirs["gap"] - theirs["advised"]).mean() if enough else np.nan,
            "effect_of_a_month": float(
                _effect_of_a_month(cohort, np.mean(rules["fixed"].intervals))
            ),
            "mean_interval": advised,
            "gain": credit * (rollouts.run([cohort], rules["fixed"], goal)[0, 0] - value),
            **{
                f"mean {name}": values[inside].mean()
                for name, values in fit.visits.covariates.items()
            },
        }
        score, fixed = (rollouts.mean_levels(cohort, rule, months) for rule in rules.values())
        for name, levels in {"score": fixed + credit * (score - fixed), "fixed": fixed}.items():
            paths[number, name] = pd.DataFrame({"month": months, "outcome": levels})
    table = pd.DataFrame.from_dict(rows, "index").rename_axis("group")
    return table, pd.concat(paths, names=["group", "policy", None]).reset_index([0, 1]).reset_index(
        drop=True
    )


@double_precision
@compiled
def _effect_of_a_month(cohort: Cohort, months: Array) -> Array:
    """Return the mean change in the next outcome from coming back a month after `months`."""
    punctual, visit = (
        cohort.patients._replace(compliance=None),
        Visit.first(cohort.patients.outcome),
    )
    sooner, later = (
        next_visit(punctual, visit, months + delay, cohort.noise[0]) for delay in (0, 1)
    )
    return jnp.mean(later.outcome - sooner.outcome)


def gaps_by_advice(visits: VisitTable) -> pd.DataFrame:
    """Return the number of `returns` and quantiles of the actual gap, by advised month."""
    returns = visits.returns.dropna(subset="advised")
    by_advice = returns.groupby(returns["advised"].round().clip(lower=1))
    quantiles = {
        "low": 0.1,
        "lower_quartile": 0.25,
        "median": 0.5,
        "upper_quartile": 0.75,
        "high": 0.9,
    }
    columns = {name: by_advice["gap"].quantile(at) for name, at in quantiles.items()}
    return pd.DataFrame({"returns": by_advice.size(), **columns})[
        by_advice["patient"].nunique() >= SMALLEST_GROUP
    ]


def predictive_checks(
    sampler: CohortSampler, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Compare observed returns with simulated ones. Return `Recall`'s `checks` and `histogram`."""
    returns = sampler.fit.visits.returns
    returns = returns[returns.groupby("patient").cumcount() < sampler.visits]
    both = {"observed": returns.dropna(subset=["previous", "outcome"])}
    both["simulated"] = _replicate(sampler, both["observed"], rng)
    low, high = both["observed"]["outcome"].quantile([0.02, 0.98]).round(6)
    edges = np.linspace(low, high, HISTOGRAM_BINS + 1)
    bins = {"from": edges[:-1], "to": edges[1:]}
    for name, rows in both.items():
        bins[name] = np.bincount(
            np.searchsorted(edges[1:-1], rows["outcome"], "right"), minlength=HISTOGRAM_BINS
        ) / len(rows)
    statistics = pd.DataFrame({name: _statistics(rows) for name, rows in both.items()})
    return statistics.rename_axis("statistic"), pd.DataFrame(bins)


def _statistics(returns: pd.DataFrame) -> dict[str, float]:
    return {
        "share_of_zeros": (returns["outcome"] == 0).mean(),
        "mean_outcome": returns["outcome"].mean(),
        "sd_of_outcome": returns["outcome"].std(),
        "sd_of_change": (returns["outcome"] - returns["previous"]).std(),
        "mean_gap": returns["gap"].mean(),
        "sd_of_gap": returns["gap"].std(),
    }


@double_precision
def _replicate(
    sampler: CohortSampler, observed: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Simulate returns, under advice drawn as the records gave it after a similar outcome."""
    fit = sampler.fit
    action = (
        observed["advised"].fillna(observed["gap"]) if fit.visits.has_advice else observed["gap"]
    )
    edges = np.unique(
        observed["previous"].quantile(np.arange(OUTCOME_BANDS) / OUTCOME_BANDS, "lower")
    )
    edges = edges[edges < observed["previous"].max()]
    chances = (np.arange(ADVICE_QUANTILES) + 0.5) / ADVICE_QUANTILES
    bands = action.groupby(np.searchsorted(edges, observed["previous"]))
    advice = np.array([band.quantile(chances, "nearest") for _, band in bands], np.float32)
    # A patient's records end, on average, half a gap before the records themselves do.
    followed = fit.visits.month[fit.visits.last]
    until, parts = followed + observed["gap"].median() / 2, []
    for draw in rng.choice(len(fit.draws), CHECK_COHORTS):
        positions = fit.pick(COHORT_SIZE // 2, rng, followed > 0)
        cohort = sampler.of_patients(draw, positions, rng)
        picks = rng.integers(ADVICE_QUANTILES, size=(sampler.visits, COHORT_SIZE))
        visits = jax.device_get(_follow_records(cohort, edges.astype(np.float32), advice, picks))
        kept = visits.month <= np.tile(until[positions], 2)
        previous = np.vstack([cohort.patients.outcome, visits.outcome[:-1]])
        parts.append(
            pd.DataFrame(
                {
                    "previous": previous[kept],
                    "gap": visits.gap[kept],
                    "outcome": visits.outcome[kept],
                }
            )
        )
    return pd.concat(parts).astype(float)


@compiled
def _follow_records(cohort: Cohort, edges: Array, advice: Array, picks: Array) -> Visit:
    return rollouts.follow(
        cohort,
        lambda visit, pick: advice[jnp.sum(edges[:, None] < visit.outcome, axis=0), pick],
        picks,
    )
