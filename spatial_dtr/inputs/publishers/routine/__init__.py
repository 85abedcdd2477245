"""Facilities' counts by week, month or year, as one row for each zone and year."""

from spatial_dtr.inputs.publishers.routine.summary import RoutineCounts, summarise_routine

__all__ = ["RoutineCounts", "summarise_routine"]
