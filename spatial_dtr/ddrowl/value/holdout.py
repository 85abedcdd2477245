"""Evaluate the way that a rule is learned, on people whom neither training nor tuning saw."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spatial_dtr.core.errors import InputError
from spatial_dtr.ddrowl.data.treatments import TreatmentData
from spatial_dtr.ddrowl.fitting import fit_rule, fold_count
from spatial_dtr.ddrowl.networks.decision import advantage
from spatial_dtr.ddrowl.nuisance.scores import folds
from spatial_dtr.ddrowl.options import RuleOptions
from spatial_dtr.ddrowl.value.explanations import SurrogateTree, shuffled_advice


class HeldOut(NamedTuple):
    """Results for each person from a rule that was fitted without their fold.

    Every array is [repeats, people, ...].
    """

    fold: np.ndarray
    scores: np.ndarray  # [..., arms] doubly robust, higher being better
    propensity: np.ndarray  # of the arm received
    expected: np.ndarray  # the outcome that the model expected under that arm
    advised: np.ndarray
    by_tree: np.ndarray  # the advice of the surrogate tree
    shuffled: np.ndarray  # [..., covariates] the advice with each one shuffled
    best_treatment: np.ndarray  # the arm advised were the control not allowed
    rank: np.ndarray  # from 0, for the person whom treatment helps most, to 1


def hold_out(
    data: TreatmentData,
    options: RuleOptions,
    repeats: int,
    covariates: list[str],
    rng: np.random.Generator,
    on_fit: Callable[[], None],
) -> HeldOut:
    """Cross-validate the whole fit `repeats` times, and call `on_fit` after each fold.

    `covariates` are those to shuffle, to measure their importance.
    """
    count, results = fold_count(len(data.arm)), []
    for _ in range(repeats):
        fold, parts = folds(data.arm, count, rng), []
        for number in range(count):
            training, test = (
                data.take(np.flatnonzero(rows)) for rows in (fold != number, fold == number)
            )
            parts.append(_evaluate_fold(training, test, options, covariates, rng))
            on_fit()
        order = np.argsort(np.argsort(fold, kind="stable"))
        results.append([fold, *(np.concatenate(part)[order] for part in zip(*parts, strict=True))])
    return HeldOut(*map(np.array, zip(*results, strict=True)))


def _evaluate_fold(
    training: TreatmentData,
    test: TreatmentData,
    options: RuleOptions,
    covariates: list[str],
    rng: np.random.Generator,
) -> tuple[np.ndarray, ...]:
    """Fit on `training`. Return the fields of `HeldOut` after `fold`, for the people in `test`."""
    try:
        fitted = fit_rule(training, options, rng)
    except InputError as error:
        raise InputError(f"{error} This is so once some are held out to judge the rule.") from error
    x = fitted.encoder(test.people)
    encoder, choose, people = fitted.encoder, fitted.within_cap(x).choose, len(test.arm)
    scores, *by_arm = fitted.scores(test, x)
    best, gain = advantage(choose.function(x), test.control or 0)
    rank = (np.argsort(np.lexsort((rng.random(people), -gain))) + 0.5) / people
    tree = SurrogateTree.fit(encoder, choose, training.people, len(training.arm))
    shuffled = shuffled_advice(encoder, choose, x, covariates, rng).T
    propensity, expected = (each[np.arange(people), test.arm] for each in by_arm)
    return scores, propensity, expected, choose(x), tree(test.people), shuffled, best, rank
