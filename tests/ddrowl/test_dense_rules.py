"""Whole rules, where the effect draws on many covariates at once."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import spatial_dtr
from spatial_dtr import DDROWL
from spatial_dtr.ddrowl import fitting
from spatial_dtr.ddrowl.networks import training
from spatial_dtr.ddrowl.nuisance.models import cross_fit
from spatial_dtr.ddrowl.nuisance.scores import EncodedSample
from spatial_dtr.examples.dense_trials import DENSE_DESIGNS

RIDGE = replace(DENSE_DESIGNS["ridge"], columns=20)  # one arm for everyone loses 0.56
NEW = RIDGE.covariates(3000, np.random.default_rng(99))


def fitted(people=800, **options):
    x, arm, outcome = RIDGE.draw(people, seed=11)
    return DDROWL(**options).fit(x, outcome, arm)


def saved_advice(model, folder):
    model.policy_.save(folder)
    return spatial_dtr.load_policy(folder).decide(pd.DataFrame(NEW).add_prefix("x")).to_numpy()


def test_a_dense_effect_is_learned_and_saved(tmp_path):
    model = fitted()
    assert RIDGE.regret(NEW, model.predict(NEW)) < 0.1
    np.testing.assert_array_equal(saved_advice(model, tmp_path), model.predict(NEW))


def test_a_network_learns_it_from_the_directions_alone(monkeypatch):
    monkeypatch.setattr(training, "CANDIDATES", training.CANDIDATES[-1:])
    assert RIDGE.regret(NEW, fitted().predict(NEW)) < 0.15


def test_a_loose_cap_is_not_filled_with_people_whom_a_dense_effect_harms():
    x, arm, outcome = RIDGE.draw(800, seed=11)
    lifted = replace(RIDGE, contrast=lambda x: RIDGE.contrast(x) + 0.4)  # it helps two thirds
    model = DDROWL(max_treated=0.9, control=-1).fit(x, outcome + 0.4 * arm, arm)
    assert lifted.regret(NEW, model.predict(NEW)) < 0.1


def test_three_arms_that_each_suit_one_side_of_a_rotated_saddle(tmp_path):
    def gains(x):
        first, second = x.sum(axis=1) / 20**0.5, x @ (-1.0) ** np.arange(20) / 20**0.5
        return np.column_stack([first * second, -first * second, 0.3 + 0 * first])

    rng = np.random.default_rng(0)
    x, arm = rng.normal(size=(1200, 20)), rng.integers(3, size=1200)
    model = DDROWL().fit(x, gains(x)[np.arange(1200), arm] + rng.normal(size=1200), arm)
    best, advised = (
        gains(NEW).max(axis=1),
        gains(NEW)[np.arange(3000), saved_advice(model, tmp_path)],
    )
    assert np.mean(best - advised) < 0.5 * np.mean(best - 0.3)


def test_the_outcome_model_learns_a_dense_surface():
    design = DENSE_DESIGNS["rotated"]
    x, arm, _ = design.draw(1200, seed=11)
    truth, rng = 2 * design.contrast(x.T), np.random.default_rng(0)
    sample = EncodedSample(x.T.astype(np.float32), 1 * (arm > 0), truth + rng.normal(size=1200))
    expected = cross_fit(sample, 5, None, None, rng).expected
    assert np.mean((expected - truth[:, None]) ** 2) < 0.4 * truth.var()


def test_a_fit_takes_one_thread_and_gives_the_others_back_even_when_it_fails(monkeypatch):
    def threads():
        blas = {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}
        return torch.get_num_threads(), blas

    def fail(*_):
        raise RuntimeError(threads())

    monkeypatch.setattr(fitting, "cross_fit", fail)
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with threadpool_limits(2, "blas"):
            given = threads()  # a library that was built without threads stays at 1
            with pytest.raises(RuntimeError, match=r"\(1, \{1\}\)"):
                fitted(100)
            assert threads() == given and given[0] == 3 and 2 in given[1]
    finally:
        torch.set_num_threads(before)
