"""What a panel needs as a whole, beyond each row being right."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.lookup import find_column, require_column, short_source, source
from spatial_dtr.inputs.matching import nearest_id
from spatial_dtr.inputs.names import Names, fold
from spatial_dtr.spatial.panel.columns import PanelTables
from spatial_dtr.spatial.panel.populations import Populations
from spatial_dtr.spatial.panel.rows import MAX_YEAR_GAP, PanelRows

OUR_COLUMNS = (
    *("zone_id", "year", "prevalence", "coverage", "population", "temperature", "precipitation"),
    *("tested", "positive", "prevalence_low", "prevalence_high", "use_rate", "name"),
    *("cases", "tests", "reporting_rate", "presumed", "suspected", "care_seeking"),
    *("irs", "smc", "vaccine", "modelled", "area", "area_type", "ages", "design_effect", "source"),
    *("zone_a", "zone_b", "weight"),
)
_STRAYS_CHECKED = 20
# No household survey tests both this many people in one area and this share of them.
_MOST_TESTED, _MOST_SHARE_TESTED = 2000, 0.1


def require_geography(zones: pd.DataFrame | None, neighbours: object) -> None:
    if neighbours is None and zones is None:
        raise InputError(
            "Nothing says which zones are neighbours. Give zones with their boundaries, "
            "or neighbours: a table with the columns zone_a and zone_b, or a GAL or GWT file."
        )


def check_mapping(
    names: Mapping[str, str], wanted: Sequence[str], table: pd.DataFrame, *others: pd.DataFrame
) -> None:
    """Refuse a slip on either side of the column mapping, which would drop an optional column."""
    tables = [table, *(other for other in others if other is not None)]
    for ours, theirs in names.items():
        if ours not in (*OUR_COLUMNS, *wanted):
            raise InputError(
                f"The column mapping names {ours!r}, which is not used. List it as a covariate "
                f"or a feature, or use one of {some(OUR_COLUMNS, len(OUR_COLUMNS))}."
            )
        if not any(find_column(candidate, theirs) for candidate in tables):
            require_column(table, theirs)


def require_every_zone(rows: PanelRows, known_from: str) -> None:
    absent = np.bincount(rows.zone, minlength=len(rows.ids)) == 0
    if absent.any():
        raise InputError(
            f"{source(rows.table)} has no rows for {some(rows.ids[absent])}, found in "
            f"{known_from}. Every zone needs at least one row; its prevalence may be empty."
        )


def refuse_stray_spellings(rows: PanelRows, listed: set[str]) -> None:
    """Refuse an id without neighbours whose rows fill a similar id's gaps: it is a misspelling.

    `listed` holds the folded ids that the neighbours table mentions.
    """
    present = np.zeros((len(rows.ids), np.ptp(rows.year) + 1), bool)
    present[rows.zone, rows.year - rows.year.min()] = True
    partial = np.flatnonzero(present.sum(axis=1) < present.any(axis=0).sum())
    unlisted = [zone for zone in partial if fold(rows.ids[zone]) not in listed]
    for zone in unlisted[:_STRAYS_CHECKED]:
        complements = partial[~present[partial][:, present[zone]].any(axis=1)]
        if (twin := nearest_id(rows.ids[zone], rows.ids[complements])) is not None:
            problem = (
                f", which has no neighbours, and rows only in years that {twin!r} lacks. Correct "
                "the id or, if it is an island, pair it with itself in the neighbours table."
            )
            rows.refuse("zone_id", rows.zone == zone, problem)


def history_years(rows: PanelRows, years: np.ndarray, minimum: int, notes: list[str]) -> np.ndarray:
    """The consecutive years from the first to the last of the measured `years`."""
    if not years.size:
        raise InputError(
            f"{source(rows.table)} has no measure of malaria in any year. Give prevalence, tested "
            "and positive, or cases, or add a table of surveys."
        )
    if len(years) < minimum:
        raise InputError(
            f"{source(rows.table)} has too few years: malaria is measured in {some(years)}, and "
            f"at least {minimum} must have a measure. Add more years."
        )
    if rows.year.min() < years[0]:
        notes.append(
            phrase(
                "The history starts in {year}, the first year with a measure of malaria.",
                year=years[0],
            )
        )
    return np.arange(years[0], years[-1] + 1)


def refuse_facility_tests(
    rows: PanelRows, zones: Sequence[Collection[int]], populations: Populations | None
) -> None:
    """Refuse survey counts that must be those of clinics. `zones` [rows] are each row's."""
    if populations is None or not rows.has("tested"):
        return
    tested, people = rows.counts("tested"), populations.latest()
    too_many = tested > _MOST_TESTED
    for row in np.flatnonzero(too_many).tolist():
        too_many[row] = tested[row] > _MOST_SHARE_TESTED * people[list(zones[row])].sum()
    problem = (
        f", over {_MOST_SHARE_TESTED:.0%} of the people there, which is far more than a survey "
        "tests. The share of facilities' tests that are positive is not prevalence: give such "
        "counts in the panel, as the columns tests and cases, with no prevalence made from them."
    )
    rows.refuse("tested", too_many, problem)


