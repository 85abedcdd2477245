"""One study for one country, checked and compiled into a program."""

from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Self

import jax
import numpy as np

from spatial_dtr.allocation.constraints import cap_under
from spatial_dtr.allocation.mix import require_feasible_mix
from spatial_dtr.allocation.program import AllocationProgram
from spatial_dtr.allocation.supply import Supply
from spatial_dtr.core.compute import single_precision
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import hinted, phrase, reworded
from spatial_dtr.spatial.model.futures import Futures, advanced, future_covariates
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.planning.burden import Baseline
from spatial_dtr.spatial.planning.constraints import Constraints, CoverageLimits
from spatial_dtr.spatial.planning.context import PolicyContext
from spatial_dtr.spatial.planning.effect_draws import EffectDraws, with_advantages
from spatial_dtr.spatial.planning.estimates import awaits_estimates, known_logit
from spatial_dtr.spatial.planning.future_sets import FutureSets
from spatial_dtr.spatial.planning.interventions import Measures
from spatial_dtr.spatial.planning.mix_rules import MixRules
from spatial_dtr.spatial.planning.nets import edges_of, supply_of
from spatial_dtr.spatial.planning.places import Places, reads_prevalence
from spatial_dtr.spatial.planning.score import Score, parse_features
from spatial_dtr.spatial.planning.setting import Setting, setting_key
from spatial_dtr.spatial.planning.study.interventions import NETS
from spatial_dtr.spatial.planning.study.schema import BURDENS, Objective, Study
from spatial_dtr.spatial.planning.timeline import CYCLE, Timeline
from spatial_dtr.spatial.planning.traits import Traits
from spatial_dtr.spatial.planning.valuation import Valuation


