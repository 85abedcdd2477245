from pathlib import Path

import pytest

import spatial_dtr


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def small_country():
    """The zones and the panel of a synthetic country."""
    return spatial_dtr.demo_data(zones=40, years=9, seed=3)


@pytest.fixture(scope="session")
def small_plan(small_country):
    zones, panel = small_country
    return spatial_dtr.plan(panel, zones, weight_draws=8, synthetic=True)


@pytest.fixture(scope="session")
def small_backtest(small_country):
    zones, panel = small_country
    return spatial_dtr.backtest(panel, zones, synthetic=True)


@pytest.fixture(scope="session")
def small_clinic():
    """Synthetic visits, with a category that has no effect."""
    visits = spatial_dtr.demo_visits(patients=1000, seed=3)
    return visits.assign(site=visits["patient_id"].str[-1].map(lambda digit: "abc"[int(digit) % 3]))


@pytest.fixture(scope="session")
def small_recall(small_clinic):
    return spatial_dtr.learn_recall(small_clinic, weight_draws=8, synthetic=True)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPATIAL_DTR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def small_trial():
    return spatial_dtr.demo_trial(600, seed=3)


@pytest.fixture(scope="session")
def small_rule(small_trial):
    return spatial_dtr.learn_rule(small_trial, "treatment", "score", propensity=0.5, synthetic=True)
