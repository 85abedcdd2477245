"""G-computation and the search, against a plain loop, exact sums and the published tables."""

import numpy as np
import pytest

from spatial_dtr.core import search
from spatial_dtr.examples import dental
from spatial_dtr.recall import learning, rollouts
from spatial_dtr.recall.options import RecallOptions
from spatial_dtr.recall.process import PatientEquation, PatientHazards, Patients, VariableScales
from spatial_dtr.recall.rollouts import Goal
from spatial_dtr.recall.rule import RecallRule, fixed_rule
from spatial_dtr.recall.rule_search import Optimum
from spatial_dtr.recall.visits import read_visits

FEATURES = ("x1",), ("x2",), ("deviation",), ("previous",)
RULE = RecallRule(
    np.array([0.3, 0.2, -0.4, 0.8]), np.array([9.0, 6, 3]), np.array([-0.5, 0.2]), FEATURES
)
AVERAGE = Goal(60.0, "average")


def cohorts(share, count, seed=0):
    truth, rng = dental.published_design(share), np.random.default_rng(seed)
    return [rollouts.cohort_of([truth.patients(2048, rng)], 30, rng) for _ in range(count)]


def one_patient(group, x1, x2, start, noise, horizon):
    """The published design, written out."""
    months, outcomes, advice, deviation = [0.0], [start], [], 0.0
    for first, second in noise:
        if months[-1] >= horizon:
            break
        y = outcomes[-1]
        risk = 0.3 * x1 + 0.2 * x2 - 0.4 * deviation + 0.8 * y
        advice.append(3 if risk > 0.2 else 6 if risk > -0.5 else 9)
        gap = 0.1 + np.exp(
            (np.log(5.3) if group else (0.9 + 0.1 * x1) * np.log(advice[-1])) + 0.1 * first
        )
        drift = 0.3 * x1 - 0.2 * (gap - 6) if group else 0.2 * x2 + (0.2 + 0.02 * y) * (gap - 6)
        months.append(months[-1] + gap)
        outcomes.append(0.1 + 0.9 * y + drift + 0.5 * second)
        deviation = np.log(abs(gap - advice[-1]) + 1)
    levels = np.maximum(outcomes, 0)
    average = levels[1:][np.array(months[1:]) <= horizon].mean()
    grid = (np.arange(6000) + 0.5) / 6000 * horizon
    return (
        np.interp(grid, months, levels).mean(),
        average,
        np.interp(horizon, months, levels) - start,
        np.mean(advice),
        np.diff(months).mean(),
        12 / np.diff(months).mean(),
    )


@pytest.mark.parametrize("horizon", [24.0, 60.0])
def test_rollouts_match_a_loop_over_patients(horizon):
    truth, rng = dental.published_design(), np.random.default_rng(0)
    groups, covariates, start = truth.baselines(150, rng)
    cohort = rollouts.cohort_of([truth.process.patients(groups, covariates, start)], 40, rng)
    people = np.tile([groups, covariates["x1"], covariates["x2"], start], 2).T
    noise = np.asarray(cohort.noise, float).transpose(2, 0, 1)
    time, average, change, *costs = np.mean(
        [one_patient(*person, own, horizon) for person, own in zip(people, noise, strict=True)],
        axis=0,
    )
    for reward, expected in {"time": time, "average": average, "change": change}.items():
        np.testing.assert_allclose(
            rollouts.run([cohort], RULE, Goal(horizon, reward))[0], [expected, *costs], atol=1e-3
        )


@pytest.mark.parametrize(("share", "always_six", "best"), [(0.0, 0.68, 0.10), (0.25, 1.09, 0.68)])
def test_the_search_reaches_the_published_values_under_the_true_model(share, always_six, best):
    searcher = learning.rule_search(
        read_visits(dental.published_design(share).visits(1000), covariates="all"),
        RecallOptions(reward="average"),
    )
    seen, fresh = cohorts(share, 8), cohorts(share, 32, seed=1)
    rule = searcher.rule(searcher.learn(seen, np.random.default_rng(0)).parameters, seen)
    value, cost, *_ = rollouts.run(fresh, rule, AVERAGE).mean(axis=0)
    assert value <= best and cost == pytest.approx(6, abs=0.05)
    assert rollouts.run(fresh, fixed_rule(rule, 6), AVERAGE)[:, 0].mean() == pytest.approx(
        always_six, abs=0.025
    )


