"""The measures side by side, checked for what `plan` cannot do without."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.publishers.findings import Log, spans
from spatial_dtr.inputs.publishers.periods import NO_YEAR
from spatial_dtr.inputs.publishers.yearly import CELL, yearly_counts, yearly_values
from spatial_dtr.inputs.zones import MAX_CELLS

FEWEST_YEARS = 3
_INTERVAL = ("prevalence_low", "prevalence_high")


def assemble(
    records: Mapping[str, pd.DataFrame],
    zones: pd.DataFrame,
    years: range | None,
    modelled: bool | None,
    log: Log,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The panel from each role's records, and the zones with the population of its history."""
    names = zones["name"].to_numpy()
    table = _with_modelled(_prevalence(records["prevalence"], names, log), modelled, log)
    others = {
        role: yearly_values(each[each["measure"] == role], names, log)
        for role, each in records.items()
        if role not in ("prevalence", "population")
    }
    population = _population(records, zones, log)
    observed = _observed_years(table, years)
    dated = None if population is None else population.drop(NO_YEAR, level="year", errors="ignore")
    span = _span(observed, [*others.values(), dated], years, len(zones))
    index = pd.MultiIndex.from_product([range(len(zones)), span], names=CELL)
    panel = _spread(table.dropna(subset="prevalence"), index, "prevalence", log)
    for role, values in others.items():
        panel = panel.join(_spread(_marked(values, role), index, role, log))
    if len(rates := records["coverage"].query("measure == 'use_rate'")):
        use_rate = _marked(yearly_values(rates, names, log), "use_rate")
        panel = panel.join(_spread(use_rate, index, "use_rate", log))
        _note_inherited(panel, "use_rate", names, log)
    if dated is not None and len(dated):
        panel["population"] = _spread(dated.to_frame(), index, "population", log).iloc[:, 0]
    if population is not None:
        zones = _with_population(zones, population, max(observed), span, log)
    _check(panel, list(others), names, log)
    first = ["zone_id", "year", "prevalence", "coverage"]
    panel = panel.reset_index("year").assign(zone_id=zones["id"]).reset_index(drop=True)
    return panel[list(dict.fromkeys([*first, *panel.columns]))].rename_axis(columns=None), zones


def _marked(values: pd.DataFrame, role: str) -> pd.DataFrame:
    table = pd.DataFrame({role: values["value"]})
    if values["inherited"].any():
        table[f"{role}_source"] = np.where(values["inherited"], "parent", "zone")
    return table


def _prevalence(records: pd.DataFrame, names: np.ndarray, log: Log) -> pd.DataFrame:
    """Prevalence by zone and year: from the counts where there are any, and else as given."""
    counted = records[records["measure"].isin(["tested", "positive"])]
    given = records[records["measure"] == "prevalence"]
    if len(counted):  # a monthly rate beside its counts adds nothing
        given = given[given["months"] == 12]
    values = yearly_values(given, names, log)
    table = _marked(values, "prevalence").assign(modelled=values["modelled"].astype("boolean"))
    if set(_INTERVAL) <= set(records["measure"]):
        for end in _INTERVAL:
            table[end] = yearly_values(records[records["measure"] == end], names, log)["value"]
    if len(counted):
        table = table.join(yearly_counts(counted, names, log), how="outer")
        ratio = table["positive"] / table["tested"].where(table["tested"] > 0)
        table["prevalence"] = ratio.fillna(table["prevalence"])
        # Where counts replace a given rate, its interval and its source no longer apply.
        table.loc[ratio.notna(), table.columns.intersection(_INTERVAL)] = np.nan
        table.loc[ratio.notna(), "modelled"] = False
        if "prevalence_source" in table.columns:
            table.loc[ratio.notna(), "prevalence_source"] = "zone"
    return table


def _with_modelled(table: pd.DataFrame, stated: bool | None, log: Log) -> pd.DataFrame:
    """Keep the column `modelled` if any value is. The user's word overrides what was recognised."""
    if stated is not None:
        table = table.assign(modelled=pd.array([stated] * len(table), "boolean"))
    if table["modelled"].any():
        log.add("modelled" if stated else "atlas", "")
        return table
    if stated is None and "tested" not in table.columns:
        log.add("not_modelled", "")
    return table.drop(columns="modelled")


