"""The zone browser in Chromium: its year, search and keys, and its figures against the files."""

import json
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal

import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr import write_plan
from spatial_dtr.report.plan.zone_data import zone_data

ETAS = ("Eta 121", "Zeta 12", "Eta 12", "Beta 12")
HIGHLIGHTED = 'path[stroke-width="3"]'
# Every figure of every zone in the slider's year, as the table, the panel and tooltips write it.
TEXTS = """() => Object.fromEntries(Object.keys(browser.data.figures).map(
  (key) => [key, browser.data.ids.map((_, zone) => browser.figures.text(key, zone))]))"""
CELLS = """() => Object.fromEntries(browser.data.columns.map((key, n) => [
  key, browser.table.rows.map((row) => row.cells[n + 1].firstChild.data)]))"""


@pytest.fixture(scope="module")
def eta_folder(small_plan, altered, tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("eta"), (*ETAS, *small_plan.panel.names[len(ETAS) :])
    write_plan(altered(small_plan, panel=replace(small_plan.panel, names=names)), folder)
    return folder


def agrees(text, value):
    """Whether `text` is `value`, rounded once at the last digit that it shows."""
    scale = 100 if text.endswith("%") else 1
    shown = Decimal(text.replace("\N{MINUS SIGN}", "-").replace(",", "").rstrip("%"))
    return shown == Decimal(f"{scale * value:.15g}").quantize(shown, ROUND_HALF_UP)


def in_the_files(folder, year):
    """By the key of each figure, its values as a reader works them out from the CSV files."""
    plan, reasons = (pd.read_csv(folder / name) for name in ("plan.csv", "reasons.csv"))
    rows = plan[plan["year"] == year].reset_index()
    totals = plan.groupby("zone_id", sort=False).sum(numeric_only=True)
    found = dict(reasons.drop(columns="package", errors="ignore")) | {
        "coverage": rows["coverage"],
        "now": reasons["prevalence_now"],
        "chance": reasons["chance_funded"],
        "benefit": 1000 * reasons["benefit"],
        "cases": 1000 * rows["cases"] / rows["population"],
        "deaths": 100_000 * rows["deaths"] / rows["population"],
        "change": 100 * (rows["prevalence"] - reasons["prevalence_now"]),
        "uncertainty": 100 * (rows["prevalence_high"] - rows["prevalence_low"]),
    }
    found |= {f"projected{end}": rows[f"prevalence{end}"] for end in ("", "_low", "_high")}
    for key in {"nets", "cost"} & set(plan):
        found |= {key: totals[key], f"yearly_{key}": rows[key]}
    for key in ("cases_averted", "deaths_averted"):  # to three significant digits
        found[key] = [x if abs(x) < 100 else float(f"{x:.3g}") for x in found[key]]
    return found


@pytest.mark.parametrize("fixture", ["small_plan", "small_mix"])
def test_every_figure_is_the_files_own_rounded_once(visit, request, fixture, tmp_path):
    plan = request.getfixturevalue(fixture)
    write_plan(plan, tmp_path)
    page = visit(tmp_path / "report.html")
    for year in plan.table["year"].unique():
        texts, expected = page.evaluate(TEXTS), in_the_files(tmp_path, year)
        assert page.evaluate(CELLS).items() <= texts.items()
        for key in texts.keys() - {"package", "whole_package", "reason"}:
            pairs = zip(texts[key], expected[key], strict=True)
            assert [pair for pair in pairs if not agrees(*pair)] == [], (key, year)
        page.press("#year", "ArrowRight")
    book = pd.read_excel(tmp_path / "plan.xlsx", sheet_name=None, header=2, engine="openpyxl")
    for sheet, name in {"Plan": "plan.csv", "Reasons": "reasons.csv"}.items():
        table = pd.read_csv(tmp_path / name).select_dtypes(["number", "bool"]).astype(float)
        for heading, values in book[sheet].select_dtypes("number").dropna(axis=1).items():
            assert (table.sub(values, axis=0).abs() <= 1e-14 * table.abs()).all().any(), heading


def test_the_year_drives_the_table_the_panel_and_an_open_tooltip(visit, eta_folder, small_plan):
    page, zone = visit(eta_folder / "report.html"), small_plan.reasons["score"].argmax()
    page.click(f'tr[data-zone="{zone}"] button')
    page.mouse.move(0, 0)
    page.locator(f'path[data-zone="{zone}"]').first.dispatch_event("mouseover")
    rows = small_plan.table[small_plan.table["zone_id"] == small_plan.panel.ids[zone]]
    assert rows["prevalence"].round(3).nunique() > 1
    for row in rows.itertuples():
        page.fill("#year", str(row.year))
        places = ".leaflet-tooltip", "#zone .facts", f'tr[data-zone="{zone}"]'
        assert all(f"{row.prevalence:.1%}" in page.inner_text(place) for place in places)
        assert f"Prevalence projected, {row.year}" in page.inner_text("#zones thead")


@pytest.mark.parametrize("name", ["report.html", "map.html"])
def test_a_whole_name_and_enter_choose_its_zone(visit, eta_folder, name):
    page = visit(eta_folder / name)
    page.fill("#search", "eta")
    page.press("#search", "Enter")
    assert page.locator(HIGHLIGHTED).count() == 0
    page.fill("#search", "Eta 12")
    page.press("#search", "Enter")
    marked = page.locator(HIGHLIGHTED).evaluate_all("all => all.map((path) => path.dataset.zone)")
    assert marked == ["2"] * page.locator(".leaflet-container").count()
    heading = "#zone-name" if name == "report.html" else ".leaflet-tooltip strong"
    assert page.inner_text(heading).startswith("Eta 12 (")


def test_the_zones_take_a_few_tab_stops_and_arrows_move_inside(visit, eta_folder):
    page, stops = visit(eta_folder / "report.html"), 0
    page.focus("#year")
    while page.evaluate("Boolean(document.activeElement.closest('#where'))") and stops < 20:
        page.keyboard.press("Tab")
        stops += 1
    assert stops == 7  # the year, two maps and their layers, the search and the table
    page.focus("#search")
    for key in ("Tab", "End", "Home", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    second = page.locator("#zones tbody button").nth(1).inner_text()
    assert page.inner_text("#zone-name").startswith(f"{second} (")


@pytest.mark.parametrize("fixture", ["small_study", "mix_study"])
def test_slow_figures_are_pending_and_left_unworked(request, fixture):
    plan = spatial_dtr.Planner(**request.getfixturevalue(fixture) | {"weight_draws": 4}).plan()
    _, solved = plan.table, set(vars(plan.solution))
    data = json.loads(json.dumps(zone_data(plan, explained=False), allow_nan=False))
    pending = {key for key, figure in data["figures"].items() if figure.get("pending")}
    assert pending >= {"cases_averted", "chance_package" if fixture == "mix_study" else "chance"}
    assert not any("values" in data["figures"][key] for key in pending)
    assert not {"reasons", "choices", "_repeats", "_judgements"} & set(vars(plan))
    assert solved == set(vars(plan.solution))


def test_a_hundred_plans_keep_the_readers_choices_and_leak_nothing(visit, eta_folder, small_mix):
    page = visit(eta_folder / "report.html")
    plans = [json.dumps(zone_data(small_mix, explained=each)) for each in (False, True)]
    session = page.context.new_cdp_session(page)
    page.click('tr[data-zone="5"] button')
    page.press("#year", "ArrowRight")

    def held_after(count):
        show = "([plans, n]) => { while (n--) browser.show(JSON.parse(plans[n % 2])); }"
        page.evaluate(show, [plans, count])
        page.evaluate("new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))")
        session.send("HeapProfiler.collectGarbage")
        return session.send("Memory.getDOMCounters")

    before, after = held_after(2), held_after(100)
    assert all(after[key] <= before[key] for key in ("nodes", "jsEventListeners"))
    assert page.inner_text("#zone-name").startswith(small_mix.panel.names[5])
    assert page.input_value("#year") == str(small_mix.table["year"].min() + 1)
    assert page.inner_text('[data-reason="chance_package"]') == "…"
