"""Which intervals the records can speak for."""

from collections.abc import Iterable

import numpy as np

from spatial_dtr.recall.visits import VisitTable

# A recorded interval within NEAR times another is like it. One within FAR can flank it.
NEAR, FAR = 1.2, 2.5
ENOUGH = (0.05, 20), (0.02, 100)  # a share of the returns, and how many patients made them


def supported(visits: VisitTable, intervals: Iterable[float]) -> tuple[float, ...]:
    """Return those `intervals` with enough recorded ones that are like them, or on both sides.

    Recorded intervals are the advice that patients came back after. Without advice they are the
    gaps, but for each patient's last, which a crisis or a death may have cut short.
    """
    returns = visits.returns
    if visits.has_advice:
        returns = returns.dropna(subset="advised")
    else:
        returns = returns[returns["patient"].duplicated(keep="last")]
    recorded = returns["advised" if visits.has_advice else "gap"].to_numpy()
    patient = returns["patient"].to_numpy()

    def enough(low: float, high: float) -> bool:
        inside = (low <= recorded) & (recorded <= high)
        patients = np.count_nonzero(np.bincount(patient[inside]))
        return any(patients >= least and inside.mean() >= share for share, least in ENOUGH)

    return tuple(
        months
        for months in intervals
        if enough(months / FAR, months * NEAR) and enough(months / NEAR, months * FAR)
    )
