"""A row of units between the header and the data."""

import re

from spatial_dtr.inputs.labels import is_header
from spatial_dtr.inputs.reading.grid import Cells
from spatial_dtr.inputs.reading.row_kinds import Body
from spatial_dtr.inputs.units import NUMBER, split_unit, unit_of

_QUOTIENT = re.compile(r"[^\W\d]{1,6}/[^\W\d]{1,4}\d?")  # as mg/dL and kg/m2


def is_units(row: Cells, body: Body) -> bool:
    """Whether `row` has only units over the columns of numbers, and no value of the others."""
    filled = [place for place in body.numeric if row[place].strip("-")]
    return (
        bool(filled)
        and len(body.words(row)) == len(filled)
        and all(_is_unit(row[place].strip("()[] ")) for place in filled)
        and not any(row[place] in cells for place, cells in body.columns.items())
    )


def with_units(names: Cells, row: Cells) -> Cells:
    """The `names`, each with its cell of `row` if that is a unit which changes what is read."""
    cells = [cell.strip("()[] ") for cell in row]
    return tuple(
        f"{name} ({cell})"
        if name and unit_of(cell) not in (None, NUMBER, split_unit(name)[1])
        else name
        for name, cell in zip(names, cells, strict=True)
    )


def _is_unit(text: str) -> bool:
    return bool(unit_of(text) or is_header(text, "other_unit") or _QUOTIENT.fullmatch(text))
