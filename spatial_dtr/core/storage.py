"""Results on disk: versioned JSON, and folders that appear whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from spatial_dtr.core import checksums
from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.paths import split_sheet
from spatial_dtr.core.staging import (
    SCRATCH,
    explaining,
    is_staged,
    move,
    move_all,
    require_movable,
    scratch_folder,
)

FORMAT_VERSION = 2
SUMMARY = "summary.json"
MAX_JSON_BYTES = 200_000_000

# What file managers leave in a folder, and Excel and LibreOffice beside a file that they opened.
_LITTER = ".DS_Store", "Thumbs.db", "desktop.ini", "~$*", ".~lock.*#"

PathLike = str | os.PathLike[str]


def write_json(
    path: Path, data: Mapping[str, Any], indent: int | None = None, *, checksum: bool = False
) -> None:
    """Write `data`, which may hold NumPy values, with the format version."""
    dumps = partial(
        json.dumps,
        indent=indent,
        ensure_ascii=False,
        allow_nan=False,
        default=lambda value: value.tolist(),
    )
    data = {"format_version": FORMAT_VERSION, **data}
    if checksum:
        data[checksums.KEY] = checksums.of_json(json.loads(dumps(data)))
    path.write_text(dumps(data) + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    """What `write_json` wrote, in this release or an earlier one, with its `format_version`."""
    require_size(path, MAX_JSON_BYTES, "a saved file")
    try:
        data = json.loads(path.read_bytes())
        version, checksum = data["format_version"], data.pop(checksums.KEY, None)
        is_whole = checksum is None or checksum == checksums.of_json(data)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or was not written by spatial-dtr.") from error
    require_version(version, path)
    if not is_whole:
        raise InputError(
            f"{path} is damaged, or was edited after it was saved. Copy it again, or run the "
            "command that made it."
        )
    return data


def require_size(path: Path, limit: int, kind: str) -> None:
    """Refuse a file of more than `limit` bytes, without reading it."""
    if path.is_file() and path.stat().st_size > limit:
        raise InputError(
            f"{path} is over the limit of {limit // 10**6} MB for {kind}. Check that it is the "
            "right file."
        )


def require_version(version: object, path: PathLike) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade spatial-dtr."
        )


def first_within(paths: Iterable[PathLike], entries: Iterable[PathLike]) -> PathLike | None:
    """The first of `paths` that is one of `entries`, or inside one, by whatever path or link."""
    inside = (each for entry in map(Path, entries) for each in (entry, *entry.rglob("*")))
    found = set(map(_identity, inside)) - {None}
    return next((path for path in paths if _identity(split_sheet(path)[0]) in found), None)


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def require_spared(inputs: Iterable[PathLike], replaced: Iterable[PathLike]) -> None:
    """Refuse to replace a file or a folder that is, or holds, one of the `inputs`."""
    if path := first_within(inputs, replaced):
        raise InputError(
            f"{path} is an input, and would be replaced. Choose another --out, or move the file."
        )


def require_room(
    folder: PathLike, command: str, names: Sequence[str], inputs: Iterable[PathLike] = ()
) -> list[str]:
    """Refuse to overwrite `inputs`, results in use, or `names` that `command` did not write.

    Returns the names that it did write.
    """
    with explaining(Path(folder)):
        earlier = _earlier_results(folder, command)
    require_spared(inputs, [Path(folder, name) for name in earlier])
    if foreign := [name for name in names if name not in earlier and Path(folder, name).exists()]:
        raise InputError(
            f"{folder} already has {some(foreign)}, which spatial-dtr did not write. "
            "Move that away, or choose another --out."
        )
    require_movable(Path(folder, name) for name in earlier)
    return earlier


def results_in(folder: Path) -> list[Path]:
    """The files that one of our commands wrote into `folder`, by its summary."""
    try:
        return [folder / name for name in read_json(folder / SUMMARY).get("files", ())]
    except (OSError, InputError):  # there is no summary, or it is not ours
        return []


def _earlier_results(folder: PathLike, command: str) -> list[str]:
    """The files that a new result would replace. Refuses a folder that holds another kind."""
    folder = Path(folder)
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that can be written to. Choose another --out.")
    for scratch in folder.glob(f"{SCRATCH}*"):
        _undo_if_killed(scratch)
    if not (folder / SUMMARY).exists():
        return []
    summary = read_json(folder / SUMMARY)
    if summary.get("command") != command:
        raise InputError(
            f"{folder} holds the results of `{summary.get('command')}`. Choose another --out."
        )
    ours = [entry for entry in folder.iterdir() if entry.name in summary.get("files", ())]
    for entry in filter(Path.is_dir, ours):
        _require_untouched(entry)
    return [entry.name for entry in ours]


def _lock(scratch: Path) -> AbstractContextManager[Any]:
    """Held while a run lives. The system releases it if the run is killed."""
    from filelock import FileLock  # slow to import

    return FileLock(scratch / "lock", blocking=False)


def _undo_if_killed(scratch: Path) -> None:
    """Put back the results that a killed run was replacing, and clear what it left."""
    folder, new, old = scratch.parent, scratch / "new", scratch / "old"
    if not old.is_dir():
        return
    with suppress(TimeoutError):  # its run is alive
        with _lock(scratch):
            if (new / SUMMARY).exists() and not (folder / SUMMARY).exists():
                with suppress(InputError):  # it was killed while writing its summary
                    for name in read_json(new / SUMMARY)["files"]:
                        if (folder / name).exists() and not (new / name).exists():
                            move(folder / name, new / name)
                for entry in sorted(old.iterdir(), key=lambda entry: entry.name == SUMMARY):
                    move(entry, folder / entry.name)
        shutil.rmtree(scratch, ignore_errors=True)  # Windows deletes no lock that is held


def _holds_earlier_results(scratch: Path) -> bool:
    return (scratch / "old" / SUMMARY).exists() and (scratch / "new" / SUMMARY).exists()


def _require_untouched(folder: Path) -> None:
    """A folder inside a result is replaced whole, so it must hold nothing of the user's."""
    written = read_json(folder / SUMMARY).get("files", ()) if (folder / SUMMARY).exists() else ()
    names = {entry.name for entry in folder.iterdir() if not any(map(entry.match, _LITTER))}
    if foreign := sorted(names - {*written}):
        raise InputError(
            f"{folder} would be replaced, but has {some(foreign)}, which spatial-dtr did not "
            "write. Move that away, or choose another --out."
        )


