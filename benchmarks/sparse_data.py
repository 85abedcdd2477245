"""Fits to surveys and cases: their accuracy in simulation, and evidence counted once.

python benchmarks/sparse_data.py accuracy [--zones 200] [--seeds 100 101 ...]
python benchmarks/sparse_data.py spread DATA_FOLDER STUDIES_FOLDER
python benchmarks/sparse_data.py countries DATA_FOLDER

`countries` plans each country of the Africa panel from the command line.
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from commands import run_command

import spatial_dtr


def accuracy(zones, seeds):
    """Over every district, in the years of the three surveys."""
    from spatial_dtr.spatial.planning.estimates import fitted_history

    rows = {}
    for seed in seeds:
        data = spatial_dtr.programme_data(zones, seed=seed)
        planner = spatial_dtr.Planner(data.panel, data.zones, surveys=data.surveys)
        table = fitted_history(planner.panel_for(planner.study), planner.fit)
        table = table.join(data.truth.stack().rename("truth"), ["year", "zone_id"])
        table["area"] = table["zone_id"].map(data.zones.set_index("id")["province"])
        is_held = table["truth"].between(table["prevalence_low"], table["prevalence_high"])
        surveyed = table.assign(is_held=is_held).merge(data.surveys, on=["area", "year"])
        copied = surveyed["positive"] / surveyed["tested"]
        rows[seed] = {
            "covered": surveyed["is_held"].mean(),
            "covered in all years": is_held.mean(),
            "error": (surveyed["prevalence"] - surveyed["truth"]).abs().mean(),
            "error of copying": (copied - surveyed["truth"]).abs().mean(),
        }
        print(
            seed, {name: round(float(value), 3) for name, value in rows[seed].items()}, flush=True
        )
    return pd.DataFrame(rows).T.agg(["mean", "sem"])


def spread(data, studies):
    """The three-year fall in prevalence under full use, from the same values at two scales."""
    from spatial_dtr.spatial.model.effects import Estimate

    provinces = {name: data / "drc_provinces" / name for name in ("panel.csv", "zones.gpkg")}
    files = {"panel": provinces["panel.csv"], "zones": provinces["zones.gpkg"]}
    planners = {
        "26 provinces": spatial_dtr.Planner(**spatial_dtr.read_study(None, **files)),
        "519 zones": spatial_dtr.Planner(**spatial_dtr.read_study(studies / "drc" / "copied.toml")),
    }
    effects = {name: each.futures_for(each.study).net_effect for name, each in planners.items()}
    table = pd.DataFrame({name: asdict(Estimate.of(e.posterior)) for name, e in effects.items()}).T
    return table.assign(width=table["high"] - table["low"])


def countries(data):
    import africa

    rows = {}
    for code, tables in africa.countries(data).items():
        with TemporaryDirectory() as scratch:
            flags = ["--out", Path(scratch, "out")]
            for name, table in tables.items():
                table.to_csv(Path(scratch, f"{name}.csv"), index=False)
                flags += [f"--{name}", Path(scratch, f"{name}.csv")]
            row = run_command("plan", *flags, quiet=True)
            summary = json.loads(Path(scratch, "out", "summary.json").read_bytes())
        rows[code] = row | summary["diagnostics"]
        print(code, rows[code], flush=True)
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["accuracy", "spread", "countries"])
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--zones", type=int)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 110))
    given = parser.parse_args()
    commands = {
        "accuracy": lambda: accuracy(given.zones or 200, given.seeds),
        "spread": lambda: spread(*given.folders),
        "countries": lambda: countries(*given.folders),
    }
    print(commands[given.command]().to_string())


if __name__ == "__main__":
    main()
