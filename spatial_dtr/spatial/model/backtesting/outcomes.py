"""What a panel has measured, and so what a forecast can be held against."""

import numpy as np
import pandas as pd

from spatial_dtr.spatial.panel import Panel

PREVALENCE, SURVEY, CASES = "prevalence", "survey", "cases"


def outcomes(panel: Panel) -> pd.DataFrame:
    """One row for each value measured: `measure`, `zone_id`, `name`, `year` and `observed`.

    `place` is the position of the zone, or of the survey. A survey's `zone_id` is its area.
    """
    tables = [_by_zone(panel, PREVALENCE, panel.prevalence)]
    if (surveys := panel.surveys) is not None:
        areas = np.array(surveys.names, object)[surveys.area]
        columns = {"zone_id": areas, "name": areas, "year": surveys.year}
        values = {"observed": surveys.prevalence, "place": np.arange(len(areas))}
        tables.append(pd.DataFrame({"measure": SURVEY, **columns, **values}))
    if panel.cases is not None:
        tables.append(_by_zone(panel, CASES, confirmed_rate(panel)))
    return pd.concat(tables).dropna(subset="observed").reset_index(drop=True)


def _by_zone(panel: Panel, measure: str, values: np.ndarray) -> pd.DataFrame:
    zones, years = values.shape
    columns = {
        "measure": measure,
        "zone_id": np.tile(panel.ids, years),
        "name": np.tile(panel.names, years),
        "year": np.repeat(panel.years, zones),
        "observed": values.T.ravel(),
        "place": np.tile(np.arange(zones), years),
    }
    return pd.DataFrame(columns)


def confirmed_rate(panel: Panel) -> np.ndarray:
    """[zones, years] confirmed cases a person; NaN where there is no count, or nobody lives."""
    assert panel.cases is not None
    people = panel.cases.people
    return panel.cases.confirmed / np.where(people > 0, people, np.nan)


def latest(values: np.ndarray) -> np.ndarray:
    """[zones] the last of `values` [zones, years] that is not NaN."""
    return pd.DataFrame(values.T).ffill().to_numpy()[-1]


def latest_prevalence(panel: Panel) -> np.ndarray:
    """[zones] the last value measured in each zone, or in an area that holds it.

    Of several in one year, that of the smallest area counts.
    """
    copied = np.full(panel.prevalence.shape, np.nan)
    if (surveys := panel.surveys) is not None:
        inside = surveys.shares.toarray()[surveys.area] > 0
        for row in np.argsort(-inside.sum(axis=1), kind="stable"):
            copied[inside[row], surveys.year[row] - panel.years[0]] = surveys.prevalence[row]
    return latest(np.where(np.isnan(panel.prevalence), copied, panel.prevalence))
