"""Time a whole command in a new process. Needs Linux, for its peak memory."""

import os
import subprocess
import sys
import time


def run_command(*arguments, quiet=False):
    started = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "spatial_dtr", *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL if quiet else None,
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"spatial-dtr {arguments[0]} failed")
    return {
        "seconds": round(time.perf_counter() - started, 2),
        "GB": round(usage.ru_maxrss / 2**20, 2),
    }
