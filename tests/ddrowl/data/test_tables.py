"""What is read from a table, and what is refused."""

import numpy as np
import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr import DDROWL, InputError
from spatial_dtr.ddrowl.data.arms import known_propensity, poor_overlap, position, read_arms
from spatial_dtr.ddrowl.data.cleaning import Cleaning, as_table
from spatial_dtr.ddrowl.data.ids import find_ids
from spatial_dtr.ddrowl.data.preparation import uncorrelated


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda t: t.assign(treatment="drug"), {}, "one arm only, 'drug'"),
        (lambda t: t.assign(score=t["score"].where(t["treatment"] == "drug")), {}, "one arm only"),
        (lambda t: t.assign(score=t.index < 3), {}, "same for all but 3 people"),
        (lambda t: t.assign(treatment=np.nan), {}, "has no arm"),
        (lambda t: t.drop(columns="id").assign(subject=t.index // 2), {}, "subject is '0' again"),
        (lambda t: t.set_index("id").assign(age=np.inf), {}, ", person '"),
        (lambda t: t, {"covariates": pd.Index(["age", "score"])}, "named twice"),
        (lambda t: t.assign(score=3), {}, "score is constant"),
        (lambda t: t.assign(treatment=t["age"] > 70), {}, "no overlap.* age"),
        (lambda t: t.assign(took=t["treatment"] == "drug"), {}, "no overlap.* took"),
        (lambda t: t.assign(treatment=t["age"]), {}, "limit of 12 arms"),
        (lambda t: t.assign(treatment=["durg", *t["treatment"][1:]]), {}, "'durg' for only 1"),
        (lambda t: t.assign(score=t["smoking"]), {}, "--event"),
        (lambda t: t.assign(age=["7o", *t["age"][1:]]), {}, "row 0: age is '7o'"),
        (lambda t: pd.concat([t, t]), {}, "one row for each person"),
        (lambda t: t[:45], {}, "at least 50"),
        (lambda t: t[["treatment", "score", "id"]], {}, "No covariate varies"),
        (lambda t: t[:60].assign(x=np.arange(60) == 0), {"covariates": ["x"]}, "held out"),
        (lambda t: t.assign(score=t["score"].where(t.index > 199, "<5")), {}, "0: score is '<5'"),
        (lambda t: t.assign(scan="absent.zip"), {"images": "scan"}, "absent.zip"),
        (lambda t: t.assign(p=1.0), {"propensity": "p"}, "no overlap"),
        (lambda t: t.assign(remark=t["id"] + "!"), {"covariates": ["remark"]}, "too many"),
        (lambda t: t, {"covariates": ["age", "score"]}, "'score' is named twice"),
        (lambda t: t, {"covariates": ["agee"]}, "Is it 'age'"),
        (lambda t: t, {"max_treated": 30}, "--max-treated is 30"),
        (lambda t: t, {"control": "water"}, "no arm 'water'"),
        (lambda t: t.replace("placebo", "diet"), {"max_treated": 0.3}, "--control"),
        (lambda t: t, {"covariates": None}, "other columns: 'age'.*--covariates all"),
        (lambda t: t, {"covariates": None, "exclude": ["age"]}, "--covariates all"),
        (
            lambda t: t.assign(week_4=t["marker"].rank() / 100 + 2 * (t["treatment"] == "drug")),
            {"propensity": 0.5, "covariates": ["age", "week_4"]},
            "'week_4' predicts the arm",
        ),
        (lambda t: t, {"network": "cnn"}, "mlp or dkl"),
    ],
)
def test_a_refusal_names_its_cause(small_trial, change, options, cause):
    with pytest.raises(InputError, match=cause):
        spatial_dtr.learn_rule(
            change(small_trial), "treatment", "score", **{"covariates": "all"} | options
        )


@pytest.mark.parametrize(
    ("cells", "names", "arms"),
    [
        ("1,0,1.0,,10,2", [0, 1, 2, 10], [1, 0, 1, -1, 3, 2]),
        ("Drug,none,drug ,Drug,NA", ["Drug", "none"], [0, 1, 0, 0, -1]),
        ("01,02", ["01", "02"], [0, 1]),
    ],
)
def test_arms_keep_their_labels(tmp_path, cells, names, arms):
    (tmp_path / "t.csv").write_text("x,a\n" + "".join(f"5,{cell}\n" for cell in cells.split(",")))
    found = read_arms(spatial_dtr.read_table(tmp_path / "t.csv"), "a")
    assert (found[0], found[1].tolist()) == (names, arms)


