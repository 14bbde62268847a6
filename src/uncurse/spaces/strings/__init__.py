"""Strings, and the edit distances between them."""
