"""An intervention other than nets as data, and the defaults. See docs/interventions.md."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from spatial_dtr.core.phrases import phrase, reworded
from spatial_dtr.core.schema import Section, option, whole_number
from spatial_dtr.spatial.planning.study.conditions import Where
from spatial_dtr.spatial.planning.study.values import (
    ONE_OR_MORE,
    Amount,
    Column,
    Interval,
    Share,
    Years,
)

NETS, OLDEST = "nets", 80.0
# Columns of the results, which an intervention of the same name would replace.
RESERVED_NAMES = "coverage", "funded", "net_type", "package", "zone_id"
COSTS = "price", "delivery", "zone_cost"
# WHO's strata break at 1%, 10% and 35%. Which stratum gets what is a common choice, not a rule.
THRESHOLDS = {NETS: 0.01, "smc": 0.10, "pmc": 0.10, "vaccine": 0.35, "irs": 0.35}

_Age = Annotated[float, Field(ge=0, le=150)]
_Excluded = Annotated[
    list[str], ONE_OR_MORE, AfterValidator(lambda names: [x.strip().casefold() for x in names])
]


class Intervention(Section):
    acts_on: Literal["cases", "transmission"] | None = option(
        None,
        phrase("Cases among those reached, or transmission in the zone through the fitted model."),
        phrase("what it acts on"),
    )
    effect: Interval | None = option(
        None,
        phrase(
            "The share of cases that it averts among those reached, with any 95% interval. On "
            "transmission, that is in its third year, in a zone at 30% prevalence."
        ),
        phrase("effect"),
        "share",
    )
    ages: tuple[_Age, _Age] = option(
        (0.0, OLDEST), phrase("From and to, in years, of those it is for."), phrase("ages")
    )
    coverage: Share | Column = option(
        1.0, phrase("The share of them that it reaches."), phrase("coverage"), "share"
    )
    in_season: bool = option(
        False,
        phrase("Whether it acts only on the cases of the peak months."),
        phrase("in season only"),
    )
    half_life: Annotated[float, Field(gt=0, le=100)] | None = option(
        None,
        phrase("The half-life of its effect, in years. By default it lasts one year."),
        phrase("half-life, in years"),
    )
    rebound: Annotated[float, Field(ge=0, le=5)] = option(
        0.0,
        phrase("At 1, transmission is back at its earlier level in the year after it stops."),
        phrase("rebound"),
    )
    unit: str = option(phrase("people"), phrase("What its quantity counts."), phrase("unit"))
    units: Annotated[float, Field(gt=0, le=1000)] = option(
        1.0, phrase("For each person reached, in a year."), phrase("units for each person")
    )
    price: Amount | Column = option(0.0, phrase("The price of a unit."), phrase("price"), "money")
    delivery: Amount | Column = option(
        0.0, phrase("For each person reached, in a year."), phrase("delivery"), "money"
    )
    zone_cost: Amount | Column = option(
        0.0, phrase("For each zone that gets it, in a year."), phrase("cost for each zone"), "money"
    )
    pack: Annotated[int, *whole_number(1, 1_000_000)] = option(
        1, phrase("Every order is in whole packs of so many units."), phrase("units in a pack")
    )
    buffer: Share = option(
        0.0, phrase("Further units, which reach nobody."), phrase("buffer"), "share"
    )
    years: Years | None = option(
        None, phrase("In which it can be given. By default, all."), phrase("years"), "year"
    )
    eligible: Where = option({}, phrase("A condition on the zones."), phrase("eligibility"))
    excludes: _Excluded = option(
        [], phrase("What a zone cannot get with it."), phrase("what it excludes")
    )
    source: str = option(
        "", phrase("Where its figures come from, for the report."), phrase("source")
    )
    price_year: int | None = option(
        None,
        phrase("The year whose prices its costs are in."),
        phrase("year of the prices"),
        "year",
    )

    @model_validator(mode="after")
    def _ages_in_order(self) -> Self:
        if not self.ages[0] < min(self.ages[1], OLDEST):
            raise ValueError(
                reworded(
                    "Give `ages` in years, the younger first, as in [0.25, 5].",
                    phrase("Give two ages in years, the younger first, as in 0.25; 5."),
                )
            )
        return self

    def changed_by(self, other: Self) -> Self:
        """With the keys that `other` sets. Costs of its own are not of this price year."""
        changes = {key: getattr(other, key) for key in other.model_fields_set}
        return self.model_copy(update=({"price_year": None} if other.is_priced else {}) | changes)

    @property
    def is_priced(self) -> bool:
        return bool(self.model_fields_set & {*COSTS})

    def require_complete(self, name: str) -> None:
        if name in RESERVED_NAMES or not name:
            raise ValueError(f"An intervention cannot be called {name!r}. Rename it.")
        for key, example in {"acts_on": '"cases" or "transmission"', "effect": "0.3"}.items():
            if getattr(self, key) is None:
                raise ValueError(
                    reworded(
                        f"[intervention.{name}] has no `{key}`. Add it, as in {key} = "
                        f"{example}. The "
                        f"interventions with defaults are {', '.join(DEFAULTS)}.",
                        phrase("{name} has no default for this. Give a value.", name=name),
                    )
                )
        if not self.is_priced:
            raise ValueError(
                reworded(
                    f"[intervention.{name}] has no cost. Add one of {', '.join(COSTS)}.",
                    phrase("{name} has no default for this. Give a value.", name=name),
                )
            )
        if self.acts_on == "cases" and self.rebound:
            raise ValueError(
                reworded(
                    f"[intervention.{name}] acts on cases, so it can have no `rebound`.",
                    phrase("{name} acts on cases, so it can have no rebound.", name=name),
                )
            )
        if self.acts_on == "transmission" and (self.in_season or self.ages != (0, OLDEST)):
            raise ValueError(
                reworded(
                    f"[intervention.{name}] acts on transmission, so on all ages and all seasons. "
                    "Remove `ages` and `in_season`.",
                    phrase(
                        "{name} acts on transmission, so on all ages and all seasons.", name=name
                    ),
                )
            )


_MODERATE_OR_HIGH = {"latest_prevalence": "> 10%"}
# Prices are in US dollars.
DEFAULTS = {
    "irs": Intervention.model_construct(
        acts_on="transmission",
        effect=(0.65, 0.35, 0.84),
        coverage=0.8,
        rebound=1.0,
        price=7.44,
        excludes=[NETS],
        price_year=2020,
        source=phrase(
            "The effect and the coverage are assumptions: no pooled trial figure could be checked, "
            "and spraying in Uganda averted from none to 84% of cases (PMC10022262). Rebound: "
            "Namuganga et al. 2021. Cost: PMI, through mrc-ide/treasure. Not with nets: WHO."
        ),
    ),
    "smc": Intervention.model_construct(
        acts_on="cases",
        effect=(0.88, 0.79, 0.94),
        ages=(0.25, 5.0),
        coverage=0.75,
        in_season=True,
        unit=phrase("courses"),
        units=4.0,
        price=0.9075,
        pack=50,
        eligible={"seasonal": ">= 60%"},
        excludes=["pmc"],
        price_year=2016,
        source=phrase(
            "Effect: pooled case-control studies in five countries. Coverage: Malaria "
            "Consortium's surveys of 2017 to 2019. Cost, with delivery: Gilmartin et al. 2021, "
            "through mrc-ide/treasure. Seasonal zones only, and not with PMC: WHO. The 60% is "
            "Bluesquare's rule, and the pack is an assumption."
        ),
    ),
    "pmc": Intervention.model_construct(
        acts_on="cases",
        effect=(0.30, 0.20, 0.38),
        ages=(0.0, 1.0),
        coverage=0.73,
        unit=phrase("doses"),
        units=3.0,
        price=0.39,
        pack=50,
        eligible={"seasonal": "< 60%", **_MODERATE_OR_HIGH},
        price_year=2007,
        source=phrase(
            "Effect: Esu et al. 2021. Coverage: Fombah et al. 2023, in Sierra Leone. Cost, with "
            "delivery: Conteh et al. 2010, through mrc-ide/treasure. Moderate or high perennial "
            "transmission only: WHO. The pack is an assumption."
        ),
    ),
    "vaccine": Intervention.model_construct(
        acts_on="cases",
        effect=(0.68, 0.61, 0.74),
        ages=(0.75, 1.75),
        coverage=0.7,
        half_life=2.1,
        unit=phrase("doses"),
        units=4.0,
        price=4.0,
        delivery=12.0,
        pack=2,
        eligible=_MODERATE_OR_HIGH,
        price_year=2024,
        source=phrase(
            "Effect: R21's first year, in Datoo et al. 2024. It fades as that of RTS,S did over "
            "four years. Cost: mrc-ide/treasure, whose figure for delivery is undated. Moderate or "
            "high transmission only: WHO. The coverage is an assumption."
        ),
    ),
}
