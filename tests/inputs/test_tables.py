import datetime

import openpyxl
import pandas as pd
import pytest

from spatial_dtr import learn_rule
from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs import columns
from spatial_dtr.inputs.lookup import refuse_total
from spatial_dtr.inputs.tables import read_table
from spatial_dtr.report.csv_files import write_csv

CLEAN = "zone_id,year,prevalence\n0042,2020,0.45\nNA,2020,0.125\nÉquateur,2021,0.5\n"
FRENCH = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": FRENCH.replace("\n", "\r\n").encode("cp1252"),
    "carriage returns": CLEAN.replace("\n", "\r").encode(),
    "separator hint": ("sep=;\n" + FRENCH).encode(),
    "titles": ("Malaria, by zone\nExported, 2022\n\n" + CLEAN).encode(),
    "padded titles": ("Paludisme, par zone;;\n;;\n" + FRENCH).encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n").encode(),
    "trailing commas": CLEAN.replace("5\n", "5,,\n").encode(),
    "spaces": CLEAN.replace(",", " , ").replace("NA", ' "NA"').encode(),
    "headers": CLEAN.replace("zone_id,year", " Zone ID,YEAR ").encode(),
    "row names": b",zone_id,year,prevalence\n1,0042,2020,.45\n2,NA,2020,.125\n"
    + "3,Équateur,2021,.5".encode(),
}


def written(folder, content):
    path = folder / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_clean(table):
    assert list(columns.ids(table, "zone_id")) == ["0042", "NA", "Équateur"]
    assert list(columns.years(table, "year")) == [2020, 2020, 2021]
    assert list(columns.proportions(table, "prevalence", [])) == [0.45, 0.125, 0.5]


@pytest.mark.parametrize("style", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, style):
    assert_clean(read_table(written(tmp_path, SAVED[style])))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_deep_in_a_large_file_survives(tmp_path, encoding):
    filler = f"{'x' * 990},1\n" * 6000
    path = written(tmp_path, f"name,n\n{filler}Ségou,2\n{filler}".encode(encoding))
    assert read_table(path)["name"].iloc[6000] == "Ségou"


def test_utf_8_is_not_garbled_by_odd_characters_nearby(tmp_path):
    table = read_table(written(tmp_path, "a,b\nÉté,\x1b[32mÉté\x1b[0m\n"))
    assert table["a"].tolist() == ["Été"]


