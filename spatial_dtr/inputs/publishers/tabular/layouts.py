"""Where a table keeps its values: in columns, in the rows of a metric, or across the periods."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from spatial_dtr.inputs.columns import text_of
from spatial_dtr.inputs.labels import headers, is_header, meaning_of
from spatial_dtr.inputs.lookup import find_column, source
from spatial_dtr.inputs.names import Names, fold
from spatial_dtr.inputs.publishers.options import STRUCTURE
from spatial_dtr.inputs.publishers.periods import Span, spans_in
from spatial_dtr.inputs.units import split_unit

_NO_VALUES = ("year", "period", "date", "metric", "units", "country", "level", "deleted", "option")
_SAMPLE_ROWS = 2000
_BEFORE_YEAR = re.compile(r"[ _](?:in|en|em)$", re.IGNORECASE)  # as in "Population en 2019"


class ValueBlock(NamedTuple):
    """A column of values, in the rows of one `metric` if any, and of one `span` if any."""

    column: str
    metric: str | None = None
    span: Span | None = None


@dataclass(frozen=True)
class Layout:
    """Where one table keeps what.

    Attributes:
        year: The column of years, or None. So too `metric`, which says what each row holds, and
            `units`.
        periods: The other columns about time.
        blocks: The values under each label, which is a header or a metric.
    """

    year: str | None
    periods: list[str]
    metric: str | None
    units: str | None
    blocks: dict[str, list[ValueBlock]]

    def named(self, text: str) -> dict[str, list[ValueBlock]]:
        """The label that the user named, or the several that they joined with +, if it has them."""
        # A header with a period, such as "pop 2020", may be named whole.
        dated = {b.column: [b] for each in self.blocks.values() for b in each if b.span}
        for blocks in (self.blocks, dated):
            if labels := _summands(text, Names(blocks, "column or metric")):
                return {label: blocks[label] for label in labels}
        return {}


def find_layout(table: pd.DataFrame, columns: Mapping[str, str]) -> Layout:
    """The table's layout. `columns` maps our names to the user's."""
    year, units = (_header(table, kind, columns) for kind in ("year", "units"))
    periods = [*filter(None, [_named(table, "period", columns)]), *headers(table, "period")]
    periods = [name for name in dict.fromkeys(periods) if name != year]
    if not (year or periods):
        periods = headers(table, "date")[:1]
    across = {} if year or periods else _across_periods(table)
    taken = {year, units, *periods, *(block.column for each in across.values() for block in each)}
    plain = {
        name: [ValueBlock(name)]
        for name in table.columns
        if name not in taken and not any(is_header(name, kind) for kind in _NO_VALUES)
    }
    value = _value_label(plain | across, columns)
    metric = _metric_column(table, list(plain), columns) if value else None
    if value is None or metric is None:
        return Layout(year, periods, None, units, plain | across)
    beside = {label: blocks for label, blocks in plain.items() if label not in (value, metric)}
    by_metric = _by_metric(table, metric, (plain | across)[value])
    return Layout(year, periods, metric, units, beside | by_metric)


def distinct_texts(table: pd.DataFrame, column: str) -> list[str]:
    """The column's different values, as text, without the empty one."""
    return list(dict.fromkeys(filter(None, map(text_of, table[column].unique()))))


def sample_of(table: pd.DataFrame) -> pd.DataFrame:
    """Enough rows, from all over the table, to tell what kind of values a column has."""
    return table.sample(_SAMPLE_ROWS, random_state=0) if len(table) > _SAMPLE_ROWS else table


def _named(table: pd.DataFrame, kind: str, columns: Mapping[str, str]) -> str | None:
    return find_column(table, columns[kind]) if kind in columns else None


def _header(table: pd.DataFrame, kind: str, columns: Mapping[str, str]) -> str | None:
    """The column that the user named for `kind`, or else the one with a usual header."""
    spoken_for = {_named(table, name, columns) for name in columns}
    usual = (name for name in headers(table, kind) if name not in spoken_for)
    return _named(table, kind, columns) or next(usual, None)


def _across_periods(table: pd.DataFrame) -> dict[str, list[ValueBlock]]:
    blocks: dict[str, list[ValueBlock]] = {}
    first: dict[str, str] = {}
    for name, (span, rest) in zip(
        table.columns, spans_in(list(table.columns), source(table)), strict=True
    ):
        if span is not None:
            label = _BEFORE_YEAR.sub("", rest.strip(" _.,:*"))
            label = "value" if not label or is_header(label, "estimate") else label
            label = first.setdefault(fold(label), label)
            blocks.setdefault(label, []).append(ValueBlock(name, None, span))
    return blocks


def _value_label(blocks: Mapping[str, list[ValueBlock]], columns: Mapping[str, str]) -> str | None:
    """The label whose values a column of metrics would describe."""
    if "value" in columns and (named := Names(blocks, "column").find(columns["value"])):
        return named
    usual = [label for label in blocks if is_header(split_unit(label)[0] or "value", "value")]
    return min(usual, key=lambda label: fold(label) == "total", default=None)


def _metric_column(table: pd.DataFrame, plain: list[str], columns: Mapping[str, str]) -> str | None:
    """The column that holds a label which the user named, has a usual header, or has known ones."""
    if named := _named(table, "metric", columns):
        return named
    usual = headers(table, "metric")
    labels = {name: distinct_texts(table, name) for name in usual}
    labels |= {name: distinct_texts(sample_of(table), name) for name in plain}
    wanted = [text for ours, text in columns.items() if ours not in STRUCTURE]
    for name, found in labels.items():
        if any(_summands(text, Names(found, "metric")) for text in wanted):
            return name
    known = (name for name in plain if _mostly_labels(labels[name]))
    return next((name for name in usual if labels[name]), None) or next(known, None)


def _mostly_labels(texts: list[str]) -> bool:
    """Whether enough are known labels that they cannot be names which happen to look like one."""
    return 10 * sum(bool(meaning_of(split_unit(text)[0])) for text in texts) > max(len(texts), 3)


def _by_metric(
    table: pd.DataFrame, metric: str, values: list[ValueBlock]
) -> dict[str, list[ValueBlock]]:
    first: dict[str, str] = {}
    found: dict[str, list[ValueBlock]] = {}
    for spelt in distinct_texts(table, metric):  # one metric may be typed in several ways
        label = first.setdefault(fold(spelt), spelt)
        found.setdefault(label, []).extend(block._replace(metric=spelt) for block in values)
    return found


def _summands(text: str, labels: Names) -> list[str]:
    """The labels that make up `text`, or none. A + may also belong to a label, as in 15+."""
    if whole := labels.find(text.strip()):
        return [whole]
    for plus in (place for place in reversed(range(len(text))) if text[place] == "+"):
        first = labels.find(text[:plus].strip())
        if first and (rest := _summands(text[plus + 1 :], labels)):
            return [first, *rest]
    return []
