"""What more money buys, who loses, and a zone's reason, in a browser."""

import pandas as pd

from spatial_dtr.report import numbers


def test_a_reader_names_a_sum_and_reads_the_sweeps_figures(
    visit, scenarios_folder, small_scenarios
):
    page = visit(scenarios_folder / "report.html")
    row = small_scenarios.table.set_index("scenario").loc["budget 110%"]
    page.fill("#next-sum", f"{row['cost_change']:.0f}")
    cases, deaths = (numbers.counted(-row[f"{name}_change"]) for name in ("cases", "deaths"))
    assert f"{cases} more cases and {deaths} more deaths" in page.inner_text("#next-answer")
    for further in (1000, 1_234_567):
        page.fill("#next-sum", str(further))
        costs = page.locator("#purchases tbody td:nth-last-child(3)").all_inner_texts()
        assert (
            abs(
                sum(int(each.replace(",", "").replace("\N{MINUS SIGN}", "-")) for each in costs)
                / further
                - 1
            )
            < 0.01
        )
    page.fill("#next-sum", "1e12")
    assert "can be spent to any good" in page.inner_text("#next-answer")
    page.fill("#next-sum", "-5")
    assert page.inner_text("#next-answer") == "Type a sum above 0."
    assert page.is_hidden("#purchases")


def test_the_chosen_scenario_leads_with_those_who_lose(visit, scenarios_folder):
    page = visit(scenarios_folder / "report.html")
    shown = page.locator(".gains-and-losses:visible")
    assert "lose a net campaign" in shown.locator("strong").first.inner_text()
    page.select_option("#scenario", index=0)
    assert shown.count() == 0


def test_a_zones_panel_gives_its_reason_above_its_terms(visit, scenarios_folder):
    page = visit(scenarios_folder / "base/report.html")
    page.click("#zones tr[data-zone='3'] button")
    reasons = pd.read_csv(scenarios_folder / "base/reasons.csv")
    assert page.inner_text("#zone-reason") == reasons["reason"][3]
    tops = [page.locator(each).bounding_box()["y"] for each in ("#zone-reason", "#zone-parts")]
    assert tops[0] < tops[1]
