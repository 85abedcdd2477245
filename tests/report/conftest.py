from dataclasses import replace

import pandas as pd
import pytest

from spatial_dtr.report.folders import write_backtest, write_plan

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
def hostile_plan(small_plan):
    panel = _hostile_panel(small_plan.panel)
    features = dict(zip(small_plan.weights.index, HOSTILE[:5], strict=False))
    reasons = _relabelled(small_plan.reasons.reset_index(), small_plan.panel, panel)
    reasons = reasons.rename(columns={f"from_{a}": f"from_{b}" for a, b in features.items()})
    return replace(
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
