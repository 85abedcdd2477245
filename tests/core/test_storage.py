import json
import subprocess
import sys
from pathlib import Path

import pytest

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.storage import require_room, result_folder


def write(folder, files, command="plan"):
    with result_folder(folder, command, {"count": len(files)}) as staged:
        for name, text in files.items():
            (staged / name).write_text(text)


def contents(folder):
    return {entry.name: entry.read_text() for entry in folder.iterdir()}


def test_a_new_result_replaces_the_old_and_spares_other_files(tmp_path):
    write(tmp_path, {"plan.csv": "old", "map.html": "old"})
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, {"plan.csv": "new"})
    after = contents(tmp_path)
    assert json.loads(after.pop("summary.json"))["count"] == 1
    assert after == {"plan.csv": "new", "notes.txt": "mine"}


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(OSError), result_folder(tmp_path / "out", "plan", {}) as staged:
        (staged / "plan.csv").write_text("half")
        raise OSError("No space left on device")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("failing_move", range(6))
def test_an_interruption_at_any_move_restores_the_earlier_result(
    tmp_path, monkeypatch, failing_move
):
    write(tmp_path, {"plan.csv": "old", "map.html": "old"})
    before, rename, moves = contents(tmp_path), Path.rename, iter(range(100))

    def interrupted(source, target):
        rename(source, target)
        if source != target and next(moves) == failing_move:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, {"plan.csv": "new", "fit.nc": "new"})
    assert contents(tmp_path) == before


def test_a_file_of_the_user_is_never_overwritten(tmp_path):
    (tmp_path / "plan.csv").write_text("mine")
    with pytest.raises(InputError, match=r"plan\.csv"):
        write(tmp_path, {"plan.csv": "new"})
    assert contents(tmp_path) == {"plan.csv": "mine"}


def test_a_file_of_the_user_inside_an_earlier_results_folder_is_never_removed(tmp_path):
    with result_folder(tmp_path, "scenarios", {}) as staged:
        write(staged / "base", {"plan.csv": "old"})
    assert "base" in require_room(tmp_path, "scenarios", ["base"])
    (tmp_path / "base" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"would be replaced, but has 'notes\.txt'"):
        write(tmp_path, {}, "scenarios")
    assert (tmp_path / "base" / "notes.txt").read_text() == "mine"


def test_results_of_another_command_are_kept(tmp_path):
    write(tmp_path, {"plan.csv": "old"})
    with pytest.raises(InputError, match="results of `plan`"):
        write(tmp_path, {"backtest.csv": "new"}, "backtest")
    assert contents(tmp_path)["plan.csv"] == "old"


KILLED = """
import os, sys
from pathlib import Path
from spatial_dtr.core.storage import result_folder

rename, moves = Path.rename, []

def dying(source, target):
    if source != target and len(moves) == int(sys.argv[2]):
        os._exit(9)
    if source != target:
        moves.append(rename(source, target))

Path.rename = dying
with result_folder(sys.argv[1], "plan", {}) as staged:
    (staged / "a.csv").write_text("new")
    (staged / "c.csv").write_text("new")
"""


@pytest.mark.parametrize("moves", range(6))
def test_results_that_a_killed_run_was_replacing_are_put_back(tmp_path, moves):
    with result_folder(tmp_path, "plan", {}) as staged:
        (staged / "a.csv").write_text("old")
        (staged / "b.csv").write_text("old")
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(moves)]).returncode == 9
    require_room(tmp_path, "plan", ["a.csv", "c.csv"])
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before
