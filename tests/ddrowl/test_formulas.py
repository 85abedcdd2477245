"""The loss and the value estimators, against the formulas written out by hand."""

import numpy as np
import pytest
import torch

from spatial_dtr.ddrowl import value
from spatial_dtr.ddrowl.fitting import cap_threshold
from spatial_dtr.ddrowl.networks import weighted_loss
from spatial_dtr.ddrowl.scores import arm_scores, folds


@pytest.fixture
def records():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.1, 0.9, 200)
    arm = (rng.random(200) < chance).astype(int)
    return (
        arm,
        rng.normal(size=200),
        np.column_stack([1 - chance, chance]),
        rng.normal(size=(200, 2)),
    )


@pytest.mark.parametrize("method", ["ddrowl", "rwl", "owl"])
def test_each_method_is_its_published_weighted_classification(records, method):
    arm, outcome, chance, mu = records
    residual = (
        outcome
        - {
            "ddrowl": chance[:, 0] * mu[:, 1] + chance[:, 1] * mu[:, 0],
            "rwl": chance[:, 0] * mu[:, 0] + chance[:, 1] * mu[:, 1],
            "owl": outcome.min(),
        }[method]
    )
    sign, received, f = 2 * arm - 1, chance[np.arange(200), arm], np.linspace(-3, 3, 200)
    scores = arm_scores(arm, outcome, chance, mu, method)
    np.testing.assert_allclose(scores[:, 1] - scores[:, 0], sign * residual / received, atol=1e-12)
    weights = torch.tensor(scores - scores.min(axis=1, keepdims=True))
    expected = np.abs(residual) / received * np.log1p(np.exp(-sign * np.sign(residual) * f))
    two = torch.tensor(np.column_stack([0 * f, f]))
    np.testing.assert_allclose(weighted_loss(two, weights), expected, atol=1e-8)
    # A third arm that is never preferred and has no weight changes nothing.
    three = [
        torch.nn.functional.pad(two, (0, 1), value=-1e3),
        torch.nn.functional.pad(weights, (0, 1)),
    ]
    np.testing.assert_allclose(weighted_loss(*three), expected, atol=1e-8)


def test_the_cross_validated_value_and_variance_follow_appendix_c():
    rng, repeats, count = np.random.default_rng(1), 3, 4
    parts = [
        (rng.normal(size=n), rng.integers(2, size=n) / rng.uniform(0.2, 0.8, n))
        for n in rng.integers(20, 30, repeats * count)
    ]
    top = bottom = squares = 0
    for outcomes, weights in parts:
        u_bar, w_bar = sum(outcomes * weights), sum(weights)
        top, bottom = top + u_bar, bottom + w_bar
        for y, w in zip(outcomes, weights, strict=True):
            squares += (y * w / w_bar - u_bar / w_bar**2 * w) ** 2
    result = value.cross_validated_value(parts, count)
    assert result.estimate == pytest.approx(top / bottom)
    assert result.se**2 == pytest.approx(squares / (count * (repeats * count - 1)))


def test_the_test_value_follows_appendix_c():
    outcome, received = np.array([1.0, 2, 4]), np.array([0, 1, 1])
    chance = np.array([0.5, 0.25, 0.5])
    repeats = [
        (outcome, value.agreement_weights(received, np.array(advised), chance))
        for advised in ([0, 1, 0], [1, 0, 1])
    ]
    first, second = (1 * 2 + 2 * 4) / (2 + 4), 4
    result = value.repeated_test_value(repeats)
    assert result.estimate == pytest.approx((first + second) / 2)
    assert result.se**2 == pytest.approx((first - second) ** 2 / 2)


@pytest.mark.parametrize("seed", range(20))
def test_a_cap_holds_under_ties_and_wastes_no_place_without_them(seed):
    rng = np.random.default_rng(seed)
    gains, share = rng.permutation(100) / 10, rng.integers(101) / 100
    assert np.sum(gains > cap_threshold(gains, share)) == round(100 * share)
    assert np.mean(gains // 3 > cap_threshold(gains // 3, share)) <= share


def test_folds_spread_each_arm_evenly():
    arm = np.repeat([0, 1, 2], [16, 103, 41])
    fold = folds(arm, 5, np.random.default_rng(0))
    assert all(np.ptp(np.bincount(fold[arm == n], minlength=5)) <= 1 for n in range(3))
