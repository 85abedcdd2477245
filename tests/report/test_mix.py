"""The pages, workbooks and terminal summaries of a mix of interventions."""

import re
from pathlib import Path

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr import write_plan, write_scenarios
from spatial_dtr.cli import plan_summaries
from spatial_dtr.report import numbers
from spatial_dtr.report.destinations import RESULT_FILES
from spatial_dtr.report.languages import translator
from spatial_dtr.report.maps import layers
from spatial_dtr.report.plan.names import Names

CUSTOM, UNIT, SOURCE = "<img src=x> + smc", "=1+1", "</script>{{ x }}"


@pytest.fixture(scope="module")
def mix_study(small_plan):
    zones, panel = spatial_dtr.demo_data(zones=40, years=9, seed=3)
    money = round(3.2 * zones["population"].sum(), -4)
    custom = {"acts_on": "cases", "effect": 0.2, "price": 0.1, "unit": UNIT, "source": SOURCE}
    return {
        **{"panel": panel, "zones": zones, "fit": small_plan.fit, "synthetic": True},
        **{"horizon": 4, "weight_draws": 4, "budget": {"money": money}},
        "interventions": ["nets", "irs", "smc", "pmc", "vaccine", CUSTOM],
        "intervention": {"smc": {"price": 0.5}, CUSTOM: custom},
        "nets": {"type": ["standard", "pbo", "chlorfenapyr"]},
        "reserves": [{"name": UNIT, "money": 1e5}],
        "funders": [{"name": "UNICEF", "money": 2e5, "interventions": "smc"}],
    }


@pytest.fixture(scope="module")
def mixes(mix_study):
    own = mix_study["zones"][["id"]][:10].assign(year=2026, intervention="irs", coverage=0.8)
    scenarios = [
        {"name": "A", "interventions": ["smc", "pmc", "vaccine"], "objective": "deaths"},
        {"name": "B", "intervention": {"vaccine": {"price": 2}}, "objective": "dalys"},
        {"name": "C", "own_plan": own},
    ]
    return spatial_dtr.compare_scenarios(
        **mix_study, scenarios=scenarios, sweeps={"budget_scale": [0.5]}
    )


