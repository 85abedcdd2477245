"""The manual's own commands, and the example studies."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

import spatial_dtr
from spatial_dtr.cli.main import app
from spatial_dtr.spatial.planning.scenarios import compare as scenarios

ROOT = Path(__file__).parents[1]


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def follow(page, run):
    """Run the commands of a page, and return its text."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    commands = re.findall(r"^spatial-dtr (.*)$", text, re.MULTILINE)
    assert commands
    for command in commands:
        code, _, errors = run(*shlex.split(command))
        assert code == 0, errors
    return text


def test_the_funding_request_gives_the_figures_on_its_page(project, run):
    text = follow("funding-request.md", run)
    table = pd.read_csv("out/options/scenarios.csv", index_col="scenario")
    printed = re.findall(
        r"^\| (.+) \| (\d+) \| ([-+][\d.]+) \| ([-+][\d.]+) \|$", text, re.MULTILINE
    )
    assert len(printed) == 5
    for name, cost, cases, points in printed:
        assert table.loc[name, "cases_change"] / 1e6 == pytest.approx(float(cases), abs=0.5)
        assert table.loc[name, "cost"] / 1e6 == pytest.approx(float(cost), abs=0.5)
        assert 100 * table.loc[name, "difference"] == pytest.approx(float(points), abs=0.1)
    assert table.loc["target", "prevalence"] <= 0.385
    listed = pd.read_csv("out/options/next.csv")
    printed = re.findall(r"^\| (\d+) million \| ([\d.]+) \| ([\d.]+) \|$", text, re.MULTILINE)
    further, *averted = np.array(printed, float).T * [[1e6], [1e6], [1e3]]
    for name, figures in zip(("cases", "deaths"), averted, strict=True):
        found = np.interp(further, listed["cumulative_cost"], listed[f"cumulative_{name}_averted"])
        assert found == pytest.approx(figures, rel=0.05)
    assert not Path("out/options/.unfinished").exists()
    funding = pd.read_csv("out/request/funding.csv", keep_default_na=False)
    assert set(funding["year"]) == {2027, 2028, 2029}
    totals = funding.groupby(["item", "funder"], sort=False)[["nets", "cost"]].sum() / 1e6
    printed = re.findall(r"^\| (?:Need|Fund.+) \| ([\d.]+) \| ([\d.]+) \|$", text, re.MULTILINE)
    assert totals.to_numpy() == pytest.approx(np.array(printed, float), abs=0.051)
    assert "today" not in Path("out/request/report.html").read_text(encoding="utf-8").lower()
    plans = [pd.read_csv(f"out/{folder}/plan.csv") for folder in ("request", "options/base")]
    pd.testing.assert_frame_equal(*plans)
    assert run("apply", "out/options/base", "data/panel-to-2020.csv", "--out", "next.csv")[0] == 0
    assert pd.read_csv("next.csv")["coverage"].tolist() == pytest.approx(plans[0]["coverage"][:515])


def test_the_recall_tutorial_keeps_its_cost_limit(project, run):
    follow("tutorial-recall.md", run)
    policies = json.loads(Path("out/clinic/summary.json").read_bytes())["policies"]
    assert policies["score"]["mean_interval"] == pytest.approx(6, abs=0.2)
    advice = pd.read_csv("out/next-visits.csv")
    assert len(advice) == 600 and set(advice["recommended"]) == {3, 9}


def test_the_rule_tutorial_finds_what_it_promises(project, run):
    follow("tutorial-rule.md", run)
    summary = json.loads(Path("out/trial/summary.json").read_bytes())
    assert summary["shows_gain"] and len(pd.read_csv("out/advice.csv")) == 800
    assert {row["covariate"] for row in summary["importance"][:2]} == {"age", "marker"}


def test_the_reference_names_every_command_and_python_name():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/reference.md").read_text(encoding="utf-8")))
    assert {*spatial_dtr.__all__, *get_command(app).list_commands(None)} <= named


def test_the_same_request_runs_on_real_provinces(project, run, shared_data):
    study, real = project / "data/funding-request.toml", shared_data / "drc_provinces"
    text = study.read_text().replace("synthetic = true", "")
    text = text.replace('"smc", "pmc", ', "")  # the provinces have no `seasonal`
    names = {"Omicron": "Kasai Central", "Alpha": "Tshopo", "Beta": "Ituri", "Gamma": "Maniema"}
    study.write_text(re.sub("|".join(names), lambda found: names[found[0]], text))
    files = "--zones", real / "zones.gpkg", "--panel", real / "panel.csv"
    assert run("scenarios", study, *files, "--out", "real")[0] == 0
    table = pd.read_csv("real/scenarios.csv", index_col="scenario")
    assert table.loc["30% cut", "difference_low"] > 0 and table.loc["base", "cost"] <= 132e6


def test_every_scenario_of_the_full_example_is_feasible(monkeypatch):
    class Checked(Exception):
        pass

    def stop(*_):
        raise Checked

    monkeypatch.setattr(scenarios.Checkpoints, "keep_fit", stop)  # all checks come before the fit
    with pytest.raises(Checked):
        spatial_dtr.compare_scenarios(
            **spatial_dtr.read_study(ROOT / "data/every-key.toml", "scenarios")
        )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("horizn = 3", "study.toml: There is no key 'horizn'. The nearest is 'horizon'"),
        ("[nets]\nhalflife = 2", "In nets: There is no key 'halflife'. The nearest is 'half_life'"),
        ("[budget]\nmoney = 1e6\nhorizon = 3", "In budget: There is no key 'horizon'"),
        ("[[scenarios]]\nname = 'a'\nbudget.scal = 1", "In the scenario 'a': In budget: .*'scale'"),
        ("horizon = 'three'", "horizon is 'three'"),
        ("horizon = 99", "horizon is 99"),
        ("net_prior = {reduction = 0.2, lwo = 0.1}", "'lwo'. The nearest is 'low'"),
        ("coverage = 0,5", "line 2"),
        ("zones = 3", "Give a path"),
        ("zones = 'absent.gpkg'", r"data.absent\.gpkg does not exist"),
    ],
)
def test_a_mistake_in_a_study_file_is_named(project, run, line, cause):
    Path("data/study.toml").write_text(f"panel = 'panel.csv'\n{line}\n", encoding="utf-8-sig")
    code, _, errors = run("plan", "data/study.toml", "--out", "plan")
    assert code == 2 and re.search(cause, errors) and not Path("plan").exists()


def test_a_flag_overrides_the_study(project):
    study = spatial_dtr.read_study("data/funding-request.toml", coverage=0.4, horizon=2)
    assert (study["coverage"], study["horizon"]) == (0.4, 2) and "money" not in study["budget"]
