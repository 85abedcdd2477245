"""The `map` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spatial_dtr
from spatial_dtr.cli import flags
from spatial_dtr.cli.flags import DATA, flag
from spatial_dtr.core.errors import InputError

LOOK = "Look"


def draw(
    table: Annotated[Path, Argument(metavar="TABLE", help="A CSV or Excel table of zones.")],
    zones: Annotated[Path, flag(DATA, "Boundaries, in any GDAL format.", metavar="FILE")],
    column: Annotated[str, flag(DATA, "The column to map.", metavar="NAME")],
    out: Annotated[Path, Option(help="An .html, .png, .svg or .pdf file.", metavar="FILE")],
    where: Annotated[
        list[str] | None,
        flag(DATA, "Keep only these rows, as in scenario=base. Repeatable.", metavar="NAME=VALUE"),
    ] = None,
    year: Annotated[int | None, flag(DATA, "Draw this year alone.")] = None,
    id_column: flags.IdColumn = None,
    zone_column: Annotated[
        str | None, flag(DATA, "The table's column of zone ids or names.", metavar="COLUMN")
    ] = None,
    layer: flags.Layer = None,
    sheet: Annotated[str | None, flag(DATA, "The sheet of a workbook.", metavar="NAME")] = None,
    synthetic: flags.Synthetic = False,
    title: Annotated[str | None, flag(LOOK, "The map's title. Default: the column's name.")] = None,
    unit: Annotated[
        str | None,
        flag(
            LOOK,
            "A scale, or a unit, as in prevalence=percent.",
            metavar="percent|number|category",
        ),
    ] = None,
    basemap: Annotated[
        bool,
        flags.switch(
            LOOK, "Draw a page over a web map, with the key in CARTO_API_KEY.", "--basemap"
        ),
    ] = False,
) -> None:
    """Map a column of any table of zones, as a page or a picture."""
    from spatial_dtr.report.table_map.draw import check_map_file

    check_map_file(out, [table, zones], basemap)
    options = flags.given(
        id_column=id_column,
        zone_column=zone_column,
        where=_filters(where or []),
        year=year,
        unit=unit,
        title=title,
        basemap=basemap,
        synthetic=synthetic,
    )
    rows = spatial_dtr.read_table(table, sheet)
    shapes = spatial_dtr.read_zones(zones, layer, [rows])
    for note in spatial_dtr.draw_map(rows, shapes, column, out, **options):
        print(f"Note: {note}")
    print(f"Wrote {out}")


def _filters(pairs: list[str]) -> dict[str, str]:
    filters = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
    if len(filters) < len(pairs):
        raise InputError("Write each --where as in scenario=base, and name each column once.")
    return filters
