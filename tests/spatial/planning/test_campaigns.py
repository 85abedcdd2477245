"""The years being funded, campaigns as they are run, and who pays for them."""

import re
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr import InfeasibleError, InputError, Planner
from spatial_dtr.allocation.supply import share_kept
from spatial_dtr.spatial.planning.study.schema import Study

TYPES = {"pbo": {"effect": 1.1}, "chlorfenapyr": {"effect": 1.45}}
KEPT = share_kept(np.arange(40), 1.64)


@pytest.fixture(scope="module")
def country(small_country, small_plan):
    zones, panel = small_country
    options = {"fit": small_plan.fit, "weight_draws": 0, "horizon": 3, "net_types": TYPES}
    return {"panel": panel, "zones": zones, **options}


@pytest.fixture(scope="module")
def money(country):
    """About half of one campaign."""
    return float(round(1.1 * country["zones"]["population"].sum(), -4))


@pytest.fixture(scope="module")
def planner(country, money):
    return Planner(**country, budget={"money": money})


def by_year(plan, column):
    return plan.table[column].to_numpy().reshape(plan.study.horizon, -1)


def cases(plan):
    return plan._outcome[2].totals["cases"]


def timeline(planner, **keys):
    return planner.problem(Study(budget={"money": 1}, horizon=3, **keys)).timeline


def test_the_years_before_the_start_cost_nothing_and_widen_the_intervals(planner, money):
    now, later = planner.plan(), planner.plan(start=2031)
    assert later.table["year"].unique().tolist() == [2031, 2032, 2033]
    assert later.trajectories["year"].min() == 2031
    assert by_year(later, "cost").sum(axis=1) == pytest.approx([money, 0, 0], rel=1e-4)
    widths = [
        by_year(each, "prevalence_high") - by_year(each, "prevalence_low") for each in (now, later)
    ]
    assert widths[1][0].mean() > 1.5 * widths[0][0].mean()
    assert "2026 to 2030" in later.problem.assumptions[0]
    np.testing.assert_allclose(
        later.policy.decide(planner._tables["table"]), by_year(later, "coverage")[0]
    )


def test_a_later_start_is_a_longer_plan_that_holds_the_recent_level(country):
    planner = Planner(**country | {"net_types": None}, coverage=0.0)
    later = planner.plan(start=2028)
    recent = later.panel.coverage[:, -3:].mean(axis=1)
    whole = spatial_dtr.compare_scenarios(
        **country | {"net_types": None, "horizon": 5},
        scenarios=[
            {
                "name": "held",
                "own_plan": pd.concat(
                    pd.DataFrame(
                        {
                            "zone_id": later.panel.ids,
                            "year": year,
                            "coverage": recent * (year < 2028),
                        }
                    )
                    for year in range(2026, 2031)
                ),
            }
        ],
    ).plans["held"]
    np.testing.assert_allclose(
        by_year(later, "prevalence"), by_year(whole, "prevalence")[2:], atol=1e-6
    )


def test_known_coverage_comes_first_then_listed_campaigns_then_the_recent_level(country):
    panel = country["panel"]
    known = pd.DataFrame({"zone_id": country["zones"]["id"], "year": 2026, "coverage": 0.2})
    planner = Planner(**country | {"panel": pd.concat([panel, known])})
    listed = [{"zones": ["Z001", "Z002"], "years": 2028, "share": 0.5}]
    found = timeline(planner, start=2030, earlier_campaigns=listed)
    past = planner.panel_for(planner.study).coverage
    recent = (past[:, -2:].sum(axis=1) + 0.2) / 3
    np.testing.assert_allclose(found.between[0], 0.2)
    np.testing.assert_allclose(found.between[1:, 2:], np.tile(recent[2:], (3, 1)))
    steady = np.array([KEPT[after:].sum() / KEPT.sum() for after in range(4)])
    mixed = 0.5 * recent[0] * steady[1:] + 0.5 * 0.8 * KEPT[:3]
    np.testing.assert_allclose([*found.between[1:, 0], found.left[0, 0]], [recent[0], *mixed])
    np.testing.assert_allclose(found.left[0, 2:], recent[2:] * steady[1])
    assert planner.problem(planner.study).places.start == 2027


