"""Names without the codes and kinds of unit around them: "tp Tshopo Province" is also Tshopo."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Self

from spatial_dtr.inputs.names import loose_key, loose_words, repaired

# Not "city", "municipal" or "rural": those tell a town from the district of the same name.
KINDS = (
    "provinces?|provincia|region|regiao|district(?: sanitaire)?|distrito|zone(?: de sante)?|"
    "(?:health|sanitary) (?:zone|district)|county|state|departe?ment|prefecture|commune|cercle|"
    "woreda|local government area|lga|dps|dho|ds|zs"
)
_KIND_LAST = re.compile(rf"(?P<name>.+?) (?P<kind>{KINDS})(?: (?P=kind))?")
_KIND_FIRST = re.compile(rf"(?P<kind>{KINDS}) (?:(?:d[eu]|des?|d|d[ao]|of) )?(?P<name>.+)")
_NUMBERED = r"(?:[A-Z]{1,4}-?)?\d+(?:[.-]\d+)*(?:[A-Z]{1,3}\d+)?"
_GAP = r"[\s._:)\N{EN DASH}-]+"
_CODES = (
    re.compile(rf"[(\[]?(?P<code>{_NUMBERED})\]?{_GAP}(?P<name>.+)"),  # 01 Arvo
    re.compile(rf"(?P<name>.+?) ?[(\[](?P<code>{_NUMBERED}|[A-Z]{{2,3}})[)\]]"),  # Arvo (01)
    re.compile(r"(?P<code>[A-Z]{2}|[A-Z]{3}(?=.*[a-z])) ?[_:\N{EN DASH}-] ?(?P<name>.+)"),  # AR-
    re.compile(r"(?P<code>[a-z]{2}) (?P<name>[^a-z].+)"),  # tp Tshopo
)
_DATED = re.compile(r".+\((?:19|20)\d\d\)")  # Kolda (2005) is Kolda before it was redrawn
_LETTERS_FIRST = re.compile(r"(?P<code>[A-Za-z]{2}) (?P<name>.+)")  # TP TSHOPO PROVINCE
_A_NAME = re.compile(rf"(?!(?:{KINDS})$)[^\W\d].+")

Split = tuple[str, str]  # a name, and what was taken off it


class BareKey(str):
    """The loose key of a name without its `code` and its `kind` of unit, either of which may be "".

    It `has_twin` if another label of its column has this key, and is not of another kind. It
    `is_outranked` if one of another kind has it, unless its own kind is the usual one there.
    """

    code: str
    kind: str
    has_twin = False
    is_outranked = False

    @classmethod
    def of(cls, name: str, code: str, kind: str) -> Self:
        key = cls(loose_key(name))
        key.code, key.kind = loose_key(code).lstrip("0"), kind
        return key

    def contradicts(self, other: "BareKey", in_kind: bool) -> bool:
        """Whether both have a code and they differ, or likewise a kind, if that counts."""
        pairs = [(self.code, other.code), *[(self.kind, other.kind)] * in_kind]
        return any(ours and theirs and ours != theirs for ours, theirs in pairs)


def spellings(labels: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Each label's loose key, and then its `BareKey` if it has one.

    Codes are taken off only where most of the labels have one, and so are kinds of unit.
    """
    given = {label: repaired(label) for label in set(labels) if label}
    coded = _where_usual(given, _without_code)
    if all(_DATED.fullmatch(given[label]) for label, (_, code) in coded.items() if code):
        coded = {label: (name, "") for label, name in given.items()}
    kinded = _where_usual({label: name for label, (name, _) in coded.items()}, _without_kind)
    keys: dict[str, tuple[str, ...]] = {label: (loose_key(label),) for label in given}
    bare = {
        label: BareKey.of(name, coded[label][1], kind)
        for label, (name, kind) in kinded.items()
        if kind or coded[label][1]
    }
    _mark_namesakes(bare, {loose_key(label) for label in given if label not in bare})
    return keys | {label: (*keys[label], key) for label, key in bare.items()}


def _where_usual(names: dict[str, str], split: Callable[[str], Split]) -> dict[str, Split]:
    parts = {label: split(name) for label, name in names.items()}
    if 2 * sum(bool(taken) for _, taken in parts.values()) > len(parts):
        return parts
    return {label: (name, "") for label, name in names.items()}


def _without_code(label: str) -> Split:
    has_kind = _KIND_LAST.fullmatch(loose_words(label))
    for pattern in (*_CODES, _LETTERS_FIRST) if has_kind else _CODES:
        if (found := pattern.fullmatch(label)) and _A_NAME.fullmatch(loose_words(found["name"])):
            return found["name"], found["code"]
    return label, ""


def _without_kind(label: str) -> Split:
    for pattern in (_KIND_LAST, _KIND_FIRST):
        if (found := pattern.fullmatch(loose_words(label))) and _A_NAME.fullmatch(found["name"]):
            return found["name"], found["kind"]
    return label, ""


def _mark_namesakes(bare: dict[str, BareKey], plain: set[str]) -> None:
    """Mark the keys that several labels share. `plain` has the keys of undecorated labels."""
    kinds: dict[str, dict[str, str]] = defaultdict(dict)
    for label, key in bare.items():
        kinds[key][loose_key(label)] = key.kind
    counts = {key: Counter(each.values()) for key, each in kinds.items()}
    usual = Counter(key.kind for key in bare.values()).most_common(1)
    for key in bare.values():
        alike = sum(n for kind, n in counts[key].items() if kind in ("", key.kind) or not key.kind)
        key.has_twin = key in plain or alike > 1
        is_lesser = key.kind != usual[0][0] or 2 * usual[0][1] <= len(bare)
        key.is_outranked = is_lesser and len(counts[key]) > 1
