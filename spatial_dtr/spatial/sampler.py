"""Hamiltonian Monte Carlo in tuned coordinates, run until the chains have mixed."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from spatial_dtr.compute import double_precision, parallel_map
from spatial_dtr.mixing import LIMIT_RHAT, Mixing
from spatial_dtr.progress import Progress
from spatial_dtr.spatial import tuning
from spatial_dtr.spatial.dynamics import Dynamics
from spatial_dtr.spatial.likelihood import History, Latest
from spatial_dtr.spatial.posterior import Implied, Point, Target, parameter_names
from spatial_dtr.spatial.priors import Prior
from spatial_dtr.spatial.trajectories import evaluate, transition

CHAINS = 4
WARM_UP = (15, 25, 40)  # iterations between re-tunings
BLOCK = 125  # iterations of each chain between checks, and the draws that are kept of it
THINNING = 2
ACCEPTANCE = 0.8
MAX_STEPS = 70
STAGE = "Fitting the model"


class Draw(NamedTuple):
    """The parts of `Implied` that are kept from every draw."""

    dynamics: Dynamics
    latest: Latest


class Block(NamedTuple):
    """A run of one chain."""

    parameters: np.ndarray  # [iterations, parameters]
    draws: list[Draw]
    means: np.ndarray  # [2 * years - 1, zones] mean errors, then mean shocks
    visited: list[Point]  # halfway and last
    step: float


class Samples(NamedTuple):
    draws: Draw  # leaves are [draws, ...], chain after chain
    error: np.ndarray  # [years, zones] mean of true less observed logits
    shocks: np.ndarray  # [years - 1, zones] mean of the scaled shocks
    mixing: Mixing


@double_precision
def sample(
    prior: Prior, history: History, seed: int, max_draws: int, progress: Progress
) -> Samples:
    """Run blocks until all of them, or their later half, have mixed. Raises if they never do."""
    names = parameter_names(prior, len(history.covariates))
    progress(STAGE, 0, len(WARM_UP) + 2)
    chains = _Chains.start(prior, history, len(names), np.random.default_rng(seed))
    for done, iterations in enumerate(WARM_UP):
        progress(STAGE, done + 1, len(WARM_UP) + 2)
        latest = chains.run(iterations, adapt=True)
        chains.retune(latest, widen=done > 0)

    blocks = [chains.run(BLOCK, adapt=False)]
    most = max(2, max_draws // (CHAINS * BLOCK))
    for count in range(2, most + 1):
        progress(STAGE, len(WARM_UP) + count - 1, len(WARM_UP) + count)
        blocks.append(chains.run(BLOCK, adapt=False))
        options = blocks, blocks[-max(2, count // 2) :]
        judged = [(Mixing.of(_parameters(kept), names), kept) for kept in options]
        mixing, kept = min(judged, key=lambda option: option[0].shortfall)
        if mixing.shortfall <= 1:
            break
        if count < most and count.bit_count() == 1 and mixing.max_rhat > LIMIT_RHAT:
            chains.retune(blocks[-1], widen=True)
            chains.run(WARM_UP[1], adapt=True)
    mixing.require_usable("Add years or zones, drop a covariate, or allow more with --max-draws.")
    progress(STAGE, 1, 1)
    return _collect(kept, len(history.logit), mixing)


@dataclass
class _Chains:
    prior: Prior
    target: Target
    points: list[Point]
    scale: np.ndarray  # parameters = scale @ position
    step: float
    length: float
    rng: np.random.Generator

    @classmethod
    def start(
        cls, prior: Prior, history: History, size: int, rng: np.random.Generator
    ) -> "_Chains":
        target = jax.device_put(tuning.untuned(history))
        target, centre = tuning.locate(prior, target, size, rng)
        points = [Point(centre, rng.standard_normal(history.logit.shape)) for _ in range(CHAINS)]
        scale = tuning.conditional_scale(prior, target, points)
        points = [Point(centre + scale @ rng.normal(0, 2, size), latent) for _, latent in points]
        return cls(
            prior, target, points, scale, 3 * (size + history.logit.size) ** -0.125, 3.0, rng
        )

    def run(self, iterations: int, adapt: bool) -> list[Block]:
        jobs = zip(self.points, self.rng.spawn(CHAINS), strict=True)
        blocks = parallel_map(lambda job: self._run_one(*job, iterations, adapt), jobs)
        self.points = [block.visited[-1] for block in blocks]
        self.step = float(np.exp(np.mean(np.log([block.step for block in blocks]))))
        return blocks

    def retune(self, blocks: list[Block], widen: bool) -> None:
        draws = np.concatenate([block.parameters[len(block.parameters) // 3 :] for block in blocks])
        target = tuning.recentre(self.prior, self.target, draws.mean(axis=0))
        carry_over = partial(tuning.carry_over, self.prior, self.target, target)
        visited = parallel_map(carry_over, [point for block in blocks for point in block.visited])
        self.target, self.points = target, visited[1::2]
        self.scale = tuning.conditional_scale(self.prior, target, visited)
        if widen:
            self.scale, stretch = tuning.widen(self.scale, draws)
            self.length = 2.5 * min(stretch, 4)

    def _run_one(
        self, point: Point, rng: np.random.Generator, iterations: int, adapt: bool
    ) -> Block:
        now, steps, path, draws, visited = (
            evaluate(self.prior, self.target, point),
            [self.step],
            [],
            [],
            [],
        )
        means = np.zeros((2 * len(point.latent) - 1, point.latent.shape[1]))
        for iteration in range(iterations):
            # Random steps and lengths avoid resonance, and free a chain that meets a steep wall.
            step = steps[-1] * rng.uniform(0.5, 1.25)
            count = int(np.clip(round(self.length * rng.uniform(0.3, 1.0) / step), 1, MAX_STEPS))
            now, acceptance = transition(self.prior, self.target, self.scale, now, step, count, rng)
            path.append(np.array(now.point.parameters))
            if adapt:
                gain = 2 / (iteration + 3) ** 0.6
                steps.append(steps[-1] * np.exp(gain * (acceptance - ACCEPTANCE)))
            elif iteration % THINNING == 0:
                draws.append(_kept(now.implied))
                means += np.vstack([now.implied.error, now.implied.shocks])
            if iteration in (iterations // 2, iterations - 1):
                visited.append(jax.device_get(now.point))
        settled = np.exp(np.mean(np.log(steps[len(steps) // 2 :])))
        return Block(np.array(path), draws, means / max(len(draws), 1), visited, settled)


def _kept(implied: Implied) -> Draw:
    """Values by zone have 32 bits, as in the simulations. What never varies is added later."""
    state = implied.latest.state._replace(coverage=np.empty(0), first_level=np.empty(0))
    latest = jax.tree.map(
        lambda leaf: np.array(leaf, np.float32), implied.latest._replace(state=state)
    )
    return Draw(jax.tree.map(np.array, implied.dynamics), latest)


def _parameters(blocks: list[list[Block]]) -> np.ndarray:
    return np.concatenate([[chain.parameters for chain in block] for block in blocks], axis=1)


def _collect(blocks: list[list[Block]], years: int, mixing: Mixing) -> Samples:
    by_chain = [
        [draw for block in chain for draw in block.draws] for chain in zip(*blocks, strict=True)
    ]
    kept = np.linspace(0, len(by_chain[0]) - 1, BLOCK).astype(int)
    chosen = [draws[at] for draws in by_chain for at in kept]
    draws = jax.tree.map(lambda *leaves: np.stack(leaves), *chosen)
    means = np.mean([chain.means for block in blocks for chain in block], axis=0)
    return Samples(draws, means[:years], means[years:], mixing)
