"""How pages write numbers. Each is rounded once, and as Excel would round it."""

import math
from collections.abc import Callable, Iterable
from decimal import ROUND_HALF_UP, Context, Decimal

EXCEL_DIGITS = 15
_HALVES_AWAY = Context(prec=400, rounding=ROUND_HALF_UP)  # room for any float's digits


def rounded(value: float, digits: int = 0) -> float:
    """To so many decimals, with halves away from zero: 0.125 gives 0.13, and 2.675 gives 2.68."""
    if not math.isfinite(value):
        return value
    written = Decimal(f"{value:.{EXCEL_DIGITS}g}")
    return float(_HALVES_AWAY.quantize(written, Decimal(1).scaleb(-digits)))


def number(value: float, digits: int = 0) -> str:
    """With thousands marked, a true minus sign, and no sign on zero."""
    return f"{rounded(value, digits):z,.{digits}f}".replace("-", "\N{MINUS SIGN}")


def percent(share: float, digits: int = 0) -> str:
    return number(100 * share, digits) + "%"


def prevalence(share: float, digits: int = 1) -> str:
    """In percent, and to two significant digits if it is low. Below 0.001% the model ends."""
    if 0 < share < 1e-5:
        return "<" + percent(1e-5, 3)
    return percent(share, max(digits, decimals(100 * share, 2)))


def points(difference: float) -> str:
    """A difference of shares in percentage points, with further digits when it is small."""
    return number(100 * difference, point_decimals(difference))


def point_decimals(difference: float) -> int:
    size = abs(difference)
    return 2 if size >= 1e-3 else decimals(100 * size, 2) if 1e-8 <= size < 1e-5 else 3


def chance(share: float) -> str:
    """A share of random draws, which can never show certainty."""
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else percent(share)


def roughly(count: float, significant: int = 2) -> str:
    """A whole number, to so many significant digits."""
    return number(rounded(count, min(_last_place(count, significant), 0)))


def counted(count: float) -> str:
    """Of cases or deaths: to three significant digits, and with a decimal where there are few."""
    return roughly(count, 3) if abs(count) >= 9.95 else precisely(rounded(count, 1))


def scale_of(amount: float) -> int:
    """The power of a thousand in which an amount is easiest to read."""
    return next((size for size in (10**9, 10**6) if abs(amount) >= size), 1)


def decimals(size: float, significant: int = 3) -> int:
    """How many decimals show a number of this size to `significant` digits."""
    return max(0, _last_place(size, significant))


def _last_place(size: float, significant: int) -> int:
    """Of the last significant digit: 1 for tenths, and -1 for tens."""
    if size == 0 or not math.isfinite(size):
        return 0
    return significant - 1 - math.floor(math.log10(abs(size)))


def measure(value: float, like: Iterable[float] = (), significant: int = 3) -> str:
    """On any scale, with the decimals that suit the largest of it and `like`. Unknown is a dash."""
    if not math.isfinite(value):
        return "\N{EN DASH}"
    size = max(abs(each) for each in (value, *like) if math.isfinite(each))
    return number(value, decimals(size, significant))


def precisely(value: float) -> str:
    """For a reader to calculate with: to seven significant digits, less trailing zeros."""
    text = number(value, decimals(value, 7))
    return text.rstrip("0").rstrip(".") if "." in text else text


def short(value: float) -> str:
    """To two decimals, less trailing zeros."""
    return precisely(rounded(value, 2))


FILTERS: dict[str, Callable[..., str | int]] = {
    function.__name__: function
    for function in (
        *(number, percent, prevalence, points, chance, roughly, counted),
        *(scale_of, measure, precisely, short),
    )
}
