"""The horizon of the restricted mean: how far follow-up supports one, and the default."""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.ddrowl.survival.follow_up import FollowUp, kaplan_meier
from spatial_dtr.inputs.columns import SMALLEST_GROUP

# The share of every arm that must still be uncensored: by default, and at the very least.
USUAL_SHARE, LEAST_SHARE = 0.2, 0.05


def choose_horizon(
    follow_up: FollowUp, arm: np.ndarray, arm_labels: Sequence[Any], given: float | None, what: str
) -> tuple[float, float]:
    """Return the horizon, and the longest that could be given. `what` names the file and column."""
    usual, longest = (_limits(follow_up, arm, share) for share in (USUAL_SHARE, LEAST_SHARE))
    limit = _rounded(longest.min(), follow_up.time, 3)
    if given is not None and given > longest.min():
        is_one_arm = longest.min() < longest.max()
        where = f" in the arm {some([arm_labels[int(longest.argmin())]])}" if is_one_arm else ""
        raise InputError(
            f"{what} has too few people still followed{where} to support a horizon of "
            f"{given:.10g}. Give a --horizon of at most {limit:.10g}, in the same unit."
        )
    horizon = _rounded(usual.min(), follow_up.time, 2) if given is None else float(given)
    if (events := follow_up.until(horizon).ended.sum()) < SMALLEST_GROUP or not horizon:
        remedy = "Check that the status marks the right people, or follow them for longer."
        if limit and follow_up.until(limit).ended.sum() >= SMALLEST_GROUP:
            remedy = f"Give a longer --horizon, up to {limit:.10g}."
        raise InputError(
            f"{what} has {events} events up to a horizon of {horizon:.10g}, and a rule needs at "
            f"least {SMALLEST_GROUP} over some length of time. {remedy}"
        )
    return horizon, limit


def _limits(follow_up: FollowUp, arm: np.ndarray, share: float) -> np.ndarray:
    """Return the last time [arms] up to which censoring spares `share` of an arm, and ten people.

    Events do not shorten it, since an arm in which everyone had the event is wholly known. But ten
    people of any arm must reach it.
    """
    limits = np.full(arm.max() + 1, np.sort(follow_up.time)[-SMALLEST_GROUP])
    for n, limit in enumerate(limits):
        own = follow_up.take(arm == n)
        lost = own.censoring()
        spared = kaplan_meier(lost, lost.time)
        is_thin = spared < max(share, SMALLEST_GROUP / len(spared)) - 1e-9
        limits[n] = own.time[is_thin].min(initial=limit)
    return limits


def _rounded(time: float, times: np.ndarray, digits: int) -> float:
    """Round down, so that it is nobody's own time. A time that many share, such as 365, stays."""
    if np.sum(times == time) >= max(SMALLEST_GROUP, LEAST_SHARE * len(times)):
        return float(time)
    return float(Context(digits, ROUND_FLOOR).create_decimal(str(time)))
