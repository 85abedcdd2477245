"""Comparisons of scenarios, here and on a cluster."""

import subprocess
import sys
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import spatial_dtr
from spatial_dtr import InputError
from spatial_dtr.spatial.planning.scenarios import compare as scenarios

SWEEP = {"sweeps": {"budget_scale": [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.2]}}


@pytest.fixture
def rows(small_scenarios):
    return small_scenarios.table.set_index("scenario")


@pytest.fixture(scope="module")
def local_sweep(small_study):
    return spatial_dtr.compare_scenarios(**small_study, **SWEEP)


def test_more_budget_is_never_worse(small_scenarios, local_sweep):
    for curve in (small_scenarios.curve, local_sweep.curve):
        assert (curve["prevalence"].diff()[1:] <= 2 * curve["difference_se"][1:]).all()


def test_differences_are_paired_and_point_the_right_way(rows):
    cut, base = rows.loc["30% cut"], rows.loc["base"]
    assert cut["cost"] == pytest.approx(0.7 * base["cost"], rel=0.002)
    assert cut["difference"] == pytest.approx(cut["prevalence"] - base["prevalence"], abs=1e-6)
    spread = cut["difference_high"] - cut["difference_low"]
    assert (
        cut["difference_low"] > 0
        and spread < (base["prevalence_high"] - base["prevalence_low"]) / 2
    )
    assert (rows.loc[["net effect 50%", "price 150%"], "difference_low"] > 0).all()
    averted = rows.loc["budget 0%", "infected"] - base["infected"]
    assert base["cost_per_averted"] == pytest.approx(base["cost"] / averted, rel=1e-4)


def test_the_base_is_the_plan_of_the_same_study(small_scenarios, small_study):
    pd.testing.assert_frame_equal(spatial_dtr.plan(**small_study).table, small_scenarios.base.table)


def test_a_little_less_than_the_least_budget_misses_the_target(small_scenarios, small_study, rows):
    target = small_scenarios.target
    assert rows.loc["target", "prevalence"] <= target["prevalence"] + 1e-7
    less = small_study | {"budget": {"money": 0.98 * rows.loc["target", "cost"]}}
    assert spatial_dtr.plan(**less).evaluations["score"].value > target["prevalence"]


def test_the_zones_that_lose_add_up_to_the_cut(small_scenarios, rows):
    zones = small_scenarios.zones.query("scenario == '30% cut'")
    assert zones["cost_change"].sum() == pytest.approx(rows.loc["30% cut", "cost_change"])
    assert (zones.query("coverage_change < -0.1")["prevalence_change"] > 0).all()


def test_an_own_plan_is_followed_and_what_it_breaks_is_said(small_scenarios, small_study, rows):
    table = small_scenarios.plans["Our draft"].table
    assert table.query("year in (2026, 2029)")["coverage"].to_numpy() == pytest.approx(
        0.75, abs=0.01
    )
    assert "It breaks the budget" in rows.loc["Our draft", "problem"]
    again = {"name": "again", "own_plan": small_scenarios.base.table[["zone_id", "year", "nets"]]}
    result = spatial_dtr.compare_scenarios(**small_study, scenarios=[again]).table.iloc[1]
    assert (
        abs(result["difference"]) < 1e-7
        and result["cost_change"] == 0
        and pd.isna(result["problem"])
    )


def test_an_own_plan_is_read_by_names_under_the_headers_given(small_study):
    zones = small_study["zones"]
    table = pd.DataFrame({"Commune": zones["name"], "An": 2027, "Besoin": 5000, "PBO": "x"})
    own = {"name": "own", "own_plan": table, "own_columns": {"nets": "Besoin"}}
    result = spatial_dtr.compare_scenarios(**small_study, scenarios=[own])
    bought = result.plans["own"].table.query("nets > 0")
    assert bought[["year", "net_type", "nets"]].values.tolist() == [[2027, "pbo", 5000]] * 40


def test_a_sweep_may_be_infeasible_and_a_target_out_of_reach(small_study):
    result = spatial_dtr.compare_scenarios(
        **small_study,
        min_coverage=0.3,
        sweeps={"budget_scale": [0.1], "climate": [{"temperature": 0}, {"temperature": 2}]},
        target={"prevalence": 0.01},
    )
    rows = result.table.set_index("scenario")
    assert (
        "the floor of 30%" in rows.loc["budget 10%", "problem"] and result.target["scale"] is None
    )
    assert rows.loc["climate temperature +0", "difference"] == 0
    slope = small_study["fit"].dynamics.covariates[:, 0].mean()
    assert rows.loc["climate temperature +2", "difference"] * slope > 0


