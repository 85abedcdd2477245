"""Which rows of a survey export are regions, and which of its nested regions to use."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

import pandas as pd

from spatial_dtr.inputs.labels import is_total, keys_of, known
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers.findings import Log

IsPlace = Callable[[str], bool]

_CATEGORY = r"^(?:(?P<category>[^:]+?)\s*:\s*)?(?P<area>.*)$"
_LEVEL = r"\s*\(L(\d)\)$"
_DOTS = ". \N{HORIZONTAL ELLIPSIS}"
_AGES = re.compile(r"<? ?\d+(?: ?[-\N{EN DASH}] ?\d+|\+)?(?: (?:months|mois|years|ans))?")
# Redrawn regions carry a date: Volta (pre 2022) and Volta (post 2022), or Kolda (2005) and (2010).
_DATED = re.compile(r"(?P<name>.+?)\s*\((?P<when>[^\d()]*)(?P<year>\d{4})\)")
_SINCE = {"post", "since", "from", "after", "depuis", "apres", ">", ">="}


def only_regions(rows: pd.DataFrame, is_place: IsPlace, file: str, log: Log) -> pd.DataFrame:
    """The rows of regions, without their category, as in "Region : Volta"."""
    split = rows["area"].str.extract(_CATEGORY, flags=re.DOTALL).fillna("")
    is_whole, is_part = (each.map(is_place).astype(bool) for each in (rows["area"], split["area"]))
    whole = (rows["category"] != "") | (is_whole & ~is_part & ~split["area"].str.match(r"\W"))
    category = split["category"].mask(whole, rows["category"])
    area = split["area"].mask(whole, rows["area"])
    pairs = pd.DataFrame({"category": category, "area": area, "country": rows["country"]})
    regions = [name for name, each in area.groupby(category) if _of_regions(name, each, is_place)]
    distinct = pairs.drop_duplicates().itertuples(index=False, name=None)
    kinds = {row: _kind(row, regions, is_place) for row in distinct}
    kind = pd.Series(map(kinds.get, pairs.itertuples(index=False, name=None)), rows.index, object)
    log.each("totals", file, area[kind == "total"])
    labels = (category + " : " + area).where(category != "", area)
    log.each("survey_groups", file, labels[kind == "group"])
    return rows.assign(area=area)[kind == "region"]


def _of_regions(category: object, areas: pd.Series, is_place: IsPlace) -> bool:
    """Whether a category is of places: by its name, by marks of level, or by most of its rows."""
    if _is_known(str(category), "regions") or areas.str.endswith(("(L1)", "(L2)", "(L3)")).any():
        return True
    names = [area.lstrip(_DOTS) for area in areas.unique()]
    places = sum(is_place(name) and not _AGES.fullmatch(name) for name in names)
    return not _is_known(str(category), "breakdowns") and 2 * places > len(names)


def _kind(row: tuple[str, ...], regions: list[object], is_place: IsPlace) -> str:
    """Whether a row is a "region", a "total" or another "group" of people."""
    category, area, country = row
    if category and category not in regions:
        return "total" if is_total(category) else "group"
    if category or not area or is_place(area):
        return "region"
    if is_total(area) or loose_key(area) == loose_key(country):
        return "total"
    is_ages = _AGES.fullmatch(area) and not area.isdigit()
    return "group" if is_ages or _is_known(area, "groups") else "region"


def _is_known(label: str, kind: str) -> bool:
    return loose_key(label) in _keys(kind)


@cache
def _keys(kind: str) -> frozenset[str]:
    return frozenset(keys_of(known()["dhs"][kind]))


@dataclass
class _Region:
    """A row, by its label in the index, with the rows that are nested under it."""

    row: int
    name: str
    has_value: bool
    parts: list["_Region"] = field(default_factory=list)
    is_place: bool = False
    within: str = ""  # the nearest place that holds it and has a value

    @property
    def is_covered(self) -> bool:
        """Whether all of its people are in places that have a value."""
        in_parts = bool(self.parts) and all(part.is_covered for part in self.parts)
        return in_parts or (self.is_place and self.has_value)

    def used(self, within: str = "") -> list["_Region"]:
        """The places, and outside them the finest rows, which need an alias.

        A place stays beside its parts, since only their zones show whether they make it up.
        """
        self.within, usable = within, self.is_place and self.has_value
        parts = [each for part in self.parts for each in part.used(self.name if usable else within)]
        unmatched = self.has_value and not parts and not within
        return [self, *parts] if usable or unmatched else parts


def each_child_once(rows: pd.DataFrame, is_place: IsPlace, file: str, log: Log) -> pd.DataFrame:
    """The rows that have a value, without the regions that only repeat others' children."""
    level = rows["area"].str.extract(_LEVEL)[0].fillna("")
    rows = rows.assign(area=rows["area"].str.replace(_LEVEL, "", regex=True), level=level)
    kept: dict[int, _Region] = {}
    for _, survey in rows.groupby(["country", "year", "survey", "indicator"], sort=False):
        regions = _nested(_one_level(survey, is_place))
        _find_places(regions, None, is_place)
        kept |= {each.row: each for region in regions for each in region.used()}
    rows = rows[rows["value"] != ""]
    given, used = rows["area"].str.lstrip(_DOTS), rows.index.isin(list(kept))
    log.each("survey_nested", file, (given + " " + rows["year"])[~used])
    regions = [kept[row] for row in rows.index[used]]
    rows = rows[used].assign(area=[x.name for x in regions], within=[x.within for x in regions])
    log.each("survey_redrawn", file, given[used][given[used] != rows["area"]])
    return rows


