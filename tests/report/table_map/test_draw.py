import subprocess
import sys
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from geopandas import GeoDataFrame
from PIL import Image
from shapely import box

from spatial_dtr import InputError, draw_map, read_table
from spatial_dtr.report.csv_files import write_csv

DARK, MIDDLE, GREY = (0x66, 0x25, 0x06), (0xFE, 0x99, 0x29), (0xC4, 0xC4, 0xC4)
TEAL, BROWN = (0x01, 0x66, 0x5E), (0x8C, 0x51, 0x0A)
IDS = ["01", "02", "03"]
TRICKY = ["<img src=x onerror=alert(1)>", "</script>", "=1+1", "$x^2$", "{{ 1 }}", "_a"]


def strip(ids=IDS, names=("Kasaï", "Bili", "Uélé")):
    """Zones of one degree by one, from west to east, where a degree east is half a degree north."""
    shapes = [box(x, 59.5, x + 1, 60.5) for x in range(len(ids))]
    return GeoDataFrame({"id": ids, "name": names}, geometry=shapes, crs=4326)


def table(**columns):
    return pd.DataFrame({"zone_id": IDS} | columns)


def patch(path, colour):
    """The left, top, width and height of the solid area of a colour, in pixels."""
    near = (np.abs(np.asarray(Image.open(path).convert("RGB"), int) - colour) <= 4).all(axis=2)
    x, y = np.flatnonzero(near.sum(axis=0) > 60), np.flatnonzero(near.sum(axis=1) > 60)
    return x[0], y[0], np.ptp(x), np.ptp(y)


def words(path):
    return [node.text for node in ElementTree.parse(path).iterfind(".//{*}text")]


def test_zones_have_their_colours_places_and_proportions(tmp_path):
    rows, out = table(prevalence=[0.8, None, 0.4])[::-1], tmp_path / "a.png"
    notes = draw_map(rows, strip(), "prevalence", out)
    west, middle, east = (patch(out, colour) for colour in (DARK, GREY, MIDDLE))
    assert west[0] < middle[0] < east[0]
    assert west[2] / west[3] == pytest.approx(0.5, abs=0.01)
    assert notes == ["No data for 1 of 3 zones: '02'."]


def test_a_unit_in_the_header_or_declared_is_believed(tmp_path):
    low, out = [0.8, 0.4, 0.2], tmp_path / "a.svg"
    draw_map(table(prevalence_pct=low), strip(), "prevalence", out)
    assert words(out)[-1] == "1%"
    rows = table(prevalence=low, coverage=[53.5, 40, 20])
    with pytest.raises(InputError, match="--unit prevalence=percent"):
        draw_map(rows, strip(), "prevalence", out)
    draw_map(rows, strip(), "prevalence", out, unit="prevalence=proportion")
    assert "80%" in words(out)


def test_a_hole_shows_the_zone_inside_it(tmp_path):
    inner, out = box(1, 1, 2, 2), tmp_path / "a.png"
    zones = GeoDataFrame({"id": IDS[:2]}, geometry=[inner, box(0, 0, 3, 3) - inner], crs=4326)
    draw_map(table(gain=[-4, 4, 0])[:2], zones, "gain", out)
    assert patch(out, TEAL)[2] / patch(out, BROWN)[2] == pytest.approx(1 / 3, abs=0.01)


def test_one_year_keeps_the_scale_of_all(tmp_path):
    rows = pd.concat([table(year=2020, p=[0.8, 0.1, 0.1]), table(year=2024, p=[0.1, 0.1, 0.4])])
    draw_map(rows, strip(), "p", tmp_path / "a.png", year=2024)
    draw_map(rows, strip(), "p", tmp_path / "a.svg")
    assert patch(tmp_path / "a.png", MIDDLE)[0] > 500
    assert {"2020", "2024", "80%"} <= set(words(tmp_path / "a.svg"))


