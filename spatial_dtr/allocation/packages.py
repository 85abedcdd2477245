"""Every package that a zone could get in each of its cycles, as the columns of one program."""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from spatial_dtr.allocation.constraints import FUNDS
from spatial_dtr.allocation.others import Others
from spatial_dtr.allocation.program import AllocationProgram
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import phrase

MAX_COLUMNS = 20_000_000


class Package(NamedTuple):
    """A whole campaign of one `type` of net, or none, and which others go with it.

    Those are `first` until the cycle is `change` years old, and `then` from there on.
    """

    type: int
    has_nets: bool
    first: tuple[bool, ...]
    then: tuple[bool, ...]
    change: int = 0

    def only(self, kept: np.ndarray) -> "Package":
        """With none of the others but those `kept` [interventions]."""
        first, then = (
            tuple(np.logical_and(each, kept).tolist()) for each in (self.first, self.then)
        )
        return Package(self.type, self.has_nets, first, then, self.change * (first != then))

    def without_nets(self) -> "Package":
        return self._replace(type=0, has_nets=False)


@dataclass(frozen=True, eq=False)
class Packages:
    """The columns [columns] are sorted by `block`, which is one cycle of one zone.

    Attributes:
        kind: Each column's place among the `kinds` of package.
        shares: [columns] the share of the zone's people that its campaign serves.
        deliveries: [flat delivery, columns]
    """

    program: AllocationProgram
    kinds: list[Package]
    kind: np.ndarray
    cycle: np.ndarray
    zone: np.ndarray
    shares: np.ndarray
    deliveries: sparse.csc_array

    @classmethod
    def of(cls, program: AllocationProgram) -> Self:
        kinds, cycles = _kinds(program), np.unique(program.supply.cycles)
        if len(kinds) * len(cycles) * len(program.people) > MAX_COLUMNS:
            raise InputError(
                phrase(
                    "Each zone has {count:,} packages to choose from, which is too many. List "
                    "fewer interventions, or give one budget for all the years.",
                    count=len(kinds),
                )
            )
        found = [
            (number, cycle, *_possible(program, package, cycle))
            for cycle in cycles
            for number, package in enumerate(kinds)
        ]
        numbers, in_cycle, zones, shares, deliveries = zip(*found, strict=True)
        kind, cycle = (np.repeat(each, list(map(len, zones))) for each in (numbers, in_cycle))
        zone = np.concatenate(zones)
        order = np.lexsort((zone, cycle))
        columns = (each[order] for each in (kind, cycle, zone, np.concatenate(shares)))
        matrix = sparse.hstack(deliveries, "csc")[:, order]
        return cls(program, kinds, *columns, deliveries=matrix)  # type: ignore[misc]

    def among(self, is_kept: np.ndarray) -> Self:
        """With only the columns where `is_kept` [columns] is true."""
        if is_kept.all():
            return self
        kept = {key: getattr(self, key)[is_kept] for key in ("kind", "cycle", "zone", "shares")}
        return replace(self, **kept, deliveries=self.deliveries[:, is_kept])

    @cached_property
    def block(self) -> np.ndarray:
        """[columns] numbered from 0."""
        return np.unique(self.cycle * len(self.program.people) + self.zone, return_inverse=True)[1]

    def gain(self, values: np.ndarray, weights: np.ndarray) -> float:
        """The value of `weights` [columns] over that of each block's first and plainest package."""
        return float(values @ weights - values[np.diff(self.block, prepend=-1) > 0].sum())

    def gap(self, values: np.ndarray, weights: np.ndarray, bound: float) -> float:
        """How far `weights` fall short of a `bound` on the value, as a share of their `gain`."""
        gain = self.gain(values, weights)
        return float(max(bound - values @ weights, 0) / gain) if gain > 0 else 0.0

    @cached_property
    def types(self) -> np.ndarray:
        """[columns] of net."""
        return np.array([package.type for package in self.kinds])[self.kind]

    @cached_property
    def group(self) -> np.ndarray:
        """[columns] numbers shared by those of a block that differ only in their nets."""
        others = self.alike([package.without_nets() for package in self.kinds])[1]
        return self.block * len(self.kinds) + others

    @cached_property
    def purchases(self) -> sparse.csc_array:
        """[flat purchase, columns]"""
        shape, columns = self.program.supply.shape, np.flatnonzero(self.shares)
        cells = self.cycle[columns] - 1, self.zone[columns], self.types[columns]
        entries = self.shares[columns], (np.ravel_multi_index(cells, shape), columns)
        return sparse.csc_array(entries, (np.prod(shape), len(self.kind)))

    @cached_property
    def costs(self) -> np.ndarray:
        """[columns]"""
        return self.total(self.program.supply.costs, others_of(self.program).costs)

    def total(self, of_purchase: np.ndarray, of_delivery: np.ndarray) -> np.ndarray:
        """[columns] the sum of values that are given for each purchase and each delivery."""
        return of_purchase.ravel() @ self.purchases + of_delivery.ravel() @ self.deliveries

    def alike(self, parts: list[Package]) -> tuple[list[Package], np.ndarray]:
        """The distinct ones among a part of each kind, and each column's place among them."""
        places = {part: place for place, part in enumerate(dict.fromkeys(parts))}
        return list(places), np.array([places[part] for part in parts])[self.kind]

    def chosen(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The purchase and the delivery that `weights` [columns] make."""
        purchase = (self.purchases @ weights).reshape(self.program.supply.shape)
        return purchase, (self.deliveries @ weights).reshape(others_of(self.program).costs.shape)

    def everywhere(
        self, package: Package, cycle: int, purchase: np.ndarray, delivery: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """That plan, with `package` in every zone for that `cycle`."""
        purchase, inside = purchase.copy(), (self.program.supply.cycles == cycle)[..., None]
        if cycle:
            purchase[cycle - 1] = 0
            purchase[cycle - 1, :, package.type] = _share(self.program, package, cycle)
        return purchase, np.where(inside, _delivery(self.program, package, cycle)[0], delivery)


def others_of(program: AllocationProgram) -> Others:
    """The program's, or an empty set of them."""
    nothing = np.zeros((program.supply.planned, len(program.people), 0))
    return program.others or Others(
        [], nothing, nothing[0], [], np.zeros((0, 0), bool), np.zeros(0, bool)
    )


def _kinds(program: AllocationProgram) -> list[Package]:
    """The others hold for a whole cycle. Where money is limited by year, they may change once."""
    supply, others = program.supply, others_of(program)
    choices = [(False, True)[: 1 + each] for each in others.may.max(axis=(0, 1)).tolist()]
    sets = [each for each in product(*choices) if not others.clashing(np.array(each, bool))]
    spans = [(each, each, 0) for each in sets]
    if any(each.quantity in FUNDS and len(each.years) < supply.planned for each in program.limits):
        changes = range(1, supply.years_into_cycle.max() + 1)
        spans += [(a, b, change) for a, b in product(sets, sets) if a != b for change in changes]
    nets = [(kind, True) for kind in range(len(supply.types))]
    return [
        Package(kind, has_nets, *span)
        for span in spans
        for kind, has_nets in [
            (0, False),
            *nets * (not np.any(np.logical_and(span[:2], others.replace_nets))),
        ]
    ]


def _share(program: AllocationProgram, package: Package, cycle: int) -> np.ndarray:
    """[zones] of its people that the package's campaign serves."""
    supply = program.supply
    if not cycle:
        return np.zeros(len(program.people))
    is_open = program.cap[supply.campaigns[cycle - 1]] > 0
    most = program.full[cycle - 1, :, 0] if program.whole_zones else supply.room[cycle - 1]
    return package.has_nets * most * is_open


def _delivery(
    program: AllocationProgram, package: Package, cycle: int
) -> tuple[np.ndarray, np.ndarray]:
    """In every zone's `cycle`: what the rules leave of the package, and what it asked for."""
    supply, others = program.supply, others_of(program)
    is_early = (supply.years_into_cycle < package.change)[..., None]
    inside = (supply.cycles == cycle)[..., None]
    wanted = inside & np.where(is_early, package.first, package.then).astype(bool)
    return (wanted & others.may) | (inside & others.must), wanted


def _possible(
    program: AllocationProgram, package: Package, cycle: int
) -> tuple[np.ndarray, np.ndarray, sparse.csc_array]:
    """The zones that can have the package, their shares, and their deliveries as columns."""
    supply, others = program.supply, others_of(program)
    (delivery, wanted), share = _delivery(program, package, cycle), _share(program, package, cycle)
    is_possible = (supply.cycles == cycle).sum(axis=0) > package.change
    is_possible &= ~others.clashing(delivery).any(axis=0)
    # One that asks for what a zone can never have is the same as another, which does not.
    is_possible &= ~(wanted.any(axis=0) & ~(wanted & others.may).any(axis=0)).any(axis=1)
    if package.has_nets:
        is_possible &= (share > 0) & ~(delivery & others.replace_nets).any(axis=(0, 2))
    zones = np.flatnonzero(is_possible)
    year, column, item = np.nonzero(delivery[:, zones])
    rows = np.ravel_multi_index((year, zones[column], item), delivery.shape) if item.size else item
    matrix = sparse.csc_array((np.ones(len(rows)), (rows, column)), (delivery.size, len(zones)))
    return zones, share[zones], matrix
