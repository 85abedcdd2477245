"""The years between the data and the plan, and the nets that they leave behind."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from spatial_dtr.allocation.supply import share_kept
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import hinted, phrase, reworded
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.panel.rows import interpolate
from spatial_dtr.spatial.planning.places import Places
from spatial_dtr.spatial.planning.study.schema import Study

CYCLE = 3  # years from one campaign to the next
MAX_GAP = 20  # years between the data and the plan
OLDEST = 60  # years, by which no net is left


def first_year(panel: Panel, start: int | None) -> int:
    """`start`, or else the year after the data. Coverage for years to come is not data."""
    last = int(panel.years[-1])
    if start is None:
        return max(min(last + panel.later_coverage.shape[1], date.today().year - 1), last) + 1
    if not last < start <= last + MAX_GAP + 1:
        raise InputError(
            reworded(
                f"start is {start}, but malaria is measured up to {last}. Give a year from "
                f"{last + 1} to {last + MAX_GAP + 1}.",
                phrase(
                    "Malaria is measured up to {last}. Give a first year from {low} to {high}.",
                    last=last,
                    low=last + 1,
                    high=last + MAX_GAP + 1,
                ),
            )
        )
    return start


@dataclass(frozen=True, eq=False)
class Timeline:
    """Coverage without the plan, from the year after the last prevalence on.

    Attributes:
        between: [years, zones] in the years before the plan. They cost it nothing.
        left: [years, zones] from the plan's first year on, as those nets wear out.
        before: [zones] in the year before the plan.
        latest: [zones] in the last year before the plan for which it is known.
        assumptions: What `between` rests on, in sentences.
    """

    between: np.ndarray
    left: np.ndarray
    before: np.ndarray
    latest: np.ndarray
    assumptions: tuple[str, ...]

    @classmethod
    def of(cls, study: Study, places: Places, use: np.ndarray) -> Self:
        """`use` [zones] is coverage just after a campaign."""
        panel, start = places.panel, int(places.years[0])
        last, zones = int(panel.years[-1]), np.arange(len(panel.ids))
        years = np.arange(last, start + study.horizon + CYCLE)[:, None]
        known = np.hstack([panel.coverage, panel.later_coverage[:, : start - last - 1]])
        known_until = last + (~np.isnan(known[:, len(panel.years) - 1 :])).cumsum(axis=1).argmax(1)
        known, at = interpolate(known), known_until - panel.years[0]
        recent = np.mean([known[zones, np.maximum(at - back, 0)] for back in range(CYCLE)], axis=0)
        campaigns = _earlier_campaigns(study, places)

        # The recent level holds until the plan, or until the next campaign that is listed.
        held_until, age = np.full(len(zones), start - 1), np.full(len(zones), -1)
        for year, share in campaigns:
            is_later = (share > 0) & (year > known_until)
            held_until = np.where(is_later, np.minimum(held_until, year - 1), held_until)
            age = np.where((share > 0) & ~is_later, known_until - year, age)
        is_held = held_until > known_until
        level, age = np.where(is_held, recent, known[zones, at]), np.where(is_held, -1, age)
        path = level * _still_in_use(np.maximum(years - held_until, 0), age, study.nets.half_life)
        reported = known.T[np.minimum(years[:, 0] - panel.years[0], known.shape[1] - 1)]
        path = np.where(years <= known_until, reported, path)
        for year, share in campaigns:
            fresh = use * share_kept(years - year, study.nets.half_life) * (years >= year)
            path = path + share * (year > known_until) * np.maximum(fresh - path, 0)

        simulated = [year for year, share in campaigns if (share * (year > known_until)).any()]
        said = _assumptions(last, start, known_until, held_until, recent, simulated, panel)
        return cls(
            path[1 : start - last],
            path[start - last :],
            path[start - last - 1],
            known[zones, at],
            said,
        )


def _earlier_campaigns(study: Study, places: Places) -> list[tuple[int, np.ndarray]]:
    """Each one's year and the share [zones] that it served, the oldest first."""
    count, previous = len(places.panel.ids), study.campaigns.previous
    found = {} if previous is None else {previous: np.ones(count)}
    for each in study.earlier_campaigns:
        for year in each.years:
            found.setdefault(year, np.zeros(count))[places.zones(each)] = each.share
    if late := [year for year in found if year >= places.years[0]]:
        raise InputError(
            hinted(
                phrase(
                    "A campaign in {year} is not before the plan, which starts in {first}.",
                    year=late[0],
                    first=places.years[0],
                ),
                "Set `start`, or list the nets under [[funders]].",
            )
        )
    return sorted(found.items())


def _still_in_use(after: np.ndarray, age: np.ndarray, half_life: float) -> np.ndarray:
    """[years, zones] the share of coverage that is left so many years `after`.

    Where the nets' `age` [zones] is -1 they are of every age, as under a steady supply.
    """
    steady = share_kept(np.arange(OLDEST) + np.arange(after.max() + 1)[:, None], half_life).sum(1)
    at_first = share_kept(age, half_life)
    of_one_age = np.where(after > 0, share_kept(age + after, half_life) / (at_first + 1e-300), 1)
    return np.where(age < 0, steady[after] / steady[0], of_one_age)


def _assumptions(
    last: int,
    start: int,
    known_until: np.ndarray,
    held_until: np.ndarray,
    recent: np.ndarray,
    campaigns: list[int],
    panel: Panel,
) -> tuple[str, ...]:
    if start == last + 1:
        return ()
    said = [
        phrase(
            "Malaria is measured up to {last}, so the model simulates {period} before the plan. "
            "Those years cost it nothing and are in none of its figures, but they widen its "
            "intervals.",
            last=last,
            period=_period(last + 1, start - 1),
        )
    ]
    if known_until.max() > last:
        period = _period(last + 1, known_until.max())
        said.append(phrase("The coverage given for {period} was used.", period=period))
    if (is_held := held_until > known_until).any():
        people = np.ones(len(recent)) if panel.population is None else panel.population + 1e-9
        said.append(
            phrase(
                "In {period}, coverage that is not known was held at each zone's mean of its last "
                "three known years: {percent:.0f}% on average.",
                period=_period(known_until[is_held].min() + 1, held_until[is_held].max()),
                percent=100 * np.average(recent[is_held], weights=people[is_held]),
            )
        )
    if campaigns:
        said.append(
            phrase(
                "The campaigns listed for {years:, } were simulated, and their nets wear out.",
                years=campaigns,
            )
        )
    return tuple(said)


def _period(first: int, last: int) -> str:
    return str(first) if first == last else phrase("{first} to {last}", first=first, last=last)
