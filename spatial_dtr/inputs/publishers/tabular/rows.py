"""A table's rows before their values are read: filtered, with zones and months down the side."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from spatial_dtr.inputs.columns import booleans, texts
from spatial_dtr.inputs.labels import headers, is_header, meaning_of
from spatial_dtr.inputs.lookup import find_column, short_source
from spatial_dtr.inputs.matching import rows_where
from spatial_dtr.inputs.names import loose_words
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.periods.calendars import GREGORIAN_MONTHS
from spatial_dtr.inputs.publishers.places.zone_matcher import ZoneMatcher
from spatial_dtr.inputs.publishers.tabular.context import span_in_name
from spatial_dtr.inputs.publishers.tabular.layouts import distinct_texts, find_layout, sample_of
from spatial_dtr.inputs.units import split_unit

_ZONE = "zone_id"
_PARTS_OF_YEAR = {"month": "|".join(GREGORIAN_MONTHS), "quarter": "[qt][1-4]"}
_YEAR = re.compile(r"\d\d")
_GAPS = re.compile(r"[\s_]+")


def kept_rows(table: pd.DataFrame, keep: Mapping[str, str], log: Log) -> pd.DataFrame:
    """The rows that `keep` asks for, without those that DHIS2 marks as deleted."""
    for name, value in keep.items():
        if (column := find_column(table, name)) is None:
            continue
        wanted = rows_where(table, column, value)
        others, table = pd.unique(texts(table, column)[~wanted]), table[wanted]
        log.each("other_rows", short_source(table), others, f"{column} = {value}")
    for column in headers(table, "deleted"):
        codes = pd.factorize(table[column], use_na_sentinel=False)[0]
        deleted = booleans(table.iloc[np.unique(codes, return_index=True)[1]], column)[codes] == 1
        if deleted.any():
            log.add("deleted", short_source(table), f"{deleted.sum():,}")
            table = table[~deleted]
    return table


def with_levels(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a column for each level, if its units are paths: Country / Arvo / Clinic."""
    for column in [] if headers(table, "hierarchy") else headers(table, "facility"):
        codes, distinct = pd.factorize(texts(table, column))
        paths = pd.Series(distinct, dtype=object).str.strip("/ ").str.split(r"\s*/\s*", expand=True)
        if paths.shape[1] > 1 and paths[1].notna().mean() > 0.9 and paths[0].nunique() < len(paths):
            levels = {f"orgunitlevel{n + 1}": paths[n].fillna("").to_numpy()[codes] for n in paths}
            return table.drop(columns=column).assign(**levels)
    return table


def with_zones_down(table: pd.DataFrame, matcher: ZoneMatcher) -> pd.DataFrame:
    """A table whose headers name the zones, as "Tested Arvo" does, with a row for each zone.

    Any other table is returned as it is.
    """
    cuts = {name: cut for name in table.columns if (cut := _cut(name, matcher.is_place))}
    if len({zone for _, zone in cuts.values()}) < 2 or _names_zones(table, matcher):
        return table
    labels = sorted({label for label, _ in cuts.values()}, key=len, reverse=True)
    for name in table.columns:  # a misspelt zone's header has the same label as the others
        if name not in cuts and not _describes_rows(table, name):
            cuts |= next(({name: cut} for x in labels if (cut := _beside(name, x))), {})
    matcher.log.add("zones_across", short_source(table))
    return _stacked(table, cuts, _ZONE)


def with_months_down(table: pd.DataFrame, columns: Mapping[str, str], log: Log) -> pd.DataFrame:
    """A table whose headers are months or quarters with no year, with a row for each of those.

    The year is in a column, or in the name of the sheet or file. Any other table is returned as it
    is, and so is one with a measure for the whole year, known or named in `columns`.
    """
    for kind, pattern in _PARTS_OF_YEAR.items():
        cuts = {x: cut for x in table.columns if (cut := _cut(x, partial(_fits, pattern)))}
        if len({part for _, part in cuts.values()}) < 3 or any(map(_YEAR.search, cuts)):
            continue
        layout = find_layout(table.drop(columns=list(cuts)), columns)
        meanings = (
            meaning_of(split_unit(x)[0]) for x, b in layout.blocks.items() if not b[0].metric
        )
        named = (x for ours, x in columns.items() if ours not in ("zone_id", "year", "metric"))
        is_yearly = any(each and each.measure not in ("", "population") for each in meanings)
        if layout.periods or is_yearly or any(find_column(table, x) for x in named):
            continue
        if layout.year:
            return _stacked(table, cuts, kind)
        if span := span_in_name(table):
            log.add("year_in_name", short_source(table), span.year)
            return _stacked(table, cuts, kind).assign(year=str(span.year))
    return table


def _fits(pattern: str, text: str) -> bool:
    return bool(re.fullmatch(pattern, loose_words(text).rstrip(".")))


def _stacked(table: pd.DataFrame, cuts: Mapping[str, tuple[str, str]], column: str) -> pd.DataFrame:
    """The table with a new `column`. `cuts` gives some headers' labels, and their keys in it."""
    shared = table.drop(columns=list(cuts))
    blocks: dict[str, dict[str, pd.Series]] = {}
    for name, (label, key) in cuts.items():
        blocks.setdefault(key, {})[label or "value"] = table[name]
    rows = pd.concat(shared.assign(**{column: key}, **cells) for key, cells in blocks.items())
    rows.attrs = table.attrs
    return rows


def _cut(header: str, is_key: Callable[[str], object]) -> tuple[str, str] | None:
    """The header's label and its key, such as a zone, which is the longest at either end."""
    cuts = [("", header)]
    for gap in _GAPS.finditer(header):
        before, after = header[: gap.start()], header[gap.end() :]
        cuts += [(before, after), (after, before)]
    found = [cut for cut in cuts if re.search(r"[^\W\d]", cut[1]) and is_key(cut[1])]
    return max(found, key=lambda cut: len(cut[1]), default=None)


def _beside(header: str, label: str) -> tuple[str, str] | None:
    rest = header.removeprefix(label) if header.startswith(label) else header.removesuffix(label)
    return (label, rest.strip(" _")) if rest != header or not label else None


def _names_zones(table: pd.DataFrame, matcher: ZoneMatcher) -> bool:
    """Whether a column has the names of several zones or parents."""
    sample = sample_of(table)
    columns = (name for name in table.columns if _describes_rows(table, name))
    return any(
        sum(map(matcher.is_place, distinct_texts(sample, name)[:50])) > 1 for name in columns
    )


def _describes_rows(table: pd.DataFrame, column: str) -> bool:
    """Whether the column is about time or holds words, and so is not one of values."""
    if any(is_header(column, kind) for kind in ("year", "period", "date", "bookkeeping")):
        return True
    return any(re.search(r"[^\W\d]{3}", text) for text in distinct_texts(table.head(50), column))
