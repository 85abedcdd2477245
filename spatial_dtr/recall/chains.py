"""Find the mixture's main mode, then run chains from it until they have mixed."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from numpyro.infer import MCMC
from scipy.cluster.vq import vq

from spatial_dtr.core.compute import (
    Array,
    compiled,
    double_precision,
    meanwhile,
    parallel_map,
    stop_if_abandoned,
)
from spatial_dtr.core.mixing import Mixing, choose_draws
from spatial_dtr.core.progress import Progress
from spatial_dtr.recall.gibbs import GibbsState as State
from spatial_dtr.recall.gibbs import MixtureGibbs, initial_state
from spatial_dtr.recall.records import Records

CHAINS, DRAWS = 4, 100  # kept of each chain
STRIDE, LARGE_STRIDE = 4, 2  # iterations in one compiled call, and between the first round's draws
STARTING_GROUPS, EXPLORING_STRIDES, SETTLING_STRIDES = 10, 50, 25
PATIENT_THINNING = 16  # after a round with draws this far apart, chains that are usable will do
# In a LARGE table, a SAMPLE of patients is explored first. If it leaves SPARE_GROUPS of
# FEW_GROUPS empty, the chains start from it, and have room for only that many.
LARGE, SAMPLE, FEW_GROUPS, SPARE_GROUPS = 8000, 4000, 8, 3
SIMULATED = "compliance", "progression"  # simulations take real baselines
STAGE = "Fitting the mixture"


class Draw(NamedTuple):
    coefficients: dict[str, np.ndarray]  # [groups, terms], for the standardised response
    variances: dict[str, np.ndarray]  # [groups]
    groups: np.ndarray  # [patients]
    last_weight: float
    log_likelihood: float


@double_precision
def sample(
    records: Records,
    size: int,
    names: list[str],
    rng: np.random.Generator,
    max_iterations: int,
    progress: Progress,
    start: State | None = None,
) -> tuple[list[Draw], Mixing]:
    """Draws for a mixture truncated at `size` groups. `names` are those of `label_free`.

    The chains go on from `start`, or else from the best of several explorations.
    """
    progress(STAGE, 0, 3)
    on_device = jax.device_put(records)
    best = _main_mode(records, on_device, size, rng) if start is None else start
    progress(STAGE, 1, 3)
    thinning = _stride_of(records)
    states = parallel_map(
        lambda stream: _advance(on_device, best, SETTLING_STRIDES * thinning, stream),
        rng.spawn(CHAINS),
    )

    def run(job: tuple[State, np.random.Generator]) -> tuple[State, list[Draw]]:
        state, draws = job[0], []
        for _ in range(DRAWS):
            state = _advance(on_device, state, thinning, job[1])
            draws.append(_draw(state))
        return state, draws

    # Each round is twice as long as the last. Earlier rounds are thinned to match it.
    series: list[list[Draw]] = [[] for _ in range(CHAINS)]
    iterations = 0
    while True:
        progress(STAGE, thinning.bit_length(), 1 + thinning.bit_length())
        runs = parallel_map(run, zip(states, rng.spawn(CHAINS), strict=True))
        states, latest = [state for state, _ in runs], [draws for _, draws in runs]
        series = [old[len(old) % 2 + 1 :: 2] + new for old, new in zip(series, latest, strict=True)]
        values = np.array([[label_free(draw) for draw in draws] for draws in series])
        first, mixing = choose_draws(values, names, [len(series[0]) - DRAWS], DRAWS)
        enough = mixing.shortfall <= 1 or (thinning >= PATIENT_THINNING and mixing.usable)
        iterations, thinning = iterations + thinning * DRAWS, 2 * thinning
        if enough or iterations + thinning * DRAWS > max_iterations:
            break
    mixing.require_usable(
        "Use fewer covariates or terms, try --model gaussian, or allow more with --max-iterations."
    )
    progress(STAGE, 1, 1)
    evenly = np.linspace(first, len(series[0]) - 1, DRAWS).round().astype(int)
    return [draws[at] for draws in series for at in evenly], mixing


@double_precision
def start_from_sample(records: Records, rng: np.random.Generator) -> State | None:
    """Return a start with room for `FEW_GROUPS`, if the table is large and a sample needs fewer."""
    patients = len(records.measurements)
    if patients < LARGE:
        return None
    chosen = np.sort(rng.choice(patients, SAMPLE, replace=False))
    part = records.of_patients(chosen)
    # The others count in no group during the first sweep. As an index, this is the largest group.
    blank = initial_state(records, np.full(patients, -FEW_GROUPS), FEW_GROUPS)
    # The large program compiles while the sample is explored.
    with meanwhile(lambda: _PROGRAMS[LARGE_STRIDE](jax.device_put(records), blank, blank.key)):
        found = jax.device_get(_main_mode(part, jax.device_put(part), FEW_GROUPS, rng))
    if len(np.unique(found.groups)) > FEW_GROUPS - SPARE_GROUPS:
        return None
    groups = blank.groups.copy()
    groups[chosen] = found.groups
    regressions = {
        name: each._replace(latent=blank.regressions[name].latent)
        for name, each in found.regressions.items()
    }
    return found._replace(regressions=regressions, groups=groups)


def label_free(draw: Draw) -> np.ndarray:
    """For each simulated regression: the means over patients of the coefficients and of the sd."""
    shares = np.bincount(draw.groups, minlength=len(draw.coefficients["progression"])) / len(
        draw.groups
    )
    parts = [
        shares @ np.column_stack([draw.coefficients[name], draw.variances[name] ** 0.5])
        for name in SIMULATED
        if name in draw.variances
    ]
    return np.concatenate(parts)


def _main_mode(records: Records, on_device: Records, size: int, rng: np.random.Generator) -> State:
    explored = parallel_map(
        lambda stream: _explore(records, on_device, size, stream), rng.spawn(CHAINS)
    )
    return max(explored, key=lambda found: found[0])[1]


def _explore(
    records: Records, on_device: Records, size: int, rng: np.random.Generator
) -> tuple[float, State]:
    """Start with too many groups, and drop those that do not pay for their parameters.

    Plain Gibbs takes about as many iterations as there are patients to merge two copies of a group.
    """
    state = initial_state(records, _starting_groups(records, min(size, STARTING_GROUPS), rng), size)
    parameters = sum(sums.cross.shape[1] for sums in records.regressions.values())
    scores = []
    for stride in range(EXPLORING_STRIDES):
        state = _advance(on_device, state, STRIDE, rng)
        counts = np.bincount(np.asarray(state.groups), minlength=size)
        price = parameters / 2 * np.log(np.maximum(counts, 1))
        scores.append(float(state.log_likelihood) - price.sum())
        if EXPLORING_STRIDES / 5 <= stride < EXPLORING_STRIDES - 5:
            margin = np.where(counts > 0, np.asarray(state.worth) - price / 2, np.inf)
            drop = (
                int(margin.argmin()) if margin.min() < 0 and np.count_nonzero(counts) > 1 else None
            )
            state = _regrouped(state, counts, drop)
    return float(np.mean(scores[-4:])), state


def _starting_groups(records: Records, count: int, rng: np.random.Generator) -> np.ndarray:
    """Cluster patients by the direction in which each pulls the pooled regressions."""
    pulls = []
    for sums in records.regressions.values():
        cross = np.asarray(sums.cross)
        pulls.append(cross / (np.sqrt(np.asarray(sums.gram)[:, :1]) + 1))
    points = np.hstack(pulls)
    points = points / (points.std(axis=0) + 1e-12)
    return vq(points, rng.choice(points, count, replace=False))[0]


def _regrouped(state: State, counts: np.ndarray, drop: int | None) -> State:
    """Largest group first, as stick-breaking expects, with `drop` merged into its nearest."""
    state, merged = jax.device_get(state), np.arange(len(counts))
    if drop is not None:
        scaled = np.hstack(
            [
                each.coefficients / np.sqrt(np.median(each.variances))
                for each in state.regressions.values()
            ]
        )
        distance = np.linalg.norm(scaled - scaled[drop], axis=1)
        merged[drop] = np.where((counts > 0) & (merged != drop), distance, np.inf).argmin()
    order = np.argsort(-np.bincount(merged, counts, len(counts)), kind="stable")
    regressions = {
        name: each._replace(coefficients=each.coefficients[order], variances=each.variances[order])
        for name, each in state.regressions.items()
    }
    return state._replace(
        regressions=regressions, groups=order.argsort()[merged][state.groups].astype(np.int32)
    )


def _advance(records: Records, state: State, iterations: int, rng: np.random.Generator) -> State:
    stride = _stride_of(records)
    for key in rng.integers(2**32, size=(iterations // stride, 2), dtype=np.uint32):
        stop_if_abandoned()
        state = _PROGRAMS[stride](records, state, key)
    return jax.block_until_ready(state)


def _stride_of(records: Records) -> int:
    return STRIDE if len(records.measurements) < LARGE else LARGE_STRIDE


def _iterate(iterations: int, records: Records, state: State, key: Array) -> State:
    run = MCMC(MixtureGibbs(), num_warmup=iterations - 1, num_samples=1, progress_bar=False)
    run.run(key, records, init_params=state)
    return run.last_state


# The default compiler is slower to start, but its sweeps of a large table take half the time.
_PROGRAMS = {
    STRIDE: compiled(partial(_iterate, STRIDE)),
    LARGE_STRIDE: jax.jit(partial(_iterate, LARGE_STRIDE)),
}


def _draw(state: State) -> Draw:
    return Draw(
        {name: np.asarray(each.coefficients) for name, each in state.regressions.items()},
        {name: np.asarray(each.variances) for name, each in state.regressions.items()},
        np.asarray(state.groups).astype(np.int8),
        float(np.exp(np.asarray(state.log_weights)[-1])),
        float(state.log_likelihood),
    )
