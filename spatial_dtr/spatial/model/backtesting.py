"""Forecast years that are already known, from the past alone."""

import time
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from spatial_dtr.core.compute import with_serial_blas
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.evaluation import INTERVAL
from spatial_dtr.core.jobs import run_jobs
from spatial_dtr.core.mixing import Mixing
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.core.schema import validated
from spatial_dtr.inputs.neighbours import NeighboursLike
from spatial_dtr.spatial.model.fit import Fit
from spatial_dtr.spatial.model.fitting import fit_model
from spatial_dtr.spatial.model.futures import FutureSampler, simulate_schedule
from spatial_dtr.spatial.model.options import ModelOptions
from spatial_dtr.spatial.model.residuals import residual_checks
from spatial_dtr.spatial.panel import Panel, build_panel
from spatial_dtr.spatial.panel.prevalence import CLIP

ORIGINS, YEARS_AHEAD, YEARS_BEHIND, LEAST_OBSERVED_YEARS = 6, 3, 6, 3
STAGE = "Back-testing"


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """Attributes:
    table: One row for each origin, year ahead and observed zone: `zone_id`, `name`, `origin`,
        `year`, `years_ahead`, `observed`, `no_change`, `forecast`, and its 90% `low` and `high`.
    panel, fit: The history up to the last origin, and its fit, for the residual checks.
    mixing: Of each origin's fit.
    """

    table: pd.DataFrame
    panel: Panel
    fit: Fit
    mixing: dict[int, Mixing]
    options: ModelOptions
    seconds: float

    def scores_by(self, column: str) -> pd.DataFrame:
        """`mae`, `mae_no_change` and `interval_coverage` for each value of a column of `table`."""
        return self._errors().groupby(self.table[column]).mean()

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        scores = self._errors().mean().to_dict()
        return {
            "synthetic": self.options.synthetic,
            "model": self.fit.model,
            "seed": self.options.seed,
            **scores,
            "error_ratio": scores["mae"] / scores["mae_no_change"]
            if scores["mae_no_change"]
            else None,
            "by_years_ahead": self.scores_by("years_ahead").to_dict("index"),
            "by_origin": self.scores_by("origin").to_dict("index"),
            "residuals": asdict(residual_checks(self.panel, self.fit)),
            "diagnostics": {
                "max_rhat": max(mixing.max_rhat for mixing in self.mixing.values()),
                "min_ess": min(mixing.min_ess for mixing in self.mixing.values()),
                "divergences": sum(mixing.divergences or 0 for mixing in self.mixing.values()),
                "draws": sum(mixing.draws for mixing in self.mixing.values()),
            },
            "notes": self.panel.notes,
            "seconds": self.seconds,
        }

    def _errors(self) -> pd.DataFrame:
        table = self.table
        # The model never tells apart values beyond the clip, so neither does the check.
        observed, low, high = (
            table[name].clip(CLIP, 1 - CLIP) for name in ("observed", "low", "high")
        )
        return pd.DataFrame(
            {
                "mae": (table["forecast"] - table["observed"]).abs(),
                "mae_no_change": (table["no_change"] - table["observed"]).abs(),
                "interval_coverage": observed.between(low, high),
            }
        )


@with_serial_blas
def backtest(
    panel: pd.DataFrame,
    zones: pd.DataFrame | None = None,
    neighbours: NeighboursLike | None = None,
    *,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Backtest:
    """Fit at the last six origins, and forecast three years with the coverage that followed.

    The tables are those of `plan`, and `options` are the fields of `ModelOptions`.
    With the address of a Dask `scheduler`, the origins are fitted on its workers.
    """
    started, chosen = time.perf_counter(), validated(ModelOptions, options)
    whole = build_panel(
        panel, zones=zones, neighbours=neighbours, with_use_rate=False, **chosen.reading
    )
    origins = _origins(whole)
    results = run_jobs(
        partial(_from_origin, whole, chosen), list(enumerate(origins)), STAGE, progress, scheduler
    )
    forecasts, fits = zip(*results, strict=True)
    mixing = {origin: fit.mixing for origin, fit in zip(origins, fits, strict=True)}
    table = pd.concat(forecasts).dropna(subset=["observed", "no_change"]).reset_index(drop=True)
    if table.empty:
        raise InputError(
            "No zone is observed both before and after an origin, so there is nothing to test."
        )
    return Backtest(
        table, whole.until(origins[-1]), fits[-1], mixing, chosen, time.perf_counter() - started
    )


def _from_origin(
    whole: Panel, options: ModelOptions, job: tuple[int, int]
) -> tuple[pd.DataFrame, Fit]:
    number, origin = job
    past = whole.until(origin)
    fit = fit_model(past, **options.fitting)
    return _forecast(whole, past, fit, np.random.default_rng([options.seed, number])), fit


def _origins(panel: Panel) -> list[int]:
    observed = ~np.isnan(panel.logit).all(axis=0)
    origins = [
        int(panel.years[last])
        for last in range(YEARS_BEHIND - 1, len(panel.years) - YEARS_AHEAD)
        if observed[: last + 1].sum() >= LEAST_OBSERVED_YEARS
        and observed[last + 1 :][:YEARS_AHEAD].any()
    ]
    if not origins:
        raise InputError(
            f"A back-test needs {YEARS_BEHIND} years to fit, {LEAST_OBSERVED_YEARS} of them with "
            f"prevalence, and {YEARS_AHEAD} more to forecast. The panel runs from {panel.years[0]} "
            f"to {panel.years[-1]}, with prevalence in {observed.sum()}. Add earlier years."
        )
    return origins[-ORIGINS:]


def _forecast(whole: Panel, past: Panel, fit: Fit, rng: np.random.Generator) -> pd.DataFrame:
    ahead, zones = slice(len(past.years), len(past.years) + YEARS_AHEAD), len(whole.ids)
    futures = FutureSampler(past, fit.dynamics, fit.latest, YEARS_AHEAD).draw(
        np.arange(fit.draws), rng, mirrored=True
    )
    logit = np.asarray(simulate_schedule(futures, whole.coverage[:, ahead].T).logit, float)
    # Outcomes are reports, so the interval includes their error.
    variance = (
        np.asarray(futures.dynamics.observation_noise) ** 2
        + whole.error_variance[:, ahead].T[:, None]
    )
    low, high = expit(
        np.quantile(logit + np.sqrt(variance) * rng.standard_normal(logit.shape), INTERVAL, axis=1)
    )
    return pd.DataFrame(
        {
            "zone_id": np.tile(whole.ids, YEARS_AHEAD),
            "name": np.tile(whole.names, YEARS_AHEAD),
            "origin": past.years[-1],
            "year": np.repeat(whole.years[ahead], zones),
            "years_ahead": np.repeat(np.arange(YEARS_AHEAD) + 1, zones),
            "observed": whole.prevalence[:, ahead].T.ravel(),
            "no_change": np.tile(pd.DataFrame(past.prevalence.T).ffill().iloc[-1], YEARS_AHEAD),
            "forecast": expit(np.median(logit, axis=1)).ravel(),
            "low": low.ravel(),
            "high": high.ravel(),
        }
    )
