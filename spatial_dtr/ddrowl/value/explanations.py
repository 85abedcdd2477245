"""What a rule rests on: the covariates that change its advice, and a tree that mimics it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from spatial_dtr.ddrowl.data.encoding import SCAN, Encoder
from spatial_dtr.ddrowl.data.people import People
from spatial_dtr.ddrowl.data.preparation import Columns, Feature
from spatial_dtr.ddrowl.networks.decision import DecisionRule
from spatial_dtr.inputs.columns import SMALLEST_GROUP

MAX_SHOWN, MAX_PEOPLE, DEPTH = 12, 10_000, 3


def covariate_of(feature: Feature) -> str:
    """Return the covariate that a feature comes from. A scan's components count as one."""
    return SCAN if feature.column.startswith(SCAN) else feature.column


def leading_covariates(encoder: Encoder, choose: DecisionRule, x: np.ndarray) -> list[str]:
    """Return the covariates that the decision function draws on most, strongest first."""
    sizes, features = choose.function.influence(x), encoder.preparation.features
    order = [n for n in np.argsort(-sizes, kind="stable") if sizes[n] > 0]
    return list(dict.fromkeys(covariate_of(features[n]) for n in order))[:MAX_SHOWN]


def shuffled_advice(
    encoder: Encoder,
    choose: DecisionRule,
    x: np.ndarray,
    names: list[str],
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the advice [names, people] when each covariate in turn is shuffled among people."""
    covariates = np.array([covariate_of(each) for each in encoder.preparation.features], object)
    advice, changed = np.empty((len(names), x.shape[1]), int), x.copy()
    for n, name in enumerate(names):
        rows = covariates == name
        changed[rows] = x[rows][:, rng.permutation(x.shape[1])]
        advice[n], changed[rows] = choose(changed), x[rows]
    return advice


def _is_two_valued(feature: Feature, columns: Columns) -> bool:
    values = np.append(feature.raw(columns), feature.median)
    return feature.level is None and bool(np.isin(values, (feature.low, feature.high)).all())


@dataclass(frozen=True, eq=False)
class SurrogateTree:
    """A shallow tree, on the covariates' own scales, that gives nearly the rule's advice."""

    encoder: Encoder
    features: list[Feature]
    model: DecisionTreeClassifier
    two_valued: list[bool]  # by feature: it is at its `low` or its `high` for everyone

    @classmethod
    def fit(
        cls, encoder: Encoder, choose: DecisionRule, people: People, count: int
    ) -> "SurrogateTree":
        """Fit it to the rule's advice for `people`, of whom there are `count`."""
        columns, people = (
            encoder.columns(people),
            people.take(np.arange(0, count, -(-count // MAX_PEOPLE))),
        )
        x = encoder(people)
        names, advice = leading_covariates(encoder, choose, x), choose(x)
        features = encoder.preparation.features
        features = [each for each in features if covariate_of(each) in names] or features[:1]
        ranked = np.sort(choose.function(x), axis=1)
        stakes = ranked[:, -1] - ranked[:, -2]  # a wrong answer costs more where the rule is sure
        leaf = max(SMALLEST_GROUP, len(advice) // 50)
        model = DecisionTreeClassifier(
            max_depth=DEPTH, min_samples_leaf=leaf, min_impurity_decrease=0.002, random_state=0
        )
        two_valued = [_is_two_valued(each, columns) for each in features]
        tree = cls(encoder, features, model, two_valued)
        model.fit(tree._raw(people), advice, sample_weight=stakes + 0.1 * stakes.mean() + 1e-9)
        return tree

    def __call__(self, people: People) -> np.ndarray:
        """Return the position of each person's arm [people]."""
        return self.model.predict(self._raw(people))

    def leaves(self) -> list[dict[str, Any]]:
        """Return the leaves, each with its `conditions`, `arm` and `share` of people.

        A condition on a number has the `median` that a gap counts as and, where the column has two
        values only, the one that it `equals`.
        """
        return list(self._walk(0, {}))

    def _raw(self, people: People) -> np.ndarray:
        """Return the features [people, features], centred so that the tree's 32 bits are enough."""
        columns = self.encoder.columns(people)
        raw = [each.raw(columns).clip(each.low, each.high) - each.median for each in self.features]
        return np.column_stack(raw) / [each.high - each.low for each in self.features]

    def _arms(self, node: int) -> set[int]:
        tree = self.model.tree_
        if tree.children_left[node] < 0:
            return {int(self.model.classes_[tree.value[node].argmax()])}
        return self._arms(tree.children_left[node]) | self._arms(tree.children_right[node])

    def _walk(self, node: int, path: dict[int, dict[str, Any]]) -> Iterator[dict[str, Any]]:
        tree, arms = self.model.tree_, self._arms(node)
        if len(arms) == 1:
            share = tree.n_node_samples[node] / tree.n_node_samples[0]
            yield {"conditions": list(path.values()), "arm": arms.pop(), "share": float(share)}
            return
        n = tree.feature[node]
        feature = self.features[n]
        cut = float(tree.threshold[node] * (feature.high - feature.low) + feature.median)
        median = float(feature.median) if feature.level is None else None
        unbounded = {"column": feature.column, "level": feature.level, "above": None, "up_to": None}
        so_far = path.get(n, unbounded | {"median": median})
        low, high = (
            (float(feature.low), float(feature.high)) if self.two_valued[n] else (None, None)
        )
        left, right = {"up_to": cut, "equals": low}, {"above": cut, "equals": high}
        yield from self._walk(tree.children_left[node], path | {n: so_far | left})
        yield from self._walk(tree.children_right[node], path | {n: so_far | right})
