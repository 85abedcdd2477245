"""Weigh the evidence that visits change the outcome at all.

The mixture starts afresh at each visit, so it cannot describe a course that visits only read. In
such a course the next outcome does depend on the gap, since patients drift and regress to the
mean. But the outcome at a fixed later time does not depend on the interval that was set now. So
this compares patients with like histories and different intervals, at the same later time.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, log_ndtr, logsumexp

from spatial_dtr.recall.visits import VisitTable

# What one sd of the interval does to the later outcome, in that one's sds: the prior's scale, and
# the sd of what reading the outcome only at visits can fake, however many patients there are.
LIKELY_EFFECT, LIKELY_BIAS = 0.1, 0.01
LONG_GAP = 0.9  # the quantile of the gaps that counts as long
LEAST_PATIENTS, MOST_VISITS = 30, 100_000


@dataclass(frozen=True)
class VisitEffect:
    """Whether a shorter interval leads to a better outcome, `start` to `end` months later.

    Attributes:
        chance: That it does, for everyone or for some. It is 0.5 before the records are seen.
        z: The effect over its standard error, for everyone. Above 0, shorter is better.
        visits: How many visits were compared.
    """

    chance: float
    z: float
    visits: int
    start: float
    end: float


def visit_effect(visits: VisitTable, death_value: float) -> VisitEffect:
    """Test for everyone, and for the top and bottom thirds of each covariate and of the outcome."""
    start, length, latest = _window(visits)
    stride = -(-len(visits.month) // MOST_VISITS)
    rows = np.flatnonzero(~np.isnan(visits.outcome) & (visits.patient % stride == 0))
    patient, interval = visits.patient[rows], visits.intervals[rows]
    level, dead_level = _without_trend(visits, rows, death_value)
    later = _later_level(visits, rows, level, dead_level, start, length)
    groups = _groups(visits, rows)
    history = np.column_stack([_history(visits, rows), groups])
    used = ~np.isnan(interval) & (visits.month[rows] <= latest)
    if len(np.unique(patient[used & ~np.isnan(later)])) < LEAST_PATIENTS:
        return VisitEffect(0.5, 0.0, 0, start, start + length)
    # Those who are lost get the forecast from their last visit, or else losing the ill would help.
    last = np.searchsorted(patient, patient, "right") - 1
    later = np.where(np.isnan(later), _fitted(history, later)[last], later)
    following = np.where(last > np.arange(len(rows)), np.roll(level, -1), np.nan)

    history, groups, patient = history[used], groups[used], patient[used]
    interval = np.minimum(interval[used], np.quantile(interval[used], 0.98))
    surprise = (interval - _fitted(history, interval)) / max(interval.std(), 1e-3)
    z, z_next = (
        _z_scores(surprise * np.nan_to_num(each - _fitted(history, each)), groups, patient)
        for each in (later[used], following[used])
    )
    # A part of the patients counts only if their next outcome shows the effect too.
    z[1:] = np.minimum(z[1:], z_next[1:])
    # Visits are as likely to help everyone as to help the most ill, or any one of the other parts.
    prior = np.append([1, 1], np.full(len(z) - 2, 1 / (len(z) - 2))) / 3
    factors = _log_bayes_factor(z, surprise**2 @ groups)
    chance = float(expit(logsumexp(factors, b=prior)))
    return VisitEffect(chance, float(z[0]), int(used.sum()), start, start + length)


def _window(visits: VisitTable) -> tuple[float, float, float]:
    """Return when the later time starts, its length, and the latest visit that can be followed.

    It starts after a long gap and lasts for another, so that it does not matter where visits fall
    in it. A third leaves time for the visit that closes it. Short records make do with less.
    """
    start, longest = float(visits.returns["gap"].quantile(LONG_GAP)), float(visits.month.max())
    length = float(np.clip((longest - start) / 2, start / 4, start))
    room = longest - start - length
    return start, length, max(room - start, room / 2)


def _without_trend(
    visits: VisitTable, rows: np.ndarray, death_value: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the outcome [rows] and the value of death [rows], less the usual course over time."""
    outcome, month = visits.outcome[rows], visits.month[rows]
    outcome = outcome.clip(*np.quantile(outcome, [0.005, 0.995]))
    covariates = [values[visits.patient[rows]] for values in visits.covariates.values()]
    terms = [month, month**2, *covariates, *(month * values for values in covariates)]
    trend = _fitted(np.column_stack(terms), outcome)
    return outcome - trend, death_value - trend


