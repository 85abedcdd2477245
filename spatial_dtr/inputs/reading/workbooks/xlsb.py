"""The details of a sheet in an .xlsb file, whose records Microsoft's [MS-XLSB] describes."""

from collections.abc import Iterator
from struct import unpack_from
from zipfile import ZipFile

from spatial_dtr.inputs.reading.workbooks.details import BUILT_IN_FORMATS, Details, style_of
from spatial_dtr.inputs.reading.workbooks.xlsx import linked_part, part

_ROW, _CELLS, _BLANKS = 0, range(1, 12), (1, 12)
_NEXT_CELLS = range(12, 19)  # as SheetJS writes them, with no column
_FORMAT, _STYLE, _SHEET, _CELL_STYLES = 44, 47, 156, 617


def sheet_details(archive: ZipFile, name: str) -> Details:
    """Walk the cells of the sheet `name`, without keeping their values."""
    styles, details, row, column = _styles(part(archive, "styles.bin")), Details(), 0, -1
    link = dict(_links(part(archive, "workbook.bin")))[name]
    for kind, record in _records(linked_part(archive, "workbook.bin", link)):
        if kind == _ROW:
            row, column = unpack_from("<I", record)[0], -1
            continue
        if kind in _CELLS:
            column, number = unpack_from("<IH", record)
        elif kind in _NEXT_CELLS:
            column, number = column + 1, unpack_from("<H", record)[0]
        else:
            continue
        if kind not in _BLANKS:
            details.add(row, column, styles.get(number))
    return details


def _links(book: bytes) -> Iterator[tuple[str, str]]:
    for kind, record in _records(book):
        if kind == _SHEET:
            link, end = _text(record, 8)
            yield _text(record, end)[0], link


def _styles(data: bytes) -> dict[int, str]:
    formats, used = dict(BUILT_IN_FORMATS), []
    for kind, record in _records(data):
        if kind == _FORMAT:
            formats[unpack_from("<H", record)[0]] = _text(record, 2)[0]
        elif kind == _STYLE:
            used.append(unpack_from("<H", record, 2)[0])
        elif kind == _CELL_STYLES:
            used.clear()  # those before are named styles
    return {place: style_of(formats.get(each, "")) for place, each in enumerate(used)}


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    end = 0
    while end < len(data):
        kind, start = _packed_number(data, end)
        size, start = _packed_number(data, start)
        end = start + size
        yield kind, data[start:end]


def _packed_number(data: bytes, start: int) -> tuple[int, int]:
    """Seven bits a byte, lowest first. The eighth says that another byte follows."""
    number = 0
    for place, byte in enumerate(data[start : start + 4]):
        number |= (byte & 127) << 7 * place
        if byte < 128:
            return number, start + place + 1
    raise ValueError("a record is cut short")


def _text(record: bytes, start: int) -> tuple[str, int]:
    end = start + 4 + 2 * unpack_from("<I", record, start)[0]
    return record[start + 4 : end].decode("utf-16-le"), end
