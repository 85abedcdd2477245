"""The zones' own rows in a table of several countries or levels."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from spatial_dtr.errors import InputError
from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.lookup import short_source, source
from spatial_dtr.preparing.matching import Matcher
from spatial_dtr.preparing.names import key
from spatial_dtr.preparing.places import best_link
from spatial_dtr.preparing.vocabulary import header


def own_rows(table: pd.DataFrame, columns: Sequence[str], matcher: Matcher) -> pd.DataFrame:
    """Of several countries or administrative levels, the one that best matches the zones."""
    for column in filter(None, (header(table, kind, {}) for kind in ("country", "level"))):
        values = texts(table, column)
        groups = pd.Series(values).map(key).to_numpy()
        if len(set(groups) - {""}) < 2:
            continue
        link = matcher.link(table, columns)
        scores = Counter[str]()
        for group, rows in table.groupby(groups):
            found = best_link(rows, [link.column], [link.naming], matcher.aliases.targets)
            scores[group] = int(2 * found.score) if found and group else 0
        (best, most), (second, next_most) = scores.most_common(2)
        shown = dict(zip(groups, values, strict=True))
        if most == next_most == 2:  # one zone each: the column holds the zones' own codes
            continue
        if most == next_most:
            raise InputError(
                f"{source(table)} matches the zones equally for {column} {shown[best]!r} and "
                f'{shown[second]!r}. Choose with --keep "{column}={shown[best]}".'
            )
        kept = (groups == best) | (groups == "")
        matcher.log.each(
            "other_rows", short_source(table), values[~kept], f"{column} = {shown[best]}"
        )
        table = table[kept]
    return table
