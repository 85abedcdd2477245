import errno
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from spatial_dtr import read_study, read_table, read_zones
from spatial_dtr.spatial.panel import build_panel


@pytest.fixture
def command(zones, tidy, tmp_path):
    zones.to_file(tmp_path / "zones.geojson")
    tidy.to_csv(tmp_path / "nets.csv", index=False)
    files = ["--zones", tmp_path / "zones.geojson", "--nets", tmp_path / "nets.csv"]
    return ["prepare", *files, "--out", tmp_path / "out"]


def planned(out):
    return build_panel(read_table(out / "panel.csv"), zones=read_zones(out / "zones.gpkg"))


@pytest.mark.parametrize("style", ["expanded", "repeated", "folder", "pattern"])
def test_every_way_to_name_several_files(run, command, tidy, tmp_path, style):
    folder = tmp_path / "years"
    folder.mkdir()
    for year, rows in tidy.groupby("year"):
        rows.drop(columns="year").to_csv(folder / f"pr_{year}.csv", index=False)
    a, b, c = sorted(folder.iterdir())
    files = {
        "expanded": [a, b, c],
        "repeated": [a, "--prevalence", b, f"--prevalence={c}"],
        "folder": [folder],
        "pattern": [folder / "pr_*.csv"],
    }
    assert run(command[0], "--prevalence", *files[style], *command[1:])[0] == 0
    np.testing.assert_allclose(planned(tmp_path / "out").prevalence.ravel(), tidy["prevalence"])


def test_suggestions_destroy_nothing(run, command, named, tmp_path):
    assert run(*command, "--prevalence", tmp_path / "nets.csv")[0] == 0
    (tmp_path / "out-aliases.csv").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    named.replace("Tanganyika", "Tanganyka").to_csv(tmp_path / "pr.csv", index=False)
    command += ["--prevalence", tmp_path / "pr.csv"]
    code, _, error = run(*command)
    assert code == 2
    assert "pr.csv, line 5: 'Tanganyka'" in error
    assert before == {path: path.read_bytes() for path in before}
    assert run(*command, "--aliases", tmp_path / "out-aliases-2.csv")[0] == 0


def test_names_stay_text(run, command, zones, tidy, tmp_path):
    names = ["</script>", "<img src=x onerror=alert(1)>", "=1+1", "@home"]
    zones[["geometry"]].assign(name=names).to_file(tmp_path / "zones.geojson")
    table = tidy.assign(zone_id=np.repeat(names, 3))
    table.assign(
        prevalence=table["prevalence"].where(table.index % 3 != table.index // 3 % 3)
    ).to_csv(tmp_path / "nets.csv", index=False)
    assert run(*command, "--prevalence", tmp_path / "nets.csv")[0] == 0
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "&lt;img src=x onerror=alert(1)&gt; 2022" in page
    assert "<img" not in page
    assert "\n=" not in (tmp_path / "out/panel.csv").read_text(encoding="utf-8")
    assert list(planned(tmp_path / "out").ids) == names


def test_a_full_disk_is_reported_and_leaves_the_earlier_result(run, command, tmp_path, monkeypatch):
    def write(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    command += ["--prevalence", tmp_path / "nets.csv"]
    assert run(*command)[0] == 0
    monkeypatch.setattr(Path, "write_bytes", write)
    code, _, error = run(*command)
    assert code == 2 and "No space" in error
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"zones.gpkg", "panel.csv", "report.html", "summary.json"}


def test_no_model_is_loaded():
    script = (
        "import sys, spatial_dtr as s; s.prepare, s.write_prepared; print('jax' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_an_earlier_result_that_is_an_input_is_not_replaced(run, command, tmp_path):
    command += ["--prevalence", tmp_path / "nets.csv"]
    assert run(*command)[0] == 0
    out = tmp_path / "out"
    for option in ("--parents", out / "zones.gpkg"), ("--covariate", f"rain={out / 'panel.csv'}"):
        code, _, error = run(*command, *option)
        assert code == 2 and "is an input" in error


def test_the_modelled_flag_reaches_the_plan(run, command, tidy, tmp_path):
    tidy.query("year != 2022").to_csv(tmp_path / "pr.csv", index=False)
    command += ["--prevalence", tmp_path / "pr.csv"]
    assert run(*command)[0] == 0
    assert planned(tmp_path / "out").modelled is None
    assert run(*command, "--modelled")[0] == 0
    assert planned(tmp_path / "out").modelled.tolist() == [[True, False, True]] * 4


def test_a_plan_finds_the_surveys_that_were_prepared_with_its_panel(run, command, tmp_path):
    (tmp_path / "pr.csv").write_text("region,year,prevalence\nOuest,2022,0.3\nNord,2022,0.4\n")
    assert run(*command, "--prevalence", tmp_path / "pr.csv")[0] == 0
    out = tmp_path / "out"
    assert read_study(None, panel=out / "panel.csv")["surveys"]["area"][2] == "Ouest"
    (out / "mine.csv").write_bytes((out / "panel.csv").read_bytes())
    assert "surveys" not in read_study(None, panel=out / "mine.csv")
