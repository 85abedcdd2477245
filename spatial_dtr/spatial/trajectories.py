"""Hamiltonian trajectories, in the one program of a fit that is compiled.

The integrator has three stages (Blanes, Casas and Sanz-Serna, 2014). On a nearly normal posterior
it needs fewer gradients than the leapfrog, and gains more as the zones grow.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from spatial_dtr.compute import Array, compiled
from spatial_dtr.spatial.posterior import Implied, Point, Target, energy
from spatial_dtr.spatial.priors import Prior

_KICK, _DRIFT = 0.11888010966548, 0.29619504261126
DRIFTS = _DRIFT, 1 - 2 * _DRIFT, _DRIFT
KICKS = 0.5 - _KICK, 0.5 - _KICK, 2 * _KICK  # the last of a step joins the first of the next


class Visit(NamedTuple):
    energy: Array
    gradient: Point
    implied: Implied
    point: Point


def evaluate(prior: Prior, target: Target, point: Point) -> Visit:
    """The energy, its gradient and what `point` implies: a trajectory that goes nowhere."""
    still = np.eye(len(point.parameters))
    return _travel(prior, target, still, point, point, np.array([0.0, 1]))[0]


def transition(
    prior: Prior,
    target: Target,
    scale: np.ndarray,
    start: Visit,
    step: float,
    steps: int,
    rng: np.random.Generator,
) -> tuple[Visit, float]:
    """The next visit, and the chance that it had of being a new one.

    The parameters move as `scale` @ momentum. The latent values are already standardised.
    """
    momentum = Point(*(rng.standard_normal(part.shape) for part in start.point))
    before = float(start.energy) + _kinetic(momentum)
    pushed = _kick(momentum, jax.device_get(start.gradient), scale, _KICK * step)
    end, kinetic = _travel(prior, target, scale, start.point, pushed, np.array([step, 3 * steps]))
    gain = np.nan_to_num(before - float(end.energy) - float(kinetic), nan=-np.inf, posinf=-np.inf)
    chance = float(np.exp(min(gain, 0)))
    return end if rng.random() < chance else start, chance


@partial(compiled, static_argnums=0)
def _travel(
    prior: Prior, target: Target, scale: Array, start: Point, momentum: Point, length: Array
) -> tuple[Visit, Array]:
    """`length` is the step and the number of stages. Also returns the last kinetic energy."""
    step, stages = length[0], length[1].astype(int)

    def stage(number: Array, carried: tuple[Visit, Point]) -> tuple[Visit, Point]:
        (parameters, latent), speed = carried[0].point, carried[1]
        drift = step * jnp.array(DRIFTS)[number % 3]
        point = Point(
            parameters + drift * (scale @ speed.parameters), latent + drift * speed.latent
        )
        (value, implied), gradient = jax.value_and_grad(energy, 2, has_aux=True)(
            prior, target, point
        )
        kick = step * jnp.where(number + 1 < stages, jnp.array(KICKS)[number % 3], _KICK)
        return Visit(value, gradient, implied, point), _kick(speed, gradient, scale, kick)

    value, implied = jax.tree.map(jnp.zeros_like, energy.eval_shape(prior, target, start))
    end, speed = jax.lax.fori_loop(
        0, stages, stage, (Visit(value, start, implied, start), momentum)
    )
    return end, _kinetic(speed)


def _kick(momentum: Point, gradient: Point, scale: Array, length: Array | float) -> Point:
    return Point(
        momentum.parameters - length * (scale.T @ gradient.parameters),
        momentum.latent - length * gradient.latent,
    )


def _kinetic(momentum: Point) -> Array:
    return ((momentum.parameters**2).sum() + (momentum.latent**2).sum()) / 2
