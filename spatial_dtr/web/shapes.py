"""What an option's annotation in the schema says of the values that it takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from spatial_dtr.core.schema import Section

BOUNDS = "ge", "gt", "le", "lt"


@dataclass(frozen=True)
class Shape:
    """
    Attributes:
        item: Of a single value: `bool`, `int`, `float`, `str`, a `Section`, or None for a choice.
        container: `list`, `tuple` or `dict`, if it holds several.
        bounds: On each number, by the names in `BOUNDS`.
        choices: The words that it takes, alone or in place of a number.
        may_be_relative: Whether a number may be given as a change, as in "-10%".
    """

    item: Any
    container: type | None
    bounds: dict[str, float]
    choices: tuple[str, ...]
    may_be_relative: bool

    @property
    def section(self) -> type[Section] | None:
        return self.item if isinstance(self.item, type) and issubclass(self.item, Section) else None


@cache
def shape_of(field: FieldInfo) -> Shape:
    """Of a union, its first member that is not a choice."""
    members = list(_members(field.annotation, field.metadata))
    choices = tuple(x for kind, _ in members if get_origin(kind) is Literal for x in get_args(kind))
    plain = [member for member in members if get_origin(member[0]) is not Literal]
    item, notes = plain[0] if plain else (None, [])
    if container := get_origin(item):
        plain = list(_members(get_args(item)[-1], []))
        item, notes = plain[0]
    bounds = {end: getattr(x, end) for x in notes for end in BOUNDS if hasattr(x, end)}
    has_pattern = any(hasattr(note, "pattern") and note.pattern for _, x in plain for note in x)
    return Shape(item, container, bounds, choices, has_pattern)


def _members(kind: Any, notes: list[Any]) -> Iterator[tuple[Any, list[Any]]]:
    """Each type in a union but None, with all that is annotated on it."""
    if get_origin(kind) is Annotated:
        inner, *added = get_args(kind)
        opened = [x for note in added for x in getattr(note, "metadata", [note])]
        yield from _members(inner, [*opened, *notes])
    elif get_origin(kind) in (Union, UnionType):
        for each in get_args(kind):
            yield from _members(each, notes)
    elif kind is not NoneType:
        yield kind, notes
