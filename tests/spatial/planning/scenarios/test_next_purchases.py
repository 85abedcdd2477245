"""What a further sum is said to buy, against planning again with it."""

import numpy as np
import pytest

import spatial_dtr
from spatial_dtr.spatial.planning.gains_and_losses import gains_and_losses
from spatial_dtr.spatial.planning.scenarios.next_purchases import next_purchases

# The pages give two or three digits, beside intervals that span a factor of five or more.
AGREEMENT = 0.1


def bought_by(table, further, column):
    return np.interp(further, [0, *table["cumulative_cost"]], [0, *table[column].cumsum()])


def test_it_gives_the_figures_of_the_budget_sweep(small_scenarios):
    table, rows = small_scenarios.next_purchases, small_scenarios.table.set_index("scenario")
    assert table["cumulative_cost"].is_monotonic_increasing
    for row in rows.loc[["budget 110%", "budget 300%"]].itertuples():
        bought = table[table["cumulative_cost"] <= row.cost_change + 1].sum(numeric_only=True)
        said = bought[["cost", "cases_averted", "deaths_averted", "prevalence_fall"]].tolist()
        swept = row.cost_change, -row.cases_change, -row.deaths_change, -row.difference
        assert said == pytest.approx(swept, rel=1e-3)
    assert small_scenarios.further.is_complete


@pytest.mark.parametrize("name", ["small_study", "mix_study"])
def test_sums_that_it_did_not_plan_buy_what_planning_again_does(name, request):
    planner = spatial_dtr.Planner(**request.getfixturevalue(name))
    base = planner.plan()
    table = next_purchases(base).table
    for scale in (1.17, 1.6):
        change = gains_and_losses(base, planner.plan(budget={"scale": scale}))
        further = change.totals["cost"]
        for outcome in ("cases", "deaths"):
            said = bought_by(table, further, f"{outcome}_averted")
            assert said == pytest.approx(-change.totals[outcome], rel=AGREEMENT)
        costs = table[table["cumulative_cost"] <= further].groupby("zone_id")["cost"].sum()
        changed = costs.index.difference(change.others["zone_id"])
        assert costs[changed].sum() > costs.sum() / 2
    if name == "mix_study":
        spent = table.filter(like="spent_on_")
        assert spent.sum(axis=1).tolist() == pytest.approx(table["cost"].tolist(), abs=1)
        assert spent["spent_on_smc"].sum() > 0


def test_a_budget_in_coverage_is_counted_in_coverage(small_country, small_plan):
    zones, panel = small_country
    planner = spatial_dtr.Planner(panel, zones, fit=small_plan.fit, coverage=0.6)
    base, larger = planner.plan(), planner.plan(coverage=0.7)
    said = bought_by(next_purchases(base).table, 0.1, "prevalence_fall")
    fall = base.totals["prevalence"].mean - larger.totals["prevalence"].mean
    assert said == pytest.approx(fall, rel=AGREEMENT)


def test_a_budget_that_pays_for_everything_leaves_nothing_to_buy(small_scenarios):
    found = next_purchases(small_scenarios.plans["budget 300%"])
    assert found.table.empty and found.is_complete and not found.planned
