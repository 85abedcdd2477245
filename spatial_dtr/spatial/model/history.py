"""Turn a panel into the arrays that the model reads."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from spatial_dtr.allocation.neighbours import Neighbours
from spatial_dtr.core.compute import Array
from spatial_dtr.inputs.graph import Graph, scaled
from spatial_dtr.spatial.model.evidence import NetEvidence
from spatial_dtr.spatial.model.incidence import logit_for
from spatial_dtr.spatial.model.learned import LearnedPriors, default_priors
from spatial_dtr.spatial.model.noise import log_determinant_series
from spatial_dtr.spatial.model.priors import Typical
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.panel.observations import Surveys
from spatial_dtr.spatial.panel.rows import interpolate

LEAST_YEARS = 3  # that momentum needs. A shorter history gets unobserved years in front.
# No report is finer than a sample of this many people. That counts only below `RARE`.
RESOLUTION, RARE = 100_000, 0.001
# Zones' shares of an area are known only roughly, so no report of its logit has a smaller error.
# One that claims to have has as much again that lasts.
AREA_ERROR = 0.1
INNER_WEIGHT = 4.0  # of a link within such an area, against one across its border: an assumption
# The share of all cases that the counts are taken to hold, without and with care seeking known.
USUALLY_RECORDED = 0.6, 1.0


class AreaReports(NamedTuple):
    """Arrays are [reports] unless marked."""

    shares: Array  # [areas, zones]
    lasting_variance: Array  # [areas]
    area: Array
    year: Array  # counted from the first
    logit: Array
    error_variance: Array


class CaseCounts(NamedTuple):
    """Arrays are [years, zones]."""

    log_rate: Array  # adjusted cases a person; 0 where there is no count
    observed: Array  # 1 or 0
    error_variance: Array  # of a Poisson count's logarithm
    recorded: Array | float  # the share of all cases that the rate is expected to hold


class History(NamedTuple):
    """A panel as the model sees it. Arrays are [years, zones] unless marked."""

    logit: Array  # gaps filled with a rough guess
    observed: Array  # 1 or 0
    error_variance: Array  # [1, 1] when it is 0 throughout
    coverage: Array
    covariates: Array  # [covariates, years, zones], standardised
    first_level: Array | None  # [zones] each zone's first logit, centred; None if it is unknown
    graph: Neighbours
    log_determinant: Array  # the coefficients of `noise.log_determinant_series`
    typical: Typical
    areas: AreaReports | None
    cases: CaseCounts | None
    interventions: Mapping[str, Array]  # each one's coverage, less the last year's


def history_of(
    panel: Panel,
    evidence: NetEvidence | None = None,
    priors: LearnedPriors | None = None,
    sparse: bool = False,
) -> History:
    """The panel as [years, zones] arrays. If `sparse`, the first levels are left to the fit."""
    added = max(LEAST_YEARS - len(panel.years), 0)

    def by_year(values: np.ndarray) -> np.ndarray:
        return np.pad(values.T, ((added, 0), (0, 0)), "edge")

    graph = model_graph(panel)
    guess, level = by_year(filled_logit(panel)), mean_level(panel)
    variance = zone_variance(panel)
    effect = (evidence or NetEvidence.from_trials(level)).in_logits(level)
    learned = (priors or default_priors(sparse)).at(level)
    covariates = standard_covariates(panel, 0, len(panel.years))
    return History(
        logit=guess,
        observed=np.pad(~np.isnan(panel.logit.T), ((added, 0), (0, 0))).astype(float),
        error_variance=by_year(variance) if variance.any() else np.zeros((1, 1)),
        coverage=by_year(panel.coverage),
        covariates=np.pad(covariates, ((0, 0), (added, 0), (0, 0)), "edge"),
        first_level=None if sparse else guess[0] - guess[0].mean(),
        graph=Neighbours.of(graph.adjacency),
        log_determinant=log_determinant_series(graph),
        typical=Typical(guess.mean(), panel.coverage.mean(), *effect, learned),
        areas=_area_reports(panel, added) or _guess_from_cases(panel, added),
        cases=_case_counts(panel, added),
        interventions={n: by_year(each - each[:, -1:]) for n, each in panel.interventions.items()},
    )


def model_graph(panel: Panel) -> Graph:
    """The neighbours, with stronger links between zones that no data tell apart.

    Otherwise all the contrast between areas would be taken as a sign of as much within them.
    """
    if (surveys := panel.surveys) is None or panel.cases is not None:
        return panel.graph
    _, areas = np.unique(surveys.shares.toarray() > 0, axis=1, return_inverse=True)
    first, second = panel.graph.pairs.T
    unreported = np.isnan(panel.logit).all(axis=1) & (surveys.shares.sum(axis=0) > 0)
    alike = (areas[first] == areas[second]) & unreported[first] & unreported[second]
    return replace(
        panel.graph, weights=scaled(panel.graph.weights * np.where(alike, INNER_WEIGHT, 1))
    )


def is_sparse(panel: Panel) -> bool:
    """Whether zones' own reports are too few to follow their paths."""
    seen = ~np.isnan(panel.logit)
    if not panel.is_indirect:
        seen = seen[seen.any(axis=1)]
    return bool(seen.any(axis=0).sum() < LEAST_YEARS or seen.mean() <= 0.5)


