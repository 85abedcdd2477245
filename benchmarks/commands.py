"""Time a whole command in a new process. Needs Linux, for its peak memory."""

import compileall
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

THIS_CHECKOUT = Path(__file__).resolve().parents[1]


def start_command(*arguments, checkout=THIS_CHECKOUT, **streams):
    command = [sys.executable, "-P", "-m", "spatial_dtr", *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(checkout)}, **streams)


def forget_draws():
    """Keep the compiled programs, but make the next command fit its model."""
    for draws in Path(os.environ["SPATIAL_DTR_CACHE"]).rglob("draws-*"):
        draws.unlink()


def peak_gigabytes(child):
    """Wait for the command to end."""
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"spatial-dtr {' '.join(child.args[4:])} failed")
    return round(usage.ru_maxrss / 2**20, 2)


@cache
def compile_source(checkout):
    """As pip does when it installs, so that no timed command has to."""
    compileall.compile_dir(Path(checkout, "spatial_dtr"), quiet=1)


def run_command(*arguments, quiet=False, checkout=THIS_CHECKOUT):
    compile_source(checkout)
    started = time.perf_counter()
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL if quiet else None}
    memory = peak_gigabytes(start_command(*arguments, checkout=checkout, **streams))
    return {"seconds": round(time.perf_counter() - started, 2), "GB": memory}
