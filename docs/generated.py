"""The reference pages, as Markdown. A page asks for one with `<!-- generated: NAME -->`."""

import inspect
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from typer.main import get_command

import spatial_dtr
from spatial_dtr.cli.main import app
from spatial_dtr.core.schema import Section, about
from spatial_dtr.spatial.planning.study.interventions import DEFAULTS
from spatial_dtr.spatial.planning.study.schema import Files, Study

# These are not exported, but their fields are the keywords of `learn_recall` and `learn_rule`.
KEYWORDS = "spatial_dtr.recall.options.RecallOptions", "spatial_dtr.ddrowl.options.RuleOptions"
# Other classes show all their documented members.
MEMBERS = {
    "DDROWL": "fit, predict, decision_function, score",
    "Fit": "save",
    "LearnedPriors": "save",
    "NetEvidence": "from_trials",
    "Planner": "plan, plan_for, fit",
    "Policy": "decide, decisions, save",
}
PLACE_KEYS = {
    "zones": "The ids or names of the zones.",
    "province": "One province, or a list of them.",
    "where": "[A condition](studies.md#choosing-zones-by-a-condition) on the zones.",
}


def commands() -> str:
    group, parts, seen = get_command(app), [], {}
    for name in group.list_commands(None):
        command, rows, shared = group.get_command(None, name), [], []
        for parameter in command.params:
            row = _flag(parameter)
            if name in ("backtest", "scenarios") and row in seen["plan"]:
                shared.append(f"`{parameter.opts[0]}`")
            else:
                rows.append(row)
        seen[name] = rows
        parts += [f"## spatial-dtr {name}", inspect.cleandoc(command.help)]
        if shared:
            flags = ", ".join(each for each in shared if each.startswith("`-"))
            parts.append(f"It takes a study file, and these flags of `plan`: {flags}.")
        if rows:
            parts.append(_table(["Argument or flag", "Meaning"], rows))
    return "\n\n".join(parts)


def study_keys() -> str:
    fields = Files.model_fields | Study.model_fields
    parts = ["## Top-level keys", "These must come before any table.", _keys(fields)]
    for key, field in fields.items():
        if section := _section(field):
            parts += [f"## `{_heading(key, field)}`", field.description]
            parts.append(_keys(section.model_fields))
    parts += [
        "## Defaults of the interventions",
        "Prices are in US dollars. A study's `[intervention.NAME]` table changes any of these.",
    ]
    for name, each in DEFAULTS.items():
        keys = [key for key in type(each).model_fields if key in each.model_fields_set - {"source"}]
        lines = "\n".join(f"{key} = {_toml(getattr(each, key))}" for key in keys)
        parts += [f"```toml\n[intervention.{name}]\n{lines}\n```", each.source]
    parts += [
        "## Keys that only `scenarios` reads",
        "See [scenarios, sweeps and a target](studies.md#scenarios-sweeps-and-a-target), and "
        "[`own_plan` and `own_columns`](own-plan.md#if-your-table-is-laid-out-differently).",
    ]
    return "\n\n".join(parts)


def python_names() -> str:
    groups: dict[str, list[str]] = {"Functions": [], "Classes": [], "Errors": []}
    for name in spatial_dtr.__all__:
        value = getattr(spatial_dtr, name)
        if not inspect.isclass(value):
            groups["Functions"].append(f".. autofunction:: spatial_dtr.{name}")
        elif issubclass(value, Exception):
            groups["Errors"].append(f".. autoexception:: spatial_dtr.{name}()")
        else:
            is_built_by_users = name in ("DDROWL", "NetEvidence", "Planner", "ScanOptions")
            entry = f".. autoclass:: spatial_dtr.{name}{'' if is_built_by_users else '()'}"
            entry += f"\n   :members: {MEMBERS.get(name, '')}"
            groups["Classes"].append(entry + "\n   :inherited-members:" * (name == "Plan"))
    groups["Keywords of recall and of rules"] = [f".. autoclass:: {each}" for each in KEYWORDS]
    return "\n\n".join(
        f"## {title}\n\n```{{eval-rst}}\n" + "\n\n".join(entries) + "\n```"
        for title, entries in groups.items()
    )


def changelog() -> str:
    text = (Path(__file__).parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")
    return text.partition("\n")[2].replace("](docs/", "](")


def _table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(" ".join(c.split()).replace("|", r"\|") for c in cells) + " |"

    return "\n".join(map(line, [header, ["---"] * len(header), *rows]))


def _escaped(text: str) -> str:
    """Help text is not Markdown, apart from its backticks."""
    return re.sub(r"`[^`]*`|([*<])", lambda found: "\\" * bool(found[1]) + found[0], text)


def _flag(parameter: Any) -> tuple[str, str]:
    if parameter.param_type_name == "argument":
        typed = parameter.metavar or parameter.name.upper()
    else:
        typed = " / ".join(parameter.opts + parameter.secondary_opts)
        typed += "" if parameter.is_flag else f" {parameter.metavar or 'VALUE'}"
    meaning = _escaped(parameter.help or "")
    if parameter.required:
        meaning += " Required."
    elif not (
        parameter.default is None or isinstance(parameter.default, bool) or "Default" in meaning
    ):
        meaning += f" Default: `{parameter.default}`."
    return f"`{typed}`", meaning


def _within(annotation: Any) -> Iterator[Any]:
    yield annotation
    for part in get_args(annotation):
        yield from _within(part)


def _section(field: FieldInfo) -> type[Section] | None:
    classes = filter(inspect.isclass, _within(field.annotation))
    return next((each for each in classes if issubclass(each, Section)), None)


def _heading(key: str, field: FieldInfo) -> str:
    return {list: f"[[{key}]]", dict: f"[{key}.NAME]"}.get(get_origin(field.annotation), f"[{key}]")


def _keys(fields: dict[str, FieldInfo]) -> str:
    rows = [
        (f"`{key}`", _default(field), _meaning(field) if field.description else PLACE_KEYS[key])
        for key, field in fields.items()
        if not _section(field)
    ]
    return _table(["Key", "Default", "Meaning"], rows)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "Required"
    return "" if field.default in (None, "", [], {}) else f"`{_toml(field.default)}`"


def _meaning(field: FieldInfo) -> str:
    label = about(field).label
    text = f"**{label[0].upper()}{label[1:]}.** " if label else ""
    text += _escaped(field.description)
    literals = (each for each in _within(field.annotation) if get_origin(each) is Literal)
    choices = [f"`{_toml(choice)}`" for each in literals for choice in get_args(each)]
    return text + (f" One of {', '.join(choices)}." if len(choices) > 1 else "")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value)