@pytest.mark.parametrize("seed", range(8))
def test_thresholds_meet_any_limit_for_any_weights(seed):
    rng, seen = np.random.default_rng(seed), cohorts(0.25, 1)
    options = RecallOptions(intervals=[3, 6, 12], mean_interval=rng.uniform(3.2, 11.8))
    searcher = learning.rule_search(
        read_visits(dental.published_design().visits(300), covariates="all"), options
    )
    rule = searcher.rule(np.append(rng.uniform(-1, 1, 4), rng.uniform(0, 3)), seen)
    assert 0 <= rollouts.run(seen, rule, AVERAGE)[0, 1] - options.mean_interval < 0.02


def test_a_score_with_ties_errs_towards_fewer_visits():
    truth, rng = dental.clinic(), np.random.default_rng(0)
    searcher = learning.rule_search(
        read_visits(truth.visits(300), covariates="all"), RecallOptions(features=["diabetes"])
    )
    seen = [rollouts.cohort_of([truth.patients(2048, rng)], 30, rng)]
    rule = searcher.rule(np.ones(1), seen)
    diabetic = float(np.mean(seen[0].patients.covariates["diabetes"]))
    assert rollouts.run(seen, rule, AVERAGE)[0, 1] == pytest.approx(9 - 6 * diabetic, abs=1e-4)


def test_the_value_counts_the_dead_and_those_who_left():
    """With constant rates and a constant outcome, the value is an integral of exponentials."""
    ones, death, leaving, horizon = np.ones(2), 0.01, 0.02, 36.0
    still = PatientEquation({("previous",): ones}, 0 * ones)
    rates = {"death": {(): np.log(death) * ones}, "leaving": {(): np.log(leaving) * ones}}
    hazards, scales = PatientHazards(rates, 10 * ones), VariableScales({}, (0.0, 10.0))
    patients = Patients({"x1": ones, "x2": ones}, 2 * ones, None, still, hazards, scales)
    cohort = rollouts.cohort_of([patients], 40, np.random.default_rng(0))
    value, *_, died, left = rollouts.run([cohort], fixed_rule(RULE, 1), Goal(horizon, "time"))[0]
    ended = 1 - np.exp(-(death + leaving) * horizon)
    assert [died, left] == pytest.approx([ended / 3, 2 * ended / 3], rel=1e-4)
    mean_dead = (1 - ended / (death + leaving) / horizon) / 3
    assert value == pytest.approx(2 + (10 - 2) * mean_dead, rel=1e-3)


def test_higher_risk_gets_a_shorter_interval():
    assert RULE.advise(np.array([-1, -0.5, 0, 0.2, 0.3])).tolist() == [9, 9, 6, 6, 3]


def test_polishing_depends_on_the_direction_of_the_weights_and_not_on_their_length():
    searcher = learning.rule_search(
        read_visits(dental.published_design().visits(1000), covariates="all"),
        RecallOptions(reward="average"),
    )
    seen, start = cohorts(0.25, 8), np.array([0.07, 0.2, -0.92, 0.3])
    found = []
    for length in (0.8, 1.3):
        hessian = search.hessian_at(searcher.objective(seen[:4]), length * start)
        polished = searcher.polish(Optimum(length * start, hessian), seen)
        found.append(polished / np.linalg.norm(polished))
    np.testing.assert_allclose(*found, atol=0.025)


def test_the_value_is_that_at_the_cost_limit_though_the_first_cohort_is_unlike_the_rest():
    visits = read_visits(dental.published_design().visits(300), covariates="all")
    searcher = learning.rule_search(visits, RecallOptions(reward="average"))
    seen, parameters = [*cohorts(0.15, 1), *cohorts(0.25, 3)], np.array([0.0, 0.0, 0.0, 1.0])
    exact, uncorrected = (
        rollouts.run(seen, searcher.rule(parameters, solved_on), AVERAGE)[:, 0].mean()
        for solved_on in (seen, seen[:1])
    )
    corrected, _ = searcher.objective(seen).value_and_gradient(parameters)
    assert abs(corrected - exact) < abs(uncorrected - exact) / 2
