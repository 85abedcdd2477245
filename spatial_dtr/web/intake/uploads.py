"""The dropped files, their roles and the user's answers, as they are kept on disk."""

import hashlib
import json
import re
import shutil
from collections.abc import Container
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.staging import SCRATCH, move
from spatial_dtr.core.storage import read_json, result_file, write_json
from spatial_dtr.web.intake.archives import unpack
from spatial_dtr.web.intake.formats import checked_kind
from spatial_dtr.web.intake.limits import require_room
from spatial_dtr.web.intake.names import Kind, group_of, kept_name, kind_of


@dataclass(frozen=True)
class Upload:
    """A file that is kept as `name`, and was `dropped` under that name or within an `archive`."""

    name: str
    dropped: str
    kind: Kind
    size: int
    digest: str
    archive: str = ""


@dataclass(frozen=True)
class Answer:
    """The `values` that the user gave `option` under `key`, for the files of one `group`.

    Aliases belong to no group.
    """

    option: str
    group: str
    key: str
    values: list[str]


@dataclass(frozen=True)
class State:
    """All that the user has given. `roles` has those that were chosen, by group."""

    uploads: list[Upload] = field(default_factory=list)
    roles: dict[str, list[str]] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list)

    @property
    def version(self) -> str:
        """Changes whenever the reading may."""
        return _digest(json.dumps(asdict(self)))

    @property
    def groups(self) -> dict[str, list[Upload]]:
        """The uploads that are used together, with a shapefile's .shp first."""
        groups: dict[str, list[Upload]] = {}
        for each in sorted(self.uploads, key=lambda x: (x.name[-4:].lower() != ".shp", x.name)):
            groups.setdefault(group_of(each.name), []).append(each)
        return groups


class Store:
    """Keeps a `state` and its files in `folder`. One thread at a time may change it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._file = folder, folder / "intake.json"
        self.state = _state(read_json(self._file)) if self._file.exists() else State()
        for unfinished in folder.glob(f"{SCRATCH}*"):
            shutil.rmtree(unfinished, ignore_errors=True)

    def path(self, upload: Upload) -> Path:
        """Each group has its own folder, so that no reader finds a file that it was not given."""
        return self.folder / "uploads" / _digest(group_of(upload.name))[:8] / upload.name

    def without_folders(self, text: str) -> str:
        """A reader's message, with each file called by its name alone."""
        return re.sub(rf"{re.escape(str(self.folder / 'uploads'))}.\w{{8}}.", "", text)

    def sizes_beside(self, name: str) -> list[int]:
        """Those of the files that would stay if `name` were dropped."""
        return [each.size for each in self.state.uploads if name not in (each.name, each.archive)]

    def save(self, **changes: Any) -> None:
        """Change fields of the state, and delete the files that it no longer has."""
        state = replace(self.state, **changes)
        with result_file(self._file) as staged:
            write_json(staged, asdict(state))
        gone = {*map(self.path, self.state.uploads)} - {*map(self.path, state.uploads)}
        self.state = state
        for path in gone:
            path.unlink(missing_ok=True)

    def add(self, path: Path, dropped: str) -> list[str]:
        """Keep the file at `path`, or all of an archive's. Returns the names that were not needed.

        It replaces a file of the same name. What was answered about that is forgotten, unless the
        content is the same. Nothing is kept if anything is refused.
        """
        archive = kept_name(dropped) if kind_of(dropped) == "archive" else ""
        files, spare = unpack(path, dropped) if archive else ({dropped: path}, [])
        found = {_upload(file, name, archive): file for name, file in files.items()}
        new = [each for each in found if each.kind != "spare"]
        kept = self._staying(new, archive)
        changed = {group_of(x.name) for x in {*self.state.uploads} - {*kept, *new}}
        self.save(answers=[each for each in self.state.answers if each.group not in changed])
        for upload in new:
            self.path(upload).parent.mkdir(parents=True, exist_ok=True)
            move(found[upload], self.path(upload), "replace")
        self.save(uploads=[*kept, *new])
        return spare + [each.dropped for each in found if each.kind == "spare"]

    def _staying(self, new: list[Upload], archive: str) -> list[Upload]:
        """The uploads that the `new` ones do not replace, once it is known that those fit."""
        names = {each.dropped for each in new}
        kept = [
            each
            for each in self.state.uploads
            if each.dropped not in names and not (archive and each.archive == archive)
        ]
        taken = {each.name.casefold(): each.dropped for each in kept}
        sizes = [each.size for each in kept]
        for upload in new:
            if other := taken.get(upload.name.casefold()):
                raise InputError(
                    phrase(
                        "The name {name} is too like {other}. Rename the file, or remove that one.",
                        name=upload.dropped,
                        other=other,
                    )
                )
            require_room(upload.dropped, upload.size, sizes)
            sizes.append(upload.size)
        return kept

    def remove(self, groups: Container[str]) -> None:
        """Forget the groups' files, roles and answers. Aliases go with the last file."""
        uploads = [each for each in self.state.uploads if group_of(each.name) not in groups]
        self.save(
            uploads=uploads,
            roles={key: roles for key, roles in self.state.roles.items() if key not in groups},
            answers=[x for x in self.state.answers if uploads and x.group not in groups],
        )


def _upload(path: Path, dropped: str, archive: str) -> Upload:
    name = kept_name(dropped)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Upload(name, dropped, checked_kind(path, name), path.stat().st_size, digest, archive)


def _state(saved: dict[str, Any]) -> State:
    uploads = [Upload(**each) for each in saved["uploads"]]
    return State(uploads, saved["roles"], [Answer(**each) for each in saved["answers"]])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
