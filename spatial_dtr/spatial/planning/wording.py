"""Words that sentences about plans share."""

from collections.abc import Sequence
from typing import Any

from spatial_dtr.core.phrases import phrase

_WITHIN_A_SENTENCE = {
    "nets": phrase("nets"),
    "standard": phrase("standard nets"),
    "pbo": phrase("PBO nets"),
    "chlorfenapyr": phrase("chlorfenapyr nets"),
    "irs": phrase("spraying"),
    "smc": phrase("SMC"),
    "pmc": phrase("PMC"),
    "vaccine": phrase("the vaccine"),
}


def called(name: str) -> str:
    """An intervention or a type of net, within a sentence. A user's own name stays as it is."""
    return _WITHIN_A_SENTENCE.get(name.casefold(), name)


def listed(parts: Sequence[Any]) -> str:
    """As in "a, b and c"."""
    *first, last = (each if isinstance(each, str) else str(each) for each in parts)
    return phrase("{first:, } and {last}", first=first, last=last) if first else last


def sentences(*parts: str | None) -> str:
    """One phrase of those that are not empty."""
    kept = [each for each in parts if each]
    return phrase("{sentences: }", sentences=kept) if len(kept) > 1 else next(iter(kept), "")
