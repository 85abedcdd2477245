"""The page in Chromium, against the real server."""

import io
import re
import tomllib
import zipfile

import pandas as pd
import pytest

HOSTILE = "<img src=x onerror=alert(1)> {{ x }}"


def number(text):
    """A whole number as either language writes it."""
    return int(re.sub(r"\D", "", text))


def downloaded(page, name):
    with page.expect_download() as download:
        page.click(f"[data-download='{name}']")
    return download.value.path().read_bytes()


def choose(page, name):
    page.fill("#search", name)
    page.press("#search", "Enter")


def cost(page):
    return number(page.inner_text("[data-figure=cost]"))


@pytest.mark.parametrize("language", ["en", "fr"])
def test_the_page_shows_the_figures_of_its_files(server, open_page, settled, mix_study, language):
    page = open_page(server, language)
    settled(page)
    full = cost(page)
    page.click("[data-scale='0.7']")
    settled(page)
    assert 0.6 * full < cost(page) <= 0.7 * mix_study["budget"]["money"]
    assert page.locator("#change .losers tbody tr").count() > 0
    zone = server.session.desk.shown.plan.table.nlargest(1, "cost").iloc[0]
    choose(page, zone["name"])
    page.click("[data-action=exclude]")
    settled(page)
    assert page.get_attribute("#change .losers tbody tr", "data-zone-id") == zone["zone_id"]

    with zipfile.ZipFile(io.BytesIO(downloaded(page, "plan.zip"))) as archive:
        table = pd.read_csv(archive.open("plan.csv"), dtype={"zone_id": str})
        study = tomllib.load(archive.open("study.toml"))
        assert f'<html lang="{language}"' in archive.read("report.html").decode()
    assert study["exclusions"] == [{"zones": [zone["name"]]}]
    costs = table.groupby("name")["cost"].sum()
    assert costs[zone["name"]] == 0 and cost(page) == round(costs.sum())
    choose(page, costs.idxmax())
    assert number(page.inner_text("#zone [data-reason=cost]")) == round(costs.max())
    for outcome in ("cases", "deaths"):  # to three significant digits
        shown = page.inner_text(f"[data-figure={outcome}]")
        assert number(shown) == float(f"{table[outcome].sum():.3g}")


def test_two_tabs_agree_after_a_hundred_quick_changes_and_a_reload(server, open_page, settled):
    one, other = open_page(server), open_page(server, "fr", width=390)
    settled(one), settled(other)
    full = cost(one)
    one.fill("#scenario-name", HOSTILE)
    one.press("#scenario-name", "Enter")
    one.evaluate("""async () => {
      for (let n = 0; n < 100; n++) {
        document.querySelector(`[data-scale='${[1.2, 0.9, 0.7, 0.5][n % 4]}']`).click();
        await new Promise((next) => setTimeout(next, 10));
      }
    }""")
    settled(one)
    plan = one.get_attribute("#results", "data-plan")
    other.locator(f"#results[data-plan='{plan}']").wait_for()
    assert 0.45 * full < cost(one) == cost(other) < 0.55 * full
    assert other.evaluate("document.documentElement.scrollWidth") <= 390
    one.reload()
    settled(one)
    assert cost(one) == cost(other) and HOSTILE in one.inner_text(".side-by-side thead")
    one.click("[data-do=open]")
    settled(one)
    assert cost(one) == full
    one.keyboard.press("Control+z")
    settled(one)
    assert cost(one) < 0.55 * full


def test_a_change_that_cannot_be_met_keeps_the_plan(server, open_page, settled):
    page = open_page(server)
    settled(page)
    before = page.get_attribute("#results", "data-plan"), cost(page)
    page.evaluate("take({do: 'edit', edits: [{set: ['min_coverage'], value: 0.99}]})")
    settled(page)
    assert page.is_visible("#refusal") and page.inner_text("#refusal .text")
    assert (page.get_attribute("#results", "data-plan"), cost(page)) == before
