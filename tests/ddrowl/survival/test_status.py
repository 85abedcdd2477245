"""Which value of a status is the event, and when a plain outcome is taken for a censored time."""

import numpy as np
import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr import InputError
from spatial_dtr.ddrowl import learning
from spatial_dtr.ddrowl.data.cleaning import Cleaning
from spatial_dtr.ddrowl.survival.status import read_status

TRIAL = spatial_dtr.demo_survival(400)
DIED = TRIAL["died"].to_numpy()
# Nobody drops out of this one, so the times themselves show who was censored.
CLOSED = TRIAL.assign(months=np.where(DIED, TRIAL["months"], np.linspace(36, 72, 400)))


class AcceptedError(Exception):
    """The table passed every check, and learning was about to start."""


@pytest.fixture
def accepted(monkeypatch):
    """A function that returns the data that `learn_rule` would learn from."""

    def stop(data, *_):
        raise AcceptedError(data)

    def check(table, outcome="months", treatment="treatment", covariates=("age",), **options):
        with pytest.raises(AcceptedError) as caught:
            spatial_dtr.learn_rule(table, treatment, outcome, covariates=covariates, **options)
        return caught.value.args[0]

    monkeypatch.setattr(learning, "complete_times", stop)
    return check


def read(name, labels, event=None, time=CLOSED["months"]):
    table = pd.DataFrame({"months": time, name: np.array(labels, object)[DIED]})
    return read_status(table, ("months", name), Cleaning(), event, []).ended


@pytest.mark.parametrize(
    ("name", "labels", "event"),
    [
        ("status", [0, 1], None),
        ("status", ["0.0", "1.0"], None),
        ("status", [False, True], None),
        ("died", ["No", "YES"], None),
        ("state", ["Alive", "Dead"], None),
        ("state", ["censored", "relapse"], None),
        ("cens", [0, 1], None),  # the times show that these are the events
        ("status", [1, 2], 2),
        ("status", [2, 1], "1"),
        ("CNSR", [1, 0], 0),
        ("state", ["well", "ill, or dead"], "Ill, or dead"),
    ],
)
def test_a_status_is_read_in_any_spelling(name, labels, event):
    assert (read(name, labels, event) == DIED).all()


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("status", [1, 2]),
        ("state", ["well", "ill"]),
        ("CNSR", [1, 0]),
        ("is_alive", ["yes", "no"]),
        ("status", [1, 0]),  # the times contradict it
    ],
)
def test_a_doubtful_event_is_never_guessed(name, labels):
    with pytest.raises(InputError, match="Say which with --event"):
        read(name, labels)


def test_a_column_called_censored_is_asked_about_where_the_times_say_nothing():
    with pytest.raises(InputError, match="Say which with --event"):
        read("censored", [0, 1], time=np.random.default_rng(0).exponential(size=400))


def test_several_codes_can_be_the_event(accepted):
    table = TRIAL.assign(died=DIED * (1 + np.arange(400) % 2))
    assert (accepted(table, status="died", event="1,2").status.ended == DIED).all()
    with pytest.raises(InputError, match="Say which with --event"):
        accepted(table, status="died")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TRIAL.assign(months=TRIAL["months"] - 1), {}, "cannot be negative"),
        (TRIAL, {"status": "marker"}, "so it is no status"),
        (TRIAL, {"event": "dead"}, "but --event is 'dead'"),
        (TRIAL, {"covariates": ["age", "died"]}, "'died' is named twice"),
        (TRIAL.assign(gone=DIED + 1), {"covariates": ["gone"]}, "tells who had the event"),
        (TRIAL, {"status": "none", "horizon": 5}, "--horizon is for a censored time"),
        (TRIAL, {"horizon": -1}, "Give a time above 0"),
    ],
)
def test_bad_input_is_refused(accepted, table, options, message):
    with pytest.raises(InputError, match=message):
        accepted(table, **{"status": "died"} | options)


def test_neither_the_status_nor_a_copy_of_it_is_a_covariate(accepted):
    table = TRIAL.assign(vital=np.where(DIED, "d", "a"), at_death=TRIAL["marker"].where(DIED > 0))
    data = accepted(table, status="died", covariates="all")
    assert list(data.people.columns) == ["age", "sex", "stage", "marker"]


def test_a_person_with_no_status_has_no_outcome(accepted):
    data = accepted(TRIAL.assign(died=TRIAL["died"].where(TRIAL.index >= 7)), status="died")
    assert (data.outcome == TRIAL["months"][7:]).all()
    assert (data.status.ended == DIED[7:]).all()


@pytest.mark.parametrize(
    ("trial", "time", "status"),
    [
        (TRIAL, "months", "died"),
        (TRIAL, "OS_MONTHS", "OS_STATUS"),
        (TRIAL, "t", "d"),
        (TRIAL, "y", "event"),
        (CLOSED, "y", "z"),
    ],
)
def test_a_time_beside_its_status_is_refused_until_the_user_says_which(
    accepted, trial, time, status
):
    table = trial.rename(columns={"months": time, "died": status})
    with pytest.raises(InputError, match=f"give --status {status}. .* --status none"):
        accepted(table, time)
    assert accepted(table, time, status="none").status is None


def test_a_status_among_the_covariates_is_found_too(accepted):
    with pytest.raises(InputError, match="give --status died"):
        accepted(TRIAL, covariates="all")
    with pytest.raises(InputError, match='give status="died"'):
        spatial_dtr.DDROWL().fit(TRIAL[["age", "died"]], TRIAL["months"], TRIAL["treatment"])


@pytest.mark.parametrize("outcome", ["cost", "days_in_hospital"])
@pytest.mark.parametrize(
    ("flag", "covariates"), [("sex", ["age"]), ("diabetes", "all"), ("marital_status", "all")]
)
def test_a_positive_outcome_beside_a_baseline_flag_is_accepted(accepted, outcome, flag, covariates):
    values = np.random.default_rng(0).gamma(2, 3 + 3 * DIED)
    table = TRIAL[["age", "treatment"]].assign(**{flag: DIED, outcome: values})
    assert accepted(table, outcome, covariates=covariates).status is None


@pytest.mark.parametrize(
    ("file", "treatment", "outcomes"),
    [
        ("actg175.csv", "arms", ["cd420", "cd496"]),
        ("NHEFS.csv", "qsmk", ["wt82", "sbp", "smokeintensity"]),
        ("opt.csv", "Group", ["Birthweight", "GA.at.outcome", "V5..BOP"]),
    ],
)
def test_ordinary_real_tables_are_accepted(accepted, shared_data, file, treatment, outcomes):
    table = spatial_dtr.read_table(shared_data / "patients" / file)
    for outcome in outcomes:
        assert accepted(table, outcome, treatment).status is None
