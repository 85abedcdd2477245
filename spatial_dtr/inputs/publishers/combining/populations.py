"""Each zone's people by year, and counts of a former zone shared out by them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.publishers.combining.yearly import CELL, PERIOD, Combiner, place
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.periods import NO_YEAR
from spatial_dtr.inputs.publishers.places.areas import Areas

# The roles whose tables may give the population, best first.
ROLES = ("population", "coverage", "prevalence", "cases")


def population_by_year(
    records: Mapping[str, pd.DataFrame], zones: pd.DataFrame, combiner: Combiner
) -> pd.Series | None:
    """Population by zone and year, from the first input that has it for every zone, or None."""
    names, areas, log = zones["name"].to_numpy(), combiner.areas, combiner.log
    own = zones["population"].notna() if "population" in zones.columns else False
    for role in (role for role in ROLES if role in records):
        rows = records[role][records[role]["measure"] == "population"]
        if role != "population":
            log.each("population_of_some", "", [role] * bool(rows["of_some"].any()))
            rows = _without_copies(_of_zones(rows[~rows["of_some"]], areas, log), log)
        if rows.empty and role != "population":
            continue
        refuse_parents(rows, areas)
        people = combiner.yearly(rows, [])
        whole = people[people["zone"] < len(zones)].set_index(CELL)["value"]
        people = shared_out(people, whole, zones, areas, log).groupby(CELL)["value"].sum()
        lacking = names[~(zones.index.isin(people.index.get_level_values("zone")) | own)]
        if not len(lacking):
            log.each("population_along", "", [role] * (role != "population"))
            return people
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


def _of_zones(rows: pd.DataFrame, areas: Areas, log: Log) -> pd.DataFrame:
    grouped = areas.kind_of(rows["zone"]) != "zone"
    log.each("parent_counts", "", rows["measure"][grouped].unique())
    return rows[~grouped]


def _without_copies(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    """One row a zone, if each of a zone's facilities or groups only repeats the zone's people."""
    within = rows.groupby([*PERIOD, "file"], observed=True)["value"].agg(["nunique", "size"])
    if (within["nunique"] > 1).any() or (within["size"] == 1).all():
        return rows
    log.add("population_repeated", "")
    return rows.drop_duplicates([*PERIOD, "file"]).assign(reporter="", part="")


def refuse_parents(counts: pd.DataFrame, areas: Areas) -> None:
    """Refuse counts of parents, which say nothing of each zone."""
    if (above := areas.kind_of(counts["zone"]) == "parent").any():
        raise InputError(
            f"{counts['file'][above].iloc[0]} has counts for the zones' parents, which cannot be "
            "shared out among zones. Give counts by zone, or use the parents as the zones."
        )


def shared_out(
    records: pd.DataFrame, people: pd.Series | None, zones: pd.DataFrame, areas: Areas, log: Log
) -> pd.DataFrame:
    """The records by zone. A former zone's count is divided as its successors' `people` are."""
    split = areas.kind_of(records["zone"]) == "split"
    if not split.any():
        return records
    rows = areas.passed_down(records[split].assign(record=np.arange(split.sum())))
    size = _first_known(people, zones)[rows["zone"]]
    if np.isnan(size).any():
        row = rows[np.isnan(size)].iloc[0]
        raise InputError(
            f"{place(row)}: {areas.names[row['area']]!r} was split, and its {row['measure']} can "
            f"be shared out only by population. Give that of {areas.names[row['zone']]!r} too, "
            "for any year."
        )
    share = size / pd.Series(size).groupby(rows["record"]).transform("sum")
    rows["value"] *= share.where(rows["measure"] != "reporting_rate", 1)
    log.each("shared_out", "", (areas.names[area] for area in rows["area"].unique()))
    return pd.concat([records[~split], rows[records.columns]], ignore_index=True)


def _first_known(people: pd.Series | None, zones: pd.DataFrame) -> np.ndarray:
    """[zones] each one's earliest population, which is the nearest to the time of a split."""
    own = zones.get("population", pd.Series(np.nan, zones.index))
    if people is None:
        return own.to_numpy(float)
    return people.sort_index().groupby("zone").first().reindex(zones.index).fillna(own).to_numpy()


def with_population(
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
    beyond = pd.Series(year, population.index).groupby("zone").transform("min") >= span.stop
    people = people.fillna(population[beyond].groupby("zone").first())
    return zones.assign(population=people) if people.notna().any() else zones
