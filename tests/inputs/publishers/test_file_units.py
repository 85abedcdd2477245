import numpy as np
import pytest

from spatial_dtr import InputError, prepare

LOW = np.repeat([0.1, 0.2, 0.3, 0.4], 3)  # percentages


@pytest.fixture
def low(tidy):
    return tidy.assign(prevalence=LOW, coverage=100 * tidy["coverage"])


@pytest.mark.parametrize("long", [False, True])
def test_a_share_under_one_beside_percentages_needs_its_unit(zones, low, tmp_path, long):
    table, path = (
        low.melt(["zone_id", "year"], var_name="metric") if long else low,
        tmp_path / "a.csv",
    )
    table.to_csv(path, index=False)
    with pytest.raises(InputError, match=r"prevalence=percent.*prevalence=proportion"):
        prepare(zones, path, path)
    panel = prepare(zones, path, path, units={"prevalence": "percent"}).panel
    np.testing.assert_allclose(panel["prevalence"], LOW / 100)


def test_an_interval_settles_the_unit(zones, low, tidy):
    bounded = low.assign(prevalence_low=LOW / 2, **{"prevalence_high (%)": LOW * 2})
    panel = prepare(zones, bounded, tidy).panel
    np.testing.assert_allclose(panel[["prevalence", "prevalence_low"]].T, [LOW / 100, LOW / 200])


def test_thousands_are_multiplied_once(zones, tidy):
    people = tidy[["zone_id", "year"]].assign(**{"Population (thousands)": 1.5})
    assert set(prepare(zones, tidy, tidy, people).panel["population"]) == {1500}
