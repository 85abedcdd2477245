"""The zones' own rows in a table of several countries or levels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.labels import headers
from spatial_dtr.inputs.lookup import short_source, source
from spatial_dtr.inputs.name_columns import ColumnMatch, best_match
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.inputs.publishers.options import flag
from spatial_dtr.inputs.publishers.places.zone_matcher import ZoneMatcher
from spatial_dtr.inputs.undecided import UndecidedError


def own_rows(table: pd.DataFrame, columns: Sequence[str], matcher: ZoneMatcher) -> pd.DataFrame:
    """The rows of the country that the zones name, or else of the one that they match best."""
    named = {g for c in headers(matcher.zones, "country") for g in _groups(matcher.zones, c)}
    for column in headers(table, "country"):
        if len(found := named.intersection(_groups(table, column)) - {""}) == 1:
            table = _only(table, column, found.pop(), matcher)
    for column in (*headers(table, "country")[:1], *headers(table, "level")[:1]):
        if len(set(_groups(table, column)) - {""}) > 1:
            best = _best_group(table, column, matcher.link(table, columns), matcher)
            table = _only(table, column, best, matcher) if best else table
    return table


def _groups(table: pd.DataFrame, column: str) -> np.ndarray:
    codes, distinct = pd.factorize(texts(table, column))
    return np.array([loose_key(text) for text in distinct], object)[codes]


def _only(table: pd.DataFrame, column: str, group: str, matcher: ZoneMatcher) -> pd.DataFrame:
    values, groups = texts(table, column), _groups(table, column)
    kept, name = np.isin(groups, [group, ""]), values[groups == group][0]
    matcher.log.each(
        "other_rows", short_source(table), pd.unique(values[~kept]), f"{column} = {name}"
    )
    return table[kept]


def _best_group(
    table: pd.DataFrame, column: str, link: ColumnMatch, matcher: ZoneMatcher
) -> str | None:
    """The country or level in `column` that shares most names with the zones, and fits closest.

    Both are needed, since one country's names can include all of another's, as with compass points.
    """
    shared, fit, shown = {}, {}, {}
    for group, rows in table.groupby(_groups(table, column)):
        found = best_match(rows, [link.column], [link.zone_names], matcher.aliases.first_targets)
        shared[group] = found.score if found and group else 0
        names = rows[link.column].nunique() + len(set(link.zone_names.labels))
        fit[group], shown[group] = shared[group] / names, texts(rows, column)[0]
    if len(shared) >= table[link.column].nunique() > 1 and max(shared.values()) <= 1:
        return None  # the column holds the zones' own codes
    best, second = sorted(fit, key=lambda group: -fit[group])[:2]
    fullest = max(shared, key=lambda group: shared[group])
    if fit[best] == fit[second] or shared[fullest] > shared[best]:
        rival = second if fit[best] == fit[second] else fullest
        flags = (flag("--keep", column, shown[group]) for group in (best, rival))
        raise UndecidedError(
            f"{source(table)} matches the zones about equally for {column} {shown[best]!r} and "
            f"{shown[rival]!r}. Choose with {' or '.join(flags)}.",
            "keep",
            column,
            [shown[best], shown[rival]],
            file=source(table),
        )
    return best
