"""Treatment rules for a censored time, on synthetic designs with a known truth.

regret    against grf's causal survival forest, in restricted mean survival time
cover     of the 95% intervals, with the outcome model's own rule in place of the networks'
value     the same for the whole of `learn_rule`, which takes far longer

Rows are added to a table in --folder, and those there are not rerun.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from rule_peers import survival_forest

import spatial_dtr
from spatial_dtr.examples.survival import SURVIVAL_DESIGNS

PEOPLE, NEW_PEOPLE = 800, 2000
FRESH_SEEDS = 1000  # designs are scored on seeds from here, and tried out on those below


def ours(x, arm, time, status, horizon, new, seed):
    model = spatial_dtr.DDROWL(horizon=horizon, random_state=seed)
    return model.fit(x, time, arm, status=status).predict(new)


LEARNERS = {"ours": ours, "grf": survival_forest}


def rows_of(study, designs, arguments, name):
    """Return the rows that `study` gives for each design and seed, or those in its table."""
    table = arguments.folder / f"survival-{name}.csv"
    table.parent.mkdir(parents=True, exist_ok=True)
    rows = pd.read_csv(table, keep_default_na=False).to_dict("records") if table.exists() else []
    done = {(row["design"], row["seed"]) for row in rows}
    seeds = range(arguments.first, arguments.first + arguments.draws)
    for seed in seeds:
        for design in designs:
            if (design, seed) not in done:
                found = study(SURVIVAL_DESIGNS[design], seed)
                rows += [{"design": design, "seed": seed, **row} for row in found]
                pd.DataFrame(rows).to_csv(table, index=False)
    return pd.DataFrame(rows).query("seed in @seeds and design in @designs")


def regret_of(learner):
    def study(design, seed):
        new = design.covariates(NEW_PEOPLE, np.random.default_rng([seed, 1]))
        advice, means = (
            learner(*design.draw(PEOPLE, seed), design.horizon, new, seed),
            design.restricted_means(new),
        )
        yield {"regret": np.mean(means.max(axis=1) - np.where(advice > 0, *means.T[::-1]))}

    return study


def regret(arguments):
    designs = [name for name in arguments.designs if name != "null"]
    rows = pd.concat(
        rows_of(regret_of(LEARNERS[name]), designs, arguments, name).assign(learner=name)
        for name in arguments.learners
    )
    means = rows.pivot_table("regret", "design", "learner", sort=False)
    print(means.round(4))
    if len(means.columns) == 2:
        paired = rows.pivot_table("regret", ["design", "seed"], "learner")
        lead, ratios = paired["grf"] - paired["ours"], means["ours"] / means["grf"]
        print(
            f"ours over grf: {np.exp(np.log(ratios).mean()):.2f} in geometric mean, and "
            f"{ratios.max():.2f} at worst ({ratios.idxmax()}). It is lower by {lead.mean():.4f} "
            f"(error {lead.sem():.4f})"
        )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (regret,)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("study", choices=studies)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument(
        "--designs", nargs="+", choices=SURVIVAL_DESIGNS, default=list(SURVIVAL_DESIGNS)
    )
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--first", type=int, default=FRESH_SEEDS, help="seed")
    parser.add_argument("--folder", type=Path, default=Path("out"))
    arguments = parser.parse_args()
    studies[arguments.study](arguments)
