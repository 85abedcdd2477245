"""Reading routine counts of cases, and what is known of the share of cases that they hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs.columns import REGISTER_EXCESS, proportions
from spatial_dtr.inputs.lookup import refuse, short_source, source
from spatial_dtr.spatial.panel.columns import PanelTables
from spatial_dtr.spatial.panel.gaps import Unfilled
from spatial_dtr.spatial.panel.observations import Cases, recorded_share
from spatial_dtr.spatial.panel.populations import Populations
from spatial_dtr.spatial.panel.rows import PanelRows

_MOST_CASES = 10  # for each person in a year
# A prevalence is the facilities' positivity if nearly every value is within both of these of it.
_ROUNDED_BY, _ROUNDED_SHARE, _NEARLY_ALL = 0.00501, 0.05, 0.8


class CaseRows(NamedTuple):
    """Arrays [rows]. Each of the `adjustments` is a share of cases that one step keeps."""

    confirmed: np.ndarray
    adjustments: dict[str, np.ndarray]


def read_case_rows(rows: PanelRows, covariates: Sequence[str], notes: list[str]) -> CaseRows | None:
    """The counts, NaN where nobody was tested or no facility reported; None if there are none."""
    if not rows.offers("cases", covariates):
        return None
    confirmed, tests, presumed, suspected = (
        _counts(rows, name) for name in ("cases", "tests", "presumed", "suspected")
    )
    if not (confirmed >= 1).any():
        problem = ", and no row has a whole case. Give the number of cases, not a rate."
        rows.refuse("cases", confirmed > 0, problem)
    remedy = "Correct the counts, and give only confirmed cases."
    rows.refuse("cases", confirmed > tests, f", more than the number of tests. {remedy}")
    rows.refuse("cases", confirmed > suspected, f", more than the number suspected. {remedy}")
    untested = np.where(np.isnan(presumed), np.maximum(suspected - tests, 0), presumed)
    _note_testing(rows, tests, untested, notes)
    adjustments = {
        "testing": np.where(tests > 0, tests, np.nan) / (tests + untested),
        "reporting_rate": _shares(rows, "reporting_rate", notes, REGISTER_EXCESS),
        "care_seeking": _shares(rows, "care_seeking", notes),
    }
    rows.refuse("care_seeking", adjustments["care_seeking"] == 0, _NOBODY_SEEKS_CARE)
    silent = (tests == 0) | (adjustments["reporting_rate"] == 0)
    if (unknown := silent & ~np.isnan(confirmed)).any():
        notes.append(
            phrase(
                "{source}: cases count as missing where there were no tests or no reports "
                "({count:,} of {total:,} rows).",
                **rows.tally(unknown),
            )
        )
    adjustments = {name: np.where(share > 0, share, np.nan) for name, share in adjustments.items()}
    return CaseRows(np.where(silent, np.nan, confirmed), adjustments)


_NOBODY_SEEKS_CARE = ", so no case would be seen. Correct it, or leave it empty if it is not known."


def _counts(rows: PanelRows, name: str) -> np.ndarray:
    if rows.offers(name):
        return rows.counts(name)
    return np.full(len(rows.table), np.nan)


def _shares(rows: PanelRows, name: str, notes: list[str], excess: float = 0) -> np.ndarray:
    if rows.offers(name):
        return rows.proportions(name, notes, excess)
    return np.full(len(rows.table), np.nan)


def _note_testing(
    rows: PanelRows, tests: np.ndarray, untested: np.ndarray, notes: list[str]
) -> None:
    if (
        any(map(rows.offers, ("tests", "presumed", "suspected")))
        and np.isnan(tests + untested).all()
    ):
        notes.append(
            phrase(
                "{source}: cases were not adjusted for testing, which takes both tests and either "
                "presumed or suspected.",
                source=short_source(rows.table),
            )
        )


def refuse_mixed_counts(rows: PanelRows, covariates: Sequence[str]) -> None:
    """Refuse half of a survey's pair of counts that comes with the other half of the clinics'."""
    for survey, clinic, lacking in ("tested", "cases", "positive"), ("positive", "tests", "tested"):
        is_paired = rows.has(lacking) or rows.has("prevalence")
        if rows.offers(survey) and rows.offers(clinic, covariates) and not is_paired:
            raise InputError(
                f"{source(rows.table)} has the columns {survey} and {clinic}. Name facilities' "
                "counts tests and cases, and a household survey's tested and positive."
            )


def refuse_positivity(rows: PanelRows, found: CaseRows, reported: np.ndarray) -> None:
    """Refuse a `reported` prevalence [rows] that was worked out from the facilities' counts."""
    tests = _counts(rows, "tests" if rows.offers("tests") else "tested")
    positivity = found.confirmed / np.where(tests > 0, tests, np.nan)
    compared = (positivity > 0) & (reported > 0)
    tolerance = np.minimum(_ROUNDED_BY, _ROUNDED_SHARE * positivity)
    same = compared & (np.abs(reported - positivity) <= tolerance)
    if same.sum() > max(_NEARLY_ALL * compared.sum(), 2):
        problem = (
            ", and the row's prevalence is that over the number of tests. The share of facilities' "
            "tests that are positive is not prevalence: keep only the columns tests and cases. If "
            "the counts are a household survey's, keep only tested and positive."
        )
        rows.refuse("cases", same, problem)


def require_populations(rows: PanelRows) -> None:
    raise InputError(
        f"{source(rows.table)} gives cases but no populations, so they cannot be turned into "
        "rates. Add a column population to it or to the zones."
    )


def as_cases(
    tables: PanelTables,
    found: CaseRows,
    years: np.ndarray,
    populations: Populations,
    notes: list[str],
) -> Cases:
    """The counts on the grid of zones by `years`, with each year's people."""
    rows, people = tables.rows, populations.projected(years).people.T
    at_risk = people[rows.zone, np.clip(rows.year - years[0], 0, len(years) - 1)]
    problem = f", over {_MOST_CASES} for each person. Check it, and the zone's population."
    rows.refuse("cases", found.confirmed > _MOST_CASES * at_risk, problem)
    confirmed = np.where(people > 0, rows.spread(found.confirmed, years), np.nan)
    span = rows.years_up_to(years)
    adjustments = {
        name: Unfilled(rows.spread(values, span), _from_zones(tables, name, notes))
        for name, values in found.adjustments.items()
    }
    _note_gaps(rows, adjustments, ~np.isnan(confirmed), notes)
    return Cases(confirmed, people, *recorded_share(adjustments, confirmed.shape), adjustments)


def _from_zones(tables: PanelTables, name: str, notes: list[str]) -> np.ndarray:
    column = tables.zone_column(name) if name == "care_seeking" else None
    if tables.zones is None or column is None:
        return np.full(len(tables.rows.ids), np.nan)
    values = proportions(tables.zones, column, notes)
    refuse(tables.zones, column, values == 0, _NOBODY_SEEKS_CARE)
    return values


def _note_gaps(
    rows: PanelRows, adjustments: dict[str, Unfilled], counted: np.ndarray, notes: list[str]
) -> None:
    for name, share in adjustments.items():
        known = ~np.isnan(share.given[:, -counted.shape[1] :])
        known |= (np.isnan(share.given).all(axis=1) & ~np.isnan(share.standing))[:, None]
        if known.any() and (counted & ~known).any():
            notes.append(
                phrase(
                    "{source}: where {column} is not known ({count:,} of {total:,} counts), it "
                    "was interpolated within the zone, or else taken from the other zones.",
                    column=phrase("the share tested") if name == "testing" else name,
                    **rows.tally(~known[counted]),
                )
            )
