"""What a table says beside its labels, and the layouts in which analysts type their own."""

import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.undecided import UndecidedError

ZONES = pd.DataFrame({"name": ["Arvo", "Belun", "Cotari"], "province": ["North", "North", "South"]})
MONTHS = "Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"


@pytest.fixture
def read(tmp_path):
    """Prepare a file with the `rows` for each zone {n}, numbered {i}, of the province {p}."""

    def read(role, header, *rows, name="table", **options):
        lines = [
            row.format(n=zone, p=province, i=number)
            for row in rows
            for number, (zone, province) in enumerate(ZONES.to_numpy(), 1)
        ]
        path = tmp_path / f"{name}.csv"
        path.write_text("\n".join([header, *lines]), "utf-8")
        return spatial_dtr.prepare(ZONES, **{role: path}, **options)

    return read


def values(prepared, column):
    return pytest.approx(prepared.panel[column].tolist())


@pytest.mark.parametrize(
    ("role", "title", "label", "name"),
    [
        ("nets", "", "Coverage", "irs_coverage"),
        ("nets", "", "Value", "itn_access"),
        ("nets", "Children under 5\n", "Net use", "table"),
        ("prevalence", "Anaemia by district\n", "Prevalence", "table"),
        ("prevalence", "", "Prevalence", "vivax"),
        ("population", "", "Population", "pregnant_women"),
        ("cases", "", "Cases", "cholera"),
    ],
)
def test_a_name_or_title_of_something_else_is_a_question(read, role, title, label, name):
    table = f"{title}District,Year,{label}", "{n},2021,{i}5"
    with pytest.raises(UndecidedError, match="says that it is") as asked:
        read(role, *table, name=name)
    answer = {asked.value.key: asked.value.choices[0]}
    assert read(role, *table, name=name, columns=answer).readings[0].label == label


@pytest.mark.parametrize(
    ("role", "label", "name"),
    [
        ("nets", "Coverage", "itn_and_irs"),
        ("nets", "Net use", "smc_districts"),
        ("prevalence", "Prevalence", "malaria_and_anaemia"),
        ("cases", "Cases", "malaria_incidence"),
        ("cases", "Cases", "cases_and_deaths"),
    ],
)
def test_a_name_that_fits_asks_nothing(read, role, label, name):
    assert read(role, f"District,Year,{label}", "{n},2021,{i}5", name=name).readings[0].kept == 3


@pytest.mark.parametrize(
    ("role", "header", "ours", "other"),
    [
        ("nets", "Intervention,Coverage", "ITN", "IRS"),
        ("prevalence", "Disease,Prevalence", "Malaria", "Yaws"),
    ],
)
def test_rows_of_another_subject(read, role, header, ours, other):
    header, rows = (
        f"District,Year,{header}",
        [f"{{n}},2021,{other},90", f"{{n}},2021,{ours},{{i}}5"],
    )
    with pytest.raises(UndecidedError, match="Give a file of that"):
        read(role, header, rows[0])
    with pytest.raises(UndecidedError, match=f'--keep ".*={ours}"') as asked:
        read(role, header, *rows)
    prepared = read(role, header, *rows, keep={asked.value.key: ours})
    assert prepared.panel.iloc[:, 2].tolist() == pytest.approx([0.15, 0.25, 0.35])


@pytest.mark.parametrize(
    ("role", "header", "group"),
    [
        ("prevalence", "Age,Prevalence", "15-49"),
        ("cases", "Age,Cases", "<5"),
        ("population", "Sex,Population", "F"),
    ],
)
def test_one_group_is_not_everyone(read, role, header, group):
    with pytest.raises(UndecidedError, match="must be that of"):
        read(role, f"District,Year,{header}", f"{{n}},2021,{group},{{i}}5")


def test_the_population_beside_one_age_is_not_the_zones(read, found):
    prepared = read("prevalence", "District,Year,Age,Prevalence,Population", "{n},2021,<5,{i}5,900")
    assert "population" not in prepared.panel
    assert found(prepared, "population_of_some") == ["prevalence"]


def test_a_title_gives_the_ages_unless_the_label_does(read):
    title = "Malaria prevalence among children aged 6-59 months\nDistrict,Year,"
    assert set(read("prevalence", title + "Prevalence", "{n},2021,{i}5").panel["ages"]) == {
        "6-59 months"
    }
    assert "ages" not in read("prevalence", title + "PfPR 2-10", "{n},2021,{i}5").panel


