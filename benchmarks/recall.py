"""Dental recall on synthetic data, scored under the model that made the data.

python benchmarks/recall.py PART [--data-sets 10] [--first-seed 100]

tables  The slides' tables of value and cost, and how often the weights' intervals cover.
gains   The gain claimed and the true gain on the published designs, under the default reward.
nulls   How often a gain is claimed where visits do nothing. --data-sets is of each kind.
large   The whole command at 25,000 patients, beside a checkout given by --other. Idle machine.
clinic  The whole command at 1,000 and 25,000 patients. Run it on an idle machine.
speed   The search beside the published procedure on a NumPy simulator. Likewise.
"""

import argparse
import json
import os
import time
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import jax
import numpy as np
import pandas as pd
from commands import THIS_CHECKOUT, run_command
from scipy.optimize import brentq

import spatial_dtr
from spatial_dtr.core import search
from spatial_dtr.examples import dental
from spatial_dtr.examples.inert import INERT_CLINICS
from spatial_dtr.recall import learning, rollouts
from spatial_dtr.recall.cohorts import CohortSampler
from spatial_dtr.recall.mixture import fit_mixture
from spatial_dtr.recall.options import RecallOptions
from spatial_dtr.recall.rule import fixed_rule
from spatial_dtr.recall.visit_effect import visit_effect
from spatial_dtr.recall.visits import read_visits

DESIGNS = {"single": 0.0, "mixture": 0.25}
OPTIONS = RecallOptions(reward="average")  # the published reward
PUBLISHED = search.Effort(design_points=96, improvement_steps=200, gradient_starts=0)
PUBLISHED_PATIENTS = 20_000
NULL_SIZES = 300, 600, 1000, 3000


