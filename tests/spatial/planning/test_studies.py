"""Plans under a study's budget and promises, checked from their published tables."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr import InfeasibleError, InputError
from spatial_dtr.allocation.supply import share_kept
from spatial_dtr.allocation.terms import RIDGE
from spatial_dtr.spatial.planning.direct import direct_order
from spatial_dtr.spatial.planning.objective import ExpectedBurden
from spatial_dtr.spatial.planning.places import Places
from spatial_dtr.spatial.planning.study.place import Place

YEARS = np.arange(2026, 2031)


def by_year(plan, column):
    return plan.table.pivot(index="year", columns="zone_id", values=column).to_numpy()


def could_take_a_bale(funding):
    """Flat: each fund could pay for it, and its zone is further than rounding from every limit."""
    program, purchase = funding.program.at(funding.purchase), funding.purchase
    bale = np.broadcast_to(program.supply.bale, purchase.shape).ravel()
    # A new campaign is never of a worse type than the last listed, which is the best for its price.
    is_best = np.arange(purchase.shape[2]) == purchase.shape[2] - 1
    could = ((purchase > 0) | (is_best & ~purchase.any(axis=2, keepdims=True))).ravel()
    for rows in program.rows:
        use, room = rows.matrix.toarray() * bale, -rows.excess(purchase)[:, None]
        needed = use if rows.zones is None else np.abs(use).sum(axis=1, keepdims=True)
        could &= ((use <= 0) | (needed < room - 1e-9)).all(axis=0)
    return could


def random_study(rng, zones):
    people, provinces = zones["population"].sum(), rng.permutation(zones["province"].unique())
    in_total = rng.random() < 0.5
    key = rng.choice(["money", "nets"]) + ("" if in_total else "_per_year")
    a_year = rng.uniform(0.27, 0.36) * people * (3.6 if "money" in key else 1)
    return {
        "budget": {key: a_year * (5 if in_total else 1)},
        "campaigns": {"every": int(rng.integers(1, 4)) if in_total else 1},
        "nets": {
            "type": [["standard"], ["pbo"], ["standard", "pbo"]][rng.integers(3)],
            "per_bale": int(rng.choice([1, 50, 400])),
            "routine": rng.choice([0, 0.02]),
            "delivery": "delivery",
        },
        "min_coverage": rng.uniform(0.1, 0.3),
        "max_change": rng.uniform(0.25, 0.5),
        "caps": [{"province": provinces[0], "coverage": 0.6}],
        "locks": [{"zones": list(zones["id"][:2]), "coverage": 0.5}],
        "exclusions": [{"zones": zones["id"][5]}],
        "envelopes": [
            {"province": provinces[1], "at_most": 1.2 * people, "at_least": 0.1 * people}
        ],
        "objective": rng.choice(["infected", "prevalence", "equity"]),
        "policy": rng.choice(["score", "direct"]),
    }


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=[pytest.mark.study] * (n > 3)) for n in range(10)]
)
def test_every_promise_holds_in_whole_bales(small_study, seed):
    rng = np.random.default_rng(seed)
    zones = small_study["zones"].assign(delivery=rng.uniform(1, 2, 40))
    study = random_study(rng, zones)
    plan = spatial_dtr.plan(**small_study | study | {"zones": zones, "weight_draws": 0})
    nets, routine, cost = (by_year(plan, name) for name in ("nets", "routine_nets", "cost"))
    per_bale, people = study["nets"]["per_bale"], by_year(plan, "population")
    np.testing.assert_array_equal(by_year(plan, "bales") * per_bale, nets)
    assert (routine >= study["nets"]["routine"] * people).all()
    first = study["nets"]["type"][0]
    price = {"standard": 2.02, "pbo": 2.63, "": 0}
    bought = (nets - routine) * np.vectorize(price.get, otypes=[float])(by_year(plan, "net_type"))
    np.testing.assert_allclose(
        cost, bought + routine * price[first] + nets * zones["delivery"].to_numpy()
    )

    # Those whom a campaign serves have its nets and later routine ones. The others keep theirs.
    kept, latest = share_kept(np.arange(40), 1.64), plan.panel.coverage[:, -1]
    whole = np.ceil(people / 1.8 * 1.1 / per_bale - 1e-9) * per_bale
    old = np.outer([kept[t + 1 :].sum() / kept.sum() for t in range(5)], latest)
    coverage = old.copy()
    for t in range(5):
        fresh = 0.8 * kept[: 5 - t, None]
        coverage[t:] += fresh * routine[t] / whole[t]
        coverage[t:] += (nets - routine)[t] / whole[t] * (fresh - coverage[t:])
    np.testing.assert_allclose(by_year(plan, "coverage"), coverage, atol=1e-9)

    ((key, most),), tiny = study["budget"].items(), 1e-7
    spent = (cost if "money" in key else nets).sum(axis=1)
    assert (spent.max() if "per_year" in key else spent.sum()) <= most
    assert not could_take_a_bale(plan.funding).any()
    held = np.arange(0, 5, study["campaigns"]["every"])
    assert not np.delete(nets - routine, held, axis=0).any() and not (nets - routine)[:, 5].any()
    others = np.arange(40) != 5
    assert coverage[held][:, others].min() >= study["min_coverage"] - tiny
    assert coverage.max() <= 0.8 + tiny
    assert coverage[:, zones["province"] == study["caps"][0]["province"]].max() <= 0.6 + tiny
    bales = 3 * len(study["nets"]["type"]) * per_bale / people[0, :2] * 1.8
    assert (np.abs(coverage[held, :2] - 0.5) <= bales).all()
    changes = np.diff([latest, *coverage[held]], axis=0)[:, others]
    assert np.abs(changes).max() <= study["max_change"] + tiny
    envelope = study["envelopes"][0]
    inside = cost[:, zones["province"] == envelope["province"]].sum()
    assert envelope["at_least"] <= inside <= envelope["at_most"]


def test_the_whole_zone_plan_is_the_best_of_all_on_the_model_itself(small_study, small_plan):
    zones = small_study["zones"]
    keys = {
        "whole_zones": True,
        "horizon": 3,
        "budget": {"money": 1.1 * zones["population"][:9].sum()},
        "exclusions": {"zones": list(zones["id"][9:])},
    }
    plan = spatial_dtr.Planner(**small_study | keys).plan(policy="direct")
    program, futures = plan.problem.program, plan.solution.futures.training_futures
    objective = plan.problem.valuation(futures).given(None)
    options = [
        program.full * np.pad(picks, (0, 31))[:, None] for picks in product([0, 1], repeat=9)
    ]
    values = [objective.value(each) for each in options if not program.violations(each)]
    found = objective.value(plan.funding.purchase)
    assert found - min(values) < 0.005 * (values[0] - min(values))


def test_places_are_found_however_they_are_spelt(small_plan):
    provinces = small_plan.panel.attributes["province"].to_numpy()
    names = ("Béni", "Twin", "Twin", *small_plan.panel.names[3:])
    places = Places(replace(small_plan.panel, names=names), 5, "province", 2026)
    ids = places.panel.ids
    assert places.zones(Place(zones=[ids[7], ids[5].lower(), "BENI"])).tolist() == [0, 5, 7]
    wanted = Place(province=["alpha", "EPSILON"], where={"province": "Alpha"})
    np.testing.assert_array_equal(places.zones(wanted), np.flatnonzero(provinces == "Alpha"))
    with pytest.raises(InputError, match=f"several zones: '{ids[1]}'.*'{ids[2]}'"):
        places.zones(Place(zones="Twin"))


def test_prevalence_rebounds_where_nets_are_withdrawn(small_scenarios):
    nothing, base = (small_scenarios.plans[name] for name in ("budget 0%", "base"))
    assert nothing.table["nets"].sum() == 0
    assert (np.diff(by_year(nothing, "coverage"), axis=0) < 0).all()
    paths = nothing.trajectories.pivot(index="year", columns="policy", values="prevalence")
    assert (np.diff(paths["score"] - paths["status_quo"]) > 0).all()
    assert by_year(base, "nets").any(axis=1).tolist() == [True, False, False, True, False]


def test_the_score_beats_the_baselines_and_nears_the_direct_plan(small_scenarios):
    value = {name: each.value for name, each in small_scenarios.base.evaluations.items()}
    assert max(value["score"], value["direct"]) < min(value["highest_first"], value["even"])
    assert value["even"] - value["score"] > 0.85 * (value["even"] - value["direct"])


def test_equity_helps_the_worst_off_at_a_price(small_study):
    plan = spatial_dtr.plan(
        **small_study, objective="equity", equity={"weight": 10}, policy="direct"
    )
    assert plan.price_of_equity["worst_off"].low > 0 > plan.price_of_equity["overall"].mean


def test_both_solvers_give_the_same_direct_plan(small_country, small_plan):
    """A limit on change, enforced though it cannot bind, takes the plan off the batched solver."""
    planner = spatial_dtr.Planner(*small_country[::-1], fit=small_plan.fit, max_change=1)
    program = planner.problem(planner.study).program
    futures = small_plan.solution.futures.training_futures
    objective = ExpectedBurden(futures, program.supply, program.people)
    tied = program.enforcing(program.limits)
    assert tied.yearly is None and program.enforced.yearly is not None
    exact, batched = (
        objective.value(direct_order(each, objective)[0].purchase) for each in (tied, program)
    )
    gain = objective.value(small_plan.solution.even.purchase) - batched
    assert gain > 0.005 and exact == pytest.approx(batched, abs=0.01 * gain)


def assert_the_money_left_goes_to_the_highest_priorities(plan, policy, reports):
    """In 2029. A floor can take nearly all of it, so the plan need not change by much."""
    policy = replace(policy, score=replace(policy.score, smoothing=0.0, tie_margin=0.0))
    anew, supply = policy.decide(reports).to_numpy(), plan.problem.program.supply
    first = plan.funding.purchase * [[[1]], [[0]]]
    left, whole = supply.coverage(first)[3:], supply.nets_for_all[3]
    share = (anew - left[0]) / (0.8 - left[0])
    spent = by_year(plan, "cost")[:3].sum() + 3.52 * np.round(share * whole).sum()
    assert 0 <= plan.study.budget.money - spent < 50 * 3.52

    priorities = policy.priorities(policy.context.read(reports)[0], 3)[3:]
    gain = policy.utility_weights[3:] * (0.8 * share_kept(np.arange(3), 1.64)[:, None] - left)
    merit, ridge = (np.sum(gain * each, axis=0) / whole for each in (priorities, RIDGE))
    is_funded = (share > 150 / whole) & (anew > plan.study.min_coverage + 150 / whole)
    assert (merit + ridge)[is_funded].min() >= merit[share < 1 - 150 / whole].max()


@pytest.mark.parametrize("name", ["base", "Whole zones", "Fair"])
def test_a_saved_policy_plans_the_next_campaign_from_new_reports(
    small_scenarios, small_study, name, tmp_path
):
    plan, panel = small_scenarios.plans[name], small_study["panel"]
    plan.policy.save(tmp_path)
    policy, coverage = spatial_dtr.load_policy(tmp_path), by_year(plan, "coverage")
    np.testing.assert_allclose(policy.decide(panel), coverage[0], atol=1e-12)
    last = panel[panel["year"] == 2025]
    later = [
        last.assign(year=year, prevalence=last["prevalence"].to_numpy()[::-1]) for year in YEARS
    ]
    np.testing.assert_allclose(policy.decide(pd.concat([panel, *later[:1]])), coverage[1])
    reports = pd.concat([panel, *later[:3]])
    anew = policy.decide(reports).to_numpy()
    assert np.average(anew, weights=plan.panel.population) == pytest.approx(
        np.average(coverage[3], weights=plan.panel.population), abs=0.05
    )
    if name == "Whole zones":
        assert np.abs(anew - coverage[3]).max() > 0.1
    else:
        assert_the_money_left_goes_to_the_highest_priorities(plan, policy, reports)
    with pytest.raises(InputError, match="covers 2026 to 2030"):
        policy.decide(pd.concat([panel, *later]))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (
            {"min_coverage": 0.7},
            r"the budget of [\d,]+ USD; and the floor of 70%.* is [\d,]+ USD",
        ),
        (
            {"min_coverage": 0.5, "locks": {"zones": "Z001", "coverage": 0.4}},
            "floor of 50%.*; and the lock",
        ),
        ({"nets": {"routine": 0.5}}, "Routine nets count against it"),
        ({"max_change": 0.01, "min_coverage": 0.55}, "55%.*; and the limit on change of 1 points"),
        ({"whole_zones": True, "min_coverage": 0.3}, "with whole zones: the budget"),
    ],
)
def test_an_infeasible_study_names_the_clash(small_study, keys, cause):
    with pytest.raises(InfeasibleError, match=cause):
        spatial_dtr.plan(**small_study | keys)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"budgett": {}}, "The nearest is 'budget'"),
        ({"floors": [{"coverage": 0.1, "provinse": "a"}]}, r"floors \(number 1\).*'province'"),
        ({"floors": [{"province": "Alpha"}]}, "Give `coverage` or `interventions`"),
        ({"budget": {"money": -1}}, "budget.money is -1"),
        ({"floors": {"coverage": 20}}, "coverage is 20"),
        ({"locks": {"province": "Alpah"}}, "Did you mean 'Alpha'"),
        ({"floors": {"coverage": 0.1, "years": 2027}}, "Campaigns are in 2026, 2029"),
        ({"campaigns": {"years": [2020]}}, "2020 is outside the plan"),
        ({"nets": {"type": "dual"}, "net_types": {"dual": {"price": 3}}}, "has no effect"),
        ({"budget": {"money": 5e9, "currency": "XOF"}}, "default prices are in USD"),
        ({"climate": {"wind": 1}}, "not in the model"),
        ({"equity": {"weight": 2}}, "does nothing without"),
    ],
)
def test_a_mistake_in_a_study_is_named(small_study, keys, cause):
    with pytest.raises(InputError, match=cause):
        spatial_dtr.plan(**small_study | keys)
