"""Cross-fit the hazards, and replace each censored time by its transformed outcome."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from spatial_dtr.ddrowl.survival.follow_up import FollowUp, Hazard
from spatial_dtr.ddrowl.survival.hazards import CoxModel, fit_hazards
from spatial_dtr.ddrowl.survival.horizon import LEAST_SHARE
from spatial_dtr.ddrowl.survival.transform import Timeline, transformed

BLOCK = 20_000  # people who are transformed at once


class Completed(NamedTuple):
    """What the hazard models make of some people. Every array is [people, ...]."""

    restricted: np.ndarray  # the transformed time up to the horizon
    passed: np.ndarray  # [..., marks] the transformed indicator of passing each mark
    expected: np.ndarray  # [..., marks, arms] the event model's chance of that, under each arm
    followed: np.ndarray  # the chance of being uncensored as the horizon nears


@dataclass(frozen=True, eq=False)
class HazardModels:
    """The models [arms] of the event and of censoring, from one set of people."""

    events: list[CoxModel]
    censorings: list[CoxModel]
    timeline: Timeline
    floor: float  # of the chance of being uncensored

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        arm: np.ndarray,
        follow_up: FollowUp,
        timeline: Timeline,
        rng: np.random.Generator,
    ) -> Self:
        horizon, people = timeline.edges[-1], len(arm)
        known = follow_up.until(horizon)
        events, censorings = fit_hazards(x, arm, [known, known.censoring(horizon)], rng)
        floor = min(LEAST_SHARE, 5 / np.sqrt(people) / np.log(people))
        return cls(events, censorings, timeline, floor)

    @classmethod
    def without_covariates(cls, arm: np.ndarray, follow_up: FollowUp, timeline: Timeline) -> Self:
        """Return each arm's Kaplan-Meier curves."""
        events, censorings = (
            [CoxModel(Hazard.of(each.take(arm == n)), []) for n in range(arm.max() + 1)]
            for each in (follow_up, follow_up.censoring())
        )
        return cls(events, censorings, timeline, 1 / len(arm))

    def complete(self, x: np.ndarray, arm: np.ndarray, follow_up: FollowUp) -> Completed:
        """Transform the times of people whom the models did not see. `x` is [columns, people]."""
        marks = self.timeline.marks
        outcomes, followed = np.empty((len(arm), 1 + len(marks))), np.empty(len(arm))
        for n, models in enumerate(zip(self.events, self.censorings, strict=True)):
            members = np.flatnonzero(arm == n)
            for rows in np.array_split(members, len(members) // BLOCK + 1):
                own = x.take(rows, axis=1)
                outcomes[rows] = transformed(
                    follow_up.take(rows), own, models, self.timeline, self.floor
                )
                followed[rows] = models[1].survival(own, self.timeline.middles[-1:])[:, 0]
        expected = np.stack([model.survival(x, marks) for model in self.events], axis=-1)
        return Completed(outcomes[:, 0], outcomes[:, 1:], expected, followed)


def cross_complete(
    x: np.ndarray,
    arm: np.ndarray,
    follow_up: FollowUp,
    timeline: Timeline,
    fold: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Completed, list[HazardModels]]:
    """Transform each `fold` [people] by models of the others. Return that, and the models."""
    models, parts = [], []
    for number in range(fold.max() + 1):
        seen, held = (
            (x.compress(rows, axis=1), arm[rows], follow_up.take(rows))
            for rows in (fold != number, fold == number)
        )
        models.append(HazardModels.fit(*seen, timeline, rng))
        parts.append(models[-1].complete(*held))
    order = np.argsort(np.argsort(fold, kind="stable"))
    return Completed(*(np.concatenate(part)[order] for part in zip(*parts, strict=True))), models
