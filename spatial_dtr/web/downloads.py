"""The plan on the page as files: those that `plan` writes, and the study that gives them."""

import io
import threading
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from spatial_dtr.core.phrases import Language
from spatial_dtr.report.plan.folder import write_plan_folder
from spatial_dtr.web.desk import Desk, Shown
from spatial_dtr.web.edits import study_text

STUDY, ARCHIVE = "study.toml", "plan.zip"
NAMES = "plan.xlsx", "report.html", STUDY, ARCHIVE


class Downloads:
    """Writes a plan's files once for all its downloads, and keeps only the latest plan's."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: tuple[object, dict[str, bytes]] = None, {}

    def content(self, name: str, desk: Desk, shown: Shown, language: Language) -> bytes:
        """One of `NAMES`."""
        study = study_text(shown.work.files | {"language": language} | shown.work.options).encode()
        if name == STUDY:
            return study
        with self._lock:
            if self._kept[0] != (key := (desk.name, shown.revision, study)):
                self._kept = key, _results(desk, shown, language) | {STUDY: study}
            files = self._kept[1]
        return _zipped(files) if name == ARCHIVE else files[name]


def _results(desk: Desk, shown: Shown, language: Language) -> dict[str, bytes]:
    with TemporaryDirectory() as folder:
        write_plan_folder(shown.plan, folder, desk.outlines, language)
        return {file.name: file.read_bytes() for file in sorted(Path(folder).iterdir())}


def _zipped(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()
