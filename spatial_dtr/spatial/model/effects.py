"""What nets do under a fitted model: next year, and over a campaign cycle."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from spatial_dtr.core.evaluation import INTERVAL
from spatial_dtr.spatial.model.fit import Fit
from spatial_dtr.spatial.model.futures import FutureSampler, simulate_schedule
from spatial_dtr.spatial.model.history import mean_level
from spatial_dtr.spatial.model.priors import CYCLE_YEARS, EVIDENCE_DEGREES_OF_FREEDOM
from spatial_dtr.spatial.panel import Panel

# A posterior this wide, and moved this little, in widths of the prior's interval, learned little.
UNINFORMED_WIDTH, UNINFORMED_MOVE = 0.75, 0.25
ZONES_A_BATCH = 11_000  # for each so many zones, the draws are split once more, to bound memory


@dataclass(frozen=True)
class Estimate:
    """A mean and its 90% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: np.ndarray) -> Self:
        return cls(float(draws.mean()), *np.quantile(draws, INTERVAL).tolist())


@dataclass(frozen=True, eq=False)
class NetEffect:
    """The effect of going from no coverage to full coverage.

    Attributes:
        next_year: The change in next year's logit prevalence, averaged over zones.
        by_zone: [zones] its posterior mean.
        posterior: Draws of the share by which three years of it lower a typical prevalence.
        prior: The same share at evenly spaced quantiles of the prior; None for the paper model.
        own_share: Of the prior's variance, on the logit scale, how much the data removed.
    """

    next_year: Estimate
    by_zone: np.ndarray
    posterior: np.ndarray
    prior: np.ndarray | None
    own_share: float = 0.0

    @property
    def share_harmful(self) -> float:
        return float(np.mean(self.by_zone > 0))

    @property
    def data_said_little(self) -> bool:
        """Whether the posterior is about as wide as the prior, and in about the same place."""
        if self.prior is None or self.own_share > 1 - UNINFORMED_WIDTH**2:
            return False
        prior, posterior = Estimate.of(self.prior), Estimate.of(self.posterior)
        width = prior.high - prior.low
        wide = posterior.high - posterior.low > UNINFORMED_WIDTH * width
        return wide and abs(posterior.mean - prior.mean) < UNINFORMED_MOVE * width


def net_effect(panel: Panel, fit: Fit) -> NetEffect:
    sampler = FutureSampler(panel, fit.dynamics, fit.latest, CYCLE_YEARS)
    endemic = sampler.endemic
    typical = mean_level(panel.of_zones(endemic))
    none, by_draw, by_zone = np.zeros((CYCLE_YEARS, len(panel.ids))), [], 0.0 * panel.coverage[:, 0]
    for draws in np.array_split(np.arange(fit.draws), 1 + len(panel.ids) // ZONES_A_BATCH):
        futures = sampler.calm(draws)
        change = simulate_schedule(futures, none + 1).logit - simulate_schedule(futures, none).logit
        by_draw.append(change[..., endemic].mean(axis=2, dtype=float))
        by_zone += change[0].sum(axis=0, dtype=float) / fit.draws
    next_year, *_, last_year = np.hstack(by_draw)

    def reduction(logit_change: np.ndarray) -> np.ndarray:
        return 1 - expit(logit(typical) + logit_change) / typical

    prior = None
    if fit.model == "extended":
        spread = stats.t(EVIDENCE_DEGREES_OF_FREEDOM, *fit.evidence.in_logits(typical))
        prior = reduction(-np.abs(spread.ppf((np.arange(1000) + 0.5) / 1000)))
    own_share = fit.own_share["net_effect"] if fit.own_share else 0.0
    return NetEffect(Estimate.of(next_year), by_zone, reduction(last_year), prior, own_share)
