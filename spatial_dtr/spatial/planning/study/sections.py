"""A study's tables on money, nets and campaigns."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from spatial_dtr.core.phrases import phrase, reworded
from spatial_dtr.core.schema import Section, option, whole_number
from spatial_dtr.spatial.planning.study.values import Amount, Column, Factor, Names, Share, Years

AMOUNTS = {"money", "money_per_year", "nets", "nets_per_year"}


class Budget(Section):
    money: Amount | None = option(
        None, phrase("For all the years."), phrase("total budget"), "money"
    )
    money_per_year: Amount | dict[int, Amount] | None = option(
        None, phrase("An amount, or one for each year named."), phrase("budget each year"), "money"
    )
    nets: Amount | None = option(None, phrase("For all the years."), phrase("nets in total"))
    nets_per_year: Amount | dict[int, Amount] | None = option(
        None, phrase("A number, or one for each year named."), phrase("nets each year")
    )
    scale: Factor = option(
        1.0, phrase("Multiplies every budget."), phrase("share of the stated budget"), "share"
    )
    funder: str = option(
        phrase("This request"),
        phrase("Whose money it is, for the table of funding."),
        phrase("name of the funder"),
    )
    currency: str = option("USD", phrase("A label for amounts of money."), phrase("currency"))

    @property
    def amounts(self) -> dict[str, Any]:
        """The budgets in money or nets that are set, by key."""
        return self.model_dump(include=AMOUNTS, exclude_none=True)


class Reserve(Section):
    """A fixed cost, such as treatment, that the budget pays before anything is planned."""

    name: str = option(..., phrase("What it pays for."), phrase("name"))
    money: Amount | None = option(
        None, phrase("For all the years."), phrase("money in total"), "money"
    )
    money_per_year: Amount | None = option(
        None, phrase("In place of a total."), phrase("money each year"), "money"
    )

    @model_validator(mode="after")
    def _one_amount(self) -> Self:
        if (self.money is None) == (self.money_per_year is None):
            raise ValueError(
                reworded(
                    "Give either `money`, for all the years, or `money_per_year`.",
                    phrase("Give either the money in total or the money each year."),
                )
            )
        return self

    def a_year(self, years: int) -> float:
        return self.money_per_year or (self.money or 0) / years

    def in_all(self, years: int) -> float:
        return self.a_year(years) * years


class Burden(Section):
    cases: Annotated[Amount, Field(gt=0)] | None = option(
        None,
        phrase(
            "In the country, in the last year of the data. By default, from the data or a curve."
        ),
        phrase("national cases"),
    )
    deaths: Annotated[Amount, Field(gt=0)] | None = option(
        None, phrase("In that year. By default, 0.231% of cases."), phrase("national deaths")
    )
    years_lost_by_child: Annotated[float, Field(gt=0, le=100)] = option(
        62.0, phrase("By a death under five."), phrase("years of life that a child loses")
    )
    years_lost_by_older: Annotated[float, Field(gt=0, le=100)] = option(
        45.0, phrase("By any other death."), phrase("years of life that an older person loses")
    )

    @model_validator(mode="after")
    def _fewer_deaths(self) -> Self:
        if self.cases and self.deaths and self.deaths > self.cases / 10:
            raise ValueError(
                reworded(
                    "`deaths` is over a tenth of `cases`. Give both as whole counts.",
                    phrase("The deaths are over a tenth of the cases. Give both as whole counts."),
                )
            )
        return self


class NetType(Section):
    price: Annotated[float, Field(gt=0)] | Column | None = option(
        None, phrase("The price of a net, before delivery."), phrase("price"), "money"
    )
    effect: Annotated[float, Field(gt=0, le=3)] | None = option(
        None, phrase("Against past nets. By default, it depends on resistance."), phrase("effect")
    )


class Nets(Section):
    type: Annotated[Names, Field(max_length=6)] = option(
        ["standard"], phrase("Each campaign gets one of these."), phrase("type of net")
    )
    delivery: Amount | Column = option(
        1.50,
        phrase("The cost of bringing a net to the household."),
        phrase("delivery of each net"),
        "money",
    )
    people_per_net: Annotated[float, Field(ge=0.5, le=10)] = option(
        1.8, phrase("By default, WHO's planning figure."), phrase("people for each net")
    )
    use_rate: Annotated[Share, Field(gt=0)] | None = option(
        None,
        phrase("The share of people with a net who use it. By default, that in the data."),
        phrase("use of nets"),
        "share",
    )
    buffer: Share = option(
        0.1, phrase("Further nets, which add no coverage."), phrase("buffer of nets"), "share"
    )
    per_bale: Annotated[int, *whole_number(1, 10_000)] = option(
        50, phrase("Every order is in whole bales."), phrase("nets in a bale")
    )
    half_life: Annotated[float, Field(ge=0.1, le=20)] = option(
        1.64, phrase("Until half the nets are gone."), phrase("half-life of nets, in years")
    )
    routine: Share = option(
        0.0,
        phrase("They are paid for first."),
        phrase("routine nets for each inhabitant each year"),
    )
    price_scale: Annotated[Factor, Field(gt=0)] = option(
        1.0,
        phrase("Multiplies prices, but not delivery."),
        phrase("share of the stated prices"),
        "share",
    )


class Campaigns(Section):
    every: Annotated[int, Field(ge=1)] | None = option(
        None,
        phrase("Counted from the first year planned. By default, 3."),
        phrase("years between campaigns"),
    )
    years: Years | None = option(
        None, phrase("In place of a fixed interval."), phrase("years of campaigns"), "year"
    )
    previous: int | None = option(
        None,
        phrase("The last campaign before the plan, everywhere."),
        phrase("year of the previous campaign"),
        "year",
    )

    @model_validator(mode="after")
    def _one_calendar(self) -> Self:
        if self.every and self.years:
            raise ValueError("Give `every` or `years`, not both.")
        return self
