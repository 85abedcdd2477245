"""A table's rows before their values are read: filtered, and with the zones down the side."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from spatial_dtr.inputs.columns import booleans, texts
from spatial_dtr.inputs.labels import headers, is_header
from spatial_dtr.inputs.lookup import find_column, short_source
from spatial_dtr.inputs.matching import rows_where
from spatial_dtr.inputs.publishers.findings import Log
from spatial_dtr.inputs.publishers.places.zone_matcher import ZoneMatcher
from spatial_dtr.inputs.publishers.tabular.layouts import distinct_texts, sample_of

_ZONE = "zone_id"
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
    cuts = {name: cut for name in table.columns if (cut := _zone_in(name, matcher))}
    if len({zone for _, zone in cuts.values()}) < 2 or _names_zones(table, matcher):
        return table
    labels = sorted({label for label, _ in cuts.values()}, key=len, reverse=True)
    for name in table.columns:  # a misspelt zone's header has the same label as the others
        if name not in cuts and not _describes_rows(table, name):
            cuts |= next(({name: cut} for x in labels if (cut := _beside(name, x))), {})
    shared = table.drop(columns=list(cuts))
    by_zone: dict[str, dict[str, pd.Series]] = {}
    for name, (label, zone) in cuts.items():
        by_zone.setdefault(zone, {})[label or "value"] = table[name]
    rows = pd.concat(shared.assign(**{_ZONE: zone}, **cells) for zone, cells in by_zone.items())
    rows.attrs = table.attrs
    matcher.log.add("zones_across", short_source(table))
    return rows


def _zone_in(header: str, matcher: ZoneMatcher) -> tuple[str, str] | None:
    """The header's label and its zone, which is the longest name at either end."""
    cuts = [("", header)]
    for gap in _GAPS.finditer(header):
        before, after = header[: gap.start()], header[gap.end() :]
        cuts += [(before, after), (after, before)]
    found = [cut for cut in cuts if re.search(r"[^\W\d]", cut[1]) and matcher.is_place(cut[1])]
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
