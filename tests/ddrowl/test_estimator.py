"""The estimator, on synthetic designs whose best rule is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatial_dtr
from spatial_dtr import DDROWL, InputError
from spatial_dtr.ddrowl.data.people import People
from spatial_dtr.ddrowl.networks import training
from spatial_dtr.examples.trials import DESIGNS


def regret(model, design):
    new = design.covariates(4000, np.random.default_rng(99))
    return design.regret(new, model.predict(new))


def fitted(model, design, people=800):
    x, arm, outcome = design.draw(people, seed=11)
    return model.fit(x, outcome, arm)


@pytest.mark.parametrize("name", ["circle", "interaction", "confounded"])
def test_it_loses_little_against_the_best_rule(name):
    assert regret(fitted(DDROWL(), DESIGNS[name]), DESIGNS[name]) < 0.02


@pytest.mark.parametrize("network", ["mlp", "dkl"])
def test_each_network_learns_a_curved_rule_by_itself_and_is_saved(network, monkeypatch, tmp_path):
    monkeypatch.setattr(training, "CANDIDATES", training.CANDIDATES[4:5])
    design = DESIGNS["parabola"]
    model = fitted(DDROWL(network=network), design)
    assert regret(model, design) < 0.02
    model.policy_.save(tmp_path)
    new = pd.DataFrame(design.covariates(500, np.random.default_rng(1))).add_prefix("x")
    assert spatial_dtr.load_policy(tmp_path).decide(new).tolist() == model.predict(new).tolist()


@pytest.mark.parametrize(("method", "limit"), [("rwl", 0.02), ("owl", 0.3)])
def test_the_plainer_methods_learn_too(method, limit):
    design = DESIGNS["bowl"]  # one arm for everyone loses 0.43
    assert regret(fitted(DDROWL(method=method), design), design) < limit


def test_it_works_in_a_pipeline_with_other_models_and_repeats_itself():
    design = DESIGNS["linear"]
    x, arm, outcome = design.draw(400, seed=0)
    models = {"propensity_model": LogisticRegression(), "outcome_model": RandomForestRegressor(5)}
    pipeline = make_pipeline(StandardScaler(), DDROWL(**models))
    with pytest.raises(NotFittedError):
        pipeline[-1].predict(x)
    first, second = (clone(pipeline).fit(x, outcome, ddrowl__treatment=arm) for _ in range(2))
    np.testing.assert_array_equal(first.decision_function(x), second.decision_function(x))
    np.testing.assert_array_equal(first.predict(x), np.sign(first.decision_function(x)))
    assert regret(first, design) < 0.08
    new, arm, outcome = design.draw(20_000, seed=1)
    score = first[-1].score(first[0].transform(new), outcome, arm, propensity=0.5)
    assert score == pytest.approx(design.value(new, first.predict(new)), abs=0.06)
    with pytest.raises(InputError, match="25 columns"):
        first[-1].predict(x[:, :3])


def test_three_labelled_arms_a_binary_outcome_categories_and_gaps():
    rng, people = np.random.default_rng(0), 2400
    table = pd.DataFrame({"site": rng.choice(["Nord", "Süd"], people), "level": rng.random(people)})
    table.loc[rng.random(people) < 0.3, "level"] = np.nan
    best = np.where(
        table["level"].isna(), "wait", np.where(table["site"] == "Süd", "pill", "knife")
    )
    arm = rng.choice(["wait", "pill", "knife"], people)
    died = np.where(rng.random(people) < np.where(arm == best, 0.2, 0.6), "Yes", "no")
    model = DDROWL(minimise=True).fit(table, died, arm)
    assert model.classes_.tolist() == ["knife", "pill", "wait"]
    assert np.mean(model.predict(table) == best) > 0.97
    new = pd.DataFrame({"SITE": [" SÜD", "elsewhere", None], "level": [0.5, None, "NA"]})
    advice = model.policy_.decide(new)
    assert advice.tolist() == ["pill", "wait", "wait"]
    assert any("site is rare or new for 1" in note for note in advice.attrs["notes"])


def test_a_cap_goes_to_those_who_gain_most_though_their_outcomes_are_noisier():
    rng, people = np.random.default_rng(0), 3000
    x, arm = rng.random((people, 4)), rng.integers(2, size=people)
    outcome = arm * (0.5 + 3 * x[:, 0]) + rng.normal(size=people) * (0.3 + 2 * x[:, 0])
    model = DDROWL(max_treated=0.25).fit(x, outcome, arm)
    treated, fit = model.predict(x) == 1, model.fitted_
    assert treated.sum() == 750 and x[treated, 0].mean() > 0.85  # at best 0.875
    # The price of a place is the effect on the last person who gets one.
    for view in fit.choose.function.views.values():
        assert view.prices == pytest.approx([0, 0.5 + 3 * 0.75], abs=0.25)
    keen = fit.encoder(People({f"x{n}": x[treated, n][:400] for n in range(4)}))
    assert fit.within_cap(keen).choose(keen).sum() == 100


def test_a_cap_is_not_filled_with_people_whom_treatment_harms():
    design = DESIGNS["linear"]
    assert regret(fitted(DDROWL(max_treated=0.9), design), design) < 0.02
