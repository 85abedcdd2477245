"""Write zones and their values as a GeoPackage."""

import warnings
from io import BytesIO
from itertools import count
from pathlib import Path

import pandas as pd
import pyogrio


def write_geopackage(layer: pd.DataFrame, path: Path) -> None:
    """Write one layer, which is a plain table if `layer` has no shapes."""
    # Made in memory, because GDAL does not report a full disk as an OSError.
    data = BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.write_dataframe(
            _with_distinct_headers(layer), data, path.stem, "GPKG", promote_to_multi=True
        )
    path.write_bytes(data.getvalue())


def _with_distinct_headers(layer: pd.DataFrame) -> pd.DataFrame:
    """A GeoPackage ignores letter case, and keeps two names for itself: Type, TYPE gives TYPE_2."""
    taken, given, renamed = {"fid", "geom"}, {name.lower() for name in layer.columns}, {}
    for name in layer.columns:
        if name.lower() in taken:
            numbered = (f"{name}_{number}" for number in count(2))
            renamed[name] = next(x for x in numbered if x.lower() not in taken | given)
        taken.add(renamed.get(name, name).lower())
    return layer.rename(columns=renamed)
