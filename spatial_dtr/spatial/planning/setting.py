"""The country over a study's years: the part of a problem that no budget, limit or aim changes."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.lazy import Kept, cached_property
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.planning.burden import Baseline
from spatial_dtr.spatial.planning.interventions import Measures
from spatial_dtr.spatial.planning.nets import use_after_campaign
from spatial_dtr.spatial.planning.places import Places
from spatial_dtr.spatial.planning.study.schema import Study
from spatial_dtr.spatial.planning.study.sections import Budget
from spatial_dtr.spatial.planning.timeline import CYCLE, Timeline, first_year
from spatial_dtr.spatial.planning.traits import Traits

# A setting's own study has only these keys and the currency. Any other is left at its default.
KEYS = (
    *("start", "horizon", "province_column", "model", "climate"),
    *("nets", "campaigns", "earlier_campaigns", "interventions", "intervention"),
    *("population_growth", "population_year", "burden"),
)
KEPT = 8  # room for all that one plan keeps, and for a second set of net types


class People(NamedTuple):
    population: np.ndarray  # [planned years, zones] not rounded
    assumption: str
    baseline: Baseline


@dataclass(frozen=True, eq=False)
class Setting:
    """Plans that share one also share what it has `kept`, which none of them may change."""

    places: Places
    study: Study
    kept: Kept = field(default_factory=lambda: Kept(KEPT))

    @classmethod
    def of(cls, panel: Panel, study: Study) -> Self:
        start = first_year(panel, study.start)
        return cls.in_place(_in_climate(panel, study, start), study, start)

    @classmethod
    def in_place(cls, panel: Panel, study: Study, start: int) -> Self:
        """For a `panel` that is in the study's climate already."""
        return cls(Places(panel, study.horizon, study.province_column, start), _part_of(study))

    @cached_property
    def use(self) -> tuple[np.ndarray, str]:
        """[zones] of nets just after a campaign, and the sentence that says where that is from."""
        return use_after_campaign(self.study, self.places.panel)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.study, self.places, self.use[0])

    @property
    def people(self) -> People | None:
        """None where there are no populations."""
        return self._people[0]

    def traits(self) -> Traits:
        """New ones for each problem, since they gather notes. They start with those on `people`."""
        return Traits(self.places.panel, dict(self._people[1].notes))

    @cached_property
    def _people(self) -> tuple[People | None, Traits]:
        study, panel = self.study, self.places.panel
        traits, dating = Traits(panel), (study.population_growth, study.population_year)
        if panel.populations is None:
            return None, traits
        population, assumption = panel.populations.projected(self.places.years, *dating)
        measures = Measures.of(study, self.places, traits, population.round())
        shares = (traits.share(name) for name in ("under_five", "treated"))
        now = panel.populations.projected(panel.years[-1:], *dating).people[0]
        baseline = Baseline(panel, study.burden, measures, now, *shares)
        return People(population, assumption, baseline), traits


def setting_key(study: Study) -> str:
    """Equal for studies that have the same setting. A default differs from its value typed out."""
    part = _part_of(study)
    return repr(part) + part.model_dump_json(exclude_unset=True)


def _part_of(study: Study) -> Study:
    keys = {key: getattr(study, key) for key in KEYS}
    return Study.model_construct(**keys, budget=Budget(currency=study.budget.currency))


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