def test_rows_keep_their_line_numbers_and_titles_are_noted(tmp_path):
    table = read_table(written(tmp_path, 'Title\n\na,b\n1,"two\nlines"\n\nx,y\n'))
    assert list(table.index) == [4, 7]
    assert table.attrs["notes"] == ("table.csv: the text above the header on line 3 was skipped.",)
    with pytest.raises(InputError, match=r"table\.csv, line 7: a is 'x'"):
        columns.numbers(table.iloc[::-1], "a")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no data"),
        ("a,b\n", "has no data"),
        ("a,b,c\nx,1,0.5\ny,1,0,5\nz,1,0.5\n", "line 3: the row has 4 cells"),
        ("a,b,c\nx,1,0,5\ny,1,0,5\n", "line 2: the row has 4 cells"),
        ('a,b\nx,"1\ny,2\n', "line 2: .* quotation mark"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "not a text table"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_table(written(tmp_path, content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv cannot be read"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    "limit", ["files.MAX_BYTES", "grid.MAX_ROWS", "grid.MAX_COLUMNS", "grid.MAX_CELLS"]
)
def test_a_file_over_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"spatial_dtr.inputs.reading.{limit}", 2)
    with pytest.raises(InputError, match="over the limit"):
        read_table(written(tmp_path, CLEAN))


def test_a_workbook_keeps_what_its_formats_show(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet("Data")
    sheet.append(["zone_id", "year", "prevalence (%)"])
    sheet.append([42, 2020.0, 0.45])
    sheet.append(["NA", datetime.date(2020, 7, 1), 0.125])
    sheet.append(["Équateur", "2021", "50 %"])
    sheet["A2"].number_format = "0000"
    sheet["C2"].number_format = sheet["C3"].number_format = "0.0%"
    book.save(path := tmp_path / "book.xlsx")
    assert_clean(table := read_table(path))
    assert "sheet 'Data' was read, and not 'Sheet'" in table.attrs["notes"][0]
    with pytest.raises(InputError, match="no sheet 'Other'"):
        read_table(path, sheet="Other")


def test_text_under_a_workbooks_name_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a readable workbook"):
        read_table(written(tmp_path, CLEAN).rename(tmp_path / "book.xlsx"))


@pytest.mark.parametrize(
    ("name", "rows", "header"),
    [
        ("user_files/ITNtypes_distributions_2020_2023.csv", 77, "Départements"),
        ("patients/opt.csv", 823, "V5.PD.avg"),
        ("patients/NHEFS.csv", 1629, "wt82_71"),
    ],
)
def test_real_files_are_read_whole(shared_data, name, rows, header):
    table = read_table(shared_data / name)
    assert len(table) == rows
    assert header in table.columns


def test_text_that_we_escaped_is_read_back(tmp_path):
    names = ["=1+1", "a;@b", "-x", "'t Zand", "-7"]
    write_csv(pd.DataFrame({"=name": names, "value": 1}), tmp_path / "ours.csv")
    assert list(read_table(tmp_path / "ours.csv")["=name"]) == names


def test_a_formula_with_no_saved_result_is_not_taken_for_a_missing_value(tmp_path):
    book = openpyxl.Workbook()
    for row in (["zone_id", "tested", "prevalence"], ["a", 10, "=1/B2"], ["b", None, 0.5]):
        book.active.append(row)
    book.active["B3"].number_format = "0.0"  # stored in the file, though empty
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx")
    assert pd.isna(columns.numbers(table, "tested")).tolist() == [False, True]
    for read in (columns.numbers, columns.counts, columns.texts, columns.numbers_or_labels):
        with pytest.raises(InputError, match="formula with no saved result"):
            read(table, "prevalence")


def test_points_in_counts_need_other_values_to_settle_them(tmp_path):
    doubtful = read_table(written(tmp_path, "id;people\na;130.050\nb;900\n"))
    with pytest.raises(InputError, match="decimals or thousands"):
        columns.counts(doubtful, "people")
    settled = read_table(written(tmp_path, "id;people\na;130.050\nb;1.200.000\n"))
    assert columns.counts(settled, "people").tolist() == [130_050, 1_200_000]


@pytest.mark.parametrize(
    "units", ["name,years,%,mg/dL", "Unit,(years),(%),", "(id),-,[percent],kg"]
)
def test_a_row_of_units_is_no_row_of_data(tmp_path, units):
    path = tmp_path / "table.csv"
    path.write_text(f"id,age,share,dose\n{units}\nA,30,0.5,7\nB,41,0.7,9\n")
    table = read_table(path)
    assert table.index.tolist() == [3, 4]
    assert table.columns[1] == "age"
    assert table.columns[2] in ("share (%)", "share (percent)")
    assert "line 2 was read as the columns' units" in table.attrs["notes"][0]


@pytest.mark.parametrize("first", ["C,unknown,unknown,unknown", "C,years,0.1,kg", "A,n,n,n"])
def test_a_first_row_with_other_words_stays(tmp_path, first):
    path = tmp_path / "table.csv"
    path.write_text(f"id,age,share,dose\n{first}\nA,30,0.5,7\nB,41,0.7,9\nD,52,0.6,8\n")
    assert read_table(path).index.tolist() == [2, 3, 4, 5]


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_file_that_ends_in_zeros_is_damaged(tmp_path, version):
    path = tmp_path / "table.dta"
    table = pd.DataFrame({"year": range(2000, 2020), "cases": [0.0] * 20})
    table.to_stata(path, version=version, write_index=False)
    assert len(read_table(path)) == 20
    path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    with pytest.raises(InputError, match="cannot be read as a Stata file"):
        read_table(path)


def test_a_total_under_people_is_refused():
    people = pd.DataFrame({"eye": ["left", "right"] * 20 + ["both"], "id": range(41), "y": 1.0})
    refuse_total(people)
    summed = pd.concat([people, pd.DataFrame({"id": ["Total"], "y": [41.0]})], ignore_index=True)
    with pytest.raises(InputError, match="row 41: 'Total' starts a row that sums up"):
        learn_rule(summed, "eye", "y", covariates="all")
