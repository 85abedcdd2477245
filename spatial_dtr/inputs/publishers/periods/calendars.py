"""The months of the Gregorian and Ethiopian calendars, and the signs of other calendars."""

import re
from collections.abc import Iterable, Sequence

from spatial_dtr.inputs.publishers.periods.spans import Span, between, day_number

GREGORIAN_MONTHS = (  # English, French and Portuguese, without accents
    *("jan(?:uary|vier|v|eiro)?", "feb(?:ruary)?|fev(?:rier|r|ereiro)?", "mar(?:ch|s|co)?"),
    *("apr(?:il)?|a[vb]r(?:il)?", "may|maio?", "june?|juin|junho", "july?|juil(?:let)?|julho"),
    *("aug(?:ust)?|aout?|ago(?:sto)?", "sep(?:t|tember|tembre)?|set(?:embro)?"),
    *("oct(?:ober|obre)?|out(?:ubro)?", "nov(?:ember|embre|embro)?"),
    "dec(?:ember|embre)?|dez(?:embro)?",
)
ETHIOPIAN_MONTHS = (  # the Latin spellings vary mostly in their vowels
    *("m[ae]sk[ae]r[ae]m|መስከረም", "t[ei][kq][ei]?m[ei]?t|ጥቅምት", "h[ei]dar|[ኅህሕ]ዳር"),
    *("tah?[ei]?s+as+|ታ[ኅህሕ][ሣሳ][ሥስ]", "t[ei]r+|ጥር", "y[ae]k+atit|የካቲት", "m[ae]g+abit|መጋቢት"),
    *("mi[y]?az[iy]+a|ሚያዝያ", "g[ei]n?[mn]?bot|ግንቦት", "s[ae]n[ei]+|ሰኔ", "haml[ei]+|[ሐሀ]ምሌ"),
    *("n[ae]has+[ei]+|ነ[ሐሀ]ሴ", "p[ah]+gum[ei]+n?|ጳጉሜን?"),
)
ETHIOPIAN_ERA = r"e\.? ?c\.?|ዓ\.?ም\.?"
_NEPALI_MONTHS = (
    "[bv]aish?akh?a?|jes[ht]+a?|ash?a[dr]h?a?|s[h]?r?a[wu]a?n|bhad(?:ra|au)|as[hw]+in|asoj|kartik"
    "|man?gsh?ir|p[ao]ush?|magh|(?:f|ph)alg?un|chait(?:ra)?"
)
NEPALI_YEARS = range(2055, 2100)  # from 1998
_YEARS_OF = {
    "Persian or Islamic": range(1370, 1470),
    "Nepali": NEPALI_YEARS,
    "Thai": range(2530, 2600),
}
_FOUR_DIGITS = re.compile(r"(?<!\d)\d{4}")
CONVERT = "Export the periods in the Gregorian calendar, or give each as 2023-09-12 - 2023-10-11."


def month_number(name: str, months: Sequence[str] = GREGORIAN_MONTHS) -> int:
    return next(n for n, spellings in enumerate(months, 1) if re.fullmatch(spellings, name))


def ethiopian_months(year: int, first: int, last_year: int, last: int) -> Span:
    """From month `first` of `year` to month `last` of `last_year`, inclusive.

    There are twelve months of 30 days, and a thirteenth of 5, or of 6 in every fourth year.
    """
    end = min(_new_year(last_year) + 30 * last, _new_year(last_year + 1))
    return between(_new_year(year) + 30 * (first - 1), end)


def _new_year(year: int) -> int:
    """The year 2000 began on 12 September 2007."""
    return day_number(2007, 9, 12) + 365 * (year - 2000) + (year - 2000) // 4


def other_calendar(texts: Iterable[str]) -> str | None:
    """The calendar that is not read, if the years of all `texts` lie where only it has been."""
    years = {int(match[0]) for text in texts if (match := _FOUR_DIGITS.search(text))}
    return next((name for name, own in _YEARS_OF.items() if years and years <= set(own)), None)


def has_nepali_month(text: str) -> bool:
    return re.search(rf"\b(?:{_NEPALI_MONTHS})\b", text) is not None
