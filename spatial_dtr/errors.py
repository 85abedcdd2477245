"""The errors that users are meant to read."""

from collections.abc import Iterable


class SpatialDtrError(Exception):
    """A refusal whose message names the cause and the remedy."""


class InputError(SpatialDtrError, ValueError):
    """The data or the options cannot be used as given."""


class ConvergenceError(SpatialDtrError, RuntimeError):
    """A sampler or a solver did not reach an answer that can be trusted."""


def some(items: Iterable[object], limit: int = 5) -> str:
    """List the first few items for a message, and count the rest."""
    names = [repr(str(item)) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