def true_cohorts(truth, count, rng):
    visits = rollouts.visits_needed(truth.patients(20_000, rng), 3, 60)
    return [
        rollouts.cohort_of([truth.patients(rollouts.COHORT_SIZE // 2, rng)], visits, rng)
        for _ in range(count)
    ]


def scored(rule, cohorts, goal=OPTIONS.goal):
    value, cost, *_ = rollouts.run(cohorts, rule, goal).mean(axis=0)
    return {"value": value, "cost": cost}


def best_rule(truth, rng):
    """The search under the true model, settled on half a million patients."""
    searcher, cohorts = (
        learning.rule_search(read_visits(truth.visits(5000), covariates="all"), OPTIONS),
        true_cohorts(truth, 128, rng),
    )
    optimum = searcher.learn(cohorts[:32], rng)
    return searcher.rule(searcher.polish(optimum, cohorts), cohorts)


def learned_rule(visits, model, seed):
    """The fit and the search alone, as `learn_recall` runs them."""
    data, rng = read_visits(visits, covariates="all"), np.random.default_rng(seed)
    fit, searcher = fit_mixture(data, model, seed=seed), learning.rule_search(data, OPTIONS)
    cohorts = CohortSampler.of(fit, 3, 60).over_draws(
        learning.COHORTS, np.arange(len(fit.draws)), rng
    )
    return searcher.rule(searcher.learn(cohorts, rng).parameters, cohorts)


def tables(seeds):
    rows, covered = [], []
    for design, share in DESIGNS.items():
        truth, rng = dental.published_design(share), np.random.default_rng(0)
        best, fresh = best_rule(truth, rng), true_cohorts(truth, 48, rng)
        target = best.weights / np.linalg.norm(best.weights)
        print(design, "best weights", target.round(3), flush=True)
        for patients in (1000, 5000):
            for seed in seeds:
                visits = truth.visits(patients, seed)
                result = spatial_dtr.learn_recall(
                    visits,
                    covariates="all",
                    reward="average",
                    seed=seed,
                    weight_draws=40 * (patients == 1000),
                )
                rules = {
                    "always 6": fixed_rule(best, 6),
                    "Gaussian": learned_rule(visits, "gaussian", seed),
                    "mixture": result.policy.rule,
                    "true model": best,
                }
                rows += [
                    {"design": design, "n": patients, "policy": name} | scored(rule, fresh)
                    for name, rule in rules.items()
                ]
                if "weight_low" in result.weights:
                    inside = (result.weights["weight_low"] <= target) & (
                        target <= result.weights["weight_high"]
                    )
                    covered.append(inside.rename(design))
                print(
                    patients, seed, rows[-2], result.weights["weight"].round(3).tolist(), flush=True
                )
    rows = pd.DataFrame(rows)
    for name in ("value", "cost"):
        print(
            name, rows.pivot_table(name, ["design", "n"], "policy", sort=False).round(3), sep="\n"
        )
    ours = rows.query("policy == 'mixture'")
    print(
        "Worst data set:",
        ours.groupby("design")["value"].max().round(3).to_dict(),
        "cost off by",
        (ours["cost"] - 6).abs().max().round(3),
    )
    covered = pd.DataFrame(covered)
    print(
        "90% intervals that cover the best weights, at n = 1,000:",
        covered.groupby(level=0).mean(),
        covered.mean(axis=None),
        sep="\n",
    )


def gains(seeds):
    for design, share in DESIGNS.items():
        truth = dental.published_design(share)
        fresh = true_cohorts(truth, 48, np.random.default_rng(0))
        for seed in seeds:
            result = spatial_dtr.learn_recall(
                truth.visits(1000, seed), covariates="all", seed=seed, weight_draws=0
            )
            rule, goal = result.policy.rule, result.options.goal
            score, fixed = (
                scored(each, fresh, goal)["value"] for each in (rule, fixed_rule(rule, 6))
            )
            print(design, seed, result.gain, f"true gain {fixed - score:.3f}", flush=True)


def nulls(seeds, model="mixture", whole=False):
    """Unless `whole`, skip the fit where the test of visits already rules out any claim."""
    rows = []
    for number, (kind, clinic) in enumerate(INERT_CLINICS.items()):
        options = {"covariates": ["age"], "death": "event=died" if clinic.deaths else None}
        for seed in seeds:
            patients = NULL_SIZES[seed % len(NULL_SIZES)]
            visits = clinic.visits(patients, 1000 * seed + number)
            data = read_visits(visits, None, ["age"], endings=RecallOptions(**options).endings)
            chance = visit_effect(data, data.worst_outcome).chance
            row = {"kind": kind, "patients": patients, "chance": chance, "claimed": False}
            if whole or chance > 0.9:
                result = spatial_dtr.learn_recall(visits, model=model, weight_draws=0, **options)
                row |= {"claimed": result.shows_gain, "gain": result.gain.mean}
                print(row, flush=True)
            rows.append(row)
    rows = pd.DataFrame(rows)
    print(rows.groupby("kind", sort=False).agg({"claimed": "sum", "chance": ["median", "max"]}))
    print(f"A gain was claimed in {rows['claimed'].sum()} of {len(rows)} data sets")


def large(seeds, other=None):
    """Time this checkout and the `other`, and score both rules under the true model."""
    truth = dental.clinic()
    fresh = true_cohorts(truth, 96, np.random.default_rng(0))
    for seed, checkout in product(seeds, filter(None, [THIS_CHECKOUT, other])):
        with TemporaryDirectory() as scratch:
            os.environ["SPATIAL_DTR_CACHE"] = f"{scratch}/cache"  # every run is cold
            file, out = Path(scratch, "visits.csv"), Path(scratch, "out")
            truth.visits(25_000, seed).to_csv(file, index=False)
            options = "--reward", "average", "--covariates", "age,diabetes", "--out", out
            usage = run_command("recall", file, *options, quiet=True, checkout=checkout)
            policies = json.loads((out / "summary.json").read_bytes())["policies"]
            print(seed, checkout, usage, "value", policies["score"]["value"], end="; ")
            print("under the truth", scored(spatial_dtr.load_policy(out).rule, fresh), flush=True)


def clinic(seeds):
    truth = dental.clinic()
    fresh = true_cohorts(truth, 48, np.random.default_rng(0))
    for patients in (1000, 25_000):
        with TemporaryDirectory() as scratch:
            file, out = Path(scratch, "visits.csv"), Path(scratch, "out")
            truth.visits(patients, seeds[0]).to_csv(file, index=False)
            usage = run_command(
                "recall", file, "--covariates", "all", "--reward", "average", "--out", out
            )
            summary, rule = (
                json.loads((out / "summary.json").read_bytes()),
                spatial_dtr.load_policy(out).rule,
            )
        print(f"{patients:,} patients, {summary['visits'] / patients:.2f} visits each:", usage)
        print(
            "  share of zeros",
            summary["checks"]["share_of_zeros"],
            "in",
            summary["groups"],
            "groups",
        )
        print(
            "  under the truth: score",
            scored(rule, fresh),
            "always 6",
            scored(fixed_rule(rule, 6), fresh),
        )


def numpy_value(patients, noise, weights, threshold):
    """The reward and the mean advised interval, vectorised over patients."""
    (centre, sd), (gap_centre, gap_sd), (log_centre, log_sd) = (
        patients.scales.variables[name] for name in ("previous", "gap", "advised")
    )
    b, c = patients.compliance.mean, patients.progression.mean
    fixed = weights[0] * patients.covariates["x1"] + weights[1] * patients.covariates["x2"]
    y, (month, deviation, total, visits, advice, given) = (
        patients.outcome,
        np.zeros((6, len(fixed))),
    )
    for first, second in noise:
        active = month < 60
        if not active.any():
            break
        advised = np.where(fixed + weights[2] * deviation + weights[3] * y > threshold, 3.0, 9.0)
        z, a = (y - centre) / sd, (np.log(advised) - log_centre) / log_sd
        mean = b[()] + b["previous",] * z + (b["advised",] + b["advised", "previous"] * z) * a
        gap = 0.1 + np.exp(np.minimum(mean + patients.compliance.sd * first, np.log(59.9)))
        g = (gap - gap_centre) / gap_sd
        y = (
            c[()]
            + c["previous",] * z
            + (c["gap",] + c["gap", "previous"] * z) * g
            + patients.progression.sd * second
        )
        month, deviation = month + gap, np.log(np.abs(gap - advised) + 1)
        within = month <= 60
        total, visits = total + within * np.maximum(y, 0), visits + within
        advice, given = advice + active * advised, given + active
    return np.mean(total / np.maximum(visits, 1)), np.mean(advice / given)


def published_search(cohorts, template, rng):
    """296 candidates, each with a threshold search on 20,000 patients."""
    fit = cohorts.fit
    parts = [
        fit.patients(rng.integers(len(fit.draws)), part)
        for part in np.split(fit.pick(PUBLISHED_PATIENTS, rng), 100)
    ]
    patients = jax.tree.map(
        lambda *leaves: np.hstack(leaves), *(part._replace(scales=None) for part in parts)
    )
    patients, noise = (
        patients._replace(scales=parts[0].scales),
        rng.standard_normal((cohorts.visits, 2, PUBLISHED_PATIENTS)),
    )

    def solve(weights):
        weights = weights / np.linalg.norm(weights)
        threshold = brentq(
            lambda at: numpy_value(patients, noise, weights, at)[1] - 6, -10, 10, xtol=0.005
        )
        return replace(template, weights=weights, thresholds=np.array([threshold]))

    def value(weights):
        rule = solve(weights)
        return numpy_value(patients, noise, rule.weights, rule.thresholds[0])[0]

    return solve(
        search.minimise(
            search.Objective(value, None, -np.ones(4), np.ones(4)), PUBLISHED, rng
        ).parameters
    )


def speed(seeds):
    truth, rng = dental.published_design(), np.random.default_rng(seeds[0])
    data = read_visits(truth.visits(1000, seeds[0]), covariates="all")
    cohorts, searcher = (
        CohortSampler.of(fit_mixture(data), 3, 60),
        learning.rule_search(data, OPTIONS),
    )

    def ours():
        seen = cohorts.over_draws(learning.COHORTS, np.arange(len(cohorts.fit.draws)), rng)
        return searcher.rule(searcher.learn(seen, rng).parameters, seen)

    rules, seconds = {}, {}
    for name, call in {
        "ours": ours,
        "published": lambda: published_search(cohorts, searcher.template, rng),
    }.items():
        started = time.perf_counter()
        rules[name] = call()
        seconds[name] = time.perf_counter() - started
    fresh = true_cohorts(truth, 96, rng)
    for name, rule in rules.items():
        print(f"{name}: {seconds[name]:.1f} s, under the truth {scored(rule, fresh)}")
    print(f"{seconds['published'] / seconds['ours']:.0f} times faster, compilation included")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (tables, gains, nulls, clinic, speed, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data-sets", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--model", default="mixture", help="for nulls")
    parser.add_argument("--whole", action="store_true", help="for nulls: fit every data set")
    parser.add_argument("--other", type=Path, help="for large: another checkout")
    arguments = parser.parse_args()
    parts["nulls"] = partial(nulls, model=arguments.model, whole=arguments.whole)
    parts["large"] = partial(large, other=arguments.other)
    parts[arguments.part](range(arguments.first_seed, arguments.first_seed + arguments.data_sets))
