"""How a study names some zones in some years."""

from pydantic import Field

from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.schema import Section, option
from spatial_dtr.spatial.planning.study.conditions import Where
from spatial_dtr.spatial.planning.study.values import Names, Years


class Place(Section):
    """Some zones in some years: those that meet all that is given. By default, all."""

    name: str | None = option(None, phrase("What the results call it."), phrase("name"))
    zones: Names | None = None
    province: Names | None = None
    where: Where = Field(default={})
    years: Years | None = option(None, phrase("By default, all."), phrase("years"), "year")

    @property
    def is_everywhere(self) -> bool:
        return not (self.zones or self.province or self.where)
