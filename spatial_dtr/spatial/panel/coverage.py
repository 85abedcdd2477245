"""Past coverage of nets, from the panel and the surveys, and of other interventions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.columns import REGISTER_EXCESS, booleans, is_yes_or_no
from spatial_dtr.inputs.graph import Graph
from spatial_dtr.inputs.lookup import short_source, source
from spatial_dtr.spatial.panel.columns import PanelTables, fill_history
from spatial_dtr.spatial.panel.copies import copied_groups, members
from spatial_dtr.spatial.panel.gaps import Unfilled
from spatial_dtr.spatial.panel.rows import PanelRows
from spatial_dtr.spatial.panel.surveys import SurveyRows

INTERVENTIONS = "irs", "smc", "vaccine"


@dataclass(frozen=True, eq=False)
class GivenCoverage:
    """Net use as given. `groups` marks the copies in `values.given`, as `copied_groups` does."""

    values: Unfilled
    groups: np.ndarray

    def areas(self) -> np.ndarray | None:
        """[zones] a number for zones whose whole series is one copied series, and else -1."""
        series = np.nan_to_num(self.values.given, nan=-1)
        labels = np.unique(series, axis=0, return_inverse=True)[1].ravel()
        shared = members(np.where((self.groups >= 0).any(axis=1), labels, -1))
        areas = np.full(len(series), -1)
        for number, zones in enumerate(sorted(shared, key=min)):
            areas[zones] = number
        return areas if shared else None

    def without_last(self, years: int) -> Self:
        values = self.values.without_last(years)
        return type(self)(values, self.groups[:, : values.given.shape[1]])

    def of_zones(self, kept: np.ndarray) -> Self:
        return type(self)(self.values.of_zones(kept), self.groups[kept])


def read_coverage(
    rows: PanelRows,
    surveys: SurveyRows | None,
    years: np.ndarray,
    graph: Graph,
    provinces: np.ndarray | None,
    notes: list[str],
) -> tuple[np.ndarray, GivenCoverage, np.ndarray]:
    """[zones, years] proportions without gaps, the values given of them, and any later values."""
    dated = np.concatenate([years, rows.year, years if surveys is None else surveys.rows.year])
    span = np.arange(dated.min(), dated.max() + 1)
    given = np.full((len(rows.ids), len(span)), np.nan)
    if rows.has("coverage") or surveys is None or np.isnan(surveys.coverage).all():
        given = rows.spread(rows.proportions("coverage", notes), span)
    groups = copied_groups(given, graph, provinces)
    if surveys is not None:
        _add_surveyed(surveys, given, groups, span[0], notes)
    past = span <= years[-1]
    values = Unfilled(given[:, past], np.full(len(given), np.nan))
    coverage = fill_history(rows, values, given[:, ~past], years, "coverage", notes)
    if (absent := np.isnan(coverage[:, 0])).any():
        raise InputError(
            f"{source(rows.table)} has no coverage for {some(rows.ids[absent])}. "
            "Give each zone's coverage in at least one year, as 0 if it had no nets."
        )
    return coverage, GivenCoverage(values, groups[:, past]), given[:, ~past]


def _add_surveyed(
    surveys: SurveyRows, given: np.ndarray, groups: np.ndarray, first: int, notes: list[str]
) -> None:
    """Fill empty cells of `given` with the coverage of the smallest area that has one."""
    known = np.flatnonzero(~np.isnan(surveys.coverage))
    empty = np.isnan(given)
    for row in sorted(known, key=lambda row: len(surveys.zones[row])):
        zones, year = np.array(sorted(surveys.zones[row])), surveys.rows.year[row] - first
        free = zones[np.isnan(given[zones, year])]
        given[free, year] = surveys.coverage[row]
        groups[free, year] = len(given) + row if surveys.coverage[row] else -1
    if known.size:
        notes.append(
            phrase(
                "{source}: coverage was used only where the panel has none ({count:,} zone-years).",
                source=short_source(surveys.rows.table),
                count=np.sum(empty & ~np.isnan(given)),
            )
        )


def note_shared_coverage(areas: np.ndarray | None, notes: list[str]) -> None:
    if areas is not None:
        notes.append(
            phrase(
                "{count:,} zones share {areas:,} series of coverage, so their coverage counts as "
                "known only by area.",
                count=np.sum(areas >= 0),
                areas=areas.max() + 1,
            )
        )


def read_later_coverage(
    tables: PanelTables, given: np.ndarray, last_year: int, notes: list[str]
) -> np.ndarray:
    """[zones, years] from after `last_year` to the last with any; NaN where it is not given.

    `given` [zones, years] are those of `read_coverage`, which the table of future values overrides.
    """
    later = tables.by_year(
        "coverage", lambda rows: rows.proportions("coverage", notes), last_year + 1, last_year
    )
    both = pd.DataFrame(later).combine_first(pd.DataFrame(given)).to_numpy(float, copy=True)
    return both[:, : np.flatnonzero(~np.isnan(both).all(axis=0)).max(initial=-1) + 1]


def read_interventions(
    rows: PanelRows, years: np.ndarray, covariates: Sequence[str], notes: list[str]
) -> dict[str, np.ndarray]:
    """[zones, years] of each intervention that reached anybody, unless it is a covariate."""
    found = {
        name: _intervention(rows, name, years, notes)
        for name in INTERVENTIONS
        if rows.offers(name, covariates)
    }
    return {name: values for name, values in found.items() if values.any()}


def _intervention(rows: PanelRows, name: str, years: np.ndarray, notes: list[str]) -> np.ndarray:
    """Records list the zones that were reached, so an empty cell beside a filled one is 0."""
    if is_yes_or_no(rows.table, rows.column(name)):
        values = booleans(rows.table, rows.column(name))
    else:
        values = rows.proportions(name, notes, REGISTER_EXCESS)
    empty = np.isnan(values) & np.isin(rows.year, rows.year[~np.isnan(values)])
    span = rows.years_up_to(years)
    given = rows.spread(np.where(empty, 0, values), span)
    if empty.any() or np.isnan(given[:, -len(years) :]).any():
        notes.append(
            phrase(
                "{source}: an empty {column} counts as 0 in a year in which other zones have a "
                "value. A year with no value keeps the zone's last one, or 0 before its first.",
                source=short_source(rows.table),
                column=name,
            )
        )
    return pd.DataFrame(given).ffill(axis=1).fillna(0).to_numpy(copy=True)[:, -len(years) :]
