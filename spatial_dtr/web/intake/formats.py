"""Checking that a file is what its suffix says, before GDAL sees it.

GDAL chooses its reader by a file's content, and some of its readers open other files or the
network. Tables, weights and study files never reach it.
"""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import phrase
from spatial_dtr.web.intake.names import Kind, require_kind

_HEAD = 65_536  # bytes, far more than GDAL looks at
# Each has a zero byte, at which GDAL's search for another format's signature stops.
_SHAPE = (b"\0\0\x27\x0a",)
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_STARTS = {
    **{".shp": _SHAPE, ".shx": _SHAPE, ".tif": _TIFF, ".tiff": _TIFF},
    ".gpkg": (b"SQLite format 3\0",),
}
_INDIRECT = re.compile(rb"<(?:OGR|VRT|GDAL|(?:\w+:)?WFS_)|gdal_streamed_alg", re.IGNORECASE)
_SPATIAL_INDEX = re.compile(r'CREATE VIRTUAL TABLE (?:"[^"]*"|\w+) USING rtree ?\([\w, ]*\)', re.I)


def checked_kind(path: Path, name: str) -> Kind:
    """The kind of the file at `path`, which was dropped as `name`. A disguised one is refused."""
    kind, suffix = require_kind(name), Path(name).suffix.lower()
    with path.open("rb") as file:
        head = file.read(_HEAD)
    if not head and suffix != ".cpg":
        raise InputError(phrase("{name} is empty. Save or download it again.", name=name))
    if not head.startswith(_STARTS.get(suffix, b"")):
        raise _misnamed(name)
    if kind == "raster":
        _check_raster(path, name)
    elif _INDIRECT.search(head.partition(b"\0")[0]):
        raise indirect(name)
    elif suffix == ".gpkg":
        _check_geopackage(path, name)
    elif suffix.endswith("json"):
        return _json_kind(path, name)
    return kind


def indirect(name: str) -> InputError:
    return InputError(
        phrase(
            "{name} points to other files or to the network, which the page never opens. Save "
            "the data themselves as a GeoPackage or a GeoTIFF, and drop that.",
            name=name,
        )
    )


def _misnamed(name: str) -> InputError:
    return InputError(
        phrase(
            "{name} is damaged, or does not hold what its suffix says. Save or download it again.",
            name=name,
        )
    )


def _check_raster(path: Path, name: str) -> None:
    """A GeoTIFF's metadata can name any file or address as its overviews."""
    from spatial_dtr.inputs.publishers.rasters.pixels import opened

    try:
        with opened(path) as raster:
            has_links = bool(raster.tags(ns="OVERVIEWS"))
    except InputError:
        raise _misnamed(name) from None
    if has_links:
        raise indirect(name)


def _check_geopackage(path: Path, name: str) -> None:
    """A virtual table can read another file. Only spatial indexes are let through."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            tables = database.execute(
                "SELECT name, sql FROM sqlite_master WHERE type = 'table' COLLATE NOCASE"
            ).fetchall()
    except sqlite3.Error:
        raise _misnamed(name) from None
    stored = re.compile(r"CREATE TABLE\b", re.IGNORECASE)
    if not all(stored.match(str(sql)) or _SPATIAL_INDEX.fullmatch(str(sql)) for _, sql in tables):
        raise indirect(name)
    if "gpkg_contents" not in (table for table, _ in tables):
        raise _misnamed(name)


def _json_kind(path: Path, name: str) -> Kind:
    """Shapes, our own saved priors, or else a publisher's notes."""

    def outline(members: list[tuple[str, Any]]) -> dict[str, Any]:
        """An object without its lists, so that no coordinates stay in memory."""
        for key, value in members:
            if key.lower() == "crs" and _is_link(value):
                raise indirect(name)
        return {key: value for key, value in members if not isinstance(value, list)}

    try:
        text = path.read_text("utf-8-sig", errors="replace")
        top = json.loads(text, object_pairs_hook=outline, strict=False)
    except InputError:
        raise
    except (ValueError, RecursionError):
        raise _misnamed(name) from None
    if isinstance(top, dict) and top.get("type") in ("FeatureCollection", "Topology"):
        return "shapes"
    if Path(name).suffix.lower() != ".json":
        raise _misnamed(name)
    return "priors" if isinstance(top, dict) and "format_version" in top else "spare"


def _is_link(crs: Any) -> bool:
    """Whether a GeoJSON `crs` gives an address or a path in place of a code."""
    if not isinstance(crs, dict):
        return False
    text = re.sub(r"https?://www\.opengis\.net/def/crs/[\w./]+", "", json.dumps(crs))
    return bool(re.search(r'[/\\]|"(?:link|url|href)"', text, re.IGNORECASE))
