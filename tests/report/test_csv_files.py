import codecs

import pandas as pd
import pytest

from spatial_dtr.report.csv_files import write_csv


def round_trip(table, folder):
    write_csv(table, folder / "table.csv")
    return pd.read_csv(folder / "table.csv", dtype=str, keep_default_na=False)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\t=1", " =1"])
def test_formulas_are_made_inert_in_cells_and_headings(text, tmp_path):
    read = round_trip(pd.DataFrame({text: [text]}), tmp_path)
    assert read.to_dict("list") == {"'" + text: ["'" + text]}


def test_a_semicolon_cannot_start_a_formula(tmp_path):
    assert round_trip(pd.DataFrame({"name": ["a;=1+1"]}), tmp_path)["name"][0] == "a;'=1+1"


def test_ordinary_text_and_numbers_are_kept(tmp_path):
    names = ["0042", "-7", "Kasaï, Sud", "Haut-Uele", "a;b"]
    read = round_trip(pd.DataFrame({"name": names, "value": -1 / 3, "gap": None}), tmp_path)
    assert list(read["name"]) == names
    assert float(read["value"][0]) == -1 / 3
    assert set(read["gap"]) == {""}
    assert (tmp_path / "table.csv").read_bytes().startswith(codecs.BOM_UTF8)


def test_only_a_named_index_is_written(tmp_path):
    table = pd.DataFrame({"coverage": [0.5]}, ["=A1"])
    assert list(round_trip(table, tmp_path)) == ["coverage"]
    assert round_trip(table.rename_axis("zone_id"), tmp_path)["zone_id"][0] == "'=A1"
