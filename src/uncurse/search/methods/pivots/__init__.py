"""Filters for any true metric: lower bounds from the distances to a few items, the pivots.

`classic` and `simplex` are the two kinds of `table`; docs/bounds.md derives their bounds. `selection` grows a
table, guided by a pilot that estimates its `pruning`. `filter` searches: a `bound_matrix` holds some queries'
bounds to every item, and `refinement` measures what the bounds leave.
"""
