"""The errors that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from spatial_dtr.core.phrases import phrase

EXTRAS = {
    "deep": ("torch", "gpytorch", "pydicom", "safetensors", "huggingface_hub"),
    "cluster": ("dask", "distributed"),
}


class SpatialDtrError(Exception):
    """A refusal whose message names the cause and the remedy."""


class InputError(SpatialDtrError, ValueError):
    """The data or the options cannot be used as given."""


class InfeasibleError(InputError):
    """A study's limits cannot all hold."""


class ConvergenceError(SpatialDtrError, RuntimeError):
    """A sampler or a solver did not reach an answer that can be trusted."""


class WriteError(SpatialDtrError, OSError):
    """A result cannot be written: the disk is full, or a file is in use or protected."""


class MissingExtraError(SpatialDtrError, ImportError):
    """The work needs packages that are installed only on request."""


@contextmanager
def needing_extras() -> Iterator[None]:
    """Turn a failed import of an optional package into a message that names its extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        for extra, packages in EXTRAS.items():
            if str(error.name).partition(".")[0] in packages:
                raise MissingExtraError(
                    f"This needs the extra `{extra}`, which has {error.name}. In spatial-dtr's "
                    f'folder, run: pip install ".[{extra}]"'
                ) from error
        raise


def some(items: Iterable[object], limit: int = 5) -> str:
    """List the first few items for a message, and count the rest."""
    every = list(items)
    names = [phrase("{name!r}", name=str(item)) for item in every[:limit]]
    if len(every) > limit:
        return phrase("{names:, } and {rest} more", names=names, rest=len(every) - limit)
    return phrase("{names:, }", names=names)
