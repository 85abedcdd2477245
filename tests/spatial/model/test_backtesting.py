import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr.spatial.model.backtesting.origins import choose_origins
from spatial_dtr.spatial.panel import build_panel

ZONES = pd.DataFrame({"id": list("abcd"), "province": list("NNSS"), "population": 1e4})
NEIGHBOURS = pd.DataFrame({"zone_a": list("abc"), "zone_b": list("bcd")})
FORECASTS = ["forecast", "low", "high", "no_change"]


def panel_of(first, last, measure, surveyed=()):
    index = pd.MultiIndex.from_product([ZONES["id"], range(first, last + 1)])
    table = pd.DataFrame(index=index.rename(["zone_id", "year"])).reset_index()
    values = np.random.default_rng(0).uniform(0.1, 0.5, len(table))
    table["coverage"] = values[::-1]
    if measure:
        table[measure] = values if measure == "prevalence" else np.round(1e4 * values)
    rows = [(area, year, 400, 90 + year % 7) for year in surveyed for area in "NS"]
    surveys = pd.DataFrame(rows, columns=["area", "year", "tested", "positive"]) if rows else None
    return build_panel(table, zones=ZONES, neighbours=NEIGHBOURS, surveys=surveys)


@pytest.mark.parametrize(
    ("data", "horizon", "origins"),
    [
        ((2000, 2022, "prevalence"), 3, range(2014, 2020)),
        ((2000, 2022, "prevalence"), 8, range(2009, 2015)),
        ((2013, 2022, "prevalence"), 3, [2018, 2019]),
        ((2019, 2024, "cases"), 2, [2021, 2022]),
        ((2019, 2024, "cases"), 3, [2021]),
        ((2014, 2022, None, [2014, 2019, 2022]), 2, [2017, 2018, 2020]),
    ],
)
def test_origins(data, horizon, origins):
    assert list(choose_origins(panel_of(*data), horizon)) == list(origins)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((2015, 2022, "prevalence"), "6 years to fit.* Give --horizon 2, or add years"),
        ((2022, 2024, "cases"), r"3 years of cases to fit.*\. Add years"),
    ],
)
def test_a_short_panel_is_told_what_it_needs(data, message):
    with pytest.raises(spatial_dtr.InputError, match=message):
        choose_origins(panel_of(*data), 3)


def test_the_horizon_is_the_flags_and_never_the_study_files(tmp_path):
    (tmp_path / "panel.csv").write_text("zone_id,year\na,2020\n")
    study = tmp_path / "study.toml"
    study.write_text("panel = 'panel.csv'\nhorizon = 6")
    assert "horizon" not in spatial_dtr.read_study(study, "backtest")
    assert spatial_dtr.read_study(study, "backtest", horizon=2)["horizon"] == 2
    with pytest.raises(spatial_dtr.InputError, match=r"horizon is 9.* from 1 to 8"):
        spatial_dtr.backtest(**spatial_dtr.read_study(study, "backtest", horizon=9))


def test_nothing_after_an_origin_reaches_its_forecast(small_country, small_backtest, monkeypatch):
    zones, table = small_country
    fitted = []
    monkeypatch.setattr(
        "spatial_dtr.spatial.model.backtesting.run.fit_model",
        lambda past, **_: fitted.append(past) or small_backtest.fit,
    )
    later, gap = table["year"] > 2022, table["year"].isin([2021, 2022]) & (table.index % 3 == 0)
    table = table.assign(temperature=table["temperature"] + np.sin(table.index))
    table.loc[gap, ["coverage", "temperature", "prevalence"]] = np.nan
    changed = table.assign(
        prevalence=table["prevalence"].mask(later, table["prevalence"] / 2),
        temperature=table["temperature"] + 9 * later,
    )
    first, second = (spatial_dtr.backtest(each, zones).table for each in (table, changed))
    pd.testing.assert_frame_equal(first[FORECASTS], second[FORECASTS])
    known = build_panel(table[~later], zones=zones).fingerprint()
    assert [past.fingerprint() for past in fitted] == [known, known]


