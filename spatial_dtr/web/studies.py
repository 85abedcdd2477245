"""From a study file, prepared tables or the demo, to the work and the planner of the page."""

import json
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.progress import Progress
from spatial_dtr.core.schema import validated
from spatial_dtr.core.storage import result_file
from spatial_dtr.examples.malaria import DEMO_STUDY, demo_data
from spatial_dtr.report.csv_files import write_csv
from spatial_dtr.report.maps.geopackage import write_geopackage
from spatial_dtr.spatial.model.fit import load_fit
from spatial_dtr.spatial.planning.changes import overridden
from spatial_dtr.spatial.planning.planner import Planner
from spatial_dtr.spatial.planning.study.schema import Files, Study
from spatial_dtr.spatial.planning.study_file import read_study
from spatial_dtr.web.work import Work
from spatial_dtr.web.workspace import digest


def fresh_work(title: str, keys: Mapping[str, Any]) -> Work:
    """The work on a study with these `keys`, whose own scenarios are kept already."""
    keys = json.loads(json.dumps(keys, default=lambda path: str(Path(path).absolute())))
    files = {key: keys[key] for key in Files.model_fields if key in keys and key != "language"}
    options = {key: value for key, value in keys.items() if key in Study.model_fields}
    scenarios = {
        str(each.pop("name")).strip(): overridden(options, each)
        for each in keys.get("scenarios", [])
        if "own_plan" not in each
    }
    return Work(title, files, options, options, scenarios=scenarios)


def demo_keys(folder: Path) -> dict[str, Any]:
    """The demo's study, whose synthetic tables are written into `folder` once."""
    files = {"zones": folder / "zones.gpkg", "panel": folder / "panel.csv"}
    if not all(file.exists() for file in files.values()):
        folder.mkdir(parents=True, exist_ok=True)
        zones, panel = demo_data()
        with result_file(files["zones"]) as staged:
            write_geopackage(zones, staged)
        write_csv(panel, files["panel"])
    return files | DEMO_STUDY | {"synthetic": True}


def planner_for(work: Work, folder: Path, progress: Progress) -> Planner:
    """A planner whose model is fitted. The fit is kept in `folder`, for the same data and model."""
    arguments = read_study(None, **work.files, **work.opened)
    if "fit" in arguments:
        return Planner(**arguments)
    study = validated(Study, work.opened)
    fitting = study.model_dump(include={*study.fitting, "net_prior"}, mode="json")
    file = folder / f"fit-{digest([version('spatial-dtr'), fitting])}.nc"
    with suppress(InputError, OSError):  # there is none yet, or the data have changed
        planner = Planner(**arguments, fit=load_fit(file))
        _ = planner.fit
        return planner
    planner = Planner(**arguments, progress=progress)
    try:
        planner.plan()  # which refuses a study's mistakes before it fits
    finally:
        if not planner.awaits_fit:
            planner.fit.save(file)
    return planner
