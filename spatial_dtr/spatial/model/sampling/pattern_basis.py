"""The broad patterns of a map, for `patterns.py`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu
from scipy.special import expit

from spatial_dtr.core.compute import Array
from spatial_dtr.spatial.model.history import History
from spatial_dtr.spatial.model.incidence import POWER
from spatial_dtr.spatial.model.noise import MAX_CORRELATION

# Smooth patterns make the number up to this. Zones with reports count as areas if they are as few.
PATTERNS = 32
# A large map gets more, or its detail would hold smooth patterns too, and those would mix slowly.
ZONES_A_PATTERN, MOST_PATTERNS = 20, 320
LEAST_INFORMATION = 1.0  # of a surveyed pattern's size, which has a prior sd of about 1
USUAL_ERROR = 0.1  # of a report, beyond its known error


class Basis(NamedTuple):
    """The first pattern is the same in every zone. Of `patterns + 1`, the last is the detail.

    Detail is a series for each zone, over `scale`, with nothing along `frame`. It adds nothing to
    any area's mean, and under the prior it is independent of the patterns.
    """

    patterns: Array  # [patterns, zones]
    frame: Array  # [patterns, zones] orthonormal
    reading: Array  # [patterns, patterns] their sizes, from a map's parts along `frame`
    scale: Array  # [zones]
    diagonal: Array  # [patterns + 1] each one's quadratic form in M
    adjacent: Array  # [patterns + 1] and in G
    squares: Array  # [patterns + 1, zones]
    area_squares: Array  # [patterns + 1, areas] of each one's mean over an area
    surveyed: Array  # [patterns, 1] 1 for those that the areas' reports say much of, and else 0

    def split(self, maps: Array) -> tuple[Array, Array]:
        """`maps` [years, zones] as the patterns' sizes [years, patterns], and the detail."""
        sizes = (self.reading @ (self.frame @ (maps / self.scale).T)).T
        return sizes, (maps - sizes @ self.patterns) / self.scale

    def detail_map(self, detail: Array) -> Array:
        """[years, zones] the logits that `detail` adds. What it has along `frame` is dropped."""
        return (detail - (self.frame @ detail.T).T @ self.frame) * self.scale


def basis_for(history: History) -> Basis:
    adjacency, diagonal = history.graph.adjacency(), np.asarray(history.graph.diagonal)
    correlation = MAX_CORRELATION * expit(history.typical.learned["correlation_logit"][0])
    precision = sparse.csc_array(sparse.diags_array(diagonal) - correlation * adjacency)
    solve, zones, by_zone = splu(precision).solve, len(diagonal), _zone_information(history)
    # The detail is held by its neighbours in some directions, and by its own data in others.
    scale = (diagonal + diagonal.mean() * by_zone / max(by_zone.mean(), 1e-30)) ** -0.5
    means, information = _reported_means(history)

    read = np.vstack([precision @ np.ones(zones), means])
    frame = linalg.orth((read * scale / np.linalg.norm(read, axis=1)[:, None]).T, 1e-6)
    frame = _with_smooth_patterns(frame, lambda maps: solve(maps / scale[:, None]) / scale[:, None])
    kriged = solve(frame / scale[:, None])
    others = kriged @ linalg.null_space((read[0] @ kriged)[None])
    seen = means @ others
    observed = seen.T * information @ seen + others.T * (by_zone + 1e-3 * diagonal) @ others
    if others.size:
        others = others @ linalg.eigh(observed, others.T @ (precision @ others))[1]
    patterns = np.vstack([np.ones(zones), others.T])

    left = max(zones - len(patterns), 1)
    spread = frame * scale[:, None]
    fine_adjacent = min(-np.sum(spread * (adjacency @ spread)) / left, 0)
    fine_squares = (1 - np.sum(frame**2, axis=1)).clip(0) * scale**2 / left
    areas = 0 if history.areas is None else len(history.areas.shares)
    return Basis(
        patterns,
        np.ascontiguousarray(frame.T),
        np.linalg.inv(frame.T @ (patterns / scale).T),
        scale,
        np.append(patterns**2 @ diagonal, max(fine_squares @ diagonal, 1e-3)),
        np.append(np.sum(patterns * (patterns @ adjacency), axis=1), fine_adjacent),
        np.vstack([patterns**2, fine_squares]),
        np.vstack([(patterns @ means[:areas].T) ** 2, np.zeros(areas)]),
        1.0 * ((patterns @ means.T) ** 2 @ information > LEAST_INFORMATION)[:, None],
    )


def _zone_information(history: History) -> np.ndarray:
    """[zones] roughly the precision that a zone's own reports and cases give its logits."""
    total = (history.observed / (USUAL_ERROR**2 + history.error_variance)).sum(axis=0)
    if (cases := history.cases) is not None:
        counts = (cases.observed / (4 * USUAL_ERROR**2 + cases.error_variance)).sum(axis=0)
        total = total + counts * (POWER * expit(-history.logit.mean(axis=0))) ** 2
    return np.asarray(total)


def _reported_means(history: History) -> tuple[np.ndarray, np.ndarray]:
    """[areas, zones] the weights of the logits in each area's mean, and its reports' precision.

    Zones that stand out for having reports of their own follow, with a precision of 0.
    """
    counts = history.observed.sum(axis=0)
    unusual = np.flatnonzero(counts > np.median(counts))
    unusual = unusual[: PATTERNS * (len(unusual) <= PATTERNS)]
    means, information = 1.0 * (unusual[:, None] == np.arange(len(counts))), 0.0 * unusual
    if (areas := history.areas) is None:
        return means, information
    prevalence = expit(history.logit.mean(axis=0))
    weights = areas.shares * prevalence * (1 - prevalence)
    weights /= weights.sum(axis=1, keepdims=True)
    precision = np.bincount(areas.area, 1 / (USUAL_ERROR**2 + areas.error_variance), len(weights))
    return np.vstack([weights, means]), np.append(precision, information)


def _with_smooth_patterns(
    frame: np.ndarray, smooth: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """`frame` [zones, patterns], made up in number with the smoothest maps that it lacks."""
    zones, given = frame.shape
    wanted = np.clip(zones // ZONES_A_PATTERN, min(PATTERNS, zones), MOST_PATTERNS)
    added = np.random.default_rng(0).standard_normal((zones, max(wanted - given, 0)))
    for _ in range(6):  # of subspace iteration
        added = np.linalg.qr(np.hstack([frame, smooth(added)]))[0][:, given:]
    return np.hstack([frame, added])
