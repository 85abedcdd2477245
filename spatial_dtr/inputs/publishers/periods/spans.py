"""A period as a run of days, and the calendar year that it counts in."""

from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

NO_YEAR = 0
MONDAY, SUNDAY = 0, 6
_EPOCH = date(1970, 1, 1)


class Span(NamedTuple):
    """The days from `start` up to but not including `end`, since 1970, which count in `year`."""

    year: int
    start: int
    end: int

    @property
    def days(self) -> int:
        return self.end - self.start


def day_number(year: int, month: int = 1, day: int = 1) -> int:
    """Days since 1970. The month may run past either end of the year."""
    years, month = divmod(month - 1, 12)
    return (date(year + years, month + 1, day) - _EPOCH).days


def date_of(day: int) -> date:
    return _EPOCH + timedelta(days=int(day))


def between(start: int, end: int) -> Span:
    """The span counts in the year that holds most of it, or in the first of equals."""
    if end <= start:
        raise ValueError("A period ends after it starts.")

    def held(year: int) -> int:
        return min(min(end, day_number(year + 1)) - max(start, day_number(year)), 365)

    return Span(max(range(date_of(start).year, date_of(end - 1).year + 1), key=held), start, end)


def months_from(year: int, first: int, count: int) -> Span:
    return between(day_number(year, first), day_number(year, first + count))


def whole_year(year: int) -> Span:
    """January to December."""
    return Span(NO_YEAR, 0, 365) if year == NO_YEAR else months_from(int(year), 1, 12)


def weeks_from(year: int, first: int, count: int = 1, weekday: int = MONDAY) -> Span:
    """Weeks that start on `weekday`. As in ISO 8601, the first week holds 4 January."""
    opens, closes = (week_start(day_number(each, 1, 4), weekday) for each in (year, year + 1))
    start = opens + 7 * (first - 1)
    if not opens <= start < closes:
        raise ValueError(f"{year} has no week {first}.")
    return Span(year, start, min(start + 7 * count, closes))


def week_start(day: int, weekday: int = MONDAY) -> int:
    return day - (date_of(day).weekday() - weekday) % 7


@lru_cache(maxsize=10_000)
def describe(start: int, end: int) -> str:
    """A period for messages: "2023", "2023-01", "2023-01 to 2023-03", or else its dates."""
    first, last = date_of(start), date_of(end - 1)
    layout = "%Y-%m-%d"
    if first.day == date_of(end).day == 1:
        layout = "%Y" if (first.month, last.month) == (1, 12) else "%Y-%m"
    return " to ".join(dict.fromkeys(day.strftime(layout) for day in (first, last)))
