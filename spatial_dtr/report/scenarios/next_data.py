"""What the report needs to say what any further sum buys."""

from typing import Any

from spatial_dtr.core.phrases import Language
from spatial_dtr.report.plan.mix import names_of
from spatial_dtr.spatial.planning.scenarios.comparison import Scenarios
from spatial_dtr.spatial.planning.scenarios.next_purchases import SPENT_PREFIX

FIRST_SHARE = 0.1  # of the base's cost: the sum that the page opens on


def next_data(scenarios: Scenarios, language: Language) -> dict[str, Any]:
    """The data of templates/scenarios/next.js. The `steps` are columns of `next_purchases`."""
    base, found = scenarios.base, scenarios.further
    table, names = found.table, names_of(base, language)
    outcomes = ["cases_averted", "deaths_averted"] if "cases" in base.table else ["prevalence_fall"]
    spent = [each for each in table if each.startswith(SPENT_PREFIX)]
    steps = {key: table[key].tolist() for key in ("cost", "cumulative_cost", *outcomes, *spent)}
    steps["zone"] = base.panel.ids.get_indexer(table["zone_id"]).tolist()
    steps |= {key: [names.words.said(x) for x in table[key]] for key in ("gains", "loses")}
    most, people = max(found.planned, default=0), base.problem.population
    return {
        "steps": steps,
        "outcomes": outcomes,
        "interventions": {key: names.short(key.removeprefix(SPENT_PREFIX)) for key in spent},
        "people": None if people is None else people[0].tolist(),
        "unit": 1 if base.funding.counts_nets else 0.01,  # coverage is typed in points
        "most": most,
        "first": float(f"{min(FIRST_SHARE * base.cost, most / 2) or most / 2:.1g}"),
    }
