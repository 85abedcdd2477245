import numpy as np
import pytest
import rasterio
import shapely
from rasterio.transform import Affine

from spatial_dtr import InputError, prepare
from spatial_dtr.inputs.publishers import grids


@pytest.fixture
def raster(tmp_path):
    def raster(name, row, bounds=(0, -0.5, 4, 0.5), crs=4326, nodata=-9999):
        """One row of pixels, and a second band with no data."""
        west, south, east, north = bounds
        transform = Affine((east - west) / len(row), 0, west, 0, south - north, north)
        shape = {"width": len(row), "height": 1, "count": 2, "dtype": "float32"}
        with rasterio.open(
            tmp_path / name, "w", "GTiff", crs=crs, transform=transform, nodata=nodata, **shape
        ) as file:
            file.write(np.array([[row], [[-9999] * len(row)]], "float32"))
        return tmp_path / name

    return raster


@pytest.mark.parametrize("nodata", [-9999, None])
def test_means_by_exact_area(zones, tidy, raster, nodata, found):
    zones.loc[3, "geometry"] = shapely.box(3.5, 0, 3.6, 0.1)
    path = raster("202406_Pf_2021.tiff", [10, 60, -9999, 40, 50], nodata=nodata)
    prepared = prepare(zones, path, tidy)
    # The pixels are 0.8 degrees wide.
    np.testing.assert_allclose(
        prepared.panel.query("year == 2021")["prevalence"], [0.2, 0.6, 0.4, 0.5], 1e-6
    )
    assert found(prepared, "few_pixels") == ["Tanganyika", "Bili"]
    assert found(prepared, "small_zones") == ["Bili"]


def test_another_coordinate_system_and_a_release_year(zones, tidy, raster, tmp_path):
    for year in (2020, 2021):
        row = np.array([0.1, 0.2, 0.3, 0.4]) + (year - 2020) / 2
        raster(f"2020_PfPR_{year}.tif", row, zones.to_crs(3857).total_bounds, 3857)
    panel = prepare(zones, tmp_path, tidy).panel.query("year == 2021")
    np.testing.assert_allclose(panel["prevalence"], [0.6, 0.7, 0.8, 0.9], 1e-5)


@pytest.mark.parametrize(("weights", "first"), [("population", 0.35), ("area", 0.3)])
def test_population_is_summed_and_weights_the_means(zones, tidy, raster, weights, first):
    rates = raster("pr_2021.tif", [0.2, 0.4] * 4)
    people = raster("pop_2020.tif", [1, 0, 1, 2] + [5] * 8 + [0] * 4)
    heat = {"temperature": raster("wc2.1_1970-2000.tif", [-3, 25])}
    prepared = prepare(zones, rates, tidy, people, covariates=heat, weights=weights)
    np.testing.assert_allclose(prepared.panel["prevalence"].dropna(), [first, 0.3, 0.3, 0.3], 1e-6)
    np.testing.assert_allclose(prepared.zones["population"], [4, 20, 20, 0])
    np.testing.assert_allclose(prepared.panel["temperature"], [-3] * 6 + [25] * 6)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"202406_pr.tif": 0.1}, "one year in its name"),
        ({"a_2021.tif": 0.1, "b_2021.tif": 0.2}, "both prevalence for 2021"),
        ({"a_2021.tif": 0.1, "a_2022.tif": 20}, "mix percentages"),
        ({"Pf_Incidence_Rate_2021.tif": 0.1}, "something other than prevalence"),
        ({"a_2021.tif": -1}, "cannot be prevalence"),
        ({"a_2021.tif": -9999}, "no data over the zones"),
    ],
)
def test_doubtful_rasters_are_refused(zones, tidy, raster, files, message):
    with pytest.raises(InputError, match=message):
        prepare(zones, [raster(name, [value]) for name, value in files.items()], tidy)


def test_the_limit_of_pixels(zones, tidy, raster, monkeypatch):
    monkeypatch.setattr(grids, "MAX_PIXELS", 3)
    with pytest.raises(InputError, match="4 pixels over the zones"):
        prepare(zones, raster("a_2021.tif", [0.1] * 4), tidy)


def test_the_atlas_rasters_are_marked_as_modelled(zones, tidy, raster):
    names = "202406_Global_Pf_Parasite_Rate_COD_2021.tiff", "our_parasite_rate_2022.tiff"
    panel = prepare(zones, [raster(name, [0.1, 0.2, 0.3, 0.4]) for name in names], tidy).panel
    assert panel.query("year < 2023")["modelled"].tolist() == [True, False] * 4
