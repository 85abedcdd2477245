"""Learn a decision function from arm scores, with its form chosen by repeated cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from torch.optim.adam import adam

from spatial_dtr.ddrowl.decision import DecisionFunction, Screened, as_tensor, preferences
from spatial_dtr.ddrowl.device import device
from spatial_dtr.ddrowl.networks import Ensemble, Network, weighted_loss
from spatial_dtr.ddrowl.scores import effects_on, folds, screen_effects
from spatial_dtr.ddrowl.screening import Expansion, Screen

MAX_INPUTS = 12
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
    name: str
    uses_screen: bool
    penalty: float | None  # on the squared weights, for the whole sample. None: no network


CANDIDATES = (
    Candidate("screen", True, None),
    Candidate("screen and network", True, 1.0),
    Candidate("smooth network", False, 0.5),
    Candidate("flexible network", False, 0.1),
)


class Effort(NamedTuple):
    splits: int  # of people for tuning, from as many repeats as it takes
    width: int
    steps: int
    batch: int

    @classmethod
    def for_people(cls, people: int) -> "Effort":
        if people <= 5000:
            return cls(8, 16, 200, 256)
        return cls(4, 24, 400, 512) if people <= 20_000 else cls(1, 32, 1000, 512)


@dataclass(frozen=True, eq=False)
class Problem:
    x: np.ndarray  # [columns, people]
    arm: np.ndarray  # [people]
    scores: np.ndarray  # [people, arms]
    weights: np.ndarray  # [people]
    favoured: np.ndarray  # [columns] for the screen
    network: Network


def learn(
    problem: Problem, cap: tuple[int, float] | None, rng: np.random.Generator
) -> tuple[DecisionFunction, np.ndarray]:
    """The function, and each candidate's share in it. `cap` is the control and a share."""
    people = np.arange(len(problem.arm))
    effort = Effort.for_people(len(people))
    effects = _screen(problem, people, rng)
    prices = _prices(effects_on(effects, problem.x), cap)
    priced = problem.scores - prices
    costs = problem.weights[:, None] * (priced - priced.min(axis=1, keepdims=True))
    unit = costs.sum(axis=1).mean() or 1.0
    costs /= unit

    repeats = [
        folds(problem.arm, TUNING_FOLDS, rng) for _ in range(-(-effort.splits // TUNING_FOLDS))
    ]
    held = np.array([fold == n for fold in repeats for n in range(TUNING_FOLDS)])[: effort.splits]
    screens = [_inputs(_screen(problem, people[~out], rng), prices, unit) for out in held]
    tuning = _Batch(problem, screens, costs * ~held[..., None], CANDIDATES)
    guesses = preferences(tuning.train(effort, rng), tuning.inputs, tuning.screened)
    guesses = guesses.reshape(len(CANDIDATES), *held.shape, -1)[:, held]
    shares = _stack(guesses, costs[held.nonzero()[1]] / max(1, held.sum() / len(people)))

    screened = _inputs(effects, prices, unit)
    kept = np.flatnonzero(shares).repeat(SEEDS)
    final = _Batch(problem, [screened], costs[None], tuple(CANDIDATES[n] for n in kept))
    return DecisionFunction(screened, final.train(effort, rng), shares[kept] / SEEDS), shares


def _screen(problem: Problem, people: np.ndarray, rng: np.random.Generator) -> list[Expansion]:
    screen = Screen(problem.x.take(people, axis=1), problem.weights[people])
    return screen_effects(screen, problem.scores[people], rng, problem.favoured)


def _prices(effects: np.ndarray, cap: tuple[int, float] | None) -> np.ndarray:
    """[arms] what treatment must gain to be worth a place under the cap."""
    prices = np.zeros(effects.shape[1])
    if cap:
        control, share = cap
        gains = np.delete(effects, control, axis=1).max(axis=1) - effects[:, control]
        prices[np.arange(len(prices)) != control] = max(0, np.quantile(gains, 1 - share))
    return prices


def _inputs(effects: list[Expansion], prices: np.ndarray, unit: float) -> Screened:
    relevance = np.max([effect.relevance for effect in effects], axis=0)
    columns = np.argsort(-relevance, kind="stable")[:MAX_INPUTS]
    scales = np.sqrt(relevance[columns]) * (relevance[columns] > 0.02)
    return Screened(effects, prices, unit / 2, columns, scales)


class _Batch:
    """Members for each of `candidates`, and within that for each of `screens`.

    `costs` [screens, people, arms] is zero for the people whom a screen's members must not see.
    """

    def __init__(
        self,
        problem: Problem,
        screens: list[Screened],
        costs: np.ndarray,
        candidates: tuple[Candidate, ...],
    ) -> None:
        inputs, screened = zip(*(each.tensors(problem.x) for each in screens), strict=True)
        self.inputs, self.screened, self.costs = (
            part.repeat(len(candidates), 1, 1)
            for part in (torch.stack(inputs), torch.stack(screened), as_tensor(costs))
        )
        self.members = [candidate for candidate in candidates for _ in screens]
        self.network = problem.network

    def train(self, effort: Effort, rng: np.random.Generator) -> Ensemble:
        (count, people, columns), arms = self.inputs.shape, self.costs.shape[-1]
        seed = int(rng.integers(2**31))
        ensemble = Ensemble(self.network, count, columns, effort.width, arms, seed).to(device())
        ensemble.uses_screen[:, 0, 0] = as_tensor([each.uses_screen for each in self.members])
        penalties = as_tensor([each.penalty or 0 for each in self.members])
        ensemble.uses_network[:, 0, 0] = penalties > 0
        if not penalties.any():
            return ensemble
        descend = _optimiser(ensemble)
        batch = min(effort.batch, people)
        order = [rng.permutation(people) for _ in range(effort.steps * batch // people + 1)]
        batches = torch.as_tensor(np.concatenate(order), device=device()).split(batch)
        for step, rows in enumerate(batches[: effort.steps]):
            inputs, screened, costs = (
                part.index_select(1, rows) for part in (self.inputs, self.screened, self.costs)
            )
            loss = weighted_loss(ensemble(inputs, screened), costs).mean(-1)
            prior = penalties * ensemble.body.size() + ensemble.body.divergence()
            rate = LEARNING_RATE * min(1, 2 - 2 * step / effort.steps)
            descend((loss + prior / people).sum(), rate)
        return ensemble


def _optimiser(module: torch.nn.Module) -> Callable[[torch.Tensor, float], None]:
    """Takes a loss and a rate. The class `Adam` would spend seconds importing a compiler."""
    parameters: list[torch.Tensor] = [each for each in module.parameters() if each.requires_grad]
    means, squares = ([torch.zeros_like(each) for each in parameters] for _ in range(2))
    steps = [each.new_zeros(()) for each in parameters]

    def descend(loss: torch.Tensor, rate: float) -> None:
        slopes = [each.contiguous() for each in torch.autograd.grad(loss, parameters)]
        with torch.no_grad():
            adam(parameters, slopes, means, squares, [], steps, lr=rate, fused=True, **_ADAM)

    return descend


def _stack(guesses: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The mix of the candidates' held-out `guesses` [candidates, people, arms] with least loss."""
    guessed, weights = torch.as_tensor(guesses).double(), torch.as_tensor(costs)

    def loss(mix: np.ndarray) -> tuple[float, np.ndarray]:
        shares = torch.tensor(mix, requires_grad=True)
        value = weighted_loss(torch.tensordot(shares, guessed, 1), weights).sum()
        value = value - SCREEN_PRIOR * shares[0]
        value.backward()
        return value.item(), np.asarray(shares.grad)

    count = len(guesses)
    total = {"type": "eq", "fun": lambda mix: mix.sum() - 1}
    start = np.full(count, 1 / count)
    mix = minimize(loss, start, jac=True, bounds=[(0, 1)] * count, constraints=total).x
    mix[mix < 0.02] = 0
    return mix / mix.sum()
