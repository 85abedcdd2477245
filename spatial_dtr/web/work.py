"""What the user has done with one study: its options, their history, and the named scenarios."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.phrases import phrase

Options = dict[str, Any]

MAX_UNDO, MAX_SCENARIOS, MAX_NAME = 200, 50, 80


@dataclass(frozen=True)
class Work:
    """Each change gives a new one. It holds no figure, so none can go stale.

    Attributes:
        title: What the page calls the study.
        files: The keys of the study that name its tables, with absolute paths.
        opened: The study's own options.
        options: Those of the plan on the page.
        earlier: The options to which undo leads, the latest last. `later` is the same for redo.
        scenarios: Options by the name under which they were kept.
    """

    title: str
    files: dict[str, str]
    opened: Options
    options: Options
    earlier: list[Options] = field(default_factory=list)
    later: list[Options] = field(default_factory=list)
    scenarios: dict[str, Options] = field(default_factory=dict)

    def moved_to(self, options: Options) -> Self:
        if options == self.options:
            return self
        earlier = [*self.earlier, self.options][-MAX_UNDO:]
        return replace(self, options=options, earlier=earlier, later=[])

    def undone(self) -> Self:
        if not self.earlier:
            return self
        *earlier, options = self.earlier
        return replace(self, options=options, earlier=earlier, later=[*self.later, self.options])

    def redone(self) -> Self:
        if not self.later:
            return self
        *later, options = self.later
        return replace(self, options=options, earlier=[*self.earlier, self.options], later=later)

    def scenario(self, name: str) -> Options:
        if name not in self.scenarios:
            raise InputError(phrase("There is no scenario {name!r} any more.", name=name))
        return self.scenarios[name]

    def keeping(self, name: str) -> Self:
        """With the present options as a new scenario. An earlier one is never replaced."""
        name = " ".join(name.split())
        if not 0 < len(name) <= MAX_NAME:
            raise InputError(
                phrase("Give the scenario a name of 1 to {most} characters.", most=MAX_NAME)
            )
        if name in self.scenarios:
            raise InputError(
                phrase("There is a scenario {name!r} already. Choose another name.", name=name)
            )
        if len(self.scenarios) >= MAX_SCENARIOS:
            raise InputError(
                phrase("At most {most} scenarios are kept. Delete one.", most=MAX_SCENARIOS)
            )
        return replace(self, scenarios=self.scenarios | {name: self.options})

    def without(self, name: str) -> Self:
        return replace(self, scenarios={k: v for k, v in self.scenarios.items() if k != name})

    def restarted(self, fresh: Self, name: str) -> Self:
        """The `fresh` study with these scenarios, and with any unsaved options kept as `name`."""
        scenarios = fresh.scenarios | self.scenarios
        if self.options not in (self.opened, fresh.options, *scenarios.values()):
            free = (f"{name} {n}" if n > 1 else name for n in range(1, len(scenarios) + 2))
            scenarios[next(each for each in free if each not in scenarios)] = self.options
        return replace(fresh, scenarios=scenarios)
