"""Turn health data into the best use of a scarce resource."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that importing the package loads nothing heavy.
_HOMES = {
    "Backtest": "spatial.backtesting",
    "ConvergenceError": "errors",
    "Fit": "spatial.fit",
    "InputError": "errors",
    "NetEvidence": "spatial.priors",
    "Plan": "spatial.result",
    "Policy": "policy",
    "Recall": "recall.result",
    "SpatialDtrError": "errors",
    "backtest": "spatial.backtesting",
    "demo_data": "examples.malaria",
    "demo_visits": "examples.dental",
    "learn_recall": "recall.learning",
    "load_fit": "spatial.fit",
    "load_policy": "policy",
    "plan": "spatial.planning",
    "read_table": "inputs.tables",
    "read_zones": "inputs.zones",
    "simulate_panel": "examples.malaria",
    "write_backtest": "report.folders",
    "write_plan": "report.folders",
    "write_recall": "report.folders",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
