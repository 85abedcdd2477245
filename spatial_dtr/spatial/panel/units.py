"""The units of the panel's and the surveys' columns, as declared or as the tables settle them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.columns import is_yes_or_no
from spatial_dtr.inputs.lookup import find_column, source
from spatial_dtr.inputs.shares import table_units
from spatial_dtr.inputs.units import PERCENT, Unit, require_unit, split_unit, unit_kind
from spatial_dtr.spatial.panel.columns import PanelTables
from spatial_dtr.spatial.panel.rows import PanelRows
from spatial_dtr.spatial.panel.use_rate import use_rate_column

SURVEY = "survey_"
_SURVEYED = "prevalence", "coverage"
_INTERVAL = "prevalence_low", "prevalence_high"
_OF_CASES = "reporting_rate", "care_seeking"
_INTERVENTIONS = "irs", "smc", "vaccine"
_DECLARABLE = (*_SURVEYED, "population", "use_rate", *_OF_CASES, *_INTERVENTIONS)


def declared_units(units: Mapping[str, str]) -> dict[str, Unit]:
    """The user's units by our column names, once both are known to make sense."""
    names = (*_DECLARABLE, *(SURVEY + name for name in _SURVEYED))
    if unknown := [name for name in units if name not in names]:
        raise InputError(
            f"A unit is given for {some(unknown)}. Use our name for the column, one of "
            f"{some(names, len(names))}."
        )
    return {
        name: require_unit(text, name, (unit_kind(name.removeprefix(SURVEY)),))
        for name, text in units.items()
    }


def with_units(
    rows: PanelRows,
    declared: Mapping[str, Unit],
    flag: str | None,
    covariates: Sequence[str] = (),
    doubt: str = "",
) -> PanelRows:
    """`rows` with the units that are `declared` or settled, as `table_units` explains."""
    columns = _share_columns(rows, covariates)
    units = table_units(rows.table, columns, declared, _counted(rows), flag, doubt)
    return replace(rows, units={**declared, **units}, flag=flag)


def _share_columns(rows: PanelRows, covariates: Sequence[str]) -> dict[str, str]:
    names = [*_SURVEYED, *_INTERVAL, *_INTERVENTIONS, *_OF_CASES * rows.offers("cases", covariates)]
    columns = {name: rows.column(name) for name in names if rows.offers(name, covariates)}
    return {
        name: column
        for name, column in columns.items()
        if name not in _INTERVENTIONS or not is_yes_or_no(rows.table, column)
    }


def _counted(rows: PanelRows) -> np.ndarray | None:
    if not (rows.offers("tested") and rows.offers("positive")):
        return None
    tested = rows.counts("tested")
    return rows.counts("positive") / np.where(tested > 0, tested, np.nan)


def tables_with_units(
    tables: PanelTables,
    declared: Mapping[str, Unit],
    given_zones: pd.DataFrame | None,
    covariates: Sequence[str],
) -> PanelTables:
    """The panel in its units. That of population is the future's too, or else the zones'."""
    rows, zones, future = (
        with_units(tables.rows, declared, "", covariates),
        tables.zones,
        tables.future,
    )
    if (unit := declared.get("population")) and future is not None:
        future = replace(future, units=unless_headed(future, {"population": unit}))
    if unit and not rows.offers("population") and zones is not None and "population" in zones:
        column = find_column(given_zones, rows.names.get("population", "population"))
        if not split_unit(str(column))[1]:
            zones = zones.assign(population=zones["population"] * unit.factor)
    return PanelTables(rows, zones, future)


def unless_headed(rows: PanelRows, units: Mapping[str, Unit]) -> dict[str, Unit]:
    """Of `units` declared for another table, those of columns whose own header gives none."""
    return {
        name: unit
        for name, unit in units.items()
        if not (rows.has(name) and split_unit(str(rows.column(name)))[1])
    }


def survey_units(rows: PanelRows, panel: PanelRows, declared: Mapping[str, Unit]) -> PanelRows:
    """The surveys' `rows` with their own units, or the panel's for a column that it lacks."""
    own = {
        name: declared[name] for name in _SURVEYED if name in declared and not panel.offers(name)
    }
    own |= {name: declared[SURVEY + name] for name in _SURVEYED if SURVEY + name in declared}
    in_percent = declared.get("prevalence") == PERCENT
    return with_units(rows, own, SURVEY, doubt="prevalence was declared as percent" * in_percent)


def require_columns(
    declared: Mapping[str, Unit], tables: PanelTables, surveys: PanelRows | None
) -> None:
    """Refuse a unit for a column that is not there, which would be ignored."""
    rows = tables.rows
    present = {name for name in _DECLARABLE if rows.has(name)}
    present |= {"population"} if tables.has("population") else set()
    present |= {"use_rate"} if use_rate_column(rows.table, rows) else set()
    for name in _SURVEYED:
        if surveys is not None and (surveys.has(name) or surveys.has(f"{name}_low")):
            present |= {name, SURVEY + name}
        elif rows.has(f"{name}_low"):
            present.add(name)
    if absent := [name for name in declared if name not in present]:
        raise InputError(
            f"A unit is given for {some(absent)}, but {source(rows.table)} has no such column. "
            "Leave the unit out. A column of the zones states its unit in its header."
        )