def test_a_start_that_is_past_is_said_on_the_first_screen(country, planner, run, tmp_path):
    country["zones"].to_file(tmp_path / "zones.gpkg")
    country["panel"].to_csv(tmp_path / "panel.csv", index=False)
    country["fit"].save(tmp_path / "fit.nc")
    files = [
        f"--{name}={tmp_path / name}.{end}"
        for name, end in {"zones": "gpkg", "panel": "csv", "fit": "nc"}.items()
    ]
    for start, is_past in {2026: True, date.today().year: False}.items():
        flags = "--start", start, "--horizon", 1, "--weight-draws", 0, "--out", tmp_path / "out"
        code, output, _ = run("plan", *files, *flags)
        page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
        first_screen = page[page.index('id="decision"') : page.index('class="cards"')]
        assert (
            code == 0 and ("already past" in output) == ("already past" in first_screen) == is_past
        )
        assert "today" not in page[page.index("<main>") : page.index("</main>")].lower()


@pytest.mark.parametrize("policy", ["score", "direct"])
def test_ample_money_buys_one_whole_campaign_in_each_cycle(planner, policy):
    cycles = [{"province": "Beta", "first": 2028}]
    keys = {"budget": {"money": 1e9}, "exclusions": {"zones": "Z040"}, "nets": {"buffer": 0.07}}
    plan = planner.plan(**keys, start=2027, horizon=6, cycles=cycles, policy=policy)
    is_late = plan.problem.places.provinces == "Beta"
    is_due = (np.arange(6)[:, None] % 3 == is_late) & (plan.panel.ids != "Z040")
    people = np.round(plan.panel.population * 1.025 ** np.arange(2, 8)[:, None])
    np.testing.assert_array_equal(by_year(plan, "population"), people)
    np.testing.assert_array_equal(
        by_year(plan, "nets"), is_due * np.ceil(people / 1.8 * 1.07 / 50 - 1e-9) * 50
    )
    np.testing.assert_allclose(by_year(plan, "coverage")[is_due], 0.8)
    assert plan.summary()["study"]["orders"]["funding_gap"] == 0


def test_the_use_rate_of_the_data_is_reached_whatever_the_default_cap(country):
    rates = np.linspace(0.7, 0.95, 40)
    plan = Planner(**country | {"zones": country["zones"].assign(use_rate=rates)}).plan(
        budget={"money": 1e9}
    )
    np.testing.assert_allclose(by_year(plan, "coverage")[0], rates)


def test_a_campaign_in_the_last_year_is_funded_as_readily_as_one_in_the_first(country, planner):
    late = list(country["zones"]["id"][::2])
    plan = planner.plan(cycles={"zones": late, "first": 2028}, policy="direct")
    served = by_year(plan, "campaign_share").sum(axis=0)
    assert served[::2].mean() >= served[1::2].mean() > 0.1  # and more, since their nets are older


def test_promised_nets_give_coverage_and_tied_money_stays_in_its_zones(planner, money):
    funders = [
        {"name": "Nets", "province": "Alpha", "nets": "all", "type": "chlorfenapyr"},
        {"name": "Tied", "province": "Beta", "money": 10 * money},
    ]
    plan = planner.plan(funders=funders, budget={"money": money / 4})
    table = plan.table.query("year == 2026").set_index("province")
    assert (table.loc["Alpha", "nets"] == 0).all() and (
        table.loc[["Alpha", "Beta"], "campaign_share"] == 1
    ).all()
    np.testing.assert_allclose(table.loc["Alpha", "coverage"], 0.8)
    assert money / 4 - 176 < table.drop("Beta")["cost"].sum() <= money / 4
    totals = plan.funding.gap.table.groupby(["item", "funder"])["cost"].sum()
    assert totals["funded", "Tied"] == pytest.approx(table.loc["Beta", "cost"].sum())
    assert totals["funded", "Nets"] == pytest.approx(
        4.2 * table.loc["Alpha", "promised_nets"].sum()
    )
    assert totals["need", ""] - totals["funded"].sum() == pytest.approx(totals["gap", ""])


def test_funders_with_zones_in_common_are_each_held_to_their_own(country, planner):
    ids = list(country["zones"]["id"])
    funders = [
        {"name": "A", "zones": ids[:20], "money": 2e6},
        {"name": "B", "zones": ids[15:25], "money": 1e6},
    ]
    plan = planner.plan(funders=funders, budget={"money": 0})
    cost = by_year(plan, "cost").sum(axis=0)
    assert not cost[25:].any() and cost[:15].sum() <= 2e6 and cost[20:].sum() <= 1e6
    paid = plan.funding.gap.table.query("item == 'funded'").groupby("funder")["cost"].sum()
    assert paid.to_dict() == pytest.approx({"A": 2e6, "B": 1e6, "This request": 0}, abs=400)


