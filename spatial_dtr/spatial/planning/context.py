"""What a spatial policy remembers of the country that it was made for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from spatial_dtr.allocation.neighbours import Neighbours
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.inputs.graph import Graph
from spatial_dtr.spatial.panel import Panel, rebuild_panel
from spatial_dtr.spatial.panel.columns import is_weather
from spatial_dtr.spatial.planning.estimates import known_logit
from spatial_dtr.spatial.planning.saved_estimates import SavedEstimates
from spatial_dtr.spatial.planning.score import Seen

LEAST_PEOPLE = 1e-6  # of the mean population, so that an empty zone still has one answer
EARLIER_WEATHER_PREFIXES = "temp", "precip", "rain"  # for policies saved without `weather`


@dataclass(frozen=True, eq=False)
class PolicyContext:
    """Attributes:
    population: [zones] in the last year of the data.
    planned_population: [zones] in the first year planned, which is `start`.
    first_year: The year after the data.
    usual, foreseen: Each column's assumed value, and its supplied future values.
    weather: The columns that return to their mean. The others stay at their last value.
    zone_labels: The zones' columns by which its table named them, if not by their ids.
    estimates: Of prevalence, where the zones had no reports of their own.
    is_clipped: Whether it reads reports as earlier releases did, with none below 0.1%.
    units: Those that were declared for the panel's columns, which hold for later tables too.
    """

    ids: Sequence[str]
    graph: Graph
    population: np.ndarray | None
    planned_population: np.ndarray | None
    first_year: int
    start: int
    usual: Mapping[str, np.ndarray]  # [zones]
    foreseen: Mapping[str, np.ndarray]  # [years from `first_year`, zones]
    id_column: str
    column_names: Mapping[str, str]
    weather: Sequence[str] = ()
    estimates: SavedEstimates | None = None
    is_clipped: bool = False
    zone_labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        panel: Panel,
        id_column: str | None,
        column_names: Mapping[str, str],
        start: int,
        population: np.ndarray | None,
        units: Mapping[str, str],
    ) -> Self:
        past = len(panel.years)
        return cls(
            ids=list(panel.ids),
            graph=panel.graph,
            population=panel.population,
            planned_population=population,
            start=start,
            first_year=int(panel.years[-1]) + 1,
            usual={name: panel.assumed(name) for name in panel.columns},
            foreseen={name: values[:, past:].T for name, values in panel.columns.items()},
            id_column=id_column or panel.zone_column,
            zone_labels=panel.zone_labels,
            column_names=dict(column_names),
            weather=[name for name in panel.columns if is_weather(name)],
            estimates=SavedEstimates.of(panel),
            units=dict(units),
        )

    @cached_property
    def people(self) -> np.ndarray:
        """[zones] population over its mean, or 1 where there is none."""
        if (population := self.planned_population) is None:
            return np.ones(len(self.ids))
        people = np.maximum(population / population.mean(), LEAST_PEOPLE)
        return people / people.mean()

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours.of(self.graph.adjacency)

    def year_after(self, panel: Panel) -> int:
        """The year to decide on: the one after `panel`, or the plan's first if that is later."""
        year = int(panel.years[-1]) + 1
        is_after_data = year >= self.first_year or self.estimates is not None
        return max(year, self.start) if is_after_data else year

    def year_number(self, panel: Panel, planned: int, repeats: bool) -> int:
        """Of `year_after`, among the `planned`. If the plan `repeats`, the nearest."""
        year = self.year_after(panel)
        if not (repeats or 0 <= year - self.start < planned):
            raise InputError(
                f"This schedule covers {self.start} to {self.start + planned - 1}, and "
                f"the table asks for {year}. Make a new plan."
            )
        return min(max(year - self.start, 0), planned - 1)

    def read(self, table: pd.DataFrame) -> tuple[Panel, Self]:
        """A later history of the same zones, and this context with its latest populations."""
        panel = rebuild_panel(
            table,
            self.ids,
            self.graph,
            id_column=self.id_column,
            zone_labels=self.zone_labels,
            columns=self.column_names,
            units=self.units,
            optional=list(self.usual),
            allow_unmeasured=self.estimates is not None,
        )
        if self.is_clipped:
            panel = replace(panel, logit=panel.published_logit)
        if self.estimates:
            panel = self.estimates.given_to(panel)
        notes = [
            f"The table has no {name}, so the values that the policy was made with are used."
            for name in self.usual
            if name not in panel.columns
        ]
        for name in panel.columns:
            self._require_same_units(name, self._assumed(panel, name))
        if len(panel.years) == 1 and not self.estimates:
            notes.append("The table has one year, so a score sees no trend.")
        if self.population is not None and panel.population is None:
            notes.append("The populations that the policy was made with are used.")
        if self.year_after(panel) > panel.years[-1] + 1:
            notes.append(f"The decision is for {self.start}, the first year planned.")
        panel = replace(panel, notes=(*panel.notes, *notes))
        if (
            self.population is None
            or panel.population is None
            or np.array_equal(self.population, panel.population)
            or (self.estimates and panel.years[-1] < self.estimates.year)
        ):
            return panel, self
        return panel, replace(self, planned_population=panel.population)

    def until(self, panel: Panel, year: int) -> Panel:
        """What `read` gave, as it would have been in that year, or else in the table's first."""
        known = panel.until(max(year, int(panel.years[0])))
        return self.estimates.given_to(known) if self.estimates else known

    def _assumed(self, panel: Panel, name: str) -> np.ndarray:
        past = panel.columns[name][:, : len(panel.years)]
        return past.mean(axis=1) if name in self.weather else past[:, -1]

    def _require_same_units(self, name: str, values: np.ndarray) -> None:
        before, now = self.usual[name].mean(), values.mean()
        spread, spread_now = self.usual[name].std(), values.std()
        moved = abs(now - before) > max(3 * spread, abs(before) / 2)
        if spread > 1e-9 * abs(before) and (moved or not spread / 10 < spread_now < spread * 10):
            raise InputError(
                f"{name} averages {now:.4g} in the table, but {before:.4g} when the policy was "
                "made. Use the same units, or make a new plan."
            )

    def seen(self, panel: Panel, years: int) -> Seen:
        """The latest prevalence, with columns [years, 1, zones] from the year to decide on."""
        known, first = known_logit(panel).T, self.year_after(panel) - panel.years[-1] - 1
        columns = {
            name: np.array([self._column(panel, name, first + ahead) for ahead in range(years)])[
                :, None
            ]
            for name in self.usual
        }
        return Seen(
            known[-1:],
            known[-2:][:1],
            columns,
            self.neighbours,
            self.people,
            panel.recent_use[None],
        )

    def _column(self, panel: Panel, name: str, ahead: int) -> np.ndarray:
        """The panel's value for that year, else one foreseen, else the one assumed."""
        number = len(panel.years) + ahead
        since_first = int(panel.years[0]) + number - self.first_year
        in_panel = name in panel.columns
        # Without its surveys, the table that was learned from may span other years than the fit.
        is_known = self.estimates is not None and panel.years[-1] <= self.estimates.year
        usual = self._assumed(panel, name) if in_panel and not is_known else self.usual[name]
        if in_panel and number < panel.columns[name].shape[1]:
            given = panel.columns[name][:, number]
            is_blank = (given == panel.assumed(name)) & (number >= len(panel.years))
            return np.where(is_blank, usual, given)
        if 0 <= since_first < len(self.foreseen[name]):
            return self.foreseen[name][since_first]
        return usual

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        saved = data["graph"]
        pairs, weights = np.array(saved["pairs"], int).reshape(-1, 2), np.array(saved["weights"])
        parts: dict[str, Any] = {
            key: {name: np.array(values, float) for name, values in data[key].items()}
            for key in ("usual", "foreseen")
        }
        for key in ("population", "planned_population"):
            parts[key] = None if data[key] is None else np.array(data[key], float)
        parts["graph"] = Graph(saved["size"], pairs, weights)
        if kept := data.get("estimates"):
            parts["estimates"] = SavedEstimates(**kept | {"logit": np.array(kept["logit"], float)})
        weather = [x for x in data["usual"] if x.casefold().startswith(EARLIER_WEATHER_PREFIXES)]
        earlier: dict[str, Any] = {"weather": weather, "is_clipped": True}
        return cls(**earlier | data | parts)
