"""The transformation of censored times, against Kaplan-Meier curves and known truths."""

import numpy as np
import pytest
from scipy import stats

from spatial_dtr import InputError
from spatial_dtr.ddrowl.survival.censoring import HazardModels
from spatial_dtr.ddrowl.survival.curves import curve_marks
from spatial_dtr.ddrowl.survival.follow_up import FollowUp, Hazard, kaplan_meier
from spatial_dtr.ddrowl.survival.hazards import CoxModel, fit_hazards
from spatial_dtr.ddrowl.survival.horizon import choose_horizon
from spatial_dtr.ddrowl.survival.transform import Timeline, transformed

MARKS = np.array([0.5, 1.0])
FINE = np.linspace(0, 1, 2001)


def follow(event, end):
    return FollowUp(np.minimum(event, end), event <= end)


def exponential(rate, slope):
    """The model in which the hazard is `rate` exp(`slope` x)."""
    return CoxModel(Hazard(FINE, rate * FINE), [lambda x: slope * x[0]])


def scipy_curve(follow_up):
    return stats.ecdf(stats.CensoredData.right_censored(follow_up.time, ~follow_up.ended)).sf


def tied(seed, decimals):
    rng = np.random.default_rng(seed)
    return follow(*rng.exponential([[1], [1.5]], (2, 400)).round(decimals))


@pytest.mark.parametrize("decimals", [1, 6])
def test_the_kaplan_meier_curve_is_scipys(decimals):
    follow_up = tied(0, decimals)
    assert kaplan_meier(follow_up, FINE) == pytest.approx(scipy_curve(follow_up).evaluate(FINE))


@pytest.mark.parametrize(("decimals", "tolerance"), [(1, 1e-9), (6, 1e-3)])
@pytest.mark.parametrize("seed", range(3))
def test_without_covariates_the_means_are_kaplan_meiers(seed, decimals, tolerance):
    follow_up, arm = tied(seed, decimals), np.zeros(400, int)
    models = HazardModels.without_covariates(arm, follow_up, Timeline.of(follow_up.time, MARKS))
    completed, curve = models.complete(np.empty((0, 400)), arm, follow_up), scipy_curve(follow_up)
    area = curve.evaluate((FINE[1:] + FINE[:-1]) / 2).mean()
    assert completed.restricted.mean() == pytest.approx(area, abs=tolerance)
    assert completed.passed.mean(axis=0) == pytest.approx(curve.evaluate(MARKS), abs=tolerance)


def test_with_no_censoring_the_outcome_is_the_time_itself_whatever_the_event_model():
    rng = np.random.default_rng(0)
    x, time = rng.normal(size=(1, 300)), rng.exponential(size=300).round(2)
    models = exponential(5, -1), exponential(0, 0)
    outcomes = transformed(follow(time, np.inf), x, models, Timeline.of(time, MARKS), 0.01)
    assert outcomes == pytest.approx(np.column_stack([time.clip(max=1), time > 0.5, time > 1]))


@pytest.mark.parametrize(
    ("event", "censoring", "is_right"),
    [((1, 1), (0.2, 0), True), ((2, 0), (0.8, 1), True), ((2, 0), (0.2, 0), False)],
)
def test_one_right_model_of_the_two_is_enough(event, censoring, is_right):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (1, 20_000))
    rate = np.exp(x[0])
    follow_up = follow(rng.exponential(1 / rate), rng.exponential(1 / (0.8 * rate)))
    models, timeline = (exponential(*event), exponential(*censoring)), Timeline.of(FINE, MARKS)
    truth = np.column_stack([-np.expm1(-rate) / rate, np.exp(-np.outer(rate, MARKS))])
    errors = transformed(follow_up, x, models, timeline, 0.01) - truth
    assert (np.abs(errors.mean(axis=0)) < 3.5 * stats.sem(errors)).all() == is_right


def test_the_hazard_models_find_an_effect_that_differs_by_arm():
    rng = np.random.default_rng(0)
    x, arm = rng.normal(size=(4, 3000)).astype(np.float32), rng.integers(2, size=3000)
    rates = np.exp([0.8 * x[0], 0.8 * x[0] - 0.5 - 0.7 * x[1]])
    follow_up = follow(rng.exponential(1 / np.choose(arm, rates)), rng.exponential(2, 3000))
    for model, rate in zip(fit_hazards(x, arm, [follow_up], rng)[0], rates, strict=True):
        truth = np.exp(-np.outer(rate, MARKS))
        assert np.std(model.survival(x, MARKS) - truth) < 0.2 * truth.std()


def horizon_of(follow_up, given=None):
    arm = np.arange(len(follow_up.time)) % 2
    return choose_horizon(follow_up, arm, ["long", "short"], given, "trial.csv: days")


def test_the_horizon_is_set_by_the_arm_with_the_shortest_follow_up():
    rng = np.random.default_rng(0)
    follow_up = follow(rng.exponential(3000, 4000), rng.uniform(0, [2000, 1000] * 2000))
    usual, longest = horizon_of(follow_up)
    assert (usual, longest) == pytest.approx((800, 950), abs=30)  # 20% and 5% are uncensored
    assert usual % 10 == 0
    assert horizon_of(follow_up, longest)[0] == longest
    with pytest.raises(InputError, match=f"days .* arm 'short' .* at most {longest:g}"):
        horizon_of(follow_up, 1200)
    with pytest.raises(InputError, match="Give a longer --horizon"):
        horizon_of(follow_up, 1)


def test_a_study_that_follows_everyone_for_a_year_has_that_horizon():
    """Even though everyone in one arm had the event long before."""
    event = np.random.default_rng(0).exponential([1000, 10] * 100)
    assert horizon_of(follow(event, 365.0)) == (365, 365)


@pytest.mark.parametrize("people", [15, 40, 500])
def test_ten_events_or_more_lie_between_the_times_of_a_curve(people):
    time = np.random.default_rng(people).exponential(100, people)
    marks = curve_marks(follow(time, np.inf), 365)
    assert marks[-1] == 365
    assert len(marks) <= 8
    assert np.histogram(time, [0, *marks])[0].min() >= 10
