"""How long a `Planner` takes over a new budget or a new lock, and whether `plan` agrees with it.

python benchmarks/replanning.py STUDIES/nigeria/mix.toml [--fit fit.nc] [--changes 12] [--checks 2]

The study needs a budget in money, and zones with a `province`. After its own plan, budgets and
locks take turns, drawn with a fixed seed. A budget is from half to one and a half times the
study's. A lock covers one zone or one province, excludes it, or gives it a package. Each time runs
until the table and the figures that the live page shows first are there.
"""

import argparse
import time
from itertools import product

import jax
import numpy as np
import pandas as pd

import spatial_dtr
from spatial_dtr.web.figures import Figures

COMPILING = "/jax/core/compile/backend_compile_duration"


def budgets(study, count, rng):
    for share in rng.uniform(0.5, 1.5, count):
        money = round(share * study.budget.money)
        yield {"budget": {"money": money, "currency": study.budget.currency}}


def locks(plan, count, rng):
    places = {"zones": plan.panel.ids, "province": np.unique(plan.problem.places.provinces)}
    package = [plan.problem.program.supply.types[-1], *plan.problem.measures.planned[-1:]]
    rules = [
        ("floors", {"coverage": 0.5}),
        ("exclusions", {}),
        ("locks", {"interventions": package}),
    ]
    kinds = list(product(rules, places))
    for number in range(count):
        (key, rule), place = kinds[number % len(kinds)]
        yield {key: [{place: [str(rng.choice(places[place]))], **rule}]}


def timed(planner, options):
    """The plan's table, and the seconds that it took on the clock and on the processors."""
    started = time.perf_counter(), time.process_time()
    plan = planner.plan_for(options)
    Figures.of(plan)
    return plan.table, time.perf_counter() - started[0], time.process_time() - started[1]


def time_changes(file, fit=None, count=12, checked=2):
    """Print the times, and return their median. `count` and `checked` are of each kind."""
    study = spatial_dtr.read_study(file, fit=fit)
    planner, rng = spatial_dtr.Planner(**study), np.random.default_rng(0)
    Figures.of(first := planner.plan())
    compilations, rows, checks = [], [], []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, *_, **__: compilations.append(event == COMPILING)
    )
    changes = budgets(first.study, count, rng), locks(first, count, rng)
    for pair in zip(*changes, strict=True):
        for kind, change in zip(("budget", "lock"), pair, strict=True):
            try:
                table, *seconds = timed(planner, planner.options | change)
            except spatial_dtr.InfeasibleError as error:
                print(f"Refused, and not timed: {error}")
                continue
            rows.append((kind, *seconds))
            checks.append((change, table))
    times = pd.DataFrame(rows, columns=["change", "seconds", "processor seconds"])
    print(times.groupby("change").agg(["median", "max"]).round(2))
    print(f"Programs compiled after the first plan: {sum(compilations)}")
    same = [
        spatial_dtr.plan(**study | change | {"fit": planner.fit}).table.equals(table)
        for change, table in checks[len(checks) - 2 * checked :]
    ]
    print(f"The same as `plan` gives, to the last bit: {sum(same)} of the last {len(same)}")
    return times["seconds"].median()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--fit", help="an earlier fit of the same data")
    parser.add_argument("--changes", type=int, default=12, help="of each kind")
    parser.add_argument("--checks", type=int, default=2, help="of each kind, against `plan`")
    time_changes(*vars(parser.parse_args()).values())
