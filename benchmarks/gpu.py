"""Run each job on the CPU and twice on a GPU, and compare their answers and times.

python benchmarks/gpu.py [JOB ...], where a job is such as plan:5000. It needs the CUDA builds of
JAX and torch. Each run is a new process, timed from its first call to the package. Inputs are
synthetic, and nothing is written.
"""

import argparse
import json
import os
import subprocess
import sys
import time

import spatial_dtr

JOBS = ["plan:520", "plan:5000", "recall:2500", "rule:2500"]
FIND_GPU = "import jax, torch; jax.devices('gpu'); torch.cuda.init()"
NO_GPU = {"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}


def plan(data):
    zones, panel = data
    result = spatial_dtr.plan(panel, zones)
    answers = {f"gain over {name}": result.gains[name].mean for name in ("even", "direct")}
    return answers | {"net effect": result.net_effect.next_year.mean}, result.table["coverage"]


def recall(visits):
    result = spatial_dtr.learn_recall(visits, covariates="all")
    return {"gain": result.gain.mean}, result.weights["weight"]


def rule(trial):
    result = spatial_dtr.learn_rule(trial, "treatment", "score", covariates="all")
    return {"value": result.value.estimate}, result.recommendations["recommended"]


WORK = {
    "plan": (lambda size: spatial_dtr.demo_data(size, seed=2027), plan),
    "recall": (lambda size: spatial_dtr.demo_visits(size, 2027), recall),
    "rule": (lambda size: spatial_dtr.demo_trial(size, 2027), rule),
}


def run_here(job):
    name, size = job.split(":")
    inputs, work = WORK[name]
    data = inputs(int(size))
    started = time.perf_counter()
    answers, decisions = work(data)
    print(json.dumps([time.perf_counter() - started, answers, decisions.tolist()]))


def run(job, environment):
    command = [sys.executable, __file__, "--here", job]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def compare(job):
    runs = {"CPU": run(job, NO_GPU), "GPU": run(job, {}), "GPU again": run(job, {})}
    for device, (seconds, answers, _) in runs.items():
        shown = ", ".join(f"{name} {value:.5f}" for name, value in answers.items())
        print(f"{job} on the {device}: {seconds:.1f} s, {shown}", flush=True)
    print(f"{job}: the GPU's two runs are identical: {runs['GPU'][1:] == runs['GPU again'][1:]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS)
    parser.add_argument("--here", action="store_true", help="one run, on the default device")
    arguments = parser.parse_args()
    if not arguments.here and subprocess.call([sys.executable, "-c", FIND_GPU]):
        sys.exit("JAX and torch must both find a GPU.")
    for job in arguments.jobs:
        (run_here if arguments.here else compare)(job)
