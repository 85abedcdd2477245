"""Finding the header among a grid's first rows: under titles, beside HXL tags, or in several."""

import re
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.numerals import RECALCULATE, UNCALCULATED
from spatial_dtr.inputs.reading.grid import Cells, Grid
from spatial_dtr.inputs.reading.row_kinds import Body
from spatial_dtr.inputs.reading.stacked import Spans, is_stacked, joined
from spatial_dtr.inputs.reading.unit_rows import is_units, with_units

_SAMPLE_ROWS, _BODY_ROWS, _SAMPLE_COLUMNS = 100, 30, 500
_LONGEST_TITLE = 300
_TAG = re.compile(r"#[a-z]\w*(?:\s*\+\s*[a-z]\w*)*", re.IGNORECASE)


class Header(NamedTuple):
    """The columns' `names`, the `rows` that hold them, the first row of data, and any `title`."""

    names: Cells
    rows: list[int]
    end: int
    title: str


def find_header(grid: Grid, source: str, notes: list[str]) -> Header:
    """The header of `grid`. What is skipped or joined is added to `notes`."""
    cells = _sample(grid)
    if len(cells) < 2:
        raise no_data(source)
    tags = next((row for row in cells if _is_tags(cells[row])), None)
    others = [row for row in cells if row != tags]
    rows = [others[place] for place in _header_places([cells[row] for row in others])]
    body = Body([cells[row] for row in others if row > rows[-1]][:_BODY_ROWS])
    if tags is not None and tags < rows[0] and _only_header(cells[tags], cells[rows[-1]], body):
        rows, tags = [tags], None
    elif body.is_data(cells[rows[-1]]):
        raise InputError(
            f"{source}, line {grid.lines[rows[-1]]}: the data start here, but no row above names "
            "all their columns. Put one row of column names directly above the data."
        )
    if tags is not None and any(rows[-1] < row < tags for row in others):
        tags = None  # among the data
    _note(grid, PurePath(source).name, rows, tags, others[0] < rows[0], notes)
    title = " ".join(cell for row in others if row < rows[0] for cell in cells[row] if cell)
    names, last = _names(grid, rows, source), max(rows[-1], tags or 0)
    below = [row for row in others if row > last][: _BODY_ROWS + 1]
    if below and is_units(cells[below[0]], Body([cells[row] for row in below[1:]])):
        last = below[0]
        names = with_units(names, grid.cells([last])[0])
        notes.append(
            phrase(
                "{source}: line {line} was read as the columns' units.",
                source=PurePath(source).name,
                line=int(grid.lines[last]),
            )
        )
    return Header(names, rows, last + 1, title[:_LONGEST_TITLE])


def _sample(grid: Grid) -> dict[int, Cells]:
    """The first rows that hold anything, by position, in the first columns that they use."""
    rows = np.flatnonzero(grid.codes.any(axis=1))[:_SAMPLE_ROWS].tolist()
    columns = np.flatnonzero(grid.codes[rows].any(axis=0))[:_SAMPLE_COLUMNS]
    return dict(zip(rows, grid.cells(rows, columns), strict=True))


def _only_header(tags: Cells, below: Cells, body: Body) -> bool:
    """Whether `tags` are the header. One alone may be a comment."""
    return sum(map(bool, tags)) > 1 and not body.is_labels(below)


def _names(grid: Grid, rows: list[int], source: str) -> Cells:
    parts = grid.cells(rows)
    for row, cells in zip(rows, parts, strict=True):
        if UNCALCULATED in cells:
            raise InputError(
                f"{source}, line {grid.lines[row]}: the header has {UNCALCULATED}. {RECALCULATE}"
            )
    return joined(parts, [_spans(grid, row) for row in rows])


def no_data(source: str) -> InputError:
    """The refusal of a file with nothing under its header."""
    return InputError(f"{source} has no data. It needs a header row and rows of values.")


def _is_tags(cells: Cells) -> bool:
    return any(cells) and all(map(_TAG.fullmatch, filter(None, cells)))


def _spans(grid: Grid, row: int) -> Spans:
    line = grid.lines[row]
    return {first: last for at, first, last in grid.merges if at == line and last > first}


def _header_places(rows: list[Cells]) -> range:
    """Titles are shorter than most rows, so the header is at or near the first that is not."""
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = max(set(filled), key=lambda count: (filled.count(count), count))
    full = next(place for place, count in enumerate(filled) if count >= usual)
    body = Body(rows[full + 1 :][:_BODY_ROWS])
    doubtful = body.could_be_data(rows[full])
    # Sparse rows of data, and rows of one cell such as "NORTH", may come before the first full one.
    named = (place for place in range(full) if filled[place] > 1 and not body.is_data(rows[place]))
    above = max(named, default=None)
    least_end = above + 1 if doubtful and above is not None else full + 1
    for top in range(full + 1):
        for end in (top + 3, top + 2):
            if end >= least_end and is_stacked(rows[top:end], Body(rows[end:][:_BODY_ROWS])):
                return range(top, end)
    if doubtful and above is not None and _is_short_header(rows[above], rows[full], body):
        return range(above, above + 1)
    return range(full, full + 1)


def _is_short_header(short: Cells, full: Cells, body: Body) -> bool:
    """Whether `short` is a header that leaves a column unnamed, and not a title above `full`."""
    if body.could_be_labels(full) and not all(short[place] for place in body.numeric):
        return False
    return 2 * sum(map(bool, short)) > sum(map(bool, full))


def _note(
    grid: Grid, source: str, rows: list[int], tags: int | None, titled: bool, notes: list[str]
) -> None:
    first, last = int(grid.lines[rows[0]]), int(grid.lines[rows[-1]])
    if titled:
        notes.append(
            phrase(
                "{source}: the text above the header on line {line} was skipped.",
                source=source,
                line=first,
            )
        )
    if last > first:
        notes.append(
            phrase(
                "{source}: lines {first} to {last} were joined into one header.",
                source=source,
                first=first,
                last=last,
            )
        )
    if tags is not None:
        notes.append(
            phrase(
                "{source}: the HXL tags on line {line} were skipped.",
                source=source,
                line=int(grid.lines[tags]),
            )
        )
