"""Fits and learned rules, against least squares and the models that made the data."""

from unittest import mock

import numpy as np
import pytest

import spatial_dtr
from spatial_dtr.examples import dental
from spatial_dtr.examples.inert import INERT_CLINICS
from spatial_dtr.recall import chains, mixture, rollouts
from spatial_dtr.recall.cohorts import CohortSampler
from spatial_dtr.recall.mixture import fit_mixture
from spatial_dtr.recall.rule import fixed_rule
from spatial_dtr.recall.terms import design
from spatial_dtr.recall.visits import read_visits


@pytest.fixture(scope="module")
def published():
    return read_visits(dental.published_design().visits(1000, seed=1), covariates="all")


def spy_on(method):
    original = getattr(CohortSampler, method)
    return mock.patch.object(CohortSampler, method, autospec=True, side_effect=original)


def test_one_group_gives_the_least_squares_posterior(published):
    fit, rows = fit_mixture(published, "gaussian"), published.returns
    variables = {name: values[rows["patient"]] for name, values in published.covariates.items()}
    variables |= {name: rows[name].to_numpy() for name in ("previous", "gap")}
    terms = design(
        fit.specification.terms["progression"],
        fit.specification.scales.standardised(variables),
        len(rows),
    )
    estimate, (squares,), *_ = np.linalg.lstsq(terms, rows["outcome"])
    error = np.sqrt(np.diag(np.linalg.inv(terms.T @ terms)) * squares / len(rows))
    draws = np.array([fit.process(draw).progression.coefficients[0] for draw in range(400)])
    np.testing.assert_allclose((draws.mean(axis=0) - estimate) / error, 0, atol=4 / np.sqrt(400))
    np.testing.assert_allclose(draws.std(axis=0) / error, 1, atol=4 / np.sqrt(800))


@pytest.mark.study
def test_the_mixture_finds_the_two_groups_even_when_the_first_truncation_binds(
    published, monkeypatch
):
    monkeypatch.setattr(mixture, "TRUNCATIONS", (2, 16))
    fit = fit_mixture(published)
    true_groups = dental.published_design().baselines(1000, np.random.default_rng(1))[0]
    assert fit.truncation == 16 and np.mean(fit.draws[-1].groups == true_groups) > 0.99
    progression = fit.process(fit.best_draw).progression
    by_month = (
        progression.coefficients[:2, progression.terms.index(("gap",))]
        / fit.specification.scales.variables["gap"][1]
    )
    np.testing.assert_allclose(by_month, [0.2, -0.2], atol=0.06)
    np.testing.assert_allclose(progression.sds[:2], 0.5, atol=0.03)


@pytest.mark.study
def test_a_start_from_a_sample_gives_the_same_posterior(published, monkeypatch):
    whole = fit_mixture(published)
    monkeypatch.setattr(chains, "LARGE", 1000)
    monkeypatch.setattr(chains, "SAMPLE", 400)
    quick = fit_mixture(published)
    assert (whole.truncation, quick.truncation) == (16, 8)
    first, second = (np.array([*map(chains.label_free, fit.draws)]) for fit in (whole, quick))
    # Each has at least 100 effective draws, so the means differ by about a seventh of an sd.
    np.testing.assert_allclose((first - second).mean(axis=0) / first.std(axis=0), 0, atol=0.5)


@pytest.mark.study
def test_the_clinic_is_recovered_through_its_zeros(small_recall):
    fit, zeros = small_recall.fit, small_recall.checks.loc["share_of_zeros"]
    assert fit.specification.censored and zeros["simulated"] == pytest.approx(
        zeros["observed"], abs=0.02
    )
    np.testing.assert_allclose(small_recall.groups["share"], [0.55, 0.25, 0.2], atol=0.05)
    # Ignoring the censoring would give about 0.017 in the largest group.
    assert fit.process(fit.best_draw).progression.sds[0] == pytest.approx(0.025, abs=0.002)


