"""Plans from surveys alone, from cases alone and from one year."""

import json

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup
from scipy.special import expit

import spatial_dtr

INDIRECT = ["surveys", "cases"]


def report_in(folder):
    return Markup((folder / "report.html").read_text("utf-8")).striptags()


@pytest.mark.parametrize("name", [*INDIRECT, "one year"])
def test_a_saved_policy_gives_the_first_year_on_its_table(
    sparse_country, sparse_plan, name, tmp_path
):
    plan = sparse_plan(name)
    spatial_dtr.write_plan(plan, tmp_path)
    decided = spatial_dtr.load_policy(tmp_path).decide(sparse_country[name]["panel"])
    np.testing.assert_allclose(decided, plan.reasons["coverage"], atol=1e-6)
    is_estimated = name in INDIRECT
    assert ("the plan's estimates" in " ".join(decided.attrs["notes"])) == is_estimated
    assert ("model's estimate, not a measurement" in report_in(tmp_path)) == is_estimated
    assert (tmp_path / "history.csv").exists() == is_estimated

    summary = json.loads((tmp_path / "summary.json").read_bytes())
    counts = [summary["data_and_priors"][key] for key in ("area_surveys", "case_counts")]
    assert counts == {"surveys": [4 * 2, 0], "cases": [0, 16 * 3], "one year": [0, 0]}[name]
    assert (summary["residuals"] is None) == ("trend" not in summary["weights"])
    assert (summary["residuals"] is None) == (name == "one year")


@pytest.mark.parametrize("name", INDIRECT)
def test_the_reasons_give_the_estimate_and_its_interval(sparse_plan, name):
    plan = sparse_plan(name)
    mean, sd = plan.fit.logit[-1], plan.fit.logit_sd[-1]
    for end, z in {"": 0, "_low": -1.6449, "_high": 1.6449}.items():
        expected = expit(mean + z * sd)
        np.testing.assert_allclose(plan.reasons[f"prevalence_now{end}"], expected, rtol=1e-3)
    assert set(plan.reasons["last_reported"]) == {2023}
    served = plan.policies["highest_first"].allocate(plan.panel)[np.argsort(mean)]
    assert np.diff(served).min() > -0.01 and served[-1] > served[0]


@pytest.mark.parametrize("name", [*INDIRECT, "one year"])
def test_a_score_is_not_credited_with_reports_that_will_not_come(sparse_plan, name):
    plan = sparse_plan(name)
    futures = plan.problem.at_start(plan.solution.futures.fresh_futures)
    for policy in ("score", "highest_first"):
        coverage = plan.policies[policy].simulate(plan.panel, futures).coverage
        assert np.ptp(coverage, axis=1).max() < 1e-4


def test_newer_reports_replace_the_estimates(sparse_country, sparse_plan):
    plan, table = sparse_plan("cases"), sparse_country["cases"]["panel"]
    newer = table.query("year == 2023").assign(
        year=2024, prevalence=1 - plan.reasons["prevalence_now"].to_numpy()
    )
    decided = plan.policies["highest_first"].decide(pd.concat([table, newer]))
    assert decided[plan.reasons["prevalence_now"].idxmin()] == pytest.approx(plan.limits.cap)
    assert "estimates" not in " ".join(decided.attrs["notes"])


def test_newer_values_that_were_copied_down_do_not(sparse_country, sparse_plan):
    plan, known = sparse_plan("cases"), sparse_country["cases"]
    by_province = 0.1234567 * (1 + known["zones"]["province"].str[-1].astype(int).to_numpy())
    newer = known["panel"].query("year == 2023").assign(year=2024, prevalence=by_province)
    policy = plan.policies["highest_first"]
    decided = policy.decide(pd.concat([known["panel"], newer]))
    np.testing.assert_allclose(decided, policy.allocate(plan.panel), atol=1e-6)


def test_conditions_and_scenarios_use_the_estimates(sparse_country, sparse_plan, tmp_path):
    plan = sparse_plan("cases")
    now = plan.reasons["prevalence_now"]
    worst = {"where": {"prevalence": f"> {now.nlargest(3)[1:].mean():.8f}"}}
    result = spatial_dtr.compare_scenarios(
        **sparse_country["cases"],
        fit=plan.fit,
        horizon=3,
        weight_draws=0,
        scenarios=[{"name": "spared", "exclusions": worst}],
        checkpoints=tmp_path / "kept",
    )
    left_out = result.plans["spared"].left_out
    ruled_out = left_out["zone_id"][left_out["reason"].str.contains("exclusion")]
    assert set(ruled_out) == set(now.nlargest(2).index)
    spatial_dtr.write_scenarios(result, tmp_path / "out", language="fr")
    assert "une estimation du modèle" in report_in(tmp_path / "out")


@pytest.mark.parametrize("job", [spatial_dtr.plan, spatial_dtr.compare_scenarios])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclusions": {"where": {"prevalence": "< 5"}}}, "5 is unclear"),
        ({"exclusions": [{"where": {"prevalence": "< 5%"}}, {"zones": ["Oz"]}]}, "Oz"),
        ({"coverage": 0.2, "min_coverage": 0.5}, "floor"),
    ],
)
def test_mistakes_are_refused_before_the_fit(sparse_country, job, options, message, monkeypatch):
    monkeypatch.setattr("spatial_dtr.spatial.planning.planner.fit_model", lambda *_, **__: 1 / 0)
    with pytest.raises(spatial_dtr.InputError, match=message):
        job(**sparse_country["surveys"], **options)


def test_surveys_of_single_zones_are_planned_from_estimates(small_country, small_plan):
    zones, table = small_country
    surveys = table[["zone_id", "year", "prevalence"]].rename(columns={"zone_id": "area"})
    table = table.drop(columns="prevalence")
    planner = spatial_dtr.Planner(table, zones, surveys=surveys, fit=small_plan.fit, weight_draws=0)
    plan = planner.plan()
    np.testing.assert_allclose(plan.reasons["prevalence_now"], expit(small_plan.fit.logit[-1]))
    np.testing.assert_allclose(plan.policy.decide(table), plan.reasons["coverage"], atol=1e-6)
