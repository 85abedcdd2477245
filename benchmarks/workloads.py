"""What `run.py` times: each command, the same work in Python, and how good the answer is.

Inputs are synthetic. They and the results are in the working folder.
"""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import spatial_dtr

SIZES = {"small": 0.05, "usual": 1, "tenfold": 10, "continental": 50_000 / 520}
ZONES, PATIENTS, PEOPLE = 520, 2500, 2500  # the usual sizes
DATA = "--zones zones.gpkg --panel panel.csv --synthetic"


class Workload(NamedTuple):
    inputs: Callable[[float, int], None]
    command: str
    function: Callable[[], None]
    quality: Callable[[], str] = lambda: "written"


def country(scale, seed):
    zones, panel = spatial_dtr.demo_data(round(ZONES * scale), seed=seed)
    zones.to_file("zones.gpkg")
    panel.to_csv("panel.csv", index=False)
    for column in ("prevalence", "coverage"):
        panel.pivot(index="zone_id", columns="year", values=column).to_csv(f"{column}.csv")
    Path("study.toml").write_text(
        'zones = "zones.gpkg"\npanel = "panel.csv"\nsynthetic = true\nhorizon = 3\n'
        f"budget.money = {zones['population'].sum()}\nsweeps.budget_scale = [0.5, 0.7, 1.2]\n"
    )
    Path("mix.toml").write_text(
        'zones = "zones.gpkg"\npanel = "panel.csv"\nsynthetic = true\nhorizon = 3\n'
        f"budget.money = {3 * zones['population'].sum()}\n"
        'interventions = ["nets", "irs", "smc", "pmc", "vaccine"]\n'
        'nets.type = ["standard", "pbo", "chlorfenapyr"]\n'
    )


def programme(scale, seed):
    """A country that is known only by its districts' cases, and by surveys of its provinces."""
    zones, panel, surveys, _ = spatial_dtr.programme_data(round(ZONES * scale), seed=seed)
    zones.to_file("districts.gpkg")
    panel.to_csv("cases.csv", index=False)
    surveys.to_csv("surveys.csv", index=False)
    common = 'zones = "districts.gpkg"\npanel = "cases.csv"\nsynthetic = true\n'
    Path("cases.toml").write_text(common)
    Path("surveys.toml").write_text(f'{common}surveys = "surveys.csv"\n')


def clinic(scale, seed):
    spatial_dtr.demo_visits(max(round(PATIENTS * scale), 250), seed).to_csv(
        "visits.csv", index=False
    )


def trial(scale, seed):
    spatial_dtr.demo_trial(max(round(PEOPLE * scale), 250), seed).to_csv("trial.csv", index=False)


def survival_trial(scale, seed):
    table = spatial_dtr.demo_survival(max(round(PEOPLE * scale), 250), seed)
    table.to_csv("survival.csv", index=False)


def tables():
    return spatial_dtr.read_table("panel.csv"), spatial_dtr.read_zones("zones.gpkg")


def plan():
    spatial_dtr.write_plan(spatial_dtr.plan(*tables(), synthetic=True), "plan")


def plan_with_fit():
    fit = spatial_dtr.load_fit("plan/fit.nc")
    spatial_dtr.write_plan(spatial_dtr.plan(*tables(), fit=fit, synthetic=True), "again")


def plan_study(name):
    spatial_dtr.write_plan(spatial_dtr.plan(**spatial_dtr.read_study(f"{name}.toml")), name)


@cache
def planner():
    return spatial_dtr.Planner(**spatial_dtr.read_study("mix.toml")), iter([1.0, 0.7])


def plan_again():
    """The first call fits the model, and the second only plans for another budget."""
    kept, scales = planner()
    return kept.plan(budget={"scale": next(scales)}).table


def backtest():
    spatial_dtr.write_backtest(spatial_dtr.backtest(*tables(), synthetic=True), "backtest")