def _population(
    records: Mapping[str, pd.DataFrame], zones: pd.DataFrame, log: Log
) -> pd.Series | None:
    """Population by zone and year, from the first input that has it for every zone, or None."""
    names = zones["name"].to_numpy()
    own = zones["population"].notna() if "population" in zones.columns else False
    for role in ("population", "coverage", "prevalence"):
        if role not in records or "population" not in set(records[role]["measure"]):
            continue
        rows = records[role][records[role]["measure"] == "population"]
        if role != "population":  # monthly tables repeat it
            rows = rows[rows["first"] == rows.groupby(CELL)["first"].transform("max")]
        lacking = names[~(zones.index.isin(rows["zone"]) | own)]
        if not len(lacking):
            log.each("population_along", "", [role] * (role != "population"))
            return yearly_values(rows, names, log)["value"]
        if role == "population":
            raise InputError(
                f"The population files have no value for {some(lacking)}. Give it for every zone, "
                "or leave --population out."
            )
        log.each("population_partial", "", lacking, role)
    if np.any(own) and not np.all(own):
        raise InputError(
            f"The zones have no population for {some(names[~own])}. Fill it in, or give "
            "--population."
        )
    log.add("population_zones" if np.any(own) else "no_population", "")
    return None


def _with_population(
    zones: pd.DataFrame, population: pd.Series, last_year: int, span: range, log: Log
) -> pd.DataFrame:
    """The zones with their latest population up to `last_year`, or one that has no year.

    A later one is taken only where the zone has no other, and the panel does not reach it.
    """
    population = population.sort_index()
    year = population.index.get_level_values("year")
    if NO_YEAR in year:
        log.add("population_undated", "")
    people = population[year <= last_year].groupby("zone").last().reindex(zones.index)
    people = people.fillna(zones.get("population", np.nan))
    beyond = pd.Series(year, population.index).groupby("zone").transform("min") > span[-1]
    people = people.fillna(population[beyond].groupby("zone").first())
    return zones.assign(population=people) if people.notna().any() else zones


def _observed_years(table: pd.DataFrame, wanted: range | None) -> list[int]:
    observed = table["prevalence"].dropna().index.unique("year")
    kept = [year for year in observed if wanted is None or year in wanted]
    if not kept:
        found = f" It is known for {spans(observed)}." if len(observed) else ""
        raise InputError(f"No year has prevalence.{found} Check the files and --years.")
    return kept


def _span(
    observed: list[int],
    others: list[pd.DataFrame | pd.Series | None],
    wanted: range | None,
    zones: int,
) -> range:
    """From the first year with prevalence to the last with any measure."""
    later = [year for each in others if each is not None for year in each.index.unique("year")]
    last = max([*observed, *(year for year in later if wanted is None or year in wanted)])
    span = range(min(observed), last + 1)
    if zones * len(span) > MAX_CELLS:
        raise InputError(
            f"{zones:,} zones in {spans(span)} are over the limit of {MAX_CELLS:,} zone-years. "
            "Keep fewer with --years."
        )
    return span


def _spread(table: pd.DataFrame, index: pd.MultiIndex, role: str, log: Log) -> pd.DataFrame:
    """`table` on the panel's `index`. A value without a year fills the zone's other years."""
    years = table.index.get_level_values("year")
    if cut := set(years) - {NO_YEAR, *index.unique("year")}:
        log.each("other_years", "", [spans(cut)], role)
    if NO_YEAR not in years:
        return table.reindex(index)
    log.add("static", "", role)
    static = table[years == NO_YEAR].droplevel("year").reindex(index.get_level_values("zone"))
    return table.reindex(index).fillna(static.set_axis(index))


def _check(panel: pd.DataFrame, required: list[str], names: np.ndarray, log: Log) -> None:
    observed = panel["prevalence"].dropna().index.unique("year")
    history = panel[panel.index.get_level_values("year") <= observed.max()]
    for role in ("prevalence", *required, *panel.columns.intersection(["population"])):
        known = history[role].notna().unstack()
        if role in required and (lacking := ~known.any(axis=1)).any():
            raise InputError(
                f"There is no {role} in {spans(known.columns)}, the years with prevalence, for "
                f"{some(names[lacking])}. Give each zone a value in at least one of them"
                + (", as 0 if it had no nets." if role == "coverage" else ".")
            )
        _note_gaps(known, role, names, log)
        _note_inherited(panel, role, names, log)
    if len(observed) < FEWEST_YEARS:
        log.add("few_years", "", FEWEST_YEARS)
    usual = "coverage", "temperature", "precipitation"
    log.each("covariates", "", (role for role in required if role not in usual))


def _note_inherited(panel: pd.DataFrame, role: str, names: np.ndarray, log: Log) -> None:
    if f"{role}_source" in panel.columns:
        inherited = panel[panel[f"{role}_source"] == "parent"].index.unique("zone")
        log.each("inherited", "", names[inherited], role)


def _note_gaps(known: pd.DataFrame, role: str, names: np.ndarray, log: Log) -> None:
    """Record the years and zones that lack `role`, from `known` [zones, years]."""
    kind = role if role in ("prevalence", "population") else "filled"
    empty = ~known.any(axis=0)
    log.each(f"{kind}_years", "", filter(None, [spans(known.columns[empty])]), role)
    rest = known.loc[:, ~empty]
    gaps = rest[~rest.all(axis=1)].iterrows()
    log.each(f"{kind}_gaps", "", (f"{names[z]} {spans(row.index[~row])}" for z, row in gaps), role)