@dataclass(frozen=True, eq=False)
class Problem:
    """What may be bought (`program`), and what counts against a plan (`valuation`).

    Attributes:
        population: [planned years, zones], if known.
        assumptions: On the years before the plan, the populations and the use of nets.
        baseline: The burden before the plan, if there are populations.
        edges: [zones, types] the uncertain part of each net's effect.
    """

    study: Study
    places: Places
    timeline: Timeline
    population: np.ndarray | None
    limits: CoverageLimits
    context: PolicyContext
    program: AllocationProgram
    assumptions: tuple[str, ...]
    traits: Traits
    baseline: Baseline | None
    edges: np.ndarray
    setting: Setting

    @classmethod
    def of(cls, panel: Panel, study: Study) -> Self:
        return cls.within(Setting.of(panel, study), study)

    def changed(self, **keys: object) -> Self:
        """With other values of the study's `keys`, which must leave its climate as it is."""
        study, setting = self.study.model_copy(update=keys), self.setting
        if setting_key(study) != setting_key(setting.study):
            setting = Setting.in_place(self.panel, study, self.places.start)
        return self.within(setting, study)

    @classmethod
    def within(cls, setting: Setting, study: Study) -> Self:
        """`setting` must be that of a study with the same `setting_key`."""
        places, panel, start = setting.places, setting.places.panel, setting.places.start
        _require_consistent(study, panel)
        (use, of_use), timeline, traits = setting.use, setting.timeline, setting.traits()
        assumptions, population, at_start, baseline = list(timeline.assumptions), None, None, None
        if people := setting.people:
            population, at_start = people.population.round(), people.population[0]
            baseline = people.baseline
            assumptions.append(people.assumption)
        if study.counts_nets and population is not None:
            supply = supply_of(study, places, traits, population, use, timeline.left)
            assumptions.append(of_use)
        else:
            supply = Supply.of_coverage(study.horizon, len(panel.ids), study.net_effect)
        context = PolicyContext.of(
            panel, study.id_column, study.columns, start, at_start, study.units
        )
        limits = CoverageLimits.of(study, panel, timeline.latest, context.people)
        mix, edges = MixRules(study, places, supply), edges_of(study, supply, traits)
        rules = Constraints(study, places, supply, timeline, limits, mix)
        program = AllocationProgram(
            supply,
            rules.limits,
            context.people,
            cap_under(rules.limits, supply),
            context.neighbours,
            study.whole_zones,
            others=mix.others(baseline.measures) if baseline else None,
        )
        if notes := [*rules.notes, *traits.notes]:
            noted = replace(panel, notes=tuple(dict.fromkeys([*panel.notes, *notes])))
            places = replace(places, panel=noted)
        parts = study, places, timeline, population, limits, context, program
        return cls(*parts, tuple(assumptions), traits, baseline, edges, setting)

    def buying(self, program: AllocationProgram) -> Self:
        """With the program of a user's own plan, which may have other campaigns and nets."""
        return replace(
            self, program=program, edges=edges_of(self.study, program.supply, self.traits)
        )

    def require_feasible(self) -> None:
        """Limits that turn on prevalence cannot be judged until that has been estimated."""
        if not (awaits_estimates(self.panel) and reads_prevalence(self.study.rules)):
            require_feasible_mix(self.program, self.panel.names, self.study.budget.currency)

    @property
    def panel(self) -> Panel:
        return self.places.panel

    @property
    def starts_in_the_past(self) -> bool:
        return self.places.start < date.today().year

    @property
    def objective(self) -> Objective:
        return _objective(self.study, self.panel)

    @property
    def measures(self) -> Measures:
        return Measures({}, []) if self.baseline is None else self.baseline.measures

    @property
    def worst_off(self) -> np.ndarray:
        """[zones] whether each is among those with the highest latest prevalence."""
        latest = known_logit(self.panel)[:, -1]
        return latest >= np.quantile(latest, 1 - self.study.equity.share)

    @cached_property
    def emphasis(self) -> np.ndarray:
        """[zones] how much a person counts in the objective, or else a zone. The mean is 1."""
        people = self.program.people
        if self.baseline and self.objective in BURDENS:
            emphasis = self.baseline.against_curve * self.baseline.weight_of_cases(self.objective)
        elif self.objective == "equity":
            emphasis = np.where(self.worst_off, self.study.equity.weight, 1)
        else:
            return np.ones(len(people))
        return emphasis / np.mean(emphasis * people)

    @property
    def weights(self) -> np.ndarray:
        """[zones] of each zone in the objective, with mean 1."""
        return self.emphasis * (self.program.people if self.objective != "prevalence" else 1)

    @cached_property
    def counted(self) -> np.ndarray:
        """[years, zones] whether each counts in the objective.

        The planned years do, and after them the rest of the cycle of a zone's last campaign.
        """
        supply = self.program.supply
        ends = np.max(supply.due * (supply.campaigns[:, None] + CYCLE), axis=0)
        return np.arange(len(supply.kept))[:, None] < np.maximum(ends, supply.planned)

    def valuation(self, futures: Futures, draws: EffectDraws | None = None) -> Valuation:
        """The objective on `futures`, which start after the data, with one draw of the effects.

        By default those are as the study states them. Its weights have a mean near 1.
        """
        if self.objective not in BURDENS:
            return self._valuation(futures, (self.counted * self.weights)[..., None], draws, False)
        weights = self._per_case(self.objective) * self.counted[..., None]
        return self._valuation(futures, weights / weights[0].sum(axis=1).mean(), draws, True)

    def counting(self, futures: Futures, outcome: str, to_end_of_cycle: bool = False) -> Valuation:
        """Like `valuation`, but of that outcome's total over the years planned or `counted`."""
        is_planned = np.arange(len(self.counted))[:, None] < self.study.horizon
        years = self.counted if to_end_of_cycle else is_planned
        weights = self._per_case(outcome) * years[..., None] * self.counted.size
        return self._valuation(futures, weights, None, True)

    @property
    def central_effects(self) -> EffectDraws:
        return EffectDraws.central(self.measures, self.program.supply)

    def effect_draws(self, count: int, sets: FutureSets) -> EffectDraws:
        assert self.baseline is not None
        return EffectDraws.draw(self.baseline, self.program.supply, count, sets.rng("effects"))

    def _per_case(self, outcome: str) -> np.ndarray:
        """[years, zones, bands] what comes of one case for each person."""
        assert self.baseline is not None and self.population is not None
        later = len(self.counted) - len(self.population)
        people = np.pad(self.population, ((0, later), (0, 0)), "edge")
        return np.maximum(people, 1e-6 * people.mean())[..., None] * self.baseline.per_case[outcome]

    def _valuation(
        self, futures: Futures, weights: np.ndarray, draws: EffectDraws | None, of_cases: bool
    ) -> Valuation:
        is_central, draws, levels = draws is None, draws or self.central_effects, None
        supply = with_advantages(self.program.supply, self.edges, draws.advantages[0])
        if self.baseline and of_cases:
            latest = jax.device_get(futures.state).logit
            find = partial(self.baseline.levels, latest, draws.zones)
            levels = self.setting.kept.get(latest.tobytes(), find) if is_central else find()
        futures = self.at_start(futures, len(supply.kept))
        return Valuation(futures, supply, weights, levels, self.measures, draws.effects[0])

    @cached_property
    def unweighted_score(self) -> Score:
        """The study's features, standardised on the latest prevalence."""
        study, seen = self.study, self.context.seen(self.panel, 1).first_year()
        features = parse_features(study.features, self.panel.covariates, study.counts_nets)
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


