"""Spellings that the user has confirmed, and suggestions for those that they have not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher, get_close_matches
from pathlib import Path

import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.lookup import labelled, source
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers.sources import Source
from spatial_dtr.inputs.tables import read_table

LEAVE_OUT = "(leave out)"
MAX_SUGGESTIONS = 2000


class UnmatchedNamesError(InputError):
    """Some names match no zone. `aliases` has `from`, a suggested `to`, and `found_in`.

    `places` has all that each name may stand for: names or ids, each with a hint of where it is.
    """

    def __init__(
        self, problem: str, aliases: pd.DataFrame, places: dict[str, dict[str, str]]
    ) -> None:
        super().__init__(
            f"{problem} Check the suggestions in this error's `aliases` table, and pass it back "
            f"as `aliases`. `to` is a zone's name or id, or {LEAVE_OUT}."
        )
        self.problem, self.aliases, self.places = problem, aliases, places


@dataclass
class Aliases:
    """The user's confirmed spellings, and the names that still need one.

    Attributes:
        targets: The zone that each name stands for, or the several into which it was split, by
            the name's loose key.
        written: Each name as the user wrote it, by the same key.
        used: The keys that some table's row has needed.
        unmatched: For each name that fits no one zone, suggested zones and the row that has it.
        places: For each of those, as in `UnmatchedNamesError`.
    """

    targets: dict[str, list[str]] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    unmatched: dict[str, tuple[list[str], str]] = field(default_factory=dict)
    places: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def first_targets(self) -> dict[str, str]:
        return {key: targets[0] for key, targets in self.targets.items()}

    def leaves_out(self, name: str) -> bool:
        """Whether the user asked to leave out the rows of `name`."""
        if wanted := any(map(_is_leave_out, self.targets.get(loose_key(name), ()))):
            self.used.add(loose_key(name))
        return wanted

    def pairs(self, used: bool) -> list[str]:
        """The aliases that were used, or else those that were not, as "from → to"."""
        keys = [each for each in self.targets if (each in self.used) == used]
        return [
            f"{self.written[k]} \N{RIGHTWARDS ARROW} {', '.join(self.targets[k])}" for k in keys
        ]

    def refuse_unmatched(self) -> None:
        """Raise `UnmatchedNamesError`, with suggestions, if any name is unmatched."""
        if not self.unmatched:
            return
        queried = set(map(loose_key, self.unmatched))
        rows = [
            (name, to, at) for name, (zones, at) in self.unmatched.items() for to in zones or [""]
        ]
        name, (suggested, place) = next(iter(self.unmatched.items()))
        guess = f" Is it {' with '.join(map(repr, suggested))}?" if suggested else ""
        also = f" Also unmatched: {some(list(self.unmatched)[1:])}." if len(queried) > 1 else ""
        if sum(not to for _, to, _ in rows) > max(2, len(rows) / 2):
            also += " If these are provinces, give their boundaries with --parents."
        settled = {key: targets for key, targets in self.targets.items() if key not in queried}
        rows += [(self.written[key], to, "") for key, targets in settled.items() for to in targets]
        raise UnmatchedNamesError(
            f"{place}: {name!r} does not match exactly one zone.{guess}{also}",
            pd.DataFrame(rows, columns=["from", "to", "found_in"]),
            self.places,
        )


def read_aliases(given: Source | Mapping[str, str | Sequence[str]] | None) -> Aliases:
    """Aliases from a mapping, or a table with `from` and `to`. An empty `to` is skipped.

    A zone that was split has a row for each successor, or a list of them in a mapping.
    """
    if given is None or isinstance(given, Mapping):
        table = pd.DataFrame(list((given or {}).items()), columns=["from", "to"]).explode("to")
    else:
        table = given if isinstance(given, pd.DataFrame) else read_table(Path(given))
    table = labelled(table, "the aliases")
    aliases = Aliases()
    for name, target in zip(texts(table, "from"), texts(table, "to"), strict=True):
        if not name or not target:
            continue
        aliases.written[loose_key(name)] = name
        targets = aliases.targets.setdefault(loose_key(name), [])
        if target not in targets:
            targets.append(target)
        if len(targets) > 1 and any(map(_is_leave_out, targets)):
            raise InputError(f"{source(table)} sends {name!r} to both {some(targets)}. Keep one.")
    return aliases


def _is_leave_out(target: str) -> bool:
    return loose_key(target) == loose_key(LEAVE_OUT)


def suggest(name: str, free: Mapping[str, str]) -> str:
    """The value in `free` whose key is nearest to the key `name`, unless another is as near."""
    close = get_close_matches(name, free, n=2, cutoff=0.6)
    ratios = {SequenceMatcher(None, each, name).ratio() for each in close}
    tied = len({free[each] for each in close}) > len(ratios)
    return free[close[0]] if close and not tied else ""
