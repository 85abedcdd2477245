"""The rows of a ministry's plan that are no zones: totals, subtotals, headings and footnotes."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from spatial_dtr.core.lazy import cached_property
from spatial_dtr.core.phrases import phrase
from spatial_dtr.inputs import columns
from spatial_dtr.inputs.labels import is_total
from spatial_dtr.inputs.lookup import refuse, short_source
from spatial_dtr.inputs.numerals import MISSING
from spatial_dtr.spatial.planning.places import Places
from spatial_dtr.spatial.planning.scenarios.own_headers import SHEET, Headers
from spatial_dtr.spatial.planning.scenarios.own_zones import RowZones, province_called

_TOTAL_WORD = re.compile(r"(?i)\b(?:(?:grand|sub|sous)\W?)?tota(?:le?s?|ux)\b")


@dataclass(frozen=True, eq=False)
class OtherRows:
    headers: Headers
    places: Places
    zones: RowZones
    year_column: str | None

    @cached_property
    def is_total(self) -> np.ndarray:
        """[rows] labelled as a total, or with figures but a province or nothing for its zone."""
        cells = self.headers.cells
        found = np.zeros(len(self.headers.table), bool)
        for row, zones in enumerate(self.zones.candidates):
            name = cells[self.zones.column][row]
            if zones:  # a zone's total over the years, or that of a province of the same name
                found[row] = any(_says_total(cells[each][row]) for each in self._groups(row))
            elif not name or province_called(name, self.places):
                found[row] = not self._is_text[row]
            else:
                found[row] = _says_total(name)
        return found

    @cached_property
    def is_zone(self) -> np.ndarray:
        """[rows] those that should name a zone."""
        return ~self.is_total & ~self._is_text

    def check(self, sums: Mapping[str, np.ndarray], zones: np.ndarray, years: np.ndarray) -> None:
        """Refuse a total that is not the sum of its rows. `sums` are by column, for the zones."""
        table, rows = self.headers.table, np.flatnonzero(self.is_total)
        for column, values in sums.items():
            written, all_values = table.iloc[rows], np.zeros(len(table))
            all_values[self.is_zone] = values
            # Counts may be shown rounded, each by up to half a net. Ticks are exact.
            rounding = 0.5 * (values.max() > 1)
            for row, total in zip(rows.tolist(), columns.counts(written, column), strict=True):
                scopes = [each & self.is_zone for each in self._scopes(row, zones, years)]
                gaps = [abs(all_values[x].sum() - total) - rounding * x.sum() for x in scopes]
                if min(gaps) > 0:
                    added = all_values[scopes[int(np.argmin(gaps))]].sum()
                    problem = (
                        f" in what looks like a total, but its rows add up to {added:,.0f}. "
                        "Correct the rows or the total, or name the row's zone."
                    )
                    refuse(written, column, rows == row, problem)

    def notes(self) -> Iterator[str]:
        table = self.headers.table
        said = {"source": short_source(table)}
        if self.is_total.any():
            lines = [str(line) for line in table.index[self.is_total]]
            yield phrase("{source}: totals were left out (line {lines:, }).", lines=lines, **said)
        if (text := ~self.is_zone & ~self.is_total).any():
            yield phrase(
                "{source}: text that names no zone was left out (line {lines:, }).",
                lines=[str(line) for line in table.index[text]],
                **said,
            )

    def _groups(self, row: int) -> list[str]:
        """The columns in which a zone's name may stand beside the word "total"."""
        above = None if self.zones.provinces[row] else self.zones.province_column
        return [name for name in (self.year_column, above) if name]

    @cached_property
    def _is_text(self) -> np.ndarray:
        """[rows] a heading or a footnote, which is one cell and no figure, and names no zone."""
        found = np.zeros(len(self.headers.table), bool)
        for row, zones in enumerate(self.zones.candidates):
            if not zones:
                filled = [cell for cell in self._row(row) if cell.casefold() not in MISSING]
                found[row] = len(filled) < 2 and all(any(map(str.isalpha, x)) for x in filled)
        return found

    def _row(self, row: int) -> list[str]:
        return [cells[row] for name, cells in self.headers.cells.items() if name != SHEET]

    def _scopes(self, row: int, zones: np.ndarray, years: np.ndarray) -> list[np.ndarray]:
        """The sets of rows [rows] that a total may be of. `zones` and `years` are by row."""
        year = self.headers.cells[self.year_column][row] if self.year_column else ""
        in_year = years == int(year) if year.isdecimal() else np.ones(len(zones), bool)
        labels = [_TOTAL_WORD.sub("", cell).strip(" :-") for cell in self._row(row)]
        provinces = [name for each in labels if (name := province_called(each, self.places))]
        named = [np.isin(zones, self.places.zones_called(x)) for x in labels if not x.isdecimal()]
        named = [each for each in named if each.any()]
        if provinces:
            named.append(self.places.provinces[zones] == provinces[0])
        # An unnamed total is of everything, or of the rows up to the next total above or below.
        block = np.cumsum(self.is_total)
        unnamed = [np.ones(len(zones), bool), block == block[row] - 1, block == block[row]]
        return [each & in_year for each in named or unnamed]


def _says_total(cell: str) -> bool:
    return bool(_TOTAL_WORD.search(cell) or is_total(cell))
