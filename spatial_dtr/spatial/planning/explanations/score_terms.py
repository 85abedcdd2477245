"""The terms of a zone's score, in plain words."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from spatial_dtr.core.formula import Product
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.planning.estimates import known_logit
from spatial_dtr.spatial.planning.policies import ScorePolicy
from spatial_dtr.spatial.planning.wording import listed

LEAST_SHARE = 0.15  # of the sum of the sizes of a zone's terms
_OWN = ("prevalence",)
# For a zone below the average, and for one above it.
_WORDS = {
    "neighbour_gap": (
        phrase("neighbours with little malaria compared with its own"),
        phrase("neighbours with much malaria compared with its own"),
    ),
    "neighbour_prevalence": (
        phrase("low prevalence next door"),
        phrase("high prevalence next door"),
    ),
    "trend": (
        phrase("a better recent trend than average"),
        phrase("a worse recent trend than average"),
    ),
    "recent_use": (phrase("low recent use of nets"), phrase("high recent use of nets")),
    "reach": (
        phrase("few people next door who would also benefit"),
        phrase("many people next door who would also benefit"),
    ),
    "temperature": (
        phrase("a cooler climate than average"),
        phrase("a warmer climate than average"),
    ),
    "precipitation": (phrase("less rain than average"), phrase("more rain than average")),
}


@dataclass(frozen=True, eq=False)
class ScoreTerms:
    """Terms that depend on a zone's own prevalence alone count as one, since they move together.

    Attributes:
        parts, values: [terms, zones] what each adds to the score, and its standardised feature.
        prevalence: [zones]
    """

    terms: list[Product]
    parts: np.ndarray
    values: np.ndarray
    prevalence: np.ndarray

    @classmethod
    def of(cls, policy: ScorePolicy, panel: Panel) -> Self:
        score, groups = policy.score, defaultdict(list)
        values = score.feature_values(policy.context.seen(panel, 1).first_year())
        prevalence = expit(known_logit(panel)[:, -1])
        for number, feature in enumerate(score.features):
            groups[_OWN if set(feature) <= {"prevalence", "curvature"} else feature].append(number)
        parts = np.asarray(score.weights)[:, None] * values
        parts = np.array([parts[numbers].sum(axis=0) for numbers in groups.values()])
        return cls(list(groups), parts, values[[each[0] for each in groups.values()]], prevalence)

    def sentence(self, zone: int, in_favour: bool) -> str | None:
        """The two terms, at most, that raise its score most or that lower it most."""
        parts = self.parts[:, zone] * (1 if in_favour else -1)
        largest = np.argsort(-parts, kind="stable")[:2]
        kept = largest[parts[largest] > LEAST_SHARE * np.abs(parts).sum()]
        if not kept.size:
            return None
        terms = [self._words(number, zone, in_favour) for number in kept]
        said = (
            phrase("{first}, and {second}", first=terms[0], second=terms[1])
            if terms[1:]
            else terms[0]
        )
        if in_favour:
            return phrase("In its favour: {terms}.", terms=said)
        return phrase("Against it: {terms}.", terms=said)

    def _words(self, number: int, zone: int, in_favour: bool) -> str:
        term, is_high = self.terms[number], bool(self.values[number, zone] > 0)
        if term == _OWN:
            return self._of_prevalence(self.prevalence[zone], in_favour)
        names = list(dict.fromkeys(term))
        if len(names) > 1:
            return phrase("the combination of {names}", names=listed([repr(x) for x in names]))
        if len(term) > 1:
            return phrase("its value of {name!r}", name=term[0])
        if term[0] in _WORDS:
            return _WORDS[term[0]][is_high]
        if is_high:
            return phrase("a high value of {name!r}", name=term[0])
        return phrase("a low value of {name!r}", name=term[0])

    def _of_prevalence(self, own: float, in_favour: bool) -> str:
        level = phrase("{percent:.2g}%", percent=min(100 * own, 99))
        below = np.mean(self.prevalence < own)
        if own > 0.6 and below > 0.5 and not in_favour:
            return phrase(
                "a prevalence so high ({level}) that nets do less to lower it", level=level
            )
        if below >= 0.75:
            return phrase("a prevalence among the highest ({level})", level=level)
        if np.mean(self.prevalence <= own) <= 0.25:
            return phrase("a prevalence among the lowest ({level})", level=level)
        return phrase("its level of prevalence ({level})", level=level)
