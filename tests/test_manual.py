"""The manual's examples and figures, its site, and the example studies."""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

import spatial_dtr
from spatial_dtr.cli.main import app
from spatial_dtr.core.schema import options_of, validated
from spatial_dtr.spatial.planning.scenarios import compare as scenarios
from spatial_dtr.spatial.planning.scenarios.variants import Comparisons, variants
from spatial_dtr.spatial.planning.study.schema import Files, Study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def commands(page):
    found = re.findall(r"^spatial-dtr (.*)$", read(page).replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(command, comments=True) for command in found]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.MULTILINE | re.DOTALL)


def printed_table(page, header):
    """The table on a page whose first header is `header`, as numbers."""
    lines = re.search(rf"^\| {header} \|.*\n.*\n((?:\|.*\n)+)", read(page), re.MULTILINE)[1]
    rows = [line.strip("| ").split(" | ") for line in lines.splitlines()]
    return pd.DataFrame(rows).set_index(0).astype(float)


def follow(page, run, skip=0):
    """Run the commands of a page, after the first `skip`."""
    assert commands(page)[skip:]
    for command in commands(page)[skip:]:
        code, _, errors = run(*command)
        assert code == 0, errors


def test_the_first_plan_goes_as_its_page_says(project, run):
    code, _, errors = run(*commands("first-plan.md")[0])
    assert code == 2 and blocks("first-plan.md", "text")[1].strip() in errors
    follow("first-plan.md", run, skip=1)
    tidy, kept = (pd.read_csv(f"{folder}/panel.csv") for folder in ("out/tidy", "data/country"))
    pd.testing.assert_frame_equal(tidy, kept[tidy.columns])
    worst = pd.read_csv("out/first/reasons.csv").nlargest(2, "prevalence_now")
    assert worst["coverage"].max() < 0.01
    assert json.loads(Path("out/check/summary.json").read_bytes())["error_ratio"] < 1
    follow("maps.md", run)
    assert Path("out/prevalence.png").read_bytes().startswith(b"\x89PNG")


def test_the_guides_that_share_the_funding_requests_fit_give_their_figures(project, run):
    follow("funding-request.md", run)
    check_the_funding_request(run)

    follow("own-plan.md", run)
    table = pd.read_csv("out/judged/scenarios.csv", index_col="scenario")
    found = table[["cost", "cases_averted"]].to_numpy() / 1e6
    assert found == pytest.approx(printed_table("own-plan.md", "Plan").to_numpy(), abs=0.2)
    assert table["problem"].isna().all()

    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["base"].averted("cases").mean > names["cut"].averted("cases").mean > 0
    assert len(names["next_year"]) == 60 and "Central store" in Path("out/stores.html").read_text()


def check_the_funding_request(run):
    page = "funding-request.md"
    table = pd.read_csv("out/options/scenarios.csv", index_col="scenario")
    printed = printed_table(page, "Scenario")
    found = table.loc[printed.index, ["cost", "cases_change", "difference"]] * [1e-6, 1e-6, 100]
    assert len(printed) == 5 and found.to_numpy() == pytest.approx(printed, rel=0.05, abs=0.06)
    assert table.loc["target", "prevalence"] <= 0.35
    assert not Path("out/options/.unfinished").exists()

    listed = pd.read_csv("out/options/next.csv")
    for further, (cases, deaths) in printed_table(page, "Further sum, dollars").iterrows():
        for name, figure in {"cases": 1000 * cases, "deaths": deaths}.items():
            curve = listed["cumulative_cost"], listed[f"cumulative_{name}_averted"]
            found = np.interp(1e6 * int(further.split()[0]), *curve)
            assert found == pytest.approx(figure, rel=0.1)

    funding = pd.read_csv("out/request/funding.csv", keep_default_na=False)
    assert set(funding["year"]) == {2027, 2028, 2029}
    totals = funding.groupby(["item", "funder"], sort=False)[["nets", "cost"]].sum() / 1e6
    assert totals.to_numpy() == pytest.approx(printed_table(page, "2027 to 2029"), abs=0.051)
    assert "today" not in Path("out/request/report.html").read_text(encoding="utf-8").lower()

    plans = [pd.read_csv(f"out/{folder}/plan.csv") for folder in ("request", "options/base")]
    pd.testing.assert_frame_equal(*plans)
    assert run("apply", "out/options/base", "data/country/panel.csv", "--out", "next.csv")[0] == 0
    assert pd.read_csv("next.csv")["coverage"].tolist() == pytest.approx(plans[0]["coverage"][:60])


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


def test_every_command_in_the_manual_has_only_flags_that_exist():
    group = get_command(app)
    typed = [command for page in PAGES for command in commands(page)]
    assert len(typed) > 15
    for name, *words in typed:
        known = {flag for each in group.get_command(None, name).params for flag in each.opts}
        assert {word for word in words if word.startswith("--")} <= known, (name, words)


def test_every_piece_of_a_study_in_the_manual_is_valid():
    pieces = [tomllib.loads(block) for page in PAGES for block in blocks(page, "toml")]
    assert len(pieces) > 15
    for piece in pieces:
        keys = {"budget": {"money": 1e8}} | piece
        wanted = {key: keys.pop(key) for key in Comparisons.model_fields if key in keys}
        base = {key: value for key, value in keys.items() if key not in Files.model_fields}
        assert variants(base, validated(Comparisons, wanted))[0].name == "base"


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
def test_the_site_builds_with_no_broken_link_and_a_whole_reference(tmp_path, capsys):
    build = pytest.importorskip("sphinx.cmd.build", reason="the extra docs is not installed")
    code = build.build_main(["--quiet", "--fail-on-warning", str(ROOT / "docs"), str(tmp_path)])
    assert code == 0, capsys.readouterr().err
    pages = {page.stem: page.read_text(encoding="utf-8") for page in tmp_path.glob("*.html")}
    for name in spatial_dtr.__all__:
        assert f'id="spatial_dtr.{name}"' in pages["api"]
    for name in get_command(app).list_commands(None):
        assert f'id="spatial-dtr-{name}"' in pages["commands"]
    for key, _ in options_of(Study):
        assert re.search(rf">\[*{key.split('.')[-1]}\b", pages["study-keys"]), key
    assert not re.search(r'<(script|link|img)[^>]+="(https?:)?//', "".join(pages.values()))


def test_every_page_that_the_code_or_the_readme_names_exists():
    files = [*ROOT.glob("*.md"), *ROOT.glob("data/*.toml"), *ROOT.glob("spatial_dtr/**/*.py")]
    text = "".join(file.read_text(encoding="utf-8") for file in files)
    named = set(re.findall(r"docs/([\w-]+\.md)", text))
    assert named and named <= {page.name for page in PAGES}


@pytest.mark.study
def test_the_same_request_runs_on_real_provinces(project, run, shared_data):
    study, real = project / "data/funding-request.toml", shared_data / "drc_provinces"
    text = study.read_text().replace("synthetic = true", "")
    text = text.replace('"smc", "pmc", ', "")  # the provinces have no `seasonal`
    names = {"Iota": "Kasai Central", "Alpha": "Tshopo", "Beta": "Ituri", "Gamma": "Maniema"}
    names |= {"12_000_000": "120_000_000", "1_200_000": "12_000_000", "0.35": "0.385"}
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