@pytest.mark.parametrize(
    ("scenario", "cause"),
    [
        ({"name": "a", "horizon": 2}, "which all scenarios share"),
        ({"name": "a", "budgit": {}}, "nearest is 'budget'"),
        ({"name": "base"}, "Two scenarios are called"),
        ({"min_coverage": 0.1}, "has no name"),
        ({"name": "a", "min_coverage": 0.79}, "In the scenario 'a': These cannot all hold"),
        (
            {"name": "a", "own_plan": pd.DataFrame({"zone_id": ["Z001"], "nets": [5]})},
            r"lacks '[\w ]+ \(Z002\)'",
        ),
        ({"name": "a", "own_columns": {"zone": "x"}}, "columns of an `own_plan`"),
        ({"name": "a", "own_plan": 1, "own_columns": {"zones": "x"}}, "nearest is 'zone'"),
        ({"name": "a", "own_plan": 1, "own_columns": {"nets": "x", "share": "y"}}, "only one of"),
    ],
)
def test_a_mistake_in_a_scenario_is_named(small_study, scenario, cause):
    with pytest.raises(InputError, match=cause):
        spatial_dtr.compare_scenarios(**small_study, scenarios=[scenario])


def test_an_interrupted_sweep_resumes_and_uses_nothing_stale(
    small_study, local_sweep, tmp_path, monkeypatch
):
    def interrupt(stage, done, total):
        if stage == scenarios.STAGE and done == 4:
            raise KeyboardInterrupt

    arguments = small_study | SWEEP | {"checkpoints": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        spatial_dtr.compare_scenarios(**arguments, progress=interrupt)
    solved, solve = [], scenarios._solve
    monkeypatch.setattr(scenarios, "_solve", lambda *given: solved.append(1) or solve(*given))
    pd.testing.assert_frame_equal(
        spatial_dtr.compare_scenarios(**arguments).table, local_sweep.table
    )
    assert len(solved) == 9 - 4
    spatial_dtr.compare_scenarios(**small_study, checkpoints=tmp_path, net_effect=0.9)
    assert len(solved) == 9 - 4 + 1


def test_a_cluster_that_loses_a_worker_gives_the_local_results(
    small_study, mix_study, local_sweep, tmp_path
):
    mixes = mix_study | {"sweeps": {"budget_scale": [0.6]}, "weight_draws": 2}
    with ExitStack() as stack:
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
        address = stack.enter_context(LocalCluster(n_workers=0, **options)).scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--nthreads", "1", "--host", "127.0.0.1", "--no-dashboard"]
        workers = [stack.enter_context(subprocess.Popen(command, cwd=tmp_path)) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.kill)
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        busy = []

        def kill_one(stage, done, total):
            if stage == scenarios.STAGE and done == 1:
                busy.extend(map(len, client.processing().values()))
                workers[0].kill()

        result = spatial_dtr.compare_scenarios(
            **small_study, **SWEEP, scheduler=address, progress=kill_one
        )
        assert len(busy) == 2 and all(busy) and workers[0].poll() and workers[1].poll() is None
        remote = spatial_dtr.compare_scenarios(**mixes, scheduler=address)
        chances = remote.base.reasons
    local = spatial_dtr.compare_scenarios(**mixes)
    pd.testing.assert_frame_equal(remote.table, local.table, check_exact=True)
    pd.testing.assert_frame_equal(chances, local.base.reasons, check_exact=True)
    pd.testing.assert_frame_equal(result.table, local_sweep.table, check_exact=True)
    pd.testing.assert_frame_equal(result.base.reasons, local_sweep.base.reasons, check_exact=True)


def test_a_saved_target_is_not_reused_for_a_budget_written_another_way(small_study, tmp_path):
    money = small_study["budget"]["money"]
    study = small_study | {"horizon": 1, "weight_draws": 0, "target": {"prevalence": 0.385}}
    costs = [
        spatial_dtr.compare_scenarios(**study | {"budget": budget}, checkpoints=tmp_path)
        .plans["target"]
        .table["cost"]
        .sum()
        for budget in ({"money": money}, {"money": money / 2, "scale": 2})
    ]
    assert costs[0] > 0 and costs[1] == pytest.approx(costs[0], rel=0.01)


def test_a_sweep_of_coverage_gives_the_amounts_that_it_names(small_study):
    study = small_study | {"budget": {"scale": 0.5}, "coverage": "40%", "net_types": None}
    plans = spatial_dtr.compare_scenarios(**study, sweeps={"budget": [0.4]}).plans
    spent = [plan.evaluations["score"].cost for plan in plans.values()]
    assert spent == pytest.approx([0.2, 0.4], abs=1e-4)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"scenarios": [{"name": "a", "floors": 0.2}]}, "'a': floors"),
        ({"scenarios": [{"name": "a", "min_coverage": [1]}]}, "'a': min_coverage"),
        ({"scenarios": [{"name": "a", "smoothing": []}]}, "'a': smoothing is"),
        ({"net_types": {"standrd": {"price": 3}}}, "'standrd' has no effect"),
        ({"budget": {"money": 0}, "target": {"prevalence": 0.3}}, "Give one above 0"),
    ],
)
def test_a_key_that_could_not_work_is_named(small_study, keys, message):
    with pytest.raises(InputError, match=message):
        spatial_dtr.compare_scenarios(**small_study | keys)
