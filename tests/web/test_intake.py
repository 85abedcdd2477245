"""Dropped files: what is refused, what is kept, and that the page reads as `prepare` does."""

import io
import json
import re
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

from spatial_dtr import prepare
from spatial_dtr.web.intake import limits
from spatial_dtr.web.session import Session

NAMES = ["Bili", "Kasaï", "Lomami", "Tanganyika"]
PANEL = pd.DataFrame(
    [(name, 2020 + y, (z + 1) / 10, y / 10) for z, name in enumerate(NAMES) for y in (1, 2, 3)],
    columns=["zone_id", "year", "prevalence", "coverage"],
)
ZONES = geopandas.GeoDataFrame(
    {"id": NAMES}, geometry=[shapely.box(x, 0, x + 1, 1) for x in range(4)], crs=4326
)
VRT = "<OGRVRTDataSource><OGRVRTLayer name='x'><SrcDataSource>{}</SrcDataSource></OGRVRTLayer>"


class Files:
    """Does what the page's script does."""

    def __init__(self, server):
        self.client, self.folder = server.client, server.folder / "dropped"

    def put(self, name, content):
        return self.client.put("/api/files/upload", params={"name": name}, content=content)

    def drop(self, files):
        for name, content in files.items():
            text = content.to_csv(index=False) if type(content) is pd.DataFrame else content
            self.put(name, text).raise_for_status()
        return self.html()

    def html(self):
        return self.client.get("/api/files/screen").raise_for_status().json()["html"]

    def post(self, action, form, version=None):
        version = version or self.client.get("/api/files/screen").json()["version"]
        return self.client.post(f"/api/files/{action}", json={"version": version, "form": form})

    def do(self, action, form=None):
        self.post(action, form or {}).raise_for_status()
        return self.html()

    def kept(self):
        return sorted(each.name for each in self.folder.glob("uploads/*/*"))


@pytest.fixture
def opened(monkeypatch):
    """The work on each study that is opened. None is fitted."""
    works = []
    monkeypatch.setattr(Session, "open", lambda self, make_work: works.append(make_work()))
    return works


@pytest.fixture
def files(running):
    with running() as server:
        yield Files(server)


@pytest.fixture
def outside(tmp_path):
    """Good files, which were never dropped."""
    (folder := tmp_path / "outside").mkdir()
    PANEL.to_csv(folder / "panel.csv", index=False)
    for name in ("zones.gpkg", "zones.shp"):
        ZONES.to_file(folder / name)
    return folder


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def raster(value, **overviews):
    grid = {"width": 4, "height": 1, "count": 1, "transform": rasterio.Affine(1, 0, 0, 0, -1, 1.0)}
    with rasterio.MemoryFile() as file:
        with file.open(driver="GTiff", dtype="float32", crs="EPSG:4326", **grid) as image:
            image.write(np.full((1, 1, 4), value, "float32"))
            image.update_tags(ns="OVERVIEWS", **overviews)
        return file.read()


@pytest.mark.parametrize(
    "name", ["../a.csv", "..\\a.csv", "{tmp}/a.csv", "C:a.csv", "a\0.csv", "..", "", "a.vrt"]
)
def test_a_name_that_is_a_path_or_of_no_known_kind_is_refused(files, name, tmp_path):
    assert files.put(name.format(tmp=tmp_path), "a,b\n1,2").status_code == 400
    assert files.html() == "" and not list(tmp_path.rglob("a*"))


def test_an_archives_members_stay_among_the_uploads(files, tmp_path):
    members = "../../../a.csv", "..\\..\\b.csv", f"{tmp_path}/c.csv", "notes.pdf"
    answer = files.put("all.zip", zipped(dict.fromkeys(members, "a,b\n1,2")))
    assert answer.json() == {"spare": ["notes.pdf"]}
    assert files.kept() == ["a.csv", "b.csv", "c.csv"]
    assert all(files.folder / "uploads" in each.parents for each in tmp_path.rglob("*.csv"))


