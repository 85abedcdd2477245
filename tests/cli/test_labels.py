"""Labels that differ only in a sign or a separator stay apart, from the file to the advice."""

import json

import numpy as np
import pandas as pd
import pytest

import spatial_dtr

PAIRS = {"size": ["<5", ">5"], "band": ["1-5", "15+"], "marker": ["+", "-"]}


def advised(file):
    """The advice, less the apostrophe that keeps a spreadsheet from taking a sign for a formula."""
    return pd.read_csv(file, dtype=str)["recommended"].str.removeprefix("'").tolist()


@pytest.mark.parametrize("name", PAIRS)
def test_in_a_rule_as_arms_categories_outcomes_and_options(run, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    pair, rng = PAIRS[name], np.random.default_rng(0)
    group, arm = rng.choice(pair, (2, 120))
    succeeds = (group == arm) ^ (rng.random(120) < 0.05)
    table = pd.DataFrame({"group": group, "arm": arm, "result": np.where(succeeds, *pair[::-1])})
    table.to_csv("trial.csv", index=False)
    options = "--treatment", "arm", "--outcome", "result", "--event", pair[1], "--control", pair[1]
    assert run("rule", "trial.csv", *options, "--covariates", "group", "--out", "rule")[0] == 0
    summary = json.loads((tmp_path / "rule/summary.json").read_bytes())
    assert (summary["control"], summary["people_used"]) == (pair[1], 120)
    assert advised("rule/recommendations.csv") == group.tolist()
    for label in pair:  # alone, with no other label to be compared with
        pd.DataFrame({"age": [40], "group": [label]}).to_csv("new.csv", index=False)
        code, output, messages = run("apply", "rule", "new.csv", "--out", "advice.csv")
        assert (code, advised("advice.csv")) == (0, [label])
        assert "lack a value" not in output + messages


def test_in_recall_as_categories_and_terms(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    visits = spatial_dtr.demo_visits(120).drop(columns=["age", "diabetes"])
    number = visits["patient_id"].str[3:].astype(int)
    for bit, (name, pair) in enumerate(PAIRS.items()):
        visits[name] = np.where(number // 3**bit % 3, *pair)  # the second label is the rarer
    visits.to_csv("visits.csv", index=False)
    features = [f"{name}={pair[1]}" for name, pair in PAIRS.items()]
    options = "--model", "gaussian", "--weight-draws", 0, "--features", ",".join(features).upper()
    assert run("recall", "visits.csv", "--covariates", "all", *options, "--out", "recall")[0] == 0
    policy = spatial_dtr.load_policy("recall")
    assert [each.levels for each in policy.coding] == list(PAIRS.values())
    assert policy.rule.features == tuple((feature,) for feature in features)
    for side in (0, 1):
        labels = {name: pair[side] for name, pair in PAIRS.items()}
        visits[:1].assign(**labels).to_csv("new.csv", index=False)
        code, output, messages = run("apply", "recall", "new.csv", "--out", "advice.csv")
        months = policy.rule.advise(side * policy.rule.weights.sum(keepdims=True))
        assert (code, list(map(float, advised("advice.csv")))) == (0, months.tolist())
        assert "rare, new or missing" not in output + messages
