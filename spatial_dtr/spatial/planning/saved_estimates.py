"""The estimates that a saved policy keeps, for tables without each zone's own prevalence."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.panel.copies import copied_groups
from spatial_dtr.spatial.panel.rows import interpolate


@dataclass(frozen=True, eq=False)
class SavedEstimates:
    """Attributes:
    logit: [zones, 2] in the year before `year`, and in `year`.
    year: The last that was fitted.
    table_until: The last year of the table that it was learned from, which may be later.
    """

    logit: np.ndarray
    year: int
    table_until: int

    @classmethod
    def of(cls, panel: Panel) -> Self | None:
        if panel.estimate is None:
            return None
        year, last_two = int(panel.years[-1]), [-min(2, len(panel.years)), -1]
        return cls(panel.estimate[:, last_two], year, year + panel.later_coverage.shape[1])

    def given_to(self, panel: Panel) -> Panel:
        """`panel` with an `estimate` of the last two years: these, or its zones' newer reports."""
        is_own = copied_groups(panel.prevalence, panel.graph, None, panel.error_variance) < 0
        newer = np.where(is_own, panel.logit, np.nan)[:, panel.years > self.year]
        is_updated = np.count_nonzero(~np.isnan(newer), axis=1) > 0
        if not is_updated.any() and self.year < panel.years[-1] <= self.table_until:
            # These years were known to the plan, as coverage after its data.
            later = panel.coverage[:, panel.years > self.year]
            panel = replace(panel.until(self.year), later_coverage=later)
        followed = interpolate(np.hstack([self.logit, newer]))[:, -2:]
        estimate = np.where(is_updated[:, None], followed, self.logit)
        notes = [self._note(int(np.sum(~is_updated)))] * (not is_updated.all())
        return replace(panel, estimate=estimate, notes=(*panel.notes, *notes))

    def _note(self, zones: int) -> str:
        return (
            f"The table has no prevalence of their own after {self.year} for {zones:,} of the "
            f"{len(self.logit):,} zones, so the plan's estimates for {self.year} are used. New "
            "surveys or cases count only in a new plan."
        )
