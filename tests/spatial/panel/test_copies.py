import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from scipy.special import expit, logit

from spatial_dtr.examples.malaria import demo_data
from spatial_dtr.spatial.panel import build_panel, rebuild_panel

NORTH, SOUTH, EAST = [0.412, 0.398, 0.371, 0.344], [0.203, 0.221, 0.187, 0.169], [0.1] * 4
SIDE = 20
CELLS = np.arange(SIDE**2).reshape(SIDE, SIDE)
BLOCKS = (CELLS // SIDE // 4 * 5 + CELLS % SIDE // 4).ravel()


@pytest.fixture
def copied(nets):
    return nets.assign(prevalence=NORTH * 3 + SOUTH * 2 + EAST)


def on_a_grid(prevalence, provinces=None):
    """One year of 400 zones, which serves as their coverage too."""
    ids = np.array([f"{cell:03}" for cell in range(SIDE**2)])
    ends = [np.r_[CELLS[:-1].flat, CELLS[:, :-1].flat], np.r_[CELLS[1:].flat, CELLS[:, 1:].flat]]
    return build_panel(
        pd.DataFrame({"zone_id": ids, "year": 2020, "prevalence": prevalence}).assign(
            coverage=prevalence
        ),
        zones=pd.DataFrame({"id": ids} | ({} if provinces is None else {"province": provinces})),
        neighbours=pd.DataFrame({"zone_a": ids[ends[0]], "zone_b": ids[ends[1]]}),
    )


def test_copies_are_the_same_as_surveys(build, copied, zones, noted):
    values = {"area": np.repeat(["North", "South", "East"], 4), "prevalence": NORTH + SOUTH + EAST}
    table = pd.DataFrame(values).assign(year=[2018, 2019, 2020, 2021] * 3)
    expected, panel = build(surveys=table), build(copied)
    assert panel.surveys.names == ("North", "South")
    assert np.isnan(panel.prevalence[:5]).all()
    assert_allclose(panel.published_logit.ravel(), logit(copied["prevalence"]))
    assert noted(panel, "20 values of prevalence")
    by_zone = copied.drop(columns="coverage").rename(columns={"zone_id": "area"})
    no_provinces = build(copied, zones=zones.drop(columns="province"))
    for same in panel, build(copied, surveys=table), build(surveys=by_zone), no_provinces:
        assert same.fingerprint() == expected.fingerprint()


def test_copied_counts_count_once(build, copied):
    found = build(copied.assign(tested=1000)).surveys
    assert len(found.year) == 8
    assert found.error_variance[0] == pytest.approx(1 / 412.5 + 1 / 588.5)


def test_one_copied_province_among_others_is_found(build, nets):
    rng = np.random.default_rng(0)
    panel = build(nets.assign(prevalence=[*rng.random(4)] * 3 + [*rng.random(12)]))
    assert np.isnan(panel.logit).sum(axis=1).tolist() == [4, 4, 4, 0, 0, 0]


def test_a_saved_policy_keeps_every_zones_value(build, copied):
    known = build(copied)
    panel = rebuild_panel(copied, known.ids, known.graph)
    assert_array_equal(panel.prevalence.ravel(), copied["prevalence"])
    assert not panel.is_indirect


@pytest.mark.parametrize("constant", [0, 1e-7, 0.001, 0.01])
def test_a_stand_in_for_almost_none_is_no_copy(build, nets, constant):
    others = np.random.default_rng(0).random(12)
    assert build(nets.assign(prevalence=[constant] * 12 + [*others])).surveys is None


def test_small_samples_agree_by_chance(build, nets):
    table = nets.query("year == 2018").assign(tested=21, positive=[7, 7, 7, 2, 2, 9])
    assert build(table).surveys is None


@pytest.mark.parametrize("provinces", [None, BLOCKS])
@pytest.mark.parametrize("step", [0.001, 0.01, 0.05])
@pytest.mark.parametrize(("mean", "smoothness"), [(-4, 1), (-3, 4), (-1, 1), (-1, 4), (0, 8)])
def test_a_rounded_map_is_no_copy(provinces, step, mean, smoothness):
    for seed in range(3):
        field = gaussian_filter(np.random.default_rng(seed).normal(size=CELLS.shape), smoothness)
        values = expit(mean + 0.7 * (field - field.mean()) / field.std()).ravel()
        panel = on_a_grid(np.round(values / step) * step, provinces)
        assert panel.surveys is None
        assert panel.coverage_area is None


@pytest.mark.parametrize("provinces", [None, BLOCKS])
def test_rounded_percentages_copied_down_are_found(provinces):
    values = np.random.default_rng(0).permutation(np.arange(10, 60))[:25] / 100
    panel = on_a_grid(values[BLOCKS], provinces)
    assert_allclose(panel.surveys.prevalence, values)
    assert_array_equal(panel.coverage_area, BLOCKS)


def test_a_few_round_values_are_copies_if_they_change_at_the_borders():
    assert len(on_a_grid(np.array([0.1, 0.2, 0.3])[BLOCKS % 3], BLOCKS).surveys.year) == 25


def test_coverage_is_an_areas_only_where_a_whole_series_is_shared(build, nets):
    table = nets.assign(prevalence=np.arange(24) / 100, coverage=NORTH * 3 + [0] * 12)
    table.loc[11, "coverage"] = 0.9
    assert build(table).coverage_area.tolist() == [0, 0, -1, -1, -1, -1]
    assert build(table).until(2020).coverage_area.tolist() == [0, 0, 0, -1, -1, -1]


def test_the_demo_has_no_copies():
    zones, table = sorted(demo_data(), key=len)
    panel = build_panel(table, zones=zones)
    assert panel.surveys is None
    assert panel.coverage_area is None
