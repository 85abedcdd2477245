"""Headers of two or three rows, in which an upper cell names several columns."""

from collections import Counter
from collections.abc import Sequence

from spatial_dtr.inputs.reading.grid import Cells
from spatial_dtr.inputs.reading.row_kinds import Body, is_period

Spans = dict[int, int]  # the last column of each merged cell of a row, by its first

_TITLE_WORDS = 5  # one cell of as many words is a title


def joined(rows: Sequence[Cells], merged: Sequence[Spans]) -> Cells:
    """Each column's parts, upper first. Without merges, a cell also covers the blanks after it."""
    spread, starts = [], set[int]()
    for level, (row, spans) in enumerate(zip(rows[:-1], merged, strict=False)):
        starts |= _filled(row)
        spread.append(_spread(row, spans, starts, _filled(*rows[level + 1 :])))
    columns = zip(*spread, rows[-1], strict=True)
    return tuple(" ".join(dict.fromkeys(filter(None, parts))) for parts in columns)


def _spread(row: Cells, spans: Spans, starts: set[int], named_below: set[int]) -> list[str]:
    cells = list(row)
    for first in _filled(row) & named_below:
        for place in range(first + 1, spans.get(first, first) + 1 if spans else len(row)):
            if place in starts or place not in named_below:
                break
            cells[place] = row[first]
    return cells


def is_stacked(rows: Sequence[Cells], body: Body) -> bool:
    """Whether `rows` are one header, and not a title or data beside a header of fewer rows."""
    if not (body.numeric and all(map(body.could_be_labels, rows))):
        return False
    upper, lower = rows[0], joined(rows[1:], [{}] * len(rows))
    if any(cell.endswith(":") for cell in upper):  # as in "Source:"
        return False
    if not (_filled(upper) & _filled(lower) & body.numeric and _filled(rows[-1]) & body.numeric):
        return False
    if _names_the_first_column(upper, lower, body):
        return _splits_columns(upper, lower, body) or _adds_units(rows, body)
    if not body.is_labels(rows[-1]):
        return False
    return _groups(upper, lower, body) or _complete_each_other(upper, lower, body)


def _complete_each_other(upper: Cells, lower: Cells, body: Body) -> bool:
    """Each row names a column that the other leaves blank, and no column is left unnamed."""
    named = _filled(upper), _filled(lower)
    alone = (named[0] - named[1]) & body.columns.keys() - {min(body.columns)}
    return bool(alone and named[1] - named[0]) and named[0] | named[1] >= body.columns.keys()


def _names_the_first_column(upper: Cells, lower: Cells, body: Body) -> bool:
    """The upper row has a name such as "District", which the lower leaves blank or repeats."""
    first = min(body.columns)
    return bool(upper[first]) and lower[first] in ("", upper[first])


def _splits_columns(upper: Cells, lower: Cells, body: Body) -> bool:
    """The lower row tells apart columns of numbers that the upper leaves blank or names alike."""
    unnamed = body.numeric & (_filled(lower) - _filled(upper) | set(_repeated(upper)))
    return bool(unnamed and _group_starts(upper, body)) and unnamed <= _filled(lower)


def _group_starts(upper: Cells, body: Body) -> list[int]:
    """The columns of numbers, after the table's first column, in which `upper` has a cell."""
    return sorted((_filled(upper) & body.numeric) - {min(body.columns)})


def _adds_units(rows: Sequence[Cells], body: Body) -> bool:
    """A second row that has only units or years, and those only over numbers."""
    lower = {place for place in _filled(rows[1]) if rows[1][place] != rows[0][place]}
    return len(rows) == 2 and lower <= body.numeric and body.is_labels(rows[1])


def _groups(upper: Cells, lower: Cells, body: Body) -> bool:
    """The upper cells tell apart columns that the lower row names alike, or complete them."""
    starts = _group_starts(upper, body)
    is_whole = _filled(upper) >= body.numeric | {min(body.columns)} and not _repeated(upper)
    if is_whole or not starts:
        return False
    if repeated := body.numeric.intersection(_repeated(lower)):
        left = _repeated(joined([upper, lower], [{}]))
        return min(repeated) >= starts[0] and len(left) < len(_repeated(lower))
    return len(_filled(upper)) == len(starts) and _pairs_with_years(upper, lower, starts, body)


def _pairs_with_years(upper: Cells, lower: Cells, starts: list[int], body: Body) -> bool:
    """One row has the years, and the other what was measured in them."""
    if all(is_period(upper[place]) for place in starts):
        return not body.periods and min(body.numeric - {min(body.columns)}) == starts[0]
    years = [place for place, cell in enumerate(lower) if is_period(cell)]
    words = upper[starts[0]].split()
    is_title = len(starts) == 1 and (len(words) >= _TITLE_WORDS or any(map(is_period, words)))
    return years[:1] == starts[:1] and not is_title


def _filled(*rows: Cells) -> set[int]:
    return {place for row in rows for place, cell in enumerate(row) if cell}


def _repeated(row: Cells) -> list[int]:
    counts = Counter(row)
    return [place for place, cell in enumerate(row) if cell and counts[cell] > 1]
