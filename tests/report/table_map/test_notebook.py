"""The folium maps that notebooks get."""

import folium
import pandas as pd
import pytest
from geopandas import GeoDataFrame
from shapely import box

from spatial_dtr import InputError, folium_map


def strip(names):
    shapes = [box(x, 9, x + 1, 10) for x in range(len(names))]
    ids = [f"Z{n:02}" for n in range(len(names))]
    return GeoDataFrame({"id": ids, "name": names}, geometry=shapes, crs=4326)


def tooltips(drawn):
    [layer] = [each for each in drawn._children.values() if isinstance(each, folium.GeoJson)]
    return [feature["properties"]["tooltip"] for feature in layer.data["features"]]


def test_own_layers_join_the_zones_offline_and_names_stay_text(browser, hostile, tmp_path):
    names = [*hostile, "{% raw %}", "{{ 7 * 7 }}", "{# a"]
    zones = strip(names)
    table = pd.DataFrame({"zone_id": zones["id"], "kind": names[:3] * 3 + [None] * 2})
    title = "".join(names)
    drawn = folium_map(table, zones.to_crs(3857), "kind", title=title)
    assert isinstance(drawn, folium.Map)
    assert drawn.notes == ["No data for 2 of 11 zones: 'Z09', 'Z10'."]
    folium.CircleMarker([9.5, 2.5], className="clinic").add_to(drawn)
    folium.LayerControl().add_to(drawn)
    drawn.save(tmp_path / "map.html")
    with browser.new_context(offline=True) as context:
        page, errors = context.new_page(), []
        page.route("https://**/*", lambda route: route.abort())
        page.on("pageerror", errors.append)
        page.goto((tmp_path / "map.html").as_uri())
        shapes = page.locator("path.leaflet-interactive")
        for zone, name in enumerate(names):
            shapes.nth(zone).dispatch_event("mouseover")
            assert f"{name} (Z{zone:02})" in page.locator(".leaflet-tooltip").last.text_content()
        under, clinic = (each.bounding_box() for each in (shapes.nth(2), shapes.last))
        assert under["x"] < clinic["x"] < under["x"] + under["width"]
        assert page.text_content(".zone-key strong") == title
        assert page.text_content(".leaflet-control-layers-overlays").strip() == "Zones"
        assert (page.locator("img").count(), errors) == (0, [])
    assert folium.Map.default_js[0][1].startswith("https://")


def test_a_table_opens_on_its_last_year():
    table = pd.DataFrame({"zone_id": "Z00", "year": [2021, 2020], "prevalence": [0.253, 0.501]})
    for year, value in {None: "25.3%", 2020: "50.1%"}.items():
        shown = tooltips(folium_map(table, strip(["A"]), "prevalence", year=year))
        assert shown == [f"<strong>A (Z00)</strong><br>{value}"]


def test_a_plan_opens_on_its_first_year(small_plan):
    drawn = folium_map(small_plan, column="prevalence")
    shown = [float(text.split("<br>")[1].rstrip("%")) / 100 for text in tooltips(drawn)]
    assert shown == pytest.approx(small_plan.table["prevalence"][: len(shown)], abs=5e-4)
    assert "Synthetic data" in drawn.get_root().render()
    assert len(tooltips(folium_map(small_plan, column="score"))) == len(shown)


def test_a_mix_opens_on_its_packages(small_mix):
    shown = tooltips(folium_map(small_mix))
    packages = small_mix.table["package"][: len(shown)]
    assert ["SMC" in text for text in shown] == ["smc" in each for each in packages]


def test_zones_that_cannot_be_placed_are_refused():
    table = pd.DataFrame({"zone_id": ["Z00"], "cases": [3]})
    with pytest.raises(InputError, match="needs the zones"):
        folium_map(table, column="cases")
    in_metres = strip(["A"]).to_crs(3857).set_crs(None, allow_override=True)
    with pytest.raises(InputError, match="no coordinate system"):
        folium_map(table, in_metres, "cases")
