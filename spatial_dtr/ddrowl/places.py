"""A cap on how many of the people in one table are treated."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.choices import require_range
from spatial_dtr.core.errors import some


@dataclass(frozen=True, kw_only=True)
class Places:
    """The places for treatment. A cap only takes treatment away: it never treats more people.

    Attributes:
        max_treated: The largest share of the table that may get an arm other than `control`.
        max_people: The same, as a number of people. If both are given, both hold.
        control: The arm that is no treatment. By default, the one that the rule was learned with.
        seed: Of the lot that decides between people who gain equally.
    """

    max_treated: float | None = None
    max_people: int | None = None
    control: Any = None
    seed: int = 0

    def among(self, people: int) -> int | None:
        """Return the number of places, or None if there is no cap."""
        counts = []
        require_range("seed", self.seed, 0, 2**32 - 1)
        if self.max_treated is not None:
            require_range("max-treated", self.max_treated, 0.0, 1.0)
            counts.append(int(self.max_treated * people + 1e-9))
        if self.max_people is not None:
            require_range("max-people", self.max_people, 0, 10**9)
            counts.append(self.max_people)
        return min(counts, default=None)

    def filled(self, count: int, advice: pd.Series, gain: np.ndarray, control: Any) -> pd.Series:
        """Return the `advice`, with `control` for all but the `count` with the highest `gain`."""
        wanted = np.flatnonzero(advice.to_numpy() != control)
        lot = np.random.default_rng(self.seed).random(len(wanted))
        ranked = wanted[np.lexsort((lot, -gain[wanted]))]
        note = f"{len(wanted):,} people are advised treatment, and the cap has {count:,} places."
        if len(ranked) > count:
            note += f" The {len(ranked) - count:,} who gain least get {some([control])} instead."
            is_tied = count and gain[ranked[count - 1]] == gain[ranked[count]]
            note += " A lot decided between those who gain equally." if is_tied else ""
        refused = np.isin(np.arange(len(advice)), ranked[count:])
        capped = advice.astype(object).mask(refused, control).infer_objects()
        capped.attrs = {"notes": (*advice.attrs.get("notes", ()), note)}
        return capped
