"""The constraints that a study can list."""

from typing import Literal, Self

from pydantic import model_validator

from spatial_dtr.core.phrases import phrase, reworded
from spatial_dtr.core.schema import option
from spatial_dtr.spatial.planning.study.place import Place
from spatial_dtr.spatial.planning.study.values import Amount, Column, Names, Share, Years


class Floor(Place):
    """The least `coverage` with nets, or `interventions` that must be given, or both."""

    coverage: Share | Column | None = option(
        None, phrase("The least, with nets."), phrase("coverage"), "share"
    )
    between_campaigns: bool = option(
        False,
        phrase("By default, it holds in the years of campaigns."),
        phrase("between campaigns too"),
    )
    interventions: Names | None = option(
        None, phrase("The zones get at least these."), phrase("interventions")
    )

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if self.coverage is None and not self.interventions:
            raise ValueError(
                reworded(
                    "Give `coverage` or `interventions`.",
                    phrase("Give a coverage, or tick an intervention."),
                )
            )
        return self


class Cap(Place):
    coverage: Share | Column = option(
        ..., phrase("The most, with nets."), phrase("coverage"), "share"
    )


class Lock(Place):
    """An exact `coverage` with nets, or the exact package of `interventions`."""

    coverage: Share | Column | None = option(
        None, phrase("With nets. By default, the last observed."), phrase("coverage"), "share"
    )
    interventions: Names | None = option(
        None, phrase("The zones get exactly these."), phrase("interventions")
    )

    @property
    def is_on_coverage(self) -> bool:
        return self.coverage is not None or not self.interventions


class Exclusion(Place):
    """Zones that get none of these `interventions`. By default, they get nothing at all."""

    interventions: Names | None = option(
        None,
        phrase("The zones get none of these. By default, they get nothing."),
        phrase("interventions"),
    )


class Cycle(Place):
    """Zones whose campaigns are in `years`, or in the year `first` and at each cycle after it."""

    first: int | None = option(
        None,
        phrase("Later ones follow at the usual interval."),
        phrase("year of the first campaign"),
        "year",
    )
    years: Years | None = option(
        None, phrase("In place of a fixed interval."), phrase("years of campaigns"), "year"
    )

    @model_validator(mode="after")
    def _one_calendar(self) -> Self:
        if (self.first is None) == (self.years is None):
            raise ValueError(
                reworded(
                    "Give either `first` or `years`.",
                    phrase("Give either the year of the first campaign or the years of all."),
                )
            )
        return self


class EarlierCampaign(Place):
    """Campaigns before the plan, which served that `share` of these zones' people."""

    years: Years = option(
        ..., phrase("Before the first year planned."), phrase("years of campaigns"), "year"
    )
    share: Share = option(
        1.0, phrase("By default, all."), phrase("share of people served"), "share"
    )


class Funder(Place):
    """Another funder's `money`, for the plan to spend in these zones, or its promise of `nets`."""

    name: str = option(..., phrase("What the results call it."), phrase("name"))
    money: Amount | None = option(
        None, phrase("For the plan to spend in these zones."), phrase("money in total"), "money"
    )
    nets: Literal["all"] | Amount | None = option(
        None, phrase("In place of money."), phrase("promised nets")
    )
    type: str | None = option(
        None,
        phrase("The type of the promised nets. By default, the study's first."),
        phrase("type of net"),
    )
    interventions: Names | None = option(
        None, phrase("Which its money may pay for. By default, any."), phrase("interventions")
    )

    @model_validator(mode="after")
    def _money_or_nets(self) -> Self:
        if (self.money is None) == (self.nets is None):
            raise ValueError(
                reworded(
                    'Give either `money`, or `nets` as a number or as "all".',
                    phrase("Give either the funder's money or its promised nets."),
                )
            )
        if self.money is not None and (self.years or self.type):
            raise ValueError(
                reworded(
                    "`years` and `type` are for promised nets. Money is for the whole plan.",
                    phrase("Years and a type of net go with promised nets, and not with money."),
                )
            )
        if self.nets is not None and self.interventions:
            raise ValueError(
                reworded(
                    "`interventions` says what `money` may pay for. Give `money`.",
                    phrase("Interventions go with a funder's money, and not with promised nets."),
                )
            )
        return self


class Envelope(Place):
    at_most: Amount | None = option(
        None, phrase("For these zones and years together."), phrase("at most")
    )
    at_least: Amount | None = option(
        None, phrase("For these zones and years together."), phrase("at least")
    )
    unit: Literal["money", "nets"] = option(
        "money", phrase("The unit of those amounts."), phrase("unit")
    )
    interventions: Names | None = option(
        None, phrase("Whose cost it bounds. By default, that of all."), phrase("interventions")
    )

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.at_most is None and self.at_least is None:
            raise ValueError(
                reworded(
                    "Give `at_most`, `at_least` or both.",
                    phrase("Give the most, the least or both."),
                )
            )
        if self.at_most is not None and (self.at_least or 0) > self.at_most:
            raise ValueError(
                reworded("`at_least` is above `at_most`.", phrase("The least is above the most."))
            )
        if self.unit == "nets" and self.interventions:
            raise ValueError(
                reworded(
                    "An envelope for `interventions` is in money. Remove `unit`.",
                    phrase("An envelope for some interventions must be in money."),
                )
            )
        return self
