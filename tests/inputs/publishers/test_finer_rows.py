"""Rows finer than the zones or the years: counts add, rates are weighted, and totals count once."""

import numpy as np
import pandas as pd
import pytest

from spatial_dtr import InputError, prepare
from spatial_dtr.inputs.publishers.tabular.age_groups import are_disjoint
from spatial_dtr.spatial.panel import build_panel


@pytest.fixture
def zones(zones):
    return zones.assign(ADM2_FR=["Arvo", "Belun", "Cotari", "Dara"])


def parts(column, values, **measures):
    """For every zone and two years, a row for each of the `values`; {} stands for the zone."""
    rows = pd.DataFrame({column: values, **measures})
    cells = pd.MultiIndex.from_product([["Arvo", "Belun", "Cotari", "Dara"], [2021, 2022]])
    table = cells.to_frame(name=["district", "year"]).merge(rows, how="cross")
    named = zip(table[column], table["district"], strict=True)
    return table.assign(**{column: [value.format(zone) for value, zone in named]})


@pytest.mark.parametrize("seed", range(4))
def test_wards_give_what_their_people_would(zones, seed):
    rng = np.random.default_rng(seed)
    table = parts("place", ["{} North", "{} South", "{} Town", "{} Lake"])
    table["population"] = rng.integers(100, 5000, len(table))
    table["users"] = rng.binomial(table["population"], rng.random(len(table)))
    table["Net use"] = table["users"] / table["population"]
    table = table.sample(frac=0.85, random_state=seed)
    truth = table.groupby(["district", "year"])[["users", "population"]].sum()
    apart = {"nets": table.drop(columns="population"), "population": table}
    for inputs in ({"nets": table}, apart):
        panel = prepare(zones, **inputs).panel
        np.testing.assert_allclose(panel["coverage"], truth["users"] / truth["population"])
        np.testing.assert_allclose(panel["population"], truth["population"])


def test_rates_of_parts_need_weights(zones):
    with pytest.raises(InputError, match="sizes are not known"):
        prepare(zones, nets=parts("residence", ["urban", "rural"], use=[0.2, 0.6]))
    table = parts("residence", ["urban", "rural", "Total"], use=[0.2, 0.6, 0.5])
    assert set(prepare(zones, nets=table).panel["coverage"]) == {0.5}


def test_prevalence_is_weighted_by_the_numbers_tested(zones):
    table = parts("cluster", ["1", "2"], prevalence=[0.1, 0.3], tested=[100, 300])
    np.testing.assert_allclose(
        prepare(zones, table).panel[["prevalence", "tested"]], [[0.25, 400]] * 8
    )


@pytest.mark.parametrize(
    ("column", "values", "people"),
    [
        ("sex", ["F", "M"], [50, 50]),
        ("sex", ["F", "M", "Both"], [40, 50, 100]),
        ("age", ["0-4", "5-14", "15+"], [10, 30, 60]),
        ("age", ["<5", "all ages"], [20, 100]),
        ("ward", ["a", "b", "Total"], [30, 70, 100]),
        ("ward", ["a", "b", "{}"], [30, 70, 100]),
    ],
)
def test_people_are_counted_once(zones, column, values, people):
    panel = prepare(zones, population=parts(column, values, population=people)).panel
    assert set(panel["population"]) == {100}


@pytest.mark.parametrize(
    ("column", "values", "people", "message"),
    [
        ("variant", ["low", "high"], [90, 90], '--keep "variant=VALUE".*--combine'),
        ("age", ["0-4", "0-14", "15+"], [10, 30, 70], "differ in 'age'"),
        ("age", ["0-4", "5-14"], [10, 30], "only the ages"),
        ("ward", ["a", "b", "office"], [30, 70, 100], "is the sum of the zone's other rows"),
    ],
)
def test_parts_that_may_overlap_or_fall_short_are_refused(zones, column, values, people, message):
    with pytest.raises(InputError, match=message):
        prepare(zones, population=parts(column, values, population=people))


def test_the_user_says_what_adds_up(zones):
    table = parts("status", ["resident", "displaced"], population=[90, 10])
    assert set(prepare(zones, population=table, combine=["status"]).panel["population"]) == {100}


@pytest.mark.parametrize(
    ("groups", "disjoint"),
    [
        (["<5", ">5"], True),
        (["Under five", "5 to 14 years", "15 and over"], True),
        (["0-11 months", "12-59 months", "5 ans et plus"], True),
        (["<5", "<15", "15+"], False),
        (["<1", "0-4"], False),
        (["children", "adults"], False),
    ],
)
def test_age_groups(groups, disjoint):
    assert are_disjoint(groups) == disjoint


