import math
import subprocess
import sys

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.tables import read_table
from spatial_dtr.inputs.zones import read_zones
from spatial_dtr.spatial.panel import build_panel, rebuild_panel
from spatial_dtr.spatial.panel import rows as panel_rows

IDS = ["0042", "Bili", "NA"]
PREVALENCE = np.arange(10, 58, 4).reshape(3, 4) / 100
COVERAGE = np.arange(5, 65, 5).reshape(3, 4) / 100
NEIGHBOURS = pd.DataFrame({"zone_a": IDS[:2], "zone_b": IDS[1:]})


def history(**columns):
    """Three zones by the years 2017 to 2020; row 4 * zone + year."""
    basics = {"zone_id": np.repeat(IDS, 4), "year": [2017, 2018, 2019, 2020] * 3}
    values = {"prevalence": PREVALENCE.ravel(), "coverage": COVERAGE.ravel()}
    return pd.DataFrame(basics | values | columns)


def strip_of_zones(**columns):
    shapes = [shapely.box(x, 0, x + 1, 1) for x in range(3)]
    return geopandas.GeoDataFrame({"id": IDS, **columns}, geometry=shapes, crs=4326)


def edited(table, rows, **values):
    table = table.astype(object)
    for name, value in values.items():
        table.loc[rows, name] = value
    return table


def build(table, **options):
    return build_panel(table, **{"neighbours": NEIGHBOURS} | options)


def noted(panel, words):
    return any(words in note for note in panel.notes)


def test_a_clean_table_becomes_arrays():
    zones = strip_of_zones(name=["x", "y", "z"], population=[1, 0, 3], temperature=[20, 21, 22])
    panel = build_panel(history(), zones=zones.iloc[::-1])
    assert list(panel.ids) == list(panel.zones.index) == IDS
    assert panel.names == ("x", "y", "z")
    assert panel.years.tolist() == [2017, 2018, 2019, 2020]
    assert_array_equal(panel.prevalence, PREVALENCE)
    assert_allclose(panel.logit, np.log(PREVALENCE / (1 - PREVALENCE)), atol=1e-12)
    assert_array_equal(panel.coverage, COVERAGE)
    assert not panel.error_variance.any()
    assert panel.population.tolist() == [1, 0, 3]
    assert panel.columns["temperature"].tolist() == [[20] * 4, [21] * 4, [22] * 4]
    assert panel.covariates == ("temperature",)
    assert panel.graph.pairs.tolist() == [[0, 1], [1, 2]]
    assert panel.notes == ()


def test_order_index_names_units_and_case_do_not_matter():
    expected = build(history()).fingerprint()
    shuffled = history().sample(frac=1, random_state=0)
    assert build(shuffled, neighbours=NEIGHBOURS.iloc[::-1]).fingerprint() == expected
    assert build(shuffled.set_index(["zone_id", "year"])).fingerprint() == expected
    percent = history(prevalence=100 * PREVALENCE.ravel())
    assert build(percent, units={"coverage": "proportion"}).fingerprint() == expected
    assert build(edited(history(), 5, zone_id=" BILI")).fingerprint() == expected
    renamed = history().rename(columns={"prevalence": "pfpr", "zone_id": "code"})
    assert (
        build(renamed, id_column="code", columns={"prevalence": "pfpr"}).fingerprint() == expected
    )


def test_missing_cells_rows_and_years_are_unobserved():
    table = edited(history(), 0, prevalence="NA").drop([1, 5, 9, 11])
    panel = build(table)
    assert np.flatnonzero(np.isnan(panel.logit)).tolist() == [0, 1, 5, 9, 11]
    assert_allclose(panel.coverage[2], [0.45, 0.5, 0.55, 0.55])
    assert noted(panel, "no zone has prevalence in '2018'")
    assert noted(panel, "coverage was interpolated within the zone in 4 of 12")


def test_the_history_starts_with_prevalence_but_earlier_coverage_helps():
    panel = build(edited(edited(history(), [0, 4, 8], prevalence=None), 1, coverage=None))
    assert panel.years.tolist() == [2018, 2019, 2020]
    assert_allclose(panel.coverage, COVERAGE[:, 1:])


def test_only_the_published_logit_has_a_floor_at_one_in_a_thousand():
    panel = build(edited(history(), [0, 1, 2], prevalence=[0, 1, 0.0001]))
    assert panel.prevalence[0, :3].tolist() == [0, 1, 0.0001]
    assert_allclose(panel.logit[0, :3], np.log([1 / 199_999, 999, 1 / 9999]))
    assert_allclose(panel.published_logit[0, :3], np.log([1 / 999, 999, 1 / 999]))
    assert noted(panel, "held at 0.999 for the model in 1 of 12 rows")


