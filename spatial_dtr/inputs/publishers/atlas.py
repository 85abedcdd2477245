"""Recognising the Malaria Atlas Project's files, whose prevalence is a model's map."""

import re
from pathlib import Path

import pandas as pd

from spatial_dtr.inputs.lookup import find_column

_LAYOUTS = (
    ("ISO3", "National Unit", "Name", "Admin Level", "Metric", "Units", "Year", "Value"),
    ("ISO", "Admn_Level", "Name_0", "ID_0", "Code_0", "Type_0", "Source", "Year"),
)
# Its rasters have no metadata, but name the release: 202406_Global_Pf_Parasite_Rate_BFA_2000.
_RELEASE = r"(?<!\d)20\d\d(\d\d)?_(GBD\d+_)?(Global|Africa)_"
_PREVALENCE = re.compile(rf"{_RELEASE}(Pf_Parasite_Rate|PfPR)|PfPR_r?(mean|median)_Global_admin0")
_NETS = re.compile(rf"{_RELEASE}(Insecticide_Treated_Net|ITN)_")
_MOST_BANDS = 4


def is_atlas_table(table: pd.DataFrame) -> bool:
    """Whether the table has every header of the portal's exports, or of its tables by continent."""
    return any(all(find_column(table, name) for name in layout) for layout in _LAYOUTS)


def is_atlas_raster(path: Path) -> bool:
    """Whether the file is named as the Project's maps of prevalence are."""
    return bool(_PREVALENCE.search(path.stem))


def has_atlas_bands(path: Path, bands: int) -> bool:
    """Whether the file has the Project's layout: the estimate, and then its interval and a mask."""
    return bands <= _MOST_BANDS and (is_atlas_raster(path) or bool(_NETS.search(path.stem)))
