"""A study's interventions other than nets: whom they reach, what they cost, and what they do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import hinted, phrase, reworded
from spatial_dtr.spatial.model.incidence import POWER
from spatial_dtr.spatial.planning import ages
from spatial_dtr.spatial.planning.nets import is_in_dollars
from spatial_dtr.spatial.planning.places import Places
from spatial_dtr.spatial.planning.study.interventions import COSTS, DEFAULTS, Intervention
from spatial_dtr.spatial.planning.study.schema import Study
from spatial_dtr.spatial.planning.traits import Traits

REFERENCE_PREVALENCE = 0.3  # at which an effect on transmission is stated
FADED = 4  # half-lives, after which an effect is over


@dataclass(frozen=True, eq=False)
class Measure:
    """One intervention in one country. Arrays are [zones], unless they are [planned years, zones].

    Attributes:
        coverage: Of its age group, where it is given.
        now: Its coverage in the last year of the data, which is taken to hold until the plan.
        season: The share of a year's cases on which it can act.
        reached, quantity, cost: [planned years, zones] where it is given.
    """

    about: Intervention
    coverage: np.ndarray
    now: np.ndarray
    season: np.ndarray
    reached: np.ndarray
    quantity: np.ndarray
    cost: np.ndarray

    @classmethod
    def of(
        cls, name: str, about: Intervention, places: Places, traits: Traits, people: np.ndarray
    ) -> Self:
        """`people` are [planned years, zones]."""
        zones = np.arange(people.shape[1])
        coverage = places.by_zone(about.coverage, zones, is_share=True)
        price, delivery, fixed = (places.by_zone(getattr(about, x), zones, False) for x in COSTS)
        of_age = ages.people_by_age(traits.share("under_five")) @ ages.inside(*about.ages)
        reached = people * of_age * coverage
        packs = np.ceil(reached * about.units * (1 + about.buffer) / about.pack - 1e-9)
        quantity, past = packs * about.pack, places.panel.interventions.get(name)
        return cls(
            about,
            coverage,
            now=np.zeros(len(zones)) if past is None else past[:, -1],
            season=traits.share("seasonal") if about.in_season else np.ones(len(zones)),
            reached=reached,
            quantity=quantity,
            cost=quantity * price + reached * delivery + fixed,
        )

    def reach(self, coverage: np.ndarray) -> np.ndarray:
        """[years, zones, bands] the share of cases that its effect applies to.

        Those reached under `coverage` [years, zones] grow older as their protection fades.
        """
        reach = np.tensordot(self._earlier(coverage), self._by_band, (0, 0))
        return np.minimum(reach, 1) * self.season[:, None]

    def cover(self, coverage: np.ndarray, planned: int) -> np.ndarray:
        """[years, zones] its hold on transmission under `coverage`, against that of today.

        An effect builds up by about half of what it lacks each year. A rebound takes that back.
        """
        held = np.max(self._earlier(coverage) * self._fading[:, None, None], axis=0)
        cover, before, built_up = held - self.now, self.now, self.now
        for year in range(planned):  # the end of the plan is no decision to stop
            dropped = np.maximum(1 - held[year] / np.maximum(before, 1e-30), 0)
            cover[year] -= self.about.rebound * dropped * built_up * (before > 0)
            before, built_up = held[year], (built_up * (1 - dropped) + held[year]) / 2
        return cover

    @cached_property
    def _by_band(self) -> np.ndarray:
        """[ages, bands] the share of its effect that is left in each band, year by year."""
        youngest, oldest = self.about.ages
        return np.array(
            [left * ages.inside(youngest + n, oldest + n) for n, left in enumerate(self._fading)]
        )

    @cached_property
    def _fading(self) -> np.ndarray:
        """[ages] the share of its effect that is left, year by year."""
        life = self.about.half_life
        return np.ones(1) if life is None else 0.5 ** (np.arange(min(FADED * life, 30)) / life)

    def _earlier(self, coverage: np.ndarray) -> np.ndarray:
        """[ages, years, zones] the coverage of so many years before."""
        count = len(self._fading)
        series = np.vstack([np.tile(self.now, (count, 1)), coverage])
        return np.array([series[count - age :][: len(coverage)] for age in range(count)])


@dataclass(frozen=True, eq=False)
class Measures:
    """Those that are `planned`, and then any of the past that stay at their last coverage."""

    by_name: Mapping[str, Measure]
    planned: list[str]

    @classmethod
    def of(cls, study: Study, places: Places, traits: Traits, people: np.ndarray) -> Self:
        planned = list(study.other_interventions)
        for name, about in study.other_interventions.items():
            _require_usable(name, about, study, traits)
        return cls(
            {
                name: Measure.of(name, study.intervention_called(name), places, traits, people)
                for name in dict.fromkeys([*planned, *places.panel.interventions])
            },
            planned,
        )

    @property
    def effects(self) -> np.ndarray:
        """[measures, 3] each one's effect, and the ends of its 95% interval."""
        return np.reshape([each.about.effect or () for each in self.by_name.values()], (-1, 3))

    @cached_property
    def on_cases(self) -> np.ndarray:
        """[measures] whether each acts on cases, and not on transmission."""
        return np.array([each.about.acts_on == "cases" for each in self.by_name.values()], bool)

    def reaches(self, delivery: np.ndarray | None, years: int) -> list[np.ndarray]:
        """The `reach` of each that acts on cases. With no `delivery`, all stay as they are."""
        return [each.reach(x) for each, x in self._coverages(delivery, years, on_cases=True)]

    def covers(self, delivery: np.ndarray | None, years: int) -> list[np.ndarray]:
        """Likewise, the `cover` of each that acts on transmission."""
        found = self._coverages(delivery, years, on_cases=False)
        return [each.cover(coverage, len(each.cost)) for each, coverage in found]

    def _coverages(
        self, delivery: np.ndarray | None, years: int, on_cases: bool
    ) -> list[tuple[Measure, np.ndarray]]:
        found = []
        for number, each in enumerate(self.by_name.values()):
            coverage = np.tile(each.now, (years, 1))
            if delivery is not None and number < len(self.planned):
                coverage[:] = 0
                coverage[: len(delivery)] = delivery[..., number] * each.coverage
            found += [(each, coverage)] * bool(self.on_cases[number] == on_cases)
        return found


def fall_in_logit(effect: np.ndarray) -> np.ndarray:
    """The fall in logit prevalence that averts that share of cases."""
    left = REFERENCE_PREVALENCE * (1 - effect) ** (1 / POWER)
    return logit(REFERENCE_PREVALENCE) - logit(left)


def _require_usable(name: str, about: Intervention, study: Study, traits: Traits) -> None:
    if about.in_season or name == "pmc":
        traits.require("seasonal", name)
    if about.acts_on == "transmission" and study.model == "paper":
        raise InputError(
            hinted(
                phrase("The paper model cannot plan {name}.", name=name), "Use the default model."
            )
        )
    own = study.intervention.get(name, Intervention()).model_fields_set
    in_dollars = [x for x in COSTS if name in DEFAULTS and getattr(about, x) and x not in own]
    if in_dollars and not is_in_dollars(study):
        raise InputError(
            reworded(
                f"The default prices are in USD. Under [intervention.{name}], give "
                f"{' and '.join(in_dollars)} in {study.budget.currency}.",
                phrase("The default prices are in USD. Type your own for {name} first.", name=name),
            )
        )
