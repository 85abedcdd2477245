"""The details of a sheet in an .xlsx or .xlsm file."""

from functools import cache
from xml.etree.ElementTree import Element, fromstring
from xml.parsers import expat
from zipfile import ZipFile

from spatial_dtr.inputs.numerals import UNCALCULATED
from spatial_dtr.inputs.reading.workbooks.details import BUILT_IN_FORMATS, Details, style_of


def sheet_details(archive: ZipFile, name: str) -> Details:
    """Walk the cells of the sheet `name`, without keeping their values."""
    book = fromstring(part(archive, "workbook.xml"))
    sheet = next(each for each in book.findall(".//{*}sheet") if each.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    xml = linked_part(archive, "workbook.xml", link)
    # Scripts ask for this, as they cannot calculate. Some of them save 0 meanwhile.
    stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.findall("{*}calcPr"))
    walk = _Walk(_styles(fromstring(part(archive, "styles.xml") or b"<none/>")), stale)
    parser = expat.ParserCreate()
    parser.StartElementHandler = walk.start
    # Formatted, empty rows may follow the last value by the million.
    end = xml.rfind(b"sheetData>")
    parser.Parse(xml[: max(xml.rfind(tag, 0, end) for tag in (b"v>", b"is>", b"f>")) + 3])
    return walk.details


def part(archive: ZipFile, name: str) -> bytes:
    """A part of the workbook by its path within the folder xl, or nothing if there is none."""
    wanted = name[1:] if name.startswith("/") else f"xl/{name}"
    members = {each.replace("\\", "/").lower(): each for each in archive.namelist()}
    return archive.read(members[wanted.lower()]) if wanted.lower() in members else b""


def linked_part(archive: ZipFile, book: str, link: str) -> bytes:
    """The part to which the part `book` refers by the id `link`."""
    links = fromstring(part(archive, f"_rels/{book}.rels"))
    targets = {each.get("Id"): each.attrib["Target"] for each in links}
    return part(archive, targets[link].removeprefix("xl/"))


def _styles(root: Element) -> dict[str, str]:
    own = root.findall("{*}numFmts/{*}numFmt")
    formats = BUILT_IN_FORMATS | {int(x.attrib["numFmtId"]): x.get("formatCode", "") for x in own}
    used = (int(each.get("numFmtId", 0)) for each in root.findall("{*}cellXfs/{*}xf"))
    return {str(place): style_of(formats.get(each, "")) for place, each in enumerate(used)}


class _Walk:
    def __init__(self, styles: dict[str, str], stale: bool) -> None:
        self.styles, self.stale, self.details = styles, stale, Details()
        self.row = self.column = -1
        self.cell: dict[str, str] = {}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self.cell = attributes
            letters = attributes.get("r", "").rstrip("0123456789")
            self.column = _column(letters) if letters else self.column + 1
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 2)) - 1, -1
        elif tag in ("v", "is"):
            self.details.add(self.row, self.column, self.styles.get(self.cell.get("s", "0")))
        elif tag == "f":
            self._formula()

    def _formula(self) -> None:
        self.details.add(self.row, self.column, count=0)
        if self.cell.get("t") != "str":  # that type's result may be empty text
            self.details.if_empty[self.row, self.column] = UNCALCULATED
        if self.stale:
            self.details.doubtful_zeros.add((self.row, self.column))


@cache
def _column(letters: str) -> int:
    return sum((int(each, 36) - 9) * 26**power for power, each in enumerate(letters[::-1])) - 1
