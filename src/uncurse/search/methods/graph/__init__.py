"""Approximate search on a navigable graph over 8-bit codes. docs/approximate.md describes it.

`coding` fits a projection, and `codes` estimates distances between its rows. `build` finds candidates in a
`forest` and thins them by `pruning`. A search goes from `filter` to the `beam` kernel. The same rows bound
distances, so `scan` searches them exactly, for audits.
"""
