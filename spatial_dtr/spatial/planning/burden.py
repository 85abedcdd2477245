"""From prevalence to cases, severe cases, deaths and DALYs. docs/burden.md has the sources.

Curves that compare places give only the baseline. Within a place, cases move as `relative_cases`
does, and the other outcomes move with the cases of each age.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from spatial_dtr.core.compute import Array
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.model.evidence import TRIAL_FALL
from spatial_dtr.spatial.model.incidence import incidence_at, relative_cases
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.planning import ages
from spatial_dtr.spatial.planning.estimates import known_logit
from spatial_dtr.spatial.planning.interventions import Measures
from spatial_dtr.spatial.planning.study.sections import Burden
from spatial_dtr.spatial.planning.traits import DEFAULTS

OUTCOMES = "cases", "severe_cases", "deaths", "dalys"
# Over a cycle with no campaign, about half of what nets had taken off the logit comes back.
REBOUND = TRIAL_FALL[0] / 2
FATALITY = 0.00231  # WHO's deaths for each case, in Africa in 2023
DEATHS_OF_SEVERE = 0.215
TREATMENT_EFFECT = 0.42  # fewer severe cases among the treated
# Years lived with disability: by a case under five, by an older one, and by a severe case.
DISABILITY = 0.051 * 0.01375, 0.006 * 0.01375, 0.133 * 0.04795

Source = Literal["totals", "routine", "curve"]
# The sd of the log of the country's level of cases, of a zone's about that, and of fatality.
LEVEL_ERRORS = {"totals": 0.0, "routine": 0.3, "curve": 0.65}
ZONE_ERRORS = {"routine": 0.15, "curve": 0.35}
FATALITY_ERROR = 0.39


@dataclass(frozen=True, eq=False)
class Baseline:
    """The burden in the last year of the data. The arrays are [zones], and of that year."""

    panel: Panel
    totals: Burden
    measures: Measures
    people: np.ndarray
    under_five: np.ndarray
    treated: np.ndarray

    @property
    def pattern(self) -> Source:
        """What says how cases differ between zones."""
        return "curve" if self.panel.case_rate is None else "routine"

    @property
    def source(self) -> Source:
        """What says how many there are in all."""
        return "totals" if self.totals.cases else self.pattern

    @property
    def assumptions(self) -> tuple[str, str]:
        cases = {
            "totals": phrase("Cases are scaled to the national total that the study gives."),
            "routine": phrase(
                "Cases start from the routine counts, adjusted for what is known of testing, "
                "reporting and care-seeking. Other cases are not counted: to count them, give a "
                "national total as burden.cases."
            ),
            "curve": phrase(
                "Cases start from a published curve of incidence against prevalence (Griffin et "
                "al. 2014). WHO's estimates are typically 0.65 times as high: to use one, give it "
                "as burden.cases."
            ),
        }
        deaths = phrase(
            "Deaths start at {percent:.3g}% of cases. WHO's figure for Africa in 2023, 0.231%, is "
            "the default, and burden.deaths sets the country's own.",
            percent=100 * self._deaths_now(self._deaths) / self._cases_now.sum(),
        )
        given = phrase("Deaths are scaled to the national total that the study gives.")
        return cases[self.source], given if self.totals.deaths else deaths

    @cached_property
    def per_case(self) -> dict[str, np.ndarray]:
        """[zones, bands] what comes of one of a zone's cases, by outcome."""
        cases, deaths, totals = self._ages, self._ages * self._deaths, self.totals
        severe = deaths / DEATHS_OF_SEVERE
        lost = np.where(ages.IS_CHILD, totals.years_lost_by_child, totals.years_lost_by_older)
        ill = cases * np.where(ages.IS_CHILD, *DISABILITY[:2]) + severe * DISABILITY[2]
        return dict(zip(OUTCOMES, (cases, severe, deaths, deaths * lost + ill), strict=True))

    @property
    def against_curve(self) -> np.ndarray:
        """[zones] each one's cases, over what its prevalence would suggest."""
        return self._rates(self._prevalence) / self._on_curve(self._prevalence)

    def weight_of_cases(self, outcome: str) -> np.ndarray:
        """[zones] what comes of a case for reasons other than the zone's prevalence."""
        usual = replace(
            self,
            treated=self.treated * 0 + self.treated.mean(),
            under_five=self.under_five * 0 + self.under_five.mean(),
        )
        return self.per_case[outcome].sum(axis=1) / usual.per_case[outcome].sum(axis=1)

    def levels(self, latest: Array, errors: np.ndarray | float = 1.0) -> np.ndarray:
        """[batch, zones] cases a person without drugs or vaccine, over `relative_cases`.

        `latest` [batch, zones] is the logit in the last year of the data. `errors` multiply cases.
        """
        latest = np.asarray(latest, float)
        return np.asarray(self._rates(expit(latest), errors) / relative_cases(latest), np.float32)

    def _rates(self, prevalence: np.ndarray, errors: np.ndarray | float = 1.0) -> np.ndarray:
        left, counted = self._left_now.sum(axis=1), self.panel.case_rate
        rates = self._on_curve(prevalence) if counted is None else counted / left + 0 * prevalence
        rates = rates * errors
        if self.totals.cases:
            rates *= self.totals.cases / (rates @ (left * self.people))[..., None]
        return rates

    def _on_curve(self, prevalence: np.ndarray) -> np.ndarray:
        """The curve is the baseline, so it is read where a zone would be with no campaign."""
        now = logit(prevalence)
        without = now + REBOUND * self.panel.recent_use
        return np.asarray(
            incidence_at(expit(without)) * relative_cases(now) / relative_cases(without)
        )

    @cached_property
    def _prevalence(self) -> np.ndarray:
        return expit(known_logit(self.panel)[:, -1])

    @cached_property
    def _ages(self) -> np.ndarray:
        return ages.cases_by_age(self._prevalence, self.under_five)

    @cached_property
    def _left_now(self) -> np.ndarray:
        """[zones, bands] the share of each zone's cases that today's drugs and vaccine leave."""
        effects = self.measures.effects[self.measures.on_cases, 0]
        return self._ages * left_by(effects, self.measures.reaches(None, 1), 1)[0]

    @cached_property
    def _cases_now(self) -> np.ndarray:
        """[zones, bands]"""
        return (self._rates(self._prevalence) * self.people)[:, None] * self._left_now

    def _deaths_now(self, per_case: np.ndarray) -> float:
        return float(np.sum(self._cases_now * per_case))

    @cached_property
    def _deaths(self) -> np.ndarray:
        """[zones, bands] for each case. The curves say where they are, and WHO how many."""
        risk, usual = ages.severity(self._prevalence), DEFAULTS["treated"][0]
        untreated = (1 - TREATMENT_EFFECT * self.treated[:, None]) / (1 - TREATMENT_EFFECT * usual)
        if self.totals.deaths:
            return risk * untreated * self.totals.deaths / self._deaths_now(risk * untreated)
        return risk * untreated * FATALITY * self._cases_now.sum() / self._deaths_now(risk)


def left_by(effects: np.ndarray, reaches: list[np.ndarray], years: int) -> np.ndarray:
    """[years, zones, bands] the share of cases that is left. Effects multiply."""
    left = np.ones((years, 1, 1))
    for effect, reach in zip(effects, reaches, strict=True):
        left = left * (1 - effect * reach)
    return left
