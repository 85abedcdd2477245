"""Which zones meet a condition of `where`, on one of their columns or on the latest prevalence."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.lazy import cached_property
from spatial_dtr.inputs import columns
from spatial_dtr.inputs.names import Names
from spatial_dtr.spatial.panel import Panel
from spatial_dtr.spatial.planning.estimates import awaits_estimates, known_prevalence
from spatial_dtr.spatial.planning.study.conditions import (
    LATEST_PREVALENCE,
    PREVALENCE,
    Comparison,
    Number,
    Value,
    comparisons_in,
    number_in,
)

_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "!=": operator.ne,
}
_DECIMALS = 12  # so that 1.1% is 0.011


class Met(NamedTuple):
    """Which `zones` [zones] meet a condition. Only a test, and no name, may be met by none."""

    zones: np.ndarray
    is_test: bool


@dataclass(frozen=True, eq=False)
class ZoneColumn:
    """A column of a table with one row for each zone. Each way of reading it is kept."""

    table: pd.DataFrame
    name: str

    def meeting(self, values: Sequence[Value], among: np.ndarray) -> Met:
        """The zones that meet any of `values`. Those `among` [zones] need a value to be tested."""
        found = [self._meeting(value, among) for value in values]
        self._refuse_always_true([v for v, met in zip(values, found, strict=True) if met.is_test])
        return Met(np.any([met.zones for met in found], axis=0), any(m.is_test for m in found))

    def _meeting(self, value: Value, among: np.ndarray) -> Met:
        if isinstance(value, bool):
            return Met(self._known(self._booleans, among) == value, True)
        comparisons = comparisons_in(value)
        if comparisons and not self._names.matches(str(value)):
            return Met(self._compared(str(value), comparisons, among), True)
        return Met(self._equal(value), False)

    def _equal(self, value: Value) -> np.ndarray:
        text = columns.text_of(value)
        is_name = isinstance(value, str) and bool(self._names.matches(text))
        if is_name or (number := number_in(text)) is None or self._numbers is None:
            return self._named(text)
        if not (equal := self._in_unit_of([number]) == _rounded(number.value)).any():
            raise InputError(
                f"No zone has {self.name} {text}. Correct it, or write a comparison such as "
                f'"<= {text}".'
            )
        return equal

    def _named(self, text: str) -> np.ndarray:
        found = np.zeros(len(self.table), bool)
        found[self._names.positions(text)] = True
        return found

    def _compared(self, text: str, comparisons: list[Comparison], among: np.ndarray) -> np.ndarray:
        if self._numbers is None:
            if any(sign != "!=" for sign, _ in comparisons):
                raise InputError(
                    f"{self.name} holds text, so {text!r} must be one of its values: "
                    f"{some(sorted(set(self._texts)))}."
                )
            self._known(np.where(self._texts == "", np.nan, 0), among)
            return ~np.any([self._named(operand) for _, operand in comparisons], axis=0)
        ends = [number for _, operand in comparisons if (number := number_in(operand))]
        if len(ends) < len(comparisons):
            raise InputError(
                f"{text!r} cannot be read as a condition on {self.name}. Write it as in "
                '"< 0.5%", ">= 100000" or "1% to 5%", with a decimal point and no separators.'
            )
        values = self._known(self._in_unit_of(ends), among)
        if not _holding(comparisons, _probes(comparisons)).any():
            raise InputError(f"No number is {text!r}. In a range, put the lower end first.")
        return _holding(comparisons, values)

    def _in_unit_of(self, thresholds: list[Number]) -> np.ndarray:
        """[zones] the numbers, as shares if the `thresholds` have a % sign."""
        bare = [each.written for each in thresholds if each.written and not each.is_percent]
        in_percent = any(each.is_percent for each in thresholds)
        if bare and in_percent:
            raise InputError(f"Give both ends of the range of {self.name} a % sign, or neither.")
        if large := [number for number in bare if number >= 1 and self._holds_shares]:
            raise InputError(
                f"{self.name} is a share, so {large[0]:g} is unclear. "
                f"Write {large[0]:g}% or {large[0] / 100:g}."
            )
        return self._shares if in_percent else np.asarray(self._numbers)

    def _known(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        if (missing := np.isnan(values) & among).any():
            raise InputError(
                f"{self.name} is missing for {some(self.table.index[missing])}, so the condition "
                "on it cannot be decided there. Fill it in, or leave those zones out of the rule."
            )
        return values

    def _refuse_always_true(self, tests: list[Value]) -> None:
        """[">= 1%", "< 5%"] looks like a range, but any number meets one or the other."""
        listed = [each for each in map(comparisons_in, tests) if each]
        if len(listed) < 2:
            return
        if self._numbers is None:
            always = not np.all([self._named(o) for each in listed for _, o in each], 0).any()
        else:
            probes = _probes([comparison for each in listed for comparison in each])
            always = np.any([_holding(each, probes) for each in listed], axis=0).all()
        if always:
            raise InputError(
                f"A list means any of its items, so every {self.name} meets {tests}. "
                f'For all of them, write "{" and ".join(map(str, tests))}".'
            )

    @cached_property
    def _texts(self) -> np.ndarray:
        return columns.texts(self.table, self.name)

    @cached_property
    def _names(self) -> Names:
        return Names(self._texts, self.name)

    @cached_property
    def _booleans(self) -> np.ndarray:
        return columns.booleans(self.table, self.name)

    @cached_property
    def _numbers(self) -> np.ndarray | None:
        """None for a column of text."""
        values = columns.numbers_or_labels(self.table, self.name)
        return _rounded(values.to_numpy()) if values.dtype == float else None

    @cached_property
    def _shares(self) -> np.ndarray:
        if self._holds_shares:
            return np.asarray(self._numbers)
        return _rounded(columns.proportions(self.table, self.name, []))

    @cached_property
    def _holds_shares(self) -> bool:
        return any("%" in text for text in self._texts)


class LatestPrevalence(ZoneColumn):
    """Each zone's last reported prevalence, or its estimate."""

    _holds_shares = True

    @classmethod
    def of(cls, panel: Panel, name: str) -> "LatestPrevalence":
        if awaits_estimates(panel):
            return _AwaitedPrevalence(pd.DataFrame({name: 0.0}, panel.ids), name)
        latest = pd.DataFrame(known_prevalence(panel)).ffill(axis="columns").iloc[:, -1].to_numpy()
        return cls(pd.DataFrame({name: latest}, panel.ids), name)

    def _named(self, text: str) -> np.ndarray:
        if (number := number_in(text)) is None:
            raise InputError(f'{self.name} is a number, and not {text!r}. Write it as in "< 1%".')
        return self._in_unit_of([number]) == _rounded(number.value)


