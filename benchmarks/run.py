"""Time every command and its Python function, then run the comparisons with baselines and peers.

A command is cold with an empty cache of compiled programs, and warm when run again. A function is
cold on its first call in a new process, imports included, and warm on its second.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from multiprocessing import Process
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import run_command
from workloads import SIZES, WORKLOADS

MODES = "cold", "warm", "python"
# Each of these prints its ratios, with the accuracy beside them.
COMPARISONS = [
    ["spatial_speed.py"],
    ["scenarios.py"],
    ["recall.py", "speed"],
    ["rules.py", "regret"],
    ["rules.py", "large"],
]


def time_function(name):
    """In a process of its own, whose working folder has the inputs."""
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        WORKLOADS[name].function()
        seconds.append(round(time.perf_counter() - started, 2))
    print(json.dumps([*seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20]))


def measure(name, modes):
    """A line of text, and the first command's time and memory."""
    workload, cells, results = WORKLOADS[name], [], [None]
    with TemporaryDirectory() as cache:
        os.environ["SPATIAL_DTR_CACHE"] = cache
        for mode in (mode for mode in MODES[:2] if mode in modes):
            result = run_command(*workload.command.split(), quiet=True)
            results.insert(-1, result)
            cells.append(f"{mode} {result['seconds']} s, {result['GB']} GB")
        if "python" in modes:
            output = subprocess.check_output([sys.executable, SCRIPT, "--function", name])
            cells.append("Python cold {} s, warm {} s, {:.2f} GB".format(*json.loads(output)))
    return "; ".join([*cells, workload.quality()]), results[0]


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
                line, cost = measure(name, arguments.modes)
                if cost and name in earlier:
                    smaller, before = earlier[name]
                    time_ratio, memory_ratio = (cost[key] / before[key] for key in cost)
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
