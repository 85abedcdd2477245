"""Unpacking a dropped zip, whose files are then checked and kept as if each had been dropped."""

import zlib
from pathlib import Path
from shutil import copyfileobj
from zipfile import BadZipFile, ZipFile

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import phrase
from spatial_dtr.web.intake.formats import indirect
from spatial_dtr.web.intake.limits import require_room
from spatial_dtr.web.intake.names import kept_name, kind_of

_DAMAGE = BadZipFile, EOFError, RuntimeError, UnicodeError, zlib.error


def unpack(path: Path, name: str) -> tuple[dict[str, Path], list[str]]:
    """The usable files by name, unpacked beside `path`, and the names of the others."""
    try:
        with ZipFile(path) as archive:
            return _unpacked(archive, path.parent, name)
    except _DAMAGE:
        raise InputError(
            phrase(
                "{name} is damaged, or has a password or an unusual compression. Unzip it, and "
                "drop its files.",
                name=name,
            )
        ) from None


def _unpacked(archive: ZipFile, folder: Path, source: str) -> tuple[dict[str, Path], list[str]]:
    files: dict[str, Path] = {}
    others, sizes = [], list[int]()
    for member in archive.infolist():
        name = member.filename.replace("\\", "/").rpartition("/")[2]
        if not name or name.startswith("."):  # a folder, or what macOS adds
            continue
        if name.lower().endswith((".vrt", ".ovf")):
            raise indirect(name)
        # Downloads hold their licences and notes as .txt files.
        if kind_of(name) in (None, "archive") or name.lower().endswith(".txt"):
            others.append(name)
            continue
        if kept_name(name).casefold() in (kept_name(each).casefold() for each in files):
            raise InputError(
                phrase(
                    "{source} has two files named {name}. Unzip it, and drop the files you need.",
                    source=source,
                    name=name,
                )
            )
        require_room(name, member.file_size, sizes)  # zipfile yields no more than this size
        sizes.append(member.file_size)
        files[name] = folder / f"member-{len(files)}"
        with archive.open(member) as packed, files[name].open("wb") as target:
            copyfileobj(packed, target)
    return files, others
