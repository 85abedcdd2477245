"""Calendar dates as people write them."""

import re

import numpy as np
import pandas as pd

from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.lookup import refuse, require_column

_TIME_OF_DAY = re.compile(r"[ T]\d\d?:\d\d.*$")
_SEPARATORS = re.compile(r"[-/., ]+")
_YEAR_FIRST = "%Y %m %d", "%Y%m%d"
_NAMED_MONTHS = tuple(
    layout.format(month, year)
    for layout in ("%d {} {}", "{} %d {}")
    for month in ("%b", "%B")
    for year in ("%Y", "%y")
)
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_REMEDY = "Write dates as 2024-01-31."


def days(table: pd.DataFrame, name: str) -> np.ndarray:
    """Days since 1970. None may be missing, and 01/02/2024 must be settled by other rows."""
    column = require_column(table, name)
    codes, distinct = pd.factorize(texts(table, column))
    plain = pd.Index([_SEPARATORS.sub(" ", _TIME_OF_DAY.sub("", text)) for text in distinct])
    day_first, month_first = (
        _read(plain, _YEAR_FIRST + _NAMED_MONTHS + order)[codes]
        for order in (_DAY_FIRST, _MONTH_FIRST)
    )
    refuse(
        table,
        column,
        np.isnan(day_first) & np.isnan(month_first),
        f", which is not a date. {_REMEDY}",
    )
    whole = [reading for reading in (day_first, month_first) if not np.isnan(reading).any()]
    if not whole:
        refuse(table, column, np.isnan(day_first), f", but other rows put the day first. {_REMEDY}")
    refuse(
        table,
        column,
        whole[0] != whole[-1],
        f", where the day or the month may be first. {_REMEDY}",
    )
    return whole[0]


def _read(plain: pd.Index, layouts: tuple[str, ...]) -> np.ndarray:
    found = np.full(len(plain), np.nan)
    for layout in layouts:
        unread = np.isnan(found)
        dates = pd.to_datetime(plain[unread], format=layout, errors="coerce")
        dates = dates.where((dates.year >= 1900) & (dates.year <= 2200))
        found[unread] = (dates - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return found
