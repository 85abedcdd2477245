"""Synthetic studies of a censored time, in which each person's true survival is known."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from spatial_dtr.examples.trials import Surface

ArmSurface = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of covariates, and arms 0 or 1


@dataclass(frozen=True)
class SurvivalDesign:
    """The log of the time to the event is `location` + `spread` of the arm, times `noise`.

    People drop out at the hazard exp(`dropout`), and the study closes on each at a uniform time
    within `closing`. Covariates are U(-1, 1).
    """

    location: ArmSurface
    dropout: ArmSurface
    noise: Any = field(default_factory=stats.gumbel_l)  # which makes the times Weibull
    spread: tuple[float, float] = (1, 1)
    propensity: Surface | None = None  # of arm 1. None is a 1:1 trial
    closing: tuple[float, float] = (1.5, 4)
    step: float | None = None  # times are recorded only as multiples of this, rounded up
    horizon: float = 1.5
    columns: int = 10

    def covariates(self, people: int, rng: np.random.Generator) -> np.ndarray:
        """Draw covariates [people, columns]."""
        return rng.uniform(-1, 1, (people, self.columns))

    def draw(self, people: int, seed: int | list[int]) -> tuple[np.ndarray, ...]:
        """Draw covariates [people, columns], and arms, times and statuses [people]."""
        rng = np.random.default_rng(seed)
        x = self.covariates(people, rng)
        arm = (rng.random(people) < (self.propensity(x.T) if self.propensity else 0.5)).astype(int)
        noise = np.take(self.spread, arm) * self.noise.rvs(people, random_state=rng)
        event = np.exp(self.location(x.T, arm) + noise)
        dropout = rng.exponential(np.exp(-self.dropout(x.T, arm)))
        end = np.minimum(dropout, rng.uniform(*self.closing, people))
        if self.step:
            event, end = (np.ceil(each / self.step) * self.step for each in (event, end))
        return x, arm, np.minimum(event, end), (event <= end).astype(int)

    def survival(self, x: np.ndarray, arm: int, times: np.ndarray) -> np.ndarray:
        """Return the true chances [people, times] of passing each time without the event."""
        if self.step:
            times = np.maximum(np.floor(times / self.step) * self.step, 1e-12)
        location = self.location(x.T, np.full(len(x), arm))
        return self.noise.sf((np.log(times) - location[:, None]) / self.spread[arm])

    def restricted_means(self, x: np.ndarray, horizon: float | None = None) -> np.ndarray:
        """Return the true restricted mean survival times [people, arms]."""
        horizon = horizon or self.horizon
        times = (np.arange(120) + 0.5) / 120 * horizon
        return horizon * np.column_stack([self.survival(x, n, times).mean(axis=1) for n in (0, 1)])


def _prognosis(x: np.ndarray) -> np.ndarray:
    return 0.3 + 0.6 * x[0] - 0.4 * x[2]


# In each, dropping out depends on the arm, and on covariates that also act on the event.
SURVIVAL_DESIGNS = {
    "proportional": SurvivalDesign(
        lambda x, a: _prognosis(x) + a * (0.1 + 0.9 * x[1] - 0.5 * x[0]),
        lambda x, a: -1.5 + 0.8 * a - 0.9 * x[0] + 0.5 * x[1],
    ),
    "threshold": SurvivalDesign(
        lambda x, a: _prognosis(x) + 0.6 * (x[3] > 0) + a * (1.0 * (x[0] < 0.2) - 0.55),
        lambda x, a: -1.4 + 1.2 * (x[3] > 0) - 0.6 * a + 0.9 * a * x[0],
        noise=stats.norm(),
    ),
    "crossing": SurvivalDesign(
        lambda x, a: _prognosis(x) + a * (0.25 + 0.7 * x[1] + 0.4 * x[4]),
        lambda x, a: -1.2 + (2 * a - 1) * (0.3 + 0.8 * x[0]),
        spread=(0.6, 1.4),
    ),
    "confounded": SurvivalDesign(
        lambda x, a: _prognosis(x) + x[3] ** 2 - 0.3 + a * (0.8 - 1.2 * (x[0] ** 2 + x[1] ** 2)),
        lambda x, a: -1.7 + 0.6 * a + 1.2 * x[3] ** 2 - 0.7 * x[2],
        noise=stats.logistic(),
        spread=(0.55, 0.55),
        propensity=lambda x: expit(1.2 * x[0] - 0.6 * x[2]),
    ),
    "heavy": SurvivalDesign(
        lambda x, a: 0.5 + _prognosis(x) + a * (0.9 * np.tanh(2 * (x[1] + x[4])) - 0.1),
        lambda x, a: -0.7 + 0.5 * a + 0.7 * x[2] - 0.5 * x[0],
        spread=(0.8, 0.8),
        closing=(1, 3),
    ),
    "visits": SurvivalDesign(
        lambda x, a: _prognosis(x) + a * (0.4 + 1.2 * x[0] * x[1] + 0.3 * x[5]),
        lambda x, a: -1.5 + 0.9 * a + 0.8 * x[2] + 0.6 * x[0] * x[1],
        step=0.25,
    ),
    # Both arms do alike, but the frail leave one arm, and the fit leave the other.
    "null": SurvivalDesign(
        lambda x, a: _prognosis(x) + 0.5 * x[0],
        lambda x, a: -1.1 + 1.2 * (1 - 2 * a) * x[0],
    ),
}


def demo_survival(people: int = 1500, seed: int = 0) -> pd.DataFrame:
    """Return a synthetic trial of a drug that lengthens life where a marker is high.

    `months` is censored where `died` is 0. Older people on the drug drop out most.
    """
    rng = np.random.default_rng(seed)
    age, marker = rng.normal(64, 9, people).round(), rng.lognormal(0, 0.5, people).round(2)
    stage, treated = rng.integers(1, 4, people), rng.random(people) < 0.5
    effect = treated * (0.1 + 1.1 * np.log(marker))
    death = 40 * np.exp(effect - 0.025 * (age - 64) - 0.4 * (stage - 2)) * rng.weibull(1.3, people)
    dropout = rng.exponential(150 * np.exp(treated * (-0.6 - 0.05 * (age - 64))))
    end = np.minimum(dropout, rng.uniform(36, 72, people))
    return pd.DataFrame(
        {
            "id": [f"S{number:05}" for number in range(1, people + 1)],
            "age": age,
            "sex": rng.choice(["female", "male"], people),
            "stage": stage,
            "marker": marker,
            "treatment": np.where(treated, "drug", "placebo"),
            "months": np.minimum(death, end).round(1),
            "died": (death <= end).astype(int),
        }
    )
