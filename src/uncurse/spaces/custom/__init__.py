"""Distances that the user supplies: a function, or a matrix."""
