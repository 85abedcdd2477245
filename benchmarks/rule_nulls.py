"""How often `rule` claims a gain where there is nothing to gain.

python benchmarks/rule_nulls.py [--draws 5]

In each design one arm is best for everyone, or all arms are equal. Each has 500 people and ten
covariates, and runs under the defaults.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

import spatial_dtr

PEOPLE, COLUMNS = 500, 10
KINDS = (
    "no effect",
    "the same effect for all",
    "confounded",
    "rare events",
    "a small arm",
    "skewed",
    "three arms",
    "the ill drop out",
)


def draw(kind, rng):
    x = rng.normal(size=(PEOPLE, COLUMNS))
    health = x[:, 0] + 0.5 * x[:, 1] ** 2 - 0.5 * x[:, 2] * x[:, 3]
    chance = {"confounded": expit(x[:, 0] - x[:, 2]), "a small arm": 0.06}.get(kind, 0.5)
    arm = rng.integers(3, size=PEOPLE) if kind == "three arms" else rng.binomial(1, chance, PEOPLE)
    y = health + rng.normal(size=PEOPLE) + 0.2 * arm * (kind == "the same effect for all")
    if kind in ("rare events", "a small arm"):
        y = rng.binomial(1, expit(2.5 + 0.5 * health))
    elif kind == "skewed":
        y = np.exp(y / 2)
    elif kind == "the ill drop out":
        y = np.where(rng.random(PEOPLE) < expit(-1 - y), np.nan, y)
    return pd.DataFrame(x).add_prefix("x").assign(arm=arm, y=y)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5, help="of each kind")
    draws, total = parser.parse_args().draws, 0
    for number, kind in enumerate(KINDS):
        tables = (draw(kind, np.random.default_rng([number, seed])) for seed in range(draws))
        rules = (spatial_dtr.learn_rule(each, "arm", "y", covariates="all") for each in tables)
        total += (claims := sum(rule.shows_gain for rule in rules))
        print(f"{kind}: a gain is claimed in {claims} of {draws}", flush=True)
    print(f"In all: {total} of {draws * len(KINDS)}")


if __name__ == "__main__":
    main()
