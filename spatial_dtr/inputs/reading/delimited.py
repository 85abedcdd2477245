"""The cells of a CSV file. pandas splits them, once their quotes and their number are checked."""

import io
import re
from collections import Counter
from collections.abc import Callable
from itertools import islice

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.reading.grid import Grid, Texts, require_size

_SAMPLE_LINES, _SAMPLE_BYTES = 100, 20_000_000
_CHUNK_CELLS = 2_000_000
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_MARKUP = re.compile(rb"\s*<(?:\?xml|!doctype|html|head|meta|table)\b|MIME-Version:", re.IGNORECASE)


def text_grid(data: bytes, source: str, trim: Callable[[str], str]) -> Grid:
    """The cells of UTF-8 `data`, each passed through `trim`."""
    if _MARKUP.match(data):
        raise InputError(
            f"{source} is a web page or an XML file, whatever its name says. "
            "Export it as CSV, or open it in a spreadsheet program and save it as .xlsx."
        )
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data += b"" if data.endswith(b"\n") else b"\n"
    require_size(source, data.count(b"\n"), 1)
    mark = _delimiter(data)
    data = _strictly_quoted(data, mark, source)
    lines, widths = _shape(data, mark)
    require_size(source, len(lines), int(widths.max()))
    texts = Texts()
    codes = _split(data, mark, (len(lines), int(widths.max())), texts, trim)
    return Grid(codes, list(texts), lines, widths)


def _delimiter(data: bytes) -> bytes:
    """The separator that splits the most lines into the same number of cells."""
    lines = islice(filter(bytes.strip, io.BytesIO(data[:_SAMPLE_BYTES])), _SAMPLE_LINES)
    unquoted = [re.sub(rb'"[^"]*"', b"", line) for line in lines]

    def regularity(mark: bytes) -> tuple[int, int]:
        counts = Counter(line.count(mark) for line in unquoted if mark in line)
        return max(((times, count) for count, times in counts.items()), default=(0, 0))

    return max((b"\t", b";", b",", b"|"), key=regularity)


def _strictly_quoted(data: bytes, mark: bytes, source: str) -> bytes:
    """Rewrite what people type and strict CSV forbids: spaces round quotes, and 5" in a cell."""
    other = rb"[^%b\n]" % mark
    strict = re.compile(rb'(?:[^"]*+(?<!%b)%b(?!%b))*+[^"]*+' % (other, _QUOTED, other))
    typed = re.compile(rb' *(%b) *(?!%b)|[^"]%b*' % (_QUOTED, other, other))
    pieces, done = [], 0
    while (quote := strict.match(data, done).end()) < len(data):  # type: ignore[union-attr]
        start = max(data.rfind(mark, done, quote), data.rfind(b"\n", done, quote)) + 1
        cell = typed.match(data, start)
        if cell is None:
            line = data.count(b"\n", 0, start) + 1
            raise InputError(
                f"{source}, line {line}: the row cannot be split into cells. "
                "Look for a quotation mark that is not closed."
            )
        pieces += [data[done:start], cell[1] or b'"%b"' % cell[0].replace(b'"', b'""')]
        done = cell.end()
    return b"".join([*pieces, data[done:]])


def _shape(data: bytes, mark: bytes) -> tuple[np.ndarray, np.ndarray]:
    """The line on which each row starts, and its number of cells. Quotes may hide either mark."""
    others = bytes(set(range(256)) - set(mark + b'"\n'))
    marks = np.frombuffer(data.translate(None, others).replace(b'""', b""), np.uint8)
    quoted = np.logical_xor.accumulate(marks == ord('"'))
    breaks = marks == ord("\n")
    last_lines = np.flatnonzero(~quoted[breaks]) + 1
    ends = np.flatnonzero(breaks[~quoted & (marks != ord('"'))])
    return np.append(1, last_lines[:-1] + 1), np.diff(ends, prepend=-1)


def _split(
    data: bytes, mark: bytes, shape: tuple[int, int], texts: Texts, trim: Callable[[str], str]
) -> np.ndarray:
    codes, done = np.zeros(shape, np.int32), 0
    with pd.read_csv(
        io.BytesIO(data),
        sep=mark.decode(),
        names=range(shape[1]),
        index_col=False,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        low_memory=False,
        chunksize=_CHUNK_CELLS // shape[1],
    ) as chunks:
        for chunk in chunks:
            found = texts.codes(chunk.to_numpy().ravel("F"), trim)
            codes[done : done + len(chunk)] = found.reshape(chunk.shape, order="F")
            done += len(chunk)
    return codes
