"""Recognising the Malaria Atlas Project's files, whose prevalence is a model's map."""

import re
from pathlib import Path

import pandas as pd

from spatial_dtr.inputs.lookup import find_column

_LAYOUTS = (
    ("ISO3", "National Unit", "Name", "Admin Level", "Metric", "Units", "Year", "Value"),
    ("ISO", "Admn_Level", "Name_0", "ID_0", "Code_0", "Type_0", "Source", "Year"),
)
# Its rasters have no metadata, but start with the release: 202406_Global_Pf_Parasite_Rate_BFA_2000.
_RASTER = re.compile(r"20\d\d(\d\d)?_(GBD\d+_)?Global_(Pf_Parasite_Rate|PfPR)_.*")


def is_atlas_table(table: pd.DataFrame) -> bool:
    """Whether the table has every header of the portal's exports, or of its tables by continent."""
    return any(all(find_column(table, name) for name in layout) for layout in _LAYOUTS)


def is_atlas_raster(path: Path) -> bool:
    return bool(_RASTER.fullmatch(path.stem))
