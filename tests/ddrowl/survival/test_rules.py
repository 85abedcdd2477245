"""Rules for a censored time, from the table to the report."""

import json

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup

import spatial_dtr
from spatial_dtr.cli.terminal import show_rule

MEANS = np.array([1000, 2000])


def trial(seed, people=600):
    """Arm 1 halves the hazard, but is followed for so short a time that its times are lower."""
    rng = np.random.default_rng(seed)
    arm, age = rng.integers(2, size=people), rng.integers(40, 80, people)
    event, end = rng.exponential(MEANS[arm]), rng.uniform(200, np.where(arm, 900, 3000))
    days, status = np.minimum(event, end).round(1), (event <= end).astype(int)
    return pd.DataFrame({"age": age, "arm": arm, "days": days, "status": status})


def restricted_means(horizon):
    return MEANS * -np.expm1(-horizon / MEANS)


@pytest.fixture(scope="module")
def rule():
    return spatial_dtr.learn_rule(trial(0), "arm", "days", covariates="all", status="status")


def test_the_arm_with_shorter_follow_up_and_longer_life_is_advised(rule):
    assert trial(0).groupby("arm")["days"].mean().idxmax() == 0
    assert (rule.recommendations["recommended"] == 1).all()
    assert not rule.shows_gain
    for arm, truth in enumerate(restricted_means(rule.survival.horizon)):
        for value in rule.arms[arm], rule.plain_means[arm]:
            assert value.estimate == pytest.approx(truth, abs=3 * value.se)


def test_the_curves_follow_the_truth_and_their_area_is_the_value(rule):
    survival = rule.summary()["survival"]
    times = np.array(survival["times"])
    for name, mean in zip("01", MEANS, strict=True):
        arm = survival["arms"][name]
        margin = np.subtract(arm["high"], arm["low"]) * 0.75  # three standard errors
        assert (np.abs(arm["estimate"] - np.exp(-times / mean)) < margin).all()
        assert arm["events"] + arm["censored"] + arm["followed"] == sum(rule.data.arm == int(name))
    area = np.trapezoid([1, *survival["rule"]["estimate"]], [0, *times])
    assert area == pytest.approx(rule.value.estimate, rel=0.01)


def test_the_results_say_what_the_value_is(rule, tmp_path, capsys):
    spatial_dtr.write_rule(rule, tmp_path)
    show_rule(rule, tmp_path, 1)
    page = Markup((tmp_path / "report.html").read_text(encoding="utf-8")).striptags()
    horizon = json.loads((tmp_path / "summary.json").read_bytes())["survival"]["horizon"]
    for text in page, capsys.readouterr().out:
        assert "restricted mean survival time" in text
        assert f"{horizon:g}" in text
    assert "Survival curves" in page
    assert (spatial_dtr.load_policy(tmp_path).decide(trial(1)[["age"]]) == 1).all()


def test_the_estimator_takes_a_status_and_under_minimise_the_event_is_good():
    table, new = trial(0), trial(1, 3000)
    model = spatial_dtr.DDROWL(minimise=True, horizon=700)
    model.fit(table[["age", "status"]], table["days"], table["arm"], status="status")
    assert (model.predict(new[["age"]]) == 0).all()
    score = model.score(new[["age"]], new["days"], new["arm"], status=new["status"])
    assert -score == pytest.approx(restricted_means(700)[0], abs=20)  # its error is about 6
    with pytest.raises(spatial_dtr.InputError, match="score needs a status"):
        model.score(new[["age"]], new["days"], new["arm"])
