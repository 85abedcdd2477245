import datetime
import struct
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from spatial_dtr import InputError, read_table
from spatial_dtr.core.storage import require_spared
from spatial_dtr.inputs.lookup import files_of
from spatial_dtr.inputs.numerals import UNCALCULATED
from spatial_dtr.inputs.tables import split_sheet, table_sheets

ROWS = [["zone", "people"], ["Arvo", 10], ["Belun", 20]]
READ = [["Arvo", "10"], ["Belun", "20"]]


def saved(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in (sheets or {"Data": ROWS}).items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def edited(path, old, new, name="xl/worksheets/sheet1.xml"):
    with zipfile.ZipFile(path) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    assert old in parts[name]
    with zipfile.ZipFile(path, "w") as archive:
        for each, data in parts.items():
            archive.writestr(each, data.replace(old, new) if each == name else data)
    return path


def values(path):
    return read_table(path).to_numpy().tolist()


@pytest.mark.parametrize("suffix", ["xls", "xlsb"])
def test_binary_workbooks_keep_what_their_formats_show(suffix):
    """The files hold these made-up values, after a hidden sheet, as SheetJS saves them."""
    table = read_table(Path(__file__).with_name(f"formats.{suffix}"))
    assert (table.attrs["sheet"], list(table.index)) == ("Données", [3, 4])
    assert table.to_dict("list") == {
        "id": ["0042", "Équateur"],
        "day": ["2020-07-01", "2021-01-31"],
        "use": ["104%", "12.5%"],
        "rate": ["0.25", "#DIV/0!"],
    }


@pytest.mark.parametrize(
    ("style", "text"),
    [
        ("0%", "50%"),
        ("0.0%;[Red]-0.0%", "50%"),
        ("0 %_)", "50%"),
        ('0.0"%"', "0.5"),
        (r"0\%", "0.5"),
    ],
)
def test_only_a_format_that_multiplies_makes_a_percentage(tmp_path, style, text):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("AA3", ["zone", "use"])
        sheet.write_row("AA4", ["Arvo", 0.5], book.add_format({"num_format": style}))
    assert values(path) == [["Arvo", text]]


def test_errors_and_truth_values_stay_what_they_are(tmp_path):
    rows = [["a", "b"], [True, "#DIV/0!"], [1, "#N/A"], [False, 0]]
    found = values(saved(tmp_path / "a.xlsx", Data=rows))
    assert found == [["True", "#DIV/0!"], ["1", "#N/A"], ["False", "0"]]


def test_a_zero_that_a_script_saved_for_a_formula_is_not_a_value(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["typed", "left", "given"])
        sheet.write_row("A2", [0, "=1/2"])
        sheet.write_formula("C2", "=1/2", None, 0.5)
    assert values(path) == [["0", UNCALCULATED, "0.5"]]
    calculated = edited(path, b' fullCalcOnLoad="1"', b"", "xl/workbook.xml")
    assert values(calculated) == [["0", "0", "0.5"]]


def test_a_header_that_was_never_calculated_is_refused(tmp_path):
    rows = [["zone", "name", 2020, "=C1+1"], *[["Z1", "Arvo", 0.1, 0.2]] * 2]
    with pytest.raises(InputError, match=r"line 1: the header has a formula .* calculate it"):
        read_table(saved(tmp_path / "a.xlsx", Data=rows))


def test_cells_need_not_give_their_addresses(tmp_path):
    path = saved(tmp_path / "a.xlsx", Data=[*ROWS, ["Cotari", "=1+1"]])
    for address in (b' r="A4"', b' r="B4"', b' r="4"'):
        edited(path, address, b"")
    assert values(path) == [*READ, ["Cotari", UNCALCULATED]]


def test_a_sheet_is_chosen_in_the_path(tmp_path):
    sheets = {"Old": ROWS, "Cover": [["Title"]], "First": ROWS, "No #2": ROWS[:2]}
    path = saved(tmp_path / "a#b.xlsx", ["Old"], **sheets)
    assert table_sheets(path) == ["First", "No #2"]
    assert read_table(path).attrs["sheet"] == "First"
    table = read_table(chosen := f"{path}#No #2")
    assert (len(table), table.attrs["sheet"]) == (1, "No #2")
    assert table_sheets(chosen) == ["No #2"]
    assert files_of(table) == files_of(chosen) == (path,)
    with pytest.raises(InputError, match="is an input"):
        require_spared([chosen], [path])
    with pytest.raises(InputError, match=r"no sheet 'Other'. Choose from 'Old', "):
        read_table(f"{path}#Other")
    Path(chosen).write_text("a,b\n1,2\n")
    assert split_sheet(chosen) == (Path(chosen), None)
    with pytest.raises(InputError, match="not a workbook"):
        read_table(f"{chosen}#First")


def test_formatted_rows_to_the_end_of_a_sheet_are_passed_over(tmp_path):
    empty = b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
    assert values(edited(saved(tmp_path / "a.xlsx"), b"</sheetData>", empty)) == READ


def test_a_stray_cell_far_away_is_refused_only_in_its_own_sheet(tmp_path):
    stray = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    path = edited(saved(tmp_path / "a.xlsx", Far=ROWS, Near=ROWS), b"</sheetData>", stray)
    with pytest.raises(InputError, match="reach row 1,048,576 and column 16,384"):
        read_table(path)
    assert values(f"{path}#Near") == READ


def test_damage_and_passwords_are_named(tmp_path):
    whole = saved(path := tmp_path / "a.xlsx").read_bytes()
    old = Path(__file__).with_name("formats.xls").read_bytes()
    at = whole.index(b"sheet1.xml") + 60
    for data in (whole[:-50], whole[:at] + bytes(8) + whole[at + 8 :], old[:1500], b""):
        path.write_bytes(data)
        with pytest.raises(InputError, match="damaged"):
            read_table(path)
    path.write_bytes(old[:8] + struct.pack("504x") + "EncryptedPackage".encode("utf-16-le"))
    with pytest.raises(InputError, match="protected by a password"):
        read_table(path)


def open_document(path, *rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="S">{"".join(rows)}'
            "</table:table></office:document-content>",
        )
    return path


def row(*cells, times=1):
    return (
        f'<table:table-row table:number-rows-repeated="{times}">{"".join(cells)}</table:table-row>'
    )


def cell(kind="", value="", shown=None, times=1, formula=False):
    attribute = {"string": "string-value", "date": "date-value"}.get(kind, "value")
    return "".join(
        [
            f'<table:table-cell table:number-columns-repeated="{times}"',
            f' office:value-type="{kind}" office:{attribute}="{value}"' * bool(kind),
            ' table:formula="of:=1/0"' * formula,
            "/>" if shown is None else f"><text:p>{shown}</text:p></table:table-cell>",
        ]
    )


def test_an_open_document_keeps_what_its_formats_show(tmp_path):
    path = open_document(
        tmp_path / "a.ods",
        row(cell(times=16384), times=2),
        row(*(cell("string", name) for name in "abcd")),
        row(
            cell("float", 42, "0042"),
            cell("percentage", 1.04, times=2),
            cell("date", "2020-07-01"),
            cell(times=16380),
            times=2,
        ),
        row(cell("float", 7), cell("string", "", "#DIV/0!", formula=True), cell(formula=True)),
        row(cell(times=16384), times=1_048_570),
    )
    table = read_table(path)
    assert list(table.index) == [4, 5, 6]
    assert table.to_numpy().tolist() == [
        *[["0042", "104%", "104%", "2020-07-01"]] * 2,
        ["7", "#DIV/0!", UNCALCULATED, ""],
    ]


def test_an_open_document_that_repeats_a_value_everywhere_is_refused(tmp_path):
    everywhere = row(cell("percentage", 1, times=16384), times=1_048_576)
    with pytest.raises(InputError, match="over the limit"):
        read_table(open_document(tmp_path / "a.ods", everywhere))


def test_a_stata_file_gives_labels_and_dates(tmp_path):
    table = pd.DataFrame(
        {
            "id": ["0042", " Équateur"],
            "arm": [1, 2],
            "age": [98, 31],
            "share": np.float32([0.1, np.nan]),
            "day": [datetime.datetime(2020, 7, 1), pd.NaT],
        }
    )
    table.to_stata(
        path := tmp_path / "a.dta",
        write_index=False,
        version=118,
        convert_dates={"day": "td"},
        value_labels={"arm": {1: "Usual care", 2: "Usual care"}, "age": {98: "Unknown"}},
    )
    assert values(path) == [
        ["0042", "Usual care", "Unknown", "0.1", "2020-07-01"],
        ["Équateur", "Usual care", "31", "", ""],
    ]
    path.write_bytes(path.read_bytes()[:700])
    with pytest.raises(InputError, match="cannot be read as a Stata file"):
        read_table(path)
