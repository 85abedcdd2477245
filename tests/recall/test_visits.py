import numpy as np
import pandas as pd
import pytest

from spatial_dtr import InputError, learn_recall, read_table
from spatial_dtr.inputs.dates import days
from spatial_dtr.recall import records, terms
from spatial_dtr.recall.visits import DAYS_IN_A_MONTH, read_visits


def clinic(patients=40):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"patient_id": np.repeat([f"{number:04}" for number in range(patients)], 3)}
    )
    return table.assign(
        month=(
            np.tile([0, 6, 13], patients) + rng.integers(0, 3, len(table)) * (table.index % 3 > 0)
        ).astype(float),
        outcome=rng.uniform(0.1, 0.9, len(table)).round(3),
        recommended=rng.choice([3.0, 9.0], len(table)),
        age=np.repeat(rng.integers(20, 80, patients), 3),
        smoker=np.repeat(np.resize(["no", "no", "yes"], patients), 3),
    )


def assert_same(first, second):
    assert first.ids.equals(second.ids) and first.coding == second.coding
    pd.testing.assert_frame_equal(first.returns, second.returns, atol=1 / DAYS_IN_A_MONTH)
    pd.testing.assert_frame_equal(pd.DataFrame(first.covariates), pd.DataFrame(second.covariates))


def test_visits_out_of_order_are_sorted_and_noted():
    shuffled = read_visits(clinic().sample(frac=1, random_state=0), covariates="all")
    assert_same(shuffled, read_visits(clinic(), covariates="all"))
    assert any("out of order" in note for note in shuffled.notes)
    assert not read_visits(clinic(), covariates="all").notes


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y-%m-%d %H:%M:%S",
        "%Y%m%d",
    ],
)
def test_dates_give_the_result_of_months(layout, tmp_path):
    table = clinic()
    dates = pd.Timestamp("2019-03-17") + pd.to_timedelta(
        (table.pop("month") * DAYS_IN_A_MONTH).round(), "D"
    )
    table.assign(date=dates.dt.strftime(layout)).to_csv(
        tmp_path / "visits.csv", index=False, sep=";", decimal=","
    )
    assert_same(
        read_visits(read_table(tmp_path / "visits.csv"), covariates="all"),
        read_visits(clinic(), covariates="all"),
    )


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["01/02/2024", "03/04/2024"], "may be first"),
        (["13/02/2024", "02/13/2024"], "other rows"),
        (["2024-01-01", "soon"], "not a date"),
        (["2024-01-01", None], "not a date"),
    ],
)
def test_unclear_dates_are_refused(dates, cause):
    with pytest.raises(InputError, match=cause):
        days(pd.DataFrame({"date": dates}), "date")


def test_categories_ignore_case_and_gaps_are_filled_with_a_note():
    table = clinic().astype({"age": float})
    table.loc[::2, "smoker"] = table["smoker"].str.upper() + " "
    table.loc[:2, "age"] = np.nan
    visits = read_visits(table, covariates="all")
    assert visits.covariates["smoker=yes"].tolist() == np.resize([0, 0, 1], 40).tolist()
    assert visits.covariates["age"][0] == pytest.approx(table["age"].mean())
    assert visits.notes == ("age is missing for 1 patients, who take its mean.",)


def test_the_score_sees_the_last_outcome_and_how_far_the_last_gap_was_from_the_advice():
    table = pd.DataFrame(
        {
            "patient_id": list("aaab"),
            "month": [0, 4, 16, 0],
            "outcome": [0.1, 0.3, None, 0.5],
            "recommended": [3, 9, None, None],
        }
    )
    visits = read_visits(table, covariates="all")
    variables = visits.known_at(visits.last)[1].variables()
    np.testing.assert_allclose(variables["previous"], [0.3, 0.5])
    np.testing.assert_allclose(variables["deviation"], [np.log(12 - 9 + 1), 0])


def changed(row, **cells):
    table = clinic().astype(dict.fromkeys(cells, object))
    table.loc[row, list(cells)] = list(cells.values())
    return table


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (
            pd.concat([clinic(), clinic().iloc[[4]]], ignore_index=True),
            {},
            "row 120: a duplicate visit.*row 4",
        ),
        (changed(1, month=-6), {}, "row 1.*negative gap"),
        (changed(1, recommended=-3), {}, "row 1.*negative"),
        (clinic().assign(visit=np.resize([1, 3, 2], 120)), {}, "negative gap"),
        (changed(1, month=None), {}, "row 1: month is empty"),
        (changed(0, age="4o"), {}, "not a number"),
        (
            clinic().assign(name=lambda table: "Patient " + table["patient_id"]),
            {},
            "name has 40 different texts",
        ),
        (clinic().drop(columns="month"), {}, "no column of times"),
        (clinic(20), {}, "Only 20 patients"),
        (clinic().assign(outcome=0.0), {}, "lower is better"),
        (clinic().assign(outcome=np.nan), {}, "recorded outcomes"),
        (clinic(), {"mean_interval": 10}, "cost limit.*3 and 9"),
        (clinic(), {"mean_interval": 3}, "cost limit"),
        (clinic(), {"intervals": [6]}, "2 to 8"),
        (clinic(), {"covariates": ["outcome"]}, "cannot be a covariate"),
        (clinic(), {"features": ["agee"]}, "Is it 'age'"),
        (clinic(), {"features": ["gap"]}, "cannot be used there"),
        (clinic(), {"columns": {"result": "outcome"}}, "--column"),
    ],
)
def test_bad_input_names_its_cause(table, options, cause):
    with pytest.raises(InputError, match=cause):
        learn_recall(table, **{"covariates": "all"} | options)


def test_terms_expand_categories_and_defaults():
    found = terms.expand(
        ["default", "Smoker*gap", "age^2"],
        ["covariates", "gap"],
        ["gap"],
        read_visits(clinic(), covariates="all").coding,
    )
    assert found == (("age",), ("smoker=yes",), ("gap",), ("gap", "smoker=yes"), ("age", "age"))


@pytest.mark.parametrize(("low", "censored"), [(0.0, True), (0.05, False), (-1.0, False)])
def test_censoring_is_chosen_from_the_data(low, censored):
    table = clinic().assign(
        outcome=lambda table: table["outcome"].mask(table["outcome"] < 0.3, low)
    )
    assert (
        records.prepare(read_visits(table, covariates="all"), ["default"], ["default"])[0].censored
        == censored
    )


def test_without_advice_the_gap_is_the_action():
    specification, _ = records.prepare(
        read_visits(clinic().drop(columns="recommended"), covariates="all"),
        ["default"],
        ["default"],
    )
    assert "compliance" not in specification.terms
    assert "actual gap is treated as the action" in specification.notes[0]


def test_a_term_is_its_exact_column_first_and_is_refused_if_it_fits_two():
    table = clinic().assign(Age=lambda table: -table["age"])
    coding = read_visits(table, covariates="all").coding
    assert terms.expand(["age", "Age", "SMOKER"], [], [], coding) == (
        ("age",),
        ("Age",),
        ("smoker=yes",),
    )
    with pytest.raises(InputError, match="could be any of 'age', 'Age'"):
        terms.expand(["AGE"], [], [], coding)


def test_a_minus_is_a_gap_unless_the_policy_learned_it_beside_a_plus():
    coding = read_visits(
        clinic().replace({"smoker": {"no": "+", "yes": None}}), covariates="all"
    ).coding
    new = read_visits(clinic(3).replace({"smoker": {"no": "+", "yes": "-"}}), coding=coding)
    assert new.covariates["smoker=(missing)"].tolist() == [0, 0, 1]
