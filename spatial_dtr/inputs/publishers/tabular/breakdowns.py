"""What tells apart a table's rows for one zone and period: facilities, ages, or other groups."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.labels import headers, is_header, is_total, kind_of
from spatial_dtr.inputs.lookup import find_column, short_source, source
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.options import ReadingOptions, flag
from spatial_dtr.inputs.publishers.tabular.age_groups import (
    age_range,
    are_disjoint,
    cover_all_ages,
    is_model_ages,
    is_under_five,
)
from spatial_dtr.inputs.publishers.tabular.context import one_group, other_rows, without_kept
from spatial_dtr.inputs.undecided import UndecidedError

# Of the values of a column of places, at least this share lie in one zone each.
_NESTED = 0.8


@dataclass(frozen=True, eq=False)
class Breakdown:
    """How a table's rows divide their zones.

    Attributes:
        reporter: [rows] the facility or smaller place, "" for the zone itself.
        part: [rows] the group of people or reports, "" for all.
        kept: [rows] false where a total stands for the row.
        columns: The columns that gave the reporters and the parts.
        by_facility: Whether the reporters are health facilities.
        under_five: Whether every row is about young children.
        of_some: Whether the rows leave out some of the people, as those of one age or sex do.
    """

    reporter: pd.Categorical
    part: pd.Categorical
    kept: np.ndarray
    columns: list[str]
    by_facility: bool
    under_five: bool
    of_some: bool


def find_breakdown(
    table: pd.DataFrame,
    rows: pd.DataFrame,
    columns: Sequence[str],
    measure: str,
    options: ReadingOptions,
    log: Log,
) -> Breakdown:
    """Which of the table's `columns` divide its zones, for the `measure` that it was given for.

    `rows` has each row's `zone`; its `slot`, which rows of one zone, period and metric share; its
    `name` where several make up a zone; and `content`, which is equal for rows that may be repeats.
    """
    zone, slot = rows["zone"].to_numpy(), rows["slot"].to_numpy()
    others = table[list(columns)]
    reporters = [
        name
        for name in (*headers(others, "facility"), *headers(others, "locality"))
        if _divides(table[name], zone)
    ]
    asked = [*filter(None, (find_column(others, name) for name in options.combine))]
    groups = [*headers(others, "group"), *headers(others, "age"), *asked]
    parts = [name for name in groups if name not in reporters and _divides(table[name], slot)]
    parts = list(dict.fromkeys([*headers(table, "option"), *parts]))
    key = codes_of([slot, rows["name"], *(table[name] for name in (*reporters, *parts))])
    unknown = [name for name in columns if name not in (*reporters, *parts)]
    reporters += _places_within(table, rows, key, unknown)
    kept = _without_parts_of_totals(table, slot, reporters, parts, log)
    ages = [name for name in headers(others, "age") if name not in asked]
    young = [_checked_ages(table[kept], name, name in parts, measure) for name in ages]
    partial = {name: _some_ages(table[kept], name, measure) for name in ages}
    partial = {name: partial.get(name) or one_group(table, name, measure) for name in columns}
    for name in without_kept(table, [x for x in partial if partial[x]], options):
        whose = "ages 2 to 10, or under five" if measure == "prevalence" else "all ages and sexes"
        raise other_rows(table, name, partial[name], f"{measure} must be that of {whose}")
    return Breakdown(
        _reporters(table, rows, reporters),
        joined_texts([_without_totals(table, name) for name in parts], len(table)),
        kept,
        [*reporters, *parts],
        any(is_header(name, "facility") for name in reporters),
        any(young),
        any(young) or any(partial.values()),
    )


def codes_of(columns: Iterable[np.ndarray | pd.Series | pd.Categorical]) -> np.ndarray:
    """[rows] one number for each combination of the columns' values, in order of appearance."""
    codes = np.array(0)
    for column in columns:
        own, distinct = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + own)[0]
    return codes


def _divides(column: pd.Series, groups: np.ndarray) -> bool:
    """Whether the column has several values within any of the `groups`."""
    return bool(codes_of([groups, column]).max() > codes_of([groups]).max())


def _places_within(
    table: pd.DataFrame, rows: pd.DataFrame, key: np.ndarray, columns: list[str]
) -> list[str]:
    """A column of smaller places that tells apart rows of one `key`. Any other is refused."""
    if not _divides(rows["content"], key):
        return []
    splitting = [name for name in columns if _is_text(table, name) and _divides(table[name], key)]
    splitting.sort(key=lambda name: -codes_of([key, table[name]]).max())
    # One stray pair of rows, or one zone, cannot show that a column holds places.
    is_pattern = rows["zone"].nunique() > 1 and len(set(key[pd.Series(key).duplicated()])) > 1
    for name in splitting if is_pattern else ():
        if (rows["zone"].groupby(texts(table, name)).nunique() == 1).mean() >= _NESTED:
            return [name]
    if splitting:
        raise _undecided(table, splitting[0])
    return []  # repeats are compared later, with their lines


