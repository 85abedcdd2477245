"""Seeded generators of synthetic data for the demos, tests and benchmarks."""
