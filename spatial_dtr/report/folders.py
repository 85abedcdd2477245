"""The result folders of a plan and of a back-test."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from spatial_dtr.report.csv_files import write_csv
from spatial_dtr.storage import PathLike, result_folder

if TYPE_CHECKING:
    from spatial_dtr.spatial.backtesting import Backtest
    from spatial_dtr.spatial.result import Plan

__all__ = ["write_backtest", "write_csv", "write_plan"]


def write_plan(plan: Plan, folder: PathLike) -> None:
    """Write a plan's tables, policies, fit and pages into `folder`, whole or not at all."""
    with result_folder(folder, "plan", plan.summary()) as staged:
        write_csv(_marked(plan.table, plan.options.synthetic), staged / "plan.csv")
        write_csv(_marked(plan.reasons, plan.options.synthetic), staged / "reasons.csv")
        plan.policy.save(staged)
        for name, policy in plan.policies.items():
            policy.save(staged / "policies" / f"{name}.json")
        plan.fit.save(staged / "fit.nc")


def write_backtest(backtest: Backtest, folder: PathLike) -> None:
    """Write a back-test's forecasts and report into `folder`, whole or not at all."""
    with result_folder(folder, "backtest", backtest.summary()) as staged:
        write_csv(_marked(backtest.table, backtest.options.synthetic), staged / "backtest.csv")


def _marked(table: pd.DataFrame, synthetic: bool) -> pd.DataFrame:
    return table.assign(source="synthetic") if synthetic else table
