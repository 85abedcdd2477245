"""Forecast years that are already known, from the past alone."""
