"""The fixed colour scales of map layers."""

from collections import Counter
from typing import Any

import numpy as np

# ColorBrewer schemes (Cynthia Brewer) that readers with any colour blindness can tell apart.
BLUES = ("#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b")
BROWNS = ("#ffffe5", "#fee391", "#fe9929", "#cc4c02", "#662506")
PURPLES = ("#fcfbfd", "#dadaeb", "#9e9ac8", "#6a51a3", "#3f007d")
REDS = ("#fff5f0", "#fcbba1", "#fb6a4a", "#cb181d", "#67000d")
TEAL_TO_BROWN = ("#01665e", "#80cdc1", "#f5f5f5", "#dfc27d", "#8c510a")
# Okabe and Ito's, likewise, and a dark and a light grey.
DISTINCT = ("#0072b2", "#e69f00", "#56b4e9", "#009e73", "#f0e442", "#d55e00", "#cc79a7")
RARE, NONE = "#3c3c3c", "#fafafa"

_SHARES = 0.004, 0.01, 0.04, 0.1, 0.2, 0.4, 1, 2, 4, 8, 12, 16, 20, 40, 60, 80, 100
_ROUND_TOPS = np.array([*_SHARES, 120, 160, 200, 400, 800]) / 100  # a person can have many cases


def round_top(*shares: np.ndarray | float) -> float:
    """The least end of a scale that holds all `shares` and has round quarters."""
    highest = max(float(np.max(values)) for values in shares)
    return float(_ROUND_TOPS[np.searchsorted(_ROUND_TOPS[:-1], highest - 1e-6)])


def ramp(low: float, high: float, colours: tuple[str, ...]) -> dict[str, Any]:
    """The scale of a figure that is a number."""
    return {"range": [low, high], "colours": colours}


def categories(values: np.ndarray, none: str, rare: str) -> dict[str, Any]:
    """The scale of a figure that is text. The commonest `values` get a colour of their own.

    The rest share one, which the `key` calls `rare`. The value `none` is left pale.
    """
    found = [name for name, _ in Counter(values.ravel().tolist()).most_common()]
    named = [name for name in found if name != none]
    key = list(zip(named, DISTINCT, strict=False))
    key += [(rare, RARE)] * (len(named) > len(DISTINCT)) + [(none, NONE)] * (none in found)
    return {"key": key, "rare": RARE}
