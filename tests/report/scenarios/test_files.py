"""The folders and pages of studies and scenarios."""

import errno
import json
from dataclasses import replace
from pathlib import Path

import geopandas
import openpyxl
import pandas as pd
import pytest
from markupsafe import Markup

import spatial_dtr
from spatial_dtr import write_plan, write_scenarios
from spatial_dtr.cli import plan_summaries
from spatial_dtr.report.destinations import RESULT_FILES
from spatial_dtr.report.plan.pages import plan_pages
from spatial_dtr.report.scenarios.folder_names import folder_names


@pytest.fixture(scope="module")
def folders(scenarios_folder):
    table = json.loads((scenarios_folder / "summary.json").read_bytes())["scenarios"]
    return {name: scenarios_folder / row["folder"] for name, row in table.items() if row["folder"]}


def report(plan):
    page = plan_pages(plan, plan.summary())["report.html"]
    return Markup(page.partition("<body>")[2].partition("</main>")[0]).striptags()


def test_folder_names_are_portable_and_distinct():
    names = ["base", "Base", "base 2", "CON", "../x", "Kasaï", "fit.nc", "北", "南", "a" * 300]
    expected = ["base", "base-2", "base-2-2", "con-2", "x", "kasai", "fit-nc", "scenario"]
    assert list(folder_names(names).values()) == [*expected, "scenario-2", "a" * 40]


def test_the_folder_is_complete(scenarios_folder, folders, hostile_scenarios):
    tables = {"scenarios.csv", "zones.csv", "next.csv", "scenarios.xlsx", "summary.json"}
    files = {path.name for path in scenarios_folder.iterdir() if path.is_file()}
    assert files == tables | {"fit.nc", "report.html"}
    assert files - {"report.html", "summary.json"} | {"base"} == set(RESULT_FILES["scenarios"])
    assert list(folders) == list(hostile_scenarios.plans)
    for name, folder in folders.items():
        summary = json.loads((folder / "summary.json").read_bytes())
        assert summary["scenario"] == name
        assert set(summary["files"]) == {path.name for path in folder.iterdir()} - {"fit.nc"}
    listed = pd.read_csv(scenarios_folder / "scenarios.csv")["folder"].dropna()
    assert listed.tolist() == [folder.name for folder in folders.values()]


def test_scenarios_are_described_in_words(scenarios_folder):
    page = (scenarios_folder / "report.html").read_text(encoding="utf-8")
    assert "share of the stated budget: 70%" in page
    assert "floor in every zone: 30%; objective: equity" in page


def test_the_workbooks_totals_add_up(folders, hostile_scenarios):
    amounts = ["Nets", "Bales", "Cost (USD)"]
    for name, folder in list(folders.items())[:6]:
        sheets = pd.read_excel(folder / "plan.xlsx", sheet_name=None, header=2)
        totals = sheets["Plan"][amounts].sum().tolist()
        assert totals[2] == pytest.approx(hostile_scenarios.plans[name].table["cost"].sum())
        for sheet in (sheets["Order"], sheets["Provinces"]):
            assert sheet.iloc[-1, 0] == "Total"
            assert sheet[amounts].iloc[-1].tolist() == pytest.approx(totals)
            assert sheet[amounts][:-1].sum().tolist() == pytest.approx(totals)
        funding = sheets["Funding gap"].set_index("Item")["Total (USD)"]
        provinces = sheets["Provinces"][["Need (USD)", "Funding gap (USD)"]].iloc[-1].tolist()
        assert funding[["Need", "Funding gap"]].tolist() == pytest.approx(provinces)
        assert funding["Funding gap"] == pytest.approx(funding["Need"] - totals[2], abs=1e-6)


def test_the_settings_include_defaults(folders):
    used = pd.read_excel(folders["base"] / "plan.xlsx", "Settings", header=2, index_col=0)["Value"]
    keys = ["nets.people_per_net", "net_types.standard.price", "objective", "model"]
    assert used[keys].tolist() == [1.8, 2.02, "cases", "extended"]
    assert not used.index.str.startswith(("intervention.", "thresholds", "reserves")).any()


def test_names_stay_text_in_the_workbook(scenarios_folder, hostile):
    book = openpyxl.load_workbook(scenarios_folder / "scenarios.xlsx")
    assert all(cell.data_type != "f" for sheet in book for row in sheet.rows for cell in row)
    assert {cell.value for cell in book["Scenarios"]["A"]} >= set(hostile)
    assert not any("_" in cell.value for sheet in book for cell in sheet[3])


def test_the_geopackage_reads_back(folders, small_scenarios):
    layer, plan = geopandas.read_file(folders["base"] / "plan.gpkg"), small_scenarios.base
    assert layer["zone_id"].tolist() == plan.panel.ids.tolist()
    assert layer.crs == plan.panel.zones.crs
    assert layer.geom_equals(plan.panel.zones.geometry, align=False).all()
    for year, rows in plan.table.groupby("year"):
        assert layer[f"coverage_{year}"].tolist() == rows["coverage"].tolist()
    assert layer["nets_total"].sum() == plan.table["nets"].sum()
    assert set(layer["source"]) == {"synthetic"}


