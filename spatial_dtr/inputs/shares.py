"""Telling percentages from proportions: by a column's values, and by the columns beside it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError
from spatial_dtr.inputs.lookup import refuse, source
from spatial_dtr.inputs.numerals import parse_column
from spatial_dtr.inputs.undecided import unit_question
from spatial_dtr.inputs.units import PERCENT, PROPORTION, Unit, split_unit

# Up to here, a value may be a proportion that overshoots, as administrative coverage does.
PLAINLY_PERCENT = 2
_LOW_PERCENT = 5
_INTERVAL = "prevalence", "prevalence_high", "prevalence_low"
# No country has these under 1% everywhere, so values up to 1 are proportions.
_NEVER_LOW = "use_rate", "reporting_rate", "care_seeking"
_ALIKE = 5  # two measures of one thing are within this factor of each other


def share_unit(
    table: pd.DataFrame,
    column: str,
    values: np.ndarray,
    groups: Sequence[np.ndarray] = (),
    excess: float = 0,
    batches: np.ndarray | None = None,
    measure: str = "",
) -> Unit:
    """Percent or proportion, for the `values` [rows] of `column`, or a refusal if that is open.

    Values up to 1 + `excess` are proportions. They are percentages if most are higher, and some
    are above 2. Among percentages, 0.4 may be 0.4% or a stray proportion. It is 0.4% only if its
    `groups` (labels [rows]: its zone, then its year) have other low percentages, or if its batch
    has: `batches` [rows] labels the rows that were published together.
    """
    large, small = values > 1 + excess, (values > 0) & (values <= 1)
    if not large.any():
        return PROPORTION
    remedy, plain = unit_remedy(column, measure), (values > PLAINLY_PERCENT).any()
    if plain and batches is not None and _batches_in_percent(values, batches):
        return PERCENT
    ask = unit_question(table, column, measure, ["percent"])
    mixed = f"so the column may mix percentages and proportions. Write all alike. {remedy}"
    if large.sum() <= small.sum():
        refuse(table, column, large, f", above 1 where most values are not, {mixed}", ask)
    if not plain:
        problem = ", and no value is far above 1, so percentages cannot be told from proportions"
        problem += f" that overshoot. Correct those above 1. {remedy}"
        refuse(table, column, large, problem, ask)
    stray = small & ~_among_low_percentages(values, groups)
    refuse(table, column, stray, f" where most values are above 1, {mixed}", ask)
    return PERCENT


def unit_remedy(column: str, measure: str) -> str:
    """How to declare that a column holds percentages, by its header or the flag for `measure`."""
    flag = f"add --unit {measure}=percent, or " if measure else ""
    return f"Only if all are percentages, so that 1 means 1%, {flag}name the column '{column} (%)'."


def _batches_in_percent(values: np.ndarray, batches: np.ndarray) -> bool:
    """Whether each batch's values up to 1 are outnumbered by larger ones, or lead up to them."""
    kinds = {"small": (values > 0) & (values <= 1), "large": values > 1}
    kinds["low"] = kinds["large"] & (values <= _LOW_PERCENT)
    small, large, low = pd.DataFrame(kinds).groupby(batches).sum().to_numpy().T
    return bool(np.all((small == 0) | (large > small) | ((low > 0) & (large > 1))))


