"""Hubness: measuring it, and reducing it."""
