"""The zones as `prepare` writes them, and their parents from a second file of boundaries."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from geopandas import GeoDataFrame

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.lookup import labelled, require_column, short_source, source
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.sources import Source
from spatial_dtr.inputs.zones import has_shapes, is_table, read_zones, tidy_zones


def read_layer(
    zones: Source, layer: str | None, tables: Sequence[pd.DataFrame], log: Log
) -> GeoDataFrame:
    """The zones in `layer`: by default the only one with shapes, or the one the tables name."""
    if isinstance(zones, pd.DataFrame):
        return labelled(zones, "the zones table")
    found = read_zones(zones, layer, tables)
    log.quote(found.attrs.pop("notes", ()))
    return found


def standard_zones(
    zones: pd.DataFrame,
    tables: Sequence[pd.DataFrame],
    log: Log,
    id_column: str | None = None,
    name_column: str | None = None,
    parent_column: str | None = None,
) -> GeoDataFrame:
    """The zones sorted by `id`, with `name`, `parent` if known, other columns and any shapes."""
    named = {"name": name_column, "parent": parent_column}
    columns = {ours: require_column(zones, theirs) for ours, theirs in named.items() if theirs}
    tidy, notes = tidy_zones(zones, id_column, columns, tables)
    keys, file = tidy.attrs.pop("keys"), short_source(zones)
    log.each("zone_columns", file, keys.chosen)
    log.quote(note for note in notes if note not in keys.notes(file))
    if "name" not in tidy.columns:
        tidy.insert(0, "name", tidy.index)
    log.each("invalid_shapes", file, tidy["name"][list(tidy.attrs.pop("repaired", ()))])
    return tidy.drop(columns="fid", errors="ignore").reset_index()


def file_above(zones: Source) -> Path | None:
    """The publisher's file of the level above, such as ADM1 beside ADM2, if it is there."""
    if isinstance(zones, pd.DataFrame) or is_table(zones):
        return None
    path = Path(zones)
    name = re.sub(r"(?i)(adm)([2-9])", lambda found: f"{found[1]}{int(found[2]) - 1}", path.name)
    return path.with_name(name) if name != path.name and path.with_name(name).is_file() else None


def with_parents(zones: GeoDataFrame, parents: GeoDataFrame, log: Log) -> GeoDataFrame:
    """Give each zone the name and id of the parent that holds most of its area."""
    for each in (zones, parents):
        if not has_shapes(each):
            raise InputError(
                f"{source(each)} has no shapes, so --parents cannot place the zones. Give the "
                "zones a column province instead."
            )
    own, above = zones.geometry.to_numpy(), parents.geometry.to_numpy()
    zone, parent = shapely.STRtree(above).query(own, predicate="intersects")
    share = shapely.area(shapely.intersection(own[zone], above[parent])) / shapely.area(own[zone])
    pairs = pd.DataFrame({"parent": parent, "share": share}, index=zone).sort_values("share")
    best = pairs[pairs["share"] > 0.01].groupby(level=0).last().reindex(range(len(zones)))
    log.add("parents", short_source(parents))
    log.each("split_zones", short_source(parents), zones["name"][~(best["share"] > 0.8)])
    place = best["parent"].fillna(-1).to_numpy(int)
    return zones.assign(
        parent=np.append(parents["name"].to_numpy(), "")[place],
        parent_id=np.append(parents["id"].to_numpy(), "")[place],
    )
