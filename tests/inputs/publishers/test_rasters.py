import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from pyproj import Geod
from rasterio.transform import Affine

from spatial_dtr import InputError, prepare
from spatial_dtr.core.progress import silent
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.periods import NO_YEAR, describe
from spatial_dtr.inputs.publishers.rasters import pixels, raster_records
from spatial_dtr.inputs.units import unit_of

SQUARE = shapely.box(0, -0.5, 4, 0.5)
MONTHS = [f"{month:02}" for month in range(1, 13)]


@pytest.fixture
def raster(tmp_path):
    def raster(name, *bands, bounds=SQUARE.bounds, tags=(), profile=None, **properties):
        """Each band is a row of pixels, or several rows."""
        values = np.array([np.atleast_2d(band) for band in bands])
        (count, height, width), (west, south, east, north) = values.shape, bounds
        transform = Affine((east - west) / width, 0, west, 0, (south - north) / height, north)
        profile = {"crs": 4326, "nodata": -9999, "dtype": "float32"} | (profile or {})
        with rasterio.open(
            tmp_path / name, "w", "GTiff", width, height, count, transform=transform, **profile
        ) as file:
            file.write(values.astype(profile["dtype"]))
            for key, value in properties.items():
                setattr(file, key, value)
            for band, each in enumerate(tags, 1):
                file.update_tags(band, **each)
        return tmp_path / name

    return raster


def read(role, *paths, shapes=(SQUARE,), unit=None, column=None, people=()):
    zones = geopandas.GeoDataFrame({"name": range(len(shapes))}, geometry=list(shapes), crs=4326)
    options = {"units": {role: unit_of(unit)} if unit else {}, "weights": "population"}
    options |= {"columns": {role: column} if column else {}, "log": Log(), "progress": silent}
    return raster_records({"population": people, role: paths}, zones, **options)[role]


def by_period(records):
    return {describe(x.start, x.end): round(x.value, 5) for x in records.itertuples()}


@pytest.mark.parametrize("nodata", [-9999, None])
def test_means_by_exact_area(zones, tidy, raster, nodata, found):
    zones.loc[3, "geometry"] = shapely.box(3.5, 0, 3.6, 0.1)
    bands = [10, 60, -9999, 40, 50], [-9999] * 5
    path = raster("202406_Pf_2021.tiff", *bands, profile={"nodata": nodata})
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
        bounds = zones.to_crs(3857).total_bounds
        raster(f"2020_PfPR_{year}.tif", row, bounds=bounds, profile={"crs": 3857})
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


def test_projections_stay_with_their_years(zones, tidy, raster):
    counts = {2022: 100, 2030: 130}
    people = [raster(f"cod_pop_{y}_CN_1km_R2025A_v1.tif", [n] * 4) for y, n in counts.items()]
    prepared = prepare(zones, tidy, tidy, people)
    assert prepared.panel.groupby("year")["population"].mean().dropna().to_dict() == counts
    assert set(prepared.zones["population"]) == {100}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"202406_pr.tif": [0.1]}, "one year in its name"),
        ({"pr_2020_2022.tif": [0.1]}, "one year in its name"),
        ({"a_2021.tif": [0.1], "b_2021.tif": [0.2]}, "both prevalence for 2021"),
        ({"a_2021_1.tif": [0.1], "a_2021_2.tif": [0.2]}, "both prevalence for 2021"),
        ({"a_2021.01.01.tif": [0.1], "a_2021.01.02.tif": [0.2]}, "by the day"),
        ({"a_2021.tif": [0.1], "a_2022.tif": [20]}, "mix percentages.*--unit prevalence=percent"),
        ({"a_2021.tif": [0.9, 1.04]}, "overshoot.*--unit prevalence=percent"),
        ({"a_2021.tif": [0.2, 0.3, 99]}, "code for no data"),
        ({"a_proportion_2021.tif": [20]}, "cannot be prevalence"),
        ({"a_2021.tif": [-1]}, "cannot be prevalence"),
        ({"a_2021.tif": [-9999]}, "no data over the zones"),
    ],
)
def test_doubtful_rasters_are_refused(raster, files, message):
    with pytest.raises(InputError, match=message):
        read("prevalence", *(raster(name, row) for name, row in files.items()))


