"""What a recall policy's report shows. No template is handed anything about a single patient."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spatial_dtr.core.mixing import AIM_ESS, AIM_RHAT
from spatial_dtr.inputs.columns import SMALLEST_GROUP
from spatial_dtr.recall.covariates import Covariate
from spatial_dtr.recall.mixture import MAX_LAST_WEIGHT
from spatial_dtr.recall.result import Recall
from spatial_dtr.report.numbers import decimals
from spatial_dtr.report.pages import compact, render

MANY_MORE = 1.05  # visits a year under the score, over those under the fixed interval
# A simulated statistic is close within this share of the observed sd; the share of zeros, outright.
CLOSE_IN_SDS, CLOSE_IN_ZEROS = 0.1, 0.02
_SD_OF = {"mean_outcome": "sd_of_outcome", "mean_gap": "sd_of_gap"}


def recall_page(recall: Recall, summary: dict[str, Any]) -> str:
    """Return the report as HTML."""
    rule, visits = recall.policy.rule, recall.visits_a_year
    return render(
        "recall/report.html",
        summary=summary,
        options=recall.options,
        warnings=recall.warnings,
        support=recall.support,
        shows_effect=recall.shows_effect,
        ended=[kind for kind in recall.ended["score"] if summary["endings"].get(kind)],
        aim={"rhat": AIM_RHAT, "ess": AIM_ESS, "last_weight": MAX_LAST_WEIGHT},
        close={"sds": CLOSE_IN_SDS, "zeros": CLOSE_IN_ZEROS},
        smallest_group=SMALLEST_GROUP,
        digits=_value_decimals(recall),
        more_visits=visits["score"] > MANY_MORE * visits["fixed"],
        bands=_bands(recall),
        terms=list(zip(np.asarray(rule.weights).tolist(), rule.features, strict=True)),
        variables=list(dict.fromkeys(name for feature in rule.features for name in feature)),
        covariates=_covariates(recall.policy.coding),
        weights=recall.weights.sort_values("relative", key=abs, ascending=False),
        frontier={name: _line(values.index, values) for name, values in recall.frontier.items()},
        groups=recall.groups,
        trajectories=_trajectories(recall.trajectories),
        gaps=recall.gaps,
        misfits=_misfits(recall.checks),
        histogram=_histogram(recall.histogram),
    )


def _value_decimals(recall: Recall) -> int:
    """Return the decimals for three digits of the values, and up to two more for the gain."""
    least = decimals(max(abs(result.value) for result in recall.evaluations.values()))
    gain = max(abs(recall.gain.low), abs(recall.gain.high))
    return min(max(least, decimals(gain, 2)), least + 2)


def _bands(recall: Recall) -> list[dict[str, Any]]:
    """List each interval, shortest first, with the risks that get it and the patients who do."""
    rule, advised = recall.policy.rule, recall.recommendations["recommended"].dropna().to_numpy()
    intervals, edges = np.asarray(rule.intervals), [None, *map(float, rule.thresholds), None]
    nearest = np.abs(advised[:, None] - intervals).argmin(axis=1)
    counts = np.bincount(nearest, minlength=len(intervals)).tolist()
    return [
        {"months": float(months), "above": edges[n], "up_to": edges[n + 1], "patients": counts[n]}
        for n, months in enumerate(intervals)
    ][::-1]


def _covariates(coding: Sequence[Covariate]) -> dict[str, dict[str, Any]]:
    """Map each variable to its `column`, and its `level` or the `mean` that fills its gaps."""
    return {
        name: {"column": each.column, "level": level, "mean": each.mean}
        for each in coding
        for name, level in zip_longest(each.variables, each.levels[1:])
    }


def _line(x: ArrayLike, y: ArrayLike) -> dict[str, Any]:
    return {
        axis: compact(values, decimals(np.nanmax(np.abs(values)), 6))
        for axis, values in {"x": np.asarray(x), "y": np.asarray(y)}.items()
    }


def _trajectories(table: pd.DataFrame) -> dict[Any, dict[str, Any]]:
    """Return a line of outcome against month for each group and policy."""
    return {
        key: _line(rows["month"], rows["outcome"])
        for key, rows in table.groupby(["group", "policy"])
    }


def _misfits(checks: pd.DataFrame) -> list[str]:
    """Return the statistics on which simulated patients are not close to the records."""
    observed = checks["observed"]

    def allowed(name: str) -> float:
        if name == "share_of_zeros":
            return CLOSE_IN_ZEROS
        return CLOSE_IN_SDS * observed[_SD_OF.get(name, name)]

    errors = (checks["simulated"] - observed).abs()
    return [name for name in checks.index if errors[name] > allowed(name)]


def _histogram(bins: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Return the outline of the bars, for the `observed` and the `simulated` outcomes."""
    edges = bins[["from", "to"]].to_numpy().ravel()
    x = np.pad(edges, 1, "edge")
    return {
        name: _line(x, np.pad(bins[name].to_numpy().repeat(2), 1))
        for name in ("observed", "simulated")
    }