def scenarios():
    result = spatial_dtr.compare_scenarios(**spatial_dtr.read_study("study.toml", "scenarios"))
    spatial_dtr.write_scenarios(result, "scenarios")


def apply():
    spatial_dtr.load_policy("plan").decide(spatial_dtr.read_table("panel.csv"))


def prepare():
    result = spatial_dtr.prepare(
        zones="zones.gpkg", prevalence="prevalence.csv", nets="coverage.csv"
    )
    spatial_dtr.write_prepared(result, "prepare")


def draw_map():
    spatial_dtr.draw_map(*tables(), "prevalence", "map.html")


def recall():
    result = spatial_dtr.learn_recall(
        spatial_dtr.read_table("visits.csv"), covariates="all", synthetic=True
    )
    spatial_dtr.write_recall(result, "recall")


def rule():
    table = spatial_dtr.read_table("trial.csv")
    spatial_dtr.write_rule(
        spatial_dtr.learn_rule(table, "treatment", "score", covariates="all", synthetic=True),
        "rule",
    )


def survival():
    table, options = spatial_dtr.read_table("survival.csv"), {"covariates": "all", "status": "died"}
    result = spatial_dtr.learn_rule(table, "treatment", "months", synthetic=True, **options)
    spatial_dtr.write_rule(result, "survival")


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_bytes())


def share_of_gain(folder):
    found = summary(folder)
    outcome = "cases" if "cases" in found["policies"]["score"] else "prevalence"
    value = {name: each[outcome] for name, each in found["policies"].items()}
    share = (value["even"] - value["score"]) / (value["even"] - value["direct"])
    mixing = "R-hat {max_rhat:.3f}, {min_ess:.0f} effective draws".format(**found["diagnostics"])
    return f"the score has {share:.1%} of the direct plan's gain in {outcome}, {mixing}"


def study_workload(inputs, name):
    command = f"plan {name}.toml --out {name}"
    return Workload(inputs, command, partial(plan_study, name), partial(share_of_gain, name))


def gain_of_rule(folder="rule"):
    return f"gain {min(arm['gain']['estimate'] for arm in summary(folder)['arms'].values()):.2f}"


WORKLOADS = {
    "plan": Workload(country, f"plan {DATA} --out plan", plan, lambda: share_of_gain("plan")),
    "plan-with-fit": Workload(
        country,
        f"plan {DATA} --fit plan/fit.nc --out again",
        plan_with_fit,
        lambda: share_of_gain("again"),
    ),
    "mix": study_workload(country, "mix"),
    "serve": Workload(country, "serve mix.toml", plan_again),
    "surveys": study_workload(programme, "surveys"),
    "cases": study_workload(programme, "cases"),
    "apply": Workload(country, "apply plan panel.csv --out next.csv", apply),
    "backtest": Workload(
        country,
        f"backtest {DATA} --out backtest",
        backtest,
        lambda: f"error {summary('backtest')['error_ratio']:.2f} of no change's",
    ),
    "scenarios": Workload(
        country,
        "scenarios study.toml --out scenarios",
        scenarios,
        lambda: share_of_gain("scenarios/base"),
    ),
    "prepare": Workload(
        country,
        "prepare --zones zones.gpkg --prevalence prevalence.csv --nets coverage.csv --out prepare",
        prepare,
    ),
    "map": Workload(
        country, "map panel.csv --zones zones.gpkg --column prevalence --out map.html", draw_map
    ),
    "recall": Workload(
        clinic,
        "recall visits.csv --covariates all --synthetic --out recall",
        recall,
        lambda: f"gain {summary('recall')['gain']['mean']:.4f}",
    ),
    "rule": Workload(
        trial,
        "rule trial.csv --treatment treatment --outcome score --covariates all --synthetic "
        "--out rule",
        rule,
        gain_of_rule,
    ),
    "survival": Workload(
        survival_trial,
        "rule survival.csv --treatment treatment --outcome months --status died --covariates all "
        "--synthetic --out survival",
        survival,
        lambda: gain_of_rule("survival"),
    ),
}
