"""The periods that dates stand for, which the steps between them tell."""

import re
from collections.abc import Sequence

import numpy as np

from spatial_dtr.inputs.publishers.periods.spans import (
    Span,
    between,
    date_of,
    months_from,
    week_start,
)

STARTS, ENDS = r"start|begin|debut|inicio", r"\b(?:week|period)?end|\bfi[nm]\b"
_EDGES_OF_YEARS = {(1, 1), (6, 30), (7, 1), (12, 31)}


def spans_of_dates(days: Sequence[int], header: str = "", months: int = 0) -> list[Span]:
    """The day, week, month, quarter or year of each of `days`.

    Args:
        days: Days since 1970.
        header: The plain header, which may say that dates start or end their weeks.
        months: The length of the periods, where the header gives it.
    """
    distinct = sorted(set(days))
    steps = np.diff(distinct)
    step = int(np.gcd.reduce(steps)) if steps.size else 0
    if not months and step in (7, 14):
        return [_weeks(day, step, header) for day in days]
    months = months or _months_apart(distinct)
    if not months:
        return [between(day, day + 1) for day in days]
    dates = map(date_of, days)
    return [months_from(d.year, (d.month - 1) // months * months + 1, months) for d in dates]


def _weeks(day: int, length: int, header: str) -> Span:
    start = week_start(day)
    if re.search(STARTS, header):
        start = day
    elif re.search(ENDS, header):
        start = day + 1 - length
    return between(start, start + length)


def _months_apart(distinct: Sequence[int]) -> int:
    """The months in each period, or 0 where a month has several dates."""
    dates = [date_of(day) for day in distinct]
    if len({(each.year, each.month) for each in dates}) < len(dates):
        return 0
    if len(dates) == 1 and (dates[0].month, dates[0].day) not in _EDGES_OF_YEARS:
        return 1
    return next(n for n in (12, 6, 3, 2, 1) if len({each.month % n for each in dates}) <= 1)