def _objective(study: Study, panel: Panel) -> Objective:
    if panel.population is None:
        return study.objective or "prevalence"
    return study.objective or ("infected" if study.model == "paper" else "cases")


def _require_consistent(study: Study, panel: Panel) -> None:
    no_people = phrase("This needs each zone's population, which the data do not give.")
    if study.counts_nets and panel.population is None:
        raise InputError(
            reworded(
                "Counting nets and money needs each zone's population. Add a column "
                "`population` to the zones or the panel, or budget in coverage.",
                no_people,
            )
        )
    objective = _objective(study, panel)
    if objective in (*BURDENS, "infected") and panel.population is None:
        raise InputError(
            reworded(
                f"The objective `{objective}` needs each zone's population. Add it.", no_people
            )
        )
    if (study.burden.cases or study.burden.deaths) and panel.population is None:
        raise InputError("National totals need each zone's population. Add it.")
    asked = [
        study.min_coverage,
        *(x.coverage for x in study.floors),
        *(x.coverage for x in study.locks),
    ]
    if any(asked) and NETS not in study.interventions:
        raise InputError(
            hinted(
                phrase("A floor or lock on coverage needs nets."), 'Add "nets" to `interventions`.'
            )
        )
    others = study.other_interventions
    drugs = [name for name, each in others.items() if each.acts_on == "cases"]
    if drugs and objective not in BURDENS:
        raise InputError(
            reworded(
                f"{drugs[0]} averts cases without lowering prevalence, so the objective "
                f"`{objective}` cannot see it. Set `objective` to one of {', '.join(BURDENS)}.",
                phrase(
                    "{name} averts cases without lowering prevalence, so that objective cannot "
                    "see it. Aim at cases, deaths or DALYs, or plan without it.",
                    name=drugs[0],
                ),
            )
        )
    is_graded = study.smoothing[0] > 0 or study.smoothing[1] < 0 or study.utility != "linear"
    if others and (is_graded or study.link != "exp" or study.search != "gradient"):
        raise InputError(
            reworded(
                "A mix takes the default `utility`, `link`, `search` and `smoothing`.",
                phrase("A mix takes the default utility, link function, search and smoothing."),
            )
        )
    if study.whole_zones and is_graded:
        raise InputError(phrase("Whole zones need the linear utility and no smoothing."))
