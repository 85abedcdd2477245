"""Results are written under Windows' rules for files, which are simulated here."""

import errno
import os
from pathlib import Path

import pytest

from spatial_dtr import InputError, WriteError
from spatial_dtr.core import staging
from spatial_dtr.core.storage import result_file, result_folder
from spatial_dtr.report.destinations import check_file, check_folder


class Windows:
    """`held` gives the open files: no such file moves or is deleted, nor any folder around it."""

    def __init__(self, patch):
        self.held, self.waited, self.modes = lambda source, target: [], 0, set()
        rename, replace, mkdir = os.rename, os.replace, os.mkdir

        def moving(function, may_exist):
            def move(source, target):
                source, target = Path(source), Path(target)
                for file in self.held(source, target):
                    if file.is_relative_to(source) or file == target:
                        raise PermissionError(errno.EACCES, "Access is denied")
                if target.exists() and not may_exist:
                    raise FileExistsError(errno.EEXIST, "File exists")
                function(source, target)

            return move

        def make(path, mode=0o777):
            if len(str(path)) > 247 or any(sign in Path(path).name for sign in '<>:"|?*'):
                raise OSError(errno.EINVAL, "The filename syntax is incorrect")
            self.modes.add(mode)
            mkdir(path, mode)

        patch.setattr(os, "rename", moving(rename, False))
        patch.setattr(os, "replace", moving(replace, True))
        patch.setattr(os, "mkdir", make)
        patch.setattr(staging.time, "sleep", self.sleep)

    def sleep(self, seconds):
        self.waited += seconds


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", "old")
    return tmp_path / "out"


@pytest.fixture
def windows(out, monkeypatch):
    return Windows(monkeypatch)


def write(out, text, meanwhile=lambda: None):
    with result_folder(out, "scenarios", {"text": text}) as staged:
        with result_folder(staged / "base", "plan", {}) as inner:
            (inner / "plan.xlsx").write_text(text)
        with result_file(staged / "scenarios.xlsx") as file:
            file.write_text(text)
        meanwhile()


def contents(out):
    return {path: path.is_file() and path.read_text() for path in out.rglob("*")}


@pytest.mark.parametrize("name", ["scenarios.xlsx", "base/plan.xlsx"])
def test_a_workbook_that_is_open_in_excel_is_named_before_the_work(out, windows, name):
    book = out / name
    book.with_name(f"~${book.name}").write_text("its owner")
    before, windows.held = contents(out), lambda *_: [book]
    with pytest.raises(WriteError, match=f"{name} is open in another program.*Close it"):
        check_folder(out, "scenarios")
    assert contents(out) == before


def test_a_workbook_that_is_opened_during_the_work_leaves_the_earlier_result(out, windows):
    def open_it():
        windows.held = lambda *_: [out / "base/plan.xlsx"]

    before = contents(out)
    with pytest.raises(WriteError, match=r"plan\.xlsx is open"):
        write(out, "new", open_it)
    assert contents(out) == before


def test_a_lock_file_that_excel_left_behind_stops_nothing(out, windows):
    (out / "base/~$plan.xlsx").write_text("its owner")
    write(out, "new")
    assert (out / "base/plan.xlsx").read_text() == "new"


def test_a_file_that_a_virus_scanner_holds_for_a_second_is_waited_for(out, windows):
    windows.held = lambda source, _: [source] * (staging.is_staged(source) and windows.waited < 1)
    write(out, "new")
    assert (out / "scenarios.xlsx").read_text() == "new" and windows.waited >= 1


def test_a_new_file_that_stays_held_leaves_the_earlier_result(out, windows):
    before = contents(out)
    windows.held = lambda source, _: [source] * source.match("new/scenarios.xlsx")
    with pytest.raises(WriteError, match=r"out/scenarios\.xlsx is open"):
        write(out, "new")
    assert contents(out) == before


def test_earlier_results_that_cannot_be_put_back_at_once_are_kept_for_the_next_run(out, windows):
    before = contents(out)
    windows.held = lambda source, _: [source] * source.match(".partial-*/*/scenarios.xlsx")
    for attempt in (lambda: write(out, "new"), lambda: check_folder(out, "scenarios")):
        with pytest.raises(WriteError, match="is open"):
            attempt()
    windows.held = lambda *_: []
    check_folder(out, "scenarios")
    assert contents(out) == before


def test_a_single_file_that_is_open_is_named_and_kept(tmp_path, windows):
    file = tmp_path / "next.csv"
    file.write_text("old")
    windows.held = lambda *_: [file]
    with pytest.raises(WriteError, match=r"next\.csv is open"):
        check_file(file, [])
    with pytest.raises(WriteError, match=r"next\.csv is open"), result_file(file) as staged:
        staged.write_text("new")
    assert file.read_text() == "old" and not list(tmp_path.glob(".*"))


def test_the_working_folder_is_never_replaced(out, monkeypatch):
    monkeypatch.chdir(out / "base")
    with pytest.raises(InputError, match="is the working folder"):
        check_folder(Path(".."), "scenarios")
    monkeypatch.chdir(out)
    write(Path(), "new")
    assert (out / "base/plan.xlsx").read_text() == "new"


def test_results_are_never_made_in_a_private_folder(out, windows):
    """Windows gives a folder of mode 0o700 an access list, which its files keep when moved."""
    write(out, "new")
    with result_file(out / "map.png") as staged:
        staged.write_text("new")
    assert windows.modes == {0o777}


@pytest.mark.parametrize("length", range(150, 250, 11))
def test_a_long_path_is_refused_before_the_work_or_else_is_written(tmp_path, windows, length):
    out = tmp_path / ("x" * (length - len(str(tmp_path))))
    try:
        check_folder(out, "scenarios")
    except WriteError as error:
        assert "short path" in str(error) and length > 180 and not out.exists()
        return
    with (
        result_folder(out, "scenarios", {}) as staged,
        result_folder(staged / ("s" * 40), "plan", {}) as inner,
        result_file(inner / "policy.json") as file,
    ):
        file.write_text("new")


def test_a_name_that_windows_forbids_is_refused_before_the_work(tmp_path, windows):
    with pytest.raises(WriteError, match="plain name"):
        check_folder(tmp_path / "runs" / "plan 10:30", "plan")
    assert not (tmp_path / "runs").exists()
