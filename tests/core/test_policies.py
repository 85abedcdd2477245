"""The conformance suite: every kind of policy must pass all of it."""

import json

import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr.core.policy import KINDS

SPATIAL = ["score", "direct", "highest_first", "even", "status_quo", "none"]


RECALL = ["score", "fixed"]
STUDY = ["score", "direct", "even"]
MIX = ["score", "direct"]
RULE = ["rule", "fixed"]


@pytest.fixture(
    params=[
        *(("spatial", name) for name in SPATIAL),
        *(("study", name) for name in STUDY),
        *(("mix", name) for name in MIX),
        *(("recall", name) for name in RECALL),
        *(("rule", name) for name in RULE),
    ],
    ids="-".join,
)
def case(request):
    """A policy, the table that it was learned from, and the column that names each unit."""
    (problem, name), fixture = request.param, request.getfixturevalue
    if problem == "rule":
        return (
            fixture("small_rule").policies[name],
            fixture("small_trial").set_index("id", drop=False),
            "id",
        )
    if problem == "study":
        return (
            fixture("small_scenarios").base.policies[name],
            fixture("small_country")[1],
            "zone_id",
        )
    if problem == "mix":
        return fixture("small_mix").policies[name], fixture("small_country")[1], "zone_id"
    if problem == "recall":
        return fixture("small_recall").policies[name], fixture("small_clinic"), "patient_id"
    return fixture("small_plan").policies[name], fixture("small_country")[1], "zone_id"


def test_the_suite_covers_every_kind(
    small_plan, small_scenarios, small_mix, small_recall, small_rule
):
    kinds = {small_plan.policies[name].kind for name in SPATIAL}
    kinds |= {small_scenarios.base.policies[name].kind for name in STUDY}
    kinds |= {small_mix.policies[name].kind for name in MIX}
    kinds |= {small_rule.policies[name].kind for name in RULE}
    assert kinds | {small_recall.policies[name].kind for name in RECALL} == set(KINDS)


def test_one_action_for_each_unit(case):
    policy, table, unit = case
    actions = policy.decide(table)
    assert isinstance(policy, spatial_dtr.Policy) and isinstance(actions, pd.Series)
    assert actions.index.name == unit and sorted(actions.index) == sorted(table[unit].unique())
    assert actions.notna().all()


def test_deciding_changes_neither_the_table_nor_the_policy(case):
    policy, table, _ = case
    before, first = table.copy(), policy.decide(table)
    expected = first.copy()
    first.iloc[:] = first.iloc[::-1].to_numpy()
    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_series_equal(policy.decide(table), expected)


def test_order_of_rows_and_columns_and_extra_columns_do_not_matter(case):
    policy, table, _ = case
    shuffled = table.sample(frac=1, random_state=0).iloc[:, ::-1].assign(remark="x")
    pd.testing.assert_series_equal(
        policy.decide(shuffled).sort_index(), policy.decide(table).sort_index()
    )


def test_a_file_gives_the_decision_of_its_table(case, tmp_path):
    policy, table, _ = case
    table.to_csv(tmp_path / "table.csv", index=False, sep=";", decimal=",")
    from_file = policy.decide(spatial_dtr.read_table(tmp_path / "table.csv"))
    assert from_file.tolist() == pytest.approx(policy.decide(table).tolist(), abs=1e-7)


@pytest.mark.parametrize("name", ["folder", "file.json"])
def test_saving_keeps_every_decision(case, tmp_path, name):
    policy, table, _ = case
    policy.save(tmp_path / name)
    loaded = spatial_dtr.load_policy(tmp_path / name)
    assert type(loaded) is type(policy)
    pd.testing.assert_series_equal(loaded.decide(table), policy.decide(table))


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format_version": 99}, "format version 99"), ({"kind": "os:system"}, "not a policy")],
)
def test_a_file_from_elsewhere_is_refused(case, tmp_path, change, cause):
    case[0].save(tmp_path)
    file = tmp_path / "policy.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | change | {"checksum": None}))
    with pytest.raises(spatial_dtr.InputError, match=cause):
        spatial_dtr.load_policy(tmp_path)


def test_an_unusable_table_is_refused_with_the_cause(case):
    policy, table, unit = case
    if needed := {"rule-learned": "age", "rule-fixed": None}.get(policy.kind, unit):
        with pytest.raises(spatial_dtr.InputError, match=needed):
            policy.decide(table.drop(columns=needed))
    with pytest.raises(spatial_dtr.InputError, match="no rows"):
        policy.decide(table.iloc[:0])
