"""A country's history as arrays, zones on the first axis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatial_dtr.inputs.graph import Graph


@dataclass(frozen=True, eq=False)
class Panel:
    """Zones sorted by id, and consecutive years up to the last with any prevalence.

    Attributes:
        ids: Zone ids, as text.
        years: [years] calendar years, without gaps.
        prevalence: [zones, years] proportions as reported; NaN where unobserved.
        logit: [zones, years] finite logits of `prevalence`; NaN where unobserved.
        error_variance: [zones, years] known sampling variance of `logit`; 0 where none is known.
        coverage: [zones, years] proportions, without gaps.
        population: [zones] the latest known population, or None.
        columns: Numeric columns by name, each [zones, years + future years], without gaps.
        covariates: The names in `columns` that enter the model.
        graph: The neighbours.
        notes: Every repair and assumption made while reading, in plain words.
    """

    ids: pd.Index
    years: np.ndarray
    prevalence: np.ndarray
    logit: np.ndarray
    error_variance: np.ndarray
    coverage: np.ndarray
    population: np.ndarray | None
    columns: dict[str, np.ndarray]
    covariates: tuple[str, ...]
    graph: Graph
    notes: tuple[str, ...] = ()
