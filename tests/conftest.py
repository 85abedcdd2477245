import gc
import shutil
import sys
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import spatial_dtr
from spatial_dtr.cli.main import main

# These share the slow fixtures below, so one process runs them all. Other files go to either.
SHARING_PLANS = "spatial/planning/", "report/", "web/", "core/test_policies.py"

gc.set_threshold(100_000)  # imports and tracing make many objects, and little garbage


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        file = item.path.relative_to(Path(__file__).parent).as_posix()
        shares = file.startswith(SHARING_PLANS) and not item.get_closest_marker("study")
        item.add_marker(pytest.mark.xdist_group("plans" if shares else file))


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def small_country():
    """The zones and the panel of a synthetic country, without the columns that a mix needs."""
    zones, panel = spatial_dtr.demo_data(zones=40, years=9, seed=3)
    return zones.drop(columns=["seasonal", "resistance", "under_five", "treated"]), panel


@pytest.fixture(scope="session")
def small_plan(small_country):
    zones, panel = small_country
    return spatial_dtr.plan(panel, zones, weight_draws=8, synthetic=True)


@pytest.fixture(scope="session")
def small_backtest(small_country):
    zones, panel = small_country
    return spatial_dtr.backtest(panel, zones, synthetic=True)


@pytest.fixture(scope="session")
def sparse_history():
    """What a programme might know of a synthetic country up to 2025, as arguments of `plan`."""
    zones, truth = spatial_dtr.demo_data(zones=16, years=5, seed=3)
    west_to_east = zones.geometry.bounds["minx"].rank(method="first").to_numpy(int)
    zones = zones.assign(province=[f"Province {(rank - 1) // 4}" for rank in west_to_east])
    truth = truth.join(zones.set_index("id")[["province", "population"]], on="zone_id")
    table, rng = truth[["zone_id", "year", "coverage", "population"]], np.random.default_rng(0)
    cases = rng.poisson(0.5 * truth["prevalence"] * truth["population"])
    surveyed = truth[truth["year"] % 2 == 1].rename(columns={"province": "area"})
    means = surveyed.groupby(["area", "year"]).apply(
        lambda rows: np.average(rows["prevalence"], weights=rows["population"])
    )
    surveys = means.reset_index()[["area", "year"]]
    surveys = surveys.assign(tested=900, positive=rng.binomial(900, means))
    one_year = table.assign(prevalence=truth["prevalence"]).query("year == 2023")
    known = {
        "surveys": {"panel": table, "surveys": surveys},
        "cases": {"panel": table.assign(cases=cases)},
        "one year": {"panel": one_year},
    }
    return {name: each | {"zones": zones, "synthetic": True} for name, each in known.items()}


@pytest.fixture(scope="session")
def sparse_country(sparse_history):
    """The same up to 2023. With surveys, coverage is known for a year more."""

    def until(each):
        if "surveys" not in each:
            return each | {"panel": each["panel"].query("year <= 2023")}
        panel, surveys = each["panel"].query("year <= 2024"), each["surveys"].query("year <= 2023")
        return each | {"panel": panel, "surveys": surveys}

    return {name: until(each) for name, each in sparse_history.items()}


@pytest.fixture(scope="session")
def sparse_plan(sparse_country):
    """The plan from "surveys", "cases" or "one year", each made once."""
    return cache(lambda name: spatial_dtr.plan(**sparse_country[name], horizon=3, weight_draws=0))


@pytest.fixture(scope="session")
def small_clinic():
    """Synthetic visits, with a category that has no effect."""
    visits = spatial_dtr.demo_visits(patients=1000, seed=3)
    return visits.assign(site=visits["patient_id"].str[-1].map(lambda digit: "abc"[int(digit) % 3]))


@pytest.fixture(scope="session")
def small_recall(small_clinic):
    return spatial_dtr.learn_recall(small_clinic, covariates="all", weight_draws=8, synthetic=True)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPATIAL_DTR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def small_trial():
    return spatial_dtr.demo_trial(600, seed=3)


@pytest.fixture(scope="session")
def small_rule(small_trial):
    return spatial_dtr.learn_rule(
        small_trial, "treatment", "score", covariates="all", propensity=0.5, synthetic=True
    )


@pytest.fixture(scope="session")
def small_study(small_country, small_plan):
    """The arguments of `plan` for a study in money, which reuse the small plan's fit."""
    zones, panel = small_country
    budget = {"money": round(2.6 * zones["population"].sum(), -4)}
    options = {"horizon": 5, "weight_draws": 4, "synthetic": True, "fit": small_plan.fit}
    pbo = {"pbo": {"effect": 1.2}}
    return {"panel": panel, "zones": zones, "budget": budget, "net_types": pbo, **options}


@pytest.fixture(scope="session")
def small_scenarios(small_study):
    zones = small_study["zones"]
    own = zones[["id"]].assign(coverage=0.75)
    return spatial_dtr.compare_scenarios(
        **small_study,
        scenarios=[
            {"name": "30% cut", "budget": {"scale": 0.7}},
            {"name": "Whole zones", "whole_zones": True, "nets": {"type": ["standard", "pbo"]}},
            {"name": "Fair", "objective": "equity", "min_coverage": 0.3},
            {"name": "Our draft", "own_plan": own},
        ],
        sweeps={"budget_scale": [0, 0.5, 0.9, 1.1, 3], "net_effect": [0.5], "price_scale": [1.5]},
        target={"prevalence": 0.41},
    )


@pytest.fixture(scope="session")
def mix_study(small_study):
    """The arguments of `plan` for three years of every intervention, on the small plan's fit."""
    zones, rng = small_study["zones"], np.random.default_rng(0)
    ranges = {
        "seasonal": (0.35, 0.9),
        "resistance": (0.2, 0.9),
        "under_five": (0.14, 0.2),
        "treated": (0.2, 0.7),
    }
    traits = {name: rng.uniform(*ends, len(zones)).round(3) for name, ends in ranges.items()}
    return {key: small_study[key] for key in ("panel", "fit", "synthetic")} | {
        "zones": zones.assign(**traits),
        "horizon": 3,
        "interventions": ["nets", "irs", "smc", "pmc", "vaccine"],
        "nets": {"type": ["standard", "pbo", "chlorfenapyr"]},
        "budget": {"money": round(3 * int(zones["population"].sum()), -4)},
        "weight_draws": 0,
    }


@pytest.fixture(scope="session")
def small_mix(mix_study):
    return spatial_dtr.plan(**mix_study | {"weight_draws": 4})


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["spatial-dtr", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def altered():
    """A copy of a finished plan with other figures, or another `panel` or `study`."""

    def alter(plan, panel=None, study=None, **figures):
        changed, solution, problem = copy(plan), copy(plan.solution), plan.problem
        places = replace(problem.places, panel=panel or plan.panel)
        vars(solution)["problem"] = replace(problem, places=places, study=study or plan.study)
        if "table" in figures:
            figures["_outcome"] = figures.pop("table"), *plan._outcome[1:]
        if outcomes := figures.get("outcomes"):
            figures["judgement"] = lambda name: plan.judgement(name)._replace(totals=outcomes[name])
        vars(changed).update(figures, solution=solution)
        return changed

    return alter


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)
