import pandas as pd
import pytest

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.surveys.dhs import COLUMNS, survey_rows
from spatial_dtr.inputs.tables import read_table

RDT = "Malaria prevalence according to RDT"
TESTED = "Number of children 6-59 months tested using RDT"
HEADER = f"Country,Survey,Characteristic,{RDT}"
PLACES = "Arvo", "Belun", "Cotari"


@pytest.fixture
def read(tmp_path):
    """The rows of a file with these lines, and the items of each kind of finding."""

    def read(*lines, places=PLACES):
        path, log = tmp_path / "export.csv", Log()
        path.write_text("\n".join(lines), "utf-8")
        rows = survey_rows(read_table(path), set(places).__contains__, log)
        return rows, {finding.kind: list(finding.items) for finding in log.findings}

    return read


def export(*labels):
    """One survey, in which the values count up from 1."""
    return HEADER, *(f'Examplia,2020 MIS,"{label}",{n}' for n, label in enumerate(labels, 1))


def values(rows):
    return dict(zip(rows["area"], rows["value"], strict=True))


def test_statcompiler_gives_only_its_regions(read):
    rows, found = read(
        ",,,",
        HEADER,
        "Examplia,2021-22 DHS,Total,25.0",
        "Examplia,2021-22 DHS,Residence : Urban,9.0",
        "Examplia,2021-22 DHS,Region : Arvo,0.4",
        "Examplia,2021-22 DHS,Region : Lowlands,33.0",
        "Examplia,2021-22 DHS,Region : ..Belun,(12.5)",
        "Examplia,2021-22 DHS,Region : ..Cotari,*",
        f"{RDT},Percentage of children age 6-59 months who are positive,,",
        '"A publisher, 2015. February 22 2024",,,',
    )
    assert list(rows.columns) == [*COLUMNS, "within", "country"]
    assert rows.loc[5].tolist() == [
        *("Arvo", "2021", "2021-22 DHS", RDT, "0.4", "percent", "", "", "", "", "Examplia")
    ]
    assert values(rows) == {"Arvo": "0.4", "Belun": "12.5"}
    assert (rows.index.name, rows.attrs["source"][-10:]) == ("line", "export.csv")
    assert found == {
        "survey_footers": ["line 9", "line 10"],
        "totals": ["Total"],
        "survey_groups": ["Residence : Urban"],
        "survey_small": ["Belun 2021"],
        "survey_suppressed": ["Cotari 2021"],
        "survey_nested": ["Lowlands 2021"],
        "survey_spans": ["2021-22 DHS"],
    }


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("20.0 (CI: 16.0 \N{EN DASH} 24.0)", ["20.0", "16.0", "24.0"]),
        ("20,5 (IC : 16,0 - 24,0)", ["20,5", "16,0", "24,0"]),
        ("20.0 (95% CI 16-24)", ["20.0", "16", "24"]),
        ("96 (95-97)", ["96", "95", "97"]),
        ("(20.0) [16.0, 24.0]", ["20.0", "16.0", "24.0"]),
        ("-12.5", ["12.5", "", ""]),
        ("-9999", ["-9999", "", ""]),
        ("20.0 (90% CI 16-24)", ["20.0 (90% CI 16-24)", "", ""]),
        ("20 (n=160)", ["20 (n=160)", "", ""]),
    ],
)
def test_a_cell_gives_its_value_and_interval(read, cell, expected):
    rows, _ = read(HEADER, f'Examplia,2020 MIS,Arvo,"{cell}"')
    assert rows[["value", "low", "high"]].iloc[0].tolist() == expected


@pytest.mark.parametrize(
    ("name", "year", "survey"),
    [
        ("2020 MIS", "2020", "2020 MIS"),
        ("DHS 2021/2022", "2021", "2021-22 DHS"),
        ("1999-00 DHS", "1999", "1999-00 DHS"),
        ("XM2018DHS", "2018", "2018 DHS"),
        ("2020", "2020", ""),
    ],
)
def test_a_survey_counts_in_its_first_year(read, name, year, survey):
    rows, _ = read(HEADER, f"Examplia,{name},Arvo,20")
    assert rows[["year", "survey"]].iloc[0].tolist() == [year, survey]


def test_only_the_unweighted_number_is_a_sample_size(read):
    rows, _ = read(f"{HEADER},{TESTED},{TESTED} (unweighted)", "X,2020 MIS,Arvo,20,99,1.200")
    assert rows[["indicator", "sample size"]].to_numpy().tolist() == [[RDT, "1200"]]
    rows, found = read(f"{HEADER},{TESTED}", "X,2020 MIS,Arvo,20,99")
    assert rows[["indicator", "sample size"]].to_numpy().tolist() == [[RDT, ""]]
    assert found["survey_weighted"] == [TESTED]


def test_the_api_gives_preferred_values_with_their_errors(read):
    rows, found = read(
        "Indicator,Value,SurveyYear,SurveyYearLabel,SurveyType,CharacteristicCategory,"
        "CharacteristicLabel,ByVariableLabel,IsPreferred,DenominatorWeighted,"
        "DenominatorUnweighted,CILow,CIHigh",
        f"{RDT},20,2012,2011-12,DHS,Region,Arvo,,1,99,150,15,25",
        f"{RDT},30,2014,Nov-14,MIS,Region,Arvo,,1,99,160,,",
        f"{RDT},9,2012,2011-12,DHS,Residence,Belun,,1,99,150,5,13",
        "Deaths,80,2012,2011-12,DHS,Region,Arvo,Five years,0,,,,",
        "Deaths,70,2012,2011-12,DHS,Region,Arvo,Ten years,1,,,,",
    )
    assert rows[COLUMNS].to_numpy().tolist() == [
        ["Arvo", "2011", "2011-12 DHS", RDT, "20", "percent", "15", "25", "150"],
        ["Arvo", "2014", "2014 MIS", RDT, "30", "percent", "", "", "160"],
        ["Arvo", "2011", "2011-12 DHS", "Deaths", "70", "", "", "", ""],
    ]
    assert found["survey_variants"] == ["Deaths [Five years]"]


