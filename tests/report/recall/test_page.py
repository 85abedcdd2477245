"""The folder of a recall policy, and what its report says."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup

import spatial_dtr
from spatial_dtr import write_recall
from spatial_dtr.core.evaluation import Evaluation
from spatial_dtr.report import numbers
from spatial_dtr.report.recall.page import recall_page

MINUS, TIMES = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}"


def page_of(recall, **changes):
    changed = replace(recall, **changes)
    return recall_page(changed, changed.summary())


def text_of(page, part="<main>.*</main>"):
    return Markup(re.search(part, page, re.DOTALL)[0]).striptags()


def advice_rows(page):
    body = re.search('id="advice".*?<tbody>(.*?)</tbody>', page, re.DOTALL)[1]
    cells = [Markup(cell).striptags() for cell in re.findall("<td.*?</td>", body, re.DOTALL)]
    return np.reshape(cells, (-1, 4)).tolist()


def as_float(text):
    return float(text.replace(MINUS, "-").replace(",", "").replace(" ", ""))


def test_the_folder_is_complete_and_marked_synthetic(recall_folder):
    files = {"recommendations.csv", "policy.json", "policy_fixed.json", "report.html"}
    assert {path.name for path in recall_folder.iterdir()} == files | {"summary.json"}
    assert json.loads((recall_folder / "summary.json").read_bytes())["command"] == "recall"
    assert set(pd.read_csv(recall_folder / "recommendations.csv")["source"]) == {"synthetic"}
    assert "Synthetic data." in (recall_folder / "report.html").read_text(encoding="utf-8")


def test_real_data_get_no_mark(small_recall, tmp_path):
    options = replace(small_recall.options, synthetic=False)
    write_recall(replace(small_recall, options=options), tmp_path)
    columns = list(pd.read_csv(tmp_path / "recommendations.csv"))
    assert columns == ["patient_id", "recommended", "risk"]
    assert "Synthetic data" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_saved_policies_give_the_advice(recall_folder, small_clinic):
    written = pd.read_csv(recall_folder / "recommendations.csv", index_col="patient_id")
    decided = spatial_dtr.load_policy(recall_folder).decide(small_clinic)
    assert decided.to_dict() == written["recommended"].to_dict()
    fixed = spatial_dtr.load_policy(recall_folder / "policy_fixed.json")
    assert set(fixed.decide(small_clinic)) == {6}


def test_only_the_recommendations_name_patients(recall_folder, small_clinic):
    ids = small_clinic["patient_id"].unique()
    texts = {path.name: path.read_text(encoding="utf-8") for path in recall_folder.iterdir()}
    naming = {name for name, text in texts.items() if any(each in text for each in ids)}
    assert naming == {"recommendations.csv"}


def test_the_printed_formula_and_threshold_give_every_patients_advice(small_recall):
    page, visits = page_of(small_recall), small_recall.fit.visits
    covariates, visit = visits.known_at(visits.last)
    values = covariates | {
        "previous": visit.outcome,
        "deviation": np.log(np.abs(visit.gap - visit.advised) + 1),
    }
    risk = 0.0
    formula = text_of(page, '<p class="formula".*?</p>').removeprefix("risk = ")
    for term in re.split(f" (?=[+{MINUS}] )", formula):
        weight, name = term.split(f" {TIMES} ")
        risk += as_float(weight) * values[name.strip("()")]
    (_, condition, count, _), _ = advice_rows(page)
    sooner, advice = risk > as_float(condition.removeprefix("above")), small_recall.recommendations
    assert risk == pytest.approx(advice["risk"].to_numpy(), abs=1e-5)
    assert list(np.where(sooner, 3, 9)) == list(advice["recommended"])
    assert as_float(count) == sooner.sum()


def test_each_interval_has_its_thresholds_even_if_nobody_gets_it(hostile_recall):
    page = page_of(hostile_recall)
    rows = advice_rows(page)
    assert [row[:2] for row in rows] == [
        ["3 months", "above 0.00001"],
        ["4.5 months", "above 0, and at most 0.00001"],
        ["9 months", f"above {MINUS}0.25, and at most 0"],
        ["12 months", f"at most {MINUS}0.25"],
    ]
    assert rows[1][2] == rows[3][2] == "0"
    assert f"0.5 {TIMES} previous {TIMES} previous" in text_of(page)


@pytest.mark.parametrize(
    ("scale", "gain", "verdict", "size"),
    [
        (1, 0.2, "expected to do better", "0.20 lower"),
        (1e-4, 0.2, "expected to do better", "0.000020 lower"),
        (1e4, 0.2, "expected to do better", "2,000 lower"),
        (1, 0.01, "No gain is shown over 6 months", "0.010 lower"),
        (1, -0.2, "expected to do worse", "0.20 higher"),
    ],
)
def test_the_gain_is_claimed_only_when_shown(small_recall, scale, gain, verdict, size):
    fixed = np.full(100, 2.0 * scale)
    score = fixed - scale * (gain + np.linspace(-0.05, 0.05, 100))
    evaluations = {"score": Evaluation(score, 6.0), "fixed": Evaluation(fixed, 6.0)}
    text = text_of(page_of(small_recall, evaluations=evaluations))
    assert verdict in text
    assert size in text
    assert ("No gain is shown" in text) == (gain < 0.05)
    assert "observational records" in text


@pytest.mark.parametrize("visits", [2.4, 2.05, 1.7])
def test_only_many_more_visits_are_warned_of(small_recall, visits):
    page = page_of(small_recall, visits_a_year={"score": visits, "fixed": 2.0})
    assert ("Visits will rise" in page) == (visits == 2.4)


def test_an_untried_interval_is_pointed_out(small_recall):
    assert "Hardly anyone" not in page_of(small_recall)
    page = page_of(small_recall, extrapolated=(3.0,))
    assert "interval near 3 months" in page and "expected to do better" not in page


def test_records_without_advice_are_pointed_out_before_the_gain(small_recall):
    groups = small_recall.groups.assign(late_by=np.nan)
    bare = replace(small_recall, groups=groups, gaps=small_recall.gaps[:0])
    text = text_of(recall_page(bare, bare.summary() | {"action": "actual gap"}))
    assert text.index("actual gap was treated as the action") < text.index("90% interval")
    assert "later than advised" not in text
    assert not re.search(r"\bnan\b", text)
    assert "no usable advised interval" not in page_of(small_recall)


@pytest.mark.parametrize(
    ("excess", "verdict"), [(0.01, "close on every check"), (0.05, "differ on 1 of 6 checks")]
)
def test_a_model_that_misses_the_zeros_is_pointed_out(small_recall, excess, verdict):
    checks = small_recall.checks.assign(simulated=small_recall.checks["observed"])
    checks.loc["share_of_zeros", "simulated"] += excess
    assert verdict in text_of(page_of(small_recall, checks=checks))


def test_the_wording_follows_the_reward_and_the_model(small_recall):
    options = replace(small_recall.options, reward="change", model="gaussian", horizon=24)
    text = text_of(page_of(small_recall, options=options))
    assert "Change in outcome after 24 months" in text
    assert "all patients as one group" in text
    assert "truncation" not in text


def test_digits_follow_the_magnitude():
    written = [numbers.measure(value) for value in (0.00012345, 12.345, 12345.6, 0, np.nan)]
    assert written == ["0.000123", "12.3", "12,346", "0", "\N{EN DASH}"]
    assert numbers.measure(0.012, like=[np.nan, -5.0]) == "0.01"
    assert [numbers.precisely(value) for value in (100.0, 1e-5 / 3)] == ["100", "0.000003333333"]
