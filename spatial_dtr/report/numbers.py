"""How pages write numbers."""

from collections.abc import Callable


def number(value: float, digits: int = 0) -> str:
    """With thousands marked, a true minus sign, and no sign on zero."""
    return f"{value:z,.{digits}f}".replace("-", "\N{MINUS SIGN}")


def percent(share: float, digits: int = 0) -> str:
    return number(100 * share, digits) + "%"


def points(difference: float) -> str:
    """A difference of shares in percentage points, with a further digit when it is small."""
    return number(100 * difference, 2 if abs(difference) >= 0.001 else 3)


def chance(share: float) -> str:
    """A share of random draws, which can never show certainty."""
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else percent(share)


def roughly(count: float) -> str:
    """To two significant digits."""
    return number(float(f"{count:.2g}"))


FILTERS: dict[str, Callable[..., str]] = {
    function.__name__: function for function in (number, percent, points, chance, roughly)
}
