"""Whole result folders in French."""

import json
import re
from dataclasses import replace

import openpyxl
import pytest

import spatial_dtr
from spatial_dtr import write_backtest, write_plan, write_scenarios
from spatial_dtr.report.languages import translator
from spatial_dtr.spatial.panel import build_panel


@pytest.fixture(scope="module")
def french(small_plan, small_scenarios, small_backtest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("french")
    write_plan(small_plan, folder / "plan", language="fr")
    write_scenarios(small_scenarios, folder / "scenarios", language="fr")
    write_backtest(small_backtest, folder / "backtest", language="fr")
    return folder


def test_no_english_is_left_in_the_pages(visit, french, english_in, shown_text):
    paths = [*french.rglob("report.html"), french / "plan/map.html"]
    assert len(paths) > 10
    for path in paths:
        page = visit(path)
        text = shown_text(page)
        assert page.get_attribute("html", "lang") == "fr"
        assert english_in(text) == [], path
        assert re.findall(r"\d\.\d+", text) == [], path
        assert re.findall(r"\d ?%", text.replace("30% cut", "")) == [], path
        page.close()


def test_no_english_is_left_in_the_workbooks(french, english_in):
    paths = list(french.rglob("*.xlsx"))
    assert len(paths) > 10
    for sheet in (sheet for path in paths for sheet in openpyxl.load_workbook(path)):
        columns = sheet.iter_cols(values_only=True)
        prose = [cells for cells in columns if not cells[2].startswith(("Clé", "Dossier"))]
        text = " ".join(cell for cells in prose for cell in cells if isinstance(cell, str))
        assert english_in(f"{sheet.title} {text}") == [], sheet.title
        assert re.findall(r"\d \d{3}\b(?!\d)|\d %", text) == [], sheet.title


@pytest.mark.parametrize("name", ["plan", "scenarios", "scenarios/base"])
def test_the_slider_and_the_zones_work_on_a_phone(visit, french, name):
    page = visit(french / name / "report.html", 360)
    page.locator(".layer").first.select_option("projected")
    before = page.locator(".map").first.inner_html()
    page.press("#year", "End")
    assert page.locator(".map").first.inner_html() != before
    page.locator('path[data-zone="0"]').first.click(force=True)
    assert re.search(r"\d\s%", page.text_content("#zone .plot"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_csv_and_json_stay_english(french, small_scenarios):
    summary = json.loads((french / "scenarios/summary.json").read_bytes())
    assert summary["scenarios"]["Our draft"]["problem"].startswith("It breaks the budget of")
    assert summary["notes"] == list(small_scenarios.notes)
    assert "net effect 50%" in (french / "scenarios/scenarios.csv").read_text("utf-8-sig")


@pytest.mark.parametrize("language", ["en", "fr"])
def test_users_text_stays_text(visit, small_study, hostile, language, tmp_path, english_in):
    text = " ".join([hostile[4], *hostile[:2], "%s %(x)s {x}"])
    money = small_study["budget"]["money"]
    changes = {
        "budget": {"money": money, "currency": text},
        "envelopes": [{"name": text, "at_most": money}],
        "nets": {"delivery": 1},
        "net_types": {"standard": {"price": 2}},
        "min_coverage": 0.3,
        "weight_draws": 0,
    }
    result = spatial_dtr.compare_scenarios(**small_study | changes, sweeps={"budget": [1]})
    assert f"the envelope {text!r} of at most" in " ".join(result.base.funding.limits["limit"])
    write_scenarios(replace(result, notes=(text,)), tmp_path, language=language)
    plan, page = (visit(tmp_path / each / "report.html") for each in ("base", "."))
    assert plan.text_content("#limit-table").count(text) == 3
    assert all(
        text in page.text_content(part) for part in ("#notes", "#budget td.broken", "#zones")
    )
    assert (english_in(page.text_content("#budget")) == []) == (language == "fr")
    assert plan.locator("img").count() == page.locator("img").count() == 0
    book = openpyxl.load_workbook(tmp_path / "base/plan.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row if "<img" in str(cell.value)]
    assert cells
    assert all(text in cell.value and cell.data_type == "s" for cell in cells)


@pytest.mark.parametrize(
    ("line", "flags", "language"),
    [("", [], "en"), ("language = 'fr'", [], "fr"), ("language = 'fr'", ["--language=en"], "en")],
)
def test_the_flag_overrides_the_study_file(
    run, small_plan, line, flags, language, tmp_path, monkeypatch
):
    (tmp_path / "panel.csv").write_text("zone_id,year\na,2020\n")
    (tmp_path / "study.toml").write_text(f"panel = 'panel.csv'\n{line}")
    monkeypatch.setattr(spatial_dtr, "plan", lambda panel, scheduler, progress: small_plan)
    assert run("plan", tmp_path / "study.toml", "--out", tmp_path / "out", *flags)[0] == 0
    assert f'<html lang="{language}">' in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_wrong_language_is_refused_at_once(run, small_plan, tmp_path):
    (tmp_path / "study.toml").write_text("panel = 'absent.csv'\nlanguage = 'de'")
    assert "Choose en or fr" in run("plan", tmp_path / "study.toml", "--out", tmp_path / "out")[2]
    assert "'de'" in run("demo", "--language", "de", "--out", tmp_path / "out")[2]
    assert "English only" in run("demo", "rule", "--language", "fr", "--out", tmp_path / "out")[2]
    with pytest.raises(spatial_dtr.InputError, match="Choose en or fr"):
        write_plan(small_plan, tmp_path / "out", language="de")
    assert not (tmp_path / "out").exists()


def test_notes_on_untidy_data_are_french(small_country, english_in):
    zones, table = small_country
    untidy = table.assign(
        zone_id=table["zone_id"].str.lower(),
        prevalence=100 * table["prevalence"].mask(table.index % 7 == 0),
        coverage=table["coverage"].mask(table.index % 11 == 0),
        temperature=20.0,
    )
    unplaced = zones.set_crs(None, allow_override=True)
    notes = build_panel(untidy, zones=unplaced, units={"coverage": "proportion"}).notes
    assert len(notes) >= 6
    assert all(english_in(note) for note in notes)
    assert [english_in(translator("fr").said(note)) for note in notes] == [[]] * len(notes)