def test_an_arm_is_its_exact_label_first_and_is_refused_if_it_fits_two():
    labels = ["Drug A", "drug-a", "Placébo", "<5", 1.0]
    typed = ["drug-a", "PLACEBO", "< 5", "1.0", 1]
    assert [position(labels, each) for each in typed] == [1, 2, 3, 4, 4]
    for wrong, cause in {"druga": "could be any of", ">5": "no arm", "-1": "no arm"}.items():
        with pytest.raises(InputError, match=cause):
            position(labels, wrong)


@pytest.mark.parametrize("meaning", ["first", "second", "received"])
@pytest.mark.parametrize("chances", [[0.7], [0.25, 0.5, 0.8]])
def test_a_known_propensity_is_read_whichever_arm_it_is_of(meaning, chances):
    rng = np.random.default_rng(0)
    second = rng.choice(chances, 500)
    arm = (rng.random(500) < second).astype(int)
    given = {"first": 1 - second, "second": second, "received": np.where(arm, second, 1 - second)}
    read = known_propensity(given[meaning], arm, ["drug", "water"], None, [])
    np.testing.assert_allclose(read[:, 1], second)


def test_poor_overlap_is_measured_against_how_common_each_arm_is():
    second = np.repeat([0.005, 0.02, 0.5, 0.95], [10, 40, 30, 20])
    propensity, arm = np.column_stack([1 - second, second]), np.repeat([0, 1], [90, 10])
    assert poor_overlap(propensity, arm).tolist() == [0.2, 0.1]


def test_ids_are_found_and_measurements_are_not_taken_for_them():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "number": rng.permutation(100) + 500,
            "Patient ID": rng.choice(10**6, 100, replace=False),
            "income": rng.choice(10**6, 100, replace=False),
            "site_id": rng.integers(4, size=100),
            "uric_acid": rng.integers(300, 400, 100),
            "age": rng.integers(20, 80, 100),
        }
    )
    assert find_ids(table, list(table)) == ["Patient ID", "number"]


def test_codes_and_ranges_make_values_unknown_and_say_so():
    table = as_table(pd.DataFrame({"height": ["70", "888,8", "95", "-4"], "kind": list("ab9x")}))
    cleaning = Cleaning.of(table, {"*": [-4, 888.8], "KIND": [9, "X"]}, {"Height": (50, 80)})
    notes = []
    np.testing.assert_array_equal(cleaning.read(table, "height", notes), [70, *[np.nan] * 3])
    assert pd.isna(cleaning.read(table, "kind", notes)).tolist() == [False, False, True, True]
    assert [note[:9] for note in notes] == ["height: 3", "kind: 2 v"]


def test_correlation_filters_drop_what_passes_their_limits():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 2000))
    x = np.array([a, b, -0.95 * b + 0.31 * noise, c])
    assert uncorrelated(x, 5 + 3 * (noise - a), 0.5, None).tolist() == [False, True, True, True]
    assert uncorrelated(x, a, None, 0.8).tolist() == [True, True, False, True]


def test_a_saved_rule_cleans_new_people_and_needs_no_filtered_column(small_trial, tmp_path):
    table = small_trial[["age", "marker"]].assign(months=12 * small_trial["age"])
    model = DDROWL(missing_codes=[999], max_pair_correlation=0.8)
    model.fit(table.fillna(999), small_trial["score"], small_trial["treatment"]).policy_.save(
        tmp_path
    )
    new = pd.DataFrame({"age": [85, 85, 85], "marker": [999, np.nan, 1.0]})
    assert spatial_dtr.load_policy(tmp_path).decide(new).tolist() == ["placebo"] * 3


@pytest.mark.study
@pytest.mark.parametrize(
    ("file", "treatment", "outcome", "covariates", "arms", "effect"),
    [
        # The effects are the plain difference in means in the trials, and Hernan and Robins'.
        ("actg175", "arms", "cd420", "age,wtkg,cd40,cd80,str2", (0, 1), 67),
        ("NHEFS", "qsmk", "wt82_71", "sex,race,age,smokeintensity,smokeyrs,wt71", (0, 1), 3.4),
        ("opt", "Group", "V5.PD.avg", "Clinic,Age,BMI,Hisp,BL.PD.avg", ("C", "T"), -0.38),
    ],
)
def test_real_studies_give_their_known_effects(
    shared_data, file, treatment, outcome, covariates, arms, effect
):
    table = spatial_dtr.read_table(shared_data / "patients" / f"{file}.csv")
    rule = spatial_dtr.learn_rule(
        table, treatment, outcome, covariates=covariates.split(","), minimise=effect < 0
    )
    control, treated = (rule.arms[arm].estimate for arm in arms)
    assert treated - control == pytest.approx(effect, rel=0.15)
    assert len(rule.recommendations) == len(table) and rule.gains[arms[0]].low > 0
