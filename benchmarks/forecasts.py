"""Back-tests on real data. No prior is learned from the country scored.

python benchmarks/forecasts.py countries DATA_FOLDER [--half "held out"] [--horizon 6]
python benchmarks/forecasts.py panels DATA_FOLDER
python benchmarks/forecasts.py malawi DATA_FOLDER STUDIES_FOLDER

Long series are fitted under vague priors. For Malawi's cases the priors are learned again without
it. The studies are those that `programme_data.py` writes.
"""

import argparse
from pathlib import Path

import africa
import jax
import pandas as pd
from scipy.stats import gmean

import spatial_dtr
from spatial_dtr.spatial.model.backtesting.result import scores_by

PANELS = "drc_provinces", "africa_admin1", "burkina_provinces", "ghana_regions"
SHOWN = ["error_ratio", "interval_coverage"]


def countries(data, half, horizon):
    tables, rows = africa.countries(data), {}
    for code in africa.halves(tables)[half]:
        result = spatial_dtr.backtest(**tables[code], horizon=horizon)
        assert result.fit.learned_from is None
        rows[code] = result.scores_by("years_ahead")[SHOWN]
        worst = max(each.max_rhat for each in result.mixing.values())
        print(code, rows[code].round(2).to_numpy().T.tolist(), f"R-hat {worst:.3f}", flush=True)
        jax.clear_caches()
    by_lead = pd.concat(rows).groupby("years_ahead")
    return by_lead.agg({"error_ratio": gmean, "interval_coverage": "mean"})


def panels(data):
    rows = {}
    for name in PANELS:
        edges = data / name / "edges.csv"
        places = {"neighbours": edges} if edges.exists() else {"zones": data / name / "zones.gpkg"}
        study = spatial_dtr.read_study(None, "backtest", panel=data / name / "panel.csv", **places)
        rows[name] = spatial_dtr.backtest(**study).table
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
    if given.command == "malawi":
        table = malawi(given.studies, africa.estimates(given.data, given.estimates))
    elif given.command == "panels":
        table = panels(given.data)
    else:
        table = countries(given.data, given.half, given.horizon)
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
