"""Survey exports through `prepare`, and on into a plan's panel."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import spatial_dtr
from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.publishers.places.aliases import UnmatchedNamesError
from spatial_dtr.spatial.panel import build_panel

RDT = "Malaria prevalence according to RDT"
USE = "Population who slept under an insecticide-treated mosquito net (ITN) last night"
ZONES = pd.DataFrame({"name": ["Arvo", "Belun", "Cotari"]})
REDRAWN = [
    ("2014 DHS", "Arvo (pre 2022)", "25"),
    ("2014 DHS", "Cotari", "45"),
    ("2022 DHS", "Arvo (pre 2022)", "24"),
    ("2022 DHS", "..Arvo (post 2022)", "20"),
    ("2022 DHS", "..Belun", "30"),
    ("2022 DHS", "Cotari", "40"),
]


def export(rows, indicator=RDT):
    table = pd.DataFrame(rows, columns=["Survey", "Characteristic", indicator])
    return table.assign(Characteristic="Region : " + table["Characteristic"])


def surveyed(prepared):
    surveys = prepared.surveys.set_index(["area", "year"])
    return surveys["prevalence"].round(9).to_dict()


def suggested(*inputs, **options):
    with pytest.raises(UnmatchedNamesError) as refusal:
        spatial_dtr.prepare(*inputs, **options)
    return refusal.value.aliases


def loaded(prepared):
    panel = prepared.panel if "coverage" in prepared.panel else prepared.panel.assign(coverage=0.5)
    return build_panel(panel, zones=prepared.zones, surveys=prepared.surveys)


def test_a_former_region_is_sent_to_the_parts_that_a_later_survey_lists():
    aliases = suggested(ZONES, export(REDRAWN))
    assert aliases["to"].tolist() == ["Arvo", "Belun"]
    assert surveyed(spatial_dtr.prepare(ZONES, export(REDRAWN), aliases=aliases)) == {
        ("Arvo, Belun", 2014): 0.25,
        ("Cotari", 2014): 0.45,
        ("Arvo", 2022): 0.2,
        ("Belun", 2022): 0.3,
        ("Cotari", 2022): 0.4,
    }


@pytest.mark.parametrize("former", ["Arvo (2005)", "Arvo (<2010)", "Arvo-Belun"])
def test_a_part_of_a_region_is_neither_matched_nor_suggested_for_it(former):
    table = export([("2014 DHS", former, "25"), ("2014 DHS", "Cotari", "45")])
    assert suggested(ZONES, table)[["from", "to"]].to_numpy().tolist() == [[former, ""]]


def test_parts_sent_to_their_groups_zone_do_not_count_again():
    aliases = dict.fromkeys(["Arvo (pre 2022)", "Arvo (post 2022)", "Belun"], "Arvo")
    prepared = spatial_dtr.prepare(ZONES.drop(1), export(REDRAWN), aliases=aliases)
    assert surveyed(prepared)["Arvo", 2022] == 0.24


def test_a_group_named_like_a_zone_is_the_province_that_holds_its_parts():
    zones = ZONES.assign(id=list("abc"), province=["Arvo", "Arvo", "South"])
    table = export([("2020 MIS", "Arvo", "25"), ("2020 MIS", "..Belun", "30")])
    table.loc[2] = "2020 MIS", "Cotari", "40"
    found = surveyed(spatial_dtr.prepare(zones, table))
    assert found == {("Arvo", 2020): 0.25, ("b", 2020): 0.3, ("c", 2020): 0.4}


def test_a_column_source_tells_two_surveys_of_one_year_apart():
    table = pd.DataFrame({"area": "Arvo", "year": 2021, "source": ["DHS", "MIS"]})
    surveys = spatial_dtr.prepare(ZONES, table.assign(prevalence=[0.2, 0.3])).surveys
    assert surveys[["source", "prevalence"]].to_numpy().tolist() == [
        ["2021 DHS", 0.2],
        ["2021 MIS", 0.3],
    ]


def test_net_use_comes_from_each_zones_smallest_region():
    aliases = {"Arvo (pre 2022)": ["Arvo", "Belun"]}
    prepared = spatial_dtr.prepare(ZONES, nets=export(REDRAWN, USE), aliases=aliases)
    use = prepared.panel.pivot(index="year", columns="zone_id", values="coverage")
    assert_allclose(use.loc[[2014, 2022]], [[0.25, 0.25, 0.45], [0.2, 0.3, 0.4]])


def test_a_sample_size_alone_is_no_measure():
    table = export(REDRAWN[-1:], "Stunting").assign(DenominatorUnweighted="200")
    with pytest.raises(InputError, match="no prevalence, only 'Stunting'"):
        spatial_dtr.prepare(ZONES, table)


def test_a_low_value_is_in_the_unit_of_its_survey():
    table = pd.DataFrame({"survey year": 2019, "area": ZONES["name"], "prevalence": [31, 1, 26]})
    assert surveyed(spatial_dtr.prepare(ZONES, table))["Belun", 2019] == 0.01


def test_senegal_from_hdx(shared_data):
    path = shared_data / "surveys/senegal_dhs_hdx_raw.csv"
    groups = {
        "Nord (>2010)": ["Louga", "Matam", "Saint Louis"],
        "Ouest": ["Dakar", "Thiès"],
        "Centre (>2010)": ["Diourbel", "Fatick", "Kaffrine", "Kaolack"],
        "Sud (>2010)": ["Kolda", "Kédougou", "Sédhiou", "Tambacounda", "Ziguinchor"],
    }
    zones = pd.DataFrame({"name": [name for names in groups.values() for name in names]})
    prepared = spatial_dtr.prepare(zones, path, columns={"prevalence": RDT}, aliases=groups)
    raw = pd.read_csv(path, skiprows=[1]).query("Indicator == @RDT and LevelRank == 1")
    names = raw["Location"].str.strip(".").str.removesuffix(" (2010)")
    areas = [", ".join(groups.get(name, [name])) for name in names]
    ours = prepared.surveys.set_index(["area", "year"])
    assert len(ours) == len(raw) == 44
    ours = ours.loc[list(zip(areas, raw["SurveyYear"], strict=True))]
    ends = raw[["CILow", "CIHigh"]].mask(raw["CIHigh"] == 0, axis=0)
    assert_allclose(ours[["prevalence_low", "prevalence_high"]], ends / 100)
    assert_allclose(ours["prevalence"], raw["Value"] / 100)
    assert_allclose(ours["tested"], raw["DenominatorUnweighted"])
    assert ours["source"].tolist() == (raw["SurveyYearLabel"] + " DHS").tolist()
    assert set(ours["ages"]) == {"6-59 months"}
    panel = loaded(prepared)
    assert (np.isfinite(panel.logit).sum(), len(panel.surveys.year)) == (28, 16)


def test_ghana_with_its_suggested_aliases(shared_data):
    files = (
        shared_data / "ghana_regions/zones.gpkg",
        shared_data / "surveys/ghana_rdt_by_region.csv",
    )
    options = {"columns": {"prevalence": "malaria"}, "ages": "under-five"}
    prepared = spatial_dtr.prepare(*files, aliases=suggested(*files, **options), **options)
    found = surveyed(prepared)
    assert len(found) == 3 * 10 + 16
    assert (found["GH08, GH09, GH11", 2014], found["GH08", 2022]) == (0.606, 0.188)
    assert len(loaded(prepared).surveys.year) == 3 * 4
