"""The terms of the likelihood: zones' reports, surveys of areas, and routine cases.

Each takes the true logits [years, zones], and gives a log density up to a constant.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular

from spatial_dtr.core.compute import Array
from spatial_dtr.spatial.model.history import AreaReports, CaseCounts, History
from spatial_dtr.spatial.model.incidence import POWER, SATURATION, incidence_at
from spatial_dtr.spatial.model.priors import log_normal

LEVEL_SPREAD = 1.5  # of the country's log rate about the curve: surveys, not cases, fix the level
DRIFT_SPREAD = 0.1  # of the steady yearly change in the share of cases that is recorded
# A forecast starts halfway between the last fitted rate and the mean of so many, since the fit
# takes a region's passing swings partly for lasting change.
RECENT_YEARS = 4


class Reporting(NamedTuple):
    """How counts of cases depart from what prevalence implies. The spreads are of logarithms."""

    overdispersion: Array  # from zone to zone and year to year, beyond Poisson's
    zone_spread: Array  # of each zone's lasting level
    year_spread: Array  # of a good or bad year for the whole country
    drift_spread: Array  # of the yearly steps by which the country's reporting wanders
    steepness: Array  # of the curve between places, against the published one


def sample_reporting() -> Reporting:
    return Reporting(
        log_normal("overdispersion", 0.15, 0.7),
        log_normal("case_zone_spread", 0.35, 0.4),
        # In WHO's series that rest on routine counts, log cases differ by about 0.4 between years.
        log_normal("case_year_spread", 0.3, 0.3),
        log_normal("case_drift_spread", 0.05, 0.5),
        log_normal("case_steepness", 1.0, 0.3),
    )


def log_likelihood(
    noise: Array | float, reporting: Reporting | None, history: History, error: Array
) -> tuple[Array, Array | None]:
    """Of every observation, if the true logits are `history.logit + error`, and any case levels."""
    logit, case_level = history.logit + error, None
    total = _normal(error, noise**2 + history.error_variance, history.observed)
    if history.areas is not None:
        total += of_areas(noise, history.areas, logit)
    if history.cases is not None and reporting is not None:
        density, case_level = of_cases(reporting, history.cases, history.logit, logit)
        total += density
    return total, case_level


def of_areas(noise: Array | float, areas: AreaReports, logit: Array) -> Array:
    """A survey observes its people's mean prevalence. Areas' lasting errors are integrated out."""
    mean = (jax.nn.sigmoid(logit) @ areas.shares.T)[areas.year, areas.area]
    misfit = areas.logit - jnp.log(mean / (1 - mean))
    variance = noise**2 + areas.error_variance
    total, pull = jax.ops.segment_sum(
        jnp.array([1 / variance, misfit / variance]).T, areas.area, len(areas.shares)
    ).T
    inflation = 1 + areas.lasting_variance * total
    lasting = jnp.sum(areas.lasting_variance * pull**2 / inflation - jnp.log(inflation))
    return _normal(misfit, variance, 1.0) + 0.5 * lasting


def area_precisions(noise: Array | float, areas: AreaReports, years: int) -> Array:
    """[areas, years, years] what the surveys say of each area's logits."""
    weight = jnp.zeros((len(areas.shares), years))
    weight = weight.at[areas.area, areas.year].add(1 / (noise**2 + areas.error_variance))
    lasting = areas.lasting_variance / (1 + areas.lasting_variance * weight.sum(axis=1))
    return weight[..., None] * (jnp.eye(years) - (lasting[:, None] * weight)[:, None])


