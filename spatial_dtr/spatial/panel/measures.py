"""Joining the panel's prevalence and the surveys, so that each value counts once."""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy import sparse

from spatial_dtr.core.errors import some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.panel.copies import members
from spatial_dtr.spatial.panel.observations import Surveys
from spatial_dtr.spatial.panel.populations import Populations, shares_of
from spatial_dtr.spatial.panel.prevalence import Observations
from spatial_dtr.spatial.panel.surveys import AreaValue


def lift_copies(
    grid: Observations,
    groups: np.ndarray,
    years: np.ndarray,
    ids: pd.Index,
    provinces: np.ndarray | None,
) -> list[AreaValue]:
    """Take each of the `groups` [zones, years] of copies out of `grid`, as one value."""
    lifted = []
    for position, year in enumerate(years):
        for zones in members(groups[:, position]):
            best = zones[np.argmin(grid.variance[zones, position])]
            name = _name(zones, ids, provinces)
            value = grid.at((best, position))
            lifted.append(AreaValue(name, frozenset(zones.tolist()), int(year), value))
    for field in (grid.prevalence, grid.logit, grid.variance, grid.modelled, grid.reported):
        field[groups >= 0] = np.nan
    return lifted


def _name(zones: np.ndarray, ids: pd.Index, provinces: np.ndarray | None) -> str:
    if provinces is not None and (provinces[zones] != "").all():
        return ", ".join(sorted(set(provinces[zones])))
    return some(ids[zones], 2)


def note_copies(copies: list[AreaValue], notes: list[str]) -> None:
    if copies:
        notes.append(
            phrase(
                "{cells:,} values of prevalence are the same throughout a province or a "
                "group of neighbours. They were taken as copied down, and count as {count:,} "
                "values of those areas.",
                cells=sum(len(copy.zones) for copy in copies),
                count=len(copies),
            )
        )


def place_zones(
    grid: Observations, years: np.ndarray, surveyed: list[AreaValue], notes: list[str]
) -> list[AreaValue]:
    """Put surveys of one zone into `grid`, unless it holds another value. Return the others."""
    others, placed, repeats = [], set(), 0
    for survey in surveyed:
        cell = min(survey.zones), survey.year - years[0]
        held = grid.at(cell)
        is_free = cell not in placed and (np.isnan(held.logit) or held.repeats(survey.value))
        if len(survey.zones) > 1 or not is_free:
            others.append(survey)
            continue
        placed.add(cell)
        repeats += held.repeats(survey.value)
        if np.isnan(held.logit) or not _says_more(held, survey.value):
            grid.put(cell, survey.value)
    _note_repeats(repeats, notes)
    return others


def once_each(
    copies: list[AreaValue], surveyed: list[AreaValue], notes: list[str]
) -> list[AreaValue]:
    """Both lists, in which a survey that was also copied down to its zones counts once."""
    copied, kept = {(copy.zones, copy.year): copy for copy in copies}, []
    for survey in surveyed:
        copy = copied.get((survey.zones, survey.year))
        if copy is None or not copy.value.repeats(survey.value):
            kept.append(survey)
        elif not _says_more(copy.value, survey.value):
            copied[survey.zones, survey.year] = survey
    _note_repeats(len(surveyed) - len(kept), notes)
    return [*copied.values(), *kept]


def _note_repeats(count: int, notes: list[str]) -> None:
    if count:
        notes.append(
            phrase(
                "Values that are in both the panel and the surveys count once ({count:,}).",
                count=count,
            )
        )


def _says_more(value: Observations, other: Observations) -> bool:
    """Whether only `value` has a known error or a label, of two that report the same number."""
    is_plain = other.variance == 0 and other.prevalence == other.reported and not other.modelled
    return bool(is_plain and (value.variance > 0 or value.modelled))


def as_surveys(
    values: list[AreaValue], zone_count: int, populations: Populations | None, notes: list[str]
) -> Surveys | None:
    """The values as arrays. An area's shares are those of the first year that it has a value."""
    if not values:
        return None
    values = sorted(values, key=lambda each: (each.year, sorted(each.zones)))
    of_area = defaultdict(list)
    for each in values:
        of_area[each.zones].append(each)
    zones, number = [sorted(area) for area in of_area], {area: n for n, area in enumerate(of_area)}
    first = [each[0] for each in of_area.values()]
    shares = [shares_of(populations, sorted(each.zones), each.year) for each in first]
    starts = np.cumsum([0, *map(len, zones)])
    if populations is None and starts[-1] > len(zones):
        notes.append(phrase("Without populations, the zones of a surveyed area count equally."))
    table = Observations(*np.array([each.value for each in values], float).T)
    return Surveys(
        names=tuple(each.name for each in first),
        shares=sparse.csr_array(
            (np.concatenate(shares), np.concatenate(zones), starts), (len(zones), zone_count)
        ),
        area=np.array([number[each.zones] for each in values]),
        year=np.array([each.year for each in values]),
        prevalence=table.prevalence,
        logit=table.logit,
        error_variance=table.variance,
        modelled=table.modelled == 1,
    )
