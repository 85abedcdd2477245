"""Periods among other words: in headers and in the names of files."""

import unicodedata
from collections.abc import Sequence

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.publishers.periods.calendars import CONVERT, NEPALI_YEARS, has_nepali_month
from spatial_dtr.inputs.publishers.periods.forms import find, plain, readings, settle
from spatial_dtr.inputs.publishers.periods.spans import Span
from spatial_dtr.inputs.publishers.periods.steps import spans_of_dates

_JOINERS = " \t\n\xa0_.,:;/|-\N{EN DASH}\N{EM DASH}"
_LONGEST = 371  # days in a year of 53 weeks


def span_in(text: str) -> tuple[Span | None, str]:
    """The period that `text` names, if any, and the rest of the text as it is written."""
    return spans_in([text])[0]


def spans_in(texts: Sequence[str], source: str = "") -> list[tuple[Span | None, str]]:
    """As `span_in`, for all the headers of the file `source`, which settle each other.

    They tell whether 2011-12 is a month or two years, and whether dates are weeks or months.
    """
    split = [_split(text, source) for text in texts]
    options = settle([spans for spans, _ in split])
    days = [spans[0].start for spans in options if spans and spans[0].days == 1]
    dated = dict(zip(days, spans_of_dates(days), strict=True))
    chosen = [spans[0] if spans else None for spans in options]
    chosen = [dated[span.start] if span and span.days == 1 else span for span in chosen]
    return [(span, rest) for span, (_, rest) in zip(chosen, split, strict=True)]


def _split(text: str, source: str) -> tuple[list[Span], str]:
    written = unicodedata.normalize("NFC", text).strip()
    folded = plain(written)
    place = find(folded)
    spans = [span for span in readings(folded[place]) if span.days <= _LONGEST] if place else []
    if place is None or not spans:
        return [], text
    if spans[0].year in NEPALI_YEARS and (spans[0].days < 365 or has_nepali_month(folded)):
        raise InputError(
            f"{source}{': ' * bool(source)}{text!r} is a period of the Nepali calendar. {CONVERT}"
        )
    return spans, _joined(written[: place.start], written[place.stop :])


def _joined(before: str, after: str) -> str:
    """The text on both sides of a period, less the marks and brackets that only set it off."""
    if before.rstrip()[-1:] + after.lstrip()[:1] in ("()", "[]"):
        before, after = before.rstrip()[:-1], after.lstrip()[1:]
    is_minus = before.endswith("- ") and before[-3:-2].isalnum()  # as in "RDT- 2019"
    before, after = before if is_minus else before.rstrip(_JOINERS), after.lstrip(_JOINERS)
    gap = "" if before.endswith(("(", "[")) or after.startswith((")", "]")) else " "
    return f"{before.rstrip()}{gap}{after}".strip()
