"""Compare a study's options."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from spatial_dtr.allocation.program import AllocationProgram, Order
from spatial_dtr.core.compute import with_serial_blas
from spatial_dtr.core.errors import InfeasibleError, InputError
from spatial_dtr.core.jobs import run_jobs
from spatial_dtr.core.schema import validated
from spatial_dtr.core.storage import PathLike
from spatial_dtr.inputs.neighbours import NeighboursLike
from spatial_dtr.spatial.planning.future_sets import FutureSets
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.planner import Planner, require_spendable
from spatial_dtr.spatial.planning.problem import Problem
from spatial_dtr.spatial.planning.scenarios.checkpoints import Checkpoints, problem_key
from spatial_dtr.spatial.planning.scenarios.comparison import Scenarios
from spatial_dtr.spatial.planning.scenarios.own_plans import read_own_plan
from spatial_dtr.spatial.planning.scenarios.targets import at_scale, least_budget
from spatial_dtr.spatial.planning.scenarios.variants import (
    BASE,
    TARGET,
    Comparisons,
    Target,
    Variant,
    naming_scenario,
    variants,
)
from spatial_dtr.spatial.planning.solution import Solution
from spatial_dtr.spatial.planning.study.schema import Study

STAGE = "Planning each scenario"


class _Job(NamedTuple):
    key: str
    problem: Problem
    target: Target | None = None


class _Checked(NamedTuple):
    """By scenario: its problem or why it has none, and any plan of the user's own."""

    problems: dict[str, Problem]
    infeasible: dict[str, str]
    owns: dict[str, tuple[AllocationProgram, Order]]
    notes: list[str]


@with_serial_blas
def compare_scenarios(
    panel: pd.DataFrame,
    zones: pd.DataFrame | None = None,
    neighbours: NeighboursLike | None = None,
    *,
    scenarios: Sequence[Mapping[str, Any]] = (),
    sweeps: Mapping[str, Sequence[Any]] | None = None,
    target: Mapping[str, Any] | None = None,
    checkpoints: PathLike | None = None,
    **options: Any,
) -> Scenarios:
    """Plan a base and its variants, with one fit and the same random draws.

    The tables, `surveys` among them, and `options` are those of `Planner`, and describe the base.

    Args:
        scenarios: Each has a `name`, and either options to change or a table as its `own_plan`,
            whose columns `own_columns` may name.
        sweeps: Lists of `budget`, `budget_scale`, `price_scale`, `net_effect` or `climate`.
        target: A `prevalence`, and optionally its `year`, to find the least budget for.
        checkpoints: A folder for finished work, from which an interrupted call resumes.
        options: With a `scheduler`, its workers do the planning.
    """
    started, saved = (
        time.perf_counter(),
        Checkpoints(None if checkpoints is None else Path(checkpoints)),
    )
    wanted = validated(Comparisons, {"scenarios": scenarios, "sweeps": sweeps, "target": target})
    planner = Planner(panel, zones, neighbours, **options)
    listed = variants(planner.options, wanted)
    if planner.awaits_fit:
        _checked(listed, wanted.target, planner.draft)
        saved.keep_fit(planner)
    problems, infeasible, owns, notes = _checked(listed, wanted.target, planner.problem)
    saved.keep_fit(planner)
    base, futures = problems[BASE], planner.futures_for(planner.study)
    jobs = {name: _Job(problem_key(each, futures.fit), each) for name, each in problems.items()}
    if wanted.target:  # the longest job goes first
        key = problem_key(base, futures.fit, wanted.target.model_dump())
        jobs = {TARGET: _Job(key, base, wanted.target), **jobs}
    found, reached = _run(jobs, futures, saved, planner), None
    if wanted.target:
        reached = wanted.target.model_dump() | found[TARGET]["target"]
        if reached["scale"] is not None:
            problems[TARGET] = at_scale(base, reached["scale"]).changed(weight_draws=0)
            listed.append(Variant(TARGET, problems[TARGET].study, value=reached["scale"]))

    def plan_of(name: str) -> Plan:
        solution = Solution(problems[name], futures).restored(found[name])
        plan = Plan(solution, planner.scheduler, owns.get(name))
        plan.work_out()
        plan.seconds = time.perf_counter() - started
        return plan

    done = run_jobs(plan_of, list(problems), "Comparing on fresh draws", planner.progress)
    plans = dict(zip(problems, done, strict=True))
    seconds = time.perf_counter() - started
    return Scenarios(listed, plans, infeasible, reached, (*notes, *futures.fit.notes), seconds)


def _checked(
    listed: list[Variant], target: Target | None, problem_of: Callable[[Study], Problem]
) -> _Checked:
    problems, infeasible = _problems(listed, problem_of)
    notes = list(dict.fromkeys(note for each in problems.values() for note in each.panel.notes))
    owns = {
        each.name: read_own_plan(each.own_plan, problems[each.name], each.own_columns, notes)
        for each in listed
        if each.own_plan is not None
    }
    if target and target.year:
        problems[BASE].places.year_numbers([target.year])
    return _Checked(problems, infeasible, owns, notes)


def _problems(
    listed: list[Variant], problem_of: Callable[[Study], Problem]
) -> tuple[dict[str, Problem], dict[str, str]]:
    """A sweep may run into the infeasible, and its table then says why. A scenario may not."""
    problems, infeasible = {}, {}
    for name, study, sweep, *_ in listed:
        with naming_scenario(name):
            if study.counts_nets != listed[0].study.counts_nets:
                raise InputError("It counts nets, and the base does not. Add [nets] to the base.")
            if name == BASE:
                problem = require_spendable(problem_of(study))
            else:  # the searches over the posterior are for the base alone
                problem = problem_of(study.model_copy(update={"weight_draws": 0}))
            try:
                problem.require_feasible()
                problems[name] = problem
            except InfeasibleError as error:
                if not sweep:
                    raise
                infeasible[name] = error.args[0]  # str() would drop its translatable form
    return problems, infeasible


def _run(
    jobs: dict[str, _Job], futures: FutureSets, saved: Checkpoints, planner: Planner
) -> dict[str, dict[str, Any]]:
    distinct = {job.key: job for job in jobs.values()}
    results = {key: result for key in distinct if (result := saved.load(key))}

    def keep(job: _Job, result: dict[str, Any]) -> None:
        saved.save(job.key, result)
        results[job.key] = result

    left = [job for key, job in distinct.items() if key not in results]
    stage = f"{STAGE} ({len(results)} done earlier)" if results else STAGE
    run_jobs(partial(_solve, futures), left, stage, planner.progress, planner.scheduler, keep)
    return {name: results[job.key] for name, job in jobs.items()}


def _solve(futures: FutureSets, job: _Job) -> dict[str, Any]:
    """The data of the job's `Solution`. That of a target is at its least budget, if it has one."""
    if job.target is None:
        return Solution(job.problem, futures).to_data()
    least = least_budget(job.problem, job.target, futures)
    if least["scale"] is None:
        return {"target": least}
    return {"target": least} | Solution(at_scale(job.problem, least["scale"]), futures).to_data()
