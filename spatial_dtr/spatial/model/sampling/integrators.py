"""One transition of Hamiltonian Monte Carlo, on BlackJAX's integrator.

The coefficients are of the three-stage family of Blanes, Casas and Sanz-Serna (2014). The latent
values are nearly standard normal, so the member is chosen for steps of about 1. Up to 1.8, each
value adds under 1e-6 to the expected error in energy, so the step need not shrink as zones grow.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc.integrators import IntegratorState, generate_euclidean_integrator

from spatial_dtr.core.compute import Array, compiled, single_precision
from spatial_dtr.core.traces import compiled_and_kept
from spatial_dtr.spatial.model.priors import Prior
from spatial_dtr.spatial.model.sampling.posterior import (
    Deterministics,
    ModelArgs,
    Position,
    logdensity,
)

_KICK = 0.112
_DRIFT = (1 - 2 * _KICK) / (4 - 12 * _KICK)  # which gives the longest stable step
# Each row updates the momentum, the position and the momentum again, with one new gradient.
STAGES = (_KICK, _DRIFT, 0.5 - _KICK), (0, 1 - 2 * _DRIFT, 0), (0.5 - _KICK, _DRIFT, _KICK)
DIVERGENCE_THRESHOLD = 1000  # the rise in energy, as in BlackJAX
# From this many zone-years, 32-bit gradients repay their own compilation, if noise dwarfs rounding.
FLOAT32_CELLS, FLOAT32_NOISE = 30_000, 1e-3


class HMCState(NamedTuple):
    position: Position
    logdensity: Array
    logdensity_grad: Position
    deterministics: Deterministics


class Kernel(NamedTuple):
    """What stays the same from one transition to the next."""

    prior: Prior
    args: ModelArgs
    scale: np.ndarray  # [parameters, parameters] root of the inverse mass matrix; latents have 1
    float32_args: ModelArgs | None


def build_kernel(prior: Prior, args: ModelArgs, scale: np.ndarray, state: HMCState) -> Kernel:
    large = state.position.latent.size >= FLOAT32_CELLS
    narrow = large and float(state.deterministics.parameters.dynamics.noise) >= FLOAT32_NOISE
    with jax.enable_x64(False):  # which narrows the indices too
        return Kernel(prior, args, scale, single_precision(args) if narrow else None)


def init(prior: Prior, args: ModelArgs, position: Position) -> HMCState:
    """The state at `position`. It is a step of size 0, so that the gradient is compiled once."""
    start = IntegratorState(position, position, np.float64(0), position)
    return _integrate(prior, args, np.eye(len(position.parameters)), start, np.array([0.0, 1]))[0]


def transition(
    kernel: Kernel, state: HMCState, step_size: float, steps: int, rng: np.random.Generator
) -> tuple[HMCState, float, bool]:
    """The next state, the proposal's acceptance rate, and whether its trajectory diverged."""
    parameters, latent = (rng.standard_normal(part.shape) for part in state.position)
    momentum = Position(np.linalg.solve(kernel.scale.T, parameters), latent)
    start = IntegratorState(state.position, momentum, state.logdensity, state.logdensity_grad)
    inputs = kernel.scale, start, np.array([step_size, len(STAGES) * steps])
    if kernel.float32_args is None:
        proposal, end_momentum = _integrate(kernel.prior, kernel.args, *inputs)
    else:
        proposal, end_momentum = _integrate_in_float32(kernel, inputs)
    with np.errstate(all="ignore"):
        before, after = (
            _kinetic_energy(kernel.scale, jax.device_get(moving)) - float(at.logdensity)
            for at, moving in ((state, momentum), (proposal, end_momentum))
        )
        rise = after - before if np.isfinite(after - before) else np.inf
    rate = float(np.exp(-max(rise, 0)))
    return proposal if rng.random() < rate else state, rate, bool(rise > DIVERGENCE_THRESHOLD)


def _integrate_in_float32(kernel: Kernel, inputs: tuple) -> tuple[HMCState, Position]:
    """Rounded gradients do not move the posterior, since the proposal is judged in 64 bits."""
    with jax.enable_x64(False):
        end, momentum = _integrate(kernel.prior, kernel.float32_args, *single_precision(inputs))
    position, gradient, momentum = jax.tree.map(
        partial(np.array, dtype=float), (end.position, end.logdensity_grad, momentum)
    )
    value, deterministics = _logdensity(kernel.prior, kernel.args, position)
    return HMCState(position, value, gradient, deterministics), momentum


_logdensity = compiled(logdensity, static_argnums=0)


@partial(compiled_and_kept, static_argnums=0)
def _integrate(
    prior: Prior, args: ModelArgs, scale: Array, start: IntegratorState, length: Array
) -> tuple[HMCState, Position]:
    """The state and momentum at the end. `length` is the step size and the number of stages."""
    shapes = logdensity.eval_shape(prior, args, start.position)[1]
    latest = jax.tree.map(lambda shape: jax.new_ref(jnp.zeros_like(shape)), shapes)

    def logdensity_fn(position: Position) -> Array:
        value, deterministics = logdensity(prior, args, position)
        # BlackJAX hands back the density alone, so the rest leaves through references.
        jax.tree.map(lambda ref, new: ref.set(jax.lax.stop_gradient(new)), latest, deterministics)
        return value

    def stage(number: Array, state: IntegratorState) -> IntegratorState:
        """Given all three stages at once, BlackJAX would compile the gradient three times."""
        integrator = generate_euclidean_integrator(list(jnp.array(STAGES)[number % len(STAGES)]))
        return integrator(logdensity_fn, partial(_kinetic_energy, scale))(state, length[0])

    end = jax.lax.fori_loop(0, length[1].astype(int), stage, start)
    deterministics = jax.tree.map(lambda ref: ref[...], latest)
    return HMCState(end.position, end.logdensity, end.logdensity_grad, deterministics), end.momentum


def _kinetic_energy(scale: Array, momentum: Position) -> Array:
    return (((scale.T @ momentum.parameters) ** 2).sum() + (momentum.latent**2).sum()) / 2
