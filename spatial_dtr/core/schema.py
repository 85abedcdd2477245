"""Declare options once, with pydantic, and say what is wrong with them in the user's terms."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    WrapValidator,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import PydanticCustomError

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import Phrase, phrase, reworded

T = TypeVar("T")

Unit = Literal["share", "money", "year"]


class Section(BaseModel):
    """A table of a study file, or the same as a dict."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
        validate_default=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            require_keys(data, cls.model_fields)
        return data


@dataclass(frozen=True)
class Flag:
    """How an option is typed on the command line."""

    group: str  # its heading in --help
    metavar: str | None = None
    name: str | None = None  # where it is not the key's own


@dataclass(frozen=True)
class About:
    """What reports and the command line need to know of an option."""

    label: str
    unit: Unit | None = None
    flag: Flag | None = None


def option(
    default: Any,
    description: str,
    label: str = "",
    unit: Unit | None = None,
    flag: Flag | None = None,
) -> Any:
    """A field of a `Section`. Any that a scenario can change has a `label`, for its report."""
    if isinstance(default, type):  # a section, which is built on first use
        field = Field(default_factory=default, description=description)
    else:
        field = Field(default=default, description=description)
    field.metadata.append(About(label, unit, flag))
    return field


def about(field: FieldInfo) -> About:
    return next(each for each in field.metadata if isinstance(each, About))


def options_of(section: type[Section], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Each option under its dotted key, such as "budget.money"."""
    for key, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from options_of(field.annotation, f"{prefix}{key}.")
        else:
            yield prefix + key, field


def advised(advice: str) -> WrapValidator:
    """For an annotation: say `advice`, whatever is wrong with the value."""

    def validate(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise PydanticCustomError("advised", advice, {"said": advice}) from None

    return WrapValidator(validate)


def whole_number(low: int, high: int) -> tuple[Any, ...]:
    """For an annotation of `int`."""
    return Field(ge=low, le=high), advised(f"Give a whole number from {low:,} to {high:,}")


def require_keys(given: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for key in given:
        if key not in known:
            nearest = get_close_matches(str(key).lower().replace("-", "_"), known, 1, cutoff=0)[0]
            others = f" The keys here are {', '.join(known)}." if len(known) < 15 else ""
            raise InputError(f"There is no key {key!r}. The nearest is {nearest!r}.{others}")


def validated(kind: type[T], data: Mapping[str, Any]) -> T:
    """`data` as a `kind`. A key whose value is None keeps its default."""
    given = {key: value for key, value in data.items() if value is not None}
    return _checked(_adapter(kind), given, "")  # type: ignore[arg-type]


def validated_option(field: FieldInfo, value: Any, name: str) -> Any:
    """The `value` of one option, which messages call `name`."""
    kind: Any = Annotated[field.annotation, *field.metadata, None]
    return _checked(TypeAdapter(kind), value, name)


_adapter = cache(TypeAdapter)  # that of a study takes longer to build than to use


def _checked(adapter: TypeAdapter, data: Any, name: str) -> Any:
    try:
        return adapter.validate_python(data)
    except ValidationError as error:
        # Of a union's members, the one that got furthest says most.
        problem = max(error.errors(), key=lambda each: len(each["loc"]))
        raise InputError(_message(problem, data, name)) from None


def _message(problem: Any, data: Any, path: str) -> str:
    for step in problem["loc"]:  # less pydantic's own names for the members of a union
        if isinstance(data, list | tuple) and step in range(len(data)):
            path, data = f"{path} (number {step + 1})", data[step]
        elif isinstance(data, Mapping) and (step in data or problem["type"] == "missing"):
            path, data = f"{path}.{step}".lstrip("."), data.get(step)
    value, advice = problem["input"], problem["msg"].replace("Input", "It")
    match problem["type"]:
        case "value_error":
            error = problem["ctx"]["error"]
            return reworded(
                (f"In {path}: " if path else "") + str(error), next(iter(error.args), "")
            )
        case "missing" if isinstance(data, list | tuple):
            advice = "Give more values"
        case "missing":
            return f"{path} is missing. Add it."
        case "literal_error":
            advice = "Choose " + problem["ctx"]["expected"].replace("'", "")
        case "list_type" if isinstance(value, str):
            advice = f"Give a list, such as [{value!r}]"
    shown = repr(value[:60]) if isinstance(value, str) else str(value)[:60]
    if not isinstance(said := problem.get("ctx", {}).get("said"), Phrase):
        said = phrase("This setting does not take that value.")
    return reworded(f"{path} is {shown}. {advice}.", said)
