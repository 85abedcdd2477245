"""Hamiltonian Monte Carlo in adapted coordinates, run until the chains have mixed."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from blackjax.adaptation.step_size import dual_averaging_adaptation
from scipy.special import logit

from spatial_dtr.core.compute import compiled, double_precision, parallel_map, stop_if_abandoned
from spatial_dtr.core.mixing import LIMIT_RHAT, Mixing, choose_draws
from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.progress import Progress
from spatial_dtr.spatial.model.history import History
from spatial_dtr.spatial.model.likelihood import Latest
from spatial_dtr.spatial.model.parameters import Parameters, parameter_names
from spatial_dtr.spatial.model.priors import Prior
from spatial_dtr.spatial.model.sampling import adaptation
from spatial_dtr.spatial.model.sampling.integrators import HMCState, build_kernel, init, transition
from spatial_dtr.spatial.model.sampling.posterior import CHAINS, Position

KEPT = 125  # the draws that are kept of each chain
WINDOWS = (15, 25, 40)  # iterations of warm-up between adaptations of the coordinates
LEAST_ITERATIONS = 2 * KEPT
# A block adds this share to the run, so that the run doubles in four.
SHORTEST_BLOCK, GROWTH, DOUBLING = 25, 0.2, 4
TARGET_ACCEPTANCE, CAUTIOUS_ACCEPTANCE = 0.8, 0.9  # the second after a block with a divergence
# Trajectories lengthen with the mass matrix's stretch, to cover the other half of the spread.
TRAJECTORY_LENGTH, FIRST_STRETCH, MAX_STRETCH = 2.5, 1.2, 4
MAX_STEPS, MAX_WARM_UP_STEPS = 70, 12
STAGE = phrase("Fitting the model")

# BlackJAX's own gamma suits long windows. In short ones its swings leave the step half too short.
_TUNING = dual_averaging_adaptation(TARGET_ACCEPTANCE, gamma=0.3)
_start_tuning, _tune, _tuned = map(compiled, _TUNING)
ODDS_POWER = 5  # the odds of a rejection grow about as this power of the step size


class Draw(NamedTuple):
    """The deterministics that are kept from every draw."""

    sites: np.ndarray  # `Position.parameters`
    parameters: Parameters
    latest: Latest


class Trace(NamedTuple):
    """Some iterations of one chain."""

    parameters: np.ndarray  # [iterations, parameters]
    acceptance_rate: np.ndarray  # [iterations]
    is_divergent: np.ndarray  # [iterations]
    draws: list[Draw]  # thinned
    means: np.ndarray  # [3 * years - 1, zones] errors, their squares, then shocks, over `draws`


Block = list[Trace]  # one for each chain


class Samples(NamedTuple):
    names: list[str]  # of the sites
    draws: Draw  # leaves are [draws, ...], chain after chain
    error: np.ndarray  # [years, zones] mean of true less observed logits
    error_sd: np.ndarray  # [years, zones]
    shocks: np.ndarray  # [years - 1, zones] mean of the scaled shocks
    mixing: Mixing

    @property
    def sites(self) -> dict[str, np.ndarray]:
        """[draws] of each site on the sampler's scale. Of a vector, only the last entry."""
        return dict(zip(self.names, self.draws.sites.T, strict=True))


