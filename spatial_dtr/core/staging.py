"""Hidden folders in which results are written, and the moves that put them in place.

Windows moves no file that a program has open, and no folder that holds such a file.
"""

import errno
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spatial_dtr.core.errors import InputError, WriteError

SCRATCH = ".partial-"
PAUSES = 0.05, 0.1, 0.2, 0.4, 0.8, 1.5  # seconds: a virus scanner holds a new file for a moment

_NO_SPACE = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


@contextmanager
def scratch_folder(
    parent: Path, result: Path, is_needed: Callable[[Path], bool] = lambda scratch: False
) -> Iterator[Path]:
    """Yield a new hidden folder in `parent`, and then delete it unless it `is_needed`.

    Folders that were made to hold it go too, if they are empty. An OSError on the way becomes
    a WriteError that names the `result`.
    """
    # Not tempfile's: on Windows, files keep its private permissions after they are moved out.
    scratch = parent / f"{SCRATCH}{secrets.token_hex(4)}"
    with explaining(result):
        made = [folder for folder in (parent, *parent.parents) if not folder.exists()]
        try:
            scratch.mkdir(parents=True)
            yield scratch
        finally:
            if not is_needed(scratch):
                shutil.rmtree(scratch, ignore_errors=True)
            for folder in made:
                with suppress(OSError):
                    folder.rmdir()


@contextmanager
def explaining(result: Path) -> Iterator[None]:
    """Turn an OSError into a WriteError that names the `result`, the cause and the remedy."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        remedy = (
            "Free some space, or choose an --out on another disk."
            if error.errno in _NO_SPACE
            else "Choose an --out that you may write to, with a short path and a plain name."
        )
        cause = error.strerror or error
        raise WriteError(f"{result} cannot be written: {cause}. {remedy}") from error


def is_staged(path: Path) -> bool:
    """Whether `path` is inside a scratch folder, and so needs no other of its own."""
    return any(folder.match(SCRATCH + "[0-9a-f]" * 8) for folder in path.parents)


def try_writing(folder: Path, name: str) -> None:
    """Write and delete a trial file, since only the system knows which paths it allows."""
    with scratch_folder(folder, folder) as scratch:
        trial = scratch / "new" / name
        trial.parent.mkdir(parents=True)
        trial.write_bytes(b"trial")


def require_movable(entries: Iterable[Path]) -> None:
    """Refuse files and folders that are in use. Each is renamed to the name that it has."""
    for entry in entries:
        if Path.cwd().is_relative_to(entry.resolve()):
            raise InputError(
                f"{entry} would be replaced, but is the working folder. Run the command from "
                "another folder."
            )
        for each in (*entry.rglob("*"), entry):
            with suppress(FileExistsError):  # so it was not in use
                move(each, each)


def move(source: Path, target: Path, how: str = "rename") -> None:
    """Rename or "replace", waiting a moment for a file that another program holds."""
    for pause in (*PAUSES, None):
        try:
            getattr(source, how)(target)
            return
        except PermissionError as error:
            if pause is None:
                held = target if is_staged(source) else source
                raise WriteError(
                    f"{held} is open in another program, or is protected. Close it in Excel, "
                    "QGIS or any other window, and run the command again. Or choose another --out."
                ) from error
            time.sleep(pause)


def move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """Make every move from a source to a target, or else undo those that were made."""
    started = []
    try:
        for source, target in moves:
            started.append((source, target))
            move(source, target)
    except BaseException:
        for source, target in reversed(started):
            if not source.exists():
                move(target, source)
        raise
