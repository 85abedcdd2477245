"""Fits and plans on synthetic data, judged by the model that made the data."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import spatial_dtr
from spatial_dtr.examples import designs
from spatial_dtr.spatial.model import effects
from spatial_dtr.spatial.model.fitting import fit_model
from spatial_dtr.spatial.model.sampling import sampler
from spatial_dtr.spatial.panel import build_panel
from spatial_dtr.spatial.planning.direct import direct_order
from spatial_dtr.spatial.planning.objective import ExpectedBurden
from spatial_dtr.spatial.planning.policies import FixedPlan

NAMES = [
    "intercept",
    "covariates",
    "own",
    "neighbours",
    "net",
    "net_covariates",
    "net_own",
    "net_neighbours",
    "noise",
    "spatial_correlation",
]


def fit_to(table, model="paper", **options):
    panel = build_panel(table, neighbours=designs.grid_neighbours())
    return panel, fit_model(panel, model, **options)


def standard_errors_off(fit, truth, names=NAMES):
    draws = {name: getattr(fit.dynamics, name) for name in names}
    return np.array(
        [
            (np.mean(values) - np.sum(getattr(truth, name))) / np.std(values)
            for name, values in draws.items()
        ]
    )


@pytest.mark.study
def test_posteriors_are_calibrated_on_the_published_design():
    errors = [
        standard_errors_off(
            fit_to(designs.published_design(seed).table)[1], designs.PUBLISHED_DYNAMICS
        )
        for seed in range(5)
    ]
    # About 25 independent normal errors: their root mean square has a standard error of 0.14.
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(1, abs=0.45)


@pytest.mark.study
def test_survey_counts_with_gaps_recover_the_truth():
    simulation, rng = designs.published_design(0), np.random.default_rng(0)
    table = simulation.table.assign(tested=rng.integers(200, 2000, len(simulation.table)))
    table["positive"] = rng.binomial(table["tested"], table.pop("prevalence"))
    table.loc[
        (table["year"] == 2022) | (rng.uniform(size=len(table)) < 0.1), ["tested", "positive"]
    ] = np.nan
    panel, fit = fit_to(table)
    assert np.abs(standard_errors_off(fit, simulation.dynamics)).max() < 4
    truth = simulation.table["prevalence"].to_numpy().reshape(6, -1)
    error, seen = np.abs(expit(fit.logit) - truth), ~np.isnan(panel.prevalence.T)
    assert error[seen].mean() < 0.85 * np.abs(panel.prevalence.T - truth)[seen].mean()
    assert error[~seen].mean() < 0.02


@pytest.mark.study
@pytest.mark.parametrize("model", ["paper", "extended"])
def test_the_plan_gets_most_of_the_best_gain_under_the_true_model(model):
    simulation, rng = designs.published_design(1), np.random.default_rng(0)
    plan = spatial_dtr.plan(
        simulation.table,
        neighbours=designs.grid_neighbours(),
        model=model,
        coverage=0.5,
        max_coverage=1,
        weight_draws=0,
    )
    futures = simulation.futures(plan.panel, 5)
    program = plan.problem.program
    truth = ExpectedBurden(futures.draw([0], rng, 100, True), program.supply, program.people)
    best = FixedPlan.buying(plan.policy.context, program, direct_order(program, truth)[0])
    fresh = futures.draw([0], rng, 200, mirrored=True)
    value = {
        name: expit(policy.simulate(plan.panel, fresh).logit).mean()
        for name, policy in (plan.policies | {"best": best}).items()
    }
    assert value["score"] < value["highest_first"] < value["even"]
    for name in ("score", "direct"):
        assert value["even"] - value[name] > 0.85 * (value["even"] - value["best"])


@pytest.mark.study
def test_a_prior_of_the_user_decides_when_coverage_never_varied():
    table = designs.published_design(2).table.assign(coverage=0.3)
    evidence = spatial_dtr.NetEvidence(0.6, 0.5, 0.7)
    effect = effects.net_effect(*fit_to(table, "extended", evidence=evidence))
    assert np.median(effect.prior) == pytest.approx(0.6, abs=0.01)
    assert np.median(effect.posterior) == pytest.approx(0.6, abs=0.04)
    assert effect.data_said_little and effect.share_harmful == 0


@pytest.mark.study
def test_slow_chains_run_longer_and_are_refused_if_that_is_not_enough(monkeypatch):
    table = designs.published_design(0).table
    transition = sampler.transition

    def shorten(step):
        monkeypatch.setattr(
            sampler, "transition", lambda *given: transition(*given[:2], step, 1, given[-1])
        )

    shorten(0.6)
    assert fit_to(table, max_draws=40_000)[1].mixing.draws > 1000
    shorten(0.01)
    with pytest.raises(spatial_dtr.ConvergenceError, match="not mixed after"):
        fit_to(table, max_draws=2000)


def test_the_same_seed_gives_the_same_fit():
    first, second = (fit_to(designs.published_design(0).table, seed=5)[1] for _ in range(2))
    np.testing.assert_array_equal(first.dynamics.net, second.dynamics.net)


def test_backtest_follows_the_protocol_and_never_sees_the_outcomes(small_country, small_backtest):
    zones, panel = small_country
    table, summary = small_backtest.table, small_backtest.summary()
    assert table["origin"].unique().tolist() == [2022]
    wide = panel.pivot(index="zone_id", columns="year", values="prevalence")
    assert summary["mae_no_change"] == pytest.approx(
        wide[[2023, 2024, 2025]].sub(wide[2022], axis=0).abs().mean(axis=None)
    )
    later = panel["year"] > 2022
    changed = panel.assign(
        prevalence=panel["prevalence"].mask(later, panel["prevalence"] / 2),
        temperature=panel["temperature"] + 9 * later,
    )
    again = spatial_dtr.backtest(changed, zones).table
    pd.testing.assert_frame_equal(
        again[["forecast", "low", "high"]], table[["forecast", "low", "high"]]
    )


def test_backtest_names_a_panel_that_is_too_short():
    with pytest.raises(spatial_dtr.InputError, match="6 years to fit"):
        spatial_dtr.backtest(
            designs.published_design(0).table, neighbours=designs.grid_neighbours()
        )
