"""Forecasts that settle, and zones with little or no malaria."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import spatial_dtr
from spatial_dtr.spatial.model import damping
from spatial_dtr.spatial.model.endemic import endemic_zones
from spatial_dtr.spatial.model.futures import DAMPING_DRAWS, FutureSampler, simulate_schedule
from spatial_dtr.spatial.panel import build_panel

YEARS = 12


def calm_course(plan, latest, coverage, count=500):
    """[years, draws, zones] the change in the logit without its shift."""
    sampler = FutureSampler(plan.panel, plan.fit.dynamics, latest, YEARS)
    draws = np.linspace(0, len(sampler) - 1, count).astype(int)
    course = simulate_schedule(sampler.calm(draws), np.tile(coverage, (YEARS, 1)))
    return course.logit - latest.state.logit[draws]


def test_damping_bounds_the_course_and_keeps_the_effect_of_nets(small_plan):
    latest, recent = small_plan.fit.latest, small_plan.panel.coverage[:, -3:].mean(axis=1)
    rising = latest._replace(zone_effect=latest.zone_effect + 0.2)
    free, damped, free_bare, damped_bare = (
        calm_course(small_plan, each, coverage)
        for coverage in (recent, 0 * recent)
        for each in (rising._replace(trend_weight=None), rising)
    )
    assert free[-1].mean() > 1.5 * damping.GREATEST_CHANGE > 1.5 * damped[-1].mean()
    # The damping is worked out on some of the draws. The rest agree within its standard error.
    own = calm_course(small_plan, rising, recent, DAMPING_DRAWS)
    settled, last_change = (own[-1] - own[-2]).mean(), (damped[-1] - damped[-2]).mean(axis=1)
    assert abs(settled) < 0.02
    assert abs(last_change.mean() - settled) < 3 * last_change.std() / DAMPING_DRAWS**0.5
    assert (damped_bare - damped).mean() == pytest.approx((free_bare - free).mean(), rel=0.15)


def test_damping_adds_the_same_shocks_to_every_future(small_plan):
    fit, draws = small_plan.fit, np.arange(20)
    free, damped = (
        FutureSampler(small_plan.panel, fit.dynamics, each, 5).draw(draws, np.random.default_rng(0))
        for each in (fit.latest._replace(trend_weight=None), fit.latest)
    )
    added = np.asarray(damped.shocks - free.shocks)
    assert np.abs(added).max() > 1e-3 and np.ptp(added, axis=1).max() < 1e-6


def test_a_zone_that_broke_from_its_course_is_not_carried_on():
    shocks = np.random.default_rng(0).normal(size=(10, 200))
    shocks[-1, :2] = 7, 0.5
    weight = damping.trend_weight(shocks)
    assert weight[0] < 0.05 and weight[1] > 0.99 and weight.mean() > 0.95


@pytest.mark.study
def test_free_and_very_low_zones_stay_so_and_do_not_spoil_the_fit(small_country, small_plan):
    zones, table = small_country
    ids = small_plan.panel.ids
    scale = table["zone_id"].map({**dict.fromkeys(ids[:12], 0.0), ids[12]: 3e-4}).fillna(1)
    plan = spatial_dtr.plan(
        table.assign(prevalence=table["prevalence"] * scale), zones, weight_draws=0
    )
    rows, now = plan.table.set_index("zone_id"), plan.panel.prevalence[12, -1]
    assert rows.loc[ids[:12], "prevalence_high"].max() < 1e-5
    assert rows.loc[ids[:12], "coverage"].max() < 1e-6
    assert rows.loc[ids[12], "prevalence"].between(now / 3, 3 * now).all()
    assert plan.fit.mixing.shortfall <= 1
    assert (
        plan.net_effect.next_year.low
        < small_plan.net_effect.next_year.mean
        < plan.net_effect.next_year.high
    )
    assert any("No malaria was ever found" in note for note in plan.summary()["notes"])


def test_what_counts_as_free_of_malaria(small_country):
    zones, table = small_country
    ids = sorted(zones["id"])
    table = table.assign(tested=np.nan, positive=np.nan, cases=50.0)
    rows = [table["zone_id"] == each for each in ids[:4]]
    table.loc[rows[0] | rows[1], "prevalence"] = 0
    table.loc[rows[2] | rows[3], "prevalence"] = np.nan
    table.loc[rows[2], ["tested", "positive"]] = 300, 0
    table.loc[rows[0] | rows[2] | rows[3], "cases"] = 0
    panel = build_panel(table, zones=zones)
    assert endemic_zones(panel)[:5].tolist() == [False, True, True, False, True]
    with pytest.raises(spatial_dtr.InputError, match="No zone has any malaria"):
        endemic_zones(
            replace(panel, logit=0 * panel.logit - 12.2, cases=None).of_zones(np.arange(40) < 3)
        )


def test_one_zero_count_or_a_map_against_a_survey_does_not_make_a_zone_free(small_country):
    zones, table = small_country
    ids = zones["id"].sort_values().to_numpy()
    counts = table[table["year"] == 2025].drop(columns="prevalence")
    counts = counts.assign(cases=5000 * (counts["zone_id"] != ids[0]))
    assert endemic_zones(build_panel(counts, zones=zones)).all()

    table = table.assign(prevalence=table["prevalence"] * ~table["zone_id"].isin(ids[:3]))
    surveys = pd.DataFrame({"area": [ids[0]], "year": 2025, "tested": 400, "positive": 50})
    panel = build_panel(table.assign(modelled=True), zones=zones, surveys=surveys)
    assert endemic_zones(panel)[:4].tolist() == [True, False, False, True]


@pytest.mark.study
def test_nayala_stays_near_its_recent_level_with_a_widening_interval(shared_data):
    table = spatial_dtr.read_table(shared_data.parent / "cases/model/runaway-forecast/panel.csv")
    zones = spatial_dtr.read_zones(shared_data / "burkina_provinces/zones.gpkg")
    planner = spatial_dtr.Planner(table, zones)
    panel, fit = planner.panel_for(planner.study), planner.fit
    futures = FutureSampler(panel, fit.dynamics, fit.latest, 3).draw(
        range(500), np.random.default_rng(0)
    )
    logit = simulate_schedule(futures, np.tile(panel.coverage[:, -1], (3, 1))).logit
    low, median, high = expit(
        np.quantile(logit[..., panel.names.index("Nayala")], [0.05, 0.5, 0.95], 1)
    )
    assert ((median > 0.166) & (median < 0.304)).all()  # its range in the last four years
    assert (np.diff(high - low) > 0).all()
