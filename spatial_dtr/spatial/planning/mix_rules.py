"""Where each intervention may and must be given: its eligibility, and the study's own rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spatial_dtr.allocation.constraints import Limit, Quantity
from spatial_dtr.allocation.others import Others
from spatial_dtr.allocation.supply import Supply
from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase, reworded
from spatial_dtr.spatial.planning.estimates import awaits_estimates
from spatial_dtr.spatial.planning.interventions import Measures
from spatial_dtr.spatial.planning.places import (
    Places,
    apart_from_prevalence,
    describe,
    named,
)
from spatial_dtr.spatial.planning.study.interventions import DEFAULTS, NETS
from spatial_dtr.spatial.planning.study.place import Place
from spatial_dtr.spatial.planning.study.rules import Envelope, Funder
from spatial_dtr.spatial.planning.study.schema import PRICES, Study


@dataclass(frozen=True, eq=False)
class MixRules:
    study: Study
    places: Places
    supply: Supply

    def others(self, measures: Measures) -> Others | None:
        if not (names := measures.planned):
            return None
        about = [measures.by_name[name].about for name in names]
        clashes = np.array([[name in each.excludes for name in names] for each in about])
        replace_nets = np.array([NETS in each.excludes for each in about])
        rules = [*self._eligibility(), *self._promised(np.array(names)[replace_nets].tolist())]
        return Others(
            names,
            np.dstack([measures.by_name[name].cost for name in names]),
            np.column_stack([measures.by_name[name].coverage for name in names]),
            [*rules, *(limit for limit in self._listed() if limit.quantity == "delivery")],
            (clashes | clashes.T) & ~np.eye(len(names), dtype=bool),
            replace_nets,
        )

    def on_nets(self) -> list[Limit]:
        """Those that rule out campaigns or types of net, or that ask for whole campaigns."""
        limits = [limit for limit in self._listed() if limit.quantity != "delivery"]
        if NETS not in self.study.interventions:
            label = phrase("no campaigns, since nets are not among the interventions")
            limits.append(self._limit(label, "campaign", Place(), high=0.0))
        return limits

    def spelt(self, names: Sequence[str], with_types: bool = True) -> list[str]:
        """In the study's own spelling. Each must be among its interventions."""
        has_types = with_types and NETS in self.study.interventions
        known = [*self.study.interventions, *self.supply.types * has_types]
        spelt = {name.casefold(): name for name in known}
        if unknown := [name for name in names if name.strip().casefold() not in spelt]:
            raise InputError(
                reworded(
                    f"A rule names {unknown[0]!r}, but here it can name only {some(known, 14)}. "
                    "Correct it, or add it to `interventions` or nets.type.",
                    phrase(
                        "A rule names {name}. Remove that rule, or keep it in the plan.",
                        name=unknown[0],
                    ),
                )
            )
        return [spelt[name.strip().casefold()] for name in names]

    def paying_for(self, rule: Envelope | Funder) -> dict[str, np.ndarray] | None:
        """The zones of each intervention that the rule's money is for; None if it is for all."""
        if not rule.interventions:
            return None
        return dict.fromkeys(self.spelt(rule.interventions, False), self.places.zones(rule))

    def may_pay(self, funder: Funder, names: list[str]) -> np.ndarray:
        """[zones, names] whether the funder's money can go there."""
        inside = np.zeros((len(self.supply.use), len(names)), bool)
        inside[self.places.zones(funder)] = np.isin(names, list(self.paying_for(funder) or names))
        return inside

    def _eligibility(self) -> Iterator[Limit]:
        everywhere, years = np.arange(len(self.supply.use)), np.arange(self.supply.planned)
        empty = np.flatnonzero(self.places.panel.population == 0)
        yield Limit(phrase("nothing where nobody lives"), "delivery", empty, years, high=0.0)
        for name, about in self.study.other_interventions.items():
            bounds: dict = {"high": 0.0, "items": {name: everywhere[:0]}}
            if about.eligible:
                place = Place.model_construct(where=about.eligible)
                label = phrase("{name} only in {places}", name=name, places=describe(place))
                inside = self.places.zones(place)
                if awaits_estimates(self.places.panel):
                    wider = Place.model_construct(where=apart_from_prevalence(about.eligible))
                    inside = self.places.zones(wider)
                outside = np.setdiff1d(everywhere, inside)
                yield Limit(label, "delivery", outside, years, **bounds)
            if about.years:
                label = phrase("{name} only in {years:, }", name=name, years=about.years)
                idle = np.setdiff1d(years, self.places.year_numbers(about.years))
                yield Limit(label, "delivery", everywhere, idle, **bounds)

    def _promised(self, replacing: list[str]) -> Iterator[Limit]:
        """A cycle with promised nets has nothing that replaces them."""
        supply, items = self.supply, dict.fromkeys(replacing, np.zeros(0, int))
        label = phrase("no {names:, } where nets are promised", names=replacing)
        is_promised = np.vstack([0 * supply.use, supply.promised]) > 0
        for year, cycles in enumerate(supply.cycles):
            zones = np.flatnonzero(is_promised[cycles, np.arange(len(cycles))])
            if replacing and zones.size:
                yield Limit(label, "delivery", zones, np.array([year]), high=0.0, items=items)

    def _listed(self) -> Iterator[Limit]:
        study, others = self.study, list(self.study.other_interventions)
        for exclusion in study.exclusions:
            names = (
                self.spelt(self._planned(exclusion.interventions))
                if exclusion.interventions
                else others
            )
            yield from self._without(phrase("the exclusion"), exclusion, names)
        for floor in (each for each in study.floors if each.interventions):
            yield from self._with(phrase("the floor"), floor, self.spelt(floor.interventions or ()))
        for lock in (each for each in study.locks if each.interventions):
            names, noun = self.spelt(lock.interventions or ()), phrase("the lock")
            if lock.coverage is not None:  # which says all there is to say of nets
                names = [name for name in names if name != NETS]
            yield from self._with(noun, lock, names)
            has_nets = lock.coverage is not None or not set(names) <= set(others)
            absent = [name for name in [*others, *[NETS] * (not has_nets)] if name not in names]
            yield from self._without(noun, lock, absent)

    def _planned(self, names: list[str]) -> list[str]:
        """Less any that are known but not planned, such as a scenario may drop."""
        study = self.study
        planned = {
            *study.interventions,
            *map(str.casefold, self.supply.types * (NETS in study.interventions)),
        }
        idle = {NETS, *DEFAULTS, *PRICES, *study.intervention} - planned
        return [name for name in names if name.strip().casefold() not in idle]

    def _without(self, noun: str, place: Place, names: list[str]) -> Iterator[Limit]:
        said = phrase("{limit} (no {names:, })", limit=noun, names=names)
        if NETS in names:
            yield self._limit(said, "campaign", place, high=0.0)
        if types := [name for name in names if name in self.supply.types]:
            yield self._limit(said, "campaign", place, types, high=0.0)
        if others := [name for name in names if name in self.study.other_interventions]:
            yield self._limit(said, "delivery", place, others, high=0.0)

    def _with(self, noun: str, place: Place, names: list[str]) -> Iterator[Limit]:
        supply, said = self.supply, phrase("{limit} (with {names:, })", limit=noun, names=names)
        if others := [name for name in names if name in self.study.other_interventions]:
            rule = self._limit(said, "delivery", place, others, low=1.0)
            yield replace(rule, lapses=place.is_everywhere)
        types = [name for name in names if name in supply.types]
        if not (types or NETS in names):
            return
        rule = self._limit(said, "share", place)
        whole = np.maximum(supply.room - supply.bale[..., 0], 0)
        for n in np.flatnonzero(np.isin(supply.campaigns, rule.years)):
            yield Limit(
                rule.label,
                "share",
                rule.zones,
                supply.campaigns[[n]],
                whole[n, rule.zones],
                lapses=place.is_everywhere,
            )
        if types and (rest := [name for name in supply.types if name not in types]):
            yield self._limit(said, "campaign", place, rest, high=0.0)

    def _limit(
        self,
        noun: str,
        quantity: Quantity,
        place: Place,
        names: Sequence[str] = (),
        **bounds: float,
    ) -> Limit:
        items = dict.fromkeys(names, np.zeros(0, int)) or None
        return self.places.limit(named(noun, place), quantity, place, items=items, **bounds)
