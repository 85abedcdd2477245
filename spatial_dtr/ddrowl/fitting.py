"""One fit of a rule, from preparation to threshold, on one set of people."""

from dataclasses import dataclass, replace

import numpy as np

from spatial_dtr.core.errors import InputError
from spatial_dtr.ddrowl.data import arms
from spatial_dtr.ddrowl.data.encoding import Encoder
from spatial_dtr.ddrowl.data.people import TableLayout
from spatial_dtr.ddrowl.data.preparation import Preparation, uncorrelated
from spatial_dtr.ddrowl.data.treatments import TreatmentData
from spatial_dtr.ddrowl.device import one_thread
from spatial_dtr.ddrowl.imaging.reduction import Reduction
from spatial_dtr.ddrowl.networks.decision import (
    DecisionRule,
    TreatmentCap,
    advantage,
    cap_threshold,
)
from spatial_dtr.ddrowl.networks.training import TrainingSet, learn
from spatial_dtr.ddrowl.nuisance.models import NuisanceModels, cross_fit, truncated
from spatial_dtr.ddrowl.nuisance.scores import EncodedSample, arm_scores, overlap_weights
from spatial_dtr.ddrowl.options import Method, RuleOptions
from spatial_dtr.ddrowl.policies import RulePolicy
from spatial_dtr.inputs.columns import SMALLEST_GROUP

MANY_PEOPLE = 10_000  # from here on, half of them fit a model about as well as all


@dataclass(frozen=True, eq=False)
class FittedRule:
    """One fit: how covariates are encoded, how arms are chosen, and the nuisance models."""

    encoder: Encoder
    choose: DecisionRule
    nuisance: NuisanceModels
    candidates: np.ndarray  # [candidates] the weight of each in the ensemble
    arm: np.ndarray  # [people] the arm of each person whom it was fitted on

    def scores(self, data: TreatmentData, x: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return new people's doubly robust scores, propensities and expected outcomes.

        Each is [people, arms].
        """
        estimated, expected = self.nuisance.predict(x)
        propensity = _propensity(data, estimated, self.arm)
        scores = arm_scores(data.arm, data.sign * data.outcome, propensity, expected)
        return scores, propensity, expected

    def within_cap(self, x: np.ndarray) -> "FittedRule":
        """Return a copy whose cap also holds among the people in `x` [columns, people]."""
        function, cap = self.choose.function, self.choose.cap
        if cap is None:
            return self
        needed = cap_threshold(advantage(function(x), cap.control)[1], cap.share)
        raised = cap._replace(threshold=max(cap.threshold, needed))
        return replace(self, choose=DecisionRule(function, raised))


def fold_count(people: int) -> int:
    return 5 if people < MANY_PEOPLE else 2


@one_thread()
def fit_rule(data: TreatmentData, options: RuleOptions, rng: np.random.Generator) -> FittedRule:
    """Encode the covariates, cross-fit the nuisance models, and train the decision function."""
    encoder, x = encode(data, options)
    sample = EncodedSample(x, data.arm, data.sign * data.outcome)
    models = options.propensity_model, options.outcome_model
    nuisance = cross_fit(sample, fold_count(len(data.arm)), *models, rng)
    confounder = encoder.preparation.features[nuisance.confounding.argmax()].column
    arms.require_overlap(nuisance.propensity, data.arm, data.arm_labels, confounder)
    propensity = _propensity(data, nuisance.propensity, data.arm)
    scores = _training_scores(sample, propensity, nuisance, options.method)
    is_complete = options.method == "ddrowl" and not np.isnan(propensity).any()
    weights = overlap_weights(propensity) if is_complete else np.ones(len(scores))
    training = TrainingSet(x, data.arm, scores, weights, nuisance.prognostic, options.network)
    share, control = options.max_treated, data.control
    limit = None if share is None or control is None else (control, share)
    function, candidates = learn(training, limit, rng)
    cap = limit and _cap(function(x), function.break_even, *limit)
    return FittedRule(encoder, DecisionRule(function, cap), nuisance, candidates, data.arm)


def as_policy(fitted: FittedRule, layout: TableLayout, data: TreatmentData) -> RulePolicy:
    """Return the fit as a policy, which reads only the columns that the fit kept."""
    needed = set(fitted.encoder.preparation.column_names)
    is_number = {name: kind for name, kind in layout.is_number.items() if name in needed}
    layout, labels = replace(layout, is_number=is_number), data.arm_labels
    control = None if data.control is None else labels[data.control]
    return RulePolicy(layout, fitted.encoder, fitted.choose, labels, control)


def _training_scores(
    sample: EncodedSample, propensity: np.ndarray, nuisance: NuisanceModels, method: Method
) -> np.ndarray:
    expected = nuisance.expected
    if method == "rwl" and np.isnan(propensity).any():
        # Only the received arm's chance is known, so estimates give the mean over the arms.
        mean = (nuisance.propensity * expected).sum(axis=1, keepdims=True)
        expected, method = np.broadcast_to(mean, expected.shape), "ddrowl"
    return arm_scores(sample.arm, sample.outcome, propensity, expected, method)


def encode(data: TreatmentData, options: RuleOptions) -> tuple[Encoder, np.ndarray]:
    """Learn the encoder. Return it, and the people's standardised features [features, people]."""
    reduction = None
    if data.people.scans is not None:
        reduction = Reduction.learn(data.people.scans)
    columns = Encoder(Preparation.learn({}), reduction).columns(data.people)
    preparation = Preparation.learn(columns)
    if not preparation.features:
        raise InputError(
            f"No covariate varies between people and is known for {SMALLEST_GROUP} or more, so "
            "there is nothing to base a rule on."
        )
    x = preparation(columns)
    limits = options.max_outcome_correlation, options.max_pair_correlation
    kept = uncorrelated(x, data.outcome, *limits)
    if not kept.any():
        raise InputError("The correlation filters leave no covariate. Raise their limits.")
    return Encoder(preparation.keep(kept), reduction), x if kept.all() else x[kept]


def _propensity(data: TreatmentData, estimated: np.ndarray, fitted_arms: np.ndarray) -> np.ndarray:
    known = data.known_propensity
    return truncated(estimated, fitted_arms) if known is None else known


def _cap(preference: np.ndarray, break_even: float, control: int, share: float) -> TreatmentCap:
    """Return the cap, given `preference` [people, arms].

    Places go to those who gain most. None goes to a person whose lead is under `break_even`.
    """
    threshold = cap_threshold(advantage(preference, control)[1], share)
    return TreatmentCap(control, share, max(threshold, break_even))
