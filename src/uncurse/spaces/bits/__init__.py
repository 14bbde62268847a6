"""Rows of bits."""
