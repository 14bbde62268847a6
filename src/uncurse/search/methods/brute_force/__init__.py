"""Scans that compare every query with every item, and keep nothing."""
