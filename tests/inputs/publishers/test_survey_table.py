import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.surveys.area_names import AreaNames
from spatial_dtr.inputs.publishers.surveys.table import survey_table, zone_rows
from spatial_dtr.spatial.panel.areas import Areas
from spatial_dtr.spatial.panel.build import build_panel

ZONES = pd.DataFrame({"id": list("abcd"), "name": list("ABCD"), "province": list("NNSS")})


def survey(area, name="2020 MIS", file="one.csv", line=2, under_five=False, **values):
    fixed = {"area": area, "year": 2020, "survey": name, "under_five": under_five}
    fixed |= {"modelled": False, "file": file, "line": line}
    return [{"measure": measure, "value": value, **fixed} for measure, value in values.items()]


def table_of(*surveys):
    return survey_table(pd.DataFrame([each for one in surveys for each in one]), ZONES, Log())


def panel_of(surveys, shown=None):
    table = pd.DataFrame({"zone_id": ZONES["id"], "year": 2020, "coverage": 0.5})
    if shown is not None:
        table = table.join(shown.droplevel("year"))
    pairs = pd.DataFrame({"zone_a": list("abc"), "zone_b": list("bcd")})
    return build_panel(table, zones=ZONES, neighbours=pairs, surveys=surveys)


def bounded(value, low, high, **others):
    return survey((0,), prevalence=value, prevalence_low=low, prevalence_high=high, **others)


def test_areas_take_their_plainest_names():
    table = table_of(
        survey((0, 1), tested=200, positive=50),
        survey((2,), prevalence=0.1),
        survey((1, 2), "2020 DHS", prevalence=0.2),
    )
    assert list(table.columns) == ["area", "year", "source", "prevalence", "tested", "positive"]
    assert table["area"].tolist() == ["b, c", "N", "c"]
    assert_allclose(panel_of(table).surveys.prevalence, [0.25, 0.2])


def test_a_plan_reads_every_name_as_exactly_its_zones():
    rng = np.random.default_rng(0)
    names = ["1", "2", "1-2", "a", "b", "A", "ab", "a, b", "a; b", "b|a", "Total", "N / a"]
    for _ in range(150):
        zones = pd.DataFrame({"id": rng.choice(names, 6, replace=False)})
        zones["name"] = rng.choice(names, 6)
        zones["province"] = rng.choice([*rng.choice(names, 3), ""], 6)
        areas = Areas(pd.Index(zones["id"]), zones, zones["province"].to_numpy(object), "province")
        ours = AreaNames(zones)
        for size in range(1, 7):
            area = tuple(sorted(rng.choice(6, size, replace=False).tolist()))
            assert areas.zones(*ours.of(area)) == set(area)


def test_an_interval_sets_the_weight_of_the_number_tested():
    panel = panel_of(table_of(bounded(0.3, 0.2, 0.4, tested=400)))
    standard_error = 0.1 / 1.96 / (0.3 * 0.7)  # of the logit, by the delta method
    assert_allclose(panel.error_variance[0, 0], standard_error**2, rtol=0.01)


def test_an_interval_cut_off_at_zero_is_judged_by_its_upper_end():
    effect = table_of(bounded(0.02, 0, 0.06, tested=200))["design_effect"]
    assert_allclose(effect, (0.04 / 1.96) ** 2 / (0.02 * 0.98 / 200), atol=0.005)


def test_no_positives_are_weighed_by_the_number_tested():
    table = table_of(bounded(0, 0, 0, tested=200))
    assert list(table.columns) == ["area", "year", "source", "prevalence", "tested"]
    assert_allclose(panel_of(table).error_variance[0, 0], 2 * (1 / 0.5 + 1 / 200.5))


def test_a_rounded_end_is_widened_to_its_value():
    assert table_of(bounded(0.104, 0.05, 0.1))["prevalence_high"].tolist() == [0.104]


def test_a_province_that_its_zones_make_up_is_left_out():
    areas = (0, 1), (0,), (1,), (2, 3), (2,)
    table = table_of(*(survey(area, prevalence=0.2) for area in areas))
    assert table["area"].tolist() == ["a", "b", "c", "S"]


def test_a_survey_in_two_files_counts_once():
    table = table_of(
        survey((0, 1), prevalence=0.264, tested=231),
        survey((0, 1), "", "two.csv", under_five=True, prevalence=26.4 / 100),
    )
    assert table.to_numpy().tolist() == [["N", 2020, "2020 MIS", 0.264, 231, "6-59 months"]]


@pytest.mark.parametrize(
    ("surveys", "message"),
    [
        (
            [survey((0,), prevalence=0.2), survey((0,), line=9, prevalence=0.3)],
            "line 9: prevalence is 0.3 .* line 2 gives 0.2",
        ),
        (
            [survey((0, 1), prevalence=0.2), survey((1, 2), line=9, prevalence=0.3)],
            "line 9: .* some but not all .* line 2",
        ),
        ([survey((0,), tested=5, positive=6)], "more positives than tests"),
        ([survey((0,), positive=6)], "no number tested"),
        ([bounded(0.5, 0.2, 0.4)], "outside its own interval"),
        ([bounded(0.3, 0.2, np.nan)], "only one end"),
    ],
)
def test_what_a_plan_would_refuse_is_refused_with_its_lines(surveys, message):
    with pytest.raises(InputError, match=message):
        table_of(*surveys)


@pytest.mark.parametrize("second", [0.3, 0.4])
def test_surveys_shown_in_the_panel_count_as_they_do_alone(second):
    table = table_of(
        bounded(0.3, 0.2, 0.4, tested=400, under_five=True),
        survey((0,), "2020 DHS", prevalence=second, tested=100),
        survey((1,), tested=100, positive=10),
        survey((2, 3), prevalence=0.5),
    )
    shown = zone_rows(table, ZONES)
    assert shown["prevalence"].to_dict() == {(0, 2020): 0.3, (1, 2020): 0.1}

    def observed(panel):
        own = np.c_[panel.logit[:2, 0], panel.error_variance[:2, 0]]
        return sorted(np.r_[own, np.c_[panel.surveys.logit, panel.surveys.error_variance]].tolist())

    assert len(observed(panel_of(table))) == 4
    assert_allclose(observed(panel_of(table, shown)), observed(panel_of(table)))
