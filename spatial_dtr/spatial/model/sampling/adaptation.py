"""Adapt the latent coordinates, and the mass matrix of the parameters.

The mass matrix starts from the curvature, so that warm-up can be short, and goes halfway to
BlackJAX's estimate from the draws.
Second derivatives are finite differences of the one compiled gradient.
"""

import jax
import numpy as np
from blackjax.adaptation.mass_matrix import (
    MassMatrixAdaptationState,
    WelfordAlgorithmState,
    mass_matrix_adaptation,
)
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg

from spatial_dtr.core.compute import compiled, parallel_map
from spatial_dtr.spatial.model.history import History
from spatial_dtr.spatial.model.priors import Prior
from spatial_dtr.spatial.model.sampling.integrators import HMCState, init
from spatial_dtr.spatial.model.sampling.latent import (
    Centring,
    Precisions,
    ZoneCoordinates,
    centring_for,
    identity_modes,
    modes_for,
)
from spatial_dtr.spatial.model.sampling.pattern_basis import basis_for
from spatial_dtr.spatial.model.sampling.patterns import PatternCoordinates, Pulls, correction_for
from spatial_dtr.spatial.model.sampling.posterior import ModelArgs, Position

# No parameter's prior is flatter than this on the unconstrained scale.
LEAST_CURVATURE = 0.5

_estimate = compiled(mass_matrix_adaptation(False, imm_shrinkage_to_previous=20)[2])


def find_centre(
    prior: Prior, history: History, size: int, rng: np.random.Generator
) -> tuple[ModelArgs, np.ndarray]:
    """Coordinates, and the [size] parameters of highest density at fixed latent noise."""
    noise, parameters = rng.standard_normal(history.logit.shape), np.zeros(size)
    args = jax.device_put(ModelArgs(history, _first_coordinates(history)))
    options = {"maxiter": 40, "gtol": 0.1, "hess_inv0": np.eye(size) * 10 / noise.size}

    def loss(trial: np.ndarray, args: ModelArgs) -> tuple[float, np.ndarray]:
        pair = [init(prior, args, Position(trial, sign * noise)) for sign in (1, -1)]
        value = np.mean([np.asarray(state.logdensity) for state in pair])
        gradient = np.mean([np.asarray(state.logdensity_grad.parameters) for state in pair], axis=0)
        return (-value if np.isfinite(value) else np.inf), -gradient

    for _ in range(4):
        args = recentre(prior, args, parameters)
        parameters = minimize(loss, parameters, (args,), "BFGS", jac=True, options=options).x
    return recentre(prior, args, parameters), parameters


def _first_coordinates(history: History) -> ZoneCoordinates | PatternCoordinates:
    zero = np.zeros(history.logit.shape)
    if history.first_level is None:
        return PatternCoordinates(basis_for(history), zero, zero)
    return ZoneCoordinates(identity_modes(history), Centring(zero, zero, zero))


def recentre(prior: Prior, args: ModelArgs, parameters: np.ndarray) -> ModelArgs:
    """New coordinates, in which the true logits' conditional mode at `parameters` is 0."""
    zero = np.zeros(args.history.logit.shape)

    def using(coordinates: ZoneCoordinates | PatternCoordinates) -> ModelArgs:
        return args._replace(coordinates=jax.device_put(coordinates))

    def reference_in(args: ModelArgs) -> Precisions | Pulls:
        return jax.device_get(
            init(prior, args, Position(parameters, zero)).deterministics.reference
        )

    if isinstance(old := args.coordinates, PatternCoordinates):
        mode = Position(parameters, _latent_mode(prior, args, parameters))
        centre = np.asarray(init(prior, args, mode).deterministics.error)
        new = old._replace(centre=centre)
        for _ in range(2):  # the pull of surveys depends on the other patterns' correction
            pulls = reference_in(using(new))
            assert isinstance(pulls, Pulls)
            new = new._replace(correction=correction_for(jax.device_get(old.basis), centre, pulls))
        return using(new)
    reference = reference_in(args)
    assert isinstance(reference, Precisions)
    modes = modes_for(reference, jax.device_get(args.history))
    uncentred = using(ZoneCoordinates(modes, Centring(zero, zero, zero)))
    centring = centring_for(reference, modes, _latent_mode(prior, uncentred, parameters))
    return using(ZoneCoordinates(modes, centring))