def note_unobserved(
    rows: PanelRows, missing: np.ndarray, years: np.ndarray, notes: list[str]
) -> None:
    name = short_source(rows.table)
    if missing.any():
        notes.append(
            phrase(
                "{source}: prevalence is missing in {count:,} of {total:,} zone-years, which "
                "count as unobserved.",
                **rows.tally(missing),
            )
        )
    if (empty_years := missing.all(axis=0)).any():
        notes.append(
            phrase(
                "{source}: no zone has prevalence in {years}.",
                source=name,
                years=some(years[empty_years]),
            )
        )
    if missing[:, -1].any():
        notes.append(
            phrase(
                "{source}: {count:,} of {total:,} zones have no prevalence in {year}, the last "
                "year with any. A score sees their last earlier report, and no trend.",
                year=years[-1],
                **rows.tally(missing[:, -1]),
            )
        )
    if (empty_zones := missing.all(axis=1)).any():
        notes.append(
            phrase(
                "{source}: no year has prevalence for {zones}.",
                source=name,
                zones=some(rows.ids[empty_zones]),
            )
        )


def check_covariates(covariates: Sequence[str], names: Mapping[str, str]) -> None:
    """Refuse prevalence and coverage as covariates: the model has them already."""
    reserved = "prevalence", "prevalence_low", "prevalence_high", "positive", "coverage"
    taken = Names([*reserved, *(names.get(name, name) for name in reserved)], "column")
    for name in covariates:
        if taken.matches(name):
            raise InputError(
                f"{name} is already in the model, so it cannot be a covariate. Leave it out."
            )


def check_columns(
    tables: PanelTables, names: Sequence[str], years: np.ndarray, notes: list[str]
) -> None:
    """Refuse a named column that no table has, and a future table that gives nothing of use."""
    for name in names:
        if not tables.has(name):
            tables.rows.column(name)
    if (future := tables.future) is None:
        return
    problem = f", more than {MAX_YEAR_GAP} years after the history. Correct it or remove it."
    if future.year.size and future.year.min() > years[-1] + MAX_YEAR_GAP:
        future.refuse("year", future.year == future.year.min(), problem)
    useful = [*names, "population", "coverage"]
    if not any(map(future.has, useful)) or not (future.year > years[-1]).any():
        raise InputError(
            f"{source(future.table)} gives none of the covariates or features "
            f"({some(names) or 'there are none'}), nor population or coverage, for a year after "
            f"{years[-1]}. Check its columns and years, or leave it out."
        )
    if (future.year <= years[-1]).any():
        notes.append(
            phrase(
                "{source}: rows up to {year} were not used.",
                source=short_source(future.table),
                year=years[-1],
            )
        )
