"""A layer that holds several levels of a hierarchy and its facilities, as DHIS2's GeoJSON does."""

import numpy as np
import pandas as pd
import shapely
from geopandas import GeoDataFrame

from spatial_dtr.core.errors import some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.columns import texts


def levels(zones: GeoDataFrame, name: str, file: str) -> dict[str, GeoDataFrame]:
    """The layer called `name` less its facilities or, if its levels overlap, a layer for each."""
    if not isinstance(zones, GeoDataFrame):
        return {name: zones}
    shapes = zones.geometry.to_numpy()
    is_area = shapely.get_dimensions(shapes) == 2
    level = _text(zones, "level")
    is_facility = _facilities(shapes, is_area, level)
    kept = _with_parent_names(zones)[~is_facility]
    if is_facility.any():
        note = phrase(
            "{source}: facilities and other points were left out ({count:,}): {names}.",
            source=file,
            count=is_facility.sum(),
            names=some(_text(zones, "name")[is_facility], 3),
        )
        kept.attrs["notes"] = (note,)
    drawn = is_area & ~is_facility
    if not _overlap(shapes[drawn], level[drawn]):
        return {name: kept}
    level = level[~is_facility]
    return {f"level {each}": kept[level == each] for each in sorted(set(level))}


def _text(zones: GeoDataFrame, column: str) -> np.ndarray:
    """[features] a column as text; "" throughout if it is absent or nested."""
    if column in zones.columns and all(map(pd.api.types.is_scalar, zones[column])):
        return texts(zones, column)
    return np.full(len(zones), "", object)


def _facilities(shapes: np.ndarray, is_area: np.ndarray, level: np.ndarray) -> np.ndarray:
    """[features] those of a level that is mostly points; without levels, points within areas."""
    is_point = shapely.get_dimensions(shapes) == 0
    if not (is_point.any() and is_area.any()):
        return np.zeros(len(shapes), bool)
    if len(set(level)) > 1:
        excess = pd.Series(is_point.astype(int) - is_area).groupby(level).transform("sum")
        return excess.to_numpy() > 0
    inside, _ = shapely.STRtree(shapes[is_area]).query(shapes[is_point], predicate="within")
    return np.isin(np.arange(len(shapes)), np.flatnonzero(is_point)[inside])


def _overlap(areas: np.ndarray, level: np.ndarray) -> bool:
    """Whether most areas lie on one of another level. A column `level` may mean something else."""
    if len(set(level)) < 2:
        return False
    areas = shapely.make_valid(areas)
    inner, outer = shapely.STRtree(areas).query(shapely.point_on_surface(areas), "within")
    return 2 * len(set(inner[level[inner] != level[outer]])) > len(areas)


def _with_parent_names(zones: GeoDataFrame) -> GeoDataFrame:
    """DHIS2's `parent` is an id. Where the layer has that feature too, add its name."""
    names = dict(zip(_text(zones, "id"), _text(zones, "name"), strict=True)) | {"": ""}
    parents = [names.get(parent, "") for parent in _text(zones, "parent")]
    return zones.assign(parentName=parents) if any(parents) and "parentName" not in zones else zones
