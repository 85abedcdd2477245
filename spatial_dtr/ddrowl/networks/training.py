"""Learn a decision function from arm scores, with its form chosen by repeated cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from torch.optim.adam import adam

from spatial_dtr.ddrowl.dense.regression import DenseRegression
from spatial_dtr.ddrowl.device import device
from spatial_dtr.ddrowl.networks.decision import DecisionFunction, preferences
from spatial_dtr.ddrowl.networks.ensemble import Ensemble
from spatial_dtr.ddrowl.networks.loss import weighted_loss
from spatial_dtr.ddrowl.networks.views import (
    ScreenedInputs,
    View,
    as_tensor,
    dense_views,
    view_tensors,
)
from spatial_dtr.ddrowl.nuisance.scores import contrasts, effects_on, folds, screen_effects
from spatial_dtr.ddrowl.options import Network
from spatial_dtr.ddrowl.screening.regression import Screen

TUNING_FOLDS = 4
SEEDS = 4  # members of the final ensemble, for each candidate
LEARNING_RATE = 0.03
SCREEN_PRIOR = 1.0  # the pull, in units of the log likelihood, towards the first candidate
_ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.99,
    "eps": 1e-8,
    "weight_decay": 0.0,
    "amsgrad": False,
    "maximize": False,
}


class Candidate(NamedTuple):
    """One form of decision function. Cross-validation decides how much weight each gets."""

    name: str
    view: str  # the regression that gives it its inputs
    uses_fit: bool  # whether it starts from that regression's effects
    penalty: float | None  # on the squared weights, for the whole sample. None: no network


# Those with no network come first.
CANDIDATES = (
    Candidate("screen", "screen", True, None),
    Candidate("quadratic", "quadratic", True, None),
    Candidate("kernel", "kernel", True, None),
    Candidate("screen and network", "screen", True, 1.0),
    Candidate("smooth network", "screen", False, 0.5),
    Candidate("flexible network", "screen", False, 0.1),
    Candidate("network on directions", "kernel", False, 0.5),
)


class TrainingEffort(NamedTuple):
    """The size of the networks and the length of their training, which grow with the people."""

    splits: int  # the number of held-out folds on which the candidates are compared
    width: int
    steps: int
    batch: int

    @classmethod
    def for_people(cls, people: int) -> "TrainingEffort":
        if people <= 5000:
            return cls(8, 16, 200, 256)
        return cls(4, 24, 400, 512) if people <= 20_000 else cls(1, 32, 1000, 512)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """What the networks learn from: standardised covariates, and each person's arm scores."""

    x: np.ndarray  # [columns, people]
    arm: np.ndarray  # [people]
    scores: np.ndarray  # [people, arms]
    weights: np.ndarray  # [people]
    favoured: np.ndarray  # [columns] the covariates that the screen's prior favours
    network: Network


