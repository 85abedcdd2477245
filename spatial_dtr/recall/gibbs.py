"""Blocked Gibbs sampling of the Dirichlet-process mixture, as a NumPyro kernel.

Every update is conjugate. With responses and terms standardised, the priors are:

    weights       truncated stick-breaking, with concentration ~ Gamma(1, 1)
    coefficients  N(centre, spread) in each group; centre ~ N(0, 9), spread ~ InvGamma(1, 0.001)
    variances     InvGamma(3, rate) in each group; rate ~ Gamma(1, 0.1)
    measurements  N(group mean, Sigma); group mean ~ N(0, I), Sigma^-1 ~ Wishart(d + 2, I)
    categories    Dirichlet(2) in each group
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import logsumexp, ndtr, ndtri
from numpyro.infer.mcmc import MCMCKernel

from spatial_dtr.core.compute import Array
from spatial_dtr.recall.noise import RandomStock, with_noise
from spatial_dtr.recall.records import Records, Sums

CENTRE_VARIANCE = 9.0
SPREAD_SHAPE, SPREAD_RATE = 1.0, 0.001
NOISE_SHAPE, NOISE_RATE_RATE, LEAST_VARIANCE = 3.0, 0.1, 1e-6
CATEGORY_COUNT = 2.0


class RegressionState(NamedTuple):
    """The parameters of one regression in every group, and its imputed censored responses."""

    coefficients: Array  # [groups, terms]
    variances: Array  # [groups]
    spread: Array  # [terms] the variance of coefficients between groups
    latent: Array  # [censored rows]


class GibbsState(NamedTuple):
    """Everything that one sweep updates."""

    regressions: dict[str, RegressionState]
    precision: Array  # of the measurements within a group
    concentration: Array
    log_weights: Array  # [groups]
    groups: Array  # [patients]
    log_likelihood: Array  # with the groups summed out
    worth: Array  # [groups] how far the log likelihood would fall without each group
    key: Array


class MixtureGibbs(MCMCKernel):
    """Takes `Records` as its one model argument, and a `GibbsState` as its initial parameters."""

    sample_field = "log_likelihood"

    def init(
        self,
        rng_key: Array,
        num_warmup: int,
        init_params: GibbsState,
        model_args: Any,
        model_kwargs: Any,
    ) -> GibbsState:
        return init_params._replace(key=rng_key)

    def sample(
        self, state: GibbsState, model_args: tuple[Records], model_kwargs: Any
    ) -> GibbsState:
        key, next_key = jax.random.split(state.key)
        return with_noise(partial(_sweep, model_args[0], state), key)._replace(key=next_key)


def _sweep(records: Records, state: GibbsState, noise: RandomStock) -> GibbsState:
    """Update every parameter given the groups, and then each patient's group."""
    size = len(state.log_weights)
    members = jax.nn.one_hot(state.groups, size, dtype=state.log_weights.dtype)
    counts = members.sum(axis=0)
    log_weights, concentration = _weights(noise, counts, state.concentration)
    joint, precision = _measurements(noise, records.measurements, members, state.precision)
    joint += log_weights + _categories(noise, records, members)
    regressions = {}
    for name, sums in records.regressions.items():
        regressions[name], likelihood = _regression(
            noise, sums, state.regressions[name], state.groups, 1.0 * (counts > 0)
        )
        joint += likelihood

    highest = joint.max(axis=1, keepdims=True)
    odds = jnp.exp(jnp.maximum(joint - highest, -100))
    cumulative = odds @ jnp.triu(jnp.ones((size, size)))
    total = cumulative[:, -1:]
    groups = jnp.sum(
        cumulative < total * noise.uniform(len(joint), 1), axis=1, dtype=state.groups.dtype
    )
    without = jnp.log(jnp.maximum(1 - odds / total, 1e-15).astype(jnp.float32)).sum(axis=0)
    worth = len(joint) * jnp.log(jnp.maximum(-jnp.expm1(log_weights), 1e-15)) - without
    log_likelihood = jnp.sum(highest + jnp.log(total))
    return GibbsState(
        regressions, precision, concentration, log_weights, groups, log_likelihood, worth, state.key
    )


def initial_state(records: Records, groups: np.ndarray, size: int) -> GibbsState:
    """Return a state with patients in `groups` [patients], and room for `size` groups."""

    def start(sums: Sums) -> RegressionState:
        terms = sums.cross.shape[1]
        latent = np.full(len(sums.censored_patient), sums.censored_at)
        return RegressionState(np.zeros((size, terms)), np.full(size, 0.3), np.ones(terms), latent)

    regressions = {name: start(sums) for name, sums in records.regressions.items()}
    precision, zeros = np.eye(records.measurements.shape[1]), np.zeros(size)
    return GibbsState(
        regressions,
        precision,
        np.ones(()),
        zeros,
        groups.astype(np.int32),
        np.zeros(()),
        zeros,
        np.zeros(2, np.uint32),
    )


def _weights(noise: RandomStock, counts: Array, concentration: Array) -> tuple[Array, Array]:
    """Draw the groups' log weights [groups] and the concentration, given `counts` [groups]."""
    later = (counts.sum() - jnp.cumsum(counts))[:-1]
    # Beta draws as logs of gammas: with a small concentration, one less the stick underflows.
    parts = noise.log_gamma(jnp.stack([1 + counts[:-1], concentration + later]))
    taken, left = parts - logsumexp(parts, axis=0)
    log_weights = jnp.append(taken, 0.0) + jnp.append(0.0, jnp.cumsum(left))
    return log_weights, noise.gamma(jnp.array(float(len(counts)))) / (1 - left.sum())