def of_cases(
    reporting: Reporting, cases: CaseCounts, guess: Array, logit: Array
) -> tuple[Array, Array]:
    """The density of the log rates, with the zones' levels and the country's course integrated out.

    Also returns the log rate that each zone's forecast starts from, less `POWER` times its last
    log prevalence. `guess` is `History.logit`.
    """
    expected = _expected_log_rate(reporting, cases, guess, logit)
    misfit = cases.log_rate - expected

    variance = reporting.overdispersion**2 + cases.error_variance
    weight = cases.observed / variance
    zone_precision = reporting.zone_spread**-2 + weight.sum(axis=0)
    zone_level = (weight * misfit).sum(axis=0) / zone_precision
    density = _normal(misfit, variance, cases.observed) + 0.5 * jnp.sum(
        zone_precision * zone_level**2 - jnp.log(zone_precision * reporting.zone_spread**2)
    )

    lasting, passing = _country_terms(reporting, len(logit))
    terms = jnp.hstack([lasting, passing])
    information = jnp.diag(weight.sum(axis=1)) - (weight / zone_precision) @ weight.T
    root = jnp.linalg.cholesky(jnp.eye(terms.shape[1]) + terms.T @ information @ terms)
    pull = terms.T @ (weight * (misfit - zone_level)).sum(axis=1)
    whitened = solve_triangular(root, pull, lower=True)
    density += 0.5 * whitened @ whitened - jnp.log(jnp.diag(root)).sum()

    sizes = solve_triangular(root, whitened, lower=True, trans=1)
    zone_level -= (terms @ sizes) @ weight / zone_precision
    latest = (
        (expected[-1] + expected[-RECENT_YEARS:].mean(axis=0)) / 2
        + zone_level
        + lasting[-1] @ sizes[: lasting.shape[1]]
    )
    return density, latest - POWER * jax.nn.log_sigmoid(logit[-1])


def case_precisions(
    reporting: Reporting, cases: CaseCounts, guess: Array, logit: Array, squares: Array
) -> Array:
    """[patterns, years, years] what cases say of patterns with those `squares` [patterns, zones].

    The first pattern is the whole country's. This is for the sampler, so it need not be exact.
    """
    years, zones = cases.observed.shape
    counted, prevalence = cases.observed.max(axis=1), jax.nn.sigmoid(logit.mean(axis=0))
    weight = (cases.observed / (reporting.overdispersion**2 + cases.error_variance)).mean(axis=1)
    of_zone = jnp.diag(weight) - jnp.outer(weight, weight) / (
        reporting.zone_spread**-2 + weight.sum()
    )
    terms = jnp.hstack(_country_terms(reporting, years))
    of_all = jnp.linalg.solve(jnp.eye(years) + zones * of_zone @ terms @ terms.T, of_zone)
    precision = jnp.where((jnp.arange(len(squares)) == 0)[:, None, None], of_all, of_zone)

    slopes = jnp.array([_sensitivity(guess), (1 - prevalence) / (1 + SATURATION * prevalence)])
    within, between = jnp.sqrt(slopes**2 @ squares.T + 1e-30)[..., None, None]
    mean = jnp.outer(jnp.ones(years), counted / counted.sum())
    response = within * (jnp.eye(years) - mean) + reporting.steepness * between * mean
    return response.mT @ precision @ response


def _country_terms(reporting: Reporting, years: int) -> tuple[Array, Array]:
    """[years, terms] what standard normal terms add to every zone: those that last, and not."""
    ago = jnp.arange(years)[::-1, None]
    steps = reporting.drift_spread * (ago > jnp.arange(years - 1))
    lasting = jnp.hstack([jnp.full((years, 1), LEVEL_SPREAD), DRIFT_SPREAD * ago, steps])
    return lasting, reporting.year_spread * jnp.eye(years)


def _expected_log_rate(
    reporting: Reporting, cases: CaseCounts, guess: Array, logit: Array
) -> Array:
    """[years, zones] before the zones' levels and the country's course.

    What all zones have above the guess moves all their cases alike, just as a drift would. Were it
    to follow the curves' bends, those would pass for evidence on the country's trend.
    """
    share = cases.observed.max(axis=1) / cases.observed.max(axis=1).sum()
    common = (logit - guess).mean(axis=1, keepdims=True)
    usual, usual_common = share @ (logit - common), share @ common
    typical, own, moved = (
        jnp.log(incidence_at(jax.nn.sigmoid(each)))
        for each in (guess.mean(), usual, guess.mean() + usual_common)
    )
    sensitivity = _sensitivity(guess)
    within = sensitivity * (logit - common - usual) + sensitivity.mean() * (common - usual_common)
    return jnp.log(cases.recorded) + moved + reporting.steepness * (own - typical) + within


def _sensitivity(guess: Array) -> Array:
    """[zones] the change in log cases for a change of 1 in the logit, at the guessed level.

    If it followed the true level, a fit could explain outlying counts by extreme prevalences.
    """
    return POWER * jax.nn.sigmoid(-guess.mean(axis=0))


def _normal(misfit: Array, variance: Array, observed: Array | float) -> Array:
    return -0.5 * jnp.sum(observed * (misfit**2 * (1 / variance) + jnp.log(variance)))
