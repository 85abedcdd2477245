"""Each zone's sentence, against the plan's table."""

import re

import numpy as np
import pytest

import spatial_dtr
from spatial_dtr.report.languages import translator


def ranks(plan):
    return plan.explanations.str.extract(r"ranks (\d+) of")[0].astype(float)


def test_it_says_truly_who_gets_a_campaign(small_scenarios):
    plan = small_scenarios.base
    first = plan.table.groupby("zone_id").first()
    is_served = first["campaign_share"] >= 0.005
    assert (plan.explanations.str.startswith("Gets") == is_served).all()
    assert 0 < is_served.sum() < len(first)
    assert ranks(plan)[first["campaign_share"] > 0.99].max() < ranks(plan)[~is_served].min()
    assert plan.reasons["reason"].equals(plan.explanations)


def test_it_gives_the_coverage_of_a_plan_in_coverage(small_plan):
    said = small_plan.explanations.str.extract(r"^Gets (\d+)% coverage")[0].astype(float).fillna(0)
    assert (said / 100).tolist() == pytest.approx(small_plan.reasons["coverage"].tolist(), abs=0.01)


def test_it_names_what_a_mix_gives_and_nothing_else(small_mix):
    words = {"smc": "SMC", "pmc": "PMC", "pbo": "PBO", "irs": "spraying", "vaccine": "vaccine"}
    words |= {"chlorfenapyr": "chlorfenapyr", "standard": "standard"}
    for package, said in small_mix.reasons[["package", "reason"]].to_numpy():
        given = re.match(r"(Gets [^:.]*)?", said)[0]
        assert {x for x in words if words[x] in given} == set(filter(None, package.split(" + ")))


def test_being_left_out_does_not_change_a_zones_rank(small_study):
    planner = spatial_dtr.Planner(**small_study | {"policy": "direct", "horizon": 3})
    poor, rich = (planner.plan(budget={"scale": scale}) for scale in (0.1, 0.4))
    assert len(poor.left_out) > len(rich.left_out) + 5
    np.testing.assert_array_equal(ranks(poor), ranks(rich))
    assert sorted(ranks(poor)) == list(range(1, len(ranks(poor)) + 1))


def test_no_sentence_repeats_or_stays_in_english(small_plan, small_mix, small_scenarios):
    french = translator("fr")
    for plan in (small_plan, small_mix, *small_scenarios.plans.values()):
        for said in plan.explanations:
            sentences = said.split(". ")
            assert len(set(sentences)) == len(sentences) and said.endswith(".")
            assert not re.search(r"\b(the|it|of|and|nets)\b|_", french.said(said), re.IGNORECASE)


def test_it_says_where_cost_and_not_the_score_leaves_a_zone_out(small_study):
    planner = spatial_dtr.Planner(**small_study)
    best = ranks(planner.plan()).idxmin()
    zones = small_study["zones"]
    zones = zones.assign(road=np.where(zones["id"] == best, 20.0, 1.5))
    dear = spatial_dtr.Planner(**small_study | {"zones": zones}).plan(nets={"delivery": "road"})
    said = dear.explanations[best]
    # At about 2 dollars a net, a delivery of 20 for 1.5 leaves a sixth of the nets.
    assert said.startswith("Left out") and int(re.search(r"(\d+)% less use", said)[1]) > 70
