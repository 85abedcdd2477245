"""The bytes of a file, or of the table that is compressed in it, and their text."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from charset_normalizer import from_bytes

from spatial_dtr.core.errors import InputError, some

MAX_BYTES = 1_500_000_000
# Tables shrink about 10 to 50 times. A large file that shrank far more is no table.
MAX_SHRINKING, SMALL_BYTES = 200, 50_000_000


def read_bytes(path: Path) -> bytes:
    """A file's content, unless it is over the limit."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path} is over the limit of {MAX_BYTES // 10**6:,} MB. "
                "Keep only the rows and columns that are needed."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from error


def decode(data: bytes, source: object) -> str:
    """The text of UTF-8, UTF-16 or Windows-1252 bytes."""
    readings = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    text = min(map(str, readings), key=len, default="\0")  # garbled accents make text longer
    if "\0" in text:
        raise InputError(f"{source} is not a text table. Save it as CSV (UTF-8) or as .xlsx.")
    return text.lstrip("\ufeff")


def unpacked(path: Path, suffixes: tuple[str, ...]) -> tuple[bytes, str]:
    """A file's content and suffix, or those of the one table in a .gz or .zip file."""
    data, suffix = read_bytes(path), path.suffix.lower()
    with _intact(path):
        if suffix == ".gz":
            content = gzip.open(BytesIO(data)).read(_most_unpacked(data) + 1)  # noqa: SIM115
            _require_unpacked_size(len(content), data, path)
            return content, Path(path.stem).suffix.lower()
        if suffix == ".zip":
            archive = open_zip(data, path)
            member = _only_table(archive, path, suffixes)
            return archive.read(str(member)), member.suffix.lower()
    return data, suffix


def open_zip(data: bytes, source: object) -> ZipFile:
    """An archive whose content is within the limit."""
    archive = ZipFile(BytesIO(data))
    _require_unpacked_size(sum(each.file_size for each in archive.infolist()), data, source)
    return archive


def _most_unpacked(data: bytes) -> int:
    return min(MAX_BYTES, max(SMALL_BYTES, MAX_SHRINKING * len(data)))


def _require_unpacked_size(size: int, data: bytes, source: object) -> None:
    if size > _most_unpacked(data):
        raise InputError(
            f"{source} is over the limit when unpacked, which is {MAX_BYTES // 10**6:,} MB and "
            f"{MAX_SHRINKING} times its own size. Save the rows that are needed as a CSV file."
        )


def _only_table(archive: ZipFile, path: Path, suffixes: tuple[str, ...]) -> PurePosixPath:
    members = map(PurePosixPath, archive.namelist())
    tables = [each for each in members if each.suffix.lower() in suffixes and each.name[0] != "."]
    if len(tables) != 1:
        held = f"several tables: {some(tables)}" if tables else "no table"
        raise InputError(f"{path} holds {held}. Unpack it, and name the file to read.")
    return tables[0]


@contextmanager
def _intact(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (BadZipFile, EOFError, OSError, ValueError, zlib.error) as error:
        raise InputError(
            f"{path} is damaged or incomplete, or is not an archive. Download or copy it again."
        ) from error
    except RuntimeError as error:
        raise InputError(
            f"{path} has a password, or an unusual compression. Unpack it, and name the table."
        ) from error
