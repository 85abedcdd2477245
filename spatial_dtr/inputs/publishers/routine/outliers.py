"""Single reports that are far from what the facility, its neighbours and the season suggest."""

import numpy as np
import pandas as pd

from spatial_dtr.inputs.publishers.periods import describe
from spatial_dtr.inputs.publishers.routine.tables import PERIOD, groups, months_long

_FEWEST_REPORTS, _FEWEST_PEERS, _FEWEST_YEARS = 8, 5, 3
_DEVIATIONS = 4
_TIMES_ABOVE, _TIMES_BELOW, _TIMES_ADJACENT = 3, 6, 3.5
_SMALLEST_GAP = 30  # cases
_OFFSET = 2  # added before taking logarithms


def usual_values(counts: pd.DataFrame) -> np.ndarray:
    """[rows] the usual value of each count that is an outlier, and NaN for the others."""
    usual = np.full(len(counts), np.nan)
    counts = counts.assign(length=months_long(counts))
    series = groups(counts, ["site", "measure", "length"])
    order = np.argsort(series * 10**6 + counts["start"].to_numpy(), kind="stable")
    order = order[
        ((np.bincount(series)[series] >= _FEWEST_REPORTS) & ~counts["is_total"].to_numpy())[order]
    ]
    if order.size:
        usual[order] = _judge(
            counts[["zone", "measure", *PERIOD, "value"]].iloc[order], series[order]
        )
    return usual


def _judge(counts: pd.DataFrame, series: np.ndarray) -> np.ndarray:
    """As `usual_values`, for counts in order of `series` and time."""
    values = counts["value"].to_numpy()
    logs = np.log(values + _OFFSET)
    residual = _without_season(counts, series, logs - _medians(logs, series))
    nearby = np.stack([_shifted(residual, series, lag) for lag in (-1, 1, -2, 2)])
    ranked, known = np.sort(nearby, axis=0), np.isfinite(nearby).sum(axis=0)
    local = np.take_along_axis(ranked, np.stack([(known - 1) // 2, known // 2]), 0).mean(axis=0)
    jump = residual - local
    usual = (np.exp(logs - jump) - _OFFSET).clip(min=0).round()
    spread = np.maximum(1.4826 * _medians(np.abs(jump), series), 1 / np.sqrt(usual + _OFFSET))
    alone = np.fmin(*(np.sign(jump) * (residual - nearby[:2]))) > np.log(_TIMES_ADJACENT)
    least = np.log(np.where(jump > 0, _TIMES_ABOVE, _TIMES_BELOW))
    far = np.abs(jump) > np.maximum(_DEVIATIONS * spread, least)
    return np.where(far & alone & (np.abs(values - usual) >= _SMALLEST_GAP), usual, np.nan)


def _without_season(counts: pd.DataFrame, series: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """Take out what the zone's facilities share in each period, or else the month's usual rise."""
    period = groups(counts, ["zone", "measure", *PERIOD])
    has_peers = np.bincount(period)[period] >= _FEWEST_PEERS
    season = np.where(has_peers, _medians(residual, period), 0)
    if not has_peers.all():
        middle = (counts["start"] + counts["end"]).to_numpy() // 2
        month = middle.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12
        month = series * 12 + month
        recurs = ~has_peers & (np.bincount(month)[month] >= _FEWEST_YEARS)
        season = np.where(recurs, _medians(residual, month), season)
    return residual - season


def _medians(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    return pd.Series(values).groupby(group, sort=False).transform("median").to_numpy()


def _shifted(values: np.ndarray, series: np.ndarray, lag: int) -> np.ndarray:
    return np.where(np.roll(series, lag) == series, pd.Series(values).shift(lag), np.nan)


def outlier_table(counts: pd.DataFrame, usual: np.ndarray, names: np.ndarray) -> pd.DataFrame:
    """The outliers for people to check, those that change a sum most first."""
    rows = counts.assign(usual=usual)[np.isfinite(usual)]
    rows = rows.iloc[np.argsort(-(rows["value"] - rows["usual"]).abs().to_numpy(), kind="stable")]
    return pd.DataFrame(
        {
            "zone": np.asarray(names)[rows["zone"]],
            "unit": rows["unit"].to_numpy(str),
            "measure": rows["measure"].to_numpy(str),
            "period": [describe(start, end) for start, end in rows[PERIOD].to_numpy()],
            "value": rows["value"].to_numpy(),
            "usual": rows["usual"].to_numpy(),
        }
    )
