"""Counting once the children whom a survey lists under both a region and its parts."""

from dataclasses import replace

import numpy as np

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.lookup import row_name, short_source, where
from spatial_dtr.spatial.panel.populations import Populations, shares_of
from spatial_dtr.spatial.panel.prevalence import single_value
from spatial_dtr.spatial.panel.surveys import AreaValue, SurveyRows

# With fewer of an area's people than this, the rest's value would be mostly the errors of others.
_LEAST_REST = 0.2


def finest_parts(
    surveys: SurveyRows, populations: Populations | None, notes: list[str]
) -> list[AreaValue]:
    """The values of areas that do not overlap within any one year and source."""
    kept, dropped, reduced, lost = [], [], [], []
    for batch in surveys.batches():
        for area, parts in _with_parts(surveys, batch):
            label = f"{area.name} {area.year}"
            if not parts:
                kept.append(area)
            elif sum(len(part.zones) for part in parts) == len(area.zones):
                dropped.append(label)
            elif rest := _rest(area, parts, populations):
                kept.append(rest)
                reduced.append(label)
            else:
                lost.append(label)
    _note(short_source(surveys.rows.table), dropped, reduced, lost, notes)
    return kept


def _with_parts(surveys: SurveyRows, batch: list[int]) -> list[tuple[AreaValue, list[AreaValue]]]:
    """Each area, smallest first, with the largest listed areas that lie within it."""
    largest: dict[int, int] = {}  # for each zone, the row of the largest area so far that has it
    found = []
    for row in sorted(batch, key=lambda row: len(surveys.zones[row])):
        zones = surveys.zones[row]
        parts = sorted({largest[zone] for zone in zones if zone in largest})
        for part in parts:
            if not surveys.zones[part] <= zones:
                _refuse_overlap(surveys, row, part)
        found.append((surveys.value(row), [surveys.value(part) for part in parts]))
        largest |= dict.fromkeys(zones, row)
    return found


def _refuse_overlap(surveys: SurveyRows, row: int, other: int) -> None:
    table, area = surveys.rows.table, surveys.value(row)
    raise InputError(
        f"{where(table, row)}: in {area.year}, {area.name!r} has some but not all of the zones of "
        f"{surveys.value(other).name!r} ({row_name(table, other)}), so children would count twice. "
        "Keep one set of regions or, if they are different surveys, name each in a column source."
    )


def _rest(
    area: AreaValue, parts: list[AreaValue], populations: Populations | None
) -> AreaValue | None:
    """What the area's value implies for the zones outside its `parts`; None if it says little."""
    zones = sorted(area.zones)
    share = dict(zip(zones, shares_of(populations, zones, area.year), strict=True))
    weights = np.array([sum(share[zone] for zone in part.zones) for part in parts])
    if (rest := 1 - weights.sum()) < _LEAST_REST:
        return None
    prevalence = (area.value.prevalence - weights @ [p.value.prevalence for p in parts]) / rest
    if not 0 <= prevalence <= 1:
        return None
    return replace(
        area,
        name=phrase("the rest of {area}", area=area.name),
        zones=area.zones.difference(*(part.zones for part in parts)),
        value=single_value(prevalence, area.value.variance / rest, area.value.modelled),
    )


def _note(
    source: str, dropped: list[str], reduced: list[str], lost: list[str], notes: list[str]
) -> None:
    if dropped:
        notes.append(
            phrase(
                "{source}: areas whose parts are all listed were left out, so that nobody counts "
                "twice: {areas}.",
                source=source,
                areas=some(dropped),
            )
        )
    if reduced:
        notes.append(
            phrase(
                "{source}: where only some parts of an area are listed, they were subtracted from "
                "it by population, which leaves a value for its other zones: {areas}.",
                source=source,
                areas=some(reduced),
            )
        )
    if lost:
        notes.append(
            phrase(
                "{source}: areas were left out because subtracting their listed parts gives no "
                "reliable value for their other zones: {areas}.",
                source=source,
                areas=some(lost),
            )
        )
