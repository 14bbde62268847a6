"""Joins at a small radius: items get keys, such that any two within the radius share one."""
