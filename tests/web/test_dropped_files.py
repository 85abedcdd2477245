"""From dropped files to a download, in Chromium, against the real server."""

import io
import re
import shutil
import zipfile

import pandas as pd
import pytest

UNMATCHED = "<img src=x onerror=alert(1)> {{ x }}"
DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
FRENCH = {
    "Which column": "Quelle colonne",
    "In what unit": "Dans quelle unité",
    "Which places": "Quels lieux",
    "Where does": "D\N{RIGHT SINGLE QUOTATION MARK}où vient",
    "Whose prevalence": "À qui",
    "Ready to plan": "Prêt à planifier",
    "Use of nets": "Utilisation des moustiquaires",
}


@pytest.fixture
def raw(small_country, tmp_path):
    """The synthetic country: a zipped shapefile, and then two untidy tables and a budget."""
    zones, panel = small_country
    (folder := tmp_path / "shapes").mkdir()
    zones.drop(columns=["temperature", "precipitation"]).to_file(folder / "zones.shp")
    table = panel.assign(district=panel["zone_id"].map(zones.set_index("id")["name"]))
    nets = table[["district", "year"]].assign(draft=10, final=100 * table["coverage"])
    nets["district"] = nets["district"].replace(zones["name"][0], UNMATCHED)
    malaria = table[["district", "year", "prevalence", "temperature", "precipitation"]]
    tables = {"malaria.csv": malaria.to_csv(index=False), "nets.csv": nets.to_csv(index=False)}
    study = f"synthetic = true\nbudget = {{money = {zones['population'].sum()}}}"
    return shutil.make_archive(str(folder), "zip", folder), tables | {"study.toml": study}


def reach(page, heading):
    """Wait for the next step, which has the keyboard's focus once the files are read."""
    shown = page.inner_text("#files .screen[aria-busy=false] [data-next]:focus")
    assert shown.startswith(heading) and page.locator("#files .next :checked").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def choose(page, label):
    page.locator("#files .next").get_by_label(label).press("Space")
    page.keyboard.press("Enter")


def read_files(page, raw, zone, say):
    with page.expect_file_chooser() as chooser:
        page.press("[data-choose]", "Enter")
    chooser.value.set_files(raw[0])
    reach(page, "")
    assert page.locator("#needs li").count() == 2
    page.evaluate(DROP, raw[1])
    reach(page, "")
    page.press("[name=role-2][value=coverage]", "Space")
    page.press("#files summary:has-text('malaria.csv')", "Enter")
    page.fill("[name=covariates-1]", "temperature, precipitation")
    page.keyboard.press("Enter")
    reach(page, say("Which column"))
    choose(page, "final")
    reach(page, say("In what unit"))
    choose(page, "50")  # means a half
    reach(page, say("Which places"))
    page.reload()
    assert page.inner_text(".unmatched strong") == UNMATCHED
    page.fill(".unmatched [list]", zone)
    page.keyboard.press("Enter")
    reach(page, say("Where does"))
    choose(page, re.compile("Measured|Mesurée"))
    reach(page, say("Whose prevalence"))
    choose(page, "10")
    reach(page, say("Ready to plan"))


def test_dropped_files_give_a_plan_and_its_files(running, open_page, settled, raw, small_country):
    zones, panel = small_country
    panel = panel.drop(columns="source").sort_values(["zone_id", "year"], ignore_index=True)
    for language, width, say in (("en", 1366, str), ("fr", 390, FRENCH.get)):
        with running() as server:
            page = open_page(server, language, width)
            read_files(page, raw, zones["name"][0], say)
            row = page.locator("#readings tr", has_text="nets.csv").locator("td").all_inner_texts()
            assert row[1:3] + row[4:] == ["final", say("Use of nets"), str(len(panel)), "0"]
            page.press("[data-act=plan]", "Enter")
            settled(page)
            with page.expect_download() as download:
                page.click("[data-download='plan.zip']")
            with zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())) as archive:
                table = pd.read_csv(archive.open("plan.csv"))
            shown = re.sub(r"\D", "", page.inner_text("[data-figure=cost]"))
            assert int(shown) == round(table["cost"].sum()) > 0
            used = pd.read_csv(server.session.desk.shown.work.files["panel"])
            pd.testing.assert_frame_equal(used[panel.columns], panel, check_dtype=False)
            page.close()
        # The next language starts with nothing but the fit.
        shutil.rmtree(server.folder / "dropped")
        next(server.folder.glob("studies/*/work.json")).unlink()
