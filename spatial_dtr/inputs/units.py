"""Units, as a header, a column of units or a flag declares them."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.labels import is_header, keys_of, kind_of, known, meaning_of
from spatial_dtr.inputs.names import loose_key

# A sign that stands alone. In "95% CI" it belongs to the number.
_PERCENT_SIGN = re.compile(r"(?<!\d)(?<!\d )(?:\b(?:in|en|em) )?%")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_EDGES = " _-,.:;/"


class Unit(NamedTuple):
    """A `kind` of quantity: "share", "count", "density" or "ratio".

    A value times `factor` is a proportion, a plain number, or people per square kilometre.
    """

    name: str
    kind: str
    factor: float


PERCENT = Unit("percent", "share", 0.01)
PROPORTION = Unit("proportion", "share", 1)
NUMBER = Unit("number", "count", 1)


def unit_of(text: str) -> Unit | None:
    """The unit that the whole of `text` names, or None."""
    if _PERCENT_SIGN.search(text):
        return PERCENT
    return _units().get(loose_key(text))


def require_unit(text: str, measure: str, kinds: tuple[str, ...]) -> Unit:
    """The unit that the user declared for `measure`, which must be of one of the `kinds`."""
    unit = unit_of(text)
    if unit is None or unit.kind not in kinds:
        names = dict.fromkeys(each.name for each in _units().values() if each.kind in kinds)
        raise InputError(f"The unit of {measure} is {text!r}. Choose from {some(names, 10)}.")
    return unit


@lru_cache(maxsize=10_000)
def split_unit(label: str) -> tuple[str, Unit | None]:
    """The label without its unit, and the unit: "Net use (%)" gives "Net use" and percent.

    A unit stands in brackets or as the last words. One of shares may also be the first word.
    """
    for bracket in _BRACKETS.finditer(label):
        if unit := unit_of(bracket[1]):
            return _tidied(label.replace(bracket[0], " ")), unit
    if _PERCENT_SIGN.search(label):
        return _tidied(_PERCENT_SIGN.sub(" ", label)), PERCENT
    gaps = list(re.finditer(r"[\s_]+", label))
    for gap in gaps:
        unit = unit_of(label[gap.end() :])
        if unit and unit != NUMBER:  # "people" and "count" are words of labels too
            return _tidied(label[: gap.start()]), unit
    if gaps and (unit := unit_of(label[: gaps[0].start()])) and unit.kind == "share":
        return _tidied(label[gaps[0].end() :]), unit
    return label, None


def unit_kind(name: str) -> str:
    """The kind of unit that our column `name` takes: "share", "count", or "" for any other."""
    if is_header(name, "share"):
        return "share"
    return kind_of(meaning.measure) if (meaning := meaning_of(name)) else ""


def _tidied(label: str) -> str:
    return " ".join(label.split()).strip(_EDGES).removeprefix("of ")


@cache
def _units() -> dict[str, Unit]:
    return {
        key: Unit(name, unit["kind"], unit["factor"])
        for name, unit in known()["units"].items()
        for key in keys_of([name, *unit["labels"]])
    }
