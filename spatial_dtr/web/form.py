"""The form of a study, from its schema: each option's field and value, and the lists of rules."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic.fields import FieldInfo

from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import Language, phrase
from spatial_dtr.core.schema import about, validated
from spatial_dtr.report.languages import translator
from spatial_dtr.report.plan.names import Names
from spatial_dtr.report.scenarios.differences import setting_name
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.study.interventions import COSTS, DEFAULTS, NETS
from spatial_dtr.spatial.planning.study.schema import PRICES, Study
from spatial_dtr.spatial.planning.study.sections import AMOUNTS
from spatial_dtr.spatial.planning.timeline import CYCLE
from spatial_dtr.web.budgets import COVERAGE, equivalents, path_of, spent_by_year
from spatial_dtr.web.edits import EDITABLE, LISTS
from spatial_dtr.web.fields import Field, Fields
from spatial_dtr.web.rule_lists import adders, listed_rules
from spatial_dtr.web.shapes import shape_of

Path = tuple[str, ...]

# Where the form puts some options, in this order. Any other goes with "the rest".
MAIN = ("start",), ("horizon",), ("objective",), ("interventions",), ("nets", "type")
LIMITS = ("min_coverage",), ("max_coverage",), ("max_change",), ("whole_zones",)
_SCALE, _YEARLY = ("budget", "scale"), "money_per_year"


def form_of(plan: Plan, options: Mapping[str, Any], language: Language) -> dict[str, Any]:
    """All that form.js shows of `options`. Some defaults depend on the data of their `plan`."""
    study = validated(Study, options)
    fields = Fields(translator(language), study.budget.currency)
    form = _Form(plan, study, fields)
    return {
        "budget": form.budget(),
        "groups": form.groups(),
        "rules": listed_rules(study, options, fields),
        **adders(plan, study, fields),
    }


@dataclass(frozen=True)
class _Form:
    plan: Plan
    study: Study
    fields: Fields

    def budget(self) -> dict[str, Any]:
        """Its kinds, each with an amount to start from, and the fields of those in force."""
        study, sizes = self.study, equivalents(self.plan)
        by_kind = {kind: self._fields[tuple(path_of(kind))] for kind in sizes}
        in_force = [kind for kind, field in by_kind.items() if field["is_set"]] or [COVERAGE]
        kinds = [
            {"kind": kind, "label": each["label"], "path": each["path"], "value": sizes[kind]}
            for kind, each in by_kind.items()
            if kind.startswith("money") or not (study.other_interventions or study.reserves)
        ]
        if self.plan.funding.counts_nets:
            label, path = self.fields.heading(phrase("budget, year by year")), path_of(_YEARLY)
            value = spent_by_year(self.plan)
            kinds.insert(2, {"kind": "by_year", "label": label, "path": path, "value": value})
        is_by_year = in_force[0] == _YEARLY and isinstance(study.budget.money_per_year, dict)
        return {
            "kind": "by_year" if is_by_year else in_force[0],
            "kinds": kinds,
            "fields": [each for kind in in_force for each in self._by_year(by_kind[kind])],
            "scale": self._fields[_SCALE],
        }

    def groups(self) -> dict[str, list[dict[str, Any]]]:
        """Each of the form's parts, as titled lists of fields."""
        apart = {_SCALE, (COVERAGE,), *(("budget", kind) for kind in AMOUNTS)}
        shown = {k: x for k, x in self._fields.items() if k not in apart and self._applies(k)}
        groups: dict[str, dict[str, list[Field]]] = {
            name: {"": [shown.pop(path) for path in paths if path in shown]}
            for name, paths in {"main": MAIN, "limits": LIMITS, "prices": (), "rest": ()}.items()
        }
        for path, field in sorted(shown.items(), key=lambda each: each[0][0] == "intervention"):
            group = groups["prices" if _is_price(path) else "rest"]
            group.setdefault(self._title(path), []).append(field)
        return {
            name: [{"title": title, "fields": each} for title, each in parts.items() if each]
            for name, parts in groups.items()
        }

    @cached_property
    def _fields(self) -> dict[Path, Field]:
        return {
            tuple(each["path"]): each for each in self._of((), EDITABLE, self.study, self.study)
        }

    def _of(
        self, path: Path, options: Mapping[str, FieldInfo], used: Any, given: Any
    ) -> Iterator[Field]:
        """The fields of a section, which is `used` with its defaults and `given` without."""
        for key, option in options.items():
            shape, here, value = shape_of(option), (*path, key), getattr(used, key)
            if here[0] in LISTS:
                continue
            if shape.container is dict and not path:
                yield from self._by_name(key, option)
            elif shape.section:
                yield from self._of(here, shape.section.model_fields, value, value)
            else:
                is_set = key in given.model_fields_set and value is not None
                value = self._in_force.get(here) if value is None else value
                field = self.fields.field(here, option, value, self._choices(here))
                if here[::2] == ("intervention", "price"):
                    said = phrase("The price of a unit ({unit}).", unit=used.unit)
                    field["help"] = self.fields.words.said(said)
                yield field | {"is_set": is_set, "default": self._default(here, option)}

    def _by_name(self, key: str, option: FieldInfo) -> Iterator[Field]:
        """The fields of a table that has an entry for each intervention, type or covariate."""
        study, given, section = self.study, getattr(self.study, key), shape_of(option).section
        used: dict[str, Mapping[str, Any]] = {
            "intervention": study.other_interventions,
            "net_types": {self._spelt(name): study.net_type(name) for name in study.nets.type},
            "thresholds": {name: study.threshold(name) for name in study.interventions},
            "climate": dict.fromkeys(self.plan.panel.covariates, 0) | study.climate,
        }
        for name, value in used.get(key, given).items():
            if section:
                own = given.get(name) or section.model_construct()
                yield from self._of((key, name), section.model_fields, value, own)
            else:
                label = self.fields.heading(setting_name(f"{key}.{name}", self.fields.words))
                field = self.fields.field((key, name), option, value)
                yield field | {"label": label, "is_set": name in given}

    def _spelt(self, net_type: str) -> str:
        known = [*self.study.net_types, *PRICES]
        return next((x for x in known if x.casefold() == net_type.casefold()), net_type)

    @cached_property
    def _in_force(self) -> dict[Path, Any]:
        """The defaults that depend on the data."""
        problem = self.plan.problem
        people, supply = problem.program.people, problem.program.supply
        return {
            ("start",): int(problem.places.start),
            ("objective",): problem.objective,
            (COVERAGE,): round(float(np.average(problem.timeline.latest, weights=people)), 4),
            ("max_coverage",): None if supply.per_bale else round(problem.limits.cap, 4),
            ("nets", "use_rate"): round(float(np.average(supply.use, weights=people)), 4),
            ("campaigns", "every"): None if self.study.campaigns.years else CYCLE,
            ("population_year",): int(self.plan.panel.years[-1]),
        }

    def _default(self, path: Path, option: FieldInfo) -> Any:
        """Of a single number."""
        match path:
            case "net_types", name, "price":
                default = PRICES.get(name.casefold())
            case "intervention", name, key if name in DEFAULTS:
                default = getattr(DEFAULTS[name], key)
            case _:
                default = option.default
        return default if isinstance(default, int | float) else None

    def _choices(self, path: Path) -> dict[str, str] | None:
        study, names = self.study, Names(self.fields.words, ())
        if path == ("interventions",) or path[-1] == "excludes":
            known = [x for x in (NETS, *DEFAULTS, *study.intervention) if (x,) != path[1:2]]
            return {name: names.full(name) for name in known}
        if path == ("nets", "type"):
            spelt = {x.casefold(): x for x in (*PRICES, *study.net_types, *study.nets.type)}
            return {name: names.full(name) for name in spelt.values()}
        return None

    def _applies(self, path: Path) -> bool:
        study, has_people = self.study, self.plan.problem.population is not None
        match path:
            case ("nets" | "net_types" | "campaigns", *_):
                return study.counts_nets and NETS in study.interventions
            case ("budget", *_):
                return study.counts_nets
            case ("equity", *_):
                return study.objective == "equity"
            case ("thresholds", *_):
                return bool(study.other_interventions)
            case ("burden" | "interventions" | "population_growth" | "population_year", *_):
                return has_people
        return True

    def _title(self, path: Path) -> str:
        if len(path) == 3:
            return Names(self.fields.words, ()).full(path[1])
        return self.fields.heading(about(EDITABLE[path[0]]).label) if len(path) > 1 else ""

    def _by_year(self, field: Field) -> list[Field]:
        """A budget that differs by year has a field for each."""
        amounts = self.study.budget.amounts.get(field["path"][-1])
        if not isinstance(amounts, dict):
            return [field]
        key, words = ".".join(field["path"]), self.fields.words
        return [
            field
            | {"path": [*field["path"], str(year)], "value": amounts.get(year, 0), "help": ""}
            | {"label": self.fields.heading(setting_name(f"{key}.{year}", words))}
            for year in self.plan.problem.places.years.tolist()
        ]


def _is_price(path: Path) -> bool:
    return len(path) > 1 and path[-1] in (*COSTS, "price_scale")
