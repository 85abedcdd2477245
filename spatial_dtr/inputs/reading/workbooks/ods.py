"""The details of the sheets in an .ods file, where one row or cell may stand for many."""

import re
from itertools import product
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from spatial_dtr.inputs.numerals import UNCALCULATED
from spatial_dtr.inputs.reading.workbooks.details import Details, require_extent

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_PARAGRAPH = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"


def book_details(archive: ZipFile, source: str) -> dict[str, Details]:
    """The details of each sheet. Calamine loads them all at once, so each must be in the limit."""
    sheets, details, row = {}, Details(), 0
    for _, element in iterparse(archive.open("content.xml")):
        if element.tag == f"{_TABLE}table-row":
            end = row + int(element.get(f"{_TABLE}number-rows-repeated", 1))
            _add_row(details, element, range(row, end), source)
            element.clear()
            row = end
        elif element.tag == f"{_TABLE}table":
            sheets[element.get(f"{_TABLE}name", "")] = details
            details, row = Details(), 0
    return sheets


def _add_row(details: Details, cells: Element, rows: range, source: str) -> None:
    columns = range(0)
    for cell in cells:
        repeats = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        columns = range(columns.stop, columns.stop + repeats)
        if cell.get(_TYPE) or cell.get(f"{_TABLE}formula"):
            details.add(rows.stop - 1, columns.stop - 1, count=len(rows) * repeats)
            require_extent(details, source)
            for kept, text in (details.styles, _style(cell)), (details.if_empty, _stand_in(cell)):
                if text:
                    kept.update(dict.fromkeys(product(rows, columns), text))


def _style(cell: Element) -> str:
    if cell.get(_TYPE) == "percentage":
        return "%"
    shown = cell.findtext(_PARAGRAPH, "")
    return "0" * len(shown) if re.fullmatch(r"0\d+", shown) else ""


def _stand_in(cell: Element) -> str:
    """An error is saved as an empty result, and is only in the text that the cell shows."""
    return cell.findtext(_PARAGRAPH, UNCALCULATED) if cell.get(f"{_TABLE}formula") else ""
