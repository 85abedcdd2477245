"""Dental recall: who should come back sooner."""
