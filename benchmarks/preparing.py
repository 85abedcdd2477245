"""Time `prepare` on synthetic DHIS2 exports, and check its totals against a plain sum.

python benchmarks/preparing.py FOLDER [ROWS ...]
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

MONTHS = pd.period_range("2019-01", "2023-12", freq="M").strftime("%Y%m")
ITEMS, AGES = ("Malaria tests done", "Confirmed malaria cases"), ("<5", ">=5")
FACILITIES_IN_A_DISTRICT = 20


def export(rows: int, seed: int = 0) -> pd.DataFrame:
    """About `rows` rows by facility, month, item and age, of which a tenth were never reported."""
    rng = np.random.default_rng(seed)
    facilities = round(rows / (0.9 * len(MONTHS) * len(ITEMS) * len(AGES)))
    reports = pd.MultiIndex.from_product([range(facilities), range(len(MONTHS))]).to_frame(False)
    facility, month = reports.sample(frac=0.9, random_state=seed).to_numpy().T
    usual = rng.lognormal(4, 0.8, facilities)[facility] * (1.5 + np.sin(month * np.pi / 6))
    parts = []
    for age in AGES:
        tests = rng.poisson(usual) + 1
        for item, value in zip(ITEMS, (tests, rng.binomial(tests, 0.4)), strict=True):
            part = {"item": item, "age": age, "facility": facility, "month": month, "value": value}
            parts.append(pd.DataFrame(part))
    table = pd.concat(parts, ignore_index=True)
    names = np.array([f"Clinic {n}" for n in range(facilities)], object)
    districts = [f"Area {n // FACILITIES_IN_A_DISTRICT:04}x" for n in range(facilities)]
    return pd.DataFrame(
        {
            "dataelement": table["item"],
            "period": np.array(MONTHS, object)[table["month"]],
            "orgunitlevel2": np.array(districts, object)[table["facility"]],
            "orgunit": names[table["facility"]],
            "categoryoptioncombo": table["age"],
            "attributeoptioncombo": "default",
            "value": table["value"],
            "storedby": "admin",
            "lastupdated": (
                np.datetime64("2024-01-01T00:00:00") + np.arange(len(table)) // 4
            ).astype(str),
            "comment": "",
            "deleted": "false",
        }
    )


def write_inputs(folder: Path, rows: int) -> None:
    table = export(rows)
    table.to_csv(folder / "export.csv", index=False)
    cases = table[table["dataelement"] == ITEMS[1]]
    truth = cases.groupby(["orgunitlevel2", cases["period"].str[:4]])["value"].sum()
    truth.to_csv(folder / "truth.csv")
    truth.index.levels[0].to_series(name="name").to_csv(folder / "zones.csv", index=False)


def measure(folder: Path) -> dict[str, float]:
    """The command's seconds and memory, and the largest error of a district's yearly cases."""
    command = [sys.executable, "-m", "spatial_dtr", "prepare", "--zones", folder / "zones.csv"]
    command += ["--cases", folder / "export.csv", "--out", folder / "out"]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    panel, truth = pd.read_csv(folder / "out/panel.csv"), pd.read_csv(folder / "truth.csv")
    return {
        "seconds": round(seconds, 1),
        "processor seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "GB": round(usage.ru_maxrss / 1e6, 2),
        "largest error": float(np.abs(panel["cases"] - truth["value"]).max(skipna=False)),
    }


if __name__ == "__main__":
    if sys.argv[1] == "--measure":  # in a process of its own, so that the memory is the command's
        print(json.dumps(measure(Path(sys.argv[2]))))
        sys.exit()
    for size in map(int, sys.argv[2:] or (100_000, 1_000_000)):
        (place := Path(sys.argv[1], str(size))).mkdir(parents=True, exist_ok=True)
        write_inputs(place, size)
        print(f"{size:,} rows: ", end="", flush=True)
        subprocess.run([sys.executable, __file__, "--measure", place], check=True)
