"""A censored time as the outcome, valued by its restricted mean."""
