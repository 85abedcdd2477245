"""A mix, and a change to it, against MINT's time just to evaluate 8 options in each zone.

python benchmarks/mint_speed.py STUDIES/nigeria/mix.toml MINTE/bin/python

Both are new processes, one after the other, and ours has no compiled programs kept. MINT is asked
for cases alone, at the prevalence and net use that our plan starts from. Its options are no
campaign, three types of net at two levels of use, and standard nets at a third.
"""

import argparse
import os
import subprocess
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from commands import run_command
from mint import PEER, TYPES
from replanning import time_changes

OPTIONS = [("standard", 0.0), ("standard", 0.4), *product(TYPES, (0.6, 0.8))]


def questions(reasons):
    places = {"prevalence": reasons["prevalence_now"], "past_use": reasons["coverage_now"]}
    places = pd.DataFrame(places).clip(0.02, 0.7).assign(resistance=0.5, seasonal=0)
    return places.merge(pd.DataFrame(OPTIONS, columns=["net_type", "use"]), how="cross")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("python", help="of an environment that has minte")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        folder, os.environ["SPATIAL_DTR_CACHE"] = Path(name), name
        ours = run_command("plan", arguments.study, "--out", folder / "plan", quiet=True)
        asked = questions(pd.read_csv(folder / "plan" / "reasons.csv"))
        files = folder / "questions.csv", folder / "answers.csv"
        asked.to_csv(files[0], index=False)
        started = time.perf_counter()
        subprocess.run([arguments.python, "-W", "ignore", PEER, *files], check=True)
        theirs = time.perf_counter() - started
        again = time_changes(arguments.study, folder / "plan" / "fit.nc")
    print(f"Ours: {ours['seconds']} s and {ours['GB']} GB.")
    print(f"MINT: {theirs:.0f} s for {len(asked):,} options. Ratio: {theirs / ours['seconds']:.1f}")
    print(f"Planning again: {again:.2f} s. Ratio: {theirs / again:.0f}")


if __name__ == "__main__":
    main()
