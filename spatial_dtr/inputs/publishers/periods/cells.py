"""One column about time, with the years beside it, as the period of each row."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.dates import days
from spatial_dtr.inputs.lookup import refuse
from spatial_dtr.inputs.publishers.periods.calendars import CONVERT, ETHIOPIAN_ERA, other_calendar
from spatial_dtr.inputs.publishers.periods.forms import (
    ETHIOPIAN,
    HALF,
    QUARTER,
    WEEK,
    plain,
    readings,
    settle,
)
from spatial_dtr.inputs.publishers.periods.spans import NO_YEAR, SUNDAY, Span, between, describe
from spatial_dtr.inputs.publishers.periods.steps import ENDS, STARTS, spans_of_dates

UNREAD = Span(NO_YEAR, 0, 0)
_UNITS = {"w": WEEK, "m": r"month|\bmois\b|\bmes\b", "q": QUARTER, "h": HALF}
_MONTHS_IN = {"m": 1, "q": 3, "h": 6}
_DATE = re.compile(r"(\d+[-/. ]+\w+\.?|[a-z]+\.? \d\d?,?)[-/., ]+\d+([ t]\d\d?:.*)?|\d{8}")
_FIRSTS = r"0?1[-/.](\d\d?)", r"(\d\d?)[-/.]0?1"
_MOST_PERIODS = 50_000


class Cells(NamedTuple):
    """A column's distinct periods. `codes` [rows] are positions in `texts` and `spans`."""

    name: str
    codes: np.ndarray
    texts: list[str]
    spans: list[Span]
    are_dates: bool = False

    def by_row(self) -> np.ndarray:
        return np.array(self.spans, int).reshape(-1, 3)[self.codes]

    def rows_where(self, holds: list[bool]) -> np.ndarray:
        return np.array(holds, bool)[self.codes]

    @property
    def is_ethiopian(self) -> bool:
        sign = re.compile(rf"(?<![a-z])(?:{ETHIOPIAN}|{ETHIOPIAN_ERA}|efy)(?![a-z])")
        return any(
            sign.search(t) and s != UNREAD for t, s in zip(self.texts, self.spans, strict=True)
        )


def distinct_texts(table: pd.DataFrame, name: str) -> tuple[np.ndarray, list[str]]:
    """Codes [rows] and the plain texts that they stand for."""
    codes, _ = pd.factorize(table[name], use_na_sentinel=False)
    firsts = np.flatnonzero(~pd.Series(codes).duplicated())
    problem = f", and the column has over {_MOST_PERIODS:,} periods. Add up the counts by month."
    refuse(table, name, codes >= _MOST_PERIODS, problem)
    return codes, [" ".join(plain(text).split()) for text in texts(table.iloc[firsts], name)]


def read_cells(table: pd.DataFrame, name: str, years: Cells | None, of_years: bool) -> Cells:
    """The periods of column `name`, UNREAD where a cell is none.

    A cell with no year of its own, such as "March" or a week's number, takes it from `years`.
    """
    codes, cells = distinct_texts(table, name)
    header = plain(name)
    if calendar := other_calendar(cells):
        problem = f", which is of the {calendar} calendar. {CONVERT}"
        refuse(table, name, np.array([bool(cell) for cell in cells])[codes], problem)
    if era := re.search(rf"(?<![a-z])(?:efy|{ETHIOPIAN_ERA}|ethiop\w*)(?![a-z])", header):
        mark = "efy" if re.search("efy|fiscal|financial", era.string) else "ec"
        cells = [
            f"{cell} {mark}" if re.fullmatch(r"[\d./ -]{4,}", cell) else cell for cell in cells
        ]
    unit = next((unit for unit, words in _UNITS.items() if re.search(words, header)), "")
    if (
        any(cells)
        and all(_DATE.fullmatch(cell) for cell in cells if cell)
        and not _has_names(cells)
    ):
        return _read_dates(table, Cells(name, codes, cells, []), _MONTHS_IN.get(unit, 0))
    if years is not None:
        codes, cells = _with_years(codes, _with_unit(cells, unit), years)
    options = _options(cells, unit)
    if of_years:
        options = [[s for s in spans if s.days >= 365] or spans for spans in options]
    found = Cells(name, codes, cells, [spans[0] if spans else UNREAD for spans in options])
    doubtful = [
        len(o) > 1 and not re.search("[a-z]", c) for c, o in zip(cells, options, strict=True)
    ]
    problem = (
        ", which may be a month or a run of years. Write a month as December 2011, and years as "
        "2011-2012."
    )
    refuse(table, name, found.rows_where(doubtful), problem)
    return found


