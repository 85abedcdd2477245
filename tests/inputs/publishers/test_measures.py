"""A column is a measure only by its whole label and its unit, or because the user named it."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from spatial_dtr import InputError, prepare


def only(tidy, measure, label, scale=1):
    return tidy[["zone_id", "year"]].assign(**{label: tidy[measure] * scale})


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("label", ["Prevalence of stunting", "HIV prevalence", "Pv parasite rate"])
def test_another_prevalence_is_refused_and_never_put_forward(zones, tidy, label, long):
    table = only(tidy, "prevalence", label)
    if long:
        table = table.melt(["zone_id", "year"], var_name="Indicator", value_name="Value")
    with pytest.raises(InputError, match=f"only '{label}'.*prevalence=NAME") as caught:
        prepare(zones, table)
    assert f"prevalence={label}" not in str(caught.value)
    named = prepare(zones, table, columns={"prevalence": label}).panel
    np.testing.assert_allclose(named["prevalence"], tidy["prevalence"])


@pytest.mark.parametrize(
    ("label", "what"),
    [("ITN access (%)", "access to a net"), ("Nets per person", "no unit of coverage")],
)
def test_what_is_not_use_is_explained(zones, tidy, label, what):
    with pytest.raises(InputError, match=what) as caught:
        prepare(zones, nets=only(tidy, "coverage", label))
    assert "--column" not in str(caught.value)


def test_a_metric_is_found_by_its_values_under_any_header(zones, tidy):
    table = only(tidy, "coverage", "Value").assign(what="ITN access")
    with pytest.raises(InputError, match="access to a net"):
        prepare(zones, nets=table)


def test_a_share_of_the_population_is_not_the_population(zones, tidy):
    table = only(tidy, "coverage", "Population ITN use (%)", 100)
    prepared = prepare(zones, nets=table)
    np.testing.assert_allclose(prepared.panel["coverage"], tidy["coverage"])
    assert "population" not in {*prepared.panel, *prepared.zones}
    with pytest.raises(InputError, match="no unit of population"):
        prepare(zones, population=table, columns={"population": "Population ITN use (%)"})


def test_one_column_never_has_two_meanings(zones, tidy, tmp_path):
    only(tidy, "coverage", "Value").to_csv(path := tmp_path / "values.csv", index=False)
    with pytest.raises(InputError, match="cannot be both prevalence and coverage"):
        prepare(zones, path, path)
    with pytest.raises(InputError, match="cannot be both"):
        prepare(zones, tidy, tidy, columns={"prevalence": "coverage", "coverage": "coverage"})
    with pytest.raises(InputError, match="has no coverage"):
        prepare(zones, tidy, tidy, columns={"prevalence": "coverage"})


def test_each_flag_that_a_refusal_gives_reads_its_column(zones, tidy):
    table = only(tidy, "prevalence", "RDT prevalence").assign(**{"Microscopy prevalence": 0.05})
    with pytest.raises(InputError, match="2 candidates") as caught:
        prepare(zones, table)
    flags = [shlex.split(each)[1] for each in re.findall(r'--column "[^"]*"', str(caught.value))]
    read = [prepare(zones, table, columns=dict([each.split("=")])).panel for each in flags]
    assert [panel["prevalence"].max() for panel in read] == [0.4, 0.05]


@pytest.mark.parametrize(
    ("label", "scale", "units"),
    [
        ("prevalence (%)", 1, {}),
        ("prevalence_pct", 1, {}),
        ("Prevalence per 1000", 10, {}),
        ("prevalence", 1, {"prevalence": "percent"}),
        ("prevalence (%)", 0.01, {"prevalence": "proportion"}),
    ],
)
def test_a_declared_unit_is_believed(zones, tidy, label, scale, units):
    panel = prepare(zones, only(tidy, "prevalence", label, scale), units=units).panel
    np.testing.assert_allclose(panel["prevalence"], tidy["prevalence"] / 100)


def test_units_that_cannot_be_told_are_refused(zones, tidy):
    for table in (
        tidy.assign(coverage=np.linspace(0.9, 1.2, 12)),
        only(tidy, "coverage", "Net use (%)"),
        tidy.assign(units="per 10,000"),
    ):
        with pytest.raises(InputError, match="--unit coverage=percent"):
            prepare(zones, nets=table)


def test_population_in_thousands_and_by_area(zones, tidy):
    people = pd.DataFrame({"zone_id": zones["ADM2_PCODE"], "Population (thousands)": 1.5})
    assert set(prepare(zones, tidy, population=people).zones["population"]) == {1500}
    with pytest.raises(InputError, match="no unit of population"):
        prepare(zones, tidy, population=people.set_axis(["zone_id", "Pop per km2"], axis=1))


def test_the_sheet_that_has_the_measure_for_the_zones(zones, tidy, tmp_path, found):
    people = zones[["ADM2_PCODE", "ADM1_FR"]].assign(F_TL=40, M_TL=60, T_TL=[100, 200, 300, 400])
    wards = pd.concat([people.assign(ward=name, T_TL=7) for name in "AB"])
    with pd.ExcelWriter(path := tmp_path / "people.xlsx") as book:
        pd.DataFrame({"Item": ["Source", "Year"], "Text": ["a", "b"]}).to_excel(
            book, sheet_name="About"
        )
        people.groupby("ADM1_FR")[["T_TL"]].sum().to_excel(book, sheet_name="adm1")
        wards.to_excel(book, sheet_name="adm3", index=False)
        people.to_excel(book, sheet_name="adm2", index=False)
    prepared = prepare(zones, tidy, population=path)
    assert prepared.zones["population"].tolist() == [100, 200, 300, 400]
    assert "people.xlsx#adm3" in found(prepared, "other_sheets")
    assert set(prepare(zones, tidy, population=f"{path}#adm3").zones["population"]) == {14}


def test_a_sheet_for_each_year(zones, tidy, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "nets.xlsx") as book:
        for year, rows in tidy.groupby("year"):
            rows.drop(columns="year").to_excel(book, sheet_name=f"Survey {year}", index=False)
    np.testing.assert_allclose(prepare(zones, nets=path).panel["coverage"], tidy["coverage"])


@pytest.mark.parametrize("header", ["Net use {}", "{} - Net use", "{}"])
def test_zones_across_the_columns(zones, tidy, header):
    names = ["Kasaï-Est", "Tanganyika", "Bili", "Bili Nord"]
    wide = tidy.pivot(index="year", columns="zone_id", values="coverage")
    wide = wide.set_axis([header.format(name) for name in names], axis=1).reset_index()
    zones = zones.assign(ADM2_FR=names)
    np.testing.assert_allclose(prepare(zones, nets=wide).panel["coverage"], tidy["coverage"])
    with pytest.raises(InputError, match="'Tanganyka' does not match"):
        prepare(zones, nets=wide.rename(columns=lambda x: x.replace("Tanganyika", "Tanganyka")))


def test_one_measure_is_enough_and_the_rest_is_asked_for(run, zones, tidy, tmp_path):
    zones[["ADM2_PCODE", "ADM2_FR"]].to_csv(tmp_path / "zones.csv", index=False)
    table = pd.concat(
        [only(tidy, "coverage", "Net use", 100), pd.DataFrame({"zone_id": ["Total"]})]
    )
    table.to_csv(tmp_path / "nets.csv", index=False)
    files = ["--zones", tmp_path / "zones.csv", "--nets", tmp_path / "nets.csv"]
    code, printed, _ = run("prepare", *files, "--out", tmp_path / "out")
    assert code == 0
    assert 'Read nets.csv, "Net use", as coverage (percent): 12 kept, 1 left out.' in printed
    assert "A plan will still need a measure of malaria" in printed
    people = pd.DataFrame({"zone_id": zones["ADM2_PCODE"], "population": 10})
    assert prepare(zones, population=people).needs == ("malaria", "coverage")
    assert prepare(zones, tidy, tidy).needs == ()
