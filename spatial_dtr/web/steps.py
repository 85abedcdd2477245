"""What the page can ask to be done to the work."""

from typing import Annotated, Any, Literal

from pydantic import Field

from spatial_dtr.core.schema import Section
from spatial_dtr.spatial.planning.plan import Plan
from spatial_dtr.web.edits import edited
from spatial_dtr.web.work import Work

MAX_STEPS = 500


class Step(Section):
    """`edits` go with "edit", and a scenario's `name` with "keep", "open" and "delete"."""

    do: Literal["edit", "undo", "redo", "reset", "keep", "open", "delete"]
    edits: Annotated[list[dict[str, Any]], Field(max_length=MAX_STEPS)] = Field(default=[])
    name: str = ""

    def applied(self, work: Work, plan: Plan) -> Work:
        """The work after this step. `plan` is the one on the page."""
        match self.do:
            case "edit":
                options = work.options
                for edit in self.edits:
                    options = edited(options, edit, plan)
                return work.moved_to(options)
            case "undo":
                return work.undone()
            case "redo":
                return work.redone()
            case "reset":
                return work.moved_to(work.opened)
            case "open":
                return work.moved_to(work.scenario(self.name))
            case "keep":
                return work.keeping(self.name)
            case "delete":
                return work.without(self.name)


class Steps(Section):
    """Steps in the order in which they were made, on the page of the study called `study`."""

    study: str
    steps: Annotated[list[Step], Field(max_length=MAX_STEPS)]


def batches(steps: list[Step]) -> list[list[Step]]:
    """The steps, with each run of edits as one, since only its last plan would be seen."""
    found: list[list[Step]] = []
    for step in steps:
        if found and step.do == found[-1][-1].do == "edit":
            found[-1].append(step)
        else:
            found.append([step])
    return found
