"""Blocked Gibbs sampling of the Dirichlet-process mixture, as a NumPyro kernel.

Every update is conjugate. With responses and terms standardised, the priors are:

    weights       truncated stick-breaking, with concentration ~ Gamma(1, 1)
    coefficients  N(centre, spread^2) in each group; centre ~ N(0, 3^2), spread^2 ~ InvGamma(2, 0.05)
    variances     InvGamma(3, rate) in each group; rate ~ Gamma(1, 0.1)
    measurements  N(group mean, Sigma); group mean ~ N(0, I), Sigma^-1 ~ Wishart(d + 2, I)
    categories    Dirichlet(2) in each group
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import logsumexp, ndtr, ndtri
from numpyro.infer.mcmc import MCMCKernel

from spatial_dtr.compute import Array
from spatial_dtr.recall.records import Records, Sums

CENTRE_VARIANCE = 9.0
SPREAD_SHAPE, SPREAD_RATE = 2.0, 0.05
NOISE_SHAPE, NOISE_RATE_RATE, LEAST_VARIANCE = 3.0, 0.1, 1e-6
CATEGORY_COUNT = 2.0


class Regression(NamedTuple):
    coefficients: Array  # [groups, terms]
    variances: Array  # [groups]
    centre: Array  # [terms]
    spread: Array  # [terms] the variance of coefficients between groups
    latent: Array  # [censored rows]


class State(NamedTuple):
    regressions: dict[str, Regression]
    precision: Array  # of the measurements within a group
    concentration: Array
    log_weights: Array  # [groups]
    groups: Array  # [patients]
    log_likelihood: Array  # with the groups summed out
    worth: Array  # [groups] how far that would fall without each group
    key: Array


class MixtureGibbs(MCMCKernel):
    """Takes `Records` as its one model argument, and a `State` as its initial parameters."""

    sample_field = "log_likelihood"

    def init(
        self,
        rng_key: Array,
        num_warmup: int,
        init_params: State,
        model_args: Any,
        model_kwargs: Any,
    ) -> State:
        return init_params._replace(key=rng_key)

    def sample(self, state: State, model_args: tuple[Records], model_kwargs: Any) -> State:
        (records,), size = model_args, len(state.log_weights)
        keys = iter(jax.random.split(state.key, 5 + len(records.regressions)))
        members = jax.nn.one_hot(state.groups, size, dtype=state.log_weights.dtype)
        log_weights, concentration = _weights(next(keys), members.sum(axis=0), state.concentration)
        joint, precision = _measurements(next(keys), records.measurements, members, state.precision)
        joint += log_weights + _categories(next(keys), records, members)
        regressions = {}
        for name, sums in records.regressions.items():
            regressions[name], likelihood = _regression(
                next(keys), sums, state.regressions[name], state.groups, members
            )
            joint += likelihood

        by_patient = logsumexp(joint, axis=1, keepdims=True)
        chances = jnp.exp(joint - by_patient)
        below = chances @ jnp.triu(jnp.ones((size, size)))[:, :-1]
        groups = jnp.sum(
            below < jax.random.uniform(next(keys), by_patient.shape),
            axis=1,
            dtype=state.groups.dtype,
        )
        without = jnp.log(jnp.maximum(1 - chances, 1e-15)).sum(axis=0)
        worth = len(joint) * jnp.log(jnp.maximum(-jnp.expm1(log_weights), 1e-15)) - without
        return State(
            regressions,
            precision,
            concentration,
            log_weights,
            groups,
            by_patient.sum(),
            worth,
            next(keys),
        )


def initial_state(records: Records, groups: np.ndarray, size: int) -> State:
    def start(sums: Sums) -> Regression:
        terms = sums.cross.shape[1]
        latent = np.full(len(sums.censored_patient), sums.censored_at)
        return Regression(
            np.zeros((size, terms)), np.full(size, 0.3), np.zeros(terms), np.ones(terms), latent
        )

    regressions = {name: start(sums) for name, sums in records.regressions.items()}
    precision, zeros = np.eye(records.measurements.shape[1]), np.zeros(size)
    return State(
        regressions,
        precision,
        np.ones(()),
        zeros,
        groups.astype(np.int32),
        np.zeros(()),
        zeros,
        np.zeros(2, np.uint32),
    )


def _weights(key: Array, counts: Array, concentration: Array) -> tuple[Array, Array]:
    stick_key, concentration_key = jax.random.split(key)
    later = (counts.sum() - jnp.cumsum(counts))[:-1]
    # Beta draws as logs of gammas: with a small concentration, one less the stick underflows.
    parts = jax.random.loggamma(stick_key, jnp.stack([1 + counts[:-1], concentration + later]))
    taken, left = parts - logsumexp(parts, axis=0)
    log_weights = jnp.append(taken, 0.0) + jnp.append(0.0, jnp.cumsum(left))
    return log_weights, dist.Gamma(float(len(counts)), 1 - left.sum()).sample(concentration_key)


def _measurements(
    key: Array, values: Array, members: Array, precision: Array
) -> tuple[Array, Array]:
    """The log likelihood [patients, groups], and the new precision."""
    patients, size = values.shape
    if not size:
        return jnp.zeros_like(members), precision
    mean_key, precision_key = jax.random.split(key)
    counts, totals = members.sum(axis=0), members.T @ values
    means = _normal(mean_key, counts[:, None, None] * precision + jnp.eye(size), totals @ precision)
    residuals = values - members @ means
    rate = jnp.eye(size) + residuals.T @ residuals
    root = dist.WishartCholesky(size + 2.0 + patients, rate_matrix=rate).sample(precision_key)
    white, centres = values @ root, means @ root
    distance = (
        jnp.sum(white**2, axis=1, keepdims=True)
        - 2 * white @ centres.T
        + jnp.sum(centres**2, axis=1)
    )
    return jnp.log(jnp.diag(root)).sum() - distance / 2, root @ root.T


def _categories(key: Array, records: Records, members: Array) -> Array | float:
    if not records.categories.shape[1]:
        return 0.0
    shares = dist.Gamma(CATEGORY_COUNT + members.T @ records.categories).sample(key)
    return records.categories @ jnp.log(shares / (shares @ records.same_category)).T


def _regression(
    key: Array, sums: Sums, old: Regression, groups: Array, members: Array
) -> tuple[Regression, Array]:
    """Update one regression. Also returns its log likelihood [patients, groups]."""
    latent_key, coefficient_key, centre_key, variance_key = jax.random.split(key, 4)
    size, terms = old.coefficients.shape
    rows, columns = np.triu_indices(terms)
    position = np.zeros((terms, terms), int)
    position[rows, columns] = position[columns, rows] = np.arange(len(rows))

    latent, cross, squares = _uncensored(latent_key, sums, old, groups)
    weighted = members.T / old.variances[:, None]
    precision = (weighted @ sums.gram)[:, position] + jnp.diag(1 / old.spread)
    coefficients = _normal(coefficient_key, precision, weighted @ cross + old.centre / old.spread)
    centre_precision = size / old.spread + 1 / CENTRE_VARIANCE
    centre = dist.Normal(
        coefficients.sum(axis=0) / old.spread / centre_precision, centre_precision**-0.5
    ).sample(centre_key)

    pairs = coefficients[:, rows] * coefficients[:, columns] * np.where(rows == columns, 1, 2)
    misfit = squares[:, None] - 2 * cross @ coefficients.T + sums.gram @ pairs.T
    counts = sums.gram[:, :1]  # the first term is the intercept
    # One call draws every gamma variable, since each call is slow to compile.
    shapes = jnp.full(terms, SPREAD_SHAPE + size / 2), NOISE_SHAPE + counts[:, 0] @ members / 2
    gammas = dist.Gamma(jnp.hstack([*shapes, 1 + size * NOISE_SHAPE])).sample(variance_key)
    spread = (SPREAD_RATE + jnp.sum((coefficients - centre) ** 2, axis=0) / 2) / gammas[:terms]
    rate = gammas[-1] / (NOISE_RATE_RATE + jnp.sum(1 / old.variances))
    variances = (rate + jnp.sum((misfit + LEAST_VARIANCE * counts) * members, axis=0) / 2) / gammas[
        terms:-1
    ]
    likelihood = -((misfit + LEAST_VARIANCE * counts) / variances + counts * jnp.log(variances)) / 2
    return Regression(coefficients, variances, centre, spread, latent), likelihood


def _uncensored(
    key: Array, sums: Sums, old: Regression, groups: Array
) -> tuple[Array, Array, Array]:
    """Draw the censored responses, and add them to each patient's sums."""
    if not len(old.latent):
        return old.latent, sums.cross, sums.squares
    terms, patient = sums.censored_terms, sums.censored_patient
    sd = jnp.sqrt(old.variances)[groups[patient]]
    mean = jnp.sum(terms * old.coefficients[groups[patient]], axis=1)
    quantile = jax.random.uniform(key, mean.shape) * ndtr((sums.censored_at - mean) / sd)
    latent = jnp.minimum(mean + sd * ndtri(jnp.maximum(quantile, 1e-300)), sums.censored_at)
    cross = jnp.asarray(sums.cross).at[patient].add(terms * latent[:, None])
    return latent, cross, jnp.asarray(sums.squares).at[patient].add(latent**2)


def _normal(key: Array, precision: Array, information: Array) -> Array:
    """For each group, a draw from N(precision^-1 information, precision^-1)."""

    def one(parts: tuple[Array, Array, Array]) -> Array:
        root = jnp.linalg.cholesky(parts[0], symmetrize_input=False)
        white = solve_triangular(root, parts[1], lower=True) + parts[2]
        return solve_triangular(root, white, lower=True, trans=1)

    return jax.lax.map(one, (precision, information, jax.random.normal(key, information.shape)))
