"""Keep slow results between runs of the command, beside its compiled programs.

A result is found by a digest of all that it depends on, this package's source included, so none
can be stale. The folder is private, since what it holds is loaded as code.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import jax

from spatial_dtr.core.caches import MAX_CACHE_BYTES, cache_folder
from spatial_dtr.core.storage import result_file

T = TypeVar("T")

LIBRARIES = "arviz-stats", "blackjax", "jax", "jaxlib", "numpy", "numpyro", "scipy"
LARGEST_RESULT = MAX_CACHE_BYTES // 5
_CHECKSUM_BYTES = 32


def kept_folder() -> Path | None:
    """Where results are kept; None unless `caches.keep_compiled_programs` has taken effect."""
    folder = cache_folder("compiled")
    return folder if jax.config.values["jax_compilation_cache_dir"] == str(folder) else None


def kept(kind: str, inputs: object, make: Callable[[], T]) -> T:
    """What `make` gave before for these `inputs`, which must be all that it reads, or gives now."""
    if (folder := kept_folder()) is None:
        return make()
    settings = repr(sorted(jax.config.values.items())), jax.default_backend()
    key = hashlib.sha256(pickle.dumps((_code(), settings, inputs)))
    file = folder / f"{kind}-{key.hexdigest()}"
    with suppress(OSError):
        stored = file.read_bytes()
        if hashlib.sha256(content := stored[_CHECKSUM_BYTES:]).digest() == stored[:_CHECKSUM_BYTES]:
            return pickle.loads(content)
    result = make()
    if sum(getattr(leaf, "nbytes", 0) for leaf in jax.tree.leaves(result)) <= LARGEST_RESULT:
        content = pickle.dumps(result)
        with suppress(OSError), result_file(file) as staged:
            staged.write_bytes(hashlib.sha256(content).digest() + content)
    return result


@cache
def _code() -> str:
    """A digest of this package's source, and of the libraries' versions."""
    digest = hashlib.sha256(repr([version(name) for name in LIBRARIES]).encode())
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()