def test_every_lead_is_reported_with_its_ratio(small_backtest):
    rows = small_backtest.table.query("years_ahead != 2")
    rows = rows.assign(
        forecast=rows["observed"] + 0.01 * rows["years_ahead"], no_change=rows["observed"] - 0.04
    )
    by_lead = replace(small_backtest, table=rows).summary()["by_years_ahead"]
    ratios = {lead: scores["error_ratio"] for lead, scores in by_lead.items()}
    assert ratios == {1: pytest.approx(0.25), 2: None, 3: pytest.approx(0.75)}


@pytest.mark.parametrize(
    ("observed", "low", "held"), [(0.0, 5.1e-6, 1), (0.0, 2e-4, 0), (1e-4, 2e-4, 0)]
)
def test_intervals_are_judged_at_very_low_prevalence(small_backtest, observed, low, held):
    table = small_backtest.table.assign(observed=observed, low=low, high=9e-4)
    assert replace(small_backtest, table=table).summary()["interval_coverage"] == held


@pytest.fixture
def from_2023(sparse_plan, monkeypatch):
    """Back-test from 2023 alone, with the fit of a plan that knew nothing later."""

    def reuse(name, measure):
        def fit_model(past, **_):
            fit.require_same(past, None, None)
            return fit

        fit, module = sparse_plan(name).fit, "spatial_dtr.spatial.model.backtesting.run"
        monkeypatch.setattr(f"{module}.fit_model", fit_model)
        monkeypatch.setattr(f"{module}.choose_origins", lambda *_: {2023: [measure]})

    return reuse


@pytest.mark.study
def test_cases_alone(sparse_history, from_2023, run, tmp_path):
    from_2023("cases", "cases")
    table, zones = (sparse_history["cases"][key] for key in ("panel", "zones"))
    table.to_csv(tmp_path / "panel.csv", index=False)
    zones.to_file(tmp_path / "zones.gpkg")
    files = "--panel", tmp_path / "panel.csv", "--zones", tmp_path / "zones.gpkg"
    code, output, _ = run("backtest", *files, "--horizon", 2, "--out", tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_bytes())
    rate = table.assign(rate=table["cases"] / table["population"])
    rate = rate.pivot(index="zone_id", columns="year", values="rate")
    no_change = rate[[2024, 2025]].sub(rate[2023], axis=0).abs()
    assert code == 0 and summary["mae"] is None and "confirmed cases" in output
    assert summary["cases"]["mae_no_change"] == pytest.approx(no_change.mean(axis=None))
    assert summary["cases"]["mae"] < 0.2 * rate.mean(axis=None)
    assert "error in confirmed cases" in (tmp_path / "out/report.html").read_text("utf-8")


def test_later_cases_people_and_reporting_do_not_reach_a_forecast(sparse_history, from_2023):
    from_2023("cases", "cases")
    known, table = sparse_history["cases"], sparse_history["cases"]["panel"]
    later = table["year"] > 2023
    changed = table.assign(
        cases=table["cases"] * (1 + later),
        population=table["population"] * (1 + 2 * later),
        reporting_rate=np.where(later, 0.5, np.nan),
    )
    first, second = (
        spatial_dtr.backtest(**known | {"panel": each}, horizon=2).table
        for each in (table, changed)
    )
    pd.testing.assert_frame_equal(first[FORECASTS], second[FORECASTS])
    np.testing.assert_allclose(second["observed"], first["observed"] * 2 / 3)


def test_surveys_alone(sparse_history, from_2023, tmp_path):
    from_2023("surveys", "survey")
    result = spatial_dtr.backtest(**sparse_history["surveys"], horizon=2)
    counts = sparse_history["surveys"]["surveys"].pivot(index="area", columns="year")["positive"]
    rows = result.table.set_index("zone_id").sort_index()
    np.testing.assert_allclose(rows[["no_change", "observed"]], counts[[2023, 2025]] / 900)
    sampling_sd = np.sqrt(rows["forecast"] * (1 - rows["forecast"]) / 900)
    assert (rows["high"] - rows["low"] > 2 * 1.64 * sampling_sd).all()
    assert (rows["forecast"] - rows["observed"]).abs().max() < 0.1
    spatial_dtr.write_backtest(result, tmp_path, language="fr")
    assert "échantillonnage" in (tmp_path / "report.html").read_text("utf-8")