def test_the_learned_rule_beats_always_six_by_about_what_it_claims(small_recall):
    truth, rng = dental.clinic(), np.random.default_rng(0)

    def patients():
        people = truth.patients(2048, rng)
        site = rng.integers(3, size=2048)
        return people._replace(
            covariates=people.covariates
            | {"site=b": 1.0 * (site == 1), "site=c": 1.0 * (site == 2)}
        )

    fresh, rule = (
        [rollouts.cohort_of([patients()], 30, rng) for _ in range(16)],
        small_recall.policy.rule,
    )
    (value, cost, *_), (fixed, *_) = (
        rollouts.run(fresh, each, small_recall.options.goal).mean(axis=0)
        for each in (rule, fixed_rule(rule, 6))
    )
    gain = small_recall.gain
    assert gain.low > 0 and fixed - value == pytest.approx(gain.mean, abs=gain.high - gain.low)
    assert cost == pytest.approx(6, abs=0.25) and small_recall.evaluations[
        "score"
    ].cost == pytest.approx(6, abs=0.05)


def test_the_published_formula_gives_the_recommendations(small_recall, small_clinic):
    summary, patients = (
        small_recall.summary(),
        small_clinic.assign(gap=small_clinic.groupby("patient_id")["month"].diff()),
    )
    patients["deviation"] = np.log1p(
        (patients["gap"] - patients.groupby("patient_id")["recommended"].shift()).abs()
    ).fillna(0)
    last = (
        patients.groupby("patient_id")
        .tail(1)
        .set_index("patient_id")
        .rename(columns={"outcome": "previous"})
    )
    last = last.assign(**{f"site={level}": last["site"] == level for level in "bc"})
    risk = sum(weight * last[name] for name, weight in summary["weights"].items())
    np.testing.assert_array_equal(
        small_recall.recommendations["recommended"], np.where(risk > summary["thresholds"][0], 3, 9)
    )
    np.testing.assert_array_equal(
        small_recall.policy.decide(small_clinic), small_recall.recommendations["recommended"]
    )


def test_value_against_cost_runs_from_four_to_nine_months(small_recall):
    frontier = small_recall.frontier
    assert frontier.index.tolist() == [4, 5, 6, 7, 8, 9]
    assert (frontier["score"] < frontier["fixed"])[:-1].all() and frontier[
        "fixed"
    ].is_monotonic_increasing
    assert frontier.loc[9, "score"] == frontier.loc[9, "fixed"]


def test_the_groups_are_described_as_the_clinic_made_them(small_recall):
    stable, worsening, wayward = (row for _, row in small_recall.groups.iterrows())
    assert worsening["effect_of_a_month"] == pytest.approx(
        0.004 + 0.002 / 4 + 0.01 * 0.12, rel=0.25
    )
    assert wayward["late_by"] > 2 > abs(stable["late_by"])


def test_weights_vary_over_the_posterior_and_relative_ones_are_per_sd(small_recall):
    weights, covariates = small_recall.weights, small_recall.fit.visits.covariates
    assert (weights["relative_high"] - weights["relative_low"] > 1e-3).all()
    scale = weights["relative"] / weights["weight"]
    sds = covariates["age"].std() / covariates["diabetes"].std()
    assert scale["age"] / scale["diabetes"] == pytest.approx(sds, rel=0.1)


def test_cohorts_of_one_draw_carry_the_sampling_error_of_the_baselines(small_recall):
    sampler, rng = CohortSampler(small_recall.fit, 1), np.random.default_rng(0)
    means = [np.mean(sampler.for_draw(1, 0, rng)[0].patients.covariates["age"]) for _ in range(50)]
    ages = small_recall.fit.visits.covariates["age"]
    assert np.std(means) == pytest.approx(ages.std() / np.sqrt(len(ages)), rel=0.3)


