"""A country's history by zone and year, read from tables and checked."""

from spatial_dtr.spatial.panel.build import DEFAULT_COVARIATES, build_panel, rebuild_panel
from spatial_dtr.spatial.panel.observations import Cases, Surveys
from spatial_dtr.spatial.panel.panel import Panel
from spatial_dtr.spatial.panel.populations import DEFAULT_GROWTH, Populations, Projection
from spatial_dtr.spatial.panel.use_rate import DEFAULT_USE_RATE

__all__ = [
    "DEFAULT_COVARIATES",
    "DEFAULT_GROWTH",
    "DEFAULT_USE_RATE",
    "Cases",
    "Panel",
    "Populations",
    "Projection",
    "Surveys",
    "build_panel",
    "rebuild_panel",
]
