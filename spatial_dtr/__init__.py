"""Turn health data into the best use of a scarce resource."""

from importlib import import_module
from typing import Any

from spatial_dtr.errors import needing_extras

# Each name is imported on first use, so that importing the package loads nothing heavy.
_HOMES = {
    "Backtest": "spatial.backtesting",
    "ConvergenceError": "errors",
    "DDROWL": "ddrowl.estimator",
    "Fit": "spatial.fit",
    "InfeasibleError": "errors",
    "InputError": "errors",
    "NetEvidence": "spatial.priors",
    "Plan": "spatial.result",
    "Policy": "policy",
    "Prepared": "preparing.result",
    "Recall": "recall.result",
    "Rule": "ddrowl.result",
    "Scenarios": "spatial.studies.comparison",
    "ScanOptions": "ddrowl.imaging.features",
    "SpatialDtrError": "errors",
    "UnmatchedNamesError": "preparing.aliases",
    "backtest": "spatial.backtesting",
    "compare_scenarios": "spatial.studies.scenarios",
    "demo_data": "examples.malaria",
    "demo_scans": "examples.scans",
    "demo_trial": "examples.trials",
    "demo_visits": "examples.dental",
    "draw_map": "report.table_map",
    "keep_compiled_programs": "caches",
    "learn_recall": "recall.learning",
    "learn_rule": "ddrowl.learning",
    "load_fit": "spatial.fit",
    "load_policy": "policy",
    "plan": "spatial.planning",
    "prepare": "preparing.preparation",
    "read_language": "spatial.studies.study_file",
    "read_study": "spatial.studies.study_file",
    "read_table": "inputs.tables",
    "read_zones": "inputs.zones",
    "simulate_panel": "examples.malaria",
    "write_backtest": "report.folders",
    "write_plan": "report.folders",
    "write_prepared": "report.prepare_page",
    "write_recall": "report.folders",
    "write_rule": "report.folders",
    "write_scenarios": "report.folders",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needing_extras():
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
