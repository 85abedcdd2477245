"""Surveys: the DHS Program's exports as plain rows, and the table that a plan reads."""
