import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import spatial_dtr


@pytest.fixture
def folder(small_country, small_plan, tmp_path, monkeypatch):
    """A working folder with inputs, and an earlier plan in `earlier`."""
    monkeypatch.chdir(tmp_path)
    small_country[0].to_file("zones.gpkg")
    small_country[1].to_csv("panel.csv", index=False)
    spatial_dtr.write_plan(small_plan, "earlier")
    return tmp_path


INPUTS = "--zones", "zones.gpkg", "--panel", "panel.csv"


def test_plan_then_apply(run, folder):
    code, output, progress = run(
        "plan", *INPUTS, "--fit", "earlier", "--coverage", 0.3, "--out", "new"
    )
    assert code == 0 and "2026 is the decision" in output and "Searching" in progress
    summary = json.loads((folder / "new/summary.json").read_bytes())
    assert set(summary["policies"]) == {
        "score",
        "direct",
        "highest_first",
        "even",
        "status_quo",
        "none",
    }
    assert summary["policies"]["score"]["coverage"] == pytest.approx(0.3, abs=1e-5)
    assert {"plan.csv", "map.html", "report.html", "plan.xlsx", "policy.json"} <= set(
        summary["files"]
    )

    assert run("apply", "new", "panel.csv", "--out", "next.csv")[0] == 0
    published = pd.read_csv("new/plan.csv").query("year == 2026")
    np.testing.assert_allclose(
        pd.read_csv("next.csv")["coverage"], published["coverage"], atol=1e-7
    )


def test_recall_then_apply(run, small_clinic, tmp_path):
    visits, out = tmp_path / "visits.csv", tmp_path / "out"
    small_clinic.rename(columns={"outcome": "Bad sites"}).to_csv(visits, index=False)
    assert run("recall", visits, "--mean-interval", 12, "--out", out)[0] == 2 and not out.exists()
    options = "--column", "outcome=Bad sites", "--intervals", "4,10", "--weight-draws", 0
    code, _, messages = run("recall", visits, *options, "--out", out)
    assert code == 2 and "--covariates" in messages
    options += "--covariates", "ALL"
    code, output, _ = run("recall", visits, *options, "--out", out)
    summary = json.loads((out / "summary.json").read_bytes())
    assert code == 0 and "in 4 months" in output
    assert summary["policies"]["score"]["value"] < summary["policies"]["fixed"]["value"]
    assert run("apply", out, visits, "--out", tmp_path / "next.csv")[0] == 0
    saved, applied = pd.read_csv(out / "recommendations.csv"), pd.read_csv(tmp_path / "next.csv")
    pd.testing.assert_frame_equal(applied, saved[["patient_id", "recommended"]])


def test_backtest(run, folder, small_backtest):
    code, output, _ = run("backtest", *INPUTS, "--out", "check")
    summary = json.loads((folder / "check/summary.json").read_bytes())
    assert code == 0 and f"{100 * summary['mae']:.2f} points" in output
    assert summary["mae_no_change"] == pytest.approx(small_backtest.summary()["mae_no_change"])


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda panel: panel.replace({panel["zone_id"][0]: "Atlantis"}), [], "Atlantis"),
        (lambda panel: pd.concat([panel, panel.iloc[[3]]]), [], "panel.csv"),
        (lambda panel: panel.query("year > 2023"), ["--model", "paper"], "years"),
        (lambda panel: panel.drop(columns="coverage"), [], "coverage"),
        (None, ["--coverage", 0.95], "cannot be spent"),
        (None, ["--coverage", 50], "0 to 1"),
        (None, ["--horizon", 0], "--horizon"),
        (None, ["--model", "best"], "extended or paper"),
        (None, ["--features", "wealth"], "wealth"),
        (None, ["--smoothing", "much"], "--smoothing"),
        (None, ["--net-prior", "24,1,42"], "three shares"),
        (None, ["--fit", "panel.csv"], "not a fit"),
        (None, ["--neighbours", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_results_alone(
    run, folder, small_country, spoil, options, cause
):
    if spoil:
        spoil(small_country[1]).to_csv("panel.csv", index=False)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for out in ("earlier", "new"):
        code, _, message = run("plan", *INPUTS, *options, "--out", out)
        assert code == 2 and cause in message and message.count("\n") == 1
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    assert not (folder / "new").exists()


@pytest.mark.parametrize("out", ["./panel.csv", "earlier/plan.csv", "earlier/policy.json"])
def test_apply_will_not_overwrite_an_input_or_a_result(run, folder, out):
    before = (folder / out).read_bytes()
    assert run("apply", "earlier", "panel.csv", "--out", out)[0] == 2
    assert (folder / out).read_bytes() == before


def test_a_clash_with_a_file_of_the_user_is_found_before_any_work(run, folder):
    (folder / "plan.csv").write_text("mine")
    code, _, message = run("plan", *INPUTS, "--out", ".")
    assert code == 2 and "plan.csv" in message and "Fitting" not in message


def python(*arguments):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=True
    ).stdout


def test_help_loads_nothing_heavy():
    script = """
import sys, spatial_dtr.cli.main as cli
cli.app(["plan", "--help"], standalone_mode=False)
print(*sys.modules)
"""
    assert not {"jax", "numpy", "pandas", "cvxpy"} & set(python("-c", script).split())


def test_help_gives_a_list_as_it_is_typed(run):
    assert "Default: nets." in " ".join(run("plan", "--help")[1].replace("│", " ").split())


def test_importing_changes_no_jax_setting():
    script = """
import jax
before = dict(jax.config.values)
from spatial_dtr import *
print([name for name, value in before.items() if jax.config.values[name] != value])
"""
    assert python("-c", script).strip() == "[]"


def test_demo_writes_a_plan_that_is_labelled_synthetic(tmp_path):
    assert "SYNTHETIC" in python("-m", "spatial_dtr", "demo", "--out", tmp_path)
    plan = pd.read_csv(tmp_path / "plan.csv")
    assert plan["zone_id"].nunique() == 515 and plan["package"].nunique() >= 4
    assert "ynthetic" in (tmp_path / "map.html").read_text(encoding="utf-8")
    assert (tmp_path / "report.html").stat().st_size < 4_000_000


def test_rule_then_apply(run, small_trial, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = small_trial[:300].assign(decline=-small_trial["score"]).fillna({"marker": -4})
    table.to_csv("trial.csv", index=False, sep=";", decimal=",")
    code, output, _ = run(
        *("rule", "trial.csv", "--treatment", "Treatment", "--outcome", "decline", "--minimise"),
        *("--covariates", "all", "--exclude", "score", "--propensity", 0.5, "--max-treated", 0.3),
        *("--missing-codes", "marker=-4", "--range", "age=18,110", "--out", "rule"),
    )
    assert code == 0 and "Lower is better" in output and "drug for 30%" in output
    summary = json.loads((tmp_path / "rule/summary.json").read_bytes())
    assert summary["value"]["estimate"] < summary["arms"]["placebo"]["estimate"] < 0
    assert run("apply", "rule", "trial.csv", "--out", "again.csv")[0] == 0
    advice = pd.read_csv("rule/recommendations.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), advice)
    assert table["age"][advice["recommended"] == "drug"].mean() < table["age"].mean() - 2


def test_a_missing_extra_is_named(tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    command = [sys.executable, "-m", "spatial_dtr", "demo", "rule"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 2 and 'pip install ".[deep]"' in result.stderr
