"""Who gains or loses, against the two plans' own tables."""

import pytest

from spatial_dtr.report.pages import wording
from spatial_dtr.spatial.planning.gains_and_losses import gains_and_losses


def gains_html(change, language="en"):
    return wording("scenarios/gains.jinja", language).show(change)


def by_zone(plan, column):
    return plan.table.groupby("zone_id")[column].sum()


def campaigns(plan):
    return (plan.table["campaign_share"] >= 0.005).groupby(plan.table["zone_id"]).sum()


def test_a_cut_leads_with_the_zones_that_lose_a_campaign(small_scenarios):
    base, cut = small_scenarios.base, small_scenarios.plans["30% cut"]
    change, row = gains_and_losses(base, cut), small_scenarios.table.iloc[1]
    fewer = campaigns(cut) - campaigns(base)
    lost = change.losers[: (fewer < 0).sum()].set_index("zone_id")
    assert set(lost.index) == set(fewer.index[fewer < 0]) != set()
    assert lost["cases"].is_monotonic_decreasing
    more_cases = by_zone(cut, "cases") - by_zone(base, "cases")
    assert lost["cases"].tolist() == pytest.approx(more_cases[lost.index].tolist())
    for name in ("cases", "deaths", "cost"):
        assert change.totals[name] == pytest.approx(row[f"{name}_change"], rel=1e-3)
    assert len(change.losers) + len(change.gainers) + len(change.others) == len(fewer)
    people = base.table.groupby("zone_id")["population"].first()[lost.index].sum() / 1e6
    said = gains_html(change).striptags()
    assert said.startswith(f"{len(lost)} zones with {people:.1f} million people lose a net")
    assert "more cases and" in said
    assert "perdent" in gains_html(change, "fr")


def test_what_one_way_loses_the_other_way_gains(small_scenarios):
    plans = small_scenarios.base, small_scenarios.plans["Whole zones"]
    there, back = gains_and_losses(*plans), gains_and_losses(*plans[::-1])
    assert set(there.others["zone_id"]) == set(back.others["zone_id"])
    assert set(there.gainers["zone_id"]) <= set(back.losers["zone_id"])
    assert there.totals == pytest.approx({key: -each for key, each in back.totals.items()})


@pytest.mark.parametrize("name", ["small_plan", "small_mix"])
def test_a_plan_does_not_differ_from_itself(name, request):
    plan = request.getfixturevalue(name)
    assert gains_html(gains_and_losses(plan, plan)).striptags().startswith("No zone loses anything")


def test_plans_of_different_kinds_say_what_cannot_be_compared(small_plan, small_mix):
    change = gains_and_losses(small_mix, small_plan)
    assert change.years == sorted(set(small_mix.table["year"]))
    assert "cost" not in change.totals
    assert "The plans differ in their years" in gains_html(change)
