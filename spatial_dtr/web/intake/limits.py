"""How much may be dropped on the page."""

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import phrase

MAX_FILE = 500_000_000  # bytes
MAX_TOTAL = 2_000_000_000
MAX_FILES = 1000


class TooLargeError(InputError):
    """An upload is past one of the limits."""


def require_room(name: str, size: int, others: list[int]) -> None:
    """Refuse a file of `size` bytes that does not fit beside files of the sizes `others`."""
    if size > MAX_FILE:
        raise TooLargeError(
            phrase(
                "{name} is over the limit of {limit:,} MB for one file. Keep only the rows or the "
                "area that you need.",
                name=name,
                limit=MAX_FILE // 10**6,
            )
        )
    if size + sum(others) > MAX_TOTAL or len(others) >= MAX_FILES:
        raise TooLargeError(
            phrase(
                "{name} does not fit: the page keeps up to {count:,} files, of {limit:,} MB in "
                "all. Remove some.",
                name=name,
                count=MAX_FILES,
                limit=MAX_TOTAL // 10**6,
            )
        )
