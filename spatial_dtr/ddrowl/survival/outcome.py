"""Make a censored time an outcome like any other, and keep what the report needs of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spatial_dtr.core.errors import some
from spatial_dtr.ddrowl.data.encoding import Encoder
from spatial_dtr.ddrowl.data.treatments import Status, TreatmentData
from spatial_dtr.ddrowl.device import one_thread
from spatial_dtr.ddrowl.fitting import encode, fold_count
from spatial_dtr.ddrowl.nuisance.scores import folds
from spatial_dtr.ddrowl.options import RuleOptions
from spatial_dtr.ddrowl.survival.censoring import Completed, HazardModels, cross_complete
from spatial_dtr.ddrowl.survival.curves import curve_marks, survival_curve
from spatial_dtr.ddrowl.survival.follow_up import FollowUp
from spatial_dtr.ddrowl.survival.horizon import LEAST_SHARE, choose_horizon
from spatial_dtr.ddrowl.survival.transform import Timeline
from spatial_dtr.ddrowl.value.holdout import HeldOut
from spatial_dtr.inputs.columns import SMALLEST_GROUP

MOST_UNFOLLOWED = 0.05  # of an arm, who may have had hardly any chance of follow-up without a note


@dataclass(frozen=True, eq=False)
class Survival:
    """Some people's censored times, and the hazard models that completed them."""

    status: Status
    follow_up: FollowUp
    arm: np.ndarray  # [people]
    arm_labels: list[Any]
    timeline: Timeline
    longest_horizon: float
    encoder: Encoder
    models: list[HazardModels]  # one for each fold
    completed: Completed

    @property
    def horizon(self) -> float:
        return float(self.timeline.marks[-1])

    @property
    def unadjusted(self) -> np.ndarray:
        """Outcomes [people] from no covariates, whose mean in an arm is the Kaplan-Meier one."""
        models = HazardModels.without_covariates(self.arm, self.follow_up, self.timeline)
        return models.complete(np.empty((0, len(self.arm))), self.arm, self.follow_up).restricted

    def complete(self, data: TreatmentData) -> TreatmentData:
        """Return new people with their times transformed by these models."""
        people = self.encoder(data.people), data.arm, _follow_up(data)
        outcomes = [model.complete(*people).restricted for model in self.models]
        return replace(data, outcome=np.mean(outcomes, axis=0), status=None)

    def summary(self, held_out: HeldOut) -> dict[str, Any]:
        """Return the horizon, each arm's follow-up, and the survival curves."""
        known, shape = self.follow_up.until(self.horizon), held_out.advised.shape
        lost = known.censoring(self.horizon).ended
        return {
            "status": self.status.column,
            "event": self.status.labels,
            "horizon": self.horizon,
            "longest_horizon": self.longest_horizon,
            "times": self.timeline.marks.tolist(),
            "rule": survival_curve(self.completed, self.arm, held_out, held_out.advised),
            "arms": {
                str(name): {
                    **survival_curve(self.completed, self.arm, held_out, np.full(shape, n)),
                    "events": int(np.sum(known.ended[self.arm == n])),
                    "censored": int(np.sum(lost[self.arm == n])),
                    "followed": int(np.sum(~(known.ended | lost)[self.arm == n])),
                }
                for n, name in enumerate(self.arm_labels)
            },
        }

    def notes(self) -> list[str]:
        """Return cautions on arms with few events, or with people whom follow-up hardly reached."""
        notes, ended = [], self.follow_up.until(self.horizon).ended
        for n, name in enumerate(self.arm_labels):
            if (events := ended[self.arm == n].sum()) < SMALLEST_GROUP:
                notes.append(
                    f"In arm {some([name])}, only {events} people had the event by the horizon. "
                    "That is too few to judge the arm closely."
                )
            unfollowed = np.mean(self.completed.followed[self.arm == n] < LEAST_SHARE)
            if unfollowed > MOST_UNFOLLOWED:
                notes.append(
                    f"In arm {some([name])}, {unfollowed:.0%} of people had hardly any chance of "
                    "being followed to the horizon. Their late survival rests on a model more than "
                    "on data. A shorter --horizon relies on it less."
                )
        return notes


@one_thread()
def complete_times(
    data: TreatmentData, options: RuleOptions, what: str, rng: np.random.Generator
) -> tuple[TreatmentData, Survival | None]:
    """Return the data with any censored times transformed, and how that was done.

    `what` names the file and the column of times.
    """
    if data.status is None:
        return data, None
    follow_up, arm, labels = _follow_up(data), data.arm, data.arm_labels
    horizon, longest = choose_horizon(follow_up, arm, labels, options.horizon, what)
    timeline = Timeline.of(follow_up.time, curve_marks(follow_up, horizon))
    encoder, x = encode(data, options)
    fold = folds(arm, fold_count(len(arm)), rng)
    completed, models = cross_complete(x, arm, follow_up, timeline, fold, rng)
    survival = Survival(
        data.status, follow_up, arm, labels, timeline, longest, encoder, models, completed
    )
    return replace(data, outcome=completed.restricted, status=None), survival


def _follow_up(data: TreatmentData) -> FollowUp:
    assert data.status is not None
    return FollowUp(data.outcome, data.status.ended == 1)
