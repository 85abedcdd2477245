"""How long people were followed, and the hazards that this shows without any model."""

from typing import NamedTuple

import numpy as np


class FollowUp(NamedTuple):
    """Each person's `time` [people], and whether it `ended` in what is being counted."""

    time: np.ndarray
    ended: np.ndarray

    def take(self, people: np.ndarray) -> "FollowUp":
        return FollowUp(self.time[people], self.ended[people])

    def until(self, horizon: float) -> "FollowUp":
        """Return what was known at `horizon`."""
        return FollowUp(np.minimum(self.time, horizon), self.ended & (self.time <= horizon))

    def censoring(self, horizon: float = np.inf) -> "FollowUp":
        """Return the follow-up in which being censored before `horizon` is what is counted.

        At a shared time the events come first, so censoring is put just after them.
        """
        time = np.where(self.ended, self.time, np.nextafter(self.time, np.inf))
        return FollowUp(time, ~self.ended & (self.time < horizon))


class Hazard(NamedTuple):
    """A cumulative hazard, which rises to each of `totals` at `times`."""

    times: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, follow_up: FollowUp, risk: np.ndarray | None = None) -> "Hazard":
        """Return the baseline hazard, given each person's relative `risk` [people].

        It is Breslow's, scaled at ties so that equal risks give the Kaplan-Meier curve.
        """
        times, place = np.unique(follow_up.time, return_inverse=True)
        at_risk, exposed = (np.bincount(place, each)[::-1].cumsum()[::-1] for each in (None, risk))
        share = np.bincount(place, follow_up.ended) / at_risk
        return cls(times, np.cumsum(-np.log1p(-share.clip(max=1 - 1e-9)) * at_risk / exposed))

    def __call__(self, times: np.ndarray) -> np.ndarray:
        return np.append(0, self.totals)[np.searchsorted(self.times, times, side="right")]


def kaplan_meier(follow_up: FollowUp, times: np.ndarray) -> np.ndarray:
    """Return the share of people who pass each of `times` without the event."""
    return np.exp(-Hazard.of(follow_up)(times))
