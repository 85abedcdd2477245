"""The period of each row, from all of a table's columns about time."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.columns import years
from spatial_dtr.inputs.lookup import refuse, short_source
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.periods.calendars import CONVERT
from spatial_dtr.inputs.publishers.periods.cells import (
    UNREAD,
    Cells,
    distinct_texts,
    read_cells,
    read_ends,
)
from spatial_dtr.inputs.publishers.periods.forms import plain
from spatial_dtr.inputs.publishers.periods.spans import (
    Span,
    date_of,
    day_number,
    describe,
    whole_year,
)
from spatial_dtr.inputs.publishers.periods.steps import spans_of_dates

_DAY = ("day", "jour", "dia")
_NO_PERIOD = (
    ", not a period. Write it as 2023W5, 202301, January 2023, 2023Q1, 2023 or a date, and remove "
    "rows of totals or notes. A bare number needs a column of single years beside it, and a "
    "header such as month, week or quarter."
)
_NO_YEAR = ", not a year. Write it with four digits, and remove rows of totals or notes."


def read_spans(
    table: pd.DataFrame, year: str | None, periods: Sequence[str], log: Log
) -> np.ndarray:
    """[rows, 3] the year that each row counts in, its first day, and the day after its last.

    Args:
        table: The rows.
        year: The column of years, if there is one.
        periods: The other columns about time, the most telling first. The one that tells most
            periods apart is read, and the others must agree with it.
        log: Takes what dates stand for, and the year of each period that lies in two.
    """
    if table.empty:
        return np.empty((0, 3), int)
    of_years = _read_years(table, year) if year else None
    day = next((name for name in periods if plain(name).strip() in _DAY), None)
    columns = _read_columns(table, periods, of_years)
    columns = [cells for cells in columns if any(cells.texts)] or [*columns[: not of_years]]
    if not columns and of_years is None:
        raise InputError(f"{short_source(table)} has no years. Add a column named year.")
    ethiopian = [cells for cells in columns if cells.is_ethiopian]
    chosen = max(ethiopian or columns or filter(None, [of_years]), key=_periods_told)
    problem = _NO_PERIOD if columns else _NO_YEAR
    has_13_months = any(re.fullmatch(r"\d{4}m?13", text) for text in chosen.texts)
    if columns and (has_13_months or (of_years and of_years.is_ethiopian)):
        problem = f", and the periods seem to be of the Ethiopian calendar. {CONVERT}"
    refuse(table, chosen.name, chosen.rows_where([s == UNREAD for s in chosen.spans]), problem)
    if chosen.is_ethiopian:
        _check_ethiopian(table, chosen, columns, log)
    else:
        for other in filter(None, [*columns, of_years]):
            _refuse_contradiction(table, chosen, other)
    _note(table, chosen, log)
    return _on_days(table, day, chosen.by_row()) if day else chosen.by_row()


def _read_columns(table: pd.DataFrame, names: Sequence[str], years: Cells | None) -> list[Cells]:
    ranges, last = read_ends(table, names) or (None, None)
    return [
        ranges if ranges and name == ranges.name else read_cells(table, name, years, False)
        for name in names
        if name != last
    ]


def _periods_told(cells: Cells) -> int:
    return len(set(cells.spans) - {UNREAD})


def _read_years(table: pd.DataFrame, name: str) -> Cells:
    """A date in the column of years stands for its year."""
    _, cells = distinct_texts(table, name)
    if not all(re.fullmatch(r"\d{4}", cell) for cell in cells):
        with suppress(InputError):
            table = table[[name]].assign(**{name: years(table, name)})
    return read_cells(table, name, None, True)


def _refuse_contradiction(table: pd.DataFrame, chosen: Cells, other: Cells) -> None:
    if other is chosen:
        return
    own, theirs = chosen.by_row(), other.by_row()
    slack = np.maximum(*(np.array([_slack(s) for s in c.spans])[c.codes] for c in (chosen, other)))
    apart = (own[:, 1] >= theirs[:, 2] + slack) | (theirs[:, 1] >= own[:, 2] + slack)
    apart &= theirs[:, 2] > theirs[:, 1]
    if apart.any():
        row = int(apart.argmax())
        problem = (
            f", which is {describe(*own[row, 1:])}, but {other.name} gives "
            f"{describe(*theirs[row, 1:])}. Correct the one that is wrong, or remove its column."
        )
        refuse(table, chosen.name, apart, problem)


def _slack(span: Span) -> int:
    """Days by which a period may be off: weeks and financial years start on various days."""
    if 1 < span.days < 28:
        return 7
    return 184 if span.days >= 365 and span != whole_year(span.year) else 0


def _check_ethiopian(table: pd.DataFrame, chosen: Cells, columns: list[Cells], log: Log) -> None:
    """The other columns' numbers are Ethiopian too, so they may not tell more periods apart."""
    for other in columns:
        if _periods_told(other) > _periods_told(chosen):
            problem = f", and {chosen.name} is of the Ethiopian calendar. {CONVERT}"
            refuse(table, other.name, np.ones(len(table), bool), problem)
    next_year = day_number(pd.Timestamp.now().year + 2)
    problem = f", which as a period of the Ethiopian calendar is still to come. {CONVERT}"
    refuse(table, chosen.name, chosen.by_row()[:, 1] > next_year, problem)
    days = min(span.start for span in chosen.spans), max(span.end for span in chosen.spans)
    log.add("ethiopian", short_source(table), describe(*days))


def _on_days(table: pd.DataFrame, name: str, spans: np.ndarray) -> np.ndarray:
    """Months as single days, where a column has the day of the month."""
    codes, cells = distinct_texts(table, name)
    lengths = spans[:, 2] - spans[:, 1]
    if not all(cell.isdecimal() for cell in cells) or not np.isin(lengths, range(28, 32)).all():
        return spans
    day = np.array([int(cell[:3]) for cell in cells], int)[codes]
    refuse(table, name, (day < 1) | (day > lengths), ", not a day of its month. Correct it.")
    days = spans[:, 1] + day - 1
    distinct, position = np.unique(days, return_inverse=True)
    return np.array(spans_of_dates(distinct.tolist()), int).reshape(-1, 3)[position]


def _note(table: pd.DataFrame, cells: Cells, log: Log) -> None:
    file = short_source(table)
    straddling = {
        span: table[cells.name].iloc[(cells.codes == code).argmax()]
        for code, span in enumerate(cells.spans)
        if span.days > 14 and date_of(span.start).year != date_of(span.end - 1).year
    }
    items = (f"{text} in {span.year}" for span, text in sorted(straddling.items()))
    log.each("straddling", file, items)
    if cells.are_dates:
        first = min(cells.spans)
        log.add("dates", file, describe(first.start, first.end))
