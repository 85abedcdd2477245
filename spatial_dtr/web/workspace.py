"""The folder in which the page keeps its work, so that a restart loses none."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.storage import read_json, result_file, write_json
from spatial_dtr.web.work import Work

_WORK = "work.json"


def digest(value: Any) -> str:
    """A short name for some JSON."""
    text = json.dumps(value, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Workspace:
    """Holds a folder for each set of tables that was opened, with its work and its fit."""

    root: Path

    def folder_of(self, work: Work) -> Path:
        return self.root / "studies" / digest(work.files)

    def save(self, work: Work) -> None:
        self.folder_of(work).mkdir(parents=True, exist_ok=True)
        with result_file(self.folder_of(work) / _WORK) as staged:
            write_json(staged, asdict(work))

    def saved(self, name: str) -> Work | None:
        """The work in the folder called `name`, if there is one."""
        return self.all_saved().get(name)

    def all_saved(self) -> dict[str, Work]:
        """By its folder's name, the latest first."""
        files = sorted(self.root.glob(f"studies/*/{_WORK}"), key=lambda f: -f.stat().st_mtime_ns)
        saved = {file.parent.name: read_json(file) for file in files}
        for keys in saved.values():
            del keys["format_version"]
        return {name: Work(**keys) for name, keys in saved.items()}


@contextmanager
def own_workspace(study: Path | None, folder: Path | None) -> Iterator[Workspace]:
    """The given `folder`, or else the study's usual one, which no other server may use meanwhile.

    If another server has the usual one, the next is taken.
    """
    name = digest(str(study.resolve())) if study else "page"
    usual = user_data_path("spatial-dtr") / "live" / name
    roots = [folder] if folder else (Path(f"{usual}-{n}") if n > 1 else usual for n in count(1))
    for root in roots:
        root.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout):
            lock = FileLock(root / "lock").acquire(blocking=False)
            break
    else:
        raise InputError(f"Another server is using {folder}. Stop it, or choose another --work.")
    with lock:
        yield Workspace(root.resolve())