@pytest.mark.parametrize(
    ("column", "values", "legend"),
    [
        ("use", ["15%", "40 %", ""], ["0%", "10%", "20%", "30%", "40%", "No data (1 of 3 zones)"]),
        ("use (%)", [0.2, 0.5, 1], ["0%", "0.25%", "0.5%", "0.75%", "1%"]),
        ("nets", [0, 1200, 9100], ["0", "2,000", "4,000", "6,000", "8,000", "10,000"]),
        (
            "coverage_change",
            [0, 0.2, 0.1],
            ["\u221220", "\u221210", "0", "+10", "+20", "percentage points"],
        ),
        ("people", [0, 9, 1.2e6], ["0", "250k", "500k", "750k", "1M", "1.25M"]),
        ("type", ["PBO", "none", "pbo"], ["none", "PBO"]),
        ("funded", [0, 1, 1], ["0", "1"]),
    ],
)
def test_the_legend_suits_the_values(tmp_path, column, values, legend):
    draw_map(table(**{column: values}), strip(), column, tmp_path / "a.svg", title="T")
    assert words(tmp_path / "a.svg") == ["T", *legend]


def test_names_are_matched_without_accents_in_any_column(tmp_path):
    rows = pd.DataFrame({"id": [1, 2], "District": ["UELE", "kasai"], "p": [0.8, 0.4]})
    notes = draw_map(rows, strip(), "p", tmp_path / "a.png")
    assert patch(tmp_path / "a.png", MIDDLE)[0] < patch(tmp_path / "a.png", DARK)[0]
    assert "matched by name" in notes[0]