@pytest.mark.parametrize(
    "line",
    [
        "panel = '{outside}/panel.csv'",
        "panel = '../../../../outside/panel.csv'",
        "panel = 'panel.csv'\nfuture = '{outside}/other.csv'",
        "panel = 'panel.csv'\npriors = '{outside}/priors.json'",
        "panel = 'panel.csv'\nfit = '.'",
        "panel = 'panel.csv'\n[[scenarios]]\nname = 'a'\nown_plan = '{outside}/panel.csv'",
    ],
)
def test_a_study_file_reaches_only_dropped_files(files, outside, opened, line):
    study = f"zones = 'zones.geojson'\n{line.format(outside=outside)}"
    html = files.drop({"zones.geojson": ZONES.to_json(), "panel.csv": PANEL, "a.toml": study})
    assert "is not a dropped file" in html
    assert files.post("plan", {}).status_code == 400 and opened == []


def test_files_that_point_to_others_are_refused(files, outside):
    target = str(outside / "zones.gpkg")
    link = {"type": "link", "properties": {"href": str(outside / "zones.prj")}}
    ZONES.to_file(virtual := outside / "virtual.gpkg")
    with closing(sqlite3.connect(virtual)) as database, database:
        database.execute("PRAGMA writable_schema = ON")
        table = f"CREATE VIRTUAL TABLE v USING VirtualOGR('{target}')"
        database.execute("INSERT INTO sqlite_master VALUES ('table', 'v', 'v', 0, ?)", [table])
    pointing = {
        "a.geojson": VRT.format(target),
        "a.dbf": VRT.format(target),
        "a.zip": zipped({"a.vrt": VRT.format(target)}),
        "b.geojson": json.dumps(json.loads(ZONES.to_json()) | {"crs": link}),
        "a.gpkg": virtual.read_bytes(),
        "a.tif": raster(1, OVERVIEW_FILE=target),
    }
    for name, content in pointing.items():
        assert "points to other files" in files.put(name, content).json()["error"], name
    for name in ("a.gpkg", "a.shp", "a.tif"):
        assert "what its suffix says" in files.put(name, VRT.format(target)).json()["error"]
    assert files.kept() == []


def test_an_oversized_upload_is_refused(files, monkeypatch):
    sizes = limits.MAX_FILE, limits.MAX_FILE + 1
    asked = [
        files.client.get("/api/files/upload", params={"name": "a.csv", "size": n}) for n in sizes
    ]
    assert [each.status_code for each in asked] == [200, 413] and "500 MB" in asked[1].text
    monkeypatch.setattr(limits, "MAX_FILE", 1000)
    monkeypatch.setattr(limits, "MAX_TOTAL", 1500)
    too_large = [
        ("a.csv", b"1" * 1001),
        ("a.csv", iter([b"1" * 600] * 2)),  # its size is not declared
        ("a.zip", zipped({"a.csv": "1", "b.csv": "1" * 1001})),
        ("a.zip", zipped({"a.csv": "1" * 800, "b.csv": "1" * 800})),
    ]
    assert [files.put(*each).status_code for each in too_large] == [413] * 4
    assert [each for each in files.folder.rglob("*") if each.is_file()] == []
    names = "a.csv", "a.csv", "b.csv"
    assert [files.put(name, b"1" * 1000).status_code for name in names] == [200, 200, 413]


def test_a_shapefile_comes_in_parts_and_a_study_file_with_its_tables(files, outside, opened):
    parts = {each.name: each.read_bytes() for each in outside.glob("zones.*")}
    del parts["zones.gpkg"]
    assert "other parts too: .shp, .shx, .prj" in files.drop({"zones.dbf": parts["zones.dbf"]})
    assert "A measure of malaria" in files.drop(parts)
    study = "zones = 'maps/zones.shp'\npanel = 'panel.csv'\nhorizon = 2"
    archive = zipped({"study/a.toml": study, "study/panel.csv": PANEL.to_csv(index=False)})
    assert "cover 4 zones, from 2021 to 2023" in files.drop({"study.zip": archive})
    files.do("plan")
    for group in ("zones.shp", "panel.csv", "a.toml"):
        files.do("remove", {"item": [group]})
    assert files.kept() == [] and opened[0].options == {"horizon": 2}
    assert list(geopandas.read_file(opened[0].files["zones"])["id"]) == NAMES
    assert pd.read_csv(opened[0].files["panel"]).equals(PANEL)


