"""A table of any layout as records: which values are which measure, and of whom."""