def learn(
    training: TrainingSet, cap: tuple[int, float] | None, rng: np.random.Generator
) -> tuple[DecisionFunction, np.ndarray]:
    """Return the decision function, and the weight [candidates] of each candidate in it.

    `cap` is the control arm, and the largest share of people who may get another.
    """
    people = np.arange(len(training.arm))
    effort = TrainingEffort.for_people(len(people))
    screen = Screen(training.x, training.weights)
    effects = screen_effects(screen, training.scores, rng, training.favoured)
    prices = _prices(effects_on(effects, training.x), cap)
    priced = training.scores - prices
    costs = training.weights[:, None] * (priced - priced.min(axis=1, keepdims=True))
    unit = costs.sum(axis=1).mean() or 1.0
    costs /= unit

    repeats = [
        folds(training.arm, TUNING_FOLDS, rng) for _ in range(-(-effort.splits // TUNING_FOLDS))
    ]
    held = np.array([fold == n for fold in repeats for n in range(TUNING_FOLDS)])[: effort.splits]
    seen = [_views(training, people[~out], prices, unit / 2, rng) for out in held]
    tuning = _Batch(training, seen, costs * ~held[..., None], CANDIDATES)
    predictions = preferences(tuning.train(effort, rng), tuning.inputs, tuning.fitted)
    predictions = predictions.reshape(len(CANDIDATES), *held.shape, -1)[:, held]
    shares = _stacking_weights(
        predictions, costs[held.nonzero()[1]] / max(1, held.sum() / len(people))
    )

    kept = np.flatnonzero(shares).repeat(SEEDS)
    members = tuple(CANDIDATES[n] for n in kept)
    reads = [member.view for member in members]
    screened = ScreenedInputs.of(effects, prices, unit / 2)
    views: dict[str, View] = {"screen": screened}
    if set(reads) != {"screen"}:
        views |= _dense_views(screen, training.scores, screened, rng)
    ensemble = _Batch(training, [views], costs[None], members).train(effort, rng)
    used = {name: views[name] for name in reads}
    return DecisionFunction(used, reads, ensemble, shares[kept] / SEEDS), shares


def _views(
    training: TrainingSet,
    people: np.ndarray,
    prices: np.ndarray,
    unit: float,
    rng: np.random.Generator,
) -> dict[str, View]:
    """Fit every regression on these `people` alone."""
    screen = Screen(training.x.take(people, axis=1), training.weights[people])
    scores = training.scores[people]
    effects = screen_effects(screen, scores, rng, training.favoured)
    screened = ScreenedInputs.of(effects, prices, unit)
    return {"screen": screened, **_dense_views(screen, scores, screened, rng)}


def _dense_views(
    screen: Screen, scores: np.ndarray, screened: ScreenedInputs, rng: np.random.Generator
) -> dict[str, View]:
    regression = DenseRegression(screen)
    return dense_views([regression.fit(row, rng) for row in contrasts(scores)], screened)


def _prices(effects: np.ndarray, cap: tuple[int, float] | None) -> np.ndarray:
    """Return the effect [arms] that each arm must exceed to be worth a place under the cap."""
    prices = np.zeros(effects.shape[1])
    if cap:
        control, share = cap
        gains = np.delete(effects, control, axis=1).max(axis=1) - effects[:, control]
        prices[np.arange(len(prices)) != control] = max(0, np.quantile(gains, 1 - share))
    return prices


class _Batch:
    """The data of an ensemble that has a member for each candidate on each of `splits`.

    `costs` [splits, people, arms] is zero for the people whom a split's members must not see.
    """

    def __init__(
        self,
        training: TrainingSet,
        splits: list[dict[str, View]],
        costs: np.ndarray,
        candidates: tuple[Candidate, ...],
    ) -> None:
        tensors = {
            name: [view_tensors(views[name], training.x) for views in splits]
            for name in {candidate.view for candidate in candidates}
        }
        pairs = (pair for candidate in candidates for pair in tensors[candidate.view])
        self.inputs, self.fitted = map(torch.stack, zip(*pairs, strict=True))
        self.costs = as_tensor(costs).repeat(len(candidates), 1, 1)
        self.members = [candidate for candidate in candidates for _ in splits]
        self.network = training.network

    def train(self, effort: TrainingEffort, rng: np.random.Generator) -> Ensemble:
        """Return the ensemble, trained by Adam on the weighted loss and its penalties."""
        (count, people, columns), arms = self.inputs.shape, self.costs.shape[-1]
        penalties = as_tensor([each.penalty for each in self.members if each.penalty])
        seed, plain = int(rng.integers(2**31)), count - len(penalties)
        ensemble = Ensemble(self.network, count, columns, effort.width, arms, seed, plain)
        ensemble.to(device()).uses_fit[:, 0, 0] = as_tensor([m.uses_fit for m in self.members])
        if ensemble.body is None:
            return ensemble
        descend = _optimiser(ensemble)
        batch = min(effort.batch, people)
        order = [rng.permutation(people) for _ in range(effort.steps * batch // people + 1)]
        batches = torch.as_tensor(np.concatenate(order), device=device()).split(batch)
        for step, rows in enumerate(batches[: effort.steps]):
            inputs, fitted, costs = (
                part.index_select(1, rows) for part in (self.inputs, self.fitted, self.costs)
            )
            loss = weighted_loss(ensemble(inputs, fitted), costs).mean(-1)
            prior = penalties * ensemble.body.size() + ensemble.body.divergence()
            rate = LEARNING_RATE * min(1, 2 - 2 * step / effort.steps)
            descend(loss.sum() + prior.sum() / people, rate)
        return ensemble


def _optimiser(module: torch.nn.Module) -> Callable[[torch.Tensor, float], None]:
    """Return a function that takes one step of Adam, given a loss and a learning rate.

    The class `Adam` would spend seconds importing a compiler.
    """
    parameters: list[torch.Tensor] = [each for each in module.parameters() if each.requires_grad]
    means, squares = ([torch.zeros_like(each) for each in parameters] for _ in range(2))
    steps = [each.new_zeros(()) for each in parameters]

    def descend(loss: torch.Tensor, rate: float) -> None:
        slopes = [each.contiguous() for each in torch.autograd.grad(loss, parameters)]
        with torch.no_grad():
            adam(parameters, slopes, means, squares, [], steps, lr=rate, fused=True, **_ADAM)

    return descend


def _stacking_weights(predictions: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Return the weights [candidates] whose mix of held-out predictions has the least loss.

    `predictions` is [candidates, people, arms], and `costs` is [people, arms].
    """
    predicted, weights = torch.as_tensor(predictions).double(), torch.as_tensor(costs)

    def loss(mix: np.ndarray) -> tuple[float, np.ndarray]:
        shares = torch.tensor(mix, requires_grad=True)
        value = weighted_loss(torch.tensordot(shares, predicted, 1), weights).sum()
        value = value - SCREEN_PRIOR * shares[0]
        value.backward()
        return value.item(), np.asarray(shares.grad)

    count = len(predictions)
    total = {"type": "eq", "fun": lambda mix: mix.sum() - 1}
    start = np.full(count, 1 / count)
    mix = minimize(loss, start, jac=True, bounds=[(0, 1)] * count, constraints=total).x
    mix[mix < 0.02] = 0
    return mix / mix.sum()
