"""Knowing a survey export by its headers, and laying its cells out one value to a row."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.labels import headers, keys_of, known
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.numerals import MISSING

_NESTED = re.compile(r"(?:\.\.|\N{HORIZONTAL ELLIPSIS})[.\N{HORIZONTAL ELLIPSIS} ]*[^\W\d]")

_YEARS = r"(?P<year>(?:19|20)\d\d)(?: ?[-/\N{EN DASH}] ?(?P<last>\d{4}|\d\d))?"
_SURVEY_NAME = re.compile(rf"(?P<before>\D{{0,40}}?){_YEARS}(?:\.0)?(?P<after>\D{{0,40}})")
_SURVEY_ID = re.compile(r"[A-Z]{2}(\d{4})([A-Z]{3})")
_SURVEY_KINDS = {"DHS", "MIS", "AIS", "MICS", "EDS", "EIP", "IDS", "IIM"}
_SAMPLE_ROWS = 2000
_BESIDE = "country", "category", "by_variable", "preferred", "units", "low", "high", "sample size"


@dataclass(frozen=True)
class Layout:
    """The columns of an export.

    Each of `values` is an indicator, unless the column `indicator` names them. A row's year comes
    from the first of `years` that gives one, and its kind of survey from there or from `kinds`.
    `beside` has the other columns that are read, by our names for them, and `unused` the rest.
    """

    area: str
    years: list[str]
    kinds: list[str]
    values: list[str]
    indicator: str | None
    beside: dict[str, str]
    unused: list[str]

    def long(self, table: pd.DataFrame) -> pd.DataFrame:
        """One row of text for each value, with its row's `position` in `table`."""
        cells = {name: texts(table, column) for name, column in self.beside.items()}
        rows = pd.DataFrame(dict.fromkeys(_BESIDE, "") | cells | {"area": texts(table, self.area)})
        rows[["year", "survey"]] = _surveys(table, self.years, self.kinds)
        rows["position"] = np.arange(len(table))
        labels = None if self.indicator is None else texts(table, self.indicator)
        parts = [
            rows.assign(indicator=name if labels is None else labels, value=texts(table, name))
            for name in self.values
        ]
        return pd.concat(parts, ignore_index=True)


def export_layout(table: pd.DataFrame, is_place: Callable[[str], bool]) -> Layout | None:
    """The layout of a survey export or of a plain table of surveys, or else None."""
    sample, dated = _sample(table), _dated(table)
    if not (years := _survey_years(table)):
        return None
    kinds, beside = _headers(table, "survey_type"), _beside(table)
    indicator = _first(headers(table, "metric") + _headers(table, "indicator_id"))
    value = _first(headers(table, "value")) if indicator else None
    taken = {*dated, *kinds, *beside.values(), *headers(table, "country")}
    taken |= set(headers(table, "bookkeeping"))
    free = [name for name in table.columns if name not in {indicator, value, *taken}]
    area = _first(_headers(table, "area")) or _area_column(sample, free, is_place)
    rest = [name for name in free if name != area]
    values = [value] if value else list(rest)
    if area is None or not values or (indicator and not value):
        return None
    keys = [area, *years, *kinds, *([indicator] if indicator else [])]
    if not _is_export(table) and _needs_others(sample, keys, rest, is_place):
        return None
    if len(values) > 1:  # such columns cannot be told to belong to one of the indicators
        values += [beside.pop(name) for name in ("low", "high", "sample size") if name in beside]
    return Layout(area, years, kinds, values, indicator, beside, rest if value else [])


def with_surveys(table: pd.DataFrame) -> pd.DataFrame | None:
    """A table of any layout that names its surveys, with the columns `year` and `survey`, or None.

    A year that cannot be read stays as it is written.
    """
    years = _survey_years(table)
    if not years or any(headers(table, kind) for kind in ("period", "date", "facility")):
        return None
    year, survey = np.array(_surveys(table, years, _headers(table, "survey_type")), object).T
    year = np.where(year == "", texts(table, years[0]), year)
    return table.drop(columns=_dated(table)).assign(year=year, survey=survey)


