"""What the prepared data lack, and what a plan will still need."""

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.publishers.findings import Log, spans

FEWEST_YEARS = 3


def note_gaps(
    panel: pd.DataFrame, required: list[str], observed: list[int], names: np.ndarray, log: Log
) -> None:
    """Record each measure's gaps in the history, which ends in the last `observed` year.

    A zone that has no value at all of a `required` measure is refused.
    """
    year = panel.index.get_level_values("year")
    history = panel[(year >= min(observed)) & (year <= max(observed))] if observed else panel
    for role in (*panel.columns.intersection(["prevalence", "cases", "population"]), *required):
        known = panel[role].notna().groupby("zone").any()
        if role in required and not known.all():
            raise InputError(
                f"There is no {role} in {spans(year.unique())} for {some(names[~known])}. Give "
                "each zone a value in at least one of those years"
                + (", as 0 if it had no nets." if role == "coverage" else ".")
            )
        _note_empty_cells(history[role].notna().unstack(), role, names, log)
    for role in (name for name in panel.columns if name.endswith("_source")):
        for kind, finding in (("parent", "inherited"), ("split", "split")):
            zones = panel[panel[role] == kind].index.unique("zone")
            log.each(finding, "", names[zones], role.removesuffix("_source"))
    if 0 < len(observed) < FEWEST_YEARS:
        log.add("few_years", "", FEWEST_YEARS)
    usual = "coverage", "temperature", "precipitation"
    log.each("covariates", "", (role for role in required if role not in usual))


def _note_empty_cells(known: pd.DataFrame, role: str, names: np.ndarray, log: Log) -> None:
    """Record the years and zones that lack `role`, from `known` [zones, years]."""
    kind = {"prevalence": "unobserved", "cases": "unobserved", "population": role}.get(
        role, "filled"
    )
    empty = ~known.any(axis=0)
    log.each(f"{kind}_years", "", filter(None, [spans(known.columns[empty])]), role)
    rest = known.loc[:, ~empty]
    gaps = rest[~rest.all(axis=1)].iterrows()
    log.each(f"{kind}_gaps", "", (f"{names[z]} {spans(row.index[~row])}" for z, row in gaps), role)


def still_needed(zones: pd.DataFrame, panel: pd.DataFrame, has_surveys: bool) -> tuple[str, ...]:
    """Which of "malaria", "coverage" and "population" a plan would lack."""
    has_people = "population" in (*zones.columns, *panel.columns)
    has_prevalence = has_surveys or "prevalence" in panel.columns
    lacks = {
        "malaria": not has_prevalence and "cases" not in panel.columns,
        "coverage": "coverage" not in panel.columns,
        "population": "cases" in panel.columns and not has_people,
    }
    return tuple(name for name, lacking in lacks.items() if lacking)
