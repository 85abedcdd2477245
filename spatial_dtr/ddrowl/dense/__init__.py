"""Regressions for a response that draws on many covariates at once."""
