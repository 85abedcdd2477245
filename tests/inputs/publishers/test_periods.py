from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from spatial_dtr import InputError
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.periods import (
    NO_YEAR,
    describe,
    read_spans,
    span_in,
    spans_in,
    whole_year,
)


def read(log=None, year=None, **columns):
    table = pd.DataFrame(columns | ({"year": year} if year is not None else {}))
    spans = read_spans(table, None if year is None else "year", list(columns), log or Log())
    return [(year, describe(start, end)) for year, start, end in spans.tolist()]


PERIODS = {
    (2023, "2023"): ["2023", "2023.0", "FY2023", "January - December 2023"],
    (2023, "2023-08"): [
        *("202308", "2023-08", "2023/8", "08/2023", "2023M08", "August 2023", "Août 2023"),
        *("agosto de 2023", "Aug-23", "2023 Aug", "AUG2023", "août-23", "202308.0"),
    ],
    (2022, "2022-03 to 2022-04"): ["202202B", "March - April 2022", "Mars à Avril 2022"],
    (2023, "2023-10 to 2023-12"): [
        *("2023Q4", "T4 2023", "2023-Q4", "Oct to Dec 2023", "4e trimestre 2023"),
        *("4º Trimestre de 2023", "Quarter 4, 2023", "Outubro 2023 - Dezembro 2023"),
    ],
    (2023, "2023-07 to 2023-12"): ["2023S2", "H2 2023", "Juillet - Décembre 2023"],
    (2022, "2022-10 to 2023-03"): ["2022AprilS2", "October 2022 - March 2023"],
    (2020, "2019-11 to 2020-04"): ["2020NovS1", "November - April 2020"],
    (2019, "2019-11 to 2020-01"): ["2020NovQ1"],
    (2020, "2019-11 to 2020-10"): ["2020Nov"],
    (2020, "2020-04 to 2021-03"): ["2020April", "Apr 2020 to Mar 2021"],
    (2020, "2020-07 to 2021-06"): ["2020July", "2020-21", "FY2020/21", "2020/2021", "FY20/21"],
    (2021, "2020-10 to 2021-09"): ["2020Oct"],
    (2022, "2022-12-26 to 2023-01-01"): [
        *("2022W52", "2022-W52", "W52 2022", "Semaine 52 2022", "Semana 52 de 2022", "2022S52"),
        *("Week 52 - 2022-12-26 - 2023-01-01", "Week 52 2022-12-26 - 2023-01-01"),
    ],
    (2022, "2021-12-29 to 2022-01-04"): ["2022WedW1"],
    (2022, "2021-12-30 to 2022-01-05"): ["2022ThuW1"],
    (2022, "2022-01-01 to 2022-01-07"): ["2022SatW1"],
    (2022, "2022-01-02 to 2022-01-08"): ["2022SunW01"],
    (2022, "2022-01-17 to 2022-01-30"): ["2022BiW2", "Bi-Week 2 - 2022-01-17 - 2022-01-30"],
    (2023, "2023-09-12 to 2023-10-11"): ["Meskerem 2016", "መስከረም 2016"],
    (2023, "2023-09-06 to 2023-09-11"): ["Pagume 2015"],
    (2024, "2024-09-06 to 2024-09-10"): ["Pagumen 2016"],
    (2024, "2023-07-08 to 2024-07-07"): ["EFY 2016", "Hamle 2015 - Sene 2016"],
    (2024, "2023-09-12 to 2024-09-10"): ["2016 E.C."],
}


@pytest.mark.parametrize("expected", PERIODS)
def test_a_period_reads_alike_in_a_cell_and_in_a_header(expected):
    for text in PERIODS[expected]:
        assert read(period=[text]) == [expected], text
        span, rest = span_in(text)
        assert (span.year, describe(span.start, span.end), rest) == (*expected, ""), text


def test_weeks_agree_with_the_standard_library():
    days = [date(2014, 12, 1) + timedelta(7 * n) for n in range(600)]
    year, week, _ = zip(*(day.isocalendar() for day in days), strict=True)
    expected = [(y, f"{day} to {day + timedelta(6)}") for y, day in zip(year, days, strict=True)]
    assert read(period=[f"{y}W{w}" for y, w in zip(year, week, strict=True)]) == expected
    assert read(week=week, year=year) == expected
    assert read(epiweek=[100 * y + w for y, w in zip(year, week, strict=True)]) == expected
    assert read(date=[day.strftime("%d/%m/%Y") for day in days]) == expected
    assert read(week_ending=[str(day + timedelta(6)) for day in days]) == expected


@pytest.mark.parametrize(
    ("text", "year", "rest"),
    [
        ("Tested <5 January 2023", 2023, "Tested <5"),
        ("P_2000", 2000, "P"),
        ("pop2020", 2020, "pop"),
        ("2020 Prevalence (%)", 2020, "Prevalence (%)"),
        ("Net use (2019)", 2019, "Net use"),
        ("Net use (%, 2019)", 2019, "Net use (%)"),
        ("RDT+ 2019 Févr.", 2019, "RDT+"),
        ("RDT- 2019", 2019, "RDT-"),
        ("PfPR 2-10 2015", 2015, "PfPR 2-10"),
        ("2015 5-14 years", 2015, "5-14 years"),
        ("Cases per 1000", None, "Cases per 1000"),
        ("nets_2018-2020", None, "nets_2018-2020"),
    ],
)
def test_the_rest_of_a_header_stays_as_written(text, year, rest):
    span, left = span_in(text)
    assert (span and span.year, left) == (year, rest)


