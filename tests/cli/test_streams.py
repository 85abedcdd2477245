import io
import logging
import sys

import pytest

import spatial_dtr
from spatial_dtr.cli.main import main
from spatial_dtr.cli.streams import escaping
from spatial_dtr.cli.terminal import progress_bars

NAME = "a\x1b[2J\r\x9b\x07\u202e\u2066[/b]"
SHOWN = r"a\x1b[2J\r\x9b\x07\u202e\u2066[/b]"


def console(monkeypatch, encoding):
    """Puts in streams as Python makes them, and returns a function that reads them both."""
    for name, errors in {"stdout": "strict", "stderr": "backslashreplace"}.items():
        stream = io.TextIOWrapper(io.BytesIO(), encoding, errors, write_through=True)
        monkeypatch.setattr(sys, name, stream)
    buffers = sys.stdout.buffer, sys.stderr.buffer
    return lambda: b"".join(each.getvalue() for each in buffers).decode(encoding)


def test_control_codes_in_an_error_are_shown_as_text(run, tmp_path):
    code, _, error = run("apply", NAME, "table.csv", "--out", tmp_path / "next.csv")
    assert code == 2 and SHOWN in error


def test_control_codes_in_a_note_are_shown_as_text(run, tmp_path, monkeypatch):
    for reader in ("read_table", "read_zones"):
        monkeypatch.setattr(spatial_dtr, reader, lambda *_: None)
    monkeypatch.setattr(spatial_dtr, "draw_map", lambda *_, **__: [f"Kasaï ɓ\t{NAME}"])
    read = console(monkeypatch, "cp1252")
    run("map", "t", "--zones", "z", "--column", "c", "--out", tmp_path / "a.png")
    assert f"Note: Kasaï \\u0253\t{SHOWN}\n" in read()


def test_control_codes_in_a_mistyped_flag_are_shown_as_text(run):
    code, _, error = run("--x\x1b[2J")
    assert code == 2 and "\x1b[2J" not in error


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "cp437"])
@pytest.mark.parametrize("is_terminal", ["0", "1"])
def test_progress_keeps_its_own_codes_and_passes_on_none(monkeypatch, encoding, is_terminal):
    read = console(monkeypatch, encoding)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("rich.console.Console.is_terminal", is_terminal == "1")
    with escaping(), progress_bars() as progress:
        progress(f"北 {NAME}", 1, 2)
        print(NAME)
        logging.lastResort.handle(logging.makeLogRecord({"msg": f"ɓ {NAME}"}))
    assert read().count(SHOWN) >= 3 and "\x1b[2J" not in read()
    assert ("\x1b[?25h" in read()) == (is_terminal == "1")  # the cursor is shown again


@pytest.mark.parametrize("encoding", ["cp1252", "cp437"])
@pytest.mark.parametrize(
    ("arguments", "code", "shown"),
    [
        (["--help"], 0, "scenarios"),
        (["plan", "--help"], 0, "--horizon"),
        (["apply", "Kasaï-北", "t.csv", "--out", "next.csv"], 2, r"Kasaï-\u5317"),
    ],
)
def test_output_fits_a_windows_code_page(monkeypatch, encoding, arguments, code, shown):
    read = console(monkeypatch, encoding)
    monkeypatch.setattr(sys, "argv", ["spatial-dtr", *arguments])
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code == code and shown in read()
