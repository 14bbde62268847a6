"""Filters for any true metric: lower bounds from the distances to a few items, the pivots.

`classic` and `simplex` are the two kinds of `table`; docs/pivots.md derives their bounds. `selection` grows
a table, guided by a `survey` of sample queries. `filter` searches: a `sheet` holds some queries' bounds to
every item, and its `jobs` measure what the bounds leave.
"""
