"""Periods of time, as DHIS2 and people write them in columns, headers and file names."""

from spatial_dtr.inputs.publishers.periods.columns import read_spans
from spatial_dtr.inputs.publishers.periods.headers import span_in, spans_in
from spatial_dtr.inputs.publishers.periods.spans import NO_YEAR, Span, describe, whole_year

__all__ = ["NO_YEAR", "Span", "describe", "read_spans", "span_in", "spans_in", "whole_year"]