def zone_variance(panel: Panel) -> np.ndarray:
    """[zones, years] the known error of each zone's reported logit."""
    return panel.error_variance + np.nan_to_num(_rarity_variance(panel.logit))


def survey_variance(surveys: Surveys) -> np.ndarray:
    """[surveys] the known error of each area's reported logit."""
    of_several = (surveys.shares > 0).sum(axis=1)[surveys.area] > 1
    known = surveys.error_variance + _rarity_variance(surveys.logit)
    return np.maximum(known, AREA_ERROR**2 * of_several)


def _rarity_variance(logits: np.ndarray) -> np.ndarray:
    """The error that a logit has for being very low, where tiny differences loom large."""
    return np.maximum(1 / expit(logits) - 1 / RARE - 1e-6, 0) / RESOLUTION


def filled_logit(panel: Panel) -> np.ndarray:
    """[zones, years] with gaps interpolated. A zone never observed takes a rough guess."""
    values = interpolate(panel.logit)
    for guess in (_from_surveys, _from_cases):
        if np.isnan(values).any():
            values = np.where(np.isnan(values), interpolate(guess(panel)), values)
    return np.where(np.isnan(values), np.nanmean(values, axis=0), values)


def mean_level(panel: Panel) -> float:
    """The mean prevalence over zones and years."""
    return float(expit(filled_logit(panel)).mean())


def standard_covariates(panel: Panel, first: int, count: int) -> np.ndarray:
    """[covariates, count, zones], each standardised by its own history."""
    result = np.zeros((len(panel.covariates), count, len(panel.ids)))
    for row, name in enumerate(panel.covariates):
        past = panel.columns[name][:, : len(panel.years)]
        result[row] = (panel.values(name, first, count) - past.mean()) / (past.std() or 1)
    return result


def _from_surveys(panel: Panel) -> np.ndarray:
    """[zones, years] the mean logit of the surveys that include a zone; NaN where none does."""
    if (surveys := panel.surveys) is None:
        return np.full(panel.logit.shape, np.nan)
    includes = (surveys.shares[surveys.area] > 0).T.astype(float)
    in_year = (surveys.year[:, None] == panel.years).astype(float)
    count = includes @ in_year
    return (includes @ (in_year * surveys.logit[:, None])) / np.where(count > 0, count, np.nan)


def _from_cases(panel: Panel) -> np.ndarray:
    """[zones, years] the logit that goes with each zone's mean rate; NaN without counts."""
    if (cases := _case_counts(panel, 0)) is None:
        return np.full(panel.logit.shape, np.nan)
    counts = cases.observed.sum(axis=0)
    rate = np.exp(cases.log_rate.sum(axis=0) / np.where(counts > 0, counts, np.nan))
    return np.tile(logit_for(rate / cases.recorded)[0][:, None], len(panel.years))


def _area_reports(panel: Panel, added: int) -> AreaReports | None:
    if (surveys := panel.surveys) is None:
        return None
    shares, variance = surveys.shares.toarray(), survey_variance(surveys)
    year = surveys.year - panel.years[0] + added
    is_raised = (variance == AREA_ERROR**2) & (surveys.error_variance < variance)
    lasting = AREA_ERROR**2 * (np.bincount(surveys.area, is_raised, len(shares)) > 0)
    return AreaReports(shares, lasting, surveys.area, year, surveys.logit, variance)


def _guess_from_cases(panel: Panel, added: int) -> AreaReports | None:
    """Where cases are the only measure, a prior on the country's prevalence in its middle year."""
    if (cases := _case_counts(panel, added)) is None or not np.isnan(panel.logit).all():
        return None
    rate = np.average(np.exp(cases.log_rate), weights=cases.observed) / cases.recorded
    shares, zero = np.full((1, len(panel.ids)), 1 / len(panel.ids)), np.zeros(1, int)
    guess, sd = logit_for(np.array([rate]))
    return AreaReports(shares, np.zeros(1), zero, zero + len(cases.observed) // 2, guess, sd**2)


def _case_counts(panel: Panel, added: int) -> CaseCounts | None:
    if (cases := panel.cases) is None:
        return None
    observed = ~np.isnan(cases.confirmed) & (cases.people > 0)
    count, exposed = np.where(observed, [cases.confirmed + 0.5, cases.people * cases.recorded], 1)
    arrays = np.log(count / exposed), observed.astype(float), 1 / count
    log_rate, seen, variance = (np.pad(each.T, ((added, 0), (0, 0))) for each in arrays)
    return CaseCounts(log_rate, seen, variance, USUALLY_RECORDED[cases.has_care_seeking])
