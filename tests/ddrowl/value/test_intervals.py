"""Intervals for rare events and small arms, against exact ones and against a known truth."""

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from spatial_dtr.ddrowl.nuisance.scores import arm_scores
from spatial_dtr.ddrowl.value.intervals import Evidence, surprises_in


def two_arms(first, second):
    """The evidence of two arms' outcomes, under a model that expects their pooled mean."""
    outcome, sizes = np.r_[first, second].astype(float), [len(first), len(second)]
    arm = np.repeat([0, 1], sizes)
    propensity = np.tile(np.divide(sizes, len(arm)), (len(arm), 1))
    scores = arm_scores(arm, outcome, propensity, np.full(propensity.shape, outcome.mean()))
    residual = (outcome - outcome.mean())[None]
    evidence = Evidence(scores[None], arm, propensity[np.arange(len(arm)), arm][None], residual)
    return lambda *terms: evidence.value_of(terms, surprises_in(residual))


def events(count, people):
    return np.arange(people) < count


def test_no_event_in_twenty_is_no_proof_of_safety():
    value_of = two_arms(events(31, 480), events(0, 20))
    assert value_of((1, 1)).high == pytest.approx(binomtest(0, 20).proportion_ci().high, abs=0.02)
    gain = value_of((1, 0), (-1, 1))
    assert gain.low < 0 < gain.estimate == pytest.approx(31 / 480)
    assert value_of((1, 1), (-1, 1)) == (0, 0, 0, 0)


@pytest.mark.parametrize("people", [15, 40, 200])
@pytest.mark.parametrize("risk", [0.02, 0.06, 0.2, 0.5, 0.95])
def test_the_exact_coverage_of_a_share_and_of_a_difference(people, risk):
    others, covered = events(round(2000 * risk), 2000), np.zeros(2)
    for count in range(people + 1):
        if (chance := binom.pmf(count, people, risk)) > 1e-6:
            value_of = two_arms(others, events(count, people))
            share, gap = value_of((1, 1)), value_of((1, 1), (-1, 0))
            covered += chance * np.array([share.low <= risk <= share.high, gap.low < 0 < gap.high])
    assert covered.min() >= 0.95


@pytest.mark.parametrize("kind", ["normal", "exponential", "poisson"])
def test_a_small_arm_of_numbers_is_covered(kind):
    rng, mean = np.random.default_rng(0), 0.1

    def draw(people):
        return getattr(rng, kind)(mean, size=people)

    values = [two_arms(draw(200), draw(15))((1, 1)) for _ in range(600)]
    # Three standard errors of 600 draws below 95%.
    assert np.mean([each.low <= mean <= each.high for each in values]) > 0.923


def test_with_many_people_it_is_the_normal_interval_whatever_the_repeats():
    outcome = np.random.default_rng(0).normal(size=20_000)
    once = Evidence.of_mean(outcome, 0)
    value = once.value_of([(1, 0)], surprises_in(outcome))
    assert value.high - value.low == pytest.approx(3.92 * outcome.std() / 20_000**0.5, rel=0.01)
    fields = ("scores", "propensity", "residual")
    thrice = once._replace(**{name: getattr(once, name).repeat(3, axis=0) for name in fields})
    assert thrice.value_of([(1, 0)], surprises_in(outcome)) == pytest.approx(value)