SCENARIOS = pd.concat([table(cost=[n, 2, 3], scenario=x, p=0.1) for n, x in enumerate("ab")])


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (SCENARIOS, {}, '--where "scenario=a"'),
        (SCENARIOS, {"where": {"scenario": "c"}}, "Choose from 'a', 'b'"),
        (table(zone_id=["01", "02", "4"], p=0.1), {}, "unknown zone '4'"),
        (pd.DataFrame({"name": ["Kasai", "Total"], "p": 0.1}), {}, "unknown zone 'Total'"),
        (pd.DataFrame({"name": ["Bili"], "p": 0.1}), {}, "more than one zone"),
        (pd.DataFrame({"place": ["Paris"], "p": 0.1}), {}, "no column that holds"),
        (table(p=""), {}, "empty in every row"),
        (table(p=0.1, year=2020), {"year": 2021}, "no row for 2021"),
        (table(p=0.1), {"basemap": True}, "Only a page"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(tmp_path, rows, options, message):
    with pytest.raises(InputError, match=message):
        draw_map(rows, strip(names=["Kasaï", "Bili", "Bili"]), "p", tmp_path / "a.png", **options)
    assert list(tmp_path.iterdir()) == []


def test_an_input_is_never_overwritten(tmp_path):
    path = tmp_path / "table.html"
    path.write_text("zone_id,p\n01,0.5\n")
    with pytest.raises(InputError, match="is an input"):
        draw_map(read_table(path), strip(), "p", path)
    assert path.read_text() == "zone_id,p\n01,0.5\n"


def test_text_stays_text_in_pictures(tmp_path):
    write_csv(pd.DataFrame({"zone_id": TRICKY, "a": TRICKY, "source": "synthetic"}), tmp_path / "t")
    rows, zones = read_table(tmp_path / "t"), strip(TRICKY, TRICKY)
    for name in ("a.svg", "a.pdf"):
        draw_map(rows, zones, "a", tmp_path / name, title=r"$\nothing$")
    shown = words(tmp_path / "a.svg")
    assert {*TRICKY, r"$\nothing$"} <= set(shown)
    assert shown[-1].startswith("Synthetic data")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_the_command_checks_the_suffix_first_and_loads_no_solver(tmp_path):
    SCENARIOS.to_excel(tmp_path / "t.xlsx", index=False)
    strip().to_file(tmp_path / "z.gpkg")
    script = """
import sys
from spatial_dtr.cli.main import app
options = "--zones z.gpkg --column p --where scenario=b --out".split()
try:
    app(["map", "absent.csv", *options, "a.jpg"])
except ValueError as error:
    print(error)
app(["map", "t.xlsx", *options, "a.png"], standalone_mode=False)
print({"jax", "cvxpy", "folium", "matplotlib.pyplot"} & set(sys.modules))
"""
    lines = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert lines.startswith("--out is a.jpg")
    assert lines.splitlines()[1:] == ["Wrote a.png", "set()"]


def test_the_page_works_offline(tmp_path, visit):
    rows = pd.DataFrame({"zone_id": IDS[:2] * 2, "year": [2020, 2020, 2024, 2024]})
    rows, title = rows.assign(p=[0.8, 0.4, 0.4, None], source="synthetic"), " ".join(TRICKY)
    draw_map(rows, strip(names=TRICKY[:3]), "p", tmp_path / "a.html", title=title)
    page = visit(tmp_path / "a.html")
    zone = page.locator("[data-zone='0']")
    assert (zone.get_attribute("fill"), page.inner_text("h1")) == ("#662506", title)
    page.fill("#year", "1")
    zone.click()
    assert zone.get_attribute("fill") == "#fe9929"
    assert page.inner_text(".leaflet-tooltip") == f"{TRICKY[0]} (01)\n2024: 40%"
    assert page.inner_text("#gaps") == "No data (2 of 3 zones)"
    assert page.is_visible(".synthetic")


def test_a_basemap_is_credited_and_is_all_that_the_page_asks_for(tmp_path, browser, monkeypatch):
    monkeypatch.setenv("CARTO_API_KEY", 'my&key"</script>')
    draw_map(table(kind=TRICKY[:3]), strip(), "kind", tmp_path / "a.html", basemap=True)
    Image.new("RGB", (256, 256)).save(tmp_path / "tile.png")
    hosts, keys = set(), set()

    def answer(route):
        hosts.add(route.request.url.split("/")[2])
        keys.update(parse_qs(urlsplit(route.request.url).query)["key"])
        route.fulfill(path=tmp_path / "tile.png")

    with browser.new_context(offline=True) as context:
        context.route(lambda url: not url.startswith("file:"), answer)
        page = context.new_page()
        page.goto((tmp_path / "a.html").as_uri())
        page.wait_for_selector(".leaflet-tile-loaded")
        assert "OpenStreetMap" in page.inner_text(".leaflet-control-attribution")
        assert set(TRICKY[:3]) <= set(page.locator(".level").all_inner_texts())
        assert f"img-src data: https://{hosts.pop()};" in page.content()
        assert hosts == set() and keys == {'my&key"</script>'}


def test_a_basemap_is_refused_without_a_key_and_other_pages_never_hold_it(tmp_path, monkeypatch):
    monkeypatch.delenv("CARTO_API_KEY", raising=False)
    with pytest.raises(InputError, match=r"requires a key.*CARTO_API_KEY"):
        draw_map(table(p=0.1), strip(), "p", tmp_path / "a.html", basemap=True)
    monkeypatch.setenv("CARTO_API_KEY", "my-own-key")
    draw_map(table(p=0.1), strip(), "p", tmp_path / "a.html")
    assert "my-own-key" not in (tmp_path / "a.html").read_text()


def test_names_and_filters_keep_their_signs_and_prefer_the_exact_text(tmp_path):
    zones, out = strip(names=("Kasaï", "Kasai", "Ward 1.5")), tmp_path / "a.svg"
    rows = pd.DataFrame({"name": ["Kasai", "WARD 1.5", "Kasaï"], "age": ["<5", "<5", ">5"], "p": 1})
    assert draw_map(rows, zones, "p", out, where={"age": "< 5"})[-1].endswith("3 zones: '01'.")
    for name, message in [("KASAI", "more than one zone"), ("Ward 15", "unknown zone 'Ward 15'")]:
        with pytest.raises(InputError, match=message):
            draw_map(rows.replace("WARD 1.5", name), zones, "p", out)
