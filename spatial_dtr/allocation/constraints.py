"""Limits on a plan, as labelled linear rows. Every solver and the one check read these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from spatial_dtr.allocation.supply import Supply

Quantity = Literal[
    "coverage", "lock", "change", "campaign", "share", "mean coverage", "money", "nets", "delivery"
]
NETS = "nets"  # among the names of interventions
BOUNDS = "coverage", "lock", "campaign"  # each is on one zone in one year
FUNDS = "mean coverage", "money", "nets"
ON_COVERAGE = "coverage", "lock", "change", "mean coverage"
TOLERANCE = 1e-8  # in units of coverage, or as a share of a fund


@dataclass(frozen=True, eq=False)
class Limit:
    """Bounds on a quantity. One of the `FUNDS` is taken over all the zones and years together.

    The others hold for each zone and year, and their bounds may be [zones]. A change is since the
    campaign before, or else since the coverage `before` [zones] the plan. A "share" is of the
    people whom a campaign serves, and a "campaign" is the same for each type of net. A "delivery"
    is of interventions other than nets.

    With `items`, it is only on the interventions or the types of net that are named there, and
    money for each is counted only in the zones that it maps to.
    """

    label: str
    quantity: Quantity
    zones: np.ndarray  # their numbers
    years: np.ndarray
    low: np.ndarray | float | None = None
    high: np.ndarray | float | None = None
    before: np.ndarray | None = None
    budget: str | None = None  # the label of the budget, if any, whose amount is part of `high`
    from_others: float = 0.0  # the rest of `high`: other funders' money, less any reserves
    lapses: bool = False  # it was asked of all years, and holds only in those of campaigns
    spent_in_full: bool = False  # a year's whole budget, which is spent as far as bounds allow
    is_lazy: bool = False  # a solver is given it only once an answer without it breaks it
    items: Mapping[str, np.ndarray] | None = None


class LimitRows(NamedTuple):
    """matrix @ purchase <= bound, with the purchase flat."""

    limit: Limit
    matrix: sparse.csr_array
    bound: np.ndarray
    zones: np.ndarray | None  # of each row, unless it is of a fund
    years: np.ndarray | None  # likewise
    unit: float  # how many dollars or nets a 1 in these rows stands for
    on_delivery: sparse.csr_array | None = None  # what a flat delivery would add to each row

    def excess(self, purchase: np.ndarray) -> np.ndarray:
        return self.matrix @ purchase.ravel() - self.bound

    def tightened(self, supply: Supply, past: int) -> "LimitRows":
        """With a margin for rounding down to bales, in all campaigns but the first `past`."""
        if (self.matrix.data >= 0).all():  # rounding down can only lower these rows
            return self
        ahead = np.broadcast_to(np.arange(supply.shape[0])[:, None, None] >= past, supply.shape)
        later = self.matrix @ sparse.diags_array(1.0 * ahead.ravel())
        return self._replace(bound=self.bound - _rounding(-later, supply))


def stacked(rows: Sequence[LimitRows], size: int) -> tuple[sparse.csr_array, np.ndarray]:
    """One matrix [rows, size] and one bound [rows] for all of `rows`."""
    matrix = sparse.vstack([sparse.csr_array((0, size)), *(each.matrix for each in rows)], "csr")
    return matrix, np.concatenate([[], *(each.bound for each in rows)])


def bound_on_coverage(
    limits: Sequence[Limit], shape: tuple[int, ...], end: Literal["low", "high"]
) -> np.ndarray:
    """[years, zones] the tightest `end` of the limits on single zones. An exclusion counts as 0."""
    tighter, bound = (np.maximum, np.zeros(shape)) if end == "low" else (np.minimum, np.ones(shape))
    for limit in limits:
        is_bound = limit.quantity in BOUNDS and not limit.items
        if is_bound and (values := getattr(limit, end)) is not None:
            cells = np.ix_(limit.years, limit.zones)
            tighter.at(bound, cells, np.broadcast_to(values, bound[cells].shape))
    return bound


def cap_under(limits: Sequence[Limit], supply: Supply) -> np.ndarray:
    """[years, zones] the lowest of the caps and locks, and 0 in a campaign that is excluded."""
    on_coverage = [limit for limit in limits if limit.quantity != "campaign"]
    cap = bound_on_coverage(on_coverage, supply.old.shape, "high")
    cap[supply.campaigns] = bound_on_coverage(limits, cap.shape, "high")[supply.campaigns]
    return cap


def paid_for(limit: Limit, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """[years, zones] 1 where a fund counts that intervention."""
    inside = np.zeros(shape)
    zones = limit.zones if limit.items is None else limit.items.get(name, limit.zones[:0])
    inside[np.ix_(limit.years, np.asarray(zones, int))] = 1
    return inside


def compile_rows(
    limit: Limit,
    supply: Supply,
    people: np.ndarray,
    cap: np.ndarray,
    other_costs: np.ndarray | None = None,
    delivery: np.ndarray | None = None,
) -> LimitRows:
    """`other_costs` are of the deliveries that the limit counts. Any `delivery` is paid first."""
    matrix, constant, unit = (_fund if limit.quantity in FUNDS else _by_zone)(limit, supply, people)
    years, zones = _cells_of_rows(limit, supply)
    parts, on_delivery = [], None
    if other_costs is not None:
        signs = [sign for sign, bound in ((-1, limit.low), (1, limit.high)) if bound is not None]
        on_delivery = sparse.csr_array(np.outer(signs, other_costs / unit))
        constant = constant + (0 if delivery is None else np.sum(other_costs * delivery) / unit)
    for sign, bound in ((-1, limit.low), (1, limit.high)):
        if bound is not None:
            signed = sign * matrix
            room = sign * (np.resize(bound, len(constant)) / unit - constant)
            room += _leeway(limit, signed, sign, supply, cap)
            if limit.quantity in ("coverage", "lock", "mean coverage") and sign == 1:
                # Nets that are in use cannot be taken back.
                room = np.maximum(room, _unbought(limit, supply, people) - constant)
            entries, can_fail = signed.tocoo(), room < -TOLERANCE
            can_fail[entries.row[entries.data > 0]] = True
            can_fail |= on_delivery is not None
            parts.append((signed[can_fail], room[can_fail], zones[can_fail], years[can_fail]))
    matrices, bounds, *places = zip(*parts, strict=True)
    where, when = (None if limit.quantity in FUNDS else np.concatenate(each) for each in places)
    return LimitRows(
        limit,
        sparse.vstack(matrices, "csr"),
        np.concatenate(bounds),
        where,
        when,
        unit,
        on_delivery,
    )


def _cells_of_rows(limit: Limit, supply: Supply) -> tuple[np.ndarray, np.ndarray]:
    """The year and the zone of each row. The one row of a fund has the first of each."""
    if limit.quantity in FUNDS:
        return limit.years[:1], limit.zones[:1]
    is_bought = limit.quantity in ("campaign", "share")
    years = np.intersect1d(limit.years, supply.campaigns) if is_bought else limit.years
    each = len(_types(limit, supply)) if limit.quantity == "campaign" else 1
    cells = np.meshgrid(years, limit.zones, indexing="ij")
    return np.repeat(cells[0], each), np.repeat(cells[1], each)


def _types(limit: Limit, supply: Supply) -> np.ndarray:
    return np.flatnonzero(np.isin(supply.types, list(limit.items or supply.types)))


def _unbought(limit: Limit, supply: Supply, people: np.ndarray) -> np.ndarray:
    """[rows] the coverage that the limit bounds, with no purchase."""
    coverage = supply.unbought[np.ix_(limit.years, limit.zones)]
    if limit.quantity in FUNDS:
        return np.average(coverage.mean(axis=0), weights=people[limit.zones])
    return coverage.ravel()


def _leeway(
    limit: Limit, signed: sparse.csr_array, sign: int, supply: Supply, cap: np.ndarray
) -> np.ndarray | float:
    """Whole bales cannot hit an exact value, so one holds to within the rounding."""
    if limit.quantity == "lock":
        return _rounding(sign * signed, supply)
    if limit.low is None:
        return 0.0
    if limit.quantity == "coverage" and limit.high is None:
        is_exact = np.abs(cap[np.ix_(limit.years, limit.zones)] - limit.low).ravel() < TOLERANCE
    else:
        is_exact = np.array_equal(limit.low, np.asarray(limit.high))
    return is_exact * _rounding(-signed, supply)


def _rounding(matrix: sparse.csr_array, supply: Supply) -> np.ndarray:
    """[rows] the most by which rounding down can lower each. A zone's campaign has one type."""
    entries, bales = matrix.tocoo(), supply.bale.ravel()
    cells = entries.row * np.int64(len(bales)) + entries.col // len(supply.types)
    cells, cell = np.unique(cells, return_inverse=True)
    most = np.zeros(len(cells))
    np.maximum.at(most, cell, entries.data)
    rows, campaigns = np.divmod(cells, len(bales))
    return np.bincount(rows, most * bales[campaigns], matrix.shape[0])


