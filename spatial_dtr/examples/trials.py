"""Synthetic studies of a treatment, in which the true effect on each person is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

Surface = Callable[[np.ndarray], np.ndarray]  # of covariates [columns, people]


@dataclass(frozen=True)
class TrialDesign:
    """The outcome is `main` + A `contrast` + N(0, 1), where A is -1 or +1."""

    main: Surface
    contrast: Surface
    columns: int = 25
    propensity: Surface | None = None  # of A = +1. None is a 1:1 trial
    correlation: float | None = None  # of normal covariates with the next one. None is U(-1, 1)
    loadings: np.ndarray | None = None  # [factors, columns] of normal factors, added to them
    people: int = 800  # in the benchmarks

    def covariates(self, people: int, rng: np.random.Generator) -> np.ndarray:
        """Draw covariates [people, columns]."""
        if self.correlation is None:
            return rng.uniform(-1, 1, (people, self.columns))
        order = np.arange(self.columns)
        root = np.linalg.cholesky(self.correlation ** np.abs(order[:, None] - order))
        x = rng.standard_normal((people, self.columns)) @ root.T
        if self.loadings is None:
            return x
        return x + rng.standard_normal((people, len(self.loadings))) @ self.loadings

    def draw(self, people: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Draw covariates [people, columns], arms [people] and outcomes [people]."""
        rng = np.random.default_rng(seed)
        x = self.covariates(people, rng)
        chance = self.propensity(x.T) if self.propensity else 0.5
        arm = np.where(rng.random(people) < chance, 1, -1)
        return x, arm, self.main(x.T) + arm * self.contrast(x.T) + rng.standard_normal(people)

    def value(self, x: np.ndarray, arm: np.ndarray) -> float:
        """Return the true mean outcome of giving people `x` [people, columns] these arms."""
        return float(np.mean(self.main(x.T) + arm * self.contrast(x.T)))

    def regret(self, x: np.ndarray, arm: np.ndarray) -> float:
        """Return the value that these arms lose against the best rule."""
        return self.value(x, np.sign(self.contrast(x.T))) - self.value(x, arm)


def _gentle(x: np.ndarray) -> np.ndarray:
    return 0.5 + np.array([0.5, 0.8, 0.3, -0.5, 0.7]) @ x[:5]


def _steep(x: np.ndarray) -> np.ndarray:
    return 1 + np.array([1, 1, 2, 0.5]) @ x[:4]


def _curved(x: np.ndarray) -> np.ndarray:
    return _steep(x**2)


def _rugged(x: np.ndarray) -> np.ndarray:
    return np.sin(np.pi * x[5] * x[6]) + 2 * (x[7] - 0.3) ** 2 + np.abs(x[8]) + (x[9] > 0)


def _alternating(x: np.ndarray, count: int) -> np.ndarray:
    return (-1.0) ** np.arange(count) @ x[:count] / np.sqrt(count)


# The first four are the published designs.
DESIGNS = {
    "linear": TrialDesign(_gentle, lambda x: 0.2 - 0.6 * x[0] - 0.8 * x[1]),
    "circle": TrialDesign(_gentle, lambda x: 0.6 - x[0] ** 2 - x[1] ** 2),
    "parabola": TrialDesign(_steep, lambda x: 1.3 * (x[1] - 2 * x[0] ** 2 + 0.3)),
    "bowl": TrialDesign(_curved, lambda x: 3.8 * (0.8 - x[0] ** 2 - x[1] ** 2)),
    "interaction": TrialDesign(_gentle, lambda x: 1.5 * x[5] * x[6], columns=100),
    "step": TrialDesign(_rugged, lambda x: 1.2 * ((x[0] > -0.4) & (x[1] < 0.5)) - 0.6),
    "wave": TrialDesign(_steep, lambda x: 0.8 * np.sin(5 * x[4]) + 0.3 * x[5], columns=50),
    "dense": TrialDesign(_gentle, lambda x: _alternating(x, 40), columns=50),
    "confounded": TrialDesign(
        _curved,
        lambda x: 0.7 * x[0] + 0.5 * x[4] - 0.1,
        propensity=lambda x: expit(1.5 * x[0] + 2 * x[2] ** 2 - 0.7),
    ),
    "wide": TrialDesign(_gentle, lambda x: 0.8 * x[10] - np.abs(x[11]) + 0.5, columns=500),
    "oblique": TrialDesign(_rugged, lambda x: 0.7 * np.cos(2.5 * (x[0] + x[1])) - 0.1),
    "weak": TrialDesign(_steep, lambda x: 0.2 * np.tanh(x[5] + x[6]) + 0.05, correlation=0.5),
}


def demo_trial(people: int = 1500, seed: int = 0) -> pd.DataFrame:
    """Return a synthetic trial of a drug that helps younger people with a high marker."""
    rng = np.random.default_rng(seed)
    age, marker = rng.normal(68, 9, people).round(), rng.lognormal(0, 0.5, people).round(2)
    baseline, smoking = rng.normal(24, 3, people), rng.choice(["never", "past", "current"], people)
    treated = rng.random(people) < 0.5
    effect = 2.5 * np.log(marker) - 0.12 * (age - 68) + 0.3
    untreated = 0.9 * baseline - 0.05 * (age - 68) - (smoking == "current")
    return pd.DataFrame(
        {
            "id": [f"S{number:05}" for number in range(1, people + 1)],
            "age": age,
            "sex": rng.choice(["female", "male"], people),
            "smoking": smoking,
            "marker": np.where(rng.random(people) < 0.05, np.nan, marker),
            "blood_pressure": rng.normal(135, 15, people).round(),
            "baseline_score": baseline.round(1),
            "treatment": np.where(treated, "drug", "placebo"),
            "score": (untreated + treated * effect + rng.normal(0, 2, people)).round(1),
        }
    )
