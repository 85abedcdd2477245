"""A study's nets, prices and calendar, as a `Supply`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from spatial_dtr.allocation.supply import Supply, share_kept
from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import hinted, phrase, reworded
from spatial_dtr.spatial.model.incidence import POWER
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.panel.use_rate import DEFAULT_USE_RATE
from spatial_dtr.spatial.planning.estimates import awaits_estimates, known_logit
from spatial_dtr.spatial.planning.places import Places
from spatial_dtr.spatial.planning.study.interventions import NETS
from spatial_dtr.spatial.planning.study.schema import PRICES, Study
from spatial_dtr.spatial.planning.timeline import CYCLE
from spatial_dtr.spatial.planning.traits import DEFAULTS, Traits

# The chance that a new net kills a mosquito, at each level of resistance. These are Imperial
# College's estimates from trials in huts (mrc-ide/site). A type's effect is in proportion to it.
RESISTANCE = 0.0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95
KILLS = {
    "standard": (0.341, 0.313, 0.287, 0.250, 0.222, 0.173, 0.131),
    "pbo": (0.496, 0.470, 0.442, 0.397, 0.356, 0.284, 0.222),
    "chlorfenapyr": (0.542, 0.529, 0.514, 0.487, 0.462, 0.412, 0.360),
}
LEAST_SATURATION = 0.05


class Promise(NamedTuple):
    """Nets that another funder has promised."""

    funder: str
    share: np.ndarray  # [campaigns, zones] of a whole campaign
    nets: np.ndarray  # [campaigns, zones] that share, in whole nets
    prices: np.ndarray  # [zones] of a net, delivered
    effect: np.ndarray  # [zones]
    type: str


def use_after_campaign(study: Study, panel: Panel) -> tuple[np.ndarray, str]:
    """Coverage [zones] among people who have just been given nets, and where that comes from."""
    sources = [
        (study.nets.use_rate, phrase("as the study sets it")),
        (panel.use_rate, phrase("the use rate in the data")),
        (DEFAULT_USE_RATE, phrase("a default, since the data have no use rate")),
    ]
    rate, source = next((np.asarray(rate), said) for rate, said in sources if rate is not None)
    use = np.maximum(rate * np.ones(len(panel.ids)), 0.01)
    said = phrase(
        "A campaign brings use to {percent:.0f}% among the people whom it serves ({source}).",
        percent=100 * np.average(use, weights=panel.population),
        source=source,
    )
    return use, said


def supply_of(
    study: Study,
    places: Places,
    traits: Traits,
    population: np.ndarray,
    use: np.ndarray,
    left: np.ndarray,
) -> Supply:
    """For a study that counts nets.

    Args:
        population: [planned years, zones]
        use: [zones] coverage just after a campaign.
        left: [years, zones] coverage from nets that predate the plan.
    """
    nets, is_due = study.nets, _calendar(study, places)
    campaigns = np.flatnonzero(is_due.any(axis=1))
    years = max(study.horizon, campaigns[-1] + CYCLE)
    after = ((0, years - study.horizon), (0, 0))

    def in_bales(count: np.ndarray) -> np.ndarray:
        return np.ceil(count * (1 + nets.buffer) / nets.per_bale - 1e-9) * nets.per_bale

    for_all = np.pad(in_bales(np.maximum(population, 1) / nets.people_per_net), after, "edge")
    types = list(dict.fromkeys(nets.type))
    nothing = np.zeros(is_due[campaigns].shape)
    supply = Supply(
        planned=study.horizon,
        campaigns=campaigns,
        due=is_due[campaigns],
        kept=share_kept(np.arange(years), nets.half_life),
        old=left[:years],
        use=use,
        nets_for_all=for_all,
        routine=np.pad(in_bales(nets.routine * population), after) / for_all,
        per_bale=nets.per_bale,
        types=types,
        prices=np.column_stack([price_of(study, name, places) for name in types]),
        effects=np.column_stack([effect_of(study, name, traits) for name in types]),
        potency=study.net_effect,
        replaced=1.0,
        promised=nothing,
        promised_effect=nothing,
        saturation=saturation_in(places.panel),
    )
    promised = list(promises(study, places, traits, supply))
    return replace(
        supply,
        promised=sum((each.share for each in promised), nothing),
        promised_effect=sum((each.share * each.effect for each in promised), nothing),
    )


def saturation_in(panel: Panel) -> np.ndarray:
    """[zones] the curvature of cases over their slope, in the logit of the latest prevalence.

    Within a cycle, full use of nets like those in trials takes about 1 off the logit.
    """
    prevalence = (
        np.zeros(len(panel.ids)) if awaits_estimates(panel) else expit(known_logit(panel)[:, -1])
    )
    return np.maximum(POWER - (POWER + 1) * prevalence, LEAST_SATURATION) * panel.net_strength


def promises(study: Study, places: Places, traits: Traits, supply: Supply) -> Iterator[Promise]:
    """Each spread over its zones' campaigns by their need, less what earlier funders promised."""
    need, room = supply.nets_for_all[supply.campaigns], 1.0 * supply.due
    for funder in (each for each in study.funders if each.nets is not None):
        inside = np.zeros((supply.planned, len(supply.use)), bool)
        inside[np.ix_(places.year_numbers(funder.years), places.zones(funder))] = True
        is_due = inside[supply.campaigns] & supply.due
        if (idle := inside.any(axis=0) & ~is_due.any(axis=0)).any():
            raise InputError(
                hinted(
                    phrase(
                        "{funder!r} promises nets to {zones} in years when they have no campaign.",
                        funder=funder.name,
                        zones=some(np.array(places.panel.names)[idle]),
                    ),
                    "Correct `years`, or move them with [[cycles]].",
                )
            )
        share, wanted = room * is_due, np.sum(room * is_due * need)
        if isinstance(funder.nets, float):
            if funder.nets > 1.1 * wanted:
                raise InputError(
                    hinted(
                        phrase(
                            "{funder!r} promises {nets:,.0f} nets, but whole campaigns in "
                            "its zones take {wanted:,.0f}.",
                            funder=funder.name,
                            nets=funder.nets,
                            wanted=wanted,
                        ),
                        'Add zones, or write nets = "all".',
                    )
                )
            share = share * min(funder.nets / max(wanted, 1), 1)
        room = room - share
        kind = funder.type or supply.types[0]
        price, effect = price_of(study, kind, places), effect_of(study, kind, traits)
        yield Promise(funder.name, share, np.round(share * need), price, effect, kind)


