"""Fit a model to a panel."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from spatial_dtr.core.compute import with_serial_blas
from spatial_dtr.core.errors import ConvergenceError, InputError
from spatial_dtr.core.kept import kept
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.spatial.model import net_terms, own_share
from spatial_dtr.spatial.model.damping import damped
from spatial_dtr.spatial.model.endemic import FREE_LOGIT, among_all, endemic_zones, with_free_zones
from spatial_dtr.spatial.model.evidence import NetEvidence
from spatial_dtr.spatial.model.fit import Fit
from spatial_dtr.spatial.model.history import (
    LEAST_YEARS,
    History,
    history_of,
    is_sparse,
    mean_level,
)
from spatial_dtr.spatial.model.learned import LearnedPriors, shipped_priors, vague_priors
from spatial_dtr.spatial.model.options import MAX_DRAWS, Model
from spatial_dtr.spatial.model.priors import MODELS, Prior, extended_for_sparse_data
from spatial_dtr.spatial.panel import Panel

if TYPE_CHECKING:
    from spatial_dtr.spatial.model.sampling.sampler import Samples

VAGUE_SHARE = 3  # one in so many of the draws allowed are tried under vague priors


@dataclass(frozen=True)
class _Run:
    evidence: NetEvidence
    priors: LearnedPriors | None
    seed: int
    max_draws: int
    progress: Progress

    def sample(self, panel: Panel, prior: Prior) -> tuple[History, Samples]:
        history = history_of(panel, self.evidence, self.priors, prior is extended_for_sparse_data)
        inputs = prior, history, self.seed, self.max_draws

        def attempt() -> Samples | ConvergenceError:
            from spatial_dtr.spatial.model.sampling.sampler import sample  # loads BlackJAX

            try:
                return sample(*inputs, self.progress)
            except ConvergenceError as error:
                return error

        found = kept("draws", inputs, attempt)
        if isinstance(found, ConvergenceError):
            raise found
        return history, found

    def sample_extended(self, panel: Panel) -> tuple[History, Samples, LearnedPriors]:
        """Also the priors used. If vague ones leave the dynamics unsettled, learned ones follow."""
        if self.priors is None and not is_sparse(panel):
            first = replace(self, priors=vague_priors(), max_draws=self.max_draws // VAGUE_SHARE)
            with suppress(ConvergenceError):
                return first.sample_extended(panel)
        prior = extended_for_sparse_data if is_sparse(panel) else MODELS["extended"]
        priors = self.priors or shipped_priors()
        return *replace(self, priors=priors).sample(panel, prior), priors


@with_serial_blas
def fit_model(
    panel: Panel,
    model: Model = "extended",
    *,
    evidence: NetEvidence | None = None,
    priors: LearnedPriors | None = None,
    seed: int = 0,
    max_draws: int = MAX_DRAWS,
    progress: Progress = silent,
) -> Fit:
    """Sample the posterior until the chains have mixed.

    Raises:
        ConvergenceError: They have not after `max_draws` draws over all chains.
    """
    if model not in MODELS:
        raise InputError(f"There is no model {model!r}. Choose {' or '.join(MODELS)}.")
    if model == "paper" and (evidence or priors):
        raise InputError(
            "The paper model has vague priors. Leave out --net-prior and --priors, or use the "
            "default model."
        )
    fitted = _as_published(panel) if model == "paper" else panel
    endemic = np.ones(len(panel.ids), bool) if model == "paper" else endemic_zones(panel)
    fitted = fitted if endemic.all() else fitted.of_zones(endemic)
    evidence = evidence or NetEvidence.from_trials(mean_level(fitted))
    run = _Run(evidence, priors, seed, max_draws, progress)
    if model == "paper":
        fit = _plain_fit(panel, model, evidence, *run.sample(fitted, MODELS[model]))
        unread = panel.is_indirect or bool(panel.interventions) or net_terms.has_modelled(panel)
        return replace(fit, has_unread=unread)

    history, samples, priors = run.sample_extended(fitted)
    fit = _plain_fit(panel, model, evidence, history, samples)
    shares = {
        "prevalence": own_share.of_prevalence(fit.logit[-1], samples.error_sd[-1]),
        "trend": own_share.of_trend(samples.sites),
        "dynamics": own_share.of_dynamics(samples.sites),
        "net_effect": own_share.of_net_effect(samples.sites, history.typical),
    }
    fit = replace(fit, priors=priors, own_share=shares)
    if net_terms.has_modelled(fitted):
        fit = _with_measured_effect(fit, fitted, history, run)
    rng = np.random.default_rng([seed, 2])
    latest = net_terms.with_uncertain_coverage(fit.dynamics, fit.latest, fitted, rng)
    latest = damped(latest, None if is_sparse(fitted) else samples.shocks)
    assert fit.logit_sd is not None
    return replace(
        fit,
        latest=with_free_zones(fit.dynamics, latest, endemic),
        logit=among_all(fit.logit, endemic, FREE_LOGIT),
        logit_sd=among_all(fit.logit_sd, endemic, 0.0),
        shocks=among_all(fit.shocks, endemic, fit.shocks.mean(axis=1, keepdims=True)),
    )


def _as_published(panel: Panel) -> Panel:
    """The zones' own prevalence alone, clipped as the published model has it."""
    if (years := (~np.isnan(panel.published_logit)).any(axis=0).sum()) < LEAST_YEARS:
        raise InputError(
            f"The paper model needs the zones' own prevalence in at least {LEAST_YEARS} years, and "
            f"the panel has it in {years}. Leave out --model paper to use the default model."
        )
    own = replace(panel, logit=panel.published_logit, error_variance=panel.published_variance)
    return replace(own, surveys=None, cases=None, interventions={})


def _plain_fit(
    panel: Panel, model: Model, evidence: NetEvidence, history: History, samples: Samples
) -> Fit:
    """The draws as they were sampled, without any years that were put in front of the panel's."""
    _, parameters, latest = samples.draws
    coverage = np.broadcast_to(np.float32(history.coverage[-1]), latest.zone_effect.shape)
    added = len(history.logit) - len(panel.years)
    return Fit(
        model=model,
        evidence=evidence,
        dynamics=parameters.dynamics,
        latest=latest._replace(state=latest.state._replace(coverage=coverage)),
        logit=np.asarray(history.logit + samples.error)[added:],
        shocks=samples.shocks[added:],
        mixing=samples.mixing,
        fingerprint=panel.fingerprint(),
        coordinates={
            "zone": list(panel.ids),
            "year": panel.years.tolist(),
            "covariate": list(panel.covariates),
        },
        logit_sd=samples.error_sd[added:],
        reporting=parameters.reporting,
        other_falls=parameters.other_falls,
    )


def _with_measured_effect(fit: Fit, panel: Panel, history: History, run: _Run) -> Fit:
    """A map that was made from net use is no evidence on nets: their effect comes from the rest."""
    mixing, share = fit.mixing, 0.0
    if (measured := net_terms.without_modelled(panel)) is None:
        donor = net_terms.prior_draws(history, fit.draws, run.seed)
    else:
        other, samples, _ = run.sample_extended(measured)
        donor = samples.draws.parameters.dynamics
        share = own_share.of_net_effect(samples.sites, other.typical)
        mixing = max(mixing, samples.mixing, key=lambda each: each.shortfall)
    dynamics, latest = net_terms.with_effect_of(donor, fit.dynamics, fit.latest, history)
    shares = {**(fit.own_share or {}), "net_effect": share}
    return replace(
        fit, dynamics=dynamics, latest=latest, mixing=mixing, own_share=shares, has_modelled=True
    )
