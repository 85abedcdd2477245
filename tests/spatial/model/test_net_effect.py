"""What may and may not count as evidence on nets. The data are synthetic."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from spatial_dtr import NetEvidence
from spatial_dtr.spatial.model import net_terms
from spatial_dtr.spatial.model.effects import Estimate, net_effect
from spatial_dtr.spatial.model.fitting import fit_model
from spatial_dtr.spatial.model.futures import FutureSampler, simulate_schedule
from spatial_dtr.spatial.model.history import history_of
from spatial_dtr.spatial.model.incidence import POWER
from spatial_dtr.spatial.panel import build_panel


def width(draws):
    return Estimate.of(draws).high - Estimate.of(draws).low


def calm_logit(panel, fit, coverage, latest=None):
    futures = FutureSampler(panel, fit.dynamics, latest or fit.latest, 3).calm(np.arange(fit.draws))
    return simulate_schedule(futures, np.tile(coverage, (3, 1))).logit


def test_the_default_prior_gives_the_trials_fall_in_cases(small_plan):
    """The trials found 0.55 (0.48 to 0.64), read here as two years at 75% use and 40% infected."""
    draws = net_terms.prior_draws(history_of(small_plan.panel), 4000, 0)
    kept, use = draws.own + draws.neighbours, 0.75
    first = draws.shift * use * (1 - draws.shift_delay) * (1 - draws.shift_carry)
    second = draws.shift * use + draws.shift_carry * (first - draws.shift * use)
    change = np.array([first + draws.net * use, second + draws.net * use * (1 + kept)])
    ratio = ((expit(logit(0.4) + change) / 0.4) ** POWER).mean(axis=0)
    assert 0.48 < np.median(ratio) < 0.64


@pytest.mark.parametrize("prevalence", [0.001, 0.3, 0.8])
def test_the_default_evidence_is_one_odds_ratio_at_every_level(prevalence):
    centre, scale = NetEvidence.from_trials(prevalence).in_logits(prevalence)
    assert (centre, 1.96 * scale) == pytest.approx((1.3, 0.7))


@pytest.mark.study
def test_a_modelled_map_leaves_the_effect_as_the_prior_has_it(small_country, small_plan):
    zones, table = small_country
    panel, measured = build_panel(table.assign(modelled=True), zones=zones), small_plan
    fit = fit_model(panel)
    effect = net_effect(panel, fit)
    assert width(measured.net_effect.posterior) < 0.7 * width(effect.prior)
    # The ends of an interval from 500 draws of this prior have errors of 4% of its width.
    assert width(effect.posterior) == pytest.approx(width(effect.prior), rel=0.17)
    assert effect.data_said_little and fit.own_share["net_effect"] == 0
    np.testing.assert_allclose(fit.latest.state.logit, measured.fit.latest.state.logit, atol=1e-5)
    assert any("not counted as evidence" in note for note in fit.notes)


@pytest.mark.study
def test_measured_values_among_modelled_ones_are_still_evidence(small_country):
    zones, table = small_country
    panel = build_panel(table.assign(modelled=table["year"] == 2017), zones=zones)
    effect = net_effect(panel, fit_model(panel))
    assert width(effect.posterior) < 0.7 * width(effect.prior)


@pytest.mark.study
def test_spraying_that_came_with_the_nets_is_not_credited_to_them(small_country, small_plan):
    zones, table = small_country
    sprayed = (table["coverage"] > table["coverage"].quantile(0.7)) * 0.9
    table = table.assign(prevalence=expit(logit(table["prevalence"]) - 0.8 * sprayed))
    truth = Estimate.of(small_plan.net_effect.posterior)
    found = {}
    for name, rows in {"unknown": table, "known": table.assign(irs=sprayed)}.items():
        panel = build_panel(rows, zones=zones)
        fit = fit_model(panel)
        found[name] = net_effect(panel, fit).posterior.mean()
    assert truth.low < found["known"] < truth.high < found["unknown"]
    assert fit.other_falls["irs"].mean() == pytest.approx(0.8, abs=4 * fit.other_falls["irs"].std())


def test_coverage_known_by_area_widens_forecasts_and_moves_nothing_else(small_plan):
    fit, area = small_plan.fit, np.where(np.arange(40) < 30, np.arange(40) // 10, -1)
    panel = replace(small_plan.panel, coverage_area=area)
    latest = net_terms.with_uncertain_coverage(
        fit.dynamics, fit.latest, panel, np.random.default_rng(0)
    )
    gap = latest.state.coverage - fit.latest.state.coverage
    np.testing.assert_allclose(latest.state.logit, fit.latest.state.logit, atol=1e-6)
    np.testing.assert_allclose(np.average(gap[:, :10], 1, panel.population[:10]), 0, atol=1e-6)
    assert (np.abs(latest.state.coverage - 0.5) <= 0.5 + 1e-6).all()
    assert not gap[:, 30:].any() and 0.1 < gap[:, :30].std() < 0.17
    before, after = (calm_logit(panel, fit, panel.coverage[:, -1], each) for each in (None, latest))
    assert after[-1, :, :30].var(axis=0).mean() > before[-1, :, :30].var(axis=0).mean()
