"""How much of a fit rests on the country's own data, and how much on priors."""

from typing import Any

import numpy as np

from spatial_dtr.spatial.model.fit import Fit
from spatial_dtr.spatial.panel import Panel


def data_and_priors(panel: Panel, fit: Fit) -> dict[str, Any]:
    """The key of that name in summary.json."""
    is_reported, surveys, cases = ~np.isnan(panel.logit), panel.surveys, panel.cases
    is_modelled = is_reported & (False if panel.modelled is None else panel.modelled)
    areas = np.empty(0) if panel.coverage_area is None else panel.coverage_area
    return {
        "zone_reports": int(is_reported.sum()),
        "zone_reports_modelled": int(is_modelled.sum()),
        "area_surveys": 0 if surveys is None else len(surveys.year),
        "area_surveys_modelled": 0 if surveys is None else int(surveys.modelled.sum()),
        "case_counts": 0 if cases is None else int(np.sum(~np.isnan(cases.confirmed))),
        "coverage_areas": len(np.unique(areas[areas >= 0])),
        "zones_in_coverage_areas": int(np.sum(areas >= 0)),
        "own_share": fit.own_share,
        "learned_from": fit.learned_from,
    }