def _is_text(table: pd.DataFrame, column: str) -> bool:
    values = pd.Series(pd.unique(texts(table.head(1000), column)), dtype=object)
    is_number = values.str.fullmatch(r"[-+\d.,% ]*|NA|nan")
    return not is_number.all()


def _undecided(table: pd.DataFrame, column: str) -> UndecidedError:
    values = [value for value in pd.unique(texts(table, column)) if value]
    return UndecidedError(
        f"{source(table)} has several rows for one zone and period, which differ in {column!r}: "
        f"{some(values, 12)}. If one of these stands for the whole zone, choose it with "
        f"{flag('--keep', column, 'VALUE')}. Only if they are separate parts that make up the "
        f"zone, add {flag('--combine', column)}.",
        "keep",
        column,
        values,
        file=source(table),
        combinable=True,
    )


def _without_totals(table: pd.DataFrame, column: str) -> np.ndarray:
    """The column's text, with "" in place of a total."""
    codes, distinct = pd.factorize(texts(table, column))
    of_people = is_header(column, "group")
    totals = [is_total(text) or (of_people and is_header(text, "everyone")) for text in distinct]
    return np.where(totals, "", distinct).astype(object)[codes]


def _without_parts_of_totals(
    table: pd.DataFrame, slot: np.ndarray, reporters: list[str], parts: list[str], log: Log
) -> np.ndarray:
    """[rows] false for a part whose total is in the table too."""
    kept = np.ones(len(table), bool)
    for column in parts:
        written = texts(table, column)
        whole = _without_totals(table, column) != written
        if whole.any():
            key = codes_of(
                [slot, *(table[name] for name in (*reporters, *parts) if name != column)]
            )
            within = ~whole & np.isin(key, key[whole])
            log.each("parts_of_total", short_source(table), pd.unique(written[within]), column)
            kept &= ~within
    return kept


def _checked_ages(table: pd.DataFrame, column: str, divides: bool, measure: str) -> bool:
    """Refuse age groups that cannot make up `measure`. True if all are of children under five."""
    groups = [text for text in pd.unique(_without_totals(table, column)) if text]
    if divides and groups and (measure == "prevalence" or not are_disjoint(groups)):
        raise _undecided(table, column)
    if groups and measure == "population" and not cover_all_ages(groups):
        raise InputError(
            f"{source(table)} has only the ages {some(groups, 12)} in {column!r}, but the "
            "population is that of all ages. Give every age group, or their total."
        )
    return bool(groups) and all(map(is_under_five, groups))


def _some_ages(table: pd.DataFrame, column: str, measure: str) -> list[str]:
    """The age groups in `column`, if they are not those that `measure` is for."""
    groups = [text for text in pd.unique(_without_totals(table, column)) if text]
    if not all(map(age_range, groups)) or cover_all_ages(groups):
        return []
    if measure == "prevalence":
        return [text for text in groups if not (is_under_five(text) or is_model_ages(text))]
    return groups if kind_of(measure) else []


def _reporters(table: pd.DataFrame, rows: pd.DataFrame, columns: list[str]) -> pd.Categorical:
    """Each row's reporter. It is the zone itself in a row of totals, or one with no lower level."""
    names = {column: texts(table, column) for column in columns}
    own = np.zeros(len(table), bool)
    for column, written in names.items():
        own |= _without_totals(table, column) != written
        if is_header(column, "hierarchy") and column == _highest_level(columns):
            own |= written == ""
    # Levels above the finest are named only where they tell namesakes apart.
    most = max((table[column].nunique() for column in columns), default=0)
    finest = [column for column in columns if 2 * table[column].nunique() > most]
    key = codes_of([rows["zone"], *(names[column] for column in finest)])
    shown = [x for x in columns if x in finest or _divides(table[x], key)]
    return joined_texts([rows["name"], *(np.where(own, "", names[x]) for x in shown)], len(table))


def _highest_level(columns: list[str]) -> str:
    return min(column for column in columns if is_header(column, "hierarchy"))


def joined_texts(columns: Sequence[np.ndarray | pd.Series], count: int) -> pd.Categorical:
    """[rows] the different texts of the columns, joined by slashes."""
    codes = codes_of([np.zeros(count, int), *columns])
    first = np.unique(codes, return_index=True)[1]
    cells = zip(*(np.asarray(column)[first] for column in columns), strict=True)
    names = [" / ".join(dict.fromkeys(filter(None, each))) for each in cells] or [""]
    return pd.Categorical(names)[codes]
