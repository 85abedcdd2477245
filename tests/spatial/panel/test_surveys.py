import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit

from spatial_dtr.core.errors import InputError


def surveys(*rows, **columns):
    return pd.DataFrame(rows, columns=["area", "year", "prevalence"]).assign(**columns)


NORTH = "North", 2019, 0.3


def by_name(panel):
    found = panel.surveys
    return dict(zip(np.array(found.names)[found.area], found.prevalence, strict=True))


def test_a_province_is_observed_by_its_people(build, noted):
    table = pd.DataFrame({"area": ["NORTH", "South"], "year": ["2019", "2022-23"]})
    panel = build(surveys=table.assign(tested=[100, 200], positive=[30, 0]))
    found = panel.surveys
    assert_allclose(found.shares.toarray(), [[0.1, 0.3, 0.6, 0, 0, 0], [0, 0, 0, 0.2, 0.8, 0]])
    assert found.year.tolist() == [2019, 2022]
    assert_allclose(found.logit, np.log([30.5 / 70.5, 0.5 / 200.5]))
    assert_allclose(found.error_variance, [2 / 30.5 + 2 / 70.5, 2 / 0.5 + 2 / 200.5])
    assert panel.years.tolist() == [2019, 2020, 2021, 2022]
    assert_allclose(panel.coverage[0], [0.13, 0.16, 0.19, 0.19])
    assert panel.is_indirect
    assert np.isnan(panel.logit).all()
    for words in "design effect of 2", "no ages", "does not reach '2022'", "covers 'f'":
        assert noted(panel, words)


def test_a_history_may_lie_wholly_before_the_coverage(build, zones, noted):
    panel = build(surveys=surveys(("North", 2015, 0.3)), zones=zones.drop(columns="population"))
    assert_allclose(panel.coverage[:2], [[0.1], [0.22]])
    assert_allclose(panel.surveys.shares.data, [1 / 3] * 3)
    assert noted(panel, "surveyed area count equally")
    assert noted(panel, "does not reach '2015'")


def test_the_design_effect_applies_to_counts_only(build):
    table = surveys(NORTH, ("South", 2019, 0.2), ("South", 2020, 0.2), tested=[100, 100, None])
    table = table.assign(design_effect=[3, None, 3], prevalence_low=0.1, prevalence_high=0.4)
    expected = [3 / 30.5 + 3 / 70.5, 1.5 / 20.5 + 1.5 / 80.5, (math.log(6) / 3.919928) ** 2]
    found = build(surveys=table, design_effect=1.5).surveys
    assert_allclose(found.error_variance, expected, rtol=1e-6)


@pytest.mark.parametrize("ages", ["6-59 months", "0-5", "Under five", "<5 ans", "6 to 59 mo"])
def test_children_under_five_are_converted(build, ages):
    table = surveys(("North", 2019, 0.034), ("North", 2020, 0.23), ("North", 2021, 0.51))
    found = build(surveys=table.assign(ages=ages)).surveys
    assert_allclose(found.prevalence, [0.05, 0.30, 0.60], rtol=0.015)
    assert_allclose(found.logit, logit(found.prevalence))
    assert not found.error_variance.any()


def test_the_conversion_adds_to_a_known_error_and_keeps_zero(build):
    table = surveys(NORTH, ("South", 2019, 0), ("South", 2020, 0.3), tested=[100, None, 100])
    found = build(surveys=table.assign(ages=["", "", "2-10"]), survey_ages="under-five").surveys
    counted = 2 / 30.5 + 2 / 70.5
    assert_allclose(found.error_variance, [counted + 0.01, 0, counted])
    assert_allclose(found.prevalence[1:], [0, 0.3])
    assert found.logit[1] == pytest.approx(logit(5e-6))


def test_a_zones_value_is_the_same_from_either_table(build, nets):
    own = nets.assign(prevalence=np.linspace(0, 0.6, 24), modelled=["Yes", "", "0", "FAUX"] * 6)
    table = own.drop(columns="coverage").rename(columns={"zone_id": "area"})
    expected = build(own)
    assert expected.modelled.tolist() == [[True, False, False, False]] * 6
    for panel in build(surveys=table), build(own, surveys=table):
        assert panel.surveys is None
        assert panel.fingerprint() == expected.fingerprint()
        assert_array_equal(panel.published_logit, expected.published_logit)


