import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from spatial_dtr import write_backtest, write_plan, write_recall, write_scenarios
from spatial_dtr.recall.covariates import Covariate
from spatial_dtr.spatial.planning.scenarios.variants import Variant

HOSTILE = (
    "<img src=x onerror=alert(1)>",
    "</script>",
    "{{ x }}",
    "`${alert(1)}`",
    "=1+1",
    "<!--<script>",
    "<r>&</r>",
    'Kasaï "d\'Est" \\',
)
ENGLISH = re.compile(
    r"\b(the|of|and|in|is|are|to|for|with|from|than|by|at|no|not|each|every|years?|nets?|cost|"
    r"coverage|prevalence|people|mean|lower|higher|target|true|false|price|weight|model)\b",
    re.IGNORECASE,
)
NOT_PROSE = re.compile(r"«.*?»|--[\w-]+|min_coverage|nets\.per_bale|\w+\.(csv|xlsx|gpkg)")
SHOWN = """() => {
  const labels = [...document.querySelectorAll("*")].flatMap((node) =>
    ["title", "aria-label", "placeholder"].map((name) => node.getAttribute(name) ?? ""));
  const copy = document.body.cloneNode(true);
  copy.querySelectorAll("script, style").forEach((node) => node.remove());
  copy.querySelectorAll("*").forEach((node) => node.append(" "));
  return [document.title, copy.textContent, ...labels].join(" ");
}"""


@pytest.fixture(scope="session")
def english_in():
    """Finds the common English words in a text."""
    return lambda text: [found[0] for found in ENGLISH.finditer(NOT_PROSE.sub("", text))]


@pytest.fixture(scope="session")
def shown_text():
    """All that an open page can show a reader."""
    return lambda page: page.evaluate(SHOWN)


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


def _hostile_panel(panel):
    """The first zones get hostile names, and the next ones hostile ids."""
    count = len(HOSTILE)
    ids = [*panel.ids[:count], *HOSTILE, "0042", *panel.ids[2 * count + 1 :]]
    names = (*HOSTILE, *panel.names[count:])
    return replace(panel, ids=pd.Index(ids), names=names, notes=HOSTILE)


def _relabelled(table, before, after):
    position = before.ids.get_indexer(table["zone_id"])
    return table.assign(zone_id=after.ids[position], name=pd.Index(after.names)[position])


@pytest.fixture(scope="session")
def hostile_plan(small_plan, altered):
    panel = _hostile_panel(small_plan.panel)
    features = dict(zip(small_plan.weights.index, HOSTILE[:5], strict=False))
    reasons = _relabelled(small_plan.reasons.reset_index(), small_plan.panel, panel)
    reasons = reasons.rename(columns={f"from_{a}": f"from_{b}" for a, b in features.items()})
    return altered(
        small_plan,
        panel=panel,
        table=_relabelled(small_plan.table, small_plan.panel, panel),
        reasons=reasons.set_index("zone_id"),
        weights=small_plan.weights.rename(index=features),
    )


@pytest.fixture(scope="session")
def plan_folder(hostile_plan, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plan")
    write_plan(hostile_plan, folder)
    return folder


@pytest.fixture(scope="session")
def backtest_folder(small_backtest, tmp_path_factory):
    folder, panel = tmp_path_factory.mktemp("backtest"), _hostile_panel(small_backtest.panel)
    table = _relabelled(small_backtest.table, small_backtest.panel, panel)
    write_backtest(replace(small_backtest, panel=panel, table=table), folder)
    return folder


@pytest.fixture(scope="session")
def recall_folder(small_recall, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recall")
    write_recall(small_recall, folder)
    return folder


@pytest.fixture(scope="session")
def hostile_recall(small_recall):
    """Hostile levels, outcome and notes, with four intervals, a product and no weight intervals."""
    category = Covariate("<img src=x>", levels=("a", *HOSTILE))
    names = category.variables
    features = (*((name,) for name in names), ("previous", "previous"))
    weights = np.linspace(-0.5, 0.5, len(features))
    rule = replace(
        small_recall.policy.rule,
        weights=weights,
        intervals=np.array([12, 9, 4.5, 3]),
        thresholds=np.array([-0.25, 0, 1e-5]),
        features=features,
    )
    policy = replace(small_recall.policy, rule=rule, coding=[category])
    return replace(
        small_recall,
        policies=small_recall.policies | {"score": policy},
        weights=pd.DataFrame({"weight": weights, "relative": weights}, [*names, "previous^2"]),
        groups=small_recall.groups.assign(**{f"mean {name}": 0.1 for name in names}),
        options=replace(small_recall.options, columns={"outcome": HOSTILE[1]}, weight_draws=0),
        notes=HOSTILE,
    )


@pytest.fixture(scope="session")
def hostile_scenarios(small_scenarios):
    """The named scenarios and the first sweeps get hostile names, and one sweep has no plan."""
    kept = [*small_scenarios.variants[:9], *small_scenarios.variants[-1:]]
    names = dict(zip((each.name for each in kept[1:]), HOSTILE, strict=False))
    variants = [each._replace(name=names.get(each.name, each.name)) for each in kept]
    plans = {
        new.name: small_scenarios.plans[old.name] for old, new in zip(kept, variants, strict=True)
    }
    hostile = replace(
        small_scenarios,
        variants=[*variants, Variant("budget 1", {}, "budget", 1)],
        plans=plans,
        problems={"budget 1": HOSTILE[0]},
        notes=HOSTILE,
    )
    table = small_scenarios.next_purchases.assign(name=HOSTILE[0], gains=HOSTILE[1])
    vars(hostile)["further"] = small_scenarios.further._replace(table=table)
    return hostile


@pytest.fixture(scope="session")
def scenarios_folder(hostile_scenarios, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenarios")
    write_scenarios(hostile_scenarios, folder)
    return folder


@pytest.fixture
def visit(browser):
    """Open a file. The test fails on any console error, dialog or request for something else."""
    context, problems = browser.new_context(offline=True), []

    def open_page(path, width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url == path.as_uri() or problems.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert problems == []
