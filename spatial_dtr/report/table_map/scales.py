"""A column's values as colours and as text, on a scale chosen to suit them."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs import columns
from spatial_dtr.inputs.lookup import find_column
from spatial_dtr.inputs.numerals import is_blank
from spatial_dtr.inputs.shares import table_units
from spatial_dtr.inputs.tables import unguarded
from spatial_dtr.inputs.units import PERCENT, require_unit, split_unit
from spatial_dtr.report import numbers
from spatial_dtr.report.maps import layers

UNITS = ("percent", "number", "category")
# Paul Tol's muted scheme, which readers with any colour blindness can tell apart.
CATEGORY_COLOURS = (
    *("#88ccee", "#cc6677", "#ddcc77", "#117733", "#332288"),
    *("#aa4499", "#44aa99", "#999933", "#882255"),
)
OTHER_COLOUR, NO_DATA_COLOUR = "#444444", "#c4c4c4"

_LARGE = (10**9, "bn"), (10**6, "M"), (10**3, "k")
_SHARE = re.compile("pr[eé]valence|coverage|couverture|share|chance", re.IGNORECASE)
_NETS = re.compile("coverage|couverture|nets|funded", re.IGNORECASE)
_CHANGE = re.compile(r"(?<![a-z])(change|difference)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Scale:
    """A ramp of `colours` with evenly spaced `labels` or, if not `ramp`, a label for each."""

    colours: tuple[str, ...]
    labels: tuple[str, ...]
    ramp: bool = True
    unit: str = ""


# The scale, then each row's colour and text [rows]; both are None where the row has no value.
Painted = tuple[Scale, list[str | None], list[str | None]]


def paint(table: pd.DataFrame, column: str, unit: str | None, notes: list[str]) -> Painted:
    """The scale that suits `column`, or that `unit` asks for, and each row's colour and text."""
    if unit and "=" in unit:
        return _ramp(_declared_shares(table, column, unit), column, shares=True)
    if unit not in (None, *UNITS):
        raise InputError(
            f"The unit is {unit!r}. Choose from {some(UNITS)}, or say how the values are written, "
            f"as in '{column}=percent'."
        )
    if unit == "category" or (unit is None and pd.api.types.is_bool_dtype(table[column])):
        return _categories(table, column, notes)
    read = columns.numbers if unit else columns.numbers_or_labels
    values = np.asarray(read(table, column))
    if values.dtype.kind != "f":
        return _categories(table, column, notes)
    if unit is None and _are_categories(values[~np.isnan(values)], column):
        return _categories(table, column, notes)
    if unit != "number" and _in_percent(table, column, values, check=unit is None):
        return _ramp(values / 100, column, shares=True)
    if unit is None:
        unit = "percent" if _are_shares(table, column, values) else "number"
    return _ramp(values, column, unit == "percent")


def has_values(table: pd.DataFrame, column: str) -> bool:
    """Whether any row of `column` has a number or a label."""
    return not is_blank(table[column]) or bool(columns.labels(table, column).notna().any())


def _declared_shares(table: pd.DataFrame, column: str, declared: str) -> np.ndarray:
    """[rows] proportions, by a declaration such as "prevalence=percent"."""
    name, _, unit = declared.rpartition("=")
    if find_column(table, name) != column:
        raise InputError(f"The unit is given for {name!r}, but the map is of {column!r}.")
    return columns.proportions(table, column, [], unit=require_unit(unit, name, ("share",)))


def _in_percent(table: pd.DataFrame, column: str, values: np.ndarray, check: bool) -> bool:
    """Whether the header says that bare numbers are percentages. `check` refuses a doubt."""
    found = {name: each for name in ("prevalence", "coverage") if (each := _lone(table, name))}
    if check and (mapped := [name for name in found if found[name] == column]):
        # Only the mapped column need be certain, so any unit will do for the other.
        table_units(table, found, {name: PERCENT for name in found if name not in mapped})
    is_bare = not any("%" in cell for cell in columns.texts(table, column))
    is_share = not _CHANGE.search(column) and 0 <= np.nanmin(values) <= np.nanmax(values) <= 100
    return split_unit(column)[1] == PERCENT and is_bare and is_share


def _lone(table: pd.DataFrame, name: str) -> str | None:
    """The table's column for `name`, if it has just one and that holds numbers."""
    with suppress(InputError):
        columns.numbers(table, name)
        return find_column(table, name)
    return None


def _are_categories(values: np.ndarray, column: str) -> bool:
    """Whether the numbers are flags of 0 and 1, or a few calendar years."""
    levels = set(values.tolist())
    if _SHARE.search(column) or _CHANGE.search(column) or len(levels) > len(CATEGORY_COLOURS):
        return False
    return levels == {0, 1} or levels <= set(range(1980, 2100))


