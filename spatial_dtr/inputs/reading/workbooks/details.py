"""What calamine does not tell about a sheet, and what must be known before it loads one."""

import re
from dataclasses import dataclass, field

from spatial_dtr.core.errors import InputError

# From A1 to the last value, since calamine keeps the empty cells too.
MAX_SHEET_CELLS, MAX_EMPTY_CELLS = 20_000_000, 10_000_000

Place = tuple[int, int]  # a row and a column, from 0

BUILT_IN_FORMATS = {9: "0%", 10: "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


@dataclass
class Details:
    """Facts on the cells of one sheet that hold something."""

    rows: int = 0
    columns: int = 0
    filled: int = 0
    styles: dict[Place, str] = field(default_factory=dict)  # as `style_of` gives them
    if_empty: dict[Place, str] = field(default_factory=dict)  # the text for an empty value
    doubtful_zeros: set[Place] = field(default_factory=set)  # formulas that nothing calculated

    def add(self, row: int, column: int, style: str | None = None, count: int = 1) -> None:
        """Take in a cell that holds something, or the last of `count` such cells."""
        self.filled += count
        if row >= self.rows:
            self.rows = row + 1
        if column >= self.columns:
            self.columns = column + 1
        if style:
            self.styles[row, column] = style

    @property
    def is_too_large(self) -> bool:
        cells = self.rows * self.columns
        return cells > MAX_SHEET_CELLS or cells - self.filled > MAX_EMPTY_CELLS


def style_of(number_format: str) -> str:
    """What a format adds to a number's meaning: "%", zeros to pad it to as in "0000", or ""."""
    positive = number_format.partition(";")[0]
    if "%" in _LITERAL.sub("", positive):
        return "%"
    return positive if re.fullmatch("00+", positive) else ""


def require_extent(details: Details, source: str) -> None:
    """Refuse a sheet whose values reach too far."""
    if details.is_too_large:
        raise InputError(
            f"{source} is over the limit for a sheet, which is {MAX_SHEET_CELLS:,} cells with at "
            f"most {MAX_EMPTY_CELLS:,} of them empty: its values "
            f"reach row {details.rows:,} and column {details.columns:,}. Delete any stray cells "
            "beyond the table, or save the table as a CSV file."
        )