def test_another_measurement_of_a_zone_is_kept_beside_the_first(build, nets):
    own = nets.assign(prevalence=np.arange(24) / 100)
    panel = build(own, surveys=surveys(("b", 2018, 0.5), ("b", 2019, 0.05), tested=100))
    assert panel.surveys.shares.toarray().tolist() == [[0, 1, 0, 0, 0, 0]]
    assert panel.surveys.prevalence.tolist() == [0.5]
    assert_allclose(panel.error_variance[1, :2], [0, 2 / 5.5 + 2 / 95.5])


def test_parents_give_way_to_their_parts(build, zones, noted):
    rows = [("National", 0.9), ("North, South", 0.8), ("..Old north", 0.3), ("..South", 0.2)]
    table = surveys(*((area, 2019, value) for area, value in [*rows, ("East", 0.1)]))
    old = zones.assign(before=["Old north"] * 3 + [None] * 3)
    panel = build(surveys=table, zones=old, area_columns=["before"])
    assert by_name(panel) == {"Old north": 0.3, "South": 0.2}
    assert panel.prevalence[5, 0] == 0.1
    assert noted(panel, "'North, South 2019', 'National 2019'")


def test_a_listed_part_is_subtracted_from_its_parent(build, noted):
    table = surveys(NORTH, ("c", 2019, 0.4), ("national", 2020, 0.1), ("North;South", 2020, 0.5))
    panel = build(surveys=table.assign(tested=1000))
    assert by_name(panel) == pytest.approx({"the rest of North": 0.15, "North;South": 0.5})
    assert_allclose(panel.surveys.shares.toarray()[0], [0.25, 0.75, 0, 0, 0, 0])
    assert panel.surveys.error_variance[0] == pytest.approx((2 / 300.5 + 2 / 700.5) / 0.4)
    assert noted(panel, "no reliable value for their other zones: 'national 2020'")


@pytest.mark.parametrize("apart", [{"source": ["DHS", "MIS"]}, {"modelled": [True, False]}])
def test_different_sources_do_not_nest(build, apart):
    panel = build(surveys=surveys(NORTH, ("North + South", 2019, 0.4), **apart))
    assert by_name(panel) == {"North": 0.3, "North + South": 0.4}


def test_a_name_of_both_a_zone_and_a_province_needs_its_type(build, zones):
    named = zones.rename(columns={"province": "state"}).replace({"North": "a", "East": "f"})
    options = {"zones": named, "province_column": "state"}
    table = surveys(("f", 2019, 0.1), ("a", 2020, 0.2), ("a", 2021, 0.3))
    with pytest.raises(InputError, match=r"row 1: .*could be the zone 'a'.* or the state 'a'"):
        build(surveys=table, **options)
    panel = build(surveys=table.assign(area_type=["", "zone", "state"]), **options)
    assert (panel.prevalence[5, 0], panel.prevalence[0, 1]) == (0.1, 0.2)
    assert by_name(panel) == {"a": 0.3}


def test_a_zones_name_is_used_only_where_no_id_or_province_fits(build, zones):
    named = zones.assign(name=["North", "Bili", "c", "d", "e", "f"])
    panel = build(surveys=surveys(NORTH, ("Bili", 2020, 0.2)), zones=named)
    assert panel.surveys.shares.nnz == 3
    assert panel.prevalence[1, 1] == 0.2


def test_columns_may_be_mapped_and_in_percent(build):
    table = pd.DataFrame({"region": ["North", "South"], "when": 2019, "rdt (%)": [30, 1]})
    names = {"area": "region", "year": "when", "prevalence": "rdt (%)"}
    assert by_name(build(surveys=table, columns=names)) == {"North": 0.3, "South": 0.01}


