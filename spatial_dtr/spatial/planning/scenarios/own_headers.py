"""What the columns of a ministry's plan hold, by known headers or by the user's word."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.inputs.columns import text_of
from spatial_dtr.inputs.labels import known
from spatial_dtr.inputs.lookup import require_column, source
from spatial_dtr.inputs.names import loose_key

QUANTITIES = "nets", "coverage", "share"  # the first that a table has is read
SHEET = "(sheet)"  # the column that is added for the year of each row's sheet
ANY_QUANTITY = "quantity", "quantité"
NET_WORDS = (
    *("net", "nets", "bed nets", "itn", "itns", "llin", "llins"),
    *("moustiquaire", "moustiquaires", "mild", "milda", "mii"),
)


def of_nets(*patterns: str) -> list[str]:
    return [pattern.format(word) for pattern in patterns for word in NET_WORDS]


# Whole labels: a keyword would take "nets in 2020" or "cost of nets" for the plan's nets.
_LABELS = {
    "year": (
        *known()["headers"]["year"],
        "campaign year",
        "année de campagne",
        "année de la campagne",
    ),
    "nets": (
        *ANY_QUANTITY,
        *of_nets("{}", "number of {}", "quantity of {}", "nombre de {}", "quantité de {}"),
    ),
    "coverage": ("target coverage", "couverture", "couverture cible", "taux de couverture"),
    "share": ("share of campaign", "campaign share", "part de campagne", "part de la campagne"),
    "net_type": of_nets("{} type", "type of {}", "type de {}", "type {} campaign"),
    "intervention": ("interventions", "intervention type", "type d'intervention"),
}
CAMPAIGN_LABELS = (
    *("mass campaign", "campagne de masse"),
    *of_nets("{} campaign", "code {} campaign", "campagne {}", "campagne de {}"),
)


@dataclass(frozen=True, eq=False)
class Headers:
    """A `table`, and the columns that `own_columns` has `named`. "" says that there is none."""

    table: pd.DataFrame
    named: Mapping[str, Any]

    @cached_property
    def cells(self) -> dict[str, np.ndarray]:
        """Every column as text [rows], to be told by its values."""
        return {name: cells.map(text_of).to_numpy(object) for name, cells in self.table.items()}

    @cached_property
    def free(self) -> list[str]:
        """The columns that the user has not named."""
        taken = [name for role in self.named for name in self.given(role)]
        return [name for name in self.cells if name not in taken]

    def given(self, role: str) -> list[str]:
        """The columns that the user named for `role`."""
        names = self.named.get(role) or []
        return [
            require_column(self.table, x) for x in ([names] if isinstance(names, str) else names)
        ]

    def column(self, role: str) -> str | None:
        """The one that the user named, or else the one with our own or a known label."""
        if role in self.named:
            return next(iter(self.given(role)), None)
        found = self.labelled([role]) or self.labelled(_LABELS[role])
        if len(found) > 1:
            raise self.unclear(role, found)
        return next(iter(found), SHEET if role == "year" and SHEET in self.cells else None)

    def labelled(self, labels: Sequence[str]) -> list[str]:
        """The columns with any of these labels, less those that the user has named."""
        keys = set(map(loose_key, labels))
        return [name for name in self.free if loose_key(str(name)) in keys]

    def quantity(self) -> tuple[str, str] | None:
        """Which of `QUANTITIES` the table gives, and its column."""
        chosen = [role for role in QUANTITIES if self.named.get(role)] or QUANTITIES
        return next(((role, name) for role in chosen if (name := self.column(role))), None)

    def unclear(self, role: str, candidates: Sequence[str]) -> InputError:
        return InputError(
            f"{source(self.table)}: {role} could be read from {some(candidates, 12)}. "
            f"Say which in the scenario, as in {key_for(role, candidates[-1])}."
        )


def key_for(role: str, column: str) -> str:
    """What to type in the scenario."""
    return f'own_columns = {{{role} = "{column}"}}'