def test_headers_settle_each_other():
    def lengths(*headers):
        return [span.days for span, _ in spans_in(headers)]

    assert lengths("2011-12", "2012-13") == [366, 365]
    assert lengths("2011-11", "2011-12") == [30, 31]
    assert lengths("2021-01-25", "2021-02-01") == [7, 7]
    assert lengths("2021-01-01 00:00:00", "2021-02-01 00:00:00") == [31, 28]
    assert lengths("2020Jan", "2020Feb") == [31, 29]
    assert whole_year(NO_YEAR) == (0, 0, 365)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Mês": ["Março", "Abril"], "year": [2021, 2022]}, ["2021-03", "2022-04"]),
        ({"month": ["03", 4.0], "year": ["2,021", "2022"]}, ["2021-03", "2022-04"]),
        ({"quarter": [1], "year": [2021]}, ["2021-01 to 2021-03"]),
        ({"quarter": ["Q1", "Q1"], "month": [1, 2], "year": [2021] * 2}, ["2021-01", "2021-02"]),
        ({"month": [2, 2], "day": [1, 2], "year": [2021] * 2}, ["2021-02-01", "2021-02-02"]),
        ({"periodid": ["202101"], "periodcode": [""], "periodname": ["一月"]}, ["2021-01"]),
        ({"period": ["2011-12", "2011-11"]}, ["2011-12", "2011-11"]),
        ({"period": ["2011-12", "2014"]}, ["2011-07 to 2012-06", "2014"]),
        ({"year": ["2011-12", "2019-21"]}, ["2011-07 to 2012-06", "2019 to 2021"]),
        ({"year": ["01/07/2020", "01/07/2021"]}, ["2020", "2021"]),
        (
            {"period": ["2021S1", "2021S3"]},
            ["2021-01-04 to 2021-01-10", "2021-01-18 to 2021-01-24"],
        ),
        ({"week": [53], "year": [2014]}, ["2014-12-28 to 2015-01-03"]),
        ({"date": ["01/02/2021", "01/03/2021"]}, ["2021-02", "2021-03"]),
        ({"date": ["2/1/21", "3/1/21"]}, ["2021-02", "2021-03"]),
        ({"date": ["2021-03-31", "2021-06-30"]}, ["2021-01 to 2021-03", "2021-04 to 2021-06"]),
        ({"date": pd.to_datetime(["2020-07-01", "2021-07-01"])}, ["2020", "2021"]),
        ({"month": ["2021-01-01"]}, ["2021-01"]),
        ({"period": ["20210104", "20210105"]}, ["2021-01-04", "2021-01-05"]),
        ({"Start": ["2020-07-01"], "End": ["2021-06-30"]}, ["2020-07 to 2021-06"]),
        (
            {"start_date": ["2021-01-01", "2021-02-01"], "end_date": ["2021-02-01", "2021-03-01"]},
            ["2021-01", "2021-02"],
        ),
        ({"month": ["Tir"], "year": [2016]}, ["2024-01-10 to 2024-02-08"]),
    ],
)
def test_columns_are_read_together(columns, expected):
    assert [text for _, text in read(**columns)] == expected


def test_ethiopian_names_overrule_ids_that_look_gregorian():
    names = "Meskerem Tikemet Hidar Tahesas Tir Yekatit Megabit Miazia Ginbot Sene Hamle Nehase"
    log = Log()
    found = read(
        log, periodid=201601 + np.arange(12), periodname=[f"{n} 2016" for n in names.split()]
    )
    assert [year for year, _ in found] == [2023] * 4 + [2024] * 8
    assert {f.kind: f.items for f in log.findings} == {
        "ethiopian": (),
        "straddling": ("Tahesas 2016 in 2023",),
    }


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"period": ["2010-11", "2011-12"]}, "a month or a run of years"),
        ({"period": ["202101", "Total"]}, "row 1: period is 'Total', not a period"),
        ({"period": ["202101", ""]}, "period is empty"),
        ({"period": ["2021W53"]}, "not a period"),
        ({"period": ["2021Q5"]}, "not a period"),
        ({"period": [1, 2, 3, 4], "year": [2021] * 4}, "header such as month"),
        ({"month": ["March"], "year": ["2021-22"]}, "single years"),
        ({"month": ["March"]}, "single years"),
        ({"year": ["2021", "Total"]}, "not a year"),
        ({"periodid": ["202101"], "periodname": ["March 2021"]}, "but periodname gives 2021-03"),
        ({"period": ["202101"], "year": [2013]}, "but year gives 2013"),
        ({"period": ["207901"]}, "Nepali calendar"),
        ({"month": ["Baisakh"], "year": [2079]}, "Nepali calendar"),
        ({"period": ["Farvardin 1401"]}, "Persian or Islamic calendar"),
        ({"year": [2565]}, "Thai calendar"),
        ({"month": ["Hamle"], "year": ["EFY 2016"]}, "Ethiopian calendar"),
        ({"period": ["201612", "201613"]}, "Ethiopian calendar"),
        ({"period": ["Meskerem 2050"]}, "still to come"),
    ],
)
def test_doubtful_periods_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        read(**columns)


def test_a_nepali_header_is_refused():
    with pytest.raises(InputError, match="Nepali calendar"):
        span_in("Tested Shrawan 2079")
