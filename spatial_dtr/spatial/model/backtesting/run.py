"""Fit at each origin, and gather the forecasts."""

import time
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.compute import with_serial_blas
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.jobs import run_jobs
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.core.schema import validated
from spatial_dtr.inputs.neighbours import NeighboursLike
from spatial_dtr.spatial.model.backtesting.forecasts import forecast_table
from spatial_dtr.spatial.model.backtesting.options import BacktestOptions
from spatial_dtr.spatial.model.backtesting.origins import choose_origins
from spatial_dtr.spatial.model.backtesting.result import Backtest
from spatial_dtr.spatial.model.fit import Fit
from spatial_dtr.spatial.model.fitting import fit_model
from spatial_dtr.spatial.panel import Panel, build_panel

STAGE = "Back-testing"


@with_serial_blas
def backtest(
    panel: pd.DataFrame,
    zones: pd.DataFrame | None = None,
    neighbours: NeighboursLike | None = None,
    *,
    surveys: pd.DataFrame | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Backtest:
    """Fit at the last six origins, and forecast `horizon` years with the coverage that followed.

    The tables are those of `plan`. The `options` are its options for the data and the model, and
    `horizon`, from 1 to 8 and 3 by default. With the address of a Dask `scheduler`, the origins
    are fitted on its workers.
    """
    started, chosen = time.perf_counter(), validated(BacktestOptions, options)
    tables: dict[str, Any] = {"zones": zones, "neighbours": neighbours, "surveys": surveys}
    whole = build_panel(panel, **tables, with_use_rate=False, **chosen.reading)
    origins = choose_origins(whole, chosen.horizon)
    jobs = [(number, *each) for number, each in enumerate(origins.items())]
    results = run_jobs(partial(_from_origin, whole, chosen), jobs, STAGE, progress, scheduler)
    forecasts, fits = zip(*results, strict=True)
    mixing = {origin: fit.mixing for origin, fit in zip(origins, fits, strict=True)}
    table = pd.concat(forecasts, ignore_index=True)
    if table.empty:
        raise InputError(
            "No zone is observed both before and after an origin, so there is nothing to test."
        )
    seconds = time.perf_counter() - started
    return Backtest(table, whole.until(max(origins)), fits[-1], mixing, chosen, seconds)


def _from_origin(
    whole: Panel, options: BacktestOptions, job: tuple[int, int, list[str]]
) -> tuple[pd.DataFrame, Fit]:
    number, origin, measures = job
    past, rng = whole.until(origin), np.random.default_rng([options.seed, number])
    fit = fit_model(past, **options.fitting)
    return forecast_table(whole, past, fit, options.horizon, measures, rng), fit