def test_variants_that_none_prefers_keep_apart(read):
    rows, _ = read(
        "Country Name,Survey Year,Survey Name,Indicator,By Variable,Characteristic Category,"
        "Characteristic Label,Value,CI Low,CI High",
        "X,2020,2020 MIS,Deaths,Five years,Region,Arvo,80,,",
        "X,2020,2020 MIS,Deaths,Ten years,Region,Arvo,70,,",
    )
    assert rows["indicator"].tolist() == ["Deaths [Five years]", "Deaths [Ten years]"]


def test_groups_of_people_are_left_out_with_or_without_their_category(read):
    groups = "Urban", "Lowest", "6-8", "Wealth quintile : Middle", "Birth order : 1", "Examplia"
    rows, _ = read(*export(*groups, "Arvo", "Shires : Belun", "Dorn"), places=[*PLACES, "1"])
    assert values(rows) == {"Arvo": "7", "Belun": "8", "Dorn": "9"}


REDRAWN = "Arvo (pre 2022)", "..Arvo (post 2022)", "..Belun"
LEVELS = "Zones : Coast (L1)", "Zones : Arvo (L1)", "States : Arvo (L2)", "States : Belun (L2)"


@pytest.mark.parametrize(
    ("labels", "places", "expected"),
    [
        (("Coast", "..Arvo", "..Belun"), "Arvo Belun", {"Arvo": "2", "Belun": "3"}),
        (("Coast", "..Arvo", "..Belun"), "Coast", {"Coast": "1"}),
        (("Coast", "..Arvo", "..Belun"), "Coast Arvo", {"Coast": "1", "Arvo": "2"}),
        (("Coast", "..Arvo", "..Belun"), "Arvo", {"Arvo": "2", "Belun": "3"}),
        (("Coast", "..Arvo", "....Belun"), "", {"Belun": "3"}),
        (("Arvo", "..Belun"), "Arvo Belun", {"Arvo": "1", "Belun": "2"}),
        (("Arvo", "..Arvo", "..Belun"), "Arvo Belun", {"Arvo": "2", "Belun": "3"}),
        (("Arvo", "..Arvo", "..Belun"), "Arvo", {"Arvo": "1"}),
        (("Arvo (pre 2022)", "Belun"), "Arvo Belun", {"Arvo (pre 2022)": "1", "Belun": "2"}),
        (REDRAWN, "Arvo Belun", {"Arvo": "2", "Belun": "3"}),
        (REDRAWN, "Arvo", {"Arvo (post 2022)": "2", "Belun": "3"}),
        (("Arvo (2005)", "..Arvo (2010)", "..Belun"), "Arvo Belun", {"Arvo": "2", "Belun": "3"}),
        (("Arvo (2005)", "Belun"), "Arvo Belun", {"Arvo (2005)": "1", "Belun": "2"}),
        (LEVELS, "Arvo Belun", {"Arvo": "3", "Belun": "4"}),
        (LEVELS, "Coast Arvo", {"Coast": "1", "Arvo": "2"}),
    ],
)
def test_nested_regions_follow_the_users_zones(read, labels, places, expected):
    rows, _ = read(*export(*labels), places=places.split())
    assert (values(rows), len(rows)) == (expected, len(expected))


def test_an_alias_for_a_former_region_wins_over_its_parts(read):
    rows, _ = read(*export(*REDRAWN), places=["Arvo", "Arvo (pre 2022)"])
    assert values(rows) == {"Arvo (pre 2022)": "1"}


def test_a_plain_table_of_surveys_has_no_known_unit():
    table = pd.DataFrame({"survey_year": 2014, "label": ["Coast", "..Arvo"], "malaria": [9.5, 1.0]})
    rows = survey_rows(table, PLACES.__contains__, Log())
    assert rows[COLUMNS].to_numpy().tolist() == [
        ["Arvo", "2014", "", "malaria", "1", "", "", "", ""]
    ]
    assert rows.index.tolist() == [1]


@pytest.mark.parametrize(
    "lines",
    [
        ("name,year,prevalence", "Arvo,2020,0.2"),
        ("name,year,cases", "Arvo,2011-11,5", "Arvo,2011-12,6"),
        ("name,year,ages,prevalence", "Arvo,2021-22,2-10,0.2"),
        ("name,province,year,prevalence", "Dorn,Arvo,2021-22,0.2", "Belun,Arvo,2021-22,0.3"),
        ("id,province,survey year,prevalence", "1,Arvo,2021,0.2", "2,Arvo,2021,0.3"),
        ("Indicator,Year,Location,Value", "Stunting,2020,Arvo,30"),
    ],
)
def test_other_tables_are_not_taken_for_exports(read, lines):
    assert read(*lines, places=[*PLACES, "1", "2"]) == (None, {})


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ((HEADER, "X,2020 MIS,Arvo,20", "X,,Belun,30"), "line 3: Survey is empty"),
        ((HEADER, "X,2020 MIS,Arvo,20", "X,2020 MIS,,30"), "line 3: Characteristic is empty"),
        ((HEADER, "X,2020 MIS,Total,20"), "no survey values for regions"),
    ],
)
def test_a_value_with_no_year_or_region_is_refused(read, lines, message):
    with pytest.raises(InputError, match=message):
        read(*lines)
