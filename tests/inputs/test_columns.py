import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs import columns
from spatial_dtr.inputs.lookup import find_column, require_column


def frame(values, **others):
    return pd.DataFrame({"x": values, **others})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "-2e3", ""], [1.5, -2000, np.nan]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1,234", "1,234,567.5"], [1234, 1234567.5]),
        (["1.234", "1.234.567,5"], [1234, 1234567.5]),
        (["1 234", "1\u202f234,5", "1'234"], [1234, 1234.5, 1234]),
        (["0,123", "0.456"], [0.123, 0.456]),
        (["1.234"], [1.234]),
        (["12,34,567"], [1234567]),
        (["\u22123", "NA", "n/a", "#N/A", ".", " - ", None], [-3, *[np.nan] * 6]),
        (["45%", "2,5 %"], [0.45, 0.025]),
        ([1, "2", 3.5], [1, 2, 3.5]),
        (pd.array([1, None], dtype="Int64"), [1, np.nan]),
        (pd.Categorical(["1,5", None]), [1.5, np.nan]),
    ],
)
def test_numbers_as_people_write_them(cells, expected):
    assert_allclose(columns.numbers(frame(cells), "x"), expected)


def test_other_columns_settle_a_doubtful_separator():
    assert columns.numbers(frame(["24,072"], y=["0,5"]), "x") == [24.072]
    assert columns.counts(frame(["24,072"], y=["0.5"]), "x") == [24072]
    assert columns.counts(frame(["24.072"], y=["0,5"]), "x") == [24072]
    with pytest.raises(InputError, match="decimals or thousands"):
        columns.numbers(frame(["24.072"], y=["0,5"]), "x")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5", "1,234"], "row 1: x is '1,234', where the separator may mark decimals or thousands"),
        (["0.5", "0,5", "1.234"], "row 2: .* decimals or thousands"),
        (["1", "about 2"], "row 1: x is 'about 2', which is not a number"),
        (["1,23,4"], "not a number"),
        ([1.0, np.inf], "not finite"),
        (["45%", "45"], "other rows have a % sign"),
    ],
)
def test_doubtful_numbers_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        columns.numbers(frame(cells), "x")


@pytest.mark.parametrize(
    ("header", "cells", "expected", "noted"),
    [
        ("x", [0, 0.5, 1], [0, 0.5, 1], False),
        ("x", [0, 45, 100], [0, 0.45, 1], True),
        ("x", ["45%", "0.5%"], [0.45, 0.005], False),
        ("x", ["45%", "0.5"], [0.45, 0.5], True),
        ("X (%)", [0.2, 0.5, 45], [0.002, 0.005, 0.45], True),
        ("X (%)", [0.2, 0.5], [0.002, 0.005], True),
    ],
)
def test_proportions_and_percentages(header, cells, expected, noted):
    notes = []
    assert_allclose(columns.proportions(pd.DataFrame({header: cells}), "x", notes), expected)
    assert bool(notes) == noted


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("x", [0.2, 0.3, 45], "row 2: .* mix percentages and proportions"),
        ("x", [20, 0.3, 45], "row 1: .* mix percentages and proportions"),
        ("x", [0.2, -0.1], "row 1: .* outside 0 to 1"),
        ("x", [20, 145], "row 1: .* outside 0 to 1"),
        ("x", [1.04, 0.97, 1.1], "row 0: x is '1.04', .* cannot be told"),
        ("x", [1.04, 1.02, 1.1], "row 0: x is '1.04', .* cannot be told"),
    ],
)
def test_doubtful_proportions_are_refused(header, cells, message):
    with pytest.raises(InputError, match=message):
        columns.proportions(pd.DataFrame({header: cells}), "x", [])


def test_a_small_percentage_is_believed_only_beside_low_ones():
    table = frame([0.8, 2, 30, 40])
    assert columns.proportions(table, "x", [], [np.array([0, 0, 1, 1])])[0] == 0.008
    with pytest.raises(InputError, match="row 0"):
        columns.proportions(table, "x", [], [np.array([0, 1, 0, 1])])


def test_a_zone_of_low_percentages_may_dip_under_one_but_a_whole_year_may_not():
    groups = [np.repeat([0, 1], 3), np.tile([0, 1, 2], 2)]
    values = columns.proportions(frame([38, 31, 22, 4.7, 0.9, 3.5]), "x", [], groups)
    assert_allclose(values[3:], [0.047, 0.009, 0.035])
    for cells in ([38, 0.31, 22, 4.7, 0.04, 3.5], [38, 31, 22, 4.7, 0.35, 40]):
        with pytest.raises(InputError, match="--unit prevalence=percent"):
            columns.proportions(frame(cells), "x", [], groups, measure="prevalence")


@pytest.mark.parametrize(
    "cell",
    [2020, 2020.0, "2020.0", "2020,0", "2,020", "2020-07-01", "1/7/2020", "1 July 2020"],
)
def test_years(cell):
    assert columns.years(frame([cell, pd.Timestamp("2021-03-04")]), "x").tolist() == [2020, 2021]


@pytest.mark.parametrize("cell", [20190, "219", 2020.5, "", None, "2019-2020", "1/7/20"])
def test_what_is_not_a_year_is_refused(cell):
    with pytest.raises(InputError, match=r"row 1: .* not a year"):
        columns.years(frame([2020, cell]), "x")


def test_ids_are_text():
    cells = [" 0042 ", "NA", 7, 8.0, "E\u0301", 67063806108452126361310]
    expected = ["0042", "NA", "7", "8", "É", "67063806108452126361310"]
    assert columns.ids(frame(cells), "x").tolist() == expected
    with pytest.raises(InputError, match="row 1: x is empty"):
        columns.ids(frame(["a", None]), "x")


def test_columns_are_found_despite_case_and_spacing():
    table = pd.DataFrame(columns=["Zone ID", "prevalance", "Year", "YEAR", "age", "Age"])
    assert find_column(table, "zone_id") == "Zone ID"
    assert find_column(table, "Age") == "Age"
    assert find_column(table, "coverage") is None
    with pytest.raises(InputError, match="Is it 'prevalance'"):
        require_column(table, "prevalence")
    with pytest.raises(InputError, match="2 columns for 'year'"):
        find_column(table, "year")
