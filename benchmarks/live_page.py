"""How long the live page takes to draw its first plan, and then each change, in Chromium.

python benchmarks/live_page.py STUDIES/nigeria/mix.toml [--changes 12]

The study needs a budget in money. Budgets and locks take turns, drawn with a fixed seed. A budget
is from half to one and a half times the study's. A lock excludes one zone or gives it nets, and is
undone afterwards. A change is timed from the page's request until the frame that shows its plan.
"""

import argparse
import shutil
import subprocess
import time
from tempfile import TemporaryDirectory

import numpy as np
from commands import peak_gigabytes, start_command
from playwright.sync_api import sync_playwright

import spatial_dtr

SETTLED = "#results[data-plan][aria-busy=false]"
TIMED_STEP = """async ([step, settled]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const plan = () => document.querySelector(settled)?.dataset.plan;
  const [before, started] = [plan(), performance.now()];
  take(step);
  do await frame(); while ([undefined, before].includes(plan()));
  await frame();
  return (performance.now() - started) / 1000;
}"""
PAUSE_SECONDS = 1  # between changes, in which the server starts on the slower figures


def edits(study, count):
    rng = np.random.default_rng(0)
    for number, zone in enumerate(rng.choice(study["panel"]["zone_id"].unique(), count)):
        money = round(rng.uniform(0.5, 1.5) * study["budget"]["money"])
        yield "budget", {"set": ["budget", "money"], "value": money}
        rule = {"action": "package", "interventions": ["nets"]} if number % 2 else {}
        yield "lock", {"place": {"zones": [zone]}, "action": "exclude", **rule}


def time_live_page(file, changes=4):
    """The seconds to the first plan, the server's peak memory, and the changes' median seconds."""
    steps = list(edits(spatial_dtr.read_study(file), changes))
    seconds = {"budget": [], "lock": []}
    with sync_playwright() as playwright, TemporaryDirectory() as work:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, started = browser.new_page(), time.perf_counter()
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        server = start_command("serve", file, "--no-browser", "--work", work, **streams)
        try:
            page.goto(server.stdout.readline())
            page.locator(SETTLED).wait_for(timeout=0)
            first = round(time.perf_counter() - started, 2)
            for kind, edit in steps:
                time.sleep(PAUSE_SECONDS)
                step = {"do": "edit", "edits": [edit]}
                seconds[kind].append(page.evaluate(TIMED_STEP, [step, SETTLED]))
                if kind == "lock":
                    page.evaluate(TIMED_STEP, [{"do": "undo"}, SETTLED])
        finally:
            server.terminate()
        medians = {kind: round(float(np.median(each)), 2) for kind, each in seconds.items()}
        return {"seconds": first, "GB": peak_gigabytes(server), **medians}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--changes", type=int, default=12, help="of each kind")
    arguments = parser.parse_args()
    print(time_live_page(arguments.study, arguments.changes))
