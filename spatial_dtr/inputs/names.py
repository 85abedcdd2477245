"""When two spellings are one name: the one matcher for zones, headers, labels and options.

The exact text comes first. Failing that, a loose match ignores letter case, accents, spaces and
punctuation, but never a sign, a separator between digits or a vowel sign. Last, a whole number
matches whatever its leading zeros. A match that fits two values is refused.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import TypeVar

import numpy as np

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.lazy import cached_property

T = TypeVar("T")

_RESPELT = {"≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">=", "\N{MINUS SIGN}": "-"}
_LIKE_PUNCTUATION = "\u02bb\u02bc|°"
_NEGATION = "\N{COMBINING LONG SOLIDUS OVERLAY}"  # the stroke of ≠, which is no accent
_WHOLE_NUMBER = re.compile(r"0*(\d+?)(?:[.,]00?)?")
_BETWEEN_DIGITS = re.compile(r"(?<=[\d%])[ .,/:-]+(?=\d)")
_PUNCTUATION = re.compile(
    r"""(?=[.,/:%$€£-])(?:
    (   (?<=[\d%])[.,/:-]+(?=\d)    # 1-5, 1.5
      | (?<!\w)[-.]+(?=\d)          # -5, .5
      | (?<=\S)-(?=[ /,]|$)         # Rh-
      | (?<!\S)-(?=\ *$)            # a minus alone, or last
      | (?<=\d)[%$€£] | (?<=\d\ )[%$€£] | [$€£](?=\d)
    ) | . )""",
    re.VERBOSE,
)


class Names:
    """Texts among which to look up what a user typed.

    Args:
        values: The texts, which may repeat.
        noun: What messages call one of them, such as "province".
        key: What a loose match compares. By default `loose_key`; `fold` is stricter.
    """

    def __init__(
        self, values: Iterable[str], noun: str, key: Callable[[str], str] | None = None
    ) -> None:
        self.noun, self._key = noun, key or loose_key
        self._positions: dict[str, list[int]] = {}
        for position, value in enumerate(values):
            self._positions.setdefault(value, []).append(position)

    def matches(self, wanted: str) -> list[str]:
        """The distinct values that `wanted` may mean: itself if it is one, or else any alike."""
        if wanted in self._positions:
            return [wanted]
        key = self._key(wanted)
        return list(self._by_key.get(key) or self._by_number.get(whole_number(key), []))

    def find(self, wanted: str) -> str | None:
        """The value that `wanted` means, or None. Raises InputError if it fits several."""
        found = self.matches(wanted)
        if len(found) > 1:
            raise InputError(
                f"The {self.noun} {wanted!r} could be any of {some(found)}. Write it exactly."
            )
        return found[0] if found else None

    def require(self, wanted: str) -> str:
        """As `find`, but no match is refused too, with a suggestion."""
        if (found := self.find(wanted)) is not None:
            return found
        nearest, known = self.nearest(wanted), some(sorted(self._positions)) or "none"
        hint = f"There are {known}." if nearest is None else f"Did you mean {nearest!r}?"
        raise InputError(f"There is no {self.noun} {wanted!r}. {hint}")

    def positions(self, wanted: str) -> np.ndarray:
        """The positions of all entries that have the value which `require` gives."""
        return np.array(self._positions[self.require(wanted)])

    def nearest(self, wanted: str, cutoff: float = 0.6) -> str | None:
        """A value to suggest for `wanted`, at least `cutoff` (0 to 1) alike, or None."""
        close = get_close_matches(self._key(wanted), self._by_key, n=1, cutoff=cutoff)
        return self._by_key[close[0]][0] if close else None

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for value in self._positions:
            found[self._key(value)].append(value)
        return dict(found)

    @cached_property
    def _by_number(self) -> dict[str, list[str]]:
        return by_number(self._by_key)


def by_number(lists: Mapping[str, list[T]]) -> dict[str, list[T]]:
    """The `lists` whose keys are whole numbers, joined under each `whole_number`."""
    found: dict[str, list[T]] = {}
    for key, values in lists.items():
        if number := whole_number(key):
            found.setdefault(number, []).extend(values)
    return found


def whole_number(text: str) -> str:
    """The "42" of "0042" or "42.0", which spreadsheets mix up; "" if it is no whole number."""
    found = _WHOLE_NUMBER.fullmatch(text)
    return found[1] if found else ""


def repaired(text: str) -> str:
    """`text` with any garbled accents put right: "KpÃ©vÃ©" gives "Kpévé"."""
    return text if text.isascii() else _without_garbling(text)


@lru_cache(maxsize=100_000)
def _without_garbling(text: str) -> str:
    from ftfy import fix_encoding

    return fix_encoding(text)


def fold(name: str) -> str:
    """`name` in lower case, with single spaces: all that ids may differ in."""
    return " ".join(repaired(name).casefold().split())


def commonest_spellings(names: Iterable[str]) -> dict[str, str]:
    """The commonest of the `names` that share each `fold`, under that."""
    counts = Counter(names)
    return {fold(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}


@lru_cache(maxsize=500_000)
def loose_key(name: str) -> str:
    """What loose spellings share: "Kasaï-Central <5" gives "kasaicentral<5"."""
    return loose_words(name).replace(" ", "") or fold(name)


@lru_cache(maxsize=100_000)
def loose_words(name: str) -> str:
    """As `loose_key`, but with one space between words: "kasai central <5"."""
    text = unicodedata.normalize("NFKD", repaired(name)).casefold()
    text = "".join(map(_plain_character, text))
    text = _BETWEEN_DIGITS.sub(lambda gap: gap[0].replace(" ", "") or "-", text)
    return " ".join(_PUNCTUATION.sub(lambda mark: mark[1] or " ", text).split())


@lru_cache(maxsize=10_000)
def _plain_character(character: str) -> str:
    """Nothing for an accent, and a space for punctuation that never has a meaning."""
    category = unicodedata.category(character)
    if category == "Cf" or ("\u0300" <= character <= "\u036f" and character != _NEGATION):
        return ""
    if category == "Pd":
        return "-"
    separates = category[0] in "PZC" or category == "Sk" or character in _LIKE_PUNCTUATION
    return " " if separates and character not in ".,/:%" else _RESPELT.get(character, character)