def test_a_patient_with_no_outcome_is_scored_at_the_mean(small_recall, small_clinic):
    policy, first = small_recall.policy, small_clinic[:1]
    unknown, usual = (
        policy.advise(read_visits(first.assign(outcome=outcome), coding=policy.coding))["risk"]
        for outcome in (np.nan, small_clinic["outcome"].mean())
    )
    np.testing.assert_allclose(unknown, usual)


def test_three_intervals_own_terms_and_missing_values(small_clinic):
    rng = np.random.default_rng(0)
    visits = small_clinic.assign(
        **{
            name: small_clinic[name].mask(rng.uniform(size=len(small_clinic)) < 0.1)
            for name in ("outcome", "recommended", "age")
        }
    )
    options = {
        "covariates": "all",
        "intervals": [3, 6, 12],
        "mean_interval": 7,
        "reward": "change",
        "horizon": 36,
        "model": "gaussian",
        "weight_draws": 0,
    }
    with spy_on("over_draws") as over_draws, spy_on("for_draw") as for_draw:
        result = spatial_dtr.learn_recall(
            visits,
            progression=["default", "gap^2"],
            features=["previous", "age*previous"],
            **options,
        )
    evaluated_on = {call.args[2] for call in for_draw.call_args_list}
    assert len(evaluated_on) == 100 and evaluated_on.isdisjoint(
        over_draws.call_args_list[0].args[2]
    )
    assert (
        set(result.recommendations["recommended"]) <= {3, 6, 12}
        and len(result.recommendations) == 1000
    )
    assert result.evaluations["score"].cost == pytest.approx(7, abs=0.05) and result.gain.low > 0
    assert any("outcome is missing" in note for note in result.notes)


@pytest.mark.study
def test_real_visits_without_advice(shared_data):
    result = spatial_dtr.learn_recall(
        spatial_dtr.read_table(shared_data / "patients" / "pbcseq.csv"),
        columns={"patient_id": "id", "outcome": "bili"},
        covariates=["age", "sex"],
        intervals=[6, 12],
        mean_interval=9,
        death="status=2",
        leaving="status=1",
        end_time="futime",
        weight_draws=2,
    )
    summary = result.summary()
    assert summary["action"] == "actual gap" and len(result.recommendations) == 312
    assert summary["policies"]["score"]["mean_actual_interval"] == pytest.approx(9, abs=0.05)
    assert summary["endings"] == {"death": 140, "leaving": 29} and not summary["shows_gain"]
    assert result.recommendations["recommended"].count() == 312 - 140 - 29
    # Of these patients, 88 died in the first five years.
    assert summary["policies"]["fixed"]["death"] == pytest.approx(88 / 312, abs=0.06)


def test_visits_that_do_nothing_show_no_gain_and_the_saved_policy_says_so(tmp_path):
    visits = INERT_CLINICS["the ill die"].visits(300)
    result = spatial_dtr.learn_recall(
        visits, covariates=["age"], death="event=died", model="gaussian", weight_draws=0
    )
    assert not result.shows_gain and result.gain.low <= 0 and result.gain.chance < 0.5
    spatial_dtr.write_recall(result, tmp_path)
    dead = set(visits.loc[visits["event"] == "died", "patient_id"])
    for file in ("policy_fixed.json", "policy.json"):
        advice = spatial_dtr.load_policy(tmp_path / file).decide(visits)
        assert dead and set(advice.index[advice.isna()]) == dead
    assert "do not show that visits help" in advice.attrs["notes"][0]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "No gain is shown" in page and "Died by 60 months" in page


@pytest.mark.study
def test_a_real_effect_is_not_claimed_for_an_interval_that_nobody_had(small_clinic):
    result = spatial_dtr.learn_recall(
        small_clinic, covariates="all", intervals=[2, 9], model="gaussian", weight_draws=0
    )
    assert result.shows_effect and result.extrapolated == (2,)
    assert not result.shows_gain and result.gain.high == 0
    assert "near 2 months" in result.warnings[0] and "3 to 14 months" in result.warnings[0]
