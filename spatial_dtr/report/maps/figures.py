"""The figures that the zone browser (templates/zones.js) shows on maps, in its table and panel."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spatial_dtr.report.pages import compact

Figure = dict[str, Any]


def figure(label: str, values: ArrayLike, unit: str, **more: Any) -> Figure:
    """One value for each zone, under a `label`. The page adds the year to a yearly one's label.

    Args:
        values: [years, zones], or [zones] if they do not follow the year slider.
        unit: A key of UNITS in page.js. The unit "text" takes strings.
        more: A `scale` from `layers.ramp` for a map, or the keys of the figures that are the
            ends of its `interval`.
    """
    rows = np.atleast_2d(np.asarray(values, object if unit == "text" else None))
    listed = rows.tolist() if unit == "text" else compact(rows)
    return {"label": label, "unit": unit, "yearly": np.ndim(values) == 2, "values": listed, **more}


def pending(label: str, unit: str) -> Figure:
    """A figure that is still being worked out."""
    return {"label": label, "unit": unit, "yearly": False, "pending": True}
