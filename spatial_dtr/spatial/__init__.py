"""Spatial allocation: the prevalence model, its policies and the plan."""
