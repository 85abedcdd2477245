"""Minimise a simulated value over a box of policy parameters.

The published search is a space-filling design, a Gaussian process and steps of expected
improvement. The default shortens both, and then follows the gradient from several starts. The
objective should use common random numbers, so that it is a fixed function of its parameters.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, stats
from scipy.spatial.distance import cdist

from spatial_dtr.core.compute import parallel_map
from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.progress import Progress, silent

STAGE = phrase("Searching for a policy")
STEPS_BETWEEN_KERNEL_FITS = 50
# For parameters of order 1. The least curvature is relative to the greatest.
DIFFERENCE_STEP, LONGEST_STEP, LEAST_CURVATURE = 0.08, 0.3, 0.04
MAX_POLISHING_STEPS = 4


@dataclass(frozen=True)
class Effort:
    """How many points each stage of `minimise` may try."""

    design_points: int
    improvement_steps: int
    gradient_starts: int
    gradient_evaluations: int = 40


EFFORTS = {"gradient": Effort(24, 2, 4), "published": Effort(100, 200, 0)}


class Objective(NamedTuple):
    """A function of parameters [parameters], to minimise between `low` and `high`."""

    value: Callable[[np.ndarray], float]
    value_and_gradient: Any  # the same, with the gradient. The published search does without
    low: np.ndarray
    high: np.ndarray

    def from_cube(self, unit: np.ndarray) -> np.ndarray:
        return self.low + unit * (self.high - self.low)

    def to_cube(self, parameters: np.ndarray) -> np.ndarray:
        return np.clip((parameters - self.low) / np.maximum(self.high - self.low, 1e-12), 0, 1)


class Minimum(NamedTuple):
    """The best point that a search saw, and how many points it evaluated."""

    parameters: np.ndarray
    value: float
    evaluations: int


def minimise(
    objective: Objective,
    effort: Effort,
    rng: np.random.Generator,
    guesses: Sequence[np.ndarray] = (),
    progress: Progress = silent,
) -> Minimum:
    """Search the objective's box, and return the best point seen.

    `guesses`, each [parameters], join the design. The first is always a start for the gradient
    stage.
    """
    steps = effort.improvement_steps
    progress(STAGE, 0, steps + 2)
    design = stats.qmc.LatinHypercube(len(objective.low), rng=rng).random(effort.design_points)
    points = [*map(objective.to_cube, guesses), *design]
    values = parallel_map(lambda unit: objective.value(objective.from_cube(unit)), points)

    from spatial_dtr.core.surrogate import Surrogate  # scikit-learn is slow to import

    surrogate = Surrogate(len(objective.low))
    for step in range(steps):
        progress(STAGE, 1 + step, steps + 2)
        surrogate.fit(np.array(points), np.array(values), step % STEPS_BETWEEN_KERNEL_FITS == 0)
        points.append(surrogate.most_promising(rng))
        values.append(objective.value(objective.from_cube(points[-1])))

    progress(STAGE, 1 + steps, steps + 2)
    ranked = _basins_first(np.array(points), np.array(values))
    starts = list(dict.fromkeys([0] * bool(guesses) + ranked))[: effort.gradient_starts]
    results = parallel_map(
        lambda at: refine(objective, objective.from_cube(points[at]), effort.gradient_evaluations),
        starts,
    )
    results.append(Minimum(objective.from_cube(points[ranked[0]]), values[ranked[0]], len(values)))
    progress(STAGE, 1, 1)
    best = min(results, key=lambda found: found.value)
    return best._replace(evaluations=sum(found.evaluations for found in results))


def _basins_first(points: np.ndarray, values: np.ndarray) -> list[int]:
    """Rank points by value, with those that beat their two nearest ahead of all others."""
    nearest = np.argsort(cdist(points, points), axis=1)[:, 1:3]
    on_a_slope = (values[nearest] < values[:, None]).any(axis=1)
    return np.lexsort((values, on_a_slope)).tolist()


def refine(objective: Objective, start: np.ndarray, evaluations: int) -> Minimum:
    """Descend from `start` by L-BFGS-B, and return the best point seen."""
    seen: dict[bytes, tuple[float, np.ndarray]] = {}

    def evaluate(unit: np.ndarray) -> tuple[float, np.ndarray]:
        if unit.tobytes() not in seen:
            value, gradient = objective.value_and_gradient(objective.from_cube(unit))
            seen[unit.tobytes()] = value, gradient * (objective.high - objective.low)
        return seen[unit.tobytes()]

    # L-BFGS-B's first step is the gradient itself, so scale that to a tenth of the box.
    first = objective.to_cube(start)
    origin, slope = evaluate(first)
    scale = 10 * np.linalg.norm(slope) or 1.0

    def scaled(unit: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = evaluate(unit)
        return (value - origin) / scale, gradient / scale

    options = {"maxfun": evaluations, "maxls": 6, "ftol": 1e-6, "gtol": 1e-6}
    optimize.minimize(scaled, first, jac=True, bounds=optimize.Bounds(0, 1), options=options)
    best = min(seen, key=lambda key: seen[key][0])
    return Minimum(objective.from_cube(np.frombuffer(best)), seen[best][0], len(seen))


def hessian_at(objective: Objective, point: np.ndarray) -> np.ndarray:
    """Return a positive definite Hessian [parameters, parameters], by differences of gradients."""
    moves = DIFFERENCE_STEP * np.eye(len(point))
    slopes = parallel_map(
        lambda move: objective.value_and_gradient(point + move)[1], [*moves, *-moves]
    )
    hessian = np.subtract(*np.split(np.array(slopes), 2)) / (2 * DIFFERENCE_STEP)
    values, directions = np.linalg.eigh((hessian + hessian.T) / 2)
    values = np.maximum(np.abs(values), LEAST_CURVATURE * np.abs(values).max() + 1e-30)
    return directions * values @ directions.T


def polish(objective: Objective, start: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """Take quasi-Newton steps to a minimum near `start`, given roughly the Hessian there.

    Near a minimum, simulated values differ by less than their noise and a line search stalls, so
    this uses gradients alone. The steps are short, and may leave the objective's box.
    """
    point, last = start, None
    for _ in range(MAX_POLISHING_STEPS):
        slope = objective.value_and_gradient(point)[1]
        if last is not None:
            move, change = point - last[0], slope - last[1]
            expected = hessian @ move
            if move @ change > 0.2 * move @ expected > 0:  # the BFGS update
                hessian = (
                    hessian
                    + np.outer(change, change) / (move @ change)
                    - np.outer(expected, expected) / (move @ expected)
                )
        step, last = np.linalg.solve(hessian, -slope), (point, slope)
        step *= min(1, LONGEST_STEP / (np.linalg.norm(step) + 1e-30))
        point = point + step
        if np.linalg.norm(step) < DIFFERENCE_STEP:
            break
    return point
