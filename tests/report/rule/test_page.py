"""The folder of a treatment rule, and what its report says."""

import copy
import re
from itertools import zip_longest

import pytest
from markupsafe import Markup

from spatial_dtr import write_rule
from spatial_dtr.report.destinations import RESULT_FILES
from spatial_dtr.report.rule.page import rule_page

MINUS = "\N{MINUS SIGN}"


@pytest.fixture
def summary(small_rule):
    """With plain figures: the rule gains 2 over "usual" and 1 over "drug"."""
    summary = copy.deepcopy(small_rule.summary())
    summary["tree"]["leaves"] = [leaf("drug")]
    summary |= {"value": value(12), "shows_gain": True, "control": "usual", "minimise": False}
    return with_arms(summary, {"drug": 1, "usual": 2})


def value(estimate, margin=0.5):
    return {"estimate": estimate, "low": estimate - margin, "high": estimate + margin}


def with_arms(summary, gains):
    counts, overlap = {"received": 300, "advised": 300, "plain": value(11)}, summary["overlap"]
    arms = {
        name: value(12 - gain) | counts | {"gain": value(gain), "gain_within_cap": value(gain)}
        for name, gain in gains.items()
    }
    alike = next(iter(overlap["arms"].values()))
    overlaps = {name: dict(alike) for name in gains}
    return summary | {"arms": arms, "overlap": overlap | {"arms": overlaps}}


def leaf(arm, *conditions):
    keys = "column", "level", "above", "up_to", "median", "equals"
    named = [dict(zip_longest(keys, each)) for each in conditions]
    return {"arm": arm, "share": 0.5, "conditions": named}


def text_of(summary, section=None):
    part = f'<section id="{section}".*?</section>' if section else "<main.*</main>"
    return Markup(re.search(part, rule_page(summary), re.DOTALL)[0]).striptags()


def test_the_folder_is_complete_and_only_the_advice_names_people(small_rule, tmp_path):
    write_rule(small_rule, tmp_path)
    texts = {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()}
    files = {"recommendations.csv", "policy.json", "policy_fixed.json", "report.html"}
    assert set(texts) == files | {"summary.json"}
    assert files == {*RESULT_FILES["rule"], "report.html"}
    ids = small_rule.recommendations.iloc[:, 0]
    naming = {name for name, text in texts.items() if any(each in text for each in ids)}
    assert naming == {"recommendations.csv"}
    assert "Synthetic data." in texts["report.html"]


@pytest.mark.parametrize(
    ("gain", "verdict", "reading"),
    [
        (1, "Personalising shows a gain.", "All of it is above 0"),
        (0.2, "Personalising shows no gain. The best single arm", "It includes 0"),
        (-1, "Personalising shows no gain: the rule does worse", "All of it is below 0"),
    ],
)
def test_the_verdict_comes_first_and_names_the_closest_rival(summary, gain, verdict, reading):
    changed = with_arms(summary, {"usual": 2, "drug": gain}) | {"shows_gain": gain > 0.5}
    text = text_of(changed, "decision")
    assert text.startswith(f"Does personalising help? {verdict}")
    assert reading in text
    assert "gain over giving everyone “drug”" in text
    assert ("may be chance" in text_of(changed, "tree")) == (gain < 0.5)


@pytest.mark.parametrize("other", [2, -1])
def test_a_gain_of_exactly_zero_is_explained(summary, other):
    summary = with_arms(summary, {"drug": 0, "usual": other}) | {"shows_gain": False}
    summary["arms"]["drug"] |= {"gain": value(0, 0), "gain_within_cap": value(0, 0)}
    reason = "The rule gave “drug” to everyone on whom it was tested"
    assert (reason in text_of(summary, "decision")) == (other > 0)
    assert reason in text_of(summary, "comparison")


@pytest.mark.parametrize("agreement", [0.9, 1])
def test_a_tree_that_always_agrees_has_no_interval(summary, agreement):
    summary["tree"]["agreement"] = agreement
    assert ("gain over the tree" in text_of(summary, "tree")) == (agreement < 1)


@pytest.mark.parametrize(("minimise", "by_lot"), [(False, "10.30"), (True, "13.70")])
def test_under_a_cap_the_rival_treats_by_lot(summary, minimise, by_lot):
    summary |= {"max_treated": 0.3, "minimise": minimise}
    summary["arms"]["drug"]["gain_within_cap"] = value(1.7)
    text = text_of(summary)
    assert "1.70 is the rule's gain over giving “drug” by lot to 30% of people" in text
    assert f"30% get “drug”, by lot {by_lot} 1.70 (1.20 to 2.20)" in text
    assert "Everyone gets “drug” (over the cap)" in text
    assert "The cap, 30%" in text
    assert ("Lower outcomes are better" in text) == minimise


def test_under_a_cap_the_control_can_be_the_best_rival(summary):
    changed = with_arms(summary, {"drug": 1, "usual": 0}) | {"shows_gain": False}
    assert "by its estimate, is giving everyone “usual”" in text_of(changed | {"max_treated": 0.3})


