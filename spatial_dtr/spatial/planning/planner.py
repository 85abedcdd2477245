"""The main job: from a panel and a study to a plan."""

import time
from collections.abc import Callable, Mapping
from copy import deepcopy
from threading import RLock
from typing import Any, TypeVar

import pandas as pd

from spatial_dtr.core.compute import cancellable, meanwhile, with_serial_blas
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.jobs import require_cluster
from spatial_dtr.core.phrases import phrase, reworded
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.core.schema import validated
from spatial_dtr.core.storage import PathLike
from spatial_dtr.inputs.neighbours import NeighboursLike
from spatial_dtr.spatial.model.fit import Fit, load_fit
from spatial_dtr.spatial.model.fitting import fit_model
from spatial_dtr.spatial.panel import Panel, build_panel
from spatial_dtr.spatial.planning.changes import overridden
from spatial_dtr.spatial.planning.estimates import estimated
from spatial_dtr.spatial.planning.future_sets import FutureSets
from spatial_dtr.spatial.planning.places import reads_prevalence
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.problem import Problem
from spatial_dtr.spatial.planning.score import columns_of, parse_features, refuse_shadowed
from spatial_dtr.spatial.planning.setting import Setting, setting_key
from spatial_dtr.spatial.planning.solution import Solution
from spatial_dtr.spatial.planning.study.schema import Study
from spatial_dtr.spatial.planning.timeline import CYCLE, first_year

T = TypeVar("T")


