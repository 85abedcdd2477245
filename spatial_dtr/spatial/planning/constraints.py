"""A study's constraints, as the `Limit`s of one program."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from spatial_dtr.allocation.conflicts import amount_of
from spatial_dtr.allocation.constraints import Limit, Quantity, bound_on_coverage
from spatial_dtr.allocation.supply import Supply
from spatial_dtr.allocation.terms import Utility
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.planning.budgets import budget_limits
from spatial_dtr.spatial.planning.mix_rules import MixRules
from spatial_dtr.spatial.planning.places import Places, describe, named
from spatial_dtr.spatial.planning.study.rules import Cap, Floor, Lock
from spatial_dtr.spatial.planning.study.schema import Study
from spatial_dtr.spatial.planning.timeline import Timeline

DEFAULT_CAP = 0.8
MOST_APART = 30  # limits of one kind. More are joined, so that thousands compile quickly


@dataclass(frozen=True)
class CoverageLimits:
    """The country's limits, with their defaults. `budget` is in coverage, and scaled."""

    budget: float
    floor: float
    cap: float
    utility: Utility

    @classmethod
    def of(cls, study: Study, panel: Panel, latest: np.ndarray, people: np.ndarray) -> Self:
        """Where nets are counted there is no default cap: a whole campaign is the most."""
        budget, cap = study.coverage, study.max_coverage
        if budget is None:
            budget = float(np.average(latest, weights=people))
        if cap is None:
            cap = 1.0 if study.counts_nets else max(DEFAULT_CAP, panel.coverage.max(), latest.max())
        return cls(study.budget.scale * budget, study.min_coverage, float(cap), study.utility)


@dataclass(frozen=True, eq=False)
class Constraints:
    """Limits are lazy unless they are all but sure to bind, as a budget or a lock is."""

    study: Study
    places: Places
    supply: Supply
    timeline: Timeline
    overall: CoverageLimits
    mix: MixRules

    @cached_property
    def limits(self) -> list[Limit]:
        study, overall = self.study, self.overall
        everything = [
            *budget_limits(self.mix, overall.budget),
            *(self._floor(Floor(coverage=overall.floor)) if overall.floor else ()),
            *_joined(
                (
                    x
                    for each in study.floors
                    if each.coverage is not None
                    for x in self._floor(each)
                ),
                phrase("the floors"),
            ),
            *self._ceilings(),
            *self._exclusions,
            *self._packages(),
            *self._whole_campaigns(),
            *(replace(limit, is_lazy=True) for limit in (*self._envelopes(), *self._changes())),
        ]
        return [limit for limit in everything if limit.zones.size]

    @property
    def notes(self) -> list[str]:
        return [
            phrase(
                "No zone is {places}, so a rule for such zones did nothing.", places=describe(rule)
            )
            for rule in self.study.rules
            if rule.where and not self.places.zones(rule).size
        ]

    @cached_property
    def _by_name(self) -> list[Limit]:
        return self.mix.on_nets()

    @cached_property
    def _exclusions(self) -> list[Limit]:
        listed = (
            self.places.limit(named(phrase("the exclusion"), each), "campaign", each, high=0.0)
            for each in self.study.exclusions
            if not each.interventions
        )
        of_nets = (limit for limit in self._by_name if limit.low is None and not limit.items)
        empty = np.flatnonzero((self.places.panel.population == 0) * bool(self.supply.per_bale))
        label = phrase("no nets where nobody lives")
        nobody = Limit(label, "campaign", empty, self.supply.campaigns, high=0.0)
        return [*_joined([*listed, *of_nets], phrase("the exclusions")), nobody]

    @cached_property
    def _is_excluded(self) -> np.ndarray:
        return bound_on_coverage(self._exclusions, self.supply.old.shape, "high") == 0

    @cached_property
    def _is_due(self) -> np.ndarray:
        is_due = np.zeros(self.supply.old.shape, bool)
        is_due[self.supply.campaigns] = self.supply.due
        return is_due

    def _packages(self) -> Iterator[Limit]:
        """Whole campaigns that are asked for, and types that are ruled out."""
        for limit in self._by_name:
            if limit.lapses:  # it is for everywhere, and so spares the zones that are excluded
                yield from _only_where(replace(limit, lapses=False), ~self._is_excluded)
            elif limit.low is not None or limit.items:
                yield limit

    def _ceilings(self) -> Iterator[Limit]:
        study, cap = self.study, phrase("the cap")
        # With whole zones a cap sets the size of a campaign, and so what a floor costs.
        is_lazy = not (study.whole_zones and (study.min_coverage or study.floors or study.locks))
        is_reached = not (study.counts_nets or study.smoothing[0]) and study.utility == "linear"
        if self.overall.cap < 1 or not study.counts_nets:
            overall = self._level(cap, Cap(coverage=self.overall.cap))
            yield replace(overall, is_lazy=is_lazy and not is_reached)
        yield from _joined(
            (self._level(cap, each) for each in study.caps), phrase("the caps"), is_lazy
        )
        locks = (
            self._level(phrase("the lock"), each) for each in study.locks if each.is_on_coverage
        )
        yield from _joined(
            (part for each in locks for part in self._in_campaigns(each)),
            phrase("the locks"),
            False,
        )

    def _whole_campaigns(self) -> Iterator[Limit]:
        supply = self.supply
        use = 100 * np.average(supply.use, weights=supply.nets_for_all[0])
        label = phrase(
            "one whole campaign in a zone, which brings use to {percent:.0f}%", percent=use
        )
        for year, room in (
            zip(supply.campaigns[:, None], supply.room, strict=True) if supply.per_bale else ()
        ):
            yield Limit(label, "share", np.arange(len(room)), year, high=room)

    def _level(self, noun: str, rule: Floor | Cap | Lock) -> Limit:
        zones, level = self.places.zones(rule), rule.coverage
        if level is None:
            values = self.timeline.latest[zones]
        else:
            values = self.places.by_zone(level, zones, is_share=True)
        low, high = (None if isinstance(rule, other) else values for other in (Cap, Floor))
        quantity: Quantity = "lock" if isinstance(rule, Lock) else "coverage"
        return self.places.limit(
            named(_at_level(noun, level), rule), quantity, rule, low=low, high=high
        )

    def _floor(self, rule: Floor) -> Iterator[Limit]:
        """A floor for everywhere spares the zones that are excluded."""
        limit = self._level(phrase("the floor"), rule)
        for part in [limit] if rule.between_campaigns else self._in_campaigns(limit):
            yield from _only_where(part, ~self._is_excluded) if rule.is_everywhere else [part]

    def _in_campaigns(self, limit: Limit) -> list[Limit]:
        """In each zone's own campaign years, and labelled so if it was asked of other years too."""
        cells = self._is_due[np.ix_(limit.years, limit.zones)]
        if cells.all():
            return [limit]
        if not cells.any():
            held = self.places.years[self._is_due[: self.supply.planned, limit.zones].any(axis=1)]
            raise InputError(_in_no_year(limit.label, held.tolist()))
        label = phrase("{limit} (in campaign years)", limit=limit.label)
        return list(_only_where(replace(limit, label=label, lapses=True), self._is_due))

    def _envelopes(self) -> Iterator[Limit]:
        for each in self.study.envelopes:
            noun, currency = named(phrase("the envelope"), each), self.study.budget.currency
            if each.interventions:
                noun = phrase("{limit} on {names:, }", limit=noun, names=each.interventions)
            limit = partial(self.places.limit, items=self.mix.paying_for(each))
            most, least = (
                amount_of(end or 0, each.unit, currency) for end in (each.at_most, each.at_least)
            )
            if each.at_most == each.at_least:
                label = phrase("{limit} of {amount}", limit=noun, amount=most)
                yield limit(label, each.unit, each, low=each.at_least, high=each.at_most)
                continue
            if each.at_most is not None:
                label = phrase("{limit} of at most {amount}", limit=noun, amount=most)
                yield limit(label, each.unit, each, high=each.at_most)
            if each.at_least is not None:
                label = phrase("{limit} of at least {amount}", limit=noun, amount=least)
                yield limit(label, each.unit, each, low=each.at_least)

    def _changes(self) -> Iterator[Limit]:
        """From each of a zone's campaigns to its next."""
        if (most := self.study.max_change) is None:
            return
        label = phrase("the limit on change of {points:.4g} points", points=100 * most)
        is_bound = self._is_due & ~self._is_excluded.any(axis=0)
        for years, zones in _calendars(is_bound):
            yield Limit(label, "change", zones, years, -most, most, self.timeline.before[zones])


