"""Parts of a panel, and its fingerprints."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

ORIGIN = 2019
SHARES = "prevalence", "coverage", "temperature", "reporting_rate", "care_seeking", "irs"


def tables(nets, seed):
    """A panel and surveys with every kind of value, and many gaps."""
    rng = np.random.default_rng(seed)
    table = nets.assign(**{name: rng.uniform(0.1, 0.9, 24) for name in SHARES})
    table = table.assign(cases=rng.integers(0, 900, 24), presumed=rng.integers(0, 900, 24))
    table = table.assign(tests=1000, population=rng.integers(9000, 9900, 24))
    values = table.columns[2:]
    table[values] = table[values].mask(rng.random((24, len(values))) < 0.4)
    first, last = table["year"] == 2018, table["year"] == 2021
    table.loc[first, "population"] = 9000
    table.loc[last, ["coverage", "temperature"]] = rng.random((6, 2))
    table = table.assign(modelled=rng.random(24) < 0.3, precipitation=last * rng.random(24))
    surveys = pd.DataFrame({"area": ["North", "South", "c, d"], "year": [2018, 2020, 2021]})
    return table, surveys.assign(prevalence=rng.random(3), coverage=rng.random(3))


@pytest.mark.parametrize("seed", range(8))
def test_nothing_after_the_origin_reaches_the_past(build, nets, seed):
    ours, others = tables(nets, seed), tables(nets, seed + 100)
    mixed = [
        pd.concat([one[one["year"] <= ORIGIN], other[other["year"] > ORIGIN]])
        for one, other in zip(ours, others, strict=True)
    ]
    first, second = (build(table, surveys=surveys) for table, surveys in (ours, mixed))
    assert not np.allclose(first.coverage[:, :2], second.coverage[:, :2])
    first, second = first.until(ORIGIN), second.until(ORIGIN)
    assert first.fingerprint() == second.fingerprint()
    assert first.covariates == ("temperature",)
    assert first.surveys.names == ("North",)
    assert_array_equal(first.population, second.population)


def test_gaps_at_the_origin_keep_the_last_value(build, nets):
    table = nets.assign(cases=1, reporting_rate=[0.5, None, 0.9, 0.9] * 6)
    table.loc[[1, 4, 5], "coverage"] = None
    whole = build(table)
    past = whole.until(ORIGIN)
    assert_allclose([whole.coverage[0, 1], whole.cases.recorded[0, 1]], [0.13, 0.7])
    assert_allclose([past.coverage[0, 1], past.cases.recorded[0, 1]], [0.1, 0.5])
    assert_allclose(past.coverage[1], np.delete(past.coverage, 1, axis=0).mean(axis=0))
    assert_allclose(past.cases.people, whole.cases.people[:, :2])


def test_zones_left_out_keep_their_share_of_an_area(build, nets):
    surveys = pd.DataFrame({"area": ["South", "North"], "year": [2018, 2019], "prevalence": 0.2})
    whole = build(nets.assign(cases=range(24), temperature=range(24), smc=0.5), surveys=surveys)
    kept = np.array([False, True, True, False, False, True])
    part = whole.of_zones(kept)
    assert list(part.ids) == list(part.names) == list(part.attributes.index) == ["b", "c", "f"]
    assert (part.graph.size, part.graph.pairs.tolist()) == (3, [[0, 1]])
    assert_allclose(part.surveys.shares.toarray(), [[0.3, 0.6, 0]])
    assert (part.surveys.names, part.surveys.area.tolist()) == (("North",), [0])
    assert part.population.tolist() == [30_000, 60_000, 50_000]
    assert part.cases.confirmed[:, 0].tolist() == [4, 8, 20]
    assert part.until(ORIGIN).fingerprint() == whole.until(ORIGIN).of_zones(kept).fingerprint()


def test_the_fingerprint_follows_every_new_kind_of_value(build, nets):
    table = nets.assign(prevalence=np.arange(24) / 100)
    changes = [{}, {"cases": 1}, {"cases": 2}, {"cases": 1, "reporting_rate": 0.5}, {"irs": 0.1}]
    changes += [{"cases": 1, "care_seeking": 0.5}, {"smc": 0.1}, {"modelled": True}]
    changes += [{"prevalence": table["prevalence"].replace(0, 1e-4)}]
    panels = [build(table.assign(**change)) for change in changes]
    survey = pd.DataFrame({"area": ["North"], "year": 2019, "prevalence": 0.2})
    changes = [{}, {"area": "South"}, {"year": 2020}, {"prevalence": 0.3}, {"modelled": True}]
    panels += [build(table, surveys=survey.assign(**change)) for change in changes]
    assert len({panel.fingerprint() for panel in panels}) == len(panels)


def earlier_tables(nets):
    own = np.linspace(0, 0.6, 24)
    middle = nets.assign(prevalence=np.where(nets["year"].isin([2019, 2020]), own, np.nan))
    middle = middle.assign(coverage=nets["coverage"].mask(nets["year"] == 2020), cases=5, irs=0.5)
    return {
        "rare": nets.assign(prevalence=own**8),
        "intervals": nets.assign(prevalence_low=own**8, prevalence_high=own**4),
        "counts": nets.assign(tested=50, positive=range(24), design_effect=3, ages="0-5"),
        "copied": nets.assign(prevalence=[0.412, 0.398, 0.371, 0.344] * 3 + [*own[:12]]),
        "ignored": middle.assign(temperature=range(24), precipitation=[1, 2, 2, 3] * 6),
    }


# From the last release that saved fits in format 1.
FORMAT_1 = {
    "rare": "4c79334452d8a38b29f2620c",
    "intervals": "2691ba9a137d0cd3aeb90bf3",
    "counts": "f6966639571e8fecfdcc55ff",
    "copied": "e47de7b933da5fde7f85624b",
    "ignored": "97735c1a144f4e75a39c0ce6",
}


@pytest.mark.parametrize("name", FORMAT_1)
def test_fits_of_format_1_are_recognised(build, nets, name):
    assert build(earlier_tables(nets)[name]).format_1_fingerprint().startswith(FORMAT_1[name])
