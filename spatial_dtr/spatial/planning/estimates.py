"""What a plan takes each zone's prevalence to have been: its reports, or the fit's estimates."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, ndtri

from spatial_dtr.core.evaluation import INTERVAL
from spatial_dtr.core.phrases import phrase
from spatial_dtr.spatial.model.evidence import TRIAL_FALL
from spatial_dtr.spatial.model.fit import Fit
from spatial_dtr.spatial.model.futures import fall_under_nets
from spatial_dtr.spatial.model.history import filled_logit
from spatial_dtr.spatial.model.incidence import POWER
from spatial_dtr.spatial.panel import Panel

RECENT_YEARS = 3
LEAST_STRENGTH, WEAK = 0.05, 0.5  # of past nets, against those in trials


def estimated(panel: Panel, fit: Fit) -> Panel:
    """`panel` with the fit's effect of nets, and its estimates if prevalence was not reported."""
    if fit.model == "extended":
        fall = float(fall_under_nets(fit.dynamics, fit.latest.state).mean())
        panel = replace(panel, net_strength=max(fall / TRIAL_FALL[0], LEAST_STRENGTH))
    if panel.net_strength < WEAK and not fit.has_modelled:
        note = phrase(
            "The data give past nets {percent:.0f}% of the effect that trials found. If the "
            "prevalence is from a model's map, mark it in a column modelled: such maps are no "
            "evidence on nets.",
            percent=100 * panel.net_strength,
        )
        panel = replace(panel, notes=(*panel.notes, note))
    if not panel.is_estimated:
        return panel
    level, rate = fit.latest.case_level, None
    if level is not None:
        rate = np.exp(level + POWER * log_expit(fit.latest.state.logit)).mean(axis=0, dtype=float)
    return replace(panel, estimate=_in_years(panel, fit, fit.logit).T, case_rate=rate)


def _in_years(panel: Panel, fit: Fit, values: np.ndarray) -> np.ndarray:
    """[years, zones] for the panel's years. An earlier model's fit lacks those with only cases."""
    return values[(panel.years - fit.coordinates["year"][0]).clip(0, len(values) - 1)]


def awaits_estimates(panel: Panel) -> bool:
    return panel.is_estimated and panel.estimate is None


def known_logit(panel: Panel) -> np.ndarray:
    """[zones, years] the estimates where the panel has them, or else its reports, without gaps."""
    assert not awaits_estimates(panel)
    return filled_logit(panel) if panel.estimate is None else panel.estimate


def known_prevalence(panel: Panel) -> np.ndarray:
    """[zones, years] the estimates where the panel has them, or else its reports as they are."""
    return panel.prevalence if panel.estimate is None else expit(known_logit(panel))


def latest_prevalence(panel: Panel) -> np.ndarray:
    """[zones] in the panel's last year, without gaps."""
    return expit(known_logit(panel)[:, -1])


def reports_yearly(panel: Panel) -> bool:
    """Whether a policy may count on a new report of each zone's prevalence every year."""
    recent = ~np.isnan(panel.logit[:, -RECENT_YEARS:])
    return not panel.is_estimated and len(panel.years) > 1 and bool(recent.mean() > 0.5)


def last_measured(panel: Panel) -> np.ndarray:
    """[zones] the last year of a report, a count of cases or a survey of its area; 0 if none."""
    is_measured = ~np.isnan(panel.logit)
    if panel.cases is not None:
        is_measured |= ~np.isnan(panel.cases.confirmed)
    last = (is_measured * panel.years).max(axis=1)
    if (surveys := panel.surveys) is not None:
        survey, zone = surveys.shares[surveys.area].nonzero()
        np.maximum.at(last, zone, surveys.year[survey])
    return last


def fitted_history(panel: Panel, fit: Fit) -> pd.DataFrame:
    """By year and zone, the fit's `prevalence`, its 90% interval, and any own `reported` value."""
    mean = _in_years(panel, fit, fit.logit)
    spread = np.nan if fit.logit_sd is None else _in_years(panel, fit, fit.logit_sd)
    low, high = (expit(mean + ndtri(end) * spread).ravel() for end in INTERVAL)
    columns = {
        "zone_id": np.tile(panel.ids, len(panel.years)),
        "name": np.tile(panel.names, len(panel.years)),
        "year": np.repeat(panel.years, len(panel.ids)),
        "prevalence": expit(mean).ravel(),
        "prevalence_low": low,
        "prevalence_high": high,
        "reported": panel.prevalence.T.ravel(),
        "coverage": panel.coverage.T.ravel(),
    }
    return pd.DataFrame(columns)


def latest_interval(panel: Panel, fit: Fit) -> dict[str, np.ndarray]:
    """`prevalence_now_low` and `prevalence_now_high` [zones], if there are such estimates."""
    if panel.estimate is None or fit.logit_sd is None:
        return {}
    latest = fitted_history(panel, fit)[-len(panel.ids) :]
    return {
        f"prevalence_now_{end}": latest[f"prevalence_{end}"].to_numpy() for end in ("low", "high")
    }
