"""Paths that also name a sheet, as in `book.xlsx#Sheet name`."""

import os
from pathlib import Path


def split_sheet(path: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """The file and the sheet that `path` names. A file that has the whole name wins."""
    text = os.fspath(path)
    if "#" in text and not os.path.exists(text):  # noqa: PTH110, as `Path` raises for long names
        for place, mark in reversed(list(enumerate(text))):
            if mark == "#" and os.path.isfile(text[:place]):  # noqa: PTH113
                return Path(text[:place]), text[place + 1 :] or None
    return Path(text), None
