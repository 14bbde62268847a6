"""Sparse rows and sets."""
