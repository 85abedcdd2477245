"""Who gains and who loses between two plans of one country."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.allocation.packages import others_of
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.planning.judged_plan import JudgedPlan
from spatial_dtr.spatial.planning.mix_tables import NOTHING
from spatial_dtr.spatial.planning.study.schema import RULES
from spatial_dtr.spatial.planning.wording import called, listed

LEAST_CHANGE = 0.01  # in a share of people: any less is only rounding
LEAST_MOVE = 1e-3  # of a zone's own prevalence
# Plans that differ in nothing else make the same assumptions.
_CHOICES = dict.fromkeys(
    [
        *(key for key in RULES if key != "earlier_campaigns"),
        *("budget", "reserves", "coverage", "min_coverage", "max_coverage", "max_change"),
        *("objective", "policy", "whole_zones", "interventions", "weight_draws"),
    ],
    True,
)


@dataclass(frozen=True, eq=False)
class GainsAndLosses:
    """Every change is the second plan's figure less the first's, over the `years` that both have.

    Attributes:
        totals: The change in "cases", "deaths" and "cost", as far as both plans have them.
        losers: Each zone that loses anything: `zone_id`, `name`, the phrases `loses` and `gains`,
            the change in its number of `campaigns` and in its mean `prevalence`, and where known
            its `population` and its changes as in `totals`. Those that lose a campaign come
            first, and in each group the hardest hit.
        gainers: Likewise each zone that only gains, the best served first.
        others: Likewise the zones that get the same in both plans, and whether prevalence `moves`.
        is_spillover: Whether the plans assume the same, so that only neighbours move the `others`.
        caveats: What cannot be compared.
    """

    years: list[int]
    currency: str
    totals: dict[str, float]
    losers: pd.DataFrame
    gainers: pd.DataFrame
    others: pd.DataFrame
    is_spillover: bool
    caveats: list[str]


class _Side(NamedTuple):
    """One plan, in the years and zones that are compared. Its arrays are [years, zones]."""

    plan: JudgedPlan
    cells: tuple[np.ndarray, ...]

    def column(self, name: str) -> np.ndarray:
        return self.plan.table[name].to_numpy().reshape(self.plan.study.horizon, -1)[self.cells]

    @property
    def served(self) -> np.ndarray:
        return self.plan.funding.served[self.cells]

    def nets(self) -> tuple[np.ndarray, np.ndarray]:
        """The type that is bought, or "", and its effect."""
        funding, (_, zones) = self.plan.funding, self.cells
        supply = funding.program.supply
        bought = np.zeros((supply.planned, *supply.shape[1:]))
        bought[supply.campaigns] = funding.purchase
        kind, is_bought = bought.argmax(axis=2)[self.cells], bought.sum(axis=2) >= NOTHING
        names = np.where(is_bought[self.cells], np.array(supply.types)[kind], "")
        return names, supply.effects[zones, kind]

    def given(self, name: str) -> np.ndarray | None:
        """Whether that intervention is. None if it goes on as in the data, outside the plan."""
        funding = self.plan.funding
        if name in (names := others_of(funding.program).names):
            return funding.delivery[..., names.index(name)][self.cells] > 0
        return None if name in funding.problem.measures.by_name else self.served < 0


_Change = tuple[int, bool, str]  # the zone's number, whether it is a loss, and of what


def gains_and_losses(before: JudgedPlan, after: JudgedPlan) -> GainsAndLosses:
    """What changes from one plan to another. It reads only their tables and their funding."""
    plans = before, after
    years = np.intersect1d(before.problem.places.years, after.problem.places.years)
    ids = before.panel.ids.intersection(after.panel.ids, sort=False)[: None if years.size else 0]
    old, new = (
        _Side(x, np.ix_(years - x.problem.places.start, x.panel.ids.get_indexer(ids)))
        for x in plans
    )
    amounts = [key for key in ("cases", "deaths", "cost") if all(key in x.table for x in plans)]
    if before.study.budget.currency != after.study.budget.currency:
        amounts = [key for key in amounts if key != "cost"]
    zones = _by_zone(old, new, years, amounts).assign(zone_id=ids)
    is_loser, is_gainer = zones["loses"] != "", (zones["loses"] == "") & (zones["gains"] != "")
    harm = "cases" if "cases" in amounts else "prevalence"
    losers = zones[is_loser].sort_values(harm, ascending=False, kind="stable")
    assumed = [each.study.model_dump(exclude=_CHOICES | {"nets": {"type"}}) for each in plans]
    return GainsAndLosses(
        years.tolist(),
        after.study.budget.currency,
        {key: float(zones[key].sum()) for key in amounts if len(ids)},
        losers.sort_values("campaigns", key=lambda x: x >= 0, kind="stable", ignore_index=True),
        zones[is_gainer].sort_values(harm, kind="stable", ignore_index=True),
        zones[~is_loser & ~is_gainer].reset_index(drop=True),
        assumed[0] == assumed[1],
        list(_caveats(old, new, years, amounts)),
    )


def _by_zone(old: _Side, new: _Side, years: np.ndarray, amounts: list[str]) -> pd.DataFrame:
    span, count = max(len(years), 1), old.served.shape[1]
    changes = {key: (new.column(key) - old.column(key)).sum(axis=0) for key in amounts}
    was, now = (each.column("prevalence").sum(axis=0) / span for each in (old, new))
    columns = {"name": np.array(new.plan.panel.names, object)[new.cells[1].ravel()]}
    if people := [each for each in (new, old) if "population" in each.plan.table]:
        columns["population"] = people[0].column("population")[:1].sum(axis=0)
    counts_nets = old.plan.funding.counts_nets and new.plan.funding.counts_nets
    of_nets = _of_campaigns(old, new, years) if counts_nets else _of_coverage(old, new)
    said: dict[bool, list[list[str]]] = {x: [[] for _ in range(count)] for x in (True, False)}
    for zone, is_loss, what in (*of_nets, *_of_others(old, new, years)) if count else ():
        said[is_loss][zone].append(what)
    joined = cache(lambda parts: listed(parts) if parts else "")
    for key, is_loss in {"loses": True, "gains": False}.items():
        columns[key] = pd.Series([joined(tuple(each)) for each in said[is_loss]], dtype=object)
    held = [(each.served >= NOTHING).sum(axis=0) * counts_nets for each in (old, new)]
    moves = np.abs(now - was) > LEAST_MOVE * was
    return pd.DataFrame(
        columns
        | changes
        | {"campaigns": held[1] - held[0], "prevalence": now - was, "moves": moves}
    )


def _of_campaigns(old: _Side, new: _Side, years: np.ndarray) -> Iterator[_Change]:
    was, now = old.served, new.served
    (old_type, old_effect), (new_type, new_effect) = old.nets(), new.nets()
    has_types = len({*old_type.flat, *new_type.flat} - {""}) > 1
    is_whole = (was >= NOTHING) != (now >= NOTHING)
    for year, zone in zip(*np.nonzero(is_whole | (abs(now - was) >= LEAST_CHANGE)), strict=True):
        change = float(now[year, zone] - was[year, zone])
        kind = str((old_type if change < 0 else new_type)[year, zone]) if has_types else ""
        yield zone, change < 0, _campaign(int(years[year]), round(100 * abs(change)), kind)
    is_swapped = (old_type != new_type) & (old_type != "") & (new_type != "")
    for year, zone in zip(*np.nonzero(is_swapped), strict=True):
        is_loss, types = new_effect[year, zone] < old_effect[year, zone], (old_type, new_type)
        better, worse = (str(each[year, zone]) for each in types[:: 1 if is_loss else -1])
        yield zone, bool(is_loss), _better_nets(better, worse, int(years[year]))


@cache
def _campaign(year: int, percent: int, kind: str) -> str:
    if percent < 99:
        said = {"nets": called(kind or "nets"), "percent": percent, "year": year}
        return phrase("{nets} for {percent:.0f}% of its people in {year}", **said)
    if kind:
        return phrase("{name} in {years}", name=called(kind), years=year)
    return phrase("the campaign of {year}", year=year)


@cache
def _better_nets(better: str, worse: str, year: int) -> str:
    said = {"better": called(better), "worse": called(worse), "year": year}
    return phrase("{better} rather than {worse} in {year}", **said)


def _of_coverage(old: _Side, new: _Side) -> Iterator[_Change]:
    was, now = (each.column("coverage").mean(axis=0) for each in (old, new))
    for zone in np.flatnonzero(abs(now - was) >= LEAST_CHANGE).tolist():
        yield zone, now[zone] < was[zone], _coverage(round(100 * was[zone]), round(100 * now[zone]))


@cache
def _coverage(was: int, now: int) -> str:
    return phrase("coverage, from a mean of {was:.0f}% to {now:.0f}%", was=was, now=now)


def _of_others(old: _Side, new: _Side, years: np.ndarray) -> Iterator[_Change]:
    for name in _planned(old, new):
        was, now = old.given(name), new.given(name)
        if was is None or now is None:
            continue
        for is_loss, changed in {True: was & ~now, False: now & ~was}.items():
            patterns, which = np.unique(changed, axis=1, return_inverse=True)
            words = [_during(name, years, each) if each.any() else "" for each in patterns.T]
            for zone in np.flatnonzero(changed.any(axis=0)).tolist():
                yield zone, is_loss, words[which.flat[zone]]


def _during(name: str, years: np.ndarray, inside: np.ndarray) -> str:
    if inside.all():
        return called(name)
    return phrase("{name} in {years}", name=called(name), years=listed(years[inside].tolist()))


def _planned(*sides: _Side) -> list[str]:
    names = (others_of(each.plan.funding.program).names for each in sides)
    return list(dict.fromkeys(name for each in names for name in each))


def _caveats(old: _Side, new: _Side, years: np.ndarray, amounts: list[str]) -> Iterator[str]:
    plans = old.plan, new.plan
    if not old.served.size:
        yield phrase("The two plans have no year and zone in common, so they cannot be compared.")
        return
    if any(each.study.horizon > len(years) for each in plans):
        shared = listed(years.tolist())
        yield phrase("The plans differ in their years. This compares only {years}.", years=shared)
    if any(len(each.panel.ids) > old.served.shape[1] for each in plans):
        yield phrase("The plans differ in their zones. This compares only those in both.")
    if "cases" not in amounts:
        yield phrase("Cases and deaths cannot be compared without each zone's population.")
    if "cost" not in amounts and any(each.funding.counts_nets for each in plans):
        yield phrase("Costs cannot be compared unless both plans count them in one currency.")
    if outside := [x for x in _planned(old, new) if old.given(x) is None or new.given(x) is None]:
        yield phrase(
            "Changes in {names} are not listed: in one plan, that goes on as in the data and is "
            "not paid for.",
            names=listed([called(name) for name in outside]),
        )
