"""What was given as prevalence, sorted into zones' values, surveys and facilities' counts."""

from pathlib import PurePath

import numpy as np
import pandas as pd

from spatial_dtr.inputs.publishers.combining.yearly import CELL, PIECE, WHOLE_YEAR, Combiner, place
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.tabular.measures import INTERVAL, ROUTINE
from spatial_dtr.inputs.undecided import UndecidedError

KEY = [*CELL, "survey"]
_COUNTS = ("tested", "positive")
_FLAGS = ["modelled", "under_five", "is_survey"]


def routine_apart(records: pd.DataFrame, log: Log) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The records of prevalence, and the counts among them that are health facilities'.

    Those are counts by facility, by less than a year, or of confirmed cases.
    """
    measure, file = records["measure"], records["file"]

    def in_files(rows: pd.Series) -> pd.Series:
        return file.isin(file[rows].unique())

    finer = records["by_facility"] | (records["end"] - records["start"] < WHOLE_YEAR)
    # Beside a prevalence, a lone number tested is its sample size.
    counted = in_files(measure.isin(["positive", "cases"])) | ~in_files(measure == "prevalence")
    routine = counted & in_files((measure.isin(_COUNTS) & finer) | (measure == "cases"))
    if routine.any() and not (measure[~routine] == "positive").any():
        routine |= counted & (measure == "tested")  # tests and cases in two files
    counts = routine & measure.isin([*_COUNTS, "cases", *ROUTINE])
    log.each("routine_as_prevalence", "", _names(file[counts]))
    # A rate beside facilities' counts is the share of patients who test positive.
    positivity = routine & finer & measure.isin(["prevalence", *INTERVAL])
    log.each("positivity", "", _names(file[positivity]))
    return records[~counts & ~positivity], records[counts]


def _names(files: pd.Series) -> list[str]:
    return [PurePath(file).name for file in files.unique()]


def yearly_prevalence(
    records: pd.DataFrame, populations: pd.DataFrame, combiner: Combiner
) -> pd.DataFrame:
    """By area, year and survey: `prevalence`, its interval and counts if given, and their marks."""
    of = {name: records[records["measure"] == name] for name in ("prevalence", *INTERVAL, *_COUNTS)}
    of["tested"], of["positive"] = _paired(of["tested"], of["positive"], of["prevalence"], combiner)
    weights = [of["tested"], populations]
    yearly = {
        name: combiner.yearly(rows, weights, by_survey=True)
        .astype({"survey": object})
        .set_index(KEY)
        for name, rows in of.items()
        if len(rows)
    }
    if not yearly:
        return pd.DataFrame(columns=[*KEY, "prevalence", *_FLAGS, "file", "line"]).set_index(KEY)
    table = pd.DataFrame({name: rows["value"] for name, rows in yearly.items()})
    # Where counts replace a given rate, its interval and its marks no longer apply.
    ordered = [yearly[name] for name in ("positive", "prevalence") if name in yearly]
    marks = pd.concat(ordered)[[*_FLAGS, "file", "line", "pieces"]].groupby(KEY).first()
    table = table.join(marks, how="inner").assign(prevalence=table.get("prevalence", np.nan))
    alone = (table["pieces"] == 1) & table.get("positive", pd.Series(np.nan, table.index)).isna()
    for end in INTERVAL:
        if end in table.columns:  # the ends of several parts' intervals do not average
            table[end] = table[end].where(alone & (set(INTERVAL) <= set(table.columns)))
    table = _with_ratio(table, combiner) if "positive" in table.columns else table
    return table.drop(columns="pieces").dropna(subset="prevalence").dropna(axis=1, how="all")


def _paired(
    tested: pd.DataFrame, positive: pd.DataFrame, prevalence: pd.DataFrame, combiner: Combiner
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The counts of the places that have both, or a prevalence beside the number tested."""
    for rows, other, lacking in ((positive, tested, "tested"), (tested, positive, "positive")):
        if len(rows) and other.empty and (lacking == "tested" or prevalence.empty):
            raise UndecidedError(
                f"{place(rows.iloc[0])} has the number {rows['measure'].iloc[0]}, but no file has "
                f"the number {lacking}. Add it, or name it with --column {lacking}=NAME. If "
                "the file has the share infected, name that with --column prevalence=NAME. Give "
                "health facilities' counts to --cases.",
                "columns",
                lacking,
                [],
                file=rows["file"].iloc[0],
            )
    if tested.empty:
        return tested, positive
    keys = [*KEY, PIECE[0]]
    tests, found, rates = (
        pd.MultiIndex.from_frame(each[keys].astype(object))
        for each in (tested, positive, prevalence)
    )
    alone = ~tests.isin(found) & ~tests.isin(rates)
    zero = alone & (tested["zeros_omitted"] | (tested["value"] == 0))
    unpaired = pd.concat([tested[alone & ~zero], positive[~found.isin(tests)]])
    combiner.log.each("one_count", "", combiner.cells(unpaired))
    zeros = tested[zero].assign(measure="positive", value=0.0)
    return tested[~alone | zero], pd.concat([positive[found.isin(tests)], zeros])


def _with_ratio(table: pd.DataFrame, combiner: Combiner) -> pd.DataFrame:
    impossible = table["positive"] > table["tested"]
    combiner.log.each("impossible", "", combiner.cells(table[impossible].reset_index()))
    combiner.log.add("counts", "")
    table = table[~impossible]
    ratio = table["positive"] / table["tested"].where(table["tested"] > 0)
    return table.assign(prevalence=ratio.fillna(table["prevalence"]))
