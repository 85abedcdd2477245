"""Where work that is worth keeping between runs is kept."""

import os
import warnings
from pathlib import Path

MAX_CACHE_BYTES = 500_000_000


def cache_folder(name: str) -> Path:
    """Return the path of one cache, under SPATIAL_DTR_CACHE or the user's cache folder."""
    from platformdirs import user_cache_path

    chosen = os.environ.get("SPATIAL_DTR_CACHE")
    return (Path(chosen).expanduser() if chosen else user_cache_path("spatial-dtr")) / name


def keep_compiled_programs() -> None:
    """Keep compiled programs and the malaria model's draws for later runs.

    Call this before JAX is imported. The command line does. If the environment already names a
    cache for JAX, that is left alone, and keeps only compiled programs.
    """
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder = cache_folder("compiled")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)  # it holds code that will be run
        _trim(folder)
    except OSError:
        return  # everything works without it, only more slowly
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # An entry that a kill or a full disk cut short is only compiled again.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


def _trim(folder: Path) -> None:
    """Delete the oldest files beyond the limit.

    JAX has a limit of its own, but that stops all writing after one interrupted write.
    """
    total = 0
    for file in sorted(folder.iterdir(), key=lambda file: -file.stat().st_mtime):
        total += file.stat().st_size
        if total > MAX_CACHE_BYTES:
            file.unlink()
