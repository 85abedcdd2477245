"""Turn health data into the best use of a scarce resource."""

from importlib import import_module
from typing import Any

from spatial_dtr.core.errors import needing_extras

# Each name is imported on first use, so that importing the package loads nothing heavy.
_HOMES = {
    "Backtest": "spatial.model.backtesting.result",
    "ConvergenceError": "core.errors",
    "DDROWL": "ddrowl.estimator",
    "Fit": "spatial.model.fit",
    "InfeasibleError": "core.errors",
    "InputError": "core.errors",
    "LearnedPriors": "spatial.model.learned",
    "NetEvidence": "spatial.model.evidence",
    "Plan": "spatial.planning.plan",
    "Planner": "spatial.planning.planner",
    "Policy": "core.policy",
    "Prepared": "inputs.publishers.result",
    "Recall": "recall.result",
    "Rule": "ddrowl.result",
    "Scenarios": "spatial.planning.scenarios.comparison",
    "ScanOptions": "ddrowl.imaging.features",
    "SpatialDtrError": "core.errors",
    "UnmatchedNamesError": "inputs.publishers.places.aliases",
    "WriteError": "core.errors",
    "backtest": "spatial.model.backtesting.run",
    "compare_scenarios": "spatial.planning.scenarios.compare",
    "demo_data": "examples.malaria",
    "demo_scans": "examples.scans",
    "demo_survival": "examples.survival",
    "demo_trial": "examples.trials",
    "demo_visits": "examples.dental",
    "draw_map": "report.table_map.draw",
    "folium_map": "report.table_map.notebook",
    "keep_compiled_programs": "core.caches",
    "learn_recall": "recall.learning",
    "learn_rule": "ddrowl.learning",
    "load_fit": "spatial.model.fit",
    "load_policy": "core.policy",
    "load_priors": "spatial.model.learned",
    "plan": "spatial.planning.planner",
    "prepare": "inputs.publishers.preparation",
    "programme_data": "examples.programme",
    "read_language": "spatial.planning.study_file",
    "read_neighbours": "inputs.neighbours",
    "read_study": "spatial.planning.study_file",
    "read_table": "inputs.tables",
    "read_zones": "inputs.zones",
    "serve": "web.server",
    "simulate_panel": "examples.malaria",
    "write_backtest": "report.backtest.folder",
    "write_plan": "report.plan.folder",
    "write_prepared": "report.prepare.folder",
    "write_recall": "report.recall.folder",
    "write_rule": "report.rule.folder",
    "write_scenarios": "report.scenarios.folder",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needing_extras():
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
