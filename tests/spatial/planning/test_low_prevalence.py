"""Malaria-free zones, countries near elimination, and policies saved before either was possible."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import spatial_dtr
from spatial_dtr.report import numbers
from spatial_dtr.spatial.planning.score import Score

FIXTURES = Path(__file__).parents[2] / "fixtures"


def features_at(plan, prevalence):
    seen = plan.problem.context.seen(plan.panel, 1).first_year()
    now = np.log(prevalence / (1 - prevalence))[None]
    seen = seen._replace(logit=now, earlier_logit=now[:, ::-1])
    features = ("prevalence",), ("neighbour_gap",), ("trend",)
    return Score.standardised(features, seen).feature_values(seen)


def test_features_do_not_turn_on_how_near_zero_a_zone_is(small_plan):
    usual, is_free = np.linspace(0.1, 0.5, 40), np.arange(40) % 4 == 0
    free, low = (features_at(small_plan, np.where(is_free, p, usual)) for p in (5e-6, 5e-4))
    np.testing.assert_allclose(free, low)


def test_zones_near_elimination_are_told_apart(small_plan):
    evenly_spaced_logits = features_at(small_plan, np.geomspace(1e-4, 5e-3, 40))[0]
    expected = (np.arange(40) - 19.5) / np.arange(40).std()
    np.testing.assert_allclose(evenly_spaced_logits, expected, atol=0.01)


@pytest.mark.parametrize("smoothing", [0.0, 1.0])
def test_malaria_free_zones_are_served_last(small_plan, small_country, smoothing):
    """Even by a score that favours low prevalence, and that draws neighbours together."""
    table, policy = small_country[1], small_plan.policies["score"]
    policy = policy.weighted(-1.0 * (small_plan.weights.index == "prevalence"), smoothing)
    people = dict(zip(small_plan.panel.ids, small_plan.panel.population, strict=True))
    smallest = sorted(people, key=people.get)
    for count in (5, 36):
        is_free = table["zone_id"].isin(smallest[:count])
        given = policy.decide(table.assign(prevalence=table["prevalence"].mask(is_free, 0)))
        spent = np.average(given, weights=small_plan.panel.population)
        assert spent == pytest.approx(small_plan.limits.budget, abs=1e-5)
        if count == 5:
            assert given[smallest[:count]].max() < 1e-5
        else:  # the others cannot use the whole budget
            assert given[smallest[count:]].min() == pytest.approx(small_plan.limits.cap, abs=1e-5)


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
def test_an_earlier_policy_still_reads_no_prevalence_below_its_clip(folder, tmp_path):
    spatial_dtr.load_policy(FIXTURES / folder / "yearly-score.json").save(tmp_path)
    policy = spatial_dtr.load_policy(tmp_path)
    table = spatial_dtr.read_table(FIXTURES / "format-1/panel.csv")
    is_low = table.index % 3 == 0
    zero, clipped = (
        policy.decide(table.assign(prevalence=table["prevalence"].astype(float).mask(is_low, p)))
        for p in (0, 0.001)
    )
    np.testing.assert_allclose(zero, clipped, atol=1e-9)


def test_an_earlier_policy_still_takes_rainfall_for_weather(small_plan, small_country, tmp_path):
    table = small_country[1].assign(precipitation=lambda t: t["precipitation"] + 9 * t["year"] % 50)
    small_plan.policy.save(tmp_path)
    data = json.loads((tmp_path / "policy.json").read_text().replace("precipitation", "rain_mm"))
    del data["context"]["weather"]
    (tmp_path / "policy.json").write_text(json.dumps(data | {"checksum": None}))
    context = spatial_dtr.load_policy(tmp_path).context
    panel, _ = context.read(table.rename(columns={"precipitation": "rain_mm"}))
    means = table.groupby("zone_id")["precipitation"].mean()
    np.testing.assert_allclose(context.seen(panel, 1).columns["rain_mm"][0, 0], means)


def test_a_gain_is_judged_against_the_level(small_plan, altered):
    def beats(level, gain):
        own = replace(small_plan.evaluations["score"], outcomes=np.full(400, level))
        other = replace(own, outcomes=own.outcomes + gain)
        study = small_plan.study.model_copy(update={"objective": "infected"})
        return altered(small_plan, study=study, evaluations={"score": own, "even": other}).beats(
            "even"
        )

    assert (beats(0.3, 5e-5), beats(0.001, 5e-5), beats(0.001, 1e-6)) == (False, True, False)


def test_low_prevalence_is_written_with_enough_digits():
    shown = [numbers.prevalence(share) for share in (0.314, 0.005, 0.00012, 5e-6, 0)]
    assert shown == ["31.4%", "0.50%", "0.012%", "<0.001%", "0.0%"]
    assert numbers.points(4.2e-6) == "0.00042"
