"""Reading the zones and their attributes. Geographic libraries load only when shapes do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.paths import split_sheet
from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.storage import PathLike
from spatial_dtr.inputs.attributes import one_spelling_each, plain_attributes, zone_rows
from spatial_dtr.inputs.columns import counts, texts
from spatial_dtr.inputs.lookup import find_column, labelled, short_source, source
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.tables import SUFFIXES, read_table
from spatial_dtr.inputs.undecided import UndecidedError
from spatial_dtr.inputs.zone_keys import ZoneKeys, choose_keys, names_found

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

MAX_ZONES = 200_000
MAX_CELLS = 10_000_000  # zones times years


def read_zones(
    path: PathLike, layer: str | None = None, tables: Sequence[pd.DataFrame] = ()
) -> GeoDataFrame:
    """Read any vector format that GDAL knows, zipped or not. `attrs["source"]` names the file.

    The `layer` is by default the only one with areas, or else the one whose zones the `tables`
    name. Each level of a DHIS2 hierarchy is a layer, as in "level 3". A CSV file, a workbook or
    a layer without shapes gives a plain DataFrame.
    """
    path = Path(path)
    if is_table(path):
        return read_table(path, sheet=layer)
    from spatial_dtr.inputs.zone_files import read_layers

    layers = read_layers(path, layer, check_zone_count)
    chosen = _choose_layer(layers, path, layer, tables)
    zones, others = layers[chosen], [name for name in layers if name != chosen]
    notes = list(zones.attrs.get("notes", ()))
    if others and layer is None:
        notes.append(
            phrase(
                "{source}: the layer {layer} was read, in place of {others}.",
                source=path.name,
                layer=repr(chosen),
                others=some(others),
            )
        )
    zones.attrs = {"source": str(path), "notes": tuple(notes)}
    return zones


def is_table(path: PathLike) -> bool:
    """Whether `path` names a CSV file, a workbook or the like, and so has no shapes."""
    return split_sheet(path)[0].suffix.lower() in SUFFIXES


def _choose_layer(
    layers: dict[str, GeoDataFrame], path: Path, layer: str | None, tables: Sequence[pd.DataFrame]
) -> str:
    if layer in layers:
        return str(layer)
    if layer is None:
        best = [name for name, zones in layers.items() if _has_areas(zones)] or list(layers)
        if len(best) > 1:
            found = {name: names_found(plain_attributes(layers[name], []), tables) for name in best}
            best = [name for name in best if found[name] > max(1, len(layers[name]) / 2)]
            best = [name for name in best if found[name] == max(map(found.__getitem__, best))]
        if len(best) == 1:
            return best[0]
    problem = f"has {len(layers)} layers" if layer is None else f"has no layer {layer!r}"
    message = f"{path} {problem}. Choose one with --layer, from {some(layers, 20)}."
    raise UndecidedError(message, "layer", "", list(layers), file=str(path))


def _has_areas(zones: GeoDataFrame) -> bool:
    return has_shapes(zones) and bool(zones.geom_type.str.contains("Polygon|Collection").any())


def check_zone_count(count: int, name: str) -> None:
    """Refuse more than `MAX_ZONES` zones in the file or table called `name`."""
    if count > MAX_ZONES:
        raise InputError(
            f"{name} has {count:,} zones, over the limit of {MAX_ZONES:,}. Use larger zones."
        )


def tidy_zones(
    zones: pd.DataFrame,
    id_column: str | None = None,
    columns: Mapping[str, str] | None = None,
    tables: Sequence[pd.DataFrame] = (),
) -> tuple[GeoDataFrame, list[str]]:
    """The zones indexed and sorted by text id, and notes on what was chosen, repaired or assumed.

    `name` and `parent` are text and `population` a float, NaN where unknown, if the zones have
    them. `columns` maps those three names to the user's. Ids, names and parents that are not given
    are found by their headers, or by the values in `tables`; `attrs["keys"]` has the choice.
    Shapes come back valid and in EPSG:4326, from -180 to 180, or with no coordinate system if
    theirs is unknown. A plain DataFrame stays one.
    """
    zones, columns = labelled(zones, phrase("the zones table")), columns or {}
    if zones.empty:
        raise InputError(f"{source(zones)} has no zones. Check the file and the layer.")
    check_zone_count(len(zones), source(zones))
    notes = list(zones.attrs.pop("notes", ()))
    zones = plain_attributes(zones, notes)
    if not has_shapes(zones):
        zones = zone_rows(zones, notes)
    keys = choose_keys(zones, tables, id_column, columns)
    if keys.parent:
        zones = one_spelling_each(zones, keys.parent, notes)
    tidy = _with_population(_keyed(zones, keys), columns.get("population", "population"))
    if has_shapes(tidy):
        from spatial_dtr.inputs.shapes import tidy_shapes

        tidy = tidy_shapes(tidy, notes)
    tidy.attrs |= {"source": zones.attrs["source"], "keys": keys}
    return tidy, notes + keys.notes(short_source(zones))


def with_province(zones: pd.DataFrame) -> pd.DataFrame:
    """The zones with a column `province`, copied from `parent` if they have only that."""
    parent = None if find_column(zones, "province") else find_column(zones, "parent")
    return zones.assign(province=texts(zones, parent)) if parent else zones


def has_shapes(zones: pd.DataFrame) -> bool:
    """Whether `zones` is a GeoDataFrame with a geometry column."""
    return getattr(zones, "active_geometry_name", None) in list(zones.columns)


def _keyed(zones: pd.DataFrame, keys: ZoneKeys) -> pd.DataFrame:
    """Sorted by id, with `name` and `parent`. Other columns of those names become `original_`."""
    index = pd.Index(keys.ids(zones), name="id")
    chosen = {"id": keys.id, "name": keys.name, "parent": keys.parent}
    values = {ours: texts(zones, name) for ours, name in chosen.items() if name and ours != "id"}
    if "name" in values:
        values["name"] = np.where(values["name"] == "", index, values["name"])
    clashes = {name: ours for name in zones if (ours := loose_key(name)) in ("id", *values)}
    same = [name for name, ours in clashes.items() if chosen[ours] == name]
    renamed = {name: _unused(f"original_{name}", zones.columns) for name in clashes}
    others = zones.drop(columns=same).rename(columns=renamed).assign(**values)
    return others[list(dict.fromkeys([*values, *others]))].set_axis(index).sort_index()


def _unused(name: str, taken: pd.Index) -> str:
    return _unused(f"original_{name}", taken) if name in taken else name


def _with_population(zones: pd.DataFrame, name: str) -> pd.DataFrame:
    if (column := find_column(zones, name) or find_column(zones, "population")) is None:
        return zones
    renamed = zones.rename(columns={find_column(zones, "population"): "population"})
    return renamed.assign(population=counts(zones, column))
