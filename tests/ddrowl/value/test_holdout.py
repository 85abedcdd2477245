"""The reported value, against the truth of synthetic designs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

import spatial_dtr
from spatial_dtr.ddrowl.value import holdout
from spatial_dtr.examples.trials import DESIGNS, TrialDesign

CONFOUNDED = TrialDesign(
    lambda x: 2 * x[0] + x[1] ** 2,
    lambda x: 0.8 * x[1],
    columns=4,
    propensity=lambda x: 1 / (1 + np.exp(-2 * x[0])),
)


def learn(design, people, **options):
    x, arm, outcome = design.draw(people, seed=5)
    table = pd.DataFrame(x).add_prefix("x").assign(arm=arm, y=outcome)
    return spatial_dtr.learn_rule(table, "arm", "y", covariates="all", **options)


@pytest.mark.study
@pytest.mark.parametrize(
    "wrong",
    [{"propensity_model": DummyClassifier()}, {"outcome_model": DummyRegressor()}],
    ids=["propensity", "outcome"],
)
def test_one_wrong_model_leaves_the_values_right(wrong):
    rule = learn(CONFOUNDED, 1500, **wrong)
    # The arms' plain means are 0.56 off. The best rule is worth 1/3 + 0.4, and each arm 1/3.
    for estimate, truth in [
        (rule.value, 1 / 3 + 0.4),
        (rule.arms[1], 1 / 3),
        (rule.arms[-1], 1 / 3),
    ]:
        assert abs(estimate.estimate - truth) < 3 * estimate.se < 0.4
    assert rule.plain_means[1].estimate - rule.plain_means[-1].estimate > 0.9
    assert any("far from their plain means" in note and "'x0'" in note for note in rule.notes)
    assert rule.shows_gain and rule.importance["covariate"][0] == "x1"


def test_the_same_effect_for_all_shows_no_gain_and_nobody_judges_their_own_rule(monkeypatch):
    seen, judge = [], holdout._evaluate_fold

    def spy(training, test, *rest):
        seen.append((set(training.outcome), set(test.outcome)))
        return judge(training, test, *rest)

    monkeypatch.setattr(holdout, "_evaluate_fold", spy)
    rule = learn(TrialDesign(DESIGNS["linear"].main, lambda x: -0.3 + 0 * x[0], 6), 300, repeats=2)
    assert not rule.shows_gain and rule.policies["fixed"].arm == -1
    assert all(training.isdisjoint(test) for training, test in seen)
    assert sum(len(test) for _, test in seen) == 2 * 300
    assert set(rule.summary()["weighted_value"]) == {"cross_validated", "test"}


def test_an_arm_with_no_deaths_is_not_called_safe():
    rng, arm = np.random.default_rng(0), np.arange(500) < 20
    table = pd.DataFrame({"age": rng.normal(size=500), "arm": arm, "died": np.arange(500) >= 469})
    rule = spatial_dtr.learn_rule(table, "arm", "died", covariates=["age"], minimise=True)
    small, gain = rule.arms[True], rule.gains[False]
    assert small.low == 0 <= small.estimate and 0.14 < small.high < 0.2  # the exact end is 0.168
    assert gain.low <= 0 and any("too few events" in note for note in rule.notes)


def test_the_summary_agrees_with_itself_and_with_the_demo(small_rule, small_trial):
    summary = small_rule.summary()
    arms, curve = summary["arms"], summary["curve"]
    assert curve[0]["estimate"] == pytest.approx(arms["placebo"]["estimate"])
    assert curve[-1]["estimate"] == pytest.approx(arms["drug"]["estimate"])
    # The drug helps about half, so treating the right half beats treating all or none.
    assert curve[5]["estimate"] > max(arm["estimate"] for arm in arms.values())
    assert (small_rule.held_out.propensity == 0.5).all()
    gain = summary["value"]["estimate"] - arms["drug"]["estimate"]
    assert arms["drug"]["gain"]["estimate"] == pytest.approx(gain) and gain > 0
    assert {row["covariate"] for row in summary["importance"][:2]} == {"age", "marker"}
    assert all(row["estimate"] > 0 for row in summary["importance"][:2])
    assert "id" not in summary["covariates"]
    advice = small_rule.recommendations
    assert advice["id"].tolist() == small_trial["id"].tolist()
    assert advice["recommended"].tolist() == small_rule.policy.decide(small_trial).tolist()


def test_under_a_cap_the_gain_is_over_treating_that_share_by_lot(small_rule):
    by_lot = 0.25 * small_rule.arms["drug"].estimate + 0.75 * small_rule.arms["placebo"].estimate
    gain = replace(small_rule, max_treated=0.25).gains_within_cap["drug"]
    assert gain.estimate == pytest.approx(small_rule.value.estimate - by_lot)


def test_a_copy_of_the_outcome_is_pointed_out_and_minimising_keeps_its_sign(
    small_rule, small_trial
):
    table = small_trial[:100].assign(later=small_trial["score"] + 1)
    rule = spatial_dtr.learn_rule(
        table, "treatment", "score", covariates=["age", "later"], minimise=True
    )
    assert any("determine the outcome, through 'later'" in note for note in rule.notes)
    assert not any("determine the outcome" in note for note in small_rule.notes)
    assert rule.value.estimate == pytest.approx(table["score"].mean(), abs=0.1)


def test_following_the_printed_tree_gives_nearly_the_rule(small_rule, small_trial):
    table, by_hand = small_trial, pd.Series("", small_trial.index)
    for leaf in small_rule.summary()["tree"]["leaves"]:
        inside = np.ones(len(table), bool)
        for condition in leaf["conditions"]:
            limits = condition["above"] or -np.inf, condition["up_to"] or np.inf
            values = table[condition["column"]].fillna(condition["median"])
            inside &= values.between(*limits, inclusive="right")
        assert inside.mean() == pytest.approx(leaf["share"]) and inside.sum() >= 10
        by_hand[inside] = leaf["arm"]
    assert np.mean(by_hand == small_rule.recommendations["recommended"]) > 0.85


@pytest.mark.study
def test_where_only_the_scan_tells_who_benefits_it_is_needed(tmp_path):
    table = spatial_dtr.demo_scans(tmp_path, people=220)
    effect, known, new = np.array(table.attrs["effect"])[160:], table[:160], table[160:]

    def gain(columns, **options):
        model = spatial_dtr.DDROWL(**options).fit(
            known[columns], known["outcome"], known["treatment"]
        )
        model.policy_.save(tmp_path / "saved")
        return np.mean(effect * (spatial_dtr.load_policy(tmp_path / "saved").decide(new) == "drug"))

    best = effect.clip(0).mean()
    assert gain(["age", "sex", "scan"], images="scan") > 0.85 * best
    assert gain(["age", "sex"]) < 0.5 * best
