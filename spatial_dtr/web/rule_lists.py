"""The form's lists of rules: those that a study has, in words, and the fields that add one."""

from collections.abc import Mapping
from typing import Any

from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.schema import About, about
from spatial_dtr.report.plan.names import Names
from spatial_dtr.report.scenarios.differences import cost_of, rule_level, rule_name
from spatial_dtr.spatial.planning.changes import as_list
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.study.interventions import NETS
from spatial_dtr.spatial.planning.study.schema import PRICES, Study
from spatial_dtr.web.edits import EDITABLE, LISTS
from spatial_dtr.web.fields import Field, Fields
from spatial_dtr.web.shapes import shape_of

_NAMING_TYPES = "floors", "locks", "exclusions"


def listed_rules(study: Study, options: Mapping[str, Any], fields: Fields) -> list[dict[str, Any]]:
    """Each with its list's `key`, its `text`, and the `rule` as the options have it."""
    return [
        {"key": key, "rule": dict(given), "text": fields.heading(_in_words(key, rule, study))}
        for key in LISTS
        for rule, given in zip(getattr(study, key), as_list(options.get(key)), strict=True)
    ]


def adders(plan: Plan, study: Study, fields: Fields) -> dict[str, Any]:
    """The fields of each kind of rule, and the `provinces` and `zones` that one may name."""
    ids, names = (list(map(str, each)) for each in (plan.panel.ids, plan.panel.names))
    provinces = list(map(str, plan.problem.places.provinces))
    return {
        "adders": [_adder(key, study, fields) for key in LISTS],
        "provinces": sorted({*provinces}) if provinces != names else [],
        "zones": {"ids": ids, "names": names},
    }


def _in_words(key: str, rule: Any, study: Study) -> str:
    if key == "reserves":
        name = phrase("{limit} {name!r}", limit=about(EDITABLE[key]).label, name=rule.name)
        level = cost_of(round(rule.in_all(study.horizon), 2), study.budget.currency)
    else:
        name, level = rule_name(key, rule), rule_level(key, rule, study)
    return phrase("{setting}: {value}", setting=name, value=level)


def _adder(key: str, study: Study, fields: Fields) -> dict[str, Any]:
    option, section = EDITABLE[key], shape_of(EDITABLE[key]).section
    assert section is not None
    own: list[Field] = [
        fields.field(
            [name],
            each,
            each.default if not each.is_required() else None,
            _names(key, name, study, fields),
        )
        for name, each in section.model_fields.items()
        if any(isinstance(note, About) for note in each.metadata)
        and (name != "interventions" or study.counts_nets)
    ]
    # What a rule asks comes before its optional years and name.
    own.sort(key=lambda x: ("required" not in x) * {"years": 1, "name": 2}.get(x["path"][0], 0))
    return {
        "key": key,
        "label": fields.heading(about(option).label),
        "help": fields.words.said(option.description),
        "is_placed": "zones" in section.model_fields,
        "fields": own,
    }


def _names(key: str, field: str, study: Study, fields: Fields) -> dict[str, str] | None:
    has_types = key in _NAMING_TYPES and NETS in study.interventions and len(study.nets.type) > 1
    known = {
        "interventions": [*study.interventions, *study.nets.type * has_types],
        "type": [*PRICES, *study.net_types],
    }
    return {name: Names(fields.words, ()).full(name) for name in known.get(field, ())} or None
