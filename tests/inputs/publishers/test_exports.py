"""DHIS2's export layouts and a real facility file, from the file to the panel."""

import numpy as np
import pandas as pd
import pytest

from spatial_dtr import InputError, prepare

ZONES = pd.DataFrame({"name": ["Arvo", "Belun"], "population": 100_000})
TESTED, POSITIVE = "Malaria RDT tested", "Malaria RDT positive"
UNIT = ["orgunitlevel2", "organisationunitname"]


@pytest.fixture(scope="module")
def counts():
    """A row for each facility, month, item and age group."""
    months = pd.date_range("2021-01", periods=12, freq="MS").strftime("%B %Y")
    levels = ZONES["name"], ["Mission", "Post", "Clinic"], months, [TESTED, POSITIVE], ["<5", "5+"]
    names = [*UNIT, "periodname", "dataname", "age"]
    table = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    values = np.random.default_rng(0).integers(50, 100, len(table))
    return table.assign(value=values * np.where(table["dataname"] == TESTED, 3, 1))


def across(table, rows, columns):
    wide = table.pivot_table("value", rows, columns, aggfunc="sum")
    return wide.set_axis([" ".join(np.atleast_1d(c)) for c in wide.columns], axis=1).reset_index()


def analytics(table):
    sums = table.groupby(["dataname", "periodname", "orgunitlevel2"])["value"].sum().reset_index()
    return sums.set_axis(["Data", "Period", "Organisation unit", "Value"], axis=1)


def panel_of(table, tmp_path):
    table.to_csv(tmp_path / "export.csv", index=False)
    ZONES.to_csv(tmp_path / "zones.csv", index=False)
    return prepare(tmp_path / "zones.csv", cases=[tmp_path / "export.csv"]).panel


@pytest.mark.parametrize(
    "layout",
    [
        analytics,
        lambda table: across(table, [*UNIT, "periodname"], ["dataname"]),
        lambda table: across(table, [*UNIT, "dataname"], ["periodname"]),
        lambda table: across(table, UNIT, ["dataname", "periodname"]),
        lambda table: across(table, [*UNIT, "periodname"], ["dataname", "age"]),
    ],
)
def test_every_layout_gives_the_same_sums(counts, layout, tmp_path):
    panel = panel_of(layout(counts), tmp_path)
    expected = across(counts, ["orgunitlevel2"], ["dataname"])[[POSITIVE, TESTED]]
    assert panel[["cases", "tests"]].to_numpy().tolist() == expected.to_numpy().tolist()


def test_one_age_group_is_not_taken_for_all(counts, tmp_path):
    young = across(counts[counts["age"] == "<5"], [*UNIT, "periodname"], ["dataname", "age"])
    with pytest.raises(InputError, match="has no cases"):
        panel_of(young, tmp_path)


@pytest.mark.parametrize(
    "items", [{"Reporting rate": 80}, {"Actual reports": 4, "Expected reports": 5}]
)
def test_a_data_set_s_reporting_is_read(counts, items, tmp_path):
    table = analytics(counts)
    months = table[table["Data"] == TESTED]
    extra = [months.assign(Data=f"HMIS 15 - {item}", Value=value) for item, value in items.items()]
    assert panel_of(pd.concat([table, *extra]), tmp_path)["reporting_rate"].tolist() == [0.8, 0.8]


def test_malawi_s_facilities_give_its_district_totals(shared_data, tmp_path):
    folder, aliases = shared_data / "malawi_districts", tmp_path / "aliases.csv"
    hospitals = "Queen Elizabeth Central", "Zomba Central", "Zomba Mental", "Mzuzu Central"
    rows = ["from,to", "Nkhata,Nkhata Bay", *(f"{name} Hospital,(leave out)" for name in hospitals)]
    aliases.write_text("\n".join(rows))
    prepared = prepare(
        folder / "districts.gpkg",
        cases=[folder / "facility_monthly_raw.csv"],
        columns={"cases": "Incidence"},
        aliases=aliases,
    )
    ours = prepared.panel.set_index(["zone_id", "year"])["cases"].dropna()
    tidy = pd.read_csv(folder / "monthly_28_districts_2019_2024.csv")
    theirs = tidy.groupby(["district", "year"])["confirmed_opd_cases"].sum()
    assert ours.to_dict() == theirs.to_dict()
