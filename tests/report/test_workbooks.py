import pandas as pd

from spatial_dtr.report import workbooks


def test_rows_beyond_excels_last_go_on_in_further_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MOST_ROWS", 2)
    tables = {"Plan": pd.DataFrame({"n": range(5)}), "Empty": pd.DataFrame({"n": []})}
    sheets = [
        workbooks.Sheet(name, "Title", "Caption", each, {}, {}) for name, each in tables.items()
    ]
    workbooks.write_workbook(sheets, tmp_path / "a.xlsx")
    read = pd.read_excel(tmp_path / "a.xlsx", sheet_name=None, header=2)
    rows = {name: sheet["n"].tolist() for name, sheet in read.items()}
    assert rows == {"Plan": [0, 1], "Plan 2": [2, 3], "Plan 3": [4], "Empty": []}