@contextmanager
def result_folder(
    folder: PathLike, command: str, summary: Mapping[str, Any], inputs: Iterable[PathLike] = ()
) -> Iterator[Path]:
    """Yield a staging folder, then move its files and `summary` into `folder`.

    Only files that an earlier run of `command` wrote are replaced. Others are left alone.
    It is refused if that would replace one of the files that the result was made from, `inputs`.
    """
    folder = Path(folder)
    if is_staged(folder):
        folder.mkdir()
        yield folder
        _write_summary(folder, command, summary)
        return
    require_room(folder, command, (), inputs)
    with scratch_folder(folder, folder, _holds_earlier_results) as scratch, _lock(scratch):
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        old.mkdir()
        yield new
        names = _write_summary(new, command, summary)
        earlier = require_room(folder, command, names)
        # The summary leaves first and arrives last, so where it stands the result is whole.
        leaving = sorted(earlier, key=lambda name: name != SUMMARY)
        move_all([(folder / n, old / n) for n in leaving] + [(new / n, folder / n) for n in names])


def _write_summary(folder: Path, command: str, summary: Mapping[str, Any]) -> list[str]:
    """Returns the names of the folder's files, the summary's last."""
    names = [*sorted(entry.name for entry in folder.iterdir()), SUMMARY]
    write_json(folder / SUMMARY, {"command": command, **summary, "files": names}, indent=2)
    return names


@contextmanager
def result_file(path: PathLike) -> Iterator[Path]:
    """Yield a staging path, then move it over `path`."""
    path = Path(path)
    if is_staged(path):
        yield path
        return
    with scratch_folder(path.parent, path) as scratch:
        yield scratch / path.name
        move(scratch / path.name, path, "replace")
