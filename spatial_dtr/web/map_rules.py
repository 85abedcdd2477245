"""What is asked of some zones on the map, as the rules of a study."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import numpy as np

from spatial_dtr.allocation.packages import others_of
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.schema import validated
from spatial_dtr.spatial.planning.changes import as_list
from spatial_dtr.spatial.planning.places import Places
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.study.interventions import NETS
from spatial_dtr.spatial.planning.study.place import Place
from spatial_dtr.spatial.planning.study.schema import Study

Action = Literal["cover", "exclude", "package", "keep", "free"]
Rule = tuple[str, dict[str, Any]]  # the list that it goes in, and its keys

LISTS = "floors", "locks", "exclusions"
DIGITS = 8  # of a locked coverage, which then passes no floor or cap that the plan is at


def acted_on(
    options: Mapping[str, Any], place: Place, action: Action, names: list[str], plan: Plan
) -> dict[str, Any]:
    """The options, in which `action` replaces the floors, locks and exclusions that name `place`.

    Rules for everywhere, and those with a condition, stay as they are.
    """
    places = plan.problem.places
    zones = places.zones(place)
    lists = {
        key: [part for rule in as_list(options.get(key)) for part in _without(rule, zones, places)]
        for key in LISTS
    }
    alike: dict[str, list[int]] = defaultdict(list)
    for zone, rule in _asked(action, names, zones, validated(Study, options), plan):
        alike[json.dumps(rule)].append(zone)
    for text, members in alike.items():
        key, rule = json.loads(text)
        lists[key] += [where | rule for where in _named(members, place.province or [], places)]
    rest = {key: value for key, value in options.items() if key not in LISTS}
    return rest | {key: rules for key, rules in lists.items() if rules}


def by_name(rule: Mapping[str, Any], places: Places) -> dict[str, Any]:
    """The rule, in which any zones have their names in place of their ids."""
    if "zones" not in rule:
        return dict(rule)
    zones = places.zones(validated(Place, {"zones": rule["zones"]}))
    return {**rule, "zones": [_name_of(zone, places) for zone in zones.tolist()]}


def _without(rule: Mapping[str, Any], zones: np.ndarray, places: Places) -> list[dict[str, Any]]:
    place = validated(Place, {key: rule.get(key) for key in Place.model_fields})
    if place.where or place.is_everywhere:
        return [dict(rule)]
    held = places.zones(place)
    if (left := np.setdiff1d(held, zones)).size == held.size:
        return [dict(rule)]
    keys = {key: value for key, value in rule.items() if key not in ("zones", "province")}
    return [where | keys for where in _named(left, place.province or [], places)]


def _named(zones: Iterable[int], provinces: list[str], places: Places) -> Iterator[dict[str, Any]]:
    """Those of the `provinces` that the zones fill, and then the other zones."""
    left, whole = {*map(int, zones)}, list[str]()
    for name in provinces:
        if (inside := {*places.zones(Place(province=[name])).tolist()}) <= left:
            left, whole = left - inside, [*whole, name]
    if whole:
        yield {"province": whole}
    if left:
        yield {"zones": [_name_of(zone, places) for zone in sorted(left)]}


def _name_of(zone: int, places: Places) -> str:
    """Its name, which reads better in a refusal or a study file, unless only its id is its own."""
    name = str(places.panel.names[zone])
    return name if places.zones_called(name) == [zone] else str(places.panel.ids[zone])


def _asked(
    action: Action, names: list[str], zones: np.ndarray, study: Study, plan: Plan
) -> Iterator[tuple[int, Rule]]:
    if action == "exclude" or (action == "package" and not names):
        rule = {"interventions": names} if names else {}
        yield from ((zone, ("exclusions", rule)) for zone in zones)
    elif action == "keep":
        yield from _as_planned(zones, plan)
    elif action != "free":
        key, caps = "floors" if action == "cover" else "locks", _caps(study, plan)
        if not names and NETS not in study.interventions:
            raise InputError(phrase("This study has no nets. Give the place a package instead."))
        people = plan.problem.program.people
        for zone in zones[people[zones] > 0]:
            yield zone, (key, _giving(key, names or [NETS], caps[zone]))


def _caps(study: Study, plan: Plan) -> np.ndarray:
    """[zones] the cap on coverage where that is reached before a whole campaign is, or else NaN."""
    places, supply = plan.problem.places, plan.problem.program.supply
    caps = np.full(len(supply.use), plan.problem.limits.cap)
    for cap in study.caps:
        zones = places.zones(cap)
        caps[zones] = np.minimum(caps[zones], places.by_zone(cap.coverage, zones, is_share=True))
    return np.where(caps < supply.use, caps, np.nan) if supply.per_bale else caps


def _giving(key: str, names: list[str], cap: float) -> dict[str, Any]:
    if np.isnan(cap) or NETS not in names:
        return {"interventions": names}
    others = [name for name in names if name != NETS]
    listed = names if key == "locks" and others else others
    return {"coverage": float(cap)} | ({"interventions": listed} if listed else {})


def _as_planned(zones: np.ndarray, plan: Plan) -> Iterator[tuple[int, Rule]]:
    """Each rule has `years` only if it does not hold in all."""
    years, coverage = plan.problem.places.years.tolist(), plan.funding.coverage.round(DIGITS)
    for zone in zones:
        held: dict[str, list[int]] = defaultdict(list)
        for number, rule in _by_year(zone, coverage[:, zone].tolist(), plan):
            held[json.dumps(rule)].append(years[number])
        for text, when in held.items():
            key, keys = json.loads(text)
            yield zone, (key, keys if when == years else keys | {"years": when})


def _by_year(zone: int, coverage: list[float], plan: Plan) -> Iterator[tuple[int, Rule]]:
    """A campaign's rule holds until the next, where it bounds only the other interventions."""
    funding, supply = plan.funding, plan.problem.program.supply
    if not funding.counts_nets:
        yield from enumerate(("locks", {"coverage": level}) for level in coverage)
        return
    others = np.array(others_of(funding.program).names)
    due = {year: n for n, year in enumerate(supply.campaigns) if supply.due[n, zone]}
    before, rules = None, []
    for year, delivered in enumerate(funding.delivery[:, zone] > 0):
        given = others[delivered].tolist()
        if year in due:
            rules = _campaign(plan, due[year], zone, coverage[year], given)
        elif given != before:
            rules = [_exactly(given)]
        before = given
        yield from ((year, rule) for rule in rules)


def _campaign(plan: Plan, number: int, zone: int, coverage: float, given: list[str]) -> list[Rule]:
    supply, bought = plan.problem.program.supply, plan.funding.purchase[number, zone]
    bale = supply.bale[number, zone, 0]
    if bought.sum() < bale / 2:
        return [_exactly(given)]
    kind = supply.types[bought.argmax()]
    rest = [name for name in supply.types if name != kind]
    if bought.sum() >= supply.room[number, zone] - 1.5 * bale:
        return [_exactly([kind if rest else NETS, *given])]
    beside = {"interventions": [NETS, *given]} if plan.study.other_interventions else {}
    part: Rule = "locks", {"coverage": coverage, **beside}
    return [part, ("exclusions", {"interventions": rest})] if rest else [part]


def _exactly(names: list[str]) -> Rule:
    return ("locks", {"interventions": names}) if names else ("exclusions", {})
