"""The top-level keys of a study."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from spatial_dtr.core.errors import some
from spatial_dtr.core.phrases import Language, phrase, reworded
from spatial_dtr.core.schema import Flag, Section, option, whole_number
from spatial_dtr.spatial.model.options import DATA, MODEL, ModelOptions
from spatial_dtr.spatial.planning.study.interventions import (
    DEFAULTS,
    NETS,
    THRESHOLDS,
    Intervention,
)
from spatial_dtr.spatial.planning.study.place import Place
from spatial_dtr.spatial.planning.study.rules import (
    Cap,
    Cycle,
    EarlierCampaign,
    Envelope,
    Exclusion,
    Floor,
    Funder,
    Lock,
)
from spatial_dtr.spatial.planning.study.sections import (
    Budget,
    Burden,
    Campaigns,
    Nets,
    NetType,
    Reserve,
)
from spatial_dtr.spatial.planning.study.values import (
    ONE_OR_MORE,
    Change,
    Factor,
    Growth,
    Names,
    Range,
    Share,
)

LIMITS, SEARCH, _FILE = "Limits", "Policy search", Flag(DATA, "FILE")

MAX_TIED_FUNDERS, MAX_INTERVENTIONS = 6, 8
# US dollars: the Global Fund's prices of December 2024.
PRICES = {"standard": 2.02, "pbo": 2.63, "chlorfenapyr": 2.70}


Objective = Literal["cases", "deaths", "dalys", "infected", "prevalence", "equity"]
BURDENS = "cases", "deaths", "dalys"


class Equity(Section):
    share: Annotated[Share, Field(gt=0, lt=1)] = option(
        0.2,
        phrase("By their latest prevalence."),
        phrase("share of zones that are worst off"),
        "share",
    )
    weight: Annotated[float, Field(ge=1, le=100)] = option(
        3.0, phrase("How many times over they count."), phrase("weight of the worst-off zones")
    )


class Study(ModelOptions):
    """All that a plan depends on, but its tables."""

    start: Annotated[int, *whole_number(1900, 2200)] | None = option(
        None,
        phrase("The first year planned. By default, the year after the data."),
        phrase("first year"),
        "year",
        flag=Flag(LIMITS, "YEAR"),
    )
    horizon: Annotated[int, *whole_number(1, 30)] = option(
        5, phrase("The number of years to plan."), phrase("number of years"), flag=Flag(LIMITS)
    )
    coverage: Share | None = option(
        None,
        phrase("The budget, as mean coverage over people. By default, the last observed."),
        phrase("budget, as mean coverage"),
        "share",
        flag=Flag(LIMITS),
    )
    max_coverage: Share | None = option(
        None,
        phrase(
            "Each zone's cap. By default 80% or the highest observed, and none where nets are "
            "counted."
        ),
        phrase("cap in every zone"),
        "share",
        flag=Flag(LIMITS),
    )
    min_coverage: Share = option(
        0.0, phrase("Each zone's floor."), phrase("floor in every zone"), "share", flag=Flag(LIMITS)
    )
    max_change: Share | None = option(
        None,
        phrase("The most that a zone's coverage moves from one campaign to the next."),
        phrase("largest change between campaigns"),
        "share",
        flag=Flag(LIMITS),
    )
    whole_zones: bool = option(
        False,
        phrase("Give each zone a whole campaign or none."),
        phrase("whole zones only"),
        flag=Flag(LIMITS),
    )
    interventions: Annotated[Names, Field(max_length=MAX_INTERVENTIONS)] = option(
        [NETS],
        phrase("To choose among: nets, irs, smc, pmc, vaccine, or one that the study defines."),
        phrase("interventions"),
        flag=Flag(LIMITS, "A,B"),
    )
    intervention: dict[str, Intervention] = option(
        {}, phrase("Each one's costs, effect and rules, where they are not the defaults.")
    )
    budget: Budget = option(Budget, phrase("In money or nets."), phrase("budget"))
    reserves: Annotated[list[Reserve], ONE_OR_MORE] = option(
        [], phrase("Fixed costs that the budget pays first."), phrase("reserved money")
    )
    burden: Burden = option(
        Burden, phrase("National totals of cases and deaths."), phrase("cases and deaths")
    )
    thresholds: dict[str, Share] = option(
        {},
        phrase("The prevalence from which the stratified baseline gives each intervention."),
        phrase("thresholds of prevalence"),
        "share",
    )
    nets: Nets = option(
        Nets, phrase("How nets are counted, and how they wear out."), phrase("nets")
    )
    net_types: dict[str, NetType] = option(
        {}, phrase("Each type's `price`, and its `effect` against past nets.")
    )
    campaigns: Campaigns = option(
        Campaigns, phrase("When nets are handed out."), phrase("campaigns")
    )
    floors: Annotated[list[Floor], ONE_OR_MORE] = option(
        [], phrase("The least coverage in some zones."), phrase("floor")
    )
    caps: Annotated[list[Cap], ONE_OR_MORE] = option(
        [], phrase("The most coverage in some zones."), phrase("cap")
    )
    locks: Annotated[list[Lock], ONE_OR_MORE] = option(
        [], phrase("The exact coverage of some zones."), phrase("locked coverage")
    )
    exclusions: Annotated[list[Exclusion], ONE_OR_MORE] = option(
        [], phrase("Zones that get nothing, or none of some interventions."), phrase("exclusion")
    )
    envelopes: Annotated[list[Envelope], ONE_OR_MORE] = option(
        [], phrase("The least or the most that some zones get together."), phrase("envelope")
    )
    cycles: Annotated[list[Cycle], ONE_OR_MORE] = option(
        [], phrase("Zones whose campaigns fall in other years."), phrase("cycle of campaigns")
    )
    earlier_campaigns: Annotated[list[EarlierCampaign], ONE_OR_MORE] = option(
        [], phrase("Campaigns before the first year planned."), phrase("earlier campaign")
    )
    funders: Annotated[list[Funder], ONE_OR_MORE] = option(
        [], phrase("Other funders' money or nets, and their zones."), phrase("funder")
    )
    population_growth: Annotated[Growth, Field(ge=-0.1, le=0.1)] | None = option(
        None,
        phrase("Yearly, where no projection is given. By default, the panel's own."),
        phrase("yearly growth of the population"),
        "share",
    )
    population_year: Annotated[int, *whole_number(1900, 2200)] | None = option(
        None,
        phrase("The year of the zones' populations. By default, the last of the data."),
        phrase("year of the populations"),
        "year",
    )
    objective: Objective | None = option(
        None,
        phrase("What to minimise. By default cases, or prevalence where there are no populations."),
        phrase("objective"),
        flag=Flag(SEARCH),
    )
    equity: Equity = option(Equity, phrase("For the objective `equity`."), phrase("equity"))
    net_effect: Annotated[Factor, Field(le=3)] = option(
        1.0,
        phrase("Scales the effect of all nets in the years planned."),
        phrase("share of the nets' fitted effect"),
        "share",
    )
    climate: dict[str, Change] = option(
        {}, phrase('Moves future covariates by an amount, or as in "-10%".'), phrase("climate")
    )
    policy: Literal["score", "direct"] = option(
        "score",
        phrase("Publish the readable score, or the direct plan."),
        phrase("policy"),
        flag=Flag(SEARCH),
    )
    features: list[str] = option(
        ["default"],
        phrase("The score's features, as in default,poverty,poverty*prevalence."),
        phrase("features of the score"),
        flag=Flag(SEARCH, "A,B"),
    )
    utility: Literal["linear", "quadratic"] = option(
        "linear",
        phrase("Linear fills zones in order of priority. Quadratic grades coverage by priority."),
        phrase("utility"),
        flag=Flag(SEARCH),
    )
    link: Literal["exp", "expit"] = option(
        "exp", phrase("From score to priority."), phrase("link function"), flag=Flag(SEARCH)
    )
    smoothing: Range = option(
        (0.0, 1.0),
        phrase("The penalty on differences between neighbours, or a range to search."),
        phrase("smoothing between neighbours"),
        flag=Flag(SEARCH, "S|LOW,HIGH"),
    )
    tie_margin: Share | None = option(
        None,
        phrase(
            "Zones whose priorities are this close share the last nets. By default, from their "
            "error."
        ),
        phrase("margin for ties"),
        "share",
        flag=Flag(SEARCH),
    )
    search: Literal["gradient", "published"] = option(
        "gradient",
        phrase("How the score's weights are found."),
        phrase("search for the weights"),
        flag=Flag(SEARCH),
    )
    weight_draws: Annotated[int, *whole_number(0, 400)] = option(
        20,
        phrase(
            "Posterior draws to repeat the search for, which gives each zone's chance of funding."
        ),
        phrase("draws for the chance of funding"),
        flag=Flag(SEARCH),
    )

    @field_validator("interventions")
    @classmethod
    def _each_once(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(name.strip().casefold() for name in names))

    @field_validator("intervention", "thresholds")
    @classmethod
    def _in_any_case(cls, tables: dict[str, Any]) -> dict[str, Any]:
        return {name.strip().casefold(): each for name, each in tables.items()}

    @model_validator(mode="after")
    def _interventions_exist(self) -> Self:
        types = {*PRICES, *map(str.casefold, self.net_types)}
        if taken := [name for name in self.intervention if name in (NETS, *types)]:
            raise ValueError(
                f"Describe {taken[0]} under [nets] or [net_types], not [intervention]."
            )
        defined = {name: self.intervention_called(name) for name in self.intervention}
        known, listed = [NETS, *(DEFAULTS | defined)], [*self.interventions, *self.thresholds]
        for name in [*listed, *(x for each in defined.values() for x in each.excludes)]:
            if name in types:
                raise ValueError(f'{name} is a type of net. Write "nets", and set nets.type.')
            if name not in known:
                raise ValueError(
                    f"There is no intervention {name!r}. Choose from {some(known, 20)}, or define "
                    f"it under [intervention.{name}]."
                )
        for name, each in defined.items():
            each.require_complete(name)
        return self

    @model_validator(mode="after")
    def _there_is_money(self) -> Self:
        has_money = any(key.startswith("money") for key in self.budget.amounts)
        if (self.other_interventions or self.reserves) and not has_money:
            what = "`reserves` come out of" if self.reserves else "A mix of interventions needs"
            raise ValueError(
                reworded(
                    f"{what} a budget in money. Set budget.money or budget.money_per_year.",
                    phrase("Reserves and mixes of interventions need a budget in money."),
                )
            )
        return self

    @model_validator(mode="after")
    def _equity_is_the_objective(self) -> Self:
        if self.equity.model_dump() != Equity().model_dump() and self.objective is None:
            raise ValueError('[equity] does nothing without objective = "equity". Add that.')
        return self

    @model_validator(mode="after")
    def _types_exist(self) -> Self:
        """A misspelt name would otherwise leave the default price in place, unnoticed."""
        for name, each in self.net_types.items():
            if name.casefold() not in PRICES and not (each.price and each.effect):
                raise ValueError(
                    reworded(
                        f"The net type {name!r} has no {'effect' if each.price else 'price'}. "
                        f"Set it under [net_types.{name}], or use one of {some(PRICES)}.",
                        phrase("{name} has no default for this. Give a value.", name=name),
                    )
                )
        return self

    @model_validator(mode="after")
    def _funders_can_be_told_apart(self) -> Self:
        tied = [each.name for each in self.funders if each.money is not None]
        if tied and (list(self.budget.amounts) != ["money"] or self.coverage is not None):
            raise ValueError(
                reworded(
                    "A funder's `money` goes with one total budget. Set budget.money, if "
                    "only to 0.",
                    phrase("A funder's money goes with one total budget in money, if only of 0."),
                )
            )
        if len({self.budget.funder, *tied}) <= len(tied) or len(tied) > MAX_TIED_FUNDERS:
            raise ValueError(
                reworded(
                    f"List at most {MAX_TIED_FUNDERS} funders with `money`, each under its "
                    "own name.",
                    phrase(
                        "List at most {most} funders with money, each under its own name.",
                        most=MAX_TIED_FUNDERS,
                    ),
                )
            )
        return self

    @property
    def counts_nets(self) -> bool:
        """Whether nets are bought and wear out. If not, coverage is set afresh each year."""
        given = self.model_fields_set & {"nets", "net_types", "campaigns"}
        return bool(given or self.budget.amounts or self.envelopes or self.cycles or self.funders)

    @property
    def other_interventions(self) -> dict[str, Intervention]:
        """Those to choose among, apart from nets, with their defaults filled in."""
        return {name: self.intervention_called(name) for name in self.interventions if name != NETS}

    def intervention_called(self, name: str) -> Intervention:
        given = self.intervention.get(name, Intervention())
        return DEFAULTS[name].changed_by(given) if name in DEFAULTS else given

    def threshold(self, name: str) -> float:
        return (THRESHOLDS | self.thresholds).get(name, max(THRESHOLDS.values()))

    @property
    def rules(self) -> list[Place]:
        """All that apply to some zones."""
        return [rule for key in RULES for rule in getattr(self, key)]

    @property
    def tied_funders(self) -> list[Funder]:
        """Those whose money the plan may spend in their zones."""
        return [each for each in self.funders if each.money]

    def net_type(self, name: str) -> NetType:
        """The type of that name, with any default price. With no effect, resistance sets it."""
        key = name.casefold()
        given = {each.casefold(): kind for each, kind in self.net_types.items()}.get(key, NetType())
        return NetType(price=given.price or PRICES.get(key), effect=given.effect)


class Files(Section):
    """The keys of a study file that name its tables, and the language of its reports."""

    panel: Path | None = option(None, "Malaria and coverage by zone and year.", flag=_FILE)
    surveys: Path | None = option(None, "Prevalence by area and year.", flag=_FILE)
    zones: Path | None = option(None, "Boundaries, in any GDAL format.", flag=_FILE)
    layer: str | None = option(None, "The layer of the zones file.", flag=Flag(DATA, "NAME"))
    neighbours: Path | None = option(None, "Pairs of zones, or a GAL or GWT file.", flag=_FILE)
    future: Path | None = option(None, "Covariates for the years planned.", flag=_FILE)
    fit: Path | None = option(None, "Earlier results, whose fit to reuse.", flag=Flag(MODEL, "DIR"))
    language: Language = option(
        "en", "The language of the reports and workbooks.", flag=Flag("Options")
    )


PATHS = "panel", "surveys", "zones", "neighbours", "future", "fit"
RULES = (
    "floors",
    "caps",
    "locks",
    "exclusions",
    "envelopes",
    "cycles",
    "earlier_campaigns",
    "funders",
)
# These settle the data, the fit and the futures, which all the scenarios of a study share.
SHARED_KEYS = *ModelOptions.model_fields, "start", "horizon", "features", "search", "weight_draws"