@pytest.mark.parametrize(
    ("role", "name"),
    [
        ("prevalence", "202406_Global_Pf_Incidence_Rate_COD_2021"),
        ("prevalence", "202406_Global_Pv_Parasite_Rate_COD_2021"),
        ("prevalence", "PfPR_UCI_Global_admin0_2021"),
        ("prevalence", "hiv_prevalence_2021"),
        ("prevalence", "ITN_2021_use_mean"),
        ("coverage", "ITN_2021_percapita_nets_mean"),
        ("coverage", "202406_Africa_Insecticide_Treated_Net_Use_Rate_2021"),
        ("coverage", "202406_Africa_Insecticide_Treated_Net_Access_2021"),
        ("coverage", "202508_Africa_IRS_Coverage_2021"),
        ("population", "cod_f_15_2021"),
        ("population", "cod_t_00_2021_CN_100m_R2025A_v1"),
        ("population", "cod_children_under_five_2021"),
    ],
)
def test_another_thing_is_left_out_or_refused_unless_vouched_for(raster, role, name):
    other, plain = raster(f"{name}.tif", [0.3]), raster("ours_2021.tif", [0.2])
    assert by_period(read(role, other, plain)) == {"2021": 0.2}
    with pytest.raises(InputError, match=r"Download the raster of that\.$"):
        read(role, other)
    assert by_period(read(role, other, column=name[-12:])) == {"2021": 0.3}
    with pytest.raises(InputError, match="Download the raster of that"):
        read(role, raster("map_2021.tif", [0.3], descriptions=[name]))


@pytest.mark.parametrize(
    ("role", "name"),
    [
        ("prevalence", "202406_Global_Pf_Parasite_Rate_AGO_2021"),
        ("prevalence", "2020_GBD2019_Global_PfPR_2021"),
        ("prevalence", "pfpr_2021_2_10"),
        ("prevalence", "prev2021_high_res"),
        ("prevalence", "prev_2021_10_km"),
        ("prevalence", "PfPR_2021-01-01"),
        ("coverage", "202406_Africa_Insecticide_Treated_Net_Use_2021"),
        ("population", "GHS_POP_E2021_GLOBE_R2023A_54009_1000_V1_0"),
        ("population", "cod_ppp_2021_1km_Aggregated_UNadj"),
        ("population", "population_cod_2021-10-01"),
        ("population", "gpw_v4_population_count_rev11_2021_2pt5_min"),
    ],
)
def test_publishers_names_give_their_year(raster, role, name):
    assert by_period(read(role, raster(f"{name}.tif", [0.3]))) == {"2021": 0.3}


@pytest.mark.parametrize("name", ["pfpr_2020_2022.tif", "pfpr_2022.tif"])
@pytest.mark.parametrize(
    "dates",
    [
        {"descriptions": ["2020", "2021", "2022"]},
        {"descriptions": ["X2020", "X2021", "X2022"]},
        {"descriptions": [f"202406_Global_Pf_Parasite_Rate_{y}" for y in (2020, 2021, 2022)]},
        {"tags": [{"TIME": f"{year}-01-01"} for year in (2020, 2021, 2022)]},
    ],
)
def test_a_band_for_each_year(raster, name, dates):
    records = read("prevalence", raster(name, [0.5], [0.4], [0.3], **dates))
    assert by_period(records) == {"2020": 0.5, "2021": 0.4, "2022": 0.3}


def test_the_title_of_a_series_does_not_date_a_band(raster):
    path = raster("pfpr_2015.tif", [0.5], descriptions=["Parasite rate, 2000-2022"])
    assert by_period(read("prevalence", path)) == {"2015": 0.5}


def test_bands_that_cannot_be_told_are_refused_until_one_is_named(raster):
    path = raster("pfpr_2022.tif", [0.5], [0.4], [0.3])
    with pytest.raises(InputError, match=r"has 3 bands.*--column"):
        read("prevalence", path)
    assert by_period(read("prevalence", path, column="band 2")) == {"2022": 0.4}
    with pytest.raises(InputError, match="No raster of prevalence has 'band 7'"):
        read("prevalence", path, column="band 7")


def test_the_band_of_the_measure_is_found_by_its_description(raster):
    path = raster("pr_2022.tif", [0.1], [0.2], [0.3], descriptions=["lower", "mean", "upper"])
    assert by_period(read("prevalence", path)) == {"2022": 0.2}
    path = raster("maps_2022.tif", [0.1], [0.2], descriptions=["PfPR", "ITN use"])
    assert by_period(read("coverage", path)) == {"2022": 0.2}


def test_the_atlas_layout_is_read_though_tagged_as_colour(raster):
    name, colour = "202406_Global_Pf_Parasite_Rate_COD_2021.tiff", {"photometric": "RGB"}
    ours = raster("our_parasite_rate_2022.tiff", [0.4])
    records = read("prevalence", raster(name, [0.2], [0.1], [0.3], [0], profile=colour), ours)
    assert by_period(records) == {"2021": 0.2, "2022": 0.4}
    assert records["modelled"].tolist() == [True, False]
    picture = raster(name, [20], [10], [30], profile=colour | {"dtype": "uint8", "nodata": None})
    with pytest.raises(InputError, match="colour picture"):
        read("prevalence", picture)


