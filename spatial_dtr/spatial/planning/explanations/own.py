"""What a user's own plan gives a zone. Only the user knows why."""

from dataclasses import dataclass

import numpy as np

from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.planning.explanations.campaigns import Campaigns, Cell
from spatial_dtr.spatial.planning.funding import Funding
from spatial_dtr.spatial.planning.mix_tables import NOTHING
from spatial_dtr.spatial.planning.wording import listed


@dataclass(frozen=True, eq=False)
class OwnPlan:
    funding: Funding

    def of_zone(self, zone: int) -> str:
        funding = self.funding
        if funding.purchase[:, zone].sum() >= NOTHING or funding.delivery[:, zone].any():
            return phrase("It gets what your own plan gives it.")
        promised = np.flatnonzero(funding.program.supply.promised[:, zone]).tolist()
        if donors := [*dict.fromkeys(self._campaigns.donors((n, zone)) for n in promised)]:
            return phrase("It gets only the nets promised by {funders}.", funders=listed(donors))
        return phrase("Your own plan gives it nothing.")

    def of_campaign(self, cell: Cell) -> str:
        return phrase("Your own plan gives it none.")

    @cached_property
    def _campaigns(self) -> Campaigns:
        return Campaigns(self.funding, {})
