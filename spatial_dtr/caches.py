"""Where work that is worth keeping between runs is kept."""

import os
from pathlib import Path

MAX_COMPILED_BYTES = 500_000_000


def cache_folder(name: str) -> Path:
    from platformdirs import user_cache_path

    chosen = os.environ.get("SPATIAL_DTR_CACHE")
    return (Path(chosen).expanduser() if chosen else user_cache_path("spatial-dtr")) / name


def keep_compiled_programs() -> None:
    """Let JAX keep what it compiles, for later runs. Call this before JAX is imported.

    The command line does. Settings that the environment already has are left alone.
    """
    folder = cache_folder("compiled")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError:
        return  # everything works without it, only more slowly
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
    os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(MAX_COMPILED_BYTES))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
