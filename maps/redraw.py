"""Run the examples of the manual's guides, and draw its pictures from their results.

Run it from the project's folder, as `make maps` does. With `--draw-only`, it uses the results that
are already in out/.
"""

import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

import spatial_dtr

HERE, OUT = Path(__file__).parent, Path("out")
GUIDES = "first-plan", "funding-request", "own-plan", "tutorial-recall", "tutorial-rule"
BLUE, ORANGE, GREY = "#0077bb", "#ee7733", "#777777"


def run_guides() -> None:
    for guide in GUIDES:
        text = Path("docs", f"{guide}.md").read_text(encoding="utf-8")
        for command in re.findall(r"^spatial-dtr (.*)$", text, re.MULTILINE):
            shows_a_refusal = command.startswith("prepare") and "--aliases" not in command
            arguments = [sys.executable, "-m", "spatial_dtr", *shlex.split(command)]
            subprocess.run(arguments, check=not shows_a_refusal)


def shrink(path: Path) -> None:
    with Image.open(path) as picture:
        small = picture.convert("RGB")
    small.thumbnail((1000, 1000), Image.Resampling.LANCZOS)
    small.quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


@contextmanager
def chart(name: str, title: str, across: str, up: str) -> Iterator[Axes]:
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.set_title(f"{title} (synthetic data)", loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    yield axes
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(HERE / f"{name}.png", dpi=110)
    shrink(HERE / f"{name}.png")


def draw_maps() -> None:
    zones = spatial_dtr.read_zones("data/country/districts.geojson")
    for name, folder, column, title in (
        ("prevalence", "first", "prevalence_now", "Malaria prevalence in 2025"),
        ("coverage", "first", "coverage", "Net use planned for 2027"),
        ("packages", "options/the-whole-mix", "package", "Packages planned for 2027 to 2029"),
        ("averted", "options/the-whole-mix", "averted", "Cases averted per 1,000 people"),
        ("draft", "judged/the-draft", "package", "The draft"),
        ("redraft", "judged/base", "package", "The computed plan, for the same money"),
    ):
        table = pd.read_csv(OUT / folder / "reasons.csv")
        table["averted"] = 1000 * table["cases_averted"] / table["population"]
        table = table.fillna({"package": "nothing"})
        spatial_dtr.draw_map(table, zones, column, HERE / f"{name}.png", title=title)
        shrink(HERE / f"{name}.png")


def draw_malaria_charts() -> None:
    tested = pd.read_csv(OUT / "check/backtest.csv").query("years_ahead == 3")
    with chart("backtest", "Three years ahead", "Observed prevalence, %", "Forecast, %") as axes:
        seen = 100 * tested["observed"]
        axes.axline((0, 0), slope=1, color=GREY, linewidth=1, label="A perfect forecast")
        axes.scatter(seen, 100 * tested["no_change"], 16, ORANGE, marker="x", label='"No change"')
        axes.scatter(seen, 100 * tested["forecast"], 16, BLUE, label="The model")

    steps = pd.read_csv(OUT / "options/scenarios.csv", index_col="scenario")
    steps = steps[["cost", "cases_averted"]] / 1e6
    labels = "Cost, million dollars", "Million cases averted"
    with chart("budget", "What each budget buys", *labels) as axes:
        curve = steps.loc[["budget 50%", "30% cut", "base", "budget 130%"]]
        axes.plot(*curve.T.to_numpy(), "o-", color=BLUE, label="Standard nets")
        for name, marker in (("PBO nets", "s"), ("The whole mix", "D")):
            axes.plot(*steps.loc[name], marker, color=ORANGE, label=name)
        axes.set_ylim(bottom=0)

    plan = pd.read_csv(OUT / "request/plan.csv")
    served = plan["zone_id"].map(plan.groupby("zone_id")["campaign_share"].max() > 0.5)
    past = pd.read_csv("data/country/panel.csv").query("year >= 2023")
    with chart("wear", "Nets wear out between campaigns", "Year", "Mean net use, %") as axes:
        axes.plot(100 * past.groupby("year")["coverage"].mean(), "o-", c=GREY, label="Reported")
        for rows, colour, label in ((served, BLUE, "Campaign in 2027"), (~served, ORANGE, "None")):
            use = 100 * plan[rows].groupby("year")["coverage"].mean()
            axes.plot(use, "o-", color=colour, label=label)
        axes.set_ylim(0, 100)

    zones = pd.read_csv(OUT / "request/reasons.csv")
    left_out = zones["zone_id"].isin(pd.read_csv(OUT / "request/left_out.csv")["zone_id"])
    labels = "Prevalence in 2025, %", "Years of infection averted\nfor each person covered"
    with chart("left-out", "The worst districts do not come first", *labels) as axes:
        for rows, style in (
            (~left_out, {"color": BLUE, "label": "Gets a campaign"}),
            (left_out, {"color": ORANGE, "marker": "x", "label": "Left out"}),
        ):
            axes.scatter(100 * zones["prevalence_now"][rows], zones["benefit"][rows], **style)


def draw_patient_charts() -> None:
    frontier = pd.DataFrame(json.loads((OUT / "clinic/summary.json").read_bytes())["frontier"])
    frontier = 100 * frontier.set_index("mean_interval")
    labels = "Mean advised interval, months", "Unhealthy sites, %"
    with chart("recall", "Health against the cost of visits", *labels) as axes:
        axes.plot(frontier["fixed"], "s-", color=ORANGE, label="One interval for everyone")
        axes.plot(frontier["score"], "o-", color=BLUE, label="3 or 9 months, by the risk score")
        axes.set_ylim(bottom=0)

    people = pd.read_csv("data/synthetic-trial.csv")
    advice = pd.read_csv(OUT / "trial/recommendations.csv")["recommended"]
    with chart("rule", "What the rule advises", "Age", "Marker") as axes:
        for arm, colour, marker in (("drug", BLUE, "o"), ("placebo", ORANGE, "x")):
            group = people[advice == arm]
            axes.scatter(
                group["age"], group["marker"], 12, colour, marker=marker, label=arm.title()
            )


if __name__ == "__main__":
    if "--draw-only" not in sys.argv:
        run_guides()
    draw_maps()
    draw_malaria_charts()
    draw_patient_charts()