@pytest.mark.parametrize(
    "form", ["chirps-v2.0.2021.{}", "rain_2021_{}", "rain_2021{}", "2021{}01_rain", "2021-{}-15"]
)
def test_monthly_files(raster, form):
    paths = [raster(f"{form.format(month)}.tif", [int(month) * 10]) for month in MONTHS[:2]]
    assert by_period(read("precipitation", *paths)) == {"2021-01": 10, "2021-02": 20}


def test_twelve_months_without_a_year(raster):
    names = [f"wc2.1_10m_prec_{int(month)}" for month in MONTHS]
    files = [raster(f"{name}.tif", [n]) for n, name in enumerate(names)]
    stack = raster("COD_prec.tif", *np.arange(12)[:, None], descriptions=names)
    for records in (read("precipitation", *sorted(files)), read("precipitation", stack)):
        assert set(records["year"]) == {NO_YEAR}
        assert by_period(records) == {f"1970-{month}": n for n, month in enumerate(MONTHS)}


def test_scale_offset_and_declared_units(raster):
    path = raster("pr_2021.tif", [400], scales=[0.001], offsets=[0.1], profile={"dtype": "int16"})
    assert by_period(read("prevalence", path)) == {"2021": 0.5}
    assert by_period(read("prevalence", path, unit="percent")) == {"2021": 0.005}
    for low in (raster("pr_pct_2021.tif", [0.5]), raster("pr_2021.tif", [0.5], units=["%"])):
        assert by_period(read("prevalence", low)) == {"2021": 0.005}
    with pytest.raises(InputError, match="--unit coverage=proportion"):
        read("coverage", raster("use_percent_2021.tif", [0.5]))


@pytest.mark.parametrize("crs", [4326, 3857, "ESRI:54009"])
@pytest.mark.parametrize(
    ("name", "per_km2"),
    [("COD_pph_v2b", 100), ("cod_pd_1km", 1), ("gpw_v4_population_density_rev11", 1)],
)
def test_densities_are_multiplied_by_true_areas(raster, crs, name, per_km2):
    zone = shapely.box(30, 50, 31, 51).segmentize(0.01)
    bounds = geopandas.GeoSeries([zone], crs=4326).to_crs(crs).total_bounds
    path = raster(f"{name}.tif", np.full((20, 20), 10), bounds=bounds, profile={"crs": crs})
    expected = 10 * per_km2 * abs(Geod(ellps="WGS84").geometry_area_perimeter(zone)[0]) / 1e6
    assert read("population", path, shapes=[zone])["value"].item() == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize("name", ["population_density.tif", "pop_1km2.tif"])
def test_a_density_without_a_unit_needs_the_flag(raster, name):
    path = raster(name, [7])
    with pytest.raises(InputError, match="--unit population=per-km2"):
        read("population", path)
    assert read("population", path, unit="number")["value"].item() == 7


@pytest.mark.parametrize("west", [-180, 0, 170])
def test_zones_across_the_180th_meridian(raster, west, monkeypatch):
    monkeypatch.setattr(pixels, "MAX_PIXELS", 10)
    longitudes = np.arange(west, west + (20 if west == 170 else 360)) % 360
    bounds = west, -17, west + len(longitudes), -16
    across = shapely.box(179, -17, 180, -16) | shapely.box(-180, -17, -179, -16)
    options = {"shapes": [across, shapely.box(-179, -17, -178, -16)]}
    people = raster("pop.tif", np.where(longitudes == 180, 3, 1), bounds=bounds)
    rates = raster("pr_2021.tif", longitudes / 1000, bounds=bounds)
    np.testing.assert_allclose(read("population", people, **options)["value"], [4, 1])
    means = read("prevalence", rates, people=[people], **options)["value"]
    np.testing.assert_allclose(means, [(0.179 + 3 * 0.18) / 4, 0.181], 1e-6)


def test_the_limit_of_pixels(raster, monkeypatch):
    monkeypatch.setattr(pixels, "MAX_PIXELS", 3)
    with pytest.raises(InputError, match="4 pixels over the zones"):
        read("prevalence", raster("a_2021.tif", [0.1] * 4))


def test_monthly_rasters_are_combined_into_years(zones, tidy, raster):
    rain = [raster(f"wc2.1_10m_prec_{month}.tif", [int(month)]) for month in MONTHS]
    heat = [raster(f"heat_{y}_{month}.tif", [y - 2000]) for y in (2021, 2022) for month in MONTHS]
    panel = prepare(
        zones, tidy, tidy, covariates={"precipitation": rain, "temperature": heat}
    ).panel
    np.testing.assert_allclose(panel["precipitation"], 6.5)
    np.testing.assert_allclose(panel["temperature"], [21, 22, np.nan] * 4)
