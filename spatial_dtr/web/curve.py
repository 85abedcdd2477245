"""The budget curve: the same study, planned with less money and with more."""

import math
from dataclasses import dataclass, field

from spatial_dtr.spatial.planning.changes import merged
from spatial_dtr.web.figures import Figures
from spatial_dtr.web.work import Options

MULTIPLES = 0.7, 1.3, 0.5, 1.6, 0.25, 2
_NEAR = math.log(1.12)  # a point this near serves in place of a new one
_FAR = math.log(5)


@dataclass
class BudgetCurve:
    """Plans that differ only in the size of the budget. A change of size keeps its points.

    Attributes:
        shape: The options without that size.
        points: The figures by size, or None where the study cannot be met.
    """

    shape: Options
    points: dict[float, Figures | None] = field(default_factory=dict)

    @classmethod
    def through(
        cls, options: Options, figures: Figures, earlier: "BudgetCurve | None"
    ) -> "BudgetCurve":
        """The curve through one plan, with the `earlier` curve's points that still hold."""
        shape, size = _apart(options)
        points = earlier.points if earlier and earlier.shape == shape and size else {}
        kept = {x: each for x, each in points.items() if _NEAR / 2 < _distance(x, size) < _FAR}
        return cls(shape, kept | {size: figures})

    def next_point(self, options: Options) -> tuple[float, Options] | None:
        """The size and the options of a plan that the curve through `options` still lacks."""
        size, scale = _apart(options)[1], options.get("budget", {}).get("scale", 1)
        for multiple in MULTIPLES if size else ():
            if all(_distance(multiple * size, known) > _NEAR for known in self.points):
                return multiple * size, merged(options, {"budget": {"scale": multiple * scale}})
        return None


def _apart(options: Options) -> tuple[Options, float]:
    """The options without the size of the budget, and that size."""
    budget = dict(options.get("budget", {}))
    size = budget.pop("scale", 1)
    amounts = [key for key in budget if key.startswith(("money", "nets"))]
    if len(amounts) == 1 and not isinstance(budget[amounts[0]], dict):
        size, budget[amounts[0]] = size * budget[amounts[0]], None
    return options | {"budget": budget}, size


def _distance(one: float, other: float) -> float:
    return abs(math.log(one / other)) if one and other else math.inf
