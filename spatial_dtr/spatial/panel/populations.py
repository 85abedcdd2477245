"""Each zone's people in any year: the user's figures where given, and else grown from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from spatial_dtr.core.phrases import phrase

# Sub-Saharan Africa in 2021 to 2025: World Bank, World Development Indicators, SP.POP.GROW.
DEFAULT_GROWTH = 0.025
# A yearly rate outside these comes from a new census or a typing error, not from growth.
LEAST_GROWTH, MOST_GROWTH = -0.05, 0.10
_RECENT_YEARS = 10


class Projection(NamedTuple):
    """`people` [years, zones], not rounded, and a `note` on where they come from."""

    people: np.ndarray
    note: str


@dataclass(frozen=True, eq=False)
class Populations:
    """All the populations that the user gave. Every zone has at least one.

    Attributes:
        years: [years] consecutive calendar years.
        given: [zones, years] from the panel and the table of future values; NaN where not given.
        undated: [zones] from the zones table; NaN where not given.
        last_year: The last year of the history. Later values are projections.
    """

    years: np.ndarray
    given: np.ndarray
    undated: np.ndarray
    last_year: int

    @property
    def from_zones(self) -> np.ndarray:
        """[zones] true where the zones table stands in for a history without populations."""
        past = self.given[:, self.years <= self.last_year]
        return np.isnan(past).all(axis=1) & ~np.isnan(self.undated)

    def latest(self) -> np.ndarray:
        """[zones] the last value of the history as it stands, or a projection brought back."""
        people, since = self.base(self.last_year)
        brought_back = np.round(people * (1 + self._growth()[0]) ** (self.last_year - since))
        return np.where(since > self.last_year, brought_back, people)

    def until(self, year: int) -> Self:
        """A history that ends in `year`. Later figures stay only for zones with no other."""
        later = self.years > year
        has_other = ~np.isnan(self.given[:, ~later]).all(axis=1) | ~np.isnan(self.undated)
        given = np.where(has_other[:, None] & later, np.nan, self.given)
        return replace(self, given=given, last_year=year)

    def of_zones(self, kept: np.ndarray) -> Self:
        return replace(self, given=self.given[kept], undated=self.undated[kept])

    def projected(
        self, years: np.ndarray, growth: float | None = None, dated: int | None = None
    ) -> Projection:
        """The people of `years`: as given, or else the latest earlier value grown at one rate.

        Args:
            years: Calendar years, at least one.
            growth: The yearly rate, as 0.03 for 3%. By default the panel's own, if it has one.
            dated: The year of the zones table's populations; by default the history's last.
        """
        years, dated = np.asarray(years, int), self.last_year if dated is None else dated
        rate, why = self._growth() if growth is None else (growth, phrase("the rate that you set"))
        people, since = np.stack([self.base(year, dated) for year in years], axis=1)
        age, since = years[:, None] - since, since.astype(int)
        sentences = [_sources(years, since, rate, why)]
        if (self._dated_at(dated) & (since == dated)).any():
            sentences.append(
                phrase(
                    "Populations in the zones table have no year, and count as those of {year}.",
                    year=dated,
                )
            )
        if (age < 0).any():
            sentences.append(
                phrase("A zone with no earlier figure has its next one brought back at that rate.")
            )
        note = phrase("{sentences: }", sentences=sentences)
        return Projection(people * (1 + rate) ** age, note)

    def base(self, year: int, dated: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """[zones] the latest value up to `year`, or else the first after it, and its year."""
        dated = self.last_year if dated is None else dated
        years = np.append(self.years, dated)
        values = np.column_stack(
            [self.given, np.where(self._dated_at(dated), self.undated, np.nan)]
        )
        nearest_first = np.lexsort((np.abs(years - year), years > year))
        chosen = nearest_first[np.argmax(~np.isnan(values[:, nearest_first]), axis=1)]
        return values[np.arange(len(values)), chosen], years[chosen]

    def _dated_at(self, year: int) -> np.ndarray:
        """[zones] true where the zones table gives the population of `year`."""
        return self.from_zones & np.isnan(self.given[:, self.years == year]).all(axis=1)

    def _growth(self) -> tuple[float, str]:
        """The yearly rate, and the words for where it comes from."""
        known = np.flatnonzero(~np.isnan(self.given).all(axis=0))
        past = known[self.years[known] <= self.last_year]
        changes = self._changes(past[-_RECENT_YEARS:]) or self._changes(known)
        default = phrase("the World Bank's rate for sub-Saharan Africa")
        if not changes:
            return DEFAULT_GROWTH, default
        own = float(np.median(changes))
        if LEAST_GROWTH <= own <= MOST_GROWTH:
            return own, phrase("the rate in your data")
        return DEFAULT_GROWTH, phrase(
            "{default}, because the rate in your data, {rate:.1%}, is not believable",
            default=default,
            rate=own,
        )

    def _changes(self, positions: np.ndarray) -> list[float]:
        """The total's yearly change from each of those years to the next, over zones with both."""
        changes = []
        for first, second in pairwise(positions):
            pair = self.given[:, [first, second]]
            before, after = pair[~np.isnan(pair).any(axis=1)].sum(axis=0)
            if before > 0:
                changes.append((after / before) ** (1 / (second - first)) - 1)
        return changes


def shares_of(populations: Populations | None, zones: Sequence[int], year: int) -> np.ndarray:
    """Each of the `zones`' share of their people in `year`; equal if there are none."""
    people = np.zeros(len(zones))
    if populations is not None:
        people = populations.of_zones(np.asarray(zones)).base(year)[0]
    return people / people.sum() if people.any() else np.full(len(zones), 1 / len(zones))


def _sources(years: np.ndarray, since: np.ndarray, rate: float, why: str) -> str:
    """In words, from the year `since` [years, zones] on which each population rests."""
    grown = since != years[:, None]
    if not grown.any():
        return phrase("Populations for {years} are your own figures.", years=_span(years))
    growth = phrase(
        "those of {base}, changed by {rate:+.1%} a year ({why})",
        base=_span(since[grown]),
        rate=rate,
        why=why,
    )
    if grown.all():
        return phrase("Populations for {years} are {grown}.", years=_span(years), grown=growth)
    return phrase(
        "Populations for {years} are your own figures where given, and otherwise {grown}.",
        years=_span(years),
        grown=growth,
    )


def _span(years: np.ndarray) -> str:
    first, last = int(years.min()), int(years.max())
    return str(first) if first == last else phrase("{first} to {last}", first=first, last=last)
