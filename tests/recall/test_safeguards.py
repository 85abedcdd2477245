"""What keeps `recall` from a false claim, and how it reads deaths and leavings."""

import numpy as np
import pandas as pd
import pytest

from spatial_dtr import InputError, learn_recall
from spatial_dtr.examples import dental
from spatial_dtr.examples.inert import INERT_CLINICS
from spatial_dtr.recall.endings import Endings
from spatial_dtr.recall.hazards import Hazards
from spatial_dtr.recall.policies import FixedPolicy
from spatial_dtr.recall.process import VariableScales
from spatial_dtr.recall.support import supported
from spatial_dtr.recall.visit_effect import visit_effect
from spatial_dtr.recall.visits import read_visits


def chance_of_an_effect(table, death=None):
    visits = read_visits(table, covariates="all", endings=Endings(death))
    return visit_effect(visits, visits.worst_outcome).chance


@pytest.fixture(scope="module")
def yearly():
    """Yearly visits. Outcome 4 is a death, when it happens. Two columns come from the future."""
    rng, rows = np.random.default_rng(0), []
    for patient in range(300):
        age, death = rng.integers(40, 80), rng.exponential(100)
        months = np.cumsum([0, *rng.uniform(11, 13, 7)])
        died = death < months[-1]
        own = [(month, rng.integers(1, 4)) for month in months[months < death]]
        own += [(death, 4)] * int(died)
        rows += [(patient, *each, age, own[-1][0], int(died)) for each in own]
    return pd.DataFrame(rows, columns=["patient_id", "month", "outcome", "age", "futime", "status"])


@pytest.mark.parametrize("kind", INERT_CLINICS)
def test_visits_that_do_nothing_show_no_effect(kind):
    clinic = INERT_CLINICS[kind]
    assert chance_of_an_effect(clinic.visits(600), "event=died" if clinic.deaths else None) < 0.95


@pytest.mark.parametrize("share", [0, 0.25])
def test_the_published_designs_show_an_effect(share):
    assert chance_of_an_effect(dental.published_design(share).visits(300)) > 0.999


@pytest.mark.parametrize("effect", [0.0, 0.1])
def test_an_effect_that_cancels_over_patients_is_found_and_a_gap_with_none_is_not(effect):
    rng = np.random.default_rng(0)
    kind, gaps = rng.choice([-1, 1], 500), rng.choice([3, 9], (500, 10))
    outcomes = rng.standard_normal((500, 10))
    for at in range(1, 10):
        outcomes[:, at] *= 0.6
        outcomes[:, at] += 0.8 * outcomes[:, at - 1] + effect * kind * (gaps[:, at - 1] - 6)
    columns = {
        "patient_id": np.arange(500).repeat(10),
        "month": (gaps.cumsum(axis=1) - gaps).ravel(),
        "outcome": 5 + outcomes.ravel(),
        "recommended": gaps.ravel(),
        "kind": kind.repeat(10),
    }
    assert (chance_of_an_effect(pd.DataFrame(columns)) > 0.95) == (effect > 0)


def test_two_visits_each_cannot_show_an_effect():
    table = dental.published_design().visits(300).groupby("patient_id").head(2)
    assert chance_of_an_effect(table) == 0.5


def test_intervals_are_supported_near_or_between_recorded_ones(yearly):
    published = read_visits(dental.published_design().visits(300), covariates="none")
    assert supported(published, [1, 2, 3, 6, 9, 12]) == (3, 6, 9)
    # Every short gap here ends in a death.
    assert supported(read_visits(yearly, covariates="none"), [3, 6, 12, 24]) == (12,)


def test_other_columns_must_be_chosen_and_later_ones_are_pointed_out(yearly):
    with pytest.raises(InputError, match=r"'age', 'futime', 'status'.*--covariates") as refusal:
        learn_recall(yearly)
    message = str(refusal.value)
    assert "futime looks" in message and "status looks" in message and "age looks" not in message
    assert not read_visits(yearly[["patient_id", "month", "outcome"]]).coding


@pytest.mark.parametrize("unit", [1, 1 / 12, 30.4])
def test_the_length_of_follow_up_is_refused_in_any_unit(yearly, unit):
    with pytest.raises(InputError, match="'futime' cannot be a baseline"):
        read_visits(yearly.assign(futime=unit * yearly["futime"]), covariates="all")