def _sample(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:: len(table) // _SAMPLE_ROWS + 1]


def _dated(table: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys([*_headers(table, "survey"), *headers(table, "year")]))


def _survey_years(table: pd.DataFrame) -> list[str]:
    """The columns that give the surveys' years. A table that is not of surveys has none."""
    sample = _sample(table)
    years = [name for name in _dated(table) if any(map(_named_survey, texts(sample, name)))]
    is_surveyed = years and not headers(table, "dhis2") and _is_of_surveys(sample, years[0])
    return years if is_surveyed else []


def _surveys(table: pd.DataFrame, years: list[str], kinds: list[str]) -> list[tuple[str, str]]:
    """Each row's year and survey."""
    named = zip(*(texts(table, column) for column in years + kinds), strict=True)
    return [_survey(each[: len(years)], each[len(years) :]) for each in named]


def _is_export(table: pd.DataFrame) -> bool:
    marks = "area", "indicator_id", "preferred"
    return bool(_headers(table, "survey")) and any(_headers(table, mark) for mark in marks)


def _is_of_surveys(sample: pd.DataFrame, year: str) -> bool:
    """Whether a header, a nested region or a year such as "2020 MIS" or 2021-22 says so."""
    cells = (cell for cell in sample.to_numpy(object).ravel() if isinstance(cell, str))
    if _headers(sample, "survey") or _headers(sample, "area") or any(map(_NESTED.match, cells)):
        return True
    dates = set(texts(sample, year))
    if any(re.fullmatch(r"\d{4}\W\d\d?", cell) and not _named_survey(cell) for cell in dates):
        return False  # months, among which 2011-12 is December
    names = dates.union(*(texts(sample, column) for column in _headers(sample, "survey_type")))
    spans = any("-" in span for span, _ in filter(None, map(_named_survey, dates)))
    return spans or any(_SURVEY_KINDS.intersection(name.upper().split()) for name in names)


def _needs_others(
    sample: pd.DataFrame, keys: list[str], rest: list[str], is_place: Callable[[str], bool]
) -> bool:
    """Whether a plain table has months, ages, provinces or ids that the `keys` leave out."""
    if any(headers(sample, kind) for kind in ("period", "date", "age", "group")):
        return True
    named = [name for name in rest if not _holds_values(sample, name)]
    if any(is_place(cell) for name in named for cell in texts(sample, name) if cell):
        return True
    has_ids = any(all(map(is_place, texts(sample, name))) for name in rest)
    return bool((named or has_ids) and sample.duplicated(keys).any())


def _beside(table: pd.DataFrame) -> dict[str, str]:
    found = {name: _headers(table, name) for name in ("category", "by_variable", "preferred")}
    found |= {name: headers(table, name) for name in ("country", "units", "low", "high")}
    found["sample size"] = headers(table, "sample_size")
    return {name: columns[0] for name, columns in found.items() if columns}


def _area_column(
    sample: pd.DataFrame, free: list[str], is_place: Callable[[str], bool]
) -> str | None:
    """The column of text that names the most places."""

    def places(name: str) -> int:
        return sum(is_place(cell.lstrip(". ")) for cell in set(texts(sample, name)) if cell)

    return max((name for name in free if not _holds_values(sample, name)), key=places, default=None)


def _holds_values(sample: pd.DataFrame, column: str) -> bool:
    """Whether most filled cells start as numbers do."""
    cells = [cell for cell in texts(sample, column) if cell.casefold() not in {"*", *MISSING}]
    return 2 * sum(bool(re.match(r"[-(<]?[.,]?\d", cell)) for cell in cells) > len(cells)


@cache
def _named_survey(text: str) -> tuple[str, str] | None:
    """The years and the kind of survey: ("2021-22", "DHS") for "DHS 2021/2022"."""
    if coded := _SURVEY_ID.fullmatch(text):
        return coded[1], coded[2]
    if not (name := _SURVEY_NAME.fullmatch(text)):
        return None
    year, last = name["year"], name["last"]
    later = [str(int(year) + gap) for gap in (1, 2)]
    if last and not any(each.endswith(last) for each in later):
        return None
    kind = " ".join(re.findall(r"\w+", f"{name['before']} {name['after']}"))
    return f"{year}-{last[-2:]}" if last else year, kind


@cache
def _survey(names: tuple[str, ...], kinds: tuple[str, ...]) -> tuple[str, str]:
    """A row's year and its survey's name, which is "" if the row gives only a year."""
    named = list(filter(None, map(_named_survey, names)))
    if not named:
        return "", ""
    span = named[0][0]
    given = [kind for _, kind in named] + [kind for kind in kinds if not _named_survey(kind)]
    name = f"{span} {next(filter(None, given), '')}".strip()
    return span[:4], name if len(name) > 4 else ""


def _headers(table: pd.DataFrame, kind: str) -> list[str]:
    columns = {loose_key(str(name)): name for name in table.columns}
    return [columns[key] for key in keys_of(known()["dhs"][kind]) if key in columns]


def _first(columns: list[str]) -> str | None:
    return columns[0] if columns else None
