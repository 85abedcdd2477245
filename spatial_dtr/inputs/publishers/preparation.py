"""`prepare`: from publishers' files to the zones, the panel and the surveys."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from spatial_dtr.core.choices import require_choice
from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.inputs.lookup import files_of, find_column, short_source, source
from spatial_dtr.inputs.publishers.combining.assembly import Assembler
from spatial_dtr.inputs.publishers.combining.gaps import still_needed
from spatial_dtr.inputs.publishers.combining.yearly import Combiner
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.options import STRUCTURE, Ages, ReadingOptions, reading_options
from spatial_dtr.inputs.publishers.places import boundaries
from spatial_dtr.inputs.publishers.places.aliases import read_aliases
from spatial_dtr.inputs.publishers.places.zone_matcher import ZoneMatcher
from spatial_dtr.inputs.publishers.rasters import raster_records
from spatial_dtr.inputs.publishers.result import Prepared, merged
from spatial_dtr.inputs.publishers.sources import MeasureFiles, Source, Sources, gather
from spatial_dtr.inputs.publishers.tabular.measures import MeasureAbsentError, two_meanings
from spatial_dtr.inputs.publishers.tabular.records import TableReader, joined
from spatial_dtr.inputs.publishers.tabular.sheets import MeasureTable, measure_tables
from spatial_dtr.inputs.units import Unit
from spatial_dtr.inputs.zones import has_shapes, with_province

Weights = Literal["population", "area"]
Outliers = Literal["flag", "replace"]


def prepare(
    zones: Source,
    prevalence: Sources | None = None,
    nets: Sources | None = None,
    population: Sources | None = None,
    *,
    cases: Sources | None = None,
    covariates: Mapping[str, Sources] | None = None,
    aliases: Source | Mapping[str, str | Sequence[str]] | None = None,
    layer: str | None = None,
    id_column: str | None = None,
    name_column: str | None = None,
    parent_column: str | None = None,
    parents: Source | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    keep: Mapping[str, str] | None = None,
    combine: Sequence[str] = (),
    years: tuple[int, int] | None = None,
    weights: Weights = "population",
    modelled: bool | None = None,
    ages: Ages | None = None,
    outliers: Outliers = "flag",
    by_file: Mapping[str, Mapping[str, Any]] | None = None,
    progress: Progress = silent,
) -> Prepared:
    """Turn boundaries, publishers' tables and rasters into the inputs that `plan` takes.

    It needs the zones and one measure. Each measure is a DataFrame, a file, a folder, a pattern,
    or a list of these. "book.xlsx#Sheet" chooses a sheet.

    Args:
        zones: A GeoDataFrame, any vector file that GDAL reads, or a table of names.
        prevalence: The share of people infected, or a survey's numbers tested and positive.
        nets: The share of people who use a net, by zone or by parent. A table's Use Rate is kept.
        population: By default, what the other measures' tables or the zones hold.
        cases: Confirmed cases from health facilities, and tests if known, for any period.
        covariates: Further measures by name: monthly, yearly or static.
        aliases: Confirmed spellings, and zones that were merged or split, as a mapping or a table
            with `from` and `to`.
        layer: Of the zones file. By default, the one whose names the tables use.
        id_column: The zones' ids. This and the next two are found by convention if not given.
        name_column: The zones' names.
        parent_column: The name of each zone's province.
        parents: The provinces' boundaries, for zones that have no such column.
        columns: Our names mapped to the tables' columns or metrics, as {"tested": "RDT done"}.
        units: Each measure's unit where the files do not say, as {"prevalence": "percent"}.
        keep: Use only the rows where a column has this value, as {"Age": "all_ages"}.
        combine: Columns whose values are separate parts of a zone, to be added up or averaged.
        years: The first and last year to keep.
        weights: "population" weights raster means by population rasters, if any; "area" never.
        modelled: Whether prevalence is a model's map. By default, the Malaria Atlas Project's is.
        ages: Those of the prevalence. By default 2 to 10, unless its label says under five.
        outliers: Whether outlying counts of cases are only listed, or replaced by usual values.
        by_file: `columns`, `units`, `keep`, `combine`, `modelled` and `ages` that hold for one
            file only, by its name, as {"mis.csv": {"ages": "under-five"}}.
        progress: Called as rasters are read.

    Raises:
        UnmatchedNamesError: Names need confirming; its `aliases` table holds suggestions.
        InputError: Anything else that cannot be read without guessing.
    """
    log, covariates = Log(), covariates or {}
    require_choice("weights", weights, Weights)
    require_choice("outliers", outliers, Outliers)
    options = reading_options(list(covariates), columns, units, keep, combine, modelled, ages)
    options = options.with_files(list(covariates), by_file or {})
    given = {"prevalence": prevalence, "cases": cases, "coverage": nets, "population": population}
    inputs = [
        gather(role, x, log) for role, x in (given | dict(covariates)).items() if x is not None
    ]
    if not inputs:
        raise InputError("There is no measure. Give --prevalence, --cases, --nets or --population.")
    tables = [table for each in inputs for table in each.tables]
    found = boundaries.read_layer(zones, layer, tables, log)
    tidy = boundaries.standard_zones(found, tables, log, id_column, name_column, parent_column)
    if parents is None and "parent" not in tidy.columns:
        parents = boundaries.file_above(zones)
    if parents is not None:
        above = boundaries.read_layer(parents, None, tables, log)
        tidy = boundaries.with_parents(tidy, boundaries.standard_zones(above, tables, Log()), log)
    matcher = ZoneMatcher(tidy, read_aliases(aliases), log)
    if not has_shapes(tidy):
        log.add("no_shapes", "")
    records = _records(inputs, options, matcher, weights, progress)
    combiner = Combiner(
        matcher.areas, log, vouched=any(x.combine for x in (options, *options.by_file.values()))
    )
    wanted = range(years[0], years[1] + 1) if years else None
    made = Assembler(with_province(tidy), combiner, wanted, options, outliers).assemble(records)
    return Prepared(
        made.zones,
        made.panel,
        merged(log.findings),
        files_of(zones, parents, aliases, *tables, *(x for each in inputs for x in each.rasters)),
        made.surveys,
        made.outliers,
        tuple(log.readings),
        still_needed(made.zones, made.panel, made.surveys is not None),
    )


def _records(
    inputs: Sequence[MeasureFiles],
    options: ReadingOptions,
    matcher: ZoneMatcher,
    weights: str,
    progress: Progress,
) -> dict[str, pd.DataFrame]:
    """Each role's records, from its tables and its rasters."""
    log, rasters = matcher.log, {each.role: each.rasters for each in inputs if each.rasters}
    if "cases" in rasters:
        raise InputError(f"{rasters['cases'][0]} is a raster, but cases must be counts in a table.")
    if rasters and not has_shapes(matcher.zones):
        raise InputError(
            f"{source(matcher.zones)} has no shapes to lay rasters over. Give boundaries."
        )
    _require_files(inputs, options)
    _require_columns([table for each in inputs for table in each.tables], options)
    chosen = [table for each in inputs for table in _measure_tables(each, options, matcher)]
    unanswered = _unanswered(chosen, options, list(rasters))
    _refuse_two_meanings(chosen)
    reader = TableReader(options, matcher)
    parts: dict[str, list[pd.DataFrame]] = {each.role: [] for each in inputs}
    for given in chosen:
        parts[given.role].append(reader.records(given))
    matcher.aliases.refuse_unmatched()
    read = {(each.file, each.label) for each in log.readings}
    for given in chosen:
        file = short_source(given.table)
        log.each("unused", file, (label for label in given.unused if (file, label) not in read))
    log.each("aliases", "", matcher.aliases.pairs(used=True))
    log.each("unused_aliases", "", matcher.aliases.pairs(used=False))
    for role, part in raster_records(
        rasters,
        matcher.zones,
        weights=weights,
        units=_raster_units(rasters, options),
        columns=unanswered,
        log=log,
        progress=progress,
    ).items():
        parts[role].append(part)
    return {role: joined(each) for role, each in parts.items()}


