"""One study for one country, checked and compiled into a program."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np

from spatial_dtr.allocation.conflicts import require_feasible
from spatial_dtr.allocation.constraints import cap_under
from spatial_dtr.allocation.program import AllocationProgram
from spatial_dtr.allocation.supply import Supply
from spatial_dtr.core.compute import single_precision
from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.model.futures import Futures, advanced, future_covariates
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.planning.constraints import Constraints, CoverageLimits
from spatial_dtr.spatial.planning.context import PolicyContext
from spatial_dtr.spatial.planning.estimates import awaits_estimates, known_logit
from spatial_dtr.spatial.planning.nets import supply_of, use_after_campaign
from spatial_dtr.spatial.planning.objective import ExpectedPrevalence
from spatial_dtr.spatial.planning.places import Places, reads_prevalence
from spatial_dtr.spatial.planning.score import Score, parse_features
from spatial_dtr.spatial.planning.study.schema import Objective, Study
from spatial_dtr.spatial.planning.timeline import CYCLE, Timeline, first_year


@dataclass(frozen=True, eq=False)
class Problem:
    """What may be bought (`program`), and whose prevalence counts (`weights`).

    Attributes:
        population: [planned years, zones], if known.
        assumptions: On the years before the plan, the populations and the use of nets.
    """

    study: Study
    places: Places
    timeline: Timeline
    population: np.ndarray | None
    limits: CoverageLimits
    context: PolicyContext
    program: AllocationProgram
    assumptions: tuple[str, ...]

    @classmethod
    def of(cls, panel: Panel, study: Study) -> Self:
        start = first_year(panel, study.start)
        return cls._compiled(_in_climate(panel, study, start), study, start)

    def changed(self, **keys: object) -> Self:
        """With other values of the study's `keys`, which must leave its climate as it is."""
        return self._compiled(self.panel, self.study.model_copy(update=keys), self.places.start)

    @classmethod
    def _compiled(cls, panel: Panel, study: Study, start: int) -> Self:
        _require_consistent(study, panel)
        places = Places(panel, study.horizon, study.province_column, start)
        use, of_use = use_after_campaign(study, panel)
        timeline, population, at_start = Timeline.of(study, places, use), None, None
        assumptions = list(timeline.assumptions)
        if panel.populations is not None:
            population, of_people = panel.populations.projected(
                places.years, study.population_growth, study.population_year
            )
            population, at_start = population.round(), population[0]
            assumptions.append(of_people)
        if study.counts_nets and population is not None:
            supply = supply_of(study, places, population, use, timeline.left)
            assumptions.append(of_use)
        else:
            supply = Supply.of_coverage(study.horizon, len(panel.ids), study.net_effect)
        context = PolicyContext.of(panel, study.id_column, study.columns, start, at_start)
        limits = CoverageLimits.of(study, panel, timeline.latest, context.people)
        rules = Constraints(study, places, supply, timeline, limits)
        program = AllocationProgram(
            supply,
            rules.limits,
            context.people,
            cap_under(rules.limits, supply),
            context.neighbours,
            study.whole_zones,
        )
        if notes := rules.notes:
            noted = replace(panel, notes=tuple(dict.fromkeys([*panel.notes, *notes])))
            places = replace(places, panel=noted)
        return cls(
            study, places, timeline, population, limits, context, program, tuple(assumptions)
        )

    def require_feasible(self) -> None:
        """Limits that turn on prevalence cannot be judged until that has been estimated."""
        if not (awaits_estimates(self.panel) and reads_prevalence(self.study.rules)):
            require_feasible(self.program, self.panel.names, self.study.budget.currency)

    @property
    def panel(self) -> Panel:
        return self.places.panel

    @property
    def starts_in_the_past(self) -> bool:
        return self.places.start < date.today().year

    @property
    def objective(self) -> Objective:
        default: Objective = "prevalence" if self.panel.population is None else "infected"
        return self.study.objective or default

    @property
    def worst_off(self) -> np.ndarray:
        """[zones] whether each is among those with the highest latest prevalence."""
        latest = known_logit(self.panel)[:, -1]
        return latest >= np.quantile(latest, 1 - self.study.equity.share)

    @cached_property
    def emphasis(self) -> np.ndarray:
        """[zones] how much a person counts in the objective, or else a zone. The mean is 1."""
        people = self.program.people
        if self.objective != "equity":
            return np.ones(len(people))
        emphasis = np.where(self.worst_off, self.study.equity.weight, 1)
        return emphasis / np.mean(emphasis * people)

    @property
    def weights(self) -> np.ndarray:
        """[zones] of each zone's prevalence in the objective, with mean 1."""
        return self.emphasis * (self.program.people if self.objective != "prevalence" else 1)

    @cached_property
    def counted(self) -> np.ndarray:
        """[years, zones] whether each counts in the objective.

        The planned years do, and after them the rest of the cycle of a zone's last campaign.
        """
        supply = self.program.supply
        ends = np.max(supply.due * (supply.campaigns[:, None] + CYCLE), axis=0)
        return np.arange(len(supply.kept))[:, None] < np.maximum(ends, supply.planned)

    def expected_prevalence(self, futures: Futures) -> ExpectedPrevalence:
        """The objective on `futures`, which start after the data."""
        supply = self.program.supply
        futures = self.at_start(futures, len(supply.kept))
        return ExpectedPrevalence(futures, supply, self.counted * self.weights)

    @cached_property
    def unweighted_score(self) -> Score:
        """The study's features, standardised on the latest prevalence."""
        study, seen = self.study, self.context.seen(self.panel, 1).first_year()
        features = parse_features(study.features, self.panel.covariates)
        if len(self.panel.years) == 1:  # which shows no trend
            features = tuple(each for each in features if "trend" not in each) or features
        return Score.standardised(features, seen, study.link, study.utility)

    def at_start(self, futures: Futures, years: int | None = None) -> Futures:
        """`futures` in this climate, carried to the plan's start, and for `years` from then.

        By default those are the planned years.
        """
        covariates = single_precision(future_covariates(self.panel, len(futures.shocks)))
        futures = futures._replace(covariates=covariates)
        return advanced(futures, self.timeline.between, years or self.study.horizon)


