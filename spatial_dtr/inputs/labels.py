"""The known labels of measures, headers and units. They are data, in labels.toml."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any, NamedTuple

import pandas as pd

from spatial_dtr.inputs.names import loose_key, loose_words

# A total may name what it sums up, as in "Total North".
_TOTAL_OF = re.compile(r"(grand |sub |sous )?totale?s? .*|national .*|.* (sub ?)?totals?")


class Meaning(NamedTuple):
    """What a known label stands for. `measure` is "" for something that is no measure of ours."""

    measure: str
    description: str
    under_five: bool = False
    is_vague: bool = False


def meaning_of(label: str) -> Meaning | None:
    """What the whole of `label` is known to mean, or None."""
    return _meanings().get(loose_key(label))


def description_of(measure: str) -> str:
    """What one of our measures is, in a few words."""
    return known()["measures"][measure]["is"]


def kind_of(measure: str) -> str:
    """Whether the measure is a "share" or a "count". A covariate is neither, and gives ""."""
    return known()["measures"].get(measure, {}).get("kind", "")


def headers(table: pd.DataFrame, kind: str) -> list[str]:
    """The table's columns that have a usual header for `kind`, such as "year", best first."""
    ranks = _header_ranks(kind)
    found = [name for name in table.columns if loose_key(str(name)) in ranks]
    return sorted(found, key=lambda name: ranks[loose_key(str(name))])


def is_header(text: str, kind: str) -> bool:
    """Whether `text` is a usual header for `kind`."""
    return loose_key(text) in _header_ranks(kind)


def is_total(name: str) -> bool:
    """Whether `name` is that of a row which sums up others."""
    return is_header(name, "total") or bool(_TOTAL_OF.fullmatch(words(name)))


def words(text: str) -> str:
    """The letters and digits of `text`, as lower-case words one space apart, for patterns."""
    return " ".join(re.findall(r"[^\W_]+", loose_words(text)))


def sign_in(text: str, patterns: Iterable[str]) -> str:
    """The first whole words of `text` that one of the regular expressions fits, or ""."""
    text = words(text.replace("<", " under "))
    found = re.search(rf"(?<![a-z])(?:{'|'.join(patterns)})(?![a-z])", text)
    return found[0] if found else ""


@cache
def known() -> dict[str, Any]:
    """The content of labels.toml."""
    return tomllib.loads(files(__package__).joinpath("labels.toml").read_text("utf-8"))


def keys_of(patterns: Iterable[str]) -> Iterator[str]:
    """The loose key of every label that the `patterns` of labels.toml stand for."""
    for pattern in patterns:
        pieces = re.split(r"\{(\w+)\}", pattern)
        choices = [known()["words"][each] if n % 2 else [each] for n, each in enumerate(pieces)]
        yield from (loose_key("".join(chosen)) for chosen in product(*choices))


@cache
def _meanings() -> dict[str, Meaning]:
    meanings = {
        key: Meaning("", description)
        for description, patterns in known()["others"].items()
        for key in keys_of(patterns)
    }
    for name, measure in known()["measures"].items():
        for entry in ("labels", "under_five", "vague"):
            meaning = Meaning(name, measure["is"], entry == "under_five", entry == "vague")
            meanings |= dict.fromkeys(keys_of(measure.get(entry, ())), meaning)
    return meanings


@cache
def _header_ranks(kind: str) -> dict[str, int]:
    keys = dict.fromkeys(keys_of(known()["headers"][kind]))
    return {key: rank for rank, key in enumerate(keys)}