class _AwaitedPrevalence(LatestPrevalence):
    """Until the fit estimates it, a condition is checked for mistakes, and no zone meets it."""

    def meeting(self, values: Sequence[Value], among: np.ndarray) -> Met:
        return Met(np.zeros_like(super().meeting(values, among).zones), True)


class ShadowingColumn(ZoneColumn):
    """A column of the zones that has a name of the latest prevalence. Only its texts are clear."""

    def _meeting(self, value: Value, among: np.ndarray) -> Met:
        text = str(value)
        if not number_in(text) and (self._names.matches(text) or not comparisons_in(value)):
            return super()._meeting(value, among)
        other = PREVALENCE if self.name == LATEST_PREVALENCE else LATEST_PREVALENCE
        raise InputError(
            f"{self.name!r} could be the zones' column, or the panel's latest prevalence. "
            f"Write {other} for the panel's, or rename the zones' column to use that."
        )


def _rounded(values: float | np.ndarray) -> np.ndarray:
    return np.round(np.asarray(values), _DECIMALS)


def _ends(comparisons: list[Comparison]) -> np.ndarray:
    return _rounded(np.array([n.value for _, text in comparisons if (n := number_in(text))]))


def _holding(comparisons: list[Comparison], values: np.ndarray) -> np.ndarray:
    pairs = zip(comparisons, _ends(comparisons), strict=True)
    return np.all([_OPERATORS[each.sign](values, end) for each, end in pairs], axis=0)


def _probes(comparisons: list[Comparison]) -> np.ndarray:
    """A number at each end, and on both sides of it."""
    ends = _ends(comparisons)
    return np.concatenate([ends, np.nextafter(ends, np.inf), np.nextafter(ends, -np.inf)])
