"""`prepare`: from publishers' files to the zones and the panel."""

from collections.abc import Mapping, Sequence

import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.inputs.lookup import files_of, find_column, short_source
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers import boundaries
from spatial_dtr.inputs.publishers.aliases import read_aliases
from spatial_dtr.inputs.publishers.assembly import assemble
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.layouts import MeasureAbsentError, is_named
from spatial_dtr.inputs.publishers.rasters import raster_records
from spatial_dtr.inputs.publishers.records import table_records
from spatial_dtr.inputs.publishers.result import Prepared, merged
from spatial_dtr.inputs.publishers.sources import MeasureFiles, Source, Sources, gather
from spatial_dtr.inputs.publishers.vocabulary import COUNTS, RATES
from spatial_dtr.inputs.publishers.zone_matcher import ZoneMatcher
from spatial_dtr.inputs.zones import with_province

_STRUCTURE = ("zone_id", "year", "period", "metric", "value", "units")
_OUR_COLUMNS = (*_STRUCTURE, *RATES, *COUNTS)


def prepare(
    zones: Source,
    prevalence: Sources,
    nets: Sources,
    population: Sources | None = None,
    *,
    covariates: Mapping[str, Sources] | None = None,
    aliases: Source | Mapping[str, str] | None = None,
    layer: str | None = None,
    id_column: str | None = None,
    name_column: str | None = None,
    parent_column: str | None = None,
    parents: Source | None = None,
    columns: Mapping[str, str] | None = None,
    keep: Mapping[str, str] | None = None,
    years: tuple[int, int] | None = None,
    weights: str = "population",
    modelled: bool | None = None,
    progress: Progress = silent,
) -> Prepared:
    """Turn boundaries, publishers' tables and rasters into the zones and panel that `plan` takes.

    Each of the measures is a DataFrame, a file, a folder, a pattern, or a list of these.

    Args:
        zones: A GeoDataFrame, or any vector file that GDAL reads.
        prevalence: Infection prevalence, or tests and positives by month, quarter or year.
        nets: The share of people who use a net, by zone or by parent. A table's Use Rate is kept.
        population: By default, what the nets table, the prevalence table or the zones hold.
        covariates: Further measures by name, yearly or static.
        aliases: Confirmed spellings, as a mapping or a table with `from` and `to`.
        layer: Of the zones file. By default, the one whose names the tables use.
        id_column: The zones' ids. This and the next two are found by convention if not given.
        name_column: The zones' names.
        parent_column: The name of each zone's province.
        parents: The provinces' boundaries, for zones that have no such column.
        columns: Our names mapped to the tables' columns or metrics, as {"tested": "RDT done"}.
        keep: Use only the rows where a column has this value, as {"Age": "all_ages"}.
        years: The first and last year to keep.
        weights: "population" weights raster means by population rasters, if any; "area" never.
        modelled: Whether prevalence is a model's map. By default, the Malaria Atlas Project's is.
        progress: Called as each input is read.

    Raises:
        UnmatchedNamesError: Names need confirming; its `aliases` table holds suggestions.
        InputError: Anything else that cannot be read without guessing.
    """
    log, covariates, columns, keep = Log(), covariates or {}, columns or {}, keep or {}
    _check_options(list(covariates), columns, weights)
    given = {"prevalence": prevalence, "coverage": nets, "population": population, **covariates}
    inputs = [gather(role, each, keep, log) for role, each in given.items() if each is not None]
    tables = [table for each in inputs for table in each.tables]
    bands = {x.role: columns[x.role] for x in inputs if x.role in columns and not x.tables}
    _require_named(tables, {ours: x for ours, x in columns.items() if ours not in bands}, keep)
    found = boundaries.read_layer(zones, layer, tables, log)
    tidy = boundaries.standard_zones(found, tables, log, id_column, name_column, parent_column)
    if parents is None and "parent" not in tidy.columns:
        parents = boundaries.file_above(zones)
    if parents is not None:
        above = boundaries.read_layer(parents, None, tables, log)
        tidy = boundaries.with_parents(tidy, boundaries.standard_zones(above, tables, Log()), log)
    matcher = ZoneMatcher(tidy, read_aliases(aliases), log)
    parts = {each.role: _from_tables(each, columns, matcher) for each in inputs}
    matcher.aliases.refuse_unmatched()
    log.each("aliases", "", matcher.aliases.pairs(used=True))
    log.each("unused_aliases", "", matcher.aliases.pairs(used=False))
    rasters = {each.role: each.rasters for each in inputs}
    for role, part in raster_records(
        rasters, tidy, weights=weights, units={}, columns=bands, log=log, progress=progress
    ).items():
        old = {"place": part["file"], "first": 1, "months": 12, "part": "", "inherited": False}
        parts[role].append(part.assign(**old))
    records = {role: pd.concat(each, ignore_index=True) for role, each in parts.items()}
    wanted = range(years[0], years[1] + 1) if years else None
    panel, tidy = assemble(records, tidy, wanted, modelled, log)
    read = files_of(zones, parents, aliases, *tables, *(x for each in inputs for x in each.rasters))
    return Prepared(with_province(tidy), panel, merged(log.findings), read)


def _check_options(covariates: list[str], columns: Mapping[str, str], weights: str) -> None:
    if weights not in ("population", "area"):
        raise InputError(f"--weights is {weights!r}. Choose population or area.")
    taken = {loose_key(name) for name in ("", "zone", "months_reported", "modelled", *_OUR_COLUMNS)}
    if clashes := [name for name in covariates if loose_key(name) in taken]:
        raise InputError(f"A covariate cannot be named {some(clashes)}. Choose another name.")
    if unknown := [name for name in columns if name not in (*_OUR_COLUMNS, *covariates)]:
        raise InputError(
            f"--column names {some(unknown)}, which is not used. Use a covariate's name, or one "
            f"of {some(_OUR_COLUMNS, len(_OUR_COLUMNS))}."
        )


def _require_named(
    tables: Sequence[pd.DataFrame], columns: Mapping[str, str], keep: Mapping[str, str]
) -> None:
    """Refuse an option that fits no table, and so would be ignored."""
    structure = [theirs for ours, theirs in columns.items() if ours in _STRUCTURE]
    for name in (*keep, *structure):
        if not any(find_column(table, name) for table in tables):
            raise InputError(f"No table has a column {name!r}. Check --keep and --column.")
    for ours, theirs in columns.items():
        if theirs not in structure and not any(
            is_named(table, theirs, columns) for table in tables
        ):
            raise InputError(f"No table has a column or metric {theirs!r}. Check --column {ours}=.")


def _from_tables(
    given: MeasureFiles, columns: Mapping[str, str], matcher: ZoneMatcher
) -> list[pd.DataFrame]:
    """Each table's records. A table found in a folder or by a pattern may lack the measure."""
    parts, absent = [], []
    for table in given.tables:
        try:
            parts.append(table_records(table, given.role, columns, matcher))
        except MeasureAbsentError as error:
            if not table.attrs.get("unnamed"):
                raise
            absent.append(error)
            matcher.log.add("other_table", short_source(table), given.role)
    if not parts and not given.rasters:
        raise absent[0]
    return parts
