"""Time every command and its Python function, then run the comparisons with baselines and peers.

A command is cold with an empty cache. It is warm with its programs kept, but not the model's draws,
as for new data of the same size. Run again, it has the draws too. A function is cold on its first
call in a new process, imports included, and warm on its second. `serve` is timed to its first plan
on the page, and its function is a `Planner` that is given a second budget.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from multiprocessing import Process
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import THIS_CHECKOUT, forget_draws, run_command
from live_page import time_live_page
from workloads import SIZES, WORKLOADS

MODES = "cold", "warm", "again", "python"
RELEASED = set(WORKLOADS) - {"mix", "serve", "surveys", "cases", "survival"}
# Each of these prints its ratios, with the accuracy beside them.
COMPARISONS = [
    ["spatial_speed.py"],
    ["scenarios.py"],
    ["recall.py", "speed"],
    ["rules.py", "regret"],
    ["rules.py", "dense"],
    ["rules.py", "large"],
    ["survival.py", "regret"],
]


def time_function(name):
    """In a process of its own, whose working folder has the inputs."""
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        WORKLOADS[name].function()
        seconds.append(round(time.perf_counter() - started, 2))
    print(json.dumps([*seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20]))


def time_command(words, checkout):
    if words[0] == "serve":
        return time_live_page(words[1])
    return run_command(*words, quiet=True, checkout=checkout)


def measure(name, modes, checkout=THIS_CHECKOUT):
    """A line of text, and the first command's time and memory."""
    workload, cells, results = WORKLOADS[name], [], [None]
    words = workload.command.split()
    if checkout != THIS_CHECKOUT:  # release 0.3.0 takes every covariate without being told
        words = workload.command.replace("--covariates all", "").split()
    with TemporaryDirectory() as cache:
        os.environ["SPATIAL_DTR_CACHE"] = cache
        for mode in (mode for mode in MODES[:3] if mode in modes):
            if mode == "warm":
                forget_draws()
            results.insert(-1, result := time_command(words, checkout))
            cells.append(f"{mode} " + ", ".join(f"{x} {unit}" for unit, x in result.items()))
        if "python" in modes:
            output = subprocess.check_output([sys.executable, SCRIPT, "--function", name])
            cells.append("Python cold {} s, warm {} s, {:.2f} GB".format(*json.loads(output)))
    return "; ".join([*cells, workload.quality()]), results[0]


def copy_of_inputs():
    """A folder in which the other checkout keeps its own results."""
    Path("other").mkdir(exist_ok=True)
    for file in filter(Path.is_file, Path().iterdir()):
        shutil.copy(file, "other")
    return "other"


def time_everything(arguments):
    print(f"--help: {run_command('--help')['seconds']} s", flush=True)
    earlier = {}
    for size in arguments.sizes:
        with TemporaryDirectory() as scratch:
            os.chdir(scratch)
            made = set()
            for name in arguments.commands:
                inputs = WORKLOADS[name].inputs
                if inputs not in made:
                    made.add(inputs)
                    # In another process, since a child's peak memory starts from its parent's.
                    child = Process(target=inputs, args=(SIZES[size], arguments.seed))
                    child.start()
                    child.join()
                if arguments.other and name in RELEASED:
                    modes = set(arguments.modes) & {"cold", "warm"}
                    with chdir(copy_of_inputs()):
                        line = measure(name, modes, arguments.other)[0]
                    print(f"{name}, {size}, in the other checkout: {line}", flush=True)
                line, cost = measure(name, arguments.modes)
                if cost and name in earlier:
                    smaller, before = earlier[name]
                    time_ratio, memory_ratio = (
                        cost[key] / before[key] for key in ("seconds", "GB")
                    )
                    line += f"; over {smaller}: time {time_ratio:.1f}, memory {memory_ratio:.1f}"
                earlier[name] = size, cost
                print(f"{name}, {size}: {line}", flush=True)
            os.chdir(HOME)


if __name__ == "__main__":
    HOME, SCRIPT = Path.cwd(), Path(__file__).resolve()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commands", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES)[:3])
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--seed", type=int, default=2027, help="of the synthetic inputs")
    parser.add_argument("--other", type=Path, help="a checkout of release 0.3.0, to time as well")
    parser.add_argument("--no-comparisons", action="store_true")
    parser.add_argument("--function", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.function:
        time_function(arguments.function)
        sys.exit()
    time_everything(arguments)
    for script, *rest in [] if arguments.no_comparisons else COMPARISONS:
        print(f"\n{script}", *rest, flush=True)
        subprocess.run([sys.executable, SCRIPT.with_name(script), *rest], check=False)