def test_the_gap_is_what_ample_money_would_add_wherever_it_is_shown(planner):
    keys = {
        "nets": {"type": ["standard", "chlorfenapyr"], "routine": 0.02},
        "caps": {"province": "Alpha", "coverage": 0.6},
    }
    base, ample = planner.plan(**keys), planner.plan(**keys, budget={"money": 1e9})
    gaps = [
        base.summary()["study"]["orders"]["funding_gap"],
        base.funding.provinces["funding_gap"].sum(),
        base.funding.gap.table.query("item == 'gap'")["cost"].sum(),
    ]
    assert gaps == pytest.approx([ample.table["cost"].sum() - base.table["cost"].sum()] * 3)


@pytest.mark.parametrize("keys", [{}, {"whole_zones": True}, {"policy": "direct"}], ids=str)
def test_more_money_or_one_more_type_is_never_worse(planner, money, keys):
    rng = np.random.default_rng(len(str(keys)))
    scales, types = np.sort(rng.uniform(0.3, 2.5, 3)), ["standard", *rng.permutation(list(TYPES))]
    plans = [
        [
            planner.plan(**keys, budget={"money": money * scale}, nets={"type": types[:count]})
            for scale in scales
        ]
        for count in (1, 2, 3)
    ]
    values = np.array([[cases(plan).value for plan in row] for row in plans])
    gaps = np.array([[plan.funding.order.gap or 0 for plan in row] for row in plans])
    gain = cases(planner.plan(budget={"money": 0})).value - values
    assert (np.diff(values, axis=1) < 0).all()
    # A type that goes unused may leave two plans as good as equal, and futures tell them apart
    # only to within the standard error of their difference.
    judged = [[cases(plan) for plan in row] for row in plans]
    errors = [[a.gain_over(b).se for a, b in zip(*rows, strict=True)] for rows in pairwise(judged)]
    assert (np.diff(values, axis=0) <= (gaps * gain)[1:] + 3 * np.array(errors) + 1e-9).all()


def test_baselines_have_the_same_money_limits_and_types(planner, money):
    keys = {
        "nets": {"type": ["standard", "chlorfenapyr"]},
        "caps": {"province": "Alpha", "coverage": 0.6},
    }
    plan = planner.plan(**keys)
    for name in ("even", "highest_first"):
        purchase = plan.solution.order(name).purchase
        assert plan.costs[name] == pytest.approx(
            money, rel=1e-3
        ) and not plan.problem.program.violations(purchase)
        assert purchase[..., 1].sum() > 10 * purchase[..., 0].sum()
    served = planner.plan().solution.order("highest_first").purchase.ravel()
    assert (np.diff(served[np.argsort(plan.panel.prevalence[:, -1])]) >= -0.01).all()


def test_a_plan_that_only_matches_worst_zones_first_says_so(planner, small_mix):
    assert small_mix.summary()["beats_highest_first"]
    assert not planner.plan(budget={"money": 1e9}).summary()["beats_highest_first"]


def test_every_zone_without_a_campaign_is_named_with_its_reason(planner):
    keys = {
        "exclusions": {"zones": "Z001", "name": "sprayed"},
        "caps": {"zones": "Z002", "coverage": 0.05},
        "envelopes": {"zones": "Z003", "at_most": 0},
        "cycles": {"zones": "Z004", "first": 2035},
    }
    plan = planner.plan(**keys)
    lost = plan.left_out.set_index("zone_id")
    is_served = by_year(plan, "campaign_share").max(axis=0) >= 0.005
    assert set(lost.index) == set(plan.panel.ids[~is_served])
    for zone, cause in enumerate(
        ["exclusion 'sprayed'", "cap of 5%", "'Z003' ran out", "cycle"], 1
    ):
        assert cause in lost.loc[f"Z00{zone}", "reason"]
    assert (
        lost["reason"].drop([f"Z00{n}" for n in range(1, 5)]).str.contains("budget ran out").all()
    )
    assert lost["prevalence_now"].is_monotonic_decreasing and (lost["population"] > 0).all()


def test_a_seed_moves_no_zone_far_and_moves_only_ties(country, money):
    for keys in ({"net_types": None}, {"budget": {"money": money}}):
        plans = [Planner(**country | keys, seed=seed).plan() for seed in range(3)]
        swing = np.ptp([by_year(plan, "coverage")[0] for plan in plans], axis=0)
        ties = np.any([plan.reasons["tie"] for plan in plans], axis=0)
        assert swing.max() < 0.3 and ties[swing > 0.1].all() and 0 < ties.mean() < 0.5


