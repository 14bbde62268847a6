"""Filters for any true metric: lower bounds from the distances to a few items, the pivots.

`classic` and `simplex` are the two kinds of `table`. `sheet` holds some queries' bounds to every item,
`filter` searches with them, and `selection` grows a table, guided by a `survey` of sample queries.
docs/pivots.md derives the bounds.
"""
