"""The priority score: named features, their standardisation, and the link."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal, Self

import jax
import jax.numpy as jnp
import numpy as np

from spatial_dtr.allocation.program import Program
from spatial_dtr.compute import Array, compiled
from spatial_dtr.errors import InputError
from spatial_dtr.spatial.dynamics import weighted_sum

Link = Literal["exp", "expit"]
Feature = tuple[str, ...]  # the variables that are multiplied together

BUILT_IN = {
    "prevalence": "the zone's latest logit prevalence",
    "neighbour_prevalence": "the mean logit prevalence of its neighbours",
    "neighbour_gap": "how far its neighbours' logit prevalence lies above its own",
    "curvature": "p(1 - p): how far prevalence moves for a given change in its logit",
    "trend": "the last yearly change in its logit prevalence",
    "reach": "the people next door whom it influences, for each of its own (log scale)",
}
# The gap says what the neighbours' prevalence does, without standing in for the zone's own.
DEFAULTS = "prevalence", "neighbour_gap", "curvature", "trend", "reach"
MAX_FEATURES = 30
MAX_SCORE = 10.0  # keeps priorities within what both solvers can tell apart


def parse(names: Sequence[str], covariates: Sequence[str] = ()) -> tuple[Feature, ...]:
    """Read `a`, `a*b` and `a^2`. `default` stands for the covariates and `DEFAULTS`."""
    defaults = [(name,) for name in (*covariates, *DEFAULTS)]
    listed = [defaults if name.strip().lower() == "default" else [_factors(name)] for name in names]
    features = tuple(dict.fromkeys(feature for group in listed for feature in group))
    if not 0 < len(features) <= MAX_FEATURES:
        raise InputError(f"A score takes 1 to {MAX_FEATURES} features, not {len(features)}.")
    return features


def _factors(name: str) -> Feature:
    factors: list[str] = []
    for part in name.split("*"):
        match = re.fullmatch(r"\s*([^^]*[^^\s])\s*(?:\^\s*([1-4])\s*)?", part)
        if match is None:
            raise InputError(f"The feature {name!r} cannot be read. Write a, a*b or a^2.")
        variable = match[1].lower() if match[1].lower() in BUILT_IN else match[1]
        factors += [variable] * int(match[2] or 1)
    return tuple(sorted(factors))


def label(feature: Feature) -> str:
    powers = {name: feature.count(name) for name in feature}
    return "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers.items())


def columns_of(features: Sequence[Feature]) -> list[str]:
    """The user's columns that `features` read."""
    return [name for name in _variables_of(features) if name not in BUILT_IN]


def _variables_of(features: Sequence[Feature]) -> list[str]:
    return list(dict.fromkeys(name for feature in features for name in feature))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Seen:
    """What a policy can see when it decides. Arrays are [batch, zones]; batch may be 1."""

    logit: Array
    earlier_logit: Array
    columns: Mapping[str, Array]

    def first_year(self) -> Self:
        """The same, where the columns have one more axis in front, for the years ahead."""
        return replace(self, columns={name: years[0] for name, years in self.columns.items()})


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Score:
    """A weighted sum of features. Each is a product of standardised variables, standardised."""

    weights: Array
    smoothing: Array | float
    variable_scales: Mapping[str, Array]  # (centre, sd) for each variable
    feature_scales: Array  # [features, 2] likewise
    features: tuple[Feature, ...] = field(metadata={"static": True})
    link: Link = field(metadata={"static": True})

    @classmethod
    def standardised(
        cls, features: tuple[Feature, ...], link: Link, program: Program, seen: Seen
    ) -> Self:
        """Zero weights, with every feature at mean 0 and sd 1 over the zones in `seen`."""
        variables = jax.device_get(_compiled_variables(program, seen))
        scales = {name: _centre_and_sd(variables[name]) for name in _variables_of(features)}
        products = _products(features, scales, variables)
        feature_scales = np.array([_centre_and_sd(product) for product in products])
        return cls(np.zeros(len(features)), 0.0, scales, feature_scales, features, link)

    def values(self, program: Program, seen: Seen) -> list[Array]:
        """Each standardised feature, [batch, zones]."""
        products = _products(self.features, self.variable_scales, _variables(program, seen))
        return [
            (product - centre) / sd
            for product, (centre, sd) in zip(products, self.feature_scales, strict=True)
        ]

    def priority(self, program: Program, seen: Seen) -> jax.Array:
        score = jnp.zeros_like(seen.logit) + weighted_sum(self.weights, self.values(program, seen))
        score = jnp.clip(score, -MAX_SCORE, MAX_SCORE)
        return jnp.exp(score) if self.link == "exp" else jax.nn.sigmoid(score)


def _variables(program: Program, seen: Seen) -> dict[str, Array]:
    graph, people = program.graph, program.people[None]
    prevalence, nearby = jax.nn.sigmoid(seen.logit), graph.mean(seen.logit)
    influenced = graph.total(people / graph.diagonal) + (graph.degree == 0) * people
    return {
        **seen.columns,
        "prevalence": seen.logit,
        "neighbour_prevalence": nearby,
        "neighbour_gap": nearby - seen.logit,
        "curvature": prevalence * (1 - prevalence),
        "trend": seen.logit - seen.earlier_logit,
        "reach": jnp.log1p(jnp.minimum(influenced / people, 30.0)),
    }


_compiled_variables = compiled(_variables)


def _products(
    features: Sequence[Feature], scales: Mapping[str, Array], variables: Mapping[str, Array]
) -> list[Array]:
    standard = {name: (variables[name] - centre) / sd for name, (centre, sd) in scales.items()}
    return [
        reduce(lambda a, b: a * b, [standard[name] for name in feature]) for feature in features
    ]


def _centre_and_sd(values: Array) -> np.ndarray:
    centre, sd = float(np.mean(values)), float(np.std(values))
    return np.array([centre, sd if sd > 1e-6 * max(abs(centre), 1e-3) else 1.0])