def _has_names(cells: list[str]) -> bool:
    """Whether cells that look like dates are periods by name, such as "Week 1 2023"."""
    return any(span.days > 1 for cell in cells[:5] for span in readings(cell))


def _options(cells: list[str], unit: str) -> list[list[Span]]:
    """Epidemiological weeks start on Sunday, and show it by a week 53 that ISO 8601 lacks."""
    options = [readings(cell) for cell in cells]
    if not all(options) and all(from_sunday := [readings(cell, SUNDAY) for cell in cells]):
        options = from_sunday
    if unit:
        longest = 31 * _MONTHS_IN.get(unit, 0.5)
        options = [[s for s in spans if s.days <= longest] or spans for spans in options]
    if unit == "w":  # 202301 is then a week, and no month
        weeks = [re.sub(r"^(\d{4})[-/. ]?(\d\d?)$", r"\1w\2", cell) for cell in cells]
        return options if weeks == cells else _options(weeks, unit)
    return settle(options)


def _with_unit(cells: list[str], unit: str) -> list[str]:
    """Bare numbers as "m3" or "w3". Without a telling header, 1 to 4 could be anything."""
    numbers = [re.fullmatch(r"(\d\d?)(?:[.,]0+)?", cell) for cell in cells]
    highest = max((int(number[1]) for number in numbers if number), default=0)
    unit = unit or ("m" if 6 < highest <= 12 else "w" if highest > 31 else "")
    return [f"{unit}{n[1]}" if n and unit else c for n, c in zip(numbers, cells, strict=True)]


def _with_years(codes: np.ndarray, cells: list[str], years: Cells) -> tuple[np.ndarray, list[str]]:
    lacks = [not re.search(r"^[\d.]*$|\d{4}", cell) and not readings(cell) for cell in cells]
    if not any(lacks):
        return codes, cells
    codes, pairs = pd.factorize(codes * len(years.texts) + years.codes)
    joined = []
    for cell, year in zip(*np.divmod(pairs, len(years.texts)), strict=True):
        text, beside = cells[cell], years.texts[year]
        in_order = f"{beside}{text}" if re.fullmatch(r"m\d+", text) else f"{text} {beside}"
        joined.append(in_order if lacks[cell] else text)
    return codes, joined


def _read_dates(table: pd.DataFrame, cells: Cells, months: int) -> Cells:
    """Of 01/02/2023 and 01/03/2023, the part that is always 1 is the day."""
    filled = [n for n, text in enumerate(cells.texts) if text]
    written = [cells.texts[n] for n in filled]
    for form in _FIRSTS:
        parts = [re.fullmatch(rf"{form}[-/.](?:20)?(\d\d)(?: 0?0:.*)?", text) for text in written]
        if all(parts) and len(parts) > 1:
            written = [f"20{each[2]}-{each[1]}-01" for each in parts if each]
    firsts = np.flatnonzero(~pd.Series(cells.codes).duplicated())[filled]
    rows = table.iloc[firsts].assign(**{cells.name: [text.upper() for text in written]})
    spans = spans_of_dates(days(rows, cells.name).astype(int).tolist(), plain(cells.name), months)
    found = dict(zip(filled, spans, strict=True))
    spans = [found.get(n, UNREAD) for n in range(len(cells.texts))]
    return cells._replace(spans=spans, are_dates=True)


def read_ends(table: pd.DataFrame, names: Sequence[str]) -> tuple[Cells, str] | None:
    """The periods between a column of first days and one of last days, and the latter's name."""
    first, last = (
        next((name for name in names if re.search(words, plain(name))), None)
        for words in (STARTS, ENDS)
    )
    if not first or not last:
        return None
    try:
        start, end = (days(table, name).astype(int) for name in (first, last))
    except InputError:
        return None
    refuse(table, last, end < start, f", which is before {first}. Correct it.")
    # Where periods end on the days that others start, those days belong to the later periods.
    if np.isin(end[end > start], start).sum() * 2 < len(end):
        end = end + 1
    codes, pairs = pd.MultiIndex.from_arrays([start, np.maximum(end, start + 1)]).factorize()
    spans = [between(int(first_day), int(after)) for first_day, after in pairs]
    return Cells(first, codes, [describe(span.start, span.end) for span in spans], spans), last