def test_a_title_in_thousands_is_a_question(read):
    table = "Population (in thousands)\nDistrict,Year,Population", "{n},2021,{i}5"
    with pytest.raises(UndecidedError, match="--unit population=thousands"):
        read("population", *table)
    prepared = read("population", *table, units={"population": "thousands"})
    assert values(prepared, "population") == [15_000, 25_000, 35_000]


def test_confirmed_cases_beat_cases(read):
    prepared = read("cases", "District,Year,Cases,Confirmed cases", "{n},2021,900,{i}00")
    assert values(prepared, "cases") == [100, 200, 300]


def test_a_row_of_a_ward_needs_its_zone(read):
    with pytest.raises(InputError, match="Repeat the zone's name"):
        read("population", "District,Ward,Population", "{n},East {i},100", ",West {i},200")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("District,Male,Female,Total,Households", "{n},{i}00,{i}00,{i}000,7"),
        ("District;Hommes;Femmes;Ensemble", "{n};{i}00;{i}00;{i} 000"),
        ("name,count,sum,mean", "{n},50,{i}000,{i}.5"),
        ("District,Population\nname,thousands", "{n},{i}"),
    ],
)
def test_a_census_without_a_year_is_written(read, tmp_path, header, row):
    prepared = read("population", header, row)
    spatial_dtr.write_prepared(prepared, tmp_path / "out")
    assert prepared.panel.empty
    assert prepared.zones["population"].tolist() == [1000, 2000, 3000]


@pytest.mark.parametrize(
    "header", ["2020,2021*,2022 (proj.)", "Pop en 2020,Pop en 2021,Pop en 2022"]
)
def test_years_with_marks_and_small_words(read, header):
    prepared = read("population", f"District,{header}", "{n},{i}000,{i}100,{i}200")
    assert prepared.panel["population"].tolist()[:3] == [1000, 1100, 1200]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (f"District,Year,{MONTHS},Total", "{n},2021" + ",{i}0" * 12 + ",1"),
        (f"District,{MONTHS}", "{n}" + ",{i}0" * 12),
        (f"District,Indicator,{MONTHS},Total", "{n},Confirmed cases" + ",{i}0" * 12 + ",1"),
        ("District,Année,Cas T1,Cas T2,Cas T3,Cas T4", "{n},2021,{i}0,{i}00,{i}0,0"),
        (f"District,Year,{MONTHS},Confirmed cases", "{n},2021" + ",1" * 12 + ",{i}20"),
    ],
)
def test_months_across_the_columns(read, header, row):
    prepared = read("cases", header, row, name="table_2021")
    whole_year = header.endswith("cases")
    assert values(prepared, "cases") == ([120, 220, 320] if whole_year else [120, 240, 360])
    assert set(prepared.panel["year"]) == {2021}


def test_a_named_yearly_total_is_not_repeated_for_each_month(read):
    table = f"District,Year,{MONTHS},Total", "{n},2021" + ",1" * 12 + ",{i}20"
    assert values(read("cases", *table, columns={"cases": "Total"}), "cases") == [120, 220, 320]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("District,Year,Age,Prevalence", ["{n},2021 MIS,6-59 months,{i}0"]),
        ("Province,District,Survey,Prevalence", ["{p},{n},2021 MIS,{i}0"]),
        (
            "District,Survey,Sex,Tested,Positive",
            ["{n},2021 MIS,F,150,{i}5", "{n},2021 MIS,M,{i}0,0"],
        ),
    ],
)
def test_surveys_with_ages_sexes_or_provinces(read, header, rows):
    surveys = read("prevalence", header, *rows).surveys
    expected = [15 / 160, 25 / 170, 35 / 180] if len(rows) > 1 else [0.1, 0.2, 0.3]
    assert surveys["prevalence"].tolist() == pytest.approx(expected)
    assert set(surveys["source"]) == {"2021 MIS"}
    assert ("ages" in surveys) == ("Age" in header)


def test_two_surveys_of_one_year_stay_apart(read):
    rows = "{p},{n},2021 MIS,{i}0", "{p},{n},2021 DHS,{i}5"
    assert len(read("prevalence", "Province,District,Survey,Prevalence", *rows).surveys) == 6


def test_the_bare_ends_of_an_interval_follow_their_prevalence(read):
    header = "District,Year,Prevalence (%),Lower 95% CI,Upper 95% CI"
    prepared = read("prevalence", header, "{n},2021,0.{i}5,0.{i},0.9")
    assert values(prepared, "prevalence_low") == [0.001, 0.002, 0.003]
    header = "District,Year,Prevalence,Anaemia,Lower,Upper"
    assert "prevalence_low" not in read("prevalence", header, "{n},2021,{i}5,50,4,60").panel
