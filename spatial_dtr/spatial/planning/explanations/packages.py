"""Why a zone gets its package, in a plan that chooses among interventions."""

from dataclasses import dataclass

import numpy as np

from spatial_dtr.allocation.constraints import FUNDS, NETS, Limit
from spatial_dtr.allocation.others import Others
from spatial_dtr.allocation.packages import others_of
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.planning.alone import Alone
from spatial_dtr.spatial.planning.explanations.campaigns import OFF_CYCLE, WHOLE, Campaigns, Cell
from spatial_dtr.spatial.planning.explanations.value import averts, ran_out
from spatial_dtr.spatial.planning.funding import Funding
from spatial_dtr.spatial.planning.mix_tables import NOTHING
from spatial_dtr.spatial.planning.wording import called, listed, sentences


@dataclass(frozen=True, eq=False)
class ZonePackages:
    """What a zone gets or could get is valued beside the rest of its package."""

    funding: Funding
    alone: Alone

    def of_zone(self, zone: int) -> str:
        """What it gets, and then why it gets no nets, or else why not the best of the rest."""
        fixed, chosen = self._given(zone)
        due, lacks = np.flatnonzero(self.funding.program.supply.due[:, zone]).tolist(), None
        if NETS in self.funding.problem.study.interventions:
            missed = [n for n in due if self._served[n, zone] < NOTHING]
            lacks = self.of_campaign((missed[0], zone)) if missed else None if due else OFF_CYCLE
        if not (fixed or chosen):
            return sentences(lacks, self._best_other(zone)) or phrase(
                "The limits allow it nothing."
            )
        return sentences(self._gets(zone, fixed, chosen), lacks or self._best_other(zone))

    def of_campaign(self, cell: Cell) -> str:
        """Of one that is missed."""
        funding, limit = self.funding, self._campaigns.against_more[cell]
        year = int(funding.problem.places.years[funding.program.supply.campaigns[cell[0]]])
        if limit is not None and limit.quantity not in FUNDS:
            cause = phrase("it is ruled out by {limit}", limit=limit.label)
            in_cycle = funding.program.supply.cycles[:, cell[1]] == cell[0] + 1
            instead = funding.delivery[in_cycle, cell[1]].any(axis=0) & self._others.replace_nets
            if instead.any() and funding.program.full[cell].any():
                name = called(self._others.names[instead.argmax()])
                cause = phrase("{name} takes the place of nets", name=name)
            return phrase("No campaign in {year}: {cause}.", year=year, cause=cause)
        return self._without(phrase("campaign in {year}", year=year), self._of_nets[cell], limit)

    def _gets(self, zone: int, fixed: list[str], chosen: list[str]) -> str:
        what = listed([*chosen, *fixed])
        if not chosen or not self._average > 0:
            return phrase("Gets {what}.", what=what)
        value, cost = (each[zone] for each in self._of_chosen)
        merit = value / cost if cost else 0
        said = {"what": what, "averts": self._averts(merit)}
        if fixed:
            gets = phrase(
                "Gets {what}: for the money, spending on {chosen} {averts} the plan does on "
                "average.",
                chosen=listed(chosen),
                **said,
            )
        else:
            gets = phrase(
                "Gets {what}: for the money, this {averts} the plan does on average.", **said
            )
        if self._median_unfunded < merit < 0.95 * self._average:
            return sentences(gets, phrase("That still beats most of what is left unfunded."))
        return gets

    def _without(self, what: str, merit: float, limit: Limit | None) -> str:
        if not merit > 0:
            cause = phrase("the model expects no benefit from it there")
            return phrase("No {what}: {cause}.", what=what, cause=cause)
        if limit is None or not self._average > 0:
            cause = ran_out(limit) if limit else phrase("it adds little to the rest of the plan")
            return phrase("No {what}: {cause}.", what=what, cause=cause)
        return phrase(
            "No {what}, as {cause}: for the money, it {averts} the plan does on average.",
            what=what,
            cause=ran_out(limit),
            averts=self._averts(merit),
        )

    def _best_other(self, zone: int) -> str | None:
        merits = self._of_others[zone]
        if np.isnan(merits).all():
            return None
        number = int(np.nanargmax(merits))
        what = phrase("funds for {name}", name=called(self._others.names[number]))
        return self._without(what, merits[number], self._funds_against[zone, number])

    def _averts(self, merit: float) -> str:
        return averts(merit / self._average, self.funding.problem.objective)

    def _given(self, zone: int) -> tuple[list[str], list[str]]:
        """In words: what is promised or required, and what is chosen."""
        campaigns, types = self._campaigns, self.funding.program.supply.types
        found: list[tuple[str, Limit | None]] = []
        promised = []
        for n in np.flatnonzero(self._served[:, zone] >= NOTHING).tolist():
            if donors := campaigns.donors((n, zone)):
                promised.append(phrase("nets promised by {funders}", funders=donors))
            if (share := campaigns.bought[n, zone]) >= NOTHING:
                nets = called(types[self.funding.purchase[n, zone].argmax()])
                if share < WHOLE:
                    said = {"nets": nets, "percent": 100 * share}
                    nets = phrase("{nets} for {percent:.0f}% of its people", **said)
                found.append((nets, self._requires_nets[n, zone]))
        for number in np.flatnonzero(self.funding.delivery[:, zone].any(axis=0)):
            found.append((called(self._others.names[number]), self._requires[zone, number]))
        required = [
            phrase("{what} (required by {limit})", what=what, limit=limit.label)
            for what, limit in found
            if limit
        ]
        chosen = [what for what, limit in found if not limit]
        return list(dict.fromkeys([*promised, *required])), list(dict.fromkeys(chosen))

    @cached_property
    def _campaigns(self) -> Campaigns:
        return Campaigns(self.funding, {})

    @cached_property
    def _others(self) -> Others:
        return others_of(self.funding.program)

    @cached_property
    def _served(self) -> np.ndarray:
        return self.funding.served[self.funding.program.supply.campaigns]

    @cached_property
    def _requires_nets(self) -> np.ndarray:
        """[campaigns, zones] the zone's own limit, if any."""
        limits = self._campaigns.against_less
        own = [each if each and each.quantity not in FUNDS else None for each in limits.flat]
        return np.fromiter(own, object).reshape(limits.shape)

    @cached_property
    def _requires(self) -> np.ndarray:
        """[zones, interventions] the rule, if any."""
        found = np.full(self._others.coverage.shape, None)
        for rule in (each for each in self._others.rules if each.low is not None):
            found[self._others.cells(rule).any(axis=0)] = rule
        return found

    @cached_property
    def _planned(self) -> np.ndarray:
        return self.alone.burden(self.funding.purchase, self.funding.delivery)

    @cached_property
    def _of_chosen(self) -> tuple[np.ndarray, np.ndarray]:
        """[zones] the value and the cost of what no limit requires."""
        funding = self.funding
        purchase = funding.purchase * self._requires_nets.astype(bool)[..., None]
        delivery = funding.delivery * self._requires.astype(bool)
        cost = ((funding.purchase - purchase) * funding.unit_costs).sum(axis=(0, 2))
        cost += ((funding.delivery - delivery) * self._others.costs).sum(axis=(0, 2))
        return self.alone.burden(purchase, delivery) - self._planned, cost

    @cached_property
    def _average(self) -> float:
        value, cost = (each.sum() for each in self._of_chosen)
        return value / cost if cost else 0.0

    @cached_property
    def _median_unfunded(self) -> float:
        """For the money, among the campaigns that are missed and each zone's best other option."""
        merits = np.concatenate([self._of_nets.ravel(), np.fmax.reduce(self._of_others, axis=1)])
        return np.inf if np.isnan(merits).all() else float(np.nanmedian(merits))

    @cached_property
    def _of_nets(self) -> np.ndarray:
        """[campaigns, zones] for the money, a whole campaign where there is none."""
        funding, merits = self.funding, []
        whole = 2 * funding.program.halfway * (self._served < NOTHING)[..., None]
        for n, cost in enumerate((whole * funding.unit_costs).sum(axis=2)):
            purchase = funding.purchase + whole * (np.arange(len(whole)) == n)[:, None, None]
            merits.append(self._for_the_money(purchase, funding.delivery, cost))
        return np.array(merits)

    @cached_property
    def _additions(self) -> np.ndarray:
        """[planned years, zones, interventions] each that a zone lacks and could have as well."""
        others, given = self._others, self.funding.delivery > 0
        is_excluded = (given @ others.clashes) | given.any(axis=0)
        is_excluded |= np.outer(self._served.max(axis=0) >= NOTHING, others.replace_nets)
        return others.may & ~is_excluded

    @cached_property
    def _of_others(self) -> np.ndarray:
        """[zones, interventions] for the money; NaN where it cannot be added."""
        funding, merits = self.funding, []
        for is_it in np.eye(len(self._others.names)):
            added = self._additions * is_it
            cost = (added * self._others.costs).sum(axis=(0, 2))
            merits.append(self._for_the_money(funding.purchase, funding.delivery + added, cost))
        return np.column_stack(merits)

    @cached_property
    def _funds_against(self) -> np.ndarray:
        """[zones, interventions] the envelope, or else the budget, that cannot pay for it."""
        found, shape = np.full(self._others.coverage.shape, None), self._additions.shape
        for rows in sorted(self.funding.decided.rows, key=lambda rows: not rows.limit.budget):
            if rows.on_delivery is not None:
                costs = rows.on_delivery.toarray().reshape(-1, *shape) * self._additions
                slack = np.maximum(-rows.excess(self.funding.purchase), 0)
                found[(costs.sum(axis=1) > slack[:, None, None]).any(axis=0)] = rows.limit
        return found

    def _for_the_money(
        self, purchase: np.ndarray, delivery: np.ndarray, cost: np.ndarray
    ) -> np.ndarray:
        value = self._planned - self.alone.burden(purchase, delivery)
        return np.divide(value, cost, out=np.full(len(cost), np.nan), where=cost > 0)
