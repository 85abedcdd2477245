"""The tables and rasters that files, folders, patterns and DataFrames stand for."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.storage import PathLike
from spatial_dtr.inputs.lookup import labelled, require_rows, source
from spatial_dtr.inputs.numerals import with_marks
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.tables import SUFFIXES, read_table, split_sheet, table_sheets

MAX_FILES = 1000
RASTERS = (".tif", ".tiff")

Source: TypeAlias = pd.DataFrame | PathLike
Sources: TypeAlias = Source | Sequence[Source]


@dataclass(frozen=True)
class TableFile:
    """A file's table, or each of a workbook's. One from a folder or a pattern is not `named`."""

    sheets: list[pd.DataFrame]
    named: bool = True


@dataclass
class MeasureFiles:
    """All that was given for one `role`: prevalence, cases, coverage, population or a covariate."""

    role: str
    files: list[TableFile] = field(default_factory=list)
    rasters: list[Path] = field(default_factory=list)

    @property
    def tables(self) -> list[pd.DataFrame]:
        return [sheet for file in self.files for sheet in file.sheets]


def gather(role: str, given: Sources, log: Log) -> MeasureFiles:
    """Read the tables in `given`, and list its rasters."""
    items = [given] if isinstance(given, pd.DataFrame | str | os.PathLike) else list(given)
    frames = [labelled(t, f"the {role} table") for t in items if isinstance(t, pd.DataFrame)]
    named = [Path(item) for item in items if not isinstance(item, pd.DataFrame)]
    paths = list(dict.fromkeys(path for each in named for path in _expand(each, log)))
    if not paths and not frames:
        raise InputError(f"No file was given for {role}. Name a table or GeoTIFFs.")
    if len(paths) > MAX_FILES:
        raise InputError(
            f"{role} has {len(paths):,} files, over the limit of {MAX_FILES:,}. Name fewer."
        )
    rasters = [path for path in paths if path.suffix.lower() in RASTERS]
    files = [TableFile([_checked(frame)]) for frame in frames]
    files += [TableFile(_sheets(path), path in named) for path in paths if path not in rasters]
    return MeasureFiles(role, files, rasters)


def files_in(path: Path) -> list[Path]:
    """The file or sheet itself, or the visible files of a folder or a pattern."""
    if split_sheet(path)[0].is_file():
        return [path]
    found = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path)))  # noqa: PTH207
    return sorted(each for each in found if each.is_file() and each.name[0] not in ".~")


def _expand(path: Path, log: Log) -> list[Path]:
    files = files_in(path)
    if files == [path]:
        return files
    # Folders of downloads hold their licences and notes as .txt files.
    usable = [f for f in files if f.suffix.lower() in {*RASTERS, *SUFFIXES} - {".txt"}]
    if not usable:
        problem = "has no table or GeoTIFF" if files or path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}. Check the path.")
    log.each("other_files", path.name, (each.name for each in files if each not in usable))
    return usable


def _sheets(path: Path) -> list[pd.DataFrame]:
    """Every table of the file. A sheet that cannot be read counts only if no other can."""
    names = [] if split_sheet(path)[1] else table_sheets(path)
    tables, errors = [], []
    for each in [f"{path}#{name}" for name in names] if len(names) > 1 else [path]:
        try:
            tables.append(_checked(read_table(each)))
        except InputError as error:
            errors.append(error)
    if not tables:
        raise errors[0]
    tables[0].attrs["unread_sheets"] = tuple(map(str, errors))
    return tables


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    """The table under headers that are text and all differ."""
    table = table.rename(columns=str)
    require_rows(table)
    if table.columns.has_duplicates:
        repeated = some(table.columns[table.columns.duplicated()].unique())
        raise InputError(f"{source(table)} has several columns named {repeated}. Rename them.")
    return with_marks(table)
