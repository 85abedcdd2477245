"""What the zone browser shows of each scenario, against the base."""

from typing import Any

import numpy as np

from spatial_dtr.core.phrases import Language
from spatial_dtr.report import numbers
from spatial_dtr.report.languages import Translator, translator
from spatial_dtr.report.maps import layers
from spatial_dtr.report.maps.figures import Figure, figure
from spatial_dtr.report.plan.map_layers import a_person, by_year
from spatial_dtr.report.plan.zone_charts import BLUE, GREY, chart
from spatial_dtr.report.plan.zone_data import zone_frame, zone_wording
from spatial_dtr.spatial.planning.scenarios.comparison import Scenarios
from spatial_dtr.spatial.planning.study.schema import BURDENS

NEAR = 0.0005  # a smaller change in prevalence, or in cases a person, counts as none
# By key: the column of `Scenarios.zones`, and its unit.
_OVER_ALL_YEARS = {
    "mean_prevalence_change": ("prevalence_change", "signedPoints"),
    "total_cases_change": ("cases_change", "signedWhole"),
    "cost_change": ("cost_change", "signedWhole"),
}


def scenario_zones(scenarios: Scenarios, language: Language) -> dict[str, Any]:
    """The data that all are `shared`, and each of the `scenarios`' own `figures` and `tally`.

    Together they have the keys of `plan.zone_data`.
    """
    base, plans = scenarios.base, list(scenarios.plans.values())
    text, measure = zone_wording(base, language), "prevalence"
    yearly = {key: np.stack([by_year(x, key) for x in plans]) for key in ("coverage", "prevalence")}
    if "cases" in base.table:
        yearly["cases"] = np.stack([a_person(plan, "cases") for plan in plans])
        measure = "cases" if base.problem.objective in BURDENS else measure
    mapped = _layers(yearly, text.labels)
    totals = _totals(scenarios, text.labels)
    tallies = _tallies(yearly[measure], measure, text.tallies[measure], translator(language))
    shared = zone_frame(base, text, has_status=False) | {
        "figures": {f"base_{key}": mapped[0][key] for key in ("coverage", "projected")},
        "layers": list(mapped[0]),
        "maps": ["coverage_change", f"{measure}_change"],
        "tooltip": ["coverage", "projected"],
        "columns": ["coverage", "coverage_change", "projected", "prevalence_change", *totals[0]],
        "sort": "total_cases_change" if measure == "cases" else "mean_prevalence_change",
        "statements": [],
        "facts": [*mapped[0], *totals[0]],
        "charts": _charts(base.problem.places.years.tolist(), text.charts),
        "terms": None,
    }
    each = zip(mapped, totals, tallies, strict=True)
    return {"shared": shared, "scenarios": [{"figures": a | b, "tally": c} for a, b, c in each]}


def _layers(yearly: dict[str, np.ndarray], labels: dict[str, str]) -> list[dict[str, Figure]]:
    """For each plan, from values [plans, years, zones], on scales that hold them all."""

    def level(key: str, unit: str, colours: tuple[str, ...]) -> tuple:
        return yearly[key], unit, layers.ramp(0, layers.round_top(yearly[key]), colours)

    def change(key: str, unit: str, colours: tuple[str, ...]) -> tuple:
        changes = yearly[key] - yearly[key][0]
        most = layers.round_top(np.abs(changes))
        return changes, unit, layers.ramp(-most, most, colours)

    found = {
        "coverage": level("coverage", "tenthsPercent", layers.BLUES),
        "coverage_change": change("coverage", "signedPoints", layers.TEAL_TO_BROWN[::-1]),
        "projected": level("prevalence", "prevalence", layers.BROWNS),
        "prevalence_change": change("prevalence", "signedPoints", layers.TEAL_TO_BROWN),
    }
    if "cases" in yearly:
        found["cases_change"] = change("cases", "perThousand", layers.TEAL_TO_BROWN)
    return [
        {
            key: figure(labels[key], x[n], unit, scale=scale)
            for key, (x, unit, scale) in found.items()
        }
        for n in range(len(yearly["coverage"]))
    ]


def _totals(scenarios: Scenarios, labels: dict[str, str]) -> list[dict[str, Figure]]:
    """For each plan, its changes over all the years, as zones.csv has them."""
    return [
        {
            key: figure(labels[key], rows[column], unit)
            for key, (column, unit) in _OVER_ALL_YEARS.items()
            if column in rows
        }
        for _, rows in scenarios.zones.groupby("scenario", sort=False)
    ]


def _tallies(values: np.ndarray, measure: str, sentence: str, words: Translator) -> list[str]:
    """For each plan, how many zones gain and lose, from `values` [plans, years, zones]."""
    near = float(f"{min(NEAR, values[0, 0].max() / 200):.2g}")
    shown = words.localised(numbers.precisely)(near * (1000 if measure == "cases" else 100))
    changes = (values - values[0]).mean(axis=1)
    counts = zip((changes < -near).sum(axis=1), (changes > near).sum(axis=1), strict=True)
    return [
        sentence.format(better=up, worse=down, same=changes.shape[1] - up - down, near=shown)
        for up, down in counts
    ]


def _charts(years: list[int], words: dict[str, str]) -> list[dict[str, Any]]:
    line = {"x": years, "dots": True}
    base = line | {"label": words["base"], "colour": GREY, "dash": "5 4"}
    own = line | {"label": words["scenario"], "colour": BLUE}
    return [
        chart(name, words[name], [base | {"y": f"base_{key}"}, own | {"y": key}])
        for name, key in {"coverage": "coverage", "prevalence": "projected"}.items()
    ]