def _by_zone(
    limit: Limit, supply: Supply, people: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray, float]:
    """The quantity is matrix @ purchase + constant, flat [years, zones]."""
    count, years = len(people), limit.years
    cells = (years[:, None] * count + limit.zones).ravel()
    if limit.quantity in ("campaign", "share"):
        held, size = np.flatnonzero(np.isin(supply.campaigns, years)), np.prod(supply.shape)
        types = _types(limit, supply)
        columns = np.arange(size).reshape(supply.shape)[np.ix_(held, limit.zones, types)].ravel()
        rows = np.arange(len(columns)) // (len(types) if limit.quantity == "share" else 1)
        shape = rows.max(initial=-1) + 1, size
        return (
            sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape),
            np.zeros(shape[0]),
            1.0,
        )
    matrix, constant = supply.lift()[cells], supply.given().ravel()[cells]
    if limit.quantity == "change":
        step = sparse.eye_array(len(cells)) - sparse.eye_array(len(cells), k=-len(limit.zones))
        matrix, constant = sparse.csr_array(step @ matrix), step @ constant
        constant[: len(limit.zones)] -= np.asarray(limit.before)
    return matrix, constant, 1.0


def _fund(
    limit: Limit, supply: Supply, people: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray, float]:
    inside = paid_for(limit, NETS, supply.old.shape)
    if limit.quantity == "mean coverage":
        shares = (inside * people).ravel() / np.sum(inside * people)
        row = sparse.csr_array((shares @ supply.lift())[None])
        return row, np.array([shares @ supply.given().ravel()]), 1.0
    each = supply.prices if limit.quantity == "money" else np.ones(supply.prices.shape)
    for_all = inside[..., None] * supply.nets_for_all[..., None] * each
    whole = supply.nets_for_all[np.ix_(limit.years, limit.zones)] * each[limit.zones, 0]
    unit = max(float(whole.sum()) / len(limit.years), 1.0)
    routine = np.sum(for_all[..., 0] * supply.routine)
    return (
        sparse.csr_array(for_all[supply.campaigns].reshape(1, -1) / unit),
        np.array([routine / unit]),
        unit,
    )
