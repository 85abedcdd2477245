"""A plan or a table as a `folium.Map`, for a notebook."""

import html
from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import folium
import numpy as np
import pandas as pd
from folium.template import Template
from shapely.geometry import mapping

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.lookup import find_column, source
from spatial_dtr.report.maps.outlines import simplified_shapes
from spatial_dtr.report.pages import leaflet, render
from spatial_dtr.report.table_map.choropleth import Choropleth, MapFrame
from spatial_dtr.report.table_map.draw import table_drawing
from spatial_dtr.report.table_map.scales import NO_DATA_COLOUR

# Folium reads what it has written as a template again, and puts some of it between backticks.
_ENTITIES = {ord(mark): f"&#{ord(mark)};" for mark in "{}`\\"}
# Versions of GeoJsonTooltip differ on whether a property is text or HTML.
_BIND_TOOLTIP = "(zone, layer) => layer.bindTooltip(zone.properties.tooltip, { sticky: true })"


def folium_map(
    data: Any,
    zones: pd.DataFrame | None = None,
    column: str | None = None,
    *,
    id_column: str | None = None,
    zone_column: str | None = None,
    where: Mapping[str, object] | None = None,
    year: int | None = None,
    unit: str | None = None,
    title: str | None = None,
    synthetic: bool = False,
) -> folium.Map:
    """A `folium.Map` of one column, with a legend and tooltips, to add your own layers to.

    The map's attribute `notes` lists what was assumed or is missing. The options that are not
    described here are those of `draw_map`.

    Args:
        data: A `Plan`, or a table with one row for each zone, or for each zone and year.
        zones: A GeoDataFrame of the zones' shapes. A plan has its own.
        column: The column to map. Of a plan, it is any in its `table` or its `reasons`, and by
            default the package or else the coverage.
        year: The year to draw, on the scale of all years. By default it is a plan's first year,
            or a table's last.
    """
    is_table = not hasattr(data, "solution")
    if not is_table:
        zones = data.panel.zones if zones is None else zones
        synthetic = synthetic or data.study.synthetic
        data, column = _plan_table(data, column)
    if zones is None or column is None:
        raise InputError(
            "A map needs the zones' shapes and a column, as in "
            "folium_map(table, zones, 'prevalence')."
        )
    options: dict[str, Any] = {"id_column": id_column, "zone_column": zone_column, "where": where}
    options |= {"year": year, "unit": unit, "title": title, "synthetic": synthetic}
    drawing, notes = table_drawing(data, zones, column, **options)
    if drawing.zones.crs is None:
        raise InputError(
            f"{source(drawing.zones)} has no coordinate system, so no other layer would line up "
            "with it. Set one with set_crs, or use draw_map."
        )
    return _ZoneMap(drawing, drawing.frames[-1 if is_table else 0], notes)


def _plan_table(plan: Any, column: str | None) -> tuple[pd.DataFrame, str]:
    """The plan's table that has the column, with its packages named as its report names them."""
    from spatial_dtr.report.plan import mix  # a table's map needs none of the planner

    column = column or ("package" if mix.has_packages(plan) else "coverage")
    table = plan.table if find_column(plan.table, column) else plan.reasons.reset_index()
    if "package" in table:
        table = table.assign(package=mix.names_of(plan).packages(table["package"]))
    return table, column


class _ZoneMap(folium.Map):
    """It carries Leaflet itself, so the zones show without a connection."""

    def __init__(self, drawing: Choropleth, frame: MapFrame, notes: list[str]) -> None:
        super().__init__(tiles=None, zoom_snap=0)
        self.notes = notes
        script = _inline("leaflet.js", "text/javascript")
        self.default_js = list((dict(self.default_js) | {"leaflet": script}).items())
        self.default_css = [("leaflet_own", _inline("leaflet.css", "text/css")), *self.default_css]
        layer = _zone_layer(drawing, frame).add_to(self)
        self.fit_bounds(np.array(layer.get_bounds(), float).tolist())
        self.add_child(_Legend(drawing, frame))


class _Legend(folium.MacroElement):
    _template = Template("""
        {% macro script(this, kwargs) %}
        Object.assign(L.control({ position: "bottomright" }), {
          onAdd: () => Object.assign(L.DomUtil.create("div"), { innerHTML: {{ this.html|tojson }} })
        }).addTo({{ this._parent.get_name() }});
        {% endmacro %}
    """)

    def __init__(self, drawing: Choropleth, frame: MapFrame) -> None:
        super().__init__()
        context: dict[str, Any] = {"drawing": drawing, "frame": frame, "no_data": NO_DATA_COLOUR}
        self.html = render("table_map/key.html", **context).translate(_ENTITIES)


def _zone_layer(drawing: Choropleth, frame: MapFrame) -> folium.GeoJson:
    zones, features = drawing.zones, []
    names, shapes = zones.get("name", zones.index), simplified_shapes(zones.geometry)
    for zone, (key, name, shape) in enumerate(zip(zones.index, names, shapes, strict=True)):
        label, text = name if name == key else f"{name} ({key})", frame.texts[zone]
        value = "No data" if text is None else f"{text} {drawing.scale.unit}".strip()
        tooltip = f"<strong>{_as_text(label)}</strong><br>{_as_text(value)}"
        shown = {"tooltip": tooltip, "fill": frame.fills[zone] or NO_DATA_COLOUR}
        if not shape.is_empty:
            features.append(
                {"type": "Feature", "id": zone, "properties": shown, "geometry": mapping(shape)}
            )
    border = {"color": "#6b7580", "weight": 0.5, "fillOpacity": 0.85}
    return folium.GeoJson(
        {"type": "FeatureCollection", "features": features},
        lambda feature: border | {"fillColor": feature["properties"]["fill"]},
        name="Zones",
        smooth_factor=0,  # Leaflet smooths each zone alone, which would open gaps
        on_each_feature=folium.JsCode(_BIND_TOOLTIP),
    )


def _as_text(text: str) -> str:
    return html.escape(text).translate(_ENTITIES)


def _inline(name: str, kind: str) -> str:
    return f"data:{kind};base64,{b64encode(leaflet(name).encode()).decode()}"
