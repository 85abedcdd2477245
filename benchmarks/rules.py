"""Treatment rules against other learners, on synthetic designs with a known truth.

regret    each learner on each design. Rows are added to --table, and those there are not rerun
dense     the same, on designs whose effect draws on many covariates at once
value     bias, cover and false claims of the reported value
large     time and regret at 100,000 people and 100 covariates
"""

import argparse
import resource
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from rule_peers import FORESTS, PEERS
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor

import spatial_dtr
from spatial_dtr.examples.dense_trials import DENSE_DESIGNS
from spatial_dtr.examples.trials import DESIGNS, TrialDesign

COLUMNS = ["design", "learner", "seed", "regret", "seconds"]
NEW_PEOPLE = 5000
FRESH_SEEDS = 1000  # the dense designs are scored on seeds from here, and tuned on those below


def ours(x, arm, outcome, new, seed, **options):
    return spatial_dtr.DDROWL(random_state=seed, **options).fit(x, outcome, arm).predict(new)


LEARNERS = {"mlp": ours, "dkl": partial(ours, network="dkl"), **PEERS}


def trial(design, learner, people, seed, **options):
    new = design.covariates(NEW_PEOPLE, np.random.default_rng([seed, 1]))
    data = design.draw(people, seed)
    started = time.perf_counter()
    advice = LEARNERS[learner](*data, new, seed, **options)
    return design.regret(new, advice), time.perf_counter() - started


def regret(arguments):
    compare(DESIGNS, FORESTS, range(arguments.draws), arguments)


def dense(arguments):
    compare(DENSE_DESIGNS, PEERS, range(FRESH_SEEDS, FRESH_SEEDS + arguments.draws), arguments)


def compare(designs, peers, seeds, arguments):
    table = arguments.table
    table.parent.mkdir(parents=True, exist_ok=True)
    if not table.exists():
        table.write_text(",".join(COLUMNS) + "\n")
    done = set(pd.read_csv(table)[COLUMNS[:3]].itertuples(index=False, name=None))
    for seed in seeds:
        for name, design in designs.items():
            for learner in arguments.learners or ["mlp", "dkl", *peers]:
                if (name, learner, seed) not in done:
                    row = name, learner, seed, *trial(design, learner, design.people, seed)
                    with table.open("a") as file:
                        print(*row, sep=",", file=file)
    rows = pd.read_csv(table)
    rows = rows[rows["design"].isin(designs) & rows["seed"].isin(seeds)]
    means = rows.pivot_table("regret", "design", "learner", sort=False)
    best = means.filter(peers).min(axis=1)
    print(means.round(4), rows.groupby("learner")["seconds"].median().round(1), sep="\n")
    for learner in means.columns.difference(list(PEERS)):
        ratios = means[learner] / best
        print(
            f"{learner} over the best peer: {np.exp(np.log(ratios).mean()):.2f} in geometric "
            f"mean, and {ratios.max():.2f} at worst ({ratios.idxmax()})"
        )


def value(arguments):
    """The truth is the value of the rule that is handed out, on 200,000 new people."""
    confounded = TrialDesign(
        lambda x: 2 * x[0] + x[1] ** 2, lambda x: 0.8 * x[1], 5, lambda x: expit(2 * x[0])
    )
    cases = {
        "wrong propensity": (confounded, {"propensity_model": DummyClassifier()}),
        "wrong outcome model": (confounded, {"outcome_model": DummyRegressor()}),
        "no effect": (replace(confounded, contrast=lambda x: 0 * x[0]), {}),
    }
    new = confounded.covariates(200_000, np.random.default_rng(0))
    for name in arguments.cases or cases:
        (design, options), rows = cases[name], []
        for seed in range(1, arguments.draws + 1):
            x, arm, outcome = design.draw(600, seed)
            table = pd.DataFrame(x).add_prefix("x").assign(arm=arm, y=outcome)
            rule = spatial_dtr.learn_rule(table, "arm", "y", covariates="all", seed=seed, **options)
            truth = design.value(new, rule.policy.decide(new).to_numpy())
            covers = rule.value.low <= truth <= rule.value.high
            rows.append((rule.value.estimate - truth, covers, rule.shows_gain))
        errors, covers, claims = np.array(rows).T
        print(
            f"{name}: bias {errors.mean():.3f} (error {errors.std() / len(errors) ** 0.5:.3f}), "
            f"cover {covers.mean():.0%}, claims a gain in {claims.mean():.0%}",
            flush=True,
        )


def large(arguments):
    design = replace(DESIGNS[arguments.design], columns=100)
    for learner in arguments.learners or ["mlp", "dkl", *FORESTS]:
        options = {"n_estimators": arguments.trees} if "Forest" in learner else {}
        lost, seconds = trial(design, learner, 100_000, 0, **options)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{learner}: regret {lost:.5f}, {seconds:.1f} s, peak {peak:.1f} GB", flush=True)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (regret, dense, value, large)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("study", choices=studies)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS)
    parser.add_argument("--cases", nargs="+", help="of the value study")
    parser.add_argument("--trees", type=int, default=100, help="of EconML, in the large study")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--design", choices=DESIGNS, default="circle")
    parser.add_argument("--table", type=Path, default=Path("out/rules.csv"))
    arguments = parser.parse_args()
    studies[arguments.study](arguments)
