import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from spatial_dtr import InputError
from spatial_dtr.spatial.panel import rebuild_panel
from spatial_dtr.spatial.planning.context import PolicyContext

LOW = np.linspace(0.02, 0.5, 24)  # percentages
PERCENT = {"prevalence": "percent"}


@pytest.fixture
def low(nets):
    """Both columns are percentages, but only coverage plainly so."""
    return nets.assign(prevalence=LOW, coverage=100 * nets["coverage"])


def is_low(panel):
    return np.allclose(panel.prevalence.ravel(), LOW / 100)


def test_a_share_under_one_beside_percentages_needs_its_unit(build, low):
    both = r"0\.5%, add --unit prevalence=percent.*50%, add --unit prevalence=proportion"
    for units in ({}, {"coverage": "percent"}):
        with pytest.raises(InputError, match=both):
            build(low, units=units)
    assert is_low(build(low, units=PERCENT))
    panel = build(low, units={"prevalence": "proportion"})
    np.testing.assert_allclose(panel.prevalence.ravel(), LOW)


@pytest.mark.parametrize(
    "header", ["prevalence (%)", "prevalence_pct", "Prevalence percent", "% prevalence"]
)
def test_a_header_with_a_unit_is_found_and_believed(build, low, header):
    assert is_low(build(low.rename(columns={"prevalence": header})))


def test_other_units_in_headers(build, nets, zones):
    more = {"Coverage (proportion)": 0.5, "prevalence per 1000": LOW * 10, "IRS (%)": 0.5}
    table = nets.drop(columns="coverage").assign(**more, **{"cases per 1000": 3.0})
    panel = build(table.assign(**{"population (thousands)": 1.5}))
    assert is_low(panel)
    assert panel.cases is None
    assert (set(panel.population), set(panel.coverage.ravel())) == ({1500}, {0.5})
    np.testing.assert_allclose(panel.interventions["irs"], 0.005)
    thousands = zones.rename(columns={"population": "Population (000s)"})
    for given, units in ((thousands, {}), (zones, {"population": "thousands"})):
        people = build(table, zones=given, units=units).population
        np.testing.assert_allclose(people, 1000 * zones["population"])


def test_a_percentage_is_not_a_count(build, nets):
    with pytest.raises(InputError, match="not a count"):
        build(nets.assign(tested=200, **{"positive (%)": 20}))


def test_counts_or_an_interval_settle_the_unit(build, low):
    counted = low.assign(tested=1000.0, positive=LOW * 10)
    counted.loc[0, ["tested", "positive"]] = np.nan
    assert is_low(build(counted))
    bounded = low.assign(prevalence_low=LOW / 2, prevalence_high=LOW * 1.5)
    assert is_low(build(bounded.rename(columns={"prevalence_high": "prevalence_high (%)"})))
    assert is_low(build(bounded, units=PERCENT))


def test_coverage_that_contradicts_its_header(build, nets):
    table = nets.assign(prevalence=LOW).rename(columns=lambda x: x + " (%)" * x.endswith("e"))
    with pytest.raises(InputError, match=r"header says percent.*--unit coverage=proportion"):
        build(table)
    with pytest.raises(InputError, match="--unit prevalence=proportion"):
        build(table, units={"coverage": "proportion"})
    panel = build(table, units={"coverage": "percent"})
    np.testing.assert_allclose(panel.coverage.ravel(), nets["coverage"] / 100)


def test_the_surveys_have_their_own_units(build, low, nets):
    surveys = pd.DataFrame({"area": ["North", "South"], "year": 2020, "prevalence": [0.2, 0.4]})
    with pytest.raises(InputError, match="--unit survey_prevalence=percent"):
        build(low, surveys=surveys, units=PERCENT)
    panel = build(low, surveys=surveys, units=PERCENT | {"survey_prevalence": "proportion"})
    np.testing.assert_allclose(panel.surveys.prevalence, [0.2, 0.4])
    panel = build(nets, surveys=surveys, units=PERCENT)
    np.testing.assert_allclose(panel.surveys.prevalence, [0.002, 0.004])


@pytest.mark.parametrize(
    ("units", "message"),
    [
        ({"pfpr": "percent"}, "our name for the column"),
        ({"prevalence": "thousands"}, "Choose from"),
        ({"irs": "percent"}, "no such column"),
    ],
)
def test_a_slip_in_the_units_is_refused(build, nets, units, message):
    with pytest.raises(InputError, match=message):
        build(nets.assign(prevalence=LOW), units=units)


def test_a_saved_policy_reads_a_new_table_in_the_same_units(build, low):
    panel = build(low, units=PERCENT)
    context = PolicyContext.of(panel, "id", {}, 2022, None, PERCENT)
    saved = json.dumps(asdict(context), default=np.ndarray.tolist)
    context = PolicyContext.from_data(json.loads(saved))
    assert is_low(context.read(low)[0])
    headed = low.drop(columns="prevalence").assign(prevalence_proportion=LOW / 100)
    assert is_low(context.read(headed)[0])
    with pytest.raises(InputError, match=r"name the column 'prevalence \(%\)'"):
        rebuild_panel(low, panel.ids, panel.graph)
