"""The yearly quadratic program that shares out coverage, and its two solvers."""
