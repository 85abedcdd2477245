"""Back-tests on real data, each with priors that were learned without the country scored.

python benchmarks/forecasts.py countries DATA_FOLDER [--half "held out"] [--horizon 6]
python benchmarks/forecasts.py panels DATA_FOLDER
python benchmarks/forecasts.py malawi DATA_FOLDER STUDIES_FOLDER

The studies are those that `programme_data.py` writes.
"""

import argparse
from pathlib import Path

import africa
import jax
import pandas as pd
from scipy.stats import gmean

import spatial_dtr
from spatial_dtr.spatial.model.backtesting.result import scores_by

PANELS = {"drc_provinces": "COD", "burkina_provinces": "BFA", "ghana_regions": "GHA"}
SHOWN = ["error_ratio", "interval_coverage"]


def countries(data, found, half, horizon):
    """Each country alone, with the priors of the other half."""
    codes, tables = africa.halves(found)[half], africa.countries(data)
    priors, rows = africa.priors_without(found, codes), {}
    for code in codes:
        result = spatial_dtr.backtest(**tables[code], priors=priors, horizon=horizon)
        rows[code] = result.scores_by("years_ahead")[SHOWN]
        worst = max(each.max_rhat for each in result.mixing.values())
        print(code, rows[code].round(2).to_numpy().T.tolist(), f"R-hat {worst:.3f}", flush=True)
        jax.clear_caches()
    by_lead = pd.concat(rows).groupby("years_ahead")
    return by_lead.agg({"error_ratio": gmean, "interval_coverage": "mean"})


def panels(data, found):
    """The Africa panel is fitted whole, once for each half, and scored on that half."""
    rows = {}
    for name, code in PANELS.items():
        panel = spatial_dtr.read_table(data / name / "panel.csv")
        zones = spatial_dtr.read_zones(data / name / "zones.gpkg")
        priors = africa.priors_without(found, [code])
        rows[name] = spatial_dtr.backtest(panel, zones, priors=priors).table
    panel, edges = (
        spatial_dtr.read_table(data / "africa_admin1" / name) for name in ("panel.csv", "edges.csv")
    )
    halves = []
    for codes in africa.halves(found).values():
        priors = africa.priors_without(found, codes)
        table = spatial_dtr.backtest(panel, neighbours=edges, priors=priors).table
        halves.append(table[table["zone_id"].str[:3].isin(codes)])
    rows["africa_admin1"] = pd.concat(halves)
    table = pd.concat([each.assign(panel=name) for name, each in rows.items()], ignore_index=True)
    scores = scores_by(table, "panel")[SHOWN]
    scores.loc["geometric mean", "error_ratio"] = gmean(scores["error_ratio"])
    return scores


def malawi(studies, found):
    study = spatial_dtr.read_study(studies / "malawi" / "study.toml", "backtest")
    priors = africa.priors_without(found, ["MWI"])
    rows = spatial_dtr.backtest(**study, priors=priors, horizon=2).cases
    return pd.concat([scores_by(rows, column) for column in ("origin", "years_ahead", "measure")])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["countries", "panels", "malawi"])
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", type=Path, nargs="?")
    parser.add_argument("--half", choices=["chosen on", "held out"], default="held out")
    parser.add_argument("--horizon", type=int, default=6)
    parser.add_argument("--estimates", type=Path, default=africa.ESTIMATES)
    given = parser.parse_args()
    found = africa.estimates(given.data, given.estimates)
    if given.command == "countries":
        table = countries(given.data, found, given.half, given.horizon)
    else:
        table = (
            panels(given.data, found) if given.command == "panels" else malawi(given.studies, found)
        )
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
