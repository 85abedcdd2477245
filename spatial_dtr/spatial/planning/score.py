"""The priority score: named features, their standardisation, and the link."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Literal, NamedTuple, Self

import jax
import numpy as np
import pandas as pd
from scipy.special import expit, logit

from spatial_dtr.allocation.neighbours import Neighbours
from spatial_dtr.allocation.terms import Terms, Utility
from spatial_dtr.core.compute import Array, namespace
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.formula import Product, factors
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.lookup import find_column
from spatial_dtr.spatial.model.dynamics import weighted_sum
from spatial_dtr.spatial.panel import DEFAULT_COVARIATES

Link = Literal["exp", "expit"]

# The gap says what the neighbours' prevalence does, without standing in for the zone's own.
DEFAULTS = "prevalence", "neighbour_gap", "curvature", "trend", "reach"
BUILT_IN = *DEFAULTS, "neighbour_prevalence", "recent_use"
MAX_FEATURES = 30
MAX_SCORE = 10.0  # keeps priorities within what both solvers can tell apart
# Features tell no prevalence apart below a floor: a share of the country's mean, within bounds.
FLOOR_SHARE, FLOOR_BOUNDS = 0.02, (2e-5, 1e-3)
# A zone under this share of the floor, or under 0.001% anyway, has no malaria to speak of.
NEGLIGIBLE_SHARE, ALWAYS_NEGLIGIBLE = 0.1, 1e-5
MOST_PULL = 40.0  # of a zone's neighbours on its coverage, for each unit of smoothing


def parse_features(
    names: Sequence[str], covariates: Sequence[str] = (), nets_wear_out: bool = False
) -> tuple[Product, ...]:
    """Read `a`, `a*b` and `a^2`. `default` stands for the covariates and `DEFAULTS`.

    Where `nets_wear_out`, it has `recent_use` too: malaria rebounds most where they were most used.
    """
    if clash := [name for name in covariates if name.lower() in BUILT_IN]:
        raise InputError(f"The covariate {clash[0]!r} is named as a built-in feature. Rename it.")
    defaults: list[Product] = [(name,) for name in (*covariates, *DEFAULTS)]
    defaults += [("recent_use",)] * nets_wear_out
    known = [*BUILT_IN, *DEFAULT_COVARIATES, *covariates]
    listed = [
        defaults if name.strip().lower() == "default" else [factors(name, known)] for name in names
    ]
    # The order typed must not steer the search.
    chosen = {feature for group in listed for feature in group}
    features = (*(each for each in defaults if each in chosen), *sorted(chosen - {*defaults}))
    if not 0 < len(features) <= MAX_FEATURES:
        raise InputError(
            phrase(
                "A score takes 1 to {most} features, not {count}.",
                most=MAX_FEATURES,
                count=len(features),
            )
        )
    return features


def refuse_shadowed(names: Sequence[str], tables: Sequence[pd.DataFrame | None]) -> None:
    """A feature named by the user must not mean both a built-in variable and their column."""
    written = _variables_of([factors(name, BUILT_IN) for name in names])
    for name in (name for name in written if name in BUILT_IN and name != "prevalence"):
        if any(table is not None and find_column(table, name) for table in tables):
            raise InputError(
                f"{name} is both a built-in feature and one of your columns. Rename the column."
            )


def columns_of(features: Sequence[Product]) -> list[str]:
    """The user's columns that `features` read."""
    return [name for name in _variables_of(features) if name not in BUILT_IN]


def _variables_of(features: Sequence[Product]) -> list[str]:
    return list(dict.fromkeys(name for feature in features for name in feature))


