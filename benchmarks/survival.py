"""Treatment rules for a censored time, on synthetic designs with a known truth.

regret    against grf's causal survival forest, in restricted mean survival time
cover     of the 95% intervals, with the outcome model's own rule in place of the networks'
value     the same for the whole of `learn_rule`, which takes far longer

Rows are added to a table in --folder, and those there are not rerun.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from rule_peers import survival_forest

import spatial_dtr
from spatial_dtr.ddrowl.data.people import People
from spatial_dtr.ddrowl.data.treatments import Status, TreatmentData
from spatial_dtr.ddrowl.nuisance.models import cross_fit, truncated
from spatial_dtr.ddrowl.nuisance.scores import EncodedSample, arm_scores
from spatial_dtr.ddrowl.options import RuleOptions
from spatial_dtr.ddrowl.survival.outcome import complete_times
from spatial_dtr.ddrowl.value.estimators import Value
from spatial_dtr.ddrowl.value.intervals import Evidence, surprises_in
from spatial_dtr.examples.survival import SURVIVAL_DESIGNS

PEOPLE, NEW_PEOPLE, POPULATION = 800, 2000, 40_000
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


def own_draw(design, seed):
    """Designs that shared their random numbers would miss the truth together."""
    return design.draw(PEOPLE, [seed, 2 + list(SURVIVAL_DESIGNS.values()).index(design)])


def quick_intervals(design, seed):
    """Each fold is advised by the outcome model of the others, and the truth is for those rules."""
    rng, (x, arm, time, status) = np.random.default_rng(seed), own_draw(design, seed)
    people = People({f"x{n}": column for n, column in enumerate(x.T)})
    data = TreatmentData(people, arm, time, None, [0, 1], 0, False, Status("", ["1"], status))
    options = RuleOptions(horizon=design.horizon)
    data, survival = complete_times(data, options, "time", rng)
    sample = EncodedSample(survival.encoder(people), arm, data.outcome)
    nuisance = cross_fit(sample, 5, None, None, rng)
    propensity, own = truncated(nuisance.propensity, arm), (np.arange(PEOPLE), arm)
    scores = arm_scores(arm, data.outcome, propensity, nuisance.expected)
    residual = data.outcome - nuisance.expected[own]
    evidence = Evidence(scores[None], arm, propensity[own][None], residual[None])

    new, means = population(design)
    new = survival.encoder(People({f"x{n}": column for n, column in enumerate(new.T)}))
    rules = [model.outcome(new).argmax(axis=1) for model in nuisance.models]
    truth = np.mean([means[np.arange(len(means)), each] for each in rules])
    advised, (first, second) = nuisance.expected.argmax(axis=1)[None], means.mean(axis=0)
    targets = {
        "arm 0": ([(1, 0)], first),
        "arm 1": ([(1, 1)], second),
        "difference": ([(1, 1), (-1, 0)], second - first),
        "rule": ([(1, advised)], truth),
        "gain over 0": ([(1, advised), (-1, 0)], truth - first),
        "gain over 1": ([(1, advised), (-1, 1)], truth - second),
    }
    for target, (terms, true) in targets.items():
        yield _row(target, evidence.value_of(terms, surprises_in(residual)), true)
    for n, true in enumerate((first, second)):
        plain = survival.unadjusted[arm == n]
        yield _row("Kaplan-Meier", Value.of(plain.mean(), plain.var() / len(plain)), true)


def full_intervals(design, seed):
    """The truth is the value of the rule that is handed out."""
    x, arm, time, status = own_draw(design, seed)
    table = pd.DataFrame(x).add_prefix("x").assign(arm=arm, time=time, status=status)
    rule = spatial_dtr.learn_rule(
        table, "arm", "time", covariates="all", status="status", horizon=design.horizon, seed=seed
    )
    new, means = population(design)
    advised = rule.policy.decide(new).to_numpy()
    yield _row("rule", rule.value, means[np.arange(len(new)), advised].mean())
    for n in (0, 1):
        yield _row(f"arm {n}", rule.arms[n], means[:, n].mean())


@cache
def population(design):
    new = design.covariates(POPULATION, np.random.default_rng(0))
    return new, design.restricted_means(new)


def _row(target, value, truth):
    covers = value.low <= truth <= value.high
    return {"target": target, "error": value.estimate - truth, "covers": covers, "low": value.low}


def show_cover(rows):
    own = rows[rows["target"] != "Kaplan-Meier"]
    for name in ("covers", "error"):
        means = rows.pivot_table(name, "design", "target", margins=True).iloc[:, :-1]
        print(name, means.round(3).to_string(), sep="\n")
    print(own.groupby("design")["covers"].mean().round(3), f"all {own['covers'].mean():.3f}")


def cover(arguments):
    rows = rows_of(quick_intervals, arguments.designs, arguments, "cover")
    show_cover(rows)
    gains = rows[(rows["design"] == "null") & rows["target"].str.startswith("gain")]
    print(f"false gains: {(gains.groupby('seed')['low'].min() > 0).sum()} of {len(gains) // 2}")


def value(arguments):
    show_cover(rows_of(full_intervals, arguments.designs, arguments, "value"))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (regret, cover, value)}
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
