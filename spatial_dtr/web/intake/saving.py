"""The folder of data that a study is opened on. Study files point at it, so it never changes."""

import shutil
from pathlib import Path
from typing import Any

from spatial_dtr.core.paths import split_sheet
from spatial_dtr.core.staging import move, scratch_folder
from spatial_dtr.report.prepare.folder import write_prepared
from spatial_dtr.web.intake.names import group_of
from spatial_dtr.web.intake.reading import Outcome, prepared_tables
from spatial_dtr.web.intake.uploads import Store

_PREPARED = {"zones": "zones.gpkg", "panel": "panel.csv", "surveys": "surveys.csv"}


def saved_keys(store: Store, outcome: Outcome) -> dict[str, Any]:
    """The study's keys, once its files are in the folder of these uploads and answers."""
    folder, used = store.folder / f"data-{store.state.version}", list[Path]()
    keys = _relocated(outcome.keys, folder / "dropped", used)
    if outcome.prepared is not None:
        keys |= {key: str(folder / _PREPARED[key]) for key in prepared_tables(outcome.prepared)}
    if not folder.exists():
        with scratch_folder(store.folder, folder) as scratch:
            staged = scratch / folder.name
            if outcome.prepared is not None:
                write_prepared(outcome.prepared, staged)
            _copy(store, used, staged / "dropped")
            move(staged, folder)
    return keys


def _relocated(value: Any, folder: Path, used: list[Path]) -> Any:
    """`value` with each path as text that leads into `folder`. The files are added to `used`."""
    if isinstance(value, Path):
        used.append(split_sheet(value)[0])
        return str(folder / value.name)
    if isinstance(value, dict):
        return {key: _relocated(each, folder, used) for key, each in value.items()}
    return [_relocated(each, folder, used) for each in value] if isinstance(value, list) else value


def _copy(store: Store, files: list[Path], folder: Path) -> None:
    for group in {group_of(file.name) for file in files}:
        folder.mkdir(parents=True, exist_ok=True)
        for upload in store.state.groups[group]:
            shutil.copyfile(store.path(upload), folder / upload.name)