def test_answers_outlast_a_restart_and_give_the_tables_of_prepare(running, opened, outside):
    rates = PANEL.drop(columns="coverage").set_axis(["district", "year", "<b>rate"], axis=1)
    rates["district"] = rates["district"].replace("Bili", "<i>Old town")
    rates.to_csv(outside / "rates.csv", index=False)
    dropped = {f"nets_{2020 + y}.tif": raster(y / 10) for y in (1, 2, 3)}
    for name, content in dropped.items():
        (outside / name).write_bytes(content)
    with running() as server:
        files = Files(server)
        files.drop(dropped | {"rates.csv": rates, "zones.geojson": ZONES.to_json()})
        stale = files.client.get("/api/files/screen").json()["version"]
        html = files.do("roles", {"role-0": ["coverage"], "role-1": ["prevalence"]})
        assert "&lt;b&gt;rate" in html and "<b>" not in html
        assert files.post("answer", {}).status_code == 400
        assert "changed meanwhile" in files.post("answer", {"choice": ["0"]}, stale).text
        html = files.do("answer", {"choice": ["0"]})
        assert "&lt;i&gt;Old town" in html and "<i>" not in html
    with running() as server:
        files = Files(server)
        assert files.html() == html
        assert "is not in the list" in files.post("answer", {"to-0": ["Nowhere"]}).text
        files.do("answer", {"out-0": ["on"]})
        assert files.do("take-back", {"item": ["1"]}) == html
        assert "Where does this prevalence come from?" in files.do("answer", {"to-0": ["Bili"]})
        assert "Whose prevalence" in files.do("answer", {"choice": ["1"]})
        assert "Ready to plan" in files.do("answer", {"choice": ["1"]})
        files.do("plan")
    expected = prepare(
        outside / "zones.gpkg",
        prevalence=outside / "rates.csv",
        nets=[outside / name for name in dropped],
        columns={"prevalence": "<b>rate"},
        aliases={"<i>Old town": "Bili"},
        modelled=True,
    ).panel
    panel = pd.read_csv(opened[0].files["panel"])
    pd.testing.assert_frame_equal(panel, expected, check_dtype=False)
    pd.testing.assert_frame_equal(panel[PANEL.columns], PANEL, check_dtype=False)


def test_the_layer_the_rows_and_each_files_prevalence_are_asked_about(files, opened, outside):
    ZONES.to_file(outside / "zones.gpkg", layer="older")
    nets = PANEL.drop(columns="prevalence").rename(columns={"zone_id": "district"})
    nets = pd.concat([nets.assign(source="draft", coverage=0.9), nets.assign(source="final")])
    with pd.ExcelWriter(book := io.BytesIO()) as sheets:
        PANEL.query("year == 2023").drop(columns="coverage").to_excel(sheets, index=False)
        pd.DataFrame({"note": ["a"], "by": ["b"]}).to_excel(sheets, sheet_name="Notes", index=False)
    maps = {f"map_{year}.tif": raster(0.5) for year in (2021, 2022)}
    tables = {"nets.csv": nets, "survey.xlsx": book.getvalue()}
    files.drop(maps | tables | {"zones.gpkg": (outside / "zones.gpkg").read_bytes()})
    html = files.do("roles", {"role-0": ["prevalence"]})
    for about, label in [
        ("Which layer", "zones"),
        ("Which rows", "final"),
        ("map_2021.tif", "Estimated"),
        ("survey.xlsx", "Measured"),
        ("map_2021.tif", "Children aged 2"),
        ("survey.xlsx", "Children under five"),
    ]:
        question = html.partition("</form>")[0]
        assert about in question
        html = files.do("answer", {"choice": re.findall(rf'value="(\d)">{label}', question)})
    files.do("plan")
    panel = pd.read_csv(opened[0].files["panel"])
    assert panel["coverage"].tolist() == PANEL["coverage"].tolist()
    assert panel["prevalence"].tolist() == [x for z in (1, 2, 3, 4) for x in (0.5, 0.5, z / 10)]
    assert panel["modelled"].tolist() == [True, True, False] * 4
    assert panel["ages"].tolist() == ["2-10", "2-10", "6-59 months"] * 4


def test_the_empty_page_loads_no_reader():
    code = (
        "import sys, spatial_dtr.web.server, spatial_dtr.web.app as app; app._rendered('fr');"
        "print({'pandas', 'jax', 'pyogrio', 'rasterio'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
