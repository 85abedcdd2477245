"""Plans on the real panels, with both models.

python benchmarks/real_panels.py DATA_FOLDER [--model extended] [--only NAME]

It times the whole command in a new process, with its peak memory. It includes the DRC's health
zones, with a synthetic panel.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from commands import run_command

import spatial_dtr

PANELS = ["drc_provinces", "africa_admin1", "burkina_provinces", "ghana_regions"]
HEALTH_ZONES = "drc_health_zones"


def input_flags(folder, scratch):
    if folder.name == HEALTH_ZONES:
        panel = spatial_dtr.simulate_panel(spatial_dtr.read_zones(folder / "zones.gpkg"))
        panel.to_csv(scratch / "panel.csv", index=False)
        return ["--zones", folder / "zones.gpkg", "--panel", scratch / "panel.csv", "--synthetic"]
    if (folder / "edges.csv").exists():
        return ["--neighbours", folder / "edges.csv", "--panel", folder / "panel.csv"]
    return ["--zones", folder / "zones.gpkg", "--panel", folder / "panel.csv"]


def run(folder, model):
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        flags = [*input_flags(folder, Path(scratch)), "--model", model, "--out", out]
        row = run_command("plan", *flags)
        summary = json.loads((out / "summary.json").read_bytes())
    row["max_rhat"] = summary["diagnostics"]["max_rhat"]
    return row | {"share_harmful": summary["net_effect"]["share_harmful"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", action="append")
    parser.add_argument("--only", action="append")
    arguments = parser.parse_args()
    names = arguments.only or [*PANELS, HEALTH_ZONES]
    rows = {
        (model, name): run(arguments.data / name, model)
        for name in names
        for model in arguments.model or ["extended", "paper"]
    }
    table = pd.DataFrame(rows).T.sort_index()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