def _among_low_percentages(values: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    """[rows] where every group has a low percentage, or else the zone has no high one."""
    if not groups:
        return np.zeros(len(values), bool)

    def beside(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return pd.Series(labels).isin(labels[rows]).to_numpy()

    low, zone = (values > 1) & (values <= _LOW_PERCENT), groups[0]
    low_zone = beside(low, zone) & ~beside(values > 2 * _LOW_PERCENT, zone)
    beside_low = np.all([beside(low, labels) for labels in groups], axis=0)
    return beside_low | np.all([low_zone, *(beside(values > 1, each) for each in groups)], axis=0)


class _Share(NamedTuple):
    """A column's `values` [rows] as written, which of them have `signs`, and its header's unit."""

    column: str
    values: np.ndarray
    signs: np.ndarray
    header: Unit | None

    @classmethod
    def of(cls, table: pd.DataFrame, column: str) -> "_Share":
        return cls(column, *parse_column(table, column, whole=False), split_unit(str(column))[1])

    @property
    def peak(self) -> float:
        """The highest value that has no % sign."""
        return float(np.nanmax(self.values, initial=0, where=~self.signs))

    @property
    def plain_unit(self) -> Unit | None:
        """That of the values without a % sign, if they or the signs leave no doubt."""
        if self.peak > PLAINLY_PERCENT:
            return PERCENT
        return PROPORTION if self.signs.any() else None

    def proportions(self, unit: Unit) -> np.ndarray:
        return self.values * np.where(self.signs, PERCENT.factor, unit.factor)

    @property
    def is_low(self) -> bool:
        """Whether the values could be either proportions or very low percentages."""
        return 0 < self.peak <= 1 and not self.signs.any() and bool((self.values % 1 > 0).any())


def table_units(
    table: pd.DataFrame,
    columns: Mapping[str, str],
    declared: Mapping[str, Unit],
    counted: np.ndarray | None = None,
    flag: str | None = "",
    doubt: str = "",
) -> dict[str, Unit]:
    """The units of a table's shares that are declared, or that other columns settle.

    A share with no value above 1 and no such unit is refused if another is in percent without
    saying so. So is coverage that its header puts under 1% everywhere.

    Args:
        table: As read.
        columns: The header of each share, by our name for it.
        declared: The user's units, by our names. That of prevalence is also its interval's.
        counted: [rows] positive over tested, if the table has them.
        flag: What `--unit` puts before our names, or None if the command has no such flag.
        doubt: A reason, from outside the table, to suspect percentages.
    """
    shares = {name: _Share.of(table, column) for name, column in columns.items()}
    units = {name: unit for name, x in shares.items() if (unit := declared.get(name, x.header))}
    if "prevalence" in declared:
        units = {name: declared["prevalence"] for name in _INTERVAL if name in shares} | units
    settled = _settled(shares, units, counted)
    for name, share in shares.items():
        if not share.is_low or name in declared or name in settled:
            continue
        if name in units:
            reason = _against_header(name, shares, units)
        else:
            reason = "" if name in _NEVER_LOW else _percent_beside(name, shares) or doubt
        if reason:
            raise _unsure(table, name, share, reason, flag)
    return settled | units


def _percent_beside(name: str, shares: Mapping[str, _Share]) -> str:
    """Why a column with no unit may be in percent, or "". Net use under 1% everywhere is rare."""
    others = [x for other, x in shares.items() if name != "coverage" or other == "prevalence"]
    silent = [x.column for x in others if x.peak > PLAINLY_PERCENT and not x.header]
    return f"{silent[0]} is in percent without saying so" if silent else ""


def _against_header(name: str, shares: Mapping[str, _Share], units: Mapping[str, Unit]) -> str:
    """Why a column may hold proportions though its header says percent, or ""."""
    if shares[name].header != PERCENT:
        return ""
    if name in ("coverage", *_NEVER_LOW):
        return "its header says percent"
    wrong = [x.column for other, x in shares.items() if x.header == PERCENT != units[other]]
    return f"the header of {wrong[0]} was wrong to say percent" if wrong else ""


def _settled(
    shares: Mapping[str, _Share], units: Mapping[str, Unit], counted: np.ndarray | None
) -> dict[str, Unit]:
    """Units for prevalence and its interval, from the counts or from each other."""
    family = {name: shares[name] for name in _INTERVAL if name in shares}
    known = {name: units.get(name, share.plain_unit) for name, share in family.items()}
    references = [] if counted is None else [counted]
    references += [family[name].proportions(unit) for name, unit in known.items() if unit]
    settled: dict[str, Unit] = {}
    for name in (name for name, unit in known.items() if unit is None):
        fitting = (_unit_beside(family[name].values, each) for each in references)
        usual = settled.get("prevalence") or known.get("prevalence")
        if unit := next(filter(None, fitting), usual if family[name].is_low else None):
            settled[name] = unit
    return settled


def _unit_beside(values: np.ndarray, reference: np.ndarray) -> Unit | None:
    """The unit that brings `values` [rows] near `reference` [rows], proportions of like things."""
    both = (values > 0) & (reference > 0)
    ratio = np.median(values[both] / reference[both]) if both.any() else np.nan
    return next((x for x in (PROPORTION, PERCENT) if 1 / _ALIKE < ratio * x.factor < _ALIKE), None)


def _unsure(
    table: pd.DataFrame, name: str, share: _Share, reason: str, flag: str | None
) -> InputError:
    label, name = split_unit(str(share.column))[0], "prevalence" if name in _INTERVAL else name
    as_percent = "put a % sign on each value" if share.header else f"name the column '{label} (%)'"
    as_proportion = f"name it '{label} (proportion)'"
    if flag is not None:
        as_percent, as_proportion = (
            f"add --unit {flag}{name}={x}" for x in ("percent", "proportion")
        )
    return unit_question(table, share.column, "" if flag is None else flag + name)(
        f"{source(table)}: {share.column} has no value above 1, but {reason}. If its highest "
        f"value, {share.peak:g}, means {share.peak:g}%, {as_percent}. If it means "
        f"{100 * share.peak:g}%, {as_proportion}."
    )