@double_precision
def sample(
    prior: Prior, history: History, seed: int, max_draws: int, progress: Progress
) -> Samples:
    """Warm up, then run blocks until the chains have mixed. Raises if `max_draws` come first."""
    names = parameter_names(prior, history)
    warm_up = sum(WINDOWS)
    progress(STAGE, 0, warm_up + LEAST_ITERATIONS)
    chains = _Chains(prior, history, len(names), np.random.default_rng(seed))
    for number, iterations in enumerate(WINDOWS):
        progress(STAGE, sum(WINDOWS[:number]) + 1, warm_up + LEAST_ITERATIONS)
        chains.warm_up(iterations)
        chains.adapt(from_draws=number > 0)

    blocks: dict[int, Block] = {}  # by first iteration
    done, checks, most = 0, 0, max(max_draws // CHAINS, LEAST_ITERATIONS)
    while done < most:
        iterations = max(round(GROWTH * done), SHORTEST_BLOCK)
        if most - done < 1.5 * iterations:  # leave no stub of a block
            iterations = most - done
        progress(STAGE, warm_up + done, warm_up + max(done + SHORTEST_BLOCK, LEAST_ITERATIONS))
        blocks[done] = chains.sample(iterations, thinning=max(2, done // LEAST_ITERATIONS))
        done += iterations
        if done < LEAST_ITERATIONS:
            continue
        draws, divergent = (_joined(blocks, name) for name in ("parameters", "is_divergent"))
        first, mixing = choose_draws(draws, names, list(blocks), LEAST_ITERATIONS, divergent)
        if mixing.shortfall <= 1:
            break
        if done < most and checks % DOUBLING == 0 and mixing.max_rhat > LIMIT_RHAT:
            chains.adapt(from_draws=True)
            chains.warm_up(WINDOWS[1])
        checks += 1
    mixing.require_usable("Add years or zones, drop a covariate, or allow more with --max-draws.")
    progress(STAGE, 1, 1)
    return _collect([blocks[at] for at in blocks if at >= first], names, mixing)


class _Chains:
    """The chains' positions, and the coordinates, mass matrix and step size that they share."""

    def __init__(self, prior: Prior, history: History, size: int, rng: np.random.Generator) -> None:
        self.prior, self.rng, self.step_size = prior, rng, 1.0
        self.args, centre = adaptation.find_centre(prior, history, size, rng)
        starts = [Position(centre, rng.standard_normal(history.logit.shape)) for _ in range(CHAINS)]
        self.scale = self.initial_scale = adaptation.conditional_scale(prior, self.args, starts)
        self.positions = [
            Position(centre + self.scale @ rng.normal(0, 2, size), latent) for _, latent in starts
        ]
        self.visited, self.stretch = np.empty((CHAINS, 0, size)), FIRST_STRETCH

    def warm_up(self, iterations: int) -> None:
        """Each chain tunes a step size. All go on with the median, as a stuck chain's nears 0."""
        self.step_size = float(np.median(self._run(iterations, thinning=None)[1]))

    def adapt(self, from_draws: bool) -> None:
        """Fit the coordinates and the mass matrix to where the chains are."""
        args = adaptation.recentre(self.prior, self.args, self._recent().mean(axis=0))
        convert = partial(adaptation.convert_position, self.prior, self.args, args)
        self.args, self.positions = args, parallel_map(convert, self.positions)
        scale = adaptation.conditional_scale(self.prior, args, self.positions)
        self.scale = self.initial_scale = scale
        if from_draws:
            self.scale, self.stretch = adaptation.adapted_scale(scale, self._recent())

    def sample(self, iterations: int, thinning: int) -> Block:
        """The kernel is fixed within the block, and adapts after it."""
        block = self._run(iterations, thinning)[0]
        acceptance_rate = np.mean([trace.acceptance_rate for trace in block])
        diverged = any(trace.is_divergent.any() for trace in block)
        target = CAUTIOUS_ACCEPTANCE if diverged else TARGET_ACCEPTANCE
        excess = logit(np.clip(acceptance_rate, 0.02, 0.98)) - logit(target)
        self.step_size *= np.exp(excess / ODDS_POWER)
        self.scale, self.stretch = adaptation.adapted_scale(self.initial_scale, self._recent())
        return block

    def _recent(self) -> np.ndarray:
        """[draws, parameters] from the later half of every chain."""
        return np.concatenate(self.visited[:, self.visited.shape[1] // 2 :])

    def _run(self, iterations: int, thinning: int | None) -> tuple[Block, list[float]]:
        jobs = zip(self.positions, self.rng.spawn(CHAINS), strict=True)
        ends = parallel_map(lambda job: self._run_one(*job, iterations, thinning), jobs)
        self.positions, block, step_sizes = map(list, zip(*ends, strict=True))
        self.visited = np.concatenate([self.visited, [each.parameters for each in block]], axis=1)
        return block, step_sizes

    def _run_one(
        self, position: Position, rng: np.random.Generator, iterations: int, thinning: int | None
    ) -> tuple[Position, Trace, float]:
        """Without `thinning` this is warm-up: it tunes the step size, and keeps no draws."""
        state, step_size = init(self.prior, self.args, position), float(self.step_size)
        kernel = build_kernel(self.prior, self.args, self.scale, state)
        tuning = _start_tuning(step_size / 10)  # BlackJAX searches around ten times this
        most = MAX_WARM_UP_STEPS if thinning is None else MAX_STEPS
        length = TRAJECTORY_LENGTH * min(self.stretch, MAX_STRETCH)
        rows, draws = [], []
        totals = np.zeros((3 * len(position.latent) - 1, position.latent.shape[1]), np.float32)
        for iteration in range(iterations):
            stop_if_abandoned()
            # Random steps and lengths avoid resonance, and free a chain that meets a steep wall.
            jittered = step_size * rng.uniform(0.5, 1.25)
            steps = round(length * rng.uniform(0.3, 1.0) / jittered)
            state, rate, diverged = transition(kernel, state, jittered, min(steps or 1, most), rng)
            rows.append((np.array(state.position.parameters), rate, diverged))
            if thinning is None:
                tuning = _tune(tuning, rate)
                step_size = np.exp(float(tuning.log_step_size))
            elif iteration % thinning == 0:
                draws.append(_kept(state))
                error = np.asarray(state.deterministics.error)
                totals += np.vstack([error, error**2, state.deterministics.shocks])
        parameters, rates, divergent = map(np.array, zip(*rows, strict=True))
        trace = Trace(parameters, rates, divergent, draws, totals / max(len(draws), 1))
        return state.position, trace, float(_tuned(tuning))


def _kept(at: HMCState) -> Draw:
    """Values by zone have 32 bits, as in the simulations. The coverage is added later."""
    found = at.deterministics
    state = found.latest.state._replace(coverage=np.empty(0))
    latest = jax.tree.map(partial(np.array, dtype=np.float32), found.latest._replace(state=state))
    return Draw(np.array(at.position.parameters), jax.tree.map(np.array, found.parameters), latest)


def _joined(blocks: dict[int, Block], field: str) -> np.ndarray:
    """[chains, iterations, ...] one field of the traces."""
    return np.hstack([[getattr(trace, field) for trace in block] for block in blocks.values()])


def _collect(blocks: list[Block], names: list[str], mixing: Mixing) -> Samples:
    """`KEPT` evenly spaced draws of each chain, though later blocks were thinned more."""
    lengths = np.array([len(block[0].parameters) for block in blocks])
    counts = np.array([len(block[0].draws) for block in blocks])
    reached = np.cumsum(np.repeat(lengths / counts, counts))
    kept = np.searchsorted(reached, (np.arange(KEPT) + 0.5) / KEPT * lengths.sum())
    chains = [[d for trace in chain for d in trace.draws] for chain in zip(*blocks, strict=True)]
    chosen = [draws[at] for draws in chains for at in kept]
    draws = jax.tree.map(lambda *leaves: np.stack(leaves), *chosen)
    by_block = [np.mean([trace.means for trace in block], axis=0) for block in blocks]
    means = np.average(by_block, axis=0, weights=lengths)
    years = (len(means) + 1) // 3
    error, squares, shocks = np.split(means, [years, 2 * years])
    return Samples(names, draws, error, np.sqrt(np.maximum(squares - error**2, 0)), shocks, mixing)
