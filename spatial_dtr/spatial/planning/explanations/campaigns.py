"""Why a zone gets a campaign, part of one or none, in a plan of nets alone."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from spatial_dtr.allocation.constraints import FUNDS, Limit
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.planning.explanations.blocking import against_less, against_more
from spatial_dtr.spatial.planning.explanations.score_terms import ScoreTerms
from spatial_dtr.spatial.planning.explanations.value import averts, ran_out
from spatial_dtr.spatial.planning.funding import Funding
from spatial_dtr.spatial.planning.mix_tables import NOTHING
from spatial_dtr.spatial.planning.wording import called, listed, sentences

Cell = tuple[int, int]  # the numbers of a campaign and of a zone
OFF_CYCLE = phrase("Its cycle has no campaign in these years.")
WHOLE = 0.99  # of a campaign: whole bales seldom serve everyone
NOTABLE_USE = 0.15  # of the use that money adds in the average zone


@dataclass(frozen=True, eq=False)
class Campaigns:
    """Its arrays are [campaigns, zones].

    Attributes:
        worth: [years, zones] of protection: its "benefit", and its "score" if that decided.
        terms: Of the score, if that decided.
        ties: [zones] likewise.
    """

    funding: Funding
    worth: dict[str, np.ndarray]
    terms: ScoreTerms | None = None
    ties: np.ndarray | None = None

    def of_zone(self, zone: int) -> str:
        """Of its first campaign, and where nets are counted, what it gets later."""
        due = np.flatnonzero(self.funding.program.supply.due[:, zone]).tolist()
        if not due:
            return OFF_CYCLE
        later = due[1:] if self.funding.counts_nets else []
        held = [self._years[n] for n in later if self._served[n, zone] >= NOTHING]
        missed = [self._years[n] for n in later if self._served[n, zone] < NOTHING]
        return sentences(
            self.of_campaign((due[0], zone)),
            phrase("It gets nets in {years}.", years=listed(held)) if held else None,
            phrase("It gets none in {years}.", years=listed(missed)) if missed else None,
        )

    def of_campaign(self, cell: Cell) -> str:
        more, less = self.against_more[cell], self.against_less[cell]
        if self._served[cell] < NOTHING:
            return self._left_out(cell, more)
        what = self._what(cell)
        if self.bought[cell] < NOTHING:
            return phrase(
                "Gets {what}, promised by {funders}.", what=what, funders=self.donors(cell)
            )
        if less is not None and less.quantity not in FUNDS:
            required = phrase("Gets {what}, as {limit} requires.", what=what, limit=less.label)
            if more is None or more.quantity not in FUNDS:
                return required
            said = {"cause": ran_out(more), "merit": self._merit(cell)}
            return sentences(required, phrase("It gets no more because {cause}: {merit}.", **said))
        for note in self._notes(cell, more, less):
            what = phrase("{what}, {note}", what=what, note=note)
        chosen = phrase("Gets {what}: {merit}.", what=what, merit=self._merit(cell))
        return sentences(chosen, self._terms_of(cell, in_favour=True))

    def _left_out(self, cell: Cell, limit: Limit | None) -> str:
        year, merits = self._years[cell[0]], self._merits
        if limit is not None and limit.quantity not in FUNDS:
            cause = phrase("it is ruled out by {limit}", limit=limit.label)
        elif "score" in merits and merits["score"][cell] == 0:
            cause = phrase("it has no malaria to speak of, so it is served last")
        elif limit is None or merits["benefit"][cell] <= 0:
            cause = phrase("the model expects no benefit from more nets there")
        else:
            said = {"year": year, "cause": ran_out(limit), "merit": self._merit(cell)}
            if self._is_tie(cell):
                lead = phrase("Narrowly left out in {year}, as {cause}: {merit}.", **said)
            else:
                lead = phrase("Left out in {year}, as {cause}: {merit}.", **said)
            return sentences(lead, self._terms_of(cell, in_favour=False))
        return phrase("Left out in {year}: {cause}.", year=year, cause=cause)

    def _terms_of(self, cell: Cell, in_favour: bool) -> str | None:
        """What its rank comes from: its score, and how much use of nets money adds there."""
        if not self.terms:
            return None
        excess, use = self._added_use[cell] - 1, None
        if in_favour and excess > NOTABLE_USE:
            use = phrase(
                "Given its costs and its older nets, money adds {percent:.0f}% more use there "
                "than on average.",
                percent=100 * excess,
            )
        elif not in_favour and excess < -NOTABLE_USE:
            use = phrase(
                "Given its costs and its older nets, money adds {percent:.0f}% less use there "
                "than on average.",
                percent=-100 * excess,
            )
        return sentences(self.terms.sentence(cell[1], in_favour), use) or None

    def _what(self, cell: Cell) -> str:
        funding, year = self.funding, self._years[cell[0]]
        if not funding.counts_nets:
            percent = 100 * self._served[cell]
            return phrase("{percent:.0f}% coverage in {year}", percent=percent, year=year)
        types, nets = funding.program.supply.types, called("nets")
        if len(types) > 1 and self.bought[cell] >= NOTHING:
            nets = called(types[funding.purchase[cell].argmax()])
        elif self._served[cell] >= WHOLE:
            return phrase("a campaign in {year}", year=year)
        if self._served[cell] >= WHOLE:
            return phrase("{name} in {years}", name=nets, years=year)
        said = {"nets": nets, "percent": 100 * self._served[cell], "year": year}
        return phrase("{nets} for {percent:.0f}% of its people in {year}", **said)

    def _notes(self, cell: Cell, more: Limit | None, less: Limit | None) -> list[str]:
        """What else than its merit bears on what a zone gets."""
        notes, zone = [], cell[1]
        if donors := self.donors(cell):
            notes.append(phrase("partly promised by {funders}", funders=donors))
        if tied := [name for name, share in self._tied_money.items() if share[zone] > 0]:
            notes.append(phrase("with money set aside by {funders}", funders=listed(tied)))
        if less is not None:
            notes.append(phrase("to help meet {limit}", limit=less.label))
        if more is not None and more.quantity not in (*FUNDS, "share"):
            notes.append(phrase("all that {limit} allows", limit=more.label))
        if self._is_tie(cell):
            notes.append(phrase("by a narrow margin"))
        return notes

    def _merit(self, cell: Cell) -> str:
        ranks, is_open = self._ranks, self._is_open[cell[0]]
        total = (self._is_open if self.funding.counts_nets else is_open).sum()
        said = {"rank": int(ranks[cell]), "total": int(total)}
        if "score" in self.worth:
            rank = phrase("it ranks {rank:,} of {total:,} in priority", **said)
        else:
            rank = phrase("it ranks {rank:,} of {total:,} in value for money", **said)
        if not (average := self._average_benefit[cell[0]]) > 0:
            return rank
        value = averts(self._merits["benefit"][cell] / average, self.funding.problem.objective)
        return phrase(
            "{rank}, and money spent there {averts} in the average zone", rank=rank, averts=value
        )

    def donors(self, cell: Cell) -> str:
        """Who has promised nets for it, or ""."""
        year = self.funding.program.supply.campaigns[cell[0]]
        promised = self.funding.gap.promised if self.funding.counts_nets else {}
        names = [name for name, amounts in promised.items() if amounts[0, year, cell[1]] > 0]
        return listed(names) if names else ""

    def _is_tie(self, cell: Cell) -> bool:
        """A tie is the zone's, so it says nothing of one campaign among several."""
        supply = self.funding.program.supply
        is_alone = not self.funding.counts_nets or supply.due[:, cell[1]].sum() == 1
        return self.ties is not None and bool(self.ties[cell[1]] and is_alone)

    @cached_property
    def against_more(self) -> np.ndarray:
        return against_more(self.funding.decided, self.funding.purchase)

    @cached_property
    def against_less(self) -> np.ndarray:
        return against_less(self.funding.decided, self.funding.purchase)

    @cached_property
    def bought(self) -> np.ndarray:
        return self.funding.purchase.sum(axis=2)

    @cached_property
    def _served(self) -> np.ndarray:
        return self.funding.served[self.funding.program.supply.campaigns]

    @cached_property
    def _years(self) -> list[int]:
        return self.funding.problem.places.years[self.funding.program.supply.campaigns].tolist()

    @cached_property
    def _tied_money(self) -> dict[str, np.ndarray]:
        """By funder, its share [zones] of what nets cost."""
        tied = self.funding.problem.study.tied_funders
        return {each.name: self.funding.gap.shares[each.name][:, 0] for each in tied}

    @cached_property
    def _is_open(self) -> np.ndarray:
        return (self.funding.decided.full[..., 0] > 0) | (self.bought > 0)

    @cached_property
    def _merits(self) -> dict[str, np.ndarray]:
        """For the money, in the best type of net. The "use" counts every person alike."""
        program, costs = self.funding.program, self.funding.unit_costs
        supply = program.supply.at(program.halfway)
        worth = self.worth | {"use": np.broadcast_to(program.people, self.worth["benefit"].shape)}
        return {name: (supply.gain(each) / costs).max(axis=2) for name, each in worth.items()}

    @cached_property
    def _average_benefit(self) -> np.ndarray:
        return self._average("benefit")

    @cached_property
    def _added_use(self) -> np.ndarray:
        """For the money, against the average zone."""
        use, average = self._merits["use"], self._average("use")[:, None]
        is_compared = self.funding.counts_nets & (average > 0)
        return np.divide(use, average, np.ones_like(use), where=is_compared)

    def _average(self, merit: str) -> np.ndarray:
        """[campaigns] over the zones that each is open to."""
        is_open = self._is_open
        return (self._merits[merit] * is_open).sum(axis=1) / is_open.sum(axis=1).clip(1)

    @cached_property
    def _ranks(self) -> np.ndarray:
        """By what decided. Campaigns compete only where one budget pays for them all."""
        merit = self._merits.get("score", self._merits["benefit"])
        axis = None if self.funding.counts_nets else 1
        ranks = rankdata(np.where(self._is_open, -merit, np.inf), "min", axis=axis)
        return ranks.reshape(merit.shape)
