"""No command or writer replaces a file that it was given."""

from pathlib import Path

import pytest
import xarray as xr

import spatial_dtr
from spatial_dtr import InputError
from spatial_dtr.core.storage import result_folder

STUDY = 'zones = "zones.gpkg"\npanel = "panel.csv"\nhorizon = 1\nweight_draws = 0\n'
OWN = '[[scenarios]]\nname = "Edited"\nown_plan = "{}"\n'
MEASURES = "--zones", "zones.gpkg", "--prevalence", "panel.csv", "--nets"
TRIAL = "--treatment", "treatment", "--outcome", "score", "--covariates", "all"


@pytest.fixture(autouse=True)
def folder(small_country, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_country[0].to_file("zones.gpkg")
    small_country[1].to_csv("panel.csv", index=False)
    Path("study.toml").write_text(STUDY)


def earlier(command, name, text="edited"):
    """An earlier result in `out`, whose one file the user has since changed."""
    with result_folder("out", command, {}) as staged:
        if "/" in name:
            with result_folder((staged / name).parent, "plan", {}) as inner:
                (inner / Path(name).name).write_text(text)
        else:
            (staged / name).write_text(text)
    return Path("out", name)


def assert_refused(result, file, text="edited"):
    code, _, message = result
    assert code == 2 and "is an input, and would be replaced" in message
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("plan.csv", ["plan", "study.toml", "--future", "out/plan.csv"]),
        ("plan.gpkg", ["plan", "study.toml", "--zones", "out/../out/plan.gpkg"]),
        ("backtest.csv", ["backtest", "study.toml", "--panel", "link.csv"]),
        ("base/plan.csv", ["scenarios", "study.toml", "--neighbours", "link.csv"]),
        ("panel.csv", ["prepare", *MEASURES, "panel.csv", "--aliases", "out/panel.csv"]),
        ("panel.csv", ["prepare", *MEASURES, "out"]),
        ("panel.csv", ["prepare", *MEASURES, "out/p*.csv"]),
        ("recommendations.csv", ["recall", "out/recommendations.csv"]),
        ("recommendations.csv", ["rule", "link.csv", *TRIAL]),
        ("recommendations.csv", ["rule", "people.csv", *TRIAL, "--images", "scan"]),
    ],
)
def test_a_command_spares_its_inputs(run, name, arguments):
    file = earlier(arguments[0], name)
    Path("link.csv").symlink_to(file)
    Path("people.csv").write_text("treatment,score,scan\na,1,link.csv\n")
    assert_refused(run(*arguments, "--out", "out"), file)


@pytest.mark.parametrize("name", ["base/plan.csv", "a-cut/plan.csv"])
def test_an_edited_plan_is_not_replaced_by_its_own_judging(run, name):
    file = earlier("scenarios", name)
    Path("study.toml").write_text(STUDY + OWN.format(file))
    Path("shortcut").symlink_to("out")
    assert_refused(run("scenarios", "study.toml", "--out", "shortcut"), file)


def test_the_study_file_is_an_input(run):
    file = earlier("plan", "plan.csv", STUDY)
    assert_refused(run("plan", file, "--out", "out"), file, STUDY)


def test_an_input_among_the_checkpoints_is_not_cleared_away(run):
    file = Path("out/.unfinished/kept.nc")
    file.parent.mkdir(parents=True)
    file.write_text("edited")
    assert_refused(run("scenarios", "study.toml", "--fit", file, "--out", "out"), file)


def test_apply_spares_its_policy(run):
    Path("next.csv").write_text("a policy")
    Path("policy.json").symlink_to("next.csv")
    code, _, message = run("apply", ".", "panel.csv", "--out", "next.csv")
    assert code == 2 and "is an input" in message


def test_a_reused_fit_is_written_again_unchanged(run, small_plan):
    spatial_dtr.write_plan(small_plan, "out")
    before = xr.load_datatree("out/fit.nc", engine="h5netcdf")
    assert run("plan", "study.toml", "--fit", "out", "--seed", 5, "--out", "out")[0] == 0
    xr.testing.assert_identical(xr.load_datatree("out/fit.nc", engine="h5netcdf"), before)


def test_the_writers_of_plans_spare_the_files_that_were_read(small_country, small_plan):
    zones, panel = small_country
    options = {"fit": small_plan.fit, "horizon": 1, "weight_draws": 0}
    file = earlier("scenarios", "base/plan.csv", zones[["id"]].assign(coverage=0.5).to_csv())
    own = {"name": "Edited", "own_plan": spatial_dtr.read_table(file)}
    result = spatial_dtr.compare_scenarios(panel, zones, scenarios=[own], **options)
    with pytest.raises(InputError, match=r"plan\.csv is an input"):
        spatial_dtr.write_scenarios(result, "out")
    with result_folder("plan", "plan", {}) as staged:
        panel.to_csv(staged / "plan.csv", index=False)
    plan = spatial_dtr.plan(spatial_dtr.read_table("plan/plan.csv"), zones, **options)
    with pytest.raises(InputError, match=r"plan\.csv is an input"):
        spatial_dtr.write_plan(plan, "plan")


def test_the_writer_of_prepared_files_spares_those_that_were_read():
    spatial_dtr.write_prepared(spatial_dtr.prepare("zones.gpkg", "panel.csv", "panel.csv"), "out")
    again = spatial_dtr.prepare("zones.gpkg", "out/panel.csv", "panel.csv")
    with pytest.raises(InputError, match=r"panel\.csv is an input"):
        spatial_dtr.write_prepared(again, "out")
