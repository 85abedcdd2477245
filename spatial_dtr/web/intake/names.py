"""The name under which a dropped file is kept, and the kind of file that its suffix promises."""

import re
import unicodedata
from pathlib import PurePosixPath
from typing import Literal

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import phrase

Kind = Literal["shapes", "raster", "table", "weights", "study", "priors", "archive", "spare"]

MAX_NAME = 120  # bytes, which leaves room for the folders within Windows' 260
SHAPEFILE = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "shapes": (".gpkg", ".geojson", ".json", ".topojson", *SHAPEFILE),
    "raster": (".tif", ".tiff"),
    "table": (".csv", ".tsv", ".txt", ".dta", ".gz", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "weights": (".gal", ".gwt"),
    "study": (".toml",),
    "archive": (".zip",),
    # Indexes and notes that GIS programs leave beside a shapefile.
    "spare": (".sbn", ".sbx", ".qix", ".qpj", ".qmd", ".shp.xml"),
}
_PATH = re.compile(r"[/\\]|^[A-Za-z]:")
# What Windows forbids, what our readers take for a sheet or a pattern, and what GDAL takes for
# an archive's member or for an index of other files.
_SPECIAL = re.compile(r'[<>:"|?*#\[\]!;]|\.(?=(?:gti|gdalg)\.)', re.IGNORECASE)
_RESERVED = re.compile(r"[.~]|(?:con|prn|aux|nul|com\w|lpt\w|conin\$|conout\$) *\.", re.IGNORECASE)


def kept_name(given: str) -> str:
    """A name that every system and reader takes for one plain file. A path is refused."""
    name = unicodedata.normalize("NFC", given).strip()
    if _PATH.search(name) or any(unicodedata.category(each) in ("Cc", "Cf") for each in name):
        raise InputError(
            phrase("{name!r} is not the plain name of a file. Rename the file.", name=name[:200])
        )
    if len(name.encode()) > MAX_NAME:
        raise InputError(
            phrase(
                "The name {name!r} is over the limit of {limit} characters. Shorten it.",
                name=name[:200],
                limit=MAX_NAME,
            )
        )
    return "_" * bool(_RESERVED.match(name)) + _SPECIAL.sub("_", name)


def kind_of(name: str) -> Kind | None:
    """What a file of this name should hold, or None if the page takes no such file."""
    return next((kind for kind, ends in _SUFFIXES.items() if name.lower().endswith(ends)), None)


def require_kind(name: str) -> Kind:
    if kind := kind_of(name):
        return kind
    raise InputError(
        phrase(
            "{name} is not a kind of file that the page reads. Give boundaries as a GeoPackage, "
            "GeoJSON or a shapefile, tables as CSV files or workbooks, and rasters as GeoTIFFs.",
            name=name,
        )
    )


def group_of(name: str) -> str:
    """What the files that are used together share: a shapefile's parts, or a raster's years."""
    path = PurePosixPath(name)
    if path.suffix.lower() in SHAPEFILE:
        return f"{path.stem.casefold()}.shp"
    return re.sub(r"\d+", "#", name) if kind_of(name) == "raster" else name


def require_whole(group: str, names: list[str]) -> None:
    """Refuse a shapefile that lacks a part. GDAL would open a lone part as whatever it holds."""
    suffixes = {PurePosixPath(name).suffix.lower() for name in names}
    if group.endswith(".shp") and (lacking := [x for x in SHAPEFILE[:3] if x not in suffixes]):
        raise InputError(
            phrase(
                "{name} is part of a shapefile. Drop its other parts too: {suffixes:, }.",
                name=names[0],
                suffixes=[*lacking, *[".prj"] * (".prj" not in suffixes)],
            )
        )
