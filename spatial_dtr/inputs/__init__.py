"""Readers for the tables and boundaries that users bring."""