def _latent_mode(prior: Prior, args: ModelArgs, parameters: np.ndarray) -> np.ndarray:
    """[years, zones] one step of Newton's method from 0, shortened until it gains."""
    zero = np.zeros(args.history.logit.shape)

    def state_at(latent: np.ndarray) -> HMCState:
        return init(prior, args, Position(parameters, latent.reshape(zero.shape)))

    def curvature_times(direction: np.ndarray) -> np.ndarray:
        step = 1e-3 / max(np.abs(direction).max(), 1e-300)
        return (slope - np.ravel(state_at(step * direction).logdensity_grad.latent)) / step

    start = state_at(zero)
    slope = np.ravel(start.logdensity_grad.latent)
    curvature = LinearOperator((zero.size, zero.size), curvature_times, dtype=float)
    step = cg(curvature, slope, rtol=1e-3, maxiter=100)[0].reshape(zero.shape)
    trials = (step / 2**halvings for halvings in range(10))
    least = float(start.logdensity)
    return next((each for each in trials if float(state_at(each).logdensity) >= least), zero)


def convert_position(prior: Prior, old: ModelArgs, new: ModelArgs, position: Position) -> Position:
    """The same parameters and true logits, in the coordinates of `new`."""
    if isinstance(new.coordinates, PatternCoordinates):
        return position  # only their centre moves, and the chains may move with it

    def error(args: ModelArgs, latent: np.ndarray) -> np.ndarray:
        return np.asarray(init(prior, args, position._replace(latent=latent)).deterministics.error)

    # The error is affine in the latent values, zone by zone.
    zero = np.zeros(position.latent.shape)
    origin = error(new, zero)
    slopes = np.array([error(new, zero + unit[:, None]) - origin for unit in np.eye(len(zero))])
    wanted = error(old, np.asarray(position.latent)) - origin
    return position._replace(latent=np.linalg.solve(slopes.T, wanted.T[..., None])[..., 0].T)


def conditional_scale(prior: Prior, args: ModelArgs, positions: list[Position]) -> np.ndarray:
    """[parameters, parameters] a square root of their covariance given the latent values."""

    def gradient(parameters: np.ndarray, position: Position) -> np.ndarray:
        state = init(prior, args, position._replace(parameters=parameters))
        return np.asarray(state.logdensity_grad.parameters)

    def hessian(position: Position, step: float = 1e-5) -> np.ndarray:
        here = np.asarray(position.parameters)
        moved = [gradient(here + change, position) for change in step * np.eye(len(here))]
        return (np.array(moved) - gradient(here, position)) / step

    mean = np.mean(parallel_map(hessian, positions), axis=0)
    curvatures, directions = np.linalg.eigh((mean + mean.T) / 2)
    return directions / np.sqrt(np.maximum(np.abs(curvatures), LEAST_CURVATURE))


def covariance(draws: np.ndarray) -> np.ndarray:
    """BlackJAX's estimate from `draws` [draws, parameters], shrunk towards the identity."""
    count, size = draws.shape
    moments = WelfordAlgorithmState(draws.mean(axis=0), np.cov(draws.T) * (count - 1), count)
    return np.asarray(_estimate(MassMatrixAdaptationState(np.eye(size), moments))[0])


def adapted_scale(initial: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, float]:
    """`initial` stretched halfway, in logs, to the spread of `draws`, and the greatest stretch.

    Where the data are sparse, the whole way would force a short step on the latent values too.
    """
    variances, directions = np.linalg.eigh(covariance(np.linalg.solve(initial, draws.T).T))
    stretch = np.maximum(variances, 1) ** 0.25
    return initial @ (directions * stretch), float(stretch.max())
