"""One problem gives one plan, however it is spelt."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr import InfeasibleError, InputError, Planner
from spatial_dtr.core.schema import about, options_of
from spatial_dtr.spatial.planning import planner as planner_module
from spatial_dtr.spatial.planning import score_search, solution
from spatial_dtr.spatial.planning.scenarios.targets import least_budget
from spatial_dtr.spatial.planning.scenarios.variants import Target
from spatial_dtr.spatial.planning.study.schema import Study

COUNTING = {"nets", "net_types", "campaigns"}  # naming any of these makes a study count nets


@pytest.fixture(scope="module")
def country(small_country, small_plan):
    zones, panel = small_country
    return {"panel": panel, "zones": zones, "fit": small_plan.fit, "weight_draws": 0}


@pytest.fixture(scope="module")
def planner(country):
    return Planner(**country)


def coverage(plan):
    return plan.table["coverage"].to_numpy().reshape(plan.study.horizon, -1)


def random_problem(seed, zones):
    rng = np.random.default_rng(seed)
    money = round(rng.uniform(1.0, 2.6) * zones["population"].sum())
    budget = {"budget": {"money": money}} if seed % 2 else {"coverage": rng.uniform(0.25, 0.6)}
    extras = [
        {},
        {"min_coverage": 0.1},
        {"policy": "direct"},
        {"whole_zones": True},
        {"caps": [{"province": "Alpha", "coverage": 0.3}], "objective": "prevalence"},
        {"policy": "direct", "exclusions": [{"zones": ["Z003"]}]},
    ]
    return budget | extras[seed]


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=[pytest.mark.study] * (n > 1)) for n in range(6)]
)
def test_every_spelling_of_a_problem_gives_the_same_plan(seed, country, planner, run, tmp_path):
    keys = random_problem(seed, country["zones"])
    plan = spatial_dtr.plan(**country, **keys)
    typed_out = plan.study.model_dump(exclude=None if "budget" in keys else COUNTING)
    typed_out |= {
        "objective": plan.problem.objective,
        "max_coverage": plan.limits.cap,
        "start": 2026,
        "model": "extended",
    }
    others = [
        planner.plan(**keys),
        Planner(**country | typed_out).plan(),
        spatial_dtr.compare_scenarios(**country, **keys).base,
    ]
    for other in others:
        np.testing.assert_allclose(coverage(other), coverage(plan), atol=1e-3)
    if seed > 1:
        return
    country["zones"].to_file(tmp_path / "zones.gpkg")
    country["panel"].to_csv(tmp_path / "panel.csv", index=False)
    country["fit"].save(tmp_path / "fit.nc")
    files = {"zones": "zones.gpkg", "panel": "panel.csv", "fit": "fit.nc", "weight_draws": 0}
    flagged = next(key for key in keys if key != "budget")
    lines = [f"{key} = {as_toml(each)}" for key, each in (files | keys).items() if key != flagged]
    (tmp_path / "study.toml").write_text("\n".join(lines))
    flag = "--" + flagged.replace("_", "-"), keys[flagged]
    assert run("plan", tmp_path / "study.toml", *flag, "--out", tmp_path / "out")[0] == 0
    written = pd.read_csv(tmp_path / "out/plan.csv")["coverage"]
    np.testing.assert_allclose(written, coverage(plan).ravel(), atol=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_a_limit_that_never_binds_does_not_move_the_plan(seed, country, planner):
    keys, zones = random_problem(seed, country["zones"]), country["zones"]
    plan = planner.plan(**keys)
    idle = [{"max_change": 0.81}, {"caps": [*keys.get("caps", []), {"coverage": 0.85}]}]
    simulated = plan.policy.simulate(plan.panel, plan.solution.futures.fresh_futures).coverage
    if (most := simulated.max(axis=(0, 1))).min() < 0.6:
        cap = {"zones": zones["id"].iloc[most.argmin()], "coverage": most.min() + 0.01}
        idle.append({"caps": [*keys.get("caps", []), cap]})
    if "budget" in keys:
        spent = plan.table.groupby("province")["cost"].sum()
        idle += [
            {"envelopes": [{"province": spent.idxmax(), "at_most": spent.max() + 1}]},
            {"budget": keys["budget"] | {"nets": plan.table["nets"].sum() + 1e5}},
            {
                "floors": [
                    {
                        "zones": zones["id"].iloc[coverage(plan)[0].argmax()],
                        "coverage": 0.5,
                        "years": 2026,
                    }
                ]
            },
        ]
    for limit in idle:
        np.testing.assert_allclose(
            coverage(planner.plan(**keys | limit))[0], coverage(plan)[0], atol=1e-3
        )


def test_a_limit_that_binds_in_any_future_is_obeyed_in_all_of_them(planner):
    capped = planner.plan(caps={"province": "Alpha", "coverage": 0.3})
    futures, inside = (
        capped.solution.futures.fresh_futures,
        capped.problem.places.provinces == "Alpha",
    )
    for name in ("score", "highest_first", "direct", "even"):
        simulated = capped.policies[name].simulate(capped.panel, futures).coverage
        assert simulated[..., inside].max() <= 0.3 + 1e-6
    assert capped.is_yearly and coverage(planner.plan())[0, inside].max() > 0.3
    steady = planner.plan(max_change=0.1)
    changes = np.diff([steady.panel.coverage[:, -1], *coverage(steady)], axis=0)
    assert not steady.is_yearly and np.abs(changes).max() == pytest.approx(0.1, abs=1e-6)


def test_planning_again_does_only_the_work_that_is_asked_for(country, monkeypatch):
    fits, searches, direct = [], [], solution.direct_order
    monkeypatch.setattr(
        planner_module, "fit_model", lambda *_, **__: fits.append(1) or country["fit"]
    )
    monkeypatch.setattr(
        solution, "direct_order", lambda *given: searches.append(1) or direct(*given)
    )
    planner = Planner(**country | {"fit": None}, coverage=0.3)
    with pytest.raises(InfeasibleError):
        planner.plan(min_coverage=0.5)
    assert not fits
    more, first = planner.plan(coverage=0.5), planner.plan()
    assert (first.limits.budget, more.limits.budget) == (0.3, 0.5)
    assert more.solution.futures is first.solution.futures and (fits, searches) == ([1], [])
    assert first.gains["even"].mean > 0 and searches == [1]
    assert planner.plan(horizon=1).table["year"].nunique() == 1 and fits == [1]
    planner.plan(seed=1, horizon=1)
    assert fits == [1, 1]


def test_a_table_that_is_edited_later_does_not_reach_the_planner(country):
    panel = country["panel"].copy()
    planner = Planner(**country | {"panel": panel}, horizon=1)
    panel["coverage"] = 0.0
    assert planner.plan(features=["prevalence"]).limits.budget > 0.3


@pytest.mark.parametrize("is_tied", [False, True])
def test_the_search_improves_on_a_poor_start_with_either_solver(is_tied, planner, monkeypatch):
    monkeypatch.setattr(score_search, "EXACT_EVALUATIONS", 30)
    keys = {"max_change": 1} if is_tied else {}
    problem = planner.problem(Study(**keys, horizon=5))
    futures = planner.futures_for(problem.study)
    search = solution.ScoreSearch(problem, problem.program.strict, futures.training_futures)
    good, even = search.start, search.parameters(0 * search.start[:-1], 0)
    poor = search.parameters(np.roll(good[:-1], 1), 0.02)
    vars(search).update(start=poor, _gain_of_start=0.0)
    policy = search.best("gradient", np.random.default_rng(0))
    found = search.value(search.parameters(policy.score.weights, policy.score.smoothing))
    assert search.value(poor) - found > 0.5 * (search.value(poor) - search.value(good))
    assert search.value(good) < search.value(even) - 0.002


def test_a_search_that_is_stuck_at_its_start_still_matches_prevalence_alone(planner):
    problem = planner.problem(Study(features=["prevalence", "trend"], horizon=5))
    futures = planner.futures_for(problem.study)
    search = solution.ScoreSearch(problem, problem.program.strict, futures.training_futures)
    highest, lowest = (search.parameters(np.array([sign, 0.0]), 0.02) for sign in (1, -1))
    vars(search).update(start=lowest, _gain_of_start=1e6)  # so that leaving it costs too much
    score = search.best("gradient", np.random.default_rng(0)).score
    found = search.value(search.parameters(score.weights, score.smoothing))
    assert found <= search.value(highest) + 1e-6 < search.value(lowest) - 0.002


def test_nets_with_no_effect_leave_every_policy_at_the_prevalence_of_none(planner):
    values = [each.value for each in planner.plan(net_effect=0).evaluations.values()]
    np.testing.assert_allclose(values, values[-1], atol=1e-6)


def test_policies_are_judged_on_draws_that_they_were_not_learned_on(small_plan):
    sets, own = small_plan.solution.futures, small_plan.fit.dynamics.own
    learned, judged = (
        np.ravel(each.dynamics.own) for each in (sets.training_futures, sets.fresh_futures)
    )
    assert len(judged) == 400 and np.isin(judged, learned).mean() < 0.1  # a chain can stand still
    # A random hundred would be a tenth of a standard deviation out, on average.
    assert abs(learned.mean() - own.mean()) < 0.05 * own.std() < 0.0625 * learned.std()


def test_each_direct_plan_is_the_best_for_its_own_objective(planner):
    plans = [planner.plan(policy="direct", objective=each) for each in ("infected", "prevalence")]
    by_zone = [each.table.groupby("zone_id")["prevalence"].mean() for each in plans]
    by_people = [np.average(each, weights=plans[0].panel.population) for each in by_zone]
    assert by_people[0] < by_people[1] - 1e-3 and by_zone[1].mean() < by_zone[0].mean() - 1e-3


def test_a_saved_policy_keeps_its_budget_and_its_limits_on_a_later_table(country, planner):
    panel, people = country["panel"], country["zones"]["population"].to_numpy()[::-1]
    last = panel[panel["year"] == 2025].sort_values("zone_id")
    later = pd.concat([panel, last.assign(year=2026, coverage=0.0, population=people)])
    plan = planner.plan(coverage=0.4, max_change=0.81, caps={"province": "Alpha", "coverage": 0.3})
    for name in ("score", "direct", "even", "highest_first"):
        decided = plan.policies[name].decide(later)
        assert np.average(decided, weights=people) == pytest.approx(0.4, abs=1e-6)
    limits = [
        replace(each, low=-0.5, high=0.5) if each.quantity == "change" else each
        for each in plan.policy.program.limits
    ]
    steadier = replace(plan.policy, program=replace(plan.policy.program, limits=limits))
    assert steadier.decide(later).max() == pytest.approx(0.5, abs=1e-6)


def test_an_excluded_zone_has_no_chance_of_funding(small_plan, planner):
    zone = small_plan.reasons["chance_funded"].where(small_plan.reasons["coverage"] == 0).idxmax()
    assert small_plan.reasons["chance_funded"][zone] > 0
    assert (
        planner.plan(exclusions={"zones": zone}, weight_draws=8).reasons["chance_funded"][zone] == 0
    )


def test_options_cannot_be_changed_behind_the_planner(country):
    budget = {"money": 3e6}
    planner = Planner(**country, budget=budget)
    budget["money"] = 1.0
    assert planner.plan(coverage=None).table["cost"].sum() == pytest.approx(3e6, rel=1e-3)


def test_benefit_follows_the_effect_of_the_nets(country, planner):
    """With no nets bought, the slope is taken at the same point."""
    full, half = (planner.plan(coverage=0, net_effect=each).reasons for each in (1, 0.5))
    np.testing.assert_allclose(half["benefit"], full["benefit"] / 2, rtol=1e-5)
    keys = {"budget": {"money": 0}, "net_types": {"pbo": {"effect": 1.25}}}
    standard, pbo = (planner.plan(**keys, nets={"type": t}).reasons for t in ("standard", "pbo"))
    np.testing.assert_allclose(pbo["benefit"], 1.25 * standard["benefit"], rtol=1e-5)


def test_a_target_is_reached_from_budgets_too_small_for_one_zone(country, planner):
    keys = {"whole_zones": True, "horizon": 3}
    money = country["zones"]["population"].sum()
    aim = planner.plan(budget={"money": money}, **keys).evaluations["score"].value
    tiny = planner.plan(budget={"money": 1000}, **keys)
    assert not tiny.table["nets"].any()
    found = least_budget(tiny.problem, Target(prevalence=aim + 1e-6), tiny.solution.futures)
    assert 1000 * found["scale"] == pytest.approx(money, rel=0.1)


def test_values_that_differ_in_a_sign_are_different_places(country):
    zones = country["zones"].assign(stratum=["<5%"] * 3 + [">5%"] * 37)
    planner = Planner(**country | {"zones": zones}, horizon=1, min_coverage=0.1)
    assert (coverage(planner.plan(exclusions={"where": {"stratum": "<5%"}})) == 0).sum() == 3


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"coverage": 0.9}, "cannot be spent"),
        (
            {"coverage": 0.1, "min_coverage": 0.2},
            "10% mean coverage for 2026; the floor of 20%.*Raise it to 20",
        ),
        ({"coverage": 50}, "share from 0 to 1"),
        ({"coverage": float("nan")}, "share from 0 to 1"),
        ({"coverage": 0.3, "min_coverage": 0.6, "max_coverage": 0.4}, "floor of 60%; and the cap"),
    ],
)
def test_impossible_limits_are_named(planner, keys, cause):
    with pytest.raises(InputError, match=cause):
        planner.plan(**keys)


def test_the_help_shows_each_flag_of_the_schema_with_its_default(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    for command in ("plan", "scenarios"):
        text = run(command, "--help")[1]
        for _, field in options_of(Study):
            assert (field.description in text) or not about(field).flag
        assert "years to plan. Default: 5." in text


def test_a_fit_may_be_given_as_the_folder_that_holds_it(small_country, small_plan, tmp_path):
    small_plan.fit.save(tmp_path / "fit.nc")
    zones, panel = small_country
    again = Planner(panel, zones, fit=tmp_path, synthetic=True).plan()
    pd.testing.assert_frame_equal(again.table, small_plan.table)