def _measurements(
    noise: RandomStock, values: Array, members: Array, precision: Array
) -> tuple[Array, Array]:
    """Update the continuous covariates' model.

    Return the log likelihood [patients, groups], and the new precision.
    """
    patients, size = values.shape
    if not size:
        return jnp.zeros_like(members), precision
    counts, totals = members.sum(axis=0), members.T @ values
    means = _normal(noise, counts[:, None, None] * precision + jnp.eye(size), totals @ precision)
    residuals = values - members @ means
    rate = jnp.eye(size) + residuals.T @ residuals
    # Bartlett's factor of a Wishart draw.
    diagonal = jnp.sqrt(2 * noise.gamma((size + 2.0 + patients - jnp.arange(size)) / 2))
    standard = jnp.tril(noise.normal(size, size), -1) + jnp.diag(diagonal)
    root = jnp.linalg.cholesky(jnp.linalg.inv(rate)) @ standard
    white, centres = values @ root, means @ root
    distance = (
        jnp.sum(white**2, axis=1, keepdims=True)
        - 2 * white @ centres.T
        + jnp.sum(centres**2, axis=1)
    )
    return jnp.log(jnp.diag(root)).sum() - distance / 2, root @ root.T


def _categories(noise: RandomStock, records: Records, members: Array) -> Array | float:
    """Draw each group's shares of the levels. Return the log likelihood [patients, groups]."""
    if not records.categories.shape[1]:
        return 0.0
    shares = noise.gamma(CATEGORY_COUNT + members.T @ records.categories)
    return records.categories @ jnp.log(shares / (shares @ records.same_category)).T


def _regression(
    noise: RandomStock, sums: Sums, old: RegressionState, groups: Array, occupied: Array
) -> tuple[RegressionState, Array]:
    """Update one regression. Return it, and its log likelihood [patients, groups]."""
    terms = old.coefficients.shape[1]
    rows, columns = np.triu_indices(terms)
    position = np.zeros((terms, terms), int)
    position[rows, columns] = position[columns, rows] = np.arange(len(rows))

    latent, cross, squares = _uncensored(noise, sums, old, groups)
    centre, spread, rate = _base_measure(noise, old, occupied)
    # An empty group's variance was integrated out above, so variances are drawn first.
    counts = sums.gram[:, :1]  # the first term is the intercept
    squares += LEAST_VARIANCE * counts[:, 0]
    gram, information, total_squares = (
        jax.ops.segment_sum(each, groups, len(old.variances))
        for each in (sums.gram, cross, squares)
    )

    def pairs(coefficients: Array) -> Array:
        return coefficients[:, rows] * coefficients[:, columns] * np.where(rows == columns, 1, 2)

    misfit = total_squares + jnp.sum(gram * pairs(old.coefficients), axis=1)
    misfit -= 2 * jnp.sum(information * old.coefficients, axis=1)
    variances = (rate + misfit / 2) / noise.gamma(NOISE_SHAPE + gram[:, 0] / 2)
    precision = gram[:, position] / variances[:, None, None] + jnp.diag(1 / spread)
    coefficients = _normal(noise, precision, information / variances[:, None] + centre / spread)

    misfits = squares[:, None] - 2 * cross @ coefficients.T + sums.gram @ pairs(coefficients).T
    likelihood = -(misfits * (1 / variances) + counts * jnp.log(variances)) / 2
    return RegressionState(coefficients, variances, spread, latent), likelihood


def _base_measure(
    noise: RandomStock, old: RegressionState, occupied: Array
) -> tuple[Array, Array, Array]:
    """Draw the prior's centre, spread and rate of variances, given the `occupied` groups."""
    count, terms = occupied.sum(), len(old.spread)
    precision = count / old.spread + 1 / CENTRE_VARIANCE
    centre = occupied @ old.coefficients / old.spread / precision + noise.normal(terms) / jnp.sqrt(
        precision
    )
    gammas = noise.gamma(
        jnp.append(jnp.full(terms, SPREAD_SHAPE + count / 2), 1 + count * NOISE_SHAPE)
    )
    spread = (SPREAD_RATE + occupied @ (old.coefficients - centre) ** 2 / 2) / gammas[:-1]
    return centre, spread, gammas[-1] / (NOISE_RATE_RATE + occupied @ (1 / old.variances))


def _uncensored(
    noise: RandomStock, sums: Sums, old: RegressionState, groups: Array
) -> tuple[Array, Array, Array]:
    """Draw the censored responses. Return them, and `cross` and `squares` with them added."""
    if not len(old.latent):
        return old.latent, sums.cross, sums.squares
    terms, patient = sums.censored_terms, sums.censored_patient
    sd = jnp.sqrt(old.variances)[groups[patient]]
    mean = jnp.sum(terms * old.coefficients[groups[patient]], axis=1)
    # In 32 bits these two functions are six times as fast, and still far finer than the noise.
    limit, chance = (
        jnp.float32(each) for each in ((sums.censored_at - mean) / sd, noise.uniform(len(mean)))
    )
    standard = ndtri(jnp.maximum(chance * ndtr(limit), 1e-30))
    latent = jnp.minimum(mean + sd * standard, sums.censored_at)
    cross = jnp.asarray(sums.cross).at[patient].add(terms * latent[:, None])
    return latent, cross, jnp.asarray(sums.squares).at[patient].add(latent**2)


def _normal(noise: RandomStock, precision: Array, information: Array) -> Array:
    """Draw [groups, size] from N(precision^-1 information, precision^-1) in each group."""

    def one(parts: tuple[Array, Array, Array]) -> Array:
        root = jnp.linalg.cholesky(parts[0], symmetrize_input=False)
        white = solve_triangular(root, parts[1], lower=True) + parts[2]
        return solve_triangular(root, white, lower=True, trans=1)

    return jax.lax.map(one, (precision, information, noise.normal(*information.shape)))
