"""A dropped study file, whose paths may lead only to other dropped files."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.planning.study_file import read_keys
from spatial_dtr.web.intake.names import group_of
from spatial_dtr.web.intake.uploads import Store, Upload

# The kinds of file that each key may name, where that is not a table.
_KINDS = {
    "zones": ("shapes", "table"),
    "neighbours": ("weights", "table"),
    "priors": ("priors",),
    "fit": (),
}


@dataclass
class DroppedStudy:
    """The `keys` of a study file, and the `groups` of dropped files that they name."""

    store: Store
    keys: dict[str, Any] = field(default_factory=dict)
    groups: set[str] = field(default_factory=set)
    _folders: dict[str, PureWindowsPath] = field(default_factory=dict)

    def read(self, path: Path) -> None:
        self.keys = read_keys(path, self._locate)

    def _locate(self, key: str, text: str) -> Path:
        """The dropped file that has the last name of a path within the study's own folder."""
        path = PureWindowsPath(unicodedata.normalize("NFC", text))
        name, _, sheet = path.name.rpartition("#")
        whole = self._named(path.name, key)
        upload = whole or self._named(name, key)
        if upload is None or path.anchor or ".." in path.parts:
            raise _not_dropped(key, text)
        if self._folders.setdefault(upload.name, path.parent) != path.parent:
            raise _not_dropped(key, text)  # another file of the same name
        self.groups.add(group_of(upload.name))
        file = self.store.path(upload)
        return file if whole else Path(f"{file}#{sheet}")

    def _named(self, name: str, key: str) -> Upload | None:
        """The file of that name, or the only one that suits `key` in an archive of that name."""
        firsts = (files[0] for files in self.store.state.groups.values())
        found = [
            each
            for each in firsts
            if each.kind in _KINDS.get(key, ("table",))
            and name.casefold() in {each.dropped.casefold(), each.archive.casefold()} - {""}
        ]
        return found[0] if len(found) == 1 else None


def _not_dropped(key: str, text: str) -> InputError:
    return InputError(
        phrase(
            "{key} is {path!r}, which is not a dropped file of that kind. The page reads no other "
            "file. Drop it, and write only its name in the study file, or leave the key out.",
            key=key,
            path=text,
        )
    )
