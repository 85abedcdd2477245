"""Flags made from the options of a schema."""

from collections.abc import Iterator, Mapping
from inspect import Parameter
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from typer import Option

from spatial_dtr.cli import flags
from spatial_dtr.core.schema import Flag, Section, about, validated_option


def parameters(*sections: type[Section]) -> Iterator[Parameter]:
    """Typer's parameter for each flag. Values arrive as text, and as None where not given."""
    for key, field, flag, name in _flags(sections):
        kind: Any = {bool: bool, dict: list[str]}.get(_container(field), str)
        has_default = field.default and kind is str and field.default != ["default"]
        default = f" Default: {_as_typed(field.default)}." if has_default else ""
        option = Option(
            name,
            help=f"{field.description}{default}{' Repeatable.' * (kind == list[str])}",
            metavar=flag.metavar
            or "|".join(_choices(field.annotation))
            or "NUMBER" * (kind is str),
            rich_help_panel=flag.group,
            show_default=False,
        )
        annotation = Annotated[kind | None, option]
        yield Parameter(key, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def given(typed: Mapping[str, Any], *sections: type[Section]) -> dict[str, Any]:
    """The value of each flag that was `typed`, checked, under its key in a study."""
    values = {}
    for key, field, flag, name in _flags(sections):
        if (text := typed[key]) is None:
            continue
        if _container(field) is dict:
            text = dict(flags.pair(each, name, flag.metavar or "NAME=VALUE") for each in text)
        elif "," in (flag.metavar or ""):
            text = flags.names(text)
        values[key] = validated_option(field, text, name)
    return values


def _flags(sections: tuple[type[Section], ...]) -> Iterator[tuple[str, FieldInfo, Flag, str]]:
    for section in sections:
        for key, field in section.model_fields.items():
            if flag := about(field).flag:
                yield key, field, flag, f"--{flag.name or key}".replace("_", "-")


def _container(field: FieldInfo) -> Any:
    return get_origin(field.annotation) or field.annotation


def _choices(annotation: Any) -> list[str]:
    parts = get_args(annotation)
    if get_origin(annotation) is Literal:
        return list(parts)
    return [choice for part in parts for choice in _choices(part)]


def _as_typed(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(f"{end:g}" for end in value)
    return ",".join(value) if isinstance(value, list) else str(value)