def effect_of(study: Study, name: str, traits: Traits) -> np.ndarray:
    """[zones] against the nets of the past, which are standard ones at the usual resistance.

    What a better net adds is as in trials, however much or little the country's past nets did.
    """
    if (given := study.net_type(name).effect) is not None:
        return np.full(len(traits.panel.ids), given)
    past = np.interp(DEFAULTS["resistance"][0], RESISTANCE, KILLS["standard"])
    standard, own = (
        np.interp(traits.share("resistance"), RESISTANCE, KILLS[kind]) / past
        for kind in ("standard", name.casefold())
    )
    return standard + (own - standard) / traits.panel.net_strength


def edges_of(study: Study, supply: Supply, traits: Traits) -> np.ndarray:
    """[zones, types] the advantage over a standard net that trials, not the study, give each."""
    is_ours = np.array(
        [bool(supply.per_bale) and not study.net_type(x).effect for x in supply.types]
    )
    if not is_ours.any():
        return 0 * supply.effects
    return is_ours * np.maximum(supply.effects - effect_of(study, "standard", traits)[:, None], 0)


def is_in_dollars(study: Study) -> bool:
    return study.budget.currency.upper() in ("USD", "US$", "$")


def price_of(study: Study, name: str, places: Places) -> np.ndarray:
    """[zones] of a net of that type, delivered."""
    kind, currency, nets = study.net_type(name), study.budget.currency, study.nets
    if kind.price is None or not (kind.effect or name.casefold() in KILLS):
        raise InputError(
            f"The net type {name!r} has no {'effect' if kind.price else 'price'}. Set it under "
            f"[net_types.{name}]; an effect of 1.2 is 20% more than that of past nets. "
            f"The known types are {some({**PRICES, **study.net_types})}."
        )
    priced = {key.casefold() for key, each in study.net_types.items() if each.price}
    is_priced = name.casefold() in priced and "delivery" in nets.model_fields_set
    if not (is_in_dollars(study) or is_priced or NETS not in study.interventions):
        raise InputError(
            reworded(
                f"The default prices are in USD. Give nets.delivery and the price of {name!r} in "
                f"{currency}.",
                phrase(
                    "The default prices are in USD. Type your own for {name}, and for the "
                    "delivery of each net, first.",
                    name=name,
                ),
            )
        )
    zones = np.arange(len(places.panel.ids))
    price, delivery = (
        places.by_zone(each, zones, is_share=False) for each in (kind.price, nets.delivery)
    )
    return nets.price_scale * price + delivery


def _calendar(study: Study, places: Places) -> np.ndarray:
    """[planned years, zones] whether a campaign is due. A later cycle overrides an earlier one."""
    years, every = places.years, study.campaigns.every or CYCLE

    def due(listed: list[int] | None, first: int) -> np.ndarray:
        if listed:
            return np.isin(np.arange(len(years)), places.year_numbers(listed))[:, None]
        return ((years >= first) & ((years - first) % every == 0))[:, None]

    is_due = np.tile(due(study.campaigns.years, years[0]), len(places.panel.ids))
    for cycle in study.cycles:
        is_due[:, places.zones(cycle)] = due(cycle.years, cycle.first or years[0])
    if not is_due.any():
        raise InputError(
            hinted(
                phrase(
                    "No zone has a campaign from {first} to {last}.", first=years[0], last=years[-1]
                ),
                "Check [[cycles]].",
            )
        )
    return is_due
