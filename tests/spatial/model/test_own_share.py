"""The share of a fit that is put down to the data."""

import numpy as np
import pytest

from spatial_dtr.spatial.model import own_share
from spatial_dtr.spatial.model.priors import Typical


def test_draws_from_the_prior_owe_nothing_to_the_data():
    rng, typical = np.random.default_rng(0), Typical(0, 0.5, 1.3, 0.36, {})
    falls = np.abs(1.3 + 0.36 * rng.standard_t(4, (50, 500)))
    assert not any(own_share.of_net_effect({"fall_in_logit": np.log(f)}, typical) for f in falls)
    assert not any(own_share.of_trend({"drift": each}) for each in rng.standard_t(3, (50, 500)))


def test_halving_every_sd_removes_three_quarters():
    rng = np.random.default_rng(0)
    sites = {name: rng.normal(1, 0.5, 5000) for name in own_share._DYNAMICS}
    assert own_share.of_dynamics(sites) == pytest.approx(0.75, abs=0.01)
