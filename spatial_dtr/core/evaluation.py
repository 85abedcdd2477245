"""The value of a policy on a set of random draws, and paired comparisons on the same draws."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

INTERVAL = (0.05, 0.95)  # every interval that is reported holds 90%


@dataclass(frozen=True)
class Gain:
    """How much better one policy does than another. Positive is better, in either direction."""

    mean: float
    se: float  # the Monte Carlo error of `mean`
    low: float  # `low` to `high` holds 90% of the draws
    high: float
    chance: float  # the share of draws in which the gain is positive


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A policy's `outcomes` [draws] on independent draws, and what it spends."""

    outcomes: np.ndarray = field(repr=False)
    cost: float
    direction: Literal["minimise", "maximise"] = "minimise"

    @property
    def value(self) -> float:
        return float(self.outcomes.mean())

    @property
    def se(self) -> float:
        return _standard_error(self.outcomes)

    def gain_over(self, other: "Evaluation") -> Gain:
        """Return the paired gain over a policy that was run on the same draws."""
        gains = (self.outcomes - other.outcomes) * (1 if self.direction == "maximise" else -1)
        gains += 0.0  # a tie is 0, and not -0
        low, high = np.quantile(gains, INTERVAL).tolist()
        return Gain(
            float(gains.mean()), _standard_error(gains), low, high, float(np.mean(gains > 0))
        )


def interval_of(draws: np.ndarray) -> np.ndarray:
    """[2, ...] the `INTERVAL` of `draws` [..., draws], as `np.quantile` has it but much sooner."""
    ordered = np.array(draws, order="C")
    ordered.sort()
    places = np.multiply(INTERVAL, draws.shape[-1] - 1)
    below, above = (ordered[..., end(places).astype(int)] for end in (np.floor, np.ceil))
    return np.moveaxis(below + (above - below) * (places % 1), -1, 0)


def _standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))
