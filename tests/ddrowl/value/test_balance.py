"""A declared trial stops at a covariate that predicts the arm, and hardly ever otherwise."""

import numpy as np
import pytest

from spatial_dtr import InputError
from spatial_dtr.ddrowl.data.people import People
from spatial_dtr.ddrowl.data.preparation import Feature
from spatial_dtr.ddrowl.data.treatments import TreatmentData
from spatial_dtr.ddrowl.value.balance import balance, require_randomised


def trial(arm, outcome, x, chance=0.5):
    known = np.tile([1 - chance, chance], (len(arm), 1))
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    features = [Feature(f"x{n}") for n in range(len(x))]
    return TreatmentData(People({}), arm, outcome, known, [0, 1], 0, False), features, x


@pytest.mark.parametrize("kind", ["plain", "hidden by its baseline", "slight but prognostic"])
def test_a_later_column_stops_a_trial(kind):
    rng = np.random.default_rng(0)
    arm, x = rng.integers(2, size=1000), rng.normal(size=(40, 1000))
    x[2] += {"plain": arm, "hidden by its baseline": 20 * x[1] + arm}.get(kind, 0)
    if kind == "slight but prognostic":  # its gap is 3.8 standard errors, whatever the draw
        x[2] += (0.24 - (x[2, arm == 1].mean() - x[2, arm == 0].mean())) * arm
    with pytest.raises(InputError, match=r"'x[12]' predicts the arm"):
        require_randomised(*trial(arm, x[2] + 0.3 * rng.normal(size=1000), x))


def test_trials_with_rare_labels_and_a_small_arm_are_not_stopped():
    """It allows 0.2%, at which more than 3 of 300 has a chance of 0.3%."""
    rng, stops = np.random.default_rng(0), 0
    for _ in range(300):
        arm = (rng.random(300) < 0.1).astype(int)
        x = np.r_[rng.lognormal(size=(5, 300)), rng.random((25, 300)).argsort() < 10]
        try:
            require_randomised(*trial(arm, x[0] + 2 * arm + rng.normal(size=300), x, 0.1))
        except InputError:
            stops += 1
    assert stops <= 3


def test_weighting_by_the_true_chances_removes_a_gap():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(2, 20_000)).astype(float)
    chance = 0.25 + 0.5 * x[1]
    arm = (rng.random(20_000) < chance).astype(int)
    worst, other = balance(*trial(arm, x[0], x), np.where(arm, chance, 1 - chance))
    assert worst["covariate"] == "x1" and worst["plain"] == pytest.approx(1, abs=0.04)
    assert max(worst["weighted"], other["plain"]) < 0.05