def test_surveys_alone_may_give_the_coverage(build):
    rows = ("national", 2018, 0.3), ("North", 2018, None), ("national", 2020, 0.2)
    table = surveys(*rows, ("South", 2022, None), coverage=[0.2, 0.4, 0.6, 0.7])
    panel = build(None, surveys=table)
    assert_allclose(panel.coverage, [[0.4, 0.5, 0.6]] * 3 + [[0.2, 0.4, 0.6]] * 3)
    assert panel.coverage_area.tolist() == [0, 0, 0, 1, 1, 1]
    assert_array_equal(panel.later_coverage[2:4], [[np.nan, np.nan], [np.nan, 0.7]])
    with pytest.raises(InputError, match="There is no panel"):
        build(None, surveys=table.drop(columns="coverage"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (surveys(), "has no rows"),
        (surveys(NORTH).drop(columns="prevalence"), "no column 'prevalence'"),
        (surveys(NORTH, ("Suth", 2019, 0.2)), "row 1: unknown area 'Suth'.*mean 'South'"),
        (surveys(("North, Nowhere", 2019, 0.2)), "unknown area 'Nowhere'"),
        (surveys(("..", 2019, 0.2)), "unknown area"),
        (surveys(NORTH, NORTH), "row 1: duplicate row .* row 0"),
        (surveys(("f", 2019, 0.1), ("East", 2019, 0.2)), "row 1: duplicate row"),
        (surveys(NORTH, ("c, d", 2019, 0.2)), "row 0: .* some but not all"),
        (surveys(NORTH, ("North", 2019, None), coverage=[0.1, 0.2]), "row 1: coverage is '0.2'"),
        (surveys(("North", "2015-2019", 0.3)), "year is '2015-2019'"),
        (surveys(NORTH, ("South", 2091, 0.3)), "row 1: year is '2091'"),
        (surveys(NORTH, ages="all ages"), "ages is 'all ages', which cannot be converted"),
        (surveys(NORTH, ages="0-5 months"), "cannot be converted"),
        (surveys(NORTH, ("South", 2019, 0.2), ages=["0-5", ""]), "row 1: ages is empty"),
        (surveys(NORTH, tested=50, design_effect=0), "design_effect is '0'"),
        (surveys(NORTH, modelled="perhaps"), "neither true nor false"),
        (surveys(NORTH, tested=40_000), "as the columns tests and cases"),
    ],
)
def test_bad_surveys_are_refused(build, table, message):
    with pytest.raises(InputError, match=message):
        build(surveys=table)


@pytest.mark.parametrize("percentages", [[42.6, 11.8, 1.0, 30], [0.4, 0.9, 2.1, 13.8]])
def test_a_survey_in_percent_may_have_values_under_one(build, percentages):
    table = pd.DataFrame({"area": list("abcd"), "year": 2019, "prevalence": percentages})
    assert_allclose(build(surveys=table).prevalence[:4, 0] * 100, percentages)


@pytest.mark.parametrize(
    "columns",
    [
        {"prevalence": [42, 11, 30, 0.3], "year": [2019, 2019, 2019, 2020]},
        {"prevalence": [42, 11, 30, 0.3], "source": ["DHS", "DHS", "DHS", "MIS"]},
        {"prevalence": [0.2, 0.3, 0.4, 1.5]},
        {"prevalence": [0.2, 0.3, 45, 30]},
    ],
)
def test_surveys_that_mix_percentages_and_proportions_are_refused(build, columns):
    with pytest.raises(InputError, match="may mix percentages and proportions"):
        build(surveys=pd.DataFrame({"area": list("abcd"), "year": 2019} | columns))


@pytest.mark.parametrize("has_zones", [True, False])
def test_the_panel_may_name_the_provinces(build, nets, zones, noted, has_zones):
    table = nets.merge(zones.rename(columns={"id": "zone_id"}))
    table.loc[[0, 3, 7], "province"] = ["South", None, None]
    bare = zones[["id"]] if has_zones else None
    panel = build(table[::-1], zones=bare, surveys=surveys(NORTH, area_type="province"))
    assert_allclose(panel.surveys.shares.toarray(), [[0.1, 0.3, 0.6, 0, 0, 0]])
    assert noted(panel, "province changes over the years for 'a'.")


def test_an_unknown_area_says_when_there_are_no_provinces(build, zones):
    with pytest.raises(InputError, match=r"row 0: .*no provinces.*a column province"):
        build(surveys=surveys(NORTH), zones=zones.drop(columns="province"))


@pytest.mark.parametrize("header", ["modelled", "Modeled"])
def test_a_map_may_be_marked_in_american_spelling_and_as_r_does(build, header):
    table = surveys(NORTH, ("South", 2019, 0.2), **{header: ["T", "F"]})
    assert build(surveys=table).surveys.modelled.tolist() == [True, False]
