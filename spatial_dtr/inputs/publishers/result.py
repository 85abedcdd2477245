"""What `prepare` returns."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from geopandas import GeoDataFrame

from spatial_dtr.inputs.publishers.findings import Finding, Reading


@dataclass(frozen=True, eq=False)
class Prepared:
    """Tidy inputs for `plan(prepared.panel, prepared.zones, surveys=prepared.surveys)`.

    Attributes:
        zones: `id` and `name`; `parent`, `province`, `population` and `seasonal` where known; and
            the file's other columns.
        panel: One row for each zone and year; rates are proportions, and gaps are NaN.
        findings: Every repair, gap and assumption.
        inputs: The files that were read.
        surveys: Prevalence that surveys measured, by area and year, or None.
        outliers: Routine counts that stand out from their facility's others, or None.
        readings: What was read as what.
        needs: Which of "malaria", "coverage" and "population" a plan would lack.
    """

    zones: GeoDataFrame
    panel: pd.DataFrame
    findings: tuple[Finding, ...]
    inputs: tuple[Path, ...] = ()
    surveys: pd.DataFrame | None = None
    outliers: pd.DataFrame | None = None
    readings: tuple[Reading, ...] = ()
    needs: tuple[str, ...] = ()

    def summary(self) -> dict[str, Any]:
        """The sizes, each measure's range and the findings, as summary.json holds them."""
        measures = self.panel.drop(columns=["zone_id", "year"]).select_dtypes("number")
        return {
            "zones": len(self.zones),
            "first_year": min(self.panel["year"].tolist(), default=None),
            "last_year": max(self.panel["year"].tolist(), default=None),
            "rows": len(self.panel),
            "columns": {
                name: {"known": len(known), "min": known.min(), "max": known.max()}
                for name, values in measures.items()
                if len(known := values.dropna())
            },
            "surveys": 0 if self.surveys is None else len(self.surveys),
            "readings": [asdict(reading) for reading in self.readings],
            "needs": list(self.needs),
            "findings": [asdict(finding) for finding in self.findings],
        }


def merged(findings: list[Finding]) -> tuple[Finding, ...]:
    """One finding for each kind, source and subject, with all their items."""
    items: dict[Finding, dict[str, None]] = {}
    for finding in findings:
        items.setdefault(replace(finding, items=()), {}).update(dict.fromkeys(finding.items))
    return tuple(replace(finding, items=tuple(each)) for finding, each in items.items())