def test_rows_may_mix_counts_intervals_and_bare_values():
    table = edited(history(), [0, 1], tested=[100, 0], positive=[10, 0])
    table = edited(table, 2, prevalence_low=0.1, prevalence_high=0.3)
    panel = build(edited(table, 4, tested=50))
    width = math.log(0.3 / 0.7) - math.log(0.1 / 0.9)
    variances = [1 / 10.5 + 1 / 90.5, 0, (width / 3.919928) ** 2, 0]
    assert_allclose(panel.error_variance[0], variances, rtol=1e-6)
    assert_allclose(panel.logit[0, :3], np.log([10.5 / 90.5, np.nan, 0.18 / 0.82]))
    assert panel.error_variance[1, 0] == pytest.approx(1 / 13.5 + 1 / 37.5)


def test_counts_can_replace_prevalence():
    panel = build(history(tested=20, positive=range(12)).drop(columns="prevalence"))
    assert_allclose(panel.prevalence.ravel(), np.arange(12) / 20)
    assert panel.logit[0, 0] == pytest.approx(math.log(0.5 / 20.5))


def test_population_is_the_latest_known_or_else_from_the_zones():
    table = history(population=[1, 2, 3, 4, 5, 6, None, None, *[None] * 4])
    attributes = pd.DataFrame({"id": IDS, "people": [70, 80, 90]})
    panel = build(table, zones=attributes, columns={"population": "people"})
    assert panel.population.tolist() == [70, 80, 90]
    panel = build(table, zones=attributes.rename(columns={"people": "population"}))
    assert panel.population.tolist() == [4, 6, 90]
    assert panel.zones is None
    assert build(history()).population is None


def test_covariates_are_filled_and_useless_ones_left_out():
    table = history(temperature=[1, None, 3, 4] * 3, precipitation=9, cost=2)
    panel = build(table, features=["cost"])
    assert panel.covariates == ("temperature",)
    assert {name: values[0].tolist() for name, values in panel.columns.items()} == {
        "temperature": [1, 2, 3, 4],
        "cost": [2] * 4,
    }
    assert noted(panel, "precipitation is constant")
    assert noted(build(history(temperature="")), "temperature is empty")
    assert build(table, covariates=[]).columns == {}


def test_future_values_extend_the_columns_and_nothing_else():
    table = history(temperature=range(12))
    row = pd.DataFrame([{"zone_id": "Bili", "year": 2021, "temperature": 30, "coverage": 0.9}])
    future = pd.DataFrame([{"zone_id": "NA", "year": 2022, "temperature": 40}])
    panel = build(pd.concat([table, row]), future=future)
    assert panel.columns["temperature"][:, 4:].tolist() == [[1.5, 1.5], [30, 5.5], [9.5, 40]]
    assert panel.fingerprint() == build(table).fingerprint()
    assert_array_equal(panel.later_coverage, [[np.nan], [0.9], [np.nan]])


def test_until_matches_a_shorter_table():
    table = history(temperature=range(12))
    early = build(table).until(2019)
    assert early.fingerprint() == build(table[table.year <= 2019]).fingerprint()
    assert early.columns["temperature"].shape == early.prevalence.shape == (3, 3)
    with pytest.raises(InputError, match="starts in 2017"):
        early.until(2016)


def test_the_fingerprint_follows_what_a_fit_depends_on():
    table = history(temperature=range(12), cost=range(12))
    changes = [{"prevalence": 0.11}, {"coverage": 0.06}, {"temperature": 5}, {"prevalence": None}]
    changes.append({"prevalence_low": 0.05, "prevalence_high": 0.2})
    panels = [build(edited(table, 0, **change)) for change in changes]
    panels += [build(table), build(table.assign(year=table.year + 1))]
    panels += [build(table, neighbours=NEIGHBOURS.assign(weight=[1, 2]))]
    assert len({panel.fingerprint() for panel in panels}) == len(panels)
    same = build(table.assign(population=5), features=["cost"])
    assert same.fingerprint() == build(table).fingerprint()


def test_rebuilding_follows_the_known_zones():
    known = build(history())
    latest = history(temperature=25).query("year == 2020")
    options = {"columns": {"population": "people"}, "optional": ["temperature", "cost"]}
    panel = rebuild_panel(latest, IDS[::-1], known.graph, **options)
    assert_array_equal(panel.prevalence, PREVALENCE[::-1, 3:])
    assert list(panel.columns) == ["temperature"]
    with pytest.raises(InputError, match="no rows for 'NA'"):
        rebuild_panel(latest.head(2), IDS, known.graph)
    with pytest.raises(InputError, match="unknown zone 'Total'"):
        rebuild_panel(edited(latest, 3, zone_id="Total"), IDS, known.graph)


ZONES = {"zones": strip_of_zones()}
FIRST_ZONE = [0, 1, 2, 3]


