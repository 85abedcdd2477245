"""Turn censored times into complete outcomes that have the same mean, given arm and covariates.

As a person is followed, the event model's forecast of their outcome changes. Their transformed
outcome is the first forecast plus every change that was seen, each over the chance of being still
uncensored. It is unbiased if either model is right. If nobody is censored, it is the outcome.
"""

from typing import NamedTuple

import numpy as np

from spatial_dtr.ddrowl.survival.follow_up import FollowUp
from spatial_dtr.ddrowl.survival.hazards import CoxModel

CELLS = 40  # into which the time up to the horizon is cut


class Timeline(NamedTuple):
    """The `edges` of cells from 0 to the horizon, and the `marks` at which curves are given."""

    edges: np.ndarray
    marks: np.ndarray

    @classmethod
    def of(cls, times: np.ndarray, marks: np.ndarray) -> "Timeline":
        """Cut at quantiles of `times`, so that a time which many share ends a cell.

        The first cell is the instant 0, at which both events and censoring can be recorded.
        """
        early = np.append(times[times < marks[-1]], 0)
        cuts = np.quantile(early, np.linspace(0, 1, CELLS), method="inverted_cdf")
        return cls(np.append(0, np.union1d([0, *cuts], marks)), marks)

    @property
    def middles(self) -> np.ndarray:
        return (self.edges[1:] + self.edges[:-1]) / 2


def transformed(
    follow_up: FollowUp,
    x: np.ndarray,
    models: tuple[CoxModel, CoxModel],
    timeline: Timeline,
    floor: float,
) -> np.ndarray:
    """Return outcomes [people, 1 + marks]: the restricted time, then whether each mark is passed.

    `models` are those of the event and of censoring, in these people's arm. Chances of being
    uncensored are raised to `floor`.
    """
    (event, censoring), (edges, marks) = models, timeline
    follow_up = follow_up.until(edges[-1])
    weights = 1 / np.maximum(censoring.survival(x, timeline.middles), floor)
    alive = event.survival(x, edges)
    alive[:, 0] = 1  # before the instant 0
    areas = np.diff(edges) * event.survival(x, timeline.middles)
    left = np.pad(areas[:, ::-1].cumsum(axis=1)[:, ::-1], [(0, 0), (0, 1)])
    outcomes = [_reweighted(edges + left / alive, follow_up.time, follow_up, edges, weights)]
    for mark in marks:
        forecasts = np.minimum(alive[:, edges == mark] / alive, 1)
        outcomes.append(_reweighted(forecasts, follow_up.time > mark, follow_up, edges, weights))
    return np.column_stack(outcomes)


def _reweighted(
    forecasts: np.ndarray,
    known: np.ndarray,
    follow_up: FollowUp,
    edges: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Return the first forecast plus its changes, times `weights` [people, cells].

    `forecasts` [people, edges] are for those who pass each edge. `known` [people] is the outcome
    of those who had the event.
    """
    people, cell = np.arange(len(known)), np.searchsorted(edges[1:], follow_up.time)
    start, end = forecasts[people, cell], forecasts[people, cell + 1]
    part = np.interp(follow_up.time, edges[1:], np.arange(1, len(edges))) - cell
    last = np.where(follow_up.ended, known, start + part * (end - start))
    path = np.where(np.arange(len(edges)) > cell[:, None], last[:, None], forecasts)
    return path[:, 0] + np.sum(weights * np.diff(path), axis=1)