def test_only_yearly_counts_by_zone_are_a_survey(zones):
    table = parts("facility", ["{} Clinic 1", "{} Clinic 2"], Tested=[100, 200], Positive=[10, 40])
    panel = prepare(zones, table).panel
    assert "prevalence" not in panel
    assert panel[["tests", "cases"]].drop_duplicates().to_numpy().tolist() == [[300, 50]]
    pd.testing.assert_frame_equal(prepare(zones, cases=table).panel, panel)
    by_zone = table.groupby(["district", "year"], as_index=False)[["Tested", "Positive"]].sum()
    np.testing.assert_allclose(prepare(zones, by_zone).panel["prevalence"], 1 / 6)


def test_a_zones_population_beside_each_facility_is_not_multiplied(zones):
    table = parts("facility", ["{} A", "{} B"], cases=[10, 45], population=1000)
    assert set(prepare(zones, cases=table).panel["population"]) == {1000}


def test_dhis2s_options_add_up_without_its_deleted_rows(zones):
    table = parts("catoptcombo", ["u5", "o5", "o5", "x"], value=[10, 20, 20, 500])
    table = table.assign(
        dataelement="Confirmed cases",
        attroptcombo=["public", "public", "private", "public"] * 8,
        deleted=["false", "false", "false", "true"] * 8,
    )
    assert set(prepare(zones, cases=table).panel["cases"]) == {50}


def test_a_monthly_covariate_is_the_mean_of_its_months(zones, tidy, found):
    rain = parts("month", [str(n) for n in range(1, 13)], rain=range(10, 130, 10))
    prepared = prepare(zones, tidy[tidy["year"] < 2023], covariates={"rain": rain[:-10]})
    assert prepared.panel["rain"].tolist() == pytest.approx([65] * 7 + [15])
    assert found(prepared, "part_year") == ["Dara 2022 (2/12)"]


@pytest.mark.parametrize(("tested", "positive", "share"), [(300, 90, 0.25), (100, 10, 0.1)])
@pytest.mark.parametrize("other", ["Arvo West", "Arvo"])
def test_merged_zones_add_up(zones, tested, positive, share, other):
    table = pd.DataFrame({"name": ["Arvo East", other, "Belun", "Cotari", "Dara"], "year": 2020})
    table = table.assign(tested=[100, tested, 9, 9, 9], positive=[10, positive, 1, 1, 1])
    panel = prepare(zones, table, aliases={"Arvo East": "Arvo", "Arvo West": "Arvo"}).panel
    assert panel.loc[0, ["tested", "prevalence"]].tolist() == [100 + tested, share]


def test_a_split_zone_passes_on_its_rates_and_shares_out_its_counts(zones):
    names = ["Old", "Cotari", "Dara", "Arvo", "Belun", "Cotari", "Dara"]
    table = pd.DataFrame({"name": names, "year": [2020] * 3 + [2021] * 4})
    table = table.assign(prevalence=[0.35, *[0.2] * 6], population=[800, 5, 5, 300, 700, 5, 5])
    cases = table[["name", "year"]].assign(cases=[100, 1, 1, 1, 1, 1, 1])
    split = {"Old": ["Arvo", "Belun"]}
    panel = prepare(zones, table, population=table, cases=cases, aliases=split).panel
    first = panel[panel["year"] == 2020]
    assert first["prevalence"].tolist() == [0.35, 0.35, 0.2, 0.2]
    assert first["prevalence_source"].tolist() == ["split", "split", "zone", "zone"]
    np.testing.assert_allclose(first[["population", "cases"]][:2], [[240, 30], [560, 70]])
    with pytest.raises(InputError, match="shared out only by population"):
        prepare(zones, cases=cases, aliases=split)


def test_a_provinces_prevalence_is_a_survey_and_is_not_copied_down(zones, tidy):
    table = pd.DataFrame({"region": ["Ouest", "Nord"], "year": 2022, "prevalence u5": [30, 40]})
    prepared = prepare(zones, table, tidy)
    assert prepared.surveys[["area", "prevalence", "ages"]].iloc[0].tolist() == [
        "Ouest",
        0.3,
        "6-59 months",
    ]
    assert prepared.panel.query("zone_id != '04'").get("prevalence", pd.Series()).isna().all()
    panel = build_panel(prepared.panel, zones=prepared.zones, surveys=prepared.surveys)
    assert len(panel.surveys.modelled) == 1


def test_units_written_as_paths_with_their_districts_totals(zones):
    units = ["Land / {}", "Land / {} / Clinic 1", "Land / {} / Clinic 2"]
    table = parts("Organisation unit", units, cases=[55, 10, 45]).drop(columns="district")
    assert set(prepare(zones, cases=table).panel["cases"]) == {55}


def test_a_column_with_one_parents_name_is_not_taken_for_the_parents(zones, tidy):
    table = tidy.assign(nearest_town=["Nord", "Ebo", "Fila", "Goma"] * 3)
    np.testing.assert_allclose(prepare(zones, table).panel["prevalence"], tidy["prevalence"])
