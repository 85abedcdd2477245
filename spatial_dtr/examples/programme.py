"""What a programme would have recorded of a synthetic country: a few surveys, and its cases."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from spatial_dtr.examples.malaria import demo_data
from spatial_dtr.spatial.model.incidence import POWER, incidence_at

CLUSTER_SIZE, CLUSTER_CORRELATION = 21, 0.05  # which make a design effect of 2
# Of log cases: between districts, between their years, and between the country's years.
DISTRICT_SPREAD, OVERDISPERSION, YEAR_SPREAD = 0.3, 0.2, 0.1
RECORDED, DRIFT = 0.45, 0.06  # the share of cases at first, and its yearly growth


class ProgrammeData(NamedTuple):
    """`truth` is the prevalence by year and `zone_id`, which the tables do not give."""

    zones: pd.DataFrame
    panel: pd.DataFrame
    surveys: pd.DataFrame
    truth: pd.DataFrame


def programme_data(
    zones: int = 515, years: int = 9, seed: int = 0, clusters: int = 24
) -> ProgrammeData:
    """A synthetic country as a programme would know it, from surveys and routine cases.

    Each province has three surveys of `clusters` clusters, and each district has cases in every
    year. The result holds the `zones`, the `panel`, the `surveys` and the `truth` behind them.
    """
    country, table = demo_data(zones, years, seed)
    rng = np.random.default_rng([seed, 1])
    truth = table.pivot(index="year", columns="zone_id", values="prevalence")
    districts = country.set_index("id").loc[truth.columns]
    surveys = [
        {"area": name, "year": year}
        | _survey(truth.loc[year, each.index], each["population"], clusters, rng)
        for year in truth.index[[0, years // 2, -1]]
        for name, each in districts.groupby("province")
    ]
    cases = _cases(truth, districts["population"].to_numpy(), rng).stack().rename("cases")
    panel = table.drop(columns="prevalence").join(cases, ["year", "zone_id"])
    return ProgrammeData(country, panel, pd.DataFrame(surveys).assign(source="synthetic"), truth)


def _survey(
    prevalence: pd.Series, people: pd.Series, clusters: int, rng: np.random.Generator
) -> dict[str, int]:
    """Clusters fall where people live, and each has a prevalence of its own."""
    local, size = rng.choice(prevalence, clusters, p=people / people.sum()), 1 / CLUSTER_CORRELATION
    positive = rng.binomial(CLUSTER_SIZE, rng.beta(local * (size - 1), (1 - local) * (size - 1)))
    return {"tested": clusters * CLUSTER_SIZE, "positive": positive.sum()}


def _cases(truth: pd.DataFrame, people: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    usual, (years, zones) = expit(logit(truth).mean()), truth.shape
    rate = incidence_at(usual) * (truth / usual) ** POWER
    noise = rng.normal(0, DISTRICT_SPREAD, zones) + rng.normal(0, OVERDISPERSION, truth.shape)
    noise += (DRIFT * np.arange(years) + rng.normal(0, YEAR_SPREAD, years))[:, None]
    counts = rng.poisson(people * rate * RECORDED * np.exp(noise))
    return pd.DataFrame(counts, truth.index, truth.columns)
