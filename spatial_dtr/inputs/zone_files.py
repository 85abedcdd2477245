"""The layers of a file of boundaries, as GDAL reads them, and what is wrong if it cannot."""

import json
import warnings
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

import pandas as pd
import pyogrio
from geopandas import GeoDataFrame
from pyogrio.errors import DataLayerError, DataSourceError

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.hierarchy import levels

MAX_UNZIPPED = 4_000_000_000  # bytes
_PARTS = (".shp", ".shx", ".dbf")


def read_layers(
    path: Path, layer: str | None, check_count: Callable[[int, str], None]
) -> dict[str, GeoDataFrame]:
    """The file's layer called `layer` if there is one, or else all that may hold zones.

    `check_count` is given each layer's number of features and the file's name, before it is read.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    dataset = _dataset(path, layer)
    try:
        with warnings.catch_warnings(action="ignore"):  # `tidy_zones` reports on the shapes
            names = _layer_names(dataset, layer)
            layers = {name: _read(dataset, name, path, check_count) for name in names}
    except (DataSourceError, DataLayerError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path} cannot be read as a map of zones: it is damaged, or is of another kind. "
            "Download it again, or save it as a GeoPackage or GeoJSON."
        ) from error
    if not layers:
        raise InputError(f"{path} holds no map. Give a GeoPackage, GeoJSON or a shapefile.")
    if len(layers) > 1:
        return layers
    [(name, zones)] = layers.items()
    return levels(zones, name, path.name)


def _layer_names(dataset: str, layer: str | None) -> list[str]:
    kinds = dict(pyogrio.list_layers(dataset).tolist())
    if layer in kinds:
        return [str(layer)]
    drawn = [name for name, kind in kinds.items() if kind]
    areas = [name for name in drawn if "Point" not in kinds[name] and "Line" not in kinds[name]]
    return areas or drawn or list(kinds)


def _read(
    dataset: str, layer: str, path: Path, check_count: Callable[[int, str], None]
) -> GeoDataFrame:
    info = pyogrio.read_info(dataset, layer=layer)
    check_count(info["features"], str(path))
    zones = pyogrio.read_dataframe(dataset, layer=layer, fid_as_index=True, on_invalid="fix")
    if info["driver"] == "GeoJSON" and dataset == str(path) and path.suffix.lower() != ".zip":
        _require_features(path, len(zones))
    key = info["fid_column"]
    if key and key not in zones.columns:  # a GeoPackage's key column is often the id
        zones[key] = zones.index
    return zones.set_axis(pd.RangeIndex(1, len(zones) + 1))


def _require_features(path: Path, count: int) -> None:
    """GDAL passes over any member of a GeoJSON collection whose type is not "Feature"."""
    data = path.read_bytes()
    if data.count(b'"properties"') - data.count(b'"crs"') == count:  # as in any usual file
        return
    try:
        members = json.loads(data, object_hook=_without_shape, strict=False)["features"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return  # it is no plain collection, and GDAL has read it
    odd = (n for n, x in enumerate(members, 1) if type(x) is not dict or x.get("type") != "Feature")
    if len(members) > count and (place := next(odd, None)):
        raise InputError(
            f'{path}, feature {place}: it lacks "type": "Feature", so it cannot be read. Correct '
            "it, or export the file again."
        )


def _without_shape(member: dict[str, object]) -> dict[str, object]:
    return {key: member[key] for key in ("type", "features") if key in member}


def _dataset(path: Path, layer: str | None) -> str:
    """What GDAL should open: it does not look for shapefiles in an archive's folders."""
    if path.suffix.lower() == ".shp" and path.is_file():
        _require_parts(path, [each.name for each in path.parent.iterdir()], [path.name])
        _require_whole(path)
    if path.suffix.lower() != ".zip":
        return str(path)
    names = _archived(path)
    shapefiles = [name for name in names if name.lower().endswith(".shp")]
    wanted = [name for name in shapefiles if PurePosixPath(name).stem == layer] or shapefiles
    _require_parts(path, names, wanted or [x for x in names if x.lower().endswith(".shx")])
    folders = {name.rpartition("/")[0] for name in wanted}
    if len(folders) > 1:
        raise InputError(
            f"{path} has shapefiles in {some(sorted(folders))}. Unzip it, and pick one."
        )
    return f"/vsizip/{path.resolve().as_posix()}/{folders.pop()}" if folders else str(path)


def _archived(path: Path) -> list[str]:
    """The names of the files in an archive that is whole."""
    try:
        with zipfile.ZipFile(path) as archive:
            files = archive.infolist()
            if sum(each.file_size for each in files) > MAX_UNZIPPED:
                raise InputError(f"{path} holds over 4 GB. Unzip it, and give the zones' file.")
            if any(each.flag_bits & 1 for each in files):
                raise InputError(f"{path} has a password. Unzip it, and give the zones' file.")
            # GDAL also reads the Deflate64 that Windows writes, which Python cannot test.
            is_testable = all(each.compress_type <= zipfile.ZIP_DEFLATED for each in files)
            is_whole = not (is_testable and archive.testzip())
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError):
        is_whole = False
    if not is_whole:
        raise InputError(f"{path} is a damaged archive. Download or copy it again.")
    return [each.filename for each in files if not each.filename.startswith("__MACOSX")]


def _require_whole(path: Path) -> None:
    """GDAL reads what is lost from a .shp as empty shapes. Its header has its length, in words."""
    with path.open("rb") as file:
        length = 2 * int.from_bytes(file.read(28)[24:], "big")
    if path.stat().st_size < length:
        raise InputError(f"{path} is damaged: its end is missing. Download or copy it again.")


def _require_parts(path: Path, names: Sequence[str], shapefiles: Sequence[str]) -> None:
    """Refuse any of the `shapefiles` whose other parts are not among the files' `names`."""
    present = {name.lower() for name in names}
    for shapefile in shapefiles:
        stem = shapefile[:-4]
        if not (missing := [x for x in _PARTS if f"{stem}{x}".lower() not in present]):
            continue
        strays = [
            name
            for name in names
            if name[-4:].lower() in missing and f"{name[:-4]}.shp".lower() not in present
        ]
        hint = f" If that is {some(strays)}, rename it." if strays else ""
        raise InputError(
            f"{path}: {shapefile} has no {' or '.join(stem + x for x in missing)} beside it."
            f"{hint} A shapefile needs its .shp, .shx and .dbf files together, under one name."
        )