def present_names(rows: pd.DataFrame) -> dict[str, list[str]]:
    """For groups and redrawn regions, the present regions that the export shows them to be.

    These are suggestions for aliases. A former region whose parts are nowhere listed has none.
    """
    found: dict[str, list[str]] = {}

    def visit(region: _Region, group: _Region | None) -> list[str]:
        parts = [visit(part, region) for part in region.parts]
        if not parts and not _DATED.fullmatch(region.name):
            return [region.name]
        own = parts or [list(filter(None, [_latest_name(region, group)]))]
        names = list(chain(*own)) if all(own) else []
        found[region.name] = max(found.get(region.name, []), names, key=len)
        return names

    once = rows.drop_duplicates(["country", "year", "survey", "area"])
    for _, survey in once.groupby(["country", "year", "survey"]):
        for region in _nested(survey):
            visit(region, None)
    return found


def _one_level(survey: pd.DataFrame, is_place: IsPlace) -> pd.DataFrame:
    """Marks such as (L2) do not say what lies in what, so take the level that fits the places."""
    marked = survey[(survey["level"] != "") & (survey["value"] != "")]
    if marked.empty:
        return survey
    fit = marked["area"].str.lstrip(_DOTS).map(is_place).astype(float).groupby(marked["level"])
    return survey[survey["level"].isin(["", fit.mean().iloc[::-1].idxmax()])]


def _nested(survey: pd.DataFrame) -> list[_Region]:
    """The outermost regions. A row lies in the last one before it that has fewer leading dots."""
    top: list[_Region] = []
    open_regions: list[tuple[int, list[_Region]]] = [(-1, top)]
    for row, area, value in zip(survey.index, survey["area"], survey["value"], strict=True):
        name = area.lstrip(_DOTS)
        dots = area.removesuffix(name).replace("\N{HORIZONTAL ELLIPSIS}", "...").count(".")
        while open_regions[-1][0] >= dots:
            open_regions.pop()
        region = _Region(row, name, value != "")
        open_regions[-1][1].append(region)
        open_regions.append((dots, region.parts))
    return top


def _find_places(regions: list[_Region], group: _Region | None, is_place: IsPlace) -> None:
    """Mark the places among the parts of one `group`, and among their own parts.

    The latest form of a redrawn region is the place of that name only if the regions beside it
    are places too, since otherwise the user's zones may be the older ones.
    """
    for region in regions:
        region.is_place = is_place(region.name)
        _find_places(region.parts, region, is_place)
    latest = {
        each.row: name
        for each in regions
        if not each.is_place and (name := _latest_name(each, group)) and is_place(name)
    }
    if all(each.is_place or each.is_covered or each.row in latest for each in regions):
        for region in regions:
            if region.row in latest:
                region.name, region.is_place = latest[region.row], True
    if group is not None and group.is_place:
        _settle_namesake(group, regions)


def _latest_name(region: _Region, group: _Region | None) -> str | None:
    """The name without its date, if that marks the region as it is since it was redrawn."""
    dated = _DATED.fullmatch(region.name)
    if dated is None or region.parts:
        return None
    outer = _DATED.fullmatch(group.name) if group else None
    is_later = not dated["when"] and outer and outer["year"] < dated["year"]
    return dated["name"] if is_later or loose_key(dated["when"]) in _SINCE else None


def _settle_namesake(group: _Region, parts: list[_Region]) -> None:
    """Of a group and a part with one name, the part is the place if other parts are places."""
    for part in parts:
        dated = _DATED.fullmatch(part.name)
        if loose_key(dated["name"] if dated else part.name) == loose_key(group.name):
            others = any(each.is_place for each in parts if each is not part)
            group.is_place, part.is_place = not others, part.is_place and others
