"""Each zone's burden, were it the only one to depart from a plan."""

from dataclasses import dataclass
from typing import Self

import jax
import numpy as np

from spatial_dtr.allocation.program import Order
from spatial_dtr.core.compute import double_precision
from spatial_dtr.spatial.planning.own_zone import Surroundings, changed_alone, surroundings
from spatial_dtr.spatial.planning.valuation import Valuation


@dataclass(frozen=True, eq=False)
class Alone:
    valuation: Valuation
    around: Surroundings

    @classmethod
    @double_precision
    def of(cls, valuation: Valuation, plan: Order) -> Self:
        return cls(valuation, surroundings(*valuation.given(plan.others).inputs(plan.purchase)))

    @double_precision
    def burden(self, purchase: np.ndarray, delivery: np.ndarray | None) -> np.ndarray:
        """[zones] in the valuation's units, with what each passes on to its neighbours."""
        objective = self.valuation.given(delivery)
        own, harm = jax.device_get(changed_alone(*objective.inputs(purchase), self.around))
        return (own * objective.weights).sum(axis=0) / objective.supply.old.size + harm