class Planner:
    """Plans one country again and again, keeping its data, its fit and its simulated futures.

    The model is fitted for the first plan, and again only if a change calls for it.

    Args:
        panel: `zone_id`, `year`, `coverage`, and optionally `prevalence`, `cases` and more.
        zones: A GeoDataFrame with `id`, and optionally `name`, `population` and more.
        neighbours: `zone_a`, `zone_b` and optionally `weight`, or a libpysal `Graph` or `W`.
            Replaces contiguity.
        surveys: `area`, `year`, and `tested` with `positive`, or `prevalence`.
        future: `zone_id`, `year` and covariates for the years planned.
        fit: An earlier fit of the same data, to reuse, or the folder of results that holds it.
        scheduler: The address of a Dask scheduler, for the searches over the posterior.
        progress: Called with a stage, the steps done and their total.
        options: The keys of a study, such as `coverage=0.5` or `budget={"money": 9e7}`.

    Raises:
        InputError: The data or options cannot be used.
    """

    def __init__(
        self,
        panel: pd.DataFrame,
        zones: pd.DataFrame | None = None,
        neighbours: NeighboursLike | None = None,
        *,
        surveys: pd.DataFrame | None = None,
        future: pd.DataFrame | None = None,
        fit: Fit | PathLike | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> None:
        self.options, self.study = deepcopy(options), validated(Study, options)
        self.given_fit = fit if fit is None or isinstance(fit, Fit) else load_fit(fit)
        self.scheduler, self.progress = scheduler, progress
        # Copies, so that a later edit of a table cannot reach some plans and not others.
        tables = {"table": panel, "zones": zones, "neighbours": neighbours}
        tables |= {"surveys": surveys, "future": future}
        self._tables: dict[str, Any] = {
            name: each.copy() if isinstance(each, pd.DataFrame) else each
            for name, each in tables.items()
        }
        self._stages: dict[str, tuple[Any, Any]] = {}
        self._lock = RLock()
        require_cluster(scheduler)
        self.panel_for(self.study)

    def plan(self, **changes: Any) -> Plan:
        """The plan for the planner's own options with these `changes`, which it does not keep.

        Changes apply as a scenario's do: tables merge, constraints add up unless the list is empty,
        and a budget replaces the budget. Nets that were counted stay counted. The comparisons and
        the reasons are worked out when they are first read.

        Raises:
            InputError: The options cannot be used. An `InfeasibleError` if their limits clash.
            ConvergenceError: The chains did not mix.
        """
        return self.plan_for(overridden(self.options, changes))

    @with_serial_blas
    def plan_for(self, options: Mapping[str, Any], progress: Progress | None = None) -> Plan:
        """The plan for a study's whole `options`, in place of the planner's own.

        `progress` serves this plan alone: any fit that it needs, and the parts that are read later.
        It may raise an exception to stop that work, which leaves the planner usable. Several
        threads may plan at once. The errors are those of `plan`.
        """
        started, progress = time.perf_counter(), progress or self.progress
        study = validated(Study, deepcopy(dict(options)))
        if self.awaits_fit:
            require_spendable(self.draft(study, progress)).require_feasible()
        with self._lock:  # or another thread's fit could replace this one between the steps
            self.fit_for(study, progress)
            problem, futures = require_spendable(self.problem(study)), self.futures_for(study)
        problem.require_feasible()
        with cancellable(progress) as report:
            result = Plan(Solution(problem, futures, report), self.scheduler)
            with meanwhile(lambda: futures.fresh_futures):  # compiling leaves a core free
                _ = result.policy
            _ = result.table
        result.seconds = time.perf_counter() - started
        return result

    @property
    def fit(self) -> Fit:
        """The posterior, under the planner's own options."""
        return self.fit_for(self.study)

    @property
    def awaits_fit(self) -> bool:
        """Whether the model has yet to be fitted."""
        return self.given_fit is None and "fit" not in self._stages

    def problem(self, study: Study) -> Problem:
        panel, study = self.panel_for(study), self._with_model(study)
        fit = self.fit_for(study) if panel.is_estimated or study.counts_nets else None
        setting = self._stage(
            "setting",
            (panel, fit, setting_key(study)),
            lambda: Setting.of(estimated(panel, fit) if fit else panel, study),
        )
        return Problem.within(setting, study)

    def draft(self, study: Study, progress: Progress | None = None) -> Problem:
        """The problem without estimates. It serves only to refuse mistakes before the long fit."""
        # Every other rule depends on when campaigns are due.
        if reads_prevalence(study.cycles) and self.panel_for(study).is_estimated:
            self.fit_for(study, progress)
            return self.problem(study)
        return Problem.of(self.panel_for(study), self._with_model(study))

    def _with_model(self, study: Study) -> Study:
        """A fit that is given says which model it is, and the default objective turns on that."""
        is_paper = self.given_fit is not None and self.given_fit.model == "paper"
        return (
            study.model_copy(update={"model": "paper"}) if is_paper and not study.model else study
        )

    def panel_for(self, study: Study) -> Panel:
        def read() -> Panel:
            columns = columns_of(parse_features(study.features, study.covariates or ()))
            panel = build_panel(**self._tables, **study.reading, features=columns)
            refuse_shadowed(study.features, [self._tables["table"], self._tables["zones"]])
            return panel

        return self._stage("panel", (study.reading, study.features), read)

    def fit_for(self, study: Study, progress: Progress | None = None) -> Fit:
        panel = self.panel_for(study)

        def fitted() -> Fit:
            with cancellable(progress or self.progress) as report:
                return fit_model(panel, **study.fitting, progress=report)

        fit = self.given_fit or self._stage("fit", (study.reading, study.fitting), fitted)
        stated = panel, study.model, study.net_prior, study.priors
        self._stage("check", (fit, *stated), lambda: fit.require_same(*stated))
        return fit

    def futures_for(self, study: Study) -> FutureSets:
        panel, fit = self.panel_for(study), self.fit_for(study)
        years = first_year(panel, study.start) + study.horizon - 1 - int(panel.years[-1])
        parts = panel, fit, years, (CYCLE - 1) * study.counts_nets, study.seed
        return self._stage("futures", parts, lambda: FutureSets(*parts))

    def _stage(self, name: str, inputs: Any, make: Callable[[], T]) -> T:
        """The stage's latest result, made again only if its `inputs` have changed."""
        with self._lock:
            if name not in self._stages or self._stages[name][0] != inputs:
                self._stages[name] = inputs, make()
            return self._stages[name][1]


def require_spendable(problem: Problem) -> Problem:
    """A budget in coverage that is above the cap is a slip in one or the other."""
    limits = problem.limits
    if not problem.study.counts_nets and limits.budget > limits.cap + 1e-9 >= limits.floor:
        raise InputError(
            reworded(
                f"A budget of {limits.budget:g} mean coverage cannot be spent when the cap allows "
                f"{limits.cap:g}. Lower --coverage or raise --max-coverage.",
                phrase(
                    "A budget of {budget:.4g}% mean coverage cannot be spent when the cap is "
                    "{cap:.4g}%. Lower the budget, or raise the cap in every zone.",
                    budget=100 * limits.budget,
                    cap=100 * limits.cap,
                ),
            )
        )
    return problem


@with_serial_blas
def plan(
    panel: pd.DataFrame,
    zones: pd.DataFrame | None = None,
    neighbours: NeighboursLike | None = None,
    **options: Any,
) -> Plan:
    """Fit the model, learn a priority score, and share out the coming years' interventions.

    The arguments and the errors are those of `Planner` and its `plan`.
    """
    started = time.perf_counter()
    result = Planner(panel, zones, neighbours, **options).plan()
    result.work_out()
    result.seconds = time.perf_counter() - started
    return result
