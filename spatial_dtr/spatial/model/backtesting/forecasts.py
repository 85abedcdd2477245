"""The forecasts from one origin. They know nothing after it but the coverage that followed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from spatial_dtr.core.evaluation import INTERVAL
from spatial_dtr.spatial.model.backtesting.outcomes import (
    CASES,
    PREVALENCE,
    SURVEY,
    confirmed_rate,
    latest,
    latest_prevalence,
    outcomes,
)
from spatial_dtr.spatial.model.fit import Fit
from spatial_dtr.spatial.model.futures import FutureSampler, simulate_schedule
from spatial_dtr.spatial.model.history import survey_variance
from spatial_dtr.spatial.model.priors import CYCLE_YEARS
from spatial_dtr.spatial.model.routine import forecast_rate
from spatial_dtr.spatial.panel import Panel

COLUMNS = [
    *("zone_id", "name", "origin", "year", "years_ahead"),
    *("observed", "no_change", "forecast", "low", "high", "measure"),
]


def forecast_table(
    whole: Panel, past: Panel, fit: Fit, horizon: int, measures: list[str], rng: np.random.Generator
) -> pd.DataFrame:
    """The `COLUMNS` of each outcome of those `measures` in the `horizon` years after `past`."""
    origin = int(past.years[-1])
    futures = FutureSampler(past, fit.dynamics, fit.latest, horizon).draw(
        np.arange(fit.draws), rng, mirrored=True
    )
    followed = _coverage(whole)[:, len(past.years) :][:, :horizon].T
    true_logit = np.asarray(simulate_schedule(futures, followed).logit, float)
    noise = np.asarray(futures.dynamics.observation_noise, float)
    forecaster = _Forecaster(whole, past, fit, true_logit, noise, rng)
    methods = {PREVALENCE: forecaster.zones, SURVEY: forecaster.areas, CASES: forecaster.cases}

    later = outcomes(whole).assign(origin=origin, years_ahead=lambda rows: rows["year"] - origin)
    later = later[later["years_ahead"].between(1, horizon)]
    tables = []
    for measure in measures:
        rows = later[later["measure"] == measure]
        lead, place = rows["years_ahead"].to_numpy() - 1, rows["place"].to_numpy()
        tables.append(rows.assign(**methods[measure](lead, place)))
    return pd.concat(tables).dropna(subset="no_change")[COLUMNS]


def _coverage(panel: Panel) -> np.ndarray:
    """[zones, years]. Once records end, it is the mean of the last cycle, as in a plan."""
    if panel.given is None:
        return panel.coverage
    years = np.arange(len(panel.years))
    is_given = ~np.isnan(panel.given.coverage.values.given[:, -len(years) :])
    last = (is_given * years).max(axis=1, keepdims=True)
    recent = np.take_along_axis(panel.coverage, (last - np.arange(CYCLE_YEARS)).clip(0), axis=1)
    return np.where(years > last, recent.mean(axis=1, keepdims=True), panel.coverage)


@dataclass(frozen=True, eq=False)
class _Forecaster:
    """Each method takes the outcomes' `lead` (from 0) and `place`, and gives their columns."""

    whole: Panel
    past: Panel
    fit: Fit
    true_logit: np.ndarray  # [years ahead, futures, zones]
    reporting_noise: np.ndarray  # [futures, 1]
    rng: np.random.Generator

    def zones(self, lead: np.ndarray, zone: np.ndarray) -> dict[str, np.ndarray]:
        known_variance = self.whole.error_variance[:, len(self.past.years) :].T
        columns = self._measured(self.true_logit, known_variance[: len(self.true_logit), None])
        at_outcomes = {name: values[lead, zone] for name, values in columns.items()}
        return at_outcomes | {"no_change": latest_prevalence(self.past)[zone]}

    def areas(self, lead: np.ndarray, survey: np.ndarray) -> dict[str, np.ndarray]:
        """The mean over each area's people, as they were spread at the origin."""
        surveys, before = self.whole.surveys, latest_prevalence(self.past)
        assert surveys is not None
        inside = surveys.shares[surveys.area[survey]].toarray() > 0
        people = inside * (1.0 if self.past.population is None else self.past.population + 1e-9)
        shares, prevalence = people / people.sum(axis=1, keepdims=True), expit(self.true_logit)
        means = np.array([prevalence[year] @ each for year, each in zip(lead, shares, strict=True)])
        columns = self._measured(logit(means.T), survey_variance(surveys)[survey])
        return columns | {"no_change": np.where(inside, shares * before, 0).sum(axis=1)}

    def cases(self, lead: np.ndarray, zone: np.ndarray) -> dict[str, np.ndarray]:
        """As "no change" does, it takes the share of cases recorded to stay as it last was."""
        cases, before = self.past.cases, confirmed_rate(self.past)
        assert cases is not None
        recorded = np.nan_to_num(latest(np.where(np.isnan(before), np.nan, cases.recorded)))
        rate = recorded * forecast_rate(self.past, self.fit, self.true_logit, self.rng)
        people = np.maximum(cases.people[:, -1], 1)
        counted = self.rng.poisson(np.nan_to_num(rate) * people) / people
        low, high = np.quantile(counted, INTERVAL, axis=1)
        columns = {"forecast": np.median(rate, axis=1), "low": low, "high": high}
        at_outcomes = {name: values[lead, zone] for name, values in columns.items()}
        return at_outcomes | {"no_change": latest(before)[zone]}

    def _measured(self, truth: np.ndarray, known_variance: np.ndarray) -> dict[str, np.ndarray]:
        """From logits [..., futures, places]. Outcomes have errors, so the interval has too."""
        sd = np.sqrt(self.reporting_noise**2 + known_variance)
        measured = truth + sd * self.rng.standard_normal(truth.shape)
        low, high = expit(np.quantile(measured, INTERVAL, axis=-2))
        return {"forecast": expit(np.median(truth, axis=-2)), "low": low, "high": high}
