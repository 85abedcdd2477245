import numpy as np
import pandas as pd
import pytest

from spatial_dtr import InputError, prepare
from spatial_dtr.spatial.panel import build_panel

MONTHS = "Janvier Février Mars Avril Mai Juin Juillet Août Septembre Octobre Novembre Décembre"


def portal(tidy, metrics, units):
    rows = [
        (row.zone_id, metric, units, row.year, value(row))
        for row in tidy.itertuples()
        for metric, value in metrics.items()
    ]
    return pd.DataFrame(rows, columns=["Name", "Metric", "Units", "Year", "Value"]).rename(
        columns={"Name": "zone_id"}
    )


def test_portal_metrics_and_units(zones, tidy):
    low = {"Incidence Rate": lambda _: 400, "Infection Prevalence": lambda row: row.prevalence}
    nets = {"Use Rate": lambda _: 0.9, "Use": lambda row: row.coverage, "Access": lambda _: 0.8}
    panel = prepare(
        zones, portal(tidy, low, "per 100 Children"), portal(tidy, nets, "proportion")
    ).panel
    np.testing.assert_allclose(panel["prevalence"], tidy["prevalence"] / 100)
    np.testing.assert_allclose(panel["coverage"], tidy["coverage"])


@pytest.mark.parametrize("units", ["in 100 people", ""])
def test_the_use_rate_is_kept_and_may_pass_100(zones, tidy, units):
    rates = {"01": 60, "02": 70, "03": 80, "04": 103}
    nets = {"Use": lambda _: 50, "Use Rate": lambda row: rates[row.zone_id]}
    prepared = prepare(zones, tidy, portal(tidy, nets, units))
    panel = build_panel(prepared.panel, zones=prepared.zones)
    np.testing.assert_allclose(panel.use_rate, [0.6, 0.7, 0.8, 1])


def test_the_use_rate_needs_its_whole_label_and_no_other_meaning(zones, tidy):
    nets = portal(tidy, {"Use": lambda _: 50, "Use Rate LCI": lambda _: 60}, "%")
    assert "use_rate" not in prepare(zones, tidy, nets).panel
    named = prepare(zones, tidy, nets, columns={"use_rate": "Use Rate LCI"}).panel
    assert set(named["use_rate"]) == {0.6}
    nets = portal(tidy, {"Use Rate": lambda _: 60}, "%")
    assert "use_rate" not in prepare(zones, tidy, nets, columns={"coverage": "Use Rate"}).panel


def test_coverage_and_projections_after_the_last_prevalence_are_kept(zones, tidy):
    people = pd.DataFrame({"zone_id": zones["ADM2_PCODE"], "P_2022": 1000, "P_2030": 5000})
    prepared = prepare(zones, tidy[tidy["year"] < 2023], tidy, people)
    assert set(prepared.zones["population"]) == {1000}
    panel = build_panel(prepared.panel, zones=prepared.zones, minimum_years=2)
    assert panel.later_coverage.tolist() == [[0.3]] * 4
    people = panel.populations.projected([2023, 2030], growth=0.1).people
    assert people.tolist() == [[1100] * 4, [5000] * 4]


@pytest.mark.parametrize(
    ("header", "years", "grown"),
    [("population", None, 2), ("P_2026", None, -1), ("P_2024", (2021, 2023), 2)],
)
def test_a_lone_population_grows_at_the_default_rate(zones, tidy, header, years, grown):
    people = pd.DataFrame({"zone_id": zones["ADM2_PCODE"], header: 1000})
    prepared = prepare(zones, tidy, tidy, people, years=years)
    panel = build_panel(prepared.panel, zones=prepared.zones)
    assert panel.populations.projected([2025]).people[0] == pytest.approx([1000 * 1.025**grown] * 4)


def test_access_is_not_coverage(zones, tidy):
    with pytest.raises(InputError, match="no coverage, only 'Access'"):
        prepare(zones, tidy, portal(tidy, {"Access": lambda _: 80}, "in 100 people"))


def test_wide_workbook_population_and_static_covariate(zones, tidy, tmp_path):
    wide = 100 * tidy.pivot(index="zone_id", columns="year", values="prevalence")
    wide.to_excel(tmp_path / "wide.xlsx")
    people = pd.DataFrame({"zone_id": wide.index, "P_2021": 5, "P_2022": [10, 20, 30, 40]})
    height = pd.DataFrame({"zone_id": wide.index, "metres": [1, 2, 3, 4]})
    prepared = prepare(zones, tmp_path / "wide.xlsx", tidy, people, covariates={"height": height})
    np.testing.assert_allclose(prepared.panel["prevalence"], tidy["prevalence"])
    np.testing.assert_allclose(prepared.panel["height"], 10 * tidy["prevalence"])
    assert list(prepared.zones["population"]) == [10, 20, 30, 40]


@pytest.fixture
def monthly():
    """Each month has 100 tests, and as many positives as its number. Zone 04 lacks December."""
    rows = [
        (data, f"2023{month:02}", f"0{zone}", value)
        for zone in (1, 2, 3, 4)
        for month in range(1, 12 if zone == 4 else 13)
        for data, value in (("TDR réalisés", 100), ("TDR positifs", month))
    ]
    return pd.DataFrame(rows, columns=["Data", "Period", "zone_id", "Value"])


