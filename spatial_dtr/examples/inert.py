"""Synthetic records in which visits do nothing, so that no schedule can gain.

Each patient's whole course is drawn before any visit is set. Visits only read it.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

MONTHS, STEPS_A_MONTH = 60, 4


@dataclass(frozen=True)
class InertClinic:
    """How patients fare and when they are seen. The course wanders with a spread of 1.

    Attributes:
        lasting: The spread of patients' own lasting levels.
        noise: The spread of the error in each measurement.
        worsening: The mean rise in a year. It differs between patients, and grows with age.
        advice: At "random", "by outcome" (sooner after a bad one), or "unrecorded".
        come_early: Whether patients come before their time when they are ill.
        drop_out: For good: "never", "after" a bad result, or when ill "before" a visit.
        shares: Whether the outcome is a skewed share with many zeros.
        deaths: Whether the ill die. A death is a last row, with `died` as its `event`.
    """

    lasting: float = 0.0
    noise: float = 0.0
    worsening: float = 0.0
    advice: Literal["random", "by outcome", "unrecorded"] = "random"
    come_early: bool = False
    drop_out: Literal["never", "after", "before"] = "never"
    shares: bool = False
    deaths: bool = False

    def visits(self, patients: int, seed: int = 0) -> pd.DataFrame:
        """Simulate the table that `recall` reads, with `age` as a baseline covariate."""
        rng = np.random.default_rng(seed)
        age = rng.integers(30, 80, patients)
        due, here = np.zeros(patients), np.ones(patients, bool)
        rows = []
        for step, state in enumerate(self._courses(age, rng)):
            month, (early, lost, dying) = step / STEPS_A_MONTH, rng.uniform(size=(3, patients))
            died = here & self.deaths & (step > 0) & (dying < 0.001 * np.exp(state))
            seen = here & ~died & (due <= month)
            seen |= here & ~died & self.come_early & (early < 0.1 * expit(3 * (state - 1)))
            gone = seen & (self.drop_out == "before") & (step > 0) & (lost < _giving_up(state))
            seen &= ~gone
            measured = state + self.noise * rng.standard_normal(patients)
            advised = self._advise(measured, rng)
            due = np.where(seen, month + advised * rng.lognormal(0, 0.15, patients), due)
            gone |= seen & (self.drop_out == "after") & (lost < _giving_up(measured))
            here &= ~(gone | died)
            row = [np.arange(patients), np.full(patients, month), measured, advised, age, died]
            rows.append(np.column_stack(row)[seen | died])
        return self._table(np.vstack(rows))

    def _courses(self, age: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return every patient's true state [steps, patients]."""
        months = np.arange(MONTHS * STEPS_A_MONTH + 1)[:, None] / STEPS_A_MONTH
        kept = 0.94 ** (1 / STEPS_A_MONTH)
        shocks = rng.standard_normal((len(months), len(age)))
        shocks[1:] *= np.sqrt(1 - kept**2)
        level, pace = rng.standard_normal((2, len(age)))
        rise = self.worsening * (1 + (age - 55) / 30 + pace / 2) * months / 12
        return lfilter([1], [1, -kept], shocks, axis=0) + self.lasting * level + rise

    def _advise(self, measured: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.advice == "by outcome":
            sooner = expit(2 * (measured - measured.mean()))
            return np.where(rng.uniform(size=len(measured)) < sooner, 3.0, 9.0)
        return rng.choice([3.0, 6.0, 9.0], len(measured))

    def _table(self, rows: np.ndarray) -> pd.DataFrame:
        names = ["patient_id", "month", "outcome", "recommended", "age", "event"]
        table = pd.DataFrame(rows, columns=names).sort_values(names[:2], ignore_index=True)
        state, died = table["outcome"], table["event"] == 1
        outcome = (expit(state - 2) - 0.06).clip(lower=0) if self.shares else 5 + state
        table = table.assign(
            patient_id=table["patient_id"].map("SYN{:06.0f}".format),
            outcome=outcome.mask(died),
            recommended=table["recommended"].mask(died),
            event=np.where(died, "died", "visit"),
        )
        unused = {"recommended": self.advice == "unrecorded", "event": not self.deaths}
        return table.drop(columns=[name for name, is_unused in unused.items() if is_unused])


def _giving_up(state: np.ndarray) -> np.ndarray:
    return 0.5 * expit(2.5 * (state - 1))


INERT_CLINICS = {
    "random advice": InertClinic(),
    "noisy measurements": InertClinic(lasting=0.8, noise=0.7),
    "the ill are advised sooner": InertClinic(lasting=0.5, noise=0.5, advice="by outcome"),
    "the ill come early": InertClinic(noise=0.3, come_early=True),
    "the ill come early, no advice": InertClinic(noise=0.3, come_early=True, advice="unrecorded"),
    "drop out after a bad result": InertClinic(lasting=0.5, noise=0.3, drop_out="after"),
    "drop out when ill": InertClinic(lasting=0.5, noise=0.3, drop_out="before"),
    "steady worsening": InertClinic(noise=0.3, worsening=1.0, advice="by outcome"),
    "shares with zeros": InertClinic(lasting=0.8, noise=0.3, advice="by outcome", shares=True),
    "the ill die": InertClinic(lasting=0.5, noise=0.3, deaths=True),
}
