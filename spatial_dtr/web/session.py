"""The server's one study: none yet, being opened, or open. Every tab sees the same."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING

from spatial_dtr.core.errors import InputError, SpatialDtrError
from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.progress import Progress
from spatial_dtr.web.work import Work
from spatial_dtr.web.workspace import Workspace

if TYPE_CHECKING:
    from spatial_dtr.web.desk import Desk

READING, PLANNING = phrase("Reading the data"), phrase("Making the first plan")
# The name under which changes are kept when they no longer fit their study.
UNSAVED = "Before the study changed"


@dataclass(frozen=True)
class Opening:
    """How far the opening of a study has come: `done` of the `total` steps of a `stage`."""

    cancelled: threading.Event
    stage: str = READING
    done: int = 0
    total: int = 0


class CancelledError(Exception):
    """The user no longer wants the study that is being opened."""


class Session:
    """Opens studies in the background. `version` rises whenever there is more to show.

    Attributes:
        desk: The open study. It stays open until another has its first plan.
        problem: Why the last study could not be opened.
        saved: The work that the workspace held when a study was last opened or given up.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.saved = workspace, workspace.all_saved()
        self.desk: Desk | None = None
        self.opening: Opening | None = None
        self.problem: Exception | None = None
        self.version, self._versions = 0, count(1)
        self._lock, self._turn = threading.Lock(), threading.Lock()

    def changed(self) -> None:
        with self._lock:
            self.version = next(self._versions)

    def open(self, make_work: Callable[[], Work]) -> None:
        """Start to open a study, in place of any that is being opened. It resumes earlier work."""
        self.cancel()
        self.opening, self.problem = Opening(cancelled := threading.Event()), None
        self.changed()
        threading.Thread(target=self._open, args=(make_work, cancelled), daemon=True).start()

    def cancel(self) -> None:
        if opening := self.opening:
            opening.cancelled.set()
            self.opening = None
            self.changed()

    def close(self) -> None:
        """Stop all work, and wait for it to end."""
        self.cancel()
        with self._turn:
            if self.desk:
                self.desk.close()

    def _open(self, make_work: Callable[[], Work], cancelled: threading.Event) -> None:
        def progress(stage: str, done: int, total: int) -> None:
            with self._lock:
                if cancelled.is_set():
                    raise CancelledError
                if self.opening and self.opening.cancelled is cancelled:
                    self.opening = replace(self.opening, stage=stage, done=done, total=total)
            self.changed()

        with self._turn:  # a cancelled fit ends before the next begins
            try:
                self._replace_desk(self._desk_for(make_work(), progress), cancelled)
            except Exception as error:
                if not isinstance(error, SpatialDtrError | OSError | CancelledError):
                    logging.getLogger(__name__).exception("The study could not be opened.")
                self.problem = None if cancelled.is_set() else error.with_traceback(None)
            self.saved = self.workspace.all_saved()
            if not cancelled.is_set():
                self.opening = None
            self.changed()

    def _desk_for(self, fresh: Work, progress: Progress) -> Desk:
        from spatial_dtr.web.desk import Desk  # it loads the model, which the empty page can spare
        from spatial_dtr.web.studies import planner_for

        folder = self.workspace.folder_of(fresh)
        if (
            self.desk
            and self.desk.name == folder.name
            and self.desk.shown.work.opened == fresh.opened
        ):
            return self.desk
        saved = self.workspace.saved(folder.name) or fresh
        work = saved if saved.opened == fresh.opened else saved.restarted(fresh, UNSAVED)
        self.workspace.save(work)  # so that it can be opened again after a cancelled fit
        planner = planner_for(work, folder, progress)
        progress(PLANNING, 0, 0)
        try:
            return Desk(work, planner, self.workspace, self.changed)
        except InputError:  # the data have changed under the saved options
            if work.options == fresh.options:
                raise
            return Desk(work.restarted(fresh, UNSAVED), planner, self.workspace, self.changed)

    def _replace_desk(self, desk: Desk, cancelled: threading.Event) -> None:
        if desk is self.desk:
            return
        unwanted = desk
        if not cancelled.is_set():
            unwanted, self.desk = self.desk, desk  # type: ignore[assignment]
        if unwanted:
            unwanted.close()