def future_for(year, name="cost"):
    return {
        "features": ["cost"],
        "future": pd.DataFrame([{"zone_id": "NA", "year": year, name: 1}]),
    }


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (history(), {"neighbours": None}, "which zones are neighbours"),
        (history().head(0), {}, "has no rows"),
        (history().drop(columns="coverage"), {}, "no column 'coverage'"),
        (history().drop(columns="prevalence"), {}, "no column 'prevalence'"),
        (edited(history(), 2, zone_id=421), ZONES, "row 2: unknown zone '421'.*mean '0042'"),
        (edited(history(), 2, zone_id=42), {}, "row 2: zone_id is '42'.*'0042' lacks"),
        (history().head(8), ZONES, "no rows for 'NA'"),
        (history().head(8), {}, "neighbours table, row 1: unknown zone 'NA'"),
        (edited(history(), 5, year=2017), {}, "row 5: duplicate row .*'Bili' in 2017, .* row 4"),
        (edited(history(), 5, year=20190), {}, "row 5: year is '20190'"),
        (edited(history(), 5, year=2091), {}, "row 5: year is '2091'"),
        (history().query("year > 2018"), {"minimum_years": 3}, "too few years"),
        (history(prevalence=None), {}, "no measure of malaria"),
        (edited(history(), 3, prevalence=1.2), {}, "row 3: prevalence is '1.2', above 1"),
        (edited(history(), 3, coverage=-0.1), {}, "row 3: coverage is '-0.1'"),
        (edited(history(), FIRST_ZONE, coverage=None), {}, "no coverage for '0042'"),
        (edited(history(population=5), 3, population=-5), {}, "row 3: population is '-5'"),
        (edited(history(), FIRST_ZONE, population=5), {}, "no population .* 'Bili', 'NA'"),
        (history(population=0), {}, "every value is 0"),
        (history(tested=10, positive=range(12)), {}, "row 11: .* more than the number tested"),
        (history(tested=None, positive=1), {}, "Give both or neither"),
        (history(positive=1).drop(columns="prevalence"), {}, "no column 'tested'"),
        (history(prevalence_low=0.1), {}, "no column 'prevalence_high'"),
        (history(prevalence_low=0.1, prevalence_high=None), {}, "both ends"),
        (history(prevalence_low=0.9, prevalence_high=0.1), {}, "Swap"),
        (history(prevalence_low=0.1, prevalence_high=0.5), {}, "row 11: .* outside its own"),
        (edited(history(), FIRST_ZONE, temperature=5), {}, "no temperature .* 'Bili', 'NA'"),
        (edited(history(temperature=5), 1, temperature=-9999), {}, "code for no data"),
        (history(), {"covariates": ["altitude"]}, "no column 'altitude'"),
        (history(), {"columns": {"population": "people"}}, "no column 'people'"),
        (history(people=1), {"columns": {"populaton": "people"}}, "names 'populaton'"),
        (history(cost=1), future_for(2021, "price"), "none of the covariates"),
        (history(cost=1), future_for(2120), "year is '2120'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(table, options, message):
    with pytest.raises(InputError, match=message):
        build(table, **options)


def test_too_large_a_grid_is_refused(monkeypatch):
    monkeypatch.setattr(panel_rows, "MAX_CELLS", 11)
    with pytest.raises(InputError, match="over the limit"):
        build(history())


def test_a_neighbours_table_loads_no_geographic_library(tmp_path):
    history().to_csv(tmp_path / "panel.csv", index=False)
    NEIGHBOURS.to_csv(tmp_path / "pairs.csv", index=False)
    script = """
import sys
from spatial_dtr.inputs.tables import read_table
from spatial_dtr.spatial.panel import build_panel
build_panel(read_table("panel.csv"), neighbours=read_table("pairs.csv"))
print({"geopandas", "libpysal", "shapely"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.strip() == "set()"


@pytest.mark.parametrize(
    "name", ["africa_admin1", "burkina_provinces", "drc_provinces", "ghana_regions"]
)
def test_real_panels_match_a_plain_pivot(shared_data, name):
    folder = shared_data / name
    if (folder / "edges.csv").exists():
        geography = {"neighbours": read_table(folder / "edges.csv")}
    else:
        geography = {"zones": read_zones(folder / "zones.gpkg")}
    panel = build_panel(read_table(folder / "panel.csv"), **geography)
    wide = pd.read_csv(folder / "panel.csv").pivot(index="zone_id", columns="year")
    assert list(panel.ids) == list(wide.index)
    assert_allclose(panel.prevalence, wide["prevalence"])
    assert_allclose(panel.coverage, wide["coverage"].bfill(axis=1))
    assert_allclose(panel.columns["temperature"], wide["temperature"])
    assert panel.covariates == ("temperature", "precipitation")
    assert not panel.is_indirect
    assert (panel.coverage_area is not None) == (name == "burkina_provinces")
    assert not any(str(folder) in note for note in panel.notes)
