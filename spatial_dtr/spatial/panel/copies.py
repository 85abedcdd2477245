"""Finding values that were copied down from an area to each of its zones.

Zones count as copies only if rounding could hardly have made them agree. A year is judged from
itself and earlier years, so that a back-test learns nothing from later ones.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from spatial_dtr.inputs.graph import Graph
from spatial_dtr.spatial.panel.prevalence import CLIP

_UNITS = 10**12  # in a proportion of 1, to compare decimals as whole numbers
_SPREAD = 0.5  # of neighbours' values, on the logit scale
_NEARLY_ALL = 0.8
_CHANCE_OF_ALL = 0.01  # that nearly all the provinces of a year agree by accident
_CHANCE_OF_ANY = 1e-4  # that any one group of a year does
_CHANCE_OF_SAME = 1e-5  # that two provinces do
_WAYS_TO_GROW = 3  # a group of neighbours can take in about this many zones next


def copied_groups(
    values: np.ndarray,
    graph: Graph,
    provinces: np.ndarray | None,
    variance: np.ndarray | None = None,
) -> np.ndarray:
    """[zones, years] a number that the copies of one value share within a year, and else -1.

    `values` are proportions, NaN where unknown. `variance` is that of their logits, if known.
    """
    known = np.zeros(values.shape) if variance is None else np.nan_to_num(variance)
    groups = np.full(values.shape, -1)
    for year in range(values.shape[1]):
        now = values[:, year]
        if len(np.unique(now[now > 0])) == np.sum(now > 0):
            continue
        evidence = _Year(values[:, : year + 1], known[:, year], graph)
        found = [] if provinces is None else _among_provinces(evidence, provinces)
        for number, zones in enumerate(found or _among_neighbours(evidence)):
            groups[zones, year] = number
    return groups


def members(labels: np.ndarray) -> list[np.ndarray]:
    """The positions that share each label of 0 or more, where there are two or more."""
    order = np.argsort(labels, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    return [run for run in runs if len(run) > 1 and labels[run[0]] >= 0]


@dataclass
class _Year:
    """The last year of `history` [zones, years], and how likely its zones are to agree."""

    history: np.ndarray
    variance: np.ndarray
    graph: Graph

    def __post_init__(self) -> None:
        self.now = self.history[:, -1]
        self.step = _rounding(self.now[self.now > 0])
        apart = np.abs(np.subtract(*self.now[self.graph.pairs.T]))
        # Where neighbours often miss each other by one step, they often agree too.
        self.near = np.sum((apart > 0) & (apart < 1.5 * self.step)) / (np.sum(apart > 0) + 10)

    def log_chance(self, zones: np.ndarray, values: np.ndarray, step: np.ndarray | float) -> float:
        """That one more zone has each of `values` by accident, if they are rounded to `step`."""
        chance = step / np.maximum(_SPREAD * values * (1 - values), 1e-12)
        least = max(self.near, 2 * self.variance[zones].max())  # small samples give few values
        return float(np.log(np.minimum(np.maximum(chance, least), 1)).sum())

    def are_all_copies(self, groups: list[np.ndarray], ways: float, limit: float) -> bool:
        each = [self.log_chance(zones, self.now[zones[:1]], self.step) for zones in groups]
        return (np.array(each) + np.log(ways)) @ [len(zones) - 1 for zones in groups] < np.log(
            limit
        )

    def follows_borders(self, groups: list[np.ndarray], labels: np.ndarray) -> bool:
        """Whether values change at most borders of the `groups`, as no rounded map's would."""
        first, second = self.graph.pairs[(labels[self.graph.pairs] >= 0).all(axis=1)].T
        changes = (self.now[first] != self.now[second])[labels[first] != labels[second]]
        agreements = sum(len(zones) - 1 for zones in groups)
        return 2 * changes.sum() > changes.size and 0.5**agreements < _CHANCE_OF_ALL

    def is_copy(self, zones: np.ndarray, ways: float, tries: int) -> bool:
        """Judged by the values that the zones have shared since they last differed."""
        past = self.history[zones][:, ~np.isnan(self.history[zones]).any(axis=0)]
        since = np.flatnonzero(np.ptp(past, axis=0)).max(initial=-1) + 1
        shared = np.unique(past[0, since:])
        shared = shared[shared > CLIP]  # a floor, or a stand-in for none, is no measurement
        step = np.maximum(self.step, _last_decimal(shared))
        chance = (self.log_chance(zones, shared, step) + np.log(ways)) * (len(zones) - 1)
        return self.now[zones[0]] > CLIP and chance < np.log(_CHANCE_OF_ANY / tries)


def _among_provinces(year: _Year, provinces: np.ndarray) -> list[np.ndarray]:
    labels = np.where((provinces == "") | np.isnan(year.now), -1, pd.factorize(provinces)[0])
    tried = [zones for zones in members(labels) if year.now[zones].any()]
    alike = [zones for zones in tried if not np.ptp(year.now[zones])]
    nearly_all = len(alike) >= _NEARLY_ALL * len(tried)
    everywhere = nearly_all and year.are_all_copies(alike, 1, _CHANCE_OF_ALL)
    if not (everywhere or (len(alike) == len(tried) and year.follows_borders(alike, labels))):
        alike = [zones for zones in alike if year.is_copy(zones, 1, len(tried))]
    joined: dict[object, np.ndarray] = {}
    for number, zones in enumerate(alike):  # a value of many digits may span several provinces
        value = year.now[zones[:1]]
        is_rare = year.log_chance(zones, value, year.step) < np.log(_CHANCE_OF_SAME)
        if is_rare:
            joined["value", value[0]] = np.flatnonzero(year.now == value[0])
        else:
            joined["province", number] = zones
    return list(joined.values())


def _among_neighbours(year: _Year) -> list[np.ndarray]:
    now, pairs = year.now, year.graph.pairs
    same = pairs[(now[pairs[:, 0]] == now[pairs[:, 1]]) & (now[pairs[:, 0]] > 0)]
    links = sparse.coo_array((np.ones(len(same)), same.T), shape=(len(now), len(now)))
    groups = members(connected_components(links, directed=False)[1])
    if sum(map(len, groups)) >= _NEARLY_ALL * np.sum(now > 0) and year.are_all_copies(
        groups, _WAYS_TO_GROW, _CHANCE_OF_ANY
    ):
        return members(np.where(now > 0, pd.factorize(now)[0], -1))  # with their islands
    return [zones for zones in groups if year.is_copy(zones, _WAYS_TO_GROW, len(pairs))]


def _rounding(values: np.ndarray) -> float:
    """The step that `values` are rounded to. A few round values do not prove a coarse one."""
    distinct = np.unique(np.round(values * _UNITS).astype(np.int64))
    if len(distinct) == 1:
        return float(_last_decimal(values[:1])[0])
    step = max(int(np.gcd.reduce(distinct)), 1) / _UNITS
    return step if len(distinct) >= 5 or len(values) >= 30 else min(step, 0.01)


def _last_decimal(values: np.ndarray) -> np.ndarray:
    """The place of each value's last digit: 0.01 for 0.25."""
    places = 10 ** np.arange(13)
    divides = np.round(values * _UNITS).astype(np.int64)[:, None] % places == 0
    return places[divides.sum(axis=1) - 1] / _UNITS
