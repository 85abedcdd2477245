"""Standard output and error that show any name as text, whichever command prints it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

# Control codes, and the marks that break a line or reverse it. Tab and newline are kept.
_CODES = {*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)}
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _CODES - {ord("\t"), ord("\n")}}


def escaped(text: str) -> str:
    """`text` with a backslash escape for each control code."""
    return text.translate(_ESCAPES)


class _Escaping:
    def __init__(self, stream: Any) -> None:
        # Rich writes to the attribute of this name, so help and progress keep their colours.
        self.rich_proxied_file = stream

    def write(self, text: str) -> int:
        self.rich_proxied_file.write(escaped(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.rich_proxied_file, name)


@contextmanager
def escaping() -> Iterator[None]:
    """Escape all that is printed, warned of or logged meanwhile."""
    with redirect_stdout(_Escaping(sys.stdout)), redirect_stderr(_Escaping(sys.stderr)):
        yield