def _measure_tables(
    given: MeasureFiles, options: ReadingOptions, matcher: ZoneMatcher
) -> list[MeasureTable]:
    """The tables that hold the role's measure. One from a folder or a pattern may lack it."""
    found, absent = [], []
    for file in given.files:
        try:
            own = options.of(source(file.sheets[0]))
            found += measure_tables(file.sheets, given.role, own, matcher)
        except MeasureAbsentError as error:
            if file.named:
                raise
            absent.append(error)
            matcher.log.add("other_table", short_source(file.sheets[0]), given.role)
    if not found and not given.rasters:
        raise absent[0]
    return found


def _raster_units(rasters: Mapping[str, list[Path]], options: ReadingOptions) -> dict[str, Unit]:
    """The declared unit of each role's rasters, which is one for all of them."""
    declared = {role: {options.of(x).units.get(role) for x in rasters[role]} for role in rasters}
    if mixed := [role for role, units in declared.items() if len(units) > 1]:
        raise InputError(f"The rasters of {mixed[0]} must all be in one unit. Save them alike.")
    return {role: unit for role, (unit,) in declared.items() if unit}


def _require_files(inputs: Sequence[MeasureFiles], options: ReadingOptions) -> None:
    """Refuse options for a file that was not given, which would be ignored."""
    files = files_of(*(file for each in inputs for file in (*each.tables, *each.rasters)))
    if unknown := set(options.by_file) - {file.name for file in files}:
        raise InputError(f"by_file names {some(sorted(unknown))}, which is no measure's file.")


def _require_columns(tables: Sequence[pd.DataFrame], options: ReadingOptions) -> None:
    """Refuse an option that names a column of no table, and so would be ignored."""
    structure = [theirs for ours, theirs in options.columns.items() if ours in STRUCTURE]
    for name in (*options.keep, *options.combine, *structure):
        if not any(find_column(table, name) for table in tables):
            raise InputError(
                f"No table has a column {name!r}. Check --keep, --combine and --column."
            )


def _unanswered(
    chosen: Sequence[MeasureTable], options: ReadingOptions, raster_roles: list[str]
) -> dict[str, str]:
    """The labels that the user named and no table has. Only those of rasters may remain."""
    unanswered = {
        ours: theirs
        for ours, theirs in options.columns.items()
        if ours not in STRUCTURE and not any(given.layout.named(theirs) for given in chosen)
    }
    for ours, theirs in unanswered.items():
        if ours not in raster_roles:
            raise InputError(f"No table has a column or metric {theirs!r}. Check --column {ours}=.")
    return unanswered


def _refuse_two_meanings(chosen: Sequence[MeasureTable]) -> None:
    """Refuse values that would be read as two measures, as when one file is given for both."""
    meanings: dict[object, str] = {}
    for given in chosen:
        for measure, labels in given.measures.items():
            for label, blocks in labels.items():
                if (
                    other := meanings.setdefault((source(given.table), blocks[0]), measure)
                ) != measure:
                    raise two_meanings(source(given.table), label, other, measure)