def _are_shares(table: pd.DataFrame, column: str, values: np.ndarray) -> bool:
    if any("%" in cell for cell in columns.texts(table, column)):
        return True
    known = values[~np.isnan(values)]
    if "%" in column or np.abs(known).max() > 1:
        return False
    return bool(_SHARE.search(column) or (known.min() >= 0 and (known % 1).any()))


def _ramp(values: np.ndarray, column: str, shares: bool) -> Painted:
    known = values[~np.isnan(values)]
    signed = bool(known.min() < 0 or _CHANGE.search(column))
    ticks = _ticks(known, signed, shares)
    colours = layers.BLUES if _NETS.search(column) else layers.BROWNS if shares else layers.PURPLES
    colours = layers.TEAL_TO_BROWN if signed else colours
    write = partial(_text, factor=100 if shares else 1, signed=signed, percent=shares)
    labels = tuple(write(tick, _brief if ticks[-1] >= 1e5 else numbers.precisely) for tick in ticks)
    scale = Scale(colours, labels, unit="percentage points" if shares and signed else "")
    fills = ramp_colours(colours, (np.nan_to_num(values) - ticks[0]) / (ticks[-1] - ticks[0]))
    return (
        scale,
        [None if np.isnan(value) else fill for value, fill in zip(values, fills, strict=True)],
        [None if np.isnan(value) else write(value, _rounded) for value in values],
    )


def _ticks(values: np.ndarray, signed: bool, shares: bool) -> np.ndarray:
    """Round, evenly spaced ticks, from zero unless that would hide the differences."""
    low, high = float(values.min()), float(np.abs(values).max())
    whole = not shares and not (values % 1).any()
    if signed:
        return _round_step((high or 0.01) / 2, whole) * np.arange(-2, 3)
    if shares and high <= 1:
        return np.linspace(0, layers.round_top(high), 5)
    low = low if high / 2 < low < high and not whole else 0
    step = _round_step((high - low or 1) / 5, whole)
    return step * np.arange(np.floor(low / step), max(np.ceil(high / step - 1e-9), 1) + 1)


def _round_step(least: float, whole: bool) -> float:
    steps = 10 ** np.floor(np.log10(least)) * np.array([1, 1.5, 2, 2.5, 3, 4, 5, 10])
    usable = (steps >= least * (1 - 1e-9)) & ((steps % 1 == 0) | (not whole))
    return float(steps[usable][0]) if usable.any() else 1.0


def _text(
    value: float, digits: Callable[[float], str], factor: int, signed: bool, percent: bool
) -> str:
    sign = "+" if signed and value > 0 else ""
    return sign + digits(factor * value) + ("%" if percent and not signed else "")


def _brief(value: float) -> str:
    """A large number as a short label, such as "2.5M"."""
    size, mark = next((x for x in _LARGE if abs(value) >= x[0]), (1, ""))
    return numbers.precisely(value / size) + mark


def _rounded(value: float) -> str:
    return numbers.number(value, 0 if value % 1 == 0 else numbers.decimals(value))


def ramp_colours(colours: tuple[str, ...], positions: np.ndarray) -> list[str]:
    """The colours at `positions` from 0 to 1 along a ramp."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in colours])
    channels = [np.interp(positions, np.linspace(0, 1, len(stops)), each) for each in stops.T]
    return ["#" + rgb.tobytes().hex() for rgb in np.rint(channels).T.astype(np.uint8)]


def _categories(table: pd.DataFrame, column: str, notes: list[str]) -> Painted:
    """A colour for each level, under its first spelling. The rarest may share one."""
    keys = columns.labels(table, column)
    spelled = pd.Series(columns.texts(table, column)).map(unguarded).groupby(keys).first()
    shown = sorted(keys.value_counts().index[: len(CATEGORY_COLOURS)], key=_natural)
    colour = dict(zip(shown, CATEGORY_COLOURS, strict=False))
    colours, labels = tuple(colour.values()), tuple(spelled[shown])
    if others := len(spelled) - len(shown):
        colours, labels = (*colours, OTHER_COLOUR), (*labels, f"Other values ({others:,})")
        notes.append(f"{column} has {len(spelled):,} values, so the rarest share one colour.")
    text = spelled.to_dict()
    fills = [colour.get(key, OTHER_COLOUR) if key in text else None for key in keys]
    return Scale(colours, labels, ramp=False), fills, [text.get(key) for key in keys]


def _natural(label: str) -> str:
    """A sort key that puts 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), label)