def _in_no_year(limit: str, years: list[int]) -> str:
    if not years:
        return phrase(
            "Campaigns are in other zones, so {limit} would hold in no year.", limit=limit
        )
    return phrase(
        "Campaigns are in {years:, }, so {limit} would hold in no year.", years=years, limit=limit
    )


def _calendars(holds: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The years and the zones of each distinct column of `holds` [years, zones] that has any."""
    patterns, groups = np.unique(holds, axis=1, return_inverse=True)
    for number, pattern in enumerate(patterns.T):
        if pattern.any():
            yield np.flatnonzero(pattern), np.flatnonzero(groups.ravel() == number)


def _only_where(limit: Limit, holds: np.ndarray) -> Iterator[Limit]:
    """`limit`, whose bounds are by zone, in those of its cells where `holds` [years, zones]."""
    for years, zones in _calendars(holds[np.ix_(limit.years, limit.zones)]):
        low, high = (
            None if end is None else np.asarray(end)[zones] for end in (limit.low, limit.high)
        )
        yield replace(limit, years=limit.years[years], zones=limit.zones[zones], low=low, high=high)


def _joined(limits: Iterable[Limit], label: str, is_lazy: bool = True) -> list[Limit]:
    """The limits of one kind. Very many become one for each set of years, under `label`."""
    listed = [replace(limit, is_lazy=is_lazy) for limit in limits]
    if len(listed) <= MOST_APART:
        return listed
    alike = defaultdict(list)
    for limit in listed:
        alike[limit.years.tobytes(), limit.lapses].append(limit)

    def ends(group: list[Limit], end: str) -> np.ndarray | None:
        if getattr(group[0], end) is None:
            return None
        return np.concatenate(
            [np.broadcast_to(getattr(each, end), each.zones.shape) for each in group]
        )

    return [
        replace(
            group[0],
            label=phrase("{limit} (in campaign years)", limit=label) if group[0].lapses else label,
            zones=np.concatenate([each.zones for each in group]),
            low=ends(group, "low"),
            high=0.0 if group[0].quantity == "campaign" else ends(group, "high"),
        )
        for group in alike.values()
    ]


def _at_level(noun: str, level: float | str | None) -> str:
    if level is None:
        return phrase("{limit} at the latest coverage", limit=noun)
    if isinstance(level, str):
        return phrase("{limit} from {column!r}", limit=noun, column=level)
    return phrase("{limit} of {percent:.4g}%", limit=noun, percent=100 * level)
