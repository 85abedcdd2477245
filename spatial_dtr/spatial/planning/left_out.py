"""Who loses: the zones that get no campaign, and why."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from spatial_dtr.allocation.constraints import NETS
from spatial_dtr.spatial.planning.explanations.campaigns import OFF_CYCLE, Cell
from spatial_dtr.spatial.planning.funding import Funding
from spatial_dtr.spatial.planning.mix_tables import NOTHING

COLUMNS = ["zone_id", "name", "year", "population", "prevalence_now", "tie", "reason"]


def left_out(funding: Funding, reasons: pd.DataFrame, why: Callable[[Cell], str]) -> pd.DataFrame:
    """One row for each campaign that a zone is due and does not get, the worst prevalence first.

    Where nets are not counted, it is of the first year alone. A zone that is due none has no year.

    Args:
        reasons: As in `Plan`.
        why: The reason for a campaign that is missed.
    """
    problem, supply = funding.problem, funding.problem.program.supply
    served = funding.served[supply.campaigns]
    is_missed = (served < NOTHING) & supply.due
    if funding.program is not problem.program:  # the user's own campaigns may fall in other years
        is_missed &= funding.served.max(axis=0) < NOTHING
    is_missed[1:] &= funding.counts_nets
    is_missed &= NETS in problem.study.interventions
    rows: list[tuple] = [
        (zone, int(problem.places.years[supply.campaigns[n]]), why((n, zone)))
        for n, zone in zip(*np.nonzero(is_missed), strict=True)
    ]
    rows += [(zone, None, OFF_CYCLE) for zone in np.flatnonzero(~supply.due.any(axis=0))]
    zones, years, said = zip(*rows, strict=True) if rows else ((), (), ())
    table = reasons.reset_index().iloc[list(zones)].reset_index(drop=True)
    table = table.assign(year=pd.array(years, "Int64"), reason=pd.Series(said, dtype=object))
    if "population" in table:
        at = (table["year"] - problem.places.years[0]).fillna(0).to_numpy(int)
        table["population"] = problem.population[at, list(zones)]  # type: ignore[index]
    return table.filter(COLUMNS).sort_values(
        "prevalence_now", ascending=False, kind="stable", ignore_index=True
    )
