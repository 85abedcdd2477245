"""Pooling countries' estimates into priors, and the file that holds them."""

import json

import numpy as np
import pytest

import spatial_dtr
from spatial_dtr.spatial.model.fitting import fit_model
from spatial_dtr.spatial.model.learned import REFERENCE, VAGUE, shipped_priors, vague_priors
from spatial_dtr.spatial.model.learning import CountryEstimate, pool
from spatial_dtr.spatial.model.sampling import sampler


def test_pooling_recovers_a_known_mean_slope_and_spread_from_shrunken_estimates():
    rng, count = np.random.default_rng(0), 150
    level = rng.uniform(-3, 1, count)
    truth = 0.6 - 0.2 * level[:, None] + 0.4 * rng.normal(size=(count, len(VAGUE)))
    error = rng.uniform(0.2, 0.8, truth.shape)
    variances = 1 / (1 + error**-2)
    means = variances * rng.normal(truth, error) / error**2
    countries = map(CountryEstimate, REFERENCE * np.exp(level), means, variances)
    found = np.array(list(pool(list(countries), "a simulation").terms.values()))
    centre, scale = np.transpose(list(VAGUE.values()))
    standard = (found - np.outer(centre, [1, 0, 0])) / scale[:, None]
    # Each term's estimates have errors of under 0.07, and these are means of 14.
    np.testing.assert_allclose(standard.mean(axis=0), [0.6, -0.2, 0.4], atol=0.05)


def test_other_priors_are_read_beside_the_study_and_reach_the_fit(
    small_country, small_plan, tmp_path
):
    zones, panel = small_country
    panel.to_csv(tmp_path / "panel.csv", index=False)
    shipped_priors().save(tmp_path / "priors.json")
    (tmp_path / "study.toml").write_text('panel = "panel.csv"\npriors = "priors.json"\n')
    arguments = spatial_dtr.read_study(tmp_path / "study.toml") | {"zones": zones}
    fit = spatial_dtr.Planner(**arguments).fit
    assert (fit.priors, small_plan.fit.priors) == (shipped_priors(), vague_priors())
    assert fit.dynamics.own.mean() != pytest.approx(small_plan.fit.dynamics.own.mean(), abs=1e-3)
    with pytest.raises(spatial_dtr.InputError, match="other learned priors"):
        spatial_dtr.plan(**arguments, fit=small_plan.fit)


@pytest.mark.parametrize(
    "terms", [None, {}, dict.fromkeys(VAGUE, (0, 0, 0)), dict.fromkeys(VAGUE, (0, 1))]
)
def test_a_damaged_file_of_priors_is_refused(tmp_path, terms):
    (tmp_path / "priors.json").write_text(json.dumps({"source": "", "terms": terms}))
    with pytest.raises(spatial_dtr.InputError, match=r"priors\.json is not a file of learned"):
        spatial_dtr.load_priors(tmp_path / "priors.json")


def test_learned_priors_follow_when_vague_ones_do_not_mix(small_plan, monkeypatch):
    sample, asked = sampler.sample, []

    def only_the_second_mixes(prior, history, seed, max_draws, progress):
        asked.append((history.typical.learned == VAGUE, max_draws))
        if len(asked) == 1:
            raise spatial_dtr.ConvergenceError("The chains have not mixed.")
        return sample(prior, history, seed, max_draws, progress)

    monkeypatch.setattr(sampler, "sample", only_the_second_mixes)
    fit = fit_model(small_plan.panel, max_draws=9000)
    assert asked == [(True, 3000), (False, 9000)] and fit.priors == shipped_priors()
