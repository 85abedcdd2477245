"""The ways of writing one period: DHIS2's ids and names, and what people type."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from spatial_dtr.inputs.publishers.periods.calendars import (
    ETHIOPIAN_ERA,
    ETHIOPIAN_MONTHS,
    GREGORIAN_MONTHS,
    ethiopian_months,
    month_number,
)
from spatial_dtr.inputs.publishers.periods.spans import (
    MONDAY,
    Span,
    between,
    day_number,
    months_from,
    weeks_from,
    whole_year,
)

WEEK = r"(?:epi[ -]?|iso[ -]?)?(?:week|wk)|semaine|semana"
QUARTER = r"quarter|qtr|trim(?:estre)?"
HALF = r"half|semest(?:er|re)"
ETHIOPIAN = "|".join(ETHIOPIAN_MONTHS)
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTH = "|".join(GREGORIAN_MONTHS)
_DIGITS = r"(?:19|20)\d\d|2100"
_PIECES = {
    "_": r"[ ,./-]{0,3}",
    "to": r"\.?(?: ?[-/] ?| (?:to|a|au|ate) | )",
    "of": r"(?: de |[ ,./-]{0,3})",
    "nth": r"(?:st|nd|rd|th|er|eme|e|\.?o|°)?",
    "year": rf"(?P<year>{_DIGITS})",
    "until": rf"(?P<until>{_DIGITS})",
    "first": rf"(?P<first>{_MONTH}|{ETHIOPIAN})",
    "last": rf"(?P<last>{_MONTH}|{ETHIOPIAN})",
    "era": rf"(?: (?:{ETHIOPIAN_ERA}))?",
    "n": r"(?P<n>\d\d?)",
    "mm": r"(?P<n>0[1-9]|1[0-2])",
    "date": rf"(?:{_DIGITS})[-/.]\d\d?[-/.]\d\d?",
    "week": rf"(?:(?P<weekday>{'|'.join(_WEEKDAYS)}) ?|(?P<bi>bi-?))?(?:{WEEK}|w|se|sem)",
    "part": rf"(?:(?P<quarter>{QUARTER}|[qt])|{HALF}|[sh])",
    "fy": r"(?:(?:fy|financial year|fiscal year|exercice) ?)",
}


def _dates(parts: dict[str, str]) -> Span:
    first, last = (day_number(*map(int, re.split("[-/.]", parts[key]))) for key in ("a", "b"))
    return between(first, last + 1)


def _day(parts: dict[str, str]) -> Span:
    day = day_number(int(parts["year"]), int(parts["n"]), int(parts["day"]))
    return between(day, day + 1)


def _named_months(parts: dict[str, str]) -> Span:
    """A run such as "November - January 2023" ends in the year that it names."""
    names = parts["first"], parts.get("last", parts["first"])
    ethiopian = [re.fullmatch(ETHIOPIAN, name) is not None for name in names]
    if ethiopian[0] != ethiopian[1] or (ethiopian[0] and len(parts.get("year", "")) == 2):
        raise ValueError("The calendar is not clear.")
    months = ETHIOPIAN_MONTHS if ethiopian[0] else GREGORIAN_MONTHS
    first, last = (month_number(name, months) for name in names)
    until = _full_year(parts.get("until") or parts["year"])
    year = _full_year(parts["year"]) if "year" in parts else until - (last < first)
    if ethiopian[0]:
        return ethiopian_months(year, first, until, last)
    return between(day_number(year, first), day_number(until, last + 1))


def _full_year(digits: str) -> int:
    return int(digits) + 2000 * (len(digits) == 2)


def _week(parts: dict[str, str]) -> Span:
    count = 2 if "bi" in parts else 1
    weekday = _WEEKDAYS.index(parts["weekday"]) if "weekday" in parts else int(parts["usual day"])
    return weeks_from(int(parts["year"]), (int(parts["n"]) - 1) * count + 1, count, weekday)


def _nth(parts: dict[str, str], months: int) -> Span:
    """The nth run of `months`, in a year that starts in January or else in the month `first`.

    DHIS2 names a year that starts in November for the year in which it ends.
    """
    n, first = int(parts.get("n", 1)), month_number(parts.get("first", "jan"))
    if not 1 <= n <= 12 // months:
        raise ValueError("The year has no such part.")
    return months_from(int(parts["year"]) - (first == 11), first + (n - 1) * months, months)


def _part(parts: dict[str, str]) -> Span:
    return _nth(parts, 3 if "quarter" in parts else 6)


def _years(parts: dict[str, str]) -> Span:
    """Two years stand for the twelve months from July. Three are a survey's fieldwork."""
    year = _full_year(parts["year"])
    if str(year + 1).endswith(parts["until"]):
        return months_from(year, 7, 12)
    if str(year + 2).endswith(parts["until"]):
        return months_from(year, 1, 36)
    raise ValueError("The years do not follow each other.")


