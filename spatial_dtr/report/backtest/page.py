"""What a back-test's report shows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.mixing import AIM_ESS, AIM_RHAT
from spatial_dtr.core.phrases import Language
from spatial_dtr.report.pages import compact, render
from spatial_dtr.spatial.model.backtesting.outcomes import outcomes
from spatial_dtr.spatial.model.backtesting.result import Backtest, scores_by
from spatial_dtr.spatial.model.learned import shipped_priors
from spatial_dtr.spatial.model.residuals import residuals

MOST_DOTS = 6000  # in the scatter charts of one measure, which have at most a third each


def backtest_page(backtest: Backtest, summary: dict[str, Any], language: Language = "en") -> str:
    """It has the same sections for prevalence and for cases, as far as each was scored."""
    scored = {
        "prevalence": (backtest.prevalence, summary),
        "cases": (backtest.cases, summary.get("cases", {})),
    }
    history = outcomes(backtest.panel)
    return render(
        "backtest/report.html",
        language,
        summary=summary,
        aim={"rhat": AIM_RHAT, "ess": AIM_ESS},
        last_origin=int(backtest.panel.years[-1]),
        has_shipped_priors=backtest.fit.priors == shipped_priors(),
        tests={
            name: _test(rows, scores, history)
            for name, (rows, scores) in scored.items()
            if len(rows)
        },
        residual_dots=_residual_dots(backtest),
    )


def _test(rows: pd.DataFrame, scores: dict[str, Any], history: pd.DataFrame) -> dict[str, Any]:
    by_lead = rows.groupby("years_ahead")
    return {
        "scores": scores,
        "forecasts": len(rows),
        "lost_origins": _lost(rows, "origin"),
        "lost_leads": _lost(rows, "years_ahead"),
        "scatters": {
            ahead: _dots(each["forecast"].to_numpy(), each["observed"].to_numpy(), len(by_lead))
            for ahead, each in by_lead
        },
        "highest": float(rows[["forecast", "observed"]].to_numpy().max()),
        "fans": _fans(rows, history[history["measure"].isin(rows["measure"])]),
    }


def _lost(rows: pd.DataFrame, column: str) -> list[int]:
    """The values of the column at which "no change" did as well as the model."""
    return scores_by(rows, column).query("mae >= mae_no_change").index.tolist()


def _dots(
    x: np.ndarray,
    y: np.ndarray,
    charts: int = 1,
    rounded: Callable[[np.ndarray], list] = compact,
) -> dict[str, Any]:
    """All the pairs, or a fixed random sample of them."""
    kept = np.random.default_rng(0).permutation(x.size)[: MOST_DOTS // max(charts, 3)]
    return {"x": rounded(x.ravel()[kept]), "y": rounded(y.ravel()[kept]), "total": x.size}


def _fans(rows: pd.DataFrame, history: pd.DataFrame) -> dict[str, Any]:
    """Each tested zone's reports, [zones, years], and forecasts, [zones, origins, years ahead]."""
    errors = scores_by(rows, "zone_id")["mae"]
    ids, origins = errors.index, sorted(rows["origin"].unique().tolist())
    levels = [ids, origins, range(1, rows["years_ahead"].max() + 1)]
    # An area may have two surveys in one year.
    grid = rows.groupby(["zone_id", "origin", "years_ahead"])[["forecast", "low", "high"]].mean()
    grid = grid.reindex(pd.MultiIndex.from_product(levels))
    reported = _reported(rows, history).loc[ids]
    ranked = np.argsort(errors.to_numpy()).tolist()
    return {
        "ids": list(ids),
        "names": rows.groupby("zone_id")["name"].first()[ids].tolist(),
        "origins": origins,
        "years": reported.columns.tolist(),
        "reported": compact(reported),
        "examples": [ranked[0], ranked[len(ranked) // 2], ranked[-1]],
        **{
            str(name): compact(values.to_numpy().reshape(len(ids), len(origins), -1))
            for name, values in grid.items()
        },
    }


def _reported(rows: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
    """By zone and year, from shortly before the first origin, or from the last value before it."""
    first = rows["origin"].min()
    before = history["year"][history["year"] <= first]
    years = range(min(first - 3, max(before, default=first)), rows["year"].max() + 1)
    both = pd.concat([history, rows]).pivot_table("observed", "zone_id", "year")
    return both.reindex(columns=[year for year in years if year >= both.columns.min()])


def _residual_dots(backtest: Backtest) -> dict[str, Any]:
    """Residuals against those of the year before, and against the neighbours' mean."""
    left, graph = residuals(backtest.fit), backtest.panel.graph
    linked = graph.degree > 0
    nearby = (left @ graph.adjacency)[:, linked] / graph.degree[linked]
    pairs = {"time": (left[:-1], left[1:]), "space": (nearby, left[:, linked])}
    return {name: _dots(*each, rounded=compact) for name, each in pairs.items()}
