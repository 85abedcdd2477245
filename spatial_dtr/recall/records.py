"""Reduce visits to what the mixture's likelihood needs: each patient's sums of products."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from spatial_dtr.core.compute import Array
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.formula import Product
from spatial_dtr.recall import terms as vocabulary
from spatial_dtr.recall.process import LEAST_GAP, LONGEST_GAP, VariableScales, gap_response
from spatial_dtr.recall.visits import VisitTable

LEAST_RETURNING_PATIENTS = 30
LEAST_SHARE_OF_ZEROS = 0.01
MAX_SUMS = 250_000_000  # 2 GB


class Sums(NamedTuple):
    """One regression of a standardised response y on terms Z, by patient.

    Rows whose response is censored enter `cross` and `squares` at each iteration instead.
    """

    gram: Array  # [patients, pairs] the upper triangle of Z'Z
    cross: Array  # [patients, terms] Z'y
    squares: Array  # [patients] y'y

    censored_terms: Array  # [censored rows, terms]
    censored_patient: Array  # [censored rows]
    censored_at: Array  # []


class Records(NamedTuple):
    """The sufficient statistics of every patient, which are all that the sampler reads."""

    regressions: dict[str, Sums]
    measurements: Array  # [patients, continuous covariates] standardised
    categories: Array  # [patients, levels] indicators of every level of every category
    same_category: Array  # [levels, levels]

    def of_patients(self, chosen: np.ndarray) -> "Records":
        """Return the records of the patients at the sorted positions `chosen`."""

        def part(sums: Sums) -> Sums:
            rows = np.isin(sums.censored_patient, chosen)
            return Sums(
                sums.gram[chosen],
                sums.cross[chosen],
                sums.squares[chosen],
                sums.censored_terms[rows],
                np.searchsorted(chosen, sums.censored_patient[rows]),
                sums.censored_at,
            )

        regressions = {name: part(sums) for name, sums in self.regressions.items()}
        return Records(
            regressions, self.measurements[chosen], self.categories[chosen], self.same_category
        )


@dataclass(frozen=True, eq=False)
class ModelSpecification:
    """The model's form for one data set. `responses` holds each regression's (centre, sd)."""

    terms: Mapping[str, Sequence[Product]]
    responses: Mapping[str, tuple[float, float]]
    scales: VariableScales
    censored: bool
    notes: tuple[str, ...]


def prepare(
    visits: VisitTable, compliance: Sequence[str], progression: Sequence[str]
) -> tuple[ModelSpecification, Records]:
    """Choose the model's form from the data. Return it, and the sufficient statistics.

    `compliance` and `progression` are the terms of those regressions, as the user wrote them.
    """
    returns, notes = visits.returns, list[str]()
    usable = returns.dropna(subset=["previous", "outcome"])
    _require_enough(usable)
    censored, bounds = _outcome_bounds(visits.outcome, notes)
    _note_advice(visits, notes)
    _note_gaps(visits, len(returns) - len(usable), notes)

    # Where no advice was recorded, the actual gap is the action.
    usable = usable.assign(
        advised=usable["advised"].where(
            visits.has_advice & usable["advised"].notna(), usable["gap"]
        )
    )
    changing = {
        "previous": usable["previous"],
        "gap": usable["gap"],
        "advised": np.log(usable["advised"]),
    }
    spreads = {
        name: _centre_and_sd(values) for name, values in (visits.covariates | changing).items()
    }
    scales = VariableScales(spreads, bounds)

    def terms(
        written: Sequence[str], default: Sequence[str], allowed: Sequence[str]
    ) -> list[Product]:
        return [(), *vocabulary.expand(written, default, allowed, visits.coding)]

    first = pd.DataFrame(
        {"patient": np.arange(len(visits.ids)), "outcome": visits.first_outcome()}
    ).dropna()
    regressions = {
        "baseline": (terms(["covariates"], (), ()), first, first["outcome"]),
        "progression": (
            terms(progression, vocabulary.PROGRESSION, ("previous", "gap", "advised")),
            usable,
            usable["outcome"],
        ),
    }
    compliance_terms = terms(compliance, vocabulary.COMPLIANCE, ("previous", "advised"))
    if visits.has_advice:
        advised = returns.dropna(subset=["previous", "advised"])
        regressions["compliance"] = (
            compliance_terms,
            advised,
            gap_response(advised["gap"].to_numpy()),
        )
    chosen = {name: each[0] for name, each in regressions.items()}
    _require_room(len(visits.ids), chosen)
    responses = {name: _centre_and_sd(each[2]) for name, each in regressions.items()}
    sums = {
        name: _sums(
            visits,
            scales,
            chosen[name],
            rows,
            np.asarray(response),
            responses[name],
            censored and name != "compliance",
        )
        for name, (_, rows, response) in regressions.items()
    }
    specification = ModelSpecification(chosen, responses, scales, censored, tuple(notes))
    return specification, Records(sums, *_baseline_covariates(visits, scales))


def _require_enough(usable: pd.DataFrame) -> None:
    if (count := usable["patient"].nunique()) < LEAST_RETURNING_PATIENTS:
        raise InputError(
            f"Only {count} patients have outcomes at two visits in a row, and a fit needs "
            f"{LEAST_RETURNING_PATIENTS}. Add patients, or check that patient_id repeats."
        )
    if usable["outcome"].nunique() < 3 or usable["outcome"].max() <= 0:
        raise InputError(
            "The outcome must be a measure on which lower is better, with values above 0 and at "
            "least three different ones. Give one such as the share of unhealthy sites."
        )
    if usable["gap"].std() < 1e-6:
        raise InputError(
            "Every gap between visits is the same, so the effect of the interval cannot be learned."
        )


def _outcome_bounds(outcome: np.ndarray, notes: list[str]) -> tuple[bool, tuple[float, float]]:
    """Return whether zeros are censored, and the range that simulated outcomes are kept in."""
    known = outcome[~np.isnan(outcome)]
    low, high, zeros = known.min(), known.max(), np.mean(known == 0)
    censored = bool(low == 0 and zeros >= LEAST_SHARE_OF_ZEROS)
    if censored:
        notes.append(
            f"{zeros:.0%} of outcomes are exactly 0, so they are modelled as a latent outcome "
            "censored at 0."
        )
    if low < 0:
        notes.append("Some outcomes are below 0. The rewards count those as 0.")
    # Otherwise the bounds are loose: they only stop a small group's equation from running away.
    least = 0.0 if low >= 0 else 2 * low - high
    return censored, (float(least), 1.0 if low >= 0 and high <= 1 else float(2 * high - low))


def _note_advice(visits: VisitTable, notes: list[str]) -> None:
    unadvised = visits.returns["advised"].isna()
    if not visits.has_advice:
        reason = (
            "No advised interval was recorded"
            if unadvised.all()
            else "The recorded advice is too rare or too uniform to learn from"
        )
        notes.append(
            f"{reason}, so the actual gap is treated as the action: the results assume that "
            "patients return exactly when they are asked to."
        )
    elif unadvised.any():
        notes.append(
            f"No advised interval was recorded before {unadvised.sum():,} of {len(unadvised):,} "
            "returns. There the actual gap is treated as the action, and compliance is learned "
            "from the rest."
        )


def _note_gaps(visits: VisitTable, unusable: int, notes: list[str]) -> None:
    if missing := np.isnan(visits.outcome).sum():
        notes.append(
            f"The outcome is missing at {missing:,} visits, so {unusable:,} returns say nothing "
            "about progression."
        )
    extreme = (~visits.returns["gap"].between(2 * LEAST_GAP, LONGEST_GAP)).sum()
    if extreme and visits.has_advice:
        notes.append(
            f"{extreme:,} gaps are under {2 * LEAST_GAP:g} or over {LONGEST_GAP:g} months. For "
            "compliance they count as that limit."
        )


def _require_room(patients: int, terms: Mapping[str, Sequence[Product]]) -> None:
    if patients * sum(len(each) ** 2 / 2 for each in terms.values()) > MAX_SUMS:
        raise InputError(
            f"{patients:,} patients with {len(terms['progression'])} terms would need over 2 GB. "
            "Use fewer covariates, or a sample of the patients."
        )


def _sums(
    visits: VisitTable,
    scales: VariableScales,
    terms: Sequence[Product],
    rows: pd.DataFrame,
    response: np.ndarray,
    spread: tuple[float, float],
    censored: bool,
) -> Sums:
    patient = rows["patient"].to_numpy()
    variables = {name: values[patient] for name, values in visits.covariates.items()}
    variables |= {name: rows[name].to_numpy() for name in vocabulary.CHANGING if name in rows}
    design = vocabulary.design(terms, scales.standardised(variables), len(rows))
    by_patient = sparse.csr_array(
        (np.ones(len(rows)), (patient, np.arange(len(rows)))), shape=(len(visits.ids), len(rows))
    )
    hidden, (centre, sd) = censored & (response == 0), spread
    seen = np.where(hidden, 0.0, (response - centre) / sd)
    gram = np.hstack(
        [by_patient @ (design[:, [first]] * design[:, first:]) for first in range(len(terms))]
    )
    cross, squares = by_patient @ (design * seen[:, None]), by_patient @ seen**2
    return Sums(
        gram,
        cross,
        squares,
        design[hidden],
        patient[hidden],
        np.array(-centre / sd),
    )


def _baseline_covariates(
    visits: VisitTable, scales: VariableScales
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the `measurements`, `categories` and `same_category` of `Records`."""
    standard, none = scales.standardised(visits.covariates), np.zeros((len(visits.ids), 0))
    measurements, categories, membership = [none], [none], list[int]()
    for number, covariate in enumerate(visits.coding):
        if not (covariate.levels or covariate.binary):
            measurements.append(np.asarray(standard[covariate.column])[:, None])
            continue
        levels = np.column_stack([visits.covariates[name] for name in covariate.variables])
        levels = (levels - levels.min(axis=0)) / np.ptp(levels, axis=0)
        categories += [levels, 1 - levels.sum(axis=1, keepdims=True)]
        membership += [number] * (levels.shape[1] + 1)
    return (
        np.hstack(measurements),
        np.hstack(categories),
        np.equal.outer(membership, membership).astype(float),
    )


def _centre_and_sd(values: Array | pd.Series) -> tuple[float, float]:
    sd = float(np.std(values))
    return float(np.mean(values)), sd if sd > 1e-12 else 1.0
