import csv
import gzip
import io
import random
import zipfile

import pytest

from spatial_dtr import InputError, read_table
from spatial_dtr.inputs.reading import delimited

TABLE = b"zone,people\nArvo,10\nBelun,20\n"


@pytest.mark.parametrize("seed", range(4))
def test_cells_and_lines_are_those_of_the_standard_library(monkeypatch, seed):
    monkeypatch.setattr(delimited, "_delimiter", lambda data: b",")
    monkeypatch.setattr(delimited, "_CHUNK_CELLS", 40)
    draw = random.Random(seed)
    for _ in range(100):
        text = "".join(draw.choices('aé,"\n', [3, 1, 4, 2, 3], k=draw.randint(1, 36))) + "\n"
        reader, rows, line = csv.reader(io.StringIO(text), strict=True), [], 1
        try:
            for cells in reader:
                rows.append((line, cells or [""]))
                line = reader.line_num + 1
        except csv.Error:
            with pytest.raises(InputError, match="quotation mark"):
                delimited.text_grid(text.encode(), "t", str)
            continue
        grid = delimited.text_grid(text.encode(), "t", str)
        found = zip(grid.lines, grid.cells(range(len(grid.lines))), grid.widths, strict=True)
        assert [(at, list(cells[:width])) for at, cells, width in found] == rows


def test_a_million_columns_are_refused(tmp_path):
    (path := tmp_path / "wide.csv").write_bytes((b"a," * 10**6 + b"\n") * 2)
    with pytest.raises(InputError, match="limit of 50,000 columns"):
        read_table(path)


def zipped(*names, content=TABLE):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv.gz", gzip.compress(TABLE)),
        ("t.csv.zip", zipped("data/t.csv", "__MACOSX/._t.csv", "licence.pdf")),
        ("t.xls", TABLE.replace(b",", b"\t")),
    ],
    ids=["gzip", "zip", "text named xls"],
)
def test_text_is_read_as_web_systems_export_it(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_table(tmp_path / name).to_numpy().tolist() == [["Arvo", "10"], ["Belun", "20"]]


REFUSED = {
    "cut.gz": (gzip.compress(TABLE)[:-12], "damaged or incomplete"),
    "cut.zip": (zipped("t.csv")[:-30], "damaged or incomplete"),
    "two.zip": (zipped("a.csv", "b.csv"), "several tables: 'a.csv', 'b.csv'"),
    "none.zip": (zipped("a.pdf"), "no table"),
    "bomb.gz": (gzip.compress(b"," * 10**6), "over the limit when unpacked"),
    "bomb.zip": (zipped("t.csv", content=b"," * 10**6), "over the limit when unpacked"),
    "bomb.xlsx": (zipped("xl/sheet.xml", content=b" " * 10**6), "over the limit when unpacked"),
    "page.xls": (b"<html><table><tr><td>a,b\n1,2", "web page or an XML file"),
    "sheet.xls": (b'<?xml version="1.0"?>\n<Workbook/>', "web page or an XML file"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_wrong_with_an_export_is_named(tmp_path, monkeypatch, name):
    monkeypatch.setattr("spatial_dtr.inputs.reading.files.SMALL_BYTES", 1000)
    content, cause = REFUSED[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / name)
