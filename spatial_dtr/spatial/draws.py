"""The random futures of one fit, which every plan made from it shares."""

from functools import cached_property
from typing import Any

import numpy as np

from spatial_dtr.compute import single_precision
from spatial_dtr.spatial import effects
from spatial_dtr.spatial.fit import Fit
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.worlds import Futures, Worlds, future_covariates

LEARNING_DRAWS = 100
# On many zones there are fewer futures, to bound memory. Zones' own noise averages out there.
LEARNING_CELLS, FRESH_CELLS, LEAST_LEARNING, LEAST_FRESH = 250_000, 2_500_000, 12, 100
_STREAMS = "split", "search", "repeat", "fresh"


Single = tuple[int, np.random.Generator]  # a posterior draw, and the stream for its noise


class Draws:
    """Policies are learned on some posterior draws, and judged on the others with new noise."""

    def __init__(self, panel: Panel, fit: Fit, horizon: int, seed: int) -> None:
        self.panel, self.fit, self.horizon, self.seed = panel, fit, horizon, seed
        order = self.rng("split").permutation(fit.draws)
        self.learning, self.unseen = np.split(order, [LEARNING_DRAWS])

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine draws the same futures again, which is quicker than sending them."""
        return Draws, (self.panel, self.fit, self.horizon, self.seed)

    def rng(self, stream: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, 1]).spawn(len(_STREAMS))[_STREAMS.index(stream)]

    @cached_property
    def futures(self) -> Futures:
        return Futures(self.panel, self.fit.dynamics, self.fit.latest, self.horizon)

    @cached_property
    def many(self) -> Worlds:
        count = max(LEARNING_CELLS // len(self.panel.ids), LEAST_LEARNING)
        return self.futures.draw(
            self.learning[:count], self.rng("search").spawn(1)[0], mirrored=True
        )

    @cached_property
    def fresh(self) -> Worlds:
        count = max(FRESH_CELLS // len(self.panel.ids), LEAST_FRESH)
        return self.futures.draw(self.unseen[:count], self.rng("fresh"))

    @cached_property
    def net_effect(self) -> effects.NetEffect:
        return effects.net_effect(self.panel, self.fit)

    def singly(self, count: int) -> list[Single]:
        return list(zip(self.unseen[:count], self.rng("repeat").spawn(count), strict=False))

    def of_single(self, single: Single, pairs: int) -> Worlds:
        """Mirrored pairs of futures in which one posterior draw is the truth."""
        return self.futures.draw([single[0]], single[1], repeats=pairs, mirrored=True)

    def under(self, panel: Panel, worlds: Worlds) -> Worlds:
        """The same random numbers, with the future covariates of `panel`."""
        return worlds._replace(covariates=single_precision(future_covariates(panel, self.horizon)))
