"""Map layers with fixed colour scales."""

from typing import Any

import numpy as np

from spatial_dtr.report.pages import compact_shares

# ColorBrewer schemes (Cynthia Brewer) that readers with any colour blindness can tell apart.
BLUES = ("#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b")
BROWNS = ("#ffffe5", "#fee391", "#fe9929", "#cc4c02", "#662506")
PURPLES = ("#fcfbfd", "#dadaeb", "#9e9ac8", "#6a51a3", "#3f007d")
TEAL_TO_BROWN = ("#01665e", "#80cdc1", "#f5f5f5", "#dfc27d", "#8c510a")

_ROUND_TOPS = (
    np.array([0.004, 0.01, 0.04, 0.1, 0.2, 0.4, 1, 2, 4, 8, 12, 16, 20, 40, 60, 80, 100]) / 100
)


def round_top(*shares: np.ndarray | float) -> float:
    """The least end of a scale that holds all `shares` and has round quarters."""
    highest = max(float(np.max(values)) for values in shares)
    return float(_ROUND_TOPS[np.searchsorted(_ROUND_TOPS[:-1], highest - 1e-6)])


def layer(
    values: np.ndarray, low: float, high: float, colours: tuple[str, ...], unit: str = "percent"
) -> dict[str, Any]:
    """`values` are [years, zones], or [zones] if they do not follow the year slider."""
    return {
        "values": compact_shares(np.atleast_2d(values)),
        "yearly": values.ndim == 2,
        "range": [low, high],
        "colours": colours,
        "unit": unit,
    }
