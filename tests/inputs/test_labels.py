from collections import defaultdict

import pytest

from spatial_dtr.inputs.labels import keys_of, known, meaning_of
from spatial_dtr.inputs.units import split_unit


def test_no_label_has_two_meanings():
    lists = {name: each["labels"] for name, each in known()["measures"].items()} | known()["others"]
    lists["under five"] = known()["measures"]["prevalence"]["under_five"]
    lists |= {kind: known()["headers"][kind] for kind in ("year", "period", "metric", "neutral")}
    meanings = defaultdict(set)
    for name, patterns in lists.items():
        for key in keys_of(patterns):
            meanings[key].add(name)
    assert [each for each in meanings.values() if len(each - {"neutral"}) > 1] == []
    assert len(meanings) > 1000


@pytest.mark.parametrize(
    ("label", "measure", "unit"),
    [
        ("Net use", "coverage", None),
        ("Population ITN use (%)", "coverage", "percent"),
        ("% net use", "coverage", "percent"),
        ("Mean_ITN_coverage_rate", "coverage", None),
        ("Utilisation des MILDA en %", "coverage", "percent"),
        ("ITN use rate", "use_rate", None),
        ("prevalence_pct", "prevalence", "percent"),
        ("Prévalence [0-1]", "prevalence", "proportion"),
        ("PfPR 2-10 per 1,000 children", "prevalence", "per-1000"),
        ("Population (thousands)", "population", "thousands"),
        ("Population per km²", "population", "per-km2"),
        ("Nets per person", "coverage", "per-person"),
        ("Number of people", "population", None),
        ("TDR réalisés", "tested", None),
        ("ITN access (%)", "", "percent"),
        ("Test positivity rate", "", None),
    ],
)
def test_known_labels_and_their_units(label, measure, unit):
    bare, declared = split_unit(label)
    assert meaning_of(bare).measure == measure
    assert (declared and declared.name) == unit


@pytest.mark.parametrize(
    "label",
    [
        "Prevalence of stunting",
        "HIV prevalence",
        "Anaemia prevalence (%)",
        "Pv parasite rate",
        "Prevalence 95% CI",
        "IRS coverage",
        "Contraceptive use",
        "Population under 5",
        "Urban population",
        "RDT tested >5",
        "HIV tests positive",
        "Severe malaria cases",
    ],
)
def test_a_keyword_is_not_enough(label):
    assert meaning_of(split_unit(label)[0]) is None