@pytest.fixture(scope="module")
def folder(mixes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixes")
    for language in ("en", "fr"):
        write_scenarios(mixes, folder / language, language=language)
    return folder


def sheets_of(path):
    return pd.read_excel(path, sheet_name=None, header=2)


def test_the_early_check_knows_every_file(mixes, tmp_path):
    write_plan(mixes.base, tmp_path)
    known = {*RESULT_FILES["plan"], "report.html", "summary.json"}
    assert {path.name for path in tmp_path.iterdir()} == known - {"history.csv"}
    assert len(pd.read_csv(tmp_path / "sensitivity.csv")) == len(mixes.base.sensitivity)
    layer = geopandas.read_file(tmp_path / "plan.gpkg")
    assert layer["package"].tolist() == mixes.base.funding.whole_packages.tolist()
    assert layer["cases_total"].sum() == pytest.approx(mixes.base.table["cases"].sum())


@pytest.mark.parametrize("name", ["report.html", "map.html"])
def test_the_map_opens_on_the_packages_of_each_year(visit, folder, mixes, name):
    page = visit(folder / "en/base" / name)
    table, key = mixes.base.table, page.locator(".kinds").first
    for year, press in ((table["year"].min(), "Home"), (table["year"].max(), "End")):
        page.press("#year", press)
        fills = page.locator("path[data-zone]").evaluate_all(
            "all => all.map(p => p.getAttribute('fill'))"
        )[:40]
        pairs = set(zip(table["package"][table["year"] == year], fills, strict=True))
        own = [colour for _, colour in pairs if colour != layers.RARE]
        assert len(pairs) == len(dict(pairs)) and len(own) == len(set(own)) > 1
    assert CUSTOM in key.inner_text() and not page.locator(".ramp").first.is_visible()
    page.locator(".layer").first.select_option("deaths")
    assert key.inner_text() == "" and page.locator(".ramp").first.is_visible()
    page.locator('path[data-zone="0"]').first.dispatch_event("mouseover")
    assert "Package of interventions: " in page.inner_text(".leaflet-tooltip")
    assert page.locator("img").count() == 0


def test_the_report_answers_in_cases_and_deaths(visit, folder, mixes):
    page, plan = visit(folder / "en/base/report.html", 360), mixes.base
    cases = plan.averted("cases").mean
    assert numbers.counted(cases) in page.inner_text("#impact")
    each = numbers.measure(plan.table["cost"].sum() / cases)
    assert f"{each} USD per case averted" in page.inner_text("#impact")
    gain = numbers.counted(abs(plan.averted("cases", "stratified").mean))
    assert re.search(rf"{gain} \w+ cases\s+than stratifying", page.inner_text("#against"))
    assert all(f"{cost:,.0f}" in page.inner_text("#policies") for cost in plan.costs.values())
    assert f"first: {UNIT}, 100,000 USD" in page.inner_text("#decision")
    assert 1 <= page.locator("#sensitivity tbody tr").count() <= 5
    assert "A further 1 million USD would avert" in page.inner_text("#next-million")
    assert page.locator("#weights thead th").count() == 1 + len(plan.study.interventions)
    assert page.locator("#figures mark").first.inner_text() == "Set by the study: price."
    assert SOURCE in page.inner_text("#figures") and UNIT in page.inner_text("#bought")
    assert not re.search("today|Bed-net|nan|None", page.text_content("main"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_zones_panel_gives_its_package_and_scores(visit, folder, mixes):
    page, zone = visit(folder / "en/base/report.html"), mixes.base.reasons.iloc[5]
    page.click('tr[data-zone="5"] button')
    assert page.inner_text("#zone-package") == page.inner_text('tr[data-zone="5"] td:nth-child(2)')
    score = page.inner_text('[data-reason="score_smc"]').replace("\N{MINUS SIGN}", "-")
    assert float(score) == pytest.approx(zone["score_smc"], abs=0.006)
    assert page.inner_text('[data-reason="chance_package"]') == f"{zone['chance_package']:.0%}"


def test_a_plan_without_nets_does_not_speak_of_buying_them(visit, folder):
    text = visit(folder / "en/a/report.html").text_content("main")
    assert "Nets are not among the interventions" in text and "fewer deaths" in text
    for untrue in ("net campaign", "Bales", "A net serves", "campaign years", "Only nets"):
        assert untrue not in text
    sheets = sheets_of(folder / "en/a/plan.xlsx")
    assert not {"Order", "Left out"} & set(sheets)
    assert not sheets["Settings"]["Setting"].str.startswith(("nets.", "intervention.irs")).any()


def test_an_own_mix_is_shown_as_given(visit, folder):
    page = visit(folder / "en/c/report.html")
    assert "Indoor residual spraying (IRS) in 10 zones" in page.inner_text("#decision")
    assert "aims at" not in page.inner_text("#decision") and not page.locator("#certainty").count()
    page.click('tr[data-zone="0"] button')
    assert page.inner_text("#zone-package") == "Spraying"


def test_a_choice_of_nets_alone_has_packages_and_one_score(visit, mix_study, tmp_path):
    write_plan(spatial_dtr.plan(**mix_study | {"interventions": "nets", "funders": []}), tmp_path)
    page = visit(tmp_path / "report.html")
    page.click('tr[data-zone="0"] button')
    assert page.inner_text("h1").startswith("Bed-net plan")
    assert page.locator(".layer").first.input_value() == "package"
    assert all(map(page.is_visible, ("#zone-parts", "#bought", "#sensitivity", "#figures")))


def test_the_workbook_adds_up_and_keeps_text(folder, mixes):
    sheets, cost = sheets_of(folder / "en/base/plan.xlsx"), mixes.base.table["cost"].sum()
    assert sheets["Mix"]["Cost (USD)"].sum() == pytest.approx(cost)
    paid = sheets["By intervention"]
    assert [paid["Cost (USD)"][:-1].sum(), paid["Cost (USD)"].iloc[-1]] == pytest.approx([cost] * 2)
    assert set(paid["Intervention"][paid["Funder"] == "UNICEF"]) == {"SMC"}
    figures = sheets["Interventions"].set_index("Intervention")
    assert figures.loc[CUSTOM, ["Unit", "Source"]].tolist() == [UNIT, SOURCE]
    assert figures.loc["Vaccine", "Year of the prices"] == 2024
    used = sheets["Settings"].set_index("Setting")["Value"]
    keys = ["intervention.smc.price", "thresholds.irs", "reserves.1.money"]
    assert used[keys].tolist() == [0.5, 0.35, 1e5]
    for path in (folder / "en/base/plan.xlsx", folder / "en/scenarios.xlsx"):
        book = openpyxl.load_workbook(path)
        assert all(cell.data_type != "f" for sheet in book for row in sheet.rows for cell in row)
        assert not [cell.value for sheet in book for cell in sheet[3] if "_" in cell.value]


def test_scenarios_are_worded_and_compared_in_cases(visit, folder, mixes):
    page, row = visit(folder / "en/report.html"), mixes.table.set_index("scenario").loc["A"]
    table = page.inner_text("#scenario-table")
    assert "interventions: smc, pmc, vaccine; objective: fewest deaths\n" in table
    assert "price (Vaccine): 2 USD" in table and "year of the prices (Vaccine): not set" in table
    assert f"{numbers.counted(row['cases_change'])} more cases" in page.inner_text("#findings")
    assert "fewer cases than under the base plan" in page.inner_text("#tally")
    assert page.locator("#budget .plot svg").count() == 1


def test_no_english_is_left_in_french(visit, folder, english_in, shown_text):
    def without_users_text(text):
        return text.replace(CUSTOM, "").replace(SOURCE, "")

    for path in (folder / "fr").rglob("*.html"):
        text = without_users_text(shown_text(visit(path)))
        assert english_in(text) + re.findall(r"\d\.\d+|\d ?%", text) == [], path
    for sheet in (
        x for path in (folder / "fr").rglob("*.xlsx") for x in openpyxl.load_workbook(path)
    ):
        columns = sheet.iter_cols(values_only=True)
        prose = [cells for cells in columns if not cells[2].startswith(("Clé", "Dossier"))]
        text = " ".join(cell for cells in prose for cell in cells if isinstance(cell, str))
        assert english_in(without_users_text(text)) == [], sheet.title


def test_the_terminal_gives_the_mix_and_the_burden(mixes, capsys):
    plan_summaries.show_plan(mixes.base, Path("out"), 1)
    plan_summaries.show_scenarios(mixes, Path("out"), 1)
    shown = capsys.readouterr().out
    assert f"{numbers.counted(mixes.base.averted('deaths').mean)} deaths (" in shown
    assert re.search(r"smc: [\d,]+ courses, [\d,]+ USD", shown)
    for text in ("current mix", "Plan's gain, cases", "Against base, cases", "next million"):
        assert text in shown


def test_apply_names_the_columns_of_a_mix(run, folder, mix_study, tmp_path):
    mix_study["panel"].to_csv(tmp_path / "panel.csv", index=False)
    out = tmp_path / "next.csv"
    code, shown, _ = run("apply", folder / "en/base", tmp_path / "panel.csv", "--out", out)
    assert code == 0 and "40 decisions" in shown and "net_type, irs, smc" in shown


def test_rare_packages_share_a_colour():
    scale = layers.categories(np.array([[*"aaabbcdefghi", "none"]]), "none", "rare")
    assert [label for label, _ in scale["key"]] == [*"abcdefg", "rare", "none"]
    assert len({colour for _, colour in scale["key"]}) == 9
    assert scale["rare"] == dict(scale["key"])["rare"]


def test_a_users_name_may_hold_a_plus_sign():
    names = Names(translator("fr"), ["PBO", "smc", "smc + x"])
    assert names.packages(["PBO + smc + x", "smc", ""]) == ["MILDA PBO + smc + x", "CPS", "Rien"]
