"""The pages in real Chromium, with the network blocked."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely

import spatial_dtr
from spatial_dtr import write_plan, write_recall


def fills(page):
    return page.eval_on_selector_all(
        "path[data-zone]", "all => all.map(p => p.getAttribute('fill'))"
    )


def shape(page, zone):
    return page.locator(f'path[data-zone="{zone}"]').first


@pytest.mark.parametrize("name", ["map.html", "report.html"])
def test_the_slider_repaints_on_a_fixed_scale(visit, plan_folder, name):
    page = visit(plan_folder / name)
    page.locator(".layer").first.select_option("projected")
    before, legend = fills(page), page.locator(".ticks").all_inner_texts()
    assert "the decision" in page.inner_text("#year-status")
    page.press("#year", "End")
    assert "expected values" in page.inner_text("#year-status")
    assert fills(page) != before
    assert page.locator(".ticks").all_inner_texts() == legend


def test_the_map_opens_on_the_first_allocation(visit, plan_folder, small_plan):
    colours, coverage = fills(visit(plan_folder / "map.html")), small_plan.reasons["coverage"]
    red = [int(colour[4:].split(",")[0]) for colour in colours]
    assert np.corrcoef(red, coverage)[0, 1] < -0.95


def test_tooltips_show_names_as_text(visit, plan_folder, hostile):
    page = visit(plan_folder / "map.html")
    for zone, text in enumerate(hostile * 2):
        shape(page, zone).dispatch_event("mouseover")
        assert text in page.locator(".leaflet-tooltip").last.text_content()
        shape(page, zone).dispatch_event("mouseout")
    assert page.locator("img").count() == 0


def test_clicking_the_map_opens_that_zones_reasons(visit, plan_folder, hostile_plan):
    page, zone = visit(plan_folder / "report.html"), hostile_plan.reasons["score"].argmin()
    shape(page, zone).dispatch_event("click")
    expected = hostile_plan.reasons.iloc[zone]
    assert expected["name"] in page.inner_text("#zone-name")
    shown = page.locator("#zone-parts .n").all_inner_texts()
    parts = [*expected.filter(regex="^from_"), expected["score"]]
    numbers = [float(text.replace("\N{MINUS SIGN}", "-")) for text in shown]
    assert numbers == pytest.approx(parts, abs=0.006)
    assert page.locator("#zone-chart .plot svg").is_visible()


def test_a_real_mouse_click_reaches_a_zone(visit, plan_folder):
    page = visit(plan_folder / "report.html")
    shape(page, 0).click(force=True)
    assert page.is_visible("#zone")


def test_names_and_features_stay_text_in_the_report(visit, plan_folder, hostile):
    page = visit(plan_folder / "report.html")
    for zone, text in enumerate(hostile * 2):
        page.click(f'tr[data-zone="{zone}"] button')
        assert text in page.text_content("#zone-name")
    assert set(page.locator("#weights strong").all_text_contents()) >= set(hostile[:5])
    assert tuple(page.locator("#notes li").all_text_contents()) == hostile
    assert page.locator("img").count() == 0


def test_the_table_is_searched_without_accents_and_sorted(visit, plan_folder, small_plan):
    page = visit(plan_folder / "report.html")
    page.get_by_role("button", name="Population").click()
    first = page.locator("#zones tbody tr").first.get_attribute("data-zone")
    assert int(first) == small_plan.panel.population.argmax()
    page.fill("#search", "KASAI")
    assert page.locator("#zones tbody tr:visible").count() == 2


@pytest.mark.study
def test_the_barest_plan_still_has_a_working_report(visit, small_plan, small_country, tmp_path):
    """No shapes, population or weight draws, one year, and a zone that never reported."""
    zones, panel = small_country
    panel = panel.assign(prevalence=panel["prevalence"].mask(panel["zone_id"] == "Z004"))
    pairs = pd.DataFrame(small_plan.panel.ids.to_numpy()[small_plan.panel.graph.pairs])
    pairs.columns = "zone_a", "zone_b"
    bare = spatial_dtr.plan(panel, zones[["id", "name"]], pairs, horizon=1, weight_draws=0)
    write_plan(bare, tmp_path)
    page = visit(tmp_path / "report.html")
    page.click('tr[data-zone="3"]')
    assert small_plan.panel.names[3] in page.inner_text("#zone-name")


def test_empty_shapes_and_unknown_units_are_mapped(visit, small_plan, altered, tmp_path):
    zones = small_plan.panel.zones.to_crs(3857).set_crs(None, allow_override=True)
    zones.loc[zones.index[0], "geometry"] = shapely.Polygon()
    write_plan(altered(small_plan, panel=replace(small_plan.panel, zones=zones)), tmp_path)
    assert len(fills(visit(tmp_path / "map.html"))) == len(zones) - 1
    page = visit(tmp_path / "report.html")
    page.click('tr[data-zone="0"]')
    assert "not drawn: 1" in page.inner_text("#where")


def test_the_backtest_draws_its_charts_and_any_zones_fans(visit, backtest_folder, hostile):
    page = visit(backtest_folder / "report.html")
    assert page.locator(".plot svg").count() == page.locator(".chart").count() >= 8
    fan = page.locator(".fan").first
    labels = " ".join(fan.locator("option").all_text_contents())
    assert all(text in labels for text in hostile)
    before = fan.locator(".plot").inner_html()
    fan.locator("select").select_option(label=page.locator(".fan select").last.input_value())
    assert fan.locator(".plot").inner_html() != before


def test_pages_fit_a_phone(visit, plan_folder, backtest_folder):
    for path in [*plan_folder.glob("*.html"), backtest_folder / "report.html"]:
        assert visit(path, 360).evaluate("document.documentElement.scrollWidth") <= 360


def test_printing_leaves_the_report_as_it_was(visit, plan_folder):
    page = visit(plan_folder / "report.html")
    assert page.pdf().startswith(b"%PDF")
    assert page.is_visible("#zone-list #zones")


def test_the_recall_report_draws_its_charts_on_a_phone(visit, recall_folder, small_recall):
    page = visit(recall_folder / "report.html", 360)
    assert page.locator(".plot svg").count() == len(small_recall.groups) + 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_levels_and_columns_stay_text_in_recall(visit, hostile_recall, hostile, tmp_path):
    write_recall(hostile_recall, tmp_path)
    page = visit(tmp_path / "report.html")
    for part in ("#formula", "#variables", "#weights", "#group-table", "#notes"):
        assert all(text in page.text_content(part) for text in hostile)
    assert f"The outcome ({hostile[1]})" in page.locator("#trust .plot text").all_text_contents()
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_an_axis_suits_an_outcome_on_any_scale(visit, small_recall, scale, tmp_path):
    frontier = small_recall.frontier / small_recall.frontier.max(axis=None) * scale
    write_recall(replace(small_recall, frontier=frontier), tmp_path)
    labels = visit(tmp_path / "report.html").locator('#comparison text[text-anchor="end"]')
    ticks = [float(text.replace(",", "")) for text in labels.all_text_contents()]
    assert len(set(ticks)) == len(ticks) >= 3
    assert 0.7 * scale < max(ticks) < 1.1 * scale
    assert labels.evaluate_all("all => all.every(text => text.getBBox().x >= 0)")
