"""One open study: its planner, the plan on the page, and the slower figures that follow it."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from spatial_dtr.core.errors import SpatialDtrError
from spatial_dtr.report.plan.folder import outlines_of
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.spatial.planning.planner import Planner
from spatial_dtr.web.curve import BudgetCurve
from spatial_dtr.web.figures import Figures
from spatial_dtr.web.steps import Step, batches
from spatial_dtr.web.work import Options, Work
from spatial_dtr.web.workspace import Workspace, digest

# Slower figures start after this pause, so that they do not take the cores from the next change.
PAUSE_SECONDS = 0.8


class AbandonedError(Exception):
    """Stops work that nobody is waiting for any more."""


@dataclass(frozen=True, eq=False)
class Shown:
    """All that the page shows, as one value, so that no reader sees parts of two plans.

    Attributes:
        revision: Counts the plans.
        before: The plan and the options that this one replaced, if any.
        explained: Whether the plan's reasons and chances are worked out.
        compared: Each scenario's figures or its refusal, by the `digest` of its options.
    """

    work: Work
    revision: int
    plan: Plan
    figures: Figures
    curve: BudgetCurve
    before: tuple[Plan, Options] | None = None
    explained: bool = False
    compared: dict[str, Figures | SpatialDtrError] = field(default_factory=dict)


class Desk:
    """Takes steps one at a time, from any thread, and calls `changed` when there is more to show.

    Raises:
        SpatialDtrError: The work's options cannot be planned.
    """

    def __init__(
        self, work: Work, planner: Planner, workspace: Workspace, changed: Callable[[], None]
    ) -> None:
        self.planner, self.workspace, self.changed = planner, workspace, changed
        self.name, self.waiting = workspace.folder_of(work).name, 0
        self._turn, self._state = threading.Lock(), threading.Condition()
        self._is_closed = False
        self._follower = threading.Thread(target=self._follow, daemon=True)
        plan, figures = self._planned(work.options)
        self.shown = Shown(work, 0, plan, figures, BudgetCurve.through(work.options, figures, None))
        self.outlines: dict[str, Any] | None = outlines_of(plan)
        workspace.save(work)
        self._follower.start()

    def take(self, steps: list[Step]) -> list[SpatialDtrError | None]:
        """Apply the steps in order, skipping any that cannot be met. Returns each one's refusal."""
        self._count_waiting(1)
        try:
            with self._turn:
                return [error for batch in batches(steps) for error in self._take_all(batch)]
        finally:
            self._count_waiting(-1)

    def close(self) -> None:
        with self._state:
            self._is_closed = True
            self._state.notify_all()
        self._follower.join()

    def _count_waiting(self, step: int) -> None:
        with self._state:
            self.waiting += step
            self._state.notify_all()
        self.changed()

    def _take_all(self, steps: list[Step]) -> list[SpatialDtrError | None]:
        """Take the steps as one or, if that cannot be met, each half in turn."""
        work = start = self.shown.work
        try:
            for step in steps:
                work = step.applied(work, self.shown.plan)
            # One step back must not lead to options that were never planned.
            self._show(start.moved_to(work.options) if len(steps) > 1 else work)
        except SpatialDtrError as error:
            half = len(steps) // 2
            if half:
                return self._take_all(steps[:half]) + self._take_all(steps[half:])
            return [error.with_traceback(None)]
        return [None] * len(steps)

    def _show(self, work: Work) -> None:
        """Plan if the options have changed, save the work, and only then show it."""
        last, changes = self.shown, dict[str, Any](work=work)
        if work.options != last.work.options:
            plan, figures = self._planned(work.options)
            changes |= {"plan": plan, "figures": figures, "revision": last.revision + 1}
            changes |= {"before": (last.plan, last.work.options), "explained": False}
            changes["curve"] = BudgetCurve.through(work.options, figures, last.curve)
        self.workspace.save(work)
        with self._state:
            known = self.shown.compared | {digest(last.work.options): last.figures}
            wanted = map(digest, work.scenarios.values())
            compared = {key: known[key] for key in wanted if key in known}
            self.shown = replace(self.shown, **changes, compared=compared)
        self.changed()

    def _planned(self, options: Options) -> tuple[Plan, Figures]:
        plan = self.planner.plan_for(options, self._give_way)
        return plan, Figures.of(plan)

    def _give_way(self, stage: str, done: int, total: int) -> None:
        if threading.current_thread() is self._follower and (self.waiting or self._is_closed):
            raise AbandonedError

    def _follow(self) -> None:
        """Work out the slower figures, one at a time, whenever no step is waiting."""
        finished = None
        while self._await_pause(finished):
            try:
                while not (self.waiting or self._is_closed) and self._add_to(self.shown):
                    self.changed()
            except AbandonedError:
                continue
            except Exception:  # the plan itself stands, and its other figures stay pending
                logging.getLogger(__name__).exception("Some figures could not be worked out.")
            with self._state:
                finished = None if self.waiting else self.shown.work

    def _await_pause(self, finished: Work | None) -> bool:
        """Wait until there is new work, and steps have stopped coming. False once it is closed."""
        with self._state:
            while not self._is_closed:
                if self.waiting or self.shown.work is finished:
                    self._state.wait()
                elif not self._state.wait(PAUSE_SECONDS):
                    return True
        return False

    def _add_to(self, shown: Shown) -> bool:
        """Add the next figures that `shown` lacks. False if it has them all."""
        scenarios = shown.work.scenarios.values()
        if point := shown.curve.next_point(shown.work.options):
            found = self._figures(point[1])
            points = shown.curve.points | {point[0]: found if isinstance(found, Figures) else None}
            changes: dict[str, Any] = {"curve": replace(shown.curve, points=points)}
        elif lacking := [each for each in scenarios if digest(each) not in shown.compared]:
            changes = {"compared": shown.compared | {digest(lacking[0]): self._figures(lacking[0])}}
        elif not shown.explained:
            _ = shown.plan.reasons
            changes = {"explained": True}
        else:
            return self.shown is not shown
        with self._state:
            if self.shown is shown:  # or else they are an earlier plan's
                self.shown = replace(shown, **changes)
        return True

    def _figures(self, options: Options) -> Figures | SpatialDtrError:
        try:
            return self._planned(options)[1]
        except SpatialDtrError as error:
            return error.with_traceback(None)
