"""Age groups as tables write them: 0-4, <5, 15+, under five, 6-59 months."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from spatial_dtr.inputs.names import loose_words

_UNDER = r"(?:<=?|u|under|less than|moins de|menos de) ?"
_OVER = r"(?:>=?|o|over|above|plus de|mais de) ?"
_OPEN = r" ?(?:\+|plus|and over|and above|et plus)"
_UNITS = r"(?<![a-z])(?:y|yrs?|years?|ans?|anos|old|(?P<months>m|months?|mois|meses))(?![a-z])"
_OLD_AGE = 60
_LONGEST_LABEL = 100


def age_range(text: str) -> tuple[float, float] | None:
    """The first and last age of a group, in years, or None. "<5" ends just before 5."""
    text = loose_words(text).replace("five", "5")
    months = any(unit["months"] for unit in re.finditer(_UNITS, text))
    text, scale = re.sub(_UNITS, "", text).strip(), 1 / 12 if months else 1
    if found := re.fullmatch(r"(\d+) *(?:-|to|a) *(\d+)|(\d+)", text):
        return int(found[1] or found[3]) * scale, int(found[2] or found[3]) * scale
    if found := re.fullmatch(rf"{_UNDER}(\d+)", text):
        return 0, (int(found[1]) - 0.01) * scale
    if found := re.fullmatch(rf"{_OVER}(\d+)|(\d+) *{_OPEN}", text):
        return int(found[1] or found[2]) * scale, math.inf
    return None


def with_ages(label: str) -> Iterator[tuple[str, str]]:
    """Each way in which `label` is some words and then an age group, as "Tested" and "<5"."""
    for gap in re.finditer(r"[ _,(]+", label[:_LONGEST_LABEL]):
        if age_range(ages := label[gap.end() :]):
            yield label[: gap.start()], ages


def are_disjoint(groups: Sequence[str]) -> bool:
    """Whether all are age groups, and nobody is in two. 0-5 and 5-15 meet, but do not overlap."""
    ranges = _ranges(groups)
    return bool(ranges) and all(
        last <= following and first < following
        for (first, last), (following, _) in pairwise(ranges)
    )


def cover_all_ages(groups: Sequence[str]) -> bool:
    """Whether the groups run from birth to old age with no gap."""
    ranges = _ranges(groups)
    gaps = (following > last + 1 for (_, last), (following, _) in pairwise(ranges))
    return bool(ranges) and ranges[0][0] == 0 and ranges[-1][1] >= _OLD_AGE and not any(gaps)


def is_under_five(group: str) -> bool:
    ages = age_range(group)
    return ages is not None and ages[0] < 1 and 4 <= ages[1] <= 5


def is_model_ages(group: str) -> bool:
    """Whether the group is about the ages 2 to 10, which the model's prevalence is for."""
    ages = age_range(group)
    return ages is not None and ages[0] <= 2 and 9 <= ages[1] <= 11


def _ranges(groups: Sequence[str]) -> list[tuple[float, float]]:
    """The sorted ranges, or none if any group cannot be read."""
    ranges = [*filter(None, map(age_range, groups))]
    return sorted(ranges) if len(ranges) == len(groups) else []