def test_later_columns_are_flagged_and_strong_baseline_ones_are_not(yearly, small_clinic):
    table = yearly.assign(
        fate=yearly["status"].map({0: "alive", 1: "dead"}),
        cause=np.where(yearly["outcome"] == 4, "heart", None),
    )
    visits = read_visits(table, covariates=["age", "status", "fate", "cause"])
    assert list(visits.later_columns) == ["status", "fate", "cause"]
    for honest in (small_clinic, dental.published_design().visits(1000)):
        assert not read_visits(honest, covariates="all").later_columns


def test_every_layout_of_a_death_reads_alike(yearly):
    dying = yearly["outcome"] == 4
    worded = yearly.assign(outcome=yearly["outcome"].astype(str).mask(dying, "Dead"))
    dated = yearly[~dying].assign(
        date=lambda rows: (
            pd.Timestamp("2010-01-01") + pd.to_timedelta(rows["month"] * 30.4375, "D")
        ),
        futime=lambda rows: (
            pd.Timestamp("2010-01-01") + pd.to_timedelta(rows["futime"] * 30.4375, "D")
        ).where(rows["status"] == 1),
    )
    layouts = [
        (yearly, Endings("outcome=4.0"), 4),
        (yearly.replace({"outcome": {4: 99}}), Endings("outcome=99"), 3),
        (worded, Endings("outcome=dead"), 3),
        (yearly, Endings("status=1"), 4),
        (yearly[~dying], Endings("status=1", time="futime"), 3),
        (dated, Endings("status=1", time="futime"), 3),
    ]
    last = yearly.groupby("patient_id").last().sort_index(key=lambda ids: ids.astype(str))
    for table, endings, worst in layouts:
        visits = read_visits(table, covariates=["age"], endings=endings)
        assert len(visits.month) == (~dying).sum() and visits.worst_outcome == worst
        assert visits.ids.equals(last.index)  # numbers stay numbers
        assert list(visits.ends["kind"] == "death") == list(last["status"] == 1)
        np.testing.assert_allclose(visits.ends["month"], last["futime"], atol=0.04)


def test_only_those_whose_record_ends_in_a_mark_get_no_appointment():
    table = pd.DataFrame(
        {
            "patient_id": list("aabbbcc"),
            "month": [0, 5, 0, 5, 9, 0, 5],
            "outcome": 1.0,
            "state": ["in", "moved", "in", "moved", "in", "in", "died"],
        }
    )
    policy = FixedPolicy({}, (), 6, endings=Endings("state=died", "state=moved, discharged"))
    assert policy.decide(table).dropna().to_dict() == {"b": 6}
    with pytest.raises(InputError, match="no column 'state', which marks each death"):
        policy.decide(table.drop(columns="state"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"death": "status"}, "as in status=2"),
        ({"death": "status=dead"}, "is never 'dead'"),
        ({"death": "outcome=3"}, "an earlier row says that the patient died"),
        ({"death": "status=1", "leaving": "status=1"}, "both --death and --leaving"),
        ({"death": "status=1", "end_time": "age"}, "before this visit"),
        ({"death": "status=1", "covariates": ["status"]}, "cannot be a covariate"),
        ({"end_time": "futime"}, "Add --death"),
        ({"death_value": 5}, "needs --death"),
    ],
)
def test_bad_endings_name_their_cause(yearly, options, cause):
    with pytest.raises(InputError, match=cause):
        learn_recall(yearly, **{"covariates": "none"} | options)


def test_the_rate_of_death_is_that_which_made_the_data(yearly):
    visits = read_visits(yearly, covariates="none", endings=Endings("outcome=4"))
    scales = VariableScales({"previous": (2.0, 0.8)}, (0.0, 4.0))
    draws = Hazards.fit(visits, scales, 2000, np.random.default_rng(0)).coefficients["death"]
    error = 1 / np.sqrt(np.sum(yearly["outcome"] == 4))
    np.testing.assert_allclose(draws.mean(axis=0), [np.log(0.01), 0], atol=3 * error)
    np.testing.assert_allclose(draws.std(axis=0), error, rtol=0.15)
