"""Map layers with fixed colour scales, and the folium page that shows them."""

from typing import Any

import folium
import numpy as np
from markupsafe import Markup

from spatial_dtr.report.pages import compact, render

# ColorBrewer schemes (Cynthia Brewer) that readers with any colour blindness can tell apart.
BLUES = ("#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b")
BROWNS = ("#ffffe5", "#fee391", "#fe9929", "#cc4c02", "#662506")
PURPLES = ("#fcfbfd", "#dadaeb", "#9e9ac8", "#6a51a3", "#3f007d")
TEAL_TO_BROWN = ("#01665e", "#80cdc1", "#f5f5f5", "#dfc27d", "#8c510a")

_ROUND_TOPS = np.array([0.4, 1, 2, 4, 8, 12, 16, 20, 40, 60, 80, 100]) / 100


def round_top(*shares: np.ndarray | float) -> float:
    """The least end of a scale that holds all `shares` and has round quarters."""
    highest = max(float(np.max(values)) for values in shares)
    return float(_ROUND_TOPS[np.searchsorted(_ROUND_TOPS[:-1], highest - 1e-6)])


def layer(
    values: np.ndarray, low: float, high: float, colours: tuple[str, ...], unit: str = "percent"
) -> dict[str, Any]:
    """`values` are [years, zones], or [zones] if they do not follow the year slider."""
    return {
        "values": compact(np.atleast_2d(values)),
        "yearly": values.ndim == 2,
        "range": [low, high],
        "colours": colours,
        "unit": unit,
    }


class _OfflineMap(folium.Map):
    """Links to nothing: the page carries Leaflet itself."""

    default_js: list[tuple[str, str]] = []  # noqa: RUF012
    default_css: list[tuple[str, str]] = []  # noqa: RUF012
    glyphicons_css = ""

    def get_name(self) -> str:
        return "zone_map"


def map_page(template: str, **context: Any) -> str:
    """Fill a template around an empty folium map, which its scripts know as `zone_map`.

    Users' text never passes through folium, which would read it as a template.
    """
    figure: Any = _OfflineMap(tiles=None, zoom_snap=0, attribution_control=False).get_root()
    figure.render()
    parts = {name: Markup(getattr(figure, name).render()) for name in ("header", "html", "script")}
    return render(template, folium=parts, **context)
