"""The folder that `prepare` writes, with its check report."""

from __future__ import annotations

import filecmp
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from spatial_dtr.core.storage import PathLike, result_folder
from spatial_dtr.report.csv_files import write_csv
from spatial_dtr.report.maps.geopackage import write_geopackage
from spatial_dtr.report.pages import render, wording

if TYPE_CHECKING:
    from spatial_dtr.inputs.publishers.result import Prepared


def write_prepared(prepared: Prepared, folder: PathLike) -> None:
    """Write the zones, the tables and the check report into `folder`, whole or not at all."""
    summary = prepared.summary() | {"synthetic": False, "notes": _notes(prepared)}
    with result_folder(folder, "prepare", summary, prepared.inputs) as staged:
        write_geopackage(prepared.zones, staged / "zones.gpkg")
        for name in ("panel", "surveys", "outliers"):
            if (table := getattr(prepared, name)) is not None:
                write_csv(table, staged / f"{name}.csv")
        page = render(
            "prepare/report.html",
            summary=summary,
            findings=prepared.findings,
            years=_by_year(prepared),
        )
        (staged / "report.html").write_text(page, encoding="utf-8")


def _notes(prepared: Prepared) -> list[str]:
    words = wording("prepare/words.jinja")
    return [words.note(finding).unescape() for finding in prepared.findings]


def _by_year(prepared: Prepared) -> dict[int, dict[str, Any]]:
    shown = prepared.panel.columns.intersection(["prevalence", "cases", "coverage"])
    rates = prepared.panel.groupby("year")[shown]
    known, means = rates.count().to_dict("index"), rates.mean().to_dict("index")
    return {year: {"known": known[year], "mean": means[year]} for year in known}


def brief(prepared: Prepared, folder: Path) -> str:
    """A few lines for the terminal."""
    words = wording("prepare/words.jinja")
    return words.brief(prepared.summary(), prepared.findings, folder).unescape().strip()


def write_suggestions(aliases: pd.DataFrame, folder: Path) -> Path:
    """Write an alias table beside `folder`, under a name that no different file has."""
    folder = folder.resolve()
    names = (f"{folder.name}-aliases{f'-{n}' if n > 1 else ''}.csv" for n in count(1))
    with TemporaryDirectory() as scratch:
        write_csv(aliases, new := Path(scratch, "aliases.csv"))
        paths = (folder.parent / name for name in names)
        path = next(p for p in paths if not p.exists() or filecmp.cmp(p, new, shallow=False))
    write_csv(aliases, path)
    return path
