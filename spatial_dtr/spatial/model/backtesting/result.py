"""A back-test's forecasts, and their scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.mixing import Mixing
from spatial_dtr.spatial.model.backtesting.options import BacktestOptions
from spatial_dtr.spatial.model.backtesting.outcomes import CASES, SURVEY
from spatial_dtr.spatial.model.fit import Fit
from spatial_dtr.spatial.model.residuals import residual_summary
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.panel.prevalence import CLIP, LEAST_PREVALENCE


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """Forecasts of years that are already known, beside what happened.

    Attributes:
        table: One row for each origin and later outcome: `zone_id`, `name`, `origin`, `year`,
            `years_ahead`, `observed`, `no_change`, `forecast`, its 90% `low` and `high`, and the
            `measure`: a zone's "prevalence", an area's "survey", or confirmed "cases" a person.
        panel, fit: The history up to the last origin, and its fit, for the residual checks.
        mixing: Of each origin's fit.
    """

    table: pd.DataFrame
    panel: Panel
    fit: Fit
    mixing: dict[int, Mixing]
    options: BacktestOptions
    seconds: float

    @property
    def prevalence(self) -> pd.DataFrame:
        """The rows of `table` that are of prevalence, in zones or in surveyed areas."""
        return self.table[self.table["measure"] != CASES]

    @property
    def cases(self) -> pd.DataFrame:
        return self.table[self.table["measure"] == CASES]

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed or repaired in reading the data and in the last fit."""
        return (*self.panel.notes, *self.fit.notes)

    def scores_by(self, column: str) -> pd.DataFrame:
        """`mae`, `mae_no_change`, `interval_coverage` and `error_ratio` of prevalence, for each
        value of a column of `table`.
        """
        return scores_by(self.prevalence, column)

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        others = {"surveys": self.table[self.table["measure"] == SURVEY], "cases": self.cases}
        return {
            "synthetic": self.options.synthetic,
            "model": self.fit.model,
            "seed": self.options.seed,
            "horizon": self.options.horizon,
            **self._scores(self.prevalence),
            **{name: self._scores(rows) for name, rows in others.items() if len(rows)},
            "learned_from": self.fit.learned_from,
            "residuals": residual_summary(self.panel, self.fit),
            "diagnostics": {
                "max_rhat": max(mixing.max_rhat for mixing in self.mixing.values()),
                "min_ess": min(mixing.min_ess for mixing in self.mixing.values()),
                "divergences": sum(mixing.divergences or 0 for mixing in self.mixing.values()),
                "draws": sum(mixing.draws for mixing in self.mixing.values()),
            },
            "notes": self.notes,
            "seconds": self.seconds,
        }

    def _scores(self, rows: pd.DataFrame) -> dict[str, Any]:
        """Overall, at every lead and from each origin. A score without outcomes is None."""
        leads = range(1, self.options.horizon + 1)
        overall = scores_by(rows.assign(all=0), "all").reindex([0])
        return _as_data(overall)[0] | {
            "by_years_ahead": _as_data(scores_by(rows, "years_ahead").reindex(leads)),
            "by_origin": _as_data(scores_by(rows, "origin")),
        }


def scores_by(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """The scores of some `rows` of a back-test's table, for each value of one of its columns."""
    observed = rows["observed"]
    # The model's prevalence never quite reaches 0 or 1, so an interval that near holds them.
    is_count = rows["measure"] == CASES
    least = observed.where(is_count, observed.clip(lower=2 * LEAST_PREVALENCE))
    most = observed.where(is_count, observed.clip(upper=1 - CLIP))
    is_held = (rows["low"] <= least) & (most <= rows["high"])
    errors = {
        "mae": (rows["forecast"] - observed).abs(),
        "mae_no_change": (rows["no_change"] - observed).abs(),
        "interval_coverage": is_held,
    }
    scores = pd.DataFrame(errors).astype(float).groupby(rows[column]).mean()
    return scores.assign(error_ratio=scores["mae"] / scores["mae_no_change"].replace(0, np.nan))


def _as_data(scores: pd.DataFrame) -> dict[Any, Any]:
    return scores.astype(object).where(scores.notna(), None).to_dict("index")
