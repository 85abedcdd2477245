"""How a scenario's differences from the base are worded."""

import pytest

from spatial_dtr.report.languages import translator
from spatial_dtr.report.scenarios.differences import (
    OPTIONS,
    changed_reserves,
    changed_rules,
    changed_settings,
)
from spatial_dtr.spatial.model.options import ModelOptions
from spatial_dtr.spatial.planning.study.schema import Study


def said(pairs, language="en"):
    return [": ".join(map(translator(language).said, pair)) for pair in pairs]


def test_every_key_that_a_scenario_can_change_has_a_label():
    unlabelled = {key for key, about in OPTIONS.items() if not about.label}
    worded_by_entry, shown_in_settings = {"net_types", "intervention"}, {"province_column"}
    assert unlabelled == {*ModelOptions.model_fields, *worded_by_entry} - shown_in_settings


@pytest.mark.parametrize(
    ("key", "value", "english", "french"),
    [
        ("min_coverage", 0.2, "floor in every zone: 20%", "plancher dans chaque zone: 20\u202f%"),
        ("budget.money_per_year.2027", 3e7, "budget for 2027: 30,000,000 XOF", "30\u202f000"),
        ("budget.nets", 2.5e6, "nets in total: 2,500,000", "2\u202f500\u202f000"),
        ("net_types.g2.1.price", 2.63, "price of 'g2.1' nets: 2.63 XOF", "2,63 XOF"),
        ("nets.delivery", "road", "delivery of each net: from the column 'road'", "la colonne"),
        ("campaigns.previous", 2023, "year of the previous campaign: 2023", "précédente: 2023"),
        ("climate.temperature", 1.5, "change in temperature: +1.5", "température: +1,5"),
        ("whole_zones", "true", "whole zones only: yes", "oui"),
        ("utility", "quadratic", "utility: quadratic", "utilité: quadratique"),
        (
            "objective",
            "dalys",
            "objective: fewest DALYs",
            "le moins d\N{RIGHT SINGLE QUOTATION MARK}AVCI",
        ),
        ("interventions", "nets, smc", "interventions: nets, smc", "moustiquaires, CPS"),
        ("intervention.smc.price", 1.1, "price (SMC): 1.1 XOF", "prix (CPS): 1,1 XOF"),
        ("intervention.a.b.coverage", "x", "coverage (a.b): from the column 'x'", "la colonne"),
        ("intervention.pmc.effect", "0.3, 0.2, 0.4", "effect (PMC): 30% (20% to 40%)", "à 40"),
        ("intervention.pmc.ages", "0.25, 2.0", "ages (PMC): 0.25, 2.0", "0,25"),
        ("thresholds.irs", 0.4, "threshold of prevalence (Spraying): 40%", "(PID): 40"),
        ("burden.cases", 6e7, "national cases: 60,000,000", "60\u202f000\u202f000"),
    ],
)
def test_a_setting_has_a_name_and_a_unit(key, value, english, french):
    def worded(language):
        return said(changed_settings({key: value}, {}, "XOF", translator(language)), language)

    assert worded("en") == [english]
    assert french in worded("fr")[0]


def test_only_what_a_reader_would_miss_is_said_to_be_unset():
    base = {"max_change": 0.3, "net_types.pbo.price": 2.0, "equity.weight": 3, "locks.1.name": "a"}
    changed = changed_settings({"seed": 0}, base | {"seed": 0}, "USD", translator("en"))
    assert said(changed) == ["largest change between campaigns: not set"]


def test_rules_are_described_whole_wherever_they_stand_in_their_list():
    kept = {"province": "Beta", "coverage": 0.3}
    base = Study(floors=[{"province": "Alpha", "coverage": 0.4}, kept])
    own = Study(
        floors=[kept, {"coverage": "least", "between_campaigns": True}],
        locks=[{"province": "Omicron", "coverage": 0.6}, {"zones": "Z1", "years": [2026]}],
        exclusions=[{"name": "sprayed", "zones": "Z2"}],
        envelopes=[{"at_least": 1e3, "at_most": 2e3, "unit": "nets"}],
    )
    assert said(changed_rules(own, base)) == [
        "floor: from the column 'least', between campaigns too",
        "floor in 'Alpha': dropped",
        "locked coverage in 'Omicron': 60%",
        "locked coverage in 'Z1' for 2026: as last observed",
        "exclusion 'sprayed' in 'Z2': no campaign nets",
        "envelope: at least 1,000 nets, at most 2,000 nets",
    ]
    french = "couverture imposée dans «\u00a0Omicron\u00a0»: 60\u202f%"
    assert french in said(changed_rules(own, base), "fr")


def test_rules_name_their_interventions_and_reserves_their_amount():
    mix = {"interventions": ["nets", "smc"], "budget": {"money": 1e6}, "horizon": 3}
    base = Study(**mix, reserves=[{"name": "Tests", "money": 5}, {"name": "Drugs", "money": 5}])
    own = Study(
        **mix,
        reserves=[{"name": "Drugs", "money_per_year": 1000}],
        floors=[{"province": "Alpha", "interventions": "smc"}],
        exclusions=[{"zones": "Z1", "interventions": "smc"}, {"zones": "Z2"}],
        envelopes=[{"at_most": 2e3, "interventions": "smc"}],
    )
    assert said([*changed_rules(own, base), *changed_reserves(own, base)]) == [
        "minimum package in 'Alpha': SMC",
        "exclusion in 'Z1': without SMC",
        "exclusion in 'Z2': nothing",
        "envelope: at most 2,000 USD (SMC)",
        "reserved money 'Drugs': 3,000 USD",
        "reserved money 'Tests': dropped",
    ]
