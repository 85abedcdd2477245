"""What a saved rule says of itself, and a cap on the table that it is given."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr.ddrowl.policies import ArmPolicy


def test_apply_repeats_the_verdict(run, small_rule, small_trial, tmp_path):
    small_trial.to_csv(table := tmp_path / "new.csv", index=False)
    no_gain = small_rule.verdict._replace(shows_gain=False)
    for verdict, words in [(small_rule.verdict, "showed a gain"), (no_gain, "policy_fixed.json")]:
        replace(small_rule.policy, verdict=verdict).save(tmp_path)
        assert words in run("apply", tmp_path, table, "--out", tmp_path / "advice.csv")[1]
    assert json.loads((tmp_path / "policy.json").read_bytes())["control"] == "placebo"
    code, output, _ = run("apply", tmp_path, table, "--out", tmp_path / "a.csv", "--max-people", 7)
    assert code == 0 and "7 places" in output
    assert (pd.read_csv(tmp_path / "a.csv")["recommended"] == "drug").sum() == 7


@pytest.mark.parametrize(("cap", "places"), [("max_treated", 0.1), ("max_people", 0)])
def test_a_cap_goes_to_those_who_gain_most(small_rule, small_trial, cap, places):
    policy, table = small_rule.policy, small_trial[:95]
    treated = (policy.decide(table, **{cap: places}) == "drug").to_numpy()
    preference = policy.choose.function(policy.encoder(policy.read(table, [])))
    best = np.argsort(preference[:, 1] - preference[:, 0])[: 9 if places else 0]
    assert set(np.flatnonzero(treated)) == set(best)
    assert policy.decide(table, max_people=95).equals(policy.decide(table))


def test_equal_people_share_the_places_by_lot():
    table = pd.DataFrame({"age": range(100)})
    one, other = (ArmPolicy(1, control=0).decide(table, max_people=30, seed=n) for n in (0, 1))
    assert one.sum() == other.sum() == 30 and one.dtype == int and not one.equals(other)
    assert "lot" in one.attrs["notes"][-1]
    with pytest.raises(spatial_dtr.InputError, match="--control"):
        ArmPolicy("a").decide(table, max_people=30)


def test_ids_keep_their_type_and_spelling(run, small_rule, small_trial, tmp_path):
    table, spelled = small_trial[:6], ["0042", "42", "1e5", "7.0", "NA", "12345678901234567890"]
    for ids in (range(6), spelled, np.arange(6) + 0.5):
        given = table.assign(id=ids)
        pd.testing.assert_series_equal(small_rule.policy.decisions(given)["id"], given["id"])
    table.assign(id=spelled).to_csv(tmp_path / "new.csv", index=False)
    small_rule.policy.save(tmp_path)
    run("apply", tmp_path, tmp_path / "new.csv", "--out", tmp_path / "advice.csv")
    written = pd.read_csv(tmp_path / "advice.csv", dtype=str, keep_default_na=False)
    assert written["id"].tolist() == spelled
