"""Whether the arms were alike before treatment, as they must be in a randomised trial."""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtr, ndtri

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.ddrowl.data.preparation import Feature
from spatial_dtr.ddrowl.data.treatments import TreatmentData

FALSE_STOP = 0.001  # the most that each of the two tests stops of trials with baseline covariates
JOINT = 50  # features, the most related to the outcome, that are also tested given each other
MOST_LISTED = 20


def require_randomised(data: TreatmentData, features: list[Feature], x: np.ndarray) -> None:
    """Refuse a declared trial in which a covariate predicts the arm. `x` is [features, people].

    One test is of each feature, alone and given the others. The other is of the outcome that they
    predict together, which finds a smaller imbalance wherever it would move the result.
    """
    if data.known_propensity is None or np.isnan(data.known_propensity).any():
        return
    leading, given_others, slopes = _regress(data, x)
    rows = [*x, *given_others]
    found = _least_balanced(data, rows, FALSE_STOP / len(rows))
    if found is not None:
        position = [*range(len(x)), *leading][found]
    elif _least_balanced(data, [slopes @ x[leading]], FALSE_STOP) is not None:
        means = [x[leading][:, data.arm == arm].mean(axis=1) for arm in range(len(data.arm_labels))]
        position = leading[np.argmax(np.abs(slopes) * np.ptp(means, axis=0))]
    else:
        return
    raise InputError(
        f"--propensity declares a randomised trial, but {some([features[position].column])} "
        "predicts the arm, far beyond what chance would give. If it was measured after treatment "
        "began, leave it out of --covariates. If it helped to decide the treatment, leave out "
        "--propensity, so that the chances are estimated."
    )


def balance(
    data: TreatmentData, features: list[Feature], x: np.ndarray, propensity: np.ndarray
) -> list[dict[str, Any]]:
    """Return the least balanced covariates, each with the widest gap between two arms' means.

    A gap is in standard deviations: `plain`, and `weighted` by the inverse of the `propensity`
    [people] of the arm received. A category has the gaps of its worst levels.
    """
    member = data.arm[:, None] == np.arange(len(data.arm_labels))
    gaps = {}
    for name, weights in (("plain", 1.0 * member), ("weighted", member / propensity[:, None])):
        means = x @ (weights / weights.sum(axis=0)).astype(x.dtype)
        gaps[name] = np.ptp(means, axis=1) / x.std(axis=1).clip(1e-9)
    rows: dict[str, dict[str, Any]] = {}
    for n in np.argsort(-gaps["plain"], kind="stable"):
        row = rows.setdefault(features[n].column, {"covariate": features[n].column})
        row |= {name: max(row.get(name, 0), float(each[n])) for name, each in gaps.items()}
    return list(rows.values())[:MOST_LISTED]


def _regress(data: TreatmentData, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regress the outcome, within arms, on the features that are most related to it.

    Returns:
        Their positions; what the others leave unexplained of each [features, people]; their slopes.
    """
    arm_means = np.bincount(data.arm, data.outcome) / np.bincount(data.arm)
    outcome = data.outcome - arm_means[data.arm]
    leading = np.argsort(-np.abs(x @ outcome.astype(x.dtype)))[: min(JOINT, len(outcome) // 10)]
    centred = x[leading] - x[leading].mean(axis=1, keepdims=True, dtype=float)
    ridge = 1e-6 * len(outcome) * np.eye(len(leading))
    member = data.arm[:, None] == np.arange(len(arm_means))
    within = centred - (centred @ member / member.sum(axis=0))[:, data.arm]
    slopes = np.linalg.solve(within @ within.T + ridge, within @ outcome)
    return leading, np.linalg.solve(centred @ centred.T + ridge, centred), slopes


def _least_balanced(data: TreatmentData, rows: list[np.ndarray], level: float) -> int | None:
    """Return the position of the row that best predicts an arm, if it does so at that `level`."""
    assert data.known_propensity is not None
    arms = range(int(len(data.arm_labels) == 2), len(data.arm_labels))
    level, found = level / (2 * len(arms)), []
    for arm in arms:
        chance, received = data.known_propensity[:, arm], data.arm == arm
        variance, excess = chance * (1 - chance), received - chance
        for n, row in enumerate(rows):
            centred = row - row @ variance / variance.sum()
            if spread := np.sqrt(centred**2 @ variance):
                z = centred @ excess / spread
                is_suspect = abs(z) > -ndtri(level) - 1
                if is_suspect and _tail(np.sign(z) * centred / spread, chance, abs(z)) < level:
                    found.append((abs(z), n))
    return max(found)[1] if found else None


def _tail(values: np.ndarray, chance: np.ndarray, z: float) -> float:
    """Return the chance that randomisation puts an arm's sum of `values` `z` above its mean.

    It is found by the saddlepoint, since the normal tail is far too thin for a rare label.
    """

    def bound(t: float) -> float:
        growth = np.logaddexp(np.log1p(-chance), np.log(chance) + t * values).sum()
        return growth - t * (values @ chance + z)

    least = minimize_scalar(bound, bounds=(0, 3 * z), method="bounded", options={"xatol": 0.01})
    return float(ndtr(-np.sqrt(max(-2 * least.fun, 0))))
