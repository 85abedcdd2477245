"""Finding the rows of a matrix that are sums of other rows, by their values alone.

A matrix is [units, periods], with NaN where a unit did not report.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

_STRONG, _WEAK = 12, 4  # evidence, in bits
_NEAR, _MOSTLY = 0.05, 0.8
_MANY = 5  # one facility is seldom as large as so many others together
_MOST_TOTALS = 12  # side by side in one zone, where they are not exact
_PATIENCE = 3


class Match(IntEnum):
    """How well values show a total. Chance can give any match that is less than sure."""

    NONE, POSSIBLE, LIKELY, SURE = range(4)


class Total(NamedTuple):
    """The `rows` together hold the counts of the `members`."""

    rows: np.ndarray
    members: np.ndarray
    match: Match

    @property
    def is_twin(self) -> bool:
        return len(self.members) == 1


def find_totals(matrix: np.ndarray) -> list[Total]:
    """The totals among the rows, the largest first."""
    values = np.nan_to_num(matrix)
    shares = values / np.maximum(values.sum(axis=0), 1)
    sizes = shares.sum(axis=1) / ((np.isfinite(matrix) & values.any(axis=0)).sum(axis=1) + 1)
    left = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    found: list[Total] = []
    passed = 0
    while passed < min(_PATIENCE * (1 + 2 * bool(found)), len(left) - 1):
        whole = None if passed else _of_all(matrix, left, sizes[left])
        if whole and whole.match == Match.SURE:
            return [*found, whole]
        total = _of_some(matrix, left[passed], np.delete(left, passed))
        if whole and not total:
            return [*found, whole]
        if total:
            found.append(total)
            left = np.delete(left, passed)
        passed += not total
    return found


def _of_all(matrix: np.ndarray, left: np.ndarray, sizes: np.ndarray) -> Total | None:
    """The largest row as the total of all others, or a few rows far larger than the others."""
    several = range(2, min(len(left) // 4, _MOST_TOTALS) + 1)
    for count in (1, *(n for n in several if sizes[n - 1] > 1.5 * sizes[n])):
        total, parts = _compared(matrix, left[:count], left[count:])
        if match := max(_judged(total, parts), _alike(matrix, left[:count], left[count:])):
            return Total(left[:count], left[count:][parts.any(axis=1)], match)
    return None


def _compared(
    matrix: np.ndarray, rows: np.ndarray, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sum of `rows` and the values of `members`, in periods in which both have cases."""
    total, parts = matrix[rows].sum(axis=0), np.nan_to_num(matrix[members])
    both = (total > 0) & parts.any(axis=0)
    return total[both], parts[:, both]


def _judged(total: np.ndarray, parts: np.ndarray) -> Match:
    """Whether `total` is the sum of `parts`."""
    summed, members = parts.sum(axis=0), int(parts.any(axis=1).sum())
    if members < 2:
        return Match.POSSIBLE if members and (total == summed).mean() >= _MOSTLY else Match.NONE
    evidence, ratio = _evidence(total, parts), total / summed
    if evidence >= _STRONG:
        return Match.SURE
    if not 0.8 <= (usual := np.median(ratio)) <= 1.25 or total.max() < 1 / _NEAR:
        return Match.NONE
    lasting, near = len(total) >= 6, (np.abs(ratio - 1) <= _NEAR).mean() >= _MOSTLY
    dispersion = _dispersion(parts) if near else 1
    if lasting and _follows(total, summed * usual, dispersion) and _vary_apart(parts):
        return Match.SURE
    if lasting and members >= _MANY and (near or (ratio >= 1).mean() >= 0.95):
        return Match.LIKELY if near else Match.POSSIBLE
    return Match.POSSIBLE if near or evidence >= _WEAK else Match.NONE


def _alike(matrix: np.ndarray, rows: np.ndarray, members: np.ndarray) -> Match:
    """Small counts are often equal by chance, but not in every period that has a case."""
    total, parts = np.nansum(matrix[rows], axis=0), np.nan_to_num(matrix[members])
    equal = (total == parts.sum(axis=0))[(total > 0) | parts.any(axis=0)]
    if len(rows) > 1 or len(members) < 2 or len(equal) < 4 or equal.mean() < 0.9:
        return Match.NONE
    return Match.SURE if len(equal) >= 12 else Match.POSSIBLE


def _evidence(total: np.ndarray, parts: np.ndarray) -> float:
    """The log2 odds that `total` is a sum, against a facility of that size with Poisson counts.

    A true total is taken to be exact in half of the periods, above in 40% and below in 10%.
    """
    summed = parts.sum(axis=0)
    exact = np.isclose(total, summed, rtol=1e-9) & ((parts > 0).sum(axis=0) > 1)
    gained = np.log2(0.5 * np.sqrt(4 * np.pi * total[exact])).sum()
    return gained - 0.3 * (total > summed).sum() - 2.3 * (total < summed).sum()


def _follows(total: np.ndarray, summed: np.ndarray, dispersion: float = 1) -> bool:
    """Whether the two are much closer than independent counts can be."""
    return bool((np.abs(total - summed) < 0.4 * np.sqrt(dispersion * total)).mean() >= _MOSTLY)


def _dispersion(parts: np.ndarray) -> float:
    """The variance of the rows about their common course, over that of Poisson counts."""
    summed = parts.sum(axis=0)
    common = np.outer(parts.sum(axis=1), summed) / summed.sum()
    return max(float(np.median(((parts - common) ** 2).sum(axis=0) / summed)), 1)


def _vary_apart(parts: np.ndarray) -> bool:
    """Rows in fixed proportions match many sums, and so are evidence of none."""
    needed = min(int(parts.any(axis=1).sum()), 3)
    return np.linalg.matrix_rank(parts, tol=np.sqrt(max(parts.shape))) >= needed


def _of_some(matrix: np.ndarray, row: int, others: np.ndarray) -> Total | None:
    """`row` as the total of some of the `others`, which least squares picks.

    It picks the members, and then the outsiders, since it finds a small set from fewer periods.
    """
    total, parts = _compared(matrix, np.array([row]), others)
    if len(np.unique(total)) < 6:
        return None
    scaled = (parts / total).T
    for target, are_members in (np.ones(len(total)), True), (scaled.sum(axis=1) - 1, False):
        weights, _ = nnls(scaled, target, maxiter=50 * len(others))
        chosen = (weights > 0.5) == are_members
        summed = parts[chosen].sum(axis=0)
        if chosen.sum() == 1 and (total == summed).mean() >= _MOSTLY and total.mean() > 5:
            return Total(np.array([row]), others[chosen], Match.POSSIBLE)
        if chosen.sum() > 1 and _is_picked_sum(total, parts[chosen], len(others)):
            return Total(np.array([row]), others[chosen], Match.SURE)
    return None


def _is_picked_sum(total: np.ndarray, parts: np.ndarray, choices: int) -> bool:
    """Each unit that could be picked doubles the sums that might match by chance."""
    if np.median(np.abs(total - parts.sum(axis=0)) / total) > _NEAR:
        return False
    exact = _evidence(total, parts) >= _STRONG + choices
    close = len(total) >= 24 + 2 * choices and _follows(total, parts.sum(axis=0))
    return (exact or close) and _vary_apart(parts)