def test_zones_that_tie_share_the_last_nets_unless_the_margin_is_zero(planner):
    partial = [
        np.sum(
            np.abs(by_year(planner.plan(smoothing=0, tie_margin=margin), "campaign_share")[0] - 0.5)
            < 0.49
        )
        for margin in (0, 0.5)
    ]
    assert partial[0] <= 1 and partial[1] > 5


def test_a_floor_that_lapses_between_campaigns_says_how_far(planner):
    plan = planner.plan(
        min_coverage=0.4, floors={"zones": "Z001", "coverage": 0.2, "between_campaigns": True}
    )
    limits = plan.funding.limits.set_index("limit")["lowest_between"]
    assert (
        limits["the floor of 40% (in campaign years)"] == by_year(plan, "coverage")[1:].min() < 0.3
    )
    assert (
        limits["the floor of 20% in 'Z001'"] is None
        and by_year(plan, "coverage")[:, 0].min() >= 0.2
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_shortfall_added_once_is_enough_and_a_little_less_is_not(country, planner, seed):
    rng, ids = np.random.default_rng(seed), country["zones"]["id"]
    keys = {
        "horizon": [3, 5, 4][seed % 3],
        "campaigns": {"every": [3, 3, 1][seed % 3]},
        "locks": [{"zones": zone, "coverage": rng.uniform(0.55, 0.7)} for zone in ids[:12]],
        "floors": [{"zones": list(ids[20:30]), "coverage": 0.6}],
        "nets": {"routine": 0.02 * (seed > 2)},
        "funders": [{"name": "A", "zones": list(ids[:5]), "money": 1e7}] * (seed == 4),
    }
    with pytest.raises(InfeasibleError) as refusal:
        planner.plan(**keys, budget={"money": 1e5})
    shortfall, total = (
        float(each.replace(",", ""))
        for each in re.findall(r"(?:is|to) ([\d,]+) USD", str(refusal.value))
    )
    assert total == 1e5 + shortfall
    assert planner.plan(**keys, budget={"money": total}).funding.limits["met"].all()
    with pytest.raises(InfeasibleError):
        planner.plan(**keys, budget={"money": 0.97 * total})


def test_thousands_of_separate_locks_are_joined(country, planner):
    ids = list(country["zones"]["id"])
    locks = [{"zones": ids[n % 10], "coverage": 0.7} for n in range(5000)]
    plan = planner.plan(locks=locks)
    assert len(plan.problem.program.limits) < 5
    np.testing.assert_allclose(by_year(plan, "coverage")[0, :10], 0.7, atol=0.002)
    with pytest.raises(InfeasibleError, match=r"the locks.*in 'Alpha 1'\. No budget"):
        planner.plan(locks=[*locks, {"zones": ids[0], "coverage": 0.5}])


def test_an_own_plan_of_types_alone_is_of_whole_campaigns(country, money):
    table = country["zones"][["name"]].assign(net_type=["PBO", "IG2", ""] * 13 + ["standard"])
    scenario = {"name": "own", "own_plan": table}
    own = spatial_dtr.compare_scenarios(
        **country, budget={"money": money}, scenarios=[scenario]
    ).plans["own"]
    assert by_year(own, "net_type")[0, :3].tolist() == ["pbo", "chlorfenapyr", ""]
    whole = np.ceil(by_year(own, "population")[0] / 1.8 * 1.1 / 50) * 50
    np.testing.assert_allclose(by_year(own, "cost")[0, :3], whole[:3] * [4.13, 4.2, 0])
    assert len(own.left_out) == 13


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"start": 2025}, "Give a year from 2026"),
        ({"earlier_campaigns": {"years": 2026}}, "not before the plan"),
        ({"funders": {"name": "A", "nets": "all", "years": 2027}}, "when they have no campaign"),
        (
            {"funders": {"name": "A", "nets": 1e9, "zones": "Z001"}},
            "whole campaigns in its zones take",
        ),
        ({"funders": {"name": "A"}}, "Give either `money`"),
        ({"funders": {"name": "A", "money": 1}, "budget": {"nets": 1}}, "one total budget"),
        ({"cycles": {"zones": "Z001"}}, "either `first` or `years`"),
        ({"min_coverage": 0.9}, "brings use to 80%.*No budget would mend"),
    ],
)
def test_a_mistake_is_named(planner, keys, cause):
    with pytest.raises(InputError, match=cause):
        planner.plan(**keys)