class Seen(NamedTuple):
    """What a policy can see when it decides. Arrays are [batch, zones], and batch may be 1.

    For several years ahead, the columns are [years, 1, zones].
    """

    logit: Array
    earlier_logit: Array
    columns: Mapping[str, Array]
    graph: Neighbours
    people: Array  # [zones]
    recent_use: Array  # [1, zones] of nets, over the last cycle

    def first_year(self) -> "Seen":
        return self._replace(columns={name: years[0] for name, years in self.columns.items()})

    def years_as_batch(self) -> "Seen":
        return self._replace(columns={name: years[:, 0] for name, years in self.columns.items()})


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Score:
    """A weighted sum of features. Each is a product of standardised variables, standardised.

    Attributes:
        floor: Features take any lower prevalence to be this.
        negligible: Zones with a lower prevalence are served last, whatever their score.
    """

    weights: Array
    smoothing: Array | float
    variable_scales: Mapping[str, Array]  # (centre, sd) for each variable
    feature_scales: Array  # [features, 2] likewise
    features: tuple[Product, ...] = field(metadata={"static": True})
    link: Link = field(metadata={"static": True})
    utility: Utility = field(metadata={"static": True})
    tie_margin: Array | float = 0.0
    floor: Array | float = 0.0
    negligible: Array | float = 0.0

    @classmethod
    def standardised(
        cls,
        features: tuple[Product, ...],
        seen: Seen,
        link: Link = "exp",
        utility: Utility = "linear",
    ) -> Self:
        """Zero weights, with every feature at mean 0 and sd 1 over the zones in `seen`."""
        floor = float(np.clip(FLOOR_SHARE * expit(seen.logit).mean(), *FLOOR_BOUNDS))
        lows = {"floor": floor, "negligible": max(NEGLIGIBLE_SHARE * floor, ALWAYS_NEGLIGIBLE)}
        variables = _variables(seen, floor)
        scales = {name: _centre_and_sd(variables[name]) for name in _variables_of(features)}
        products = _products(features, scales, variables)
        feature_scales = np.array([_centre_and_sd(product) for product in products])
        weights = np.zeros(len(features))
        return cls(weights, 0.0, scales, feature_scales, features, link, utility, **lows)

    def feature_values(self, seen: Seen) -> np.ndarray:
        """[features, zones] each one standardised, for a `seen` of one year."""
        return np.vstack(self._standardise(_variables(seen, self.floor)))

    def priority(self, seen: Seen) -> Array:
        """[batch, zones], above 0 except where prevalence is negligible."""
        xp = namespace(seen.logit, self.weights)
        values = self._standardise(_variables(seen, self.floor))
        score = xp.zeros_like(seen.logit) + weighted_sum(self.weights, values)
        # What moves every zone alike, as a wet year does, must not push them all to the clip.
        score = xp.clip(score - score.mean(axis=-1, keepdims=True), -MAX_SCORE, MAX_SCORE)
        priority = xp.exp(score) if self.link == "exp" else _sigmoid(score)
        return xp.where(seen.logit < _logit(self.negligible), 0, priority)

    def terms(self, weights: Array, priority: Array) -> Terms:
        """The objective of the allocation, in which each zone's utility has those `weights`."""
        terms = Terms.of_priorities(
            weights, priority, self.smoothing, self.utility, self.tie_margin
        )
        # Neither the ridge nor the smoothing may draw nets to a zone that has no priority.
        smoothing: Any = self.smoothing  # which may be traced
        penalty = (priority == 0) * (weights + MOST_PULL * abs(smoothing))
        return terms._replace(reward=terms.reward - penalty)

    def _standardise(self, variables: Mapping[str, Array]) -> list[Array]:
        products = _products(self.features, self.variable_scales, variables)
        return [
            (product - centre) / sd
            for product, (centre, sd) in zip(products, self.feature_scales, strict=True)
        ]

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(
            np.array(data["weights"], float),
            float(data["smoothing"]),
            {name: np.array(pair, float) for name, pair in data["variable_scales"].items()},
            np.array(data["feature_scales"], float),
            tuple(map(tuple, data["features"])),
            data["link"],
            data["utility"],
            data["tie_margin"],
            data.get("floor", 0.0),
            data.get("negligible", 0.0),
        )


def _variables(seen: Seen, floor: Array | float) -> dict[str, Array]:
    xp, graph, people = namespace(seen.logit, floor), seen.graph, seen.people[None]
    now, earlier = (xp.maximum(each, _logit(floor)) for each in (seen.logit, seen.earlier_logit))
    prevalence, nearby = _sigmoid(now), graph.mean(now)
    influenced = graph.total(people / graph.diagonal) + (graph.degree == 0) * people
    return {
        **seen.columns,
        "prevalence": now,
        "neighbour_prevalence": nearby,
        "neighbour_gap": nearby - now,
        "curvature": prevalence * (1 - prevalence),
        "trend": now - earlier,
        "recent_use": seen.recent_use,
        "reach": xp.log1p(xp.minimum(influenced / people, 30.0)),
    }


def _logit(share: Array | float) -> Array:
    return (logit if namespace(share) is np else jax.scipy.special.logit)(share)


def _sigmoid(values: Array) -> Array:
    return expit(values) if namespace(values) is np else jax.nn.sigmoid(values)


def _products(
    features: Sequence[Product], scales: Mapping[str, Array], variables: Mapping[str, Array]
) -> list[Array]:
    standard = {name: (variables[name] - centre) / sd for name, (centre, sd) in scales.items()}
    return [
        reduce(lambda a, b: a * b, [standard[name] for name in feature]) for feature in features
    ]


def _centre_and_sd(values: Array) -> np.ndarray:
    centre, sd = float(np.mean(values)), float(np.std(values))
    return np.array([centre, sd if sd > 1e-6 * max(abs(centre), 1e-3) else max(abs(centre), 1.0)])