@pytest.mark.parametrize("name", ["plan.xlsx", "plan.gpkg", "scenarios.xlsx"])
def test_a_full_disk_leaves_nothing(small_scenarios, name, tmp_path, monkeypatch):
    def write(path, data):
        if path.name == name:
            raise OSError(errno.ENOSPC, "No space left on device")

    variants, plans = small_scenarios.variants[:1], {"base": small_scenarios.base}
    alone = replace(small_scenarios, variants=variants, plans=plans, target=None)
    monkeypatch.setattr(Path, "write_bytes", write)
    with pytest.raises(OSError, match="No space"):
        write_scenarios(alone, tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("base", "All the years are planned now"),
        ("Whole zones", "The solver's gap is"),
        ("Fair", "lower in those zones"),
        ("Our draft", "This plan breaks limits of the study: the budget of"),
        ("budget 300%", "unspent: within the limits"),
        ("budget 0%", "No zone gets a campaign"),
    ],
)
def test_a_studys_report_says_what_holds_for_it(small_scenarios, name, said):
    text = report(small_scenarios.plans[name])
    assert said in text and ("unspent" in text) == ("unspent" in said)
    for untrue in ("expected values", "ranked afresh", "in every year, and each zone", "reacts"):
        assert untrue not in text


def test_the_terminal_shows_orders_limits_and_small_errors(
    small_scenarios, hostile_scenarios, capsys
):
    plan_summaries.show_plan(small_scenarios.plans["Our draft"], Path("out"), 1)
    plan_summaries.show_scenarios(hostile_scenarios, Path("out"), 1)
    shown = capsys.readouterr().out
    assert f"Order {small_scenarios.plans['Our draft'].table['nets'].sum():,} nets" in shown
    assert all(text in shown for text in ("this plan breaks the budget", "infeasible", "41.00%"))
    assert "(0.00)" not in shown


def test_the_maps_and_table_follow_the_chosen_scenario(visit, scenarios_folder, hostile_scenarios):
    page = visit(scenarios_folder / "report.html")
    name = list(hostile_scenarios.plans)[3]

    def fills():
        return page.locator("path[data-zone]").evaluate_all(
            "all => all.map(p => p.getAttribute('fill'))"
        )

    seen, legend = [fills()], page.locator(".ticks").all_inner_texts()
    page.select_option("#scenario", label=name)
    seen.append(fills())
    page.press("#year", "End")
    assert seen[0] != seen[1] != fills()
    assert page.locator(".ticks").all_inner_texts() == legend
    shown = [
        float(
            page.inner_text(f'tr[data-zone="{n}"] td:nth-child(6)').replace("\N{MINUS SIGN}", "-")
        )
        for n in range(9)
    ]
    zones = hostile_scenarios.zones
    changes = 100 * zones["prevalence_change"][zones["scenario"] == name]
    assert shown == pytest.approx(changes[:9], abs=0.005)
    page.locator('path[data-zone="2"]').first.dispatch_event("click")
    assert hostile_scenarios.base.panel.names[2] in page.inner_text("#zone-name")
    assert page.locator("#zone .plot svg").count() == 2
    assert page.pdf().startswith(b"%PDF")


def test_names_stay_text_and_link_to_plans_on_a_phone(visit, scenarios_folder, folders, hostile):
    page = visit(scenarios_folder / "report.html", 360)
    links = dict(
        page.locator(".compared a").evaluate_all("all => all.map(a => [a.textContent, a.href])")
    )
    assert links == {name: (folder / "report.html").as_uri() for name, folder in folders.items()}
    assert f"No plan. {hostile[0]}" in page.inner_text("#budget-table")
    plan = visit(folders[hostile[0]] / "report.html", 360)
    assert plan.inner_text("h1").endswith(hostile[0])
    plan.click('tr[data-zone="0"] button')
    nets = (
        pd.read_csv(folders[hostile[0]] / "plan.csv").groupby("zone_id", sort=False)["nets"].sum()
    )
    assert plan.inner_text('[data-reason="nets"]') == f"{nets.iloc[0]:,}"
    for each in (page, plan):
        assert each.locator("img").count() == 0
        assert each.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_late_campaign_and_hostile_goods(visit, small_study, hostile, tmp_path):
    kind, currency, year = hostile[0], hostile[1], int(small_study["panel"]["year"].max()) + 2
    changes = {
        "budget": small_study["budget"] | {"currency": currency},
        "nets": {"type": kind, "delivery": 1},
        "net_types": {kind: {"price": 2, "effect": 1}},
        "campaigns": {"years": [year]},
        "zones": small_study["zones"].assign(province=hostile[4]),
    }
    write_plan(spatial_dtr.plan(**small_study | changes), tmp_path)
    page = visit(tmp_path / "report.html")
    assert f"The campaign of {year} serves" in page.inner_text("#decision")
    assert f"what an even spread would in {year}" in page.inner_text("#where")
    assert all(text in page.inner_text("#order") for text in (kind, currency))
    book = openpyxl.load_workbook(tmp_path / "plan.xlsx")
    assert (book["Provinces"]["A4"].value, book["Provinces"]["A4"].data_type) == (hostile[4], "s")
    assert book["Order"]["E3"].value == f"Cost ({currency})"


def test_coverage_budgets_need_no_shapes_or_population(altered, visit, small_study, tmp_path):
    zones, panel = small_study["zones"], small_study["panel"]
    result = spatial_dtr.compare_scenarios(
        panel.drop(columns="population", errors="ignore"),
        zones.drop(columns="population"),
        fit=small_study["fit"],
        coverage=0.5,
        min_coverage=0.1,
        weight_draws=0,
        sweeps={"budget": [0.05, 0.3]},
    )
    plans = {
        name: altered(plan, panel=replace(plan.panel, zones=None))
        for name, plan in result.plans.items()
    }
    write_scenarios(replace(result, plans=plans), tmp_path)
    page = visit(tmp_path / "report.html")
    page.click('tr[data-zone="1"]')
    assert page.is_visible("#zone")
    assert "At 30.0% mean coverage, prevalence is" in page.inner_text("#findings")
    assert "No plan can meet the limits with budget 5% coverage" in page.inner_text("#findings")
    assert not any(word in page.inner_text("main") for word in ("USD", "person-year", "None"))