def test_a_binary_outcome_is_in_percentages(summary):
    summary |= {"binary": True, "value": value(0.25, 0.04)}
    summary["arms"]["drug"]["gain_within_cap"] = value(0.032, 0.04)
    text = text_of(summary, "decision")
    assert "3.2 points" in text
    assert f"{MINUS}0.8 to 7.2" in text
    assert "21.0% to 29.0%" in text


@pytest.mark.parametrize(
    ("condition", "said"),
    [
        (("age", None, None, 54.12345), "age is at most 54.12"),
        (("age", None, 54.12341, None, 54.12342), "age is above 54.12 (or missing)"),
        (("age", None, None, 54.12341, 54.12342), "age is at most 54.12"),
        (("smokes", None, 0.5, None, 0.0, 1.0), "smokes is 1"),
        (("smokes", None, None, 0.5, 0.0, 0.0), "smokes is 0 (or missing)"),
        (("year", None, 2019.5, None), "year is above 2,019.5"),
        (("dose", None, 0.0, 0.00123456), "dose is above 0 but at most 0.001235"),
        (("site", "north", 0.5, None), "site is “north”"),
        (("site", "north", None, 0.5), "site is not “north”"),
        (("age", "(missing)", 0.5, None), "age is missing"),
        (("age", "(missing)", None, 0.5), "age is not missing"),
        (("(scan) 3", None, -1.0, None), f"scan component 3 is above {MINUS}1"),
    ],
)
def test_the_trees_conditions_are_in_words(summary, condition, said):
    summary["tree"]["leaves"] = [leaf("drug", condition), leaf("usual", condition)]
    text = text_of(summary, "tree")
    assert f"{said} “drug”" in text
    assert ("principal component" in text) == ("scan" in said)


@pytest.mark.parametrize(
    ("loss", "said"), [(1, "does worse than"), (0, "no clear loss"), (-1, "does better than")]
)
def test_the_trees_loss_is_read_from_its_interval(summary, loss, said):
    summary["tree"]["loss"] = value(loss)
    assert said in text_of(summary, "tree")


def test_a_rule_that_uses_no_covariate_says_so(summary):
    text = text_of(summary | {"importance": []})
    assert "“drug” to everyone" in text
    assert "No covariate stands out" in text


def test_the_first_arm_stands_in_for_an_unnamed_control(summary):
    assert "given “drug” in place of “usual”" in text_of(summary, "curve")
    assert "given “usual” in place of “drug”" in text_of(summary | {"control": None}, "curve")


@pytest.mark.parametrize("poor", [0.05, 0.06])
def test_poor_overlap_is_warned_of_beside_the_verdict(summary, poor):
    summary["overlap"]["arms"]["drug"]["poor"] = poor
    assert ("hardly any chance of “drug”" in text_of(summary, "decision")) == (poor > 0.05)


@pytest.mark.parametrize("known", [True, False])
def test_confounding_is_raised_where_propensities_were_estimated(summary, known):
    summary["overlap"]["known"] = known
    assert ("no unmeasured confounding" in text_of(summary, "trust")) != known


def test_repeats_add_the_second_weighted_estimator(summary):
    summary["weighted_value"]["test"] = value(11.9)
    text = text_of(summary | {"repeats": 3}, "trust")
    assert "3 times over" in text
    assert "mean of the repeats 11.90 (11.40 to 12.40)" in text


@pytest.mark.parametrize("count", [3, 300])
def test_every_covariate_is_listed_and_long_lists_fold(summary, count):
    names = [f"gene{n}" for n in range(count)]
    page = rule_page(summary | {"covariates": names})
    assert ", ".join(names) in page
    assert ("<details>" in page) == (count == 300)


def test_a_browser_draws_the_chart_and_shows_users_text_as_text(visit, summary, hostile, tmp_path):
    summary = with_arms(summary, dict.fromkeys(hostile, 1))
    summary |= {"control": hostile[0], "outcome": hostile[1], "treatment": hostile[0]}
    summary |= {"covariates": hostile, "notes": hostile, "images": hostile[0], "max_treated": 0.3}
    summary["tree"]["leaves"] = [leaf(text, (text, text, 0.5, None)) for text in hostile]
    summary["importance"] = [value(1) | {"covariate": text, "changed": 0.1} for text in hostile]
    summary["balance"] = [{"covariate": text, "plain": 0.1, "weighted": 0.1} for text in hostile]
    (tmp_path / "report.html").write_text(rule_page(summary), encoding="utf-8")
    tab = visit(tmp_path / "report.html", 375)
    for table in ("balance", "values", "counts", "leaves", "shuffled", "overlap", "notes"):
        shown = tab.inner_text(f"#{table}")
        assert all(text in shown for text in hostile)
    assert tab.locator("img").count() == 0
    assert tab.locator("#curve .plot path[stroke-dasharray='5 4']").count() == 1
    assert tab.evaluate("document.documentElement.scrollWidth") == 375
