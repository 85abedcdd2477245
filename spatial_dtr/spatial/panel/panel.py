"""A country's history as arrays, zones on the first axis."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.graph import Graph
from spatial_dtr.spatial.panel.columns import assumed
from spatial_dtr.spatial.panel.observations import Cases, Surveys
from spatial_dtr.spatial.panel.populations import Populations

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from libpysal.graph import Graph as PysalGraph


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
        later_coverage: [zones, later years] from the year after `years` to the last with any
            coverage; NaN where not given.
        population: [zones] the people in the last of `years`, or None.
        populations: The people in any other year; None where `population` is.
        columns: Numeric columns by name, each [zones, years + future years], without gaps.
        covariates: The names in `columns` that enter the model.
        graph: The neighbours.
        notes: Every repair and assumption made while reading, in plain words.
        zones: The tidy zones with their shapes, in the order of `ids`; None without shapes.
        names: The zones' names, in the order of `ids`; the ids where there are none.
        attributes: The tidy zones' columns, with or without shapes; None without zones.
        inputs: The files that its tables were read from.
        use_rate: [zones] the share of people with access to a net who use it, or None.
        surveys: What was measured for areas, or None.
        cases: The routine counts, or None.
        modelled: [zones, years] true where `prevalence` is from a model's map, or None.
        interventions: Past `irs`, `smc` and `vaccine` coverage, each [zones, years] without gaps.
        coverage_area: [zones] a number that zones share where their coverage is known only for
            all of them together, and -1 for a zone with its own; None if every zone has its own.
        estimate: [zones, years] the fitted logits, which stand in for reports if `is_indirect`.
    """

    ids: pd.Index
    years: np.ndarray
    prevalence: np.ndarray
    logit: np.ndarray
    error_variance: np.ndarray
    coverage: np.ndarray
    later_coverage: np.ndarray
    population: np.ndarray | None
    populations: Populations | None
    columns: dict[str, np.ndarray]
    covariates: tuple[str, ...]
    graph: Graph
    notes: tuple[str, ...] = ()
    zones: GeoDataFrame | None = None
    names: tuple[str, ...] = ()
    attributes: pd.DataFrame | None = None
    inputs: tuple[Path, ...] = ()
    use_rate: np.ndarray | None = None
    surveys: Surveys | None = None
    cases: Cases | None = None
    modelled: np.ndarray | None = None
    interventions: dict[str, np.ndarray] = field(default_factory=dict)
    coverage_area: np.ndarray | None = None
    estimate: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not self.names:
            object.__setattr__(self, "names", tuple(self.ids))

    @property
    def is_indirect(self) -> bool:
        """Whether it takes the model to say what each zone's prevalence is."""
        return self.surveys is not None or self.cases is not None

    @property
    def neighbours(self) -> PysalGraph:
        """`graph` as a libpysal graph, indexed by `ids`."""
        return self.graph.to_libpysal(self.ids)

    def values(self, name: str, first: int, count: int) -> np.ndarray:
        """[count, zones] a column from year number `first` on; `assumed` where none was given."""
        given, beyond = self.columns[name], self.assumed(name)
        years = range(first, first + count)
        return np.array([given[:, year] if year < given.shape[1] else beyond for year in years])

    def assumed(self, name: str) -> np.ndarray:
        """[zones] a column's value in future years for which none was given."""
        return assumed(name, self.columns[name][:, : len(self.years)])

    def until(self, year: int) -> Panel:
        """The history up to and including `year`, with no later coverage or `columns`."""
        if year < self.years[0]:
            raise InputError(f"The panel starts in {self.years[0]}, so it cannot end in {year}.")
        kept = slice(int(np.sum(self.years <= year)))
        people = self.populations and replace(self.populations, last_year=int(self.years[kept][-1]))
        return replace(
            self,
            years=self.years[kept],
            prevalence=self.prevalence[:, kept],
            logit=self.logit[:, kept],
            error_variance=self.error_variance[:, kept],
            coverage=self.coverage[:, kept],
            later_coverage=self.later_coverage[:, :0],
            population=None if people is None else people.latest(),
            populations=people,
            columns={name: values[:, kept] for name, values in self.columns.items()},
        )

    def fingerprint(self) -> str:
        """A SHA-256 of all that a model's fit depends on, and of nothing else."""
        past = [self.columns[name][:, : len(self.years)] for name in self.covariates]
        arrays = [self.years, self.logit, self.error_variance, self.coverage, *past]
        arrays += [self.graph.pairs, self.graph.weights]
        layout = [list(self.ids), self.covariates, [array.shape for array in arrays]]
        digest = hashlib.sha256(json.dumps(layout).encode())
        for array in arrays:
            # Rounding hides the last bits, which vary by platform; adding 0 turns -0 into 0.
            rounded = np.round(array.astype(float), 10) + 0.0
            digest.update(np.where(np.isnan(rounded), np.inf, rounded).astype("<f8").tobytes())
        return digest.hexdigest()
