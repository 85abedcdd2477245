"""Years, quarters and months, as DHIS2 and spreadsheets write them."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatial_dtr.inputs.columns import texts, years
from spatial_dtr.inputs.dates import days
from spatial_dtr.inputs.lookup import refuse
from spatial_dtr.inputs.names import loose_words
from spatial_dtr.inputs.publishers.vocabulary import words

NO_YEAR = 0

_MONTHS = (  # English, French and Portuguese
    *("jan(?:uary|vier|v|eiro)?", "feb(?:ruary)?|fev(?:rier|r|ereiro)?", "mar(?:ch|s|co)?"),
    *("apr(?:il)?|a[vb]r(?:il)?", "may|maio?", "june?|juin|junho", "july?|juil(?:let)?|julho"),
    *("aug(?:ust)?|aout?|ago(?:sto)?", "sep(?:t|tember|tembre)?|set(?:embro)?"),
    *("oct(?:ober|obre)?|out(?:ubro)?", "nov(?:ember|embre|embro)?", "dec(?:emb[er]{2})?|dez\\w*"),
)
_MONTH = "|".join(_MONTHS)
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_FORMS = [
    re.compile(rf"(?<!\d){form}(?![\da-z])")
    for form in (
        rf"\b(?P<first>{_MONTH})(?: to| a)? (?P<last>{_MONTH}) {_YEAR}",
        rf"\b(?P<first>{_MONTH}) {_YEAR} (?:to |a )?(?P<last>{_MONTH}) (?P=year)",
        rf"\b(?P<first>{_MONTH})(?: de)? ?{_YEAR}",
        rf"{_YEAR} (?P<first>{_MONTH})",
        rf"{_YEAR} ?(?P<unit>[qts])(?P<number>[1-4])",
        rf"\b(?P<unit>[qts])(?P<number>[1-4]) {_YEAR}",
        rf"{_YEAR}(?P<first>0[1-9]|1[0-2])",
        rf"^{_YEAR} (?P<first>0?[1-9]|1[0-2])(?: 01)?$",
        rf"^(?P<first>0?[1-9]|1[0-2]) {_YEAR}$",
        rf"^(?P<first>{_MONTH}) (?P<year>\d\d)$",
        _YEAR,
    )
]


class Period(NamedTuple):
    """`months` months of `year`, from the month `first` (1 to 12)."""

    year: int
    first: int = 1
    months: int = 12


def split_period(text: str) -> tuple[Period | None, str]:
    """The period that `text` names, if any, and the rest of its words with their signs."""
    text = re.sub(r"(?<=\d{4})[.,]0+$", "", text)
    bare, signed = words(text), loose_words(text)
    match = next(filter(None, (form.search(bare) for form in _FORMS)), None)
    if match is None:
        return None, signed
    period = r"\W+".join(match[0].split())
    rest = re.sub(rf"[-.,/:]?(?<!\d){period}(?!\d)(?: ?%|[-.,/:])?", " ", signed, count=1)
    return _period(match.groupdict()), " ".join(rest.split())


def _period(parts: dict[str, str]) -> Period | None:
    year = int(parts["year"]) + 2000 * (len(parts["year"]) == 2)
    first, last = 1, 12
    if "unit" in parts:
        length = 6 if parts["unit"] == "s" else 3
        last = length * int(parts["number"])
        first = last - length + 1
    elif "first" in parts:
        first, last = _month(parts["first"]), _month(parts.get("last", parts["first"]))
    return Period(year, first, last - first + 1) if first <= last <= 12 else None


def _month(text: str) -> int:
    """From 1 to 12, or 0 if `text` is no month."""
    if text.isdecimal():
        return int(text) if int(text) <= 12 else 0
    return next((n for n, name in enumerate(_MONTHS, 1) if re.fullmatch(name, text)), 0)


def read_periods(table: pd.DataFrame, year: str | None, period: str | None) -> np.ndarray:
    """[rows, 3] year, first month and months, from a column of years, of periods, or both."""
    if period is None:
        return np.array([Period(each) for each in years(table, str(year))]).reshape(-1, 3)
    cells = pd.Series(texts(table, period))
    if cells.str.match(r"\d+[-/. ]\w+[-/. ]\d+").all() and not cells.str.contains(" - ").any():
        return _from_dates(days(table, period))
    months = cells.map({cell: _month(words(cell)) for cell in cells.unique()})
    if year is not None and (months > 0).all():
        return np.column_stack([years(table, year), months, np.ones(len(table), int)])
    if year is not None and not cells.str.contains(r"\d{4}").any():
        cells = cells + " " + years(table, year).astype(str)
    read = {cell: split_period(cell) for cell in cells.unique()}
    unread = cells.isin([cell for cell, (found, rest) in read.items() if words(rest) or not found])
    problem = (
        ", not a month, quarter or year. Write it as 202301, January 2023, 2023Q1 or 2023, "
        "and remove rows of totals or notes."
    )
    refuse(table, period, unread.to_numpy(), problem)
    return np.array([read[cell][0] for cell in cells]).reshape(-1, 3)


def _from_dates(since_1970: np.ndarray) -> np.ndarray:
    """A date stands for its month, or for its quarter or year if the dates are that far apart."""
    dates = pd.to_datetime(since_1970, unit="D")
    month = dates.month.to_numpy() - 1
    length = next(n for n in (12, 3, 1) if len(set(month % n)) <= 1)
    return np.column_stack([dates.year, month // length * length + 1, np.full(len(month), length)])
