"""A country's history as arrays, zones on the first axis."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.graph import Graph
from spatial_dtr.spatial.panel.columns import assumed
from spatial_dtr.spatial.panel.coverage import GivenCoverage
from spatial_dtr.spatial.panel.fingerprints import digest
from spatial_dtr.spatial.panel.gaps import Unfilled
from spatial_dtr.spatial.panel.observations import Cases, Surveys
from spatial_dtr.spatial.panel.populations import Populations

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from libpysal.graph import Graph as PysalGraph

_GRIDS = (
    *("prevalence", "logit", "error_variance", "published_logit", "published_variance"),
    *("coverage", "modelled", "estimate"),
)


class Given(NamedTuple):
    """Coverage and columns before their gaps were filled, and the year of undated populations."""

    coverage: GivenCoverage
    columns: dict[str, Unfilled]
    population_year: int


@dataclass(frozen=True, eq=False)
class Panel:
    """Zones sorted by id, and consecutive years up to the last with any measure of malaria.

    Attributes:
        ids: Zone ids, as text.
        years: [years] calendar years, without gaps.
        prevalence: [zones, years] proportions at ages 2 to 10; NaN where unobserved.
        logit: [zones, years] finite logits of `prevalence`; NaN where unobserved.
        error_variance: [zones, years] known sampling variance of `logit`; 0 where none is known.
        published_logit, published_variance: [zones, years] as the published model takes them:
            clipped at 0.1% unless from counts, and with copied values left in every zone.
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
        zone_column: The column of its table that named the zones.
        zone_labels: The zones' columns that it was matched to; none if it held their ids.
        inputs: The files that its tables were read from.
        use_rate: [zones] the share of people with access to a net who use it, or None.
        surveys: What was measured for areas, or None.
        cases: The routine counts, or None.
        modelled: [zones, years] true where `prevalence` is from a model's map, or None.
        interventions: Past `irs`, `smc` and `vaccine` coverage, each [zones, years] without gaps.
        coverage_area: [zones] a number that zones share where their coverage is known only for
            all of them together, and -1 for a zone with its own; None if every zone has its own.
        estimate: [zones, years] the fitted logits, which stand in for reports if `is_estimated`.
        case_rate: [zones] the fitted routine cases a person in the last year, if there are counts.
        net_strength: The fitted effect of past nets, over that of nets in trials.
        has_survey_table: Whether surveys were given, even if each is of a single zone.
        given: What `until` fills gaps from.
    """

    ids: pd.Index
    years: np.ndarray
    prevalence: np.ndarray
    logit: np.ndarray
    error_variance: np.ndarray
    published_logit: np.ndarray
    published_variance: np.ndarray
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
    case_rate: np.ndarray | None = None
    net_strength: float = 1.0
    given: Given | None = None
    has_survey_table: bool = False
    zone_column: str = "zone_id"
    zone_labels: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.names:
            object.__setattr__(self, "names", tuple(self.ids))

    @property
    def is_indirect(self) -> bool:
        """Whether it takes the model to say what each zone's prevalence is."""
        return self.surveys is not None or self.cases is not None

    @property
    def is_estimated(self) -> bool:
        """Whether a plan goes by the fit's estimates, since its table does not say enough."""
        return self.is_indirect or self.has_survey_table

    @property
    def recent_use(self) -> np.ndarray:
        """[zones] mean coverage over the last three years, which is one cycle of campaigns."""
        return self.coverage[:, -3:].mean(axis=1)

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
        """The history up to and including `year`, with nothing in it that rests on later values."""
        if year < self.years[0]:
            raise InputError(f"The panel starts in {self.years[0]}, so it cannot end in {year}.")
        count = int(np.sum(self.years <= year))
        last = int(self.years[count - 1])
        people = self.populations and self.populations.until(last)
        past = replace(
            self._cut(np.s_[:, :count]),
            years=self.years[:count],
            later_coverage=self.later_coverage[:, :0],
            population=None if people is None else people.latest(),
            populations=people,
            surveys=self.surveys and self.surveys.until(last),
            cases=self.cases and self.cases.first_years(count),
            estimate=None,
            case_rate=None,
        )
        if self.given is not None and count < len(self.years):
            past = past._refilled(self.given, len(self.years) - count)
        return replace(past, covariates=past.varying_covariates())

    def of_zones(self, kept: np.ndarray) -> Panel:
        """The zones where `kept` [zones] is true, with the links among them."""
        given = self.given and self.given._replace(
            coverage=self.given.coverage.of_zones(kept),
            columns={name: each.of_zones(kept) for name, each in self.given.columns.items()},
        )
        by_zone = "later_coverage", "population", "zones", "attributes", "use_rate", "coverage_area"
        return replace(
            self._cut(kept),
            **{name: each[kept] for name in by_zone if (each := getattr(self, name)) is not None},
            ids=self.ids[kept],
            names=tuple(self.names[zone] for zone in np.flatnonzero(kept)),
            populations=self.populations and self.populations.of_zones(kept),
            graph=self.graph.of_zones(kept),
            surveys=self.surveys and self.surveys.of_zones(kept),
            cases=self.cases and self.cases.of_zones(kept),
            given=given,
            case_rate=None,
        )

    def fingerprint(self) -> str:
        """A SHA-256 of all that a model's fit depends on, and of nothing else."""
        parts = {name: [values] for name, values in self.interventions.items()}
        if self.modelled is not None:
            parts["modelled"] = [self.modelled]
        if self.coverage_area is not None:
            parts["coverage_area"] = [self.coverage_area]
        if (cases := self.cases) is not None:
            seeking = np.array(cases.has_care_seeking)
            parts["cases"] = [cases.confirmed, np.round(cases.people, 3), cases.recorded, seeking]
        if (surveys := self.surveys) is not None:
            shares = surveys.shares.tocoo()
            parts["areas"] = [shares.row, shares.col, shares.data, surveys.area, surveys.year]
            parts["surveys"] = [surveys.logit, surveys.error_variance, surveys.modelled]
        arrays = self._fitted_arrays() + [array for each in parts.values() for array in each]
        return digest([list(self.ids), self.covariates, list(parts)], arrays)

    def format_1_fingerprint(self) -> str:
        """The fingerprint that fits saved in format 1 hold. It saw only the panel's prevalence."""
        reported = self.years[~np.isnan(self.published_logit).all(axis=0)]
        if not reported.size:
            return ""
        past, first = self.until(reported[-1]), reported[0] - self.years[0]
        old = replace(past._cut(np.s_[:, first:]), years=past.years[first:])
        old = replace(old, logit=old.published_logit, error_variance=old.published_variance)
        old = replace(old, covariates=old.varying_covariates())
        return digest([list(old.ids), old.covariates], old._fitted_arrays())

    def _fitted_arrays(self) -> list[np.ndarray]:
        past = [self.columns[name][:, : len(self.years)] for name in self.covariates]
        arrays = [self.years, self.logit, self.error_variance, self.coverage, *past]
        return [*arrays, self.graph.pairs, self.graph.weights]

    def varying_covariates(self) -> tuple[str, ...]:
        """The covariates that are not constant throughout the history."""
        past = len(self.years)
        return tuple(name for name in self.covariates if np.ptp(self.columns[name][:, :past]))

    def _cut(self, part: tuple[slice, slice] | np.ndarray) -> Panel:
        """`part` of every array of zones by years."""
        grids = {name: each[part] for name in _GRIDS if (each := getattr(self, name)) is not None}
        if "modelled" in grids and not grids["modelled"].any():
            grids["modelled"] = None
        others = {name: values[part] for name, values in self.interventions.items()}
        return replace(
            self,
            **grids,
            columns={name: values[part] for name, values in self.columns.items()},
            interventions={name: values for name, values in others.items() if values.any()},
        )

    def _refilled(self, given: Given, dropped: int) -> Panel:
        """With gaps filled again, now that the last `dropped` years of `given` are gone."""
        coverage = given.coverage.without_last(dropped)
        columns = {name: each.without_last(dropped) for name, each in given.columns.items()}
        cases = self.cases
        if cases is not None and self.populations is not None:
            people = self.populations.projected(self.years, dated=given.population_year).people
            cases = replace(cases, people=people.T)
        return replace(
            self,
            coverage=coverage.values.refilled(self.coverage),
            coverage_area=coverage.areas(),
            columns={
                name: columns[name].refilled(values) if name in columns else values
                for name, values in self.columns.items()
            },
            cases=cases,
            given=given._replace(coverage=coverage, columns=columns),
        )
