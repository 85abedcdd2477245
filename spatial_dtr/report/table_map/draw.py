"""A map of any column of any table of zones."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.storage import PathLike, result_file
from spatial_dtr.inputs.lookup import files_of, labelled, source
from spatial_dtr.inputs.zones import has_shapes, tidy_zones
from spatial_dtr.report.destinations import check_file
from spatial_dtr.report.maps.outlines import outlines
from spatial_dtr.report.table_map.choropleth import Choropleth, choropleth
from spatial_dtr.report.table_map.scales import NO_DATA_COLOUR

SUFFIXES = (".html", ".png", ".svg", ".pdf")
TILE_SERVER = "https://basemaps.cartocdn.com"
KEY_VARIABLE = "CARTO_API_KEY"


def draw_map(
    table: pd.DataFrame,
    zones: pd.DataFrame,
    column: str,
    out: PathLike,
    *,
    id_column: str | None = None,
    zone_column: str | None = None,
    where: Mapping[str, object] | None = None,
    year: int | None = None,
    unit: str | None = None,
    title: str | None = None,
    basemap: bool = False,
    synthetic: bool = False,
) -> list[str]:
    """Map one column of a table, and return notes on what was assumed or is missing.

    Args:
        table: One row for each zone or, with a column `year`, for each zone and year.
        zones: A GeoDataFrame of the zones' shapes.
        column: The column to map: proportions, signed values, counts or text.
        out: The file to write: .html (one offline page), .png, .svg or .pdf.
        id_column: The column of ids in `zones`. By default it is found, as `prepare` finds it.
        zone_column: The column of zone ids or names in `table`. By default `zone_id`, or else
            the column that matches the most zones.
        where: Keep only the rows with these values, as in {"scenario": "base"}.
        year: Draw this year alone, on the scale of all years.
        unit: "percent", "number" or "category", or the column's unit, as in
            "prevalence=percent". By default it follows the header and the values.
        title: The heading. By default, the column's name.
        basemap: Draw the page over CARTO's web map. That needs a connection, and your key in the
            environment variable CARTO_API_KEY. The key is written into the page.
        synthetic: Label the map as synthetic, as a column `source` that says so also does.
    """
    out = Path(out)
    check_map_file(out, files_of(table, zones), basemap)
    options: dict[str, Any] = {"id_column": id_column, "zone_column": zone_column, "where": where}
    options |= {"year": year, "unit": unit, "title": title, "synthetic": synthetic}
    drawing, notes = table_drawing(table, zones, column, **options)
    if basemap and drawing.zones.crs is None:
        raise InputError(
            f"{source(drawing.zones)} has no coordinate system, so it cannot be placed on a "
            "basemap. Set one, or drop --basemap."
        )
    with result_file(out) as staged:
        if out.suffix.lower() == ".html":
            staged.write_text(_page(drawing, basemap), encoding="utf-8")
        else:
            from spatial_dtr.report.table_map.pictures import write_picture

            write_picture(drawing, staged)
    return notes


def table_drawing(
    table: pd.DataFrame, zones: pd.DataFrame, column: str, **options: Any
) -> tuple[Choropleth, list[str]]:
    """What a map shows, and the notes on it. The `options` are those of `choropleth`."""
    table = labelled(table, "the table")
    shapes, notes = tidy_zones(zones, options["id_column"], tables=[table])
    if not has_shapes(shapes):
        raise InputError(f"{source(shapes)} has no shapes. Give the zones' boundaries.")
    notes += table.attrs.get("notes", ())
    return choropleth(table, shapes, column, notes, **options), notes


def check_map_file(out: Path, inputs: Iterable[PathLike], basemap: bool) -> None:
    """Refuse an `out` of an unknown format, or one that would replace an input or a result."""
    if out.suffix.lower() not in SUFFIXES or out.is_dir():
        raise InputError(f"--out is {out}. Name a file that ends in .html, .png, .svg or .pdf.")
    if basemap and out.suffix.lower() != ".html":
        raise InputError("Only a page can have a basemap. Drop --basemap, or write an .html file.")
    if basemap and not _tile_key():
        raise InputError(
            "The basemap is CARTO's, which requires a key. Ask for one at "
            "https://carto.com/basemaps/apikey/ and put it in the environment variable "
            f"{KEY_VARIABLE}, or drop --basemap."
        )
    check_file(out, inputs)


def _tile_key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip(' "')  # Windows' `set` keeps quotes


def _page(drawing: Choropleth, basemap: bool) -> str:
    from spatial_dtr.report.maps.folium_page import map_page

    zones = drawing.zones
    atlas = {
        "ids": zones.index.tolist(),
        "names": list(zones.get("name", zones.index)),
        "outlines": outlines(zones.geometry),
        "frames": [frame._asdict() | {"gaps": frame.gaps} for frame in drawing.frames],
        "unit": drawing.scale.unit,
        "noData": NO_DATA_COLOUR,
    }
    tiles = {"server": TILE_SERVER, "key": _tile_key()} if basemap else None
    return map_page("table_map/map.html", drawing=drawing, atlas=atlas, tiles=tiles)
