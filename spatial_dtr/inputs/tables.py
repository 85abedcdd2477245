"""The one reader for tables in files. `columns.py` converts the text that it returns."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.paths import split_sheet
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.reading.delimited import text_grid
from spatial_dtr.inputs.reading.files import decode, read_bytes, unpacked
from spatial_dtr.inputs.reading.grid import Cells, Grid
from spatial_dtr.inputs.reading.headers import Header, find_header, no_data
from spatial_dtr.inputs.reading.stata import stata_grid

if TYPE_CHECKING:
    from spatial_dtr.inputs.reading.workbooks.sheets import Workbook

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", ".dta", ".gz", *WORKBOOKS)

_WORKBOOK_STARTS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ESCAPE = re.compile(r"""(?:^|(?<=[;\r\n]))'(?=[\s"]*[=@+-])""")


def read_table(path: str | Path, sheet: str | None = None) -> pd.DataFrame:
    """Read a text table, a workbook or a Stata file, each value as trimmed text, "" where empty.

    `sheet` chooses a workbook's sheet, as does a path such as "book.xlsx#Sheet name". The index,
    named "line", is each row's line in the file. `attrs["source"]` names the file,
    `attrs["sheet"]` the sheet that was read, if any, and `attrs["notes"]` says what was skipped.
    Text above the header is in `attrs["title"]`.
    """
    file, named = split_sheet(path)
    source, notes = str(Path(path) if sheet is None else file), list[str]()
    sheet = named if sheet is None else sheet
    data, suffix = unpacked(file, SUFFIXES)
    if book := _workbook(data, suffix, file):
        sheet = _first_table(book, notes) if sheet is None else book.named(sheet)
        table = _under_header(book.grid(sheet), source, notes)
    elif named is not None:
        raise InputError(f"{file} is not a workbook, so it has no sheets. Remove #{named}.")
    elif suffix == ".dta":
        names, grid = stata_grid(data, source)
        table, sheet = _frame(grid, tuple(names), 0, source), None
    else:
        data = decode(data, source).encode()
        table, sheet = _under_header(text_grid(data, source, _trimmed), source, notes), None
    table.attrs |= {"source": source, "sheet": sheet, "notes": tuple(notes)}
    return table


def table_sheets(path: str | Path) -> list[str]:
    """The visible sheets of a workbook that hold a table, or the one that `path` names.

    Other files have none.
    """
    file, named = split_sheet(path)
    if file.suffix.lower() not in WORKBOOKS:
        return []
    if book := _workbook(read_bytes(file), file.suffix.lower(), file):
        return list(book.tables()) if named is None else [book.named(named)]
    return []


def read_text(path: Path) -> str:
    """A text file's content, in any encoding that `read_table` accepts."""
    return decode(read_bytes(path), path)


def unguarded(text: str) -> str:
    """`text` without the apostrophes with which result files keep a spreadsheet from running it."""
    return _ESCAPE.sub("", text)


def _trimmed(cell: str) -> str:
    return unguarded(cell.strip()).strip() if "'" in cell else cell.strip()


def _workbook(data: bytes, suffix: str, file: Path) -> "Workbook | None":
    """Web systems give the name .xls to text, so that Excel opens it."""
    if suffix not in WORKBOOKS or (suffix == ".xls" and not data.startswith(_WORKBOOK_STARTS)):
        return None
    from spatial_dtr.inputs.reading.workbooks.sheets import Workbook

    return Workbook(data, str(file))


def _first_table(book: "Workbook", notes: list[str]) -> str:
    if not book.visible:
        raise no_data(book.source)
    chosen = next(book.tables(), book.visible[0])
    if others := [name for name in book.names if name != chosen]:
        notes.append(
            phrase(
                "{source}: sheet {sheet!r} was read, and not {sheets}.",
                source=Path(book.source).name,
                sheet=chosen,
                sheets=some(others),
            )
        )
    return chosen


def _under_header(grid: Grid, source: str, notes: list[str]) -> pd.DataFrame:
    header = find_header(grid, source, notes)
    _refuse_long_rows(grid, header, source)
    table = _frame(grid, header.names, header.end, source)
    if header.title:
        table.attrs["title"] = header.title
    return table


def _refuse_long_rows(grid: Grid, header: Header, source: str) -> None:
    """A row of a text file may have more cells than the header only if they are empty."""
    if grid.widths is None:
        return
    width = grid.widths[header.rows].max()
    long_rows = header.end + np.flatnonzero(grid.codes[header.end :, width:].any(axis=1))
    if long_rows.size:
        raise InputError(
            f"{source}, line {grid.lines[long_rows[0]]}: the row has {grid.widths[long_rows[0]]} "
            f"cells but the header has {width}. Name every column, and put quotes round values "
            "that hold a comma."
        )


def _frame(grid: Grid, names: Cells, start: int, source: str) -> pd.DataFrame:
    """The rows from `start` and the columns that hold anything. Equal cells share one string."""
    body = grid.codes[start:]
    rows, filled = np.flatnonzero(body.any(axis=1)), body.max(axis=0, initial=0)
    if not rows.size:
        raise no_data(source)
    used = [place for place, name in enumerate(names) if name or filled[place]]
    texts = pd.Series(grid.texts, dtype=str).array
    columns = {place: texts.take(body[rows, place]) for place in used}
    table = pd.DataFrame(columns, pd.Index(grid.lines[start + rows], name="line"), copy=False)
    table.columns = pd.Index([names[place] or f"column {place + 1}" for place in used])
    return table
