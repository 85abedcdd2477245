import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spatial_dtr.core.errors import InputError
from spatial_dtr.spatial.panel import rebuild_panel


def test_cases_alone_make_a_history(build, nets):
    panel = build(nets.assign(cases=[None, 500, 0, 700] * 6))
    assert panel.years.tolist() == [2019, 2020, 2021]
    assert panel.is_indirect
    assert panel.cases.confirmed[0].tolist() == [500, 0, 700]
    assert_allclose(panel.cases.people[0], [10_000 / 1.025**2, 10_000 / 1.025, 10_000])
    assert (panel.cases.recorded == 1).all()
    assert not panel.cases.has_care_seeking


@pytest.mark.parametrize("untested", [{"presumed": 250}, {"suspected": 1250}])
def test_the_recorded_share_follows_the_three_adjustments(build, nets, zones, untested):
    table = nets.assign(cases=[400, 0] * 12, tests=1000, reporting_rate=80, **untested)
    cases = build(table, zones=zones.assign(care_seeking=0.5)).cases
    adjusted = (400 + 250 * 400 / 1000) / 0.8 / 0.5
    assert_allclose(cases.recorded, 400 / adjusted)
    assert cases.has_care_seeking


def test_a_gap_in_an_adjustment_is_no_change_in_malaria(build, nets, noted):
    rates = [None, 0.6, None, 0.8] + [0.4, 0, 0.4, 0.4] + [None] * 16
    panel = build(nets.assign(cases=100, reporting_rate=rates))
    assert_allclose(panel.cases.recorded[0], [0.6, 0.6, 0.7, 0.8])
    assert_allclose(panel.cases.recorded[2], [0.5, 0.5, 0.55, 0.6])
    assert np.flatnonzero(np.isnan(panel.cases.confirmed)).tolist() == [5]
    assert noted(panel, "where reporting_rate is not known (18 of 23 counts)")


def test_cases_need_populations(build, nets, zones, noted):
    table, bare = nets.assign(cases=100), zones.drop(columns="population")
    with pytest.raises(InputError, match="cases but no populations"):
        build(table, zones=bare)
    panel = build(table.assign(prevalence=np.arange(24) / 100), zones=bare)
    assert panel.cases is None
    assert noted(panel, "cases were not used")


def test_a_column_with_another_meaning_is_not_a_count(build, nets):
    table = nets.assign(cases=range(24), tests=50, irs=np.arange(24) / 100)
    panel = build(table, columns={"tested": "tests", "positive": "cases"}, covariates=["irs"])
    assert panel.cases is None
    assert panel.interventions == {}
    assert panel.covariates == ("irs",)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"cases": range(24), "tests": 22}, "row 23: cases is '23', more than the number of tests"),
        ({"cases": 10, "suspected": 5}, "more than the number suspected"),
        ({"cases": [0, 0.35] * 12}, "row 1: .* number of cases, not a rate"),
        ({"cases": 10, "tested": 50}, "columns tested and cases. Name facilities'"),
        ({"positive": 10, "tests": 50}, "columns positive and tests. Name facilities'"),
        ({"cases": 100, "tests": 300, "prevalence": 0.33}, "row 0: .* is not prevalence"),
        ({"cases": 100, "tested": 300, "positive": 100}, "row 0: .* is not prevalence"),
        ({"cases": -1}, "count of zero or more"),
        ({"cases": 150_000}, "row 0: .* over 10 for each person"),
        ({"cases": 10, "care_seeking": 0}, "no case would be seen"),
        ({"cases": 10, "reporting_rate": 150}, "outside 0 to 1"),
        ({"tested": 4000, "positive": 900}, "row 0: tested is '4000', over 10% of the people"),
    ],
)
def test_impossible_counts_are_refused(build, nets, columns, message):
    with pytest.raises(InputError, match=message):
        build(nets.assign(**columns))


def test_a_saved_policy_may_do_without_prevalence(build, nets):
    table = nets.assign(cases=[5, 5, 5, None] * 6)
    known = build(table)
    with pytest.raises(InputError, match="no column 'prevalence'"):
        rebuild_panel(table, known.ids, known.graph)
    for given, last in (table, 2020), (nets, 2021):
        assert rebuild_panel(given, known.ids, known.graph, allow_unmeasured=True).years[-1] == last


def test_an_empty_intervention_is_none_unless_the_whole_year_is_empty(build, nets):
    irs = [None, 0.8, None, None] + [None, None, 0.5, None] + [None] * 16
    found = build(nets.assign(cases=1, irs=irs, smc=0, vaccine=None)).interventions
    assert list(found) == ["irs"]
    assert_array_equal(found["irs"][:3], [[0, 0.8, 0, 0], [0, 0, 0.5, 0.5], [0, 0, 0, 0]])


def test_weather_is_known_by_its_whole_name(build, nets):
    expected = {
        "Rainfall": 2.5,
        "temperature_annual": 2.5,
        "temporary_clinics": 4,
        "rainbow_net": 4,
    }
    table = nets.assign(cases=1, **dict.fromkeys(expected, [1, 2, 3, 4] * 6))
    panel = build(table, covariates=list(expected))
    assert {name: panel.assumed(name)[0] for name in expected} == expected


@pytest.mark.parametrize("tests", [200, 20_000])
def test_a_prevalence_that_only_sometimes_equals_the_positivity_is_kept(build, nets, tests):
    prevalence = np.linspace(0.5, 1.5, 24) * 60 / tests
    panel = build(nets.assign(cases=60, tests=tests, prevalence=prevalence))
    assert_allclose(panel.prevalence.ravel(), prevalence)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["no", "Yes", "", "no"], [0, 1, 1, 0]),
        ([0, 0.5, 1.04, 0.9], [0, 0.5, 1, 0.9]),
        ([0, 50, 104, 90], [0, 0.5, 1, 0.9]),
    ],
)
def test_an_intervention_may_be_yes_or_no_or_pass_its_target(build, nets, given, expected):
    assert_allclose(build(nets.assign(cases=1, smc=given * 6)).interventions["smc"][0], expected)
