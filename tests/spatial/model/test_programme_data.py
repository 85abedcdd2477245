"""Fits to surveys and cases of a synthetic country, judged by the truth that made them."""

import jax
import numpy as np
import pytest
from scipy.special import expit

import spatial_dtr
from spatial_dtr.spatial.model.fitting import fit_model
from spatial_dtr.spatial.panel import build_panel

pytestmark = pytest.mark.study


@pytest.fixture(scope="module")
def data():
    return spatial_dtr.programme_data(zones=120, years=5, seed=11)


def fit_to(data, **columns):
    panel = build_panel(data.panel.assign(**columns), zones=data.zones, surveys=data.surveys)
    return fit_model(panel)


@pytest.fixture(scope="module")
def fit(data):
    return fit_to(data)


def test_districts_are_estimated_better_than_by_copying_the_surveys_down(data, fit):
    ids, surveys = fit.coordinates["zone"], data.surveys
    shares = surveys.assign(share=surveys["positive"] / surveys["tested"])
    copied = shares.pivot(index="year", columns="area", values="share")
    copied = copied[data.zones.set_index("id").loc[ids, "province"]]
    truth = data.truth.loc[copied.index, ids].to_numpy()
    ours = expit(fit.logit[data.truth.index.get_indexer(copied.index)])
    assert np.abs(ours - truth).mean() < 0.75 * np.abs(copied.to_numpy() - truth).mean()
    assert fit.mixing.shortfall <= 1 and "African countries" in fit.learned_from


def test_a_drift_in_reporting_is_not_taken_for_a_change_in_malaria(data, fit):
    since = data.panel["year"] - data.panel["year"].min()
    drifted = fit_to(data, cases=(data.panel["cases"] * 1.15**since).round())
    rise, drifted_rise = (each.logit[-1].mean() - each.logit[0].mean() for each in (fit, drifted))
    # Read as malaria, 75% more cases would add over 0.4 to the logit.
    assert abs(drifted_rise - rise) < 0.1


def test_such_a_fit_is_saved_whole(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    again = spatial_dtr.load_fit(tmp_path)
    for part in ("dynamics", "latest", "reporting", "logit", "logit_sd", "own_share"):
        jax.tree.map(np.testing.assert_array_equal, getattr(again, part), getattr(fit, part))
    assert (again.priors, again.learned_from) == (fit.priors, fit.learned_from)
