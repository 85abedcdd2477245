"""The value estimators, against the formulas written out by hand."""

import numpy as np
import pytest

from spatial_dtr.ddrowl.value import estimators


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
    result = estimators.cross_validated_value(parts, count)
    assert result.estimate == pytest.approx(top / bottom)
    assert result.se**2 == pytest.approx(squares / (count * (repeats * count - 1)))


def test_the_test_value_follows_appendix_c():
    outcome, received = np.array([1.0, 2, 4]), np.array([0, 1, 1])
    chance = np.array([0.5, 0.25, 0.5])
    repeats = [
        (outcome, estimators.agreement_weights(received, np.array(advised), chance))
        for advised in ([0, 1, 0], [1, 0, 1])
    ]
    first, second = (1 * 2 + 2 * 4) / (2 + 4), 4
    result = estimators.repeated_test_value(repeats)
    assert result.estimate == pytest.approx((first + second) / 2)
    assert result.se**2 == pytest.approx((first - second) ** 2 / 2)
