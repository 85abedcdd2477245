"""Apply the page's edits to a study's options, say what changed, and write them as a study file."""

from collections.abc import Mapping
from functools import reduce
from typing import Annotated, Any

import tomli_w
from pydantic import Field, JsonValue

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import Language, phrase
from spatial_dtr.core.schema import Section, require_keys, validated, validated_option
from spatial_dtr.report.languages import translator
from spatial_dtr.report.plan.settings import flat, of_interventions
from spatial_dtr.report.scenarios import differences
from spatial_dtr.spatial.model.options import ModelOptions
from spatial_dtr.spatial.planning.changes import as_list, merged, overridden
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.study.interventions import NETS
from spatial_dtr.spatial.planning.study.place import Place
from spatial_dtr.spatial.planning.study.schema import RULES, Study
from spatial_dtr.spatial.planning.study.values import Names
from spatial_dtr.web.budgets import KINDS, equivalents, path_of
from spatial_dtr.web.map_rules import Action, acted_on, by_name
from spatial_dtr.web.shapes import shape_of

# The others name files, or change the data or the fit.
EDITABLE = {k: each for k, each in Study.model_fields.items() if k not in ModelOptions.model_fields}
LISTS = *RULES, "reserves"


class _Set(Section):
    set: Annotated[list[str], Field(min_length=1, max_length=3)]
    value: JsonValue = None


class _Add(Section):
    add: str
    rule: dict[str, JsonValue]


class _Remove(Section):
    remove: str
    rule: dict[str, JsonValue]


class _Zones(Section):
    zones: Names | None = None
    province: Names | None = None


class _OnMap(Section):
    place: _Zones
    action: Action
    interventions: list[str] = Field(default=[])


def edited(options: Mapping[str, Any], edit: Mapping[str, Any], plan: Plan) -> dict[str, Any]:
    """New options, with one `edit` from the page. `plan` is the one that the page shows.

    An edit is one of:
        {"set": ["budget", "money"], "value": 8e7}, in which None restores the default
        {"add": "locks", "rule": {...}} or {"remove": "locks", "rule": {...}}
        {"place": {"zones": [id]}, "action": "package", "interventions": [...]}

    Raises:
        InputError: The edit is malformed, or its result is no study.
    """
    result = _plain(_applied(_plain(options), edit, plan))
    validated(Study, result)
    return result


def described(before: Mapping[str, Any], after: Mapping[str, Any], language: Language) -> list[str]:
    """Each difference, as in "floor in every zone: 20%"."""
    old, new, words = validated(Study, before), validated(Study, after), translator(language)
    pairs = [
        *differences.changed_settings(
            _stated(new, new), _stated(old, new), new.budget.currency, words
        ),
        *differences.changed_rules(new, old),
        *differences.changed_reserves(new, old),
    ]
    if new.weight_draws != old.weight_draws:
        pairs.append((differences.OPTIONS["weight_draws"].label, str(new.weight_draws)))
    return [words.said(phrase("{setting}: {value}", setting=a, value=b)) for a, b in pairs]


def study_text(keys: Mapping[str, Any]) -> str:
    """The TOML of a study file. Its paths must be text."""
    return tomli_w.dumps(_plain(keys))


def _plain(value: Any) -> Any:
    """A copy that both JSON and TOML can hold."""
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items() if each is not None}
    return [*map(_plain, value)] if isinstance(value, list | tuple) else value


def _stated(study: Study, shown: Study) -> dict[str, Any]:
    """Its settings, with those of the interventions and the types of net that are in `shown`."""
    names = [x for x in shown.other_interventions if study.intervention_called(x).acts_on]
    types = {name: study.net_type(name).model_dump() for name in shown.nets.type}
    tables = of_interventions(study, names) | {"net_types": types}
    tables["thresholds"] = {name: study.threshold(name) for name in shown.interventions}
    return flat(study.model_dump(include={*EDITABLE} - {*LISTS}) | tables)


def _applied(options: dict[str, Any], edit: Any, plan: Plan) -> dict[str, Any]:
    match edit:
        case {"set": _}:
            change = validated(_Set, edit)
            return _with_value(options, change.set, change.value, plan)
        case {"add": _}:
            added = validated(_Add, edit)
            rule = by_name(added.rule, plan.problem.places)
            rules = _other_rules(options, added.add, rule)
            return _paid_for(options | {added.add: [*rules, rule]}, plan)
        case {"remove": _}:
            gone = validated(_Remove, edit)
            return options | {gone.remove: _other_rules(options, gone.remove, gone.rule) or None}
        case {"place": _}:
            asked = validated(_OnMap, edit)
            if (place := Place(**dict(asked.place))).is_everywhere:
                raise InputError(phrase("Choose a zone or a province."))
            return acted_on(options, place, asked.action, asked.interventions, plan)
    raise InputError("An edit needs one of the keys set, add, remove and place.")


def _other_rules(options: Mapping[str, Any], key: str, rule: dict[str, Any]) -> list[Any]:
    """Those in the list `key` that differ from `rule`, however each is written."""
    require_keys([key], LISTS)
    kind = shape_of(EDITABLE[key]).item
    meant = validated(kind, rule)
    return [each for each in as_list(options.get(key)) if validated(kind, each) != meant]


def _with_value(options: dict[str, Any], path: list[str], value: Any, plan: Plan) -> dict[str, Any]:
    _require_option(path)
    if value is None:
        return _without(options, path)
    if path[0] == "budget" and len(path) == 3:
        by_year = options.get("budget", {}).get(path[1], {})
        if not isinstance(by_year, dict):
            by_year = dict.fromkeys(map(str, plan.problem.places.years), by_year)
        if by_year:
            return options | {"budget": options["budget"] | {path[1]: by_year | {path[2]: value}}}
    changes = reduce(lambda inner, key: {key: inner}, reversed(path), value)
    if path in map(path_of, KINDS):
        options = _without(options, ["budget", "scale"])
        if _has(options, path):  # any other budget still holds beside it
            return merged(options, changes)
    changed = overridden(options, changes)
    return _paid_for(changed, plan) if path == ["interventions"] else changed


def _require_option(path: list[str]) -> None:
    """`path` must lead to one value that the page may set."""
    fields, rest = EDITABLE, path
    while rest and rest[0] in fields and rest[0] not in LISTS:
        key, *rest = rest
        shape = shape_of(fields[key])
        if shape.section is None:
            if len(rest) <= (shape.container is dict or key.endswith("per_year")):
                return
            break
        fields, rest = shape.section.model_fields, rest[shape.container is dict :]
    raise InputError(phrase("{key!r} cannot be set on this page.", key=".".join(path)[:60]))


def _has(options: Mapping[str, Any], path: list[str]) -> bool:
    key, *rest = path
    return key in options and (not rest or _has(options[key], rest))


def _without(options: Any, path: list[str]) -> Any:
    """A table that is left empty stays, so that nets that were counted stay counted."""
    key, *rest = path
    if not isinstance(options, dict) or key not in options:
        return options
    return _plain(options | {key: _without(options[key], rest) if rest else None})


def _paid_for(options: dict[str, Any], plan: Plan) -> dict[str, Any]:
    """If it needs a budget in money and has none, with one of the size of the plan's."""
    names = validated_option(
        EDITABLE["interventions"], options.get("interventions", NETS), "interventions"
    )
    is_tied = any(each.get("money") for each in as_list(options.get("funders")))
    needs_money = names != [NETS] or options.get("reserves") or is_tied
    if not needs_money or any(key.startswith("money") for key in options.get("budget", ())):
        return options
    return _with_value(options, path_of("money"), equivalents(plan).get("money"), plan)