@pytest.mark.parametrize("across", [None, "Data", "Period"])
def test_dhis2_months_are_summed(zones, tidy, monthly, across):
    if across:
        names = {f"2023{n:02}": f"{name} 2023" for n, name in enumerate(MONTHS.split(), 1)}
        down = [name for name in ("Data", "Period", "zone_id") if name != across]
        monthly = monthly.replace(names).pivot(index=down, columns=across, values="Value")
    panel = prepare(zones, monthly, tidy).panel.query("year == 2023")
    assert list(panel["tests"]) == [1200, 1200, 1200, 1100]
    assert list(panel["cases"]) == [78, 78, 78, 66]
    assert list(panel["months_reported"]) == [12, 12, 12, 11]
    assert "prevalence" not in panel


def test_dhis2_counts_in_two_files_and_a_zero_left_out(zones, monthly):
    tests, positives = monthly[::2], monthly[3::2]
    tables = [each.rename(columns={"zone_id": "orgunit"}) for each in (tests, positives)]
    panel = prepare(
        zones.assign(ADM2_PCODE=list("abcd")),
        cases=[
            each.replace({"orgunit": dict(zip(["01", "02", "03", "04"], "abcd", strict=True))})
            for each in tables
        ],
    ).panel
    assert panel.loc[0, ["tests", "cases", "months_reported"]].tolist() == [1200, 77, 12]


def test_a_surveys_counts_replace_a_given_rate_with_its_interval(zones, tidy):
    counts = tidy.query("year == 2023")[["zone_id", "year"]].assign(tested=200, positive=10)
    bounded = tidy.assign(prevalence_low=0.09, prevalence_high=0.5)
    panel = prepare(zones, [counts, bounded], tidy).panel
    assert set(panel.query("year == 2023")["prevalence"]) == {0.05}
    assert panel["prevalence_low"].isna().tolist() == [False, False, True] * 4
    assert panel["prevalence_high"].isna().tolist() == [False, False, True] * 4


def test_further_covariates_are_listed_in_the_order_given(zones, tidy, found):
    names = ["rain", "altitude", "poverty", "roads"]
    covariates = {name: tidy[["zone_id", "year"]].assign(**{name: 1.5}) for name in names}
    assert found(prepare(zones, tidy, tidy, covariates=covariates), "covariates") == names


def test_several_kinds_of_test_are_added_only_when_asked(zones, tidy, monthly):
    table = pd.concat([monthly, monthly[::2].assign(Data="Slides examined")])
    with pytest.raises(InputError, match="2 candidates for tested"):
        prepare(zones, table, tidy)
    panel = prepare(zones, table, tidy, columns={"tested": "TDR réalisés+Slides examined"}).panel
    assert set(panel["tests"].dropna()) == {2400, 2200}


def test_two_values_need_a_choice(zones, tidy):
    table = pd.concat([tidy.assign(age="old"), tidy.assign(age="young", prevalence=0.9)])
    with pytest.raises(InputError, match="differ in 'age'"):
        prepare(zones, table, tidy)
    assert set(prepare(zones, table, tidy, keep={"Age": "young"}).panel["prevalence"]) == {0.9}


def test_a_zone_without_coverage_is_refused(zones, tidy):
    with pytest.raises(InputError, match=r"no coverage in 2021-2023.*Kasaï-Est"):
        prepare(zones, tidy, tidy[3:])


def test_an_option_that_fits_nothing_is_refused(zones, tidy):
    with pytest.raises(InputError, match="No table has a column or metric 'pfpr'"):
        prepare(zones, tidy, tidy, columns={"prevalence": "pfpr"})


def test_dhis2_ids_need_naming(zones, tidy, monthly):
    table = monthly.replace({"TDR réalisés": "fbfJHSPpUQD", "TDR positifs": "cYeuwXTCPkU"})
    table = table.rename(columns={"Data": "dx", "Period": "pe"})
    with pytest.raises(InputError, match="--column tested=NAME"):
        prepare(zones, table, tidy)
    columns = {"tested": "fbfJHSPpUQD", "positive": "cYeuwXTCPkU"}
    assert prepare(zones, table, tidy, columns=columns).panel["cases"].max() == 78


def test_only_the_atlas_exports_are_marked_as_modelled(zones, tidy):
    tidy = tidy.assign(zone_id="CD" + tidy["zone_id"])
    zones, early = zones.assign(ADM2_PCODE="CD" + zones["ADM2_PCODE"]), tidy.query("year < 2023")
    export = pd.DataFrame({"Name": early["zone_id"], "Year": early["year"], "Value": 20})
    export = export.assign(Metric="Infection Prevalence", Units="per 100 Children", ISO3="COD")
    export = export.assign(**{"National Unit": "Congo", "Admin Level": "admin2"})
    files = [export, tidy.query("year == 2023")]
    prepared = prepare(zones, files, tidy)
    assert prepared.panel["modelled"].tolist() == [True, True, False] * 4
    assert "atlas" in [finding.kind for finding in prepared.findings]
    assert "modelled" not in prepare(zones, files, tidy, modelled=False).panel
    assert "modelled" not in prepare(zones, export.drop(columns="National Unit"), tidy).panel