def _ethiopian_year(parts: dict[str, str]) -> Span:
    """The financial year starts with Hamle, the eleventh month of the year before."""
    year = int(parts["year"])
    if "financial" in parts:
        return ethiopian_months(year - 1, 11, year, 10)
    return ethiopian_months(year, 1, year, 13)


_Reader = Callable[[dict[str, str]], Span]
_WRITTEN: tuple[tuple[str, _Reader], ...] = (  # where two fit one text, the likelier is first
    (r"(?:(?:{week}|s|quinzaine|quinzena) ?{n}{_})?(?P<a>{date}){to}(?P<b>{date})", _dates),
    (r"{year}[-/.]{n}[-/.](?P<day>\d\d?)(?:[ t]\d\d:\d\d[\d:.+z]*)?", _day),
    (r"{year}{mm}(?P<day>[0-3]\d)", _day),
    ("{first}{of}{year}{to}{last}{of}{until}{era}", _named_months),
    ("{first}{to}{last}{of}{until}{era}", _named_months),
    ("{year}(?P<first>april|july|oct|nov){part}{n}", _part),
    ("{year}(?P<first>feb|april|july|aug|sep|oct|nov)", lambda parts: _nth(parts, 12)),
    ("{first}{of}{year}{era}", _named_months),
    ("{year}{_}{first}", _named_months),
    ("{year}{_}{part}{_}{n}", _part),
    ("{part}{_}{n}{of}{year}", _part),
    ("{n}{nth} ?{part}{of}{year}", _part),
    ("{year}{_}(?:{week}|s){_}{n}", _week),
    ("(?:{week}|s){_}{n}{of}{year}", _week),
    ("{year}{mm}b", lambda parts: _nth(parts, 2)),
    (r"{year}(?:[-/.]?|{_}m){mm}(?:\.0)?", lambda parts: _nth(parts, 1)),
    (r"{fy}?{year} ?[-/] ?(?P<until>\d\d|\d{{4}})", _years),
    (r"{fy}(?P<year>\d\d)[-/](?P<until>\d\d)", _years),
    ("(?P<financial>efy) ?{year}", _ethiopian_year),
    (f"{{year}} ?(?:(?P<financial>efy)|{ETHIOPIAN_ERA})", _ethiopian_year),
    (r"{fy}?{year}(?:[.,]0+)?", lambda parts: whole_year(int(parts["year"]))),
)
_ALONE: tuple[tuple[str, _Reader], ...] = (  # among other words, these could be ages or codes
    ("{year}(?:[ ./-]|m){n}", lambda parts: _nth(parts, 1)),
    ("{n}[ ./-]{year}", lambda parts: _nth(parts, 1)),
    (r"{first}{_}(?P<year>\d\d)", _named_months),
)
_BEFORE, _AFTER = r"(?:(?<![\da-z])|(?<=[a-z])(?=\d{4}))", r"(?![\da-z])"
_FORMS = [
    *((re.compile(_BEFORE + form.format(**_PIECES) + _AFTER), read) for form, read in _WRITTEN),
    *((re.compile(f"^{form.format(**_PIECES)}$"), read) for form, read in _ALONE),
]


def plain(text: str) -> str:
    """`text` in lower case without accents, character for character, so that positions hold."""
    return "".join(map(_plain_character, text))


@lru_cache(maxsize=10_000)
def _plain_character(character: str) -> str:
    if unicodedata.category(character) == "Pd":
        return "-"
    if character == "_" or character.isspace():
        return " "
    return unicodedata.normalize("NFKD", character).lower()[0]


def readings(text: str, weekday: int = MONDAY) -> list[Span]:
    """Each period that the whole of a `plain` text may be. Weeks start on `weekday`."""
    return list(dict.fromkeys(span for span, _ in _matches(text, re.Pattern.fullmatch, weekday)))


def find(text: str) -> slice | None:
    """Where a `plain` text has its longest mention of a period."""
    found = [slice(*match.span()) for _, match in _matches(text, re.Pattern.search, MONDAY)]
    return max(found, key=lambda place: place.stop - place.start, default=None)


def _matches(text: str, look: Callable, weekday: int) -> Iterator[tuple[Span, re.Match]]:
    for form, reader in _FORMS:
        if match := look(form, text):
            parts = {name: part for name, part in match.groupdict().items() if part}
            with suppress(ValueError):
                yield reader(parts | {"usual day": str(weekday)}), match


def settle(options: Sequence[Sequence[Span]]) -> list[list[Span]]:
    """Of each text's readings, keep those as long as periods that have only one reading."""
    lengths = {_length(spans[0]) for spans in options if len(spans) == 1}
    return [[s for s in spans if _length(s) in lengths] or list(spans) for spans in options]


def _length(span: Span) -> int:
    return min(round(span.days / 30.4), 12)