def _require_consistent(study: Study, panel: Panel) -> None:
    if study.counts_nets and panel.population is None:
        raise InputError(
            "Counting nets and money needs each zone's population. Add a column `population` to "
            "the zones or the panel, or budget in coverage."
        )
    if study.objective == "infected" and panel.population is None:
        raise InputError("The objective `infected` needs each zone's population. Add it.")
    if study.whole_zones and (
        study.smoothing[0] > 0 or study.smoothing[1] < 0 or study.utility != "linear"
    ):
        raise InputError("Whole zones need the linear utility and no smoothing.")


def _in_climate(panel: Panel, study: Study, start: int) -> Panel:
    """With covariates from `start` on moved by an amount or, as in "-10%", by a share."""
    columns, past, notes = dict(panel.columns), len(panel.years), list(panel.notes)
    for name, change in study.climate.items():
        if name not in panel.covariates:
            known = f"Its covariates are: {some(panel.covariates) or 'none'}"
            raise InputError(f"climate changes {name!r}, which is not in the model. {known}.")
        if not np.ptp(columns[name][:, :past], axis=1).any():
            notes.append(
                phrase(
                    "{column} is the same every year in the data, so the effect of changing it is "
                    "read from differences between zones alone.",
                    column=name,
                )
            )
        between = start - panel.years[-1] - 1
        future = panel.values(name, past, between + study.horizon + CYCLE).T
        shift = future * float(change[:-1]) / 100 if isinstance(change, str) else change
        columns[name] = np.hstack(
            [columns[name][:, :past], future + shift * (np.arange(future.shape[1]) >= between)]
        )
    return replace(panel, columns=columns, notes=tuple(notes))
