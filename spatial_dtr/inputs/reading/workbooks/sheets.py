"""The cells of a workbook's sheets, as the text that a CSV file would hold."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache, partial
from io import BytesIO
from typing import Any

import numpy as np
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.numerals import UNCALCULATED
from spatial_dtr.inputs.reading.files import open_zip
from spatial_dtr.inputs.reading.grid import Grid, Merge, Texts, moment_text, number_text
from spatial_dtr.inputs.reading.workbooks import ods, xls, xlsb, xlsx
from spatial_dtr.inputs.reading.workbooks.details import Details, require_extent

_SAMPLE_ROWS = 100
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


class Workbook:
    """An xlsx, xlsm, xlsb, xls or ods file, told apart by content. `source` names it."""

    def __init__(self, data: bytes, source: str) -> None:
        self.source = source
        with _readable(source):
            if not data.startswith(b"PK") and _ENCRYPTED in data:
                raise PasswordError
            details, self._has_merges = _details_reader(data, source)
            self._book = CalamineWorkbook.from_filelike(BytesIO(data))
        self._details, self._load = lru_cache(1)(details), lru_cache(1)(self._sheet)
        sheets = [x for x in self._book.sheets_metadata if x.typ == SheetTypeEnum.WorkSheet]
        self.names = [each.name for each in sheets]
        self.visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]

    def named(self, name: str) -> str:
        """The sheet with that name, or else the only one that differs from it in spelling."""
        alike = [each for each in self.names if loose_key(each) == loose_key(name)]
        if name not in self.names and len(alike) != 1:
            raise InputError(
                f"{self.source} has no sheet {name!r}. Choose from {some(self.names, 30)}."
            )
        return name if name in self.names else alike[0]

    def tables(self) -> Iterator[str]:
        """The visible sheets that hold a table."""
        return filter(self._holds_table, self.visible)

    def grid(self, name: str) -> Grid:
        """The cells of the sheet `name`."""
        with _readable(self.source):
            details, texts = self._details(name), Texts()
            require_extent(details, f"{self.source}, sheet {name!r},")
            sheet = self._load(name)
            codes = _codes(sheet, details, texts)
            merges = _merges(sheet) if self._has_merges else ()
        return Grid(codes, list(texts), np.arange(len(codes)) + 1, merges=merges)

    def _sheet(self, name: str) -> CalamineSheet:
        return self._book.get_sheet_by_name(name, load_merged_cells=self._has_merges)

    def _holds_table(self, name: str) -> bool:
        with _readable(self.source):
            if self._details(name).is_too_large:
                return True  # it is refused if it is read
            rows = self._load(name).to_python(nrows=_SAMPLE_ROWS, preserve_errors=True)
        return sum(len(row) - row.count("") > 1 for row in rows) > 1


def _details_reader(data: bytes, source: str) -> tuple[Callable[[str], Details], bool]:
    """What gives a sheet's details, and whether calamine knows the format's merged cells."""
    if not data.startswith(b"PK"):
        return partial(xls.sheet_details, data), True
    archive = open_zip(data, source)
    if archive.testzip():
        raise ValueError("a part fails its checksum")
    if "content.xml" in archive.namelist():
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise PasswordError
        return ods.book_details(archive, source).__getitem__, False
    if "encrypted-package" in archive.namelist():
        raise PasswordError
    return partial(
        (xlsb if xlsx.part(archive, "workbook.bin") else xlsx).sheet_details, archive
    ), True


@contextmanager
def _readable(source: str) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except PasswordError as error:
        raise InputError(
            f"{source} is protected by a password. Save a copy without one."
        ) from error
    except BaseException as error:  # damage raises errors of many kinds, and Rust's panics
        raise InputError(
            f"{source} is not a readable workbook: it is damaged, incomplete or of another "
            "format. Copy it again, or open it in a spreadsheet program and save it as .xlsx."
        ) from error


def _codes(sheet: CalamineSheet, details: Details, texts: Texts) -> np.ndarray:
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    width = len(rows[0]) if rows else 0
    codes = np.zeros((max(len(rows), details.rows), max(width, details.columns)), np.int32)
    code = lru_cache(None, typed=True)(lambda value: texts[_text(value)])
    for place, row in enumerate(rows):
        codes[place, :width] = [code(x.value if type(x) is CellError else x) for x in row]
    for (place, column), style in details.styles.items():
        if codes[place, column] and type(value := rows[place][column]) in (int, float):
            codes[place, column] = texts[_styled(value, style)]
    for place, column in details.doubtful_zeros:
        if codes[place, column] and rows[place][column] == 0:
            codes[place, column] = texts[UNCALCULATED]
    for cell, text in details.if_empty.items():
        codes[cell] = codes[cell] or texts[text]
    return codes


def _text(value: Any) -> str:
    if isinstance(value, datetime):
        return moment_text(value)
    return number_text(value) if isinstance(value, float) else str(value).strip()


def _styled(value: float, style: str) -> str:
    if style == "%":
        return f"{value * 100:.15g}%"
    return number_text(value).zfill(len(style) if float(value).is_integer() else 0)


def _merges(sheet: CalamineSheet) -> tuple[Merge, ...]:
    return tuple((top + 1, left, right) for (top, left), (_, right) in sheet.merged_cell_ranges)
