"""Refusals that the user settles by a choice, so that a page can put them as questions."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from functools import partial

import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.lookup import Refusal, source

EXAMPLES = 5
SHARE_UNITS = "percent", "proportion"


@dataclass(eq=False)
class UndecidedError(InputError):
    """Only the user can tell what a file means.

    Giving the argument `option` one of the `choices`, under `key` if it is a mapping, settles it.

    Attributes:
        file: The file, or its sheet, that the question is about.
        column: The column whose unit is open, and `examples` some of its values.
        combinable: Whether `combine` may name the column `key` instead.
    """

    message: str
    option: str
    key: str
    choices: list[str]
    _: KW_ONLY
    file: str = ""
    column: str = ""
    examples: tuple[str, ...] = ()
    combinable: bool = False

    def __post_init__(self) -> None:
        super().__init__(self.message)


def unit_question(
    table: pd.DataFrame, column: str, measure: str, choices: Iterable[str] = SHARE_UNITS
) -> Refusal:
    """Makes a message into a question about the unit, if the user can declare that of `measure`."""
    if not measure:
        return InputError
    written = (str(value) for value in table[column].dropna().unique()[: EXAMPLES + 1])
    return partial(
        UndecidedError,
        option="units",
        key=measure,
        choices=list(choices),
        file=source(table),
        column=str(column),
        examples=tuple(filter(None, written))[:EXAMPLES],
    )