def _later_level(
    visits: VisitTable,
    rows: np.ndarray,
    level: np.ndarray,
    dead_level: np.ndarray,
    start: float,
    length: float,
) -> np.ndarray:
    """Return the mean level [rows] over `length` months from `start` months after each visit.

    Each moment takes the level of the visit that follows it: the one before it may have set the
    gap. The result is NaN if the record stops too soon, unless it stops with a death.
    """
    patient, month = visits.patient[rows], visits.month[rows]
    last = np.searchsorted(patient, patient, "right") - 1
    time = month + patient * (month.max() + 1)  # one axis for all patients
    area = np.cumsum(level * np.diff(time, prepend=0))
    ends = visits.ends.iloc[patient]
    died = np.where(ends["kind"] == "death", ends["month"], np.nan)

    def area_until(until: np.ndarray) -> np.ndarray:
        beyond = np.maximum(until - month[last], 0)
        dead = np.maximum(until - died, 0)
        unseen = np.where(beyond > 0, (beyond - dead) * level[last] + dead * dead_level[last], 0)
        return np.interp(time - month + until - beyond, time, area) + unseen

    return (area_until(month + start + length) - area_until(month + start)) / length


def _history(visits: VisitTable, rows: np.ndarray) -> np.ndarray:
    """Return terms [rows, terms] for what was known when each interval was set."""
    covariates, visit = visits.known_at(rows)
    outcome, patient = np.asarray(visit.outcome), visits.patient[rows]
    known = pd.DataFrame({"outcome": outcome, **visit.variables()}).groupby(patient)
    means = known.cumsum().to_numpy() / (known.cumcount().to_numpy()[:, None] + 1)
    knots = np.unique(np.quantile(outcome, [0, 0.1, 0.3, 0.5, 0.7, 0.9]))
    return np.column_stack(
        [
            np.maximum(outcome[:, None] - knots, 0),
            known["outcome"].shift().fillna(pd.Series(outcome)),
            known["outcome"].transform("first"),
            means,
            *(visit.month, visit.month == 0, visit.month * outcome, visit.gap, visit.advised),
            visit.variables()["deviation"],
            *covariates.values(),
            *(outcome * values for values in covariates.values()),
        ]
    )


def _groups(visits: VisitTable, rows: np.ndarray) -> np.ndarray:
    """Return who is in each group [rows, groups]. First come everyone, and the most ill."""
    patient = visits.patient[rows]
    groups = [np.ones(len(rows), bool)]
    for values in (visits.outcome[rows], *(each[patient] for each in visits.covariates.values())):
        low, high = np.quantile(values, [1 / 3, 2 / 3])
        groups += [
            values >= high if high > values.min() else values > high,
            values <= low if low < values.max() else values < low,
        ]
    return np.column_stack(groups)


def _fitted(terms: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Return least-squares predictions [rows], learned where `response` is not NaN."""
    known = ~np.isnan(response)
    centred = (terms - terms[known].mean(axis=0)) / (terms.std(axis=0) + 1e-12)
    seen, mean = centred[known], response[known].mean()
    return mean + centred @ np.linalg.lstsq(seen.T @ seen, (response[known] - mean) @ seen, 1e-9)[0]


def _z_scores(products: np.ndarray, groups: np.ndarray, patient: np.ndarray) -> np.ndarray:
    """Return each group's sum of `products` [rows] over its standard error, by patient."""
    sums = pd.DataFrame(products[:, None] * groups).groupby(patient).sum().to_numpy()
    return sums.sum(axis=0) / (np.linalg.norm(sums, axis=0) + 1e-12)


def _log_bayes_factor(z: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Of a half-normal effect against none, for z ~ N((effect + bias) sqrt(information), 1)."""
    error, effect = 1 + LIKELY_BIAS**2 * information, LIKELY_EFFECT**2 * information
    shrunk = z * np.sqrt(effect / (error * (error + effect)))
    return np.log(2) - np.log1p(effect / error) / 2 + shrunk**2 / 2 + log_ndtr(shrunk)
