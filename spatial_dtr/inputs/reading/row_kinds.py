"""Telling a row of labels from a row of data, by the numbers in the columns under it."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from spatial_dtr.inputs.numerals import MISSING, UNCALCULATED
from spatial_dtr.inputs.reading.grid import Cells

_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d(?:[\d.,'\s]*\d)?(?:[eE][-+]?\d+)?\s?%?")
_PERIOD = re.compile(r"((?:19|2[01])\d\d)(?:0[1-9]|1[0-2])?(?:\.0)?")


def is_period(cell: str) -> bool:
    """Whether a cell could be a year, or a month such as 202401."""
    return bool(_PERIOD.fullmatch(cell))


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, in any of the ways that people write one."""
    return bool(_NUMBER.fullmatch(cell)) or cell == UNCALCULATED


class Body:
    """Some rows of data, against which to judge the rows above them."""

    def __init__(self, rows: Sequence[Cells]) -> None:
        columns = [list(filter(_says_something, column)) for column in zip(*rows, strict=True)]
        self.columns = {place: cells for place, cells in enumerate(columns) if cells}
        self.numeric = {place for place, cells in self.columns.items() if _most(is_number, cells)}
        self.periods = {place for place in self.numeric if _most(is_period, columns[place])}

    def numbers(self, row: Cells) -> list[int]:
        """The columns of numbers in which `row` has a number too."""
        return [place for place in sorted(self.numeric) if is_number(row[place])]

    def words(self, row: Cells) -> list[int]:
        """The columns of numbers in which `row` has other text, unlike any below."""
        said = (place for place in self.numeric if _says_something(row[place]))
        return [n for n in said if not is_number(row[n]) and row[n] not in self.columns[n]]

    def could_be_labels(self, row: Cells) -> bool:
        """Whether any numbers that `row` has over numbers are periods, or count 1, 2, 3."""
        places = self.numbers(row)
        cells = [row[place] for place in places if row[place] != UNCALCULATED]
        if any(row[place] in self.columns[place] for place in self.periods.intersection(places)):
            return False
        return all(map(is_period, cells)) or (len(set(cells)) > 2 and _count_up(cells))

    def is_labels(self, row: Cells) -> bool:
        """Whether `row` names columns of numbers, and cannot be taken for values of theirs."""
        if not self.could_be_labels(row):
            return False
        places = self.numbers(row)
        if self.words(row) or not places:
            return bool(self.words(row))
        cells = [row[place] for place in places]
        if len(cells) > 2 and _count_up(cells) and not self.periods.issuperset(places):
            return True
        return not any(_alike(row[place], self.columns[place]) for place in places)

    def could_be_data(self, row: Cells) -> bool:
        """Whether `row` has numbers that may be values, or shares some text with the rows below."""
        if self.is_labels(row):
            return False
        shared = [row[place] in cells for place, cells in self.columns.items()]
        return any(map(is_number, row)) or (any(shared) and not all(shared))

    def is_data(self, row: Cells) -> bool:
        """Whether `row` cannot be a header. One of rising whole numbers, such as ages, can."""
        if self.words(row) or self.could_be_labels(row):
            return False
        cells = [row[place] for place in self.numbers(row)]
        return not (len(cells) > 2 and all(step > 0 for step in _steps(cells)))


def _says_something(cell: str) -> bool:
    return cell.casefold() not in MISSING


def _most(test: Callable[[str], bool], cells: list[str]) -> bool:
    return 2 * sum(map(test, cells)) > len(cells)


def _steps(cells: list[str]) -> list[int]:
    """The differences between whole numbers in turn, or one of 0 if there are no such steps."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 16 for cell in cells):
        return [0]
    return [after - before for before, after in pairwise(map(int, cells))]


def _count_up(cells: list[str]) -> bool:
    return all(abs(step) == 1 for step in _steps(list(dict.fromkeys(cells))))


def _alike(cell: str, column: list[str]) -> bool:
    """Whether the column has a whole number of as many digits."""
    return any(other.isdecimal() and len(other) == len(cell) for other in column)
