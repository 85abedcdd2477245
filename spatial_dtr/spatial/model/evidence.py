"""Outside evidence on the effect of nets."""

from dataclasses import dataclass
from math import exp, log
from typing import Self

from spatial_dtr.core.errors import InputError

# The fall in logit prevalence after three years of full use, and its 95% interval. The centre
# gives the trials' 45% fewer cases, and the top is about what MINT gives: see docs/model.md.
TRIAL_FALL = 1.3, 0.6, 2.0
# The median fall under full coverage with each of the others. These are assumptions.
OTHER_FALLS = {"irs": 0.7, "smc": 0.25, "vaccine": 0.1}


@dataclass(frozen=True)
class NetEvidence:
    """The share by which three years of full use lower prevalence, with its 95% interval."""

    reduction: float
    low: float
    high: float

    def __post_init__(self) -> None:
        if not 0 <= self.low < self.reduction < self.high < 1:
            raise InputError(
                f"The net effect prior is {self.reduction} ({self.low} to {self.high}). Give "
                "three shares with 0 <= low < reduction < high < 1, such as 0.5,0.25,0.7."
            )

    @classmethod
    def from_trials(cls, prevalence: float) -> Self:
        """The default, for a country at that `prevalence`."""
        return cls(*(1 - 1 / (prevalence + (1 - prevalence) * exp(fall)) for fall in TRIAL_FALL))

    def in_logits(self, prevalence: float) -> tuple[float, float]:
        """The centre and scale of the fall in logit prevalence, starting from `prevalence`."""
        centre, low, high = (
            _logit(prevalence) - _logit(prevalence * (1 - share))
            for share in (self.reduction, self.low, self.high)
        )
        return centre, (high - low) / (2 * 1.96)


def _logit(share: float) -> float:
    return log(share / (1 - share))
